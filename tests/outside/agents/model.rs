//! A model on loopback that answers from a script, as Anthropic's Messages API or OpenAI's Responses API.

#[path = "model_chat.rs"]
mod chat;
#[path = "model_responses.rs"]
mod responses;

use std::{
    collections::VecDeque,
    sync::{
        Arc, Mutex,
        atomic::{AtomicUsize, Ordering},
    },
    thread,
};

use serde_json::{Value, json};
use tiny_http::{Header, Request, Response, Server};

pub const INPUT_TOKENS: u64 = 1_000;
pub const OUTPUT_TOKENS: u64 = 30;

/// The answer to one request.
#[derive(Clone, Default)]
pub struct Reply {
    blocks: Vec<Value>,
    stop_reason: Option<&'static str>,
    error: Option<(u16, Value)>,
    headers: Vec<(String, String)>,
    before: Option<Arc<dyn Fn() + Send + Sync>>,
    never_comes: bool,
    cue: Option<&'static str>,
    repeats: bool,
    input_tokens: Option<u64>,
}

pub fn text(text: &str) -> Reply {
    Reply { blocks: vec![json!({"type": "text", "text": text})], ..Reply::default() }
}

pub fn tool(name: &str, input: Value) -> Reply {
    Reply { blocks: vec![json!({"type": "tool_use", "name": name, "input": input})], ..Reply::default() }
}

pub fn bash(command: &str) -> Reply {
    tool("Bash", json!({"command": command}))
}

pub fn read(path: impl serde::Serialize) -> Reply {
    tool("Read", json!({"file_path": path}))
}

pub fn write(path: impl serde::Serialize, content: &str) -> Reply {
    tool("Write", json!({"file_path": path, "content": content}))
}

pub fn report(report: Value) -> Reply {
    tool("mcp__ork__report", report)
}

pub fn done() -> Reply {
    report(json!({"summary": "Done"}))
}

/// Answers this request and every later one with an HTTP error.
pub fn error(status: u16, kind: &str, message: &str) -> Reply {
    let body = json!({"type": "error", "error": {"type": kind, "message": message}});
    Reply { error: Some((status, body)), ..Reply::default() }.for_ever()
}

pub fn silence() -> Reply {
    Reply { never_comes: true, ..Reply::default() }
}

impl Reply {
    /// Adds the blocks of another reply to the same message.
    pub fn and(mut self, other: Self) -> Self {
        self.blocks.extend(other.blocks);
        self
    }

    pub fn header(mut self, name: &str, value: impl ToString) -> Self {
        self.headers.push((name.into(), value.to_string()));
        self
    }

    /// A header of the family that tells a subscription's limits.
    pub fn limit(self, name: &str, value: impl ToString) -> Self {
        self.header(&format!("anthropic-ratelimit-unified-{name}"), value)
    }

    /// An error is otherwise served for ever.
    pub fn once(self) -> Self {
        Self { repeats: false, ..self }
    }

    pub fn stop_reason(self, reason: &'static str) -> Self {
        Self { stop_reason: Some(reason), ..self }
    }

    /// Runs `action` when the request has come, and answers after it.
    pub fn after(self, action: impl Fn() + Send + Sync + 'static) -> Self {
        Self { before: Some(Arc::new(action)), ..self }
    }

    /// Says that the request was this large. Only the Messages API tells.
    pub fn of_context(self, tokens: u64) -> Self {
        Self { input_tokens: Some(tokens), ..self }
    }

    /// Keeps the reply for a request that has this text. A run that is about to be stopped may send one
    /// more request, which then gets no answer.
    pub fn on_cue(self, cue: &'static str) -> Self {
        Self { cue: Some(cue), ..self }
    }

    pub fn for_ever(self) -> Self {
        Self { repeats: true, ..self }
    }
}

pub struct Model {
    server: Arc<Server>,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    script: VecDeque<Reply>,
    requests: Vec<Value>,
    saw_api_key: bool,
    asides: usize,
    unanswered: Vec<Request>,
}

impl Model {
    pub fn start(script: impl IntoIterator<Item = Reply>) -> Self {
        let model = Self { server: Arc::new(Server::http("127.0.0.1:0").unwrap()), state: Arc::default() };
        model.then(script);
        let (server, state) = (Arc::clone(&model.server), Arc::clone(&model.state));
        thread::spawn(move || {
            for request in server.incoming_requests() {
                let state = Arc::clone(&state);
                thread::spawn(move || serve(request, &state));
            }
        });
        model
    }

    /// Adds to the script.
    pub fn then(&self, script: impl IntoIterator<Item = Reply>) {
        self.state.lock().unwrap().script.extend(script);
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.server.server_addr())
    }

    /// What makes Claude Code use this model, as a subscriber, and nothing else on the network.
    pub fn claude_variables(&self) -> [(&'static str, String); 5] {
        [
            ("ANTHROPIC_BASE_URL", self.url()),
            ("CLAUDE_CODE_OAUTH_TOKEN", "made-up".into()),
            ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1".into()),
            // Its own interface would ask the model what the user may type next.
            ("CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION", "false".into()),
            ("CLAUDE_CODE_MAX_RETRIES", "0".into()),
        ]
    }

    /// The `config.toml` that does the same for Codex.
    pub fn codex_config(&self) -> String {
        let url = self.url();
        format!(
            r#"model_provider = "scripted"
chatgpt_base_url = "{url}/backend-api"
check_for_update_on_startup = false
analytics.enabled = false
features = {{ plugins = false, apps = false, unbounded_connection_retries = false }}

[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
request_max_retries = 0
stream_max_retries = 0
"#
        )
    }

    /// The bodies of the requests that took a reply from the script.
    pub fn requests(&self) -> Vec<Value> {
        self.state.lock().unwrap().requests.clone()
    }

    /// The last of those, as text. It holds the whole session so far.
    pub fn last_heard(&self) -> String {
        self.requests().last().unwrap().to_string()
    }

    /// How many requests were no part of a session, and so took no reply from the script.
    pub fn asides(&self) -> usize {
        self.state.lock().unwrap().asides
    }

    pub fn saw_api_key(&self) -> bool {
        self.state.lock().unwrap().saw_api_key
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

fn serve(mut request: Request, state: &Mutex<State>) {
    let body: Value = serde_json::from_reader(request.as_reader()).unwrap_or_default();
    let aside = |words| {
        state.lock().unwrap().asides += 1;
        text(words)
    };
    let reply = match request.url().split('?').next() {
        // Side requests, such as the one for a session's title, offer no tools.
        Some("/v1/messages") if body["tools"].get(0).is_none() => aside("ok"),
        Some(chat::PATH) if chat::is_aside(&body) => aside("ok"),
        Some("/v1/responses") if responses::is_aside(&body) => aside(r#"{"title": "ok"}"#),
        Some("/v1/messages" | "/v1/responses" | chat::PATH) => {
            let mut state = state.lock().unwrap();
            state.saw_api_key |= request.headers().iter().any(|header| header.field.equiv("x-api-key"));
            state.requests.push(body.clone());
            let next = state.script.front().and_then(|reply| match reply.cue {
                Some(cue) if !body.to_string().contains(cue) => Some(silence()),
                _ => reply.repeats.then(|| reply.clone()),
            });
            next.or_else(|| state.script.pop_front()).unwrap_or(error(
                418,
                "api_error",
                "the script has ended",
            ))
        }
        _ => error(404, "not_found_error", "not part of this model"),
    };
    if let Some(action) = &reply.before {
        action();
    }
    if reply.never_comes {
        return state.lock().unwrap().unanswered.push(request);
    }
    let (status, kind, content) = match &reply.error {
        Some((status, error)) => (*status, "application/json", error.to_string()),
        None if request.url().ends_with("/responses") => {
            (200, "text/event-stream", responses::stream(&reply))
        }
        None if request.url() == chat::PATH => (200, "text/event-stream", chat::stream(&reply)),
        None if body["stream"] == true => (200, "text/event-stream", streamed(message(&reply, &body))),
        None => (200, "application/json", message(&reply, &body).to_string()),
    };
    let mut response = Response::from_string(content).with_status_code(status);
    for (name, value) in reply.headers.into_iter().chain([("content-type".into(), kind.into())]) {
        response.add_header(Header::from_bytes(name, value).unwrap());
    }
    // The agent hangs up when it is interrupted.
    let _ = request.respond(response);
}

fn new_id(prefix: &str) -> String {
    static NEXT: AtomicUsize = AtomicUsize::new(0);
    format!("{prefix}_{}", NEXT.fetch_add(1, Ordering::Relaxed))
}

fn message(reply: &Reply, request: &Value) -> Value {
    let mut blocks = reply.blocks.clone();
    let mut stop_reason = "end_turn";
    for call in blocks.iter_mut().filter(|block| block["type"] == "tool_use") {
        call["id"] = new_id("toolu").into();
        stop_reason = "tool_use";
    }
    json!({
        "id": new_id("msg"),
        "type": "message",
        "role": "assistant",
        "model": request["model"],
        "content": blocks,
        "stop_reason": reply.stop_reason.unwrap_or(stop_reason),
        "usage": {"input_tokens": reply.input_tokens.unwrap_or(INPUT_TOKENS), "output_tokens": OUTPUT_TOKENS},
    })
}

/// As in the real stream, the count of output tokens is only right at the end.
fn streamed(mut message: Value) -> String {
    let blocks = std::mem::replace(&mut message["content"], json!([]));
    let ending = json!({"stop_reason": message["stop_reason"].take()});
    message["usage"]["output_tokens"] = 1.into();
    let mut events = vec![json!({"type": "message_start", "message": message})];
    for (index, mut block) in blocks.as_array().unwrap().iter().cloned().enumerate() {
        let delta = if block["type"] == "text" {
            json!({"type": "text_delta", "text": std::mem::replace(&mut block["text"], json!(""))})
        } else {
            let input = std::mem::replace(&mut block["input"], json!({}));
            json!({"type": "input_json_delta", "partial_json": input.to_string()})
        };
        events.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
        events.push(json!({"type": "content_block_delta", "index": index, "delta": delta}));
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    events.push(json!({"type": "message_delta", "delta": ending, "usage": {"output_tokens": OUTPUT_TOKENS}}));
    events.push(json!({"type": "message_stop"}));
    server_sent(&events)
}

fn server_sent(events: &[Value]) -> String {
    events
        .iter()
        .map(|event| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap()))
        .collect()
}
