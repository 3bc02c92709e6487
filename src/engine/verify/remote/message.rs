//! What a conductor and a worker say to each other.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{
    config::Worktree,
    engine::verify::{Job, Run},
    model::{Commit, Fault},
};

/// Below it each lane has the refs `commit` and `target`. No branch list shows them, and a clone leaves them out.
pub const REFS: &str = "refs/ork/jobs";

/// A job, with all that the conductor's own proving tree would have been told.
#[derive(Debug, Serialize, Deserialize)]
pub struct Order {
    /// Makes every order, and so the signature of its reply, unlike any other.
    pub nonce: String,
    pub job: Job,
    /// Whose refs on the remote hold the commits.
    pub lane: String,
    pub branch: String,
    /// The tip of the target branch, on which `setup` is trusted.
    pub target: Commit,
    pub worktree: Worktree,
    pub timeout: Duration,
    /// A worker may be stricter than these two, and never looser.
    pub confined: bool,
    pub network: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Reply {
    pub worker: String,
    /// The fault is a failed `setup`, which says something of the commit. Any other is the worker's, and is no reply.
    pub runs: Result<Vec<Run>, Fault>,
    /// One for each run.
    pub logs: Vec<String>,
}
