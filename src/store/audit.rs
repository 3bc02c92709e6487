//! Walks the whole ledger, to check it or to export it.

use serde::Serialize;
use serde_json::value::RawValue;

use super::{Key, Tx, from_json, ledger::chained};
use crate::model::{Event, Fault, Reason, Result, ThreadId, to_json};

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Audit {
    pub events: i64,
    /// How many of the owner's rulings had their signatures checked.
    pub rulings: usize,
    /// The last hash. Kept elsewhere, it shows later whether the ledger was cut short or rewritten.
    pub head: String,
}

/// An event as it is stored, with all that is needed to compute its hash again.
#[derive(Serialize)]
struct Link<'a> {
    seq: i64,
    at: i64,
    thread: &'a str,
    body: &'a RawValue,
    hash: &'a str,
}

fn broken(seq: i64, what: &str) -> Fault {
    Fault::new(Reason::LedgerInvalid, format!("event {seq} {what}"))
        .next("trust nothing from there on; restore ork/ledger.db in the git folder from a backup")
}

impl Tx<'_> {
    fn walk(&self, mut visit: impl FnMut(Link) -> Result<()>) -> Result<()> {
        let mut query = self.sql.prepare("SELECT seq, at, thread, body, hash FROM events ORDER BY seq")?;
        let mut rows = query.query([])?;
        while let Some(row) = rows.next()? {
            let (seq, thread, body, hash): (i64, String, String, String) =
                (row.get(0)?, row.get(2)?, row.get(3)?, row.get(4)?);
            let body = serde_json::from_str(&body).map_err(|_| broken(seq, "is not JSON"))?;
            visit(Link { seq, at: row.get(1)?, thread: &thread, body, hash: &hash })?;
        }
        Ok(())
    }

    /// Hands over each event as one line of JSON.
    pub fn export(&self, mut line: impl FnMut(&str) -> Result<()>) -> Result<()> {
        self.walk(|link| line(&to_json(&link)))
    }

    /// Checks every link of the chain, and the signature of every ruling that was acted on.
    pub fn audit(&self, key: &Key) -> Result<Audit> {
        let mut audit = Audit { events: 0, rulings: 0, head: String::new() };
        let mut genuine = std::collections::HashSet::new();
        self.walk(|Link { seq, at, thread, body, hash }| {
            if seq != audit.events + 1 {
                return Err(broken(audit.events + 1, "is missing"));
            }
            if chained(&audit.head, seq, at, thread, body.get()).as_str() != hash {
                return Err(broken(seq, "does not match its hash"));
            }
            (audit.events, audit.head) = (seq, hash.to_owned());
            match (!thread.is_empty()).then(|| from_json(body.get())).transpose()? {
                Some(Event::Ruled(signed)) if key.made(&signed, &ThreadId::new(thread)) => {
                    genuine.insert(signed.nonce);
                }
                Some(Event::Honoured { nonce }) if genuine.remove(&nonce) => audit.rulings += 1,
                Some(Event::Honoured { .. }) => {
                    return Err(broken(seq, "acts on a ruling that your key did not sign"));
                }
                _ => {}
            }
            Ok(())
        })?;
        Ok(audit)
    }
}
