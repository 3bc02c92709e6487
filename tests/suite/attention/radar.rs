//! `ork sessions hitl`, over the files that Claude Code keeps.

use ork::{
    model::{Event, RuntimeName, Session},
    store::Ledger,
};
use serde_json::json;

use super::{asking, assert_has};
use crate::support::{ORK, Output, World};

/// An open session, whose process is this test's.
fn session(world: &World, id: &str, status: &str) -> std::path::PathBuf {
    let file = json!({"pid": std::process::id(), "sessionId": id, "cwd": world.home.join("site"), "status": status, "waitingFor": "approve \u{1b}[2JBash"});
    world.write(world.home.join(format!(".claude/sessions/{id}.json")), file.to_string())
}

#[test]
fn it_works_outside_a_project_and_writes_nothing() {
    let world = World::empty();
    assert_has(&world.ork(&["sessions", "hitl"]).ok().stdout, &["No Claude Code or Codex session"]);
    session(&world, "at-work", "busy");
    session(&world, "asking", "waiting");
    let said = world.ork(&["sessions", "hitl"]).ok().stdout;
    assert_has(said.lines().nth(1).unwrap(), &["waiting", "~/site", "approve Bash"]);
    assert_has(said.lines().nth(2).unwrap(), &["working"]);
    assert!(!world.home.join(".local").exists());
    Output::of(world.command(ORK).args(["sessions", "hitl", "--record"]), "").exits(4);
}

#[test]
fn it_sees_the_sessions_of_named_accounts_once() {
    let world = World::empty();
    let folder = world.home.join(".claude");
    session(&world, "usual", "busy");
    let moved = world.home.join("second");
    std::fs::rename(&folder, &moved).unwrap();
    session(&world, "other", "waiting");
    let account = |id, dir| json!({"id": id, "runtime": "claude", "dir": dir});
    world.settings(&json!({"accounts": [account("same", folder), account("second", moved)]}).to_string());
    let seen = world.json(&["sessions", "hitl"])["sessions"].clone();
    let ids: Vec<_> = seen.as_array().unwrap().iter().map(|seen| &seen["session"]).collect();
    assert_eq!(ids, ["other", "usual"]);
}

#[test]
fn it_marks_orks_own_and_records_only_changes() {
    let world = asking();
    world.ask("csv");
    let own = Session {
        runtime: RuntimeName::Claude,
        id: Some("own".into()),
        model: None,
        effort: None,
        account: None,
    };
    let id = world.app().find(Some("csv")).unwrap();
    Ledger::open(&world.state()).unwrap().append(&id, [Event::SessionSeen(own)]).unwrap();
    session(&world, "own", "busy");
    let other = session(&world, "other", "waiting");
    let seen = &world.json(&["sessions", "hitl"])["sessions"];
    assert_eq!((&seen[0]["thread"], &seen[1]["thread"]), (&json!(null), &json!("csv")));

    let record = || {
        let recorded = world.json(&["sessions", "hitl", "--registrar"])["recorded"].clone();
        json!(
            recorded
                .as_array()
                .unwrap()
                .iter()
                .map(|one| [&one["session"], &one["state"]])
                .collect::<Vec<_>>()
        )
    };
    assert_eq!(record(), json!([["other", "waiting"], ["own", "working"]]));
    assert_eq!(record(), json!([]));
    session(&world, "own", "idle");
    std::fs::remove_file(other).unwrap();
    assert_eq!(record(), json!([["own", "waiting"], ["other", null]]));
    assert_eq!(record(), json!([]));
    world.ork(&["ledger", "verify"]).ok();
    assert_eq!(world.ork(&["ledger", "export"]).ok().stdout.matches("session-sighted").count(), 4);
}
