//! Checks the pages against the checkout and git, and nothing else: it gives the same verdict in a confined
//! check, which cannot read the ledger, and in CI, which has none.

use std::collections::{HashMap, HashSet};

use percent_encoding::percent_decode_str;
use serde::Serialize;

use super::{
    Book, Page, Problem, Rule, Status,
    files::{self, SOURCE_BYTE_LIMIT},
    history::{History, Ties},
    markdown::Body,
    matter::At,
    page::{Document, Shelf},
    sources::Sources,
    tables,
};
use crate::model::{Commit, Result};

#[derive(Debug, Serialize)]
pub struct Verified {
    pub pages: usize,
    /// By file and line.
    pub problems: Vec<Problem>,
}

impl Book {
    pub fn verify(&self) -> Result<Verified> {
        let names_merges = self.pages.iter().any(|page| !page.fields.merges.is_empty());
        let history = if names_merges { History::read(self, &Ties::of(&[]))? } else { History::default() };
        let mut problems = self.problems.clone();
        let mut sources = Sources::new(&self.files);
        for page in &self.pages {
            problems.extend(missing_sources(page, &mut sources));
            problems.extend(self.unknown_ids(page));
            problems.extend(merges_off_base(page, &history));
            problems.extend(disagreement(page, &history.written(page), &history));
        }
        problems.extend(self.circles());
        let mut links = Links::new(self);
        for document in self.documents() {
            problems.extend(links.broken_in(document));
            problems.extend(tables::stray_marks(document));
        }
        problems.sort();
        Ok(Verified { pages: self.pages.len(), problems })
    }

    fn unknown_ids(&self, page: &Page) -> Vec<Problem> {
        let features = page.fields.features.iter().map(|id| (id, Shelf::Product));
        let named = features.chain(page.fields.after.iter().map(|id| (id, Shelf::Roadmap)));
        let unknown =
            named.filter(|(id, shelf)| self.page(&id.value).is_none_or(|found| found.shelf != *shelf));
        let problem = |(id, shelf): (&At<_>, Shelf)| {
            page.problem(id.line, Rule::IdUnknown, format!("no page in {} is {}", shelf.folder(), id.value))
        };
        unknown.map(problem).collect()
    }

    /// One problem for each `after` that closes a circle, by a depth-first walk that needs no stack of calls.
    fn circles(&self) -> Vec<Problem> {
        let (mut seen, mut on_path, mut problems) = (HashSet::new(), HashSet::new(), Vec::new());
        for start in 0..self.pages.len() {
            let mut path = Vec::from_iter(seen.insert(start).then_some((start, 0)));
            while let Some((at, edge)) = path.pop() {
                let page = &self.pages[at];
                let Some(after) = page.fields.after.get(edge) else {
                    on_path.remove(&at);
                    continue;
                };
                on_path.insert(at);
                path.push((at, edge + 1));
                match self.position(&after.value) {
                    Some(next) if on_path.contains(&next) => {
                        let message =
                            format!("{} comes after {}, which waits for it", page.id.value, after.value);
                        problems.push(page.problem(after.line, Rule::OrderCircular, message));
                    }
                    Some(next) if seen.insert(next) => path.push((next, 0)),
                    _ => {}
                }
            }
        }
        problems
    }
}

fn missing_sources(page: &Page, sources: &mut Sources) -> Vec<Problem> {
    // Such a page tells of what is gone.
    if matches!(page.status.value, Status::Dropped | Status::Retired) {
        return Vec::new();
    }
    let fields = &page.fields;
    let mut found: Vec<_> = fields.sources.iter().map(|one| (one.line, sources.source(&one.value))).collect();
    found.extend(fields.contracts.iter().map(|one| (one.line, sources.contract(&one.value))));
    found.extend(fields.commands.iter().map(|one| (one.line, sources.command(&one.value))));
    let misses = found.into_iter().filter_map(|(line, found)| Some((line, found.err()?)));
    misses.map(|(line, (rule, why))| page.problem(line, rule, why)).collect()
}

fn merges_off_base(page: &Page, history: &History) -> impl Iterator<Item = Problem> {
    let off_base = page.fields.merges.iter().filter(|merge| history.on_base(&merge.value).is_none());
    off_base.map(|At { value, line }| {
        let message = match history.has(value) {
            true => format!("{value} is not on {}", history.base),
            false => format!("this clone has no commit {value}; if it is shallow or behind, fetch the rest"),
        };
        page.problem(*line, Rule::MergeOffBase, message)
    })
}

/// Where the status says otherwise than the page's evidence. `merges` are those on the base.
pub(super) fn disagreement(page: &Page, merges: &[&Commit], history: &History) -> Option<Problem> {
    let fields = &page.fields;
    let standing = merges.iter().find(|merge| history.revert_of(merge).is_none());
    let message = match (page.status.value, standing) {
        (Status::Proposed | Status::Planned, Some(merge)) if page.shelf == Shelf::Roadmap => {
            format!(
                "it is {}, but {} has landed: make it shipped or in-progress",
                page.status.value,
                merge.short()
            )
        }
        (Status::Shipped, None) => match merges.last().and_then(|merge| history.revert_of(merge)) {
            Some(revert) => format!("it is shipped, but {} reverted its merge", revert.short()),
            None if fields.merges.is_empty() => {
                "it is shipped, but names no `merge`: add the commit, or run ork docs sync --write".into()
            }
            // Its merges are off the base, which is said of each.
            None => return None,
        },
        (Status::Live, _) if fields.sources.len() + fields.contracts.len() + fields.commands.len() == 0 => {
            "it is live, but names no `sources`, `contracts` or `commands`".into()
        }
        _ => return None,
    };
    Some(page.problem(page.status.line, Rule::StatusDisagrees, message))
}

struct Links<'a> {
    book: &'a Book,
    bodies: HashMap<&'a str, &'a Body>,
    /// Markdown files outside the two folders.
    elsewhere: HashMap<String, Body>,
}

impl<'a> Links<'a> {
    fn new(book: &'a Book) -> Self {
        let bodies = book.documents().map(|document| (document.path.as_str(), &document.body)).collect();
        Self { book, bodies, elsewhere: HashMap::new() }
    }

    fn broken_in(&mut self, Document { path, body, .. }: &Document) -> Vec<Problem> {
        let undefined =
            body.undefined.iter().map(|label| (label.line, format!("nothing defines [{}]", label.value)));
        let broken =
            body.links.iter().filter_map(|link| Some((link.line, self.follow(path, &link.value).err()?)));
        undefined.chain(broken).map(|(line, why)| Problem::new(path, line, Rule::LinkBroken, why)).collect()
    }

    fn follow(&mut self, from: &str, link: &str) -> Result<(), String> {
        let has_scheme = link.split(['/', '#', '?']).next().is_some_and(|start| start.contains(':'));
        if has_scheme || link.starts_with("//") {
            return Ok(());
        }
        let (target, anchor) = link.split_once('#').unwrap_or((link, ""));
        let decoded = |text| percent_decode_str(text).decode_utf8_lossy();
        let path = match &*decoded(target.split('?').next().unwrap_or(target)) {
            "" => from.to_owned(),
            target => files::resolve(files::folder_of(from), target)
                .ok_or_else(|| format!("{link} leads out of the repository"))?,
        };
        if !self.book.files.has(&path) {
            return Err(format!("{link} leads to {path}, which is not in the repository"));
        }
        let is_line =
            anchor.strip_prefix('L').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
        if matches!(anchor, "" | "top") || is_line || !files::has_extension(&path, &["md"]) {
            return Ok(());
        }
        let read = || Body::read(&self.book.files.text(&path, SOURCE_BYTE_LIMIT).unwrap_or_default());
        let body = match self.bodies.get(path.as_str()) {
            Some(body) => *body,
            None => self.elsewhere.entry(path.clone()).or_insert_with(read),
        };
        let is_there = body.anchors.contains(&decoded(anchor).to_lowercase());
        is_there.then_some(()).ok_or_else(|| format!("{path} has no heading #{anchor}"))
    }
}
