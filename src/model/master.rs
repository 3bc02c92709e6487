//! How a thread went: the counts behind its postmortem and its index.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};

use super::{AgentPhase, Commit, Phase, Reason, Score, Usage, tally::Counter};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// Time spent working, by phase.
    pub millis: BTreeMap<Phase, i64>,
    pub millis_waiting_for_owner: i64,
    /// Tokens added up, with the latest context fill and account use. Unknown unless a runtime reported them.
    pub usage: Option<Usage>,
    pub failures: BTreeMap<Reason, u32>,
    pub fixes: u32,
    pub reviews: u32,
    pub blocked_ships: u32,
    pub reverted_by: Option<Commit>,
    pub score: Option<Score>,
    pub score_requested: bool,
    /// How many times an agent was prompted for each phase.
    #[serde(skip)]
    pub prompts: HashMap<AgentPhase, u32>,
    #[serde(skip)]
    pub counter: Counter,
}

impl Record {
    /// From 5 for a thread that went straight through, down to 0.
    pub fn index(&self) -> f64 {
        let less = |times: u32, each: f64, at_most: f64| (f64::from(times) * each).min(at_most);
        let lost = less(self.fixes, 0.5, 1.5)
            + less(self.reviews.saturating_sub(1), 0.5, 1.0)
            + less(self.blocked_ships, 0.25, 0.5)
            + less(self.reverted_by.is_some().into(), 3.0, 3.0);
        (5.0 - lost).max(0.0)
    }

    pub(super) fn count_failure(&mut self, reason: Reason) {
        *self.failures.entry(reason).or_default() += 1;
    }

    pub(super) fn add_usage(&mut self, used: &Usage) {
        let total = self.usage.get_or_insert_default();
        total.input_tokens = total.input_tokens.saturating_add(used.input_tokens);
        total.output_tokens = total.output_tokens.saturating_add(used.output_tokens);
        total.context_fill = used.context_fill.or(total.context_fill);
        total.account_use = used.account_use.or(total.account_use);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_deduction_has_its_cap() {
        let index = |fixes, reviews, blocked_ships| {
            Record { fixes, reviews, blocked_ships, ..Record::default() }.index()
        };
        assert_eq!([index(0, 1, 0), index(1, 2, 1), index(9, 9, 9)], [5.0, 3.75, 2.0]);
        let reverted =
            Record { fixes: 9, reviews: 9, reverted_by: Some(Commit::new("c")), ..Record::default() };
        assert_eq!(reverted.index(), 0.0);
    }
}
