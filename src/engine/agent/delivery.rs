//! The git side of an agent's step: readies the workspace before it, and commits the work after it.

use crate::{
    config::{Globs, Manifest},
    engine::{Context, shared, ship::commit_work, trees::Workspace},
    git::{self, Change},
    model::{Access, Action, AgentPhase, Commit, Event, Fix, Objection, Reason, Report, Result, Thread},
    store::Ledger,
};

pub struct Worksite<'a> {
    pub ctx: &'a Context,
    pub manifest: &'a Manifest,
    pub thread: &'a Thread,
    pub workspace: &'a Workspace,
    pub phase: AgentPhase,
}

/// What ork did to the workspace, which the agent should know.
#[derive(Default)]
pub struct Groundwork {
    pub caught_up: bool,
    pub conflicts: Vec<String>,
}

impl Worksite<'_> {
    /// The event for a commit that the ledger has not seen.
    pub fn moved_by_hand(&self) -> Result<Option<Event>> {
        let tip = self.tip()?;
        if tip == self.thread.head {
            return Ok(None);
        }
        Ok(Some(Event::Committed { stat: git::stat(&self.changes(&tip)?), commit: tip }))
    }

    pub fn make_ready(&self) -> Result<Groundwork> {
        let Self { ctx, manifest, thread, workspace, phase } = self;
        if workspace.is_shared() {
            return self.make_ready_shared();
        }
        let mut groundwork = Groundwork::default();
        // A thread that waited for others must be planned on their work.
        let plans_on_awaited = phase.access() == Access::Read && !thread.after.is_empty();
        if (*phase == AgentPhase::Go || plans_on_awaited) && !thread.record.prompts.contains_key(phase) {
            groundwork.caught_up = self.catch_up()?;
        }
        if let Some(theirs) = self.fix().and_then(|fix| fix.merge.as_ref())
            && !ctx.repo().contains(&self.tip()?, theirs)?
        {
            if workspace.tree().merging().is_none() {
                commit_work(ctx, manifest, thread, workspace, "Work that was uncommitted before a merge.")?;
            }
            groundwork.conflicts = workspace.tree().merge(theirs)?;
        }
        Ok(groundwork)
    }

    fn make_ready_shared(&self) -> Result<Groundwork> {
        let Self { ctx, manifest, thread, phase, .. } = self;
        let ledger = Ledger::open(&ctx.project.state)?;
        if phase.access() == Access::Write {
            shared::line::require_running(ctx, &ledger, manifest, thread)?;
        }
        let theirs = self.fix().and_then(|fix| fix.merge.as_ref());
        let conflicts = theirs.map(|theirs| shared::take_in(ctx, &ledger, thread, theirs)).transpose()?;
        Ok(Groundwork { conflicts: conflicts.unwrap_or_default(), ..Groundwork::default() })
    }

    /// The events that follow from a report.
    pub fn deliver(&self, report: Report) -> Result<Vec<Event>> {
        let reported = Event::Reported { phase: self.phase, report: Box::new(report.clone()) };
        Ok(match self.phase {
            _ if !report.questions.is_empty() => vec![reported],
            AgentPhase::Goal => vec![reported],
            AgentPhase::Plan => {
                let paths = report.tasks.iter().flat_map(|task| &task.paths);
                [reported].into_iter().chain(self.reserve(paths)).collect()
            }
            AgentPhase::Go | AgentPhase::GoFix => {
                let mut bounce = self.commit(&report.summary)?;
                if self.workspace.is_shared() && bounce.is_none() {
                    let ledger = Ledger::open(&self.ctx.project.state)?;
                    bounce = shared::line::after_work(self.ctx, &ledger, self.manifest, self.thread)?;
                }
                let commit = self.tip()?;
                let changes = self.changes(&commit)?;
                let paths = changes.iter().flat_map(|change| change.from.iter().chain([&change.path]));
                let committed = Event::Committed { commit, stat: git::stat(&changes) };
                [committed, reported].into_iter().chain(bounce).chain(self.reserve(paths)).collect()
            }
            AgentPhase::Check => {
                let threshold = self.manifest.review.threshold;
                let reviewed = Event::Reviewed { commit: self.thread.head.clone(), threshold };
                [reported, reviewed].into_iter().chain(self.moved_by_hand()?).collect()
            }
        })
    }

    pub fn tip(&self) -> Result<Commit> {
        self.ctx.repo().require_tip(&self.thread.charter.branch)
    }

    fn fix(&self) -> Option<&Fix> {
        self.thread.fix.as_ref().filter(|_| self.phase == AgentPhase::GoFix)
    }

    fn changes(&self, head: &Commit) -> Result<Vec<Change>> {
        let repo = self.ctx.repo();
        repo.changes(&repo.fork_point(head, &self.thread.target)?, head)
    }

    /// A thread may wait long for its approvals. Work that starts from the newest code meets fewer conflicts.
    fn catch_up(&self) -> Result<bool> {
        let (repo, tree) = (self.ctx.repo(), self.workspace.tree());
        let (own, newest) = (self.tip()?, repo.require_tip(&self.thread.target)?);
        let on_branch = tree.branch().as_ref() == Some(&self.thread.charter.branch);
        if own == newest || !on_branch || !repo.contains(&newest, &own)? {
            return Ok(false);
        }
        match tree.fast_forward(&newest) {
            Err(fault) if fault.reason == Reason::TreeBlocked => Ok(false),
            moved => moved.map(|()| true),
        }
    }

    /// Returns the bounce, if the agent must mend something before its work can be committed.
    fn commit(&self, summary: &str) -> Result<Option<Event>> {
        match commit_work(self.ctx, self.manifest, self.thread, self.workspace, summary) {
            Err(fault) if matches!(fault.reason, Reason::HookRejected | Reason::MergeConflict) => {
                let output = fault.detail.unwrap_or_default();
                let objections = vec![Objection { output, ..Objection::new(fault.reason, fault.message) }];
                let merge = self.workspace.tree().merging().filter(|_| !self.workspace.is_shared());
                Ok(Some(Event::Bounced(Fix { objections, merge })))
            }
            // The report stands. Verification tries again, and stops there without another run of the agent.
            Err(fault) if self.workspace.is_shared() && fault.reason.action() == Action::Ask => Ok(None),
            Err(fault) => Err(fault),
            Ok(_) => {
                let mut objections = self.fix().into_iter().flat_map(|fix| &fix.objections);
                if objections.any(|objection| objection.reason == Reason::DiffUnfit) {
                    self.squash()?;
                }
                Ok(None)
            }
        }
    }

    /// Makes the thread's commits one, since a secret that a later commit removes would still be published.
    fn squash(&self) -> Result<()> {
        let (repo, charter, tip) = (self.ctx.repo(), &self.thread.charter, self.tip()?);
        let base = repo.fork_point(&tip, &self.thread.target)?;
        // The commits of an adopted branch are the owner's, and may be published already.
        let mut parents = Vec::new();
        if charter.adopted && !repo.contains(&base, &charter.start)? {
            parents.push(charter.start.clone());
        }
        if parents.is_empty() || !repo.contains(&charter.start, &base)? {
            parents.push(base);
        }
        let commits = repo.log(&tip, &parents)?;
        let [_, .., first] = &commits[..] else { return Ok(()) };
        let (files, sign) = (repo.tree_id(&tip)?, repo.settings()?.signs_commits());
        let squashed =
            repo.commit_files(&files, &parents.iter().collect::<Vec<_>>(), &first.message, sign)?;
        // The files are the same, so the workspace needs no checkout.
        repo.move_branch(&charter.branch, Some(&tip), &squashed)
    }

    fn reserve<'p>(&self, paths: impl Iterator<Item = &'p String> + Clone) -> Option<Event> {
        let is_touched = |pattern: &&String| {
            Globs::new([*pattern]).is_ok_and(|one| paths.clone().any(|path| one.is_match(path)))
        };
        let touched: Vec<String> =
            self.manifest.exclusive.patterns().iter().filter(is_touched).cloned().collect();
        (!touched.is_empty()).then_some(Event::Reserved(touched))
    }
}
