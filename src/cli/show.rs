//! How threads look on the command line.

use std::sync::Arc;

use chrono::{TimeDelta, Utc};
use serde_json::json;

use super::{
    Done,
    out::{Ink, indent, symbol, table},
    questions, verify,
};
use crate::model::{story::Tone, *};

pub fn state(state: State) -> String {
    format!("{} {state}", mark(state))
}

pub fn mark(state: State) -> String {
    let tone = match state {
        State::Blocked => Tone::Bad,
        State::Waiting => Tone::Asking,
        State::Running => Tone::Step,
        State::Shipped | State::Done => Tone::Good,
        _ => Tone::Plain,
    };
    symbol(tone)
}

fn stat(stat: DiffStat) -> String {
    if stat.files == 0 {
        String::new()
    } else {
        format!("{} {}", Ink::Good.on(format!("+{}", stat.added)), Ink::Bad.on(format!("−{}", stat.removed)))
    }
}

/// What is most worth knowing about a thread beside its state.
fn remark(thread: &Summary, all: &[Summary]) -> String {
    let overlaps = thread.overlaps(all);
    match (thread.questions.first(), &thread.hold, thread.reason) {
        (Some(question), ..) => {
            format!("{} {}", Ink::Warn.on(&question.code), text::line(&question.ask.text, 60))
        }
        (_, Some(hold), _) => hold.words(Utc::now()),
        (.., Some(reason)) => reason.to_string(),
        _ if let Some(what) = &thread.awaits => format!("waits for {what}"),
        _ if !overlaps.is_empty() => {
            format!("{} (overlaps {})", text::line(&thread.title, 40), text::line(&overlaps.join(", "), 40))
        }
        _ => text::line(&thread.title, 60),
    }
}

pub fn list(threads: &[Summary]) -> String {
    let now = Utc::now();
    let row = |thread: &Summary| {
        let claims = if thread.verdicts.is_empty() { String::new() } else { thread.claims_upheld() };
        let age = Ink::Dim.on(text::span(now - thread.updated_at));
        vec![
            Ink::Bold.on(&thread.name),
            state(thread.state),
            thread.phase.to_string(),
            stat(thread.stat),
            claims,
            age,
            remark(thread, threads),
        ]
    };
    let header = ["THREAD", "  STATE", "PHASE", "DIFF", "CLAIMS", "UPDATED", ""]
        .map(|title| Ink::Dim.on(title))
        .to_vec();
    table(&[header].into_iter().chain(threads.iter().map(row)).collect::<Vec<_>>())
}

/// The refusal for a thread that stands still because the owner paused it, or never started it.
pub fn paused(thread: &Thread) -> Option<Fault> {
    let name = thread.name();
    let what = match thread.state() {
        State::Paused => "is paused",
        State::New => "has not been started",
        _ => return None,
    };
    Some(Fault::new(Reason::HumanPending, format!("{name} {what}")).next(format!("ork thread resume {name}")))
}

fn answer(thread: &Thread) -> Option<&str> {
    thread.goal.as_ref().filter(|goal| goal.kind == Kind::Answer).map(|goal| goal.objective.as_str())
}

/// Where a command left a thread.
pub fn outcome(thread: &Thread) -> Done {
    let name = Ink::Bold.on(thread.name());
    let mut lines = vec![match (&thread.landed, answer(thread)) {
        (Some(landed), _) => {
            format!("{} {name} {}", symbol(Tone::Good), story::landed(&landed.landing, &thread.route))
        }
        (None, Some(answer)) if thread.is_delivered() => answer.to_owned(),
        (None, None) if thread.is_delivered() => {
            let said = thread.workflow().nodes().rev().find_map(|node| thread.results.get(node.id.as_ref()?));
            let kept =
                (thread.stat.files > 0).then(|| format!("its commits are on {}", thread.charter.branch));
            let lines = [format!("{name} is done, and shipped nothing")].into_iter();
            lines.chain(kept).chain(said.map(outline::result)).collect::<Vec<_>>().join("\n")
        }
        _ if let Some(what) = &thread.forge.awaited => format!("{name} waits for {what}"),
        _ => format!("{name} is {} in {}", thread.state(), thread.phase()),
    }];
    lines.extend(thread.forge.pull().map(|pull| format!("  {}", pull.url)));
    lines.extend(thread.landed.iter().filter_map(|landed| Some(format!("  {}", landed.note.as_ref()?))));
    lines.extend(decisions(thread).iter().map(|line| format!("  {line}")));
    let json = json!({"thread": thread.summary(), "answer": answer(thread), "results": thread.results});
    let hint = (thread.landed.is_some() && !thread.children.is_empty() && thread.spawner().is_none())
        .then(|| format!("to bring {} into your base branch: ork merge", thread.target));
    Done { hint, ..Done::new(json, lines.join("\n")) }
}

/// Where a command left several threads.
pub fn outcomes(threads: &[Arc<Thread>]) -> Done {
    let lines: Vec<_> = threads.iter().map(|thread| outcome(thread).text).collect();
    let summaries: Vec<_> = threads.iter().map(|thread| thread.summary()).collect();
    Done::new(json!({"thread": summaries.first(), "threads": summaries}), lines.join("\n"))
}

fn decisions(thread: &Thread) -> Vec<String> {
    let standing = (1..).zip(&thread.decisions).filter(|(_, made)| made.overturned.is_none());
    standing
        .map(|(number, made)| format!("decision {number}: {}", text::line(&made.decision.what, 200)))
        .collect()
}

pub fn phases(thread: &Thread) -> Done {
    let pauses = thread.workflow().pauses();
    let (mut rows, mut entries) = (Vec::new(), Vec::new());
    for phase in thread.workflow().phases() {
        let millis = thread.record.millis.get(&phase).copied();
        let (tone, status) = match phase.cmp(&thread.phase()) {
            std::cmp::Ordering::Greater => (Tone::Plain, "pending".to_owned()),
            std::cmp::Ordering::Less if millis.is_none() => (Tone::Plain, "skipped".to_owned()),
            std::cmp::Ordering::Equal if thread.state() != State::Done => {
                (Tone::Step, thread.state().to_string())
            }
            _ => (Tone::Good, "done".to_owned()),
        };
        let time = millis.map_or_default(|millis| text::span(TimeDelta::milliseconds(millis)));
        let pause = if pauses.contains(&phase) { Ink::Dim.on("then waits for you") } else { String::new() };
        entries.push(
            json!({"phase": phase, "status": status, "millis": millis, "pauses": pauses.contains(&phase)}),
        );
        rows.push(vec![format!("{} {phase}", symbol(tone)), status, time, pause]);
    }
    Done::new(json!({"thread": thread.summary(), "phases": entries}), table(&rows))
}

pub fn details(thread: &Thread) -> Done {
    let charter = &thread.charter;
    let mut facts = vec![
        ("state", format!("{} in {}, {}", thread.state(), thread.phase(), thread.workflow().tag())),
        ("id", thread.id.to_string()),
        ("branch", format!("{} → {} {}", charter.branch, thread.target, stat(thread.stat))),
    ];
    facts.extend(thread.squad().map(|squad| ("squad", format!("{}: {}", squad.name, squad.outline()))));
    facts.extend(thread.workspace.iter().map(|path| ("workspace", path.display().to_string())));
    facts.extend(thread.forge.pull().map(|pull| ("pull request", pull.url.clone())));
    facts.extend(thread.forge.awaited.clone().map(|what| ("waits for", what)));
    facts.extend(thread.session.iter().map(|session| ("runtime", session.to_string())));
    facts
        .extend(thread.landed.iter().map(|landed| ("landed", story::landed(&landed.landing, &thread.route))));
    facts.extend(
        thread
            .stop()
            .filter(|_| thread.state() == State::Blocked)
            .map(|fault| ("stopped", format!("{}: {}", fault.reason, fault.message))),
    );
    let facts: Vec<_> = facts.into_iter().map(|(label, value)| vec![Ink::Dim.on(label), value]).collect();

    let mut parts =
        vec![format!("{}  {}\n{}", Ink::Bold.on(thread.name()), charter.title, indent(&table(&facts), 2))];
    parts.extend(thread.goal.iter().map(outline::goal));
    parts.extend(thread.plan.iter().map(outline::plan));
    parts.push(verify::claims_table(thread));
    parts.push(
        thread
            .findings
            .iter()
            .map(|finding| format!("finding {finding}"))
            .chain(decisions(thread))
            .collect::<Vec<_>>()
            .join("\n"),
    );
    parts.extend(thread.is_delivered().then(|| outline::postmortem(&thread.record)));
    parts
        .extend(thread.unanswered().map(|question| questions::card(None, question, false).trim().to_owned()));
    parts.retain(|part| !part.is_empty());
    let json = json!({
        "thread": thread.summary(),
        "request": charter.request,
        "squad": charter.squad,
        "goal": thread.goal,
        "plan": thread.plan,
        "results": thread.results,
        "claims": verify::claims_json(thread),
        "findings": thread.findings,
        "decisions": thread.decisions,
        "lessons": thread.lessons,
        "session": thread.session,
        "postmortem": thread.record,
    });
    Done::new(json, parts.join("\n\n"))
}
