//! Stops the line when a command fails on the shared checkout, and finds whose edits broke it.

use std::path::Path;

use chrono::Utc;
use serde::Serialize;

use super::{author, checkout};
use crate::{
    checkout::{Author, Halt},
    config::Manifest,
    engine::{
        Context,
        trees::{self, Lock, Site},
    },
    model::{Access, Drive, Event, Fault, Fix, Objection, Reason, Result, Thread, Work, text},
    process::{End, Finished},
    store::Ledger,
};

const OUTPUT_LINES: usize = 30;

/// One run of a command on the shared checkout.
pub struct Trial<'a> {
    pub ctx: &'a Context,
    pub ledger: &'a Ledger,
    pub manifest: &'a Manifest,
    pub target: &'a str,
    pub command: &'a str,
    pub reporter: Author,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "result", rename_all = "kebab-case")]
pub enum Finding {
    Passed,
    /// It fails on the commit too, or ran out of time, so it says nothing of anyone's edits.
    NoVerdict {
        why: String,
        output: String,
    },
    Stopped {
        #[serde(skip)]
        author: Author,
        /// Who owns the fix, in words.
        owner: String,
        why: String,
        output: String,
    },
}

impl Trial<'_> {
    /// Runs the command, and stops or restarts the line by what it finds.
    pub fn run(&self) -> Result<Finding> {
        let Self { ctx, ledger, command, .. } = *self;
        let (_, _alone) = Lock::take_any(&[ctx.project.state.join("line.lock")], &ctx.stop)?;
        let finding = self.find()?;
        let checkout = checkout(ctx, ledger);
        let last = checkout.halt()?;
        let is_new =
            |owner: &Author| last.as_ref().is_none_or(|halt| halt.owner != *owner || halt.command != command);
        match &finding {
            Finding::Stopped { author, .. } if is_new(author) => {
                let (owner, reporter) = (author.clone(), self.reporter.clone());
                let halt = Halt { command: command.to_owned(), owner, reporter, since: Utc::now() };
                checkout.with(|desk| {
                    desk.stop(halt);
                    Ok(())
                })?;
                self.send_back(author, &finding)?;
            }
            Finding::Passed if last.is_some_and(|halt| halt.command == command) => {
                restart(ctx, ledger, "the command passes")?;
            }
            _ => {}
        }
        Ok(finding)
    }

    fn find(&self) -> Result<Finding> {
        let Self { ctx, ledger, manifest, .. } = *self;
        let (repo, log) = (ctx.repo(), ctx.project.state.join("line.log"));
        let live = self.try_in(&trees::shared_site(ctx, trees::Access::Commands)?, &log)?;
        let plain = text::plain(&live.tail);
        let lines: Vec<_> = plain.lines().chain(live.confinement.as_deref()).collect();
        let output = lines[lines.len().saturating_sub(OUTPUT_LINES)..].join("\n");
        match live.end {
            End::Exit(0) => return Ok(Finding::Passed),
            End::Exit(_) => {}
            end => return Ok(Finding::NoVerdict { why: format!("it {end}"), output }),
        }

        let checkout = checkout(ctx, ledger);
        // One whose edits need another's cannot be tried alone.
        let versions: Vec<_> = checkout.level(|desk| {
            Ok(desk
                .authors()
                .into_iter()
                .filter_map(|author| Some((desk.replay(&author).ok()?, author)))
                .collect())
        })?;
        let mut lease = trees::proving(ctx, manifest, self.target)?;
        let mut passes = |commit| {
            Ok::<_, Fault>(
                self.try_in(lease.reset(&commit)?, &log.with_extension("alone.log"))?.end.success(),
            )
        };
        if !passes(checkout.tree()?.head()?)? {
            return Ok(Finding::NoVerdict { why: "it fails without anyone's edits too".into(), output });
        }
        let mut culprits = Vec::new();
        for ((head, files), author) in versions {
            if !passes(repo.commit_files(&files, &[&head], "One author's edits", false)?)? {
                culprits.push(author);
            }
        }
        let (author, why) = match &culprits[..] {
            [one] if !matches!(one, Author::Nobody(_)) => {
                (one.clone(), "those edits break it when replayed alone")
            }
            [] => (self.reporter.clone(), "nobody's edits break it alone, so it falls to the reporter"),
            _ => (self.reporter.clone(), "it is unclear whose edits break it, so it falls to the reporter"),
        };
        Ok(Finding::Stopped { owner: checkout.title(&author)?, author, why: why.into(), output })
    }

    fn try_in(&self, site: &Site, log: &Path) -> Result<Finished> {
        let launch = site.shell(self.command).var("ORK_JUNIT", site.tmp().join("junit.xml"));
        let finished = launch.timeout(self.manifest.timeout).run(&self.ctx.stop, log)?;
        if finished.end == End::Stopped {
            return Err(Fault::new(Reason::LeaseBusy, "the command was stopped"));
        }
        Ok(finished)
    }

    /// Gives an idle thread its round of GO-FIX. One whose agent is at work gets it when that reports.
    fn send_back(&self, owner: &Author, finding: &Finding) -> Result<()> {
        let Some(id) = owner.thread() else { return Ok(()) };
        self.ledger.write(|tx| {
            let thread = tx.thread(id)?;
            let is_writing = match thread.running.as_ref().map(|running| &running.work) {
                Some(Work::Agent { phase, .. }) => phase.access() == Access::Write,
                work => work == Some(&Work::Run),
            };
            let bounce = self
                .bounce(finding)
                .filter(|_| !is_writing && thread.conducted && thread.require_open().is_ok());
            bounce.into_iter().try_for_each(|event| tx.append(id, event))
        })
    }

    fn bounce(&self, finding: &Finding) -> Option<Event> {
        let Finding::Stopped { why, output, .. } = finding else { return None };
        let what = format!(
            "a command fails on the shared checkout with your edits, and everyone waits for your fix: {why}"
        );
        let (command, output) = (Some(self.command.to_owned()), output.clone());
        let objection = Objection { command, output, ..Objection::new(Reason::VerifyRegression, what) };
        Some(Event::Bounced(Fix { objections: vec![objection], merge: None }))
    }
}

/// Runs the command that stopped the line, else the manifest's. Returns the bounce, if the thread owns the fix.
pub fn after_work(
    ctx: &Context,
    ledger: &Ledger,
    manifest: &Manifest,
    thread: &Thread,
) -> Result<Option<Event>> {
    let (command, reporter) = match (checkout(ctx, ledger).halt()?, &manifest.shared.check) {
        (Some(halt), _) => (halt.command, halt.reporter),
        (None, Some(command)) => (command.clone(), author(thread)),
        (None, None) => return Ok(None),
    };
    let trial = Trial { ctx, ledger, manifest, target: &thread.target, command: &command, reporter };
    let finding = trial.run()?;
    let is_own = matches!(&finding, Finding::Stopped { author: owner, .. } if *owner == author(thread));
    Ok(trial.bounce(&finding).filter(|_| is_own))
}

/// Refuses while the line is stopped for another's fix. A thread that has waited looks whether it still is.
pub fn require_running(ctx: &Context, ledger: &Ledger, manifest: &Manifest, thread: &Thread) -> Result<()> {
    if is_waiting(thread) && checkout(ctx, ledger).halt()?.is_some() {
        after_work(ctx, ledger, manifest, thread)?;
    }
    refuse_if_stopped(ctx, ledger, thread)
}

/// After a workflow's command: one that `failed` may stop the line, and any other may have mended it.
/// Refuses if the command failed by another's edits, so that the thread waits for them and tries again.
pub fn after_command(
    ctx: &Context,
    manifest: &Manifest,
    thread: &Thread,
    failed: Option<&str>,
) -> Result<()> {
    let ledger = &Ledger::open(&ctx.project.state)?;
    match failed {
        Some(command) => {
            Trial { ctx, ledger, manifest, target: &thread.target, command, reporter: author(thread) }
                .run()?;
            refuse_if_stopped(ctx, ledger, thread)
        }
        None if checkout(ctx, ledger).halt()?.is_some() => {
            after_work(ctx, ledger, manifest, thread).map(drop)
        }
        None => Ok(()),
    }
}

fn refuse_if_stopped(ctx: &Context, ledger: &Ledger, thread: &Thread) -> Result<()> {
    let checkout = checkout(ctx, ledger);
    let halt = checkout.halt()?.filter(|halt| halt.owner != author(thread));
    let Some(Halt { command, owner, .. }) = halt else { return Ok(()) };
    let (command, owner) = (text::line(&command, 80), checkout.title(&owner)?);
    Err(Fault::new(
        Reason::LineStopped,
        format!("`{command}` fails on the shared checkout, and {owner} owns the fix"),
    )
    .next("once it is fixed: ork checkout check; to go on without: ork checkout release --line"))
}

pub fn restart(ctx: &Context, ledger: &Ledger, why: &str) -> Result<()> {
    checkout(ctx, ledger).with(|desk| {
        desk.restart(why);
        Ok(())
    })?;
    wake(ctx, ledger)
}

fn is_waiting(thread: &Thread) -> bool {
    thread.failure.as_ref().is_some_and(|failure| failure.fault.reason == Reason::LineStopped)
}

/// Ends the wait of the threads that the line held, if it runs again.
pub(super) fn wake(ctx: &Context, ledger: &Ledger) -> Result<()> {
    if checkout(ctx, ledger).halt()?.is_some() {
        return Ok(());
    }
    ledger.write(|tx| {
        for thread in tx.live_threads()?.iter().filter(|thread| is_waiting(thread)) {
            if let Drive::On(until) = &thread.drive {
                tx.append(&thread.id, Event::Driven(until.clone()))?;
            }
        }
        Ok(())
    })
}
