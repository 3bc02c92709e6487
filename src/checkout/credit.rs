//! Decides who made a change that has appeared on disk. What cannot be told apart is not guessed.

use std::{
    collections::BTreeSet,
    hash::{DefaultHasher, Hash, Hasher},
};

use chrono::TimeDelta;

use super::{
    floor::{Author, Call, Floor, Reservation},
    lines::{self, Hunk, Text},
    shell,
};
use crate::model::Time;

/// For this long after a save, the person may be the one who changes a file while a command runs.
const PERSON_AROUND: TimeDelta = TimeDelta::minutes(10);
/// A session's call that never reported its end is given up after this.
const CALL_LIMIT: TimeDelta = TimeDelta::minutes(15);
/// For this long after the gate, a tool may be between reading its file and writing it.
const WRITING: TimeDelta = TimeDelta::seconds(5);

/// The clock of a file's times may lag by this much.
const CLOCK_SLACK: TimeDelta = TimeDelta::milliseconds(20);

/// One changed file.
pub struct Change<'a> {
    pub path: &'a str,
    /// The digest of what is on disk.
    pub content: &'a str,
    pub old: &'a [Text],
    pub new: &'a [Text],
}

/// Tools differ in what they do to line ends and trailing blanks.
pub fn hash(text: &Text) -> u64 {
    let mut hasher = DefaultHasher::new();
    text.bytes().trim_ascii().hash(&mut hasher);
    hasher.finish()
}

impl Call {
    pub fn has_lapsed(&self, now: Time) -> bool {
        self.process.is_none() && now - self.since > CALL_LIMIT
    }

    /// Whether the pool that ran it has died, so that nobody knows when it ended.
    pub fn is_orphan(&self) -> bool {
        let pid = self.process.and_then(|pid| rustix::process::Pid::from_raw(pid.try_into().ok()?));
        pid.is_some_and(|pid| rustix::process::test_kill_process(pid).is_err())
    }

    pub fn reservation(&self, path: &str) -> Option<&Reservation> {
        self.reservations.iter().find(|reservation| reservation.path == path)
    }

    pub fn is_fresh(&self, now: Time) -> bool {
        now - self.since < WRITING
    }

    pub fn is_writing(&self, path: &str, now: Time) -> bool {
        // Claude writes beside the file, and then renames.
        let is_its = |reserved: &Reservation| {
            path.strip_prefix(&reserved.path).is_some_and(|rest| rest.is_empty() || rest.starts_with(".tmp."))
        };
        self.is_fresh(now) && (self.reservations.iter().any(is_its) || self.names(path))
    }

    fn names(&self, path: &str) -> bool {
        self.targets.iter().any(|target| shell::covers(target, path))
    }
}

impl Reservation {
    pub fn is_met_by(&self, content: &str) -> bool {
        self.outcome.as_ref().is_some_and(|outcome| outcome.content == content)
    }

    fn foresaw(&self, change: &Change, hunk: &Hunk) -> bool {
        let (old, new) = (&change.old[hunk.old.clone()], &change.new[hunk.new.clone()]);
        let Some(outcome) = &self.outcome else { return true };
        let is_planned = self.spans.iter().any(|span| lines::contains(span, &hunk.old))
            && new.iter().all(|text| outcome.added.contains(&hash(text)));
        let only_line_ends = old.len() == new.len()
            && old.iter().zip(new).all(|(old, new)| {
                !old.is_mode() && old.bytes().trim_ascii_end() == new.bytes().trim_ascii_end()
            });
        self.is_met_by(change.content) || is_planned || only_line_ends
    }
}

/// Everyone who may have made a change.
pub struct Makers {
    pub suspects: BTreeSet<Author>,
    /// A call whose end would settle it.
    pub awaits: Option<String>,
}

impl Floor {
    pub fn makers(&self, change: &Change, hunk: &Hunk, now: Time) -> Makers {
        let edits = || self.calls.iter().filter_map(|call| Some((call, call.reservation(change.path)?)));
        if let Some((call, _)) = edits().rfind(|(_, reserved)| reserved.foresaw(change, hunk)) {
            return Makers { suspects: [call.author.clone()].into(), awaits: None };
        }
        let touches = |reserved: &Reservation| {
            reserved.spans.iter().any(|span| lines::gap(span, &hunk.old).is_none_or(|gap| gap == 0))
        };
        let mut found = self.makers_of_file(change.path, now);
        for (call, _) in edits().filter(|(_, reserved)| touches(reserved)) {
            found.suspects.insert(call.author.clone());
            found.awaits = None;
        }
        found
    }

    /// Of a change that no edit tool made.
    pub fn makers_of_file(&self, path: &str, now: Time) -> Makers {
        let mut calls: Vec<_> = self.calls.iter().filter(|call| call.names(path)).collect();
        let mut may_be_person = false;
        if calls.is_empty() {
            calls = self.calls.iter().filter(|call| call.opaque).collect();
            may_be_person = calls.is_empty() || self.person_saved.is_some_and(|at| now - at < PERSON_AROUND);
        }
        may_be_person |= calls.iter().any(|call| call.is_orphan());
        let mut suspects: BTreeSet<_> = calls.iter().map(|call| call.author.clone()).collect();
        // No hook tells that the person has refused or interrupted a session's call, so only its end proves it ran.
        let is_proven = calls.iter().any(|call| call.process.is_some() || call.is_ending);
        let awaited = calls.last().filter(|_| !is_proven && !may_be_person && suspects.len() == 1);
        suspects.extend((may_be_person || !is_proven).then_some(Author::Person));
        Makers { suspects, awaits: awaited.map(|call| call.id.clone()) }
    }

    /// Whether a file was last changed before every command that could have changed it began.
    pub fn predates_commands(&self, path: &str, changed: Time) -> bool {
        let mut calls = self.calls.iter().filter(|call| call.opaque || call.names(path)).peekable();
        calls.peek().is_some() && calls.all(|call| changed + CLOCK_SLACK < call.since)
    }
}
