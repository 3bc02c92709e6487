//! What the radar saw, as events of the project itself. They are in the chain, and in no thread's fold.

use serde::{Serialize, de::DeserializeOwned};
use serde_json::json;

use super::{Tx, from_json, ledger::chained};
use crate::model::Result;

const EVENT: &str = "session-sighted";

impl Tx<'_> {
    pub fn append_sighting(&mut self, sighting: &impl Serialize) -> Result<()> {
        let (last, previous) = self.head()?;
        let (seq, at) = (last + 1, self.now().timestamp_millis());
        let body = json!({"event": EVENT, "data": sighting}).to_string();
        let hash = chained(&previous, seq, at, "", &body);
        self.sql.execute("INSERT INTO events VALUES (?, ?, '', ?, ?)", (seq, at, body, hash.as_str()))?;
        Ok(())
    }

    /// The newest sighting of each session.
    pub fn last_sightings<T: DeserializeOwned>(&self) -> Result<Vec<T>> {
        let mut query = self.sql.prepare(
            "SELECT body -> 'data', max(seq) FROM events WHERE thread = '' AND body ->> 'event' = ?
            GROUP BY body ->> '$.data.session' ORDER BY 2",
        )?;
        query.query_and_then([EVENT], |row| from_json(&row.get::<_, String>(0)?))?.collect()
    }
}
