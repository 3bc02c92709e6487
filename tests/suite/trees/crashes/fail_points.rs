use std::{collections::BTreeSet, fs};

use super::{assert_no_survivor, assert_shipped_once, assert_sound, state, text, world};
use crate::support::{ORK, Output, World, eventually};

/// The fail points that an ordinary thread never reaches have tests of their own.
const ELSEWHERE: [&str; 3] = ["tui::", "forge::", "checkout::"];

/// Every other fail point in the sources, so that a new one is tested without being listed.
fn fail_points() -> BTreeSet<String> {
    let sources = walkdir::WalkDir::new(concat!(env!("CARGO_MANIFEST_DIR"), "/src")).into_iter().flatten();
    let texts: Vec<String> = sources.filter_map(|file| fs::read_to_string(file.path()).ok()).collect();
    let calls = texts.iter().flat_map(|text| text.split("fail_point!(\"").skip(1));
    calls
        .map(|rest| rest.split('"').next().unwrap().to_owned())
        .filter(|point| !ELSEWHERE.iter().any(|prefix| point.starts_with(prefix)))
        .collect()
}

fn pool_crashed(world: &World) -> bool {
    fs::read_to_string(world.state().join("pool.log")).is_ok_and(|log| log.contains("failpoint"))
}

/// Kills ork when it reaches the point after passing it `passes` times. Returns whether it did reach it.
fn crash_and_recover(point: &str, passes: usize) -> bool {
    let world = world();
    let mut run = world.command(ORK);
    run.args(["run", "add a file #auto", "--detach"])
        .env("FAILPOINTS", format!("{point}={passes}*off->panic"));
    let in_command = Output::of(&mut run, "").stderr.contains("failpoint");
    let threads = world.json(&["thread", "list"]);
    let thread = match threads["threads"].get(0) {
        Some(thread) => text(&thread["id"]),
        None => super::start(&world, "add a file #auto"),
    };
    let ended = || world.pool().is_none() && state(&world, &thread) == "done";
    eventually("ork dies or ends", || in_command || pool_crashed(&world) || ended());
    let crashed = in_command || pool_crashed(&world);
    if !in_command {
        eventually("the pool is gone", || world.pool().is_none());
        assert_no_survivor(&world);
    }
    let branch = text(&super::show(&world, &thread)["branch"]);
    let committed = world.git(&["for-each-ref", "--format=%(objectname)", &format!("refs/heads/{branch}")]);

    let recovery =
        world.ork(&["thread", if state(&world, &thread) == "new" { "resume" } else { "wait" }, &thread]);
    assert_eq!(state(&world, &thread), "done", "after {point} {passes}: {recovery:#?}");
    assert_shipped_once(&world, &thread);
    if !committed.is_empty() {
        world.git(&["merge-base", "--is-ancestor", &committed, "main"]);
    }
    assert_sound(&world);
    crashed
}

#[test]
fn a_thread_lands_once_whichever_fail_point_kills_ork() {
    let points = Vec::from_iter(fail_points());
    let try_each = |points: &[String]| {
        for point in points {
            let crashes = (0..).take_while(|&passes| crash_and_recover(point, passes)).count();
            assert!(crashes > 0, "a thread's life never reaches {point}");
        }
    };
    std::thread::scope(|scope| points.chunks(4).for_each(|points| drop(scope.spawn(|| try_each(points)))));
}

#[test]
fn uncommitted_and_ignored_files_survive_a_kill_during_a_drop_or_a_restore() {
    let in_drop = ["trees::saved", "trees::emptied", "pool::worked"].map(|point| ("drop", point));
    let in_restore = ["trees::added", "trees::checked-out", "pool::worked"].map(|point| ("restore", point));
    for (victim, point) in in_drop.into_iter().chain(in_restore) {
        let world = world();
        world.write(".git/info/exclude", "*.log\n");
        let thread = text(&world.json(&["thread", "new", "by hand"])["thread"]["id"]);
        let exec = |script| world.ork(&["thread", "exec", &thread, "--", "sh", "-c", script]).ok().stdout;
        exec("echo edited >greet.sh; echo new >draft; echo ignored >notes.log");
        for command in ["drop", "restore"] {
            if command == victim {
                eventually("the pool has left", || world.pool().is_none());
                let mut armed = world.command(ORK);
                Output::of(
                    armed.args(["thread", command, &thread]).env("FAILPOINTS", format!("{point}=panic")),
                    "",
                );
                assert!(pool_crashed(&world), "{victim} never reaches {point}");
                world.ork(&["thread", "wait", &thread]);
            } else {
                world.ork(&["thread", command, &thread]).ok();
            }
            assert_eq!(state(&world, &thread), if command == "drop" { "dropped" } else { "paused" });
        }
        assert_eq!(exec("cat greet.sh draft notes.log"), "edited\nnew\nignored\n", "{victim} at {point}");
    }
}
