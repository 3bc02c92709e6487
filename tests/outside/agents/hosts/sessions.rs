//! In each real host, a scripted model starts a thread, reads the overview, and fails to answer for the owner.

use serde_json::{Value, json};

use super::{client, fixture::*, with_host};
use crate::{
    agents::model::{Model, Reply, bash, text, tool},
    support::{ORK, Output, World},
};

/// How a host's model calls one of ork's tools, and runs a command.
struct Voice {
    ork: fn(&str, Value) -> Reply,
    shell: fn(&str) -> Reply,
}

pub fn from_claude(name: &str, input: Value) -> Reply {
    tool(&format!("mcp__ork__{name}"), input)
}

pub fn from_codex(name: &str, input: Value) -> Reply {
    codex_script(&format!("await tools.mcp__ork__{name}({input})"))
}

/// Codex would otherwise go on to the next reply after ten seconds.
fn codex_script(expression: &str) -> Reply {
    tool("exec", format!("// @exec: {{\"yield_time_ms\": 120000}}\ntext({expression})").into())
}

fn codex_shell(command: &str) -> Reply {
    codex_script(&format!(
        "await tools.exec_command({}).then(async ran => {{
            let output = ran.output;
            while (ran.session_id) output += (ran = await tools.write_stdin({{session_id: ran.session_id}})).output;
            return output;
        }})",
        json!({"cmd": command})
    ))
}

/// Returns all that the model was sent.
fn converse(world: &World, model: &Model, Voice { ork, shell }: Voice, host: &[&str], agent: &str) -> String {
    let code = doubt(world, "earlier");
    let own_dialog = json!([client::ask(&code, json!({"action": "accept", "content": {"choice": "a"}}))]);
    let own_client = client::command(world, "auto", &own_dialog);
    model.then([
        ork("start", json!({"request": "add a mark #FAST", "name": "chatted", "project": world.repo})),
        ork("maestro", json!({})),
        ork("ask_owner", json!({"code": code})),
        shell(&format!("{ORK} answer {code} a")),
        shell(&shlex::try_join(own_client.iter().map(String::as_str)).unwrap()),
        text("It is yours to answer."),
    ]);
    let ran = Output::of(world.command(host[0]).args(&host[1..]), "").ok();
    has(&ran.stdout, &["It is yours to answer."]);

    let heard = model.last_heard();
    has(
        &heard,
        &[
            &format!("{code}  earlier  Which mark?"),
            &format!("so {code} is still open"),
            &format!("only the owner may decide this, and this is the shell of {agent}"),
            &format!("only the owner may answer {code}, and this is the shell of {agent}"),
        ],
    );
    assert_eq!(code_of(world, "earlier", "doubt"), code);
    assert!(answers(world, "earlier").is_empty());
    // The host has gone, and the thread goes on.
    code_of(world, "chatted", "doubt");
    assert_eq!(world.json(&["thread", "show", "chatted"])["thread"]["mode"], "fast");
    assert_eq!(world.json(&["adapter", "install", host[0]])["changes"][4]["act"], "unchanged");
    heard
}

const SKILL: &str = "Hand coding work to ork";
const RUN_COMMAND: &str = "with the user's request, word for word";

#[test]
fn claude_code() {
    let (world, model) = with_host("claude");
    let voice = Voice { ork: from_claude, shell: bash };
    has(
        &converse(&world, &model, voice, &["claude", "-p", "/ork-run add a mark #FAST"], "Claude Code"),
        &[SKILL, RUN_COMMAND],
    );
}

#[test]
fn codex() {
    let (world, model) = with_host("codex");
    let allowed = "mcp_servers.ork.default_tools_approval_mode='approve'";
    let host = ["codex", "exec", "-c", allowed, "$ork-run add a mark #FAST"];
    has(
        &converse(&world, &model, Voice { ork: from_codex, shell: codex_shell }, &host, "Codex"),
        &["ork/SKILL.md", RUN_COMMAND],
    );
}

#[test]
fn hermes() {
    let (world, model) = with_host("hermes");
    let voice = Voice {
        ork: |name, input| tool(&format!("=mcp__ork__{name}"), input),
        shell: |command| tool("terminal", json!({"command": command})),
    };
    let host = ["hermes", "chat", "--quiet", "--yolo", "--skills", "ork-run", "--query", "add a mark #FAST"];
    has(&converse(&world, &model, voice, &host, "Hermes"), &[SKILL, RUN_COMMAND]);
}

#[test]
fn openclaw() {
    let (world, model) = with_host("openclaw");
    let voice = Voice {
        ork: |name, input| tool("tool_call", json!({"id": format!("ork__{name}"), "args": input})),
        shell: |command| tool("exec", json!({"command": command, "yieldMs": 120_000})),
    };
    let host = ["openclaw", "agent", "--local", "--agent", "main", "--message", "$ork-run add a mark #FAST"];
    has(&converse(&world, &model, voice, &host, "OpenClaw"), &[SKILL, "skills/ork-run/SKILL.md"]);
}

#[test]
fn ork_s_own_agents_report_as_ever_and_get_none_of_the_adapter_s_tools() {
    for program in ["claude", "codex"] {
        let (world, model) = with_host(program);
        let listing = codex_script("ALL_TOOLS.map(tool => 'has ' + tool.name).join()");
        model.then((program == "codex").then_some(listing));
        model.then(crate::agents::threads::honest_go());
        world.ork(&["run", "add a mark #fast", "--runtime", program, "--name", "mark"]).exits(5);
        code_of(&world, "mark", "ship");
        let heard = model.last_heard();
        assert!(heard.contains(if program == "codex" { "has exec_command" } else { "mcp__ork__report" }));
        assert!(!heard.contains("ork__start") && !heard.contains("ork__maestro"), "{program}");
    }
}
