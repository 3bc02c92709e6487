//! What can be read about a project. Nothing here starts a pool, or runs anything that the repository supplies.

use std::path::PathBuf;

use super::{App, Mark, workflows};
use crate::{
    config::init,
    engine::{agent, pool::Link, trees::Workspace},
    git::Patch,
    model::*,
    store::{Audit, Key, Scope},
};

pub(super) const PATCH_BYTE_LIMIT: usize = 16 * 1024 * 1024;

/// What a face shows around the threads.
#[derive(Debug, Clone, PartialEq)]
pub struct Overview {
    /// The branch that new threads land on.
    pub base: Option<String>,
    pub has_manifest: bool,
    /// Why no thread can start, such as a broken manifest or a repository with no commit.
    pub problem: Option<Fault>,
    pub default_mode: String,
    pub zone: Zone,
}

impl App {
    pub fn overview(&self) -> Overview {
        let (policy, problem) = match self.ctx.repo().require_commit().and_then(|()| self.policy(None)) {
            Ok(policy) => (Some(policy), None),
            Err(fault) => (None, Some(fault)),
        };
        let manifest = policy.as_ref().map(|policy| &policy.manifest);
        let mode = manifest
            .filter(|manifest| manifest.mode.is_some())
            .map(|manifest| self.library().usual(manifest));
        let (mode, problem) =
            mode.transpose().map_or_else(|fault| (None, Some(fault)), |mode| (mode, problem));
        Overview {
            base: policy.as_ref().map(|policy| policy.target.clone()),
            has_manifest: policy.as_ref().is_none_or(|policy| policy.exists),
            problem,
            default_mode: mode.map_or_else(|| workflows::MODES[0].to_owned(), |workflow| workflow.name),
            zone: self
                .settings()
                .owner
                .or(&manifest.map_or_default(|manifest| manifest.owner.clone()))
                .zone(),
        }
    }

    /// Oldest first, from the projection alone.
    pub fn threads(&self, scope: Scope) -> Result<Vec<Summary>> {
        self.ledger.summaries(scope)
    }

    /// Whether some of these threads should be moving, but their pool has died.
    pub fn is_stalled(&self, threads: &[Summary]) -> bool {
        let should_move = |thread: &Summary| matches!(thread.state, State::Running | State::Queued);
        threads.iter().any(should_move) && !Link::is_up(&self.ctx.project)
    }

    pub fn mark(&self) -> Result<Mark> {
        self.ledger.read(|tx| Ok(tx.head()?.0))
    }

    pub fn entries(&self, id: &ThreadId, after: Mark) -> Result<Vec<Entry>> {
        self.ledger.read(|tx| tx.entries(id, after))
    }

    pub fn standing(&self) -> Result<Standing> {
        self.ledger.standing()
    }

    /// The file of the thread's `Activity`, one a line.
    pub fn output_file(&self, id: &ThreadId) -> PathBuf {
        agent::output_file(&self.ctx.project, id)
    }

    pub fn workspace(&self, id: &ThreadId) -> Result<PathBuf> {
        let thread = self.thread(id)?;
        if thread.workspace.is_none() {
            thread.require_open()?;
        }
        Ok(Workspace::open(&self.ctx, id)?.root().to_owned())
    }

    /// The thread's commits against what they started from.
    pub fn diff(&self, id: &ThreadId) -> Result<Patch> {
        let (thread, repo) = (self.thread(id)?, self.ctx.repo());
        let (base, head) = match &thread.verification {
            Some(verification) if thread.landed.is_some() => {
                (verification.base.clone(), verification.commit.clone())
            }
            _ => {
                let head = repo.tip(&thread.charter.branch)?.unwrap_or_else(|| thread.head.clone());
                (repo.fork_point(&head, &thread.target)?, head)
            }
        };
        repo.patch(&base, &head, 3, PATCH_BYTE_LIMIT)
    }

    /// The commit that the thread's head is compared with.
    pub fn base_of(&self, id: &ThreadId) -> Result<Commit> {
        let thread = self.thread(id)?;
        self.ctx.repo().fork_point(&thread.head, &thread.target)
    }

    /// Writes the manifest and the agents' instructions, overwriting nothing.
    pub fn init(&self) -> Result<init::Init> {
        let repo = self.ctx.repo();
        let bare = || {
            Fault::config("a bare repository has no place for a manifest")
                .next("run ork init in one of its checkouts")
        };
        let root = repo
            .root()
            .map(PathBuf::from)
            .or_else(|| Some(repo.current()?.root().to_owned()))
            .ok_or_else(bare)?;
        // Before the first commit there is no branch yet, only the name that it will have.
        let base = repo
            .default_branch()
            .or_else(|fault| repo.current().and_then(|tree| tree.branch()).ok_or(fault))?;
        init::run(&root, &base)
    }

    /// Checks the chain and the signatures, and then writes the projection anew.
    pub fn audit(&self) -> Result<Audit> {
        let key = Key::load(&self.dirs().config)?;
        let audit = self.ledger.read(|tx| tx.audit(&key))?;
        self.ledger.write(|tx| tx.rebuild()).map(|()| audit)
    }

    pub fn export(&self, line: impl FnMut(&str) -> Result<()>) -> Result<()> {
        self.ledger.read(|tx| tx.export(line))
    }
}
