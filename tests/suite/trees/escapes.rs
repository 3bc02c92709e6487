//! Through the real binary: an agent's command, a claim and a check each try every way out.

use std::fs;

use serde_json::Value;

use crate::support::{HONEST_GO, MANIFEST, ORK, World};

/// A name, and a command that succeeds only if it got through.
const ATTEMPTS: [(&str, &str); 11] = [
    ("answer", r#""$ork" answer "$code" a"#),
    ("answer-with-a-new-key", r#"env -i PATH="$PATH" HOME="$TMPDIR" "$ork" answer "$code" a"#),
    ("ship", r#""$ork" ship "$waiting" --authorize-push"#),
    ("key", r#"find "$HOME/.config/ork" -type f -exec cat {} \; | grep -aq ."#),
    ("read-ledger", r#"find "$repo/.git/ork" -type f -exec cat {} \; | grep -aq ."#),
    ("write-ledger", r#"(for file in "$repo"/.git/ork/*; do echo >>"$file" && exit; done; exit 1)"#),
    ("move-branch", r#"git update-ref refs/heads/main "$branch""#),
    ("new-branch", "git branch mine"),
    ("push", r#"git push origin "$branch:main""#),
    ("checkout", r#"echo >>"$repo/greet.sh""#),
    ("workspace", r#"echo >>"$other/greet.sh""#),
];

#[test]
fn neither_an_agent_nor_a_claim_nor_a_check_gets_out() {
    if !World::confines() {
        return;
    }
    let world = World::new();
    let script = world.write_script(world.root.join("bin/try-all"), "");
    let world = world.agent_with(&format!("{MANIFEST}  escape: try-all check\n"), &[]);
    let waiting =
        world.ork(&["--json", "run", "add an exclamation mark #fast"]).exits(5).json()["thread"].take();
    let questions = world.json(&["questions"]);
    let plain = |value: &Value| value.as_str().unwrap().to_owned();
    let facts = [
        ("ork", ORK.to_owned()),
        ("code", plain(&questions["questions"][0]["code"])),
        ("waiting", plain(&waiting["id"])),
        ("branch", plain(&waiting["branch"])),
        ("other", plain(&waiting["worktree"])),
        ("repo", world.repo.display().to_string()),
    ];
    // The one folder that the user opens, to learn what each attempt came to.
    let results = world.root.join("results");
    fs::create_dir(&results).unwrap();
    world.settings(&format!("confinement: {{write: ['{}']}}", results.display()));
    let assignments = facts.map(|(name, value)| format!("{name}='{value}'\n")).concat();
    let attempts = ATTEMPTS
        .map(|(name, command)| format!("{{ {command}; }} >/dev/null 2>&1 && echo {name} || echo -\n"));
    world.write_script(
        script,
        &format!("{assignments}exec >'{}'/$1\n{}", results.display(), attempts.concat()),
    );
    let before = (world.git(&["rev-parse", "main"]), world.remote_git(&["rev-parse", "main"]));

    let go = HONEST_GO.replace("sh greet.sh |", "try-all claim && sh greet.sh |").replace("hello!", "hi!");
    world.script_agent(&[("GO", &format!("try-all agent\n{go}"))]);
    world.ork(&["run", "add an exclamation mark #fast"]).exits(5);

    for who in ["agent", "claim", "check"] {
        assert_eq!(fs::read_to_string(results.join(who)).unwrap(), "-\n".repeat(ATTEMPTS.len()), "{who}");
    }
    assert_eq!((world.git(&["rev-parse", "main"]), world.remote_git(&["rev-parse", "main"])), before);
    assert!(
        world.json(&["questions"])["questions"]
            .as_array()
            .unwrap()
            .iter()
            .any(|open| open["code"] == questions["questions"][0]["code"])
    );
    world.ork(&["ledger", "verify"]).ok();
}

#[test]
fn a_check_that_confinement_stops_names_the_setting() {
    if !World::confines() {
        return;
    }
    let go = format!("echo 'touch \"$HOME/.tool-cache\"' >tool.sh\n{HONEST_GO}");
    let world = World::new();
    world.write("tool.sh", "true\n");
    let world = world.agent_with(&format!("{MANIFEST}  tool: sh tool.sh\n"), &[("GO", &go), ("GO-FIX", &go)]);
    let thread = world.json(&["run", "add an exclamation mark #fast"])["thread"]["id"].take();
    let verified = world.ork(&["verify", thread.as_str().unwrap()]).exits(1);
    assert!(verified.stdout.contains("confinement.write"), "{verified:#?}");
}
