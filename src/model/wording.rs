//! Words that more than one face says, so that they say them alike.

use std::fmt;

use super::{Ask, Choice, Hold, Question, Session, Summary, Time, Zone, text};

/// A time in the owner's zone, with its day unless that is today.
pub fn clock(time: Time, now: Time, zone: Zone) -> String {
    let [time, now] = [time, now].map(|time| zone.local(time));
    time.format(if time.date() == now.date() { "%H:%M" } else { "%b %-d %H:%M" }).to_string()
}

/// `claude opus high`, as far as it is known.
impl fmt::Display for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.runtime)?;
        self.model.iter().try_for_each(|model| write!(f, " {model}"))?;
        self.effort.iter().try_for_each(|effort| write!(f, " {effort}"))
    }
}

impl Hold {
    pub fn words(&self, now: Time) -> String {
        match self {
            Self::Until { time, reason } => format!("held for {} more: {reason}", text::span(*time - now)),
            Self::Behind { thread } => format!("held until {thread} lands"),
        }
    }
}

impl Summary {
    /// `2/3`: the claims that are upheld, of all that it has.
    pub fn claims_upheld(&self) -> String {
        let upheld = self.verdicts.iter().flatten().filter(|verdict| verdict.upholds()).count();
        format!("{upheld}/{}", self.verdicts.len())
    }
}

impl Question {
    /// `blocks GO for 3m`, unless it blocks nothing.
    pub fn blockage(&self, now: Time) -> Option<String> {
        self.ask.blocks.map(|phase| format!("blocks {phase} for {}", text::span(now - self.since)))
    }
}

impl Ask {
    /// The reason for the recommendation.
    pub fn grounds(&self) -> String {
        format!("Why {}: {}", self.recommended, self.why)
    }
}

impl Choice {
    /// What follows its consequence.
    pub fn warning(&self) -> Option<&'static str> {
        self.irreversible.then_some(" (irreversible)")
    }
}
