//! `ork accounts`, `ork setup` and the caps, with a script in the place of the runtime's login.

use super::*;

/// Has the three commands of Claude Code that accounts use. A folder is logged in once it has the file `login`.
fn with_claude() -> World {
    let world = World::new();
    let script = r#"case "$*" in
*--version*) echo '2.1.358 (Claude Code)' ;;
*"auth status"*) [ -e "$CLAUDE_CONFIG_DIR/login" ] || { echo '{"loggedIn": false, "authMethod": "none"}'; exit 1; }
  echo '{"loggedIn": true, "authMethod": "claude.ai", "apiProvider": "firstParty"}' ;;
*) exit 1 ;;
esac"#;
    world.write_script(world.root.join("bin/claude"), script);
    world
}

#[test]
fn an_account_is_added_only_once_it_is_logged_in_and_removing_it_keeps_the_login() {
    let world = with_claude();
    world.settings("# mine\r\ntheme: dark\r\n");
    let settings = || std::fs::read_to_string(world.home.join(".config/ork/settings.yaml")).unwrap();
    let before = settings();
    let add = ["accounts", "add", "work", "--runtime", "claude", "--dir", "../work", "--json"];
    assert_eq!(world.ork(&add).exits(1).json()["reason"], "runtime.auth-missing");
    assert!(!world.root.join("work").exists() && settings() == before);

    let login = world.write(world.root.join("work/login"), "");
    world.ork(&add).ok();
    let listed = world.json(&["accounts", "list"])["accounts"].take();
    assert_eq!(
        (&listed[0]["id"], &listed[0]["state"], &listed[0]["used"]),
        (&"work".into(), &"ready".into(), &Value::Null)
    );
    assert_eq!(listed.as_array().unwrap().len(), 1);
    let checked = world.ork(&["doctor"]).ok().stdout;
    assert!(checked.contains("account work"), "{checked}");
    world.ork(&["accounts", "add", "odd", "--runtime", "claude", "--dir=~/odd"]).exits(2);
    world.ork(&["accounts", "add", "twin", "--runtime", "claude", "--dir", "../work"]).exits(2);

    world.ork(&["accounts", "remove", "work"]).ok();
    assert!(login.exists());
    assert_eq!(settings(), before);
}

#[test]
fn paid_billing_needs_both_caps_and_a_reserve_is_a_share() {
    let world = World::new();
    for (settings, code) in [
        ("billing: {paid: true}", 2),
        ("billing: {paid: true, per_thread: 5, per_day: 0}", 2),
        ("billing: {paid: true, per_thread: 5, per_day: 20.5}", 0),
        ("reserve: 20", 2),
        ("reserve: 20%", 0),
        ("reserve: 0.2", 0),
    ] {
        world.settings(settings);
        assert_eq!(world.ork(&["thread", "list"]).code, code, "{settings}");
    }
}

#[test]
fn setup_writes_each_blocks_choice_and_keeps_the_rest_of_the_manifest() {
    let world = World::new();
    let own =
        "# Ours.\nverify:\n  test: make test  # slow\nruntime: {model: sonnet}\n\n# The end.\nparallel: 2\n";
    let file = world.write("orkastery.yaml", own);
    world.ork(&["setup", "--mode", "classic", "--block", "plan", "--model", "opus", "--effort", "max"]).ok();
    world.ork(&["setup", "--fallback", "codex:gpt-5.5", "--reviewer", "codex"]).ok();
    world.ork(&["setup", "--mode", "fast", "--block", "plan", "--model", "opus"]).exits(2);
    world.ork(&["setup", "--runtime", "acp"]).exits(2);

    let shown = world.ork(&["setup", "--show"]).ok().stdout;
    let line = |label: &str| shown.lines().find_map(|line| line.strip_prefix(label)).unwrap().trim();
    assert_eq!(line("classic plan"), "claude opus max, then codex gpt-5.5");
    assert_eq!(line("auto build"), "claude sonnet, then codex gpt-5.5");
    assert_eq!(line("reviewer"), "codex");
    let written = std::fs::read_to_string(file).unwrap();
    assert!(
        own.lines().filter(|line| !line.starts_with("runtime")).all(|line| written.contains(line)),
        "{written}"
    );
}
