//! Claude Code, as a child that speaks its streaming control protocol.
//!
//! Claude itself runs unconfined, with the user's own login and set-up. Its commands pass through a shim
//! that confines them, and its file tools through a hook that applies the same sandbox.

mod account;
mod conversation;
mod extras;
mod failure;
mod guard;
mod launch;
mod meter;
mod project;
mod shim;
mod stream;

use std::{
    io::{self, Write},
    path::Path,
};

pub use extras::RepoExtras;
use serde_json::{Value, json};

use super::{
    Ending, Event, Probe, Runtime, TakeOver, Turn, billing,
    lines::{items_of, parse_json, str_of},
    program::{PATIENCE, Program},
};
use crate::{
    model::{Doing, Result, RuntimeChoice, text},
    process::{self, Env},
};

const PROGRAM: Program = Program {
    title: "Claude Code",
    binary: "claude",
    package: "@anthropic-ai/claude-code",
    parent_marks: &[
        "AI_AGENT",
        "CLAUDECODE",
        "CLAUDE_CODE_CHILD_",
        "CLAUDE_CODE_ENTRYPOINT",
        "CLAUDE_CODE_MESSAGING_",
        "CLAUDE_CODE_SESSION_",
        "CLAUDE_CODE_SSE_PORT",
        "CLAUDE_PID",
        "CLAUDE_PROJECT_DIR",
    ],
    left_out: "background tasks, worktrees, plan mode, auto memory, its own sandbox, the repository's settings",
};

pub struct Claude;

impl Runtime for Claude {
    fn probe(&self, _: &RuntimeChoice, env: &Env, paid_allowed: bool) -> Result<Probe> {
        let program = PROGRAM.find(env)?;
        let own_env = PROGRAM.own_env(billing::allowed_env(env, paid_allowed));
        // Claude reads the settings of its working folder, so it must not be a repository.
        let ask = |args: &[&str]| {
            process::output_within(process::command(&program, &own_env).args(args).current_dir("/"), PATIENCE)
        };
        let (status, version) = std::thread::scope(|scope| {
            let version = scope.spawn(|| ask(&["--version"]));
            (ask(&["auth", "status"]), version.join().ok().and_then(Result::ok))
        });
        let output = status.map_err(|error| PROGRAM.broken(&program, &error.to_string()))?;
        let status: Value = serde_json::from_slice(&output.stdout).map_err(|_| {
            PROGRAM
                .broken(&program, &format!("{} {}", output.status, String::from_utf8_lossy(&output.stderr)))
        })?;
        let withheld = billing::withheld(env, paid_allowed);
        let login = account::login_kind(&status, paid_allowed, withheld.as_deref())?;
        let version = version.map_or_default(|output| output.stdout);
        Ok(PROGRAM.ready(
            &program,
            String::from_utf8_lossy(&version).split_whitespace().next(),
            login,
            withheld,
        ))
    }

    fn run(&self, turn: Turn<'_>, on_event: &mut dyn FnMut(Event)) -> Result<Ending> {
        conversation::hold(turn, on_event)
    }

    fn take_over(&self, session: &str, _: &Path, env: &Env, paid_allowed: bool) -> Result<TakeOver> {
        // The workspace's hooks and servers are the agent's writing, and would run unconfined.
        PROGRAM.by_hand(
            &[&format!("--resume={session}"), "--setting-sources=user"],
            billing::allowed_env(env, paid_allowed),
        )
    }

    fn limits_tools(&self) -> bool {
        true
    }

    fn with_account(&self, env: &Env, dir: &Path) -> Env {
        // Any token or key would beat the folder's login.
        let mut env = billing::allowed_env(env, false).with("CLAUDE_CONFIG_DIR", dir);
        env.remove_if(|name| name.starts_with("CLAUDE_CODE_OAUTH_"));
        env
    }

    fn login(&self, env: &Env) -> Result<TakeOver> {
        PROGRAM.by_hand(&["auth", "login"], env.clone())
    }

    fn models(&self, _: &RuntimeChoice, env: &Env) -> Result<Vec<String>> {
        let mut claude = process::command(PROGRAM.find(env)?, &PROGRAM.own_env(env.clone()));
        claude.args(["--print", "--verbose", "--input-format=stream-json", "--output-format=stream-json"]);
        claude.args(["--safe-mode", "--no-session-persistence"]).current_dir("/");
        let mut ask = || {
            let (input, mut requests) = io::pipe()?;
            let request =
                json!({"type": "control_request", "request_id": "1", "request": {"subtype": "initialize"}});
            writeln!(requests, "{request}")?;
            drop(requests);
            process::output_within(claude.stdin(input), PATIENCE)
        };
        let output = ask().doing("ask Claude Code for its models")?.stdout;
        let reply = String::from_utf8_lossy(&output)
            .lines()
            .filter_map(|line| parse_json(line).ok())
            .find(|event| event["type"] == "control_response");
        let reply = reply.unwrap_or_default();
        let names = items_of(&reply["response"]["response"]["models"])
            .iter()
            .map(|model| text::line(str_of(&model["value"]), 200));
        Ok(names.filter(|name| name != "default").collect())
    }
}
