//! Keeps a thread from breaking the claim of one that landed while it was open, whichever batch that was in.
//!
//! A later change may rightly outdate a claim, so this is a question for the owner and not a failure.

use std::collections::BTreeSet;

use super::{Shipment, message};
use crate::{
    engine::verify,
    model::{Commit, Concern, Digest, Objection, Reason, Result, Thread, gate},
};

impl Shipment<'_> {
    /// The claims that hold on `below` and not on `top`, of the landed threads that one of `threads` has
    /// not taken in, or took in only after the queue turned it away over a claim.
    pub(super) fn broken_claims(
        &self,
        below: &Commit,
        top: &Commit,
        threads: &[&Thread],
    ) -> Result<Vec<Concern>> {
        let mut ids = BTreeSet::new();
        for thread in threads {
            let was_turned_away =
                thread.record.blocked_ships > 0 && thread.record.failures.contains_key(&Reason::ClaimsFailed);
            let seen = if was_turned_away { &thread.charter.start } else { &thread.head };
            ids.extend(
                self.repo.log(below, std::slice::from_ref(seen))?.iter().filter_map(message::thread_of),
            );
        }
        // A trailer may be from another clone, whose threads this ledger does not know.
        let known: Vec<_> = ids.iter().filter_map(|id| self.ledger.thread(id).ok()).collect();
        let all: Vec<&Thread> =
            known.iter().map(|thread| &**thread).filter(|thread| thread.is_delivered()).collect();
        let concern = |(landed, broken): (&&Thread, Vec<Objection>)| {
            let what = format!("breaks a claim of {}, which has landed", landed.name());
            let key = Digest::of(&(&landed.id, broken.iter().map(|one| &one.command).collect::<Vec<_>>()));
            Concern::new(Reason::ClaimsFailed, what, gate::describe(&broken), key)
        };
        let found = all.iter().zip(verify::broken(self.ctx, below, top, &all)?);
        Ok(found.filter(|(_, broken)| !broken.is_empty()).map(concern).collect())
    }
}
