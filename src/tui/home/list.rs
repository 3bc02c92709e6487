//! The list of threads, grouped by what they need.

use std::{
    cell::LazyCell,
    cmp::Reverse,
    collections::{BTreeSet, HashSet},
};

use chrono::NaiveDate;
use ratatui::layout::Rect;

use super::Pane;
use crate::{
    model::{Hold, State, Summary, ThreadId, Time, Zone, board::Kin, wording},
    tui::{
        Ui,
        canvas::{Canvas, Target, padded, scrolled, stepped},
        keys::{Action, Section},
        page,
        text::{self, Spans},
        theme::Role,
    },
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
enum Group {
    #[strum(serialize = "NEEDS YOU")]
    NeedsYou,
    #[strum(serialize = "RUNNING")]
    Running,
    #[strum(serialize = "HELD")]
    Held,
    #[strum(serialize = "DONE TODAY")]
    Today,
    #[strum(serialize = "EARLIER")]
    Earlier,
    #[strum(serialize = "ARCHIVED")]
    Archived,
}

struct Row {
    group: Group,
    id: ThreadId,
    /// Its place among the project's threads.
    index: usize,
}

#[derive(Default)]
pub struct List {
    pub selected: Option<ThreadId>,
    pub marked: BTreeSet<ThreadId>,
    pub filter: String,
    pub show_archived: bool,
    rows: Vec<Row>,
    /// The filter, the choice about archived threads and the day for which the rows hold.
    listed_for: Option<(String, bool, NaiveDate)>,
    offset: usize,
    height: u16,
}

pub fn state_mark(state: State) -> (Role, &'static str) {
    match state {
        State::Blocked => (Role::Bad, "!"),
        State::Waiting => (Role::Attention, "?"),
        State::Running => (Role::Running, "●"),
        State::Queued => (Role::Running, "○"),
        State::Held => (Role::Muted, "◷"),
        State::Paused => (Role::Muted, "="),
        State::New => (Role::Muted, "+"),
        State::Shipped | State::Done => (Role::Good, "✓"),
        State::Dropped => (Role::Muted, "×"),
    }
}

impl List {
    /// The threads have changed.
    pub fn outdate(&mut self) {
        self.listed_for = None;
    }

    /// The selection stays on its thread, or in its place if that is gone.
    pub fn settle(&mut self, threads: &[Summary], now: Time, zone: Zone) {
        let before = self.position();
        let wanted = Some((self.filter.clone(), self.show_archived, zone.local(now).date()));
        if self.listed_for != wanted {
            self.listed_for = wanted;
            self.list(threads, now, zone);
        }
        if self.position().is_none() {
            let near = self.rows.get(before.unwrap_or(0)).or(self.rows.last());
            self.selected = near.map(|row| row.id.clone());
        }
    }

    fn list<'a>(&mut self, threads: &'a [Summary], now: Time, zone: Zone) {
        let day = |time: Time| zone.local(time).date();
        let group = |thread: &Summary| match thread.state {
            State::Blocked | State::Waiting => Group::NeedsYou,
            _ if thread.archived => Group::Archived,
            State::Running | State::Queued => Group::Running,
            State::Held | State::Paused | State::New => Group::Held,
            _ if day(thread.updated_at) == day(now) => Group::Today,
            _ => Group::Earlier,
        };
        let filter = self.filter.to_lowercase();
        let kin = LazyCell::new(|| Kin::of(threads));
        let matches = |thread: &'a Summary| {
            let Summary { title, state, phase, mode, .. } = thread;
            // A thread's name finds its tasks too.
            let names: Vec<_> = kin.lineage(thread).map(|kin| kin.name.as_str()).collect();
            let words = format!("{} {title} {state} {phase} #{mode}", names.join(" ")).to_lowercase();
            filter.split_whitespace().all(|word| words.contains(word))
        };
        let rows = threads.iter().enumerate().filter(|(_, thread)| filter.is_empty() || matches(thread));
        self.rows =
            rows.map(|(index, thread)| Row { group: group(thread), id: thread.id.clone(), index }).collect();
        self.rows.retain(|row| self.show_archived || row.group != Group::Archived);
        // Open threads keep the order in which they began, so that rows do not jump as they work.
        self.rows.sort_by_key(|row| {
            let thread = &threads[row.index];
            (row.group, Reverse(thread.is_finished().then_some(thread.updated_at)), thread.opened_at)
        });
        // An action must never reach a thread that is out of sight.
        let listed: HashSet<_> = self.rows.iter().map(|row| &row.id).collect();
        self.marked.retain(|id| listed.contains(id));
    }

    pub fn reveal(&mut self, thread: ThreadId) {
        self.selected = Some(thread);
        self.filter.clear();
    }

    fn position(&self) -> Option<usize> {
        self.rows.iter().position(|row| Some(&row.id) == self.selected.as_ref())
    }

    pub fn step(&mut self, action: Action) -> bool {
        let index = stepped(self.position().unwrap_or(0), action, self.rows.len(), self.height.into());
        if let Some(row) = index.and_then(|index| self.rows.get(index)) {
            self.selected = Some(row.id.clone());
        }
        index.is_some()
    }

    pub fn listed(&self) -> impl Iterator<Item = &ThreadId> {
        self.rows.iter().map(|row| &row.id)
    }

    /// Says whether there was a thread to mark.
    pub fn toggle_mark(&mut self) -> bool {
        self.selected
            .as_ref()
            .is_some_and(|thread| self.marked.remove(thread) || self.marked.insert(thread.clone()))
    }

    /// Says whether the action was one of the list's.
    pub fn act(&mut self, action: Action) -> bool {
        match action {
            Action::Mark => drop(self.toggle_mark() && self.step(Action::Down)),
            Action::MarkAll | Action::Back if !self.marked.is_empty() => self.marked.clear(),
            Action::MarkAll => self.marked = self.rows.iter().map(|row| row.id.clone()).collect(),
            Action::Back if !self.filter.is_empty() => self.filter.clear(),
            _ => return self.step(action),
        }
        true
    }
}

pub fn draw(ui: &mut Ui, canvas: &mut Canvas, area: Rect) {
    let (list, threads) = (&mut ui.home.list, &ui.projects[0].threads);
    let mut title = vec![canvas.span(Role::Title, "Threads")];
    title.extend(
        (!list.filter.is_empty()).then(|| canvas.span(Role::Attention, format!(" /{}", list.filter))),
    );
    let tally = match list.marked.len() {
        0 if list.rows.len() == threads.len() => canvas.span(Role::Muted, threads.len().to_string()),
        0 => canvas.span(Role::Muted, format!("{} of {}", list.rows.len(), threads.len())),
        marked => canvas.span(Role::Attention, format!("{marked} marked")),
    };
    let inside =
        canvas.frame(area, title, vec![tally], ui.home.focus == Pane::Threads && ui.popups.is_empty());
    canvas.targets.push((area, Target::Pane(Pane::Threads)));
    if list.rows.is_empty() {
        let (what, action, cure) = match list.filter.is_empty() {
            true => ("All are archived.", Action::ShowArchived, "shows them"),
            false => ("No thread matches.", Action::Back, "clears the filter"),
        };
        let lines = vec![
            canvas.span(Role::Muted, what).into(),
            canvas.hint(Section::Home.stack(), action, cure).into(),
        ];
        return canvas.lines(padded(inside), lines);
    }

    enum Line<'a> {
        Gap,
        Head(Group),
        Thread(&'a Summary),
    }
    let groups = list.rows.chunk_by(|a, b| a.group == b.group);
    let is_roomy = list.rows.len() + 2 * groups.clone().count() <= usize::from(inside.height) + 1;
    let mut lines = Vec::new();
    for group in groups {
        lines.extend((is_roomy && !lines.is_empty()).then_some(Line::Gap));
        lines.push(Line::Head(group[0].group));
        lines.extend(group.iter().map(|row| Line::Thread(&threads[row.index])));
    }
    let is_selected =
        |line: &Line| matches!(line, Line::Thread(thread) if Some(&thread.id) == list.selected.as_ref());
    let selected = lines.iter().position(is_selected).unwrap_or(0);
    // The row above stays in view too, since it may be the group's head.
    let offset = scrolled(list.offset.min(selected.saturating_sub(1)), selected, lines.len(), inside.height);
    for (line, row) in lines[offset..].iter().zip(inside.rows()) {
        match line {
            Line::Gap => {}
            Line::Head(group) => {
                let role = if *group == Group::NeedsYou { Role::Attention } else { Role::Muted };
                canvas.line(padded(row), canvas.span(role, group.to_string()).into());
            }
            Line::Thread(thread) => {
                draw_row(canvas, padded(row), thread, list.marked.contains(&thread.id), ui.outfit.zone);
                canvas.targets.push((row, Target::Thread(thread.id.clone())));
            }
        }
        if is_selected(line) {
            canvas.select(row);
        }
    }
    (list.offset, list.height) = (offset, inside.height);
}

fn draw_row(canvas: &mut Canvas, row: Rect, thread: &Summary, marked: bool, zone: Zone) {
    let (role, mark) = state_mark(thread.state);
    let mark =
        if marked { canvas.span(Role::Attention, "■ ") } else { canvas.span(role, format!("{mark} ")) };
    let name =
        canvas.span(if thread.state == State::Dropped { Role::Muted } else { Role::Text }, &thread.name);
    let mut left = vec![mark, name];
    let mut right: Spans = Vec::new();
    if row.width >= 90 {
        left[1] = text::cell(left[1].clone(), 34);
        left.push(canvas.span(Role::Muted, &thread.title));
    }
    if row.width >= 46 {
        right.extend(page::stat(thread.stat.added, thread.stat.removed, canvas.theme));
        right.push(text::blank(2));
    }
    let since = match thread.questions.first() {
        Some(question) => question.since,
        None => thread.running.as_ref().map_or(thread.updated_at, |running| running.since),
    };
    let status = match (thread.state, &thread.hold, thread.index) {
        (State::Held, Some(Hold::Until { time, .. }), _) => {
            format!("→ {}", wording::clock(*time, canvas.now, zone))
        }
        (State::Done | State::Shipped, _, Some(index)) => format!("{index:.1}"),
        (State::Running | State::Waiting | State::Blocked, ..) => {
            format!("{:5} {:>3}", thread.phase.to_string(), canvas.age(since))
        }
        (state, ..) => state.to_string(),
    };
    right.push(canvas.span(Role::Muted, if row.width >= 46 { format!("{status:>9}") } else { status }));
    canvas.spread(row, left, right);
}
