//! The server on the wire. The outside tests add an independent client and the real hosts.

use std::{
    io::{BufRead, BufReader, Lines, Write},
    process::{Child, ChildStdout, Command, Stdio},
};

use serde_json::{Value, json};

use super::fixture::*;
use crate::support::{ORK, Output, World, eventually};

struct Host {
    server: Child,
    replies: Lines<BufReader<ChildStdout>>,
}

impl Host {
    fn of(world: &World) -> Self {
        Self::start(&mut world.command(ORK))
    }

    fn start(ork: &mut Command) -> Self {
        let mut server = ork.arg("mcp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Self { replies: BufReader::new(server.stdout.take().unwrap()).lines(), server }
    }

    fn send(&mut self, method: &str, mut params: Value) {
        params["_meta"] = json!({
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientInfo": {"name": "test", "version": "1"},
            "io.modelcontextprotocol/clientCapabilities": {"elicitation": {"form": {}}},
        });
        let request =
            json!({"jsonrpc": "2.0", "id": ork::store::random_hex(4), "method": method, "params": params});
        writeln!(self.server.stdin.as_ref().unwrap(), "{request}").unwrap();
    }

    /// The result, or else the error.
    fn request(&mut self, method: &str, params: Value) -> Value {
        self.send(method, params);
        let reply: Value = serde_json::from_str(&self.replies.next().unwrap().unwrap()).unwrap();
        reply.get("result").unwrap_or(&reply["error"]).clone()
    }

    fn call(&mut self, tool: &str, arguments: Value) -> Value {
        self.request("tools/call", json!({"name": tool, "arguments": arguments}))
    }

    fn text(&mut self, tool: &str, arguments: Value) -> String {
        said(&self.call(tool, arguments))
    }

    /// Sends back what the owner did with a dialog.
    fn fill(&mut self, dialog: &Value, reply: Value) -> String {
        let params = json!({
            "name": "ask_owner", "arguments": {"code": "any"},
            "requestState": dialog["requestState"], "inputResponses": {"answer": reply},
        });
        said(&self.request("tools/call", params))
    }

    fn tools(&mut self) -> Vec<String> {
        let listed = self.request("tools/list", json!({}));
        listed["tools"]
            .as_array()
            .unwrap()
            .iter()
            .map(|tool| tool["name"].as_str().unwrap().to_owned())
            .collect()
    }
}

impl Drop for Host {
    /// Hanging up must end the server, whatever it is waiting for.
    fn drop(&mut self) {
        drop(self.server.stdin.take());
        assert!(self.server.wait().unwrap().success() || std::thread::panicking());
    }
}

fn said(result: &Value) -> String {
    result["content"][0]["text"].as_str().map_or_else(|| result.to_string(), str::to_owned)
}

fn choose(key: &str) -> Value {
    json!({"action": "accept", "content": {"choice": key}})
}

#[test]
fn the_tools_are_these_and_ork_s_own_agents_get_none() {
    let world = World::new();
    let tools = "ask_owner diff list maestro modes pulse questions show start verify wait";
    assert_eq!(Host::of(&world).tools().join(" "), tools);
    let mut agent = Host::start(world.command(ORK).env("ORK_PHASE", "GO"));
    assert!(agent.tools().is_empty());
    has(&agent.text("start", json!({"request": "recurse"})), &["not found"]);
}

#[test]
fn a_thread_is_started_inspected_and_verified_with_the_json_of_the_command_line() {
    let world = World::new().agent(&[]);
    let mut host = Host::of(&world);
    has(
        &host.text("start", json!({"request": "add a mark #Maestro", "name": "mark"})),
        &["mark", "#Maestro"],
    );
    has(&host.text("wait", json!({"thread": "mark", "seconds": 600})), &["waiting in PLAN", "Add the mark"]);
    world.ork(&["phase", "run", "mark", "GO"]);
    for (tool, arguments, words) in [
        ("show", json!({"thread": "ma", "json": true}), &["thread", "show", "mark"][..]),
        ("list", json!({"json": true}), &["thread", "list"]),
        ("show", json!({"thread": "--help", "json": true}), &["thread", "show", "--", "--help"]),
    ] {
        eventually("both say the same", || {
            host.call(tool, arguments.clone())["structuredContent"] == world.json(words)
        });
    }
    has(&host.text("diff", json!({"thread": "mark"})), &["+echo hello!"]);
    has(&host.text("verify", json!({"thread": "mark"})), &["greet ends in !", "passed"]);
    assert_eq!(world.remote_git(&["show", "main:greet.sh"]), "echo hello");
}

#[test]
fn a_request_is_only_ever_text_and_an_unknown_argument_is_refused() {
    let world = doubtful();
    let mut host = Host::of(&world);
    for request in ["greet.sh", "--authorize-push"] {
        let started = host.call("start", json!({"request": request, "workflow": "", "json": true}));
        assert_eq!(started["structuredContent"]["request"], request);
    }
    has(&host.text("start", json!({"request": "x", "authorize": true})), &["unknown field `authorize`"]);
    has(&host.text("ask_owner", json!({"code": "K7QM", "choice": "a"})), &["unknown field `choice`"]);
    has(
        &host.text("start", json!({"request": "x #Fast", "workflow": "auto"})),
        &["already picks the mode fast"],
    );
    has(&host.text("start", json!({"request": " "})), &["the request is empty", "[usage.invalid]"]);
}

#[test]
fn only_a_choice_in_an_open_dialog_answers_and_only_once() {
    let world = doubtful();
    let code = doubt(&world, "mark");
    let mut host = Host::of(&world);
    has(&host.text("questions", json!({})), &[&code, "a) Exclamation (recommended): sounds glad"]);
    has(&world.ork(&["answer", "1a"]).exits(2).stderr, &["no batch has been shown"]);

    has(&host.fill(&json!({"requestState": code}), choose("a")), &["that dialog is not open"]);
    for (reply, refusal) in [
        (json!({"action": "decline", "content": {"choice": "a"}}), "chose nothing"),
        (json!({"action": "accept", "content": {}}), "chose nothing"),
        (choose("Exclamation"), "chose nothing"),
        (choose("d"), "has no option d"),
    ] {
        let dialog = host.call("ask_owner", json!({"code": code}));
        has(&host.fill(&dialog, reply), &[refusal]);
        has(&host.fill(&dialog, choose("a")), &["that dialog is not open"]);
    }
    assert!(answers(&world, "mark").is_empty());

    let [first, second] = [0; 2].map(|_| host.call("ask_owner", json!({"code": code.to_lowercase()})));
    has(&host.fill(&first, choose("b")), &["Interrobang"]);
    has(&host.fill(&second, choose("a")), &["already answered"]);
    let push = code_of(&world, "mark", "ship");
    has(
        &host.text("ask_owner", json!({"code": push})),
        &["is irreversible", &format!("ork questions {push}")],
    );
    assert_eq!(answers(&world, "mark"), ["host b -"]);
    world.ork(&["ledger", "verify"]).ok();
}

#[test]
fn a_server_that_an_agent_s_shell_started_shows_no_dialog() {
    let world = doubtful();
    let code = doubt(&world, "mark");
    let mut host = Host::start(world.command(ORK).env("CODEX_THREAD_ID", "7"));
    has(&host.text("ask_owner", json!({"code": code})), &["the shell of Codex", "[answer.refused]"]);
}

#[test]
fn outside_a_repository_a_project_is_named_and_the_overviews_cover_all() {
    let world = doubtful();
    let code = doubt(&world, "mark");
    let mut host = Host::start(world.command(ORK).current_dir(&world.home));
    for tool in ["maestro", "pulse", "questions"] {
        has(&host.text(tool, json!({})), &[&code]);
    }
    for project in ["Repo", world.repo.to_str().unwrap()] {
        has(&host.text("list", json!({"project": project})), &["mark"]);
    }
    for arguments in [json!({}), json!({"project": "shop"})] {
        has(&host.text("list", arguments), &["[project.missing]", world.repo.to_str().unwrap()]);
    }
}

#[test]
fn a_wait_ends_in_time_holds_up_no_other_call_and_the_thread_outlives_the_host() {
    let held = r#"until [ -e "$(dirname "$0")/go" ]; do sleep 0.02; done; echo '{"summary": "No change", "kind": "answer"}'"#;
    let world = World::new().agent(&[("GOAL", held)]);
    let mut host = Host::of(&world);
    host.call("start", json!({"request": "why #auto", "name": "why"}));
    has(&host.text("wait", json!({"thread": "why", "seconds": 0})), &["in GOAL"]);
    host.send("tools/call", json!({"name": "wait", "arguments": {"thread": "why", "seconds": 1800}}));
    has(&host.text("list", json!({})), &["THREAD"]);
    drop(host);
    world.write(world.root.join("bin/go"), "");
    assert_eq!(world.json(&["thread", "wait", "why"])["answer"], "No change");
}

#[test]
fn input_that_is_no_session_ends_the_server_with_nothing_on_its_output() {
    let world = World::new();
    assert_eq!(Output::of(world.command(ORK).arg("mcp"), "").ok().stdout, "");
    let notice = "{\"jsonrpc\": \"2.0\", \"method\": \"notifications/initialized\"}\n";
    assert_eq!(Output::of(world.command(ORK).arg("mcp"), notice).stdout, "");
}
