//! Enters the workspace and has the runtime take one turn there.

use std::fs;

use super::{
    delivery::Worksite,
    handoff,
    journal::{Journal, output_file},
    meter::Meter,
    prompt::Briefing,
    watch::Watch,
};
use crate::{
    engine::{
        shared::{Hand, Shift},
        trees, verify,
    },
    model::{Access, AgentPhase, Digest, Doing, Event, Report, Result},
    runtime::{self, Ending, RepoExtras, SILENCE_LIMIT, Steering, Turn},
    store::Ledger,
    tools::Toolbox,
};

pub struct Step<'a> {
    pub ledger: &'a Ledger,
    pub briefing: &'a Briefing<'a>,
    pub extras: Option<&'a RepoExtras>,
    pub steering: &'a Steering,
    pub paid_allowed: bool,
}

impl Step<'_> {
    /// Returns how the run ended, and how many of the owner's messages the agent took in.
    pub fn converse(&self, meter: &mut Meter) -> Result<(Ending, usize)> {
        let Briefing { worksite, recall, seat, memory, .. } = self.briefing;
        let &&Worksite { ctx, manifest, thread, workspace, phase } = worksite;
        // What a reviewer leaves in a shared checkout could not be undone.
        let only_reads =
            phase.access() == Access::Read || (workspace.is_shared() && phase == AgentPhase::Check);
        let access = if only_reads { trees::Access::Read } else { trees::Access::Write };
        let site = workspace.enter(ctx, manifest, &thread.target, access)?;
        if ctx.stop.is_stopped() {
            return Ok((Ending::Stopped, 0));
        }
        let squad = thread.squad().cloned().unwrap_or_default();
        runtime::require_limits(seat.choice.runtime(), &squad.tools)?;
        let mut sandbox = site.sandbox().filter(|_| !squad.yolo).cloned();
        if let (Some(sandbox), Some(fix)) = (&mut sandbox, &thread.fix) {
            sandbox.readable.extend(fix.objections.iter().filter_map(|objection| objection.log.clone()));
        }

        let folder = ctx.project.thread_dir(&thread.id);
        let name = format!("{:02}-{phase}", thread.record.prompts.values().sum::<u32>() + 1).to_lowercase();
        let (prompt, file) = (self.briefing.render()?, folder.join(format!("{name}.prompt.md")));
        fs::create_dir_all(&folder).and_then(|()| fs::write(&file, &prompt)).doing("save the prompt")?;
        let output = output_file(&ctx.project, &thread.id);
        let earlier = output.metadata().map_or(0, |file| file.len());
        let attempt = thread.record.prompts.get(&phase).unwrap_or(&0) + 1;
        let mut journal = Journal::open(&ctx.project, self.ledger, thread, seat, phase, attempt)?;
        if recall.knows_thread() && recall.fill.is_none() {
            journal.remark("The runtime has not measured this session's context, so ork continues it.");
        }
        memory.remarks().for_each(|remark| journal.remark(remark));
        self.ledger
            .append(&thread.id, [Event::Prompted { phase, sha256: Digest::of_bytes(&prompt), file }])?;

        // What the owner says during a review is for the author, and leads to a round of GO-FIX.
        let unsteered = Steering::default();
        let runtime = runtime::named(seat.choice.runtime());
        let env =
            seat.dir.as_ref().map_or_else(|| site.env().clone(), |dir| runtime.with_account(site.env(), dir));
        let stop = meter.stop.clone();
        let shift =
            Shift::begin(ctx, manifest, thread, Hand::of(!only_reads, runtime.limits_tools()), &stop)?;
        let turn = Turn {
            thread: &thread.id,
            phase,
            attempt,
            choice: &seat.choice,
            prompt: &prompt,
            attachments: if recall.knows_thread() { &[] } else { &thread.charter.attachments },
            resume: recall.session.as_deref(),
            workspace: site.root(),
            env: &env,
            caller_env: &seat.env,
            sandbox: sandbox.as_ref(),
            keeper: &ctx.project.keeper,
            scratch: &folder.join("agent"),
            grants: &thread.grants,
            tools: &squad.tools,
            yolo: squad.yolo,
            exe: &ctx.project.exe,
            paid_allowed: self.paid_allowed,
            extras: self.extras,
            gate: shift.as_ref().map(|shift| shift as _),
            toolbox: Toolbox::new(phase, |report: &Report| {
                holds_no_token(report)?;
                if report.questions.is_empty() { thread.check_report(phase, report) } else { Ok(()) }
            })
            .with_recall(|topic| handoff::fetch(thread, &output, earlier, topic)),
            stream_log: &folder.join(format!("{name}.log")),
            silence: SILENCE_LIMIT,
            stop: &stop,
            steering: if phase == AgentPhase::Check { &unsteered } else { self.steering },
        };
        let watch = Watch::begin(worksite, sandbox.is_some())?;
        meter.start_clock(squad.time_limit);
        let outcome = runtime.run(turn, &mut |event| {
            meter.see(&event);
            journal.note(event);
        });
        // However the run ended, edits that it had no right to make must not stay.
        let outcome = watch.map_or(Ok(()), Watch::end).and(outcome);
        journal.close(outcome)
    }
}

/// A report's words go into commit messages, exports, pull requests and chats.
fn holds_no_token(report: &Report) -> Result<(), String> {
    let words = crate::model::to_json(report).replace("\\n", " ");
    verify::token_in(&words).map_or(Ok(()), |kind| {
        Err(format!("the report holds {kind}, which would be published: leave it out"))
    })
}
