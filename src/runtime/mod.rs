//! Runs a coding agent for one phase, whichever program it is.
//!
//! A run blocks until the agent reports, needs the owner, fails or is stopped. It never leaves a process
//! behind: a thread that waits is resumed later, by its session's id.

mod acp;
mod activity;
mod billing;
pub mod caller;
mod child;
mod claude;
mod codex;
mod command;
mod gate;
mod lines;
mod program;
pub mod radar;
mod rpc;
mod run;
mod steering;
mod tool_hook;
mod turn;
mod wording;

use std::{ffi::OsString, path::Path};

pub use activity::shown;
pub use caller::inside_agent;
pub use claude::RepoExtras;
pub use gate::{GATE_PATIENCE, GATED_TOOLS, Gate};
use serde::Serialize;
pub use steering::Steering;
pub use tool_hook::{hook_input, run_helper};
pub use turn::{SILENCE_LIMIT, Turn};

use crate::{
    model::{
        Activity, Fault, PermissionRequest, Report, Result, RuntimeChoice, RuntimeName, Session, ToolRules,
        Usage,
    },
    process::Env,
};

pub trait Runtime: Sync {
    /// Checks quickly, and without calling a model, that a run could start. The fault names the fix.
    fn probe(&self, choice: &RuntimeChoice, env: &Env, paid_allowed: bool) -> Result<Probe>;

    fn run(&self, turn: Turn<'_>, on_event: &mut dyn FnMut(Event)) -> Result<Ending>;

    /// The command that opens a session in the runtime's own interface, to be run in the workspace.
    fn take_over(&self, session: &str, workspace: &Path, env: &Env, paid_allowed: bool) -> Result<TakeOver>;

    /// Whether every tool call passes ork first, so that a squad's lists hold.
    fn limits_tools(&self) -> bool {
        false
    }

    /// The environment in which the runtime uses the login in `dir`, and no other.
    fn with_account(&self, env: &Env, _dir: &Path) -> Env {
        env.clone()
    }

    /// The runtime's own command for logging in.
    fn login(&self, _env: &Env) -> Result<TakeOver> {
        Err(Fault::usage("this runtime has no accounts that ork can manage").next("use claude or codex"))
    }

    /// The models that the runtime lists, if it lists any.
    fn models(&self, _choice: &RuntimeChoice, _env: &Env) -> Result<Vec<String>> {
        Ok(Vec::new())
    }
}

pub fn named(name: RuntimeName) -> &'static dyn Runtime {
    match name {
        RuntimeName::Claude => &claude::Claude,
        RuntimeName::Codex => &codex::Codex,
        RuntimeName::Command => &command::Command,
        RuntimeName::Acp => &acp::Acp,
    }
}

/// A runtime that is ready to work.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Probe {
    pub program: String,
    pub version: Option<String>,
    /// The kind of login, such as `subscription`.
    pub login: Option<String>,
    /// What the agent has when the owner starts it by hand, but not under ork.
    pub left_out: Vec<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct TakeOver {
    /// The program, then its arguments.
    pub words: Vec<OsString>,
    pub env: Env,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Event {
    /// Sent as soon as it is known, and again if it changes.
    Session(Session),
    Activity(Activity),
    /// The run's use so far. The caller may stop the run when the context or the cost grows too large.
    Meter(Usage),
    /// The whole run's use. Sent at most once, at the end, however the run ends.
    Usage(Usage),
    /// The agent has read the [`Steering`] message with this id.
    Delivered(u64),
    /// A grant for one call is spent.
    GrantUsed(PermissionRequest),
}

#[derive(Debug, Clone, PartialEq)]
pub enum Ending {
    /// A valid report, which may hold questions instead of a result.
    Report(Report),
    /// The agent wants a tool call that only the owner can allow.
    Permission(PermissionRequest),
    /// The session to resume no longer exists. Nothing was run: start a new one.
    SessionLost,
    Stopped,
}

/// Refuses a squad's tool lists on a runtime where they would not hold.
pub fn require_limits(name: RuntimeName, rules: &ToolRules) -> Result<()> {
    if rules.is_empty() || named(name).limits_tools() {
        return Ok(());
    }
    Err(Fault::config(format!("the squad limits tools, which ork cannot do for the runtime `{name}`"))
        .next("give its roles claude or codex, or remove its `tools`"))
}
