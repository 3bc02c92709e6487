//! Who is at work in the checkout and what they are doing, and the journal's events.

use std::{collections::BTreeSet, ops::Range, time::Duration};

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use crate::{
    config::Shared,
    git::Blob,
    model::{Commit, ThreadId, Time},
};

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Author {
    Person,
    Thread(ThreadId),
    /// A session that a person started, by its name.
    Session(String),
    /// The unclaimed change with this number.
    Nobody(u32),
}

impl Author {
    pub fn thread(&self) -> Option<&ThreadId> {
        if let Self::Thread(id) = self { Some(id) } else { None }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Floor {
    pub rules: Rules,
    /// The commit that the weaves are based on. Absent until the checkout is first shared.
    pub head: Option<Commit>,
    /// Recorded before ork moves the branch, and until the files have followed.
    pub moving: Option<Move>,
    pub members: Vec<Member>,
    pub calls: Vec<Call>,
    pub doubts: Vec<Doubt>,
    pub doubts_raised: u32,
    pub failures: Vec<Failure>,
    pub halt: Option<Halt>,
    /// When the watcher last saw the person save.
    pub person_saved: Option<Time>,
    /// Files that changed while no watcher ran, and that it has yet to tell of.
    pub missed: usize,
    pub watcher_note: Option<String>,
    pub changes: u64,
}

/// Copied from the manifest, so that the gate need not read that.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Rules {
    pub margin: usize,
    pub idle: Duration,
}

impl From<&Shared> for Rules {
    fn from(shared: &Shared) -> Self {
        Self { margin: shared.margin, idle: shared.idle }
    }
}

impl Default for Rules {
    fn default() -> Self {
        Self::from(&Shared::default())
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Move {
    pub to: Commit,
    /// Those whose published work the commit has.
    pub landing: Vec<Author>,
    /// The one whose lines get conflict markers, and so are never in the way.
    pub resolver: Option<Author>,
}

/// A thread or a session.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Member {
    pub author: Author,
    pub name: String,
    pub intent: String,
    pub seen: Time,
    /// It has not given the checkout up. A session that falls idle does that too.
    pub open: bool,
    /// The thread that a session's lines were published as, and that its further edits go to.
    pub works_for: Option<ThreadId>,
    /// The last commit that publishing put on its branch.
    pub published: Option<Commit>,
}

/// A tool call that has passed the gate and has not ended.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub id: String,
    /// Who made the call, which may be a session that works for `author`.
    pub caller: Author,
    pub author: Author,
    pub since: Time,
    /// The process that runs a thread's agent. A call without one lapses after a time.
    pub process: Option<u32>,
    pub reservations: Vec<Reservation>,
    /// The paths, folders and patterns that a command says it writes.
    pub targets: Vec<String>,
    /// It may write anywhere.
    pub opaque: bool,
    /// The file names in the text of such a command. Absent where nothing tells one file from another: it says that
    /// it rewrites files and not which, or it is a whole run with no hooks.
    pub mentions: Option<BTreeSet<String>>,
    /// Its end is being reported right now.
    #[serde(skip)]
    pub is_ending: bool,
}

/// The lines of one file that an edit is about to change.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Reservation {
    pub path: String,
    pub spans: Vec<Range<usize>>,
    /// Absent where the tool's result cannot be foreseen.
    pub outcome: Option<Outcome>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    /// The digest of the file afterwards.
    pub content: String,
    /// A hash of each line that it adds.
    pub added: BTreeSet<u64>,
}

/// An unclaimed change.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Doubt {
    pub number: u32,
    pub suspects: BTreeSet<Author>,
    /// The session's call that made it, if that turns out to have been running.
    pub awaits: Option<String>,
}

/// A change that the journal does not have.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub path: String,
    pub why: String,
    pub suspects: BTreeSet<Author>,
}

/// The line is stopped.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Halt {
    pub command: String,
    pub owner: Author,
    pub reporter: Author,
    pub since: Time,
}

/// An event of the journal.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "event", content = "data")]
pub enum Entry {
    #[serde(rename = "checkout.changed")]
    Changed {
        path: String,
        by: BTreeSet<Author>,
        before: Option<Blob>,
        after: Option<Blob>,
        /// The path that a renamed file had.
        #[serde(skip_serializing_if = "Option::is_none")]
        from: Option<String>,
    },
    #[serde(rename = "checkout.moved")]
    Moved { head: Commit },
    #[serde(rename = "checkout.denied")]
    Denied { to: Author, why: String },
    #[serde(rename = "checkout.arbitrated")]
    Arbitrated { to: Author, allowed: bool, why: String },
    #[serde(rename = "checkout.failed")]
    Failed { path: String, why: String },
    #[serde(rename = "checkout.caught-up")]
    CaughtUp { files: usize },
    #[serde(rename = "checkout.credited")]
    Credited { from: Author, to: Author },
    #[serde(rename = "checkout.released")]
    Released { by: Author },
    #[serde(rename = "checkout.published")]
    Published { by: Author, commit: Commit },
    #[serde(rename = "checkout.stopped")]
    Stopped(Halt),
    #[serde(rename = "checkout.restarted")]
    Restarted { why: String },
}

impl Floor {
    pub fn idle(&self) -> TimeDelta {
        TimeDelta::from_std(self.rules.idle).unwrap_or(TimeDelta::MAX)
    }

    pub fn member(&self, author: &Author) -> Option<&Member> {
        self.members.iter().find(|member| member.author == *author)
    }

    pub fn member_mut(&mut self, author: &Author) -> Option<&mut Member> {
        self.members.iter_mut().find(|member| member.author == *author)
    }

    pub fn is_present(&self, member: &Member, now: Time) -> bool {
        member.open && (member.author.thread().is_some() || now - member.seen < self.idle())
    }

    /// Whether anyone but the person is at work, so that saves must be watched.
    pub fn is_shared(&self, now: Time) -> bool {
        self.members.iter().any(|member| self.is_present(member, now))
    }

    /// What commands take and show.
    pub fn name(&self, author: &Author) -> String {
        match (author, self.member(author)) {
            (_, Some(member)) => member.name.clone(),
            (Author::Person, _) => "me".into(),
            (Author::Nobody(number), _) => format!("nobody-{number}"),
            (Author::Thread(id), _) => id.to_string(),
            (Author::Session(name), _) => name.clone(),
        }
    }

    /// The name in a sentence.
    pub fn title(&self, author: &Author) -> String {
        let name = self.name(author);
        match author {
            Author::Person => "the owner".into(),
            Author::Thread(_) => format!("thread {name}"),
            Author::Session(_) => format!("session {name}"),
            Author::Nobody(_) => format!("the unclaimed change {name}"),
        }
    }

    pub fn intent(&self, author: &Author) -> String {
        match author {
            Author::Person => "edits by hand".into(),
            _ => self.member(author).map_or_default(|member| member.intent.clone()),
        }
    }

    /// Whether `other` is an unclaimed change that may be the author's own.
    pub fn suspects(&self, other: &Author, author: &Author) -> bool {
        self.doubts
            .iter()
            .any(|doubt| *other == Author::Nobody(doubt.number) && doubt.suspects.contains(author))
    }
}
