//! What is known of an account, and whether work may start on it.

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use super::{Fault, Reason, Time, Usage};

/// How long a finding with no known end is trusted before the account is tried again.
const TRUSTED_FOR: TimeDelta = TimeDelta::hours(1);

/// What runtimes last reported of one account, in any thread of any project.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct AccountState {
    pub seen: Option<Time>,
    /// How much of the quota is spent, from 0 to 1.
    pub used: Option<f64>,
    pub resets_at: Option<Time>,
    /// A spent quota or a lost login.
    pub out: Option<Fault>,
}

impl AccountState {
    pub fn learn(&mut self, usage: Option<&Usage>, fault: Option<&Fault>, now: Time) {
        *self = self.as_of(now);
        self.seen = Some(now);
        if let Some(usage) = usage.filter(|usage| usage.account_use.is_some()) {
            (self.used, self.resets_at) = (usage.account_use, usage.resets_at);
        }
        // A run that was under way may end well after another has found the quota spent, so success clears nothing.
        if let Some(fault) = fault.filter(|fault| takes_account_out(fault)) {
            // A service may go on refusing just past the reset that it names.
            let until =
                fault.until.map(|until| if until > now { until } else { now + TimeDelta::minutes(1) });
            self.resets_at = until.or(self.resets_at.filter(|_| fault.reason == Reason::RuntimeAuthMissing));
            self.out = Some(Fault { until, detail: None, ..fault.clone() });
        }
    }

    /// The state without what has lapsed.
    pub fn as_of(&self, now: Time) -> Self {
        let holds =
            |end: Option<Time>| end.or(self.seen.map(|seen| seen + TRUSTED_FOR)).is_some_and(|end| now < end);
        let is_current = holds(self.resets_at);
        Self {
            seen: self.seen,
            used: self.used.filter(|_| is_current),
            resets_at: self.resets_at.filter(|_| is_current),
            out: self.out.clone().filter(|fault| holds(fault.until)),
        }
    }

    /// Why work cannot start on the account. `reserve` is the share of its quota that is left for the owner.
    pub fn bar(&self, reserve: f64, now: Time) -> Option<Fault> {
        let Self { used, resets_at, out, seen } = self.as_of(now);
        out.or_else(|| {
            let used = used.filter(|used| reserve > 0.0 && *used >= 1.0 - reserve)?;
            let message = format!("{:.0}% of the quota is used, and the rest is your reserve", used * 100.0);
            let until = resets_at.or(seen.map(|seen| seen + TRUSTED_FOR));
            Some(
                Fault::new(Reason::RuntimeQuotaExhausted, message)
                    .next("lower `reserve` in your settings")
                    .until(until),
            )
        })
    }
}

pub fn takes_account_out(fault: &Fault) -> bool {
    fault.reason.action() == super::Action::Rotate
}

/// Of the reasons why each account cannot be used, the one that ends first, else the first.
pub fn soonest_over(bars: Vec<Fault>) -> Option<Fault> {
    bars.into_iter().min_by_key(|fault| (fault.until.is_none(), fault.until))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(minutes: i64) -> Time {
        Time::UNIX_EPOCH + TimeDelta::minutes(minutes)
    }

    #[test]
    fn a_spent_account_is_out_until_its_reset_whatever_succeeds_meanwhile() {
        let mut state = AccountState::default();
        state.learn(
            None,
            Some(&Fault::new(Reason::RuntimeQuotaExhausted, "spent").until(Some(at(300)))),
            at(0),
        );
        state.learn(Some(&Usage::default()), None, at(1));
        assert_eq!(state.bar(0.0, at(299)).unwrap().until, Some(at(300)));
        assert_eq!(state.bar(0.0, at(300)), None);
    }

    #[test]
    fn a_reset_that_has_just_passed_is_tried_again_soon() {
        let mut state = AccountState::default();
        state.learn(
            None,
            Some(&Fault::new(Reason::RuntimeQuotaExhausted, "spent").until(Some(at(5)))),
            at(5),
        );
        assert_eq!(state.bar(0.0, at(5)).unwrap().until, Some(at(6)));
    }

    #[test]
    fn the_reserve_bars_work_until_the_window_resets() {
        let mut state = AccountState::default();
        state.learn(
            Some(&Usage { account_use: Some(0.85), resets_at: Some(at(200)), ..Usage::default() }),
            None,
            at(0),
        );
        assert_eq!(state.bar(0.1, at(100)), None);
        assert_eq!(state.bar(0.2, at(100)).unwrap().until, Some(at(200)));
        assert_eq!(state.bar(0.2, at(200)), None);
    }
}
