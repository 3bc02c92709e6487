//! Any agent that speaks version 1 of the Agent Client Protocol.
//!
//! The protocol has no hook before a tool runs, so the whole agent is confined, with its own login opened.

mod conversation;
mod failure;
mod known;
mod options;
mod relay;
mod updates;

use std::path::Path;

use serde_json::{Value, json};

use self::options::Options;
use super::{
    Ending, Event, Probe, Runtime, TakeOver, Turn,
    command::{Command, script_of},
    rpc::Inquiry,
};
use crate::{
    model::{Doing, Fault, Reason, Result, RuntimeChoice},
    process::{self, Env},
};

const PROTOCOL_VERSION: u32 = 1;

pub struct Acp;

impl Runtime for Acp {
    /// An agent takes seconds to start and cannot be asked about its login, so only its program is looked for.
    fn probe(&self, choice: &RuntimeChoice, env: &Env, paid_allowed: bool) -> Result<Probe> {
        Command.probe(choice, env, paid_allowed)
    }

    fn run(&self, turn: Turn<'_>, on_event: &mut dyn FnMut(Event)) -> Result<Ending> {
        conversation::hold(turn, on_event)
    }

    fn take_over(&self, session: &str, _: &Path, env: &Env, paid_allowed: bool) -> Result<TakeOver> {
        let words = known::opening(session).ok_or_else(|| {
            Fault::new(Reason::ThreadState, "ork does not know how this agent opens a session by hand")
                .next("work in a shell instead: ork thread attach --shell")
        })?;
        Ok(TakeOver { words, env: known::allowed_env(env, paid_allowed) })
    }

    /// This runs unconfined, so a command that the repository could have supplied is not asked.
    fn models(&self, choice: &RuntimeChoice, env: &Env) -> Result<Vec<String>> {
        let Some((program, argument)) = known::plain_command(script_of(choice)?) else {
            return Ok(Vec::new());
        };
        let folder = tempfile::tempdir().doing("make a temporary folder")?;
        let mut command = process::command(program, &known::allowed_env(env, false));
        let mut agent =
            Inquiry::start(command.arg(argument).current_dir(&folder)).doing(format!("start {program}"))?;
        let session = agent
            .call("initialize", greeting())
            .and_then(|_| agent.call("session/new", json!({"cwd": folder.path(), "mcpServers": []})));
        Ok(Options::of(&session.map_err(|error| failure::of(&error))?).models())
    }
}

/// ork offers no files and no terminal, which would run outside the agent's confinement.
fn greeting() -> Value {
    json!({
        "protocolVersion": PROTOCOL_VERSION,
        "clientCapabilities": {"fs": {"readTextFile": false, "writeTextFile": false}, "terminal": false},
        "clientInfo": {"name": "ork", "version": env!("CARGO_PKG_VERSION")},
    })
}
