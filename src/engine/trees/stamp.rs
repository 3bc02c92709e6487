//! When ork last checked a tree out, and so what has been touched in it since.
//!
//! The times are change times, which no command can set.

use std::{
    fs::{self, Metadata},
    io,
    os::unix::fs::{MetadataExt, PermissionsExt},
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use crate::{
    git::Tree,
    model::{Commit, Doing, Result, to_json},
};

type ChangeTime = (i64, i64);

#[derive(Serialize, Deserialize)]
pub struct Stamp {
    pub commit: Commit,
    index: ChangeTime,
    ended: ChangeTime,
}

impl Stamp {
    fn file(tree: &Tree) -> PathBuf {
        tree.git_dir().join("ork-checkout")
    }

    pub fn of(tree: &Tree) -> Option<Self> {
        serde_json::from_slice(&fs::read(Self::file(tree)).ok()?).ok()
    }

    /// Records that the tree holds `commit` as of now.
    pub fn put(tree: &Tree, commit: &Commit) -> Result<()> {
        let put = || {
            // The time is read from the tree's own disk, whose clock may be coarse.
            let clock = tree.root().join(".git");
            fs::set_permissions(&clock, fs::Permissions::from_mode(0o644))?;
            let index = changed_at(&tree.git_dir().join("index"))?;
            let stamp = Self { commit: commit.clone(), index, ended: changed_at(&clock)? };
            fs::write(Self::file(tree), to_json(&stamp))
        };
        put().doing("record a checkout")
    }

    pub fn has_same_index(&self, tree: &Tree) -> bool {
        changed_at(&tree.git_dir().join("index")).is_ok_and(|time| time == self.index)
    }

    /// Whether the entry is surely older than the checkout's end. A tie on a coarse clock is not.
    pub fn is_after(&self, path: &Path) -> io::Result<bool> {
        changed_at(path).map(|time| time < self.ended)
    }

    /// Whether the entry was surely changed since.
    pub fn is_before(&self, entry: &Metadata) -> bool {
        change_time(entry) > self.ended
    }

    /// Whether nothing at or below the path was changed since.
    pub fn covers(&self, path: &Path) -> bool {
        let is_unchanged = |path: &Path| changed_at(path).is_ok_and(|time| time <= self.ended);
        let mut entries = WalkDir::new(path).follow_root_links(false).into_iter();
        entries.all(|entry| entry.is_ok_and(|entry| is_unchanged(entry.path())))
    }
}

fn change_time(entry: &Metadata) -> ChangeTime {
    (entry.ctime(), entry.ctime_nsec())
}

fn changed_at(path: &Path) -> io::Result<ChangeTime> {
    path.symlink_metadata().map(|entry| change_time(&entry))
}
