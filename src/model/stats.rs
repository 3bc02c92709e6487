//! Which set-up works best: the threads' tallies, added up by runtime, model and mode.

use std::{cmp::Reverse, collections::BTreeMap};

use chrono::{Days, NaiveDate, TimeDelta};
use serde::Serialize;
use serde_json::json;
use strum::{Display, EnumIter, IntoEnumIterator};

use super::{
    Zone,
    tally::{AgentKind, Tokens},
    text::{quantity, span},
    *,
};

/// The days in the chart where no period is given.
const CHART_DAYS: u32 = 30;

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Stats {
    /// The first day of the period. None for all time.
    pub since: Option<NaiveDate>,
    pub total: Figures,
    pub by: BTreeMap<Facet, Vec<Group>>,
    /// Oldest first, up to today.
    pub days: Vec<Day>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Display, EnumIter)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Facet {
    Runtime,
    Model,
    Mode,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Group {
    /// None where the runtime did not say.
    pub name: Option<String>,
    #[serde(flatten)]
    pub figures: Figures,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Day {
    pub date: NaiveDate,
    pub shipped: usize,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Figures {
    pub threads: usize,
    pub shipped: usize,
    /// Threads that landed at the first try, among those that have landed or been sent back.
    pub first_try: usize,
    pub tried: usize,
    pub first_try_rate: Option<f64>,
    pub claims_false: usize,
    pub claims_judged: usize,
    pub millis_waiting_for_owner: i64,
    #[serde(serialize_with = "known_tokens")]
    pub tokens: Tokens,
}

/// Sums that no turn reported are null, never 0.
fn known_tokens<S: serde::Serializer>(tokens: &Tokens, to: S) -> Result<S::Ok, S::Error> {
    let Tokens { input, output, turns_counted, turns_unknown } = *tokens;
    let known = |sum: u64| (turns_counted > 0).then_some(sum);
    json!({"input": known(input), "output": known(output), "turns_counted": turns_counted, "turns_unknown": turns_unknown})
        .serialize(to)
}

/// One column of the tables.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Display, EnumIter)]
pub enum Measure {
    #[strum(serialize = "shipped")]
    Shipped,
    #[default]
    #[strum(serialize = "first try")]
    FirstTry,
    #[strum(serialize = "false claims")]
    FalseClaims,
    #[strum(serialize = "waiting")]
    Waiting,
    #[strum(serialize = "tokens")]
    Tokens,
}

impl Figures {
    fn add(&mut self, thread: &Summary, now: Time) {
        let tally = &thread.tally;
        self.threads += 1;
        self.shipped += usize::from(thread.landed.is_some());
        self.first_try += usize::from(tally.first_try == Some(true));
        self.tried += usize::from(tally.first_try.is_some());
        self.first_try_rate = (self.tried > 0).then(|| self.first_try as f64 / self.tried as f64);
        self.claims_false += tally.claims_false;
        self.claims_judged += tally.claims_judged;
        let open = thread.questions.iter().filter(|question| question.is_blocking());
        let waiting = open.map(|question| (now - question.since).num_milliseconds().max(0)).max();
        self.millis_waiting_for_owner += tally.millis_waiting + waiting.unwrap_or(0);
    }

    /// What a chart draws. None where it is unknown, or there is nothing to measure.
    pub fn value(&self, measure: Measure) -> Option<f64> {
        let Tokens { input, output, turns_counted, .. } = self.tokens;
        match measure {
            Measure::Shipped => (self.threads > 0).then_some(self.shipped as f64),
            Measure::FirstTry => self.first_try_rate,
            Measure::FalseClaims => (self.claims_judged > 0).then_some(self.claims_false as f64),
            Measure::Waiting => (self.threads > 0).then_some(self.millis_waiting_for_owner as f64),
            Measure::Tokens => (turns_counted > 0).then(|| input.saturating_add(output) as f64),
        }
    }

    pub fn words(&self, measure: Measure) -> String {
        let is_partial = self.tokens.turns_unknown > 0;
        match (measure, self.value(measure)) {
            (Measure::Tokens, None) if is_partial => "unknown".into(),
            (_, None) => "–".into(),
            (Measure::Shipped, _) => format!("{} of {}", self.shipped, self.threads),
            (Measure::FirstTry, Some(rate)) => format!("{:.0}% of {}", rate * 100.0, self.tried),
            (Measure::FalseClaims, _) => format!("{} of {}", self.claims_false, self.claims_judged),
            (Measure::Waiting, _) => span(TimeDelta::milliseconds(self.millis_waiting_for_owner)),
            (Measure::Tokens, Some(sum)) => {
                format!("{}{}", if is_partial { "≥ " } else { "" }, quantity(sum as u64))
            }
        }
    }
}

impl Group {
    pub fn label(&self) -> &str {
        self.name.as_deref().unwrap_or("unknown")
    }
}

impl Facet {
    fn name(self, thread: &Summary, agent: Option<&AgentKind>) -> Option<String> {
        match (self, agent) {
            (Self::Mode, _) => Some(thread.mode.clone()),
            (_, None) => Some("no agent".into()),
            (Self::Runtime, Some(agent)) => agent.runtime.map(|runtime| runtime.to_string()),
            (Self::Model, Some(agent)) => agent.model.clone(),
        }
    }

    /// Tokens go to the agent that spent them, and all else to the thread's author.
    fn groups(self, threads: &[&Summary], now: Time) -> Vec<Group> {
        let mut groups = BTreeMap::<_, Figures>::new();
        for thread in threads {
            groups.entry(self.name(thread, thread.tally.author.as_ref())).or_default().add(thread, now);
            for (agent, tokens) in &thread.tally.spent {
                groups.entry(self.name(thread, Some(agent))).or_default().tokens.add(*tokens);
            }
        }
        let mut groups: Vec<_> = groups.into_iter().map(|(name, figures)| Group { name, figures }).collect();
        groups.sort_by_key(|group| Reverse((group.figures.shipped, group.figures.threads)));
        groups
    }
}

impl Stats {
    /// With `days`, only threads that are open, or that ended in the last so many of the owner's days.
    pub fn of(threads: &[Summary], days: Option<u32>, now: Time, zone: Zone) -> Self {
        let date = |time: Time| zone.local(time).date();
        let first = date(now) - Days::new(days.unwrap_or(CHART_DAYS).saturating_sub(1).into());
        let since = days.map(|_| first);
        let is_counted = |thread: &&Summary| {
            let end = thread.landed.as_ref().map_or(thread.updated_at, |landed| landed.at);
            !thread.is_finished() || since.is_none_or(|since| date(end) >= since)
        };
        let threads: Vec<_> = threads.iter().filter(is_counted).collect();
        let mut total = Figures::default();
        let dates = first.iter_days().take_while(|day| *day <= date(now));
        let mut days: Vec<_> = dates.map(|date| Day { date, shipped: 0 }).collect();
        for thread in &threads {
            total.add(thread, now);
            thread.tally.spent.iter().for_each(|spent| total.tokens.add(spent.1));
            let landed = thread.landed.as_ref().map(|landed| date(landed.at));
            if let Some(Ok(index)) = landed.map(|landed| days.binary_search_by_key(&landed, |day| day.date)) {
                days[index].shipped += 1;
            }
        }
        let by = Facet::iter().map(|facet| (facet, facet.groups(&threads, now))).collect();
        Self { since, total, by, days }
    }

    /// The value that fills a bar.
    pub fn scale(&self, measure: Measure) -> f64 {
        let values = self.by.values().flatten().filter_map(|group| group.figures.value(measure));
        values.fold(1.0, f64::max)
    }
}
