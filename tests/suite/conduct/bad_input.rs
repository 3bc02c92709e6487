//! Each mistake gets its cause, the next step and its exit code, and leaves nothing half made.

use super::*;
use crate::support::{ORK, Output};

#[track_caller]
fn refused(world: &World, args: &[&str], code: i32, reason: &str, cause: &str) {
    let refusal = world.ork(&[args, &["--json"]].concat()).exits(code).json();
    assert_eq!((&refusal["ok"], &refusal["reason"]), (&false.into(), &reason.into()), "{refusal}");
    let message = refusal["message"].as_str().unwrap();
    assert!(message.contains(cause) && !message.contains('\n'), "{message}");
    assert!(!refusal["next"].as_str().unwrap().is_empty());

    let plain = world.ork(args).exits(code);
    assert_eq!(plain.stdout, "");
    assert!(plain.stderr.contains(cause), "{}", plain.stderr);
    if world.repo.join(".git").exists() {
        assert_eq!(world.git(&["branch", "--list", "ork/*"]), "");
        assert_eq!(world.json(&["thread", "list", "--all"])["threads"], serde_json::json!([]));
    }
}

#[test]
fn a_repository_that_is_not_ready() {
    let world = World::empty();
    refused(&world, &["run", "x"], 4, "project.missing", "repository");
    world.git(&["init", "-q"]);
    refused(&world, &["run", "x"], 2, "config.invalid", "no commit yet");

    let world = World::new();
    world.write(world.home.join(".gitconfig"), "[user]\nuseConfigOnly = true\n");
    refused(&world, &["thread", "new", "x"], 2, "config.invalid", "git");
    assert_eq!(world.ork(&["doctor", "--json"]).exits(1).json()["ok"], false);
}

#[test]
fn a_broken_manifest() {
    let world = World::new();
    world.write("orkastery.yaml", "base: main\nverfy:\n  test: x\n");
    refused(&world, &["run", "x"], 2, "config.invalid", "verify");
    world.write("orkastery.yaml", "mode: quick\n");
    refused(
        &world,
        &["run", "x"],
        2,
        "config.invalid",
        "`mode` in orkastery.yaml: there is no mode or workflow `quick`",
    );
}

#[test]
fn a_wrong_command() {
    let world = World::new();
    refused(&world, &["run", " #auto "], 2, "usage.invalid", "empty");
    refused(&world, &["run", "x #Atuo"], 2, "usage.invalid", "did you mean #Auto?");
    refused(&world, &["verify", "nothing"], 2, "thread.unknown", "nothing");
    refused(&world, &["verify"], 2, "usage.invalid", "no thread was named");
    refused(&world, &["thread", "new", "x", "--to", "trunk"], 2, "config.invalid", "trunk");
    refused(&world, &["thread", "new", "x", "--attach", "none.png"], 2, "usage.invalid", "none.png");
    refused(&world, &["run", "x", "--efort", "high"], 2, "usage.invalid", "--efort");
    world.write("huge.md", "word ".repeat(1 << 20));
    refused(&world, &["thread", "new", "huge.md"], 2, "usage.invalid", "256 KiB");
}

#[test]
fn a_runtime_that_is_not_installed() {
    let mut world = World::new();
    std::os::unix::fs::symlink(world.env.which("git").unwrap(), world.root.join("bin/git")).unwrap();
    world.env.set("PATH", world.root.join("bin"));
    refused(&world, &["run", "x"], 1, "runtime.unavailable", "claude");
}

#[test]
fn a_name_must_be_unique_and_text_stays_text() {
    let world = World::new();
    world.ork(&["thread", "new", "add one"]).ok();
    world.ork(&["thread", "new", "add \x1b]0;owned\x07$(touch x) two"]).ok();
    assert!(world.ork(&["thread", "show", "add"]).exits(2).stderr.contains("add-one"));
    let list =
        Output::of(world.command(ORK).args(["thread", "list"]).env("CLICOLOR_FORCE", "1"), "").ok().stdout;
    assert!(list.contains("$(touch x) two") && list.contains("\x1b[") && !list.contains("\x1b]"), "{list:?}");
}

#[test]
fn ork_log_sets_the_level_of_a_log_file() {
    let mut world = World::new();
    world.env.set("ORK_LOG", "info");
    world.ork(&["thread", "new", "x"]).ok();
    let log = std::fs::read_to_string(world.home.join(".local/state/ork/ork.log")).unwrap();
    assert!(log.contains("INFO") && !log.contains("DEBUG"), "{log}");
    world.env.set("ORK_LOG", "loud");
    world.ork(&["thread", "list"]).exits(2);
}

#[test]
fn a_token_gets_into_no_claim() {
    let command = format!("TOKEN=gh{}_{} sh greet.sh", 'p', "aB3dE6gH9jK2".repeat(3));
    let leaks =
        format!(r#"echo '{{"summary": "s", "claims": [{{"statement": "s", "command": "{command}"}}]}}'"#);
    let world = World::new().agent(&[("GO:1", &leaks)]);
    world.ork(&["run", "mark #fast"]).exits(5);
    assert!(super::last_prompt(&world, "mark").contains("which would be published"));
    let add = ["claims", "add", "mark", "greet.sh", "--claim", "s", "--verify", &command];
    assert!(world.ork(&add).exits(2).stderr.contains("claims are published"));
    assert!(!world.ork(&["claims", "list", "mark", "--json"]).ok().stdout.contains("aB3dE6"));
}

#[test]
fn a_mistyped_word_gets_the_choices() {
    let said = World::new().ork(&["run", "x", "--runtime", "codx"]).exits(2).stderr;
    assert!(said.contains("choose from claude, codex, acp, command"), "{said}");
}
