//! The files of a checkout as git sees them, so that a page that holds here holds in a clean clone too.
//!
//! An ignored file does not exist, letter case counts on any file system, and nothing outside is read.

use std::{
    collections::BTreeMap,
    fs::File,
    io::Read,
    ops::Bound,
    path::{Path, PathBuf},
};

use crate::git::{Listing, Tree};
use crate::model::Result;

const MIB: usize = 1024 * 1024;
pub const PAGE_BYTE_LIMIT: usize = MIB;
pub const SOURCE_BYTE_LIMIT: usize = 16 * MIB;

pub struct Files {
    pub tree: Tree,
    listed: BTreeMap<String, Listing>,
}

impl Files {
    /// Those under `folders`, or all of them.
    pub fn list(tree: Tree, folders: &[&str]) -> Result<Self> {
        Ok(Self { listed: tree.listing(folders)?.into_iter().collect(), tree })
    }

    /// Whether there is such a file or folder. The root is the empty path.
    pub fn has(&self, path: &str) -> bool {
        let in_submodule = || {
            let mut above = path.match_indices('/').map(|(end, _)| &path[..end]);
            // One that is not checked out cannot be looked into.
            above.find(|folder| self.listed.contains_key(*folder)).is_some_and(|folder| {
                let is_empty = self.place(folder).read_dir().is_ok_and(|mut inside| inside.next().is_none());
                is_empty || self.place(path).exists()
            })
        };
        path.is_empty() || self.is_present(path) || self.under(path).next().is_some() || in_submodule()
    }

    /// The files in a folder, at any depth, in order.
    pub fn under(&self, folder: &str) -> impl Iterator<Item = &str> {
        let prefix = format!("{folder}/");
        let after = self.listed.range::<str, _>((Bound::Included(prefix.as_str()), Bound::Unbounded));
        let paths = after.map(|(path, _)| path.as_str());
        paths.take_while(move |path| path.starts_with(&prefix)).filter(|path| self.is_present(path))
    }

    fn is_present(&self, path: &str) -> bool {
        self.listed.get(path).is_some_and(|how| *how == Listing::Sparse || self.place(path).exists())
    }

    pub fn place(&self, path: &str) -> PathBuf {
        self.tree.root().join(path)
    }

    /// A file's bytes, or why not, as the end of a sentence about it.
    pub fn read(&self, path: &str, limit: usize) -> Result<Vec<u8>, String> {
        let unreadable = |error: &dyn std::fmt::Display| format!("cannot be read: {error}");
        let bytes = if self.listed.get(path) == Some(&Listing::Sparse) {
            let stored = self.tree.head().and_then(|head| self.tree.repo().read(&head, path, limit as u64));
            let missing = || format!("is not checked out, and is uncommitted or over {} MiB", limit / MIB);
            stored.map_err(|fault| unreadable(&fault))?.ok_or_else(missing)?
        } else {
            let real = self.place(path).canonicalize().map_err(|error| unreadable(&error))?;
            if !real.starts_with(self.tree.root()) {
                return Err("leads out of the repository".into());
            } else if !real.is_file() {
                return Err("is not a file".into());
            }
            let mut bytes = Vec::new();
            let read = File::open(real).and_then(|file| file.take(limit as u64 + 1).read_to_end(&mut bytes));
            read.map(|_| bytes).map_err(|error| unreadable(&error))?
        };
        if bytes.len() > limit { Err(format!("is over {} MiB", limit / MIB)) } else { Ok(bytes) }
    }

    pub fn text(&self, path: &str, limit: usize) -> Result<String, String> {
        self.read(path, limit).map(String::from_utf8_lossy_owned)
    }
}

/// Where `target` leads from a folder, or from the root if it starts with `/`. None if that is outside.
pub fn resolve(folder: &str, target: &str) -> Option<String> {
    let start = if target.starts_with('/') { "" } else { folder };
    let mut parts = Vec::new();
    for part in start.split('/').chain(target.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            name => parts.push(name),
        }
    }
    Some(parts.join("/"))
}

pub fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// The way from one file to another.
pub fn relative(from: &str, to: &str) -> String {
    let folders: Vec<_> = folder_of(from).split('/').collect();
    let shared = folders.iter().zip(to.split('/')).take_while(|(one, other)| *one == other).count();
    "../".repeat(folders.len() - shared) + &to.split('/').skip(shared).collect::<Vec<_>>().join("/")
}

pub fn has_extension(path: &str, any_of: &[&str]) -> bool {
    Path::new(path).extension().is_some_and(|own| any_of.iter().any(|one| own.eq_ignore_ascii_case(one)))
}
