//! How the pool shares slots and turns, and how long it lives.

use super::*;
use crate::support::{HONEST_GO, MANIFEST, ORK, Output, eventually};

/// Writes a file of the thread's own, in a folder.
fn own_file(folder: &str) -> String {
    format!(
        r#"mkdir -p {folder}; ls {folder} > seen; mv seen {folder}/$ORK_THREAD; echo "$ORK_THREAD" >> {folder}/$ORK_THREAD
echo '{{"summary": "s", "claims": [{{"statement": "greet ends in !", "file": "x", "command": "grep '$ORK_THREAD' {folder}/'$ORK_THREAD'"}}]}}'"#
    )
}

fn states(world: &World) -> Vec<String> {
    let threads = world.json(&["thread", "list"])["threads"].take();
    threads.as_array().unwrap().iter().map(|thread| thread["state"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn no_more_agents_run_than_parallel_allows() {
    let world = World::new().agent_with(
        &format!("{MANIFEST}parallel: 2"),
        &[("GO", &format!("{WAIT_FOR_GO}\n{}", own_file("own")))],
    );
    for name in ["one", "two", "three"] {
        world.ork(&["run", name, "--mode", "fast", "--detach"]).ok();
    }
    assert_eq!(states(&world), ["running", "running", "queued"]);
    world.ork(&["thread", "pause", "one"]).ok();
    assert_eq!(states(&world), ["running", "running", "paused"]);
}

#[test]
fn threads_take_turns_on_exclusive_paths() {
    let plan =
        r#"echo '{"summary": "s", "tasks": [{"title": "Migrate", "paths": ["migrations/next.sql"]}]}'"#;
    let go = format!("{WAIT_FOR_GO}\n{}", own_file("migrations"));
    let world = World::new()
        .agent_with(&format!("{MANIFEST}exclusive: [\"migrations/**\"]"), &[("PLAN", plan), ("GO", &go)]);
    let one = world.ork(&["run", "one #auto", "--detach", "--json"]).ok().json()["thread"]["id"].take();
    eventually("the first is at GO", || shown(&world, "one")["phase"] == "GO");
    let two = world.ork(&["run", "two #auto", "--detach", "--json"]).ok().json()["thread"]["id"].take();
    eventually("the second is held", || shown(&world, "two")["state"] == "held");
    assert!(world.ork(&["thread", "list"]).stdout.contains("overlaps two"));

    world.write(world.root.join("bin/go"), "");
    world.ork(&["thread", "wait", "two"]).ok();
    let seen_by_two = world.remote_git(&["show", &format!("main:migrations/{}", two.as_str().unwrap())]);
    assert!(seen_by_two.contains(one.as_str().unwrap()), "the second starts from what the first landed");
}

#[test]
fn a_thread_waits_for_another_and_asks_if_that_is_dropped() {
    let world = World::new().agent(&[]);
    world.ork(&["thread", "new", "one"]).ok();
    world.ork(&["run", "two #auto", "--after", "one", "--detach"]).ok();
    assert_eq!(shown(&world, "two")["state"], "held");
    world.ork(&["thread", "drop", "one"]).ok();
    world.ork(&["thread", "wait", "two"]).exits(1);
    answer(&world, &["a"]);
    world.ork(&["thread", "wait", "two"]).ok();
}

#[test]
fn steps_run_in_the_environment_of_the_command_that_resumed_them() {
    let world =
        World::new().agent(&[("GO", &format!("echo \"flavour $FLAVOUR\"\n{WAIT_FOR_GO}\n{HONEST_GO}"))]);
    for name in ["mint", "plum"] {
        Output::of(
            world
                .command(ORK)
                .args(["run", name, "--mode", "fast", "--detach"])
                .env("FLAVOUR", format!("{name}-sorbet")),
            "",
        )
        .ok();
    }
    for name in ["mint", "plum"] {
        eventually("the agent speaks", || {
            world.ork(&["thread", "log", name]).stdout.contains(&format!("flavour {name}-sorbet"))
        });
    }
    assert!(
        !world.ork(&["ledger", "export"]).ok().stdout.contains("sorbet"),
        "an environment is never stored"
    );
}

#[test]
fn a_waiting_thread_has_no_process_and_reading_starts_none() {
    let world = World::new().agent(&[]);
    world.ork(&["run", "add a mark"]).exits(5);
    eventually("the idle pool exits", || world.pool().is_none());
    for args in
        [&["thread", "list"][..], &["thread", "show", "add"], &["questions"], &["thread", "wait", "add"]]
    {
        world.ork(args);
        assert_eq!(world.pool(), None, "{args:?}");
    }
}

#[test]
fn the_pool_wakes_for_a_timer() {
    use ork::model::{Event, Fault, Reason, ThreadId, Until};
    let world = World::new().agent(&[]);
    let id =
        ThreadId::new(world.json(&["thread", "new", "add a mark #auto"])["thread"]["id"].as_str().unwrap());
    let until = chrono::Utc::now() + chrono::TimeDelta::seconds(2);
    let limited = Fault::new(Reason::RuntimeRateLimited, "slow down").until(Some(until));
    ork::store::Ledger::open(&world.state())
        .unwrap()
        .append(&id, [Event::Driven(Until::End), Event::Failed(limited)])
        .unwrap();

    world.ork(&["thread", "wait", "add"]).ok();
    let log = world.json(&["thread", "log", "add"]);
    let first_prompt =
        log["events"].as_array().unwrap().iter().find(|entry| entry["event"] == "prompted").unwrap();
    assert!(
        first_prompt["at"].as_str().unwrap().parse::<ork::model::Time>().unwrap()
            >= until - chrono::TimeDelta::milliseconds(1)
    );
}

#[test]
fn a_pool_whose_binary_was_replaced_drains_and_hands_over() {
    let world = World::new()
        .agent(&[("GO", &format!("{WAIT_FOR_GO}\n{HONEST_GO}")), ("CHECK", "echo reviewing; sleep 600")]);
    let install = || {
        // Another program copies it: a file that this process has open for writing could not be run.
        Output::of(world.command("cp").args([ORK, "../bin/ork.new"]), "").ok();
        std::fs::rename(world.root.join("bin/ork.new"), world.root.join("bin/ork")).unwrap();
    };
    install();
    Output::of(world.command("ork").args(["run", "add a mark #auto", "--detach"]), "").ok();
    eventually("the agent waits", || world.ork(&["thread", "log", "add"]).stdout.contains("│ waiting"));
    let old = world.pool().unwrap();
    install();
    world.write(world.root.join("bin/go"), "");
    eventually("the review starts", || world.ork(&["thread", "log", "add"]).stdout.contains("│ reviewing"));
    assert_ne!(world.pool().unwrap(), old);
    assert_eq!(prompted(&world, "add"), ["GOAL", "PLAN", "GO", "CHECK"]);
}

#[test]
fn only_the_user_can_reach_the_pools_socket() {
    use std::os::unix::fs::PermissionsExt;
    let world = World::new().agent(&[("GO", WAIT_FOR_GO)]);
    world.ork(&["run", "add a mark #fast", "--detach"]).ok();
    let address = std::fs::read_to_string(world.state().join("pool.addr")).unwrap();
    let folder = std::path::Path::new(address.lines().nth(1).unwrap()).parent().unwrap();
    assert_eq!(folder.metadata().unwrap().permissions().mode() & 0o777, 0o700);
}
