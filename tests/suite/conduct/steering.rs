//! Pausing, talking to, dropping and restoring threads, each from another process.

use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};

use super::*;
use crate::support::{HONEST_GO, ORK, eventually};

fn waiting_agent(before: &str) -> World {
    World::new().agent(&[("GO", &format!("{before}\n{WAIT_FOR_GO}\n{HONEST_GO}"))])
}

fn until_it_waits(world: &World) {
    eventually("the agent waits", || world.ork(&["thread", "log", "add"]).stdout.contains("│ waiting"));
}

#[test]
fn ctrl_c_pauses_and_resume_goes_on() {
    let world = waiting_agent(":");
    let mut run = world
        .command(ORK)
        .args(["run", "add a mark #auto"])
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    until_it_waits(&world);
    kill_process(Pid::from_child(&run), Signal::INT).unwrap();
    assert_eq!(run.wait().unwrap().code(), Some(5));
    assert_eq!(shown(&world, "add")["state"], "paused");
    eventually("the idle pool exits", || world.pool().is_none());
    world.write(world.root.join("bin/go"), "");
    world.ork(&["thread", "resume", "add"]).ok();
    assert_eq!(shipped_greeting(&world), "echo hello!");
}

#[test]
fn a_thread_outlives_the_command_that_started_it() {
    let world = waiting_agent(":");
    let mut run = world
        .command(ORK)
        .args(["run", "add a mark #auto"])
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    until_it_waits(&world);
    run.kill().unwrap();
    run.wait().unwrap();
    let follower = world
        .command(ORK)
        .args(["thread", "log", "-f", "add", "--json"])
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    world.write(world.root.join("bin/go"), "");
    let lines = String::from_utf8(follower.wait_with_output().unwrap().stdout).unwrap();
    let kinds: Vec<_> =
        lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["event"].take()).collect();
    assert!(kinds.contains(&"output".into()) && kinds.contains(&"landed".into()), "{kinds:?}");
}

#[test]
fn a_dropped_threads_uncommitted_files_come_back() {
    let world = waiting_agent("echo precious > draft");
    world.ork(&["run", "add a mark #auto", "--detach"]).ok();
    until_it_waits(&world);
    let dropped = world.ork(&["thread", "drop", "add", "--json"]).ok().json();
    assert_eq!(
        (&dropped["thread"]["state"], &dropped["thread"]["worktree"]),
        (&"dropped".into(), &Value::Null)
    );
    world.ork(&["thread", "resume", "add"]).exits(1);
    assert_eq!(world.json(&["thread", "list"])["threads"], serde_json::json!([]));

    let restored = world.ork(&["thread", "restore", "add", "--json"]).ok().json()["thread"].take();
    assert_eq!(restored["state"], "paused");
    assert_eq!(
        std::fs::read_to_string(format!("{}/draft", restored["worktree"].as_str().unwrap())).unwrap(),
        "precious\n"
    );
}

#[test]
fn a_message_that_a_running_agent_cannot_hear_gets_a_round_of_its_own() {
    let world = waiting_agent(":");
    world.ork(&["run", "add a mark #auto", "--detach"]).ok();
    until_it_waits(&world);
    world.ork(&["verify", "add"]).exits(3);
    world.ork(&["thread", "say", "add", "mind the spaces"]).ok();
    world.write(world.root.join("bin/go"), "");
    world.ork(&["thread", "wait", "add"]).ok();
    let prompts = events(&world, "add", "prompted");
    let fix = prompts.iter().find(|prompt| prompt["phase"] == "GO-FIX").unwrap();
    assert!(std::fs::read_to_string(fix["file"].as_str().unwrap()).unwrap().contains("mind the spaces"));
}

#[test]
fn a_message_sends_a_waiting_thread_back_and_counts_toward_no_limit() {
    let world = World::new().agent(&[]);
    world.ork(&["run", "add a mark"]).exits(5);
    answer(&world, &["b", "cover empty names"]);
    world.ork(&["thread", "wait", "add"]).exits(5);
    assert_eq!(prompted(&world, "add"), ["GOAL", "GOAL"]);
    assert!(last_prompt(&world, "add").contains("cover empty names"));
    for _ in 0..2 {
        answer(&world, &["a"]);
        world.ork(&["thread", "wait", "add"]).exits(5);
    }
    for _ in 0..4 {
        world.ork(&["thread", "say", "add", "once more"]).ok();
        world.ork(&["thread", "wait", "add"]).exits(5);
    }
    assert_eq!(shown(&world, "add")["fix_rounds"], 0);
    assert_eq!(question(&world)["topic"], "ship");
}

#[test]
fn a_message_to_a_shipped_thread_starts_a_linked_one() {
    let world = World::new().agent(&[]);
    let first = world.ork(&["run", "add a mark #auto", "--json"]).ok().json()["thread"].take();
    let second =
        world.ork(&["thread", "say", "add", "now shout #classic", "--json"]).ok().json()["thread"].take();
    assert_eq!((&second["name"], &second["mode"]), (&"now-shout".into(), &"classic".into()));
    assert_eq!(events(&world, "now", "opened")[0]["parent"], first["id"]);
    world.ork(&["thread", "wait", "now"]).exits(5);
}

#[test]
fn a_commit_after_the_question_voids_it_and_is_reviewed_again() {
    let world = World::new().agent(&[]);
    world.ork(&["thread", "new", "add a mark"]).ok();
    world.ork(&["phase", "run", "add", "GO"]).ok();
    world.ork(&["thread", "resume", "add"]).exits(5);
    let code = question(&world)["code"].take();
    let workspace = shown(&world, "add")["worktree"].take();
    world.write(format!("{}/extra", workspace.as_str().unwrap()), "slipped in");
    world.git(&["-C", workspace.as_str().unwrap(), "add", "extra"]);
    world.git(&["-C", workspace.as_str().unwrap(), "commit", "-qm", "Slip it in"]);

    assert_eq!(
        world.ork(&["answer", code.as_str().unwrap(), "a", "--json"]).exits(1).json()["reason"],
        "answer.refused"
    );
    world.ork(&["thread", "wait", "add"]).exits(5);
    assert_ne!(question(&world)["code"], code);
    assert_eq!(prompted(&world, "add"), ["GO", "CHECK", "CHECK"]);
    assert_eq!(shipped_greeting(&world), "echo hello");
}

#[test]
fn the_owner_can_waive_missing_proof_and_drop_a_false_claim() {
    let go = r#"echo 'echo hello!' > greet.sh; echo '{"summary": "s", "claims": [{"statement": "it sings", "file": "greet.sh", "command": "sh greet.sh | grep la"}]}'"#;
    let world = World::new().agent(&[("GO", go)]);
    world.ork(&["thread", "new", "add a mark #fast"]).ok();
    world.ork(&["phase", "run", "add", "GO"]).ok();
    world.ork(&["claims", "waive", "add"]).ok();
    assert_eq!(
        world.ork(&["ship", "add", "--authorize-push", "--json"]).exits(1).json()["reason"],
        "claims.failed"
    );
    world.ork(&["claims", "drop", "add", "1"]).ok();
    world.ork(&["ship", "--authorize-push", "add-mark"]).ok();
}

#[test]
fn shipping_ends_at_a_question_that_holds_up_another_of_its_threads() {
    let world = World::new().agent(&[]);
    world.ork(&["run", "one #fast"]).exits(5);
    world.ork(&["run", "two #fast"]).exits(5);
    world.ork(&["thread", "after", "two", "one"]).ok();
    world.ork(&["thread", "say", "two", "once more"]).ok();
    world.ork(&["ship", "one", "two"]).exits(5);
    assert_eq!(shown(&world, "two")["state"], "held");
}

#[test]
fn a_thread_is_sent_to_no_other_step_while_its_command_runs() {
    let world = World::new().agent(&[]);
    let waits = world.write_script(world.root.join("bin/waits"), WAIT_FOR_GO);
    let steps =
        format!("[{{do: agent, phase: GO}}, {{do: run, command: '{}'}}, {{do: ship}}]", waits.display());
    world.write(".ork/workflows/slow.yaml", format!("steps: {steps}"));
    world.ork(&["run", "--workflow", "slow", "add a mark", "--detach"]).ok();
    eventually("the command runs", || shown(&world, "add")["running"]["work"] == "run");
    world.ork(&["ship", "add", "--authorize-push"]).exits(3);
    world.ork(&["phase", "run", "add", "GO"]).exits(3);
    world.write(world.root.join("bin/go"), "");
    world.ork(&["thread", "wait", "add"]).ok();
    assert_eq!(shipped_greeting(&world), "echo hello!");
}

#[test]
fn a_run_says_which_of_the_owners_work_it_starts_without() {
    let world = World::new().agent(&[("GO", WAIT_FOR_GO)]);
    let said = || world.ork(&["run", "add a mark #fast", "--detach"]).ok().stderr;
    assert!(!said().contains("note:"));
    world.write("greet.sh", "echo half done");
    assert!(said().contains("--with-changes"));
    world.git(&["switch", "-qc", "feature"]);
    let both = said();
    assert!(both.contains("--to feature") && both.contains("--with-changes"), "{both}");
}

#[test]
fn a_check_that_this_machine_cannot_run_is_verified_again_once_it_can() {
    let world = World::new().agent_with("base: main\nship: push\nverify: {lint: some-linter}", &[]);
    world.ork(&["run", "add a mark #auto"]).exits(5);
    let asked = question(&world);
    assert_eq!((&asked["recommended"], &asked["options"][3]["label"]), (&"d".into(), &"Verify again".into()));
    world.write_script(world.root.join("bin/some-linter"), "true");
    answer(&world, &["d"]);
    world.ork(&["thread", "wait", "add"]).ok();
    assert_eq!(prompted(&world, "add"), ["GOAL", "PLAN", "GO", "CHECK"]);
}
