//! Single files as git stores them, for the journal of a shared checkout.

use std::{
    collections::{BTreeMap, BTreeSet},
    ffi::OsStr,
    fs, io,
    os::unix::{ffi::OsStrExt, fs::PermissionsExt},
    path::Path,
};

use serde::{Deserialize, Serialize};

use super::{
    Repo, Tree,
    run::{fields, lossy},
};
use crate::model::{Commit, Doing, Result};

const LINK: u32 = 0o120_000;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Blob {
    pub mode: u32,
    pub id: String,
}

impl Repo {
    pub fn main_checkout(&self) -> Option<Tree> {
        self.root().map(|root| Tree::owners(self, root.to_owned(), self.common_dir().to_owned()))
    }

    pub fn store_blob(&self, bytes: Vec<u8>) -> Result<String> {
        self.git(["hash-object", "-w", "--stdin"]).input(bytes).text()
    }

    /// Makes blobs reachable from a ref, with all that it reached before.
    pub fn keep_blobs<'a>(&self, name: &str, blobs: impl Iterator<Item = &'a Blob>) -> Result<()> {
        let ids: BTreeSet<&str> = blobs.map(|blob| blob.id.as_str()).collect();
        if ids.is_empty() {
            return Ok(());
        }
        let listed: String = ids.iter().map(|id| format!("100644 blob {id}\t{id}\n")).collect();
        let files = self.git(["mktree"]).input(listed).text()?;
        let last = self.ref_tip(name)?;
        self.set_ref(name, &self.private_commit(&files, &Vec::from_iter(&last), "Journal")?)
    }

    /// The id of a commit's files with some replaced, or removed where there is no blob.
    pub fn files_with(&self, base: &Commit, files: &[(String, Option<Blob>)]) -> Result<String> {
        if files.is_empty() { self.tree_id(base) } else { self.with_entries(base, index_info(base, files)) }
    }
}

/// The input of `update-index --index-info`. Mode 0 removes the path, whatever the id.
pub(super) fn index_info(any: &Commit, files: &[(String, Option<Blob>)]) -> String {
    let line = |(path, blob): &(String, Option<Blob>)| match blob {
        Some(Blob { mode, id }) => format!("{mode:o} {id}\t{path}\0"),
        None => format!("0 {any}\t{path}\0"),
    };
    files.iter().map(line).collect()
}

impl Tree {
    /// The paths of the uncommitted files, and apart from them those that are not UTF-8.
    pub fn differing(&self) -> Result<(Vec<String>, Vec<String>)> {
        let (mut named, mut unnamed) = (Vec::new(), Vec::new());
        for entry in self.work(None, &[])? {
            match entry.path.to_str() {
                // A nested repository.
                Some(path) if path.ends_with('/') => {}
                Some(path) => named.push(path.to_owned()),
                None => unnamed.push(entry.path.to_string_lossy().into_owned()),
            }
        }
        Ok((named, unnamed))
    }

    /// Whether a change at this path of the main checkout would show as uncommitted work.
    pub fn is_work(&self, path: &str) -> Result<bool> {
        Ok(self.repo().entry_id(&self.head()?, path)?.is_some() || !self.repo().ignores(path)?)
    }

    /// Stores files as `git add` would, with their filters and line ends, and leaves the index alone.
    pub fn capture(&self, paths: &[&str]) -> Result<BTreeMap<String, Blob>> {
        if paths.is_empty() {
            return Ok(BTreeMap::new());
        }
        let scratch = self.repo().scratch()?;
        let index = scratch.path().join("index");
        self.copy_index(&index).doing("copy the index")?;
        let git = |args: &[&str]| self.git(args).setting("core.safecrlf=false").index(Some(&index));
        let listed: String = paths.iter().map(|path| format!("{path}\0")).collect();
        git(&["update-index", "--add", "--remove", "--replace", "-z", "--stdin"]).input(listed).run()?;
        let wanted: BTreeSet<&str> = paths.iter().copied().collect();
        let entry = |line: String| {
            let (about, path) = line.split_once('\t').filter(|(_, path)| wanted.contains(path))?;
            let mut about = about.split(' ');
            let mode = u32::from_str_radix(about.next()?, 8).ok()?;
            Some((path.to_owned(), Blob { mode, id: about.next()?.to_owned() }))
        };
        Ok(fields(&git(&["ls-files", "--stage", "-z"]).bytes()?).map(lossy).filter_map(entry).collect())
    }

    /// Writes one file as a checkout would, or removes it.
    pub fn put(&self, path: &str, blob: Option<&Blob>) -> Result<()> {
        let (file, writing) = (self.root().join(path), format!("write {path}"));
        let Some(Blob { mode, id }) = blob else { return fs::remove_file(file).doing(writing) };
        let bytes = match *mode {
            LINK => self.repo().blob(id)?,
            _ => self.git(["cat-file", "--filters", &format!("--path={path}"), id]).bytes()?,
        };
        write(&file, *mode, &bytes).doing(writing)
    }
}

fn write(file: &Path, mode: u32, bytes: &[u8]) -> io::Result<()> {
    fs::create_dir_all(file.parent().unwrap_or(file))?;
    if file.symlink_metadata().is_ok_and(|old| old.is_symlink() || mode == LINK) {
        fs::remove_file(file)?;
    }
    if mode == LINK {
        return std::os::unix::fs::symlink(OsStr::from_bytes(bytes), file);
    }
    fs::write(file, bytes)?;
    let old = file.metadata()?.permissions().mode();
    let new = if mode & 0o100 == 0 { old & !0o111 } else { old | (old & 0o444) >> 2 };
    fs::set_permissions(file, fs::Permissions::from_mode(new))
}
