//! Codex, as a child that speaks its app-server protocol.
//!
//! Codex itself runs unconfined, with the user's own login and set-up, in no repository. All that it does to
//! the workspace passes through a second Codex process, the executor, which runs in ork's sandbox.

mod account;
mod approval;
mod conversation;
mod executor;
mod failure;
mod handshake;
mod hooks;
mod relay;
mod settings;
mod stream;

use std::path::Path;

use serde_json::{Value, json};

use super::{
    Ending, Event, Probe, Runtime, TakeOver, Turn, billing,
    lines::{items_of, str_of},
    program::Program,
    rpc::Inquiry,
};
use crate::{
    model::{Result, RuntimeChoice, text},
    process::{self, Env},
};

const PROGRAM: Program = Program {
    title: "Codex",
    binary: "codex",
    package: "@openai/codex",
    // The second would also move its commands away from ork's executor.
    parent_marks: &["CODEX_CI", "CODEX_EXEC_SERVER_", "CODEX_SANDBOX", "CODEX_THREAD_ID"],
    left_out: "subagents, goals, memories, installing plugins, its own sandbox, the repository's .codex",
};

const LOGINS: [&str; 3] = ["CODEX_ACCESS_TOKEN", "CODEX_API_KEY", "OPENAI_API_KEY"];

pub struct Codex;

impl Runtime for Codex {
    fn probe(&self, _: &RuntimeChoice, env: &Env, paid_allowed: bool) -> Result<Probe> {
        let (mut codex, greeting) = inquire(&billing::allowed_env(env, paid_allowed))?;
        let settings = codex.call("config/read", json!({})).map_err(|error| failure::refusal(&error))?;
        let account = codex.call("account/read", json!({}));
        // It reads `ork/0.177.4 (Debian 12; x86_64)`.
        let version = str_of(&greeting["userAgent"]).split(['/', ' ']).nth(1);
        let login = account::check(account, &settings["config"], paid_allowed)?.to_string();
        Ok(PROGRAM.ready(&PROGRAM.find(env)?, version, login, billing::withheld(env, paid_allowed)))
    }

    fn run(&self, turn: Turn<'_>, on_event: &mut dyn FnMut(Event)) -> Result<Ending> {
        conversation::hold(turn, on_event)
    }

    fn take_over(&self, session: &str, workspace: &Path, env: &Env, paid_allowed: bool) -> Result<TakeOver> {
        // The workspace's hooks and servers are the agent's writing, and would run unconfined.
        let distrust =
            format!(r#"projects={{{}={{trust_level="untrusted"}}}}"#, json!(workspace.to_string_lossy()));
        let folder = format!("--cd={}", workspace.display());
        // An untrusted folder is read-only, and the session may still have a read-only phase's policy.
        let access = ["--sandbox=workspace-write", "--ask-for-approval=on-request"];
        let args =
            [&["resume", "--no-daemon", &folder, "--config", &distrust][..], &access, &["--", session]]
                .concat();
        PROGRAM.by_hand(&args, billing::allowed_env(env, paid_allowed))
    }

    fn limits_tools(&self) -> bool {
        true
    }

    fn with_account(&self, env: &Env, dir: &Path) -> Env {
        let mut env = env.clone().with("CODEX_HOME", dir);
        env.remove_if(|name| LOGINS.contains(&name));
        env
    }

    fn login(&self, env: &Env) -> Result<TakeOver> {
        PROGRAM.by_hand(&["login"], env.clone())
    }

    fn models(&self, _: &RuntimeChoice, env: &Env) -> Result<Vec<String>> {
        let (mut codex, _) = inquire(env)?;
        let list =
            codex.call("model/list", json!({"limit": 200})).map_err(|error| failure::refusal(&error))?;
        Ok(items_of(&list["data"]).iter().map(|model| text::line(str_of(&model["model"]), 200)).collect())
    }
}

/// The parameters of `initialize`. Executors and the client's own tools are both marked experimental.
fn introduction() -> Value {
    json!({
        "clientInfo": {"name": "ork", "version": env!("CARGO_PKG_VERSION")},
        "capabilities": {"experimentalApi": true},
    })
}

/// A Codex that is ready for questions, and its reply to `initialize`.
fn inquire(env: &Env) -> Result<(Inquiry, Value)> {
    let program = PROGRAM.find(env)?;
    let broken = |cause: &str| PROGRAM.broken(&program, cause);
    let mut command = process::command(&program, &PROGRAM.own_env(env.clone()));
    let mut codex = Inquiry::start(command.arg("app-server").current_dir("/"))
        .map_err(|error| broken(&error.to_string()))?;
    let greeting =
        codex.call("initialize", introduction()).map_err(|error| broken(str_of(&error["message"])))?;
    Ok((codex, greeting))
}
