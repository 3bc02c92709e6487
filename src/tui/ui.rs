//! The state of the screen. It takes messages and leaves jobs, and does no IO and reads no clock.

use std::{collections::HashMap, path::Path};

use chrono::{DurationRound, TimeDelta};
use ratatui::{
    Frame,
    layout::Rect,
    style::{Color, Style},
};

use super::{
    canvas::{Canvas, Target},
    home::{self, Home, Pane, Tab, View},
    inbox::Inbox,
    keys::{Key, Keymap},
    message::{Editing, Job, Message, Offer, Options, Order, Project, Sight, Verb},
    popups::{Popup, Purpose},
    theme::Theme,
};
use crate::{
    app::Overview,
    model::{Fault, Result, Summary, ThreadId, Time, Zone, text::count},
};

/// What the screen is given before it starts.
pub struct Outfit {
    pub theme: Theme,
    pub keymap: Keymap,
    pub themes: Vec<String>,
    /// Defines ork's commands, which only the palette needs.
    pub commands: fn() -> clap::Command,
    pub zone: Zone,
}

pub(super) enum Notice {
    Brief(String, Time),
    /// It stays until a key is pressed.
    Failed(Fault),
}

pub struct Ui {
    pub(super) outfit: Outfit,
    pub(super) now: Time,
    /// The one on screen is the first.
    pub(super) projects: Vec<Project>,
    pub(super) overview: Option<Overview>,
    pub(super) home: Home,
    pub(super) inbox: Inbox,
    pub(super) popups: Vec<Popup>,
    /// Text that was typed and not sent.
    pub(super) drafts: HashMap<Purpose, String>,
    pub(super) options: Options,
    pub(super) offer: Offer,
    pub(super) notice: Option<Notice>,
    pub(super) last_fault: Option<Fault>,
    pub(super) undo: Vec<Order>,
    /// The start of a sequence of keys.
    pub(super) pressed: Vec<Key>,
    pub(super) targets: Vec<(Rect, Target)>,
    pub(super) jobs: Vec<Job>,
    sight: Option<Sight>,
    ticking: bool,
}

impl Ui {
    const NOTICE_TIME: TimeDelta = TimeDelta::seconds(5);

    pub fn new(outfit: Outfit, project: Project, now: Time) -> Self {
        let mut ui = Self {
            outfit,
            now,
            projects: vec![project],
            overview: None,
            home: Home::default(),
            inbox: Inbox::default(),
            popups: Vec::new(),
            drafts: HashMap::new(),
            options: Options::default(),
            offer: Offer::default(),
            notice: None,
            last_fault: None,
            undo: Vec::new(),
            pressed: Vec::new(),
            targets: Vec::new(),
            jobs: Vec::new(),
            sight: None,
            ticking: false,
        };
        ui.inbox.update(&ui.projects, Time::MIN_UTC);
        ui.settle();
        ui
    }

    pub(super) fn project(&self) -> &Project {
        &self.projects[0]
    }

    pub(super) fn summary(&self, id: &ThreadId) -> Option<&Summary> {
        self.project().threads.iter().find(|thread| thread.id == *id)
    }

    pub(super) fn selected(&self) -> Option<&Summary> {
        self.summary(self.home.list.selected.as_ref()?)
    }

    /// A thread's name, or how many threads there are.
    pub(super) fn names(&self, threads: &[ThreadId]) -> String {
        let only = if let [only] = threads { self.summary(only) } else { None };
        only.map_or_else(|| count(threads.len(), "thread"), |thread| thread.name.clone())
    }

    pub fn take_jobs(&mut self) -> Vec<Job> {
        std::mem::take(&mut self.jobs)
    }

    pub(super) fn order(&mut self, order: Order) {
        self.jobs.push(Job::Order(self.project().root.clone(), order));
    }

    pub(super) fn tell(&mut self, news: impl Into<String>) {
        self.notice = Some(Notice::Brief(news.into(), self.now + Self::NOTICE_TIME));
    }

    pub(super) fn fail(&mut self, fault: Fault) {
        self.last_fault = Some(fault.clone());
        self.notice = Some(Notice::Failed(fault));
    }

    /// For the terminal's window.
    pub fn title(&self) -> String {
        match self.inbox.open.len() {
            0 => format!("ork · {}", self.project().name),
            open => format!("({open}) ork · {}", self.project().name),
        }
    }

    /// When the screen would next look different, if no message came.
    pub fn next_change(&self) -> Time {
        let unit = if self.ticking { TimeDelta::seconds(1) } else { TimeDelta::minutes(1) };
        let tick = self.now.duration_trunc(unit).unwrap_or(self.now) + unit;
        if let Some(Notice::Brief(_, until)) = self.notice { tick.min(until) } else { tick }
    }

    pub fn update(&mut self, message: Message, now: Time) {
        self.now = now;
        let zone = self.outfit.zone;
        match message {
            Message::Input(event) => self.input(event),
            Message::Project(project) => self.take_project(project),
            Message::Changes(changes) => self.take_changes(changes),
            Message::Overview(root, overview) if root == self.project().root => self.take_overview(*overview),
            Message::Thread(thread) => self.home.detail.take_thread(thread),
            Message::Ledger(thread, entries) => self.home.detail.take_ledger(&thread, &entries, zone),
            Message::Output { thread, fresh, activities, earlier } => {
                self.home.detail.take_output(&thread, fresh, earlier, activities, zone);
            }
            Message::Diff(thread, kind, items) => self.take_diff(&thread, kind, items),
            Message::Offer(offer) => {
                self.offer = offer;
                // A list that was opened before its entries had been read.
                if let Some(Popup::Picker(picker)) = self.popups.last_mut() {
                    picker.take_offer(&self.offer);
                }
            }
            Message::Roadmap(root, roadmap, network) if root == self.project().root => {
                self.home.roadmap.take(roadmap, network.map(|network| *network));
            }
            Message::Checkout(root, status) if root == self.project().root => {
                self.home.checkout.status = Some(status.map(|status| *status));
            }
            Message::Overview(..) | Message::Roadmap(..) | Message::Checkout(..) => {}
            Message::Theme(theme) => self.outfit.theme = *theme,
            Message::Done(order, Ok(())) => self.succeeded(order),
            Message::Done(order, Err(fault)) => self.refused(order, fault),
            Message::Started(thread, notes) => {
                if !self.home.view.shows_threads() {
                    self.home.show(View::Threads);
                }
                self.home.list.reveal(thread);
                notes.into_iter().for_each(|note| self.tell(format!("Started, but {note}")));
            }
            Message::Edited(editing, text) => self.edited(editing, text),
            Message::Failed(fault) => self.fail(fault),
        }
        self.settle();
    }

    fn take_overview(&mut self, overview: Overview) {
        self.outfit.zone = overview.zone;
        let is_news = self.overview.as_ref().is_none_or(|known| known.problem != overview.problem);
        overview.problem.iter().filter(|_| is_news).for_each(|problem| self.fail(problem.clone()));
        self.overview = Some(overview);
        if self.project().threads.is_empty() {
            self.jobs.push(Job::Offer(self.project().root.clone()));
        }
    }

    fn take_project(&mut self, project: Project) {
        match self.projects.iter_mut().find(|known| known.root == project.root) {
            Some(known) => {
                *known = project;
                self.notice_changes();
            }
            // What a project held before it was first read is not news.
            None => {
                self.projects.push(project);
                self.inbox.update(&self.projects, self.now);
            }
        }
    }

    fn take_changes(&mut self, changes: Project) {
        let Some(known) = self.projects.iter_mut().find(|known| known.root == changes.root) else { return };
        known.stalled = changes.stalled;
        for thread in changes.threads {
            match known.threads.iter_mut().rfind(|old| old.id == thread.id) {
                Some(old) => *old = thread,
                None => known.threads.push(thread),
            }
        }
        self.notice_changes();
    }

    fn notice_changes(&mut self) {
        self.home.list.outdate();
        if let Some(new) = self.inbox.update(&self.projects, self.now) {
            self.jobs.push(Job::Notify(format!("{}: {}", new.thread_name, new.ask.text)));
        }
    }

    pub(super) fn switch_to(&mut self, root: &Path) {
        if let Some(index @ 1..) = self.projects.iter().position(|project| project.root == root) {
            self.projects[..=index].rotate_right(1);
            self.home = Home { comments: std::mem::take(&mut self.home.comments), ..Home::default() };
            self.overview = None;
            self.undo.clear();
            self.offer = Offer::default();
            self.options =
                Options { attachments: std::mem::take(&mut self.options.attachments), ..Options::default() };
        }
    }

    /// Keeps the selection on a listed thread, and asks for whatever has come into view.
    fn settle(&mut self) {
        let project = &self.projects[0];
        self.home.list.settle(&project.threads, self.now, self.outfit.zone);
        let sight = self.home.sight(project, self.popups.is_empty(), &mut self.jobs);
        let is_in_output =
            (self.home.view, self.home.focus, self.home.tab) == (View::Threads, Pane::Main, Tab::Output);
        self.home.detail.output.settle(is_in_output, self.outfit.zone);
        if self.sight.as_ref() != Some(&sight) {
            self.sight = Some(sight.clone());
            self.jobs.push(Job::Look(sight));
        }
    }

    fn succeeded(&mut self, order: Order) {
        let news = match &order {
            Order::Start { .. } => "Started".to_owned(),
            Order::Say(threads, _) => format!("Sent to {}", self.names(threads)),
            Order::Answer(replies) => format!("Sent {}", count(replies.len(), "answer")),
            Order::Ship(threads) => format!("Queued {} to ship", count(threads.len(), "thread")),
            Order::Revise(thread, phase, _) => {
                self.drafts.remove(&Purpose::Revision(thread.clone()));
                format!("Your {phase} takes the place of the agent's")
            }
            Order::Merge => "Merging".to_owned(),
            Order::Wake(_) => "The pool runs again".to_owned(),
            Order::Init => "Wrote orkastery.yaml. Look it over, then commit it with AGENTS.md".to_owned(),
            Order::Each(verb, threads) => {
                let (done, inverse) = match verb {
                    Verb::Pause => ("Paused", None),
                    Verb::Resume => ("Resumed", None),
                    Verb::Retry => ("Retrying", None),
                    Verb::Verify => ("Verifying", None),
                    Verb::Drop => ("Dropped", Some(Verb::Restore)),
                    Verb::Restore => ("Restored", None),
                    Verb::Archive => ("Archived", Some(Verb::Unarchive)),
                    Verb::Unarchive => ("Brought back", None),
                };
                self.undo.extend(inverse.map(|verb| Order::Each(verb, threads.clone())));
                let key = inverse.and_then(|_| self.key_for(super::keys::Action::Undo));
                let undo = key.map_or_default(|key| format!(" · {key} undoes it"));
                format!("{done} {}{undo}", self.names(threads))
            }
        };
        if !matches!(self.notice, Some(Notice::Failed(_))) {
            self.tell(news);
        }
    }

    /// Whatever was typed for a refused order is there again the next time.
    fn refused(&mut self, order: Order, fault: Fault) {
        match order {
            Order::Start { request, item, options } => {
                self.drafts.insert(Purpose::Start(item), request);
                self.options = options;
            }
            Order::Say(threads, text) => drop(self.drafts.insert(Purpose::Say(threads), text)),
            Order::Answer(replies) => self.inbox.unsent = replies,
            _ => {}
        }
        self.fail(fault);
    }

    fn edited(&mut self, editing: Editing, text: Result<String>) {
        match (editing, text, self.popups.last_mut()) {
            (_, Err(fault), _) => self.fail(fault),
            (Editing::Prompt, Ok(text), Some(Popup::Prompt(prompt))) => prompt.set_text(text.trim_end()),
            (Editing::Prompt, ..) => {}
            (Editing::Report(thread, phase), Ok(text), _) => self.revise(thread, phase, text),
        }
    }

    pub fn draw(&mut self, frame: &mut Frame, now: Time) {
        self.now = now;
        self.notice.take_if(|notice| matches!(notice, Notice::Brief(_, until) if *until <= now));
        let (theme, keymap) = (self.outfit.theme.clone(), self.outfit.keymap.clone());
        let buffer = frame.buffer_mut();
        // A frame starts in the terminal's own colours.
        if theme.canvas != Style::new().fg(Color::Reset).bg(Color::Reset) {
            buffer.set_style(buffer.area, theme.canvas);
        }
        let mut canvas = Canvas {
            buffer,
            theme: &theme,
            keymap: &keymap,
            now,
            targets: Vec::new(),
            ticking: false,
            cursor: None,
        };
        home::draw(self, &mut canvas);
        if let Some(mut popup) = self.popups.pop() {
            popup.draw(self, &mut canvas);
            self.popups.push(popup);
        }
        home::draw_footer(self, &mut canvas);
        (self.targets, self.ticking) = (canvas.targets, canvas.ticking);
        if let Some(cursor) = canvas.cursor {
            frame.set_cursor_position(cursor);
        }
    }
}
