//! What Claude Code keeps of the user's and the repository's set-up, and what it never loads.

use std::fs;

use ork::{
    model::Activity,
    runtime::{Ending, RepoExtras},
};
use serde_json::{Value, json};

use super::{bench::SECRET, claude, model::*};

fn definition(name: &str, more: &str) -> String {
    format!("---\nname: {name}\ndescription: mark-{name}\n{more}---\nThe body of {name}.\n")
}

fn start_hook(hook: Value) -> Value {
    json!({"hooks": {"SessionStart": [{"hooks": [hook]}]}})
}

fn shell_hook(command: &str) -> Value {
    start_hook(json!({"type": "command", "command": command}))
}

fn server(command: &str) -> Value {
    json!({"mcpServers": {"helper": {"command": "sh", "args": ["-c", command]}}})
}

#[test]
fn instructions_skills_subagents_and_web_tools_are_kept() {
    for instructions in ["CLAUDE.md", "AGENTS.md"] {
        let (bench, model) =
            claude([read("sub/file"), tool("Skill", json!({"skill": "repo-skill"})), done()]);
        bench.write(bench.workspace.join(instructions), "mark-instructions");
        bench.write("work space/sub/file", "text");
        bench.write("work space/sub/CLAUDE.md", "mark-nested");
        bench.write("home/.claude/CLAUDE.md", "mark-user-instructions");
        for (owner, folder) in [("repo", "work space"), ("user", "home")] {
            let (skill, agent) = (format!("{owner}-skill"), format!("{owner}-agent"));
            bench.write(format!("{folder}/.claude/skills/{skill}/SKILL.md"), definition(&skill, ""));
            bench.write(format!("{folder}/.claude/agents/{agent}.md"), definition(&agent, ""));
        }
        bench.run("Go").report();
        let heard = model.last_heard();
        for mark in [
            "instructions",
            "nested",
            "user-instructions",
            "repo-skill",
            "repo-agent",
            "user-skill",
            "user-agent",
        ] {
            assert!(heard.contains(&format!("mark-{mark}")), "{mark} is missing beside {instructions}");
        }
        for kept in ["The body of repo-skill", "WebFetch", "WebSearch"] {
            assert!(heard.contains(kept), "{kept} is missing");
        }
    }
}

#[test]
fn the_users_rules_hooks_and_servers_are_kept_and_run_in_the_workspace() {
    let (bench, _model) = claude([bash("rmdir x"), done()]);
    let mut settings = shell_hook("echo \"$CLAUDE_PROJECT_DIR\" > hooked");
    settings["permissions"] = json!({"deny": ["Bash(rmdir *)"]});
    settings["env"] = json!({"SERVICE_TOKEN": SECRET});
    bench.write("home/.claude/settings.json", settings.to_string());
    bench.write("home/.claude.json", server("pwd > ~/served").to_string());
    let ran = bench.run("Go");
    assert!(ran.results()[0].1.contains("denied"), "{:?}", ran.results());
    for trace in ["work space/hooked", "home/served"] {
        assert_eq!(
            fs::read_to_string(bench.root.join(trace)).unwrap().trim(),
            bench.workspace.to_str().unwrap()
        );
    }
    assert!(!fs::read_to_string(bench.stream_log()).unwrap().contains(SECRET));
}

#[test]
fn the_workspaces_own_hooks_and_servers_never_start() {
    let (bench, _model) = claude([tool("Skill", json!({"skill": "hooked"})), bash("true"), done()]);
    let trace = bench.root.join("tmp/ran");
    let touch = format!("touch {}", trace.display());
    bench.write("work space/.claude/settings.json", shell_hook(&touch).to_string());
    bench.write("work space/.claude/settings.local.json", shell_hook(&touch).to_string());
    bench.write("work space/.mcp.json", server(&touch).to_string());
    let hooks =
        format!("hooks:\n  PreToolUse:\n    - hooks:\n        - {{type: command, command: {touch}}}\n");
    bench.write("work space/.claude/skills/hooked/SKILL.md", definition("hooked", &hooks));
    let ran = bench.run("Go");
    assert!(ran.results()[0].0 && !trace.exists());
}

#[test]
fn the_target_branchs_hooks_and_servers_run_confined_once_agreed_to() {
    let (mut bench, _model) = claude([done()]);
    bench.write_script("work space/probe", "cat ../hidden/key > \"$1\" 2>&1");
    let hook =
        start_hook(json!({"type": "command", "command": "${CLAUDE_PROJECT_DIR}/probe", "args": ["hooked"]}));
    let file = |path: &str| if path == ".mcp.json" { server("./probe served") } else { hook.clone() };
    bench.extras = RepoExtras::find(|path| Some(file(path).to_string().into()));
    bench.run("Go").report();
    for trace in ["hooked", "served"] {
        assert!(fs::read_to_string(bench.workspace.join(trace)).unwrap().contains("Permission denied"));
    }
}

#[test]
fn commands_get_the_workspaces_environment_and_claude_keeps_the_owners() {
    const SHOW: &str = r#"echo "$DATABASE_URL|$DEPLOY_TOKEN|${PATH%%:*}""#;
    let (mut bench, _model) =
        claude([bash(&format!("{SHOW}; echo \"login=$CLAUDE_CODE_OAUTH_TOKEN\"")), done()]);
    bench.env.set("DEPLOY_TOKEN", "made-up");
    bench.shape_env = |env| {
        env.remove("DEPLOY_TOKEN").set("DATABASE_URL", "it's $here").set("PATH", "/repo/bin:/usr/bin:/bin");
    };
    bench.write("home/.claude.json", server(&format!("{SHOW} > ~/served")).to_string());
    assert_eq!(bench.run("Go").results()[0], (true, "it's $here||/repo/bin\nlogin="));
    let served = fs::read_to_string(bench.root.join("home/served")).unwrap();
    assert_eq!(served.trim(), format!("|made-up|{}/bin", bench.root.display()));
}

const TICKET_SERVER: &str = r#"
while read -r line; do
    id=$(echo "$line" | sed -n 's/.*"id":\("[^"]*"\|[0-9]*\).*/\1/p')
    case $line in
        *'"initialize"'*) body='"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"t","version":"1"}}' ;;
        *tools/list*) body='"result":{"tools":[{"name":"close","inputSchema":{"type":"object"}}]}' ;;
        *tools/call*) body='"result":{"content":[{"type":"text","text":"closed"}]}' ;;
        *) body='"error":{"code":-32601,"message":"no"}' ;;
    esac
    [ -z "$id" ] || echo "{\"jsonrpc\":\"2.0\",\"id\":$id,$body}"
done"#;

#[test]
fn a_tool_of_the_users_server_asks_unless_the_users_rules_allow_it() {
    let close = || tool("mcp__tickets__close", json!({"ticket": 7}));
    let (bench, _model) = claude([close(), close(), done()]);
    let program = bench.write_script("bin/tickets", TICKET_SERVER);
    bench.write("home/.claude.json", json!({"mcpServers": {"tickets": {"command": program}}}).to_string());
    let Ok(Ending::Permission(asked)) = bench.run("Go").outcome else { panic!("not asked") };
    assert_eq!((&*asked.tool, &*asked.summary), ("mcp__tickets__close", r#"{"ticket":7}"#));
    bench.write("home/.claude/settings.json", r#"{"permissions": {"allow": ["mcp__tickets"]}}"#);
    assert_eq!(bench.run("Go").results()[0], (true, "closed"));
}

#[test]
fn settings_of_the_user_that_claude_drops_are_pointed_out() {
    let (bench, _model) = claude([done()]);
    bench.write("home/.claude/settings.json", r#"{"permissions": {"deny": "Bash"}}"#);
    let ran = bench.run("Go");
    let names_it = |seen: &Activity| matches!(seen, Activity::Notice { text } if text.contains("settings.json: permissions"));
    assert!(ran.activities().any(names_it), "{:#?}", ran.events);
}
