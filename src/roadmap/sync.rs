//! Brings the facts on the pages up to date: `thread`, `phase`, `merge` and the tables. No other byte changes.
//!
//! A fact that this clone cannot judge, such as another machine's thread, stays as it is.

use std::{os::unix::fs::PermissionsExt, panic::resume_unwind, thread};

use serde::Serialize;
use serde_json::{Value, json};

use super::{
    Book, Page, Problem, Rule,
    book::is_index,
    history::{History, Ties},
    markdown::Body,
    matter,
    page::Document,
    tables::{self, Tables},
    verify::disagreement,
};
use crate::{
    config::edit,
    model::{Doing, Fault, Reason, Result, State, Summary},
};

/// Each write waits for the disk, which serves many at once about as fast as one.
const WRITERS: usize = 32;

#[derive(Debug, Serialize)]
pub struct Edit {
    pub file: String,
    /// Each as `key: value`, or a few words.
    pub changes: Vec<String>,
    #[serde(skip)]
    old: String,
    #[serde(skip)]
    new: String,
}

#[derive(Debug, Default, Serialize)]
pub struct Synced {
    pub edits: Vec<Edit>,
    /// The statuses that the facts leave behind, which are the owner's to change.
    pub disagreements: Vec<Problem>,
    /// What kept a page or a table from being brought up to date.
    pub problems: Vec<Problem>,
}

impl Book {
    pub fn sync(&self, threads: &[Summary], write: bool) -> Result<Synced> {
        let ties = Ties::of(threads);
        let (history, tables) = (History::read(self, &ties)?, Tables::new(self));
        let mut synced = Synced { problems: self.problems.clone(), ..Synced::default() };
        // A table would silently lose the row of a page that cannot be read.
        if !synced.problems.is_empty() {
            return Ok(synced);
        }
        synced.problems.extend(self.documents().flat_map(tables::stray_marks));
        for page in &self.pages {
            let (mut facts, unwritten) = (thread_facts(page, ties.to(page)), history.unwritten(page, &ties));
            if !unwritten.is_empty() {
                let written = page.fields.merges.iter().map(|merge| merge.value.as_str());
                let all: Vec<_> = written.chain(unwritten.iter().map(|commit| commit.as_str())).collect();
                facts.push(("merge", if let [one] = all[..] { json!(one) } else { json!(all) }));
                let merges = [history.written(page), unwritten].concat();
                synced.disagreements.extend(disagreement(page, &merges, &history));
            }
            match with_facts(page, tables.fill_page(page), &facts) {
                Ok(edit) => synced.edits.push(edit),
                Err(problem) => synced.problems.push(problem),
            }
        }
        let indexes = self.others.iter().filter(|other| is_index(&other.path));
        synced.edits.extend(indexes.map(|index| Edit::of_tables(index, tables.fill_index(index))));
        synced.edits.retain(|edit| edit.new != edit.old);
        if write && !synced.edits.is_empty() {
            self.write_all(&synced.edits)?;
        }
        Ok(synced)
    }

    fn write_all(&self, edits: &[Edit]) -> Result<()> {
        thread::scope(|scope| {
            let shares = edits.chunks(edits.len().div_ceil(WRITERS));
            let writers: Vec<_> = shares
                .map(|share| scope.spawn(|| share.iter().try_for_each(|edit| self.write(edit))))
                .collect();
            writers
                .into_iter()
                .try_for_each(|writer| writer.join().unwrap_or_else(|panic| resume_unwind(panic)))
        })
    }

    fn write(&self, Edit { file, old, new, .. }: &Edit) -> Result<()> {
        if self.files.read(file, old.len()).ok().as_deref() != Some(old.as_bytes()) {
            return Err(
                Fault::new(Reason::LeaseBusy, format!("{file} changed while ork read it")).next("try again")
            );
        }
        let real = self.files.place(file).canonicalize().doing(format!("write {file}"))?;
        let mode = real.metadata().doing(format!("write {file}"))?.permissions().mode();
        edit::replace(&real, mode, new)
    }
}

impl Edit {
    fn of_tables(document: &Document, new: String) -> Self {
        let changes = Vec::from_iter((new != document.text).then(|| "the table".to_owned()));
        Self { file: document.path.clone(), changes, old: document.text.clone(), new }
    }
}

/// The keys that must change. Null removes one.
fn thread_facts(page: &Page, threads: &[&Summary]) -> Vec<(&'static str, Value)> {
    let fields = &page.fields;
    let is_anothers = fields.thread.as_ref().is_some_and(|name| threads.iter().all(|own| own.name != *name));
    let unfinished = threads.iter().rfind(|thread| !thread.is_finished());
    let (thread, phase) = match unfinished.or_else(|| threads.iter().rfind(|own| own.state != State::Dropped))
    {
        _ if is_anothers && unfinished.is_none() => return Vec::new(),
        None if threads.is_empty() => return Vec::new(),
        None => (None, None),
        Some(thread) => (Some(thread.name.clone()), Some(thread.phase.to_string())),
    };
    let facts = [("thread", &fields.thread, thread), ("phase", &fields.phase, phase)];
    facts.into_iter().filter(|(_, old, new)| *old != new).map(|(key, _, new)| (key, json!(new))).collect()
}

fn with_facts(page: &Page, text: String, facts: &[(&str, Value)]) -> Result<Edit, Problem> {
    let mut edit = Edit::of_tables(&page.document, text);
    let Some((inside, _)) = matter::find(&edit.new).filter(|_| !facts.is_empty()) else { return Ok(edit) };
    let mut yaml = edit.new[inside.clone()].to_owned();
    for (key, value) in facts {
        yaml = edit::with_key(&yaml, key, value);
        edit.changes.push(match value {
            Value::Null => format!("no {key}"),
            value => format!("{key}: {}", value.to_string().replace('"', "").replace(',', ", ")),
        });
    }
    edit.new.replace_range(inside, &yaml);
    let document = Document { path: edit.file.clone(), body: Body::read(&edit.new), text: edit.new.clone() };
    Page::parse(page.shelf, document).map(|_| edit).map_err(|_| {
        page.problem(
            1,
            Rule::PageInvalid,
            "ork cannot add to this front matter: start each key on a line of its own",
        )
    })
}
