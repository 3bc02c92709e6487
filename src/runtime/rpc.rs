//! JSON-RPC with an agent program, one message a line on its standard streams.

use std::{
    collections::HashMap,
    io::{self, BufReader, Read, Write},
    process::{self, Command, Stdio},
    sync::mpsc::{self, Receiver},
    thread,
    time::Instant,
};

use serde_json::{Value, json};

use super::{
    Turn,
    child::{Child, Input},
    lines::{Format, parse_json, read_line, str_of},
    program::{GRACE, PATIENCE},
};
use crate::{
    model::Result,
    process::{End, Launch},
};

/// The `result` of a reply, or its `error`.
pub type Outcome = Result<Value, Value>;

/// `T` is the caller's own note of what a request was for.
pub enum Heard<T> {
    Reply { to: T, outcome: Outcome },
    Request { id: Value, method: String, params: Value },
    Notification { method: String, params: Value },
    Steered,
    Stopped,
    Ended(End),
}

/// The agent of a turn. What it asks and announces is logged. Its replies are not, as they can hold settings.
pub struct Rpc<T> {
    pub child: Child,
    awaited: HashMap<u64, T>,
    sent: u64,
    unlogged: fn(&str) -> bool,
}

impl<T> Rpc<T> {
    /// `unlogged` picks the methods that stay out of the log, such as those that stream single words.
    pub fn start(launch: &Launch, turn: &Turn, unlogged: fn(&str) -> bool) -> Result<Self> {
        let child = Child::start(launch, Format::Json, turn)?;
        Ok(Self { child, awaited: HashMap::new(), sent: 0, unlogged })
    }

    pub fn request(&mut self, note: T, method: &str, params: Value) {
        self.sent += 1;
        self.awaited.insert(self.sent, note);
        self.child.write(line(json!({"id": self.sent, "method": method, "params": params})));
    }

    pub fn notify(&self, method: &str, params: Value) {
        self.child.write(line(json!({"method": method, "params": params})));
    }

    pub fn respond(&self, id: &Value, result: Value) {
        self.child.write(line(json!({"id": id, "result": result})));
    }

    /// Answers a request whose method ork does not offer.
    pub fn refuse(&self, id: &Value) {
        self.child
            .write(line(json!({"id": id, "error": {"code": -32601, "message": "ork does not offer this"}})));
    }

    pub fn next(&mut self) -> Result<Heard<T>> {
        loop {
            match self.child.next()? {
                Input::Stdout(line) => {
                    if let Some(heard) = self.sort(&line)? {
                        return Ok(heard);
                    }
                }
                Input::Stderr(line) => self.child.log(&line)?,
                Input::Steered => return Ok(Heard::Steered),
                Input::Stopped => return Ok(Heard::Stopped),
                Input::Ended(end) => return Ok(Heard::Ended(end)),
            }
        }
    }

    fn sort(&mut self, line: &str) -> Result<Option<Heard<T>>> {
        let Some(mut message) = parse_json(line).ok().filter(Value::is_object) else {
            return self.child.log(line).map(|()| None);
        };
        // Each side numbers its own requests, so only the lack of a method marks a reply.
        let method = str_of(&message["method"]).to_owned();
        if method.is_empty() {
            let note = message["id"].as_u64().and_then(|id| self.awaited.remove(&id));
            return Ok(note.map(|to| Heard::Reply { to, outcome: outcome_of(message) }));
        }
        if !(self.unlogged)(&method) {
            self.child.log(line)?;
        }
        let params = message["params"].take();
        Ok(Some(match message["id"].take() {
            Value::Null => Heard::Notification { method, params },
            id => Heard::Request { id, method, params },
        }))
    }
}

/// An agent that is only asked about itself, outside any turn. Dropping it ends the program.
pub struct Inquiry {
    process: process::Child,
    replies: Receiver<Value>,
    last_words: Receiver<String>,
    sent: u64,
}

impl Inquiry {
    pub fn start(command: &mut Command) -> io::Result<Self> {
        let mut process =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let piped = "it was given three pipes";
        let (stdout, stderr) = (process.stdout.take().expect(piped), process.stderr.take().expect(piped));
        let (reply, replies) = mpsc::sync_channel(16);
        thread::spawn(move || {
            let messages = lines_of(stdout).filter_map(|line| parse_json(&line).ok());
            messages.filter(|message| message["method"].is_null()).try_for_each(|message| reply.send(message))
        });
        let (say, last_words) = mpsc::channel();
        thread::spawn(move || {
            lines_of(stderr).filter(|line| !line.is_empty()).last().map(|line| say.send(line))
        });
        Ok(Self { process, replies, last_words, sent: 0 })
    }

    /// Waits for the reply. If none comes, the error's `message` says why.
    pub fn call(&mut self, method: &str, params: Value) -> Outcome {
        self.sent += 1;
        self.send(json!({"id": self.sent, "method": method, "params": params}));
        let deadline = Instant::now() + PATIENCE;
        while let Some(reply) = self.reply_before(deadline) {
            if reply["id"] == self.sent {
                return outcome_of(reply);
            }
        }
        let cause = self.last_words.recv_timeout(GRACE);
        Err(json!({"message": cause.unwrap_or_else(|_| format!("it did not answer `{method}`"))}))
    }

    fn reply_before(&self, deadline: Instant) -> Option<Value> {
        self.replies.recv_timeout(deadline.checked_duration_since(Instant::now())?).ok()
    }

    /// A program that no longer reads shows that by not answering.
    fn send(&mut self, message: Value) {
        let _ = self.process.stdin.as_mut().map(|stdin| stdin.write_all(line(message).as_bytes()));
    }
}

impl Drop for Inquiry {
    fn drop(&mut self) {
        // An agent that is behind a launcher is only reached by the end of its input.
        self.process.stdin = None;
        let deadline = Instant::now() + GRACE;
        while self.reply_before(deadline).is_some() {}
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

fn lines_of(stream: impl Read) -> impl Iterator<Item = String> {
    let mut stream = BufReader::new(stream);
    std::iter::from_fn(move || Some(read_line(&mut stream, Format::Text).ok()??.0))
}

fn outcome_of(mut reply: Value) -> Outcome {
    if reply["error"].is_null() { Ok(reply["result"].take()) } else { Err(reply["error"].take()) }
}

fn line(mut message: Value) -> String {
    message["jsonrpc"] = "2.0".into();
    format!("{message}\n")
}
