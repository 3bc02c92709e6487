//! One checkout of a repository, and what ork does to the files of its own.
//!
//! An agent can rewrite the `.git` file of its workspace, so that file is never read: the git directory
//! comes from the repository's side, and is named in every command.

use std::{
    ffi::OsStr,
    fs::File,
    path::{Path, PathBuf},
};

use super::{Git, Repo};
use crate::model::{Commit, Doing, Fault, Reason, Result};

/// Every git that ork starts in one of its trees holds a shared lock on this file for as long as it lives.
const BUSY_FILE: &str = "ork-busy";

#[derive(Debug, Clone)]
pub struct Tree {
    repo: Repo,
    root: PathBuf,
    git_dir: PathBuf,
    is_orks: bool,
}

pub(super) fn missing(root: &Path) -> Fault {
    Fault::new(Reason::WorkspaceMissing, format!("the workspace {} was deleted or damaged", root.display()))
}

impl Tree {
    pub(super) fn orks(repo: &Repo, root: PathBuf, git_dir: PathBuf) -> Self {
        Self { repo: repo.clone(), root, git_dir, is_orks: true }
    }

    pub(super) fn owners(repo: &Repo, root: PathBuf, git_dir: PathBuf) -> Self {
        Self { repo: repo.clone(), root, git_dir, is_orks: false }
    }

    pub fn repo(&self) -> &Repo {
        &self.repo
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn git_dir(&self) -> &Path {
        &self.git_dir
    }

    pub fn git(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Git<'_> {
        let git = Git::new(&self.repo, Some(self)).args(args);
        if !self.is_orks {
            return git;
        }
        // What is verified must be the whole commit, however little of it the owner checks out.
        git.setting("core.sparseCheckout=false")
            .setting("core.splitIndex=false")
            .setting("core.ignoreStat=false")
    }

    /// The branch that is checked out, if any.
    pub fn branch(&self) -> Option<String> {
        self.repo.branch_at(&self.git_dir)
    }

    pub fn head(&self) -> Result<Commit> {
        self.repo.head_at(&self.git_dir)?.ok_or_else(|| missing(&self.root))
    }

    /// Checks a commit out, on a branch that is made or moved there, or on none. Changes to tracked
    /// files are thrown away.
    pub fn checkout(&self, branch: Option<&str>, commit: &Commit) -> Result<()> {
        let git = self.git(["checkout", "--quiet", "--force"]);
        let git = match branch {
            Some(branch) => git.args(["--no-track", "-B", branch]),
            None => git.arg("--detach"),
        };
        // One worker for each core, once there are enough files to write.
        git.setting("checkout.workers=0").args([commit.as_str(), "--"]).run()?;
        self.update_submodules()
    }

    fn has_submodules(&self) -> bool {
        self.root.join(".gitmodules").is_file()
    }

    /// Fills the submodules that the owner has initialized, from the addresses in the owner's
    /// configuration: those in a commit's `.gitmodules` may be an agent's. In the owner's checkout they
    /// stay the owner's to update, as after a pull.
    pub(super) fn update_submodules(&self) -> Result<()> {
        if !self.is_orks || !self.has_submodules() {
            return Ok(());
        }
        let update = ["submodule", "--quiet", "update", "--checkout", "--force"];
        self.git(update).setting("protocol.file.allow=always").run()?;
        let nested = "test ! -f .gitmodules || git submodule --quiet update --init --recursive --force";
        self.git(["submodule", "--quiet", "foreach", nested]).run()
    }

    /// Whether a lock file is one that only this tree's commands take.
    pub(super) fn owns(&self, lock: &Path) -> bool {
        let branch_lock = |branch| self.repo.common_dir().join(format!("refs/heads/{branch}.lock"));
        let is_branch_lock = || {
            let lock = lock.canonicalize().ok();
            lock.is_some() && self.branch().map(branch_lock) == lock
        };
        self.is_orks && (is_branch_lock() || lock.canonicalize().is_ok_and(|l| l.starts_with(&self.git_dir)))
    }

    /// A standard input for git that marks the tree as busy until that git ends, even if ork is killed.
    pub(super) fn busy_mark(&self) -> Option<File> {
        let file = self.is_orks.then(|| self.busy_file().ok())??;
        file.lock_shared().ok().map(|()| file)
    }

    /// Waits for the gits that ork started here, and keeps new ones out while the result is held.
    pub(super) fn wait_until_idle(&self) -> Result<File> {
        self.busy_file().and_then(|file| file.lock().map(|()| file)).doing("wait for git")
    }

    fn busy_file(&self) -> std::io::Result<File> {
        File::options().read(true).append(true).create(true).open(self.git_dir.join(BUSY_FILE))
    }
}
