//! A project's only state: an append-only, sha256-chained table of events.
//!
//! The other tables are a projection, written in the same transaction, so that lists replay nothing.

use std::{
    cell::RefCell,
    collections::HashMap,
    path::Path,
    sync::{Arc, Mutex, MutexGuard},
};

use chrono::{DateTime, SubsecRound, Utc};
use indexmap::IndexSet;
use rusqlite::{Connection, OptionalExtension, Params, Row, Transaction, TransactionBehavior, params};

use super::{Bell, damaged, from_json};
use crate::model::{
    Digest, Doing, Entry, Event, Fault, Reason, Result, Standing, Summary, Thread, ThreadId, Time, to_json,
};

const SCHEMA: &[&str] = &[include_str!("ledger.sql"), include_str!("shared.sql")];
/// The layout of `Summary`. When it changes, the projection is rebuilt from the events.
const PROJECTION: u32 = 4;
/// Folded threads kept in memory before the finished ones are let go.
const CACHE_LIMIT: usize = 512;

pub struct Ledger {
    inner: Mutex<Inner>,
    bell: Bell,
}

/// Each thread, with the position of the last event that is in it.
type Folded = RefCell<HashMap<ThreadId, (i64, Arc<Thread>)>>;

struct Inner {
    connection: Connection,
    folded: Folded,
}

/// Which threads a list holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    /// Those that may still need something.
    Live,
    /// The live ones, and the newest `limit` of those that finished since a time.
    Recent {
        since: Time,
        limit: u32,
    },
    /// Those that have an event after a position.
    ChangedSince(i64),
    All,
}

/// One consistent view of the ledger. Within `Ledger::write`, what it appends is committed together or not at all.
pub struct Tx<'a> {
    pub(super) sql: Transaction<'a>,
    folded: &'a Folded,
    now: Time,
    /// In order, since lists show threads as they were first projected.
    touched: IndexSet<ThreadId>,
    must_reach_disk: bool,
}

impl Ledger {
    /// Opens the ledger in ork's folder of a repository, making it if need be.
    pub fn open(folder: &Path) -> Result<Self> {
        let connection = super::open(&folder.join("ledger.db"), SCHEMA)?;
        let ledger = Self {
            inner: Mutex::new(Inner { connection, folded: RefCell::default() }),
            bell: Bell::in_folder(folder),
        };
        if ledger.read(|tx| tx.fact::<u32>("projection"))? != Some(PROJECTION) {
            ledger.write(|tx| tx.rebuild())?;
        }
        Ok(ledger)
    }

    pub fn bell(&self) -> &Bell {
        &self.bell
    }

    fn lock(&self) -> MutexGuard<'_, Inner> {
        self.inner.lock().unwrap_or_else(|poisoned| {
            // A step that panicked may have folded events that were then rolled back.
            self.inner.clear_poison();
            let mut inner = poisoned.into_inner();
            inner.folded.get_mut().clear();
            inner
        })
    }

    pub fn read<T>(&self, look: impl FnOnce(&Tx) -> Result<T>) -> Result<T> {
        let Inner { connection, folded } = &mut *self.lock();
        look(&Tx::begin(connection, folded, TransactionBehavior::Deferred)?)
    }

    /// Reads and appends with no other writer in between. An error leaves the ledger as it was.
    pub fn write<T>(&self, change: impl FnOnce(&mut Tx) -> Result<T>) -> Result<T> {
        let mut inner = self.lock();
        let Inner { connection, folded } = &mut *inner;
        let mut tx = Tx::begin(connection, folded, TransactionBehavior::Immediate)?;
        let outcome = change(&mut tx);
        let (touched, must_reach_disk) = (std::mem::take(&mut tx.touched), tx.must_reach_disk);
        let outcome = outcome.and_then(|value| {
            touched.iter().try_for_each(|id| tx.project(id))?;
            tx.sql.commit()?;
            Ok(value)
        });
        if outcome.is_err() {
            folded.get_mut().retain(|id, _| !touched.contains(id));
        }
        let log = connection.path().map(|path| format!("{path}-wal")).filter(|_| must_reach_disk);
        drop(inner);
        let value = outcome?;
        // SQLite cannot change `synchronous` within a transaction, and this sync of its log is all that FULL adds.
        if let Some(log) = log {
            std::fs::File::open(log).and_then(|file| file.sync_data()).doing("sync the ledger")?;
        }
        if !touched.is_empty() {
            self.bell.ring();
        }
        Ok(value)
    }

    pub fn append(&self, id: &ThreadId, events: impl IntoIterator<Item = Event>) -> Result<()> {
        self.write(|tx| tx.append_all(id, events))
    }

    /// Ids that no thread has. Each starts with a digit, so that a name's first letters never match an id too.
    pub fn new_ids(&self, count: usize) -> Result<Vec<ThreadId>> {
        self.read(|tx| {
            let mut taken = tx.sql.prepare_cached("SELECT 1 FROM threads WHERE id = ?")?;
            let mut ids = IndexSet::new();
            while ids.len() < count {
                let id = super::random_hex(4);
                if id.starts_with(|c: char| c.is_ascii_digit()) && !taken.exists([&id])? {
                    ids.insert(ThreadId::new(id));
                }
            }
            Ok(ids.into_iter().collect())
        })
    }

    pub fn thread(&self, id: &ThreadId) -> Result<Arc<Thread>> {
        self.read(|tx| tx.thread(id))
    }

    pub fn standing(&self) -> Result<Standing> {
        self.read(|tx| tx.standing())
    }

    pub fn summaries(&self, scope: Scope) -> Result<Vec<Summary>> {
        self.read(|tx| tx.summaries(scope))
    }
}

impl<'a> Tx<'a> {
    fn begin(
        connection: &'a mut Connection,
        folded: &'a Folded,
        behavior: TransactionBehavior,
    ) -> Result<Self> {
        let sql = connection.transaction_with_behavior(behavior)?;
        Ok(Self {
            sql,
            folded,
            now: Utc::now().trunc_subsecs(3),
            touched: IndexSet::new(),
            must_reach_disk: false,
        })
    }

    pub fn now(&self) -> Time {
        self.now
    }

    pub fn append(&mut self, id: &ThreadId, event: Event) -> Result<()> {
        self.link(id.as_str(), &to_json(&event))?;
        self.touched.insert(id.clone());
        self.must_reach_disk |= matches!(event, Event::Ruled(_) | Event::LandingIntended(_));
        if matches!(event, Event::Honoured { .. }) {
            self.absorb_standing(id)?;
        }
        Ok(())
    }

    pub fn append_all(&mut self, id: &ThreadId, events: impl IntoIterator<Item = Event>) -> Result<()> {
        events.into_iter().try_for_each(|event| self.append(id, event))
    }

    /// Adds an event to the chain. `thread` is empty for an event of the project itself.
    pub(super) fn link(&self, thread: &str, body: &str) -> Result<()> {
        let (last, previous) = self.head()?;
        let (seq, at) = (last + 1, self.now.timestamp_millis());
        let hash = chained(&previous, seq, at, thread, body);
        let mut insert = self.sql.prepare_cached("INSERT INTO events VALUES (?, ?, ?, ?, ?)")?;
        insert.execute(params![seq, at, thread, body, hash.as_str()])?;
        Ok(())
    }

    /// The position and the hash of the last event.
    pub fn head(&self) -> Result<(i64, String)> {
        let mut last = self.sql.prepare_cached("SELECT seq, hash FROM events ORDER BY seq DESC LIMIT 1")?;
        Ok(last.query_row([], |row| Ok((row.get(0)?, row.get(1)?))).optional()?.unwrap_or_default())
    }

    /// A thread's events after a position.
    pub fn entries(&self, id: &ThreadId, after: i64) -> Result<Vec<Entry>> {
        let query = "SELECT seq, at, thread, body FROM events WHERE thread = ? AND seq > ? ORDER BY seq";
        self.rows(query, params![id.as_str(), after], entry)
    }

    /// The threads that have an event with one of these names after a position, in the order of those events.
    pub fn threads_with(&self, events: &[&str], after: i64) -> Result<Vec<ThreadId>> {
        let query = "SELECT thread FROM events NOT INDEXED
            WHERE seq > ? AND body ->> 'event' IN (SELECT value FROM json_each(?))
            GROUP BY thread ORDER BY min(seq)";
        self.rows(query, params![after, to_json(&events)], thread_id)
    }

    pub fn thread(&self, id: &ThreadId) -> Result<Arc<Thread>> {
        let mut folded = self.folded.borrow_mut();
        let known = folded.remove(id);
        let mut seen = known.as_ref().map_or(0, |(seq, _)| *seq);
        let mut thread = known.map(|(_, thread)| thread);
        for Entry { seq, at, event, .. } in self.entries(id, seen)? {
            seen = seq;
            match (&mut thread, event) {
                (Some(thread), event) => Arc::make_mut(thread).apply(seq, at, &event),
                (None, Event::Opened(charter)) => {
                    thread = Some(Arc::new(Thread::open(id.clone(), *charter, at)))
                }
                (None, _) => return Err(damaged(format!("event {seq} comes before its thread opens"))),
            }
        }
        let thread = thread.ok_or_else(|| unknown(id.as_str()))?;
        if folded.len() >= CACHE_LIMIT && folded.len().is_power_of_two() {
            folded.retain(|_, (_, thread)| is_live(thread));
        }
        folded.insert(id.clone(), (seen, thread.clone()));
        Ok(thread)
    }

    /// The thread first, and then those that it spawned, each after its parent.
    pub fn family(&self, id: &ThreadId) -> Result<Vec<Arc<Thread>>> {
        let head = self.thread(id)?;
        let mut family = vec![head.clone()];
        for child in head.children.values().flatten() {
            family.extend(self.family(child)?);
        }
        Ok(family)
    }

    /// The threads that may still need something, oldest first.
    pub fn live_threads(&self) -> Result<Vec<Arc<Thread>>> {
        let ids = self.rows("SELECT id FROM threads WHERE live = 1 ORDER BY rowid", [], thread_id)?;
        ids.iter().map(|id| self.thread(id)).collect()
    }

    /// Oldest first.
    pub fn summaries(&self, scope: Scope) -> Result<Vec<Summary>> {
        let summary = |row: &Row| from_json(&row.get::<_, String>(0)?);
        let (since, limit) = match scope {
            Scope::ChangedSince(seq) => {
                let query = "SELECT summary FROM threads
                    WHERE id IN (SELECT thread FROM events NOT INDEXED WHERE seq > ?) ORDER BY +rowid";
                return self.rows(query, [seq], summary);
            }
            Scope::Live => (0, 0),
            Scope::Recent { since, limit } => (since.timestamp_millis(), i64::from(limit)),
            Scope::All => (0, -1),
        };
        let query = "SELECT summary FROM threads WHERE rowid IN (
            SELECT rowid FROM threads WHERE live = 1 UNION ALL
            SELECT * FROM (SELECT rowid FROM threads WHERE live = 0 AND updated >= ? ORDER BY updated DESC LIMIT ?)
        ) ORDER BY rowid";
        self.rows(query, params![since, limit], summary)
    }

    /// The thread with this id or name, or the only one whose id or name starts so. Finished threads count as
    /// rivals only among themselves.
    pub fn find(&self, typed: &str) -> Result<ThreadId> {
        let wanted = typed.trim().to_lowercase();
        let query = "SELECT id, name, iif(id = ?1 OR name = ?1, 2, live) AS rank FROM threads
            WHERE ?1 != '' AND (id BETWEEN ?1 AND ?1 || '~' OR name BETWEEN ?1 AND ?1 || '~')
            ORDER BY rank DESC, rowid DESC LIMIT 6";
        let found: Vec<(_, String, u8)> =
            self.rows(query, [&wanted], |row| Ok((thread_id(row)?, row.get(1)?, row.get(2)?)))?;
        match found.chunk_by(|one, other| one.2 == other.2).next() {
            Some([(id, ..)]) => Ok(id.clone()),
            Some(several) => {
                let names: Vec<_> = several.iter().map(|(_, name, _)| name.as_str()).collect();
                Err(Fault::new(Reason::ThreadUnknown, format!("`{typed}` could be {}", names.join(", ")))
                    .next("type more of the name"))
            }
            None => {
                let query = "SELECT name FROM threads WHERE ?1 != '' AND instr(name, ?1) ORDER BY live DESC, rowid DESC LIMIT 3";
                let near = self.rows(query, [&wanted], |row| Ok(row.get::<_, String>(0)?))?.join(" or ");
                Err(if near.is_empty() {
                    unknown(typed)
                } else {
                    unknown(typed).next(format!("did you mean {near}?"))
                })
            }
        }
    }

    pub fn has_name(&self, name: &str) -> Result<bool> {
        Ok(self.sql.prepare_cached("SELECT 1 FROM threads WHERE name = ?")?.exists([name])?)
    }

    pub fn standing(&self) -> Result<Standing> {
        Ok(self.fact("standing")?.unwrap_or_default())
    }

    fn absorb_standing(&self, id: &ThreadId) -> Result<()> {
        let mut standing = self.standing()?;
        standing.absorb(&self.thread(id)?.standing);
        self.set_fact("standing", &standing)
    }

    fn fact<T: serde::de::DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        let found = self
            .rows("SELECT value FROM facts WHERE key = ?", [key], |row| from_json(&row.get::<_, String>(0)?));
        Ok(found?.pop())
    }

    fn set_fact(&self, key: &str, value: &impl serde::Serialize) -> Result<()> {
        self.sql.prepare_cached("REPLACE INTO facts VALUES (?, ?)")?.execute([key, &to_json(value)])?;
        Ok(())
    }

    fn project(&self, id: &ThreadId) -> Result<()> {
        let thread = self.thread(id)?;
        let upsert = "INSERT INTO threads VALUES (?1, ?2, ?3, ?4, ?5)
            ON CONFLICT (id) DO UPDATE SET live = ?3, updated = ?4, summary = ?5";
        let updated = thread.updated_at.timestamp_millis();
        let row = params![id.as_str(), thread.name(), is_live(&thread), updated, to_json(&thread.summary())];
        self.sql.prepare_cached(upsert)?.execute(row)?;
        Ok(())
    }

    /// Writes the projection anew from the events.
    pub fn rebuild(&mut self) -> Result<()> {
        self.sql.execute_batch("DELETE FROM threads; DELETE FROM facts")?;
        let query = "SELECT thread FROM events WHERE thread != '' GROUP BY thread ORDER BY min(seq)";
        for id in self.rows(query, [], thread_id)? {
            self.project(&id)?;
            self.absorb_standing(&id)?;
        }
        self.set_fact("projection", &PROJECTION)
    }

    pub(super) fn rows<T>(
        &self,
        query: &str,
        params: impl Params,
        read: impl Fn(&Row) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.sql.prepare_cached(query)?.query_and_then(params, read)?.collect()
    }
}

fn is_live(thread: &Thread) -> bool {
    let awaits_something =
        thread.record.score_requested || !thread.questions.is_empty() || !thread.pending.is_empty();
    !thread.is_finished() || thread.workspace.is_some() || thread.running.is_some() || awaits_something
}

pub(super) fn chained(previous: &str, seq: i64, at: i64, thread: &str, body: &str) -> Digest {
    Digest::of_bytes(format!("{previous}\n{seq}\n{at}\n{thread}\n{body}"))
}

fn thread_id(row: &Row) -> Result<ThreadId> {
    Ok(ThreadId::new(row.get::<_, String>(0)?))
}

fn entry(row: &Row) -> Result<Entry> {
    Ok(Entry {
        seq: row.get(0)?,
        at: DateTime::from_timestamp_millis(row.get(1)?).unwrap_or_default(),
        thread: ThreadId::new(row.get::<_, String>(2)?),
        event: from_json(&row.get::<_, String>(3)?)?,
    })
}

fn unknown(typed: &str) -> Fault {
    Fault::new(Reason::ThreadUnknown, format!("no thread is called `{typed}`"))
        .next("see their names: ork thread list --all")
}
