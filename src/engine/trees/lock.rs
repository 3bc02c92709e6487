//! File locks that hold between processes, end with their holder, and can be waited for under a `Stop`.

use std::{
    fs::{self, File, TryLockError},
    path::{Path, PathBuf},
    sync::{Arc, mpsc},
};

use crate::{
    model::{Doing, Fault, Reason, Result},
    process::Stop,
};

#[derive(Debug)]
pub struct Lock(Arc<File>);

impl Lock {
    pub fn take(path: &Path) -> Result<Self> {
        let file = open(path)?;
        file.lock().doing(locking(path)).map(|()| Self(file.into()))
    }

    pub fn share(path: &Path) -> Result<Self> {
        let file = open(path)?;
        file.lock_shared().doing(locking(path)).map(|()| Self(file.into()))
    }

    pub fn try_take(path: &Path) -> Result<Option<Self>> {
        let file = open(path)?;
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => Ok(None),
            taken => taken.doing(locking(path)).map(|()| Some(Self(file.into()))),
        }
    }

    pub fn file(&self) -> Arc<File> {
        Arc::clone(&self.0)
    }

    /// The first of these that is free now, and its position.
    pub fn try_any(paths: &[PathBuf]) -> Result<Option<(usize, Self)>> {
        let taken =
            |(position, path): (usize, &PathBuf)| Ok(Self::try_take(path)?.map(|lock| (position, lock)));
        paths.iter().enumerate().map(taken).find_map(Result::transpose).transpose()
    }

    /// Waits for the first of these to come free.
    pub fn take_any(paths: &[PathBuf], stop: &Stop) -> Result<(usize, Self)> {
        if let Some(taken) = Self::try_any(paths)? {
            return Ok(taken);
        }
        let (sender, receiver) = mpsc::channel();
        for (position, path) in paths.iter().cloned().enumerate() {
            let sender = sender.clone();
            // One that comes second finds nobody listening, and so lets go at once.
            std::thread::spawn(move || drop(sender.send(Self::take(&path).map(|lock| (position, lock)))));
        }
        let _waiting = stop.on_stop(move || drop(sender.send(Err(stopped()))));
        receiver.recv().unwrap_or_else(|_| Err(stopped()))
    }
}

/// Closing would not be enough while a child that is being started still has a copy of the descriptor.
impl Drop for Lock {
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

pub fn stopped() -> Fault {
    Fault::new(Reason::LeaseBusy, "the step was stopped before its tree was ready")
}

fn locking(path: &Path) -> String {
    format!("lock {}", path.display())
}

fn open(path: &Path) -> Result<File> {
    let open = || File::options().append(true).create(true).open(path);
    open()
        .or_else(|_| fs::create_dir_all(path.parent().unwrap_or(path)).and_then(|()| open()))
        .doing(locking(path))
}
