//! The official Python client, in both generations of the protocol.

use serde_json::{Value, json};

use super::fixture::*;
use crate::support::{ORK, Output, World};

/// The command line that makes these calls.
pub fn command(world: &World, mode: &str, calls: &Value) -> [String; 5] {
    let script = world.write(world.root.join("client.py"), include_str!("client.py"));
    let [python, script] = [crate::installed("mcp-python"), script].map(|path| path.display().to_string());
    [python, script, ORK.to_owned(), mode.to_owned(), calls.to_string()]
}

fn session(world: &World, mode: &str, calls: Value) -> Value {
    let [python, words @ ..] = command(world, mode, &calls);
    Output::of(world.command(python).args(words), "").ok().json()
}

pub fn ask(code: &str, reply: Value) -> Value {
    json!({"tool": "ask_owner", "arguments": {"code": code}, "reply": reply})
}

fn text(result: &Value) -> &str {
    result["text"].as_str().unwrap()
}

#[test]
fn a_person_answers_in_the_dialog_but_cannot_push_there() {
    for (mode, version) in [("legacy", "2025-11-25"), ("auto", "2026-07-28")] {
        let world = doubtful();
        let code = doubt(&world, "mark");
        let chosen = json!({"action": "accept", "content": {"choice": "b", "note": "keep it short"}});
        let mark = json!({"thread": "mark", "seconds": 600, "json": true});
        let calls = json!([ask(&code, json!({"action": "cancel"})), ask(&code, chosen.clone()), {"tool": "wait", "arguments": mark}]);
        let ran = session(&world, mode, calls);
        let [cancelled, answered, waited] = [0, 1, 2].map(|index| &ran["results"][index]);
        assert_eq!(
            (&ran["version"], &cancelled["failed"], &answered["failed"]),
            (&json!(version), &json!(true), &json!(false))
        );
        has(&answered["dialog"].to_string(), &["Which mark?", "Interrobang: sounds puzzled"]);

        let push = waited["json"]["thread"]["questions"][0]["code"].as_str().unwrap();
        let ran = session(
            &world,
            mode,
            json!([ask(push, chosen), {"tool": "verify", "arguments": {"thread": "mark"}}]),
        );
        assert!(ran["results"][0]["dialog"].is_null());
        has(text(&ran["results"][0]), &["is irreversible", "[answer.refused]"]);
        has(text(&ran["results"][1]), &["greet ends in !"]);
        assert_eq!(answers(&world, "mark"), ["host b keep it short"]);
        assert_eq!(world.remote_git(&["show", "main:greet.sh"]), "echo hello");
    }
}

#[test]
fn a_client_with_no_dialog_gets_the_question_and_where_to_answer_it() {
    let world = doubtful();
    let code = doubt(&world, "mark");
    let ran = session(&world, "auto", json!([{"tool": "ask_owner", "arguments": {"code": code}}]));
    has(
        text(&ran["results"][0]),
        &["this host has no dialog", "a) Exclamation", &format!("ork questions {code}")],
    );
}
