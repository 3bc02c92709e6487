//! The shared checkout's part of the ledger: its journal, and the rows that say where it stands.

use serde::{Serialize, de::DeserializeOwned};

use super::{Tx, from_json};
use crate::model::{Result, to_json};

impl Tx<'_> {
    /// Appends an event of the project itself, which no thread folds.
    pub fn journal(&self, event: &impl Serialize) -> Result<()> {
        self.link("", &to_json(event))
    }

    pub fn shared<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        let query = "SELECT value FROM shared WHERE key = ?";
        Ok(self.rows(query, [key], |row| from_json(&row.get::<_, String>(0)?))?.pop())
    }

    /// The rows whose keys start with `folder` and a slash, by the rest of their keys.
    pub fn shared_below<T: DeserializeOwned>(&self, folder: &str) -> Result<Vec<(String, T)>> {
        let query =
            "SELECT substr(key, length(?1) + 2), value FROM shared WHERE key > ?1 || '/' AND key < ?1 || '0'";
        self.rows(query, [folder], |row| Ok((row.get(0)?, from_json(&row.get::<_, String>(1)?)?)))
    }

    pub fn set_shared(&self, key: &str, value: Option<&impl Serialize>) -> Result<()> {
        match value.map(to_json) {
            Some(value) => {
                self.sql.prepare_cached("REPLACE INTO shared VALUES (?, ?)")?.execute([key, &value])?
            }
            None => self.sql.prepare_cached("DELETE FROM shared WHERE key = ?")?.execute([key])?,
        };
        Ok(())
    }
}
