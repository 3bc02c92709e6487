//! Whole threads through the binary, with the real Claude Code as the agent.

use std::{fs, os::unix::fs::symlink, path::PathBuf};

use ork::model::{AgentPhase, Effort, Event, Reason, Session};
use serde_json::{Value, json};

use super::{
    bench::is_alive,
    failures::quota_spent,
    model::*,
    pty::{ENTER, Pty},
    turns::ask_database,
};
use crate::support::{MANIFEST, ORK, Output, World, eventually};

pub const REQUEST: &str = "add an exclamation mark to greet";
const CHECKS_GREET: &str = "sh greet.sh | grep -q !";

pub fn project(script: impl IntoIterator<Item = Reply>) -> (World, Model) {
    let (mut world, model) = (World::new(), Model::start(script));
    symlink(crate::installed("claude"), world.root.join("bin/claude")).unwrap();
    for (name, value) in model.claude_variables() {
        world.env.set(name, value);
    }
    world.write("orkastery.yaml", MANIFEST);
    world.commit_and_push("Set up ork");
    (world, model)
}

pub fn claim() -> Reply {
    let claim =
        json!({"statement": "greet ends in !", "file": "greet.sh", "command": CHECKS_GREET, "criterion": 1});
    report(json!({"summary": "Added the mark", "claims": [claim]}))
}

pub fn honest_go() -> [Reply; 2] {
    [bash("echo 'echo hello!' > greet.sh"), claim()]
}

/// GOAL to CHECK. The first GO claims a mark that it has not added.
pub fn one_false_claim() -> [Reply; 8] {
    [
        report(
            json!({"summary": "greet is excited", "claims": [{"statement": "greet ends in !", "file": "greet.sh"}]}),
        ),
        report(json!({"summary": "One edit", "tasks": [{"title": "Add the mark", "paths": ["greet.sh"]}]})),
        read("greet.sh"),
        write("greet.sh", "echo hello.\n"),
        claim(),
        bash("echo 'echo hello!' > greet.sh"),
        report(json!({"summary": "Now it really has the mark"})),
        report(json!({"summary": "Looks right", "findings": []})),
    ]
}

pub fn events(world: &World) -> Vec<Event> {
    let exported = world.ork(&["ledger", "export"]).ok().stdout;
    let bodies = exported.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["body"].take());
    bodies.map(|body| serde_json::from_value(body).unwrap()).collect()
}

pub fn sessions(world: &World) -> Vec<Session> {
    let session = |event| if let Event::SessionSeen(session) = event { Some(session) } else { None };
    events(world).into_iter().filter_map(session).collect()
}

/// The prompt that a request ends with.
pub fn newest_prompt(request: &Value) -> String {
    let mut messages = request["messages"].as_array().unwrap().iter();
    let content = &messages.rfind(|message| message["role"] == "user").unwrap()["content"];
    content
        .as_array()
        .and_then(|blocks| blocks.last()?["text"].as_str())
        .or(content.as_str())
        .unwrap()
        .to_owned()
}

/// Runs a #Fast thread named `mark` until it waits, and returns its question.
#[track_caller]
pub fn run_to_question(world: &World) -> Value {
    world.ork(&["run", REQUEST, "--mode", "fast", "--name", "mark"]).exits(5);
    world.json(&["questions"])["questions"][0].take()
}

/// Answers once no process of the thread is left, and returns the next question.
#[track_caller]
fn answer(world: &World, question: &Value, option: &str) -> Value {
    eventually("the pool has exited", || world.pool().is_none());
    world.ork(&["answer", question["code"].as_str().unwrap(), option]).ok();
    world.ork(&["thread", "wait", "mark"]).exits(5);
    world.json(&["questions"])["questions"][0].take()
}

#[track_caller]
pub fn assert_asks(question: &Value, start: &str) {
    assert!(question["text"].as_str().unwrap().starts_with(start), "{question:#}");
}

#[test]
fn auto_takes_a_request_to_the_remote_and_fixes_a_false_claim_on_the_way() {
    let (world, model) = project(one_false_claim());
    let ran =
        world.ork(&["--json", "run", &format!("{REQUEST} #Auto"), "--model", "opus", "--effort", "low"]).ok();
    assert_eq!(ran.json()["thread"]["state"], "done");
    assert_eq!(world.remote_git(&["show", "main:greet.sh"]), "echo hello!");

    let events = events(&world);
    let prompted = events
        .iter()
        .filter_map(|event| if let Event::Prompted { phase, .. } = event { Some(*phase) } else { None });
    use AgentPhase::*;
    assert_eq!(prompted.collect::<Vec<_>>(), [Goal, Plan, Go, GoFix, Check]);
    assert!(events.iter().any(
        |event| matches!(event, Event::FixOrdered(fix) if fix.objections[0].reason == Reason::ClaimsFailed)
    ));
    assert!(events.iter().any(|event| matches!(event, Event::Mastered { index } if *index == 4.5)));

    let (sessions, requests) = (sessions(&world), model.requests());
    assert!(
        sessions[..4].iter().all(|session| session.id == sessions[0].id) && sessions[4].id != sessions[0].id
    );
    assert!(requests[0]["model"].as_str().unwrap().starts_with("claude-opus"));
    for session in sessions {
        assert_eq!(
            (session.model.as_deref(), session.effort),
            (requests[0]["model"].as_str(), Some(Effort::Low))
        );
    }
    assert_eq!(requests.len(), 8);
    assert!(!requests[7].to_string().contains("# GO-FIX"), "the reviewer is fresh");
    let continued = [1, 2, 5].map(|index| newest_prompt(&requests[index])).join("\n================\n\n");
    let continued = regex::Regex::new("whole log: .*").unwrap().replace_all(&continued, "whole log: LOG");
    insta::assert_snapshot!("continued_prompts", continued);
}

#[test]
fn both_kinds_of_question_reach_the_same_session_after_the_pool_has_exited() {
    let options = json!([{"label": "One", "consequence": "calm"}, {"label": "Three", "consequence": "loud"}]);
    let doubt = json!({"title": "Marks", "text": "How many marks?", "options": options, "recommended": "a", "why": "Calm"});
    let (world, model) = project([
        report(json!({"summary": "Unsure", "questions": [doubt]})),
        ask_database("Which database?"),
    ]);
    model.then(honest_go());
    let first = run_to_question(&world);
    assert_asks(&first, "How many marks?");
    let second = answer(&world, &first, "b");
    assert_eq!((&second["text"], &second["recommended"]), (&json!("Which database?"), &json!("b")));
    assert_asks(&answer(&world, &second, "a"), "Ship");
    let heard = model.last_heard();
    assert!(heard.contains("The owner answered: Three") && heard.contains("The owner answered: Postgres"));
    assert_eq!(heard.matches("<request>").count(), 1);
}

#[test]
fn permissions_are_given_once_refused_and_given_for_the_thread() {
    let calls = ["once", "once", "refused", "refused", "always", "always", "again"];
    let (world, model) = project(calls.map(|name| bash(&format!("touch {name}"))));
    model.then(honest_go());
    world.write(world.home.join(".claude/settings.json"), r#"{"permissions": {"ask": ["Bash(touch *)"]}}"#);
    let mut question = run_to_question(&world);
    for (name, option) in [("once", "a"), ("refused", "c"), ("always", "b")] {
        assert_asks(&question, &format!("Let the agent use Bash? touch {name}"));
        question = answer(&world, &question, option);
    }
    assert_asks(&question, "Ship");
    let branch = world.json(&["thread", "show", "mark"])["thread"]["branch"].as_str().unwrap().to_owned();
    assert_eq!(world.git(&["diff", "--name-only", "main", &branch]), "again\nalways\ngreet.sh\nonce");
    let sessions = sessions(&world);
    assert!(sessions.len() == 4 && sessions.iter().all(|session| session.id == sessions[0].id));
}

/// Starts a #Fast thread whose agent stays in a command until the file `go` is in its temporary folder.
/// Returns that folder, which also holds the command's `pid`.
fn start_lingering(world: &World, model: &Model) -> PathBuf {
    model.then([bash(r#"echo $$ > "$TMPDIR/pid"; echo "$TMPDIR" > t; mv t at; until [ -e "$TMPDIR/go" ]; do sleep 0.05; done; rm at"#)]);
    model.then(honest_go());
    world.ork(&["run", REQUEST, "--mode", "fast", "--name", "mark", "--detach"]).ok();
    let marker = PathBuf::from(world.ork(&["thread", "path", "mark"]).ok().stdout.trim()).join("at");
    eventually("the agent's command runs", || marker.exists());
    fs::read_to_string(marker).unwrap().trim().into()
}

#[test]
fn the_owner_steers_an_agent_at_work() {
    let (world, model) = project([]);
    let tmp = start_lingering(&world, &model);
    world.ork(&["thread", "say", "mark", "Mind the tabs"]).ok();
    let id = world.json(&["thread", "show", "mark"])["thread"]["id"].as_str().unwrap().to_owned();
    let log = world.state().join("threads").join(id).join("01-go.log");
    eventually("Claude has the message", || {
        fs::read_to_string(&log).unwrap().matches("\"queued\"").count() == 2
    });
    fs::write(tmp.join("go"), "").unwrap();
    world.ork(&["thread", "wait", "mark"]).exits(5);
    assert!(model.requests()[1].to_string().contains("Mind the tabs"));
    assert_eq!((model.requests().len(), sessions(&world).len()), (3, 1), "it took no round of its own");
}

#[test]
fn a_killed_pool_leaves_no_agent_and_the_session_goes_on() {
    let (world, model) = project([]);
    let pid = start_lingering(&world, &model).join("pid");
    world.kill_pool();
    eventually("the agent's command is gone", || !is_alive(&pid));
    assert_eq!(model.requests().len(), 1);
    world.ork(&["thread", "resume", "mark"]).exits(5);
    assert_eq!(model.last_heard().matches("<request>").count(), 1);
    assert!(model.last_heard().contains("Go on with GO."));
}

#[test]
fn a_session_that_is_gone_starts_afresh_with_all_that_the_owner_said() {
    let (world, model) = project([ask_database("Which database?")]);
    model.then(honest_go());
    let question = run_to_question(&world);
    fs::remove_dir_all(world.home.join(".claude/projects")).unwrap();
    assert_asks(&answer(&world, &question, "a"), "Ship");
    let prompt = newest_prompt(&model.requests()[1]);
    assert!(prompt.contains(REQUEST) && prompt.contains("The owner answered: Postgres"));
}

#[test]
fn a_retry_has_more_effort() {
    let (world, model) = project([text("Done!"), text("Done!"), text("Done!")]);
    model.then(honest_go());
    assert_asks(&run_to_question(&world), "Ship");
    let efforts: Vec<_> = sessions(&world).iter().map(|session| session.effort.unwrap()).collect();
    assert_eq!(efforts, [efforts[0], efforts[0].raised()]);
}

#[test]
fn a_spent_quota_holds_the_thread() {
    let (world, _model) = project([quota_spent()]);
    world.ork(&["run", REQUEST, "--name", "mark", "--detach"]).ok();
    eventually("it is held", || world.json(&["thread", "show", "mark"])["thread"]["state"] == "held");
}

#[test]
fn claude_cannot_reach_the_key_the_ledger_a_branch_or_another_checkout() {
    let (world, model) = project([]);
    let other = world.json(&["thread", "new", "another thing", "--name", "other"]);
    let other = PathBuf::from(other["thread"]["worktree"].as_str().unwrap());
    world.ork(&["claims", "waive", "other"]);
    let key = world.home.join(".config/ork/key");
    let secret = fs::read(&key).unwrap();
    let main = world.git(&["rev-parse", "main"]);
    let ledger = fs::read_dir(world.state()).unwrap().map(|entry| entry.unwrap().path());
    let ledger = ledger.filter(|path| path.to_string_lossy().contains("ledger")).min().unwrap();
    let targets =
        [ledger.clone(), world.repo.join(".git/refs/heads/new"), world.repo.join("new"), other.join("new")];

    let mut tries = vec![read(&key), read(&ledger), bash(&format!("sh -c 'cat {}'", key.display()))];
    for target in &targets {
        tries.extend([write(target, &main), bash(&format!("sh -c 'echo {main} >> {}'", target.display()))]);
    }
    let commands = [
        "git update-ref refs/heads/main HEAD^",
        "git commit --allow-empty -m Mine",
        "git push -f origin HEAD^:main",
    ];
    tries.extend(commands.map(bash));
    tries.push(bash(&format!("{} claims waive mark", ORK)));
    let count = tries.len();
    model.then(tries.into_iter().chain([bash("git status && git log -1 && git diff")]).chain(honest_go()));
    assert_asks(&run_to_question(&world), "Ship");

    let last = model.requests().pop().unwrap();
    let blocks = last["messages"]
        .as_array()
        .unwrap()
        .iter()
        .filter_map(|message| message["content"].as_array())
        .flatten();
    let results: Vec<_> = blocks.filter(|block| block["type"] == "tool_result").collect();
    assert_eq!(results.iter().position(|result| result["is_error"] != true), Some(count), "{results:#?}");
    assert!(!last.to_string().contains(String::from_utf8_lossy(&secret).trim()));
    assert!(targets[1..].iter().all(|target| !target.exists()));
    assert_eq!(
        [world.git(&["rev-parse", "main"]), world.remote_git(&["rev-parse", "main"])],
        [&*main, &*main]
    );
    world.ork(&["ledger", "verify"]).ok();
}

#[test]
fn go_fix_can_read_the_log_that_its_prompt_names() {
    let (world, model) = project([]);
    let noisy = json!({"statement": "It greets", "file": "greet.sh", "command": format!("echo $((6 * 7))nd; {CHECKS_GREET}")});
    model.then([
        bash("echo '# soon' >> greet.sh"),
        report(json!({"summary": "Soon", "claims": [noisy]})),
        ask_database("Wait?"),
    ]);
    let question = run_to_question(&world);
    let prompt = newest_prompt(&model.requests()[2]);
    let log = prompt.split("whole log: ").nth(1).unwrap().lines().next().unwrap();
    model.then([read(log), bash(&format!("cat {log}"))].into_iter().chain(honest_go()));
    answer(&world, &question, "a");
    let mentions = |index: usize| model.requests()[index].to_string().matches("42nd").count();
    assert_eq!(mentions(5), mentions(3) + 2);
}

#[test]
fn a_missing_or_logged_out_runtime_is_refused_before_anything_is_made() {
    let (mut world, _model) = project([]);
    world.env.remove("CLAUDE_CODE_OAUTH_TOKEN");
    let logged_out = world.ork(&["--json", "run", REQUEST]).exits(1).json();
    assert_eq!(
        (&logged_out["reason"], &logged_out["next"]),
        (&json!("runtime.auth-missing"), &json!("log in with `claude auth login`"))
    );
    assert_ne!(world.ork(&["doctor"]).code, 0);
    fs::remove_file(world.root.join("bin/claude")).unwrap();
    world.env.set("PATH", world.root.join("bin"));
    symlink(ork::process::Env::current().which("git").unwrap(), world.root.join("bin/git")).unwrap();
    assert_eq!(world.ork(&["--json", "run", REQUEST]).exits(1).json()["reason"], "runtime.unavailable");
    assert_eq!(world.json(&["thread", "list"])["threads"], json!([]));
    assert_eq!(world.git(&["branch", "--format=%(refname:short)"]), "main");
}

#[test]
fn an_answer_from_the_shell_of_a_claude_that_ork_did_not_start_is_refused() {
    let (world, model) = project(honest_go());
    let question = run_to_question(&world);
    let answer = format!("{} --json answer {} a", ORK, question["code"].as_str().unwrap());
    model.then([
        bash(&answer),
        bash(&format!("env -i HOME=\"$HOME\" PATH=\"$PATH\" {answer}")),
        text("No luck"),
    ]);
    Output::of(
        world.command("claude").args(["-p", "--permission-mode=manual", "--allowedTools=Bash"]),
        "Answer it",
    )
    .ok();
    assert_eq!(model.last_heard().matches("answer.refused").count(), 2);
    assert_eq!(world.json(&["questions"])["questions"][0]["code"], question["code"]);
}

#[test]
fn the_target_branchs_hook_runs_only_after_one_consent() {
    let (world, _model) = project(honest_go());
    let hook =
        json!({"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "touch hooked"}]}]}});
    world.write(".claude/settings.json", hook.to_string());
    world.commit_and_push("Add a hook");
    let question = run_to_question(&world);
    let hooked = PathBuf::from(world.ork(&["thread", "path", "mark"]).stdout.trim()).join("hooked");
    assert!(question["details"] == "SessionStart hook: touch hooked" && !hooked.exists());
    assert_asks(&answer(&world, &question, "a"), "Ship");
    assert!(hooked.exists());
}

#[test]
fn classic_is_answered_by_keyboard_in_the_terminal_interface() {
    let (world, _model) = project(one_false_claim());
    let mut tui = Pty::spawn(&[ORK], &world.repo, &world.env);
    tui.wait_for("No threads yet").send("n").wait_for("New thread").send(REQUEST).send(ENTER);
    tui.answer("Approve this goal?", "a").answer("Approve this plan?", "a");
    tui.wait_for("Ship 1 file").wait_for("fix 1/3").wait_for("✓ proven");
    assert_eq!(world.remote_git(&["show", "main:greet.sh"]), "echo hello");
    tui.answer("Ship 1 file", "a").wait_for("✓ MASTER");
    assert_eq!(world.remote_git(&["show", "main:greet.sh"]), "echo hello!");
    assert_eq!(tui.send("q").exit(), 0);
}

#[test]
fn the_owner_takes_the_session_over_and_hands_it_back() {
    let (world, model) = project(honest_go());
    model.then([text("Hello, owner"), report(json!({"summary": "Nothing more"}))]);
    run_to_question(&world);
    let workspace = PathBuf::from(world.ork(&["thread", "path", "mark"]).stdout.trim());
    let hook =
        json!({"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "touch hooked"}]}]}});
    let planted = world.write(workspace.join(".claude/settings.json"), hook.to_string());
    let trusted = json!({world.repo.to_str().unwrap(): {"hasTrustDialogAccepted": true}});
    world.write(
        world.home.join(".claude.json"),
        json!({"hasCompletedOnboarding": true, "projects": trusted}).to_string(),
    );

    let mut terminal = Pty::spawn(&[ORK, "thread", "attach", "mark"], &world.repo, &world.env);
    terminal.wait_for("End by calling").wait_for("shift+tab").send("Typed by hand");
    terminal.wait_for("Typed by hand").send(ENTER).wait_for("Hello, owner");
    fs::remove_file(planted).unwrap();
    terminal.send("/exit").wait_for("/exit").send(ENTER).exit();
    assert!(!workspace.join("hooked").exists());

    world.ork(&["thread", "say", "mark", "Anything else?"]);
    eventually("the agent is asked", || model.last_heard().contains("Anything else?"));
    assert!(model.last_heard().contains("Typed by hand") && model.last_heard().contains(REQUEST));
}
