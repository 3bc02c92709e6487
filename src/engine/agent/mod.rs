//! The agent step: one run of an agent in the thread's workspace, and what comes of it as events.
//!
//! The prompt and the session are recorded while the agent runs, so that a crash loses neither.

mod delivery;
mod handoff;
mod journal;
mod meter;
mod prompt;
mod recall;
pub mod templates;
mod turn;
mod watch;

pub use journal::output_file;

use self::{
    delivery::Worksite,
    meter::{Cut, Meter},
    prompt::Briefing,
    recall::Recall,
    turn::Step,
};
use super::{
    Context, memory,
    seats::{self, Seat},
    trees::Workspace,
};
use crate::{
    config::Manifest,
    model::{
        Action, AgentPhase, Effort, Event, Extras, Fault, Reason, Result, RuntimeChoice, RuntimeName, Thread,
    },
    runtime::{Ending, RepoExtras, Steering},
    store::{Ledger, UserStore},
};

/// The runtime for a phase: from the flags and the squad, else the reviewer's setting, the block, the manifest.
pub fn choice(
    manifest: &Manifest,
    workflow: &str,
    flags: &RuntimeChoice,
    phase: AgentPhase,
    block: &str,
) -> RuntimeChoice {
    let reviewer = (phase == AgentPhase::Check).then_some(&manifest.review.runtime);
    let weaker = [reviewer, manifest.block(workflow, block), Some(&manifest.runtime)];
    weaker.into_iter().flatten().fold(flags.clone(), RuntimeChoice::or)
}

/// Runs the agent until it reports, needs the owner or is stopped. A message in `steering` is known by its
/// position in the thread's inbox. A step that only leaves its session or its account has no result, and so
/// the pool runs it again.
pub fn run(
    ctx: &Context,
    ledger: &Ledger,
    thread: &Thread,
    phase: AgentPhase,
    block: &str,
    steering: &Steering,
) -> Result<Vec<Event>> {
    let manifest = ctx.manifest(thread)?;
    let choice = choice(&manifest, &thread.workflow().name, &thread.own_choice(phase), phase, block);
    let session = thread.session_for(phase);
    let mut seat = seats::pick(ctx, &choice, session, thread.record.prompts.is_empty())?;
    let recall = Recall::of(ledger, thread, phase, session.filter(|session| seat.holds(session)))?;
    if let Some(rotation) = leaves_session(ctx, thread, phase, &choice, &seat, &recall)? {
        return Ok(vec![rotation]);
    }
    seat.choice.effort = effort(thread, phase, seat.choice.effort);
    let mut extras = repo_extras(ctx, thread, &seat.choice)?;
    if let Some(found) = &extras {
        let digest = found.digest();
        let Some(&trusted) = ledger.standing()?.trust.get(&digest) else {
            return Ok(vec![Event::ConsentNeeded(Extras {
                digest,
                description: found.describe().join("\n"),
            })]);
        };
        extras = extras.filter(|_| trusted);
    }

    let workspace = Workspace::open(ctx, &thread.id)?;
    let worksite = Worksite { ctx, manifest: &manifest, thread, workspace: &workspace, phase };
    if phase == AgentPhase::Check
        && let Some(moved) = worksite.moved_by_hand()?
    {
        // Only a verified commit is worth a review.
        return Ok(vec![moved]);
    }
    let groundwork = worksite.make_ready()?;
    let memory = &memory::for_prompt(ctx, ledger, &manifest, thread, phase);
    let briefing =
        Briefing { worksite: &worksite, groundwork: &groundwork, recall: &recall, seat: &seat, memory };
    // Once a cap is reached, a subscription still works.
    let budget = seats::require_budget(ctx, &thread.id);
    let paid_allowed = ctx.settings.billing.paid && budget.is_ok();
    let mut meter = Meter::new(ctx, &thread.id, recall.fill_limit());
    let step = Step { ledger, briefing: &briefing, extras: extras.as_ref(), steering, paid_allowed };
    let outcome = step.converse(&mut meter);
    meter.charge()?;

    let fault = outcome.as_ref().err();
    if fault.is_some_and(|fault| matches!(fault.reason, Reason::CostViolation | Reason::RuntimeAuthMissing)) {
        budget?;
    }
    let is_out = seats::learn(ctx, &seat, meter.usage.as_ref(), fault)?;
    let (ending, heard) = match outcome {
        Err(fault) if is_out => {
            return Ok(vec![rotated(&seat, &seats::pick(ctx, &choice, None, false)?, cause(&fault))]);
        }
        outcome => outcome?,
    };
    Ok(match (ending, meter.cut.take()) {
        (Ending::Stopped, Some(Cut::Full(fill))) => vec![rotated(&seat, &seat, fullness(fill))],
        (Ending::Stopped, Some(Cut::Spent(fault))) => return Err(fault),
        (Ending::Stopped, None) => meter.require_in_time(phase).map(|()| Vec::new())?,
        (Ending::SessionLost, _) => vec![Event::SessionLost],
        (Ending::Permission(request), _) => vec![Event::Heard(heard), Event::PermissionNeeded(request)],
        (Ending::Report(report), _) => [vec![Event::Heard(heard)], worksite.deliver(report)?].concat(),
    })
}

/// The rotation, if the thread's session is too full, or on an account that has gone out meanwhile.
fn leaves_session(
    ctx: &Context,
    thread: &Thread,
    phase: AgentPhase,
    choice: &RuntimeChoice,
    seat: &Seat,
    recall: &Recall,
) -> Result<Option<Event>> {
    let Some(session) = thread.session_for(phase).filter(|session| !seat.holds(session)) else {
        return Ok(recall.overfull(phase).map(|fill| rotated(seat, seat, fullness(fill))));
    };
    // A block that names another runtime is no rotation.
    let seats = Seat::in_order(choice, &ctx.settings, &ctx.env);
    let Some(left) = seats.iter().find(|other| other.holds(session)) else { return Ok(None) };
    let out = left.state(&UserStore::open(&ctx.project.dirs.state)?)?.out;
    Ok(Some(rotated(left, seat, out.as_ref().map_or_else(|| "it cannot be used".into(), cause))))
}

fn rotated(from: &Seat, to: &Seat, why: String) -> Event {
    Event::Rotated { from: from.to_string(), to: to.to_string(), why }
}

fn cause(fault: &Fault) -> String {
    format!("{}: {fault}", fault.reason)
}

fn fullness(fill: f64) -> String {
    format!("the context is {:.0}% full", fill * 100.0)
}

/// One level more for each failed attempt. A wait for a quota is no failure of the agent's.
fn effort(thread: &Thread, phase: AgentPhase, chosen: Option<Effort>) -> Option<Effort> {
    let Some(failure) =
        thread.failure.as_ref().filter(|failure| failure.fault.reason.action() == Action::Retry)
    else {
        return chosen;
    };
    match chosen {
        Some(effort) => Some((0..failure.attempts).fold(effort, |effort, _| effort.raised())),
        None => thread.session_for(phase)?.effort.map(Effort::raised),
    }
}

fn repo_extras(ctx: &Context, thread: &Thread, choice: &RuntimeChoice) -> Result<Option<RepoExtras>> {
    if choice.runtime() != RuntimeName::Claude {
        return Ok(None);
    }
    let tip = ctx.repo().require_tip(&thread.target)?;
    Ok(RepoExtras::find(|path| ctx.repo().read(&tip, path, RepoExtras::BYTE_LIMIT).ok().flatten()))
}
