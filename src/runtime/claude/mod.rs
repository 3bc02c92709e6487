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
    io::Write,
    path::{Path, PathBuf},
    process::{Child, Stdio},
};

pub use extras::RepoExtras;
use serde_json::{Value, json};

use super::{
    Ending, Event, Probe, Runtime, TakeOver, Turn, billing,
    lines::{items_of, parse_json, str_of},
};
use crate::{
    model::{Doing, Fault, Reason, Result, RuntimeChoice, text},
    process::{self, Env},
};

const INSTALL: &str = "install it with `npm install -g @anthropic-ai/claude-code`";

const LEFT_OUT: [&str; 4] = [
    "tools that outlive a step or make branches: background tasks, schedules, worktrees, plan mode, messaging",
    "auto memory, which all worktrees would share",
    "the repository's Claude settings; its hooks and MCP servers come from the target branch, once you agree",
    "Claude's own sandbox and your shell prefix, in whose place ork confines commands and hooks",
];

pub struct Claude;

impl Runtime for Claude {
    fn probe(&self, _: &RuntimeChoice, env: &Env, paid_allowed: bool) -> Result<Probe> {
        let program = find(env)?;
        let own_env = launch::own_env(billing::allowed_env(env, paid_allowed));
        let broken = |cause: &str| {
            let message = format!("{} does not run: {}", program.display(), text::line(cause, 200));
            Fault::new(Reason::RuntimeUnavailable, message).next(INSTALL)
        };
        // Claude reads the settings of its working folder, so it must not be a repository.
        let start = |args: &[&str]| {
            let mut command = process::command(&program, &own_env);
            command.args(args).current_dir("/").stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()
        };
        let [version, status] = [start(&["--version"]), start(&["auth", "status"])]
            .map(|child| child.and_then(Child::wait_with_output).map_err(|error| broken(&error.to_string())));
        let (version, status) = (version?, status?);
        let status: Value = serde_json::from_slice(&status.stdout)
            .map_err(|_| broken(&format!("{} {}", status.status, String::from_utf8_lossy(&status.stderr))))?;
        let withheld = billing::withheld(env, paid_allowed);
        Ok(Probe {
            program: program.display().to_string(),
            version: String::from_utf8_lossy(&version.stdout).split_whitespace().next().map(str::to_owned),
            login: Some(account::login_kind(&status, paid_allowed, withheld.as_deref())?),
            left_out: LEFT_OUT.into_iter().map(str::to_owned).chain(withheld).collect(),
        })
    }

    fn run(&self, turn: Turn<'_>, on_event: &mut dyn FnMut(Event)) -> Result<Ending> {
        conversation::hold(turn, on_event)
    }

    fn take_over(&self, session: &str, _: &Path, env: &Env, paid_allowed: bool) -> Result<TakeOver> {
        // The workspace's hooks and servers are the agent's writing, and would run unconfined.
        by_hand(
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
        by_hand(&["auth", "login"], env.clone())
    }

    fn models(&self, _: &RuntimeChoice, env: &Env) -> Result<Vec<String>> {
        let mut claude = process::command(find(env)?, &launch::own_env(env.clone()));
        claude.args(["--print", "--verbose", "--input-format=stream-json", "--output-format=stream-json"]);
        claude.args(["--safe-mode", "--no-session-persistence"]).current_dir("/");
        let mut ask = || {
            let mut child =
                claude.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
            let request =
                json!({"type": "control_request", "request_id": "1", "request": {"subtype": "initialize"}});
            child.stdin.take().map(|mut stdin| writeln!(stdin, "{request}")).transpose()?;
            child.wait_with_output()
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

fn by_hand(args: &[&str], env: Env) -> Result<TakeOver> {
    let words = [find(&env)?.into()].into_iter().chain(args.iter().map(Into::into)).collect();
    Ok(TakeOver { words, env: launch::own_env(env) })
}

fn find(env: &Env) -> Result<PathBuf> {
    env.which("claude").ok_or_else(|| {
        Fault::new(Reason::RuntimeUnavailable, "Claude Code is not installed: `claude` is not on PATH")
            .next(format!("{INSTALL}, or choose another runtime: ork setup"))
    })
}
