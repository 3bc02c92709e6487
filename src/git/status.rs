//! What differs in a checkout, and staging it.

use std::{
    ffi::OsStr,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use super::{Tree, files, run::fields};
use crate::model::Result;

/// What tools leave behind in a project that forgot to ignore it. A file that is tracked is never junk.
const JUNK: [&str; 10] = [
    "**/__pycache__",
    "**/*.pyc",
    "**/.pytest_cache",
    "**/.mypy_cache",
    "**/.ruff_cache",
    "**/*.egg-info",
    "**/.venv",
    "**/node_modules",
    "**/.DS_Store",
    "**/.*.swp",
];

/// One line of `git status`.
#[derive(Debug)]
pub(super) struct Entry {
    pub path: PathBuf,
    /// How the index differs from HEAD, and how the file differs from the index.
    code: [u8; 2],
}

impl Entry {
    pub fn is_untracked(&self) -> bool {
        self.code == *b"??"
    }

    pub fn is_unmerged(&self) -> bool {
        self.code.contains(&b'U') || matches!(&self.code, b"AA" | b"DD")
    }

    pub fn is_unstaged(&self) -> bool {
        self.code[1] != b' '
    }

    /// Git lists an untracked folder whole only when it holds a `.git` of its own.
    fn is_nested_repository(&self) -> bool {
        self.is_untracked() && self.path.as_os_str().as_bytes().ends_with(b"/")
    }
}

impl Tree {
    /// The tracked files that differ from HEAD. A submodule is not a file that a merge would write.
    pub(super) fn edits(&self) -> Result<Vec<Entry>> {
        self.status(None, ["--untracked-files=no", "--ignore-submodules=all"])
    }

    /// Whether any of those lies outside these files and folders.
    pub fn has_edits_beside(&self, paths: &[&str]) -> Result<bool> {
        Ok(self.edits()?.iter().any(|edit| !paths.iter().any(|path| edit.path.starts_with(path))))
    }

    fn status(&self, index: Option<&Path>, options: [&str; 2]) -> Result<Vec<Entry>> {
        let listed =
            self.git(["status", "--porcelain", "-z", "--no-renames"]).args(options).index(index).bytes()?;
        let entry = |line: &[u8]| match line {
            [staged, unstaged, b' ', path @ ..] => {
                Some(Entry { path: OsStr::from_bytes(path).into(), code: [*staged, *unstaged] })
            }
            _ => None,
        };
        Ok(fields(&listed).filter_map(entry).collect())
    }

    /// What is not committed, without junk and without untracked files that match `skip`.
    pub(super) fn work(&self, index: Option<&Path>, skip: &[String]) -> Result<Vec<Entry>> {
        let skipped =
            files::globs(JUNK.into_iter().chain(skip.iter().map(|pattern| pattern.trim_matches('/'))))?;
        let is_skipped =
            |path: &Path| path.ancestors().any(|part| skipped.is_match(part.components().as_path()));
        let mut entries = self.status(index, ["--untracked-files=all", "--ignore-submodules=dirty"])?;
        entries.retain(|entry| !(entry.is_untracked() && is_skipped(&entry.path)));
        Ok(entries)
    }

    /// Whether the tree holds work that no commit does.
    pub fn is_dirty(&self, skip: &[String]) -> Result<bool> {
        Ok(self.snapshot(skip)?.is_some())
    }

    /// Stages `work`. A nested repository is staged as the files in it, since a link to a commit that
    /// exists nowhere else would lose them.
    pub(super) fn stage(&self, index: Option<&Path>, work: &[Entry], skip: &[String]) -> Result<()> {
        let (nested, files): (Vec<_>, Vec<_>) =
            work.iter().filter(|entry| entry.is_unstaged()).partition(|entry| entry.is_nested_repository());
        if !files.is_empty() {
            let paths = files.iter().flat_map(|entry| [entry.path.as_os_str().as_bytes(), b"\0"]);
            self.git(["update-index", "--add", "--remove", "--replace", "-z", "--stdin"])
                .index(index)
                .input(paths.collect::<Vec<_>>().concat())
                .run()?;
        }
        if nested.is_empty() {
            return Ok(());
        }
        // Git walks into a folder that has an entry in the index. The entry has no file, so it goes again.
        let empty = self.git(["hash-object", "-w", "--stdin"]).input([]).text()?;
        let mode = format!("100644 {empty}\t");
        let entries = nested
            .iter()
            .flat_map(|entry| [mode.as_bytes(), entry.path.as_os_str().as_bytes(), b".ork-placeholder\0"]);
        self.git(["update-index", "--replace", "-z", "--index-info"])
            .index(index)
            .input(entries.collect::<Vec<_>>().concat())
            .run()?;
        self.stage(index, &self.work(index, skip)?, skip)
    }
}
