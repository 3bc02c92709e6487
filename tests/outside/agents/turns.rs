//! One turn of Claude Code: reports, sessions, questions, permissions, steering and stops.

use std::fs;

use base64::{Engine, prelude::BASE64_STANDARD};
use ork::{
    model::{Activity, AgentPhase, Effort, Grant, GrantScope, PermissionRequest, Reason},
    runtime::{Ending, Event},
};
use serde_json::json;

use super::{
    bench::{Bench, Ran, SECRET, is_alive},
    claude,
    model::*,
};
use crate::support::eventually;

#[test]
fn it_works_reports_and_tells_what_it_used() {
    let (mut bench, model) = claude([
        text("Writing it.").and(write("greet.txt", "hello\n")),
        bash("cat greet.txt; echo $ORK_PHASE"),
        done()
            .limit("status", "allowed")
            .limit("5h-utilization", 0.42)
            .limit("5h-reset", chrono::Utc::now().timestamp() + 3600),
    ]);
    (bench.choice.model, bench.choice.effort) = (Some("opus".into()), Some(Effort::Low));
    let ran = bench.run("Greet");
    assert_eq!(ran.report().summary, "Done");
    assert_eq!(ran.results()[1], (true, "hello\nGO"));
    assert!(ran.activities().any(|seen| *seen == Activity::Text { text: "Writing it.".into() }));
    assert!(
        ran.activities()
            .any(|seen| matches!(seen, Activity::ToolCall { edit: Some(edit), .. } if edit.new == "hello\n"))
    );

    let requests = model.requests();
    assert_eq!(requests.len(), 3, "the report ends the turn, with no closing request");
    assert!(requests[0]["tools"].as_array().unwrap().iter().any(|tool| tool["name"] == "mcp__ork__report"));
    assert!(requests[0]["model"].as_str().unwrap().starts_with("claude-opus"));
    assert_eq!(ran.session().model.as_deref(), requests[0]["model"].as_str());
    assert_eq!(
        (ran.session().effort, &requests[0]["output_config"]["effort"]),
        (Some(Effort::Low), &json!("low"))
    );
    let Some(Event::Usage(usage)) = ran.events.last() else { panic!("no usage") };
    assert_eq!((usage.input_tokens, usage.output_tokens), (3 * INPUT_TOKENS, 3 * OUTPUT_TOKENS));
    assert_eq!(usage.account_use, Some(0.42));
    assert!(usage.context_fill.is_some_and(|fill| 0.0 < fill && fill < 0.1));
}

#[test]
fn a_resumed_session_keeps_its_history_and_takes_the_new_phase_and_effort() {
    let (mut bench, model) =
        claude([done(), report(json!({"summary": "Plan", "tasks": [{"title": "Greet"}]}))]);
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
    let (mut bench, model) = claude([]);
    bench.resume = Some(uuid::Uuid::new_v4().to_string());
    assert_eq!(bench.run("Go on").outcome, Ok(Ending::SessionLost));
    assert!(model.requests().is_empty());
}

#[test]
fn a_missing_report_gets_a_reminder_and_an_invalid_one_its_reason() {
    let (bench, model) = claude([text("All done!"), report(json!({"summary": "unbound"})), done()]);
    assert_eq!(bench.run("Go").report().summary, "Done");
    assert!(
        model.last_heard().contains("This phase ends only when")
            && model.last_heard().contains("bind criterion 1")
    );
}

#[test]
fn an_agent_that_never_reports_well_is_given_up_on() {
    for (reply, cause) in
        [(text("All done!"), "no report"), (report(json!({"summary": "unbound"})), "criterion 1")]
    {
        let (bench, model) = claude([reply.for_ever()]);
        let ran = bench.run("Go");
        assert_eq!(ran.fault().reason, Reason::ReportInvalid);
        assert!(ran.fault().message.contains(cause) && model.requests().len() <= 6);
    }
}

#[test]
fn the_prompt_is_text_and_attachments_arrive() {
    const PIXEL: &str =
        "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
    let (mut bench, model) = claude([]);
    bench.write("work space/private.txt", SECRET);
    let image = bench.write("hidden/Shot.PNG", BASE64_STANDARD.decode(PIXEL).unwrap());
    bench.attachments = vec![image, bench.write("hidden/notes.txt", "the attached notes")];
    model.then([read(bench.root.join("hidden/it's - scratch/attachments/2/notes.txt")), done()]);
    bench.run("/clear and see @private.txt").report();
    let heard = model.last_heard();
    assert!(heard.contains("/clear and see @private.txt") && !heard.contains(SECRET));
    assert!(heard.contains("image/png") && heard.contains("attachments/2/notes.txt"));
    assert!(heard.contains("the attached notes"));
}

#[test]
fn its_own_question_tool_becomes_a_question_and_the_answer_resumes_it() {
    let (mut bench, model) =
        claude([ask_database(&"long ".repeat(50)), ask_database("Which database?"), done()]);
    let ran = bench.run("Add storage");
    assert!(ran.results()[0].1.contains("at most 200 characters"));
    let doubt = &ran.report().questions[0];
    assert_eq!((&*doubt.title, &*doubt.text, &*doubt.recommended), ("Database", "Which database?", "b"));
    assert_eq!((&*doubt.options[1].label, &*doubt.options[1].consequence), ("SQLite", "One file"));
    bench.resume = ran.session().id.clone();
    assert_eq!(bench.run("The owner chose Postgres").report().summary, "Done");
    assert!(model.last_heard().contains("Which database?") && model.last_heard().contains("chose Postgres"));
}

pub fn ask_database(question: &str) -> Reply {
    let options = json!([
        {"label": "Postgres", "description": "A server"},
        {"label": "SQLite (Recommended)", "description": "One file"},
    ]);
    let question =
        json!({"question": question, "header": "Database", "multiSelect": false, "options": options});
    tool("AskUserQuestion", json!({"questions": [question]}))
}

#[track_caller]
fn asked(ran: &Ran) -> PermissionRequest {
    let Ok(Ending::Permission(request)) = &ran.outcome else { panic!("not asked: {:?}", ran.outcome) };
    request.clone()
}

/// A session that has asked to run `mkdir one`, and the owner's answer.
fn answered(scope: GrantScope) -> (Bench, Model) {
    let (mut bench, model) = claude([bash("mkdir one")]);
    bench.write("home/.claude/settings.json", r#"{"permissions": {"ask": ["Bash(mkdir *)"]}}"#);
    let ran = bench.run("Go");
    let request = asked(&ran);
    assert_eq!((&*request.tool, &*request.summary), ("Bash", "mkdir one"));
    assert!(!bench.workspace.join("one").exists());
    bench.resume = ran.session().id.clone();
    bench.grants = vec![Grant { request, scope }];
    (bench, model)
}

#[test]
fn a_grant_for_once_serves_that_call_one_time() {
    let (bench, model) = answered(GrantScope::Once);
    model.then([tool("Bash", json!({"command": "mkdir one", "description": "Again"})), bash("mkdir one")]);
    let ran = bench.run("Allowed");
    assert!(bench.workspace.join("one").exists());
    assert!(ran.events.contains(&Event::GrantUsed(bench.grants[0].request.clone())));
    assert_eq!(asked(&ran), bench.grants[0].request);
    model.then([bash("true && mkdir two")]);
    assert_eq!(asked(&bench.run("Allowed")).summary, "true && mkdir two");
}

#[test]
fn a_grant_for_the_thread_serves_every_call() {
    let (bench, model) = answered(GrantScope::Thread);
    model.then([bash("mkdir one"), bash("mkdir one/two"), done()]);
    bench.run("Allowed").report();
    assert!(bench.workspace.join("one/two").exists());
}

#[test]
fn a_refused_call_is_not_asked_about_again() {
    let (bench, model) = answered(GrantScope::Deny);
    model.then([bash("mkdir one"), done()]);
    let ran = bench.run("Refused");
    ran.report();
    assert!(ran.results()[0].1.contains("The owner refused") && !bench.workspace.join("one").exists());
}

#[test]
fn with_no_sandbox_the_users_rules_decide_on_commands() {
    let (mut bench, model) = claude([bash("sh -c true")]);
    bench.sandbox = None;
    assert_eq!(asked(&bench.run("Go")).summary, "sh -c true");
    bench.write("home/.claude/settings.json", r#"{"permissions": {"defaultMode": "bypassPermissions"}}"#);
    model.then([bash("sh -c true"), done()]);
    assert!(bench.run("Go").results()[0].0);
}

#[test]
fn the_owners_message_reaches_it_at_work_and_voids_an_earlier_report() {
    for overtaken in [bash("true"), done()] {
        let (bench, model) = claude([]);
        let steering = bench.steering.clone();
        let log = bench.stream_log();
        let steer = move || {
            steering.say(7, "Use tabs");
            eventually("the message is queued", || {
                fs::read_to_string(&log).unwrap().matches("\"queued\"").count() > 1
            });
        };
        model.then([overtaken.after(steer), report(json!({"summary": "With tabs"}))]);
        let ran = bench.run("Go");
        assert_eq!(ran.report().summary, "With tabs");
        assert!(ran.events.contains(&Event::Delivered(7)) && model.last_heard().contains("Use tabs"));
    }
}

#[test]
fn a_stop_ends_its_commands_and_the_session_can_go_on() {
    let (mut bench, model) =
        claude([bash("setsid sleep 600 & echo $! > tmp; mv tmp pid; sleep 600"), done()]);
    let pid = bench.workspace.join("pid");
    let (stop, started) = (bench.stop.clone(), pid.clone());
    std::thread::spawn(move || {
        eventually("the command runs", || started.exists());
        stop.stop();
    });
    let ran = bench.run("The first prompt");
    assert_eq!(ran.outcome, Ok(Ending::Stopped));
    assert!(!is_alive(&pid));
    assert_eq!(model.requests().len(), 1);
    (bench.resume, bench.stop) = (ran.session().id.clone(), Default::default());
    bench.run("Go on").report();
    assert!(model.last_heard().contains("The first prompt"));
}
