//! Reads what the agent does, and what it uses, out of Codex's notifications.

use std::mem;

use serde_json::Value;

use super::{account::Quota, items_of, str_of};
use crate::{
    model::{Activity, Edit, Usage},
    runtime::activity::{self, call, result},
};

pub const SHELL: &str = "Bash";
pub const PATCH: &str = "Edit";

/// The activities of an item that has begun.
pub fn begun(item: &Value) -> Vec<Activity> {
    let id = str_of(&item["id"]);
    match str_of(&item["type"]) {
        "commandExecution" => vec![call(id, SHELL, &command_of(item), None)],
        "fileChange" => changes(item)
            .map(|(id, change)| call(&id, PATCH, str_of(&change["path"]), Some(edit_of(change))))
            .collect(),
        "mcpToolCall" => vec![call(id, &mcp_tool(item), &item["arguments"].to_string(), None)],
        "imageView" => vec![call(id, "Read", str_of(&item["path"]), None)],
        _ => Vec::new(),
    }
}

/// The activities of an item that has ended.
pub fn ended(item: &Value) -> Vec<Activity> {
    let (id, status) = (str_of(&item["id"]), str_of(&item["status"]));
    let ok = status == "completed";
    match str_of(&item["type"]) {
        "agentMessage" if item["text"] != "" => vec![activity::prose(str_of(&item["text"]))],
        "commandExecution" if status == "declined" => vec![result(id, false, status)],
        "commandExecution" => vec![result(id, ok, str_of(&item["aggregatedOutput"]).trim_end())],
        "fileChange" => changes(item).map(|(id, _)| result(&id, ok, status)).collect(),
        "mcpToolCall" => {
            let text = activity::text_of(&item["result"]["content"], "/text");
            vec![result(id, ok, item["error"]["message"].as_str().unwrap_or(&text))]
        }
        "imageView" => vec![result(id, true, "")],
        // Its query is only known at its end.
        "webSearch" => vec![call(id, "WebSearch", str_of(&item["query"]), None), result(id, true, "")],
        "contextCompaction" => vec![activity::notice("Codex compacted its context.")],
        _ => Vec::new(),
    }
}

/// A call that a hook has blocked is no item, so only the hook's words show it.
pub fn blocked(hook: &Value) -> Vec<Activity> {
    let said = items_of(&hook["entries"]).iter().filter(|_| hook["status"] == "blocked");
    said.map(|entry| activity::notice(&format!("A call was refused. {}", str_of(&entry["text"])))).collect()
}

pub fn mcp_tool(item: &Value) -> String {
    format!("mcp__{}__{}", str_of(&item["server"]), str_of(&item["tool"]))
}

/// The command as the agent wrote it, without the system's shell that Codex puts before it.
pub fn command_of(item: &Value) -> String {
    let line = str_of(&item["command"]);
    let is_shell = |program: &str| ["/bin/", "/usr/bin/"].iter().any(|folder| program.starts_with(folder));
    match shlex::split(line).as_deref() {
        Some([shell, flag, script]) if is_shell(shell) && shell.ends_with("sh") && flag == "-c" => {
            script.clone()
        }
        _ => line.to_owned(),
    }
}

/// A patch shows as one call for each of its files.
fn changes(item: &Value) -> impl Iterator<Item = (String, &Value)> {
    let changes = items_of(&item["changes"]).iter().enumerate();
    changes.map(|(index, change)| (format!("{}.{index}", str_of(&item["id"])), change))
}

/// The `diff` of a file that is added or deleted is its whole content.
fn edit_of(change: &Value) -> Edit {
    let diff = str_of(&change["diff"]);
    let side = |sign: char| -> String {
        diff.split_inclusive('\n').filter_map(|line| line.strip_prefix([sign, ' '])).collect()
    };
    let (old, new) = match str_of(&change["kind"]["type"]) {
        "add" => (String::new(), diff.to_owned()),
        "delete" => (diff.to_owned(), String::new()),
        _ => (side('-'), side('+')),
    };
    activity::edit([str_of(&change["path"]), &old, &new])
}

/// Codex names no cost, so paid use counts against the owner's caps at these dollars for a million tokens.
const INPUT_PRICE: f64 = 10.0;
const CACHED_PRICE: f64 = 1.0;
const OUTPUT_PRICE: f64 = 50.0;

/// Counts a run's tokens. Codex's totals run on across resumes and jump at an overflow, so requests are added.
#[derive(Default)]
pub struct Meter {
    usage: Usage,
    last_total: Value,
}

impl Meter {
    /// Takes the count that a resumed session opens with, which Codex repeats when a request fails.
    pub fn see_earlier(&mut self, counts: &Value) {
        self.last_total = counts["total"].clone();
    }

    pub fn see(&mut self, counts: &Value, is_billed: bool) {
        let [input, cached, output, context] =
            ["inputTokens", "cachedInputTokens", "outputTokens", "totalTokens"]
                .map(|field| counts["last"][field].as_u64().unwrap_or(0));
        if let Some(room @ 1.0..) = counts["modelContextWindow"].as_f64() {
            self.usage.context_fill = Some((context as f64 / room).min(1.0));
        }
        if mem::replace(&mut self.last_total, counts["total"].clone()) == counts["total"] {
            return;
        }
        self.usage.input_tokens += input;
        self.usage.output_tokens += output;
        if is_billed {
            let priced =
                [(input.saturating_sub(cached), INPUT_PRICE), (cached, CACHED_PRICE), (output, OUTPUT_PRICE)];
            let cost: f64 = priced.iter().map(|(tokens, price)| *tokens as f64 * price).sum();
            *self.usage.cost_usd.get_or_insert(0.0) += cost / 1e6;
        }
    }

    pub fn total(&self, quota: &Quota) -> Option<Usage> {
        Some(Usage { account_use: quota.used, resets_at: quota.resets_at, ..self.usage.clone() })
            .filter(|usage| *usage != Usage::default())
    }
}
