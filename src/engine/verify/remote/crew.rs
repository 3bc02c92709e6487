//! The conductor's side: pushes a job's commit, sends the job, and checks who signed the result.

use std::{
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use super::{
    carrier,
    lane::Lane,
    message::{Order, REFS, Reply},
    seal::{Kind, Seal},
    temporal::Link,
};
use crate::{
    config::{Manifest, Workers},
    engine::{
        Context,
        verify::{Job, Run},
    },
    model::{Commit, Doing, Fault, Result},
    store::random_hex,
};

/// Beyond its steps' own limits, a job may need this long to fetch, to run `setup` and to start services.
const PREPARATION: Duration = Duration::from_secs(2 * 3600);

/// The project's workers, as one verification uses them.
pub struct Crew {
    link: Link,
    seal: Seal,
    lane: Lane,
    remote: String,
    branch: String,
    manifest: Manifest,
    /// The commit and the target that the lane's refs hold.
    pushed: Option<[Commit; 2]>,
}

fn lanes(context: &Context) -> PathBuf {
    context.project.state.join("lanes/sent")
}

fn refs_of(lane: &str) -> [String; 2] {
    ["commit", "target"].map(|name| format!("{REFS}/{lane}/{name}"))
}

impl Crew {
    pub fn call(context: &Context, workers: &Workers, manifest: &Manifest, branch: &str) -> Result<Self> {
        Ok(Self {
            link: Link::open(workers, &context.env)?,
            seal: Seal::new(&workers.token),
            remote: carrier(context, branch)?,
            lane: Lane::take(&lanes(context))?,
            branch: branch.to_owned(),
            manifest: manifest.clone(),
            pushed: None,
        })
    }

    /// As `Job::run`, on whichever worker is free first.
    pub fn run(&mut self, context: &Context, job: &Job, logs: &Path) -> Result<Vec<Run>> {
        let target = context.repo().require_tip(&self.branch)?;
        self.push(context, [job.commit.clone(), target.clone()])?;
        let confinement = &context.settings.confinement;
        let order = Order {
            nonce: random_hex(16),
            job: job.clone(),
            lane: self.lane.name.clone(),
            branch: self.branch.clone(),
            target,
            worktree: self.manifest.worktree.clone(),
            timeout: self.manifest.timeout,
            confined: confinement.enabled,
            network: confinement.network,
        };
        let order = self.seal.close(Kind::Order, &order)?;
        let limit = job.steps.iter().map(|step| step.timeout).sum::<Duration>()
            + 4 * self.manifest.timeout
            + PREPARATION;
        let reply = self.link.ask(&format!("ork-{}", self.lane.name), &order, limit, &context.stop)?;
        let Reply { worker, runs, logs: texts } = self.seal.open(Kind::ReplyTo(&order), &reply)?;

        let mut runs = runs.map_err(|fault| Fault { message: format!("on {worker}, {fault}"), ..fault })?;
        for ((run, text), file) in runs.iter_mut().zip(texts).zip(Job::log_files(logs)) {
            fs::write(&file, format!("[ork: this ran on the worker {worker}]\n{text}"))
                .doing(format_args!("write {}", file.display()))?;
            run.evidence.log = Some(file);
        }
        Ok(runs)
    }

    fn push(&mut self, context: &Context, commits: [Commit; 2]) -> Result<()> {
        if self.pushed.take().as_ref() != Some(&commits) {
            let refs: Vec<_> = refs_of(&self.lane.name).into_iter().zip(commits.iter().map(Some)).collect();
            context.repo().put_refs(&self.remote, &refs)?;
        }
        self.pushed = Some(commits);
        Ok(())
    }
}

/// Deletes the refs that this conductor's jobs left on the remote of `branch`.
pub fn withdraw(context: &Context, branch: &str) -> Result<()> {
    let lanes = Lane::names(&lanes(context));
    let refs: Vec<_> = lanes.iter().flat_map(|lane| refs_of(lane)).map(|name| (name, None)).collect();
    if refs.is_empty() { Ok(()) } else { context.repo().put_refs(&carrier(context, branch)?, &refs) }
}
