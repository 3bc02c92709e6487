//! The agent step: one run of an agent in the thread's workspace, and what comes of it as events.
//!
//! The prompt and the session are recorded while the agent runs, so that a crash loses neither.

mod delivery;
mod journal;
mod prompt;
mod recall;
mod watch;

use std::fs;

pub use journal::output_file;

use self::{delivery::Worksite, journal::Journal, prompt::Briefing, recall::Recall, watch::Watch};
use super::{
    Context,
    trees::{self, Workspace},
};
use crate::{
    config::Manifest,
    model::{
        Access, Action, AgentPhase, Digest, Doing, Effort, Event, Extras, Report, Result, RuntimeChoice,
        RuntimeName, Thread,
    },
    runtime::{self, Ending, RepoExtras, SILENCE_LIMIT, Steering, Turn},
    store::Ledger,
    tools::Toolbox,
};

/// The runtime for a phase: from the flags, else the reviewer's setting, the block, the manifest.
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
/// position in the thread's inbox.
pub fn run(
    ctx: &Context,
    ledger: &Ledger,
    thread: &Thread,
    phase: AgentPhase,
    block: &str,
    steering: &Steering,
) -> Result<Vec<Event>> {
    let manifest = ctx.manifest(thread)?;
    let mut choice = choice(&manifest, &thread.workflow().name, &thread.charter.runtime, phase, block);
    choice.effort = effort(thread, phase, choice.effort);
    let mut extras = repo_extras(ctx, thread, &choice)?;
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
    let recall = Recall::of(ledger, thread, phase, choice.runtime())?;
    let briefing =
        Briefing { worksite: &worksite, groundwork: &groundwork, recall: &recall, choice: &choice };
    let step = Step { ledger, briefing: &briefing, extras: extras.as_ref(), steering };
    let (ending, heard) = step.converse()?;

    Ok(match ending {
        Ending::Stopped => Vec::new(),
        Ending::SessionLost => vec![Event::SessionLost],
        Ending::Permission(request) => vec![Event::Heard(heard), Event::PermissionNeeded(request)],
        Ending::Report(report) => [vec![Event::Heard(heard)], worksite.deliver(report)?].concat(),
    })
}

struct Step<'a> {
    ledger: &'a Ledger,
    briefing: &'a Briefing<'a>,
    extras: Option<&'a RepoExtras>,
    steering: &'a Steering,
}

impl Step<'_> {
    /// Returns how the run ended, and how many of the owner's messages the agent took in.
    fn converse(&self) -> Result<(Ending, usize)> {
        let Briefing { worksite, recall, choice, .. } = self.briefing;
        let &&Worksite { ctx, manifest, thread, workspace, phase } = worksite;
        let access = if phase.access() == Access::Read { trees::Access::Read } else { trees::Access::Write };
        let site = workspace.enter(ctx, manifest, &thread.target, access)?;
        if ctx.stop.is_stopped() {
            return Ok((Ending::Stopped, 0));
        }
        let mut sandbox = site.sandbox().cloned();
        if let (Some(sandbox), Some(fix)) = (&mut sandbox, &thread.fix) {
            sandbox.readable.extend(fix.objections.iter().filter_map(|objection| objection.log.clone()));
        }

        let folder = ctx.project.thread_dir(&thread.id);
        let name = format!("{:02}-{phase}", thread.record.prompts.values().sum::<u32>() + 1).to_lowercase();
        let (prompt, file) = (self.briefing.render()?, folder.join(format!("{name}.prompt.md")));
        fs::create_dir_all(&folder).and_then(|()| fs::write(&file, &prompt)).doing("save the prompt")?;
        let attempt = thread.record.prompts.get(&phase).unwrap_or(&0) + 1;
        let mut journal = Journal::open(&ctx.project, self.ledger, thread, phase, attempt)?;
        self.ledger
            .append(&thread.id, [Event::Prompted { phase, sha256: Digest::of_bytes(&prompt), file }])?;

        // What the owner says during a review is for the author, and leads to a round of GO-FIX.
        let unsteered = Steering::default();
        let turn = Turn {
            thread: &thread.id,
            phase,
            attempt,
            choice,
            prompt: &prompt,
            attachments: if recall.knows_thread() { &[] } else { &thread.charter.attachments },
            resume: recall.session.as_deref(),
            workspace: site.root(),
            env: site.env(),
            caller_env: &ctx.env,
            sandbox: sandbox.as_ref(),
            keeper: &ctx.project.keeper,
            scratch: &folder.join("agent"),
            grants: &thread.grants,
            paid_allowed: ctx.settings.billing.paid,
            extras: self.extras,
            toolbox: Toolbox::new(phase, |report: &Report| thread.check_report(phase, report)),
            stream_log: &folder.join(format!("{name}.log")),
            silence: SILENCE_LIMIT,
            stop: &ctx.stop,
            steering: if phase == AgentPhase::Check { &unsteered } else { self.steering },
        };
        let watch = Watch::begin(worksite, sandbox.is_some())?;
        let outcome = runtime::named(choice.runtime()).run(turn, &mut |event| journal.note(event));
        // However the run ended, edits that it had no right to make must not stay.
        let outcome = watch.map_or(Ok(()), Watch::end).and(outcome);
        journal.close(outcome)
    }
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
    Ok(RepoExtras::find(|path| ctx.repo().read(&tip, path).ok().flatten()))
}
