//! The sole use of the shared checkout's records. What is changed at a desk is committed together, or not at all.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::File,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use chrono::Utc;

use super::{
    floor::{Author, Call, Entry, Floor, Halt, Member},
    sheet::Sheet,
};
use crate::{
    config::Shared,
    git::{Repo, Tree},
    model::{Commit, Doing, Fault, Result, ThreadId, Time, text},
    process::real_path,
    store::Ledger,
};

const FLOOR: &str = "floor";
const FILES: &str = "file";
/// Keeps every blob of the journal from git's garbage collection.
const JOURNAL_REF: &str = "refs/ork/journal";
const INTENT_LIMIT: usize = 160;
const STILL_PATIENCE: Duration = Duration::from_secs(30);

/// The owner's main checkout, which is the one that is shared.
#[derive(Clone, Copy)]
pub struct Checkout<'a> {
    pub repo: &'a Repo,
    pub ledger: &'a Ledger,
}

pub struct Desk<'a> {
    pub(super) checkout: Checkout<'a>,
    pub(super) tree: Tree,
    pub(super) now: Time,
    pub(super) floor: Floor,
    /// The sheets that have been read. A file without one has no uncommitted change.
    pub(super) sheets: BTreeMap<String, Sheet>,
    stored: (Floor, BTreeMap<String, Sheet>),
    has_all: bool,
    pub(super) entries: Vec<Entry>,
    _turn: File,
}

impl<'a> Checkout<'a> {
    pub fn tree(&self) -> Result<Tree> {
        self.repo.main_checkout().ok_or_else(|| {
            Fault::usage("this repository is bare, so it has no checkout to share").next("leave out --shared")
        })
    }

    pub(super) fn lock_file(&self, name: &str) -> Result<File> {
        let path = self.ledger.bell().path().with_file_name(name);
        File::options().create(true).append(true).open(&path).doing(format!("open {}", path.display()))
    }

    pub(super) fn floor(&self) -> Result<Floor> {
        self.ledger.read(|tx| tx.shared(FLOOR)).map(Option::unwrap_or_default)
    }

    /// The floor and every sheet, as of one moment.
    pub(super) fn records(&self) -> Result<(Floor, Vec<(String, Sheet)>)> {
        self.ledger.read(|tx| Ok((tx.shared(FLOOR)?.unwrap_or_default(), tx.shared_below(FILES)?)))
    }

    pub fn halt(&self) -> Result<Option<Halt>> {
        Ok(self.floor()?.halt)
    }

    /// Whether a thread or a session works here, or has left lines here.
    pub fn has_members(&self) -> Result<bool> {
        Ok(!self.floor()?.members.is_empty())
    }

    pub fn title(&self, author: &Author) -> Result<String> {
        Ok(self.floor()?.title(author))
    }

    /// Waits for the desk, and commits what `work` did there unless it fails.
    pub fn with<T>(&self, work: impl FnOnce(&mut Desk<'a>) -> Result<T>) -> Result<T> {
        let turn = self.lock_file("shared.lock")?;
        turn.lock().doing("wait for the shared checkout")?;
        let floor = self.floor()?;
        let mut desk = Desk {
            checkout: *self,
            tree: self.tree()?,
            now: Utc::now(),
            stored: (floor.clone(), BTreeMap::new()),
            floor,
            sheets: BTreeMap::new(),
            has_all: false,
            entries: Vec::new(),
            _turn: turn,
        };
        let value = work(&mut desk)?;
        desk.save().map(|()| value)
    }

    /// The same, with the journal level with the disk.
    pub fn level<T>(&self, work: impl FnOnce(&mut Desk<'a>) -> Result<T>) -> Result<T> {
        self.with(|desk| {
            desk.sync()?;
            desk.save()?;
            work(desk)
        })
    }

    /// Like `level`, once no tool is writing, for work that writes files itself. The gate waits meanwhile.
    pub fn still<T>(&self, work: impl Fn(&mut Desk<'a>) -> Result<T>) -> Result<T> {
        let deadline = Instant::now() + STILL_PATIENCE;
        loop {
            let done = self.with(|desk| {
                let is_writing = |call: &Call| {
                    call.is_fresh(desk.now) && (call.reservations.len() + call.targets.len() > 0)
                };
                if desk.floor.calls.iter().any(is_writing) && Instant::now() < deadline {
                    return Ok(None);
                }
                desk.sync()?;
                desk.save()?;
                work(desk).map(Some)
            })?;
            match done {
                Some(value) => return Ok(value),
                None => std::thread::sleep(Duration::from_millis(10)),
            }
        }
    }
}

/// Closing would not be enough while a child that is being started still has a copy of the descriptor.
impl Drop for Desk<'_> {
    fn drop(&mut self) {
        let _ = self._turn.unlock();
    }
}

impl Desk<'_> {
    pub(super) fn repo(&self) -> &Repo {
        self.checkout.repo
    }

    /// The path from the checkout's root, if it lies inside.
    pub(super) fn inside(&self, path: &Path) -> Option<String> {
        relative(self.tree.root(), path)
    }

    pub(super) fn on_disk(&self, path: &str) -> PathBuf {
        self.tree.root().join(path)
    }

    pub(super) fn load(&mut self, path: &str) -> Result<Option<&Sheet>> {
        if !self.has_all && !self.sheets.contains_key(path) {
            let found: Option<Sheet> =
                self.checkout.ledger.read(|tx| tx.shared(&format!("{FILES}/{path}")))?;
            self.remember(found.map(|sheet| (path.to_owned(), sheet)));
        }
        Ok(self.sheets.get(path))
    }

    pub(super) fn load_all(&mut self) -> Result<()> {
        if !std::mem::replace(&mut self.has_all, true) {
            self.remember(self.checkout.ledger.read(|tx| tx.shared_below(FILES))?);
        }
        Ok(())
    }

    fn remember(&mut self, found: impl IntoIterator<Item = (String, Sheet)>) {
        for (path, sheet) in found {
            self.sheets.entry(path.clone()).or_insert_with(|| sheet.clone());
            self.stored.1.insert(path, sheet);
        }
    }

    pub(super) fn save(&mut self) -> Result<()> {
        let (floor, sheets) = &self.stored;
        let paths: BTreeSet<_> = sheets.keys().chain(self.sheets.keys()).collect();
        let changed: Vec<_> =
            paths.into_iter().filter(|path| sheets.get(*path) != self.sheets.get(*path)).collect();
        if *floor == self.floor && changed.is_empty() && self.entries.is_empty() {
            return Ok(());
        }
        let blobs = self.entries.iter().flat_map(|entry| match entry {
            Entry::Changed { before, after, .. } => [before.as_ref(), after.as_ref()],
            _ => [None, None],
        });
        self.repo().keep_blobs(JOURNAL_REF, blobs.flatten())?;
        let ledger = self.checkout.ledger;
        ledger.write(|tx| {
            self.entries.iter().try_for_each(|entry| tx.journal(entry))?;
            for path in changed {
                tx.set_shared(&format!("{FILES}/{path}"), self.sheets.get(path))?;
            }
            tx.set_shared(FLOOR, Some(&self.floor))
        })?;
        ledger.bell().ring();
        self.entries.clear();
        self.stored = (self.floor.clone(), self.sheets.clone());
        Ok(())
    }

    pub fn set_rules(&mut self, shared: &Shared) {
        self.floor.rules = shared.into();
    }

    pub(super) fn meet(&mut self, author: &Author, name: &str) -> &mut Member {
        let members = &mut self.floor.members;
        let place = members.iter().position(|member| member.author == *author).unwrap_or_else(|| {
            members.push(Member {
                author: author.clone(),
                name: name.to_owned(),
                intent: String::new(),
                seen: self.now,
                open: true,
                works_for: None,
                published: None,
            });
            members.len() - 1
        });
        (members[place].seen, members[place].open) = (self.now, true);
        &mut members[place]
    }

    pub(super) fn declare(member: &mut Member, intent: &str) {
        member.intent = text::line(intent, INTENT_LIMIT);
    }

    /// Lets a thread in. One that was dropped and is restored gets the lines that it left.
    pub fn join(&mut self, thread: &ThreadId, name: &str, intent: &str) {
        let member = self.meet(&Author::Thread(thread.clone()), name);
        Self::declare(member, intent);
    }

    /// Lets a thread out. Its lines stay where they are, and are no longer protected.
    pub fn leave(&mut self, thread: &ThreadId) {
        let author = Author::Thread(thread.clone());
        self.release(&author);
        for member in &mut self.floor.members {
            member.open &= member.author != author;
            member.works_for.take_if(|id| id == thread);
        }
        if self.floor.halt.as_ref().is_some_and(|halt| halt.owner == author) {
            self.restart("the thread that owned the fix has ended");
        }
        self.tidy();
    }

    /// Ends an author's regions and reservations.
    pub fn release(&mut self, author: &Author) {
        self.sheets.values_mut().for_each(|sheet| sheet.amend(author, |mark| mark.held = false));
        self.floor.calls.retain(|call| call.author != *author || call.reservations.is_empty());
        self.entries.push(Entry::Released { by: author.clone() });
    }

    /// Makes all of one author's lines another's. A session goes on working for the thread that gets its lines.
    pub fn credit(&mut self, from: &Author, to: &Author) {
        for sheet in self.sheets.values_mut() {
            sheet.amend(from, |mark| (mark.by, mark.published) = (to.clone(), false));
        }
        if let (Author::Session(_), Some(member)) = (from, self.floor.member_mut(from)) {
            member.works_for = to.thread().cloned();
        }
        for doubt in self.floor.doubts.iter_mut().filter(|_| *from != Author::Person) {
            if doubt.suspects.remove(from) {
                doubt.suspects.insert(to.clone());
            }
        }
        if let Some(halt) = self.floor.halt.as_mut().filter(|halt| halt.owner == *from) {
            halt.owner = to.clone();
        }
        self.entries.push(Entry::Credited { from: from.clone(), to: to.clone() });
        self.tidy();
    }

    /// Takes the owner's word on whether an unclaimed change is this author's.
    pub fn settle(&mut self, number: u32, author: &Author, is_theirs: bool) {
        let Some(doubt) = self.floor.doubts.iter_mut().find(|doubt| doubt.number == number) else { return };
        doubt.suspects.retain(|suspect| (suspect == author) == is_theirs);
        if let (1, Some(only)) = (doubt.suspects.len(), doubt.suspects.first().cloned()) {
            self.credit(&Author::Nobody(number), &only);
        }
    }

    /// Begins a run of a thread's agent. One that has no hooks counts as a single command.
    pub fn begin_shift(&mut self, thread: &ThreadId, is_opaque: bool) {
        let author = Author::Thread(thread.clone());
        self.end_calls(&author);
        self.floor.calls.push(Call {
            id: String::new(),
            caller: author.clone(),
            author,
            since: self.now,
            process: Some(std::process::id()),
            reservations: Vec::new(),
            targets: Vec::new(),
            opaque: is_opaque,
            mentions: None,
            is_ending: false,
        });
    }

    pub fn end_calls(&mut self, caller: &Author) {
        self.floor.calls.retain(|call| call.caller != *caller);
    }

    /// Everyone who has uncommitted lines.
    pub fn authors(&self) -> BTreeSet<Author> {
        self.sheets.values().flat_map(Sheet::authors).collect()
    }

    /// The author whom a command names: `me`, a session or an unclaimed change. Threads are the ledger's to find.
    pub fn named(&self, typed: &str) -> Option<Author> {
        let members = self.floor.members.iter().map(|member| member.author.clone());
        let mut known = [Author::Person].into_iter().chain(members).chain(self.authors());
        known.find(|author| self.floor.name(author).eq_ignore_ascii_case(typed.trim()))
    }

    pub fn intent(&self, author: &Author) -> String {
        self.floor.intent(author)
    }

    pub fn works_for(&self, author: &Author) -> Option<ThreadId> {
        self.floor.member(author)?.works_for.clone()
    }

    pub fn published(&self, author: &Author) -> Option<Commit> {
        self.floor.member(author)?.published.clone()
    }

    pub fn stop(&mut self, halt: Halt) {
        self.entries.push(Entry::Stopped(halt.clone()));
        self.floor.halt = Some(halt);
    }

    pub fn restart(&mut self, why: &str) {
        if self.floor.halt.take().is_some() {
            self.entries.push(Entry::Restarted { why: why.to_owned() });
        }
    }

    /// Forgets what no longer matters. It needs every sheet.
    pub(super) fn tidy(&mut self) {
        let (floor, now) = (&self.floor, self.now);
        let is_present =
            |author: &Author| floor.member(author).is_some_and(|member| floor.is_present(member, now));
        // Work that was stashed may come back, for as long as its author is there.
        self.sheets
            .retain(|_, sheet| sheet.base != sheet.live || sheet.marks().any(|mark| is_present(&mark.by)));
        let authors = self.authors();
        let stays = |member: &&Member| floor.is_present(member, now) || authors.contains(&member.author);
        self.floor.members = floor.members.iter().filter(stays).cloned().collect();
        self.floor.doubts.retain(|doubt| authors.contains(&Author::Nobody(doubt.number)));
    }
}

pub fn relative(root: &Path, path: &Path) -> Option<String> {
    Some(real_path(path).strip_prefix(root).ok()?.to_str()?.to_owned())
}
