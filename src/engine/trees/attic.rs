//! Keeps what no ref can hold when a workspace is released: its ignored files.

use std::{
    fs,
    path::{Path, PathBuf},
};

use super::record::{Home, Record};
use crate::{
    engine::Context,
    git::files,
    model::{Result, ThreadId},
    process::real_path,
};

const SPARES: &str = "spares";

/// Caches that are not worth a place in the attic. Others say so themselves, with a `CACHEDIR.TAG`.
const DISPOSABLE: [&str; 4] = ["__pycache__", "node_modules", ".venv", ".DS_Store"];

/// Where one thread's untracked files wait while it has no workspace.
pub struct Attic(PathBuf);

impl Attic {
    pub fn of(ctx: &Context, thread: &ThreadId) -> Result<Self> {
        Ok(Self(Home::of(ctx)?.attic().join(thread.as_str())))
    }

    /// For files that somebody saved into a workspace after its release.
    pub fn of_spares(ctx: &Context) -> Result<Self> {
        Ok(Self(Home::of(ctx)?.attic().join(SPARES)))
    }

    /// Every attic's folder, and its thread.
    pub fn all(ctx: &Context) -> Result<Vec<(PathBuf, Option<ThreadId>)>> {
        let entries = fs::read_dir(Home::of(ctx)?.attic()).into_iter().flatten().flatten();
        let thread = |name: &str| (name != SPARES).then(|| ThreadId::new(name));
        Ok(entries.map(|entry| (entry.path(), thread(&entry.file_name().to_string_lossy()))).collect())
    }

    pub fn take(&self, root: &Path, stray: &Path) -> Result<()> {
        let from = root.join(stray);
        if DISPOSABLE.iter().any(|name| stray.ends_with(name)) || from.join("CACHEDIR.TAG").is_file() {
            return files::remove(&from);
        }
        let to = self.0.join("files").join(stray);
        files::remove(&to)?;
        files::relocate(&from, &to)
    }

    /// Keeps the files of a workspace that git no longer knows, so that no snapshot can be made of it.
    pub fn take_remains(&self, record: &Record) -> Result<()> {
        if !record.ready || !record.root.exists() {
            return Ok(());
        }
        let mut places = (1..).map(|number| self.0.join(format!("damaged-{number}")));
        places.find(|place| !place.exists()).map_or(Ok(()), |place| files::relocate(&record.root, &place))
    }

    /// Moves back the files that the tree lacks.
    pub fn give_back(&self, root: &Path) -> Result<()> {
        let files = self.0.join("files");
        let entries: Vec<_> = walkdir::WalkDir::new(&files).into_iter().flatten().collect();
        for entry in entries.iter().filter(|entry| !entry.file_type().is_dir()) {
            let Ok(path) = entry.path().strip_prefix(&files) else { continue };
            let to = root.join(path);
            let is_git = path.iter().any(|part| part == ".git");
            if !is_git && real_path(&to) == to && !to.exists() {
                files::relocate(entry.path(), &to)?;
            } else if is_same(entry.path(), &to) {
                // The snapshot held it too. Kept here, it would come back after the thread deleted it.
                files::remove(entry.path())?;
            }
        }
        Ok(())
    }
}

/// Whether two files have the same content, or two links the same target.
pub fn is_same(one: &Path, other: &Path) -> bool {
    match one.read_link() {
        Ok(target) => other.read_link().is_ok_and(|others| others == target),
        Err(_) => {
            one.is_file()
                && other.is_file()
                && fs::read(one).is_ok_and(|bytes| fs::read(other).is_ok_and(|others| others == bytes))
        }
    }
}
