//! What every step is given: the project, and the environment of the command that asked for the step.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use crate::{
    config::{Manifest, Settings, UserDirs, edit, yaml},
    git::Repo,
    model::{Commit, Result, Thread, ThreadId},
    process::{Env, Keeper, Stop},
};

#[derive(Debug)]
pub struct Project {
    pub repo: Repo,
    pub dirs: UserDirs,
    /// `<git common dir>/ork`, which no confined command can read. It may not exist yet.
    pub state: PathBuf,
    /// The ork binary.
    pub exe: PathBuf,
    pub keeper: Keeper,
}

impl Project {
    /// The project that holds `cwd`. Nothing is written and no process is started.
    pub fn open(cwd: &Path, env: &Env, exe: &Path) -> Result<Self> {
        let repo = Repo::discover(cwd, env)?;
        let dirs = UserDirs::of(env)?;
        let state = repo.common_dir().join("ork");
        Ok(Self { keeper: Keeper::new(exe, &state), repo, dirs, state, exe: exe.to_owned() })
    }

    /// The folder for a thread's prompts, streams and logs.
    pub fn thread_dir(&self, thread: &ThreadId) -> PathBuf {
        self.state.join("threads").join(thread.as_str())
    }
}

#[derive(Debug, Clone)]
pub struct Context {
    pub project: Arc<Project>,
    pub env: Env,
    pub stop: Stop,
    pub settings: Arc<Settings>,
    repo: Repo,
}

impl Context {
    /// Reads the user's settings anew, so that a running pool follows their edits.
    pub fn new(project: Arc<Project>, env: Env, stop: Stop) -> Result<Self> {
        let settings = Arc::new(Settings::load(&project.dirs)?);
        Ok(Self { repo: project.repo.with_env(&env), project, env, stop, settings })
    }

    /// The repository, with git running in this step's environment.
    pub fn repo(&self) -> &Repo {
        &self.repo
    }

    /// The manifest that governs a thread, which is never the one on the thread's own branch.
    pub fn manifest(&self, thread: &Thread) -> Result<Manifest> {
        let mut manifest = self.manifest_on(&thread.target, thread.charter.manifest.as_deref())?;
        let threshold = thread.squad().and_then(|squad| squad.threshold);
        manifest.review.threshold = threshold.unwrap_or(manifest.review.threshold);
        Ok(manifest)
    }

    /// The manifest on a branch, else the pinned text, else the defaults.
    pub fn manifest_on(&self, branch: &str, pinned: Option<&str>) -> Result<Manifest> {
        match self.manifest_at(&self.repo.require_tip(branch)?)? {
            Some(manifest) => Ok(manifest),
            None => pinned.map_or_else(|| Ok(Manifest::default()), Manifest::parse),
        }
    }

    /// The manifest in a commit, if that has one.
    pub fn manifest_at(&self, commit: &Commit) -> Result<Option<Manifest>> {
        let size = self.repo.size(commit, Manifest::FILE)?.unwrap_or_default();
        edit::check_size(size as usize, yaml::BYTE_LIMIT, Manifest::FILE)?;
        let bytes = self.repo.read(commit, Manifest::FILE, size)?;
        bytes.map(|bytes| Manifest::parse(&String::from_utf8_lossy(&bytes))).transpose()
    }
}
