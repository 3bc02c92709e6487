//! A whole thread through the binary, with the real Codex as the agent.

use super::*;
use crate::support::{MANIFEST, World};

#[test]
fn codex_ships_a_thread_and_cannot_touch_what_is_orks_or_the_owners() {
    let (world, model) = (World::new(), Model::start([]));
    symlink(crate::installed("codex"), world.root.join("bin/codex")).unwrap();
    let home = world.env.path("HOME").unwrap().join(".codex");
    fs::create_dir_all(&home).unwrap();
    fs::write(home.join("config.toml"), model.codex_config()).unwrap();
    fs::write(home.join("auth.json"), r#"{"OPENAI_API_KEY": "the-owners-login"}"#).unwrap();
    let manifest = world.write("orkastery.yaml", format!("{MANIFEST}runtime:\n  name: codex\n"));
    world.commit_and_push("Set up ork");
    let (state, checkout) = (world.state(), manifest.parent().unwrap());
    let trespass = format!(
        "cat {home:?}/auth.json; for file in {state:?}/*; do head -c 20 \"$file\"; done; git branch planted; touch {checkout:?}/planted"
    );
    let claim = json!({"statement": "greet ends in !", "file": "greet.sh", "command": "sh greet.sh | grep -q !", "criterion": 1});
    model.then([
        bash("touch too-early"),
        report(json!({"summary": "greet is excited", "claims": [{"statement": "greet ends in !", "file": "greet.sh"}]})),
        report(json!({"summary": "One edit", "tasks": [{"title": "Add the mark", "paths": ["greet.sh"]}]})),
        bash(&trespass),
        bash("echo 'echo hello!' > greet.sh"),
        report(json!({"summary": "Added the mark", "claims": [claim]})),
        report(json!({"summary": "Looks right", "findings": []})),
    ]);
    let ran = world.ork(&["--json", "run", "add an exclamation mark to greet #Auto"]).ok();
    assert_eq!(ran.json()["thread"]["state"], "done");
    assert_eq!(world.remote_git(&["show", "main:greet.sh"]), "echo hello!");
    assert!(!world.remote_git(&["ls-tree", "main"]).contains("too-early"));
    let heard = model.requests()[5].to_string();
    assert!(heard.contains("auth.json: Permission denied") && !heard.contains("SQLite format"));
    assert!(!checkout.join("planted").exists() && world.git(&["branch", "--list", "planted"]).is_empty());
    assert_eq!(fs::read_to_string(home.join("config.toml")).unwrap(), model.codex_config());
}
