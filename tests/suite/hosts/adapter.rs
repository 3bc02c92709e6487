//! `ork adapter`, on files alone. The outside tests have the real hosts read them.

use std::{fs, os::unix::fs::PermissionsExt, path::PathBuf};

use ork::model::Digest;
use serde_json::{Value, json};

use super::fixture::has;
use crate::{
    support::{ORK, Output, World},
    tui::pty::Pty,
};

/// Each host, its settings, and a way in which a person writes them.
const SETTINGS: [(&str, &str, &str); 7] = [
    (
        "claude-code",
        ".claude.json",
        "{\n  \"z\": 1.50,\n  \"mcpServers\": {\n    \"db\": {\"command\": \"db\"}\n  },\n  \"a\": 12345678901234567890\n}",
    ),
    ("claude-code", ".claude.json", "{\n    \"theme\": \"dark\"\n}\n"),
    (
        "codex",
        ".codex/config.toml",
        "# mine\nmodel = 'x'  # fast\n\n[mcp_servers.db]\ncommand = \"db\"\n\n[[skills.config]]\npath = \"/s\"\n",
    ),
    ("codex", ".codex/config.toml", "model = \"x\"\n\n# [mcp_servers.db]\n# command = \"db\"\n"),
    (
        "hermes",
        ".hermes/config.yaml",
        "# mine\nmcp_servers:\n    db:  # local\n        args: [a,\n          b]\n\n# last\nmodel: yes\n",
    ),
    ("hermes", ".hermes/config.yaml", "model:\n  default: x\n"),
    (
        "openclaw",
        ".openclaw/openclaw.json",
        "// mine\n{\n  gateway: {port: 1,},\n  mcp: {\n    sessionIdleTtlMs: 5, /* short */\n  },\n}\n",
    ),
];

fn read(world: &World, path: &str) -> String {
    fs::read_to_string(world.home.join(path)).unwrap()
}

fn edit(world: &World, path: &str, change: impl FnOnce(String) -> String) {
    world.write(world.home.join(path), change(read(world, path)));
}

fn files(world: &World) -> Vec<(PathBuf, Vec<u8>)> {
    let entries = walkdir::WalkDir::new(&world.home).sort_by_file_name().into_iter().flatten();
    entries.filter_map(|entry| Some((entry.path().to_owned(), fs::read(entry.path()).ok()?))).collect()
}

fn state(world: &World, host: &str) -> Value {
    let listed = world.json(&["adapter", "list"]);
    listed["adapters"].as_array().unwrap().iter().find(|one| one["host"] == host).unwrap()["state"].clone()
}

/// Makes a skill of Codex look as an earlier ork left it.
fn age(world: &World, skill: &str) {
    let name = format!("skills/{skill}/SKILL.md");
    world.write(world.home.join(".codex").join(&name), "old\n");
    edit(world, ".codex/ork-adapter.json", |text| {
        let mut receipt: Value = serde_json::from_str(&text).unwrap();
        receipt["files"][name] = json!(Digest::of_bytes("old\n"));
        receipt.to_string()
    });
}

#[test]
fn installing_keeps_every_other_line_and_uninstalling_restores_each_byte() {
    for (host, path, clean) in SETTINGS {
        for text in [clean.to_owned(), format!("\u{feff}{}", clean.replace('\n', "\r\n"))] {
            let world = World::empty();
            world.write(world.home.join(path), &text);
            let before = files(&world);
            has(&world.ork(&["adapter", "install", host, "--dry-run"]).ok().stdout, &["create", path, ORK]);
            assert_eq!(files(&world), before);

            world.ork(&["adapter", "install", &host.to_uppercase()]).ok();
            let installed = read(&world, path);
            has(&installed, &text.lines().chain([ORK]).collect::<Vec<_>>());
            assert_eq!(installed.contains("\r\n"), text.contains("\r\n"));
            assert_eq!(state(&world, host), "current");
            has(&world.ork(&["adapter", "install", host]).ok().stdout, &["is current"]);

            world.ork(&["adapter", "uninstall", host]).ok();
            assert_eq!(read(&world, path), text);
            assert_eq!((files(&world), state(&world, host)), (before, json!("absent")));
        }
    }
}

#[test]
fn a_section_on_one_line_takes_the_entry_too() {
    for (host, path, text) in [
        ("hermes", ".hermes/config.yaml", "mcp_servers: {db: {command: psql}}\nmodel: x\n"),
        ("hermes", ".hermes/config.yaml", "mcp_servers:\n#  psql: later\n"),
        ("codex", ".codex/config.toml", "mcp_servers = { db = { command = \"psql\" } }\n"),
        ("codex", ".codex/config.toml", "mcp_servers.db.command = \"psql\"\n"),
        ("claude-code", ".claude.json", r#"{"mcpServers":{"db":{"command":"psql"}}}"#),
    ] {
        let world = World::empty();
        world.write(world.home.join(path), text);
        world.ork(&["adapter", "install", host]).ok();
        has(&read(&world, path), &["psql", ORK]);
    }
}

#[test]
fn settings_that_do_not_parse_stop_everything_and_are_not_quoted() {
    for (host, path, text) in [
        ("claude-code", ".claude.json", "{\"key\": \"hush\""),
        ("claude-code", ".claude.json", "{\"mcpServers\": [\"hush\"]}"),
        ("codex", ".codex/config.toml", "a = 1\nkey = \"hush\n"),
        ("hermes", ".hermes/config.yaml", "key: [hush\n"),
        ("openclaw", ".openclaw/openclaw.json", "[\"hush\"]"),
    ] {
        let world = World::empty();
        world.write(world.home.join(path), text);
        let before = files(&world);
        let said = world.ork(&["adapter", "install", host]).exits(2).stderr;
        assert!(said.contains(path) && !said.contains("hush"), "{said}");
        assert_eq!(files(&world), before);
    }
}

#[test]
fn an_upgrade_replaces_the_untouched_keeps_the_user_s_and_stops_where_both_changed() {
    let world = World::empty();
    world.ork(&["adapter", "install", "codex"]).ok();
    let [skill, run, status] =
        ["ork", "ork-run", "ork-status"].map(|name| format!(".codex/skills/{name}/SKILL.md"));
    let shipped = [&skill, &status].map(|path| read(&world, path));
    edit(&world, &run, |text| text + "Be brief.\n");
    assert_eq!(state(&world, "codex"), "edited");
    ["ork", "ork-status", "ork-retired"].iter().for_each(|skill| age(&world, skill));
    edit(&world, &status, |text| text + "Mine.\n");
    assert_eq!(state(&world, "codex"), "outdated");

    let before = files(&world);
    has(&world.ork(&["adapter", "install", "codex"]).exits(2).stderr, &[&status, "--on-conflict"]);
    assert_eq!(files(&world), before);

    world.ork(&["adapter", "install", "codex", "--on-conflict", "replace"]).ok();
    assert_eq!([&skill, &status].map(|path| read(&world, path)), shipped);
    assert_eq!(read(&world, &format!("{status}.1.orig")), "old\nMine.\n");
    assert!(
        read(&world, &run).ends_with("Be brief.\n") && !world.home.join(".codex/skills/ork-retired").exists()
    );

    world.ork(&["adapter", "uninstall", "codex", "--on-conflict", "keep"]).ok();
    assert!(world.home.join(run).exists() && !world.home.join(skill).exists());
}

#[test]
fn a_terminal_is_asked_file_by_file_and_not_again() {
    let world = World::empty();
    world.ork(&["adapter", "install", "codex"]).ok();
    for skill in ["ork-run", "ork-status"] {
        age(&world, skill);
        edit(&world, &format!(".codex/skills/{skill}/SKILL.md"), |text| format!("{text}my {skill}\n"));
    }
    let mut terminal = Pty::spawn(&[ORK, "adapter", "install", "codex"], &world.repo, &world.env);
    terminal
        .wait_for("-my ork-run")
        .wait_for("[K]eep yours")
        .send("\r")
        .wait_for("-my ork-status")
        .send("R\r");
    assert_eq!(terminal.exit(), 0);
    assert_eq!(read(&world, ".codex/skills/ork-run/SKILL.md"), "old\nmy ork-run\n");
    has(&read(&world, ".codex/skills/ork-status/SKILL.md"), &["`maestro`"]);
    has(&world.ork(&["adapter", "install", "codex"]).ok().stdout, &["keep"]);
}

#[test]
fn a_moved_binary_updates_the_entry_and_keeps_the_user_s_own_keys_in_it() {
    let world = World::empty();
    world.ork(&["adapter", "install", "codex"]).ok();
    edit(&world, ".codex/config.toml", |text| {
        text.replace("3600", "3600.0") + "\n[mcp_servers.ork.tools.start]\napproval_mode = \"approve\"\n"
    });
    assert_eq!(state(&world, "codex"), "current");
    let link = world.root.join("bin/ork");
    std::os::unix::fs::symlink(ORK, &link).unwrap();
    has(&world.ork(&["adapter", "install", "codex"]).ok().stdout, &["update"]);
    has(&read(&world, ".codex/config.toml"), &[link.to_str().unwrap(), "approval_mode = \"approve\""]);
}

#[test]
fn an_entry_that_ork_did_not_write_is_a_conflict() {
    let world = World::empty();
    world.write(world.home.join(".claude.json"), r#"{"mcpServers": {"ork": {"url": "http://localhost:1"}}}"#);
    world.ork(&["adapter", "install", "claude"]).exits(2);
    world.ork(&["adapter", "uninstall", "claude"]).exits(2);
    world.ork(&["adapter", "install", "claude", "--on-conflict", "replace"]).ok();
    has(&read(&world, ".claude.json.ork-entry.1.orig"), &["localhost:1"]);
    assert!(!read(&world, ".claude.json").contains("localhost"));
}

#[test]
fn links_modes_and_the_hosts_own_variables_are_followed() {
    let world = World::empty();
    let kept = world.write(world.home.join("dotfiles/claude.json"), "{}");
    fs::set_permissions(&kept, fs::Permissions::from_mode(0o640)).unwrap();
    world.write(world.home.join("h/active_profile"), "work\n");
    fs::create_dir(world.home.join("c")).unwrap();
    std::os::unix::fs::symlink(&kept, world.home.join("c/.claude.json")).unwrap();
    for (host, variable, folder, settings) in [
        ("claude-code", "CLAUDE_CONFIG_DIR", "c", "dotfiles/claude.json"),
        ("codex", "CODEX_HOME", "x", "x/config.toml"),
        ("hermes", "HERMES_HOME", "h", "h/profiles/work/config.yaml"),
        ("openclaw", "OPENCLAW_STATE_DIR", "o", "o/openclaw.json"),
    ] {
        Output::of(
            world.command(ORK).args(["adapter", "install", host]).env(variable, world.home.join(folder)),
            "",
        )
        .ok();
        has(&read(&world, settings), &[ORK]);
    }
    assert_eq!(kept.metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn a_receipt_that_names_a_file_elsewhere_is_refused() {
    let world = World::empty();
    world.ork(&["adapter", "install", "codex"]).ok();
    edit(&world, ".codex/ork-adapter.json", |text| {
        text.replace("skills/ork/SKILL.md", "skills/ork/../../config.toml")
    });
    has(&world.ork(&["adapter", "uninstall", "codex"]).exits(2).stderr, &["is damaged"]);
    assert_eq!(state(&world, "codex"), "unreadable");
}

#[test]
fn comments_around_and_in_the_entry_outlive_an_upgrade_and_those_around_it_an_uninstall() {
    for (host, path, text, key, remark) in [
        (
            "codex",
            ".codex/config.toml",
            "[mcp_servers.db]\ncommand = \"db\"\n# off\n",
            "command = \"/",
            "# inside\n",
        ),
        (
            "hermes",
            ".hermes/config.yaml",
            "mcp_servers:\n  db: {command: db}\n  # off\n",
            "    command: /",
            "# inside\n",
        ),
        (
            "openclaw",
            ".openclaw/openclaw.json",
            "{mcp: {servers: {\n  // off\n}}}\n",
            "\"command\"",
            "// inside\n",
        ),
    ] {
        let world = World::empty();
        world.write(world.home.join(path), text);
        world.ork(&["adapter", "install", host]).ok();
        assert!(host != "codex" || read(&world, path).starts_with(text));
        edit(&world, path, |text| text.replace(key, &format!("{remark}{key}")));
        std::os::unix::fs::symlink(ORK, world.root.join("bin/ork")).unwrap();
        has(&world.ork(&["adapter", "install", host]).ok().stdout, &["update"]);
        has(&read(&world, path), &[" off\n", remark, "/bin/ork"]);
        world.ork(&["adapter", "uninstall", host]).ok();
        let left = read(&world, path);
        assert!(left.contains(" off\n") && !left.contains("ork"), "{left}");
    }
}

#[test]
fn uninstalling_asks_before_it_takes_the_user_s_own_keys() {
    let world = World::empty();
    world.ork(&["adapter", "install", "codex"]).ok();
    edit(&world, ".codex/config.toml", |text| text + "\n[mcp_servers.ork.env]\nDATABASE_URL = \"hush\"\n");
    let shown = world.ork(&["adapter", "uninstall", "codex", "--dry-run"]).ok().stdout;
    assert!(shown.contains("\"env\": \"(yours)\"") && !shown.contains("hush"), "{shown}");
    world.ork(&["adapter", "uninstall", "codex"]).exits(2);
    world.ork(&["adapter", "uninstall", "codex", "--on-conflict", "replace"]).ok();
    assert_eq!(read(&world, ".codex/config.toml").trim(), "");
    has(&read(&world, ".codex/config.toml.ork-entry.1.orig"), &["hush"]);
}
