//! Commits that ork makes for its own use: they are on no branch, unsigned, and run no hook.

use std::{fs, io, path::Path};

use super::{Blob, Repo, Tree};
use crate::model::{Commit, Doing, Result};

const FIXED_DATE: &str = "2000-01-01T00:00:00Z";

impl Tree {
    /// The uncommitted and untracked files as a commit on top of HEAD, or none if there are none. The
    /// index and the files are not touched, and the same files give the same commit.
    pub fn snapshot(&self, skip: &[String]) -> Result<Option<Commit>> {
        let work = self.work(None, skip)?;
        if work.is_empty() {
            return Ok(None);
        }
        let scratch = self.repo().scratch()?;
        let index = scratch.path().join("index");
        self.copy_index(&index).doing("copy the index")?;
        self.stage(Some(&index), &work, skip)?;
        let files = self.git(["write-tree"]).index(Some(&index)).text()?;
        let head = self.head()?;
        if files == self.repo().tree_id(&head)? {
            return Ok(None);
        }
        self.repo().private_commit(&files, &[&head], "Uncommitted changes").map(Some)
    }

    /// Makes the files what they were in a snapshot, or at HEAD for none, as uncommitted changes.
    /// Ignored files, junk and what matches `skip` stay as they are.
    pub fn restore(&self, snapshot: Option<&Commit>, skip: &[String]) -> Result<()> {
        // Git removes only the files that it tracks.
        self.stage(None, &self.work(None, skip)?, skip)?;
        self.git(["read-tree", "-u", "--reset", snapshot.map_or("HEAD", Commit::as_str)]).run()?;
        if snapshot.is_some() {
            self.git(["read-tree", "--reset", "HEAD"]).run()?;
        }
        Ok(())
    }

    pub(super) fn copy_index(&self, to: &Path) -> io::Result<()> {
        let index = self.git_dir().join("index");
        // Git trusts a file's size and time only if they are older than the index.
        let written = index.metadata()?.modified()?;
        fs::copy(index, to)?;
        fs::File::open(to)?.set_modified(written)
    }
}

/// What `overlay_files` puts at a path.
#[derive(Debug, Clone)]
pub enum Laid {
    /// The file as this commit has it, or no file if it has none.
    From(Commit),
    Bytes(Vec<u8>),
}

impl Repo {
    /// A commit of `base` with some files laid over it. It has the parents, authors and message of `like`,
    /// so that only its files tell the two apart. The same arguments give the same commit.
    pub fn overlay_files(&self, base: &Commit, like: &Commit, files: &[(String, Laid)]) -> Result<Commit> {
        let blobs = files.iter().map(|(path, laid)| Ok((path.clone(), self.laid_blob(base, path, laid)?)));
        let tree = self.files_with(base, &blobs.collect::<Result<Vec<_>>>()?)?;
        let object = [format!("tree {tree}\n").into_bytes(), self.lineage_and_message(like)?].concat();
        self.git(["hash-object", "-t", "commit", "--literally", "-w", "--stdin"]).input(object).commit()
    }

    pub(super) fn private_commit(&self, files: &str, parents: &[&Commit], message: &str) -> Result<Commit> {
        self.git(["commit-tree", "--no-gpg-sign", "-m", message, files])
            .args(parents.iter().flat_map(|parent| ["-p", parent.as_str()]))
            .var("GIT_AUTHOR_NAME", "ork")
            .var("GIT_AUTHOR_EMAIL", "ork@localhost")
            .var("GIT_AUTHOR_DATE", FIXED_DATE)
            .var("GIT_COMMITTER_NAME", "ork")
            .var("GIT_COMMITTER_EMAIL", "ork@localhost")
            .var("GIT_COMMITTER_DATE", FIXED_DATE)
            .commit()
    }

    fn laid_blob(&self, base: &Commit, path: &str, laid: &Laid) -> Result<Option<Blob>> {
        match laid {
            Laid::From(commit) => self.file_entry(commit, path),
            Laid::Bytes(bytes) => {
                let mode = self.file_entry(base, path)?.map_or(0o100_644, |old| old.mode);
                Ok(Some(Blob { mode, id: self.store_blob(bytes.clone())? }))
            }
        }
    }

    /// The id of a commit's files after these lines of `update-index --index-info`.
    pub(super) fn with_entries(&self, base: &Commit, entries: String) -> Result<String> {
        let scratch = self.scratch()?;
        let index = scratch.path().join("index");
        let git = |args: &[&str]| self.git(args).setting("core.sparseCheckout=false").index(Some(&index));
        git(&["read-tree", base.as_str()]).run()?;
        git(&["update-index", "--replace", "-z", "--index-info"]).input(entries).run()?;
        git(&["write-tree", "--missing-ok"]).text()
    }
}
