//! When the owner is interrupted. What is urgent or final goes at once, and the rest waits for a summary.

use std::collections::BTreeSet;

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use super::{Pulse, pulse::Item};
use crate::{
    app::Listed,
    model::{Digest, Question, Time, Topic},
};

const SUMMARY_INTERVAL: TimeDelta = TimeDelta::hours(1);
/// A listener may start a moment after the thread whose command started it has shipped.
const HEAD_START: TimeDelta = TimeDelta::minutes(1);

#[derive(Debug, Clone, Copy, PartialEq, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Notice<'a> {
    /// An urgent question, one whose deadline has passed again, or a request for a score.
    Question(&'a Listed),
    Blocked(&'a Item),
    Shipped(&'a Item),
    Summary,
}

/// What one channel has been told, so that a restart repeats nothing.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Told {
    /// What shipped before the channel was first used is not news.
    since: Option<Time>,
    /// The facts that were sent at once, while they hold.
    sent: BTreeSet<String>,
    summary_at: Option<Time>,
    /// The questions and decisions that the last summary covered.
    summarised: BTreeSet<String>,
}

impl Told {
    /// The notices to send now. Each comes again until it is `delivered`.
    pub fn due<'a>(&mut self, pulse: &'a Pulse) -> Vec<Notice<'a>> {
        let since = *self.since.get_or_insert(pulse.at - HEAD_START);
        let questions = pulse.questions.iter().filter(|listed| goes_at_once(&listed.question, pulse.at));
        let shipped = pulse.shipped.iter().rev().filter(|item| item.at >= since);
        let mut due: Vec<_> = (questions.map(Notice::Question))
            .chain(pulse.blocked.iter().map(Notice::Blocked))
            .chain(shipped.map(Notice::Shipped))
            .collect();
        let holding: BTreeSet<_> = due.iter().filter_map(|notice| notice.fact(pulse.at)).collect();
        self.sent.retain(|fact| holding.contains(fact));
        due.retain(|notice| notice.fact(pulse.at).is_some_and(|fact| !self.sent.contains(&fact)));
        due.extend(self.next_summary(pulse).filter(|time| *time <= pulse.at).map(|_| Notice::Summary));
        due
    }

    pub fn delivered(&mut self, notice: Notice, pulse: &Pulse) {
        match notice.fact(pulse.at) {
            Some(fact) => drop(self.sent.insert(fact)),
            None => (self.summary_at, self.summarised) = (Some(pulse.at), for_summary(pulse)),
        }
    }

    /// When the next summary goes, if it has anything new to say.
    pub fn next_summary(&self, pulse: &Pulse) -> Option<Time> {
        let has_news = !for_summary(pulse).is_subset(&self.summarised);
        has_news.then(|| self.summary_at.map_or(pulse.at, |last| last + SUMMARY_INTERVAL))
    }
}

impl Notice<'_> {
    fn fact(self, now: Time) -> Option<String> {
        Some(match self {
            Self::Question(Listed { question, .. }) => {
                let renewals = if question.is_blocking() { question.renewals(now) } else { 0 };
                format!("{} asked {} {renewals}", question.thread, question.serial)
            }
            Self::Blocked(item) => format!("{} blocked {}", item.thread, item.text),
            Self::Shipped(item) => format!("{} shipped", item.thread),
            Self::Summary => return None,
        })
    }
}

fn goes_at_once(question: &Question, now: Time) -> bool {
    question.is_urgent(now) || question.ask.topic == Topic::Score
}

fn for_summary(pulse: &Pulse) -> BTreeSet<String> {
    let questions = pulse.questions.iter().map(|listed| &listed.question);
    let waiting = questions.filter(|question| !goes_at_once(question, pulse.at));
    let decided = |item: &Item| format!("{} decided {}", item.thread, Digest::of(&item.text));
    waiting
        .map(|question| format!("{} asked {}", question.thread, question.serial))
        .chain(pulse.decisions.iter().map(decided))
        .collect()
}
