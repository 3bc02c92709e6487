//! Delivers each notice once through a channel, and tries again after a failure.

use chrono::{TimeDelta, Utc};

use super::{Notice, Pulse, Told, User};
use crate::model::{Fault, Result, Time};

/// The wait after a failure. It doubles from two seconds to about four minutes, or is as long as the fault says.
#[derive(Default)]
pub struct Backoff {
    failures: u32,
    pub until: Option<Time>,
}

impl Backoff {
    pub fn after(&mut self, fault: Option<&Fault>) {
        self.failures = fault.map_or(0, |_| (self.failures + 1).min(8));
        self.until =
            fault.map(|fault| fault.until.unwrap_or(Utc::now() + TimeDelta::seconds(1 << self.failures)));
    }

    pub fn is_over(&self) -> bool {
        self.until.is_none_or(|until| until <= Utc::now())
    }
}

/// The notices of one channel. One that fails holds up no other.
pub struct Outbox {
    key: String,
    told: Told,
    backoff: Backoff,
}

impl Outbox {
    pub fn open(user: &User, channel: &str) -> Result<Self> {
        let key = format!("told {channel}");
        Ok(Self { told: user.recall(&key)?, key, backoff: Backoff::default() })
    }

    pub fn flush(
        &mut self,
        user: &User,
        pulse: &Pulse,
        mut send: impl FnMut(Notice) -> Result<()>,
    ) -> Result<()> {
        if !self.backoff.is_over() {
            return Ok(());
        }
        let before = self.told.clone();
        let due = self.told.due(pulse);
        let mut outcome = if self.told == before { Ok(()) } else { user.keep(&self.key, &self.told) };
        for notice in due {
            outcome = outcome.and_then(|()| send(notice)).and_then(|()| {
                self.told.delivered(notice, pulse);
                user.keep(&self.key, &self.told)
            });
        }
        self.backoff.after(outcome.as_ref().err());
        outcome
    }

    pub fn next_time(&self, pulse: &Pulse) -> Option<Time> {
        self.backoff.until.or_else(|| self.told.next_summary(pulse))
    }
}
