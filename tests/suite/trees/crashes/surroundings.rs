use std::fs;

use super::{assert_no_survivor, assert_shipped_once, show, start, state, text, world};
use crate::support::{MANIFEST, ORK, Output, World, eventually};

#[test]
#[cfg(target_os = "linux")]
fn the_next_pool_ends_an_agent_whose_keeper_was_killed_with_the_last() {
    use rustix::process::{Pid, Signal, kill_process};

    use crate::process::is_alive;

    let world = world();
    world.script_agent(&[("GO", "setsid env -i /bin/sh -c 'trap \"\" TERM; exec /bin/sleep 600' & wait")]);
    let thread = start(&world, "add a file #fast");
    let named = |wanted: &str| {
        super::in_trees(&world).into_iter().find(|(_, name)| name == wanted).map(|(pid, _)| pid)
    };
    eventually("the agent has a daemon", || named("sleep").is_some());
    let (daemon, keeper) = (named("sleep").unwrap(), Pid::from_raw(named("keeper").unwrap()).unwrap());
    kill_process(keeper, Signal::STOP).unwrap();
    world.kill_pool();
    kill_process(keeper, Signal::KILL).unwrap();
    assert!(is_alive(daemon));

    world.script_agent(&[("GO", super::GO)]);
    world.ork(&["thread", "wait", &thread]);
    assert!(!is_alive(daemon));
}

#[test]
fn services_are_taken_down_when_ork_is_killed() {
    let services = "worktree: {services: {up: 'sleep 600 & touch up', down: touch down}}";
    let world = World::new().agent_with(&format!("{MANIFEST}{services}"), &[("GOAL", "sleep 600")]);
    let thread = start(&world, "add an exclamation mark");
    let has = |file: &str| {
        show(&world, &thread)["worktree"]
            .as_str()
            .is_some_and(|root| fs::exists(format!("{root}/{file}")).unwrap())
    };
    eventually("the services are up", || has("up"));
    world.kill_pool();
    eventually("they are down", || has("down"));
    assert_no_survivor(&world);
}

#[test]
fn a_deleted_workspace_is_named_and_its_commits_still_land() {
    let world = world();
    let waiting = world.ork(&["--json", "run", "add a file #fast"]).exits(5).json();
    let thread = text(&waiting["thread"]["id"]);
    fs::remove_dir_all(text(&waiting["thread"]["worktree"])).unwrap();
    let refusal = world.json(&["thread", "exec", &thread, "--", "true"]);
    assert_eq!(refusal["reason"], "workspace.missing", "{refusal}");
    world.ork(&["thread", "restore", &thread]).ok();
    world.ork(&["thread", "exec", &thread, "--", "sh", "has.sh", &thread]).ok();
    world.ork(&["ship", &thread, "--authorize-push"]).ok();
    assert_shipped_once(&world, &thread);
}

#[test]
fn a_workspace_deleted_under_the_agent_stops_the_thread_with_its_reason() {
    let world = world();
    world.script_agent(&[(
        "GO",
        &format!("touch started; while [ -e started ]; do sleep 0.01; done\n{}", super::GO),
    )]);
    let thread = start(&world, "add a file #auto");
    let root = || show(&world, &thread)["worktree"].as_str().map(std::path::PathBuf::from);
    eventually("the agent works", || root().is_some_and(|root| root.join("started").exists()));
    let gone = world.root.join("gone");
    fs::rename(root().unwrap(), &gone).and_then(|()| fs::remove_dir_all(gone)).unwrap();
    let stopped = world.json(&["thread", "wait", &thread]);
    assert!(stopped.to_string().contains("workspace.missing"), "{stopped:#}");
    assert_eq!(state(&world, &thread), "blocked");
}

/// Needs a mount namespace, to have a small disk of its own.
#[test]
fn a_full_disk_is_named_wherever_it_is_met() {
    for folder in ["home/.local/share/ork", "repo/.git/ork"] {
        let world = world();
        let disk = world.root.join(folder);
        fs::create_dir_all(&disk).unwrap();
        let script = r#"mount -t tmpfs -o size=4m none "$1" && echo mounted >&2 || exit
            "$0" thread new "an earlier thread" >&2; cat /dev/zero >"$1/filler"
            "$0" --json run "add a file #auto""#;
        let mut unshare = world.command("sh");
        let ran =
            Output::of(unshare.args(["-c", "unshare -rm sh -c \"$@\"", "sh", script, ORK]).arg(&disk), "");
        if ran.stderr.contains("mounted") {
            assert!(ran.code != 0 && ran.stdout.contains("disk.full"), "{folder}: {ran:#?}");
            assert_eq!(world.remote_git(&["log", "-1", "--format=%s", "main"]), "Set up ork");
        }
    }
}
