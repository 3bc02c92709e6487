//! The threads by column, with what each belongs to and waits for.

use std::{collections::HashMap, fmt};

use chrono::TimeDelta;
use serde::Serialize;
use strum::{Display, EnumIter, IntoEnumIterator};

use super::*;

/// How long a finished thread stays on the board.
const STAY: TimeDelta = TimeDelta::days(7);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Display, EnumIter)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    #[strum(serialize = "To do")]
    ToDo,
    Doing,
    Checking,
    #[strum(serialize = "Needs you")]
    NeedsYou,
    Done,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Board<'a> {
    pub columns: Vec<Column<'a>>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Column<'a> {
    #[serde(rename = "name")]
    pub stage: Stage,
    /// Oldest first, but the latest first once done.
    pub cards: Vec<Card<'a>>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Card<'a> {
    #[serde(skip)]
    pub thread: &'a Summary,
    id: &'a ThreadId,
    name: &'a str,
    title: &'a str,
    state: State,
    phase: Phase,
    mode: &'a str,
    branch: &'a str,
    target: &'a str,
    source: Option<&'a str>,
    /// This and the next two hold names of threads.
    pub parent: Option<&'a str>,
    after: Vec<&'a str>,
    /// Those of `after` that have not been delivered.
    pub waits_for: Vec<&'a str>,
    /// Of its child threads, if it has any.
    pub tasks: Option<Progress>,
    question: Option<&'a Code>,
    reason: Option<Reason>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct Progress {
    pub done: usize,
    pub dropped: usize,
    pub total: usize,
}

/// All of a project's threads, and how they are related.
pub struct Kin<'a> {
    all: &'a [Summary],
    by_id: HashMap<&'a ThreadId, &'a Summary>,
}

impl Stage {
    pub fn of(thread: &Summary) -> Self {
        match (thread.state, thread.phase) {
            _ if thread.is_finished() => Self::Done,
            (State::Waiting | State::Blocked, _) => Self::NeedsYou,
            (State::New, _) => Self::ToDo,
            (State::Running, Phase::Goal | Phase::Plan | Phase::Go) => Self::Doing,
            (_, Phase::Check | Phase::Ship | Phase::Master) => Self::Checking,
            _ if thread.tally.author.is_none() && thread.stat.files == 0 => Self::ToDo,
            _ => Self::Doing,
        }
    }
}

fn is_delivered(thread: &Summary) -> bool {
    matches!(thread.state, State::Shipped | State::Done)
}

impl Progress {
    /// None for no tasks.
    pub fn of<'a>(tasks: impl IntoIterator<Item = &'a Summary>) -> Option<Self> {
        let mut progress = Self::default();
        for task in tasks {
            progress.total += 1;
            progress.done += usize::from(is_delivered(task));
            progress.dropped += usize::from(task.state == State::Dropped);
        }
        (progress.total > 0).then_some(progress)
    }
}

impl fmt::Display for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{} tasks", self.done, self.total)?;
        if self.dropped > 0 { write!(f, ", {} dropped", self.dropped) } else { Ok(()) }
    }
}

impl<'a> Kin<'a> {
    pub fn of(all: &'a [Summary]) -> Self {
        Self { all, by_id: all.iter().map(|thread| (&thread.id, thread)).collect() }
    }

    /// The thread itself, its parent, and so on up. A parent always opens before its child.
    pub fn lineage(&self, thread: &'a Summary) -> impl Iterator<Item = &'a Summary> {
        std::iter::successors(Some(thread), |thread| self.by_id.get(thread.parent.as_ref()?).copied())
    }

    /// Whether the thread is open, or ended lately, or is part of work that is.
    pub fn is_current(&self, thread: &'a Summary, now: Time) -> bool {
        let is_recent = |thread: &Summary| !thread.archived && now - thread.updated_at < STAY;
        !thread.is_finished()
            || !thread.archived && self.lineage(thread).any(|kin| !kin.is_finished() || is_recent(kin))
    }

    pub fn board(&self, is_shown: impl Fn(&'a Summary) -> bool) -> Board<'a> {
        let mut children = HashMap::<_, Vec<_>>::new();
        for (parent, child) in self.all.iter().filter_map(|child| Some((child.parent.as_ref()?, child))) {
            children.entry(parent).or_default().push(child);
        }
        let mut columns: Vec<_> = Stage::iter().map(|stage| Column { stage, cards: Vec::new() }).collect();
        for thread in self.all.iter().filter(|thread| is_shown(thread)) {
            let tasks = children.remove(&thread.id).and_then(Progress::of);
            columns[Stage::of(thread) as usize].cards.push(self.card(thread, tasks));
        }
        columns[Stage::Done as usize].cards.sort_by_key(|card| std::cmp::Reverse(card.thread.updated_at));
        Board { columns }
    }

    fn card(&self, thread: &'a Summary, tasks: Option<Progress>) -> Card<'a> {
        let after = thread.after.iter().filter_map(|id| self.by_id.get(id).copied());
        // Its own tasks are counted, not listed.
        let after = after.filter(|other| other.parent.as_ref() != Some(&thread.id));
        let is_awaited = |other: &&Summary| !thread.is_finished() && !is_delivered(other);
        Card {
            thread,
            id: &thread.id,
            name: &thread.name,
            title: &thread.title,
            state: thread.state,
            phase: thread.phase,
            mode: &thread.mode,
            branch: &thread.branch,
            target: &thread.target,
            source: thread.source.as_deref(),
            parent: self.lineage(thread).nth(1).map(|parent| parent.name.as_str()),
            after: after.clone().map(|other| other.name.as_str()).collect(),
            waits_for: after.filter(is_awaited).map(|other| other.name.as_str()).collect(),
            tasks,
            question: thread.questions.first().map(|question| &question.code),
            reason: thread.reason,
        }
    }
}

impl Card<'_> {
    /// Where it stands, in a few words each, the most telling first.
    pub fn notes(&self) -> Vec<String> {
        let thread = self.thread;
        let mut notes = Vec::from_iter(self.question.map(ToString::to_string));
        notes.extend(self.tasks.map(|tasks| tasks.to_string()));
        notes.extend(thread.part.map(|(number, parts)| format!("part {number}/{parts}")));
        notes.push(match (thread.state, &thread.hold) {
            (State::Held, Some(Hold::Behind { .. })) if self.tasks.is_some() => return notes,
            _ if let Some(what) = &thread.awaits => format!("waits for {what}"),
            _ if !self.waits_for.is_empty() => format!("after {}", self.waits_for.join(", ")),
            (State::Held, Some(Hold::Behind { thread })) => format!("behind {thread}"),
            (State::Running | State::Waiting, _) => thread.phase.to_string(),
            (State::Shipped | State::Done, _) if thread.landed.is_some() => format!("on {}", thread.target),
            (state, _) => thread.reason.map_or_else(|| state.to_string(), |reason| reason.to_string()),
        });
        notes.extend(
            (thread.fix_rounds > 0 && !thread.is_finished())
                .then(|| format!("fix {}/{ATTEMPTS}", thread.fix_rounds)),
        );
        notes
    }
}
