//! A thread as lists show it. The store keeps one for each thread, so that lists replay nothing.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use strum::Display;

use super::*;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum State {
    Blocked,
    Waiting,
    Running,
    Queued,
    Held,
    Paused,
    New,
    Shipped,
    Done,
    Dropped,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    pub id: ThreadId,
    pub name: String,
    pub title: String,
    pub branch: String,
    pub target: String,
    pub roadmap: Option<String>,
    pub worktree: Option<PathBuf>,
    pub mode: String,
    pub phase: Phase,
    pub state: State,
    /// Why it is not moving, where it is blocked, waiting or held by a time.
    pub reason: Option<Reason>,
    pub hold: Option<Hold>,
    pub running: Option<Running>,
    pub opened_at: Time,
    pub updated_at: Time,
    pub archived: bool,
    pub commit: Commit,
    pub stat: DiffStat,
    /// One for each claim; nothing while the claim has not run on this commit.
    pub verdicts: Vec<Option<Verdict>>,
    /// GO-FIX rounds that count toward the limit of three.
    pub fix_rounds: u32,
    pub usage: Option<Usage>,
    #[serde(default)]
    pub tally: tally::Tally,
    /// The paths that its plan touches.
    pub paths: Vec<String>,
    pub questions: Vec<Question>,
    /// Its standing decisions, which the owner can overturn.
    pub decisions: Vec<String>,
    pub pull_request: Option<PullRequest>,
    /// What it waits for on the forge.
    pub awaits: Option<String>,
    pub landed: Option<Landed>,
    /// Present once it is delivered.
    pub index: Option<f64>,
    /// The thread that spawned it.
    pub parent: Option<ThreadId>,
    /// The threads that must land before it goes on, its children among them.
    pub after: Vec<ThreadId>,
    /// The file that its request came from.
    pub source: Option<String>,
    /// Within an `each`: the number of the present item, and how many there are.
    pub part: Option<(usize, usize)>,
}

impl Summary {
    pub fn is_finished(&self) -> bool {
        matches!(self.state, State::Shipped | State::Done | State::Dropped)
    }

    /// The names of unfinished threads whose plans touch a path of this one's.
    pub fn overlaps<'a>(&self, all: &'a [Summary]) -> Vec<&'a str> {
        let overlapping = all.iter().filter(|other| {
            other.id != self.id
                && !other.is_finished()
                && other.paths.iter().any(|path| self.paths.contains(path))
        });
        overlapping.filter(|_| !self.is_finished()).map(|other| other.name.as_str()).collect()
    }
}

impl Thread {
    pub fn cursor_phase(&self) -> Phase {
        match self.step() {
            _ if self.fix.is_some() => Phase::Go,
            Some(step) => self.workflow().phase_of(step),
            None => Phase::Master,
        }
    }

    pub fn phase(&self) -> Phase {
        let running = self.running.as_ref().filter(|_| !self.is_running_for_owner());
        let awaits_landing = self.questions.iter().any(|question| question.ask.topic == Topic::Ship);
        let waiting = awaits_landing.then_some(Phase::Check);
        running.and_then(|running| running.work.phase()).or(waiting).unwrap_or_else(|| self.cursor_phase())
    }

    /// The open questions that have no answer on its way.
    pub fn unanswered(&self) -> impl Iterator<Item = &Question> {
        let is_answered = |question: &Question| {
            let answers = |signed: &Signed| matches!(signed.ruling, Ruling::Answer { serial, .. } if serial == question.serial);
            self.pending.iter().any(answers)
        };
        self.questions.iter().filter(move |question| !is_answered(question))
    }

    pub fn state(&self) -> State {
        let blocking = self.unanswered().find(|question| question.is_blocking());
        match (&self.drive, blocking) {
            (Drive::Dropped, _) => State::Dropped,
            (Drive::Done, _) => State::Done,
            _ if self.landed.is_some() => State::Shipped,
            (Drive::Refused(_), _) => State::Blocked,
            (Drive::Paused, _) if self.landing.is_none() || self.failure.is_some() => State::Paused,
            (_, Some(question)) if question.ask.topic == Topic::Escalation => State::Blocked,
            (_, Some(_)) => State::Waiting,
            (Drive::New, _) => State::New,
            _ if self.forge.awaited.is_some() => State::Held,
            _ if self.running.is_some() => State::Running,
            _ if self.hold.is_some() => State::Held,
            _ => State::Queued,
        }
    }

    /// What a retry would try to get past, and how many attempts that has had.
    pub fn setback(&self) -> Option<(Fault, u32)> {
        let objection = || gate::refusal(self, &gate::objections(self, self.verified()?));
        match &self.failure {
            _ if self.is_finished() => None,
            Some(failure) => Some((failure.fault.clone(), failure.attempts)),
            None => Some((self.stop().or_else(objection)?, self.rounds)),
        }
    }

    /// Why the thread stands short of where it was driven to, and the way on.
    pub fn stop(&self) -> Option<Fault> {
        let name = self.name();
        let question = self.unanswered().find(|question| question.is_blocking());
        match (&self.drive, question) {
            (Drive::Refused(fault), _) => Some(fault.clone()),
            (Drive::Dropped, _) => self.require_open().err(),
            (_, Some(Question { code, ask, .. })) if ask.topic == Topic::Escalation => {
                let first = self.failure.as_ref().and_then(|failure| failure.fault.next.as_ref());
                let next = match first {
                    Some(first) => format!("{first}; then: ork retry run {name}"),
                    None => format!("see the evidence and the options: ork questions {code}"),
                };
                let message = self.failure.as_ref().map_or(&ask.text, |failure| &failure.fault.message);
                Some(Fault::new(ask.reason, message).next(next))
            }
            (_, Some(Question { code, ask, .. })) => Some(
                Fault::new(Reason::HumanPending, format!("{name} waits for you: {}", ask.text))
                    .next(format!("ork answer {code} {}", ask.recommended)),
            ),
            _ => None,
        }
    }

    /// The latest verdict on a claim, if it was given on the head.
    pub fn result_of(&self, claim: &Claim) -> Option<&ClaimResult> {
        let verification =
            self.verification.as_ref().filter(|verification| verification.commit == self.head)?;
        verification.claims.iter().find(|result| result.claim == *claim)
    }

    pub fn summary(&self) -> Summary {
        let Charter { name, title, branch, workflow, .. } = &self.charter;
        let state = self.state();
        let reason = match (&self.drive, &self.hold) {
            (Drive::Refused(fault), _) => Some(fault.reason),
            (_, Some(Hold::Until { reason, .. })) => Some(*reason),
            _ => {
                self.unanswered().find(|question| question.is_blocking()).map(|question| question.ask.reason)
            }
        };
        let standing = self.decisions.iter().filter(|made| made.overturned.is_none());
        Summary {
            id: self.id.clone(),
            name: name.clone(),
            title: title.clone(),
            branch: branch.clone(),
            target: self.target.clone(),
            roadmap: self.charter.roadmap.clone(),
            worktree: self.workspace.clone(),
            mode: workflow.name.clone(),
            phase: self.phase(),
            state,
            reason,
            hold: self.hold.clone(),
            running: self.running.clone(),
            opened_at: self.opened_at,
            updated_at: self.updated_at,
            archived: self.archived,
            commit: self.head.clone(),
            stat: self.stat,
            verdicts: self
                .claims
                .iter()
                .map(|claim| self.result_of(claim).map(|result| result.verdict))
                .collect(),
            tally: self.tally(),
            fix_rounds: self.rounds,
            usage: self.record.usage.clone(),
            paths: (self.plan.iter().filter(|_| self.children.is_empty()))
                .flat_map(|plan| &plan.tasks)
                .flat_map(|task| task.paths.clone())
                .collect(),
            questions: self.unanswered().cloned().collect(),
            decisions: standing.map(|made| made.decision.what.clone()).collect(),
            pull_request: self.forge.pull().cloned(),
            awaits: self.forge.awaited.clone(),
            landed: self.landed.clone(),
            index: self.is_delivered().then(|| self.record.index()),
            parent: self.spawner().cloned(),
            after: self.after.clone(),
            source: match &self.charter.origin {
                Origin::File(path) => Some(path.clone()),
                _ => None,
            },
            part: self.parts().map(|(items, position)| (position + 1, items.len())),
        }
    }
}
