//! What the ledger records. A thread is the fold of its events.

use std::{collections::BTreeSet, path::PathBuf};

use serde::{Deserialize, Serialize};

use super::*;

/// A thread's first event: all that it needs to run, fixed when it opens.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Charter {
    pub name: String,
    pub title: String,
    pub request: String,
    /// Copies of the attached files.
    pub attachments: Vec<PathBuf>,
    pub workflow: Workflow,
    /// The runtime, model and effort given by flags.
    pub runtime: RuntimeChoice,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub squad: Option<Squad>,
    pub branch: String,
    /// The branch was there before the thread, so ork never deletes it.
    pub adopted: bool,
    /// The commit that the workspace starts at.
    pub start: Commit,
    /// A snapshot of the owner's uncommitted changes, to lay over the start.
    pub changes: Option<Commit>,
    pub target: String,
    /// The id of the roadmap item that it works on.
    pub roadmap: Option<String>,
    /// The text of the owner's uncommitted manifest, which serves while the target has none.
    pub manifest: Option<String>,
    /// The thread that this one follows up, or that spawned it.
    pub parent: Option<ThreadId>,
    /// The parent's session, which this thread continues.
    pub session: Option<Session>,
    /// Threads that must land before this one starts.
    pub after: Vec<ThreadId>,
    /// It works in the owner's own checkout.
    #[serde(default)]
    pub shared: bool,
    #[serde(default)]
    pub origin: Origin,
}

/// Where a thread's work comes from.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Origin {
    #[default]
    Request,
    /// A file, by its path in the owner's checkout.
    File(String),
    /// An issue on GitHub, by its number.
    Issue(u64),
    /// An item of its parent's `spawn` step.
    Spawn { item: serde_json::Value, kind: Kind },
    /// The integration branch, with what the threads on it proved, and the concerns that the owner accepted there.
    Merge { claims: Vec<Claim>, accepted: BTreeSet<Digest> },
}

/// How far a thread is driven.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Until {
    /// To the end, with an agent fixing what fails.
    End,
    /// Through this step. A failure stops the thread, and starts no agent.
    Step(StepPath),
}

/// A step that the pool runs.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "work", rename_all = "kebab-case")]
pub enum Work {
    Prepare,
    Agent {
        phase: AgentPhase,
        block: String,
    },
    /// `asked` is the owner's own `ork verify`, which always runs.
    Verify {
        asked: Option<VerifyScope>,
    },
    Land {
        mode: ShipMode,
    },
    /// Pushes the thread's branch for CI or a pull request, and watches what comes of it.
    Offer,
    Release,
    /// The command of a `run` step.
    Run,
    /// Opens the children of a `spawn` step.
    Spawn,
    /// Takes in what the children have landed.
    Join,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum VerifyScope {
    Thread,
    Baseline,
}

/// The typed spec of one GO-FIX round.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Fix {
    /// None when the owner asked for the round.
    pub objections: Vec<Objection>,
    /// A commit of the target branch to merge into the workspace before the agent starts.
    pub merge: Option<Commit>,
}

/// Why a thread that could run does not.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Hold {
    Until {
        time: Time,
        reason: Reason,
    },
    /// The name of a thread that must land first.
    Behind {
        thread: String,
    },
}

/// Hooks and servers of the repository that an agent would run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Extras {
    pub digest: Digest,
    /// One a line.
    pub description: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", content = "data", rename_all = "kebab-case")]
pub enum Event {
    // What commands append.
    Opened(Box<Charter>),
    /// Starts or resumes the thread, with fresh attempts.
    Driven(Until),
    /// The owner sends the cursor to a step. A pause that this skips is owed before landing.
    Jumped(StepPath),
    Retargeted(String),
    /// The thread waits for another to land, or no longer does.
    Sequenced {
        after: ThreadId,
        waits: bool,
    },
    Paused,
    Dropped,
    Restored,
    Archived(bool),
    Said(String),
    ClaimAdded(Claim),
    Decided(Decision),
    VerifyRequested(VerifyScope),
    ScoreRequested,
    /// The owner's word. It has no effect until the pool has checked its signature.
    Ruled(Box<Signed>),

    // What the pool concludes.
    Honoured {
        nonce: String,
    },
    Dishonoured {
        nonce: String,
        why: String,
    },
    Asked {
        code: Code,
        ask: Box<Ask>,
    },
    Withdrawn {
        serial: u32,
    },
    Moved(StepPath),
    FixOrdered(Fix),
    /// A thread that no agent conducts stops at what an agent would have fixed.
    Refused(Fault),
    Held(Option<Hold>),
    /// A thread that it waits for was dropped. A failure follows, and another try goes on without that thread.
    Orphaned(ThreadId),
    Mastered {
        index: f64,
    },
    /// The intent of a step. One with no `Ended` was cut short by a crash.
    Began(Work),
    Ended,

    // What steps find.
    Failed(Fault),
    Prepared {
        path: PathBuf,
    },
    /// The workspace is gone. `saved` holds what was uncommitted in it.
    Released {
        saved: Option<Commit>,
    },
    /// The thread's branch is now at this commit, by ork's hand or by a person's.
    Committed {
        commit: Commit,
        stat: DiffStat,
    },
    /// The `exclusive` patterns that the thread touches.
    Reserved(Vec<String>),
    /// The changes in the shared checkout that may be this thread's.
    Unclaimed(Vec<Unclaimed>),
    ConsentNeeded(Extras),
    Prompted {
        phase: AgentPhase,
        sha256: Digest,
        file: PathBuf,
    },
    SessionSeen(Session),
    /// The runtime no longer has the session, so the next prompt must stand alone.
    SessionLost,
    /// The work moves to a new session, account or runtime. `from` and `to` read as `claude/work`.
    Rotated {
        from: String,
        to: String,
        why: String,
    },
    Used(Usage),
    /// An agent's turn took in this many of the owner's messages, and all replies.
    Heard(usize),
    GrantUsed(PermissionRequest),
    PermissionNeeded(PermissionRequest),
    Reported {
        phase: AgentPhase,
        report: Box<Report>,
    },
    /// Follows the report of a review, with the threshold that the target's manifest sets.
    Reviewed {
        commit: Commit,
        threshold: Severity,
    },
    Ran(Printout),
    Spawned(Vec<ThreadId>),
    /// The children's work is in this commit of the target branch.
    Joined(Commit),
    Verified(Box<Verification>),
    Baselined(Vec<CheckResult>),
    /// What shipping would do. The queue appends it in place of landing when `Thread::may_publish` says no.
    Routed(Route),
    /// The commit cannot go on as it is: a hook refused it, it conflicts, or it is the culprit of a failed batch.
    Bounced(Fix),
    /// Appended before any branch moves, in a transaction that checks `may_land`.
    LandingIntended(Landing),
    /// The intended commit is known not to have landed.
    LandingAbandoned,
    /// The branch has the commit, and a push was proven. `note` says what is left undone, such as a local branch that lags.
    Landed {
        landing: Landing,
        note: Option<String>,
    },
    Forge(ForgeEvent),
    /// A later commit on the target undid the change.
    Reverted(Commit),
}

/// An event with its place in the ledger.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub seq: i64,
    pub at: Time,
    pub thread: ThreadId,
    #[serde(flatten)]
    pub event: Event,
}
