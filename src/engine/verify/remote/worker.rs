//! The worker's side: checks who signed a job, fetches its commit, and runs it as a local job.

use std::{fs, path::Path, sync::Arc, time::Instant};

use super::{
    carrier,
    lane::Lane,
    message::{Order, REFS, Reply},
    seal::{Kind, Seal, Sealed},
    temporal::Link,
};
use crate::{
    config::{Manifest, Settings, Workers},
    engine::{Context, trees, verify::Run},
    model::{Commit, Doing, Fault, Reason, Result},
    process::{Stop, sandbox_support},
};

/// How much of a job's logs is sent, if that still fits Temporal's limit once it is compressed.
const LOG_BYTES: usize = 8 << 20;

/// What a worker has to tell whoever watches it.
#[derive(Debug, Clone, serde::Serialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
pub enum Note {
    Ready { name: String, slots: usize },
    Began { commit: Commit, commands: Vec<String> },
    Ended { commit: Commit, passed: bool, millis: u128 },
    Stopped,
    Failed { fault: Fault },
}

type Tell = dyn Fn(Note) + Send + Sync;

/// Runs up to `slots` jobs at once, until a signal ends it.
pub fn serve(context: &Context, workers: &Workers, slots: usize, tell: Arc<Tell>) -> Result<()> {
    if context.settings.confinement.enabled {
        sandbox_support().require()?;
    }
    trees::folder(context)?;
    let link = Link::open(workers, &context.env)?;
    context.project.keeper.sweep();
    context.repo().recover_trees()?;

    let ready = Note::Ready { name: link.name(), slots };
    let worker = Worker {
        context: context.clone(),
        seal: Seal::new(&workers.token),
        name: link.name(),
        tell: tell.clone(),
    };
    link.serve(slots, Arc::new(move |order, stop| worker.take(order, &stop)), &|| tell(ready.clone()))
}

struct Worker {
    context: Context,
    seal: Seal,
    name: String,
    tell: Arc<Tell>,
}

impl Worker {
    fn take(&self, order: &Sealed, stop: &Stop) -> Result<Sealed> {
        self.answer(order, stop).map_err(|fault| {
            (self.tell)(if stop.is_stopped() {
                Note::Stopped
            } else {
                Note::Failed { fault: fault.clone() }
            });
            Fault { message: format!("on {}, {fault}", self.name), ..fault }
        })
    }

    fn answer(&self, sealed: &Sealed, stop: &Stop) -> Result<Sealed> {
        let order: Order = self.seal.open(Kind::Order, sealed)?;
        let (commit, began) = (order.job.commit.clone(), Instant::now());
        let commands = order.job.steps.iter().map(|step| step.command.clone()).collect();
        (self.tell)(Note::Began { commit: commit.clone(), commands });

        let mut context = Context::new(self.context.project.clone(), self.context.env.clone(), stop.clone())?;
        let Settings { confinement, .. } = Arc::make_mut(&mut context.settings);
        confinement.enabled |= order.confined;
        confinement.network &= order.network;
        let lane = Lane::take(&context.project.state.join("lanes/taken"))?;
        let branch = fetch(&context, &order, &lane)?;
        // Temporal counts the slots, so a job never waits for a tree.
        let manifest = Manifest {
            worktree: order.worktree,
            timeout: order.timeout,
            heavy: usize::MAX,
            ..Manifest::default()
        };
        let runs =
            match order.job.run(&context, &mut trees::proving(&context, &manifest, &branch)?, &lane.path) {
                Err(fault) if fault.reason != Reason::SetupFailed => return Err(fault),
                runs => runs,
            };
        let passed = runs.as_ref().is_ok_and(|runs| runs.iter().all(Run::passed));
        let reply = self.reply(sealed, runs)?;
        (self.tell)(Note::Ended { commit, passed, millis: began.elapsed().as_millis() });
        Ok(reply)
    }

    /// The verdicts go whole, and the logs as far as they fit.
    fn reply(&self, order: &Sealed, runs: Result<Vec<Run>>) -> Result<Sealed> {
        let take = |file: &Path| {
            fs::read(file).and_then(|log| fs::remove_file(file).map(|()| log)).doing("read a log")
        };
        let whole = runs.iter().flatten().map(|run| run.evidence.log.as_deref().map_or(Ok(Vec::new()), take));
        let whole = whole.collect::<Result<Vec<_>>>()?;
        let mut reply = Reply { worker: self.name.clone(), runs, logs: Vec::new() };
        for budget in [LOG_BYTES, LOG_BYTES / 8, LOG_BYTES / 64, 0] {
            reply.logs = whole.iter().map(|log| abridged(log, budget / whole.len())).collect();
            let sealed = self.seal.close(Kind::ReplyTo(order), &reply)?;
            if sealed.fits() {
                return Ok(sealed);
            }
        }
        Err(Fault::new(
            Reason::WorkerUnavailable,
            "the names of the job's tests are over Temporal's limit of 2 MiB",
        ))
    }
}

/// Brings the order's commits here, and returns a branch that stands for the conductor's target branch.
fn fetch(context: &Context, order: &Order, lane: &Lane) -> Result<String> {
    let repo = context.repo();
    // A fetch that was killed can leave a commit without its files, but it leaves no ref.
    let has_both = || -> Result<bool> {
        let held = repo.refs(REFS)?;
        Ok([&order.job.commit, &order.target].iter().all(|wanted| held.iter().any(|(_, one)| one == *wanted)))
    };
    if !has_both()? {
        let remote = carrier(context, &order.branch)?;
        repo.take_refs(&remote, &format!("{REFS}/{}", order.lane), &format!("{REFS}/{}", lane.name))?;
        if !has_both()? {
            let message = format!("{remote} does not have the commit {}", order.job.commit.short());
            return Err(Fault::new(Reason::GitFailed, message)
                .next("run the worker in a clone of the remote that the conductor pushes to"));
        }
    }
    let branch = format!("ork-worker/{}", lane.name);
    if repo.tip(&branch)?.as_ref() != Some(&order.target) {
        repo.set_ref(&format!("refs/heads/{branch}"), &order.target)?;
    }
    Ok(branch)
}

/// The start and the end, which say what ran and how it ended.
fn abridged(log: &[u8], limit: usize) -> String {
    if log.len() <= limit {
        return String::from_utf8_lossy(log).into_owned();
    }
    let half = limit / 2;
    let [start, end] = [&log[..half], &log[log.len() - half..]].map(String::from_utf8_lossy);
    format!("{start}\n[ork: {} bytes were left out]\n{end}", log.len() - 2 * half)
}
