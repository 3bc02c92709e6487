//! The hooks of a session: the user's own, confined, and ork's for a squad's tool lists.

use std::{io, path::Path};

use serde_json::{Map, Value, json};

use super::{items_of, str_of};
use crate::{
    model::{Doing, Result},
    process::Sandbox,
    runtime::{GATE_PATIENCE, GATED_TOOLS, Turn, tool_hook},
};

/// The configuration of the hooks, given the reply to `hooks/list`.
/// A user's hook runs in the workspace, so one such as `npm run format` runs what the agent wrote.
pub fn config(turn: &Turn, sandbox: Option<&Sandbox>, listed: &Value) -> Result<Map<String, Value>> {
    let hooks = items_of(&listed["data"][0]["hooks"]).iter().filter(|hook| hook["isManaged"] != true);
    let (mut config, mut states) = (Map::new(), Map::new());
    let shim = turn.scratch.join("confine");
    for hook in hooks {
        let is_live = hook["enabled"] == true && hook["trustStatus"] == "trusted";
        if is_live && (sandbox.is_none() || hook["handlerType"] != "command") {
            continue;
        }
        states.insert(str_of(&hook["key"]).into(), json!({"enabled": false}));
        if is_live {
            let copy = confined(hook, &shim).doing("confine Codex's hooks")?;
            add(&mut config, str_of(&hook["eventName"]), copy);
        }
    }
    if let Some(sandbox) = sandbox.filter(|_| !config.is_empty()) {
        let shell = turn.caller_env.path("SHELL").unwrap_or(Path::new("/bin/sh"));
        turn.keeper.write_shim(&shim, sandbox, &[shell.as_os_str(), "-c".as_ref()])?;
    }
    if !turn.tools.is_empty() {
        let handler = json!({"type": "command", "command": tool_hook::command(turn)?, "timeout": 600});
        add(&mut config, "preToolUse", json!({"matcher": ".*", "hooks": [handler]}));
        config.insert("features.hooks".into(), true.into());
    }
    if let Some(gate) = turn.gate {
        let command = format!("{} || exit 2", gate.command());
        let handler = json!({"type": "command", "command": command, "timeout": GATE_PATIENCE.as_secs()});
        for event in ["preToolUse", "postToolUse"] {
            add(&mut config, event, json!({"matcher": GATED_TOOLS, "hooks": [handler]}));
        }
        config.insert("features.hooks".into(), true.into());
    }
    if !config.is_empty() {
        // These need no review, and every hook that has had none is now off.
        config.insert("bypass_hook_trust".into(), true.into());
        config.insert("hooks.state".into(), states.into());
    }
    Ok(config)
}

fn add(config: &mut Map<String, Value>, event: &str, group: Value) {
    let (initial, rest) = event.split_at_checked(1).unwrap_or_default();
    let groups = config.entry(format!("hooks.{}{rest}", initial.to_uppercase())).or_insert(json!([]));
    if let Value::Array(groups) = groups {
        groups.push(group);
    }
}

fn confined(hook: &Value, shim: &Path) -> io::Result<Value> {
    let command =
        shlex::try_join([&shim.to_string_lossy(), str_of(&hook["command"])]).map_err(io::Error::other)?;
    let handler = json!({"type": "command", "command": command, "timeout": hook["timeoutSec"], "async": hook["async"] == true});
    Ok(json!({"matcher": str_of(&hook["matcher"]), "hooks": [handler]}))
}
