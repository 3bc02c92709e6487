//! ork is killed, through the real binary, and nothing is lost, repeated, revived or left running.

mod fail_points;
mod random;
mod surroundings;

use serde_json::Value;

use crate::support::{MANIFEST, World};

/// Each thread adds a file of its own, so any number of them can land. While it works, the agent has a
/// child that leaves its session and ignores SIGTERM.
const GO: &str = r#"detach=$(command -v setsid); $detach sh -c 'trap "" TERM HUP; exec sleep 600' >/dev/null 2>&1 &
echo "$ORK_THREAD" >"$ORK_THREAD.txt"; sleep 0.02; kill -9 $!
echo '{"summary": "Added", "claims": [{"statement": "it names itself", "file": "'$ORK_THREAD'.txt", "command": "sh has.sh '$ORK_THREAD'", "criterion": 1}]}'"#;

fn world() -> World {
    let world = World::new();
    world.write("has.sh", "test \"$(cat \"$1.txt\")\" = \"$1\"\n");
    world.agent_with(&format!("{MANIFEST}worktree: {{setup: 'true'}}"), &[("GO", GO), ("GO-FIX", GO)])
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("{value} is no text")).to_owned()
}

fn start(world: &World, request: &str) -> String {
    text(&world.ork(&["--json", "run", request, "--detach"]).ok().json()["thread"]["id"])
}

fn show(world: &World, thread: &str) -> Value {
    world.ork(&["--json", "thread", "show", thread]).ok().json()["thread"].take()
}

fn state(world: &World, thread: &str) -> String {
    text(&show(world, thread)["state"])
}

/// The thread's file is on the remote, brought by one commit, and the local branch agrees.
#[track_caller]
fn assert_shipped_once(world: &World, thread: &str) {
    let file = format!("{thread}.txt");
    assert_eq!(world.remote_git(&["show", &format!("main:{file}")]), thread);
    let landings = world.remote_git(&["log", "--first-parent", "--format=%B", "main"]);
    assert_eq!(
        landings.lines().filter(|line| line.ends_with(&format!(": {thread}"))).count(),
        1,
        "{landings}"
    );
    assert_eq!(world.git(&["rev-parse", "main"]), world.remote_git(&["rev-parse", "main"]));
}

#[track_caller]
fn assert_sound(world: &World) {
    world.ork(&["ledger", "verify"]).ok();
    assert_eq!(world.git(&["status", "--short"]), "");
    world.git(&["fsck", "--no-dangling"]);
    world.git(&["worktree", "list"]);
}

/// The processes that stand in one of the world's trees. Only Linux can tell.
fn in_trees(world: &World) -> Vec<(i32, String)> {
    let processes = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    let inside = processes
        .filter(|entry| entry.path().join("cwd").read_link().is_ok_and(|cwd| cwd.starts_with(&world.home)));
    let describe = |entry: std::fs::DirEntry| {
        let name = std::fs::read_to_string(entry.path().join("comm")).ok()?;
        Some((entry.file_name().to_str()?.parse().ok()?, name.trim_end().to_owned()))
    };
    inside.filter_map(describe).collect()
}

#[track_caller]
fn assert_no_survivor(world: &World) {
    crate::support::eventually("no process is left in a tree", || in_trees(world).is_empty());
}
