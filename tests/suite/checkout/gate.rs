//! What the gate denies, what it lets through, and the arbiter.

use super::*;

#[test]
fn an_edit_within_the_margin_of_a_moving_region_is_denied_until_its_release() {
    let world = project("");
    let (a, b) = (Session::new(&world, "a", "rename the tenth"), Session::new(&world, "b", "other work"));
    a.edit("line 10.", "tenth").unwrap();
    let why = b.edit("line 13.", "near").unwrap_err();
    assert!(why.contains("src/list.txt:10 is held by session claude-a, for: rename the tenth"), "{why}");
    b.edit("line 14.", "far").unwrap();
    b.edit("line 1.", "one\ntwo\nthree").unwrap();
    assert_eq!(regions(&world), ["claude-b 1-3", "claude-a 12-12", "claude-b 16-16"]);
    assert!(b.edit("line 7.", "near").unwrap_err().contains("src/list.txt:12 "));
    assert!(b.write(FILE, &numbered(40)).unwrap_err().contains("claude-a"), "a stale write would undo it");

    person_saves(&world, "line 9.", "mine");
    a.edit("tenth", "still mine").unwrap();
    assert!(a.edit("mine", "taken").unwrap_err().contains("held by the owner"));
    world.ork(&["checkout", "release", "claude-a"]).ok();
    b.edit("line 13.", "near").unwrap();
    assert_eq!(journal(&world, "checkout.denied").len(), 4);
}

#[test]
fn a_region_lapses_when_its_holder_is_idle_and_the_pool_then_ends() {
    let world = project("shared: {idle: 1s}");
    Session::new(&world, "a", "first").edit("line 10.", "tenth").unwrap();
    eventually("the region has lapsed", || regions(&world).is_empty());
    Session::new(&world, "b", "second").edit("line 11.", "near").unwrap();
    eventually("the pool has exited", || world.pool().is_none());
    assert_eq!(blame(&world, FILE), ["claude-a tenth", "claude-b near"]);
}

#[test]
fn commands_that_would_wipe_others_work_are_refused() {
    let world = project("");
    let (a, b) = (Session::new(&world, "a", "first"), Session::new(&world, "b", "second"));
    b.shell("git stash").expect("there is nobody's work to wipe");
    a.edit("line 10.", "tenth").unwrap();
    for command in [
        "git stash",
        "cd src && git checkout -- .",
        "git reset --hard",
        "git commit -am all",
        "rm -r src",
        "echo > src/list.txt",
        "mv src/*.txt /tmp",
    ] {
        assert!(b.shell(command).is_err(), "{command}");
    }
    assert!(b.write(".git/config", "").unwrap_err().contains("`.git` is closed"));
    let patch = call(
        "apply_patch",
        json!({"command": format!("*** Begin Patch\n*** Delete File: {FILE}\n*** End Patch")}),
    );
    assert!(b.hook("PreToolUse", &patch).unwrap_err().contains("claude-a"));
    b.shell("git stash list; git diff > /dev/null; echo new > src/new.txt").unwrap();
    assert_eq!(
        (blame(&world, FILE), blame(&world, "src/new.txt")),
        (vec!["claude-a tenth".into()], vec!["claude-b new".into()])
    );
}

#[test]
fn a_gate_that_cannot_decide_denies() {
    let world = project("");
    let reply = Output::of(world.command(ORK).args(["__gate", "claude"]).arg(&world.repo), "{").ok().json();
    assert!(denial(&reply).unwrap_err().contains("failed: its input is too long, or is not JSON"));
    let stale = Session::new(&world, "a", "first").hook("PreToolUse", &edit_call(FILE, "no such line", "x"));
    assert!(stale.unwrap_err().contains("read the file again"));
}

#[test]
fn only_an_arbiters_plain_allow_lifts_a_denial() {
    let world = project("");
    let arbiter = world.root.join("bin/arbiter");
    let set_up = |timeout: &str| {
        let shared = format!(
            "{{arbiter: {{name: command, command: '{}'}}, arbiter_timeout: {timeout}}}",
            arbiter.display()
        );
        world.write("orkastery.yaml", format!("shared: {shared}\n"));
        world.git(&["commit", "--quiet", "--message", "Add an arbiter", "orkastery.yaml"]);
    };
    let (a, b) = (Session::new(&world, "a", "rename the tenth"), Session::new(&world, "b", "fix a typo"));
    a.edit("line 10.", "tenth").unwrap();
    let allow = r#"echo '{"summary": "allow: unrelated"}'"#;
    set_up("1s");
    world.write_script(&arbiter, &format!("sleep 600; {allow}"));
    b.edit("line 11.", "near").unwrap_err();
    set_up("2m");
    for reply in [
        r#"echo '{"summary": "deny: the same"}'"#,
        r#"echo '{"summary": "I allow it"}'"#,
        &format!("{allow}; exit 1"),
    ] {
        world.write_script(&arbiter, reply);
        assert!(b.edit("line 11.", "near").unwrap_err().contains("is held by"), "{reply}");
    }
    let knows_both = r#"case "$(cat)" in *"rename the tenth"*"fix a typo"*"+near"*) ;; *) exit 1 ;; esac"#;
    world.write_script(&arbiter, &format!("{knows_both}\n{allow}"));
    b.edit("line 11.", "near").unwrap();
    let verdicts = journal(&world, "checkout.arbitrated");
    assert_eq!(
        verdicts.iter().map(|one| one["allowed"] == true).collect::<Vec<_>>(),
        [false, false, false, false, true]
    );
    assert_eq!(verdicts[0]["why"], "the arbiter did not reply in time");
}

#[test]
fn the_hooks_go_in_and_out_beside_the_users_own_settings() {
    let world = project("");
    let own = json!({"model": "opus", "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say done"}]}]}});
    let (claude, codex) = (".claude/settings.local.json", ".codex/hooks.json");
    world.write(claude, format!("\u{feff}{own:#}\r\n"));
    world.write(codex, "{broken");
    assert!(world.ork(&["checkout", "hooks"]).exits(2).stderr.contains(codex));
    assert!(!read(&world, claude).contains("__gate"));
    fs::remove_file(world.repo.join(codex)).unwrap();

    world.ork(&["checkout", "hooks"]).ok();
    assert_eq!(world.json(&["checkout", "hooks"])["changed"], json!([]));
    assert!(status(&world)["hooks"] == true && !world.git(&["status", "--short"]).contains(".codex"));
    world.ork(&["checkout", "hooks", "--remove"]).ok();
    assert_eq!(serde_json::from_str::<Value>(&read(&world, claude)).unwrap(), own);
    assert!(!world.repo.join(codex).exists());
}
