//! Takes a used tree back to a commit and its kept caches.
//!
//! `git clean` is not enough: it passes over a stray `src/.git`, stops at a folder that is not writable,
//! and leaves files that the index was told to skip. So ork walks the tree itself.

use std::{
    collections::HashSet,
    fs, io,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use globset::GlobSet;
use walkdir::WalkDir;

use super::{attic::Attic, stamp::Stamp};
use crate::{
    config::Worktree,
    git::{
        Repo, Tree, both,
        files::{globs, literal, remove, unlock},
    },
    model::{Commit, Doing, Result},
};

/// What `setup` usually makes. With no `setup`, a command made these, and the next must not inherit them.
const INSTALLED: [&str; 4] = ["**/node_modules", "**/.venv", "**/*.egg-info", "**/.husky/_"];

/// What belongs in a tree at one commit.
pub struct Contents {
    pub commit: Commit,
    pub files: HashSet<PathBuf>,
    /// The folders of `files`, and those on the way to a kept one.
    folders: HashSet<PathBuf>,
    pub keep_patterns: Vec<String>,
    keep: GlobSet,
}

/// The entries of a tree that its commit does not have, by their paths from its root.
#[derive(Default)]
pub struct Untracked {
    pub kept: Vec<PathBuf>,
    pub strays: Vec<PathBuf>,
}

impl Contents {
    pub fn of(repo: &Repo, commit: &Commit, rules: &Worktree) -> Result<Self> {
        let files: HashSet<PathBuf> = repo.paths(commit)?.into_iter().map(PathBuf::from).collect();
        let crates = files.iter().filter(|file| file.file_name().is_some_and(|name| name == "Cargo.toml"));
        let mut keep_patterns: Vec<String> =
            crates.map(|file| literal(&file.with_file_name("target"))).collect();
        keep_patterns
            .extend(INSTALLED.iter().filter(|_| rules.setup.is_some()).map(|&pattern| pattern.into()));
        keep_patterns.extend(rules.keep.iter().cloned());
        let mut folders = HashSet::new();
        for path in files.iter().map(PathBuf::as_path).chain(rules.keep.iter().map(Path::new)) {
            for folder in path.ancestors().skip(1) {
                if !folders.insert(folder.to_owned()) {
                    break;
                }
            }
        }
        Ok(Self {
            commit: commit.clone(),
            files,
            folders,
            keep: globs(keep_patterns.iter().map(String::as_str))?,
            keep_patterns,
        })
    }

    pub fn keeps(&self, path: &Path) -> bool {
        // Bytecode is judged fresh by size and whole seconds, so it survives a quick checkout of an edit.
        self.keep.is_match(path) && !path.ends_with("__pycache__")
    }

    pub fn untracked(&self, root: &Path) -> Result<Untracked> {
        self.untracked_or_edited(root, None)
    }

    /// The commit's files that were changed since `stamp` count as strays.
    fn untracked_or_edited(&self, root: &Path, stamp: Option<&Stamp>) -> Result<Untracked> {
        let (mut untracked, mut level) = (Untracked::default(), vec![PathBuf::new()]);
        while !level.is_empty() {
            // The time goes into asking the disk about each file, which two threads do side by side.
            let (first, second) = level.split_at(level.len() / 2);
            let halves = both(|| self.look_into(root, first, stamp), || self.look_into(root, second, stamp));
            level.clear();
            for half in <[_; 2]>::from(halves) {
                let (found, below) = half.doing(format_args!("look through {}", root.display()))?;
                untracked.kept.extend(found.kept);
                untracked.strays.extend(found.strays);
                level.extend(below);
            }
        }
        untracked.kept.sort();
        Ok(untracked)
    }

    /// What is untracked in these folders themselves, and the commit's folders in them.
    fn look_into(
        &self,
        root: &Path,
        folders: &[PathBuf],
        stamp: Option<&Stamp>,
    ) -> io::Result<(Untracked, Vec<PathBuf>)> {
        let (mut untracked, mut below) = (Untracked::default(), Vec::new());
        for folder in folders {
            unlock(&root.join(folder))?;
            for entry in fs::read_dir(root.join(folder))? {
                let entry = entry?;
                let (path, kind) = (folder.join(entry.file_name()), entry.file_type()?);
                if kind.is_dir() && self.folders.contains(&path) {
                    below.push(path);
                } else if !kind.is_dir() && self.files.contains(&path) {
                    if let Some(stamp) = stamp
                        && stamp.is_before(&entry.metadata()?)
                    {
                        untracked.strays.push(path);
                    }
                } else if !kind.is_symlink() && self.keeps(&path) {
                    untracked.kept.push(path);
                } else if kind.is_dir() || path != Path::new(".git") {
                    untracked.strays.push(path);
                }
            }
        }
        Ok((untracked, below))
    }
}

/// Leaves the commit and the kept caches, whose paths it returns. What was saved in the tree since its last
/// checkout goes to the `attic`, if one is given.
pub fn reset(
    tree: &Tree,
    branch: Option<&str>,
    contents: &Contents,
    attic: Option<&Attic>,
) -> Result<Vec<PathBuf>> {
    let (root, stamp) = (tree.root(), Stamp::of(tree));
    let Untracked { kept, strays } = contents.untracked_or_edited(root, attic.and(stamp.as_ref()))?;
    let was_checked_out = |stray: &Path| {
        stamp.as_ref().is_some_and(|stamp| {
            let entry = tree.repo().entry_id(&stamp.commit, &stray.to_string_lossy());
            entry.is_ok_and(|entry| entry.is_some()) && stamp.covers(&root.join(stray))
        })
    };
    for stray in &strays {
        match attic.filter(|_| !was_checked_out(stray)) {
            Some(attic) => attic.take(root, stray)?,
            None => remove(&root.join(stray))?,
        }
    }
    kept.iter().try_for_each(|cache| drop_programs(&root.join(cache)))?;
    relink(tree)?;
    let index = tree.git_dir().join("index");
    match stamp.filter(|stamp| stamp.has_same_index(tree)) {
        Some(stamp) if branch.is_none() && is_untouched(tree, contents, &stamp) => return Ok(kept),
        None if index.exists() && index_hides_edits(tree) => remove(&index)?,
        _ => {}
    }
    tree.checkout(branch, &contents.commit)?;
    Stamp::put(tree, &contents.commit).map(|()| kept)
}

/// Whether a checkout would change nothing. Folders count too, as renaming one leaves its files' times alone.
fn is_untouched(tree: &Tree, contents: &Contents, stamp: &Stamp) -> bool {
    let is_older = |path: &PathBuf| stamp.is_after(&tree.root().join(path));
    stamp.commit == contents.commit
        && tree.branch().is_none()
        && tree.head().is_ok_and(|head| head == stamp.commit)
        && contents.files.iter().all(|file| is_older(file).unwrap_or(false))
        && contents.folders.iter().all(|folder| folder.is_empty() || is_older(folder).unwrap_or(true))
}

fn index_hides_edits(tree: &Tree) -> bool {
    let is_plain = |entry: &[u8]| entry.is_empty() || entry.starts_with(b"H ");
    !tree.git(["ls-files", "-v", "-z"]).bytes().is_ok_and(|list| list.split(|&byte| byte == 0).all(is_plain))
}

/// Writes the tree's `.git` file anew if a command changed it, since the next command's git follows it.
pub fn relink(tree: &Tree) -> Result<()> {
    let (file, link) =
        (tree.root().join(".git"), [b"gitdir: ", tree.git_dir().as_os_str().as_bytes(), b"\n"].concat());
    let is_file = file.symlink_metadata().is_ok_and(|file| file.is_file() && file.len() == link.len() as u64);
    if is_file && fs::read(&file).is_ok_and(|present| present == link) {
        return Ok(());
    }
    remove(&file)?;
    fs::write(&file, link).doing(format!("write {}", file.display()))
}

/// Cargo leaves a program in place after its source is gone. It links those that still exist again.
fn drop_programs(cache: &Path) -> Result<()> {
    if !cache.ends_with("target") {
        return Ok(());
    }
    let is_output = |name: &[u8]| !matches!(name, b"deps" | b"build" | b"incremental" | [b'.', ..]);
    // The deepest are `<triple>/debug/examples/<name>`.
    let entries =
        WalkDir::new(cache).max_depth(4).into_iter().filter_entry(|e| is_output(e.file_name().as_bytes()));
    let mut outputs =
        entries.flatten().filter(|e| !e.file_type().is_dir() && e.file_name() != "CACHEDIR.TAG");
    outputs.try_for_each(|output| remove(output.path()))
}
