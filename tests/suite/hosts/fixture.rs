//! A project whose agent asks before it works. Both test binaries include this file.

use crate::support::{HONEST_GO, World, eventually};

const DOUBT: &str = r#"echo '{"summary": "A doubt", "questions": [{"title": "Mark", "text": "Which mark?", "why": "It is the usual one", "recommended": "a", "options": [{"label": "Exclamation", "consequence": "sounds glad"}, {"label": "Interrobang", "consequence": "sounds puzzled"}]}]}'"#;

pub fn doubtful() -> World {
    let delivery = HONEST_GO.replace(r#", "criterion": 1"#, "");
    World::new().agent(&[(
        "GO",
        &format!("case $prompt in *'The owner answered'*) {delivery}\n;; *) {DOUBT}\n;; esac"),
    )])
}

/// Runs a thread until it asks, and returns the question's code.
#[track_caller]
pub fn doubt(world: &World, name: &str) -> String {
    world.ork(&["run", "add a mark #fast", "--name", name]).exits(5);
    code_of(world, name, "doubt")
}

/// Waits until the thread has a question on this topic.
#[track_caller]
pub fn code_of(world: &World, name: &str, topic: &str) -> String {
    let question = || world.json(&["thread", "show", name])["thread"]["questions"][0].clone();
    eventually(&format!("{name} has a {topic} question"), || question()["topic"] == topic);
    question()["code"].as_str().unwrap().to_owned()
}

/// The channel, option and note of each answer in the ledger.
pub fn answers(world: &World, name: &str) -> Vec<String> {
    let log = world.json(&["thread", "log", name]);
    let rulings = log["events"].as_array().unwrap().iter().filter(|entry| entry["event"] == "ruled");
    let words = |data: &serde_json::Value| {
        ["via", "option", "text"].map(|key| data[key].as_str().unwrap_or("-")).join(" ")
    };
    rulings.map(|entry| words(&entry["data"])).collect()
}

#[track_caller]
pub fn has(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "no `{part}` in:\n{text}"));
}
