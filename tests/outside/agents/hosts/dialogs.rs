//! The real hosts hand ork's question to the program that shows their dialogs, and its reply back.

use std::{
    io::{BufRead, BufReader, Write},
    path::Path,
};

use ork::process::{Keeper, Launch, Stop};
use serde_json::{Value, json};

use super::{
    fixture::*,
    sessions::{from_claude, from_codex},
    with_host,
};
use crate::{
    agents::model::text,
    support::{ORK, World},
};

/// Speaks JSON lines with a host, until `react` has nothing more to say. Returns all that the host wrote.
fn drive(world: &World, line: &str, opening: Value, react: impl Fn(&Value) -> Option<Vec<Value>>) -> String {
    let (program, words) = line.split_once(' ').unwrap();
    let launch =
        Launch::program(&Keeper::new(Path::new(ORK), &world.root), world.root.join("bin").join(program));
    let launch = launch
        .args(words.split(' '))
        .cwd(&world.repo)
        .env(&world.env)
        .timeout(std::time::Duration::from_secs(180));
    let mut host = launch.spawn(&Stop::new()).unwrap();
    let mut lines = BufReader::new(host.stdout.take().unwrap()).lines();
    let (mut next, mut written) = (Some(vec![opening]), String::new());
    while let Some(messages) = next {
        messages.iter().for_each(|message| writeln!(host.stdin.as_ref().unwrap(), "{message}").unwrap());
        let line = lines.next().unwrap_or_else(|| panic!("it ended after:\n{written}")).unwrap();
        next = react(&serde_json::from_str(&line).unwrap());
        written += &line;
    }
    written
}

fn choice() -> Value {
    json!({"action": "accept", "content": {"choice": "b"}})
}

#[test]
fn claude_code() {
    let (world, model) = with_host("claude");
    model.then([from_claude("ask_owner", json!({"code": doubt(&world, "mark")})), text("Thanks")]);
    let line = "claude -p --verbose --input-format=stream-json --output-format=stream-json --permission-prompt-tool=stdio";
    let opening = json!({"type": "user", "message": {"role": "user", "content": "/ork-questions"}});
    let written = drive(&world, line, opening, |message| match message["type"].as_str()? {
        "control_request" => {
            let response =
                json!({"subtype": "success", "request_id": message["request_id"], "response": choice()});
            Some(vec![json!({"type": "control_response", "response": response})])
        }
        "result" => None,
        _ => Some(vec![]),
    });
    has(&written, &["Interrobang: sounds puzzled", "The owner answered"]);
    assert_eq!(answers(&world, "mark"), ["host b -"]);
}

#[test]
fn codex() {
    let (world, model) = with_host("codex");
    model.then([from_codex("ask_owner", json!({"code": doubt(&world, "mark")})), text("Thanks")]);
    let call = |method: &str, params: Value| json!({"id": method, "method": method, "params": params});
    let opening = call("initialize", json!({"clientInfo": {"name": "test", "version": "1"}}));
    let written = drive(&world, "codex app-server", opening, |message| {
        Some(match message["method"].as_str().or(message["id"].as_str())? {
            "initialize" => vec![
                json!({"method": "initialized"}),
                call("thread/start", json!({"approvalPolicy": "on-request"})),
            ],
            "thread/start" => {
                let input = json!([{"type": "text", "text": "$ork-questions"}]);
                vec![call(
                    "turn/start",
                    json!({"threadId": message["result"]["thread"]["id"], "input": input}),
                )]
            }
            "mcpServer/elicitation/request" => vec![json!({"id": message["id"], "result": choice()})],
            "turn/completed" => return None,
            _ => vec![],
        })
    });
    has(&written, &["Interrobang: sounds puzzled", "The owner answered"]);
    assert_eq!(answers(&world, "mark"), ["host b -"]);
}
