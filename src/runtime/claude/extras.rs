//! The hooks and MCP servers that a repository sets up for Claude.
//!
//! They are programs, so they are read from the target branch and never from a workspace, where an agent
//! could have written them. They run only after the owner has agreed, and confined.

use std::path::Path;

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::{items_of, shim::REPO_SERVER, str_of};
use crate::model::{Digest, text};

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct RepoExtras {
    hooks: Map<String, Value>,
    servers: Map<String, Value>,
}

impl RepoExtras {
    pub const BYTE_LIMIT: u64 = 32 << 20;

    /// `read` gives the content of a file of the target branch, by its path from the root.
    pub fn find(read: impl Fn(&str) -> Option<Vec<u8>>) -> Option<Self> {
        let section = |path: &str, key: &str| {
            let bytes = read(path)?;
            let file: Value = serde_json::from_slice(bytes.trim_prefix(b"\xef\xbb\xbf")).ok()?;
            file[key].as_object().cloned()
        };
        let extras = Self {
            hooks: section(".claude/settings.json", "hooks").unwrap_or_default(),
            servers: section(".mcp.json", "mcpServers").unwrap_or_default(),
        };
        (!extras.describe().is_empty()).then_some(extras)
    }

    /// What the owner's consent names. It changes with any hook or server.
    pub fn digest(&self) -> Digest {
        Digest::of(self)
    }

    /// One line for each hook and each server.
    pub fn describe(&self) -> Vec<String> {
        let hooks = self.hooks.iter().flat_map(|(event, groups)| {
            let hooks = items_of(groups).iter().flat_map(|group| items_of(&group["hooks"]));
            hooks.map(move |hook| format!("{event} hook: {}", action_of(hook)))
        });
        let servers =
            self.servers.iter().map(|(name, server)| format!("MCP server {name}: {}", action_of(server)));
        hooks.chain(servers).map(|line| text::line(&line, 400)).collect()
    }

    /// The project settings that Claude loads.
    pub(super) fn settings(&self, workspace: &Path) -> Value {
        let mut hooks = self.hooks.clone();
        let groups = hooks.values_mut().filter_map(Value::as_array_mut).flatten();
        for hook in groups.filter_map(|group| group.get_mut("hooks")?.as_array_mut()).flatten() {
            // A hook with `args` is run without a shell, and so without the shim that confines it.
            if hook["args"].is_array() {
                place(hook, workspace);
                hook["command"] = action_of(hook).into();
                hook.as_object_mut().map(|hook| hook.remove("args"));
            }
        }
        json!({"hooks": hooks})
    }

    /// The `.mcp.json` that Claude loads.
    pub(super) fn servers(&self, workspace: &Path) -> Value {
        let mut servers = self.servers.clone();
        servers.remove(crate::tools::SERVER);
        for server in servers.values_mut() {
            place(server, workspace);
            let Some(server) = server.as_object_mut() else { continue };
            // It would run outside the shim.
            server.remove("headersHelper");
            if server.contains_key("command") {
                let mut env = server.get("env").and_then(Value::as_object).cloned().unwrap_or_default();
                env.insert(REPO_SERVER.into(), "1".into());
                server.insert("env".into(), env.into());
            }
        }
        json!({"mcpServers": servers})
    }
}

/// The command line, address or prompt of a hook or a server.
fn action_of(entry: &Value) -> String {
    if !entry["args"].is_array() {
        return ["command", "url", "prompt"]
            .iter()
            .find_map(|key| entry[key].as_str())
            .unwrap_or_default()
            .into();
    }
    let words = [&entry["command"]].into_iter().chain(items_of(&entry["args"])).map(str_of);
    shlex::try_join(words).unwrap_or_default()
}

/// Fills in the project's folder, where Claude would put that of its copied settings.
fn place(value: &mut Value, workspace: &Path) {
    match value {
        Value::String(text) => *text = text.replace("${CLAUDE_PROJECT_DIR}", &workspace.to_string_lossy()),
        Value::Array(items) => items.iter_mut().for_each(|item| place(item, workspace)),
        Value::Object(fields) => fields.values_mut().for_each(|field| place(field, workspace)),
        _ => {}
    }
}
