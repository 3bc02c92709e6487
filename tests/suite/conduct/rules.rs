//! Single rules of the model, each on a thread that is folded by hand.

use ork::{engine::workflows, model::*};
use serde_json::json;

const NOW: Time = Time::UNIX_EPOCH;

/// A thread that is driven to its end, and has its workspace.
fn driven(name: &str, workflow: Workflow) -> Thread {
    let charter = json!({
        "name": name, "title": name, "request": name, "attachments": [], "workflow": workflow, "runtime": {},
        "branch": name, "adopted": false, "start": "base", "target": "main", "after": [],
    });
    let mut thread = Thread::open(ThreadId::new(name), serde_json::from_value(charter).unwrap(), NOW);
    take(&mut thread, [Event::Driven(Until::End), Event::Prepared { path: "workspace".into() }]);
    thread
}

fn mode(name: &str) -> Workflow {
    workflows::named(name).unwrap()
}

/// Applies the events, and then all that the rules record in turn.
fn take(thread: &mut Thread, events: impl IntoIterator<Item = Event>) {
    events.into_iter().for_each(|event| thread.apply(0, NOW, &event));
    loop {
        let event = match next(thread, &Standing::default(), NOW) {
            Need::Record(event) => event,
            Need::Ask(ask) => Event::Asked { code: ask.code(&thread.id, &[]), ask },
            _ => return,
        };
        thread.apply(0, NOW, &event);
    }
}

fn reported(phase: AgentPhase, report: serde_json::Value) -> Event {
    Event::Reported { phase, report: Box::new(Report::parse(phase, report).unwrap()) }
}

fn choose(thread: &mut Thread, question: usize, option: char) {
    let ruling = Ruling::answer(&thread.questions[question], Some(option), None);
    ruling.check(thread).unwrap();
    let signed = Signed { ruling, via: Channel::Terminal, nonce: "n".into(), signature: String::new() };
    take(thread, [Event::Ruled(Box::new(signed)), Event::Honoured { nonce: "n".into() }]);
}

fn doubts(titles: &[&str]) -> Event {
    let options = json!([{"label": "Short", "consequence": "c"}, {"label": "Long", "consequence": "c"}]);
    let doubt =
        |title| json!({"title": title, "text": "Which?", "options": options, "recommended": "a", "why": "w"});
    reported(AgentPhase::Go, json!({"questions": titles.iter().map(doubt).collect::<Vec<_>>()}))
}

#[test]
fn an_answer_closes_its_own_question_among_two_in_the_same_words() {
    let mut thread = driven("one", mode("fast"));
    take(&mut thread, [doubts(&["The flag", "The file"])]);
    choose(&mut thread, 1, 'b');
    let open: Vec<_> = thread.questions.iter().map(|question| question.ask.title.as_str()).collect();
    assert_eq!(open, ["The flag"]);
}

#[test]
fn an_approval_that_crosses_a_jump_ends_no_other_step() {
    let mut thread = driven("one", mode("classic"));
    take(&mut thread, [reported(AgentPhase::Goal, json!({"summary": "s"}))]);
    let approval = Ruling::answer(&thread.questions[0], Some('a'), None);
    assert_eq!(approval.check(&thread), Ok(()));
    thread.apply(0, NOW, &Event::Jumped(thread.workflow().start_of(Phase::Ship).unwrap()));
    assert_eq!(approval.check(&thread).unwrap_err().reason, Reason::AnswerRefused);
}

#[test]
fn a_decision_of_a_dropped_thread_stands_until_an_agent_can_hear_of_it() {
    let mut thread = driven("one", mode("fast"));
    take(&mut thread, [Event::Decided(Decision::default()), Event::Dropped]);
    let overturn = Ruling::Overturn { decision: 1, instead: "the other".into() };
    assert_eq!(overturn.check(&thread).unwrap_err().reason, Reason::ThreadState);
    take(&mut thread, [Event::Restored]);
    assert_eq!(overturn.check(&thread), Ok(()));
}

#[test]
fn a_thread_rests_behind_a_followed_one_that_has_the_turn() {
    let (mut first, mut second) = (driven("first", mode("fast")), driven("second", mode("fast")));
    take(&mut first, [doubts(&["The flag"])]);
    take(&mut second, [Event::Held(Some(Hold::Behind { thread: "first".into() }))]);
    assert!(rests(&second, &[&first, &second], &Standing::default(), NOW));
    assert!(!rests(&second, &[&second], &Standing::default(), NOW));
}

#[test]
fn a_list_that_was_cut_can_be_read_but_not_gone_through() {
    let text = "steps: [{id: all, do: run, command: ls}, {do: each, in: all.lines, steps: [{do: run, command: ls}]}]";
    let source = workflows::Source { name: "sweep".into(), file: None, text: text.into() };
    let mut thread = driven("one", workflows::Library::default().resolve(&source).unwrap());
    take(&mut thread, [Event::Ran(Printout { ok: true, output: "lf\nwhole\n".into(), cut: true })]);
    assert_eq!(thread.results["all"]["lines"], json!(["whole"]));
    assert_eq!(thread.stop().unwrap().reason, Reason::StepFailed);
}

#[test]
fn a_report_that_is_too_large_to_use_goes_back() {
    let refusal = |report| Report::parse(AgentPhase::Go, report).unwrap_err();
    let claim = json!({"statement": "s", "command": "x".repeat(20_000)});
    assert!(refusal(json!({"summary": "s", "claims": [claim]})).contains("in a script"));
    let decisions = vec![json!({"what": "w", "why": "y"}); 101];
    assert!(refusal(json!({"summary": "s", "decisions": decisions})).contains("at most 100 decisions"));
}

#[test]
fn a_command_of_its_own_is_not_lost_to_a_weaker_runtime() {
    let choice = |value| serde_json::from_value::<RuntimeChoice>(value).unwrap();
    let over =
        |weaker| choice(json!({"command": "./reviewer"})).or(&choice(json!({"name": weaker}))).runtime();
    assert_eq!(
        ["claude", "codex", "acp"].map(over),
        [RuntimeName::Command, RuntimeName::Command, RuntimeName::Acp]
    );
}

/// A thread that was sent back for this reason until it ran out of rounds.
fn out_of_rounds(reason: Reason, log: &str) -> Thread {
    let mut thread = driven("one", mode("fast"));
    take(&mut thread, [reported(AgentPhase::Go, json!({"summary": "s"}))]);
    for _ in 0..ATTEMPTS {
        take(&mut thread, [bounced(reason, log)]);
        take(&mut thread, [reported(AgentPhase::GoFix, json!({"summary": "s"}))]);
    }
    take(&mut thread, [bounced(reason, log)]);
    thread
}

fn bounced(reason: Reason, log: &str) -> Event {
    let objection = Objection { log: Some(log.into()), ..Objection::new(reason, "it fails") };
    Event::Bounced(Fix { objections: vec![objection], merge: None })
}

#[test]
fn the_same_failure_with_another_log_keeps_its_question() {
    let mut thread = out_of_rounds(Reason::ClaimsFailed, "first.log");
    let asked = thread.questions.clone();
    assert_eq!(asked[0].ask.topic, Topic::Escalation);
    take(&mut thread, [bounced(Reason::ClaimsFailed, "second.log")]);
    assert_eq!(thread.questions, asked);
    take(&mut thread, [bounced(Reason::VerifyRegression, "third.log")]);
    assert_ne!(thread.questions[0].code, asked[0].code);
}

#[test]
fn a_conflict_with_another_thread_is_no_miss_of_the_agent() {
    let first_try = |reason| out_of_rounds(reason, "log").tally().first_try;
    assert_eq!([Reason::MergeConflict, Reason::ClaimsFailed].map(first_try), [None, Some(false)]);
}

#[test]
fn an_answer_is_told_by_what_it_does() {
    let mut thread = driven("one", mode("classic"));
    take(&mut thread, [reported(AgentPhase::Goal, json!({"summary": "s"}))]);
    let Question { code, ask, .. } = thread.questions[0].clone();
    assert_eq!(ask.outcome(None, Some("nice try")), "Send it back: nice try");
    choose(&mut thread, 0, 'a');
    let told = story::tell(&thread, &Event::Ruled(Box::new(thread.honoured[0].clone())));
    assert_eq!(told[0].1, format!("you answered {code}: Approve"));
}

#[test]
fn an_agents_thread_has_nothing_to_ship_before_its_go_has_ended() {
    let mut thread = driven("one", mode("fast"));
    assert_eq!(thread.require_work_to_ship().unwrap_err().reason, Reason::ThreadState);
    take(&mut thread, [reported(AgentPhase::Go, json!({"summary": "s"}))]);
    assert_eq!(thread.require_work_to_ship(), Ok(()));
}
