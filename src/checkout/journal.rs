//! Brings the weaves level with the disk, and records each change with its author and its blobs.
//!
//! The gate, the watcher and publishing all come through here, so it does not matter who sees a change first.

use std::{
    cell::LazyCell,
    collections::{BTreeMap, BTreeSet},
    fs, io,
    os::unix::fs::MetadataExt,
    path::Path,
};

use super::{
    credit::{Change, Makers},
    desk::Desk,
    discard,
    floor::{Author, Call, Doubt, Entry, Failure},
    lines::{self, Text},
    sheet::{self, Sheet},
    watcher,
    weave::{Mark, Origin, Weave},
};
use crate::{
    git::Blob,
    model::{Digest, Result, Time},
};

/// The journal would otherwise copy each version of a data set into the repository.
pub const FILE_LIMIT: u64 = 32 << 20;
/// So many unclaimed files at once are one question, and not one each.
const BULK: usize = 4;
/// Renames are looked for only among so many pairs of files.
const RENAME_PAIRS: usize = 400;

/// What is at a path, without git's filters.
pub struct OnDisk {
    /// Absent where there is no file.
    pub bytes: Option<Vec<u8>>,
    pub content: String,
    is_executable: bool,
}

pub fn digest(bytes: Option<&[u8]>) -> String {
    bytes.map_or_default(|bytes| Digest::of_bytes(bytes).as_str()[..32].to_owned())
}

impl OnDisk {
    pub fn read(path: &Path) -> io::Result<Self> {
        let is_reached =
            || path.parent().is_some_and(|folder| folder.canonicalize().is_ok_and(|real| real == folder));
        let found = path.symlink_metadata().ok().filter(|_| is_reached());
        let bytes = match &found {
            Some(file) if file.is_symlink() => Some(path.read_link()?.into_os_string().into_encoded_bytes()),
            Some(file) if file.is_file() && file.len() > FILE_LIMIT => {
                return Err(io::Error::other(format!("it is over {} MiB", FILE_LIMIT >> 20)));
            }
            Some(file) if file.is_file() => match fs::read(path) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => None,
                read => Some(read?),
            },
            _ => None,
        };
        let is_executable = bytes.is_some() && found.is_some_and(|file| file.mode() & 0o100 != 0);
        Ok(Self { content: digest(bytes.as_deref()), bytes, is_executable })
    }

    pub fn fingerprint(&self) -> String {
        format!("{}{}", self.content, if self.is_executable { "x" } else { "" })
    }
}

/// A file that differs from its sheet.
struct Found {
    path: String,
    content: String,
    seen: String,
    blob: Option<Blob>,
}

type Problems = Vec<(String, String)>;

/// What one pass over the disk has in common.
#[derive(Default)]
struct Pass {
    is_bulk: bool,
    is_watched: bool,
    /// The files whose changes are the person's whoever else is at work, such as those that a new HEAD changed.
    persons: BTreeSet<String>,
}

impl Desk<'_> {
    /// Journals every change in the checkout, but for files that a tool is writing at this moment.
    pub(super) fn sync(&mut self) -> Result<()> {
        self.sync_ending(|_| false)
    }

    /// The same, after the calls that `has_ended` picks. They get the credit, and are then forgotten.
    pub fn sync_after(&mut self, caller: &Author, call: Option<&str>) -> Result<()> {
        let has_ended = |other: &Call| other.caller == *caller && call.is_none_or(|id| other.id == id);
        let mut author = None;
        for ended in self.floor.calls.iter_mut().filter(|other| call.is_some() && has_ended(other)) {
            (ended.is_ending, author) = (true, Some(ended.author.clone()));
        }
        self.sync_ending(has_ended)?;
        if let Some(author) = author {
            let awaiting = self.floor.doubts.iter().filter(|doubt| doubt.awaits.as_deref() == call);
            let awaiting = awaiting.filter(|doubt| doubt.suspects.contains(&author));
            for number in awaiting.map(|doubt| doubt.number).collect::<Vec<_>>() {
                self.settle(number, &author, true);
            }
        }
        Ok(())
    }

    fn sync_ending(&mut self, has_ended: impl Fn(&Call) -> bool) -> Result<()> {
        self.load_all()?;
        let (now, is_first) = (self.now, self.floor.head.is_none());
        self.floor.calls.retain(|call| !call.has_lapsed(now) || has_ended(call));
        self.finish_move()?;
        let (listed, unnamed) = self.tree.differing()?;
        let mut pass = Pass { is_watched: watcher::is_running(&self.checkout), ..Pass::default() };
        pass.persons = self.follow_head()?;

        let listed = BTreeSet::from_iter(listed);
        let ignored = self.withdraw_ignored(&listed)?;
        let is_deferred =
            |path: &str| self.floor.calls.iter().any(|call| !has_ended(call) && call.is_writing(path, now));
        let paths = listed.iter().chain(self.sheets.keys()).collect::<BTreeSet<_>>();
        let targets = self.floor.calls.iter().flat_map(|call| &call.targets);
        let has_new_rules =
            paths.iter().copied().chain(targets).any(|path| Path::new(path).ends_with(".gitignore"));
        let (found, mut problems) =
            self.look(paths.into_iter().filter(|path| !ignored.contains(*path) && !is_deferred(path)))?;
        problems.extend(unnamed.into_iter().map(|path| (path, "its name is not UTF-8".into())));
        // A command that changes the rules did not write the files that git no longer ignores, such as a key.
        let new = found
            .iter()
            .map(|file| &file.path)
            .filter(|path| has_new_rules && !self.sheets.contains_key(*path));
        let is_old = |path: &&String| {
            let file = self.on_disk(path).symlink_metadata().ok();
            let changed =
                file.and_then(|file| Time::from_timestamp(file.ctime(), file.ctime_nsec().try_into().ok()?));
            changed.is_some_and(|changed| self.floor.predates_commands(path, changed))
        };
        pass.persons.extend(new.filter(is_old).cloned());

        pass.is_bulk = found.len() >= BULK;
        let missed = self.floor.missed;
        self.record_all(found, &pass)?;
        if is_first {
            self.floor.missed = missed;
        }
        self.note_failures(problems);
        self.floor.calls.retain(|call| !has_ended(call) && !call.is_orphan());
        self.tidy();
        Ok(())
    }

    /// Those of the files that differ from their sheets, and those that cannot be read, with the cause.
    fn look<'p>(&self, paths: impl Iterator<Item = &'p String>) -> Result<(Vec<Found>, Problems)> {
        let (mut found, mut problems) = (Vec::new(), Vec::new());
        for path in paths.cloned() {
            match OnDisk::read(&self.on_disk(&path)) {
                Ok(file) if self.sheets.get(&path).is_some_and(|sheet| sheet.seen == file.fingerprint()) => {}
                Ok(file) => {
                    found.push(Found { path, seen: file.fingerprint(), content: file.content, blob: None })
                }
                Err(error) => problems.push((path, error.to_string())),
            }
        }
        let present: Vec<&str> =
            found.iter().filter(|file| !file.content.is_empty()).map(|file| &*file.path).collect();
        // Git fails on a temporary file that goes while it reads, and passes over one that has gone.
        let capture = || self.tree.capture(&present);
        let mut blobs = capture().or_else(|_| capture())?;
        found.iter_mut().for_each(|file| file.blob = blobs.remove(&file.path));
        Ok((found, problems))
    }

    /// Journals the saves to files that are about to be rewritten, unless they are as they will be.
    pub(super) fn take_late_saves(&mut self, coming: &[(String, Sheet)]) -> Result<bool> {
        let (mut found, _) = self.look(coming.iter().map(|(path, _)| path))?;
        found
            .retain(|file| !coming.iter().any(|(path, sheet)| *path == file.path && sheet.live == file.blob));
        let has_any = !found.is_empty();
        self.record_all(found, &Pass::default()).map(|()| has_any)
    }

    /// A new file that git has come to ignore is nobody's work any more, and leaves the branch that has it.
    fn withdraw_ignored(&mut self, listed: &BTreeSet<String>) -> Result<BTreeSet<String>> {
        let mut ignored = BTreeSet::new();
        for (path, sheet) in &mut self.sheets {
            if sheet.base.is_some() || listed.contains(path) || self.tree.is_work(path)? {
                continue;
            }
            ignored.insert(path.clone());
            if sheet.live.is_some() {
                let mut weave = sheet.weave(self.checkout.repo)?;
                weave.withdraw(self.now);
                sheet.set(&weave);
                sheet.seen.clear();
                let (by, before) = (BTreeSet::new(), sheet.live.take());
                self.entries.push(Entry::Changed { path: path.clone(), by, before, after: None, from: None });
            }
        }
        Ok(ignored)
    }

    /// Bases the weaves on the commit that is checked out now, and returns the files that this changed.
    fn follow_head(&mut self) -> Result<BTreeSet<String>> {
        let (repo, head) = (self.checkout.repo, self.tree.head()?);
        let mut changed = BTreeSet::new();
        if self.floor.head.as_ref() == Some(&head) {
            return Ok(changed);
        }
        let mark = Mark::new(Author::Person, self.now);
        for (path, sheet) in &mut self.sheets {
            let base = repo.stored(&head, path)?;
            if base != sheet.base {
                let (mut weave, texts) = (sheet.weave(repo)?, sheet::read(repo, base.as_ref())?);
                weave.recognize(&texts);
                weave.lay_under(&texts, &mark);
                sheet.set(&weave);
                sheet.base = base;
                changed.insert(path.clone());
            }
        }
        self.entries.push(Entry::Moved { head: head.clone() });
        self.floor.head = Some(head);
        Ok(changed)
    }

    fn record_all(&mut self, found: Vec<Found>, pass: &Pass) -> Result<()> {
        let (repo, head) = (self.checkout.repo, self.tree.head()?);
        let (mut gone, mut new) = (BTreeMap::new(), 0);
        for file in &found {
            if !self.sheets.contains_key(&file.path) {
                let base = repo.stored(&head, &file.path)?;
                self.sheets.insert(file.path.clone(), Sheet::clean(base));
            }
            let sheet = &self.sheets[&file.path];
            match (&sheet.live, &file.blob) {
                (Some(_), None) => drop(gone.insert(file.path.clone(), sheet.clone())),
                (None, Some(_)) => new += 1,
                _ => {}
            }
        }
        if new == 0 || gone.len() * new > RENAME_PAIRS {
            gone.clear();
        }
        let gone = gone.into_iter().map(|(path, sheet)| Ok((path, sheet.weave(repo)?)));
        let gone = gone.collect::<Result<Vec<_>>>()?;
        let mut person_saved = false;
        for file in found {
            let is_save = !pass.persons.contains(&file.path);
            person_saved |= self.record(file, &gone, pass)?.contains(&Author::Person) && is_save;
        }
        if person_saved && pass.is_watched {
            self.floor.person_saved = Some(self.now);
        }
        Ok(())
    }

    /// Returns those who are credited with the change.
    fn record(&mut self, file: Found, gone: &[(String, Weave)], pass: &Pass) -> Result<BTreeSet<Author>> {
        let (repo, now, path) = (self.checkout.repo, self.now, &file.path);
        let mut sheet = self.sheets.remove(path).unwrap_or_default();
        let mut by = BTreeSet::new();
        if sheet.live != file.blob {
            // A region that has lapsed does not come back with its author's next edit.
            let active = sheet.active(now, self.floor.idle());
            for author in sheet.authors().difference(&active) {
                sheet.amend(author, |mark| mark.held = false);
            }
            let mut weave = sheet.weave(repo)?;
            let (old, new) = (weave.live(), sheet::read(repo, file.blob.as_ref())?);
            let (hunks, earlier) = (lines::hunks(&old, &new), sheet.authors());
            let change = Change::new(path, &file.content, (&old, &new), &earlier);
            let shelf = LazyCell::new(|| discard::shelf_with(repo, path, &sheet));
            weave.edit(&new, &hunks, |hunk| {
                let author = match pass.persons.contains(path) {
                    true => Author::Person,
                    false => self.one_of(self.floor.makers(&change, hunk, now), &earlier, pass),
                };
                by.insert(author.clone());
                Mark {
                    stash: (author == Author::Person).then(|| shelf.clone()).flatten(),
                    ..Mark::new(author, now)
                }
            });
            for call in &mut self.floor.calls {
                call.reservations
                    .retain(|reserved| reserved.path != *path || !reserved.is_met_by(&file.content));
                let reserved = call.reservations.iter_mut().filter(|reserved| reserved.path == *path);
                reserved
                    .flat_map(|reserved| &mut reserved.spans)
                    .for_each(|span| *span = lines::moved(span, &hunks));
            }
            // Nobody need ask who made a line that the agent who may have made it has removed again.
            weave.0.retain(|line| match (&line.marks.added, &line.marks.removed) {
                (Some(added), Some(removed)) => {
                    removed.by == Author::Person || !self.floor.suspects(&added.by, &removed.by)
                }
                _ => true,
            });
            let from = old.is_empty().then(|| carry_credit(&mut weave, &new, gone)).flatten();
            sheet.set(&weave);
            let before = std::mem::replace(&mut sheet.live, file.blob.clone());
            self.entries.push(Entry::Changed {
                path: path.clone(),
                by: by.clone(),
                before,
                after: file.blob,
                from,
            });
            self.floor.changes += 1;
            self.floor.missed += usize::from(!pass.is_watched && by.contains(&Author::Person));
        }
        sheet.seen = file.seen;
        self.sheets.insert(file.path, sheet);
        Ok(by)
    }

    /// The only suspect, or else an unclaimed change. `earlier` are the authors that the file has already.
    fn one_of(&mut self, makers: Makers, earlier: &BTreeSet<Author>, pass: &Pass) -> Author {
        let Makers { mut suspects, awaits } = makers;
        if suspects.len() == 1 {
            return suspects.pop_first().unwrap_or(Author::Person);
        }
        let is_elsewhere = |author: &Author| self.sheets.values().any(|sheet| sheet.has(author));
        let continues = |doubt: &&Doubt| {
            let author = Author::Nobody(doubt.number);
            // One that has no sheet yet was raised for another hunk of this file.
            (&doubt.suspects, &doubt.awaits) == (&suspects, &awaits)
                && (pass.is_bulk || earlier.contains(&author) || !is_elsewhere(&author))
        };
        let number = self.floor.doubts.iter().rfind(continues).map(|doubt| doubt.number);
        Author::Nobody(number.unwrap_or_else(|| {
            self.floor.doubts_raised += 1;
            self.floor.doubts.push(Doubt { number: self.floor.doubts_raised, suspects, awaits });
            self.floor.doubts_raised
        }))
    }

    fn note_failures(&mut self, problems: Problems) {
        let mut known = std::mem::take(&mut self.floor.failures);
        for (path, why) in problems {
            let earlier = known.extract_if(.., |failure| failure.path == path).next();
            let failure = earlier.unwrap_or_else(|| {
                self.entries.push(Entry::Failed { path: path.clone(), why: why.clone() });
                Failure {
                    suspects: self.floor.makers_of_file(&path, self.now, |_| false).suspects,
                    path,
                    why,
                }
            });
            self.floor.failures.push(failure);
        }
    }
}

/// If a new file is mostly one that has just gone, its lines keep their writers. Returns the old path.
fn carry_credit(weave: &mut Weave, new: &[Text], gone: &[(String, Weave)]) -> Option<String> {
    let alike = gone.iter().map(|(path, old)| (path, old, lines::matches(&old.live(), new)));
    let (path, old, pairs) = alike.max_by_key(|(.., pairs)| pairs.len())?;
    let old: Vec<_> = old.0.iter().filter(|line| line.is_live()).collect();
    if pairs.len() * 2 <= old.len().max(new.len()) {
        return None;
    }
    let origins: BTreeMap<usize, Origin> =
        pairs.iter().map(|(from, to)| (*to, old[*from].marks.writer())).collect();
    for (place, line) in weave.0.iter_mut().filter(|line| line.is_live()).enumerate() {
        line.marks.origin = origins.get(&place).filter(|_| !line.is_base()).cloned();
    }
    Some(path.clone())
}
