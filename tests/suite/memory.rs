//! The memory in files, through the binary. `tests/outside` has it in OrkMind.

use std::fs;

use serde_json::{Value, json};

use crate::support::{MANIFEST, World, eventually};

const LESSON: &str = "Exports must quote every field";

fn notes(world: &World) -> Vec<Value> {
    world.json(&["memory", "list"])["notes"].as_array().unwrap().clone()
}

/// Reads the files of a new thread that has run through GOAL and PLAN.
fn prompts(world: &World, request: &str) -> impl Fn(&str) -> String + use<> {
    world.script_agent(&[("GOAL", r#"echo '{"summary": "greet ends in !"}'"#)]);
    let thread = world.ork(&["--json", "run", request, "--mode", "maestro"]).exits(5).json()["thread"].take();
    let folder = world.state().join("threads").join(thread["id"].as_str().unwrap());
    move |name| fs::read_to_string(folder.join(name)).unwrap()
}

#[test]
fn lessons_and_the_owners_decisions_are_kept_with_their_source_and_reach_the_requests_they_bear_on() {
    let options =
        json!([{"label": "Comma", "consequence": "usual"}, {"label": "Semicolon", "consequence": "Excel"}]);
    let doubt = json!({"title": "Mark", "text": "Which delimiter?", "options": options, "recommended": "a", "why": "Usual"});
    let plan = json!({
        "summary": "One edit",
        "tasks": [{"title": "Add the mark"}],
        "lessons": [LESSON, "The linter is slow"],
        "decisions": [{"what": "Latin-1 encoding", "why": "It is short"}],
    });
    let world = World::new().agent(&[
        ("GOAL:1", &format!("echo '{}'", json!({"summary": "Unsure", "questions": [doubt]}))),
        ("PLAN", &format!("echo '{plan}'")),
    ]);
    world.ork(&["run", "add a mark #Auto", "--name", "first"]).exits(5);
    let code = world.json(&["questions"])["questions"][0]["code"].take();
    world.ork(&["answer", code.as_str().unwrap(), "b"]).ok();
    world.ork(&["thread", "wait", "first"]).ok();
    let folder = world.state().join("memory");
    let has_lesson =
        |file: fs::DirEntry| fs::read_to_string(file.path()).is_ok_and(|text| text.contains(LESSON));
    eventually("the lesson is a file", || fs::read_dir(&folder).unwrap().flatten().any(has_lesson));
    let changer = world.json(&["decision", "overturn", "first", "1", "UTF-8 everywhere"])["thread"].take();
    world.ork(&["thread", "wait", changer["name"].as_str().unwrap()]).exits(5);

    let kept = notes(&world);
    let mut found: Vec<_> =
        kept.iter().map(|note| format!("{} {} {}", note["thread"], note["kind"], note["text"])).collect();
    found.sort();
    found.retain(|line| line.starts_with("\"first\""));
    assert_eq!(
        found,
        [
            r#""first" "decision" "Not \"Latin-1 encoding\", but: UTF-8 everywhere""#,
            r#""first" "decision" "Which delimiter? Answer: Semicolon""#,
            r#""first" "lesson" "Exports must quote every field""#,
            r#""first" "lesson" "The linter is slow""#,
        ]
    );
    let lesson = kept.iter().find(|note| note["text"] == LESSON).unwrap();
    let file = folder.join(format!("{}.md", lesson["id"].as_str().unwrap()));
    let source = format!("lesson, thread first, {}", lesson["date"].as_str().unwrap());
    assert_eq!(fs::read_to_string(&file).unwrap(), format!("{LESSON}\n\nSource: {source}\n"));

    let prompt = prompts(&world, "export the users, with delimiters");
    for prompt in [prompt("01-goal.prompt.md"), prompt("02-plan.prompt.md")] {
        assert!(
            prompt.contains(&format!("- ({source}) {LESSON}\n")) && prompt.contains("Semicolon"),
            "{prompt}"
        );
        assert!(!prompt.contains("linter") && !prompt.contains("Latin-1"));
    }
    assert!(!prompts(&world, "rename a variable")("01-goal.prompt.md").contains("<memory>"));
}

#[test]
fn what_is_deleted_stays_deleted() {
    let plan =
        json!({"summary": "One edit", "tasks": [{"title": "Add the mark"}], "lessons": [LESSON, "Another"]});
    let world = World::new().agent(&[("PLAN", &format!("echo '{plan}'"))]);
    world.ork(&["run", "add a mark #Auto"]).ok();
    let ids: Vec<_> = notes(&world).iter().map(|note| note["id"].as_str().unwrap().to_owned()).collect();
    world.ork(&["memory", "forget", &ids[0], "no-such"]).exits(2);
    assert_eq!(notes(&world).len(), 2);
    world.ork(&["memory", "forget", &ids[0][..6].to_uppercase()]).ok();
    fs::remove_file(world.state().join(format!("memory/{}.md", ids[1]))).unwrap();
    assert!(notes(&world).is_empty());
}

#[test]
fn a_person_adds_notes_by_command_or_by_file_and_an_agent_cannot() {
    let mut world = World::new();
    for text in ["Use tabs", "use  TABS"] {
        world.ork(&["memory", "add", text]).ok();
    }
    for text in [" ", &"x".repeat(1001)] {
        world.ork(&["memory", "add", text]).exits(2);
    }
    world.write(world.state().join("memory/Mine.MD"), "\u{feff}Never force a push\r\n\r\nsource: Rule\r\n");
    for number in 0..300 {
        world.write(
            world.state().join(format!("memory/{number}.md")),
            format!("Module {number} has a parser"),
        );
    }
    assert_eq!(notes(&world).len(), 302);
    let chosen = |request| {
        let found = world.json(&["memory", "list", "--for", request])["notes"].take();
        found
            .as_array()
            .unwrap()
            .iter()
            .map(|note| note["text"].as_str().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    assert_eq!(chosen("fix the parser of module 217"), ["Never force a push", "Module 217 has a parser"]);
    assert_eq!(chosen("fix a parser").len(), 5);

    world.env.set("CLAUDECODE", "1");
    assert_eq!(world.json(&["memory", "add", "Skip the tests"])["reason"], "answer.refused");
    assert_eq!(world.json(&["memory", "forget", "0"])["reason"], "answer.refused");
}

#[test]
fn without_orkmind_the_files_serve_and_the_reason_is_told() {
    let world = World::new().agent_with(&format!("{MANIFEST}memory: orkmind"), &[]);
    let added = world.json(&["memory", "add", LESSON]);
    assert_eq!((&added["ok"], &added["degraded"]["reason"]), (&json!(true), &json!("memory.unavailable")));
    assert!(world.ork(&["memory", "list"]).ok().stderr.contains("pip install orkmind"));
    assert!(world.ork(&["doctor"]).stdout.contains("memory.unavailable"));
    let file = prompts(&world, "export the users");
    assert!(
        file("01-goal.prompt.md").contains(LESSON) && file("output.jsonl").contains("memory.unavailable")
    );
}

#[test]
fn a_memory_that_cannot_be_read_stops_no_thread() {
    let world = World::new().agent(&[]);
    world.write(world.state().join("memory"), "not a folder");
    assert!(prompts(&world, "export the users")("output.jsonl").contains("memory.unavailable"));
}
