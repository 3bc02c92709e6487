//! Every command that a face can give: typed arguments in, a typed outcome out.
//!
//! A command appends events and makes sure that a pool runs. It never prints or prompts, and runs no step itself.

pub mod accounts;
mod answers;
pub mod attention;
pub mod checkout;
pub mod ci;
mod deliver;
pub mod demo;
pub mod doctor;
mod follow;
pub mod hosts;
mod integration;
mod issue;
mod library;
pub mod live;
pub mod memory;
mod policy;
mod request;
pub mod roadmap;
mod rulings;
mod sequence;
pub mod setup;
pub mod squads;
mod start;
mod steer;
mod views;
pub mod workers;
pub mod workspace;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

pub use answers::{Answer, Answered, Listed, Shown};
pub use deliver::{Checked, ShipOrder};
pub use follow::{Follow, Progress};
pub use integration::MergeOrder;
pub use start::{NewThread, Opened};
pub use views::Overview;

use crate::{
    config::{Settings, UserDirs},
    engine::{Context, Project, pool::Link, trees::Workspace},
    model::{Event, Fault, Result, Thread, ThreadId},
    process::{Env, Stop},
    store::{Ledger, Tx, UserStore},
};
pub use crate::{
    engine::{pool::COMMAND as POOL_COMMAND, workflows},
    store::Scope,
};

/// One project, as one caller sees it. Clones share the ledger.
#[derive(Clone)]
pub struct App {
    ctx: Context,
    ledger: Arc<Ledger>,
    cwd: PathBuf,
}

/// A position in the ledger: what a command set going comes after it.
pub type Mark = i64;

/// Runs this process as the pool of the project that holds `cwd`.
pub fn serve_pool(cwd: &Path, env: &Env, exe: &Path) -> Result<()> {
    crate::engine::pool::serve(Project::open(cwd, env, exe)?, env.clone())
}

impl App {
    /// Opens the project that holds `cwd`. `exe` is the ork binary, and `env` what steps will run in.
    pub fn open(cwd: &Path, env: &Env, exe: &Path) -> Result<Self> {
        let project = Arc::new(Project::open(cwd, env, exe)?);
        let ctx = Context::new(project.clone(), env.clone(), Stop::new())?;
        Ok(Self { ctx, ledger: Arc::new(Ledger::open(&project.state)?), cwd: cwd.to_owned() })
    }

    /// Another project of the same user.
    pub fn sibling(&self, root: &Path) -> Result<Self> {
        Self::open(root, self.env(), self.exe())
    }

    /// Every project of the user that still exists.
    pub fn all(env: &Env, exe: &Path) -> Result<Vec<Self>> {
        let dirs = UserDirs::of(env)?;
        let roots = UserStore::open(&dirs.state)?.projects()?;
        let still_there =
            |root: &PathBuf| Project::open(root, env, exe).is_ok_and(|project| project.state.exists());
        let open = |root: PathBuf| {
            let named = |fault: Fault| Fault { message: format!("{}: {fault}", root.display()), ..fault };
            Self::open(&root, env, exe).map_err(named)
        };
        roots.into_iter().filter(still_there).map(open).collect()
    }

    pub fn env(&self) -> &Env {
        &self.ctx.env
    }

    pub fn dirs(&self) -> &UserDirs {
        &self.ctx.project.dirs
    }

    pub fn settings(&self) -> &Settings {
        &self.ctx.settings
    }

    pub fn exe(&self) -> &Path {
        &self.ctx.project.exe
    }

    /// The owner's checkout, or the repository itself if that is bare.
    pub fn root(&self) -> &Path {
        self.ctx.repo().root().unwrap_or(self.ctx.repo().common_dir())
    }

    /// The file that changes after each commit to the ledger.
    pub fn bell(&self) -> &crate::store::Bell {
        self.ledger.bell()
    }

    /// The thread with this id, name or prefix; with none, the one whose workspace the caller is in.
    pub fn find(&self, typed: Option<&str>) -> Result<ThreadId> {
        match typed {
            Some(typed) => self.ledger.read(|tx| tx.find(typed)),
            None => Workspace::thread_at(&self.ctx, &self.cwd).ok_or_else(|| {
                Fault::usage("no thread was named, and this is no thread's workspace")
                    .next("see their names: ork thread list")
            }),
        }
    }

    pub fn thread(&self, id: &ThreadId) -> Result<Arc<Thread>> {
        self.ledger.thread(id)
    }

    /// Appends in one transaction, and returns once the pool has acted on it.
    /// The steps of `resumed` run in this caller's environment from now on.
    fn submit<T>(
        &self,
        resumed: &[ThreadId],
        change: impl FnOnce(&mut Tx) -> Result<T>,
    ) -> Result<(Mark, T)> {
        self.wake_listener(resumed);
        let connect = || Link::open(&self.ctx.project, self.env(), resumed);
        let mut link = connect()?;
        let appended = self.ledger.write(|tx| Ok((tx.head()?.0, change(tx)?)))?;
        if !link.ring()? {
            connect()?.ring()?;
        }
        self.wake_courier();
        Ok(appended)
    }

    /// Appends what `decide` makes of the thread as it stands, and resumes it in this caller's environment.
    fn direct(&self, id: &ThreadId, decide: impl FnOnce(&Thread) -> Result<Vec<Event>>) -> Result<Mark> {
        self.direct_family(id, std::slice::from_ref(id), decide, |_| None)
    }

    /// Like `direct`, for a command that sets nothing going: the thread keeps its environment.
    fn amend(&self, id: &ThreadId, decide: impl FnOnce(&Thread) -> Result<Vec<Event>>) -> Result<Mark> {
        self.direct_family(id, &[], decide, |_| None)
    }

    /// Appends what `decide` makes of the thread, and what `descend` makes of each of its descendants.
    fn direct_family(
        &self,
        id: &ThreadId,
        resumed: &[ThreadId],
        decide: impl FnOnce(&Thread) -> Result<Vec<Event>>,
        descend: impl Fn(&Thread) -> Option<Event>,
    ) -> Result<Mark> {
        let submitted = self.submit(resumed, |tx| {
            let family = tx.family(id)?;
            tx.append_all(id, decide(&family[0])?)?;
            family[1..].iter().try_for_each(|child| tx.append_all(&child.id, descend(child)))
        });
        submitted.map(|(mark, ())| mark)
    }
}
