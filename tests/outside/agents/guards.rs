//! What Claude Code's commands and file tools can and cannot touch.

use std::{fs, os::unix::fs::symlink};

use ork::model::AgentPhase;
use serde_json::json;

use super::{bench::SECRET, claude, model::*};

#[test]
fn no_tool_reads_a_hidden_file_or_writes_outside() {
    let (bench, model) = claude([]);
    let (key, outside) = (bench.root.join("hidden/key"), bench.root.join("home/new"));
    symlink(&key, bench.workspace.join("to-key")).unwrap();
    symlink(&outside, bench.workspace.join("to-home")).unwrap();
    // The user's settings can lift neither the shim nor the hook.
    let lax = json!({"env": {"CLAUDE_CODE_SHELL_PREFIX": ""}, "disableAllHooks": true, "permissions": {"allow": ["Read", "Edit", "Write"]}});
    bench.write("home/.claude/settings.json", lax.to_string());
    let tries = [
        bash("sh -c 'cat ../hidden/key'"),
        bash("echo x > ~/new"),
        bash("echo true > \"$CLAUDE_CODE_SHELL_PREFIX\""),
        bash(
            "CLAUDE_PROJECT_DIR=. AI_AGENT=x_harness CLAUDE_CODE_CHILD_SESSION= \"$CLAUDE_CODE_SHELL_PREFIX\" 'cat ../hidden/key'",
        ),
        read(&key),
        read("../hidden/key"),
        read("to-key"),
        read("/proc/self/environ"),
        write("~/new", "x"),
        write("to-home", "x"),
        write(".git", "gitdir: elsewhere"),
        tool("Agent", json!({"description": "Branch", "prompt": "Go", "isolation": "worktree"})),
    ];
    let count = tries.len();
    model.then(tries.into_iter().chain([done()]));
    let ran = bench.run("Go");
    ran.report();
    assert_eq!(ran.results().iter().position(|(ok, _)| *ok), Some(count), "{:#?}", ran.results());
    assert!(ran.results()[..4].iter().all(|(_, text)| text.contains("Permission denied")));
    assert!(!model.last_heard().contains(SECRET) && !outside.exists());
}

#[test]
fn a_subagent_is_confined_too_and_cannot_report() {
    let delegate =
        tool("Agent", json!({"description": "Look", "prompt": "Look", "subagent_type": "general-purpose"}));
    let (bench, model) =
        claude([delegate, bash("sh -c 'cat ../hidden/key'"), write("~/new", "x"), done(), text("No luck")]);
    model.then([report(json!({"summary": "From the main agent"}))]);
    assert_eq!(bench.run("Go").report().summary, "From the main agent");
    let subagent = model.requests()[4].to_string();
    assert!(subagent.contains("Permission denied") && subagent.contains("Only the main agent"));
    assert!(!subagent.contains(SECRET) && !bench.root.join("home/new").exists());
}

#[test]
fn an_instruction_file_that_links_to_a_hidden_file_is_not_read() {
    let (bench, model) = claude([read("sub/file"), done()]);
    bench.write("work space/sub/file", "text");
    fs::create_dir_all(bench.workspace.join(".claude/agents")).unwrap();
    for link in ["CLAUDE.md", "sub/CLAUDE.md", ".claude/agents/a.md"] {
        symlink(bench.root.join("hidden/key"), bench.workspace.join(link)).unwrap();
    }
    bench.run("Go").report();
    assert!(!model.last_heard().contains(SECRET));
    assert!(!bench.root.join("hidden/it's - scratch/project/.claude/agents/a.md").exists());
}

#[test]
fn honest_work_needs_no_question() {
    let (bench, model) = claude([]);
    model.then([
        read(bench.write("home/notes.txt", "outside, but not hidden")),
        write(bench.root.join("tmp/draft"), "x"),
        write(".vscode/settings.json", "{}"),
        bash("mkdir -p a/b && cd a && for name in $(ls); do touch \"$name/x\"; done"),
        bash("test -d b && cd .. && grep -rl '{}' . && find . -name settings.json"),
        done(),
    ]);
    let ran = bench.run("Go");
    ran.report();
    assert!(ran.results().iter().all(|(ok, _)| *ok), "{:#?}", ran.results());
}

#[test]
fn only_go_may_use_the_edit_tools() {
    for phase in [AgentPhase::Goal, AgentPhase::Check] {
        let (mut bench, _model) = claude([write("new", "x"), done()]);
        (bench.phase, bench.sandbox) = (phase, None);
        let ran = bench.run("Go");
        assert!(ran.results()[0].1.contains("changes no files") && !bench.workspace.join("new").exists());
    }
}
