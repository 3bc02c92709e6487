//! `ork network`: what a machine publishes, and how the others see it.

use std::fs;

use serde_json::{Value, json};

use super::{item, machine, standing};
use crate::support::{World, eventually};

fn others(world: &World) -> Value {
    world.json(&["network", "status"])["machines"].clone()
}

#[test]
fn a_machine_that_joined_reports_by_itself_and_tells_nothing_else() {
    let desk = World::new();
    item(&desk, "RM-001", "status: planned");
    let desk = desk.agent(&[]);
    let laptop = machine(&desk);
    desk.ork(&["thread", "new", "the password is hunter2", "--name", "first"]).ok();
    assert_eq!(others(&laptop), json!([]));
    assert_eq!(desk.remote_git(&["for-each-ref", "refs/ork"]), "");

    desk.ork(&["network", "join", "--name", "desk"]).ok();
    laptop.ork(&["network", "join", "--name", "desk"]).exits(2);
    desk.ork(&["run", "use hunter2", "--roadmap", "RM-001", "--name", "second"]).exits(5);
    let threads = json!([
        {"name": "first", "phase": "GOAL", "waiting": false, "roadmap": null},
        {"name": "second", "phase": "GOAL", "waiting": true, "roadmap": "RM-001"},
    ]);
    eventually("the laptop sees the question", || others(&laptop)[0]["threads"] == threads);
    let status = laptop.ork(&["network", "status"]).ok().stdout;
    assert!(status.contains("2 threads, 1 waiting, ") && status.contains("waits for its owner"), "{status}");
    assert_eq!(standing(&laptop, "RM-001")["note"], "second is in GOAL on desk");
    assert_eq!(laptop.json(&["roadmap", "take", "RM-001"])["reason"], "lease.busy");

    let published = desk.remote_git(&["log", "--patch", "--format=raw", "--glob=refs/ork/*"]);
    assert!(published.contains("second"));
    for private in ["hunter2", "owner@example.com", desk.root.to_str().unwrap(), "diff"] {
        assert!(!published.contains(private), "{published}");
    }

    desk.ork(&["thread", "drop", "first"]).ok();
    eventually("the laptop sees it go", || others(&laptop)[0]["threads"] == json!([threads[1]]));
    desk.ork(&["network", "leave"]).ok();
    desk.ork(&["thread", "new", "third"]).ok();
    desk.ork(&["network", "status"]).ok();
    assert_eq!(others(&laptop), json!([]));
}

#[test]
fn an_unreachable_remote_is_never_shown_as_empty() {
    let desk = World::new();
    let (laptop, stranger) = (machine(&desk), machine(&desk));
    desk.ork(&["network", "join", "--name", "desk"]).ok();
    laptop.ork(&["network", "join"]).ok();
    let away = desk.root.join("away");
    fs::rename(&desk.remote, &away).unwrap();

    let status = laptop.ork(&["network", "status"]).exits(1).stdout;
    assert!(status.contains("unreachable; last seen") && status.contains("desk"), "{status}");
    let pulse = laptop.ork(&["pulse"]).ok().stdout;
    assert!(pulse.contains("unreachable; last seen") && pulse.contains("desk (0 threads, "), "{pulse}");
    assert_eq!(others(&stranger), Value::Null);
    stranger.ork(&["network", "join"]).exits(1);
    assert_eq!(stranger.json(&["network", "status"])["joined"], false);
    desk.ork(&["network", "leave"]).exits(1);
    assert_eq!(desk.json(&["network", "status"])["joined"], false);

    fs::rename(&away, &desk.remote).unwrap();
    laptop.ork(&["network", "leave", "desk"]).ok();
    assert_eq!(others(&laptop), json!([]));
}

#[test]
fn a_report_that_cannot_be_read_is_shown_as_such() {
    let world = World::new();
    world.git(&["push", "--quiet", "origin", "HEAD:refs/ork/machines/odd"]);
    assert!(world.ork(&["network", "status"]).ok().stdout.contains("odd  its report cannot be read"));
}

#[test]
fn the_pulse_refreshes_an_old_view_in_the_background() {
    let desk = World::new();
    let laptop = machine(&desk);
    laptop.ork(&["network", "join"]).ok();
    desk.ork(&["network", "join", "--name", "desk"]).ok();

    let file = laptop.state().join("machine.json");
    let mut record: Value = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
    record["contact"]["tried_at"] = json!("2020-01-01T00:00:00Z");
    fs::write(&file, record.to_string()).unwrap();
    eventually("the pulse shows the desk", || {
        laptop.json(&["pulse"])["network"][0]["machines"][0]["name"] == "desk"
    });
}
