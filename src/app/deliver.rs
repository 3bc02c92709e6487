//! Verifying, shipping and closing threads on the owner's command.

use std::collections::BTreeMap;

use super::{App, Mark, steer::require_no_agent};
use crate::{
    engine::{ship, trees::Workspace},
    model::*,
    store::Tx,
};

#[derive(Debug, Clone, Default)]
pub struct ShipOrder {
    pub threads: Vec<ThreadId>,
    /// The commits that the owner was shown. A thread that has moved past its own refuses the whole order.
    pub seen: BTreeMap<ThreadId, Commit>,
    pub to: Option<String>,
    /// The owner's word for the threads' pauses, their reviews and the push.
    pub authorize: bool,
    /// Who gave that word, for the record. It proves nothing: the signature does.
    pub name: Option<String>,
    /// From now on the threads ship by pull request, whatever the manifest says.
    pub pull_request: bool,
}

/// What came of `verify`.
pub enum Checked {
    Thread(Box<Verification>),
    Baseline(Vec<CheckResult>),
}

impl App {
    /// Runs the claims and checks anew, and waits for them.
    pub fn verify(&self, id: &ThreadId, scope: VerifyScope) -> Result<Checked> {
        let mark = self.request_verification(id, scope)?;
        let thread = self
            .wait_for(id, &|thread| thread.verify_request.is_none() && !thread.is_running_for_owner())?
            .remove(0);
        let events = self.entries(id, mark)?.into_iter().map(|entry| entry.event);
        let mut own =
            events.skip_while(|event| !matches!(event, Event::Began(Work::Verify { asked: Some(_) })));
        let outcome = own.find_map(|event| match event {
            Event::Verified(verification) => Some(Ok(Checked::Thread(verification))),
            Event::Baselined(checks) => Some(Ok(Checked::Baseline(checks))),
            Event::Failed(fault) => Some(Err(fault)),
            _ => None,
        });
        outcome.unwrap_or_else(|| Err(thread.wrong_state("was stopped before it was verified")))
    }

    pub fn request_verification(&self, id: &ThreadId, scope: VerifyScope) -> Result<Mark> {
        self.direct(id, |thread| require_no_agent(thread).map(|()| vec![Event::VerifyRequested(scope)]))
    }

    /// Whether the workspace holds changes that no commit has, and that verification therefore does not see.
    pub fn has_uncommitted(&self, id: &ThreadId) -> bool {
        Workspace::open(&self.ctx, id)
            .and_then(|workspace| Ok(!workspace.is_shared() && workspace.tree().is_dirty(workspace.skip())?))
            .unwrap_or(false)
    }

    /// Sends the threads to the merge queue together. One that has already landed is left as it is.
    pub fn ship(&self, order: &ShipOrder) -> Result<Mark> {
        order.to.as_deref().map(|to| self.ctx.repo().require_tip(to)).transpose()?;
        let key = order.authorize.then(|| self.key()).transpose()?;
        // A refusal takes back what it appended, and the owner must be able to see a commit that caused one.
        for id in order.seen.keys() {
            self.amend(id, |thread| Ok(Vec::from_iter(self.commits_by_hand(thread)?)))?;
        }
        let submitted = self.submit(&order.threads, |tx| {
            for id in &order.threads {
                let thread = tx.thread(id)?;
                if thread.landed.is_some() {
                    continue;
                }
                let step = thread
                    .workflow()
                    .start_of(Phase::Ship)
                    .ok_or_else(|| thread.wrong_state("has a workflow that ships nothing"))?;
                let driven =
                    Event::Driven(if thread.conducted { Until::End } else { Until::Step(step.clone()) });
                if thread.landing.is_none() {
                    require_no_agent(&thread)?;
                    let retarget = order.to.clone().filter(|to| *to != thread.target).map(Event::Retargeted);
                    tx.append_all(id, self.commits_by_hand(&thread)?)?;
                    self.require_work_to_ship(&*tx.thread(id)?)?;
                    tx.append_all(id, retarget.into_iter().chain([Event::Jumped(step)]))?;
                    if order.pull_request {
                        self.ask_for_pull_request(tx, id)?;
                    }
                }
                let thread = tx.thread(id)?;
                if let Some(seen) = order.seen.get(id).filter(|seen| **seen != thread.head) {
                    let moved = format!("{} has moved past commit {}", thread.name(), seen.short());
                    return Err(
                        Fault::new(Reason::AnswerRefused, moved).next("look at its diff, then ship it again")
                    );
                }
                if let Some(key) = key.as_ref().filter(|_| thread.landing.is_none()) {
                    let ruling = Ruling::AuthorizePush {
                        commit: thread.head.clone(),
                        target: thread.target.clone(),
                        name: order.name.clone(),
                    };
                    tx.append(id, Event::Ruled(Box::new(key.sign(id, ruling, Channel::Terminal))))?;
                }
                tx.append(id, driven)?;
            }
            Ok(())
        });
        submitted.map(|(mark, ())| mark)
    }

    /// A thread that took up a branch or a commit has work from the start, which no event has measured yet.
    fn require_work_to_ship(&self, thread: &Thread) -> Result<()> {
        thread.require_work_to_ship().or_else(|idle| {
            let fork = self.ctx.repo().fork_point(&thread.head, &thread.target)?;
            if fork == thread.head { Err(idle) } else { Ok(()) }
        })
    }

    fn commits_by_hand(&self, thread: &Thread) -> Result<Option<Event>> {
        match thread.forge.awaited {
            _ if thread.landing.is_some() => Ok(None),
            // A watch makes no commit, and would notice a person's only at its next look.
            Some(_) => ship::head_moved(&self.ctx, thread),
            None => self.seen_commits(thread),
        }
    }

    fn ask_for_pull_request(&self, tx: &mut Tx, id: &ThreadId) -> Result<()> {
        let thread = tx.thread(id)?;
        let target = thread.target.clone();
        if thread.integrates() {
            return Err(thread
                .wrong_state(format!("lands on {target}, where other threads build on it"))
                .next("set `ship: pr` in orkastery.yaml, and `ork merge` opens one for all of them"));
        }
        if self.ctx.repo().upstream(&target)?.is_none() {
            return Err(Fault::config("a pull request needs a remote, and there is none")
                .next("add one: git remote add origin URL"));
        }
        // It publishes what the manifest may keep local, so an agent's shell cannot ask for it.
        if self.ctx.manifest(&thread)?.ship != Some(ShipMode::Pr) {
            self.key()?;
        }
        ship::github(&self.ctx, &target)?;
        tx.append(id, Event::Forge(ForgeEvent::PullWanted))?;
        let route = ship::route(&self.ctx, &*tx.thread(id)?, &tx.standing()?)?;
        tx.append(id, Event::Routed(route))
    }

    /// Closes a shipped thread, with the owner's score if there is one. `unscored` withdraws a request for one.
    pub fn master(&self, id: &ThreadId, score: Option<Score>, unscored: bool) -> Result<Mark> {
        self.require_delivered(id)?;
        self.notice_revert(id)?;
        score.map(|score| self.rule(id, Ruling::Score(score))).transpose()?;
        for question in
            self.thread(id)?.unanswered().filter(|question| unscored && question.ask.topic == Topic::Score)
        {
            let no_score = question.ask.options.iter().find(|option| option.effect == Effect::Nothing);
            self.rule(id, Ruling::answer(question, no_score.map(|option| option.key), None))?;
        }
        self.resume(id)
    }

    /// Asks the owner for a score, as a question that blocks nothing.
    pub fn ask_score(&self, id: &ThreadId) -> Result<Mark> {
        self.require_delivered(id)?;
        self.notice_revert(id)?;
        self.direct(id, |_| Ok(vec![Event::ScoreRequested]))
    }

    /// Records that a later commit on the target undid the thread's change, if one did.
    pub fn notice_revert(&self, id: &ThreadId) -> Result<()> {
        let thread = self.thread(id)?;
        if thread.landed.is_none() || thread.record.reverted_by.is_some() {
            return Ok(());
        }
        let reverts = ship::reverted(self.ctx.repo(), &[&thread])?;
        self.ledger.append(id, reverts.into_iter().map(|(_, commit)| Event::Reverted(commit)))
    }

    fn require_delivered(&self, id: &ThreadId) -> Result<()> {
        let thread = self.thread(id)?;
        let unshipped = || {
            thread.wrong_state("has not shipped").next(format!("ship it first: ork ship {}", thread.name()))
        };
        thread.is_delivered().then_some(()).ok_or_else(unshipped)
    }
}
