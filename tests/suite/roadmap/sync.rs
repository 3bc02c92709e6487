//! `ork run --roadmap`, `ork docs sync` and `ork roadmap status`.

use std::fs;

use serde_json::json;

use super::{item, machine, problems, standing};
use crate::support::{HONEST_GO, World};

#[test]
fn a_thread_carries_an_item_from_planned_to_shipped() {
    let go = format!("case $prompt in *'It ends in a mark.'*) ;; *) exit 1 ;; esac\n{HONEST_GO}");
    let world = World::new().agent(&[("GO", &go)]);
    world.ork(&["docs", "init"]).ok();
    let head = "\u{feff}---\r\n# ours\r\nid:   'rm-1'\r\nstatus: planned # soon\r\nx: {a:   1}\r\n";
    let body = "---\r\n# Greet | *louder*\r\n\r\nIt ends in a mark.  \r\n\r\n\tno line end";
    let page = world.write("docs/roadmap/greet (new).md", format!("{head}{body}"));
    world.commit_and_push("Plan it");
    assert_eq!(standing(&world, "RM-001")["next"], "ork run --roadmap RM-001");

    world.ork(&["run", "#Auto", "--roadmap", "rm-1"]).ok();
    let merge = world.remote_git(&["rev-parse", "main"]);
    for clone in [&world, &machine(&world)] {
        assert_eq!(
            standing(clone, "RM-001")["note"],
            format!("{} has landed: is that all of it?", &merge[..8])
        );
    }
    let shown = world.json(&["docs", "sync"]);
    assert_eq!(
        shown["edits"][0]["changes"],
        json!(["thread: greet-louder", "phase: MASTER", format!("merge: {merge}")])
    );
    assert_eq!(shown["disagreements"][0]["rule"], "status.disagrees");
    assert_eq!(world.git(&["status", "--porcelain"]), "");

    world.ork(&["docs", "sincronizar", "--escrever"]).ok();
    let synced = fs::read_to_string(&page).unwrap();
    let facts = format!("thread: greet-louder\r\nphase: MASTER\r\nmerge: {merge}\r\n");
    assert_eq!(synced.replace('"', ""), format!("{head}{facts}{body}"));
    let index = fs::read_to_string(world.repo.join("docs/roadmap/README.md")).unwrap();
    assert!(
        index
            .contains(r"| [RM-001](greet%20%28new%29.md) | Greet \| louder | planned | It ends in a mark. |")
    );
    assert_eq!(world.json(&["docs", "sync", "--write"])["edits"], json!([]));
    assert_eq!(problems(&world), ["greet (new).md:4 status.disagrees"]);

    fs::write(&page, synced.replace("planned", "shipped")).unwrap();
    world.ork(&["docs", "sync", "--write"]).ok();
    assert_eq!(problems(&world), [""; 0]);
    assert_eq!(world.json(&["run", "--roadmap", "RM-001"])["message"], "RM-001 is shipped");

    // A clone whose ledger knows nothing of the thread leaves its facts alone.
    world.commit_and_push("Close it");
    assert_eq!(machine(&world).json(&["docs", "sync"])["edits"], json!([]));
}

#[test]
fn a_page_cannot_choose_the_mode_and_a_dropped_thread_leaves_no_trace() {
    let world = World::new().agent(&[]);
    let text = "---\nid: RM-001\nstatus: planned\n---\n# Mark #Auto\n\n```\n```\n#Auto\n";
    let page = world.write("docs/roadmap/mark.md", text);
    let thread = world.json(&["thread", "new", "--roadmap", "RM-001"])["thread"].clone();
    assert_eq!((&thread["mode"], &thread["roadmap"]), (&json!("classic"), &json!("RM-001")), "{thread}");
    world.ork(&["docs", "sync", "--write"]).ok();
    assert!(fs::read_to_string(&page).unwrap().contains("phase: GOAL\n"));

    let name = thread["name"].as_str().unwrap();
    world.ork(&["thread", "resume", name]).exits(5);
    let waiting = standing(&world, "RM-001");
    assert!(
        waiting["hitl"] == true && waiting["next"].as_str().unwrap().starts_with("ork questions "),
        "{waiting}"
    );
    world.ork(&["thread", "drop", name]).ok();
    world.ork(&["docs", "sync", "--write"]).ok();
    assert_eq!(fs::read_to_string(&page).unwrap(), text);
    world.ork(&["thread", "new", "--roadmap", "RM-002"]).exits(2);
    world.ork(&["thread", "new"]).exits(2);
}

#[test]
fn merges_come_from_trailers_and_tables_from_pages() {
    let world = World::new();
    let page = item(&world, "RM-001", "status: in-progress\nfeatures: [FEAT-001]");
    let marks = "<!-- ork:table -->\nold\n<!-- /ork:table -->\n";
    let start = format!("---\nid: FEAT-001\nstatus: proposed\n---\n# Marks\n\n```\n{marks}```\n\n");
    let feature = world.write("docs/product/marks.md", format!("{start}{marks}The end\n"));
    world.commit_and_push("Begin\n\nOrk-Roadmap: RM-001");
    world.git(&["commit", "--quiet", "--allow-empty", "--message", "Go on\n\nOrk-Roadmap: rm-1"]);
    let broken = item(&world, "RM-002", "status: soon");
    assert_eq!(world.json(&["docs", "sync", "--write"])["reason"], "docs.invalid");
    fs::remove_file(broken).unwrap();
    assert_eq!(world.git(&["status", "--porcelain"]), "");

    world.ork(&["docs", "sync", "--write"]).ok();
    let text = fs::read_to_string(page).unwrap();
    let places = ["HEAD~", "HEAD"].map(|commit| text.find(&world.git(&["rev-parse", commit])).unwrap());
    assert!(places.is_sorted());
    let table = "\n| id | title | status | in short |\n| --- | --- | --- | --- |\n\
        | [RM-001](../roadmap/RM-001.md) | Mark RM-001 | in-progress | The greeting ends in a mark. |\n\n";
    assert_eq!(
        fs::read_to_string(&feature).unwrap(),
        format!("{start}{}The end\n", marks.replace("old\n", table))
    );
    assert_eq!(world.json(&["docs", "sync"])["edits"], json!([]));
    assert_eq!(problems(&world), [""; 0]);

    let saved_on_windows = fs::read_to_string(&feature).unwrap().replace('\n', "\r\n");
    fs::write(&feature, saved_on_windows).unwrap();
    assert_eq!(world.json(&["docs", "sync"])["edits"], json!([]));
}

#[test]
fn the_status_groups_items_and_marks_the_owners_decisions() {
    let world = World::new();
    item(&world, "RM-001", "status: planned");
    item(&world, "RM-002", "status: planned\nafter: RM-001");
    item(&world, "RM-003", "status: proposed");
    item(&world, "RM-004", "status: planned\ndecision: \"Comma or \\e[31mtab?\"");
    item(&world, "RM-005", "status: dropped");
    item(&world, "RM-006", "status: In Progress");
    item(&world, "RM-007", "status: planned\nafter: RM-005");
    item(&world, "RM-008", "");
    insta::assert_snapshot!(world.ork(&["roadmap", "status"]).ok().stdout, @"
    Needs you (3)
      RM-003  Mark RM-003 #HITL  is it to be built?
              next: set `status: planned` or `dropped` in docs/roadmap/RM-003.md
      RM-004  Mark RM-004 #HITL  Comma or tab?
              next: write your answer in docs/roadmap/RM-004.md, and remove `decision`
      RM-007  Mark RM-007 #HITL  after RM-005, which will never ship
              next: take it out of `after` in docs/roadmap/RM-007.md

    In progress (1)
      RM-006  Mark RM-006  no thread on this machine
              next: ork run --roadmap RM-006

    Ready (1)
      RM-001  Mark RM-001
              next: ork run --roadmap RM-001

    Waiting (1)
      RM-002  Mark RM-002  after RM-001
              next: ship RM-001 first

    Dropped (1)

    Cannot be read
      docs/roadmap/RM-008.md:1: page.invalid: the front matter has no `status`
    ");
}
