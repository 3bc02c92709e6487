//! The ledger's chain, its projection and its format.

use ork::{
    engine::{Project, logs},
    model::{Event, Result, State},
    store::{Ledger, Scope},
};
use rusqlite::Connection;

use super::*;

fn shipped() -> (World, Connection) {
    let world = World::new().agent(&[]);
    world.ork(&["run", "add a mark #fast"]).exits(5);
    answer(&world, &["a"]);
    world.ork(&["thread", "wait", "add"]).ok();
    world.kill_pool();
    let database = Connection::open(world.state().join("ledger.db")).unwrap();
    (world, database)
}

#[test]
fn the_export_holds_all_that_is_needed_to_check_the_chain() {
    let (world, _) = shipped();
    let audit = world.ork(&["ledger", "verify", "--json"]).ok().json();
    assert_eq!(audit["rulings"], 1);
    let mut previous = String::new();
    for line in world.ork(&["ledger", "export"]).ok().stdout.lines() {
        let link: std::collections::HashMap<&str, &serde_json::value::RawValue> =
            serde_json::from_str(line).unwrap();
        let field = |name| link[name].get().trim_matches('"');
        let covered = [&previous, field("seq"), field("at"), field("thread"), field("body")].join("\n");
        previous = ork::model::Digest::of_bytes(covered).to_string();
        assert_eq!(previous, field("hash"));
    }
    assert_eq!(audit["head"], previous);
    assert_eq!(audit["events"], world.json(&["ledger", "export"])["events"].as_array().unwrap().len());
}

#[test]
fn an_edited_or_removed_event_is_found() {
    for (change, found) in [
        ("UPDATE events SET at = 0 WHERE seq = 4", "event 4 does not match"),
        ("DELETE FROM events WHERE seq = 5", "event 5 is missing"),
    ] {
        let (world, database) = shipped();
        assert!(database.execute_batch(change).unwrap_err().to_string().contains("append-only"));
        database
            .execute_batch(&format!(
                "DROP TRIGGER events_never_change; DROP TRIGGER events_never_go; {change}"
            ))
            .unwrap();
        let refusal = world.ork(&["ledger", "verify", "--json"]).exits(1).json();
        assert!(refusal["message"].as_str().unwrap().starts_with(found), "{refusal}");
    }
}

#[test]
fn the_projection_is_rebuilt_from_the_events() {
    let (world, database) = shipped();
    let before = world.json(&["thread", "list"]);
    database.execute_batch("DELETE FROM threads; DELETE FROM facts").unwrap();
    assert_eq!(world.json(&["thread", "list"]), before);
}

#[test]
fn a_ledger_of_a_newer_ork_is_refused() {
    let (world, database) = shipped();
    database.execute_batch("PRAGMA user_version = 99").unwrap();
    assert!(world.ork(&["thread", "list"]).exits(1).stderr.contains("a newer ork"));
}

/// A project whose ledger an earlier ork wrote.
fn stored(dump: &str) -> World {
    let world = World::new();
    world.write(world.home.join(".config/ork/key"), "0".repeat(64));
    std::fs::create_dir(world.state()).unwrap();
    Connection::open(world.state().join("ledger.db")).unwrap().execute_batch(dump).unwrap();
    world
}

#[track_caller]
fn opens_whole(dump: &str, rulings: usize, expected: &[&str]) {
    let world = stored(dump);
    let states = || {
        let threads = world.ork(&["thread", "list", "--all", "--json"]).ok().json()["threads"].take();
        let state = |thread: &Value| {
            format!("{} {} {}", thread["name"], thread["state"], thread["index"]).replace('"', "")
        };
        threads.as_array().unwrap().iter().map(state).collect::<Vec<_>>()
    };
    assert_eq!(states(), expected);
    // This reads every event, and folds the threads anew.
    assert_eq!(world.ork(&["ledger", "verify", "--json"]).ok().json()["rulings"], rulings);
    assert_eq!(states(), expected);
    assert_eq!(question(&world)["thread_name"], expected[0].split(' ').next().unwrap());
}

#[test]
fn a_ledger_of_version_1_opens_whole() {
    let expected = ["waits-approval waiting null", "ships done 4.5", "is-dropped dropped null"];
    opens_whole(include_str!("ledgers/version-1.sql"), 4, &expected);
}

const VERSION_2: &str = include_str!("ledgers/version-2.sql");

#[test]
fn a_ledger_of_version_2_opens_whole() {
    let expected = [
        "waits waiting null",
        "ships done 5.0",
        "vision done 5.0",
        "first done 5.0",
        "second done 5.0",
        "slices done 5.0",
        "dropped dropped null",
    ];
    opens_whole(VERSION_2, 2, &expected);
}

#[test]
fn only_what_was_committed_is_folded_and_listed_as_changed() {
    let world = stored(VERSION_2);
    let ledger = Ledger::open(&world.state()).unwrap();
    let (id, mark) = ledger.read(|tx| Ok((tx.find("waits")?, tx.head()?.0))).unwrap();
    let crash = std::panic::AssertUnwindSafe(|| {
        ledger.write(|tx| -> Result<()> {
            tx.append(&id, Event::Dropped)?;
            panic!("a step crashes with the thread {}", tx.thread(&id)?.state());
        })
    });
    assert!(std::panic::catch_unwind(crash).is_err());
    assert_eq!(ledger.thread(&id).unwrap().state(), State::Waiting);
    assert_eq!(ledger.summaries(Scope::ChangedSince(mark)).unwrap(), []);

    ledger.append(&id, [Event::Paused]).unwrap();
    assert_eq!(ledger.summaries(Scope::ChangedSince(mark)).unwrap(), [ledger.thread(&id).unwrap().summary()]);
}

#[test]
fn only_old_logs_that_nothing_needs_are_pruned() {
    let world = stored(VERSION_2);
    let project = Project::open(&world.repo, &world.env, crate::support::ORK.as_ref()).unwrap();
    let ledger = Ledger::open(&project.state).unwrap();
    let thread = |name| ledger.read(|tx| tx.thread(&tx.find(name)?)).unwrap();
    let of = |name, file| world.write(project.thread_dir(&thread(name).id).join(file), "text");
    let run = |name| world.write(project.state.join("runs").join(name), "text");
    let spent = [
        of("ships", "01-go.log"),
        of("ships", "agent/attachments/0/a"),
        of("dropped", "01-go.log"),
        run("a.log"),
    ];
    let needed = [of("waits", "01-go.log"), of("dropped", "agent/attachments/0/a"), run("b.log")];
    let mut verification = thread("waits").verification.clone().unwrap();
    verification.claims[0].evidence.log = Some(needed[2].clone());
    ledger.append(&thread("waits").id, [Event::Verified(Box::new(verification))]).unwrap();

    let (written, ended) = (chrono::Utc::now(), thread("ships").updated_at);
    let days = chrono::TimeDelta::days;
    assert_eq!(logs::prune(&project, &ledger, written.min(ended) + days(29)), Ok(0));
    logs::prune(&project, &ledger, written.max(ended) + days(31)).unwrap();
    assert_eq!(spent.map(|file| file.exists()), [false; 4]);
    assert_eq!(needed.map(|file| file.exists()), [true; 3]);
}

#[test]
fn a_prefix_means_the_open_thread_before_finished_ones() {
    let world = stored(VERSION_2);
    let ledger = Ledger::open(&world.state()).unwrap();
    let find = |typed| ledger.read(|tx| Ok(tx.thread(&tx.find(typed)?)?.name().to_owned()));
    assert_eq!(find("s").unwrap_err().message, "`s` could be slices, second, ships");
    assert_eq!(find("lice").unwrap_err().next.unwrap(), "did you mean slices?");
    assert!(find(" ").is_err());
    let second = ledger.read(|tx| tx.find("second")).unwrap();
    ledger.append(&second, [Event::ScoreRequested]).unwrap();
    assert_eq!([find("S").unwrap(), find("sh").unwrap()], ["second", "ships"]);
}
