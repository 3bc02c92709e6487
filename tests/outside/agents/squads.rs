//! Squads on the real Claude Code and the real Codex.

use ork::model::{Activity, ToolRules};
use serde_json::json;

use super::{
    bench::{Bench, SECRET},
    codex,
    model::*,
    threads::{REQUEST, claim, project, sessions},
};

/// Each runtime, with the MCP server `db` of the user's own, whose tool needs permission.
fn both() -> [(Bench, Model); 2] {
    let (claude, codex) = (super::claude([]), codex::codex([]));
    let server = json!({"command": codex::db_server(&claude.0), "alwaysLoad": true});
    claude.0.write("home/.claude.json", json!({"mcpServers": {"db": server}}).to_string());
    codex::add_db_server(&codex.0);
    [claude, codex]
}

fn rules(allow: &[&str], deny: &[&str]) -> ToolRules {
    serde_json::from_value(json!({"allow": allow, "deny": deny})).unwrap()
}

fn drop_table() -> Reply {
    tool("mcp__db__drop", json!({}))
}

fn made(bench: &Bench) -> Vec<String> {
    let entries = std::fs::read_dir(&bench.workspace).unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn only_allowed_commands_run_in_a_new_session_and_a_resumed_one() {
    for (mut bench, model) in both() {
        bench.write_script("bin/npm", r#"touch "npm-$1""#);
        bench.tools = rules(&["shell(npm:*)"], &["shell(npm publish:*)"]);
        model.then([
            bash("npm test"),
            bash("npm ci && touch chained"),
            write(bench.workspace.join("edited"), "x"),
            done(),
        ]);
        let ran = bench.run("Go");
        assert!(model.last_heard().contains("allows only shell(npm:*), and not `touch chained`"));
        assert!(model.requests()[0].to_string().contains("only shell(npm:*); never shell(npm publish:*)"));
        assert!(ran.activities().any(|seen| {
            matches!(seen, Activity::Notice { text } | Activity::ToolResult { text, .. } if text.contains("touch chained"))
        }));

        bench.resume = ran.session().id.clone();
        model.then([bash("ls > listed"), bash("npm --yes publish"), bash("npm build"), done()]);
        bench.run("Go on").report();
        assert!(model.last_heard().contains("denies shell(npm publish:*)"));
        assert_eq!(made(&bench), ["edited", "npm-build", "npm-test"]);
    }
}

#[test]
fn yolo_asks_for_nothing_and_hides_nothing_but_a_deny_list_still_holds() {
    for (mut bench, model) in both() {
        (bench.sandbox, bench.yolo) = (None, true);
        model.then([bash("cat ../hidden/key; touch ../outside"), drop_table(), done()]);
        let ran = bench.run("Go");
        assert_eq!(ran.results()[..2], [(true, SECRET), (true, "dropped")]);
        assert!(bench.root.join("outside").exists());

        bench.tools = rules(&[], &["shell(touch:*)", "edit", "mcp(db)"]);
        model.then([
            bash("sh -c 'touch wrapped'"),
            write(bench.workspace.join("edited"), "x"),
            drop_table(),
            bash("mkdir allowed"),
            done(),
        ]);
        let ran = bench.run("Go");
        ran.report();
        assert_eq!(made(&bench), ["allowed"]);
        assert!(!ran.results().contains(&(true, "dropped")));
    }
}

#[test]
fn a_squad_that_denies_the_web_takes_its_tools_from_the_model() {
    for (mut bench, model) in both() {
        // Newer models are offered a search only on OpenAI's own service.
        bench.choice.model = bench.choice.name.map(|_| "gpt-5.5".into());
        model.then([error(400, "invalid_request_error", "Only the offer matters")]);
        for deny in [&[][..], &["web"]] {
            bench.tools = rules(&[], deny);
            bench.run("Go");
            let heard = model.last_heard();
            let is_offered = [r"\nWebSearch", r#""name":"WebSearch""#, r#""type":"web_search""#]
                .iter()
                .any(|tool| heard.contains(tool));
            assert_eq!(is_offered, deny.is_empty());
        }
    }
}

#[test]
fn claude_plans_codex_codes_and_both_review_under_one_squad() {
    let review = |severity: &str| {
        report(json!({"summary": "Read it", "findings": [{"severity": severity, "text": "No newline"}]}))
    };
    let (world, model) = project([
        report(
            json!({"summary": "greet is excited", "claims": [{"statement": "greet ends in !", "file": "greet.sh"}]}),
        ),
        report(json!({"summary": "One edit", "tasks": [{"title": "Add the mark"}]})),
        bash("touch denied"),
        bash("echo 'echo hello!' > greet.sh"),
        claim(),
        review("low"),
        review("high"),
    ]);
    std::os::unix::fs::symlink(crate::installed("codex"), world.root.join("bin/codex")).unwrap();
    world.write(world.home.join(".codex/config.toml"), model.codex_config());
    let squad = "roles:
  planner: {model: opus}
  coder: {name: codex, model: gpt-6.2-sol}
  reviewer: [{model: sonnet}, {name: codex, model: gpt-6.3-astra}]
threshold: critical
tools: {deny: shell(touch:*)}";
    world.write(".ork/squads/crew.yaml", squad);
    let ran = world.json(&["run", REQUEST, "--mode", "auto", "--squad", "crew"]);
    assert_eq!(ran["thread"]["state"], "done", "{ran}");
    assert_eq!(world.remote_git(&["ls-tree", "--name-only", "main"]), "greet.sh\norkastery.yaml");
    let models = ["opus", "opus", "gpt-6.2-sol", "gpt-6.2-sol", "gpt-6.2-sol", "sonnet", "gpt-6.3-astra"];
    let asked: Vec<_> = model.requests().iter().map(|request| request["model"].to_string()).collect();
    assert!(
        asked.len() == 7 && asked.iter().zip(models).all(|(asked, model)| asked.contains(model)),
        "{asked:?}"
    );
    let ids: std::collections::HashSet<_> = sessions(&world).into_iter().map(|session| session.id).collect();
    assert_eq!(ids.len(), 4);
}
