//! Decides on the calls for which Codex asks: what the phase forbids, and what needs the owner.

use serde_json::{Value, json};

use super::{
    items_of, str_of,
    stream::{PATCH, SHELL, command_of, mcp_tool},
};
use crate::{
    model::{Access, text},
    runtime::{Turn, run::Verdict},
};

pub const COMMAND: &str = "item/commandExecution/requestApproval";
pub const FILE_CHANGE: &str = "item/fileChange/requestApproval";
pub const ELICITATION: &str = "mcpServer/elicitation/request";

pub struct Approver {
    access: Access,
    is_confined: bool,
    /// The user's own policy is to be asked about everything.
    user_asks_always: bool,
    /// The patches and MCP calls in progress. A request for approval does not repeat what they hold.
    open_items: Vec<Value>,
}

impl Approver {
    pub fn new(turn: &Turn, user: &Value) -> Self {
        Self {
            access: turn.phase.access(),
            is_confined: turn.sandbox.is_some(),
            user_asks_always: user["approval_policy"] == "untrusted",
            open_items: Vec::new(),
        }
    }

    pub fn see_begun(&mut self, item: &Value) {
        if matches!(str_of(&item["type"]), "fileChange" | "mcpToolCall") {
            self.open_items.push(item.clone());
        }
    }

    pub fn see_ended(&mut self, item: &Value) {
        self.open_items.retain(|open| open["id"] != item["id"]);
    }

    pub fn verdict(&self, method: &str, request: &Value) -> Verdict {
        // Codex's own caution about paths and commands adds nothing to the sandbox.
        let is_free = self.is_confined && !self.user_asks_always;
        match method {
            // That is how Codex words the reason when one of the user's rules asks.
            COMMAND if is_free && !str_of(&request["reason"]).contains("requires approval") => Verdict::Allow,
            COMMAND => Verdict::ask(SHELL, &command_of(request), request["command"].clone()),
            FILE_CHANGE if self.access != Access::Write => Verdict::Refuse,
            FILE_CHANGE if is_free => Verdict::Allow,
            FILE_CHANGE => self.patch(request).unwrap_or(Verdict::Refuse),
            _ => self.mcp_call(request).unwrap_or(Verdict::Refuse),
        }
    }

    fn patch(&self, request: &Value) -> Option<Verdict> {
        let changes = &self.open_items.iter().find(|item| item["id"] == request["itemId"])?["changes"];
        let paths =
            items_of(changes).iter().flat_map(|change| [&change["path"], &change["kind"]["move_path"]]);
        let paths: Vec<&str> = paths.filter_map(Value::as_str).collect();
        Some(Verdict::ask(PATCH, &paths.join(", "), changes.clone()))
    }

    /// A form that a server itself puts to the user is no approval, and is declined.
    fn mcp_call(&self, request: &Value) -> Option<Verdict> {
        let about =
            Some(&request["_meta"]).filter(|about| about["codex_approval_kind"] == "mcp_tool_call")?;
        let calls = self.open_items.iter().filter(|item| item["server"] == request["serverName"]);
        let item = calls.max_by_key(|item| {
            let is_named = str_of(&request["message"]).contains(&item["tool"].to_string());
            (item["arguments"] == about["tool_params"], is_named)
        })?;
        Some(Verdict::ask(&mcp_tool(item), &item["arguments"].to_string(), item["arguments"].clone()))
    }
}

/// The reply that gives a decision: `accept`, `decline` or `cancel`.
pub fn reply(method: &str, decision: &str) -> Value {
    match method {
        ELICITATION => json!({"action": decision, "content": {}}),
        _ => json!({"decision": decision}),
    }
}

/// The questions of an `agentMessage`, whose options are bare labels, in the shape of `requestUserInput`.
pub fn spelled_out(questions: &Value) -> Value {
    let questions = items_of(questions).iter().map(|question| {
        let options = items_of(&question["options"]).iter();
        let options: Value = options.map(|label| json!({"label": label, "description": label})).collect();
        let title = &question["title"];
        json!({"header": text::line(str_of(title), 60), "question": title, "options": options})
    });
    json!({"questions": questions.collect::<Value>()})
}
