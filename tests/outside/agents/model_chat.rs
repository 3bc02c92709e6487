//! The scripted model as a chat-completions service, with opencode's names for the tools.
//! A name that begins with `=` is sent as it is.

use serde_json::{Value, json};

use super::{INPUT_TOKENS, OUTPUT_TOKENS, Reply, new_id};

pub const PATH: &str = "/v1/chat/completions";

/// A request for a title, or for the remark with which a turn closes after its report. Neither takes a reply
/// from the script.
pub fn is_aside(request: &Value) -> bool {
    let last = request["messages"].as_array().and_then(|messages| messages.last());
    request["tools"].get(0).is_none()
        || last.is_some_and(|last| last["role"] == "tool" && last["content"] == "Recorded.")
}

pub fn stream(reply: &Reply) -> String {
    let (calls, texts): (Vec<_>, Vec<_>) = reply.blocks.iter().partition(|block| block["type"] == "tool_use");
    let finish = if calls.is_empty() { "stop" } else { "tool_calls" };
    let texts = texts.into_iter().map(|block| json!({"content": block["text"]}));
    let calls = calls.into_iter().enumerate().map(|(index, block)| {
        let name = block["name"].as_str().unwrap();
        let translated = name.replace("mcp__", "").replace("__", "_").to_lowercase();
        let name = name.strip_prefix('=').unwrap_or(&translated);
        let arguments = block["input"].to_string().replace("\"file_path\"", "\"filePath\"");
        let function = json!({"name": name, "arguments": arguments});
        json!({"tool_calls": [{"index": index, "id": new_id("call"), "type": "function", "function": function}]})
    });
    let chunks = texts.chain(calls).map(|delta| json!({"choices": [{"index": 0, "delta": delta}]}));
    let last = json!({
        "choices": [{"index": 0, "delta": {}, "finish_reason": finish}],
        "usage": {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS},
    });
    chunks.chain([last]).map(|chunk| format!("data: {chunk}\n\n")).collect::<String>() + "data: [DONE]\n\n"
}
