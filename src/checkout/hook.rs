//! Answers the hooks of Claude Code and Codex, which have the same shape.

use std::path::Path;

use serde_json::{Value, json};

use super::{
    desk::{Checkout, Desk, relative},
    edits,
    floor::Author,
    gate::{Arbiter, Deed, Request},
    shell,
};
use crate::model::{Fault, Reason, Result, ThreadId};

/// The hidden command that a hook runs.
pub const COMMAND: &str = "__gate";

#[derive(Debug, Clone, PartialEq)]
pub enum Caller {
    Thread(ThreadId),
    /// A session that a person started in this program.
    Session(String),
}

fn denial(why: &str) -> Value {
    json!({"hookSpecificOutput": {
        "hookEventName": "PreToolUse",
        "permissionDecision": "deny",
        "permissionDecisionReason": why,
    }})
}

/// The reply of a gate that cannot decide, which lets no edit through.
pub fn failed(input: &Value, fault: &Fault) -> Value {
    let next = fault.next.as_ref().map_or_default(|next| format!("; {next}"));
    match input["hook_event_name"].as_str() {
        Some("PreToolUse") | None => {
            denial(&format!("The gate of the shared checkout failed: {fault}{next}"))
        }
        Some(_) => json!({}),
    }
}

impl Checkout<'_> {
    /// The reply to one call of a hook.
    pub fn hook(&self, caller: &Caller, input: &Value, arbiter: Arbiter) -> Value {
        match self.hear(caller, input, arbiter) {
            Ok(why) => why.map_or_else(|| json!({}), |why| denial(&why)),
            // On a branch with no commit there is nothing to share, and the person's session must still work.
            Err(fault)
                if fault.reason == Reason::WorkspaceMissing && matches!(caller, Caller::Session(_)) =>
            {
                json!({})
            }
            Err(fault) => failed(input, &fault),
        }
    }

    fn hear(&self, caller: &Caller, input: &Value, arbiter: Arbiter) -> Result<Option<String>> {
        let field = |name: &str| input[name].as_str().unwrap_or_default();
        let caller = &match caller {
            Caller::Thread(id) => Author::Thread(id.clone()),
            Caller::Session(program) => Author::Session(session_name(program, field("session_id"))),
        };
        if field("hook_event_name").is_empty() {
            return Err(Fault::usage("its input is not that of a hook"));
        }
        let id = field("tool_use_id");
        let end = |desk: &mut Desk, id: Option<&str>| {
            let is_running = desk
                .floor
                .calls
                .iter()
                .any(|call| call.caller == *caller && id.is_none_or(|id| call.id == id));
            if is_running { desk.sync_after(caller, id) } else { Ok(()) }
        };
        match (field("hook_event_name"), self.deed(input)?) {
            ("PreToolUse", Some(deed)) => {
                // Codex turns a shell's `apply_patch` into a call of its own, and never ends the shell's.
                if let Some(parent) = input["parent_tool_use_id"].as_str() {
                    self.with(|desk| end(desk, Some(parent)))?;
                }
                return self.gate(&Request { caller, id, deed: &deed }, arbiter);
            }
            ("PostToolUse" | "PostToolUseFailure", Some(_)) => self.with(|desk| end(desk, Some(id)))?,
            ("Stop", _) => self.with(|desk| end(desk, None))?,
            ("SessionEnd", _) => self.with(|desk| {
                desk.floor.member_mut(caller).into_iter().for_each(|member| member.open = false);
                end(desk, None)
            })?,
            ("UserPromptSubmit", _) => self.with(|desk| {
                end(desk, None)?;
                desk.load_all()?;
                // "Go on" must not replace what its lines are for.
                let has_lines = desk.authors().contains(caller);
                let member = desk.meet(caller, &desk.floor.name(caller));
                if member.intent.is_empty() || !has_lines {
                    Desk::declare(member, field("prompt"));
                }
                Ok(())
            })?,
            _ => {}
        }
        Ok(None)
    }

    /// What a tool call does, unless it plainly leaves the checkout alone.
    fn deed(&self, input: &Value) -> Result<Option<Deed>> {
        let (tree, tool) = (self.tree()?, input["tool_name"].as_str().unwrap_or_default());
        let cwd = input["cwd"].as_str().map_or(tree.root(), Path::new);
        if tool != "Bash" {
            return Ok(edits::of_call(tool, &input["tool_input"], cwd).map(Deed::Edits));
        }
        let effects = shell::effects(input["tool_input"]["command"].as_str().unwrap_or_default(), cwd);
        let writes_here = effects.writes.iter().any(|path| relative(tree.root(), path).is_some());
        Ok((effects.opaque || writes_here).then_some(Deed::Command(effects)))
    }
}

/// Codex's ids begin with the time, so it is their ends that differ.
fn session_name(program: &str, id: &str) -> String {
    let plain: Vec<char> = id.chars().filter(char::is_ascii_alphanumeric).collect();
    let end: String = plain[plain.len().saturating_sub(6)..].iter().collect();
    format!("{program}-{}", end.to_lowercase())
}
