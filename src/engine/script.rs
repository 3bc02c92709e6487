//! A workflow's `run` step: one confined command in the thread's workspace. ork commits what it changes.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom},
    path::Path,
};

use super::{
    Context,
    shared::{self, Hand, Shift},
    ship,
    trees::{Access, Workspace},
};
use crate::{
    model::{Action, Doing, Event, Fault, Printout, Reason, Result, Step, Task, Thread, text},
    process::{End, Stop},
    store::Ledger,
};

const OUTPUT_LIMIT: u64 = 16 * 1024;
/// Errors are printed only after a failure, since the lines of the output may be a list of items.
const WRAPPER: &str =
    r#"errors=$(mktemp); sh -c "$ORK_COMMAND" 2>"$errors" || { code=$?; cat "$errors"; exit $code; }"#;

pub fn run(ctx: &Context, thread: &Thread) -> Result<Vec<Event>> {
    let Some(Step::Run { command, may_fail }) = thread.step() else { return Ok(Vec::new()) };
    let (manifest, workspace) = (ctx.manifest(thread)?, Workspace::open(ctx, &thread.id)?);
    let log = ctx.project.thread_dir(&thread.id).join("run.log");
    let item = thread.item().map_or_default(|item| Task::of(item).title).replace('\0', "");
    if workspace.is_shared() {
        shared::line::require_running(ctx, &Ledger::open(&ctx.project.state)?, &manifest, thread)?;
    }
    // A command that has begun runs to its end, even if the line stops.
    let shift = Shift::begin(ctx, &manifest, thread, Hand::Ungated, &Stop::new())?;
    let finished = workspace
        .enter(ctx, &manifest, &thread.target, Access::Commands)?
        .shell(WRAPPER)
        .var("ORK_COMMAND", command)
        .var("ORK_ITEM", &item)
        .timeout(manifest.timeout)
        .run(&ctx.stop, &log)?;
    drop(shift);
    let (ok, shown) = (finished.end.success(), text::line(command, 100));
    if workspace.is_shared() {
        let item = shlex::try_quote(&item).ok().filter(|_| !item.is_empty());
        let again = item.map_or_default(|item| format!("export ORK_ITEM={item}; ")) + command;
        let failed = (!may_fail && matches!(finished.end, End::Exit(1..))).then_some(again.as_str());
        shared::line::after_command(ctx, &manifest, thread, failed)?;
    }
    // A time-out or a signal says nothing, so `may_fail` does not cover it.
    let may_go_on = ok || (*may_fail && matches!(finished.end, End::Exit(_)));
    if !may_go_on {
        let confined = finished.confinement.map_or_default(|why| format!(": {why}"));
        return Err(Fault::new(Reason::StepFailed, format!("`{shown}` {}{confined}", finished.end))
            .detail(text::plain(&finished.tail))
            .next(format!("mend it in the workspace: cd \"$(ork thread path {})\"", thread.name())));
    }
    let (output, cut) = end_of(&log).doing(format!("read {}", log.display()))?;
    match ship::commit_work(ctx, &manifest, thread, &workspace, &format!("Made by: {shown}")) {
        // Verification publishes it, and asks the owner, without running the command again.
        Err(fault) if workspace.is_shared() && fault.reason.action() == Action::Ask => {}
        committed => drop(committed?),
    }
    Ok(ship::head_moved(ctx, thread)?.into_iter().chain([Event::Ran(Printout { ok, output, cut })]).collect())
}

/// The log's end, and whether there is more before it.
fn end_of(log: &Path) -> io::Result<(String, bool)> {
    let (mut file, mut bytes) = (File::open(log)?, Vec::new());
    let skipped = file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(OUTPUT_LIMIT)))?;
    file.read_to_end(&mut bytes)?;
    Ok((text::plain(&String::from_utf8_lossy(&bytes)).into_owned(), skipped > 0))
}
