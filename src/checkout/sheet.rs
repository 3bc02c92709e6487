//! A weave as it is stored: runs of lines without their text, which git has. Regions need no more than this.

use std::{collections::BTreeSet, ops::Range};

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use super::{
    floor::Author,
    lines::{self, Text},
    weave::{Line, Mark, Marks, Weave},
};
use crate::{
    git::{Blob, Repo},
    model::{Fault, Reason, Result, Time},
};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Sheet {
    pub base: Option<Blob>,
    pub live: Option<Blob>,
    /// The fingerprint of the file on disk when `live` was read from it.
    pub seen: String,
    runs: Vec<Run>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Run {
    lines: usize,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_mode: bool,
    #[serde(flatten)]
    marks: Marks,
    /// Only of a line that was added and removed again, which neither blob has.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    text: Option<Text>,
}

/// Neighbouring lines that one author has changed. Removed lines leave an empty span.
#[derive(Debug, Clone, PartialEq)]
pub struct Region {
    pub by: Author,
    pub span: Range<usize>,
}

pub fn read(repo: &Repo, blob: Option<&Blob>) -> Result<Vec<Text>> {
    blob.map_or(Ok(Vec::new()), |blob| Ok(lines::split(blob.mode, &repo.blob(&blob.id)?)))
}

impl Sheet {
    pub fn clean(base: Option<Blob>) -> Self {
        Self { live: base.clone(), base, ..Self::default() }
    }

    pub fn weave(&self, repo: &Repo) -> Result<Weave> {
        let base = read(repo, self.base.as_ref())?;
        if self.runs.is_empty() {
            return Ok(Weave::of(&base));
        }
        let (mut base, mut live) = (base.into_iter(), read(repo, self.live.as_ref())?.into_iter());
        let lines = self.runs.iter().flat_map(|run| std::iter::repeat_n(run, run.lines)).map(|run| {
            let committed = run.marks.added.is_none().then(|| base.next()).flatten();
            let on_disk = run.marks.removed.is_none().then(|| live.next()).flatten();
            Some(Line { text: committed.or(on_disk).or_else(|| run.text.clone())?, marks: run.marks.clone() })
        });
        lines.collect::<Option<_>>().map(Weave).ok_or_else(|| {
            Fault::new(Reason::LedgerInvalid, "the journal of the shared checkout does not match its files")
        })
    }

    pub fn set(&mut self, weave: &Weave) {
        let is_gone = |line: &Line| !line.is_base() && !line.is_live();
        let alike = |one: &Line, next: &Line| one.marks == next.marks && !is_gone(one) && !one.text.is_mode();
        let run = |lines: &[Line]| Run {
            lines: lines.len(),
            is_mode: lines[0].text.is_mode(),
            marks: lines[0].marks.clone(),
            text: is_gone(&lines[0]).then(|| lines[0].text.clone()),
        };
        self.runs = weave.0.chunk_by(alike).map(run).collect();
    }

    pub fn marks(&self) -> impl Iterator<Item = &Mark> {
        self.runs.iter().flat_map(|run| run.marks.each())
    }

    pub fn authors(&self) -> BTreeSet<Author> {
        self.marks().map(|mark| mark.by.clone()).collect()
    }

    pub fn has(&self, author: &Author) -> bool {
        self.marks().any(|mark| mark.by == *author)
    }

    pub fn amend(&mut self, author: &Author, mut change: impl FnMut(&mut Mark)) {
        let marks = self.runs.iter_mut().flat_map(|run| run.marks.each_mut());
        marks.filter(|mark| mark.by == *author).for_each(&mut change);
        self.runs.retain(|run| !run.marks.cancel_out());
    }

    /// Those who have changed the file within `idle`.
    pub fn active(&self, now: Time, idle: TimeDelta) -> BTreeSet<Author> {
        self.marks().filter(|mark| now - mark.at < idle).map(|mark| mark.by.clone()).collect()
    }

    /// The regions that are held now, from the top of the file.
    pub fn regions(&self, now: Time, idle: TimeDelta) -> Vec<Region> {
        let active = self.active(now, idle);
        // Edits that were discarded or stashed leave nothing to hold.
        self.spans(|mark| self.base != self.live && mark.held && active.contains(&mark.by))
    }

    pub fn spans(&self, counts: impl Fn(&Mark) -> bool) -> Vec<Region> {
        let (mut found, mut at): (Vec<Region>, _) = (Vec::new(), 0);
        for run in &self.runs {
            let span = at..at + if run.marks.removed.is_none() { run.lines } else { 0 };
            at = span.end;
            let latest = run.marks.removed.as_ref().or(run.marks.added.as_ref());
            let Some(mark) = latest.filter(|mark| !run.is_mode && counts(mark)) else { continue };
            match found.last_mut().filter(|last| last.by == mark.by && last.span.end == span.start) {
                Some(last) => last.span.end = span.end,
                None => found.push(Region { by: mark.by.clone(), span }),
            }
        }
        found
    }
}

/// The first and the last line of a span, as a person counts them.
pub fn numbers(span: &Range<usize>) -> (usize, usize) {
    let first = span.start.max(1);
    (first, span.end.saturating_sub(1).max(first))
}

/// `src/a.rs:10-14`.
pub fn place(path: &str, (first, last): (usize, usize)) -> String {
    if first == last { format!("{path}:{first}") } else { format!("{path}:{first}-{last}") }
}
