//! Where a thread lands, and the record of its landing.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::Display;

use super::{Commit, Thread, ThreadId};

/// Names the roadmap item in the commit that lands a thread, so that every clone can tell.
pub const ROADMAP_TRAILER: &str = "Ork-Roadmap: ";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum ShipMode {
    /// Merge into the target branch and push it.
    Push,
    /// Push the thread's branch, and open a pull request for a person to merge.
    Pr,
    /// Push only the thread's branch.
    Branch,
    /// Merge into the local target branch and push nothing.
    Local,
}

impl ShipMode {
    /// Whether the owner's unpushed commits can reach the remote with the thread.
    pub fn publishes_unpushed(self) -> bool {
        self != Self::Local
    }
}

impl Thread {
    /// Whether what was verified of one still says all about the other.
    pub fn delivers_the_same_as(&self, other: &Self) -> bool {
        (&self.head, &self.target, &self.claims) == (&other.head, &other.target, &other.claims)
    }
}

/// What shipping a thread would do, as git and the manifest stood when ork last looked.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Route {
    /// The manifest's `ship`.
    pub mode: Option<ShipMode>,
    /// The remote of the target branch.
    pub remote: Option<String>,
    /// The owner's own commits that a push would publish with the thread.
    pub unpushed: Vec<CommitLine>,
    /// The manifest's `ci.require`.
    pub check: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CommitLine {
    pub commit: Commit,
    pub subject: String,
}

/// A verified commit on its way to a branch. It is recorded before anything moves.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Landing {
    pub mode: ShipMode,
    /// Absent when nothing is pushed.
    pub remote: Option<String>,
    /// The branch that moves: the target, or the thread's own for `ship: branch`.
    pub branch: String,
    /// The verified commit that the branch moves to. A batch shares it.
    pub tip: Commit,
    /// The commit that brings this thread in: its merge, or its squash.
    pub commit: Commit,
    /// Every thread in `tip`. After a crash it is pushed again only if all of them still intend it.
    pub threads: Vec<ThreadId>,
}
