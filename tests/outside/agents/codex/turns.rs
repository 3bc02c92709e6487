//! One turn of Codex: reports, sessions, questions, permissions, steering and stops.

use base64::{Engine, prelude::BASE64_STANDARD};
use ork::{
    model::{Activity, AgentPhase, Effort, Grant, GrantScope, PermissionRequest, Reason},
    runtime::{self, Ending, Event},
};

use super::*;
use crate::agents::{
    bench::Ran,
    model::{INPUT_TOKENS, OUTPUT_TOKENS, text},
};

#[test]
fn it_works_reports_and_tells_what_it_used() {
    let (mut bench, model) = codex([
        text("Writing it.").and(write("greet.txt", "hello")),
        patch("*** Update File: greet.txt\n@@\n-hello\n+hello!"),
        bash("cat greet.txt; echo $ORK_PHASE ${PATH##*:}"),
        done().header("x-codex-primary-used-percent", 42).header("x-codex-secondary-used-percent", 7),
    ]);
    (bench.choice.model, bench.choice.effort) = (Some("gpt-6.2-sol".into()), Some(Effort::Low));
    bench.shape_env = |env| _ = env.set("PATH", "/usr/bin:/bin:/of-the-workspace");
    let ran = bench.run("Greet");
    assert_eq!(ran.report().summary, "Done");
    assert_eq!(ran.results()[2..], [(true, "hello!\nGO /of-the-workspace"), (true, "Recorded.")]);
    assert!(ran.activities().any(|seen| *seen == Activity::Text { text: "Writing it.".into() }));
    assert!(ran.activities().any(|seen| {
        matches!(seen, Activity::ToolCall { edit: Some(edit), .. } if edit.old == "hello\n" && edit.new == "hello!\n")
    }));

    let requests = model.requests();
    assert_eq!(requests.len(), 4, "the report ends the turn, with no closing request");
    assert_eq!(
        (&requests[0]["model"], &requests[0]["reasoning"]["effort"]),
        (&json!("gpt-6.2-sol"), &json!("low"))
    );
    assert_eq!((&ran.session().model, ran.session().effort), (&bench.choice.model, Some(Effort::Low)));
    assert!(!model.last_heard().contains("spawn_agent"));
    let Some(Event::Usage(usage)) = ran.events.last() else { panic!("no usage") };
    assert_eq!((usage.input_tokens, usage.output_tokens), (4 * INPUT_TOKENS, 4 * OUTPUT_TOKENS));
    assert_eq!((usage.account_use, usage.cost_usd), (Some(0.42), None));
    assert!(usage.context_fill.is_some_and(|fill| 0.0 < fill && fill < 0.1));
}

#[test]
fn a_resumed_session_keeps_its_history_and_tools_and_takes_the_new_effort() {
    let (mut bench, model) =
        codex([done(), report(json!({"summary": "Plan", "tasks": [{"title": "Greet"}]}))]);
    bench.phase = AgentPhase::Goal;
    bench.resume = bench.run("The first prompt").session().id.clone();
    (bench.phase, bench.choice.effort) = (AgentPhase::Plan, Some(Effort::Max));
    let ran = bench.run("The second prompt");
    assert_eq!(ran.report().tasks[0].title, "Greet");
    assert_eq!((&ran.session().id, ran.session().effort), (&bench.resume, Some(Effort::Max)));
    assert!(model.last_heard().contains("The first prompt"));
    assert!(model.last_heard().contains("Only in PLAN."), "the model is shown PLAN's schema");
    std::assert_matches!(ran.events.last(), Some(Event::Usage(usage)) if usage.input_tokens == INPUT_TOKENS);
}

#[test]
fn a_session_that_is_gone_is_lost_and_nothing_runs() {
    let (mut bench, model) = codex([]);
    for id in [uuid::Uuid::new_v4().to_string(), "another-runtimes".into()] {
        bench.resume = Some(id);
        assert_eq!(bench.run("Go on").outcome, Ok(Ending::SessionLost));
    }
    assert!(model.requests().is_empty());
}

#[test]
fn a_missing_report_gets_a_reminder_and_an_invalid_one_its_reason() {
    let unbound = report(json!({"summary": "unbound"}));
    let (bench, model) = codex([text("All done!"), unbound.clone(), done()]);
    assert_eq!(bench.run("Go").report().summary, "Done");
    assert!(
        ["This phase ends only when", "bind criterion 1"]
            .iter()
            .all(|said| model.last_heard().contains(said))
    );
    for reply in [text("All done!"), unbound] {
        assert_eq!(codex([reply.for_ever()]).0.run("Go").fault().reason, Reason::ReportInvalid);
    }
}

#[test]
fn a_question_through_codexs_own_tool_goes_to_the_owner() {
    let ask = |options: Value| {
        tool(
            "request_user_input_async",
            json!({"questions": [{"title": "Which store?", "options": options}]}),
        )
    };
    let (bench, _model) =
        codex([ask(json!(["SQLite"])), ask(json!(["SQLite", "Postgres (Recommended)"])).for_ever()]);
    let ran = bench.run("Go");
    let question = &ran.report().questions[0];
    assert_eq!(
        (&*question.text, &*question.options[1].label, &*question.recommended),
        ("Which store?", "Postgres", "b")
    );
}

#[test]
fn so_does_a_question_that_blocks() {
    let options = json!([{"label": "SQLite", "description": "One file"}, {"label": "Postgres", "description": "A server"}]);
    let question = json!({"id": "store", "header": "Store", "question": "Which store?", "options": options});
    let (bench, model) = codex([tool("request_user_input", json!({"questions": [question]}))]);
    edit_config(&bench, |config| {
        config.replace("features = {", "features = { default_mode_request_user_input = true,")
    });
    assert_eq!(bench.run("Go").report().questions[0].options[1].consequence, "A server");
    assert_eq!(model.requests().len(), 1);
}

#[test]
fn the_session_names_the_model_that_really_answered() {
    let (bench, _model) = codex([done().header("openai-model", "gpt-5.5")]);
    assert_eq!(bench.run("Go").session().model.as_deref(), Some("gpt-5.5"));
}

#[test]
fn a_command_that_the_users_rule_forbids_does_not_run() {
    let (bench, _model) = codex([bash("touch one"), done()]);
    bench.write("home/.codex/rules/default.rules", r#"prefix_rule(pattern=["touch"], decision="forbidden")"#);
    bench.run("Go").report();
    assert!(!bench.workspace.join("one").exists());
}

#[track_caller]
fn asked(ran: &Ran) -> PermissionRequest {
    let Ok(Ending::Permission(request)) = &ran.outcome else {
        panic!("{:?}\n{:#?}", ran.outcome, ran.events)
    };
    request.clone()
}

#[test]
fn a_command_that_the_users_rule_asks_about_parks_the_session_until_it_is_granted() {
    let (mut bench, model) = codex([bash("rm -rf build"), bash("touch one")]);
    bench.write("home/.codex/rules/default.rules", r#"prefix_rule(pattern=["touch"], decision="prompt")"#);
    let exists = |bench: &Bench, name| bench.workspace.join(name).exists();
    let ran = bench.run("Go");
    let request = asked(&ran);
    assert_eq!((&*request.tool, &*request.summary), ("Bash", "touch one"));
    bench.resume = ran.session().id.clone();

    bench.grants = vec![Grant { request: request.clone(), scope: GrantScope::Deny }];
    model.then([bash("touch one"), done()]);
    assert!(!bench.run("Refused").results()[0].0 && !exists(&bench, "one"));

    bench.grants[0].scope = GrantScope::Once;
    model.then([bash("touch one"), bash("touch one")]);
    let ran = bench.run("Allowed once");
    assert!(exists(&bench, "one") && ran.events.contains(&Event::GrantUsed(request.clone())));
    assert_eq!(asked(&ran), request);

    bench.grants[0].scope = GrantScope::Thread;
    model.then([bash("touch two"), done()]);
    bench.run("Allowed").report();
    assert!(exists(&bench, "two"));
}

#[test]
fn a_tool_of_the_users_own_server_asks_the_owner() {
    let drop_table = || tool("mcp__db__drop", json!({"table": "users"}));
    let (mut bench, model) = codex([drop_table()]);
    add_db_server(&bench);
    let ran = bench.run("Go");
    let request = asked(&ran);
    assert_eq!((&*request.tool, &*request.summary), ("mcp__db__drop", r#"{"table":"users"}"#));
    (bench.resume, bench.grants) =
        (ran.session().id.clone(), vec![Grant { request, scope: GrantScope::Once }]);
    model.then([drop_table(), done()]);
    assert_eq!(bench.run("Allowed").results()[0], (true, "dropped"));
    assert_eq!(fs::read_to_string(bench.root.join("home/server-folder")).unwrap(), "/\n");
}

#[test]
fn with_confinement_off_codexs_own_sandbox_asks_the_owner() {
    let leave = json!({"cmd": "touch /no/such", "sandbox_permissions": "require_escalated", "justification": "Why not"});
    let (mut bench, _model) = codex([write("inside", "hello"), scripted("exec_command", leave)]);
    bench.sandbox = None;
    assert_eq!(asked(&bench.run("Go")).summary, "touch /no/such");
    assert!(bench.workspace.join("inside").exists());
}

#[test]
fn steering_reaches_the_model_once_and_voids_a_report_from_before_it() {
    for first in [text("Thinking"), report(json!({"summary": "Too early"}))] {
        let (bench, model) = codex([]);
        let steering = bench.steering.clone();
        model.then([first.after(move || steering.say(7, "Use tabs")), done().on_cue("Use tabs").for_ever()]);
        let ran = bench.run("Go");
        assert_eq!(ran.report().summary, "Done");
        assert!(ran.events.contains(&Event::Delivered(7)));
        assert_eq!(model.last_heard().matches("Use tabs").count(), 1);
    }
}

#[test]
fn an_image_in_a_hidden_folder_reaches_the_model() {
    const PIXEL: &str =
        "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
    let (mut bench, model) = codex([done()]);
    bench.attachments = vec![bench.write("hidden/shot.PNG", BASE64_STANDARD.decode(PIXEL).unwrap())];
    bench.run("Look").report();
    assert!(model.last_heard().contains("data:image/png;base64,"));
}

#[test]
fn it_names_its_version_and_its_models() {
    let (bench, model) = codex([]);
    let probe = bench.probe().unwrap();
    assert_eq!(probe.login.as_deref(), Some("local model"));
    assert!(probe.version.unwrap().split('.').all(|part| part.parse::<u32>().is_ok()));
    let models = runtime::named(RuntimeName::Codex).models(&bench.choice, &bench.env).unwrap();
    assert!(models.contains(&"gpt-6.2-sol".into()) && model.requests().is_empty());
}
