//! A repository: where it is, and the refs that ork writes in it.

use std::{
    ffi::OsStr,
    fs,
    path::{Path, PathBuf},
    thread,
    time::{Duration, Instant},
};

use tempfile::TempDir;

use super::{Git, Tree, history::Reader};
use crate::{
    model::{Commit, Doing, Fault, Result},
    process::Env,
};

/// How long another git may hold a lock file before ork stops waiting for it.
const LOCK_PATIENCE: Duration = Duration::from_secs(2);

#[derive(Debug, Clone)]
pub struct Repo {
    pub(super) layout: Layout,
    pub(super) reader: Reader,
    env: Env,
}

/// Where a repository's parts are. Every path is canonical.
#[derive(Debug, Clone)]
pub(super) struct Layout {
    pub common_dir: PathBuf,
    pub bare: bool,
    pub root: Option<PathBuf>,
    /// The root and the git directory of the checkout from which the repository was found.
    pub current: Option<(PathBuf, PathBuf)>,
}

impl Repo {
    /// The repository that holds `cwd`. No process is started.
    pub fn discover(cwd: &Path, env: &Env) -> Result<Self> {
        Ok(Self { layout: Layout::discover(cwd)?, reader: Reader::default(), env: env.clone() })
    }

    #[must_use]
    pub fn with_env(&self, env: &Env) -> Self {
        Self { layout: self.layout.clone(), reader: Reader::default(), env: env.clone() }
    }

    pub fn env(&self) -> &Env {
        &self.env
    }

    /// The git directory that all of the repository's checkouts share.
    pub fn common_dir(&self) -> &Path {
        &self.layout.common_dir
    }

    /// The owner's main checkout. A bare repository has none.
    pub fn root(&self) -> Option<&Path> {
        self.layout.root.as_deref()
    }

    /// The checkout in which the repository was discovered, which may be a linked one.
    pub fn current(&self) -> Option<Tree> {
        self.layout.current.clone().map(|(root, git_dir)| Tree::owners(self, root, git_dir))
    }

    /// A git command that needs no checkout.
    pub fn git(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Git<'_> {
        Git::new(self, None).args(args)
    }

    pub fn require_commit(&self) -> Result<()> {
        if self.ref_tip("HEAD")?.is_none() && self.branches()?.is_empty() {
            return Err(Fault::config("this repository has no commit yet")
                .next("make the first one: git add -A && git commit -m \"First commit\""));
        }
        Ok(())
    }

    pub fn tip(&self, branch: &str) -> Result<Option<Commit>> {
        self.ref_tip(&format!("refs/heads/{branch}"))
    }

    pub fn require_tip(&self, branch: &str) -> Result<Commit> {
        match self.tip(branch)? {
            Some(tip) => Ok(tip),
            None => {
                self.require_commit()?;
                Err(Fault::config(format!("there is no branch `{branch}`"))
                    .next("see which there are: git branch --all"))
            }
        }
    }

    /// The branch that work lands on when nothing names one: the remote's default, else a usual name,
    /// else the one that is checked out.
    pub fn default_branch(&self) -> Result<String> {
        self.require_commit()?;
        let remotes_default = self.default_remote()?.and_then(|remote| {
            let prefix = format!("refs/remotes/{remote}/");
            Some(self.symbolic_target(&format!("{prefix}HEAD"))?.strip_prefix(&prefix)?.to_owned())
        });
        let usual = ["main", "master", "trunk"].map(String::from);
        let checked_out = self.branch_at(self.common_dir());
        let mut candidates = remotes_default.into_iter().chain(usual).chain(checked_out);
        candidates.find(|name| self.tip(name).is_ok_and(|tip| tip.is_some())).ok_or_else(|| {
            Fault::config("cannot tell which branch work should land on")
                .next("name it in orkastery.yaml: `base: BRANCH`")
        })
    }

    /// Points a ref, given by its full name, at a commit.
    pub fn set_ref(&self, name: &str, commit: &Commit) -> Result<()> {
        self.git(["update-ref", "--", name, commit.as_str()]).run()
    }

    /// Moves a branch that no checkout holds, provided that it is still at `from`.
    pub fn move_branch(&self, branch: &str, from: Option<&Commit>, to: &Commit) -> Result<()> {
        let name = format!("refs/heads/{branch}");
        self.git(["update-ref", "-m", "ork", &name, to.as_str(), from.map_or("", Commit::as_str)]).run()
    }

    pub fn delete_ref(&self, name: &str) -> Result<()> {
        self.git(["update-ref", "-d", "--", name]).run()
    }

    /// A folder for a temporary index, gone when it is dropped.
    pub(super) fn scratch(&self) -> Result<TempDir> {
        tempfile::Builder::new().prefix("ork-git-").tempdir().doing("make a temporary folder")
    }

    /// Waits for a lock file to go, and says whether it went. One that stays is removed only if it is
    /// ork's own, since any other may be a command of the owner's at work.
    pub(super) fn outwait_lock(&self, lock: &Path, tree: Option<&Tree>) -> Result<bool> {
        let deadline = Instant::now() + LOCK_PATIENCE;
        while let Ok(modified) = lock.metadata().and_then(|lock| lock.modified()) {
            if Instant::now() > deadline || modified.elapsed().is_ok_and(|age| age > LOCK_PATIENCE) {
                let own_tree = tree.filter(|tree| tree.owns(lock));
                if own_tree.is_none() && !lock.starts_with(self.common_dir().join("refs/ork")) {
                    return Ok(false);
                }
                let _idle = own_tree.map(Tree::wait_until_idle).transpose()?;
                tracing::warn!(?lock, "removing a lock file that a killed git left");
                return Ok(fs::remove_file(lock).is_ok() || !lock.exists());
            }
            thread::sleep(Duration::from_millis(5));
        }
        Ok(true)
    }
}
