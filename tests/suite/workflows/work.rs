//! The phased build.

use super::*;
use crate::conduct::{events, prompted, shown};

const PLAN: &str = "---\r\nowner: me\r\n---\r\n# Two files\r\n\r\nWrite alpha, and then beta.\r\n";
const NAMES_ITS_PART: &str = r#"name=$(echo "$prompt" | sed -n '/^<part>/{n;p;}')"#;

fn project(steps: &[(&str, &str)]) -> World {
    let go = format!("{NAMES_ITS_PART}\n{WRITES_ITS_NAME}");
    let world = World::new().agent(&[steps, &[("PLAN", &plan(&["alpha", "beta"])), ("GO", &go)]].concat());
    world.write(world.root.join("plan.md"), PLAN);
    world
}

fn build(world: &World) -> crate::support::Output {
    world.ork(&["run", "--workflow", "work", "../plan.md"])
}

#[test]
fn each_slice_is_verified_before_the_next_sees_the_plan_and_its_result() {
    let world = project(&[]);
    let ran = build(&world).ok();
    assert!(ran.stderr.contains("part 2 of 2: beta"), "{ran:?}");
    assert_eq!(shipped_files(&world, "main"), ["alpha.txt", "beta.txt"]);
    assert_eq!(prompted(&world, "two-files"), ["PLAN", "GO", "GO", "CHECK"]);
    let claims: Vec<_> = events(&world, "two-files", "verified")
        .iter()
        .map(|verified| verified["claims"].as_array().unwrap().len())
        .collect();
    assert_eq!(claims, [1, 2, 2]);
    let second =
        std::fs::read_to_string(events(&world, "two-files", "prompted")[2]["file"].as_str().unwrap());
    let second = second.unwrap();
    for expected in ["Write alpha, and then beta.", "1. alpha\n2. beta", "- Wrote alpha", "part 2 of 2"] {
        assert!(second.contains(expected), "{expected} is not in:\n{second}");
    }
}

#[test]
fn a_slice_that_cannot_be_fixed_halts_the_run_and_resume_goes_on_from_there() {
    let lie = r#"echo no > alpha.txt; echo '{"summary": "Done", "claims": [{"statement": "alpha is there", "command": "grep -qx alpha alpha.txt"}]}'"#;
    let mend = format!("name=alpha\n{WRITES_ITS_NAME}");
    let world = project(&[("GO:1", lie), ("GO-FIX:4", &mend), ("GO-FIX", lie)]);
    assert!(build(&world).exits(1).stderr.contains("alpha is there"));
    let thread = shown(&world, "two-files");
    assert_eq!((&thread["state"], &thread["part"]), (&json!("blocked"), &json!([1, 2])));
    assert_eq!(prompted(&world, "two-files"), ["PLAN", "GO", "GO-FIX", "GO-FIX", "GO-FIX"]);
    assert!(shipped_files(&world, "main").is_empty());

    world.ork(&["thread", "resume", "two-files"]).ok();
    assert_eq!(prompted(&world, "two-files")[5..], ["GO-FIX", "GO", "CHECK"]);
    assert_eq!(shipped_files(&world, "main"), ["alpha.txt", "beta.txt"]);
}

#[test]
fn a_slice_cannot_ride_on_an_earlier_ones_work_or_proof() {
    let idle = r#"echo '{"summary": "Nothing left to do"}'"#;
    let unproven = format!("echo beta > beta.txt; {idle}");
    let honest = format!("name=beta\n{WRITES_ITS_NAME}");
    let world = project(&[("GO:2", idle), ("GO-FIX:1", &unproven), ("GO-FIX:2", &honest)]);
    let said = build(&world).ok().stderr;
    assert!(said.contains("has changed nothing") && said.contains("no claim of its own"), "{said}");
}

fn claims(statement: &str, command: &str) -> String {
    reports(&json!({"summary": "Done", "claims": [{"statement": statement, "command": command}]}))
}

#[test]
fn a_slice_can_neither_undo_nor_borrow_an_earlier_ones_proof() {
    let undoes =
        format!("rm alpha.txt; echo beta > beta.txt\n{}", claims("alpha is there", "grep -q beta beta.txt"));
    let borrows = format!("echo junk > beta.txt\n{}", claims("beta is there", "grep -q alph alpha.txt"));
    for (second, reason) in [(undoes, "claims.failed"), (borrows, "claims.empty")] {
        let world = project(&[("GO:2", &second), ("GO-FIX", r#"echo '{"summary": "No"}'"#)]);
        build(&world).exits(1);
        assert_eq!(shown(&world, "two-files")["reason"], reason);
    }
}

#[test]
fn slices_may_share_a_test_command_or_only_refactor() {
    let extends = format!(
        "{NAMES_ITS_PART}\necho $name > $name.txt; echo \"grep -q $name $name.txt\" >> test.sh\n{}",
        claims("the tests pass", "sh -e test.sh")
    );
    let tidies = r#"echo '# tidy' >> greet.sh; echo '{"summary": "Tidied"}'"#;
    let refactor = json!({"summary": "s", "tasks": [{"title": "a", "kind": "preserve"}, {"title": "b", "kind": "preserve"}]});
    for steps in [&[("GO", extends.as_str())][..], &[("GO", tidies), ("PLAN", &reports(&refactor))]] {
        let world = project(steps);
        build(&world).ok();
        assert_eq!(prompted(&world, "two-files"), ["PLAN", "GO", "GO", "CHECK"]);
    }
}

#[test]
fn an_unusable_breakdown_halts_with_its_cause() {
    let cycle = json!({"summary": "s", "tasks": [
        {"title": "a", "after": ["c"]}, {"title": "b", "after": ["a"]}, {"title": "c", "after": ["b"]}]});
    for (breakdown, cause) in [
        (plan(&["a", "b", "c", "d", "e"]), "the plan has 5 tasks, and at most 4 are allowed"),
        (plan(&[]), "at least one of `tasks`"),
        (plan(&["a", "a"]), "two tasks are called \"a\""),
        (reports(&cycle), "these tasks wait for one another: a → c → b → a"),
    ] {
        let world = project(&[("PLAN", &breakdown)]);
        let refusal = world.ork(&["--json", "run", "--workflow", "work", "Write two files"]).exits(1).json();
        assert_eq!(refusal["reason"], "report.invalid");
        assert!(refusal["message"].as_str().unwrap().contains(cause), "{refusal}");
        assert!(!prompted(&world, "write-two-files").contains(&"GO".into()));
    }
}

#[test]
fn a_missing_file_and_an_oversized_plan_open_no_thread() {
    let world = project(&[]);
    world.write(world.root.join("huge.md"), "step\n".repeat(60_000));
    for (argument, cause) in [("plan.md", "there is no file plan.md"), ("../huge.md", "over 256 KiB")] {
        assert!(world.ork(&["run", "--workflow", "work", argument]).exits(2).stderr.contains(cause));
    }
    assert!(threads(&world).is_empty());
}

#[test]
fn shipping_past_unbuilt_slices_needs_the_owners_word() {
    let asks =
        reports(&json!({"questions": [{"title": "t", "text": "Go on?", "why": "w", "recommended": "a",
        "options": [{"label": "Yes", "consequence": "c"}, {"label": "No", "consequence": "c"}]}]}));
    let world = project(&[("GO:2", &asks)]);
    build(&world).exits(5);
    assert!(world.ork(&["ship", "two-files"]).exits(5).stderr.contains("left steps of its workflow undone"));
    assert!(shipped_files(&world, "main").is_empty());
}
