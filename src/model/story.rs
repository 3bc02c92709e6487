//! A thread's events, told in a line each.

use super::{text::count, *};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Step,
    Good,
    Bad,
    Asking,
}

/// What the event means to the owner, or nothing if it is only book-keeping.
pub fn tell(thread: &Thread, event: &Event) -> Vec<(Tone, String)> {
    use Tone::*;
    let short = |words: &str| text::line(words, 300);
    let (tone, line) = match event {
        Event::Opened(charter) if thread.spawner().is_none() => (
            Plain,
            format!("{} opens in {} on branch {}", charter.name, charter.workflow.tag(), charter.branch),
        ),
        Event::Retargeted(target) => (Plain, format!("its target is now {target}")),
        Event::Paused if thread.landed.is_none() => (Plain, "paused".to_owned()),
        Event::Dropped => (Plain, "dropped".to_owned()),
        Event::Restored => (Plain, "restored".to_owned()),
        Event::Said(words) => (Plain, format!("you said: {}", short(words))),
        Event::ClaimAdded(claim) => (Plain, format!("claim {} added: {}", claim.id, short(&claim.statement))),
        Event::Decided(decision) => (Plain, format!("decided: {}", short(&decision.what))),
        Event::Ruled(signed) => (Plain, ruling(thread, &signed.ruling)),
        Event::Dishonoured { why, .. } => (Bad, format!("a ruling was refused: {why}")),
        Event::Asked { code, ask } => (Asking, format!("{code} {}", ask.text)),
        Event::FixOrdered(fix) => {
            let serious = fix.objections.iter().filter(|objection| objection.reason != Reason::ClaimsFailed);
            return serious
                .map(|objection| (Bad, format!("{}: {}", objection.reason, short(&objection.what))))
                .collect();
        }
        Event::Failed(fault) => (Bad, format!("{}: {}", fault.reason, short(&fault.message))),
        Event::Refused(fault) => (Bad, format!("stopped by {}", fault.reason)),
        Event::Held(Some(Hold::Behind { thread: ahead })) if thread.children.is_empty() => {
            (Plain, format!("held until {ahead} lands"))
        }
        Event::Held(Some(Hold::Until { time, reason })) => {
            (Plain, format!("held by {reason} until {}", time.format("%F %H:%M UTC")))
        }
        Event::Mastered { index } => (Good, format!("MASTER: index {index} of 5")),
        Event::Began(Work::Agent { phase: AgentPhase::Check, .. }) => (Step, "CHECK: review".to_owned()),
        Event::Began(Work::Agent { phase, .. }) => (Step, phase.to_string()),
        Event::Began(Work::Verify { .. }) => {
            (Step, "CHECK: ork runs the claims and checks on a clean checkout".to_owned())
        }
        Event::Began(Work::Land { .. }) => (Step, "SHIP: ork verifies the merged result".to_owned()),
        Event::Began(Work::Run) => (Step, "GO: ork runs the workflow's command".to_owned()),
        Event::Ran(Printout { ok: false, output, .. }) => {
            (Plain, format!("the command failed: {}", short(output.lines().last().unwrap_or_default())))
        }
        Event::Moved(to) => return part_begins(thread, to).into_iter().map(|line| (Step, line)).collect(),
        Event::Spawned(children) => (Step, format!("GO: {}", count(children.len(), "child thread"))),
        Event::Joined(commit) => {
            (Good, format!("its children have landed: {} is at {}", thread.target, commit.short()))
        }
        Event::Committed { commit, stat } if stat.files > 0 => (
            Plain,
            format!(
                "commit {}: {}, +{} −{}",
                commit.short(),
                count(stat.files, "file"),
                stat.added,
                stat.removed
            ),
        ),
        Event::SessionSeen(session) if session.model.is_some() => (Plain, session.to_string()),
        Event::Rotated { from, to, why } if from == to => (Plain, format!("a new session on {to}: {why}")),
        Event::Rotated { from, to, why } => (Plain, format!("moves from {from} to {to}: {why}")),
        Event::SessionLost => (Plain, "the session is gone, so a new one starts".to_owned()),
        Event::Reported { phase, report } if report.questions.is_empty() => {
            let who = if *phase == AgentPhase::Check { "reviewer" } else { "agent" };
            let findings = report.findings.iter().map(|finding| (Plain, short(&finding.to_string())));
            let decisions = report
                .decisions
                .iter()
                .map(|decision| (Plain, format!("decided: {}", short(&decision.what))));
            return [(Plain, format!("the {who} reports: {}", short(&report.summary)))]
                .into_iter()
                .chain(findings)
                .chain(decisions)
                .collect();
        }
        Event::Verified(verification) => return verdicts(verification),
        Event::Landed { landing, note } => {
            return [(Good, landed(landing, &thread.route))]
                .into_iter()
                .chain(note.iter().map(|note| (Plain, note.clone())))
                .collect();
        }
        Event::Forge(event) => return event.told().into_iter().collect(),
        Event::Reverted(commit) => (Bad, format!("reverted by {}", commit.short())),
        _ => return Vec::new(),
    };
    vec![(tone, line)]
}

fn part_begins(thread: &Thread, to: &StepPath) -> Option<String> {
    let [each, position, 0] = to.0[..] else { return None };
    let super::Step::Each { items, .. } = &thread.workflow().steps.get(each)?.step else { return None };
    let items = thread.items(items);
    let title = text::line(&Task::of(items.get(position)?).title, 200);
    Some(format!("part {} of {}: {title}", position + 1, items.len()))
}

/// Where a landing went, and how that is known.
pub fn landed(landing: &Landing, route: &Route) -> String {
    let Landing { branch, commit, .. } = landing;
    match &landing.remote {
        Some(remote) if landing.mode == ShipMode::Pr => {
            format!("was merged into {remote}/{branch} as {}", commit.short())
        }
        Some(remote) => format!("shipped to {remote}/{branch} as {}; the remote confirms it", commit.short()),
        // The landing's own note says that there is no remote.
        None if route.remote.is_none() => format!("landed on local {branch} as {}", commit.short()),
        None => format!("landed on local {branch} as {}; nothing was pushed", commit.short()),
    }
}

fn verdicts(verification: &Verification) -> Vec<(Tone, String)> {
    let claims = verification.claims.iter().map(|result| {
        let tone = if result.verdict.upholds() { Tone::Good } else { Tone::Bad };
        let Evidence { note, excerpt, .. } = &result.evidence;
        let cause = note.as_deref().or(excerpt.trim_end().lines().last()).filter(|_| tone == Tone::Bad);
        let cause = cause.map_or_default(|cause| format!(" ({})", text::line(cause, 100)));
        (tone, format!("claim {}: {}{cause}", result.verdict, text::line(&result.claim.statement, 200)))
    });
    let ran = verification.checks.iter().filter(|check| check.verdict != CheckVerdict::Skipped);
    let checks = ran.map(|check| {
        let tone = match check.verdict {
            CheckVerdict::Passed => Tone::Good,
            CheckVerdict::Debt => Tone::Plain,
            _ => Tone::Bad,
        };
        (tone, format!("check {}: {}", check.name, check.verdict))
    });
    claims.chain(checks).collect()
}

fn ruling(thread: &Thread, ruling: &Ruling) -> String {
    match ruling {
        Ruling::Answer { code, serial, option, text, .. } => {
            let open = thread.questions.iter().find(|question| question.serial == *serial);
            let outcome = open.map(|question| question.ask.outcome(*option, text.as_deref()));
            let outcome = outcome.or_else(|| thread.outcomes.get(serial).cloned());
            let typed = || option.map(String::from).or(text.clone()).unwrap_or_default();
            let note = text.iter().filter(|_| option.is_some()).map(|note| format!(", {note}"));
            let words: String = [outcome.unwrap_or_else(typed)].into_iter().chain(note).collect();
            format!("you answered {code}: {}", text::line(&words, 200))
        }
        Ruling::AuthorizePush { commit, target, .. } => {
            format!("you authorized {} for {target}", commit.short())
        }
        Ruling::DropClaim { id } => format!("you dropped claim {id}"),
        Ruling::Waive { commit, .. } => format!("you accepted {} without proof", commit.short()),
        Ruling::Overturn { decision, instead } => {
            format!("you overturned decision {decision}: {}", text::line(instead, 200))
        }
        Ruling::Revise { phase, .. } => format!("you edited the {phase}"),
        Ruling::Score(score) => format!("you scored it {}: {}", score.score, text::line(&score.why, 200)),
    }
}
