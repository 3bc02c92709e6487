//! The two ways in which ork itself changes the shared files: taking in a commit, and taking out an author's lines.

use std::collections::BTreeSet;

use super::{
    desk::Desk,
    floor::{Author, Entry, Move},
    journal::OnDisk,
    lines,
    replay::store,
    sheet::{self, Sheet},
    weave::{Mark, Weave},
};
use crate::{
    git::Cleared,
    model::{Doing, Fault, Reason, Result, text},
};

/// The files with uncommitted lines that a commit changes too, as they will be.
type Merged = Vec<(String, Sheet)>;

impl Desk<'_> {
    /// Refuses if the move would disturb anyone's uncommitted work.
    pub fn require_way_clear(&self, step: &Move) -> Result<Cleared> {
        self.tree.require_way_clear_beside(&step.to, &paths(&self.merge(step)?))
    }

    /// Moves the checkout's branch, and keeps every uncommitted line with its author. Returns the files that
    /// have conflict markers.
    pub fn advance(&mut self, step: &Move) -> Result<Vec<String>> {
        let own = paths(&self.merge(step)?);
        self.floor.moving = Some(step.clone());
        self.save()?;
        self.tree.fast_forward_beside(&step.to, &own)?;
        fail::fail_point!("checkout::moved");
        self.finish_move()?;
        self.tidy();
        let Some(resolver) = &step.resolver else { return Ok(Vec::new()) };
        let mut conflicts = Vec::new();
        for (path, sheet) in self.sheets.iter().filter(|(_, sheet)| sheet.has(resolver)) {
            conflicts.extend(sheet.weave(self.repo())?.has_conflict_markers(resolver).then(|| path.clone()));
        }
        Ok(conflicts)
    }

    /// Brings the files after the branch, also when a crash has come in between.
    pub(super) fn finish_move(&mut self) -> Result<()> {
        let Some(step) = self.floor.moving.take() else { return Ok(()) };
        if self.tree.head()? != step.to {
            return Ok(());
        }
        let mut merged = self.merge(&step)?;
        if self.take_late_saves(&merged)? {
            merged = match self.merge(&step) {
                // The save wins, and shows as an uncommitted change of the new commit.
                Err(fault) if fault.reason == Reason::TreeBlocked => {
                    self.entries.push(Entry::Failed { path: String::new(), why: fault.message });
                    return Ok(());
                }
                merged => merged?,
            };
        }
        self.floor.head = Some(step.to.clone());
        self.entries.push(Entry::Moved { head: step.to });
        merged.into_iter().try_for_each(|(path, sheet)| self.rewrite(path, sheet, BTreeSet::new()))
    }

    fn merge(&self, Move { to, landing, resolver }: &Move) -> Result<Merged> {
        let (repo, mut merged) = (self.repo(), Vec::new());
        let resolver = resolver.as_ref().map(|author| Mark::new(author.clone(), self.now));
        for (path, sheet) in &self.sheets {
            let base = repo.stored(to, path)?;
            if base == sheet.base {
                continue;
            }
            let (mut weave, texts) = (sheet.weave(repo)?, sheet::read(repo, base.as_ref())?);
            weave.commit(|mark| mark.published && landing.contains(&mark.by));
            weave.recognize(&texts);
            if sheet.live == sheet.base {
                // Its edits were stashed or discarded, and a clean file stays clean.
                let mark = Mark::new(Author::Person, self.now);
                weave.lay_under(&texts, &mark);
                weave.edit(&texts, &lines::hunks(&weave.live(), &texts), |_| mark.clone());
            } else if let Some(author) = weave.take_in(&texts, resolver.as_ref()).first() {
                let (title, path) = (self.floor.title(author), text::line(path, 120));
                let message =
                    format!("uncommitted lines of {title} in {path} are in the way in the shared checkout");
                let undo = format!("ork checkout release {} --undo", self.floor.name(author));
                return Err(Fault::new(Reason::TreeBlocked, message)
                    .next(format!("ship them first, or take them out: {undo}")));
            }
            let mut new = self.rewoven(sheet, &weave)?;
            new.base = base;
            merged.push((path.clone(), new));
        }
        Ok(merged)
    }

    /// Takes an author's edits out of the files, and returns those. The journal still has every version.
    pub fn undo(&mut self, author: &Author) -> Result<Vec<String>> {
        let mut undone = Vec::new();
        for (path, sheet) in self.sheets.iter().filter(|(_, sheet)| sheet.has(author)) {
            let mut weave = sheet.weave(self.repo())?;
            if let Some(other) =
                weave.authors().iter().find(|other| weave.dependencies(other).contains(author))
            {
                let message = format!("{} builds on those lines in {path}", self.floor.title(other));
                return Err(Fault::new(Reason::PublishDepends, message).next(format!(
                    "take theirs out first: ork checkout release {} --undo",
                    self.floor.name(other)
                )));
            }
            weave.undo(author);
            undone.push((path.clone(), self.rewoven(sheet, &weave)?));
        }
        let names = paths(&undone);
        for (path, sheet) in undone {
            self.rewrite(path, sheet, [author.clone()].into())?;
        }
        self.tidy();
        Ok(names)
    }

    fn rewoven(&self, sheet: &Sheet, weave: &Weave) -> Result<Sheet> {
        let (mut new, live) = (sheet.clone(), weave.live());
        new.set(weave);
        if live != sheet::read(self.repo(), sheet.live.as_ref())? {
            new.live = store(self.repo(), &live)?;
        }
        Ok(new)
    }

    /// Makes the file on disk what its new sheet says.
    fn rewrite(&mut self, path: String, mut sheet: Sheet, by: BTreeSet<Author>) -> Result<()> {
        let before = self.sheets.get(&path).and_then(|old| old.live.clone());
        if before != sheet.live {
            let fingerprint = || {
                OnDisk::read(&self.on_disk(&path))
                    .map(|file| file.fingerprint())
                    .doing(format!("read {path}"))
            };
            // A save of this very moment wins, and the next look at the disk journals it.
            if fingerprint()? == sheet.seen {
                self.tree.put(&path, sheet.live.as_ref())?;
            }
            sheet.seen = "unread".into();
            self.entries.push(Entry::Changed {
                path: path.clone(),
                by,
                before,
                after: sheet.live.clone(),
                from: None,
            });
            self.floor.changes += 1;
        }
        self.sheets.insert(path, sheet);
        Ok(())
    }
}

fn paths(merged: &Merged) -> Vec<String> {
    merged.iter().map(|(path, _)| path.clone()).collect()
}
