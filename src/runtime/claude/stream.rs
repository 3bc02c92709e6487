//! Reads what the agent does, and what it uses, out of Claude's events.

use serde_json::Value;

use super::{guard::REPORT_TOOL, items_of, str_of};
use crate::{
    model::{Activity, Edit, Usage, text},
    runtime::shown,
};

/// The activities in an `assistant` or a `user` event.
pub fn activities(event: &Value) -> impl Iterator<Item = Activity> {
    // An API error comes dressed as prose, and the fault tells it.
    let is_prose = event["type"] == "assistant" && event["is_api_error_message"] != true;
    items_of(&event["message"]["content"]).iter().filter_map(move |block| match str_of(&block["type"]) {
        "text" if is_prose => Some(Activity::Text { text: shown(str_of(&block["text"])) }),
        "tool_use" => {
            let (tool, input) = (str_of(&block["name"]), &block["input"]);
            Some(Activity::ToolCall {
                id: shown(str_of(&block["id"])),
                tool: text::line(if tool == REPORT_TOOL { crate::tools::REPORT } else { tool }, 100),
                summary: text::line(&summary_of(tool, input), 300),
                edit: edit_of(tool, input),
            })
        }
        "tool_result" => {
            let content = &block["content"];
            let parts: Vec<&str> =
                items_of(content).iter().filter_map(|part| part["text"].as_str()).collect();
            Some(Activity::ToolResult {
                id: shown(str_of(&block["tool_use_id"])),
                ok: block["is_error"] != true,
                text: shown(content.as_str().unwrap_or(&parts.join("\n"))),
            })
        }
        _ => None,
    })
}

/// The command, path or query of a call. Of a tool that ork does not know, it is the whole input.
pub fn summary_of(tool: &str, input: &Value) -> String {
    let telling = match tool {
        "Bash" => &input["command"],
        "Read" | "Edit" | "Write" => &input["file_path"],
        "NotebookEdit" => &input["notebook_path"],
        "WebFetch" => &input["url"],
        "WebSearch" | "ToolSearch" => &input["query"],
        "Agent" | "Task" => &input["description"],
        "Skill" => &input["skill"],
        "AskUserQuestion" => &input["questions"][0]["question"],
        REPORT_TOOL => &input["summary"],
        _ => input,
    };
    telling.as_str().map_or_else(|| input.to_string(), str::to_owned)
}

fn edit_of(tool: &str, input: &Value) -> Option<Edit> {
    let new = match tool {
        "Edit" => &input["new_string"],
        "Write" => &input["content"],
        _ => return None,
    };
    let [path, old, new] = [&input["file_path"], &input["old_string"], new].map(|text| shown(str_of(text)));
    Some(Edit { path, old, new })
}

/// Counts a run's tokens. Claude's totals run on across resumes, so only increments are added.
#[derive(Default)]
pub struct Meter {
    usage: Option<Usage>,
    /// Input and output of the turn in progress, which count only if it never gets its result.
    unsettled: (u64, u64),
    last_message: String,
}

impl Meter {
    /// Each block of a message is an event of its own, and repeats the message's usage.
    pub fn see_assistant(&mut self, message: &Value) {
        if message["id"] != *self.last_message {
            str_of(&message["id"]).clone_into(&mut self.last_message);
            let usage = &message["usage"];
            self.unsettled.0 +=
                sum(usage, &["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"]);
            self.unsettled.1 += sum(usage, &["output_tokens"]);
        }
    }

    pub fn see_result(&mut self, result: &Value) {
        if let Some(models) = result["model_usage_since_last_result"].as_object() {
            let total = |fields: &[&str]| models.values().map(|model| sum(model, fields)).sum();
            let input = total(&["inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens"]);
            self.unsettled = (input, total(&["outputTokens"]));
        }
        self.settle();
    }

    /// The fullest window is the one that will stop the account.
    pub fn see_rate_limit(&mut self, info: &Value) {
        let windows = info["unifiedWindows"].as_object().into_iter().flat_map(|windows| windows.values());
        if let Some(fullest) = windows.filter_map(|window| window["utilization"].as_f64()).reduce(f64::max) {
            self.usage.get_or_insert_default().account_use = Some(fullest);
        }
    }

    pub fn see_context(&mut self, context: &Value) {
        if let (Some(used), Some(room @ 1.0..)) =
            (context["totalTokens"].as_f64(), context["maxTokens"].as_f64())
        {
            self.usage.get_or_insert_default().context_fill = Some(used / room);
        }
    }

    pub fn total(mut self) -> Option<Usage> {
        self.settle();
        self.usage
    }

    fn settle(&mut self) {
        let (input, output) = std::mem::take(&mut self.unsettled);
        if input + output > 0 {
            let usage = self.usage.get_or_insert_default();
            usage.input_tokens += input;
            usage.output_tokens += output;
        }
    }
}

fn sum(counts: &Value, fields: &[&str]) -> u64 {
    fields.iter().filter_map(|field| counts[field].as_u64()).sum()
}
