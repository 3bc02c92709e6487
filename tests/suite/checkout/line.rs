//! Stopping the line.

use super::{
    threads::{go, run},
    *,
};

#[test]
fn the_author_whose_edits_alone_fail_owns_the_fix_and_the_others_wait() {
    let world = project("verify:\n  sound: '! grep -q BROKEN src/list.txt # a remark'");
    let (a, b) = (Session::new(&world, "a", "first"), Session::new(&world, "b", "second"));
    a.edit("line 10.", "fine").unwrap();
    b.edit("line 20.", "BROKEN").unwrap();
    assert_eq!(world.json(&["checkout", "check", "false"])["reason"], "verify.no-verdict");
    let stopped = world.json(&["checkout", "check", "--reporter", "claude-a"]);
    assert_eq!((&stopped["reason"], &stopped["owner"]), (&json!("line.stopped"), &json!("session claude-b")));
    assert!(a.edit("line 1.", "more").unwrap_err().contains("session claude-b owns the fix"));

    world.script_agent(&[("GO", &go("line 30.", "THIRD"))]);
    world.ork(&["run", "third", "--shared", "--mode", "fast", "--detach"]).ok();
    eventually("the thread is held", || {
        world.json(&["thread", "show", "third"])["thread"]["state"] == "held"
    });
    b.edit("BROKEN", "mended").unwrap();
    world.ork(&["checkout", "check"]).ok();
    world.ork(&["thread", "wait", "third"]).exits(5);
    assert_eq!(changed_on(&world, "ork/third"), ["-line 30.", "+THIRD"]);
    a.edit("line 1.", "more").unwrap();
}

#[test]
fn the_reporter_owns_an_unclear_fix_and_the_owner_can_override() {
    let world = project("");
    let (a, b) = (Session::new(&world, "a", "first"), Session::new(&world, "b", "second"));
    a.edit("line 10.", "TWICE").unwrap();
    b.edit("line 20.", "TWICE").unwrap();
    let at_most_once = "test $(grep -c TWICE src/list.txt) -lt 2";
    world.ork(&["checkout", "check", at_most_once, "--reporter", "claude-a"]).exits(1);
    assert_eq!(status(&world)["line"]["owner"], "claude-a");
    b.edit("line 30.", "more").unwrap_err();
    let as_agent =
        Output::of(world.command(ORK).args(["checkout", "release", "--line"]).env("CLAUDECODE", "1"), "");
    assert!(as_agent.exits(1).stderr.contains("only the owner"));
    world.ork(&["checkout", "release", "--line"]).ok();
    b.edit("line 30.", "more").unwrap();
}

#[test]
fn a_thread_that_breaks_the_manifests_command_gets_a_round_to_fix_it() {
    let world = project("shared: {check: '! grep BROKEN src/list.txt'}");
    let fix = format!(
        "case $prompt in *'everyone waits for your fix'*) ;; *) exit 1 ;; esac\n{}",
        go("BROKEN", "MENDED")
    );
    run(&world, "first", &[("GO", &go("line 10.", "BROKEN")), ("GO-FIX", &fix)]);
    assert_eq!(changed_on(&world, "ork/first"), ["-line 10.", "+MENDED"]);
    assert_eq!((journal(&world, "checkout.stopped").len(), &status(&world)["line"]), (1, &Value::Null));
}

#[test]
fn a_workflows_command_that_fails_by_anothers_edits_waits_for_their_fix() {
    let world = project("");
    let generate = "! grep -q BROKEN src/list.txt && echo made > src/made.txt";
    let steps = format!("steps: [{{do: run, command: '{generate}'}}, {{do: ship, approve: true}}]");
    world.write(".ork/workflows/generate.yaml", steps);
    world.commit_and_push("Add a workflow");
    let a = Session::new(&world, "a", "first");
    a.edit("line 10.", "BROKEN").unwrap();
    world.ork(&["run", "made", "--shared", "--workflow", "generate", "--detach"]).ok();
    eventually("the thread is held", || world.json(&["thread", "show", "made"])["thread"]["state"] == "held");
    assert_eq!(status(&world)["line"]["owner"], "claude-a");
    a.edit("BROKEN", "mended").unwrap();
    world.ork(&["checkout", "release", "--line"]).ok();
    eventually("its file is published", || changed_on(&world, "ork/made") == ["+made"]);
}
