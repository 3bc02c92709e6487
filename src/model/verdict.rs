//! Claims, and what ork found when it ran them and the project's checks on one commit.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use strum::Display;

use super::{Commit, Digest, Fault, Reason};

/// A statement, the file that it is about, and the command that judges it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    /// Its number in the thread, from 1. A number is never used twice.
    pub id: usize,
    pub statement: String,
    pub file: String,
    pub command: String,
    pub negative: bool,
    pub invariant: bool,
    /// The number of the GOAL criterion that it binds.
    pub criterion: Option<usize>,
    /// GOAL or the owner gave it, so no later report can change it.
    pub frozen: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "lowercase")]
pub enum Verdict {
    /// It passes with the change and not without it.
    Proven,
    /// An invariant that passes.
    Holds,
    Failed,
    /// It passes without the change too, or ran no test.
    Empty,
    #[strum(serialize = "no verdict")]
    NoVerdict,
}

impl Verdict {
    pub fn upholds(self) -> bool {
        matches!(self, Self::Proven | Self::Holds)
    }
}

/// What a person or an agent needs to see of one run of a command.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    /// How it ended, where that needs saying: "timed out after 10m", "also passes on the base".
    pub note: Option<String>,
    /// The few lines of output that matter.
    pub excerpt: String,
    /// The whole output.
    pub log: Option<PathBuf>,
    pub millis: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ClaimResult {
    #[serde(flatten)]
    pub claim: Claim,
    pub verdict: Verdict,
    #[serde(flatten)]
    pub evidence: Evidence,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "lowercase")]
pub enum CheckVerdict {
    Passed,
    /// It fails only where the base fails too.
    Debt,
    Regression,
    #[strum(serialize = "no verdict")]
    NoVerdict,
    /// Its `paths` or its `at` leave it out of this run.
    Skipped,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CheckResult {
    pub name: String,
    pub command: String,
    pub verdict: CheckVerdict,
    /// How many tests passed, where the check gives per-test results.
    pub passed: Option<usize>,
    /// Names of tests that newly fail.
    pub regressions: Vec<String>,
    /// Names of tests that fail on the base too.
    pub debt: Vec<String>,
    /// Names of tests that failed once and then passed.
    pub flaky: Vec<String>,
    #[serde(flatten)]
    pub evidence: Evidence,
}

/// Something that the agent must fix before the thread can land: one item of a GO-FIX.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Objection {
    pub reason: Reason,
    /// What failed, in one line.
    pub what: String,
    pub command: Option<String>,
    /// The few lines of output that matter.
    pub output: String,
    pub log: Option<PathBuf>,
}

impl Objection {
    pub fn new(reason: Reason, what: impl Into<String>) -> Self {
        Self { reason, what: what.into(), command: None, output: String::new(), log: None }
    }
}

impl From<Fault> for Objection {
    fn from(fault: Fault) -> Self {
        Self { output: fault.detail.unwrap_or_default(), ..Self::new(fault.reason, fault.message) }
    }
}

/// Something that only the owner can accept.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Concern {
    pub reason: Reason,
    /// A short clause that follows the thread's name: "removes 2 tests".
    pub what: String,
    /// The tests, paths or output, one a line.
    pub detail: String,
    /// Names what would be accepted. While it stays the same, the owner is not asked again.
    pub key: Digest,
    /// Accepting it counts for every thread, as for a check that is red on the base too.
    pub project_wide: bool,
    /// What the owner can do so that the check gives a verdict, where this machine and not the code is the cause.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub remedy: Option<String>,
}

impl Concern {
    /// One that is about a single thread.
    pub fn new(reason: Reason, what: String, detail: String, key: Digest) -> Self {
        Self { reason, what, detail, key, project_wide: false, remedy: None }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct DiffStat {
    pub files: usize,
    pub added: usize,
    pub removed: usize,
}

/// All that ork found about one commit.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Verification {
    pub commit: Commit,
    /// What the commit was compared with.
    pub base: Commit,
    pub stat: DiffStat,
    pub claims: Vec<ClaimResult>,
    pub checks: Vec<CheckResult>,
    /// What the runs and the diff hold against the commit. Empty claims are left to `gate`, which knows the criteria.
    pub objections: Vec<Objection>,
    pub concerns: Vec<Concern>,
    /// What the reviewer should know, such as tests that were only moved.
    pub notes: Vec<String>,
}
