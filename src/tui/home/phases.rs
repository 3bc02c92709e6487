//! The phase strip, and the line that says where the thread stands.

use chrono::TimeDelta;
use ratatui::layout::Rect;

use super::list::state_mark;
use crate::{
    model::{ATTEMPTS, Hold, Phase, State, Summary, Thread, Work, board::Progress, story, text::span},
    tui::{
        Ui,
        canvas::{Canvas, padded},
        text::{self, Spans},
        theme::Role,
    },
};

fn doing(work: &Work) -> String {
    match work {
        Work::Prepare => "preparing the workspace".into(),
        Work::Agent { phase, .. } => format!("the agent is on {phase}"),
        Work::Verify { .. } => "verifying on a clean checkout".into(),
        Work::Land { .. } => "verifying the merge, then landing".into(),
        Work::Offer => "pushing its branch, and asking GitHub".into(),
        Work::Release => "releasing the workspace".into(),
        Work::Run => "running the workflow's command".into(),
        Work::Spawn => "opening its tasks".into(),
        Work::Join => "taking in what its tasks have landed".into(),
    }
}

pub fn draw(ui: &Ui, canvas: &mut Canvas, area: Rect, summary: &Summary) {
    let thread = ui.home.detail.thread.as_ref();
    let session = thread.and_then(|thread| thread.session.as_ref()).map(ToString::to_string);
    let squad = thread.and_then(|thread| thread.squad()).map(|squad| format!("squad {}", squad.name));
    let shared = thread.filter(|thread| thread.charter.shared).map(|_| "shared".to_owned());
    let about =
        [thread.map(|thread| thread.workflow().tag()), summary.roadmap.clone(), squad, shared, session];
    let about = about.into_iter().flatten();
    let about = text::joined(about.map(|words| vec![canvas.span(Role::Muted, words)]), &canvas.dot());
    let inside = padded(canvas.frame(area, vec![canvas.span(Role::Title, &summary.title)], about, false));
    let Some(thread) = thread else { return };
    let width = usize::from(inside.width);
    let forms = [(true, " ── "), (true, "  "), (false, "  "), (false, " ")];
    let forms = forms.map(|(timed, link)| strip(canvas, thread, timed, link));
    let strip = forms.iter().find(|form| text::width(form) <= width).unwrap_or(&forms[3]).clone();
    let standing = standing(ui, canvas, thread, summary);
    canvas.lines(inside, [strip, standing].map(|spans| text::clip(spans, width).into()).into());
}

fn strip(canvas: &mut Canvas, thread: &Thread, timed: bool, link: &str) -> Spans {
    let (current, state) = (thread.phase(), thread.state());
    let mut step = |phase: Phase| {
        let is_current = phase == current && state != State::Done;
        let (role, mark) = match state {
            _ if is_current && state == State::Shipped => state_mark(State::Running),
            _ if is_current => state_mark(state),
            // A thread that ends with an answer never ships.
            State::Done if phase == Phase::Ship && thread.landed.is_none() => (Role::Muted, "–"),
            _ if phase <= current => state_mark(State::Done),
            _ => return vec![canvas.span(Role::Muted, phase.to_string())],
        };
        let mut spans = vec![canvas.span(role, format!("{mark} "))];
        spans.push(canvas.span(if is_current { Role::Title } else { Role::Text }, phase.to_string()));
        let running = thread.running.as_ref().filter(|running| running.work.phase() == Some(phase));
        let spent = thread.record.millis.get(&phase).map(|millis| TimeDelta::milliseconds(*millis));
        let time = match running {
            Some(running) => Some(canvas.age(running.since - spent.unwrap_or_default())),
            None => spent.filter(|spent| spent.num_seconds() > 0).map(span),
        };
        spans.extend(time.filter(|_| timed).map(|time| canvas.span(Role::Muted, format!(" {time}"))));
        if phase == Phase::Go && thread.rounds > 0 {
            spans.push(canvas.span(Role::Attention, format!(" fix {}/{ATTEMPTS}", thread.rounds)));
        }
        spans
    };
    let steps: Vec<Spans> = thread.workflow().phases().into_iter().map(&mut step).collect();
    text::joined(steps, &canvas.span(Role::Border, link))
}

fn standing(ui: &Ui, canvas: &Canvas, thread: &Thread, summary: &Summary) -> Spans {
    let threads = &ui.project().threads;
    let tasks = Progress::of(threads.iter().filter(|task| task.parent.as_ref() == Some(&summary.id)));
    let (role, words) = match (summary.state, &summary.hold, &summary.landed) {
        (State::Waiting | State::Blocked, ..) => {
            let asked = summary.questions.first().filter(|_| summary.state == State::Waiting);
            let stop =
                asked.map(|question| question.ask.text.clone()).or(thread.stop().map(|fault| fault.message));
            (state_mark(summary.state).0, stop.unwrap_or_default())
        }
        (State::Held, Some(Hold::Behind { .. }), _) if tasks.is_some() => {
            (Role::Muted, "waits for its tasks".into())
        }
        (State::Held, Some(hold), _) => (Role::Muted, hold.words(canvas.now)),
        _ if let Some(what) = &summary.awaits => (Role::Muted, format!("waits for {what}")),
        (.., Some(landed)) => {
            let note = landed.note.as_ref().map_or_default(|note| format!("; {note}"));
            (Role::Good, story::landed(&landed.landing, &thread.route) + &note)
        }
        (State::Running, ..) => {
            (Role::Muted, summary.running.iter().map(|running| doing(&running.work)).collect())
        }
        (State::Queued, ..) => (Role::Muted, "waits for its turn".into()),
        (State::New, ..) => (Role::Muted, "not started".into()),
        (State::Dropped, ..) => (Role::Muted, "dropped; its work can be restored".into()),
        (state, ..) => (Role::Muted, state.to_string()),
    };
    let mut spans = vec![canvas.span(role, words)];
    let parent = summary.parent.as_ref().and_then(|parent| ui.summary(parent));
    let whole = [
        tasks.map(|tasks| tasks.to_string()),
        summary.part.map(|(number, parts)| format!("part {number}/{parts}")),
        parent.map(|parent| format!("a task of {}", parent.name)),
    ];
    spans.extend(
        whole.into_iter().flatten().flat_map(|words| [canvas.dot(), canvas.span(Role::Muted, words)]),
    );
    let overlaps = summary.overlaps(threads);
    if !overlaps.is_empty() {
        spans.extend([
            canvas.dot(),
            canvas.span(Role::Attention, format!("overlaps {}", overlaps.join(", "))),
        ]);
    }
    spans
}
