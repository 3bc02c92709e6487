//! A phased build, a vision and a project's own workflow, each to its end on a real agent.

use std::{collections::BTreeSet, fs, os::unix::fs::symlink};

use serde_json::json;

use super::{
    model::*,
    threads::{project, sessions},
};
use crate::support::World;

/// A project that both programs can work in.
fn on_either(script: impl IntoIterator<Item = Reply>) -> (World, Model) {
    let (world, model) = project(script);
    symlink(crate::installed("codex"), world.root.join("bin/codex")).unwrap();
    world.write(world.home.join(".codex/config.toml"), model.codex_config());
    (world, model)
}

fn writes(name: &str, command: &str) -> [Reply; 2] {
    let claim =
        json!({"statement": format!("{name} is there"), "command": format!("grep -q one {name}.txt")});
    [bash(command), report(json!({"summary": format!("Wrote {name}"), "claims": [claim]}))]
}

fn first() -> [Reply; 2] {
    writes("first", "echo one > first.txt")
}

/// It can be done only on top of the first.
fn second() -> [Reply; 2] {
    writes("second", "cp first.txt second.txt")
}

fn plan() -> Reply {
    let tasks =
        json!([{"title": "first"}, {"title": "second", "details": "Copy the first", "after": ["first"]}]);
    report(json!({"summary": "Two files", "tasks": tasks}))
}

fn review() -> Reply {
    report(json!({"summary": "Looks right", "findings": []}))
}

#[test]
fn a_plan_is_built_in_slices_each_in_a_fresh_session() {
    for (workflow, runtime) in [("work-cc", "claude"), ("work-codex", "codex")] {
        let too_many: Vec<_> = (1..=5).map(|number| json!({"title": number.to_string()})).collect();
        let breakdowns = [report(json!({"summary": "Five", "tasks": too_many})), plan()];
        let (world, model) =
            on_either(breakdowns.into_iter().chain(first()).chain(second()).chain([review()]));
        fs::write(world.root.join("plan.md"), "# Two files\n\nThe second is a copy of the first.\n").unwrap();
        world.ork(&["run", "--workflow", workflow, "../plan.md"]).ok();

        assert_eq!(world.remote_git(&["show", "main:second.txt"]), "one");
        assert!(sessions(&world).iter().all(|session| session.runtime.to_string() == runtime));
        let distinct: BTreeSet<_> = sessions(&world).into_iter().filter_map(|session| session.id).collect();
        assert_eq!(distinct.len(), 4, "the plan, two slices and the review");
        assert!(model.requests()[1].to_string().contains("at most 4 are allowed"));
        let second = model.requests()[4].to_string();
        assert!(second.contains("is a copy of the first") && second.contains("- Wrote first"));
        assert!(!second.contains("echo one > first.txt"));
    }
}

#[test]
fn a_vision_reaches_dev_and_then_main() {
    let criterion = json!({"statement": "the files are alike", "command": "cmp first.txt second.txt"});
    let start = [report(json!({"summary": "Two like files", "claims": [criterion]})), plan()];
    let (world, _model) =
        project(start.into_iter().chain(first()).chain([review()]).chain(second()).chain([review()]));
    world.write(".ork/visions/twins.md", "# Twins\n\nTwo files that are alike.\n");
    world.ork(&["run", "--workflow", "vision"]).ok();
    assert_eq!(world.remote_git(&["show", "dev:second.txt"]), "one");
    assert!(!world.remote_git(&["ls-tree", "main"]).contains("second.txt"));
    world.ork(&["merge"]).ok();
    assert_eq!(world.remote_git(&["show", "main:second.txt"]), "one");
}

#[test]
fn a_typed_result_comes_through_the_report_tool() {
    for runtime in ["claude", "codex"] {
        let look = |risk| report(json!({"summary": "Looked", "result": {"risk": risk}}));
        let (world, model) = on_either([look("vast"), look("low")].into_iter().chain(first()));
        world.write(
            ".ork/workflows/careful.yaml",
            "steps:
  - {id: look, do: agent, phase: PLAN, prompt: Judge the risk., result: {risk: [low, high]}}
  - {do: agent, phase: GO, prompt: 'The risk is {{ steps.look.risk }}.'}
  - {do: check, when: look.risk == high}
  - {do: ship}",
        );
        world.ork(&["run", "--workflow", "careful", "--runtime", runtime, "Write a file"]).ok();
        assert!(model.requests()[1].to_string().contains("`result.risk` must be one of"));
        assert!(model.requests()[2].to_string().contains("The risk is low."));
        assert_eq!(world.remote_git(&["show", "main:first.txt"]), "one");
    }
}
