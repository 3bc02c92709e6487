//! Where things stand, in about ten lines. It reads the projection and replays nothing.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use chrono::TimeDelta;
use serde::Serialize;

use crate::{
    app::{
        App, Listed, Scope,
        hosts::{from_anywhere, step_for},
        roadmap::Network,
    },
    model::{story::Tone, *},
};

/// How long a finished thread is news.
const RECENT: TimeDelta = TimeDelta::hours(24);
const RECENT_LIMIT: u32 = 200;
/// How many questions, shipped threads and decisions the text names. The rest are counted.
const NAMED: usize = 3;

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Pulse {
    pub at: Time,
    pub timezone: Zone,
    pub pending: usize,
    pub urgent: usize,
    pub blocking: usize,
    pub critical: usize,
    /// Most pressing first.
    pub questions: Vec<Listed>,
    /// How many unfinished threads are in each state.
    pub threads: BTreeMap<State, usize>,
    /// The threads that are blocked with no question to answer.
    pub blocked: Vec<Item>,
    /// In the last 24 hours, newest first.
    pub shipped: Vec<Item>,
    /// Those that stand, of unfinished and recent threads.
    pub decisions: Vec<Item>,
    /// The other machines, for each project that has joined its network.
    pub network: Vec<Network>,
    /// The command that most deserves to be run, if any does.
    pub next: Option<String>,
    #[serde(skip)]
    is_of_many: bool,
}

/// One fact about a thread.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Item {
    pub project: PathBuf,
    pub thread: ThreadId,
    pub name: String,
    pub at: Time,
    pub text: String,
}

/// A line of the pulse, for a face to draw.
#[derive(Debug, Clone, PartialEq)]
pub struct Line {
    pub tone: Tone,
    pub label: String,
    pub text: String,
}

impl Pulse {
    /// Of the project that the caller is in.
    pub fn of(project: &App, timezone: Zone, now: Time) -> Result<Self> {
        Self::take(std::slice::from_ref(project), false, timezone, now)
    }

    /// Of the user's projects, with a next step that works from any folder.
    pub fn of_all(projects: &[App], timezone: Zone, now: Time) -> Result<Self> {
        Self::take(projects, true, timezone, now)
    }

    /// Of the one project that the caller is in, unless `is_from_anywhere` or there are more.
    pub fn take(projects: &[App], is_from_anywhere: bool, timezone: Zone, now: Time) -> Result<Self> {
        let is_from_anywhere = is_from_anywhere || projects.len() != 1;
        let (mut questions, mut blocked, mut shipped, mut decisions) = (vec![], vec![], vec![], vec![]);
        let mut threads = BTreeMap::new();
        let (mut steps, mut network) = (Vec::new(), Vec::new());
        for app in projects {
            network.extend(app.machines()?);
            let summaries = app.threads(Scope::Recent { since: now - RECENT, limit: RECENT_LIMIT })?;
            let is_stalled = app.is_stalled(&summaries);
            for thread in summaries {
                let project = app.root().to_owned();
                let item = |at, text| Item {
                    project: project.clone(),
                    thread: thread.id.clone(),
                    name: thread.name.clone(),
                    at,
                    text,
                };
                if let Some(landed) = thread.landed.as_ref().filter(|landed| now - landed.at < RECENT) {
                    shipped.push(item(landed.at, destination(&landed.landing)));
                }
                if thread.state == State::Blocked && !thread.questions.iter().any(Question::is_blocking) {
                    blocked.extend(thread.reason.map(|reason| item(thread.updated_at, reason.to_string())));
                }
                if thread.state != State::Dropped {
                    decisions
                        .extend(thread.decisions.iter().map(|what| item(thread.updated_at, what.clone())));
                }
                if !thread.is_finished() {
                    *threads.entry(thread.state).or_default() += 1;
                }
                steps.extend(step_for(&thread, is_stalled).map(|step| (thread.state, step, app.root())));
                let listed = |question| Listed { project: project.clone(), question };
                questions.extend(thread.questions.into_iter().map(listed));
            }
        }
        questions.sort_by_key(|listed| listed.question.pressure(now));
        shipped.sort_by_key(|item| Reverse(item.at));
        decisions.sort_by_key(|item| Reverse(item.at));

        let count = |holds: &dyn Fn(&Question) -> bool| {
            questions.iter().filter(|listed| holds(&listed.question)).count()
        };
        let blocking = count(&Question::is_blocking);
        let answer = format!("ork questions{}", if is_from_anywhere { " --all" } else { "" });
        let step = steps
            .into_iter()
            .min_by_key(|(state, ..)| *state)
            .map(|(_, step, root)| if is_from_anywhere { from_anywhere(root, &step) } else { step });
        Ok(Self {
            at: now,
            timezone,
            pending: questions.len(),
            urgent: count(&|question| question.is_urgent(now)),
            blocking,
            critical: count(&Question::is_critical),
            next: step.filter(|_| blocking == 0).or((!questions.is_empty()).then_some(answer)),
            questions,
            threads,
            blocked,
            shipped,
            decisions,
            network,
            is_of_many: projects.len() > 1,
        })
    }

    /// Whether it says anything that an earlier one did not. A thread's time changes with each of its events.
    pub fn differs_from(&self, earlier: &Self) -> bool {
        let digest = |pulse: &Self| {
            let items = pulse.blocked.iter().chain(&pulse.shipped).chain(&pulse.decisions);
            let facts: BTreeSet<_> = items.map(|item| (&item.thread, &item.text)).collect();
            let others: Vec<_> =
                pulse.network.iter().map(|seen| (&seen.machines, &seen.contact.error)).collect();
            Digest::of(&(pulse.urgent, facts, others, &pulse.questions, &pulse.threads, &pulse.next))
        };
        digest(self) != digest(earlier)
    }

    /// When time alone next changes it.
    pub fn expiry(&self) -> Option<Time> {
        let deadlines = self.questions.iter().map(|listed| listed.question.deadline(self.at));
        // Taking the pulse is what has the other machines fetched anew.
        let refresh = (!self.network.is_empty()).then(|| self.at + TimeDelta::minutes(1));
        deadlines.chain(self.shipped.iter().map(|item| item.at + RECENT)).chain(refresh).min()
    }

    /// A thread's name, with its project's where there are several.
    pub fn name(&self, project: &Path, thread: &str) -> String {
        match project.file_name().filter(|_| self.is_of_many) {
            Some(folder) => format!("{}/{thread}", folder.display()),
            None => thread.to_owned(),
        }
    }

    /// A time in the owner's zone, with its day unless that is today.
    pub fn clock(&self, time: Time) -> String {
        wording::clock(time, self.at, self.timezone)
    }

    /// The present time, and the one mention of the zone.
    pub fn stamp(&self) -> String {
        format!("{} {}", self.clock(self.at), self.timezone)
    }

    pub fn headline(&self) -> String {
        let Self { pending, urgent, blocking, critical, .. } = self;
        match (pending, self.blocked.len()) {
            (0, 0) => "Nothing needs you".to_owned(),
            (0, blocked) => format!("{} blocked", text::count(blocked, "thread")),
            _ => format!("{pending} pending: {urgent} urgent, {blocking} blocking, {critical} critical"),
        }
    }

    /// At most nine lines, however much is going on.
    pub fn lines(&self) -> Vec<Line> {
        let name = |item: &Item| self.name(&item.project, &item.name);
        let mut lines = Vec::new();
        for Listed { project, question } in self.questions.iter().take(NAMED) {
            let Question { code, thread_name, since, ask, .. } = question;
            let is_urgent = question.is_urgent(self.at);
            let (name, what) = (self.name(project, thread_name), text::line(&ask.title, 50));
            let text = format!(
                "{name}: {what} ({}since {})",
                if is_urgent { "urgent, " } else { "" },
                self.clock(*since)
            );
            lines.push(line(if is_urgent { Tone::Bad } else { Tone::Asking }, code.as_str(), text));
        }
        if self.pending > NAMED {
            lines.push(line(Tone::Plain, "", format!("and {} more", self.pending - NAMED)));
        }
        let states = self.threads.iter().map(|(state, count)| format!("{count} {state}"));
        lines.extend([
            line(
                Tone::Bad,
                "blocked",
                few(&self.blocked, 2, |item| format!("{} ({})", name(item), item.text)),
            ),
            line(Tone::Step, "threads", states.collect::<Vec<_>>().join(", ")),
        ]);
        lines.retain(|line| !line.text.is_empty());
        lines.extend(self.news());
        lines
    }

    /// The last of those lines: what needs nobody on this machine.
    pub fn news(&self) -> Vec<Line> {
        let name = |item: &Item| self.name(&item.project, &item.name);
        let landing = |item: &Item| format!("{} {}", name(item), self.clock(item.at));
        let decision = |item: &Item| format!("{}: {}", name(item), text::line(&item.text, 60));
        let others = self.network.iter().map(|seen| seen.digest(self.at)).filter(|text| !text.is_empty());
        let mut lines = vec![
            line(Tone::Plain, "others", others.collect::<Vec<_>>().join(" · ")),
            line(Tone::Good, "shipped", few(&self.shipped, NAMED, landing)),
            line(Tone::Plain, "decided", few(&self.decisions, 2, decision)),
        ];
        lines.retain(|line| !line.text.is_empty());
        lines
    }
}

fn line(tone: Tone, label: &str, text: String) -> Line {
    Line { tone, label: label.to_owned(), text }
}

fn few(items: &[Item], limit: usize, word: impl Fn(&Item) -> String) -> String {
    let more = (items.len() > limit).then(|| format!("and {} more", items.len() - limit));
    items.iter().take(limit).map(word).chain(more).collect::<Vec<_>>().join(" · ")
}

fn destination(landing: &Landing) -> String {
    let Landing { remote, branch, commit, .. } = landing;
    let place =
        remote.as_ref().map_or_else(|| format!("local {branch}"), |remote| format!("{remote}/{branch}"));
    format!("{place} as {}", commit.short())
}
