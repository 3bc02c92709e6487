//! The one door to what ork stores: a project's ledger, and the user's key and small records.

mod audit;
mod bell;
mod key;
mod ledger;
mod search;
mod shared;
mod sightings;
mod user;

use std::{path::Path, time::Duration};

pub use audit::Audit;
pub use bell::Bell;
pub use key::{Key, random_hex};
pub use ledger::{Ledger, Scope, Tx};
use rusqlite::{Connection, ErrorCode, config::DbConfig};
use rusqlite_migration::{M, Migrations};
pub use search::bearing_on;
use serde::de::DeserializeOwned;
pub use user::UserStore;

use crate::model::{Doing, Fault, Reason, Result};

/// Makes a folder that only the user can enter.
pub fn private_dir(path: &Path) -> Result<()> {
    use std::os::unix::fs::DirBuilderExt;
    std::fs::DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(path)
        .doing(format!("create {}", path.display()))
}

/// Opens a database and brings it to the last of `schema`'s versions.
fn open(path: &Path, schema: &[&'static str]) -> Result<Connection> {
    let folder = path.parent().unwrap_or(path);
    private_dir(folder)?;
    let mut connection = Connection::open(path)?;
    connection.busy_timeout(Duration::from_secs(60))?;
    // Closing would otherwise sync the disk at the end of every command.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    // SQLite would otherwise plan a cached statement anew whenever its values change.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    connection.execute_batch("PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 256")?;
    let version = |connection: &Connection| {
        connection.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))
    };
    if version(&connection)? as usize == schema.len() {
        return Ok(connection);
    }
    // SQLite does not wait when two processes switch one file to WAL.
    let turn = std::fs::File::open(folder).doing(format!("open {}", folder.display()))?;
    turn.lock().doing(format!("lock {}", folder.display()))?;
    if version(&connection)? as usize > schema.len() {
        return Err(Fault::new(Reason::LedgerInvalid, format!("a newer ork wrote {}", path.display()))
            .next("upgrade ork"));
    }
    connection.pragma_update(None, "journal_mode", "WAL")?;
    let migrations = Migrations::new(schema.iter().copied().map(M::up).collect());
    migrations.to_latest(&mut connection).map_err(|error| match error {
        rusqlite_migration::Error::RusqliteError { err, .. } => err.into(),
        other => Fault::new(Reason::LedgerInvalid, format!("cannot migrate {}: {other}", path.display())),
    })?;
    Ok(connection)
}

fn from_json<T: DeserializeOwned>(text: &str) -> Result<T> {
    serde_json::from_str(text).map_err(|error| damaged(format!("a stored record cannot be read: {error}")))
}

fn damaged(message: String) -> Fault {
    Fault::new(Reason::LedgerInvalid, message).next("find the damage: ork ledger verify")
}

impl From<rusqlite::Error> for Fault {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DiskFull) => Fault::disk_full("write the ledger"),
            Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => {
                Fault::new(Reason::LeaseBusy, "another process has held the ledger for a minute").next("try again")
            }
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
                Fault::new(Reason::LedgerInvalid, format!("the ledger is damaged: {error}"))
                    .next("restore ork/ledger.db in the git folder from a backup, or move it away; the threads' branches are untouched")
            }
            _ => Fault::new(Reason::IoFailed, format!("cannot use the ledger: {error}"))
                .next("check the free space and the permissions of the git folder, and run ork outside any agent's sandbox"),
        }
    }
}
