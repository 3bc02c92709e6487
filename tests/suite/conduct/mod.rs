//! Tests of threads from request to push: the model's rules, and the commands that drive them.

mod accounts;
mod bad_input;
mod ledger;
mod model;
mod modes;
mod pool;
mod reference;
mod rules;
mod steering;

use serde_json::Value;

use crate::support::World;

/// The thread's summary, as `thread show` gives it.
pub fn shown(world: &World, thread: &str) -> Value {
    world.ork(&["thread", "show", thread, "--json"]).ok().json()["thread"].take()
}

/// The one open question.
pub fn question(world: &World) -> Value {
    let mut questions = world.json(&["questions"])["questions"].take();
    assert_eq!(questions.as_array().unwrap().len(), 1, "{questions:#}");
    questions[0].take()
}

pub fn answer(world: &World, words: &[&str]) {
    let code = question(world)["code"].take();
    world.ork(&[&["answer", code.as_str().unwrap()], words].concat()).ok();
}

/// The data of the thread's events of one kind.
pub fn events(world: &World, thread: &str, kind: &str) -> Vec<Value> {
    let log = world.json(&["thread", "log", thread]);
    log["events"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|entry| entry["event"] == kind)
        .map(|entry| entry["data"].clone())
        .collect()
}

/// The phases that agents were prompted for, in order.
pub fn prompted(world: &World, thread: &str) -> Vec<String> {
    events(world, thread, "prompted").iter().map(|data| data["phase"].as_str().unwrap().to_owned()).collect()
}

pub fn last_prompt(world: &World, thread: &str) -> String {
    std::fs::read_to_string(events(world, thread, "prompted").last().unwrap()["file"].as_str().unwrap())
        .unwrap()
}

pub fn shipped_greeting(world: &World) -> String {
    world.remote_git(&["show", "main:greet.sh"])
}

/// A step that waits until the test makes the file `bin/go`.
pub const WAIT_FOR_GO: &str = r#"echo waiting; until [ -e "$(dirname "$0")/go" ]; do sleep 0.02; done"#;
