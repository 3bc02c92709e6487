//! Holds a tool call against the squad's lists. Claude Code and Codex describe a call to a hook alike.

use std::{
    ffi::OsString,
    io::{self, Read, Write},
    process::ExitCode,
};

use serde_json::Value;

use super::{Turn, lines::str_of};
use crate::model::{Doing, Result, ToolRules, ToolUse, to_json};

const HELPER: &str = "__judge-tool";
/// The one exit code with which a hook blocks a call.
const BLOCK: u8 = 2;

/// Why the call must not run, in words for the agent.
pub fn objection(rules: &ToolRules, call: &Value) -> Option<String> {
    let (tool, input) = (str_of(&call["tool_name"]), &call["tool_input"]);
    let resource = format!("{}__{tool}", str_of(&input["server"]));
    rules.objection(match tool {
        "Bash" => ToolUse::Shell(str_of(&input["command"])),
        "Edit" | "Write" | "NotebookEdit" | "apply_patch" => ToolUse::Edit,
        "WebFetch" | "WebSearch" => ToolUse::Web,
        "ReadMcpResourceTool" | "read_mcp_resource" => ToolUse::Mcp(&resource),
        _ => ToolUse::Mcp(tool.strip_prefix("mcp__")?),
    })
}

/// The shell command of a hook that judges the call on its input. If it cannot run, it blocks the call.
pub fn command(turn: &Turn) -> Result<String> {
    let words = [&*turn.exe.to_string_lossy(), HELPER, &to_json(turn.tools)].map(str::to_owned);
    let line = shlex::try_join(words.iter().map(String::as_str)).map_err(io::Error::other);
    Ok(format!("{} || exit {BLOCK}", line.doing("write the squad's hook")?))
}

/// The call that this process, as a hook, gets on its standard input.
pub fn hook_input() -> serde_json::Result<Value> {
    const BYTE_LIMIT: u64 = 64 << 20;
    serde_json::from_reader(io::stdin().lock().take(BYTE_LIMIT))
}

/// Runs this process as that hook, if it was started as one.
pub fn run_helper() -> Option<ExitCode> {
    let mut args = std::env::args_os().skip(1);
    args.next().filter(|first| first == HELPER)?;
    let judge = |rules: OsString| -> serde_json::Result<_> {
        let rules = serde_json::from_slice(rules.as_encoded_bytes())?;
        Ok(objection(&rules, &hook_input()?))
    };
    let judged = judge(args.next().unwrap_or_default());
    let objection = judged.unwrap_or_else(|error| Some(format!("ork cannot judge this call: {error}")));
    Some(objection.map_or(ExitCode::SUCCESS, |objection| {
        let _ = writeln!(io::stderr(), "{objection}");
        BLOCK.into()
    }))
}
