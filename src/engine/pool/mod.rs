//! The pool: the one process that drives a project's threads.
//!
//! It asks `schedule` what to do, records each intent, runs the step and records the outcome. It holds no rule, and
//! no state that a new pool could not read from the ledger, except the environments that commands hand to it.

mod clients;
mod link;
mod steps;

use std::{
    cell::OnceCell,
    collections::{HashMap, HashSet},
    os::{fd::AsFd, unix::fs::MetadataExt},
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
    time::Duration,
};

use chrono::Utc;
use clients::{Clients, News};
use link::Address;
pub use link::{COMMAND, HangUp, Link};
pub use steps::release;
use tokio::task::JoinSet;

use super::{Context, Project, verify};
use crate::{
    config::Manifest,
    model::*,
    process::{Env, Stop},
    runtime::Steering,
    store::{Bell, Key, Ledger, Tx},
};

const TOKEN_VARIABLE: &str = "ORK_POOL_TOKEN";
/// How long an idle pool waits for a script's next command.
const LINGER: Duration = Duration::from_millis(300);
/// A sleeping computer stops the clock of timers, so a long wait is taken in parts.
const LONGEST_SLEEP: Duration = Duration::from_secs(300);

struct Pool {
    project: Arc<Project>,
    ledger: Arc<Ledger>,
    /// The environment of the command that started the pool, for threads that were handed none.
    env: Env,
    envs: HashMap<ThreadId, Env>,
    jobs: JoinSet<Outcome>,
    controls: HashMap<ThreadId, Control>,
    /// Baselines that are computed while agents think, and the shared checkout's watcher.
    warming: JoinSet<()>,
    warmed: HashSet<ThreadId>,
    stop_warming: Stop,
    watcher: super::shared::Watcher,
    binary: Option<(u64, i64)>,
}

/// The pool's hold on a running step.
struct Control {
    stop: Stop,
    steering: Steering,
    /// How many of the thread's messages the step has been given.
    told: usize,
}

struct Outcome {
    threads: Vec<ThreadId>,
    events: Vec<Event>,
}

/// Runs this process as the pool that `Link` started, until nothing is running, timed or connected.
pub fn serve(project: Project, mut env: Env) -> Result<()> {
    let inherit = || {
        let listener = std::io::stdin().as_fd().try_clone_to_owned()?;
        let lock = std::io::stdout().as_fd().try_clone_to_owned()?;
        // No child may inherit either: it would keep them open after the pool has died.
        let null = std::fs::File::options().read(true).write(true).open("/dev/null")?;
        rustix::stdio::dup2_stdin(&null)?;
        rustix::stdio::dup2_stdout(&null)?;
        std::io::Result::Ok((listener, lock))
    };
    let (listener, lock) = inherit().doing("take over the pool's socket")?;
    let token = env.get(TOKEN_VARIABLE).unwrap_or_default().to_owned();
    env.remove(TOKEN_VARIABLE).remove("FAILPOINTS");

    let project = Arc::new(project);
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_all().build().doing("start the pool")?;
    let heirs = runtime.block_on(async {
        let mut clients = Clients::listen(listener.into(), token, &Bell::in_folder(&project.state))?;
        let driven = async { Pool::recover(project.clone(), env)?.drive(&mut clients).await }.await;
        if let Err(fault) = &driven {
            clients.give_up(fault).await;
        }
        driven
    });
    runtime.shutdown_background();
    Address::clear(&project);
    drop(lock);
    heirs?
        .iter()
        .try_for_each(|(thread, env)| Link::open(&project, env, std::slice::from_ref(thread)).map(drop))
}

fn binary_of(project: &Project) -> Option<(u64, i64)> {
    project.exe.metadata().ok().map(|file| (file.ino(), file.mtime()))
}

impl Pool {
    /// Settles what a killed pool left. Each step looks at git before it acts, so a cut one simply runs again.
    fn recover(project: Arc<Project>, env: Env) -> Result<Self> {
        let ledger = Arc::new(Ledger::open(&project.state)?);
        project.keeper.sweep();
        project.repo.recover_trees()?;
        ledger.write(|tx| {
            for thread in tx.live_threads()? {
                let Some(Running { work, .. }) = &thread.running else { continue };
                tx.append(&thread.id, Event::Ended)?;
                if let Work::Verify { asked: Some(scope) } = work {
                    tx.append(&thread.id, Event::VerifyRequested(*scope))?;
                }
            }
            Ok(())
        })?;
        Ok(Self {
            binary: binary_of(&project),
            project,
            ledger,
            env,
            envs: HashMap::new(),
            jobs: JoinSet::new(),
            controls: HashMap::new(),
            warming: JoinSet::new(),
            warmed: HashSet::new(),
            stop_warming: Stop::new(),
            watcher: Default::default(),
        })
    }

    /// Returns the threads to hand to a new pool, if this one's binary was replaced.
    async fn drive(mut self, clients: &mut Clients) -> Result<Vec<(ThreadId, Env)>> {
        // The command that started the pool has yet to say which environment its threads run in.
        let mut news = tokio::time::timeout(Duration::from_secs(10), clients.news()).await.ok();
        let mut outcomes = Vec::new();
        loop {
            let mut waiting = Vec::new();
            for news in news.take().into_iter().chain(std::iter::from_fn(|| clients.pending_news())) {
                match news {
                    News::Environment(threads, env) => {
                        self.envs.extend(threads.into_iter().map(|id| (id, env.clone())))
                    }
                    News::Rang(reply) => waiting.push(reply),
                    News::Left => {}
                }
            }
            outcomes.extend(std::iter::from_fn(|| self.jobs.try_join_next()).flatten());
            let draining = binary_of(&self.project).is_some_and(|now| Some(now) != self.binary);
            let (agenda, threads) = self.settle(std::mem::take(&mut outcomes), draining)?;
            self.act(&agenda, &threads);
            if let Some(watch) = self.watcher.due(&self.project, &self.ledger) {
                self.warming.spawn_blocking(watch);
            }
            drop(waiting);

            if draining && self.jobs.is_empty() {
                return Ok(threads
                    .iter()
                    .map(|thread| (thread.id.clone(), self.env_of(thread).clone()))
                    .collect());
            }
            let is_idle = self.jobs.is_empty()
                && self.warming.is_empty()
                && clients.is_empty()
                && agenda.wake_at.is_none();
            let until_due = agenda
                .wake_at
                .map(|time| (time - Utc::now()).to_std().unwrap_or_default().min(LONGEST_SLEEP));
            drop(threads);
            tokio::select! {
                biased;
                first = clients.news() => news = Some(first),
                Some(ended) = self.jobs.join_next() => outcomes.extend(ended),
                Some(_) = self.warming.join_next() => {}
                () = tokio::time::sleep(until_due.unwrap_or_default()), if until_due.is_some() => {}
                () = tokio::time::sleep(LINGER), if is_idle => return Ok(Vec::new()),
            }
        }
    }

    /// Records outcomes, all that follows from them, and the intents of the next steps, in one transaction.
    fn settle(&mut self, outcomes: Vec<Outcome>, draining: bool) -> Result<(Agenda, Vec<Arc<Thread>>)> {
        let ended = !outcomes.is_empty();
        let ledger = self.ledger.clone();
        let settled = ledger.write(|tx| {
            for Outcome { threads, events } in outcomes {
                for id in &threads {
                    self.controls.remove(id);
                    let thread = tx.thread(id)?;
                    if thread.drive == Drive::Done {
                        self.envs.remove(id);
                        self.warmed.remove(id);
                    }
                    // An error after a thread has landed is not that thread's.
                    let is_spared = thread.is_being_landed() && thread.landed.is_some();
                    drop(thread);
                    tx.append_all(id, events.iter().filter(|_| !is_spared).cloned().chain([Event::Ended]))?;
                }
            }
            let known_limits = OnceCell::new();
            loop {
                let threads = threads_to_schedule(tx)?;
                let limits = &|| *known_limits.get_or_init(|| self.limits(&threads));
                let view: Vec<_> = threads.iter().map(Arc::as_ref).collect();
                let mut agenda =
                    schedule(&ProjectView { threads: &view, standing: &tx.standing()?, limits }, tx.now());
                drop(threads);
                if agenda.record.is_empty() && agenda.authenticate.is_empty() {
                    agenda.start.retain(|_| !draining);
                    for Job { work, threads } in &agenda.start {
                        threads.iter().try_for_each(|id| tx.append(id, Event::Began(work.clone())))?;
                    }
                    let threads = tx.live_threads()?;
                    // A watch may last for days, and the next pool takes it up.
                    let watched = threads.iter().filter(|thread| draining && thread.is_on_offer());
                    agenda.stop.extend(watched.map(|thread| thread.id.clone()));
                    return Ok((agenda, threads));
                }
                agenda.record.into_iter().try_for_each(|(id, event)| tx.append(&id, event))?;
                agenda.authenticate.iter().try_for_each(|id| self.authenticate(tx, id))?;
            }
        })?;
        if ended {
            fail::fail_point!("pool::ended");
        }
        Ok(settled)
    }

    fn limits(&self, threads: &[Arc<Thread>]) -> Limits {
        let newest = threads.iter().rfind(|thread| !thread.is_finished());
        let ctx = newest.and_then(|thread| self.context(thread, Stop::new()).ok());
        let manifest = ctx.as_ref().zip(newest).and_then(|(ctx, thread)| ctx.manifest(thread).ok());
        let Manifest { parallel, heavy, .. } = manifest.unwrap_or_default();
        Limits { parallel, heavy: ctx.as_ref().and_then(verify::capacity).unwrap_or(heavy) }
    }

    /// Acts on the thread's first pending ruling, if the owner's key signed it and it still applies.
    fn authenticate(&self, tx: &mut Tx, id: &ThreadId) -> Result<()> {
        let thread = tx.thread(id)?;
        let Some(signed) = thread.pending.first() else { return Ok(()) };
        let nonce = signed.nonce.clone();
        let refusal = if !Key::load(&self.project.dirs.config)?.made(signed, id) {
            Some("the owner's key did not sign it".to_owned())
        } else if thread.honoured.iter().any(|earlier| earlier.nonce == nonce) {
            Some("it was already used".to_owned())
        } else {
            signed.ruling.check(&thread).err().map(|fault| fault.message)
        };
        drop(thread);
        tx.append(
            id,
            refusal.map_or(Event::Honoured { nonce: nonce.clone() }, |why| Event::Dishonoured { nonce, why }),
        )
    }

    fn act(&mut self, agenda: &Agenda, threads: &[Arc<Thread>]) {
        for child in threads {
            if !self.envs.contains_key(&child.id)
                && let Some(env) = child.spawner().and_then(|parent| self.envs.get(parent))
            {
                self.envs.insert(child.id.clone(), env.clone());
            }
        }
        for job in &agenda.start {
            let members = threads.iter().filter(|thread| job.threads.contains(&thread.id));
            self.start(job.work.clone(), members.cloned().collect());
        }
        for thread in threads {
            let Some(control) = self.controls.get_mut(&thread.id) else { continue };
            if agenda.stop.contains(&thread.id) {
                control.stop.stop();
            }
            for (index, message) in thread.inbox.iter().enumerate().skip(control.told) {
                control.steering.say(index as u64, message);
            }
            control.told = thread.inbox.len();
        }
        if !threads.iter().any(|thread| matches!(thread.drive, Drive::On(_)) && !thread.is_delivered()) {
            std::mem::replace(&mut self.stop_warming, Stop::new()).stop();
        }
    }

    fn start(&mut self, work: Work, threads: Vec<Arc<Thread>>) {
        fail::fail_point!("pool::began");
        let first = &threads[0];
        tracing::info!(thread = first.name(), ?work, "step");
        let (stop, steering) = (Stop::new(), Steering::default());
        self.controls.insert(
            first.id.clone(),
            Control { stop: stop.clone(), steering: steering.clone(), told: first.inbox.len() },
        );
        if matches!(work, Work::Agent { phase: AgentPhase::Goal | AgentPhase::Plan | AgentPhase::Go, .. }) {
            self.warm(first.clone());
        }
        let (ctx, ledger) = (self.context(first, stop.clone()), self.ledger.clone());
        self.jobs.spawn_blocking(move || {
            let step = AssertUnwindSafe(|| steps::run(&ctx?, &ledger, &work, &threads, &steering));
            let crashed = || {
                Fault::new(Reason::IoFailed, "a step of ork crashed")
                    .next("report it, with ork/pool.log from the git folder")
            };
            let events = match catch_unwind(step).unwrap_or_else(|_| Err(crashed())) {
                Ok(events) => events,
                Err(_) if stop.is_stopped() => Vec::new(),
                Err(fault) => vec![Event::Failed(fault)],
            };
            fail::fail_point!("pool::worked");
            Outcome { threads: threads.iter().map(|thread| thread.id.clone()).collect(), events }
        });
    }

    fn warm(&mut self, thread: Arc<Thread>) {
        if self.warmed.insert(thread.id.clone())
            && let Ok(ctx) = self.context(&thread, self.stop_warming.clone())
        {
            self.warming.spawn_blocking(move || {
                // The verification that needs this baseline meets the same fault, and reports it.
                let _ = verify::warm(&ctx, &thread)
                    .inspect_err(|fault| tracing::info!("no baseline yet: {fault}"));
            });
        }
    }

    fn env_of(&self, thread: &Thread) -> &Env {
        self.envs.get(&thread.id).unwrap_or(&self.env)
    }

    fn context(&self, thread: &Thread, stop: Stop) -> Result<Context> {
        Context::new(self.project.clone(), self.env_of(thread).clone(), stop)
    }
}

/// The live threads, and those that they wait for.
fn threads_to_schedule(tx: &Tx) -> Result<Vec<Arc<Thread>>> {
    let mut threads = tx.live_threads()?;
    let mut known: HashSet<_> = threads.iter().map(|thread| &thread.id).collect();
    let awaited = threads.iter().flat_map(|thread| &thread.after).filter(|id| known.insert(id));
    let awaited: Vec<_> = awaited.map(|id| tx.thread(id)).collect::<Result<_>>()?;
    threads.extend(awaited);
    Ok(threads)
}
