//! What can be shown of the shared checkout.

use std::{fmt, path::Path};

use chrono::Utc;
use serde::Serialize;

use super::{
    desk::{Checkout, Desk},
    floor::{Author, Floor},
    lines,
    sheet::{self, Region, Sheet},
    watcher,
    weave::Origin,
};
use crate::model::{Fault, Result, ThreadId, Time, Unclaimed};

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Status {
    pub watcher: WatcherView,
    /// The threads and the sessions that are at work, or have left lines.
    pub sessions: Vec<SessionView>,
    pub regions: Vec<RegionView>,
    pub unclaimed: Vec<Unclaimed>,
    pub failures: Vec<FailureView>,
    /// Present while the line is stopped.
    pub line: Option<LineView>,
    /// How many changes the journal has.
    pub changes: u64,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct WatcherView {
    pub running: bool,
    /// A thread or a session is at work, so it should run.
    pub wanted: bool,
    /// What it last had to say: that it caught up, or why it cannot watch.
    pub note: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct SessionView {
    pub name: String,
    pub thread: Option<ThreadId>,
    pub intent: String,
    pub seen: Time,
    /// False for one that has ended or fallen idle.
    pub present: bool,
    /// How many files have uncommitted lines of its own.
    pub files: usize,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct RegionView {
    pub path: String,
    pub first: usize,
    pub last: usize,
    pub holder: String,
    pub thread: Option<ThreadId>,
    pub intent: String,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct FailureView {
    pub path: String,
    pub why: String,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct LineView {
    pub command: String,
    pub owner: String,
    pub since: Time,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Blamed {
    pub line: usize,
    /// Absent for a line that is committed.
    pub author: Option<String>,
    pub at: Option<Time>,
    pub text: String,
}

impl Status {
    /// Whether nobody shares the checkout.
    pub fn is_empty(&self) -> bool {
        self.sessions.is_empty() && self.line.is_none()
    }
}

impl fmt::Display for RegionView {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&sheet::place(&self.path, (self.first, self.last)))
    }
}

impl Checkout<'_> {
    /// From the ledger alone, so it runs no git.
    pub fn status(&self) -> Result<Status> {
        let (floor, now) = (self.floor()?, Utc::now());
        if floor.members.is_empty() && floor.halt.is_none() {
            return Ok(Status { changes: floor.changes, ..Status::default() });
        }
        let (floor, sheets) = self.records()?;
        let sessions = floor.members.iter().map(|member| SessionView {
            name: member.name.clone(),
            thread: member.author.thread().or(member.works_for.as_ref()).cloned(),
            intent: member.intent.clone(),
            seen: member.seen,
            present: floor.is_present(member, now),
            files: sheets.iter().filter(|(_, sheet)| sheet.has(&member.author)).count(),
        });
        let mut regions = Vec::new();
        for (path, sheet) in &sheets {
            regions.extend(sheet.regions(now, floor.idle()).into_iter().map(|Region { by, span }| {
                let (first, last) = sheet::numbers(&span);
                let (holder, intent) = (floor.name(&by), floor.intent(&by));
                RegionView { path: path.clone(), first, last, holder, thread: by.thread().cloned(), intent }
            }));
        }
        let failures =
            floor.failures.iter().map(|one| FailureView { path: one.path.clone(), why: one.why.clone() });
        Ok(Status {
            watcher: WatcherView {
                running: watcher::is_running(self),
                wanted: floor.is_shared(now),
                note: floor.watcher_note.clone(),
            },
            sessions: sessions.collect(),
            regions,
            unclaimed: unclaimed(&floor, sheets.iter().map(|(path, sheet)| (path, sheet))),
            failures: failures.collect(),
            line: floor.halt.as_ref().map(|halt| LineView {
                command: halt.command.clone(),
                owner: floor.name(&halt.owner),
                since: halt.since,
            }),
            changes: floor.changes,
        })
    }
}

pub fn unclaimed<'a>(
    floor: &Floor,
    sheets: impl Iterator<Item = (&'a String, &'a Sheet)> + Clone,
) -> Vec<Unclaimed> {
    let describe = |doubt: &super::floor::Doubt| {
        let (author, mut places) = (Author::Nobody(doubt.number), Vec::new());
        for (path, sheet) in sheets.clone().filter(|(_, sheet)| sheet.has(&author)) {
            let spans = sheet.spans(|mark| mark.by == author);
            places.extend(spans.is_empty().then(|| path.clone()));
            places.extend(spans.iter().map(|region| sheet::place(path, sheet::numbers(&region.span))));
        }
        let suspects = doubt.suspects.iter().map(|suspect| floor.title(suspect)).collect();
        Unclaimed { number: doubt.number, places, suspects }
    };
    floor.doubts.iter().map(describe).collect()
}

impl Desk<'_> {
    /// Who wrote each line of a file as it is on disk.
    pub fn blame(&self, file: &Path) -> Result<Vec<Blamed>> {
        let unknown = || {
            Fault::usage(format!("{} is no file of the checkout, or git ignores it", file.display()))
                .next("see the files with uncommitted lines: ork checkout status")
        };
        let path = self.inside(file).filter(|path| !path.is_empty()).ok_or_else(unknown)?;
        let clean = || Ok(Sheet::clean(self.repo().stored(&self.tree.head()?, &path)?));
        let sheet: Result<Sheet> = self.sheets.get(&path).cloned().map_or_else(clean, Ok);
        let weave =
            Some(sheet?).filter(|sheet| sheet.live.is_some()).ok_or_else(unknown)?.weave(self.repo())?;
        let live = weave.0.iter().filter(|line| line.is_live()).enumerate().skip(1);
        let blamed = live.map(|(number, line)| {
            let author = match line.marks.writer() {
                Origin::By(author) => Some(self.floor.name(&author)),
                Origin::Committed => None,
            };
            let text = match line.text.bytes() {
                bytes if lines::is_binary(bytes) => format!("({} bytes, taken as a whole)", bytes.len()),
                bytes => String::from_utf8_lossy(bytes).trim_end_matches(['\r', '\n']).to_owned(),
            };
            let at = line.marks.added.as_ref().filter(|_| author.is_some()).map(|mark| mark.at);
            Blamed { line: number, author, at, text }
        });
        Ok(blamed.collect())
    }
}
