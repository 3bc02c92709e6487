//! Tests of the shared checkout. A session here does what an agent's program does: hook, tool, hook.

mod gate;
mod journal;
mod line;
mod property;
mod threads;

use std::{
    fs,
    sync::atomic::{AtomicUsize, Ordering},
};

use serde_json::{Value, json};

use crate::support::{ORK, Output, World, eventually};

const FILE: &str = "src/list.txt";

fn numbered(lines: usize) -> String {
    (1..=lines).map(|number| format!("line {number}.\n")).collect()
}

/// A project with forty numbered lines in `FILE`.
fn project(manifest: &str) -> World {
    let world = World::new();
    world.write(FILE, numbered(40));
    world.agent_with(&format!("base: main\nship: push\n{manifest}"), &[])
}

fn read(world: &World, path: &str) -> String {
    fs::read_to_string(world.repo.join(path)).unwrap()
}

fn replace(world: &World, path: &str, old: &str, new: &str) {
    let text = read(world, path);
    assert!(text.contains(old), "{text}");
    world.write(path, text.replacen(old, new, 1));
}

/// Waits until the watcher has credited the save.
fn person_saves(world: &World, old: &str, new: &str) {
    eventually("the watcher runs", || status(world)["watcher"]["running"] == true);
    let before = status(world)["changes"].clone();
    replace(world, FILE, old, new);
    eventually("the save is journalled", || status(world)["changes"] != before);
}

fn status(world: &World) -> Value {
    world.ork(&["--json", "checkout", "status"]).ok().json()
}

/// Each as `holder first-last`.
fn regions(world: &World) -> Vec<String> {
    let shown = |one: &Value| format!("{} {}-{}", one["holder"].as_str().unwrap(), one["first"], one["last"]);
    status(world)["regions"].as_array().unwrap().iter().map(shown).collect()
}

/// The uncommitted lines, each as `author text`.
fn blame(world: &World, path: &str) -> Vec<String> {
    let blamed = world.ork(&["--json", "checkout", "blame", path]).ok().json();
    let shown = |one: &Value| Some(format!("{} {}", one["author"].as_str()?, one["text"].as_str()?));
    blamed["lines"].as_array().unwrap().iter().filter_map(shown).collect()
}

/// The lines that a branch adds and removes.
fn changed_on(world: &World, branch: &str) -> Vec<String> {
    let diff = world.git(&["diff", "--unified=0", &format!("main...{branch}")]);
    let is_change =
        |line: &&str| line.starts_with(['+', '-']) && !line.starts_with("+++") && !line.starts_with("---");
    diff.lines().filter(is_change).map(str::to_owned).collect()
}

fn journal(world: &World, kind: &str) -> Vec<Value> {
    let exported = world.ork(&["ledger", "export"]).ok().stdout;
    let bodies = exported.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["body"].take());
    bodies.filter(|body| body["event"] == kind).map(|mut body| body["data"].take()).collect()
}

fn denial(reply: &Value) -> Result<(), String> {
    reply["hookSpecificOutput"]["permissionDecisionReason"].as_str().map_or(Ok(()), |why| Err(why.to_owned()))
}

fn call(tool: &str, input: Value) -> Value {
    static NEXT: AtomicUsize = AtomicUsize::new(0);
    json!({"tool_name": tool, "tool_input": input, "tool_use_id": NEXT.fetch_add(1, Ordering::Relaxed).to_string()})
}

fn edit_call(path: &str, old: &str, new: &str) -> Value {
    call("Edit", json!({"file_path": path, "old_string": old, "new_string": new}))
}

/// It is known as `claude-ID`.
struct Session<'a> {
    world: &'a World,
    id: &'a str,
}

impl<'a> Session<'a> {
    fn new(world: &'a World, id: &'a str, prompt: &str) -> Self {
        let session = Self { world, id };
        session.hook("UserPromptSubmit", &json!({"prompt": prompt})).unwrap();
        session
    }

    fn hook(&self, event: &str, fields: &Value) -> Result<(), String> {
        let mut input = fields.clone();
        (input["hook_event_name"], input["session_id"], input["cwd"]) =
            (event.into(), self.id.into(), json!(self.world.repo));
        let mut gate = self.world.command(ORK);
        gate.args(["__gate", "claude"]).arg(&self.world.repo);
        denial(&Output::of(&mut gate, &input.to_string()).ok().json())
    }

    fn run(&self, call: &Value, tool: impl FnOnce()) -> Result<(), String> {
        self.hook("PreToolUse", call)?;
        tool();
        self.hook("PostToolUse", call)
    }

    fn edit(&self, old: &str, new: &str) -> Result<(), String> {
        self.run(&edit_call(FILE, old, new), || replace(self.world, FILE, old, new))
    }

    fn write(&self, path: &str, content: &str) -> Result<(), String> {
        self.run(&call("Write", json!({"file_path": path, "content": content})), || {
            drop(self.world.write(path, content))
        })
    }

    fn shell(&self, command: &str) -> Result<(), String> {
        let run = || drop(Output::of(self.world.command("sh").args(["-c", command]), "").ok());
        self.run(&call("Bash", json!({"command": command})), run)
    }
}
