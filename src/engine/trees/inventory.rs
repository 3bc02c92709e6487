//! What ork keeps on disk for a project, and freeing what is no longer needed.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use serde::Serialize;
use walkdir::{WalkDir, os::unix::MetadataExt};

use super::{
    attic::Attic,
    caches,
    lock::Lock,
    proving,
    record::{Record, Role},
};
use crate::{
    engine::Context,
    git::files,
    model::{Result, ThreadId},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Use {
    Workspace,
    Spare,
    Proving,
    /// Ignored files from a released workspace.
    Attic,
    /// Packages, shared by all of the user's projects.
    Cache,
    /// Old prompts and output.
    Logs,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Listed {
    pub path: PathBuf,
    #[serde(rename = "use")]
    pub used_as: Use,
    pub thread: Option<ThreadId>,
    pub bytes: u64,
}

impl Listed {
    fn new(path: PathBuf, used_as: Use, thread: Option<ThreadId>) -> Self {
        Self { bytes: disk_use(&path), path, used_as, thread }
    }

    fn tree(record: &Record) -> Self {
        let root = record.root.clone();
        match &record.role {
            Role::Workspace(thread) => Self::new(root, Use::Workspace, Some(thread.clone())),
            Role::Spare => Self::new(root, Use::Spare, None),
            Role::Proving(_) => Self::new(root, Use::Proving, None),
        }
    }
}

pub fn list(ctx: &Context) -> Result<Vec<Listed>> {
    let mut listed: Vec<Listed> = Record::all(ctx).iter().map(Listed::tree).collect();
    listed.extend(Attic::all(ctx)?.into_iter().map(|(path, thread)| Listed::new(path, Use::Attic, thread)));
    let caches = [caches::agents(ctx), caches::proving(ctx)].into_iter().filter(|path| path.exists());
    listed.extend(caches.map(|path| Listed::new(path, Use::Cache, None)));
    Ok(listed)
}

/// Removes the spares, the idle proving trees and the attics of threads that landed, and returns them.
/// A workspace stays until it is released.
pub fn gc(ctx: &Context, has_landed: impl Fn(&ThreadId) -> bool) -> Result<Vec<Listed>> {
    let mut freed = Vec::new();
    for record in Record::all(ctx) {
        let idle = match &record.role {
            Role::Workspace(_) => None,
            Role::Spare => Some(Record::turn(ctx)?),
            Role::Proving(name) => Lock::try_take(&proving::lock_file(ctx, name))?,
        };
        if let Some(record) = idle.as_ref().and_then(|_| record.reread(ctx)) {
            freed.push(Listed::tree(&record));
            record.discard(ctx)?;
        }
    }
    for (path, thread) in Attic::all(ctx)? {
        if thread.as_ref().is_none_or(&has_landed) {
            freed.push(Listed::new(path.clone(), Use::Attic, thread));
            files::remove(&path)?;
        }
    }
    Ok(freed)
}

/// A file with several hard links counts once.
fn disk_use(folder: &Path) -> u64 {
    const BLOCK_BYTES: u64 = 512;
    let mut seen = HashSet::new();
    let entries = WalkDir::new(folder).into_iter().flatten().filter_map(|entry| entry.metadata().ok());
    entries.filter(|entry| seen.insert(entry.ino())).map(|entry| entry.blocks() * BLOCK_BYTES).sum()
}
