//! What one thread adds to the statistics. It is kept in the projection, so that they replay nothing.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::*;

/// A runtime and a model, as the runtime itself reported them. What it did not report stays unknown.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct AgentKind {
    pub runtime: Option<RuntimeName>,
    pub model: Option<String>,
}

/// The tokens of some agents' turns.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Tokens {
    pub input: u64,
    pub output: u64,
    /// Turns whose tokens are in the sums, and turns that reported none.
    pub turns_counted: u32,
    pub turns_unknown: u32,
}

impl Tokens {
    pub fn add(&mut self, other: Self) {
        self.input = self.input.saturating_add(other.input);
        self.output = self.output.saturating_add(other.output);
        self.turns_counted += other.turns_counted;
        self.turns_unknown += other.turns_unknown;
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    /// Who delivered the first GO, or until then who worked last. None while no agent has.
    pub author: Option<AgentKind>,
    /// Unknown until the thread has landed or been sent back.
    pub first_try: Option<bool>,
    /// A claim counts once for each commit on which it got a verdict.
    pub claims_judged: usize,
    pub claims_false: usize,
    /// Questions that are still open are not in it.
    pub millis_waiting: i64,
    pub spent: Vec<(AgentKind, Tokens)>,
}

/// What the fold keeps to make a `Tally`.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Counter {
    author: Option<AgentKind>,
    has_delivered: bool,
    /// It had a round of GO-FIX for anything but a conflict, which is not its author's doing.
    was_sent_back: bool,
    /// The agent of the turn that is under way, and whether it has reported tokens.
    turn: Option<(AgentKind, bool)>,
    judged: BTreeSet<(Commit, usize)>,
    refuted: BTreeSet<(Commit, usize)>,
    spent: Vec<(AgentKind, Tokens)>,
}

impl Counter {
    fn spend(&mut self, agent: AgentKind, tokens: Tokens) {
        match self.spent.iter_mut().find(|spent| spent.0 == agent) {
            Some(spent) => spent.1.add(tokens),
            None => self.spent.push((agent, tokens)),
        }
    }

    fn end_turn(&mut self) {
        if let Some((agent, false)) = self.turn.take() {
            self.spend(agent, Tokens { turns_unknown: 1, ..Tokens::default() });
        }
    }
}

impl Thread {
    /// Takes in an event before the rest of the fold does.
    pub(super) fn count(&mut self, event: &Event) {
        let is_review =
            self.running.as_ref().is_some_and(|running| running.work.phase() == Some(Phase::Check));
        let counter = &mut self.record.counter;
        match event {
            // A step that a crash cut short has no end.
            Event::Began(_) | Event::Ended | Event::Rotated { .. } => counter.end_turn(),
            Event::SessionSeen(Session { runtime, model, .. }) => {
                let agent = AgentKind { runtime: Some(*runtime), model: model.clone() };
                if !is_review && !counter.has_delivered {
                    counter.author = Some(agent.clone());
                }
                counter.turn.get_or_insert_default().0 = agent;
            }
            Event::Used(usage) => {
                let (agent, was_counted) = counter.turn.take().unwrap_or_default();
                let (input, output) = (usage.input_tokens, usage.output_tokens);
                let tokens =
                    Tokens { input, output, turns_counted: u32::from(!was_counted), turns_unknown: 0 };
                counter.spend(agent.clone(), tokens);
                counter.turn = Some((agent, true));
            }
            Event::Reported { phase: AgentPhase::Go, report } if report.questions.is_empty() => {
                counter.author.get_or_insert_default();
                counter.has_delivered = true;
            }
            Event::FixOrdered(Fix { objections, .. }) => {
                counter.was_sent_back |= objections.is_empty()
                    || objections.iter().any(|objection| objection.reason != Reason::MergeConflict);
            }
            Event::Verified(verification) => {
                for result in verification.claims.iter().filter(|result| result.verdict != Verdict::NoVerdict)
                {
                    let key = (verification.commit.clone(), result.claim.id);
                    counter.refuted.extend((result.verdict == Verdict::Failed).then(|| key.clone()));
                    counter.judged.insert(key);
                }
            }
            _ => {}
        }
    }

    pub fn tally(&self) -> Tally {
        let Record { counter, millis_waiting_for_owner, .. } = &self.record;
        let has_missed = counter.was_sent_back || !counter.refuted.is_empty();
        Tally {
            author: counter.author.clone(),
            first_try: (has_missed || self.landed.is_some()).then_some(!has_missed),
            claims_judged: counter.judged.len(),
            claims_false: counter.refuted.len(),
            millis_waiting: *millis_waiting_for_owner,
            spent: counter.spent.clone(),
        }
    }
}
