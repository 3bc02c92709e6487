//! `ork thread exec`, `ork thread attach` and `ork worktree`, through the real binary.

use std::{fs, os::unix::process::CommandExt, path::Path, process::Stdio};

use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::Value;

use crate::support::{HONEST_GO, MANIFEST, ORK, Output, World, eventually};

fn new_thread(world: &World, args: &[&str]) -> [String; 3] {
    let thread = world.ork(&[&["--json"], args].concat()).json()["thread"].take();
    ["id", "worktree", "branch"].map(|field| thread[field].as_str().unwrap_or_default().to_owned())
}

fn attach(world: &World, thread: &str, typed: &str) -> Output {
    Output::of(world.command(ORK).args(["thread", "attach", thread]), typed)
}

fn state(world: &World, thread: &str) -> Value {
    world.json(&["thread", "show", thread])["thread"]["state"].take()
}

#[test]
fn exec_runs_with_the_trees_variables_and_services_and_passes_streams_and_code_through() {
    let tree = "worktree: {env: {URL: 'db:$ORK_SLOT'}, services: {up: touch up.log, down: rm up.log}}";
    let world = World::new().agent_with(&format!("{MANIFEST}{tree}"), &[]);
    let [_, root, _] = new_thread(&world, &["thread", "new", "preview"]);
    let mut inside = world.command(ORK);
    inside.current_dir(&root).args([
        "thread",
        "exec",
        "--",
        "sh",
        "-c",
        "cat; echo $URL \"$0\" *.log; exit 7",
        "$(a b)",
    ]);
    assert_eq!(Output::of(&mut inside, "typed\n").exits(7).stdout, "typed\ndb:1 $(a b) up.log\n");
    assert!(!Path::new(&root).join("up.log").exists());
    let missing = world.ork(&["thread", "exec", "preview", "--", "no-such-program"]).exits(1);
    assert!(missing.stderr.contains("no-such-program"), "{missing:?}");
}

#[test]
fn ctrl_c_goes_to_the_program_and_not_to_ork() {
    let world = World::new().agent(&[]);
    let [id, root, _] = new_thread(&world, &["thread", "new", "preview"]);
    let script = "trap 'sleep 0.1; exit 9' INT; touch ready; while :; do sleep 0.05; done";
    let mut ork = world.command(ORK);
    let mut ork = ork
        .args(["thread", "exec", &id, "--", "sh", "-c", script])
        .process_group(0)
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    eventually("the program runs", || Path::new(&root).join("ready").exists());
    kill_process_group(Pid::from_child(&ork), Signal::INT).unwrap();
    assert_eq!(ork.wait().unwrap().code(), Some(9));
}

#[test]
fn attach_stops_the_agent_commits_the_owners_edit_and_hands_the_thread_back() {
    let go = format!("test -f mine || {{ touch begun; sleep 600; }}\n{HONEST_GO}");
    let world = World::new().agent(&[("GO", &go)]);
    let [id, root, _] = new_thread(&world, &["run", "add an exclamation mark #auto", "--detach"]);
    eventually("the agent works", || Path::new(&root).join("begun").exists());
    attach(&world, &id, &format!("rm begun; '{ORK}' --json thread show >~/seen; touch mine")).ok();
    world.ork(&["thread", "wait", &id]).ok();
    world.remote_git(&["show", "main:mine"]);
    let seen: Value = serde_json::from_slice(&fs::read(world.home.join("seen")).unwrap()).unwrap();
    assert_eq!(seen["thread"]["state"], "paused");
}

#[test]
fn attach_starts_no_agent_on_a_new_thread_and_keeps_edits_that_a_hook_refuses() {
    let world = World::new().agent_with(&format!("{MANIFEST}worktree: {{setup: 'false'}}"), &[]);
    let [id, _, branch] = new_thread(&world, &["thread", "new", "by hand"]);
    let said = attach(&world, &id, "echo one >notes").ok().stderr;
    assert!(said.contains("Setting up the workspace: false") && said.contains("setup `false`"), "{said}");
    assert!(world.ork(&["thread", "log", &id]).ok().stdout.contains("Setting up the workspace: false"));
    assert_eq!(
        (world.git(&["show", &format!("{branch}:notes")]), state(&world, &id)),
        ("one".into(), "new".into())
    );

    let world = World::new().agent(&[]);
    let [id, root, _] = new_thread(&world, &["run", "add an exclamation mark #fast"]);
    world.write_script(".git/hooks/pre-commit", "echo not today; exit 1");
    assert!(attach(&world, &id, "echo two >notes").exits(1).stderr.contains("not today"));
    assert_eq!(
        (fs::read_to_string(format!("{root}/notes")).unwrap(), state(&world, &id)),
        ("two\n".into(), "paused".into())
    );
}

#[test]
fn gc_frees_what_landed_and_leaves_a_dropped_thread_restorable() {
    let world = World::new().agent(&[]);
    let [landed, root, branch] = new_thread(&world, &["run", "add an exclamation mark #fast"]);
    let [dropped, dropped_root, _] = new_thread(&world, &["thread", "new", "dropped"]);
    let [open, ..] = new_thread(&world, &["thread", "new", "open"]);
    world.write(format!("{dropped_root}/draft"), "mine");
    world.ork(&["thread", "drop", &dropped]).ok();
    // A preview that still runs keeps the workspace past the landing.
    let mut preview = world.command(ORK);
    let mut preview = preview
        .args(["thread", "exec", &landed, "--", "sh", "-c", "touch \"$PWD/ready\"; cat"])
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    eventually("the preview runs", || fs::remove_file(format!("{root}/ready")).is_ok());
    world.ork(&["ship", &landed, "--authorize-push"]).ok();
    eventually("the pool has left", || world.pool().is_none());
    assert_eq!(world.json(&["worktree", "gc"])["kept"][0]["reason"], "lease.busy");
    drop(preview.stdin.take());
    preview.wait().unwrap();

    assert_eq!(world.json(&["worktree", "gc"])["branches"], serde_json::json!([branch]));
    let listed = world.json(&["worktree", "list"]);
    let trees: Vec<_> =
        listed["worktrees"].as_array().unwrap().iter().filter(|tree| tree["use"] != "cache").collect();
    let described: Vec<_> =
        trees.iter().map(|tree| [&tree["use"], &tree["thread"]].map(|text| text.as_str().unwrap())).collect();
    assert_eq!(described, [["workspace", &open], ["attic", &dropped]]);
    assert!(world.ork(&["worktree", "list"]).ok().stdout.contains("KiB"));
    world.ork(&["thread", "restore", &dropped]).ok();
    assert_eq!(world.ork(&["thread", "exec", &dropped, "--", "cat", "draft"]).ok().stdout, "mine");
}
