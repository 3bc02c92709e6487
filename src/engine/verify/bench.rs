//! Where jobs run: a runner that is reserved only once something has to run, and the results that are already known.

use std::{
    collections::HashMap,
    fs::{self, File},
    io::Write,
    path::PathBuf,
};

use super::{
    compare::{Settled, is_base_worse},
    job::{Ending, Job, Run, Step},
    remote::{self, Crew},
    runner::Runner,
};
use crate::{
    config::{Check, Manifest, Workers},
    engine::trees::{self, Context, Lease},
    model::{Commit, Digest, Doing, Reason, Result, to_json},
};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Tries {
    One,
    /// A failure is run again, from a clean tree.
    Two,
}

pub struct Bench<'a> {
    pub context: &'a Context,
    pub manifest: &'a Manifest,
    target: &'a str,
    /// All that decides a result besides the job.
    conditions: Digest,
    lease: fn(&Context, &Manifest, &str) -> Result<Lease>,
    /// Who runs the jobs, if not this machine.
    workers: Option<&'a Workers>,
    runner: Option<Runner>,
    /// The commit that must really run.
    fresh: Option<Commit>,
    /// An earlier failure may have been the machine's, and is run again.
    doubts_failures: bool,
    /// The same, for these commits alone.
    doubted: Vec<Commit>,
    /// What ran on this bench.
    known: HashMap<Digest, Vec<Run>>,
}

impl<'a> Bench<'a> {
    pub fn new(
        context: &'a Context,
        manifest: &'a Manifest,
        target: &'a str,
        fresh: Option<Commit>,
    ) -> Result<Self> {
        let workers = remote::workers(context);
        let conditions = conditions(context, manifest, workers)?;
        Ok(Self {
            context,
            manifest,
            target,
            conditions,
            lease: trees::proving,
            workers,
            runner: None,
            doubts_failures: fresh.is_some(),
            doubted: Vec::new(),
            fresh,
            known: HashMap::new(),
        })
    }

    pub fn of_queue(context: &'a Context, manifest: &'a Manifest, target: &'a str) -> Result<Self> {
        Ok(Self { lease: trees::queue, ..Self::new(context, manifest, target, None)? })
    }

    /// Runs its jobs on this machine, though the project has workers.
    pub fn stay_here(&mut self) -> Result<()> {
        if self.workers.take().is_some() {
            (self.runner, self.conditions) = (None, conditions(self.context, self.manifest, None)?);
        }
        Ok(())
    }

    /// Reserves a runner, unless that means waiting for a proving tree.
    pub fn try_reserve(&mut self) -> Result<bool> {
        if self.workers.is_none() {
            self.runner = trees::try_proving(self.context, self.manifest, self.target)?.map(Runner::here);
        }
        Ok(self.workers.is_some() || self.runner.is_some())
    }

    pub fn doubt_failures(&mut self) {
        self.doubts_failures = true;
    }

    pub fn doubt_failures_on(&mut self, commit: &Commit) {
        self.doubted.push(commit.clone());
    }

    pub fn checks(&mut self, commit: &Commit, checks: &[&Check], tries: Tries) -> Result<Vec<Settled>> {
        self.settle(self.job_of(commit, checks), tries)
    }

    /// `None` where the commit cannot be set up.
    pub fn try_checks(
        &mut self,
        commit: &Commit,
        checks: &[&Check],
        tries: Tries,
    ) -> Result<Option<Vec<Settled>>> {
        unless_setup_fails(self.checks(commit, checks, tries))
    }

    /// The checks on the base, to compare `head` with. They run again if what is remembered of them looks too bad.
    pub fn baseline(
        &mut self,
        base: &Commit,
        checks: &[&Check],
        head: &[Settled],
    ) -> Result<Option<Vec<Settled>>> {
        let known = self.try_checks(base, checks, Tries::Two)?;
        if !known.iter().flatten().zip(head).any(|(base, head)| is_base_worse(base, head)) {
            return Ok(known);
        }
        self.doubt_failures_on(base);
        self.try_checks(base, checks, Tries::Two)
    }

    /// The checks' first try, if it has already been made.
    pub fn known_checks(&self, commit: &Commit, checks: &[&Check]) -> Result<Option<Vec<Settled>>> {
        let runs = self.recall(&self.key(&self.job_of(commit, checks), 1)?);
        Ok(runs.map(|runs| runs.into_iter().map(Settled::once).collect()))
    }

    /// Whether the checks' first try is known, or is being made right now.
    pub fn is_taken_care_of(&self, commit: &Commit, checks: &[&Check]) -> Result<bool> {
        let key = self.key(&self.job_of(commit, checks), 1)?;
        let is_running = File::open(self.result_file(&key)).is_ok_and(|file| file.try_lock_shared().is_err());
        Ok(is_running || self.recall(&key).is_some())
    }

    fn job_of(&self, commit: &Commit, checks: &[&Check]) -> Job {
        Job {
            commit: commit.clone(),
            steps: checks.iter().map(|check| Step::of_check(check, self.manifest)).collect(),
        }
    }

    fn settle(&mut self, mut job: Job, tries: Tries) -> Result<Vec<Settled>> {
        let first = self.run(&job, 1)?;
        let last_failure = first.iter().rposition(Run::deserves_another_try).filter(|_| tries == Tries::Two);
        job.steps.truncate(last_failure.map_or(0, |last| last + 1));
        let mut second = self.run(&job, 2)?.into_iter();
        let settle = |run: Run| match second.next() {
            Some(again) if run.deserves_another_try() => Settled::twice(&run, again),
            _ => Settled::once(run),
        };
        Ok(first.into_iter().map(settle).collect())
    }

    /// Each `attempt` at a job is run once, however many threads or pools want it.
    pub fn run(&mut self, job: &Job, attempt: u8) -> Result<Vec<Run>> {
        if job.steps.is_empty() {
            return Ok(Vec::new());
        }
        let key = self.key(job, attempt)?;
        if let Some(runs) = self.known.get(&key) {
            return Ok(runs.clone());
        }
        self.believed(job, &key).map_or_else(|| self.run_once(job, &key), Ok)
    }

    fn run_once(&mut self, job: &Job, key: &Digest) -> Result<Vec<Run>> {
        // The runner comes before the lock, so that whoever holds a lock is never waiting for a tree.
        self.runner()?;
        let mut file =
            File::options().create(true).append(true).open(self.result_file(key)).doing("open a result")?;
        file.lock().doing("lock a result")?;
        if let Some(runs) = self.believed(job, key) {
            return Ok(runs);
        }
        let runs = self.run_anew(job)?;
        let kept = if runs.iter().all(is_lasting) { to_json(&runs) } else { String::new() };
        file.set_len(0).and_then(|()| file.write_all(kept.as_bytes())).doing("write a result")?;
        self.known.insert(key.clone(), runs.clone());
        Ok(runs)
    }

    pub fn run_anew(&mut self, job: &Job) -> Result<Vec<Run>> {
        let context = self.context;
        let logs = self.folder().join(&uuid::Uuid::new_v4().simple().to_string()[..12]);
        self.runner()?.run(context, job, &logs)
    }

    fn runner(&mut self) -> Result<&mut Runner> {
        let Self { context, manifest, target, .. } = *self;
        let runner = match (self.runner.take(), self.workers) {
            (Some(runner), _) => runner,
            (None, Some(workers)) => Runner::Away(Box::new(Crew::call(context, workers, manifest, target)?)),
            (None, None) => Runner::here((self.lease)(context, manifest, target)?),
        };
        fs::create_dir_all(self.folder()).doing("make the folder of results")?;
        Ok(self.runner.insert(runner))
    }

    fn folder(&self) -> PathBuf {
        self.context.project.state.join("runs")
    }

    fn result_file(&self, key: &Digest) -> PathBuf {
        self.folder().join(format!("{key}.json"))
    }

    fn key(&self, job: &Job, attempt: u8) -> Result<Digest> {
        let tree = self.context.repo().tree_id(&job.commit)?;
        Ok(Digest::of(&(env!("CARGO_PKG_VERSION"), tree, &job.steps, &self.conditions, attempt)))
    }

    /// A file that is half written does not parse, and so is no result.
    fn recall(&self, key: &Digest) -> Option<Vec<Run>> {
        serde_json::from_slice(&fs::read(self.result_file(key)).ok()?).ok()
    }

    fn believed(&self, job: &Job, key: &Digest) -> Option<Vec<Run>> {
        let is_doubted = self.doubts_failures || self.doubted.contains(&job.commit);
        self.recall(key).filter(|runs| {
            self.fresh.as_ref() != Some(&job.commit) && (!is_doubted || runs.iter().all(Run::passed))
        })
    }
}

/// Workers have other tools than this machine, so the results of one do not stand for the other's.
fn conditions(context: &Context, manifest: &Manifest, workers: Option<&Workers>) -> Result<Digest> {
    Ok(Digest::of(&(Lease::conditions(context, manifest)?, workers.map(remote::queue))))
}

/// Whether it says something of the tree, and not just of this machine at that moment.
fn is_lasting(run: &Run) -> bool {
    matches!(run.ending, Ending::Exit(_)) && !run.lacks_program() && run.evidence.note.is_none()
}

pub fn unless_setup_fails<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(fault) if fault.reason == Reason::SetupFailed => Ok(None),
        result => result.map(Some),
    }
}

/// Stands in for the checks on a commit that cannot be set up, so that they count as failed and not as absent.
pub fn or_never_run(settled: Option<Vec<Settled>>, checks: &[&Check]) -> Vec<Settled> {
    settled.unwrap_or_else(|| vec![Settled::never_run(); checks.len()])
}
