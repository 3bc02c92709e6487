//! What a confined command may touch, as plain data.

use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::model::{Fault, Result};

/// Everything is readable unless it is hidden, and nothing is writable unless it is listed.
/// Paths are absolute. They need not exist, and may pass through symbolic links.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sandbox {
    /// Folders and files to read and write, and Unix sockets to connect to.
    pub writable: Vec<PathBuf>,
    pub hidden: Vec<PathBuf>,
    /// Exceptions inside hidden folders.
    pub readable: Vec<PathBuf>,
    /// Entries of a writable folder that are not writable. Commands can then write only below its other entries.
    #[serde(default)]
    pub closed: Vec<PathBuf>,
    pub network: bool,
}

impl Default for Sandbox {
    fn default() -> Self {
        Self {
            writable: Vec::new(),
            hidden: Vec::new(),
            readable: Vec::new(),
            closed: Vec::new(),
            network: true,
        }
    }
}

impl Sandbox {
    /// Whether a confined command could read the file that this absolute path leads to.
    pub fn allows_read(&self, path: &Path) -> bool {
        let path = real_path(path);
        let granted = self.allows_write(&path) || covers(&self.readable, &path);
        // The entries in `/proc` lead to the environments and open files of processes.
        path.is_absolute() && !path.starts_with("/proc") && (granted || !covers(&self.hidden, &path))
    }

    /// Whether a confined command could write the file that this absolute path leads to.
    pub fn allows_write(&self, path: &Path) -> bool {
        let path = real_path(path);
        covers(&self.writable, &path) && !covers(&self.closed, &path)
    }

    /// Opens a hidden path for reading and writing, as a runtime's own login needs.
    pub fn expose(&mut self, path: &Path) {
        let real = real_path(path);
        self.hidden.retain(|hidden| !real_path(hidden).starts_with(&real));
        self.writable.push(path.to_owned());
    }

    /// The same sandbox with real paths. A grant above a hidden path is refused, as it would expose it.
    pub(super) fn resolved(&self) -> Result<Self> {
        let real = |paths: &[PathBuf]| paths.iter().map(|path| real_path(path)).collect::<Vec<_>>();
        let (writable, hidden, readable) = (real(&self.writable), real(&self.hidden), real(&self.readable));
        for grant in writable.iter().chain(&readable) {
            let is_spared = |hidden: &Path| self.is_split(grant) && covers(&self.closed, hidden);
            if let Some(exposed) =
                hidden.iter().find(|hidden| hidden.starts_with(grant) && !is_spared(hidden))
            {
                let (grant, exposed) = (grant.display(), exposed.display());
                return Err(Fault::config(format!("opening {grant} to commands would expose {exposed}"))
                    .next("name a narrower folder under `confinement` in your settings"));
            }
        }
        Ok(Self { writable, hidden, readable, closed: self.closed.clone(), network: self.network })
    }

    fn is_split(&self, folder: &Path) -> bool {
        self.closed.iter().any(|closed| closed.parent() == Some(folder))
    }

    /// The rules for a command that starts now. The system can only allow, so a folder with a closed entry is
    /// granted entry by entry.
    pub(super) fn of_this_moment(&self) -> Result<Self> {
        let mut sandbox = self.resolved()?;
        for folder in sandbox.writable.extract_if(.., |grant| self.is_split(grant)).collect::<Vec<_>>() {
            let entries = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
            sandbox
                .writable
                .extend(entries.filter(|entry| !entry.is_symlink() && !covers(&self.closed, entry)));
        }
        Ok(sandbox)
    }
}

fn covers(roots: &[PathBuf], real: &Path) -> bool {
    roots.iter().any(|root| real.starts_with(real_path(root)))
}

/// Where a path leads once links and `..` are followed. Its end need not exist.
pub fn real_path(path: &Path) -> PathBuf {
    const MOST_LINKS: u8 = 40;
    follow(path, &mut { MOST_LINKS })
}

fn follow(path: &Path, links_left: &mut u8) -> PathBuf {
    let mut real = PathBuf::new();
    let mut parts = path.components();
    while let Some(part) = parts.next() {
        if part == Component::ParentDir {
            real.pop();
            continue;
        }
        real.push(part);
        // Links below `/proc` mean something else in each process.
        if real.starts_with("/proc") {
            return real.join(parts.as_path());
        }
        if let (Ok(target), 1..) = (real.read_link(), *links_left) {
            *links_left -= 1;
            real.pop();
            real = follow(&real.join(target), links_left);
        }
    }
    real
}
