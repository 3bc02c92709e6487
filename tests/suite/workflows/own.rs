//! A project's own workflows and prompts.

use super::*;
use crate::conduct::{answer, events, last_prompt, prompted, question, shipped_greeting, shown};

/// The example of the manual.
pub fn example() -> String {
    let manual = include_str!("../../../docs/workflows.md");
    let block = manual.split("```yaml\n").find(|block| block.starts_with("# .ork/workflows/")).unwrap();
    block.split("```").next().unwrap().to_owned()
}

fn triage(risk: &str) -> String {
    reports(
        &json!({"summary": "Two scripts", "result": {"risk": risk, "files": ["greet.sh", "it's $(fine).sh"]}}),
    )
}

fn project(steps: &[(&str, &str)]) -> World {
    let go = format!(
        "if echo \"$prompt\" | grep -q '^In greet.sh'; then\n{}\nelse echo '{{\"summary\": \"Nothing to do\"}}'; fi",
        crate::support::HONEST_GO
    );
    let world = World::new();
    world.write("it's $(fine).sh", "echo fine\n");
    world.write(".ork/workflows/sweep.yaml", example());
    world.agent(&[steps, &[("GO", &go)]].concat())
}

#[test]
fn typed_results_steer_ask_each_and_run() {
    let world = project(&[("PLAN:1", &triage("enormous")), ("PLAN", &triage("high"))]);
    world.ork(&["run", "--workflow", "sweep", "Shout"]).exits(5);
    assert!(last_prompt(&world, "shout").contains(r#"`result.risk` must be one of "low", "high""#));
    let code = question(&world)["code"].take();
    world.ork(&["answer", code.as_str().unwrap(), "do as you like"]).exits(1);

    // The thread keeps the workflow that it opened with.
    world.write(".ork/workflows/sweep.yaml", "steps: [{do: master}]");
    answer(&world, &["a"]);
    world.ork(&["thread", "wait", "shout"]).ok();
    assert_eq!(prompted(&world, "shout"), ["PLAN", "PLAN", "GO", "GO", "CHECK"]);
    assert_eq!(events(&world, "shout", "ran").len(), 2);
    assert_eq!(shipped_greeting(&world), "echo hello!");
}

#[test]
fn a_step_whose_condition_fails_is_skipped() {
    let world = project(&[("PLAN", &triage("low"))]);
    world.ork(&["run", "--workflow", "SWEEP", "Shout"]).ok();
    assert!(events(&world, "shout", "asked").is_empty());
}

#[test]
fn an_empty_list_ends_the_thread_with_nothing_to_ship() {
    let none = reports(&json!({"summary": "None", "result": {"risk": "low", "files": []}}));
    let world = project(&[("PLAN", &none)]);
    assert!(world.ork(&["run", "--workflow", "sweep", "Shout"]).ok().stdout.contains("shipped nothing"));
    assert_eq!(prompted(&world, "shout"), ["PLAN"]);
}

#[test]
fn a_message_after_a_failed_command_goes_to_the_agent_with_the_output() {
    let world = World::new().agent(&[("GO", r#"echo 'echo hello.' > greet.sh; echo '{"summary": "Dot"}'"#)]);
    let steps = "steps: [{do: agent, phase: GO}, {do: run, command: 'sh greet.sh | grep ! || { echo no mark; false; }'}, {do: ship}]";
    world.write(".ork/workflows/loud.yaml", steps);
    world.write(".ork/prompts/README.md", "Use {{ name }} as you like.");
    world.ork(&["run", "--workflow", "loud", "Shout"]).exits(1);
    world.ork(&["thread", "say", "shout", "mend it"]).ok();
    world.ork(&["thread", "wait", "shout"]).ok();
    assert!(last_prompt(&world, "shout").contains("    no mark"));
    assert_eq!(shipped_greeting(&world), "echo hello!");
}

#[test]
fn a_failed_command_stops_the_thread_and_what_a_command_writes_is_verified() {
    let world = World::new().agent(&[]);
    world.write(
        ".ork/workflows/generate.yml",
        "steps:
  - {id: probe, do: run, command: 'echo a; echo b; false', may_fail: true}
  - {do: run, command: 'echo never > never.txt', when: probe.ok}
  - {do: each, in: probe.lines, steps: [{do: run, command: 'echo x > $ORK_ITEM.txt'}]}
  - {do: run, command: 'test -e ready || { echo not ready; exit 3; }'}
  - {do: ship}",
    );
    let stop = world.ork(&["--json", "run", "--workflow", "generate", "Make files"]).exits(1).json();
    assert_eq!(stop["reason"], "step.failed");
    assert!(question(&world)["details"].as_str().unwrap().contains("not ready"));
    world.write(std::path::Path::new(stop["thread"]["worktree"].as_str().unwrap()).join("ready"), "");
    world.ork(&["thread", "resume", "make-files"]).ok();
    assert_eq!(events(&world, "make-files", "fix-ordered")[0]["objections"][0]["reason"], "claims.empty");
    assert_eq!(shipped_files(&world, "main"), ["a.txt", "b.txt"]);
}

#[test]
fn a_command_is_confined_and_too_long_a_list_is_refused() {
    let world = World::new().agent(&[]);
    let escape = format!("touch {}/planted", world.repo.display());
    world.write(
        ".ork/workflows/count.yaml",
        format!(
            "steps:
  - {{do: run, command: '{escape}', may_fail: true}}
  - {{id: all, do: run, command: seq 101}}
  - {{do: each, in: all.lines, steps: [{{do: run, command: 'true'}}]}}"
        ),
    );
    let stop = world.ork(&["run", "--workflow", "count", "Count"]).exits(1).stderr;
    assert!(stop.contains("`all.lines` is too long"), "{stop}");
    assert_eq!(world.repo.join("planted").exists(), !World::confines());
}

#[test]
fn no_workflow_ships_without_verification() {
    let lie = r#"echo 'echo bye' > greet.sh; echo '{"summary": "s", "claims": [{"statement": "!", "command": "sh greet.sh | grep -q !"}]}'"#;
    let world = World::new().agent(&[("GO", lie), ("GO-FIX", lie)]);
    world.write(".ork/workflows/bare.yaml", "steps: [{do: agent, phase: GO}, {do: ship}]");
    assert_eq!(world.json(&["run", "--workflow", "bare", "Shout"])["reason"], "claims.failed");
    assert_eq!(shipped_greeting(&world), "echo hello");
}

#[test]
fn a_workflow_that_only_reads_ends_with_its_result() {
    let world = World::new().agent(&[("PLAN", r#"echo '{"summary": "Seen", "result": {"count": 3}}'"#)]);
    let steps = "steps: [{id: look, do: agent, phase: PLAN, prompt: Count., result: {count: number}}, {do: approve, show: look}]";
    world.write(".ork/workflows/audit.yaml", steps);
    world.ork(&["run", "--workflow", "audit", "Look"]).exits(5);
    assert!(question(&world)["details"].as_str().unwrap().contains("count: 3"));
    answer(&world, &["a"]);
    assert!(world.ork(&["thread", "wait", "look"]).ok().stdout.contains("count: 3"));
}

#[test]
fn ejected_files_take_the_place_of_the_built_in_ones() {
    let world = World::new().agent(&[]);
    assert_eq!(world.ork(&["workflow", "eject", "fast"]).ok().stdout.trim(), ".ork/workflows/fast.yaml");
    world.ork(&["workflow", "eject", "fast"]).exits(2);
    world.ork(&["workflow", "eject", "go.md"]).ok();
    let edit = |file: &str, from: &str, to: &str| {
        world.write(file, std::fs::read_to_string(world.repo.join(file)).unwrap().replace(from, to));
    };
    edit(".ork/workflows/fast.yaml", "approve: true", "approve: false");
    edit(".ork/prompts/go.md", "# GO", "# GO in our style, for {{ request | upper }}");
    world.ork(&["workflow", "check"]).ok();
    world.ork(&["run", "shout {{ 6*7 }} #fast", "--name", "shout"]).ok();
    assert!(last_prompt(&world, "shout").contains("# GO in our style, for SHOUT {{ 6*7 }}"));
    assert_eq!(shown(&world, "shout")["state"], "done");

    let listed = world.json(&["workflow", "list"])["workflows"].take();
    assert_eq!(listed[3]["file"], ".ork/workflows/fast.yaml");
    let schema: Value =
        serde_json::from_slice(&std::fs::read(world.repo.join(".ork/workflows/schema.json")).unwrap())
            .unwrap();
    assert!(schema["definitions"]["StepFile"]["properties"]["when"].is_object());
}
