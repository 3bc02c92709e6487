//! Whole threads in the shared checkout, with a scripted agent that has no hooks.

use super::*;

/// A GO that replaces a line of `FILE`, and claims so.
pub fn go(old: &str, new: &str) -> String {
    let claim = json!({"statement": "it is there", "file": FILE, "command": format!("grep -q {new} {FILE}"), "criterion": 1});
    format!("sed -i 's/^{old}$/{new}/' {FILE}\necho '{}'", json!({"summary": "Edited", "claims": [claim]}))
}

/// Runs a #Fast thread until it waits.
pub fn run(world: &World, name: &str, steps: &[(&str, &str)]) -> Value {
    world.script_agent(steps);
    world.ork(&["--json", "run", name, "--shared", "--mode", "fast"]).exits(5).json()
}

pub fn question(world: &World, thread: &str) -> Value {
    let all = world.json(&["questions"])["questions"].take();
    all.as_array()
        .unwrap()
        .iter()
        .find(|one| one["thread_name"] == thread)
        .unwrap_or_else(|| panic!("{all:#}"))
        .clone()
}

/// Someone else pushes an edit of `FILE`.
fn push_from_elsewhere(world: &World, old: &str, new: &str) {
    world.git(&["clone", "--quiet", "../remote.git", "../other"]);
    replace(world, &format!("../other/{FILE}"), old, new);
    world.git(&["-C", "../other", "commit", "--quiet", "--all", "--message", "Elsewhere"]);
    world.git(&["-C", "../other", "push", "--quiet"]);
}

#[test]
fn a_thread_ships_alone_and_everyone_elses_work_stays_uncommitted() {
    let world = project("");
    replace(&world, FILE, "line 30.", "mine");
    world.write("notes.txt", "untracked\n");
    world.write("greet.sh", "echo staged\n");
    world.git(&["add", "greet.sh"]);
    let first =
        run(&world, "first", &[("GO", &format!("echo new > src/new.txt\n{}", go("line 10.", "FIRST")))]);
    assert_eq!(first["thread"]["worktree"], json!(world.repo));
    run(&world, "second", &[("GO", &go("line 20.", "SECOND"))]);
    assert_eq!(changed_on(&world, "ork/second"), ["-line 20.", "+SECOND"]);
    push_from_elsewhere(&world, "line 1.\n", "remote\nlines\n");

    world.ork(&["ship", "first", "--authorize-push"]).ok();
    let shipped = numbered(40).replace("line 10.", "FIRST").replace("line 1.", "remote\nlines");
    assert_eq!(world.remote_git(&["show", &format!("main:{FILE}")]), shipped.trim_end());
    assert_eq!(world.git(&["rev-parse", "HEAD"]), world.remote_git(&["rev-parse", "main"]));
    assert_eq!(read(&world, FILE), shipped.replace("line 20.", "SECOND").replace("line 30.", "mine"));
    assert_eq!(world.git(&["status", "--short"]), "M  greet.sh\n M src/list.txt\n?? notes.txt");
    assert_eq!(blame(&world, FILE), ["second SECOND", "me mine"]);

    world.ork(&["thread", "drop", "second"]).ok();
    eventually("its regions have ended", || {
        !regions(&world).iter().any(|region| region.starts_with("second"))
    });
    assert_eq!(blame(&world, FILE), ["second SECOND", "me mine"]);
    world.ork(&["checkout", "release", "second", "--undo"]).ok();
    assert_eq!(read(&world, FILE), shipped.replace("line 30.", "mine"));
    eventually("the pool has exited", || world.pool().is_none());
}

#[test]
fn auto_runs_to_the_remote_with_the_hooks_on_its_own_lines_and_with_git_closed() {
    let world = project("");
    world.write_script(".git/hooks/pre-commit", "! grep -q mine src/list.txt && ! grep -q TODO src/list.txt");
    replace(&world, FILE, "line 30.", "mine");
    let trespass =
        "for file in .git/planted top-level orkastery.yaml; do (echo x >> $file) 2>/dev/null; done";
    let trespass = if World::confines() { trespass } else { "" };
    world.script_agent(&[
        ("GO", &format!("{trespass}\n{}", go("line 10.", "DONE-TODO").replace("-q DONE-TODO", "-q DONE"))),
        ("GO-FIX", &go("DONE-TODO", "DONE")),
    ]);
    assert_eq!(
        world.ork(&["--json", "run", "edit #Auto", "--shared"]).ok().json()["thread"]["state"],
        "done"
    );
    assert_eq!(
        world.remote_git(&["show", &format!("main:{FILE}")]),
        numbered(40).replace("line 10.", "DONE").trim_end()
    );
    assert_eq!(world.git(&["status", "--short"]), " M src/list.txt");
    assert!(!world.repo.join(".git/planted").exists());
}

#[test]
fn a_conflict_with_the_remote_goes_to_the_agent_and_spares_the_persons_lines() {
    let world = project("");
    replace(&world, FILE, "line 30.", "mine");
    let resolve = format!("sed -i '/^[<=>]/d; /^theirs$/d' {FILE}\n{}", go("OURS", "OURS-theirs"));
    run(&world, "first", &[("GO", &go("line 10.", "OURS")), ("GO-FIX", &resolve)]);
    push_from_elsewhere(&world, "line 10.", "theirs");
    world.ork(&["ship", "first", "--authorize-push"]).exits(5);
    world.ork(&["ship", "first", "--authorize-push"]).ok();
    let shipped = numbered(40).replace("line 10.", "OURS-theirs");
    assert_eq!(world.remote_git(&["show", &format!("main:{FILE}")]), shipped.trim_end());
    assert_eq!(read(&world, FILE), shipped.replace("line 30.", "mine"));
}

#[test]
fn a_change_that_may_be_the_persons_is_nobodys_until_they_answer() {
    let world = project("");
    world.ork(&["thread", "new", "first", "--shared", "--mode", "fast"]).ok();
    person_saves(&world, "line 30.", "mine");
    world.script_agent(&[("GO", &format!("echo doubtful > src/other.txt\n{}", go("line 10.", "FIRST")))]);
    world.ork(&["thread", "resume", "first"]).exits(5);
    assert_eq!(status(&world)["unclaimed"][0]["suspects"], json!(["the owner", "thread first"]));
    assert!(
        blame(&world, "src/other.txt")[0].starts_with("nobody-")
            && changed_on(&world, "ork/first").is_empty()
    );

    for question in world.json(&["questions"])["questions"].as_array().unwrap() {
        let is_ours = question["text"] == "Did first change src/list.txt:10?";
        world.ork(&["answer", question["code"].as_str().unwrap(), if is_ours { "a" } else { "b" }]).ok();
    }
    world.ork(&["thread", "wait", "first"]).exits(5);
    assert_eq!(changed_on(&world, "ork/first"), ["-line 10.", "+FIRST"]);
    assert_eq!(blame(&world, "src/other.txt"), ["me doubtful"]);
}

#[test]
fn a_thread_that_builds_on_another_stops_and_goes_on_once_that_has_shipped() {
    let world = project("");
    run(&world, "first", &[("GO", &go("line 10.", "FIRST"))]);
    world.script_agent(&[("GO:1", &go("FIRST", "FIRST-SECOND")), ("GO", "exit 1"), ("GO-FIX", "exit 1")]);
    assert_eq!(world.json(&["run", "second", "--shared", "--mode", "fast"])["reason"], "publish.depends");
    let asked = question(&world, "second");
    assert_eq!(asked["text"], "thread second builds on the unshipped work of thread first in src/list.txt");
    world.ork(&["ship", "first", "--authorize-push"]).ok();
    world.ork(&["thread", "resume", "second"]).exits(5);
    assert_eq!(changed_on(&world, "ork/second"), ["-FIRST", "+FIRST-SECOND"]);

    world.git(&["switch", "--quiet", "--create", "other"]);
    assert_eq!(world.json(&["run", "third", "--shared"])["reason"], "tree.blocked");
}

#[test]
fn a_ship_keeps_the_remotes_lines_through_an_edit_in_flight_and_a_crash() {
    let world = project("");
    run(&world, "first", &[("GO", &go("line 10.", "FIRST"))]);
    push_from_elsewhere(&world, "line 1.", "remote");
    let (a, unended) = (Session::new(&world, "a", "other work"), edit_call(FILE, "line 30.", "session"));
    a.hook("PreToolUse", &unended).unwrap();
    replace(&world, FILE, "line 30.", "session");
    world.kill_pool();
    let mut ship = world.command(ORK);
    Output::of(
        ship.args(["ship", "first", "--authorize-push"]).env("FAILPOINTS", "checkout::moved=panic"),
        "",
    );
    assert!(read(&world, ".git/ork/pool.log").contains("checkout::moved"), "the pool was killed there");
    world.ork(&["ship", "first"]).ok();
    assert_eq!(blame(&world, FILE), ["claude-a session"]);
    let all =
        numbered(40).replace("line 1.", "remote").replace("line 10.", "FIRST").replace("line 30.", "session");
    assert_eq!(read(&world, FILE), all);
}

#[test]
fn a_checkout_whose_work_is_stashed_is_clean_after_a_ship() {
    let world = project("");
    run(&world, "first", &[("GO", &go("line 10.", "FIRST"))]);
    Session::new(&world, "a", "other work").edit("line 30.", "session").unwrap();
    world.git(&["stash"]);
    world.ork(&["ship", "first", "--authorize-push"]).ok();
    assert_eq!(world.git(&["status", "--short"]), "");
    assert!(read(&world, FILE).contains("FIRST"), "a stash discards nothing");
    world.git(&["stash", "pop"]);
    assert_eq!(blame(&world, FILE), ["claude-a session"]);
}

#[test]
fn work_that_is_quickly_set_aside_is_not_discarded() {
    for set_aside in [
        format!("echo mine >>{FILE}; git stash -q"),
        format!("git stash -q -- {FILE}; touch other; git stash -qu"),
        "git switch -qc wip; git commit -qam wip; git switch -q main".to_owned(),
    ] {
        let world = project("");
        run(&world, "first", &[("GO", &go("line 10.", "FIRST"))]);
        Output::of(world.command("sh").args(["-ec", &set_aside]), "").ok();
        world.ork(&["verify", "first"]).ok();
        assert_eq!(changed_on(&world, "ork/first"), ["-line 10.", "+FIRST"], "{set_aside}");
    }
}

#[test]
fn what_the_person_discards_after_it_was_verified_does_not_land() {
    let world = project("");
    let extras = format!("echo new > src/new.txt; sed -i 's/^line 20.$/UNWANTED/' {FILE}");
    run(&world, "first", &[("GO", &format!("{extras}\n{}", go("line 10.", "FIRST")))]);
    replace(&world, FILE, "UNWANTED", "line 20.");
    fs::remove_file(world.repo.join("src/new.txt")).unwrap();

    world.ork(&["answer", question(&world, "first")["code"].as_str().unwrap(), "a"]).ok();
    world.ork(&["thread", "wait", "first"]).exits(5);
    assert_eq!(changed_on(&world, "ork/first"), ["-line 10.", "+FIRST"]);
    assert_eq!(blame(&world, FILE), ["first FIRST"]);
    world.ork(&["ship", "first", "--authorize-push"]).ok();
    assert_eq!(read(&world, FILE), numbered(40).replace("line 10.", "FIRST"));
    assert_eq!(world.git(&["status", "--short"]), "");
}
