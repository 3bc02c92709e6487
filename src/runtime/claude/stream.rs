//! Reads what the agent does out of Claude's events.

use serde_json::Value;

use super::{guard::REPORT_TOOL, items_of, str_of};
use crate::{
    model::{Activity, Edit},
    runtime::activity,
};

/// The activities in an `assistant` or a `user` event.
pub fn activities(event: &Value) -> impl Iterator<Item = Activity> {
    // An API error comes dressed as prose, and the fault tells it.
    let is_prose = event["type"] == "assistant" && event["is_api_error_message"] != true;
    items_of(&event["message"]["content"]).iter().filter_map(move |block| match str_of(&block["type"]) {
        "text" if is_prose => Some(activity::prose(str_of(&block["text"]))),
        "tool_use" => {
            let (tool, input) = (str_of(&block["name"]), &block["input"]);
            let name = if tool == REPORT_TOOL { crate::tools::REPORT } else { tool };
            Some(activity::call(str_of(&block["id"]), name, &summary_of(tool, input), edit_of(tool, input)))
        }
        "tool_result" => {
            let (content, ok) = (&block["content"], block["is_error"] != true);
            let parts = activity::text_of(content, "/text");
            Some(activity::result(str_of(&block["tool_use_id"]), ok, content.as_str().unwrap_or(&parts)))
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
        REPORT_TOOL => crate::tools::gist(input),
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
    Some(activity::edit([&input["file_path"], &input["old_string"], new].map(str_of)))
}
