//! Follows threads as the pool drives them. It sleeps until the pool tells of a commit, and starts a new pool if that one dies.

use std::{
    fs::File,
    io::{BufRead, BufReader, Seek, SeekFrom},
    path::PathBuf,
    sync::{Arc, mpsc},
};

use super::{App, Mark};
use crate::{engine::pool::Link, model::*, process::Stop, store};

/// How many pools in a row may die with nothing recorded before a follower gives up.
const REVIVALS: u32 = 5;

pub struct Follow<'a> {
    pub threads: &'a [ThreadId],
    /// Events after this are reported.
    pub mark: Mark,
    /// Whether the first thread's agent output is reported too: all of it from mark 0, else what is new.
    pub output: bool,
    /// When a thread needs no more following, though it is not at rest.
    pub enough: &'a dyn Fn(&Thread) -> bool,
    pub stop: &'a Stop,
}

pub enum Progress<'a> {
    Event(&'a Thread, &'a Entry),
    Output(&'a Activity),
}

enum Wake {
    Look,
    PoolGone(Option<Fault>),
}

impl App {
    /// Waits, reporting nothing, until the thread is at rest or has had enough. Its descendants come after it.
    pub fn wait_for(&self, id: &ThreadId, enough: &dyn Fn(&Thread) -> bool) -> Result<Vec<Arc<Thread>>> {
        let threads = std::slice::from_ref(id);
        let follow = Follow { threads, mark: self.mark()?, output: false, enough, stop: &Stop::new() };
        Ok(self.follow(follow, &mut |_| {})?.1)
    }

    /// Reports progress until every thread is at rest or has had enough, and returns the mark reached, the threads
    /// and then their descendants, which are followed with them.
    pub fn follow(
        &self,
        follow: Follow,
        report: &mut dyn FnMut(Progress),
    ) -> Result<(Mark, Vec<Arc<Thread>>)> {
        let Follow { threads: ids, mut mark, output, enough, stop } = follow;
        let mut tail = ids
            .first()
            .filter(|_| output)
            .map(|id| Tail::open(self.output_file(id), mark == 0))
            .transpose()?;
        let (wake, woken) = mpsc::channel();
        let look = |wake: mpsc::Sender<Wake>| move || drop(wake.send(Wake::Look));
        let _on_stop = stop.on_stop(look(wake.clone()));
        let (mut _output_watcher, mut pool, mut deaths) = (None, None, 0);
        loop {
            let (head, threads, mut entries, settled) = self.ledger.read(|tx| {
                let families: Vec<_> = ids.iter().map(|id| tx.family(id)).collect::<Result<_>>()?;
                let standing = tx.standing()?;
                let followed: Vec<_> = families.iter().flatten().map(Arc::as_ref).collect();
                let settled = families.iter().all(|family| {
                    enough(&family[0])
                        || family.iter().all(|thread| rests(thread, &followed, &standing, tx.now()))
                });
                let descendants =
                    families.iter().flat_map(|family| &family[1..]).filter(|child| !ids.contains(&child.id));
                let threads: Vec<_> =
                    families.iter().map(|family| &family[0]).chain(descendants).cloned().collect();
                let entries: Vec<_> =
                    threads.iter().map(|thread| tx.entries(&thread.id, mark)).collect::<Result<_>>()?;
                Ok((tx.head()?.0, threads, entries.concat(), settled))
            })?;
            entries.sort_by_key(|entry| entry.seq);
            for entry in &entries {
                tail.iter_mut().try_for_each(|tail| tail.drain(Some(entry.at), report))?;
                threads
                    .iter()
                    .filter(|thread| thread.id == entry.thread)
                    .for_each(|thread| report(Progress::Event(thread, entry)));
                deaths *=
                    u32::from(matches!(entry.event, Event::Began(_) | Event::Ended | Event::Prompted { .. }));
            }
            tail.iter_mut().try_for_each(|tail| tail.drain(None, report))?;
            mark = head;
            if settled || stop.is_stopped() {
                return Ok((mark, threads));
            }

            if pool.is_none() {
                if let Some(tail) = &tail {
                    _output_watcher = Some(self.bell().watch(&[&tail.path], look(wake.clone()))?);
                }
                let (link, gone) = (Link::open(&self.ctx.project, self.env(), &[])?, wake.clone());
                pool = Some(
                    link.follow(look(wake.clone()), move |fault| drop(gone.send(Wake::PoolGone(fault))))?,
                );
                // Something may have happened before the pool began to watch.
                continue;
            }
            for reason in woken.recv().into_iter().chain(woken.try_iter()) {
                match reason {
                    Wake::Look => {}
                    Wake::PoolGone(Some(fault)) => return Err(fault),
                    Wake::PoolGone(None) if deaths < REVIVALS => (pool, deaths) = (None, deaths + 1),
                    Wake::PoolGone(None) => {
                        let log = self.ctx.project.state.join("pool.log");
                        return Err(Fault::new(Reason::IoFailed, "the pool keeps dying")
                            .next(format!("read why in {}", log.display())));
                    }
                }
            }
        }
    }
}

/// Reads a thread's output file as it grows.
struct Tail {
    path: PathBuf,
    file: BufReader<File>,
    /// A line that is only partly written, or that belongs after the event being reported.
    line: Vec<u8>,
}

impl Tail {
    fn open(path: PathBuf, from_start: bool) -> Result<Self> {
        path.parent().map(store::private_dir).transpose()?;
        let open = || {
            let mut file = File::options().read(true).append(true).create(true).open(&path)?;
            file.seek(if from_start { SeekFrom::Start(0) } else { SeekFrom::End(0) })
                .map(|_| BufReader::new(file))
        };
        Ok(Self { file: open().doing("read the thread's output")?, path, line: Vec::new() })
    }

    /// Reports the output of every phase that began before a time.
    fn drain(&mut self, before: Option<Time>, report: &mut dyn FnMut(Progress)) -> Result<()> {
        loop {
            if !self.line.ends_with(b"\n") {
                self.file.read_until(b'\n', &mut self.line).doing("read the thread's output")?;
            }
            match serde_json::from_slice(&self.line) {
                _ if !self.line.ends_with(b"\n") => return Ok(()),
                Ok(Activity::Phase { at, .. }) if before.is_some_and(|before| at >= before) => return Ok(()),
                Ok(activity) => report(Progress::Output(&activity)),
                // A line that a crash cut short.
                Err(_) => {}
            }
            self.line.clear();
        }
    }
}
