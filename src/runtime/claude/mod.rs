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
mod project;
mod shim;
mod stream;

use std::{
    path::PathBuf,
    process::{Child, Stdio},
};

pub use extras::RepoExtras;
use serde_json::Value;

use super::{
    Ending, Event, Probe, Runtime, TakeOver, Turn, billing,
    lines::{items_of, str_of},
};
use crate::{
    model::{Fault, Reason, Result, RuntimeChoice, text},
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

    fn take_over(&self, session: &str, env: &Env, paid_allowed: bool) -> Result<TakeOver> {
        // The workspace's hooks and servers are the agent's writing, and would run unconfined.
        let args = [format!("--resume={session}"), "--setting-sources=user".into()];
        Ok(TakeOver {
            words: [find(env)?.into()].into_iter().chain(args.map(Into::into)).collect(),
            env: launch::own_env(billing::allowed_env(env, paid_allowed)),
        })
    }
}

fn find(env: &Env) -> Result<PathBuf> {
    env.which("claude").ok_or_else(|| {
        Fault::new(Reason::RuntimeUnavailable, "Claude Code is not installed: `claude` is not on PATH")
            .next(INSTALL)
    })
}
