//! The project's memory. Every note is a file before anything else, so none depends on a database being up.
//!
//! Notes are drawn from the ledger, from where the last look ended. So a crash loses none, and one that a person
//! has deleted does not come back.

mod orkmind;
mod shelf;

use std::{cmp::Reverse, collections::HashSet, path::PathBuf};

use self::{orkmind::OrkMind, shelf::Shelf};
use super::Context;
use crate::{
    config::{self, Manifest},
    model::{AgentPhase, Fault, Note, NoteKind, Reason, Result, Thread, text},
    store::{self, Ledger},
};

/// To look through this many events again costs less than to sync a new position to disk.
const REREAD_LIMIT: u64 = 1_000;

pub struct Memory<'a> {
    shelf: Shelf,
    /// Present where the manifest chooses it.
    orkmind: Option<OrkMind<'a>>,
}

#[derive(Debug, Default)]
pub struct Recollection {
    pub notes: Vec<Note>,
    /// Why these come from the files alone, or are none.
    pub degraded: Option<Fault>,
}

impl Recollection {
    /// Those that a prompt about this request gets.
    pub fn bearing_on(self, request: &str) -> Result<Self> {
        let (rules, others): (Vec<_>, Vec<_>) =
            self.notes.into_iter().partition(|note| note.kind == NoteKind::Rule);
        let texts =
            others.iter().map(|note| format!("{} {}", note.text, note.thread.as_deref().unwrap_or_default()));
        let ranked = store::bearing_on(request, texts)?.into_iter().map(|position| others[position].clone());
        Ok(Self { notes: Note::within_budget(rules.into_iter().chain(ranked)), ..self })
    }

    /// What the thread's live output says of it.
    pub fn remarks(&self) -> impl Iterator<Item = String> {
        let ids: Vec<_> = self.notes.iter().map(|note| note.id.as_str()).collect();
        let given =
            format!("The prompt has {} from memory: {}.", text::count(ids.len(), "note"), ids.join(", "));
        let degraded =
            self.degraded.iter().map(|fault| format!("{}: {fault}. The work goes on.", fault.reason));
        degraded.chain((!ids.is_empty()).then_some(given))
    }
}

/// The notes for an agent's prompt. No fault of the memory stops a thread.
pub fn for_prompt(
    ctx: &Context,
    ledger: &Ledger,
    manifest: &Manifest,
    thread: &Thread,
    phase: AgentPhase,
) -> Recollection {
    if !matches!(phase, AgentPhase::Goal | AgentPhase::Plan) {
        return Recollection::default();
    }
    let recall = || {
        let mut all = Memory::open(ctx, ledger, manifest)?.all()?;
        all.notes.retain(|note| note.thread.as_deref() != Some(thread.name()));
        let goal = thread.goal.as_ref().map_or_default(|goal| goal.objective.as_str());
        all.bearing_on(&format!("{goal}\n{}", thread.charter.request))
    };
    recall().unwrap_or_else(|fault| Recollection {
        notes: Vec::new(),
        degraded: Some(Fault { reason: Reason::MemoryUnavailable, ..fault }),
    })
}

/// Keeps what a thread that has ended leaves behind. If that fails, the next look at the memory does it.
pub fn keep(ctx: &Context, ledger: &Ledger, thread: &Thread) {
    if thread.lessons.is_empty() && thread.honoured.is_empty() {
        return;
    }
    let keep = || {
        let memory = Memory::open(ctx, ledger, &ctx.manifest(thread)?)?;
        let is_due = memory.orkmind.is_some() && !memory.shelf.read(shelf::NEW)?.is_empty();
        if is_due { memory.all()?.degraded.map_or(Ok(()), Err) } else { Ok(()) }
    };
    if let Err(fault) = keep() {
        tracing::warn!(reason = %fault.reason, "the memory lags: {fault}");
    }
}

/// How many of the project's entries OrkMind has. Nothing is handed to it.
pub fn probe_orkmind(ctx: &Context) -> Result<usize> {
    OrkMind::of(ctx).entries().map(|entries| entries.len())
}

impl<'a> Memory<'a> {
    /// Waits for its turn at the files, and brings them up to date with the ledger.
    pub fn open(ctx: &'a Context, ledger: &Ledger, manifest: &Manifest) -> Result<Self> {
        let shelf = Shelf::lock(ctx.project.state.join("memory"))?;
        let seen = shelf.position();
        let (position, notes) = ledger.read(|tx| {
            let head = tx.head()?.0;
            // A ledger that is shorter than that is a new one.
            let seen = if seen > head { 0 } else { seen };
            let left_by = |id| Ok(Note::left_by(&*tx.thread(id)?, &tx.entries(id, 0)?, seen));
            let threads = tx.threads_with(&["mastered", "honoured"], seen)?;
            Ok((head, threads.iter().map(left_by).collect::<Result<Vec<_>>>()?))
        })?;
        if !notes.is_empty() {
            shelf.put(&notes.concat())?;
        }
        if !notes.is_empty() || position.abs_diff(seen) > REREAD_LIMIT {
            shelf.set_position(position)?;
        }
        Ok(Self { shelf, orkmind: (manifest.memory == config::Memory::Orkmind).then(|| OrkMind::of(ctx)) })
    }

    pub fn folder(&self) -> PathBuf {
        self.shelf.folder().to_owned()
    }

    /// Every note, newest first.
    pub fn all(&self) -> Result<Recollection> {
        let (mut notes, degraded) = match self.orkmind.as_ref().map(|orkmind| self.reconcile(orkmind)) {
            Some(Ok(held)) => (held, None),
            other => (self.shelf.notes(shelf::HANDED_OVER)?, other.and_then(Result::err)),
        };
        notes.extend(self.shelf.notes(shelf::NEW)?);
        let mut seen = HashSet::new();
        notes.retain(|note| seen.insert(note.id.clone()));
        notes.sort_by_key(|note| (Reverse(note.date), note.id.clone()));
        Ok(Recollection { notes, degraded })
    }

    /// Returns the memory as it then stands.
    pub fn add(&self, note: &Note) -> Result<Recollection> {
        self.shelf.put(std::slice::from_ref(note))?;
        self.all()
    }

    /// Forgets all of these notes or none. Each is named by its id, or the start of it.
    pub fn forget(&self, typed: &[String]) -> Result<Vec<Note>> {
        let all = self.all()?;
        let mut notes = Vec::new();
        for start in typed.iter().map(|id| id.trim().to_lowercase()) {
            let found: Vec<_> =
                all.notes.iter().filter(|note| !start.is_empty() && note.id.starts_with(&start)).collect();
            match (&found[..], &all.degraded) {
                ([note], _) => notes.push((*note).clone()),
                ([], Some(fault)) => return Err(fault.clone()),
                _ => {
                    let how_many = if found.is_empty() { "no note has" } else { "several notes have" };
                    return Err(Fault::usage(format!("{how_many} an id that begins with `{start}`"))
                        .next("see their ids: ork memory list"));
                }
            }
        }
        let is_named = |note: &Note| notes.iter().any(|named| named.id == note.id);
        match (&self.orkmind, all.degraded) {
            // OrkMind would bring it back.
            (_, Some(fault)) if self.shelf.notes(shelf::HANDED_OVER)?.iter().any(is_named) => {
                return Err(fault);
            }
            (Some(orkmind), None) => {
                let held = orkmind.entries()?;
                held.iter()
                    .filter(|entry| is_named(&entry.note))
                    .try_for_each(|entry| orkmind.remove(entry))?;
            }
            _ => {}
        }
        for place in [shelf::NEW, shelf::HANDED_OVER] {
            self.shelf
                .read(place)?
                .iter()
                .filter(|file| is_named(&file.note))
                .try_for_each(shelf::File::delete)?;
        }
        Ok(notes)
    }

    /// Hands new notes to OrkMind, and returns what it holds. The copy of one that it no longer gives is set aside.
    fn reconcile(&self, orkmind: &OrkMind) -> Result<Vec<Note>> {
        /// Each starts a program, so a backlog is worked off over several looks. Until then its files serve.
        const AT_ONCE: usize = 10;
        for file in self.shelf.read(shelf::NEW)?.into_iter().take(AT_ONCE) {
            orkmind.add(&file.note)?;
            self.shelf.move_to(&file, shelf::HANDED_OVER)?;
        }
        let held: Vec<_> = orkmind.entries()?.into_iter().map(|entry| entry.note).collect();
        let ids: HashSet<_> = held.iter().map(|note| &note.id).collect();
        for file in self.shelf.read(shelf::HANDED_OVER)? {
            if !ids.contains(&file.note.id) {
                self.shelf.move_to(&file, shelf::WITHDRAWN)?;
            }
        }
        Ok(held)
    }
}
