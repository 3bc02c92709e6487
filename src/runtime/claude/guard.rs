//! Decides on Claude's tool calls: what the phase and the sandbox forbid, and what needs the owner.

use std::path::Path;

use serde_json::Value;

use super::{items_of, str_of, stream::summary_of};
use crate::{
    model::{Access, AgentPhase},
    process::{Sandbox, real_path},
    runtime::run::Verdict,
};

pub const REPORT_TOOL: &str = "mcp__ork__report";
const EDIT_TOOLS: [&str; 3] = ["Edit", "Write", "NotebookEdit"];

pub struct Guard<'a> {
    pub phase: AgentPhase,
    pub workspace: &'a Path,
    pub sandbox: Option<Sandbox>,
    /// The `permissions` of the settings in force.
    pub permissions: Value,
}

impl Guard<'_> {
    /// Why a call must not run, in words for the agent. Every call passes here, allowed ones too.
    pub fn objection(&self, call: &Value) -> Option<String> {
        let (tool, input) = (str_of(&call["tool_name"]), &call["tool_input"]);
        let file = ["file_path", "notebook_path", "filePath"].iter().find_map(|key| input[key].as_str());
        // Claude has made the path absolute by now.
        let file = self.workspace.join(file.unwrap_or_default());
        let shown = file.display();
        let sandbox = self.sandbox.as_ref();
        match tool {
            _ if EDIT_TOOLS.contains(&tool) => {
                if self.phase.access() != Access::Write {
                    return Some(format!(
                        "{} changes no files. Say what should change in your report.",
                        self.phase
                    ));
                }
                let is_git = real_path(&file).starts_with(real_path(self.workspace).join(".git"));
                (is_git || sandbox.is_some_and(|sandbox| !sandbox.allows_write(&file)))
                    .then(|| format!("Confinement closes {shown}. Write in your workspace, or in $TMPDIR."))
            }
            "Read" | "LSP" => sandbox
                .filter(|sandbox| !sandbox.allows_read(&file))
                .map(|_| format!("Confinement hides {shown}.")),
            "Agent" | "Task" if !input["isolation"].is_null() => {
                Some("Subagents share your workspace here. Leave out `isolation`.".into())
            }
            REPORT_TOOL if call["agent_id"].is_string() => {
                Some("Only the main agent reports. Give it your result as text.".into())
            }
            _ => None,
        }
    }

    /// Answers a call that Claude's permission rules leave to a person.
    pub fn verdict(&self, request: &Value) -> Verdict {
        let tool = str_of(&request["tool_name"]);
        let cause = str_of(&request["decision_reason_type"]);
        // Of a compound command, Claude does not say which part made it ask, or why.
        let has_command_rule =
            items_of(&self.permissions["ask"]).iter().any(|rule| str_of(rule).starts_with("Bash"));
        let user_asks = matches!(cause, "rule" | "hook")
            || (cause == "subcommandResults" && has_command_rule)
            || !request["matched_ask_rule"].is_null();
        // Claude's own caution about paths and commands adds nothing to the sandbox.
        let is_confined =
            self.sandbox.is_some() && (EDIT_TOOLS.contains(&tool) || matches!(tool, "Read" | "Bash"));
        if !user_asks && (is_confined || self.permissions["defaultMode"] == "bypassPermissions") {
            return Verdict::Allow;
        }
        let input = &request["input"];
        let essence = match tool {
            "Bash" => &input["command"],
            "WebFetch" => &input["url"],
            _ => input,
        };
        Verdict::ask(tool, &summary_of(tool, input), essence.clone())
    }
}
