//! What the radar saw, as events of the project itself. They are in the chain, and in no thread's fold.

use serde::{Serialize, de::DeserializeOwned};
use serde_json::json;

use super::{Tx, from_json};
use crate::model::Result;

const EVENT: &str = "session-sighted";

impl Tx<'_> {
    pub fn append_sighting(&mut self, sighting: &impl Serialize) -> Result<()> {
        self.link("", &json!({"event": EVENT, "data": sighting}).to_string())
    }

    /// The newest sighting of each session.
    pub fn last_sightings<T: DeserializeOwned>(&self) -> Result<Vec<T>> {
        let query = "SELECT body -> 'data', max(seq) FROM events WHERE thread = '' AND body ->> 'event' = ?
            GROUP BY body ->> '$.data.session' ORDER BY 2";
        self.rows(query, [EVENT], |row| from_json(&row.get::<_, String>(0)?))
    }
}
