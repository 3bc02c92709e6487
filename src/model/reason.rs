//! Every way in which ork stops, and the one thing that it does about each.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter, EnumMessage};

/// Why something stopped. The doc line of each variant is its entry in `ork retry policy`.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, EnumIter, EnumMessage,
)]
pub enum Reason {
    /// The thread has no change to land.
    #[serde(rename = "artifact.missing")]
    ArtifactMissing,
    /// The agent ended with no report, or with one that breaks its phase's schema.
    #[serde(rename = "report.invalid")]
    ReportInvalid,
    /// A claim's command refuted it.
    #[serde(rename = "claims.failed")]
    ClaimsFailed,
    /// Nothing proves the change: a claim is missing, or passes without the change.
    #[serde(rename = "claims.empty")]
    ClaimsEmpty,
    /// A check or a test fails that did not fail on the base.
    #[serde(rename = "verify.regression")]
    VerifyRegression,
    /// A test of the base no longer runs, and was not merely moved.
    #[serde(rename = "verify.tests-removed")]
    VerifyTestsRemoved,
    /// A claim or a check ran out of time.
    #[serde(rename = "verify.timeout")]
    VerifyTimeout,
    /// A claim or a check gave neither a pass nor a failure.
    #[serde(rename = "verify.no-verdict")]
    VerifyNoVerdict,
    /// No worker ran the job: none is alive, each attempt failed, or Temporal cannot be reached.
    #[serde(rename = "worker.unavailable")]
    WorkerUnavailable,
    /// A job or its result was not signed with the workers' token.
    #[serde(rename = "worker.untrusted")]
    WorkerUntrusted,
    /// The review has a finding at or above the threshold.
    #[serde(rename = "review.rejected")]
    ReviewRejected,
    /// The diff holds something that must never land, such as a private key.
    #[serde(rename = "diff.unfit")]
    DiffUnfit,
    /// One of the repository's commit hooks refused the work.
    #[serde(rename = "hook.rejected")]
    HookRejected,
    /// The thread conflicts with its target branch.
    #[serde(rename = "merge.conflict")]
    MergeConflict,
    /// The remote does not show the commit that was pushed.
    #[serde(rename = "push.unproven")]
    PushUnproven,
    /// The remote, or a pre-push hook, refused the push.
    #[serde(rename = "push.refused")]
    PushRefused,
    /// The commit failed on the project's CI.
    #[serde(rename = "ci.failed")]
    CiFailed,
    /// A product or roadmap page cannot be read, or disagrees with the code or with git.
    #[serde(rename = "docs.invalid")]
    DocsInvalid,
    /// The required check was skipped or cancelled, or stayed missing or pending for too long.
    #[serde(rename = "ci.no-verdict")]
    CiNoVerdict,
    /// The commit has no export of claims, or one that was changed or made for another commit.
    #[serde(rename = "ci.export-invalid")]
    CiExportInvalid,
    /// The pull request was closed without a merge.
    #[serde(rename = "pr.closed")]
    PullClosed,
    /// `gh` is missing or not logged in, or GitHub refused a call.
    #[serde(rename = "forge.refused")]
    ForgeRefused,
    /// GitHub cannot be reached, or asked for a wait.
    #[serde(rename = "forge.unreachable")]
    ForgeUnreachable,
    /// Files in the owner's checkout are in the way.
    #[serde(rename = "tree.blocked")]
    TreeBlocked,
    /// In the shared checkout, the thread's lines build on another's unshipped work.
    #[serde(rename = "publish.depends")]
    PublishDepends,
    /// A command fails on the shared checkout, and edits wait for the one who owns the fix.
    #[serde(rename = "line.stopped")]
    LineStopped,
    /// The thread's workspace was deleted or damaged.
    #[serde(rename = "workspace.missing")]
    WorkspaceMissing,
    /// Another thread or process holds what this one needs.
    #[serde(rename = "lease.busy")]
    LeaseBusy,
    /// The manifest's `setup` or `services` failed.
    #[serde(rename = "setup.failed")]
    SetupFailed,
    /// The command of a workflow's `run` step failed, or gave too long a list.
    #[serde(rename = "step.failed")]
    StepFailed,
    /// The runtime's program is not installed, or does not start.
    #[serde(rename = "runtime.unavailable")]
    RuntimeUnavailable,
    /// The runtime crashed, or its service returned an error.
    #[serde(rename = "runtime.failed")]
    RuntimeFailed,
    /// The runtime stopped sending anything.
    #[serde(rename = "runtime.silent")]
    RuntimeSilent,
    /// The model's service asked for a short wait.
    #[serde(rename = "runtime.rate-limited")]
    RuntimeRateLimited,
    /// The account's quota is spent.
    #[serde(rename = "runtime.quota-exhausted")]
    RuntimeQuotaExhausted,
    /// The runtime is not logged in.
    #[serde(rename = "runtime.auth-missing")]
    RuntimeAuthMissing,
    /// The account cannot use the chosen model.
    #[serde(rename = "runtime.model-unavailable")]
    RuntimeModelUnavailable,
    /// The session no longer fits the model's context.
    #[serde(rename = "runtime.context-full")]
    RuntimeContextFull,
    /// An agent worked for longer than its squad allows.
    #[serde(rename = "squad.time-limit")]
    SquadTimeLimit,
    /// The memory store cannot be reached.
    #[serde(rename = "memory.unavailable")]
    MemoryUnavailable,
    /// Something was done that only the owner may allow.
    #[serde(rename = "policy.violation")]
    PolicyViolation,
    /// A question waits for the owner.
    #[serde(rename = "human.pending")]
    HumanPending,
    /// The work would be billed in a way that the owner has not allowed. It is never retried.
    #[serde(rename = "cost.violation")]
    CostViolation,
    /// This system cannot confine commands.
    #[serde(rename = "sandbox.unavailable")]
    SandboxUnavailable,
    /// The disk is full.
    #[serde(rename = "disk.full")]
    DiskFull,
    /// A git command failed.
    #[serde(rename = "git.failed")]
    GitFailed,
    /// A file, a process or a connection failed.
    #[serde(rename = "io.failed")]
    IoFailed,
    /// The ledger was altered or damaged, or a newer ork wrote it.
    #[serde(rename = "ledger.invalid")]
    LedgerInvalid,
    /// An answer was forged, replayed, stale, or did not come from the owner.
    #[serde(rename = "answer.refused")]
    AnswerRefused,
    /// The thread's state does not allow the command.
    #[serde(rename = "thread.state")]
    ThreadState,
    /// No single thread has that id or name.
    #[serde(rename = "thread.unknown")]
    ThreadUnknown,
    /// The manifest, the settings or the repository's set-up is wrong.
    #[serde(rename = "config.invalid")]
    ConfigInvalid,
    /// The command was typed wrongly.
    #[serde(rename = "usage.invalid")]
    UsageInvalid,
    /// The command was run outside a git repository.
    #[serde(rename = "project.missing")]
    ProjectMissing,
}

/// What ork does when a thread stops.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Action {
    Retry,
    Fix,
    Wait,
    Rotate,
    Ask,
}

impl Reason {
    pub fn action(self) -> Action {
        use Reason::*;
        match self {
            ReportInvalid | PushUnproven | SetupFailed | RuntimeFailed | RuntimeSilent
            | RuntimeContextFull | MemoryUnavailable | WorkerUnavailable | GitFailed | IoFailed => {
                Action::Retry
            }
            ArtifactMissing | ClaimsFailed | ClaimsEmpty | VerifyRegression | VerifyTimeout
            | ReviewRejected | DiffUnfit | HookRejected | MergeConflict | CiFailed => Action::Fix,
            LeaseBusy | LineStopped | RuntimeRateLimited | ForgeUnreachable => Action::Wait,
            CiNoVerdict | CiExportInvalid | PullClosed | ForgeRefused => Action::Ask,
            RuntimeQuotaExhausted | RuntimeAuthMissing => Action::Rotate,
            VerifyTestsRemoved
            | VerifyNoVerdict
            | WorkerUntrusted
            | PushRefused
            | DocsInvalid
            | TreeBlocked
            | PublishDepends
            | StepFailed
            | WorkspaceMissing
            | RuntimeUnavailable
            | RuntimeModelUnavailable
            | SquadTimeLimit
            | PolicyViolation
            | HumanPending
            | CostViolation
            | SandboxUnavailable
            | DiskFull
            | LedgerInvalid
            | AnswerRefused
            | ThreadState
            | ThreadUnknown
            | ConfigInvalid
            | UsageInvalid
            | ProjectMissing => Action::Ask,
        }
    }

    pub fn meaning(self) -> &'static str {
        self.get_documentation().unwrap_or_default()
    }

    pub fn exit_code(self) -> u8 {
        match self {
            Reason::UsageInvalid | Reason::ConfigInvalid | Reason::ThreadUnknown => 2,
            Reason::LeaseBusy => 3,
            Reason::ProjectMissing => 4,
            Reason::HumanPending => 5,
            _ => 1,
        }
    }
}

impl std::fmt::Display for Reason {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}
