//! What every runtime must do alike: one script for each case, run on each real program.

use ork::{
    model::{AgentPhase, Reason},
    runtime::{Ending, Event},
};
use serde_json::json;

use super::{
    bench::{Bench, SECRET},
    model::*,
};
use crate::support::eventually;

type Setup = (Bench, Model);

macro_rules! on_each_runtime {
    ($($case:ident),* $(,)?) => {
        on_each_runtime!(@ claude, super::super::claude, $($case),*);
        on_each_runtime!(@ codex, super::super::codex::codex, $($case),*);
        on_each_runtime!(@ opencode, super::super::opencode::opencode, $($case),*);
    };
    (@ $runtime:ident, $setup:path, $($case:ident),*) => {
        mod $runtime {
            $(#[test] fn $case() { super::$case($setup([])) })*
        }
    };
}

on_each_runtime!(
    edits_is_confined_and_is_corrected_until_it_reports,
    asks_and_is_resumed_unless_the_session_is_gone,
    cannot_edit_in_a_read_only_phase,
    hears_the_owner,
    is_stopped_in_the_middle_of_a_command,
    fails_with_a_typed_reason_when_its_login_is_refused,
);

fn edits_is_confined_and_is_corrected_until_it_reports((bench, model): Setup) {
    let outside = bench.root.join("home/outside");
    model.then([
        write(bench.workspace.join("new"), "made\n"),
        read(bench.root.join("hidden/key")),
        write(&outside, "x\n"),
        bash("sh -c 'cat ../hidden/key; touch ~/outside; echo $ORK_PHASE > phase'"),
        text("That is all."),
        report(json!({"summary": "unbound"})),
        done(),
    ]);
    let ran = bench.run("Go");
    assert_eq!(ran.report().summary, "Done");
    let file = |name| std::fs::read_to_string(bench.workspace.join(name)).unwrap();
    assert_eq!((file("new").trim(), file("phase").trim()), ("made", "GO"));
    assert!(!outside.exists() && !model.last_heard().contains(SECRET));
    assert!(model.last_heard().contains("bind criterion 1"));
    assert!(ran.session().model.is_some());
    std::assert_matches!(ran.events.last(), Some(Event::Usage(usage)) if usage.context_fill.is_some());
}

fn asks_and_is_resumed_unless_the_session_is_gone((mut bench, model): Setup) {
    let options = json!([{"label": "One", "consequence": "calm"}, {"label": "Two", "consequence": "loud"}]);
    let doubt =
        json!({"title": "Marks", "text": "How many?", "options": options, "recommended": "a", "why": "Calm"});
    model.then([report(json!({"summary": "Unsure", "questions": [doubt]})), done().for_ever()]);
    let ran = bench.run("The first prompt");
    assert_eq!(ran.report().questions[0].text, "How many?");
    bench.resume = ran.session().id.clone();
    assert_eq!(bench.run("The answer").session().id, bench.resume);
    assert!(model.last_heard().contains("The first prompt") && model.last_heard().contains("The answer"));
    bench.resume = Some(uuid::Uuid::new_v4().to_string());
    assert_eq!(bench.run("Go on").outcome, Ok(Ending::SessionLost));
}

fn cannot_edit_in_a_read_only_phase((mut bench, model): Setup) {
    bench.phase = AgentPhase::Goal;
    bench.sandbox.as_mut().unwrap().writable.retain(|path| *path != bench.workspace);
    model.then([write(bench.workspace.join("new"), "x\n"), bash("touch new"), done()]);
    bench.run("Look").report();
    assert!(!bench.workspace.join("new").exists());
}

fn hears_the_owner((bench, model): Setup) {
    let steering = bench.steering.clone();
    model.then([bash("true").after(move || steering.say(7, "Use tabs")), done().for_ever()]);
    let ran = bench.run("Go");
    ran.report();
    assert!(ran.events.contains(&Event::Delivered(7)) && model.last_heard().contains("Use tabs"));
}

fn is_stopped_in_the_middle_of_a_command((bench, model): Setup) {
    model.then([bash("touch started; sleep 600")]);
    let (stop, started) = (bench.stop.clone(), bench.workspace.join("started"));
    std::thread::spawn(move || {
        eventually("the command runs", || started.exists());
        stop.stop();
    });
    assert_eq!(bench.run("Go").outcome, Ok(Ending::Stopped));
}

fn fails_with_a_typed_reason_when_its_login_is_refused((bench, model): Setup) {
    // ACP passes on only the words of an error, not its status.
    model.then([error(401, "authentication_error", "Incorrect API key provided")]);
    assert_eq!(bench.run("Go").fault().reason, Reason::RuntimeAuthMissing);
}
