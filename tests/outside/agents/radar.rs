//! The radar, on sessions of the real programs that ork did not start.

use std::{
    io::{BufRead, BufReader, Lines, Write},
    path::PathBuf,
    process::ChildStdout,
    time::{Duration, SystemTime},
};

use chrono::{TimeDelta, Utc};
use ork::{
    process::{Keeper, Kept, Launch, Stop},
    runtime::radar::{self, Program, Sighting, State},
};
use serde_json::{Value, json};

use super::{bench::Bench, claude, failures::quota_spent, model::*};
use crate::support::eventually;

/// An agent program that speaks JSON lines. Dropping it kills it.
struct Stranger {
    kept: Kept,
    output: Lines<BufReader<ChildStdout>>,
}

impl Stranger {
    fn start(bench: &Bench, program: &str, args: &str) -> Self {
        let launch =
            Launch::program(&Keeper::new(env!("CARGO_BIN_EXE_ork"), &bench.root), crate::installed(program));
        let mut kept =
            launch.args(args.split(' ')).cwd(&bench.workspace).env(&bench.env).spawn(&Stop::new()).unwrap();
        Self { output: BufReader::new(kept.stdout.take().unwrap()).lines(), kept }
    }

    fn send(&mut self, message: Value) {
        writeln!(self.kept.stdin.as_ref().unwrap(), "{message}").unwrap();
    }

    fn claude(bench: &Bench) -> Self {
        let args = "-p --verbose --input-format=stream-json --output-format=stream-json \
            --permission-mode=manual --permission-prompt-tool=stdio";
        let mut claude = Self::start(bench, "claude", args);
        claude.send(json!({"type": "user", "message": {"role": "user", "content": "Go"}}));
        claude
    }

    fn codex(bench: &Bench, model: &Model) -> Self {
        bench.write("home/.codex/config.toml", model.codex_config());
        let mut codex = Self::start(bench, "codex", "app-server");
        codex.call("initialize", json!({"clientInfo": {"name": "test", "version": "1"}}));
        codex.send(json!({"method": "initialized"}));
        let config = json!({"features.default_mode_request_user_input": true});
        let started = codex.call("thread/start", json!({"approvalPolicy": "on-request", "config": config}));
        let input = json!([{"type": "text", "text": "Go"}]);
        codex.call("turn/start", json!({"threadId": started["thread"]["id"], "input": input}));
        codex
    }

    fn call(&mut self, method: &str, params: Value) -> Value {
        self.send(json!({"id": method, "method": method, "params": params}));
        let mut messages =
            self.output.by_ref().map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
        messages.find(|message| message["id"] == method).unwrap()["result"].take()
    }

    fn quit(mut self) {
        assert_ne!(self.kept.end(Duration::from_secs(30)), ork::process::End::Stopped);
    }
}

#[track_caller]
fn sees(bench: &Bench, state: State, evidence: &str) -> Sighting {
    let mut seen = Vec::new();
    eventually(&format!("the radar shows {state}: {evidence}"), || {
        seen = radar::scan(std::slice::from_ref(&bench.env), Utc::now());
        matches!(&seen[..], [one] if one.state == state && one.evidence.contains(evidence))
    });
    assert_eq!(seen[0].folder, bench.workspace.to_str().unwrap());
    seen.remove(0)
}

fn states_after(bench: &Bench, hours: i64) -> Vec<State> {
    radar::scan(std::slice::from_ref(&bench.env), Utc::now() + TimeDelta::hours(hours))
        .iter()
        .map(|seen| seen.state)
        .collect()
}

type Start = fn(&Bench, &Model) -> Stranger;

const PROGRAMS: [(Program, Start); 2] =
    [(Program::Claude, |bench, _| Stranger::claude(bench)), (Program::Codex, Stranger::codex)];

#[test]
fn a_session_works_then_goes_stale_when_silent_or_killed() {
    for (program, start) in PROGRAMS {
        let (bench, model) = claude([silence()]);
        assert_eq!(states_after(&bench, 0), []);
        let stranger = start(&bench, &model);
        eventually("the model is called", || !model.requests().is_empty());
        assert_eq!(sees(&bench, State::Working, "in a turn").program, program);
        assert_eq!(states_after(&bench, 1), [State::Stale]);
        drop(stranger);
        sees(&bench, State::Stale, "its process");
        assert_eq!(states_after(&bench, 25), []);
    }
}

#[test]
fn a_finished_turn_waits_for_a_person_until_the_program_quits() {
    for (_, start) in PROGRAMS {
        let (bench, model) = claude([text("Finished")]);
        let stranger = start(&bench, &model);
        eventually("the model is called", || !model.requests().is_empty());
        sees(&bench, State::Waiting, "at its prompt");
        assert_eq!(states_after(&bench, 25), [State::Stale]);
        stranger.quit();
        assert_eq!(states_after(&bench, 0), []);
    }
}

#[test]
fn a_failure_shows_while_the_session_is_open_and_after() {
    let failures = [quota_spent(), error(429, "usage_limit_reached", "Limit reached")];
    for ((_, start), failure) in PROGRAMS.into_iter().zip(failures) {
        let (bench, model) = claude([failure]);
        let stranger = start(&bench, &model);
        let open = sees(&bench, State::Failed, "limit");
        stranger.quit();
        let before = written(&bench);
        assert_eq!(sees(&bench, State::Failed, "limit").session, open.session);
        assert_eq!(written(&bench), before, "the radar writes nothing");
    }
}

fn written(bench: &Bench) -> Vec<(PathBuf, SystemTime)> {
    let entries = walkdir::WalkDir::new(bench.root.join("home")).into_iter().map(Result::unwrap);
    entries.map(|entry| (entry.path().to_owned(), entry.metadata().unwrap().modified().unwrap())).collect()
}

#[test]
fn claude_waits_on_a_permission_or_a_question() {
    for (reply, evidence) in
        [(bash("mkdir one"), "permission"), (super::turns::ask_database("Which?"), "input")]
    {
        let (bench, _model) = claude([reply]);
        let _stranger = Stranger::claude(&bench);
        sees(&bench, State::Waiting, evidence);
        assert_eq!(states_after(&bench, 25), [State::Waiting]);
    }
}

#[test]
fn codex_waits_on_a_question_and_is_unknown_at_an_approval() {
    let options = json!([{"label": "A", "description": "One"}, {"label": "B", "description": "Two"}]);
    let question =
        json!({"questions": [{"id": "q", "header": "Pick", "question": "Which?", "options": options}]});
    let escalate = "await tools.exec_command({cmd: 'true', sandbox_permissions: 'require_escalated', justification: 'Test'})";
    let cases = [
        (tool("request_user_input", question), State::Waiting, "question"),
        (tool("exec", escalate.into()), State::Unknown, "approval"),
    ];
    for (reply, state, evidence) in cases {
        let (bench, model) = claude([reply]);
        let _stranger = Stranger::codex(&bench, &model);
        sees(&bench, state, evidence);
    }
}
