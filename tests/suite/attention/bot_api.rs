//! A Bot API server on the loopback interface, which holds its client to the documented limits.

use std::{
    cell::Cell,
    collections::VecDeque,
    process::Command,
    sync::{Arc, Mutex, MutexGuard},
};

use serde_json::{Value, json};
use tiny_http::{Request, Response, Server};

use crate::support::{ORK, World, eventually};

pub const TOKEN: &str = "123456:made-up_TOKEN";
pub const OWNER: i64 = 5_000_000_001;

pub struct BotApi {
    pub address: String,
    server: Arc<Server>,
    state: Arc<Mutex<State>>,
    /// How many sent messages the test has looked past.
    read: Cell<usize>,
}

#[derive(Default)]
pub struct State {
    /// What `sendMessage` took, each with its `message_id`.
    pub sent: Vec<Value>,
    pub toasts: Vec<String>,
    /// The next calls of `sendMessage` get these in place of a result.
    pub refusals: VecDeque<Value>,
    /// The updates that no offset has confirmed.
    pub updates: Vec<Value>,
    /// Offsets are not taken as confirmation, as if each poll had been lost on its way.
    pub never_confirms: bool,
    pub offset: Option<i64>,
    poll: Option<Request>,
    last_id: i64,
}

pub fn refusal(code: u16, description: &str) -> Value {
    json!({"ok": false, "error_code": code, "description": description})
}

fn respond(request: Request, reply: &Value) {
    let code = reply["error_code"].as_u64().unwrap_or(200) as u16;
    let _ = request.respond(Response::from_string(reply.to_string()).with_status_code(code));
}

impl State {
    fn next_id(&mut self) -> i64 {
        self.last_id += 1;
        self.last_id
    }

    fn serve(&mut self, mut request: Request) {
        let body: Value = serde_json::from_reader(request.as_reader()).unwrap_or_default();
        let result = match request.url().strip_prefix(&format!("/bot{TOKEN}/")) {
            // Proxies quote the address in their errors.
            None => Err(refusal(401, &format!("Unauthorized: {}", request.url()))),
            Some("getMe") => Ok(json!({"id": 123456, "is_bot": true, "username": "ork_test_bot"})),
            Some("sendMessage") => self.send(body),
            Some("answerCallbackQuery") => {
                self.toasts.push(body["text"].as_str().unwrap_or_default().to_owned());
                Ok(json!(true))
            }
            Some("getUpdates") => {
                self.displace_poller();
                (self.offset, self.poll) = (body["offset"].as_i64(), Some(request));
                let (offset, keeps) = (self.offset, self.never_confirms);
                self.updates.retain(|update| keeps || update["update_id"].as_i64() >= offset);
                return self.flush();
            }
            Some(_) => Err(refusal(404, "Not Found")),
        };
        respond(
            request,
            &result.map_or_else(|refusal| refusal, |result| json!({"ok": true, "result": result})),
        );
    }

    /// What Telegram does to a waiting poll when another comes. Says whether one waited.
    pub fn displace_poller(&mut self) -> bool {
        let conflict = refusal(409, "Conflict: terminated by other getUpdates request");
        self.poll.take().map(|poll| respond(poll, &conflict)).is_some()
    }

    fn flush(&mut self) {
        let due: Vec<_> =
            self.updates.iter().filter(|update| update["update_id"].as_i64() >= self.offset).collect();
        if let Some(poll) = self.poll.take_if(|_| !due.is_empty()) {
            respond(poll, &json!({"ok": true, "result": due}));
        }
    }

    fn send(&mut self, mut message: Value) -> Result<Value, Value> {
        self.refusals.pop_front().map_or(Ok(()), Err)?;
        let length = message["text"].as_str().unwrap_or_default().encode_utf16().count();
        let fits = |button: &Value| {
            button["callback_data"].as_str().is_some_and(|data| (1..=64).contains(&data.len()))
        };
        if !(1..=4096).contains(&length) || !buttons(&message).all(fits) || !message["parse_mode"].is_null() {
            return Err(refusal(400, "Bad Request"));
        }
        message["message_id"] = json!(self.next_id());
        self.sent.push(message.clone());
        Ok(message)
    }
}

fn buttons(message: &Value) -> impl Iterator<Item = &Value> {
    let rows = message["reply_markup"]["inline_keyboard"].as_array().into_iter().flatten();
    rows.flat_map(|row| row.as_array().into_iter().flatten())
}

impl BotApi {
    pub fn start() -> Self {
        let server = Arc::new(Server::http("127.0.0.1:0").unwrap());
        let state = Arc::new(Mutex::new(State::default()));
        let (serving, shared) = (server.clone(), state.clone());
        std::thread::spawn(move || {
            serving.incoming_requests().for_each(|request| shared.lock().unwrap().serve(request))
        });
        Self { address: format!("http://{}", server.server_addr()), server, state, read: Cell::new(0) }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    fn push(&self, kind: &str, mut content: Value) {
        let mut state = self.state();
        let id = state.next_id();
        (content["message_id"], content["id"]) = (json!(id), json!(id.to_string()));
        state.updates.push(json!({"update_id": 1000 + id, kind: content}));
        state.flush();
    }

    /// A message from the owner in their private chat, but for the fields in `more`.
    pub fn write_with(&self, text: &str, more: Value) {
        let now = chrono::Utc::now().timestamp();
        let mut message = json!({"date": now, "chat": {"id": OWNER}, "from": {"id": OWNER}, "text": text});
        message.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        self.push("message", message);
    }

    pub fn write(&self, text: &str) {
        self.write_with(text, json!({}));
    }

    #[track_caller]
    pub fn press(&self, user: i64, message: &Value, label: &str) {
        let button = buttons(message).find(|button| button["text"].as_str().unwrap().starts_with(label));
        let data = &button.unwrap_or_else(|| panic!("no button `{label}` in {message}"))["callback_data"];
        self.push("callback_query", json!({"from": {"id": user}, "data": data}));
    }

    /// Waits for the next message that holds these words.
    #[track_caller]
    pub fn expect(&self, words: &str) -> Value {
        let holds = |message: &Value| message["text"].as_str().unwrap().contains(words);
        let find = || self.state().sent[self.read.get()..].iter().position(holds);
        eventually(&format!("the bot says `{words}`"), || find().is_some());
        self.read.set(self.read.get() + find().unwrap() + 1);
        self.state().sent[self.read.get() - 1].clone()
    }
}

#[allow(clippy::print_stdout, reason = "a failed test shows the conversation")]
impl Drop for BotApi {
    fn drop(&mut self) {
        self.server.unblock();
        if let Ok(state) = self.state.lock() {
            state
                .sent
                .iter()
                .for_each(|message| println!("--- the bot said:\n{}", message["text"].as_str().unwrap()));
        }
    }
}

/// Ends a world's listener when the test ends.
pub struct StopsListener(Command);

impl StopsListener {
    pub fn of(world: &World) -> Self {
        Self(world.command(ORK))
    }
}

impl Drop for StopsListener {
    fn drop(&mut self) {
        let _ = self.0.args(["telegram", "listen", "--stop"]).output();
    }
}
