//! What ork tells Codex about a session and its turns. None of it is saved in the user's own settings.

use serde_json::{Map, Value, json};

use super::{executor, items_of, str_of};
use crate::{
    model::{Access, ToolUse},
    runtime::Turn,
};

/// The interruption saves a closing remark, which would cost one more request with the whole context.
const INSTRUCTIONS: &str = "You work for ork, which conducts phases. End each phase by calling the tool `report`. \
    ork interrupts your turn as soon as it has recorded a report, so a report that shows as aborted was \
    accepted. It also interrupts a call that needs the owner's permission, and resumes you with the answer.";

const SWITCHED_OFF: [&str; 8] = [
    "agents.enabled",
    // A login shell would replace the workspace's PATH.
    "allow_login_shell",
    "features.goals",
    "features.memories",
    "features.shell_snapshot",
    "features.skill_mcp_dependency_install",
    "features.tool_suggest",
    "features.unbounded_connection_retries",
];

/// The parameters that `thread/start` and `thread/resume` share. `user` is the user's own configuration.
pub fn session(turn: &Turn, user: &Value, mut config: Map<String, Value>) -> Value {
    config.extend(SWITCHED_OFF.map(|key| (key.to_owned(), false.into())));
    config.insert("shell_environment_policy.inherit".into(), "all".into());
    config.extend(turn.choice.effort.map(|effort| ("model_reasoning_effort".into(), json!(effort))));
    // The model's service does the searching, so no hook sees it.
    config.extend(turn.tools.objection(ToolUse::Web).map(|_| ("web_search".into(), "disabled".into())));
    let instructions = format!("{}\n\n{INSTRUCTIONS}", str_of(&user["developer_instructions"]));
    json!({
        // In the workspace, where a take-over leaves a session, Codex would start the repository's servers.
        "cwd": "/",
        "model": turn.choice.model,
        // A session keeps its provider, while it is today's whose billing was checked.
        "modelProvider": user["model_provider"].as_str().unwrap_or("openai"),
        // With more, Codex would save the folder as trusted. Each turn lifts this for the executor alone.
        "sandbox": "read-only",
        "developerInstructions": instructions.trim_start(),
        "config": config,
    })
}

/// The places in which the agent can act: the executor, and not Codex's own process.
pub fn environments(turn: &Turn) -> Value {
    json!([{"environmentId": executor::NAME, "cwd": turn.workspace.to_string_lossy()}])
}

/// The parameters of every `turn/start`, but for its input.
pub fn turn(turn: &Turn, session: &str, user: &Value) -> Value {
    let access = turn.phase.access();
    let sandbox = match (turn.sandbox, str_of(&user["sandbox_mode"])) {
        (Some(sandbox), _) => {
            json!({"type": "externalSandbox", "networkAccess": if sandbox.network { "enabled" } else { "restricted" }})
        }
        (None, _) if access == Access::Read => json!({"type": "readOnly", "networkAccess": true}),
        (None, mode) if turn.yolo || mode == "danger-full-access" => json!({"type": "dangerFullAccess"}),
        (None, _) => {
            let roots = items_of(&user["sandbox_workspace_write"]["writable_roots"]);
            json!({"type": "workspaceWrite", "networkAccess": true, "writableRoots": roots})
        }
    };
    let approval = match &user["approval_policy"] {
        // Only under this policy does Codex ask before every patch, which ork then declines.
        _ if turn.sandbox.is_some() && access != Access::Write => json!("untrusted"),
        Value::Null => json!("on-request"),
        policy => policy.clone(),
    };
    json!({
        "threadId": session,
        "environments": environments(turn),
        "sandboxPolicy": sandbox,
        "approvalPolicy": approval,
    })
}
