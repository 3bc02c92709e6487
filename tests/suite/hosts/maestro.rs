//! `ork maestro`.

use super::fixture::*;
use crate::support::{ORK, Output, eventually};

#[test]
fn it_names_threads_questions_actions_and_sources_and_changes_nothing() {
    let world = doubtful();
    let code = doubt(&world, "mark");
    world.ork(&["thread", "new", "later"]).ok();
    eventually("the pool has left", || world.pool().is_none());
    let ledger = world.ork(&["ledger", "export"]).stdout;

    let text = world.ork(&["maestro"]).ok().stdout;
    has(&text, &[&format!("{code}  mark  Which mark?"), "ork thread resume later", "lands on main"]);
    let json = world.json(&["maestro"]);
    assert_eq!((&json["threads"][0]["name"], &json["questions"][0]["code"]), (&"mark".into(), &code.into()));
    let only_owner: Vec<_> =
        json["actions"].as_array().unwrap().iter().map(|step| &step["owner_only"]).collect();
    assert_eq!(only_owner, [true, false]);
    assert_eq!(json["unread"], serde_json::json!([]));
    assert!(world.pool().is_none());
    assert_eq!(world.ork(&["ledger", "export"]).stdout, ledger);
}

#[test]
fn what_cannot_be_read_is_named_and_the_rest_is_shown() {
    let (world, mut broken) = (doubtful(), doubtful());
    let code = doubt(&world, "mark");
    broken.env.set("HOME", &world.home);
    broken.ork(&["thread", "new", "lost"]).ok();
    broken.kill_pool();
    for file in ["ledger.db", "ledger.db-wal"] {
        broken.write(broken.state().join(file), "not a database, though long enough to be read as one");
    }
    world.write("orkastery.yaml", "bsae: main\n");
    world.write(world.home.join(".codex/sessions"), "");

    let run = |args: &[&str]| Output::of(world.command(ORK).args(args).current_dir(&world.home), "").ok();
    has(&run(&["maestro"]).stdout, &["but 3 sources could not be read", &code, "[ledger.invalid]", "`bsae`"]);
    let json = run(&["maestro", "--json"]).json();
    let mut kinds: Vec<_> =
        json["unread"].as_array().unwrap().iter().map(|gap| gap["kind"].as_str().unwrap()).collect();
    kinds.sort_unstable();
    assert_eq!(kinds, ["ledger", "manifest", "sessions"]);
}
