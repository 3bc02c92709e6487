//! Who is credited with what, and what publishing makes of it.

use ork::checkout::{Caller, watcher};

use super::{property::at_checkout, *};

/// Returns the branch.
fn publish(world: &World, who: &str) -> String {
    let published = world.ork(&["--json", "checkout", "publish", who]).ok().json();
    published["thread"]["branch"].as_str().unwrap().to_owned()
}

#[test]
fn renames_deletions_modes_links_binary_files_and_crlf_are_published_with_their_author() {
    let world = project("");
    world.write(".gitattributes", "*.bat text eol=crlf\n");
    for (path, content) in [("old.txt", numbered(9)), ("gone.txt", "x\n".into()), ("image", "\0a\nb".into())]
    {
        world.write(path, content);
    }
    ["run.bat", "raw.txt"]
        .iter()
        .for_each(|path| drop(world.write(path, numbered(20).replace('\n', "\r\n"))));
    world.commit_and_push("Add files");
    let (a, b) = (Session::new(&world, "a", "tidy up"), Session::new(&world, "b", "other work"));
    a.shell(r"mv old.txt new.txt; rm gone.txt; chmod +x greet.sh; ln -s greet.sh link; printf '\0c' > image")
        .unwrap();
    for path in ["run.bat", "raw.txt"] {
        for (session, old) in [(&a, "line 2."), (&b, "line 15.")] {
            let call = edit_call(path, &format!("{old}\n"), &format!("{}\nmore\n", session.id));
            session.run(&call, || replace(&world, path, old, &format!("{}\r\nmore", session.id))).unwrap();
        }
    }
    assert!(b.write("image", "other").unwrap_err().contains("claude-a"));
    assert!(blame(&world, "new.txt").is_empty(), "moving a line is not writing it");
    assert!(journal(&world, "checkout.changed").iter().any(|change| change["from"] == "old.txt"));

    let look = || (world.git(&["status", "--porcelain=v2", "--branch"]), world.git(&["diff", "--binary"]));
    let (before, branch) = (look(), publish(&world, "claude-a"));
    assert_eq!(look(), before);
    let summary = world.git(&["diff", "--summary", "main", &branch]);
    let expected = [
        "delete mode 100644 gone.txt",
        "mode change 100644 => 100755 greet.sh",
        "create mode 120000 link",
        "rename old.txt => new.txt (100%)",
    ];
    assert_eq!(summary.lines().map(str::trim).collect::<Vec<_>>(), expected);
    let shown = |path: &str| world.git(&["show", &format!("{branch}:{path}")]);
    let text = numbered(20).replace("line 2.", "a\nmore");
    assert_eq!((shown("image"), shown("run.bat")), ("\0c".into(), text.trim_end().into()));
    assert_eq!(shown("raw.txt"), text.trim_end().replace('\n', "\r\n"));
}

#[test]
fn every_version_outlives_garbage_collection_and_a_stash_changes_no_credit() {
    let world = project("");
    let a = Session::new(&world, "a", "first");
    a.edit("line 10.", "draft").unwrap();
    a.edit("draft", "final").unwrap();
    world.git(&["stash"]);
    assert_eq!(blame(&world, FILE), ["me line 10."]);
    world.git(&["stash", "pop"]);
    assert_eq!(blame(&world, FILE), ["claude-a final"]);

    world.git(&["gc", "--quiet", "--prune=now"]);
    let changes = journal(&world, "checkout.changed");
    assert_eq!(
        (&changes[0]["by"], &changes[0]["after"]),
        (&json!([{"session": "claude-a"}]), &changes[1]["before"])
    );
    assert!(world.git(&["cat-file", "blob", changes[0]["after"]["id"].as_str().unwrap()]).contains("draft"));
    world.ork(&["ledger", "verify"]).ok();

    world.git(&["commit", "--quiet", "--all", "--message", "By hand"]);
    eventually("the commit has ended the region", || regions(&world).is_empty());
}

#[test]
fn a_watcher_that_was_down_catches_up_and_a_file_too_large_is_shown() {
    let world = project("");
    let a = Session::new(&world, "a", "first");
    person_saves(&world, "line 1.", "seen");
    world.kill_pool();
    eventually("it shows", || world.ork(&["checkout", "status"]).ok().stdout.contains("watcher: down"));
    replace(&world, FILE, "line 20.", "unseen");
    fs::File::create(world.repo.join("huge")).unwrap().set_len(33 << 20).unwrap();
    assert!(a.edit("line 21.", "near").unwrap_err().contains("held by the owner"));
    eventually("the watcher runs again", || status(&world)["watcher"]["running"] == true);
    let shown = world.ork(&["checkout", "status"]).ok().stdout;
    assert!(
        shown.contains("caught up on 1 changed file") && shown.contains("huge  it is over 32 MiB"),
        "{shown}"
    );

    world.write("src/deep/er/new.txt", "in a new folder\n");
    eventually("a new folder is watched", || regions(&world).len() == 3);
}

#[test]
fn a_publish_that_builds_on_another_names_them_and_changes_nothing() {
    let world = project("");
    let (a, b) = (Session::new(&world, "a", "first"), Session::new(&world, "b", "second"));
    a.edit("line 10.", "tenth").unwrap();
    let first = publish(&world, "claude-a");
    a.edit("tenth", "the tenth").expect("the session now works for its thread");
    assert_eq!(
        (publish(&world, "claude-a"), changed_on(&world, &first)),
        (first.clone(), vec!["-line 10.".into(), "+the tenth".into()])
    );
    world.ork(&["checkout", "release", "first"]).ok();
    b.edit("the tenth", "rewritten").unwrap();

    let look =
        || (world.git(&["for-each-ref", "refs/heads"]), world.json(&["thread", "list"]), blame(&world, FILE));
    let (before, refused) = (look(), world.json(&["checkout", "publish", "claude-b"]));
    assert_eq!(refused["reason"], "publish.depends");
    assert!(refused["message"].as_str().unwrap().contains("thread first in src/list.txt"), "{refused}");
    assert_eq!(look(), before);

    world
        .ork(&[
            "claims",
            "add",
            "first",
            FILE,
            "--claim",
            "it is there",
            "--verify",
            "grep -q tenth src/list.txt",
        ])
        .ok();
    world.ork(&["ship", "first", "--authorize-push"]).ok();
    assert_eq!(changed_on(&world, &publish(&world, "claude-b")), ["-the tenth", "+rewritten"]);
}

#[test]
fn a_file_that_git_ignores_or_ignored_is_not_an_agents_work() {
    let world = project("");
    world.write("src/.gitignore", "*.key\n");
    world.write("src/prod.key", "secret\n");
    world.commit_and_push("Ignore keys");
    let a = Session::new(&world, "a", "first");
    a.write("src/creds.json", "token\n").unwrap();
    let branch = publish(&world, "claude-a");
    a.shell("echo creds.json | awk 1 > src/.gitignore").unwrap();
    assert_eq!(changed_on(&world, &publish(&world, "claude-a")), ["-*.key", "+creds.json"]);
    assert_eq!(world.git(&["diff", "--name-only", "main", &branch]), "src/.gitignore");
    assert_eq!(blame(&world, "src/prod.key"), ["me secret"]);
}

#[test]
fn a_sessions_command_gets_the_credit_only_once_it_has_ended() {
    let world = project("");
    let a = Session::new(&world, "a", "first");
    let seen_meanwhile = || {
        replace(&world, FILE, "line 10.", "generated");
        assert_eq!(blame(&world, FILE), ["nobody-1 generated"]);
    };
    let generate = || call("Bash", json!({"command": "./generate src/list.txt"}));
    a.run(&generate(), seen_meanwhile).unwrap();
    // The person interrupts this one, of which no hook tells.
    a.hook("PreToolUse", &generate()).unwrap();
    replace(&world, FILE, "line 30.", "mine");
    a.hook("UserPromptSubmit", &json!({"prompt": "never mind"})).unwrap();
    assert_eq!(blame(&world, FILE), ["claude-a generated", "nobody-2 mine"]);
    assert!(world.ork(&["checkout", "publish", "claude-a"]).exits(5).stderr.contains("release nobody-2"));
    world.ork(&["checkout", "publish", "nobody-2", "--into", "claude-a"]).ok();
    assert_eq!(changed_on(&world, "ork/first"), ["-line 10.", "+generated", "-line 30.", "+mine"]);
}

#[test]
fn a_save_during_a_build_is_nobodys_and_what_only_a_program_writes_is_the_builders() {
    let world = project("");
    let a = Session::new(&world, "a", "first");
    a.write("src/own.js", "f(a,b)\n").unwrap();
    let meanwhile = || {
        replace(&world, FILE, "line 30.", "mine");
        // By renaming, so that the watcher cannot see the file empty.
        let formatted = world.write(world.root.join("formatted"), "f(a, b);\n");
        fs::rename(formatted, world.repo.join("src/own.js")).unwrap();
        world.write("src/deps.lock", "locked\n");
        world.write("src/scratch.o", "left over\n");
    };
    a.run(&call("Bash", json!({"command": "make"})), meanwhile).unwrap();
    assert!(blame(&world, FILE)[0].starts_with("nobody-"));
    let blamed = ["src/own.js", "src/deps.lock"].map(|path| blame(&world, path).concat());
    assert_eq!(blamed, ["claude-a f(a, b);", "claude-a locked"]);
    a.shell("rm src/scratch.o").unwrap();
    let unclaimed = status(&world)["unclaimed"].to_string();
    assert!(unclaimed.contains("src/list.txt:30") && !unclaimed.contains("scratch.o"), "{unclaimed}");
}

#[test]
fn a_deleted_repository_is_watched_no_longer() {
    let world = project("");
    at_checkout(&world, |checkout| {
        let prompt = json!({"hook_event_name": "UserPromptSubmit", "session_id": "a"});
        checkout.hook(&Caller::Session("claude".into()), &prompt, &|_| None);
        assert!(watcher::is_wanted(&checkout));
        fs::remove_dir_all(&world.repo).unwrap();
        assert!(!watcher::is_wanted(&checkout));
    });
}
