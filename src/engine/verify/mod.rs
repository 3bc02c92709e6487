//! Verification: all that ork learns about a commit by running something or by reading its diff.
//!
//! It gives verdicts, objections that the agent must fix, concerns that only the owner can accept, and notes for the
//! reviewer. `model::gate` adds the rules about the thread as a whole. `docs/verification.md` is the manual.

mod bench;
mod checks;
mod claims;
mod compare;
mod delta;
mod edits;
mod harness;
mod job;
mod layers;
mod output;
mod queue;
pub mod remote;
mod renames;
mod results;
mod runner;
mod secrets;
mod shell;
mod tampering;
mod threads;
mod unfit;

pub use job::{Ending, Job, Run, Step};
pub use queue::{Standing, batch};
pub use results::Tests;
pub use runner::capacity;
pub use secrets::token as token_in;
pub use threads::{baseline, broken, merged, thread, warm};

use std::path::PathBuf;

use self::{
    bench::{Bench, Tries, or_never_run, unless_setup_fails},
    delta::Delta,
};
use super::trees::Context;
use crate::{
    config::{Manifest, Stage},
    git,
    model::{
        CheckResult, Claim, Commit, Concern, Evidence, Fault, Objection, Reason, Result, Verification, text,
    },
};

/// A commit that is offered to a branch. It needs no thread, so CI can verify one too.
#[derive(Debug, Clone)]
pub struct Subject {
    pub target: String,
    pub head: Commit,
    pub claims: Vec<Claim>,
    /// Where the work was done, which the commit must not refer to.
    pub workspace: Option<PathBuf>,
}

#[derive(Debug, Default)]
struct Findings {
    objections: Vec<Objection>,
    concerns: Vec<Concern>,
    notes: Vec<String>,
}

impl Findings {
    fn add_to(self, verification: &mut Verification) {
        verification.objections.extend(self.objections);
        verification.concerns.extend(self.concerns);
        verification.notes.extend(self.notes);
    }
}

/// Verifies the subject's head. With `fresh`, it runs whatever is already known of it.
pub fn commit(
    context: &Context,
    manifest: &Manifest,
    subject: &Subject,
    fresh: bool,
) -> Result<Verification> {
    commit_since(context, manifest, subject, None, fresh)
}

/// The same, where the claims must fail on `since`, and not on the commit that the head forks from.
pub fn commit_since(
    context: &Context,
    manifest: &Manifest,
    subject: &Subject,
    since: Option<&Commit>,
    fresh: bool,
) -> Result<Verification> {
    let repo = context.repo();
    let delta =
        Delta::new(repo, manifest, repo.fork_point(&subject.head, &subject.target)?, subject.head.clone())?;
    let claimed =
        since.map(|since| Delta::new(repo, manifest, since.clone(), subject.head.clone())).transpose()?;
    let claimed = claimed.as_ref().unwrap_or(&delta);
    let mut verification = Verification {
        commit: delta.head.clone(),
        base: delta.base.clone(),
        stat: git::stat(&delta.changes().cloned().collect::<Vec<_>>()),
        claims: Vec::new(),
        checks: Vec::new(),
        objections: Vec::new(),
        concerns: Vec::new(),
        notes: Vec::new(),
    };
    unfit::examine(repo, manifest, &delta, subject.workspace.as_deref())?.add_to(&mut verification);
    let mut bench = Bench::new(context, manifest, &subject.target, fresh.then(|| delta.head.clone()))?;
    let reasons = verification.objections.iter().map(|objection| objection.reason);
    if reasons
        .chain(verification.concerns.iter().map(|concern| concern.reason))
        .any(|r| r == Reason::DiffUnfit)
    {
        // Sending a commit to a worker pushes it, and this one may hold a secret.
        bench.stay_here()?;
    }
    let run = |bench: &mut Bench| run_all(bench, &delta, claimed, &subject.claims, verification.clone());
    let ran = run(&mut bench).and_then(|first| {
        if first.objections.len() == verification.objections.len() {
            return Ok(first);
        }
        // Nobody is blamed for a failure that is only remembered. What just ran is not run again.
        bench.doubt_failures_on(&delta.head);
        run(&mut bench)
    });
    ran.or_else(|fault| {
        verification.objections.push(setup_objection(&mut bench, &delta.base, fault)?);
        let evidence = Evidence { note: Some("`setup` failed".into()), ..Evidence::default() };
        verification.claims =
            subject.claims.iter().map(|claim| claims::unjudged(claim, evidence.clone())).collect();
        Ok(verification)
    })
}

/// Adds to a verification all that takes a run.
fn run_all(
    bench: &mut Bench,
    delta: &Delta,
    claimed: &Delta,
    claims: &[Claim],
    mut verification: Verification,
) -> Result<Verification> {
    let due = checks::due(bench.manifest, Stage::Check, &delta.paths().collect::<Vec<_>>());
    // The base goes first, so that the tree moves to the head only once.
    let can_set_up_base = bench.try_checks(&delta.base, &due, Tries::Two)?.is_some();
    let mut findings = Findings::default();
    for judged in claims::judge(bench, claimed, claims)? {
        verification.claims.push(judged.result);
        findings.objections.extend(judged.objection);
    }
    let head = bench.checks(&delta.head, &due, Tries::Two)?;
    let base = if can_set_up_base { bench.baseline(&delta.base, &due, &head)? } else { None };
    let results = due.iter().zip(&head).enumerate().map(|(index, (check, head))| {
        checks::judge(check, base.as_ref().map(|base| &base[index]), head, &mut findings)
    });
    verification.checks = checks::with_skipped(bench.manifest, results.collect());
    // While something fails, tests may be missing for that reason alone, and the commit cannot land anyway.
    if findings.objections.is_empty() {
        tampering::examine(bench, delta, &due, &or_never_run(base, &due), &head)?.add_to(&mut verification);
    }
    if verification.stat.files > 0 && delta.is_tests_only() {
        findings.notes.push(
            "Only tests changed, so the claims show that they exist and pass, and nothing more.".into(),
        );
    }
    findings.add_to(&mut verification);
    Ok(verification)
}

/// The checks on the commit that the subject is compared with.
pub fn base_of(
    context: &Context,
    manifest: &Manifest,
    subject: &Subject,
    fresh: bool,
) -> Result<Vec<CheckResult>> {
    let base = context.repo().fork_point(&subject.head, &subject.target)?;
    let due: Vec<_> = manifest.verify.iter().filter(|check| check.at == Stage::Check).collect();
    let settled = Bench::new(context, manifest, &subject.target, fresh.then(|| base.clone()))?.checks(
        &base,
        &due,
        Tries::Two,
    )?;
    let results = due
        .iter()
        .zip(&settled)
        .map(|(check, run)| checks::judge(check, Some(run), run, &mut Findings::default()));
    Ok(checks::with_skipped(manifest, results.collect()))
}

/// Computes the baseline ahead of need, unless it is known or no proving tree is free.
pub fn warm_base_of(context: &Context, manifest: &Manifest, subject: &Subject) -> Result<()> {
    let base = context.repo().fork_point(&subject.head, &subject.target)?;
    let due = checks::due(manifest, Stage::Check, &[]);
    let mut bench = Bench::new(context, manifest, &subject.target, None)?;
    if !due.is_empty() && !bench.is_taken_care_of(&base, &due)? && bench.try_reserve()? {
        bench.try_checks(&base, &due, Tries::Two)?;
    }
    Ok(())
}

/// A failed `setup` is the agent's to fix if the base can be set up. Any other fault stays one.
fn setup_objection(bench: &mut Bench, base: &Commit, fault: Fault) -> Result<Objection> {
    let nothing = Job { commit: base.clone(), steps: vec![Step::new("true", bench.manifest)] };
    if fault.reason != Reason::SetupFailed || unless_setup_fails(bench.run_anew(&nothing))?.is_none() {
        return Err(fault);
    }
    let what = format!("{}, and does not on the base", fault.message);
    let output = output::read(fault.detail.unwrap_or_default().as_bytes(), "").unwrap_or_default().excerpt;
    Ok(Objection { output, ..Objection::new(fault.reason, what) })
}

fn objection(reason: Reason, what: String, command: &str, evidence: &Evidence) -> Objection {
    Objection {
        reason,
        what,
        command: Some(command.into()),
        output: evidence.excerpt.clone(),
        log: evidence.log.clone(),
    }
}

/// One a line, and no more than a person will read.
fn listed(lines: &[String]) -> String {
    const LIMIT: usize = 40;
    let more = lines.len().checked_sub(LIMIT).filter(|more| *more > 0).map(|more| format!("and {more} more"));
    text::plain(&lines.iter().take(LIMIT).cloned().chain(more).collect::<Vec<_>>().join("\n")).into_owned()
}
