//! All that passes between the screen and the world: messages come in, and jobs go out.

use std::{path::PathBuf, sync::Arc};

use super::{View, page::Item, theme::Theme};
use crate::app::{
    Overview, checkout,
    roadmap::{Network, Roadmap},
    workflows::MODES,
};
use crate::model::{
    Activity, AgentPhase, Commit, Entry, Fault, Question, Report, Result, Summary, Thread, ThreadId, Workflow,
};

#[derive(Debug, Clone, PartialEq)]
pub struct Project {
    pub root: PathBuf,
    pub name: String,
    pub threads: Vec<Summary>,
    /// Threads should be moving, but their pool has died.
    pub stalled: bool,
}

/// Whole lines of a live output file.
#[derive(Debug, Default)]
pub struct OutputLines {
    pub bytes: Vec<u8>,
    /// Lines before these were passed over.
    pub is_cut: bool,
}

impl OutputLines {
    /// Keeps the last `count` lines, and gives those before them, if there are any.
    pub fn keep_last(&mut self, count: usize) -> Option<Self> {
        let mut ends = self.bytes.iter().enumerate().rev().filter(|(_, byte)| **byte == b'\n');
        let (end, _) = ends.nth(count)?;
        let last = Self { bytes: self.bytes.split_off(end + 1), is_cut: false };
        Some(std::mem::replace(self, last))
    }

    /// A line that a crash cut short is passed over.
    pub fn activities(&self) -> Vec<Activity> {
        let text = "earlier output is left out here; `ork thread log` prints all of it".into();
        let lines = self.bytes.split_inclusive(|byte| *byte == b'\n');
        let notice = self.is_cut.then_some(Activity::Notice { text });
        notice.into_iter().chain(lines.filter_map(|line| serde_json::from_slice(line).ok())).collect()
    }
}

/// What the composer offers. It is read each time that the composer opens, and for a first run.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Offer {
    /// Earlier requests, the latest first.
    pub history: Vec<String>,
    /// The modes among them.
    pub workflows: Vec<Workflow>,
    pub default_mode: String,
    /// Each name with a line about it.
    pub squads: Vec<(String, String)>,
}

impl Offer {
    pub(super) fn workflow(&self, name: &str) -> Option<&Workflow> {
        self.workflows.iter().find(|workflow| workflow.name.eq_ignore_ascii_case(name))
    }

    pub(super) fn modes(&self) -> impl Iterator<Item = &Workflow> {
        MODES.into_iter().filter_map(|mode| self.workflow(mode))
    }
}

/// What the composer adds to a request.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Options {
    pub attachments: Vec<PathBuf>,
    /// It takes the place of a tag, and of the default mode.
    pub workflow: Option<String>,
    pub squad: Option<String>,
    pub shared: bool,
}

#[derive(Debug)]
pub enum Message {
    Input(crossterm::event::Event),
    Project(Project),
    /// A project that is known, with only those of its threads that are new or have changed.
    Changes(Project),
    /// It costs git commands, so it arrives after the threads.
    Overview(PathBuf, Box<Overview>),
    Thread(Arc<Thread>),
    Ledger(ThreadId, Vec<Entry>),
    /// With `fresh`, the activities replace all earlier ones.
    Output {
        thread: ThreadId,
        fresh: bool,
        activities: Vec<Activity>,
        /// What came before them, which is parsed only if the owner reads back.
        earlier: Option<OutputLines>,
    },
    Diff(ThreadId, DiffKind, Result<Vec<Item>>),
    Offer(Offer),
    /// There is no network unless this machine has joined.
    Roadmap(PathBuf, Result<Roadmap>, Option<Box<Result<Network>>>),
    Checkout(PathBuf, Result<Box<checkout::Status>>),
    Theme(Box<Theme>),
    Done(Order, Result<()>),
    /// A thread that an order opened, and what the owner may not expect of it.
    Started(ThreadId, Vec<String>),
    Edited(Editing, Result<String>),
    Failed(Fault),
}

#[derive(Debug, Clone, PartialEq)]
pub enum Job {
    /// Keep this fresh from now on.
    Look(Sight),
    Diff(PathBuf, ThreadId, DiffKind),
    Offer(PathBuf),
    Reread(PathBuf),
    Theme(String),
    Order(PathBuf, Order),
    /// Hand the terminal to the user's editor.
    Edit(Editing, String),
    /// Hand the terminal to an ork command. With `linger`, its output stays until a key is pressed.
    Run {
        root: PathBuf,
        args: Vec<String>,
        linger: bool,
    },
    Copy(String),
    Notify(String),
    Suspend,
    Quit,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DiffKind {
    /// What an approval covers.
    Committed,
    /// That, and then what the workspace holds beyond it.
    Working,
    /// The working diff that is on screen, which may have changed.
    Update,
}

/// What is on screen.
#[derive(Debug, Clone, PartialEq)]
pub struct Sight {
    pub root: PathBuf,
    pub thread: Option<ThreadId>,
    pub ledger: bool,
    pub view: View,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Editing {
    /// The text that is being typed.
    Prompt,
    Report(ThreadId, AgentPhase),
}

/// A change that the owner asks for.
#[derive(Debug, Clone, PartialEq)]
pub enum Order {
    Start {
        request: String,
        /// The roadmap item that it is about.
        item: Option<String>,
        options: Options,
    },
    Say(Vec<ThreadId>, String),
    Answer(Vec<Reply>),
    Each(Verb, Vec<ThreadId>),
    /// Each thread with the commit that the owner saw.
    Ship(Vec<(ThreadId, Commit)>),
    Revise(ThreadId, AgentPhase, Box<Report>),
    /// Start a pool in place of one that died, for these threads.
    Wake(Vec<ThreadId>),
    /// The integration branch into the base.
    Merge,
    Init,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verb {
    Pause,
    Resume,
    Retry,
    Verify,
    Drop,
    Restore,
    Archive,
    Unarchive,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Reply {
    pub root: PathBuf,
    pub question: Question,
    pub option: Option<char>,
    pub text: Option<String>,
}
