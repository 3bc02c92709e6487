//! Brings ork's tools to an agent. Every agent can start an MCP server on standard streams, and this one
//! is two `cat`s on named pipes, so ork opens no port.

use std::{
    fs::File,
    io::{BufReader, Write},
    path::Path,
    sync::mpsc::{self, Receiver, Sender},
    thread,
};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{
    model::{Doing, Fault, Reason, Result},
    process::{self, Env},
    runtime::lines::{Format, parse_json, read_line},
    tools::{self, Toolbox},
};

/// The reader of replies ends with the server's input, so that it cannot take those meant for a successor.
const SERVER: &str = r#"exec 3<&0; (cat <&3 >"$0/calls"; kill $$) >/dev/null & exec cat "$0/replies""#;
const QUEUE_LENGTH: usize = 16;

pub struct Relay {
    folder: TempDir,
    calls: Receiver<Value>,
    replies: Sender<String>,
    /// While ork holds the ends that the server uses, a server may come and go. Once these are closed, and
    /// the agent has ended, both threads do.
    _held: [File; 2],
}

impl Relay {
    /// The pipes lie in the agent's temporary folder. `wake` is called after each message.
    pub fn open(env: &Env, wake: impl Fn() + Send + 'static) -> Result<Self> {
        const MAKING: &str = "make the pipes for ork's tools";
        let folder = tempfile::tempdir_in(env.path("TMPDIR").unwrap_or(Path::new("/tmp"))).doing(MAKING)?;
        let paths = ["calls", "replies"].map(|name| folder.path().join(name));
        if !process::command("/usr/bin/mkfifo", env).args(&paths).status().doing(MAKING)?.success() {
            return Err(Fault::new(Reason::IoFailed, format!("cannot {MAKING}")));
        }
        let hold = |path| File::options().read(true).write(true).open(path).doing(MAKING);
        let held = [hold(&paths[0])?, hold(&paths[1])?];
        let mut from_agent = BufReader::new(File::open(&paths[0]).doing(MAKING)?);
        let mut to_agent = File::options().write(true).open(&paths[1]).doing(MAKING)?;

        let (arrive, calls) = mpsc::sync_channel(QUEUE_LENGTH);
        thread::spawn(move || {
            while let Ok(Some((line, _))) = read_line(&mut from_agent, Format::Text) {
                if parse_json(&line).is_ok_and(|call| arrive.send(call).is_ok()) {
                    wake();
                }
            }
        });
        let (replies, to_write) = mpsc::channel::<String>();
        thread::spawn(move || to_write.iter().try_for_each(|reply| to_agent.write_all(reply.as_bytes())));
        Ok(Self { folder, calls, replies, _held: held })
    }

    /// The entry of `mcpServers`.
    pub fn server(&self) -> Value {
        json!({"name": tools::SERVER, "command": "/bin/sh", "args": ["-c", SERVER, self.folder.path()], "env": []})
    }

    /// Answers the messages that have come.
    pub fn serve(&self, toolbox: &mut Toolbox) {
        for reply in self.calls.try_iter().take(QUEUE_LENGTH + 1).filter_map(|call| toolbox.serve(&call)) {
            let _ = self.replies.send(format!("{reply}\n"));
        }
    }
}
