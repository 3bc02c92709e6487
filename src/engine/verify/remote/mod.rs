//! Jobs on other machines. `docs/workers.md` is the manual.
//!
//! A commit travels through the git remote. Its job and the result travel through Temporal, which does the queueing,
//! the heartbeats, the retries and the cancelling. Neither is trusted: both ends believe only what the token signed.

mod crew;
mod lane;
mod message;
mod seal;
#[cfg_attr(not(feature = "temporal"), path = "absent.rs")]
mod temporal;
mod worker;

use std::sync::Arc;

pub(super) use crew::Crew;
pub use crew::withdraw;
use seal::{Seal, Sealed};
use serde::Serialize;
pub use temporal::require_feature;
pub use worker::{Note, serve};

use crate::{
    config::Workers,
    engine::Context,
    model::{Fault, Result, Time},
    process::{Stop, real_path},
};

/// A worker, as it last reported to Temporal.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Member {
    /// `PID@HOST`.
    pub name: String,
    pub version: String,
    pub busy: u32,
    pub slots: u32,
    pub heard: Time,
}

/// Does one job on a worker. It blocks, and ends early if it is stopped.
type Handler = Arc<dyn Fn(&Sealed, Stop) -> Result<Sealed> + Send + Sync>;

/// The project's entry in the user's settings.
pub fn workers(context: &Context) -> Option<&Workers> {
    context.settings.workers.iter().find(|workers| real_path(&workers.project) == checkout(context))
}

/// The path by which the settings name the project.
pub fn checkout(context: &Context) -> &std::path::Path {
    context.repo().root().unwrap_or(context.repo().common_dir())
}

/// The task queue. Only those who have the token arrive at its name.
pub fn queue(workers: &Workers) -> String {
    Seal::new(&workers.token).queue()
}

/// The workers that have not said goodbye. One that was killed stays for some minutes, and is no longer heard.
pub fn roster(context: &Context, workers: &Workers) -> Result<Vec<Member>> {
    temporal::Link::open(workers, &context.env)?.roster()
}

/// The git remote that carries the commits of jobs for this branch.
pub fn carrier(context: &Context, branch: &str) -> Result<String> {
    let upstream = context.repo().upstream(branch)?.ok_or_else(|| {
        Fault::config("workers get commits through a git remote, and this repository has none")
            .next("add one with `git remote add origin URL`, or verify on this machine: ork worker leave")
    })?;
    Ok(upstream.remote)
}
