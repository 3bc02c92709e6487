//! The scripted model's replies in OpenAI's Responses API, with Claude's tools turned into Codex's.

use serde_json::{Value, json};

use super::{INPUT_TOKENS, OUTPUT_TOKENS, Reply, new_id, server_sent};

/// Codex's own interface asks for a session's title and its recap beside the session, in a fixed format.
pub fn is_aside(request: &Value) -> bool {
    request["text"]["format"]["type"] == "json_schema"
}

/// A tool whose input is one string is a custom tool, as is the one through which Codex runs commands.
pub fn stream(reply: &Reply) -> String {
    let items = reply.blocks.iter().map(translated).map(|block| {
        let (name, input, id) = (&block["name"], &block["input"], new_id("call"));
        match input {
            Value::Null => {
                let content = json!([{"type": "output_text", "text": block["text"]}]);
                json!({"type": "message", "id": id, "role": "assistant", "content": content})
            }
            Value::String(_) => {
                json!({"type": "custom_tool_call", "call_id": id, "name": name, "input": input})
            }
            _ => {
                json!({"type": "function_call", "call_id": id, "name": name, "arguments": input.to_string()})
            }
        }
    });
    let total = INPUT_TOKENS + OUTPUT_TOKENS;
    let usage = json!({"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS, "total_tokens": total});
    let response = json!({"id": new_id("resp"), "usage": usage});
    let mut events = vec![json!({"type": "response.created", "response": response})];
    events.extend(items.map(|item| json!({"type": "response.output_item.done", "item": item})));
    events.push(json!({"type": "response.completed", "response": response}));
    server_sent(&events)
}

/// Current models call most tools from JavaScript. A tool that Claude does not have stays as it is.
fn translated(block: &Value) -> Value {
    let input = &block["input"];
    let field = |name: &str| input[name].as_str().unwrap();
    let (name, input) = match block["name"].as_str().unwrap_or_default() {
        "Bash" => ("exec_command", json!({"cmd": field("command")})),
        "Read" => ("exec_command", json!({"cmd": shlex::try_join(["cat", field("file_path")]).unwrap()})),
        "Write" => {
            let lines: String = field("content").lines().map(|line| format!("+{line}\n")).collect();
            let patch =
                format!("*** Begin Patch\n*** Add File: {}\n{lines}*** End Patch", field("file_path"));
            ("apply_patch", patch.into())
        }
        "AskUserQuestion" => {
            let question = &input["questions"][0];
            let labels: Value = question["options"]
                .as_array()
                .unwrap()
                .iter()
                .map(|option| option["label"].clone())
                .collect();
            let input = json!({"questions": [{"title": question["question"], "options": labels}]});
            return json!({"name": "request_user_input_async", "input": input});
        }
        name if name.starts_with("mcp__") => (name.trim_start_matches("mcp__ork__"), input.clone()),
        _ => return block.clone(),
    };
    json!({"name": "exec", "input": format!("text(await tools.{name}({input}))")})
}
