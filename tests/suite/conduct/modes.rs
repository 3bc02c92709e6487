//! Each mode from request to push, and what happens when an agent fails.

use std::io::Write;

use super::*;
use crate::{
    support::{HONEST_GO, MANIFEST, ORK, Output},
    tui::pty::Pty,
};

const FALSE_GO: &str = r#"echo 'echo hello.' > greet.sh
echo '{"summary": "Done", "claims": [{"statement": "greet ends in !", "file": "greet.sh", "command": "sh greet.sh | grep -q !"}]}'"#;

#[test]
fn auto_fixes_a_false_claim_and_ships() {
    let world = World::new().agent(&[("GO", FALSE_GO)]);
    let thread = world.ork(&["run", "add a mark #auto", "--json"]).ok().json()["thread"].take();
    assert_eq!(
        (&thread["state"], &thread["phase"], &thread["index"]),
        (&"done".into(), &"MASTER".into(), &4.5.into())
    );
    assert_eq!(prompted(&world, "add"), ["GOAL", "PLAN", "GO", "GO-FIX", "CHECK"]);
    assert_eq!(shipped_greeting(&world), "echo hello!");
    assert_eq!(world.git(&["rev-parse", "main"]), world.remote_git(&["rev-parse", "main"]));
    assert!(world.ork(&["thread", "diff", "add"]).ok().stdout.contains("+echo hello!"));
    for prompt in events(&world, "add", "prompted") {
        let text = std::fs::read(prompt["file"].as_str().unwrap()).unwrap();
        assert_eq!(ork::model::Digest::of_bytes(text).as_str(), prompt["sha256"]);
    }
}

#[test]
fn each_mode_pauses_where_it_says() {
    for (mode, pauses) in [
        ("classic", &["GOAL", "PLAN", "CHECK"][..]),
        ("maestro", &["PLAN"]),
        ("auto", &[]),
        ("fast", &["CHECK"]),
    ] {
        let world = World::new().agent(&[]);
        let mut output = world.ork(&["run", "add a mark", "--mode", mode, "--json"]);
        for phase in pauses {
            let stopped = output.exits(5).json();
            assert_eq!(
                (&stopped["reason"], &stopped["thread"]["phase"]),
                (&"human.pending".into(), &(*phase).into()),
                "{mode}"
            );
            assert_eq!(shipped_greeting(&world), "echo hello");
            answer(&world, &["a"]);
            output = world.ork(&["thread", "wait", "add", "--json"]);
        }
        assert_eq!(output.ok().json()["thread"]["state"], "done");
        assert_eq!(shipped_greeting(&world), "echo hello!");
    }
}

#[test]
fn the_first_session_works_as_typed() {
    let world = World::new();
    world.script_agent(&[]);
    world.ork(&["init"]).ok();
    let mut manifest = std::fs::File::options().append(true).open(world.repo.join("orkastery.yaml")).unwrap();
    writeln!(manifest, "runtime: {{name: command, command: agent}}").unwrap();
    world.git(&["add", "orkastery.yaml", "AGENTS.md"]);
    world.git(&["commit", "-m", "ork init"]);
    let new = world
        .ork(&["thread", "new", "add an exclamation mark to greet", "--modo", "fast", "--json"])
        .ok()
        .json();
    assert_eq!(new["thread"]["state"], "new");
    let id = new["thread"]["id"].as_str().unwrap();
    world.ork(&["phase", "run", id, "GO", "--prompt", "the request"]).ok();
    assert!(last_prompt(&world, id).contains("the request"));
    assert!(world.ork(&["verify", id]).ok().stdout.contains("proven"));
    world.ork(&["ship", id, "--para", "main", "--autorizar-push", "me"]).ok();
    assert_eq!(shown(&world, id)["state"], "shipped");
    world.ork(&["master", id, "--aceitar-omissao"]).ok();
    assert_eq!(shown(&world, id)["state"], "done");
    assert_eq!(shipped_greeting(&world), "echo hello!");
}

#[test]
fn on_a_terminal_run_shows_progress_and_asks_in_place() {
    let world = World::new().agent(&[("GO", &format!("echo editing now\n{HONEST_GO}"))]);
    let mut terminal = Pty::spawn(&[ORK, "run", "add a mark #maestro"], &world.repo, &world.env);
    terminal
        .wait_for("Approve this plan?")
        .wait_for("Enter for later")
        .send("x\r")
        .wait_for("not one of the options");
    terminal.send("a\r").wait_for("│ editing now").wait_for("the remote confirms it");
    assert_eq!(terminal.exit(), 0);
}

#[test]
fn init_works_before_the_first_commit() {
    let world = World::empty();
    world.git(&["init", "-qb", "trunk"]);
    world.ork(&["init"]).ok();
    assert!(std::fs::read_to_string(world.repo.join("orkastery.yaml")).unwrap().contains("base: trunk"));
}

#[test]
fn a_person_works_by_hand_from_inside_the_workspace() {
    let world = World::new();
    world.ork(&["thread", "new", "add a mark"]).ok();
    let workspace = world.ork(&["thread", "path", "add"]).ok().stdout.trim().to_owned();
    let there = |program: &str, args: &[&str]| {
        Output::of(world.command(program).current_dir(&workspace).args(args), "")
    };
    assert_eq!(there(ORK, &["verify", "--json"]).exits(1).json()["reason"], "artifact.missing");

    world.write(format!("{workspace}/greet.sh"), "echo hello.\n");
    there("git", &["commit", "-am", "Add a mark"]).ok();
    assert_eq!(there(ORK, &["ship", "--authorize-push", "--json"]).exits(1).json()["reason"], "claims.empty");
    there(ORK, &["claims", "add", "greet.sh", "--claim", "ends in !", "--verify", "sh greet.sh | grep !"])
        .ok();
    assert_eq!(
        there(ORK, &["ship", "--authorize-push", "--json"]).exits(1).json()["reason"],
        "claims.failed"
    );
    assert_eq!(shown(&world, "add")["state"], "blocked");

    world.write(format!("{workspace}/greet.sh"), "echo hello!\n");
    there("git", &["commit", "-am", "Use the right mark"]).ok();
    there(ORK, &["ship", "--authorize-push"]).ok();
    assert_eq!(shipped_greeting(&world), "echo hello!");
    assert_eq!(prompted(&world, "add"), [""; 0]);
}

#[test]
fn the_first_ship_to_a_remote_asks_how_and_the_answer_is_remembered() {
    let world = World::new().agent_with(&MANIFEST.replace("ship: push\n", ""), &[]);
    world.ork(&["run", "add a mark #auto"]).exits(5);
    assert_eq!(question(&world)["irreversible"], true);
    answer(&world, &["a"]);
    world.ork(&["thread", "wait", "add"]).ok();

    let go = r#"echo two > two; echo '{"summary": "s", "claims": [{"statement": "greet ends in !", "file": "two", "command": "grep two two"}]}'"#;
    world.script_agent(&[("GO", go)]);
    world.ork(&["run", "second #auto"]).ok();
    assert_eq!(world.remote_git(&["show", "main:two"]), "two");
}

#[test]
fn a_remembered_branch_push_asks_nothing_about_commits_that_it_leaves_out() {
    let world = World::new().agent_with(&MANIFEST.replace("ship: push\n", ""), &[]);
    world.ork(&["run", "first #auto"]).exits(5);
    let options = question(&world)["options"].take();
    let only_branch =
        |option: &&serde_json::Value| option["label"].as_str().unwrap().starts_with("Push only");
    answer(&world, &[options.as_array().unwrap().iter().find(only_branch).unwrap()["key"].as_str().unwrap()]);
    world.ork(&["thread", "wait", "first"]).ok();

    world.ork(&["run", "second #fast"]).exits(5);
    world.git(&["commit", "--allow-empty", "-qm", "private"]);
    world.ork(&["verify", "second"]).ok();
    assert_eq!(question(&world)["text"], "Ship 1 file (+1 −1) to origin/ork/second?");
}

#[test]
fn three_fix_rounds_and_then_the_owner_is_asked() {
    let world = World::new().agent(&[("GO", FALSE_GO), ("GO-FIX:4", HONEST_GO), ("GO-FIX", FALSE_GO)]);
    let stopped = world.ork(&["run", "add a mark #auto", "--json"]).exits(1).json();
    assert_eq!(
        (&stopped["reason"], &stopped["thread"]["state"]),
        (&"claims.failed".into(), &"blocked".into())
    );
    assert_eq!(prompted(&world, "add").iter().filter(|phase| *phase == "GO-FIX").count(), 3);
    assert!(last_prompt(&world, "add").contains("sh greet.sh | grep -q !"));
    assert_eq!(world.json(&["retry", "plan", "add"])["plan"]["action"], "fix");
    world.ork(&["retry", "run", "add"]).ok();
    assert_eq!(shipped_greeting(&world), "echo hello!");
}

#[test]
fn an_invalid_report_goes_back_three_times_with_its_reason() {
    let world = World::new().agent(&[("PLAN", r#"echo '{"summary": "no tasks"}'"#)]);
    assert_eq!(world.ork(&["run", "add a mark #auto", "--json"]).exits(1).json()["reason"], "report.invalid");
    assert_eq!(prompted(&world, "add"), ["GOAL", "PLAN", "PLAN", "PLAN"]);
    assert!(last_prompt(&world, "add").contains("at least one of `tasks`"));
    world.script_agent(&[]);
    answer(&world, &["a"]);
    world.ork(&["thread", "wait", "add"]).ok();
}

#[test]
fn a_question_that_needs_no_change_ends_with_its_answer() {
    let world =
        World::new().agent(&[("GOAL", r#"echo '{"summary": "It prints hello.", "kind": "answer"}'"#)]);
    assert_eq!(world.ork(&["run", "what does greet print?"]).ok().stdout, "It prints hello.\n");
    assert_eq!(prompted(&world, "what"), ["GOAL"]);
}

#[test]
fn a_pause_that_was_jumped_over_is_owed_before_landing() {
    let world = World::new().agent(&[]);
    world.ork(&["thread", "new", "add a mark #maestro"]).ok();
    world.ork(&["phase", "run", "add", "go"]).ok();
    world.ork(&["thread", "resume", "add"]).exits(5);
    assert_eq!(question(&world)["topic"], "ship");
}

#[test]
fn imported_text_holds_no_tags() {
    let world = World::new();
    world.write("request.md", "\u{feff}# Add a mark #auto\r\n\r\nPlease.\r\n");
    let from_file = world.json(&["thread", "new", "request.md"])["thread"].take();
    assert_eq!((&from_file["mode"], &from_file["title"]), (&"classic".into(), &"Add a mark".into()));
    let piped =
        Output::of(world.command(ORK).args(["thread", "new", "-", "--json"]), "add a mark #auto").ok().json();
    assert_eq!(
        (&piped["thread"]["mode"], &piped["thread"]["name"]),
        (&"classic".into(), &"add-mark-2".into())
    );
    assert_eq!(world.json(&["modos", "--do-pedido", "x #123 #FAST #auto"])["mode"], "fast");
}

#[test]
fn a_thread_starts_from_any_base_a_branch_or_uncommitted_changes() {
    let world = World::new();
    let holds = |args: &[&str], file: &str| {
        let thread = world.ork(&[&["thread", "new", "x", "--json"], args].concat()).ok().json();
        std::fs::read_to_string(format!("{}/{file}", thread["thread"]["worktree"].as_str().unwrap())).ok()
    };
    world.git(&["switch", "-qc", "topic"]);
    world.write("topic", "on the branch");
    world.commit_and_push("Topic");
    world.git(&["switch", "-q", "main"]);
    world.write("draft", "not committed");
    assert_eq!(holds(&[], "draft"), None);
    assert_eq!(holds(&["--from", "topic"], "topic").unwrap(), "on the branch");
    assert_eq!(holds(&["--branch", "topic"], "topic").unwrap(), "on the branch");
    assert_eq!(holds(&["--with-changes"], "draft").unwrap(), "not committed");
    assert_eq!(world.git(&["status", "--porcelain"]), "?? draft");
}

#[test]
fn the_demo_tells_its_story_and_leaves_nothing() {
    let world = World::empty();
    let story = world.ork(&["demo"]).ok().stdout;
    let order = ["claim failed", "What should the greeting be", "claim proven", "the remote confirms it"]
        .map(|part| story.find(part).expect(part));
    assert!(order.is_sorted(), "{story}");
    assert_eq!(std::fs::read_dir(world.root.join("tmp")).unwrap().count(), 0);
}

#[test]
fn a_branch_that_was_taken_up_ships_before_its_agent_adds_to_it() {
    let world = World::new().agent(&[]);
    world.git(&["switch", "-qc", "feature"]);
    std::fs::write(world.repo.join("feature"), "made").unwrap();
    world.git(&["add", "feature"]);
    world.git(&["commit", "-qm", "Add the feature"]);
    world.git(&["switch", "-q", "main"]);
    world.ork(&["run", "finish", "--branch", "feature"]).exits(5);
    world
        .ork(&[
            "claims",
            "add",
            "finish",
            "feature",
            "--claim",
            "it is made",
            "--verify",
            "grep made feature",
        ])
        .ok();
    let said = world.ork(&["ship", "finish"]).stderr;
    assert!(said.contains("claim proven: it is made"), "{said}");
}
