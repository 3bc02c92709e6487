//! The owner's word on claims, decisions, goals and plans.

use super::{App, Mark, steer::check_message};
use crate::{engine::verify, model::*, runtime, store::Key};

impl App {
    /// The owner's key, unless the caller is a coding agent.
    pub(super) fn key(&self) -> Result<Key> {
        match runtime::inside_agent(self.env()) {
            Some(agent) => Err(Fault::new(
                Reason::AnswerRefused,
                format!("only the owner may decide this, and this is the shell of {agent}"),
            )
            .next("ask the owner to run the command in a terminal of their own")),
            None => Key::load(&self.dirs().config),
        }
    }

    pub(super) fn rule(&self, id: &ThreadId, ruling: Ruling) -> Result<Mark> {
        let signed = self.key()?.sign(id, ruling, Channel::Terminal);
        let ruled = Event::Ruled(Box::new(signed.clone()));
        let mark = self.direct(id, |thread| signed.ruling.check(thread).map(|()| vec![ruled]))?;
        self.require_honoured(id, mark).map(|()| mark)
    }

    pub(super) fn require_honoured(&self, id: &ThreadId, mark: Mark) -> Result<()> {
        let refusal = self.entries(id, mark)?.into_iter().find_map(|entry| match entry.event {
            Event::Dishonoured { why, .. } => {
                Some(Fault::new(Reason::AnswerRefused, format!("the pool refused it: {why}")))
            }
            _ => None,
        });
        refusal.map_or(Ok(()), |fault| Err(fault.next("see what is open now: ork questions")))
    }

    pub fn add_claim(&self, id: &ThreadId, given: ReportedClaim) -> Result<Claim> {
        let Some(mut claim) =
            Claim::numbered(0, &given, true).filter(|claim| !claim.statement.trim().is_empty())
        else {
            return Err(Fault::usage("a claim needs a statement and a command")
                .next("give both --claim TEXT and --verify COMMAND"));
        };
        given.check_size().map_err(|cause| Fault::usage(cause).next("shorten it, and add it again"))?;
        if let Some(kind) = verify::token_in(&format!("{} {}", claim.statement, claim.command)) {
            return Err(Fault::usage(format!(
                "the claim holds {kind}, and claims are published with the work"
            ))
            .next("have the command read it from a file that git ignores"));
        }
        self.amend(id, |thread| {
            thread.require_open()?;
            let criteria = thread.goal.as_ref().map_or(0, |goal| goal.criteria.len());
            if let Some(number) = given.criterion.filter(|number| !(1..=criteria).contains(number)) {
                return Err(thread.wrong_state(format!("has no criterion {number}")));
            }
            claim.id = thread.next_claim_id();
            Ok(vec![Event::ClaimAdded(claim.clone())])
        })?;
        Ok(claim)
    }

    pub fn drop_claim(&self, id: &ThreadId, claim: usize) -> Result<Mark> {
        self.rule(id, Ruling::DropClaim { id: claim })
    }

    /// Accepts that nothing proves the thread's present commit.
    pub fn waive(&self, id: &ThreadId, why: Option<String>) -> Result<Mark> {
        why.iter().filter(|why| !why.trim().is_empty()).try_for_each(|why| check_message(why))?;
        self.notice_commits(id)?;
        self.rule(id, Ruling::Waive { commit: self.thread(id)?.head.clone(), why })
    }

    /// Records a person's new commits, which void whatever was asked about the earlier ones.
    pub(super) fn notice_commits(&self, id: &ThreadId) -> Result<()> {
        if self.seen_commits(&*self.thread(id)?)?.is_some() {
            self.amend(id, |thread| Ok(self.seen_commits(thread)?.into_iter().collect()))?;
        }
        Ok(())
    }

    /// Replaces the goal or the plan that awaits approval with the owner's own edit.
    pub fn revise(&self, id: &ThreadId, report: &Report) -> Result<Mark> {
        let thread = self.thread(id)?;
        let phase = thread
            .awaits_approval_of()
            .ok_or_else(|| thread.wrong_state("has no goal or plan that awaits approval"))?;
        let edited = serde_json::json!(Report { questions: Vec::new(), ..report.clone() });
        let report = Report::parse(phase, edited).map_err(Fault::usage)?;
        thread.check_report(phase, &report).map_err(Fault::usage)?;
        self.rule(id, Ruling::Revise { phase, report })
    }

    pub fn record_decision(&self, id: &ThreadId, decision: Decision) -> Result<()> {
        let Decision { what, why, undo, cost_now, cost_later } = &decision;
        let given = [undo, cost_now, cost_later].into_iter().filter(|text| !text.trim().is_empty());
        [what, why].into_iter().chain(given).try_for_each(|text| check_message(text))?;
        self.ledger.append(id, [Event::Decided(decision)])
    }

    /// Sends the thread to GO-FIX. Returns the thread that makes the change, which is a new one if this has shipped.
    pub fn overturn(&self, id: &ThreadId, number: usize, instead: &str) -> Result<ThreadId> {
        check_message(instead)?;
        self.rule(id, Ruling::Overturn { decision: number, instead: instead.to_owned() })?;
        let thread = self.thread(id)?;
        if thread.is_delivered() || thread.landing.is_some() {
            return self.follow_up(id, &overturning(&thread.decisions[number - 1].decision, instead));
        }
        self.resume(id).map(|_| id.clone())
    }
}
