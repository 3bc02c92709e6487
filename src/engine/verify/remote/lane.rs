//! Lanes: names that one job at a time may use, for its refs and its activity.
//!
//! Lanes are reused, so the refs stay few, and whatever a killed process left is overwritten by the next job.

use std::{
    fs::{self, File, TryLockError},
    io::{self, Read, Write},
    path::{Path, PathBuf},
};

use crate::{
    model::{Doing, Result},
    store::{private_dir, random_hex},
};

pub struct Lane {
    /// Random, so that no other machine has it.
    pub name: String,
    pub path: PathBuf,
    _lock: File,
}

impl Lane {
    /// The first that is free. There is always one.
    pub fn take(folder: &Path) -> Result<Self> {
        private_dir(folder)?;
        let mut lanes = (1_u64..).map(|number| Self::try_take(folder.join(number.to_string())).transpose());
        lanes.find_map(|lane| lane).unwrap_or(Err(io::ErrorKind::NotFound.into())).doing("take a lane")
    }

    fn try_take(path: PathBuf) -> io::Result<Option<Self>> {
        let mut file = File::options().read(true).append(true).create(true).open(&path)?;
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => return Ok(None),
            locked => locked?,
        }
        let mut name = String::new();
        if file.read_to_string(&mut name)? == 0 {
            name = random_hex(6);
            file.write_all(name.as_bytes())?;
        }
        Ok(Some(Self { name, path, _lock: file }))
    }

    /// Of every lane that was ever taken in the folder.
    pub fn names(folder: &Path) -> Vec<String> {
        let names = (1_u64..).map_while(|number| fs::read_to_string(folder.join(number.to_string())).ok());
        names.filter(|name| !name.is_empty()).collect()
    }
}
