//! What belongs to the user and not to one project: the known projects, and a few small records.

use std::path::{Path, PathBuf};

use rusqlite::{Connection, OptionalExtension, Transaction, TransactionBehavior};
use serde::{Serialize, de::DeserializeOwned};

use super::{Bell, from_json};
use crate::model::{Result, to_json};

const SCHEMA: &[&str] = &["CREATE TABLE projects (root TEXT PRIMARY KEY) STRICT;
    CREATE TABLE records (key TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT;"];

pub struct UserStore(Connection, Bell);

impl UserStore {
    /// Opens the store in the user's state folder.
    pub fn open(state: &Path) -> Result<Self> {
        super::open(&state.join("user.db"), SCHEMA).map(|connection| Self(connection, Bell::in_folder(state)))
    }

    /// Rings when a project is new.
    pub fn bell(&self) -> &Bell {
        &self.1
    }

    pub fn remember_project(&self, root: &Path) -> Result<()> {
        if self.0.execute("INSERT OR IGNORE INTO projects VALUES (?)", [root.to_string_lossy()])? > 0 {
            self.1.ring();
        }
        Ok(())
    }

    /// Every project in which the user has opened a thread. Some may be gone.
    pub fn projects(&self) -> Result<Vec<PathBuf>> {
        let mut query = self.0.prepare("SELECT root FROM projects ORDER BY root")?;
        query.query_and_then([], |row| Ok(row.get::<_, String>(0)?.into()))?.collect()
    }

    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        let found =
            self.0.query_row("SELECT value FROM records WHERE key = ?", [key], |row| row.get::<_, String>(0));
        found.optional()?.map(|text| from_json(&text)).transpose()
    }

    /// Changes a record with no other writer in between.
    pub fn update<T: Default + Serialize + DeserializeOwned>(
        &self,
        key: &str,
        change: impl FnOnce(&mut T),
    ) -> Result<()> {
        let transaction = Transaction::new_unchecked(&self.0, TransactionBehavior::Immediate)?;
        let mut value = self.get(key)?.unwrap_or_default();
        change(&mut value);
        self.set(key, &value)?;
        Ok(transaction.commit()?)
    }

    pub fn set(&self, key: &str, value: &impl Serialize) -> Result<()> {
        self.0.execute("REPLACE INTO records VALUES (?, ?)", [key, &to_json(value)])?;
        Ok(())
    }
}
