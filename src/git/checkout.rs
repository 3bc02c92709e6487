//! Moves a checkout forward without losing a byte of what its owner has there.

use std::{
    collections::HashSet,
    ffi::OsStr,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use super::{
    Tree,
    blobs::index_info,
    both,
    run::{fields, lossy},
    status::Entry,
};
use crate::model::{Commit, Fault, Reason, Result, text};

/// The files by which git knows that an operation is waiting for the owner.
const OPERATIONS: [(&str, &str); 4] = [
    ("MERGE_HEAD", "merge"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
    ("rebase-apply", "patch series"),
];

/// A checkout in which nothing was in the way of a commit.
#[derive(Debug, Clone)]
pub struct Cleared {
    root: PathBuf,
    head: Commit,
    /// The tracked files that the commit changes.
    rewritten: Vec<PathBuf>,
}

impl Tree {
    /// Refuses if moving to `to` would touch a path where the checkout has anything of its own: a staged
    /// or unstaged change, a deletion, or an untracked or ignored file.
    pub fn require_way_clear(&self, to: &Commit) -> Result<Cleared> {
        self.require_way_clear_beside(to, &[])
    }

    /// The same, but for the files at `own`, which the caller merges. Only what is staged there is in the way.
    pub fn require_way_clear_beside(&self, to: &Commit, own: &[String]) -> Result<Cleared> {
        self.require_no_operation()?;
        let root = self.root().display();
        let lock = self.git_dir().join("index.lock");
        if !self.repo().outwait_lock(&lock, Some(self))? {
            return Err(Fault::new(Reason::TreeBlocked, format!("a git command is at work in {root}"))
                .next(format!("let it end; if none is running, remove {}", lock.display())));
        }
        let head = self.head()?;
        let diff = ["diff-tree", "-r", "-z", "--name-status", "--no-renames", head.as_str(), to.as_str()];
        let (listed, edits) = both(|| self.git(diff).bytes(), || self.edits());
        let listed = listed?;
        let listed: Vec<_> = fields(&listed).collect();
        let incoming: Vec<_> = listed
            .as_chunks()
            .0
            .iter()
            .map(|&[status, path]| (status, Path::new(OsStr::from_bytes(path))))
            .collect();
        let mut in_the_way = self.in_the_way(&incoming, edits?);
        if !own.is_empty() {
            let staged = |commit: &Commit| -> Result<HashSet<String>> {
                let differing = ["diff-index", "--cached", "-z", "--name-only", commit.as_str(), "--"];
                Ok(fields(&self.git(differing).bytes()?).map(lossy).collect())
            };
            let (from_old, from_new) = (staged(&head)?, staged(to)?);
            let free = own.iter().filter(|path| !(from_old.contains(*path) && from_new.contains(*path)));
            let free: HashSet<_> = free.map(Path::new).collect();
            in_the_way.retain(|path| !free.contains(path.as_path()));
        }
        if in_the_way.is_empty() {
            let rewritten = incoming.iter().filter(|(status, _)| matches!(*status, b"M" | b"T"));
            let rewritten = rewritten.map(|(_, path)| path.to_path_buf()).collect();
            return Ok(Cleared { root: self.root().to_owned(), head, rewritten });
        }
        let names: Vec<_> = in_the_way.iter().map(|path| path.to_string_lossy()).collect();
        let message =
            format!("your changes to {} are in the way in {root}", text::line(&names.join(", "), 120));
        Err(Fault::new(Reason::TreeBlocked, message)
            .detail(text::plain(&names.join("\n")))
            .next("commit, stash or move those files"))
    }

    /// Fast-forwards the branch that is checked out, or changes nothing.
    pub fn fast_forward(&self, to: &Commit) -> Result<()> {
        self.fast_forward_cleared(to, &self.require_way_clear(to)?)
    }

    /// The same, some time after `require_way_clear`. Git itself refuses to overwrite a file that was
    /// written since, but it would bring back one that was deleted.
    pub fn fast_forward_cleared(&self, to: &Commit, cleared: &Cleared) -> Result<()> {
        self.require_no_operation()?;
        let is_there = |path: &PathBuf| self.root().join(path).symlink_metadata().is_ok();
        if cleared.root != self.root()
            || cleared.head != self.head()?
            || !cleared.rewritten.iter().all(is_there)
        {
            self.require_way_clear(to)?;
        }
        self.merge_forward(to)
    }

    /// Fast-forwards the branch and the index, and leaves the files at `own` as they are.
    pub fn fast_forward_beside(&self, to: &Commit, own: &[String]) -> Result<()> {
        let head = self.require_way_clear_beside(to, own)?.head;
        // Git does not touch a file whose index entry is already that of the commit.
        let stage = |commit: &Commit| {
            let entries = own.iter().map(|path| Ok((path.clone(), self.repo().stored(commit, path)?)));
            let entries = index_info(commit, &entries.collect::<Result<Vec<_>>>()?);
            self.git(["update-index", "--replace", "-z", "--index-info"]).input(entries).run()
        };
        stage(to)?;
        let moved = self.merge_forward(to).or_else(|fault| stage(&head).and(Err(fault)));
        self.git(["update-index", "-q", "--refresh"]).output().and(moved)
    }

    fn merge_forward(&self, to: &Commit) -> Result<()> {
        let output = self
            .git(["merge", "--quiet", "--ff-only", "--no-overwrite-ignore", "--no-autostash", "--no-squash"])
            .args(["--commit", "--no-stat", "--no-verify-signatures", to.as_str()])
            .var("GIT_REFLOG_ACTION", "ork")
            .output()?;
        if !output.succeeded() {
            return Err(match output.fault() {
                fault if fault.reason == Reason::GitFailed => Fault { reason: Reason::TreeBlocked, ..fault },
                fault => fault,
            });
        }
        self.update_submodules()
    }

    fn require_no_operation(&self) -> Result<()> {
        let Some((_, name)) = OPERATIONS.iter().find(|(file, _)| self.git_dir().join(file).exists()) else {
            return Ok(());
        };
        Err(Fault::new(Reason::TreeBlocked, format!("a {name} is in progress in {}", self.root().display()))
            .next(format!("finish or abort the {name}")))
    }

    /// `incoming` has the status and the path of each file that the commit touches.
    fn in_the_way(&self, incoming: &[(&[u8], &Path)], edits: Vec<Entry>) -> Vec<PathBuf> {
        let touched: HashSet<_> = incoming.iter().map(|(_, path)| *path).collect();
        let folders: HashSet<_> = touched.iter().flat_map(|path| path.ancestors()).collect();

        let overlaps =
            |path: &Path| folders.contains(path) || path.ancestors().any(|up| touched.contains(up));
        let edited = edits.into_iter().filter(|entry| entry.is_unmerged() || overlaps(&entry.path));
        let mut found: Vec<_> = edited.map(|entry| entry.path).collect();
        // A tracked file that makes room for a folder, or the reverse, is git's to remove. So is one that
        // changes only the case of its name, where the file system ignores case.
        let paths_with =
            |code| incoming.iter().filter(move |(status, _)| *status == code).map(|(_, path)| *path);
        let removed: HashSet<_> =
            paths_with(b"D").map(|path| path.as_os_str().to_ascii_lowercase()).collect();
        let untracked = paths_with(b"A").flat_map(|added| self.untracked_at(added));
        found.extend(untracked.filter(|file| !removed.contains(&file.as_os_str().to_ascii_lowercase())));
        found.sort();
        found.dedup();
        found
    }

    /// The files that lie where a new file would be written: at its path, below it, or in place of
    /// one of its folders.
    fn untracked_at(&self, path: &Path) -> Vec<PathBuf> {
        let is_file =
            |path: &&Path| self.root().join(path).symlink_metadata().is_ok_and(|file| !file.is_dir());
        if let Some(file) = path.ancestors().filter(is_file).last() {
            return vec![file.to_owned()];
        }
        let below = walkdir::WalkDir::new(self.root().join(path)).into_iter().flatten();
        let files = below.filter(|entry| !entry.file_type().is_dir());
        files.filter_map(|file| Some(file.path().strip_prefix(self.root()).ok()?.to_owned())).collect()
    }
}
