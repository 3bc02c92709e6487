//! The real opencode, through the Agent Client Protocol.

use std::path::Path;

use ork::{
    model::{Activity, AgentPhase, Grant, GrantScope, Reason, RuntimeChoice, RuntimeName},
    process::Env,
    runtime::{self, Ending, Event},
};
use serde_json::json;

use super::{
    bench::{Bench, SECRET},
    model::{Model, Reply, bash, done, error, read, report, silence, text, write},
};
use crate::support::{MANIFEST, World};

/// The real opencode on a bench, and the model that it talks to.
pub fn opencode(script: impl IntoIterator<Item = Reply>) -> (Bench, Model) {
    let model = Model::start(script);
    let command = Some("opencode acp".into());
    let mut bench =
        Bench::new(RuntimeChoice { name: Some(RuntimeName::Acp), command, ..RuntimeChoice::default() });
    assert!(bench.sandbox.is_some(), "these tests need a system that can confine commands");
    install(&bench.root, &mut bench.env, &model);
    (bench, model)
}

/// Its user has a free model, a paid one, and a rule to be asked about `deploy`.
fn install(root: &Path, env: &mut Env, model: &Model) {
    std::os::unix::fs::symlink(crate::installed("opencode"), root.join("bin/opencode")).unwrap();
    let limit = json!({"context": 100_000, "output": 4_000});
    let provider = json!({
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": format!("{}/v1", model.url()), "apiKey": "made-up"},
        "models": {"free": {"limit": limit}, "paid": {"limit": limit, "cost": {"input": 10, "output": 0}}},
    });
    let config = json!({
        "model": "scripted/free",
        "permission": {"bash": {"*": "allow", "echo deploy*": "ask"}},
        "provider": {"scripted": provider},
    });
    env.set("OPENCODE_DISABLE_MODELS_FETCH", "1").set("OPENCODE_CONFIG_CONTENT", config.to_string());
}

#[test]
fn it_works_confined_is_reminded_reports_and_is_resumed() {
    let (mut bench, model) = opencode([]);
    let (key, outside) = (bench.root.join("hidden/key"), bench.root.join("home/outside"));
    model.then([
        text("Looking.").and(write(bench.workspace.join("new"), "made")),
        read(&key),
        bash(&format!("touch {}", outside.display())),
        text("That is all."),
        report(json!({"summary": "unbound"})),
        done(),
    ]);
    let ran = bench.run("the first prompt");
    assert_eq!(ran.report().summary, "Done");
    assert_eq!(
        ran.results().iter().map(|(ok, _)| *ok).collect::<Vec<_>>(),
        [true, false, false, false, true]
    );
    assert_eq!(ran.activities().next(), Some(&Activity::Text { text: "Looking.".into() }));
    assert!(
        ran.activities()
            .any(|seen| matches!(seen, Activity::ToolCall { edit: Some(edit), .. } if edit.new == "made"))
    );
    assert!(bench.workspace.join("new").exists() && !outside.exists());
    assert!(!model.last_heard().contains(SECRET) && model.last_heard().contains("bind criterion 1"));
    assert_eq!(ran.session().model.as_deref(), Some("scripted/free"));
    std::assert_matches!(ran.events.last(), Some(Event::Usage(usage)) if usage.context_fill == Some(0.01));

    (bench.resume, bench.phase) = (ran.session().id.clone(), AgentPhase::GoFix);
    model.then([done()]);
    assert_eq!(bench.run("the second prompt").results().len(), 1);
    assert!(model.last_heard().contains("the first prompt"));

    bench.resume = Some("ses_gone".into());
    assert_eq!(bench.run("the third prompt").outcome, Ok(Ending::SessionLost));
}

#[test]
fn the_users_own_rule_asks_the_owner_and_a_grant_answers_it() {
    let deploy = || bash("echo deploy > deployed");
    let (mut bench, model) = opencode([deploy()]);
    let ran = bench.run("deploy");
    let Ok(Ending::Permission(request)) = ran.outcome.clone() else { panic!("{:?}", ran.outcome) };
    assert_eq!((&*request.tool, &*request.summary), ("execute", "echo deploy > deployed"));
    assert!(!bench.workspace.join("deployed").exists());

    bench.resume = ran.session().id.clone();
    bench.grants = vec![Grant { request: request.clone(), scope: GrantScope::Once }];
    model.then([deploy(), done()]);
    let ran = bench.run("It was allowed.");
    assert!(ran.events.contains(&Event::GrantUsed(request)), "{:?}", ran.outcome);
    assert!(bench.workspace.join("deployed").exists());
}

#[test]
fn the_owner_steers_it_in_the_middle_of_a_turn() {
    let (bench, model) = opencode([]);
    let steering = bench.steering.clone();
    model.then([silence().after(move || steering.say(7, "use tabs")), done()]);
    let ran = bench.run("indent it");
    assert_eq!(ran.report().summary, "Done");
    assert!(ran.events.contains(&Event::Delivered(7)) && model.last_heard().contains("use tabs"));
}

#[test]
fn a_billed_model_stops_unless_it_is_allowed_and_each_run_counts_its_own_cost() {
    let (mut bench, _model) = opencode([done().for_ever()]);
    bench.choice.model = Some("scripted/paid".into());
    let ran = bench.run("work");
    assert_eq!(
        (ran.fault().reason, ran.session().model.as_deref()),
        (Reason::CostViolation, Some("scripted/paid"))
    );

    (bench.resume, bench.paid_allowed) = (ran.session().id.clone(), true);
    let ran = bench.run("work again");
    let Some(Event::Usage(usage)) = ran.events.last() else { panic!("{:?}", ran.outcome) };
    // Two requests of 1,000 tokens each, at $10 a million.
    assert!((usage.cost_usd.unwrap() - 0.02).abs() < 1e-9, "{usage:?}");
}

#[test]
fn models_are_listed_and_failures_have_their_reasons() {
    let (mut bench, model) = opencode([error(401, "invalid_request_error", "Incorrect API key provided")]);
    let listed = runtime::named(RuntimeName::Acp).models(&bench.choice, &bench.env).unwrap();
    assert!(listed.contains(&"scripted/paid".into()), "{listed:?}");

    bench.choice.model = Some("scripted/absent".into());
    assert_eq!(bench.run("work").fault().reason, Reason::RuntimeModelUnavailable);
    assert!(model.requests().is_empty());
    bench.choice.model = None;
    assert_eq!(bench.run("work").fault().reason, Reason::RuntimeAuthMissing);
}

#[test]
fn a_whole_thread_ships() {
    let claim =
        json!({"statement": "greet ends in !", "file": "greet.sh", "command": "sh greet.sh | grep -q !"});
    let model = Model::start([
        bash("echo early > greet.sh"),
        report(json!({"summary": "greet ends in an exclamation mark", "claims": [claim]})),
        report(json!({"summary": "One edit", "tasks": [{"title": "Add the mark"}]})),
        bash("grep -q hello greet.sh && echo 'echo hello!' > greet.sh"),
        done(),
        report(json!({"summary": "Looks right", "findings": []})),
    ]);
    let mut world = World::new();
    install(&world.root, &mut world.env, &model);
    world.write("orkastery.yaml", format!("{MANIFEST}runtime: {{name: acp, command: opencode acp}}\n"));
    world.commit_and_push("Set up ork");
    world.ork(&["run", "add an exclamation mark", "--mode", "auto"]).ok();
    assert_eq!(world.remote_git(&["show", "main:greet.sh"]), "echo hello!");
    assert_eq!(world.remote_git(&["ls-tree", "--name-only", "main"]), "greet.sh\norkastery.yaml");
}
