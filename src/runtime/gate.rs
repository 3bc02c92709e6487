//! What a runtime knows of a shared checkout: a gate that hears of each tool call, before and after it.

use std::time::Duration;

use serde_json::Value;

/// The tools that can change files, in Claude Code and in Codex.
pub const GATED_TOOLS: &str = "Bash|Edit|MultiEdit|NotebookEdit|Write|apply_patch";
/// The time-out of the hooks. It leaves room for the arbiter, since Codex lets a call through when its hook is late.
pub const GATE_PATIENCE: Duration = Duration::from_secs(300);

pub trait Gate {
    /// The reply to a hook with this input.
    fn answer(&self, input: &Value) -> Value;

    /// A shell command that does the same, for a runtime whose hooks are programs.
    fn command(&self) -> &str;
}
