//! Adds, finds and removes worktrees.
//!
//! Concurrent calls of `git worktree add` fail, and a killed one breaks the owner's own commands. So they
//! take turns on a lock file, which names the tree being added until it is whole.

use std::{
    ffi::OsStr,
    fs::{self, File},
    io::{Read, Write},
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use super::{Repo, Tree, files, tree::missing};
use crate::model::{Commit, Doing, Fault, Reason, Result};

impl Repo {
    /// Makes a worktree with no files in it yet, for `Tree::checkout` to fill. `root` must not hold any.
    pub fn add_tree(&self, root: &Path, commit: &Commit) -> Result<Tree> {
        let mut turn = self.take_turn()?;
        fs::create_dir_all(root).doing(format_args!("make {}", root.display()))?;
        let root = &resolved(root);
        if fs::read_dir(root).is_ok_and(|mut entries| entries.next().is_some()) {
            return Err(Fault::new(Reason::IoFailed, format!("{} is not empty", root.display())));
        }
        self.forget(root)?;
        turn.write_all(root.as_os_str().as_bytes()).doing("record the new worktree")?;
        fail::fail_point!("git::adding-tree");
        self.git(["worktree", "add", "--quiet", "--detach", "--no-checkout", "--"])
            .args([root.as_os_str(), commit.as_str().as_ref()])
            .setting("core.sparseCheckout=false")
            .setting("worktree.useRelativePaths=false")
            .run()?;
        fail::fail_point!("git::added-tree");
        turn.set_len(0).doing("record the new worktree")?;
        self.tree(root)
    }

    /// One of ork's own worktrees.
    pub fn tree(&self, root: &Path) -> Result<Tree> {
        let real = resolved(root);
        let git_dir = self.git_dir_of(&real).filter(|_| real.is_dir()).ok_or_else(|| missing(root))?;
        Ok(Tree::orks(self, real, git_dir))
    }

    /// Removes one of ork's worktrees with all that it holds, in whatever state it is.
    pub fn remove_tree(&self, root: &Path) -> Result<()> {
        files::remove(root)?;
        let _turn = self.take_turn()?;
        self.forget(&resolved(root))
    }

    /// Waits for a worktree that is being added, and clears away one whose adding was killed.
    pub fn recover_trees(&self) -> Result<()> {
        self.take_turn().map(drop)
    }

    /// The checkout, the owner's or ork's, that has this branch.
    pub fn checkout_of(&self, branch: &str) -> Result<Option<Tree>> {
        let holds = |git_dir: &Path| self.branch_at(git_dir).as_deref() == Some(branch);
        if !self.layout.bare && holds(self.common_dir()) {
            let root = self.root().ok_or_else(|| {
                Fault::new(Reason::TreeBlocked, format!("cannot find the checkout that has `{branch}`"))
                    .next("in that checkout, run: git config core.worktree \"$PWD\"")
            })?;
            return Ok(Some(Tree::owners(self, root.to_owned(), self.common_dir().to_owned())));
        }
        Ok(self.linked_git_dirs().filter(|git_dir| holds(git_dir)).find_map(|git_dir| {
            let root = root_of(&git_dir).filter(|root| root.is_dir())?;
            Some(Tree::owners(self, root, git_dir))
        }))
    }

    /// Whether some checkout is rebasing this branch, and will move it when it is done.
    pub fn is_being_rebased(&self, branch: &str) -> bool {
        let name = format!("refs/heads/{branch}");
        self.linked_git_dirs().chain([self.common_dir().to_owned()]).any(|git_dir| {
            ["rebase-merge/head-name", "rebase-apply/head-name"]
                .iter()
                .any(|file| fs::read_to_string(git_dir.join(file)).is_ok_and(|held| held.trim_end() == name))
        })
    }

    fn take_turn(&self) -> Result<File> {
        let folder = self.common_dir().join("ork");
        let mut killed = Vec::new();
        let turn = fs::create_dir_all(&folder)
            .and_then(|()| {
                File::options().read(true).append(true).create(true).open(folder.join("adding-tree"))
            })
            .and_then(|mut file| file.lock().and_then(|()| file.read_to_end(&mut killed)).map(|_| file))
            .doing("lock the list of worktrees")?;
        if !killed.is_empty() {
            let root = Path::new(OsStr::from_bytes(&killed));
            // Nothing was checked out yet, so the folder holds only this file.
            let _ = fs::remove_file(root.join(".git"));
            let _ = fs::remove_dir(root);
            self.forget(root)?;
            turn.set_len(0).doing("clear a half-made worktree")?;
        }
        Ok(turn)
    }

    /// Removes git's record of this one worktree. `git worktree prune` would also forget those of the
    /// owner's that are on a disk which is not mounted.
    fn forget(&self, root: &Path) -> Result<()> {
        let unfinished = self.usual_git_dir(root).filter(|git_dir| root_of(git_dir).is_none());
        self.git_dir_of(root).or(unfinished).map_or(Ok(()), |git_dir| files::remove(&git_dir))
    }

    fn usual_git_dir(&self, root: &Path) -> Option<PathBuf> {
        Some(self.common_dir().join("worktrees").join(root.file_name()?))
    }

    fn git_dir_of(&self, root: &Path) -> Option<PathBuf> {
        let is_it = |git_dir: &PathBuf| root_of(git_dir).as_deref() == Some(root);
        self.usual_git_dir(root).filter(is_it).or_else(|| self.linked_git_dirs().find(is_it))
    }

    fn linked_git_dirs(&self) -> impl Iterator<Item = PathBuf> {
        fs::read_dir(self.common_dir().join("worktrees"))
            .into_iter()
            .flatten()
            .flatten()
            .map(|dir| dir.path())
    }
}

/// The checkout that a linked git directory belongs to.
fn root_of(git_dir: &Path) -> Option<PathBuf> {
    let link = fs::read(git_dir.join("gitdir")).ok().filter(|link| !link.is_empty())?;
    Some(git_dir.join(OsStr::from_bytes(link.trim_ascii_end())).parent()?.to_owned())
}

/// The path as git records it, even when its last part is gone.
fn resolved(path: &Path) -> PathBuf {
    let parent = path.parent().and_then(|parent| parent.canonicalize().ok());
    parent.zip(path.file_name()).map_or_else(|| path.to_owned(), |(parent, name)| parent.join(name))
}
