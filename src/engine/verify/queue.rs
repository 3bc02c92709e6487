//! Verifies the merged result of a batch of threads that were each verified alone.

use super::{
    Findings, Subject,
    bench::{Bench, Tries, or_never_run},
    checks, claims,
    compare::{Missing, Settled, renumbered},
    delta::Delta,
    listed, setup_objection, tampering,
};
use crate::{
    config::{Check, Manifest, Stage},
    engine::trees::Context,
    model::{Commit, Concern, Digest, Objection, Reason, Result, Verdict, text},
};

/// What stands against a merged commit.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Standing {
    pub objections: Vec<Objection>,
    /// Only those that the owner has not accepted.
    pub concerns: Vec<Concern>,
}

impl Standing {
    pub fn is_clear(&self) -> bool {
        self.objections.is_empty() && self.concerns.is_empty()
    }
}

/// Runs the checks, those `at: ship` too, and the claims of all the subjects on `merged`, in the queue's own tree.
pub fn batch(
    context: &Context,
    manifest: &Manifest,
    tip: &Commit,
    merged: &Commit,
    subjects: &[Subject],
    accepted: &dyn Fn(&Digest) -> bool,
) -> Result<Standing> {
    let Some(first) = subjects.first() else { return Ok(Standing::default()) };
    let mut bench = Bench::of_queue(context, manifest, &first.target)?;
    let standing = |bench: &mut Bench| -> Result<Standing> {
        let (objections, mut concerns) = match judge(bench, tip, merged, subjects) {
            Err(fault) => (vec![setup_objection(bench, tip, fault)?], Vec::new()),
            Ok(findings) => (findings.objections, findings.concerns),
        };
        concerns.retain(|concern| !accepted(&concern.key));
        Ok(Standing { objections, concerns })
    };
    match standing(&mut bench)? {
        clear if clear.is_clear() => Ok(clear),
        // Nothing is turned away for a failure that is only remembered. What just ran is not run again.
        _ => {
            bench.doubt_failures();
            standing(&mut bench)
        }
    }
}

fn judge(bench: &mut Bench, tip: &Commit, merged: &Commit, subjects: &[Subject]) -> Result<Findings> {
    let delta = Delta::new(bench.context.repo(), bench.manifest, tip.clone(), merged.clone())?;
    let due = checks::due(bench.manifest, Stage::Ship, &delta.paths().collect::<Vec<_>>());
    let head = bench.checks(merged, &due, Tries::Two)?;

    let mut findings = Findings::default();
    for claim in subjects.iter().flat_map(|subject| &subject.claims) {
        let claims::Judged { result, objection } = claims::hold(bench, claim, merged)?;
        let ran_no_test = || {
            let what =
                format!("the claim \"{}\" runs no test after the merge", text::line(&claim.statement, 120));
            super::objection(Reason::ClaimsEmpty, what, &claim.command, &result.evidence)
        };
        findings
            .objections
            .extend(objection.or_else(|| (result.verdict == Verdict::Empty).then(ran_no_test)));
    }

    // A green result needs no baseline, unless the batch could have changed which tests run.
    let is_green = head.iter().all(|check| check.passed && check.run.misconduct().is_none());
    let base = if is_green && !delta.changes_harness() {
        bench.known_checks(tip, &due)?
    } else {
        bench.baseline(tip, &due, &head)?
    };
    for (index, (check, head)) in due.iter().zip(&head).enumerate() {
        checks::judge(check, base.as_ref().map(|base| &base[index]), head, &mut findings);
    }
    if !findings.objections.is_empty() {
        return Ok(findings);
    }
    let mut missing: Vec<_> = base.iter().flatten().zip(&head).map(|(base, head)| lost(base, head)).collect();
    if missing.iter().any(|missing| missing.count() > 0) || due.iter().any(|check| check.at == Stage::Ship) {
        for subject in subjects {
            account_for(bench, subject, tip, &due, &mut missing, &mut findings)?;
        }
    }
    for (check, missing) in due.iter().zip(missing).filter(|(_, missing)| missing.count() > 0) {
        let what = format!(
            "after the merge, `{}` no longer runs {}",
            check.name,
            text::count(missing.count(), "test")
        );
        findings.objections.push(Objection {
            output: listed(&missing.names),
            ..Objection::new(Reason::VerifyRegression, what)
        });
    }
    Ok(findings)
}

fn lost(base: &Settled, head: &Settled) -> Missing {
    let mut missing = Missing::between(base, head);
    if let Some((before, now)) = base.tests().zip(head.tests()) {
        let is_renumbered = renumbered(before, now);
        missing.names.retain(|name| !is_renumbered(name));
    }
    missing
}

/// Strikes from `missing` the tests that one thread answered for by itself, and examines what it did to the checks
/// that run only now.
fn account_for(
    bench: &mut Bench,
    subject: &Subject,
    tip: &Commit,
    due: &[&Check],
    missing: &mut [Missing],
    findings: &mut Findings,
) -> Result<()> {
    let (repo, manifest) = (bench.context.repo(), bench.manifest);
    let fork = repo.merge_base(&subject.head, std::slice::from_ref(tip))?.unwrap_or_else(|| tip.clone());
    let delta = Delta::new(repo, manifest, fork, subject.head.clone())?;
    let is_rewritten = !delta.rewritten_paths().is_empty();
    if !is_rewritten && missing.iter().all(|missing| missing.count() == 0) {
        return Ok(());
    }
    let own = checks::due(manifest, Stage::Ship, &delta.paths().collect::<Vec<_>>());
    let base = or_never_run(bench.try_checks(&delta.base, &own, Tries::Two)?, &own);
    let head: Vec<Settled> = bench.checks(&delta.head, &own, Tries::Two)?;
    for ((check, base), head) in own.iter().zip(&base).zip(&head) {
        let Some(missing) = due.iter().position(|due| due == check).and_then(|at| missing.get_mut(at)) else {
            continue;
        };
        let by_itself = Missing::between(base, head);
        missing.names.retain(|name| by_itself.names.binary_search(name).is_err());
        missing.unnamed = missing.unnamed.saturating_sub(by_itself.count());
    }
    if own.iter().any(|check| check.at == Stage::Ship) {
        findings.concerns.extend(tampering::examine(bench, &delta, &own, &base, &head)?.concerns);
    }
    Ok(())
}
