//! `ork roadmap take`, `release` and `reservations`.

use std::{fs, sync::Barrier, thread};

use serde_json::{Value, json};

use super::{item, machine, standing};
use crate::support::{Output, World};

fn planned() -> World {
    let world = World::new();
    item(&world, "RM-001", "status: planned");
    // On a loaded machine a winner may hold the ref's lock for longer than the losers try.
    world.remote_git(&["config", "core.filesRefLockTimeout", "20000"]);
    world.remote_git(&["config", "receive.autogc", "false"]);
    world.agent(&[])
}

/// Runs the same command on all the machines at once.
fn race(machines: &[World], args: &[&str]) -> Vec<Output> {
    let start = Barrier::new(machines.len());
    let run = |machine: &World| {
        start.wait();
        machine.ork(args)
    };
    thread::scope(|scope| {
        let runs: Vec<_> = machines.iter().map(|machine| scope.spawn(|| run(machine))).collect();
        runs.into_iter().map(|run| run.join().unwrap()).collect()
    })
}

fn held(world: &World) -> Value {
    world.json(&["roadmap", "reservations"])["reservations"].clone()
}

#[test]
fn of_eight_clones_that_race_fifty_times_exactly_one_wins_each_time() {
    let world = planned();
    let machines: Vec<_> = (0..8).map(|_| machine(&world)).collect();
    for round in 0..50 {
        let outputs = race(&machines, &["roadmap", "take", "RM-001"]);
        let mut codes: Vec<_> = outputs.iter().map(|output| output.code).collect();
        let winner = codes.iter().position(|code| *code == 0);
        codes.sort_unstable();
        assert_eq!(codes, [0, 3, 3, 3, 3, 3, 3, 3], "round {round}: {outputs:#?}");
        assert_eq!(machines[winner.unwrap()].json(&["roadmap", "release", "RM-001"])["released"], true);
    }
    assert_eq!(world.remote_git(&["rev-list", "--count", "refs/ork/reservations/RM-001"]), "100");
}

#[test]
fn a_held_item_is_refused_to_others_until_it_is_released() {
    let (world, take) = (planned(), ["roadmap", "pegar", "rm-1"]);
    let other = machine(&world);
    assert_eq!(held(&other), json!([]));
    world.ork(&["roadmap", "take", "RM-002"]).exits(2);
    world.ork(&take).ok();
    assert!(world.ork(&take).ok().stdout.contains("again"));
    assert_eq!(held(&world)[0]["mine"], true);

    for refused in [&["thread", "new", "--roadmap", "RM-001"][..], &take, &["roadmap", "release", "RM-001"]] {
        assert_eq!(other.json(refused)["reason"], "lease.busy");
    }
    assert_eq!(other.json(&["thread", "list"])["threads"], json!([]));
    assert_eq!(standing(&other, "RM-001")["holder"], held(&world)[0]["machine"]);

    world.ork(&["roadmap", "release", "RM-001"]).ok();
    assert_eq!(world.json(&["roadmap", "release", "RM-001"])["released"], false);
    other.ork(&take).ok();
    assert_eq!(world.remote_git(&["branch", "--format=%(refname)"]), "refs/heads/main");
}

#[test]
fn only_a_stale_reservation_is_taken_over_and_only_by_one() {
    let world = planned();
    let stub = r#"{"id": "gone", "machine": "old \u001b[2Jlaptop", "at": "2020-01-01T00:00:00Z"}"#;
    let commit = world.git(&["commit-tree", "HEAD^{tree}", "-m", "Take RM-001", "-m", stub]);
    world.git(&["push", "--quiet", "origin", &format!("{commit}:refs/ork/reservations/RM-001")]);
    assert_eq!(
        (&held(&world)[0]["machine"], &held(&world)[0]["stale"]),
        (&json!("old laptop"), &json!(true))
    );
    assert!(world.ork(&["roadmap", "take", "RM-001"]).exits(3).stderr.contains("--take-over"));

    let (machines, over) = ([machine(&world), machine(&world)], ["roadmap", "take", "RM-001", "--take-over"]);
    let outputs = race(&machines, &over);
    let winner = &machines[outputs.iter().position(|output| output.code == 0).unwrap()];
    assert_eq!(outputs[0].code + outputs[1].code, 3, "{outputs:#?}");

    world.ork(&over).exits(3);
    world.ork(&[&over[..], &["--stale-after", "0s"]].concat()).ok();
    // It last saw the item as its own.
    winner.ork(&["roadmap", "release", "RM-001"]).exits(3);
    assert_eq!(held(&world)[0]["mine"], true);
}

#[test]
fn a_remote_that_refuses_or_is_gone_grants_nothing() {
    let world = planned();
    let hook = world.write_script(world.remote.join("hooks/pre-receive"), "exit 1");
    world.remote_git(&["config", "core.hooksPath", hook.parent().unwrap().to_str().unwrap()]);
    assert_eq!(world.json(&["roadmap", "take", "RM-001"])["reason"], "push.refused");

    let other = machine(&world);
    fs::rename(&world.remote, world.root.join("away")).unwrap();
    assert_eq!(other.json(&["roadmap", "take", "RM-001"])["reason"], "git.failed");
    let unknown = other.json(&["roadmap", "reservations"]);
    assert_eq!((&unknown["ok"], &unknown["reservations"]), (&json!(false), &Value::Null));
    let started = other.ork(&["thread", "new", "--roadmap", "RM-001"]).ok();
    assert!(started.stderr.contains("another machine may work on RM-001 too"), "{started:#?}");

    other.git(&["remote", "remove", "origin"]);
    other.ork(&["roadmap", "take", "RM-001"]).exits(2);
}
