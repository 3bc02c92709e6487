//! Asks a one-shot agent whether an overlapping edit is independent of the lines that it overlaps.

use std::{sync::mpsc, thread, time::Duration};

use minijinja::{Environment, context};

use crate::{
    checkout::Dispute,
    config::Manifest,
    engine::{Context, seats, trees},
    model::{
        AgentPhase, Doing, Fault, Reason, Result, RuntimeChoice, RuntimeName, ThreadId, ToolRules, text,
    },
    process::Stop,
    runtime::{self, Ending, Steering, Turn},
    tools::Toolbox,
};

/// Well within the time-out of the hook that waits for it.
const LONGEST: Duration = Duration::from_secs(120);

/// The reason for allowing the edit, or that for which the denial stands. Nothing, if there is no arbiter.
pub fn arbitrate(ctx: &Context, manifest: &Manifest, dispute: &Dispute) -> Option<Result<String, String>> {
    let choice = manifest.shared.arbiter.clone()?.or(&manifest.runtime);
    let reply = ask(ctx, &choice, dispute, manifest.shared.arbiter_timeout.min(LONGEST));
    let reply = reply.map(|reply| text::line(&reply, 300)).map_err(|fault| fault.message);
    Some(reply.and_then(|reply| match reply.split_once(':') {
        Some((word, why)) if word.eq_ignore_ascii_case("allow") => Ok(why.trim().to_owned()),
        Some((word, why)) if word.eq_ignore_ascii_case("deny") => Err(why.trim().to_owned()),
        _ => Err(format!("the reply is neither `allow:` nor `deny:`: {reply}")),
    }))
}

fn ask(ctx: &Context, choice: &RuntimeChoice, dispute: &Dispute, limit: Duration) -> Result<String> {
    let seat = seats::pick(ctx, choice, None, false)?;
    let has_tools = seat.choice.runtime() != RuntimeName::Command;
    let Dispute { intent, holders, edit, .. } = dispute;
    let prompt = Environment::new()
        .render_str(
            include_str!("arbiter.md"),
            context! { intent, edit, has_tools, holders => holders.join("\n") },
        )
        .map_err(|error| Fault::config(format!("cannot render the arbiter's prompt: {error}")))?;
    let folder = tempfile::Builder::new()
        .prefix("arbiter-")
        .tempdir_in(&ctx.project.state)
        .doing("start the arbiter")?;
    let (site, stop) = (trees::shared_site(ctx, trees::Access::Read)?, Stop::new());
    let turn = Turn {
        thread: &ThreadId::new("arbiter"),
        phase: AgentPhase::Check,
        attempt: 1,
        choice: &seat.choice,
        prompt: &prompt,
        attachments: &[],
        resume: None,
        workspace: site.root(),
        env: site.env(),
        caller_env: &seat.env,
        sandbox: site.sandbox(),
        keeper: &ctx.project.keeper,
        scratch: folder.path(),
        grants: &[],
        // Its cost would count toward no thread's cap.
        paid_allowed: false,
        extras: None,
        tools: &ToolRules::default(),
        yolo: false,
        exe: &ctx.project.exe,
        gate: None,
        toolbox: Toolbox::new(AgentPhase::Check, |_| Ok(())),
        stream_log: &folder.path().join("stream.log"),
        silence: LONGEST,
        stop: &stop,
        steering: &Steering::default(),
    };
    let (answered, waiting) = mpsc::channel::<()>();
    let late = stop.clone();
    thread::spawn(move || {
        let _ = waiting.recv_timeout(limit);
        late.stop();
    });
    let ending = runtime::named(seat.choice.runtime()).run(turn, &mut drop);
    let is_late = stop.is_stopped();
    drop(answered);
    match ending {
        _ if is_late => Err(Fault::new(Reason::RuntimeSilent, "the arbiter did not reply in time")),
        Ok(Ending::Report(report)) if report.questions.is_empty() => Ok(report.summary),
        ending => ending.and(Err(Fault::new(Reason::ReportInvalid, "the arbiter gave no verdict"))),
    }
}
