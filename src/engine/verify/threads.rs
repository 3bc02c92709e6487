//! Verification as the pool asks for it: of threads.

use super::{
    Standing, Subject,
    bench::{Bench, unless_setup_fails},
    claims,
};
use crate::{
    config::Manifest,
    engine::trees::Context,
    model::{CheckResult, Claim, Commit, Digest, Objection, Result, Thread, Verdict, Verification},
};

fn subject(thread: &Thread) -> Subject {
    Subject {
        target: thread.target.clone(),
        head: thread.head.clone(),
        claims: thread.claims.clone(),
        workspace: thread.workspace.clone(),
    }
}

/// Verifies the thread's head. With `fresh`, it runs whatever is already known of it.
pub fn thread(context: &Context, thread: &Thread, fresh: bool) -> Result<Verification> {
    super::commit_since(context, &manifest(context, thread)?, &subject(thread), thread.claims_base(), fresh)
}

/// The checks on the commit that the thread is compared with.
pub fn baseline(context: &Context, thread: &Thread, fresh: bool) -> Result<Vec<CheckResult>> {
    super::base_of(context, &manifest(context, thread)?, &subject(thread), fresh)
}

/// Computes the baseline ahead of need, unless it is known or no proving tree is free.
pub fn warm(context: &Context, thread: &Thread) -> Result<()> {
    super::warm_base_of(context, &manifest(context, thread)?, &subject(thread))
}

/// What stands against landing `merged`, which is `tip` with the threads merged into it.
pub fn merged(
    context: &Context,
    tip: &Commit,
    merged: &Commit,
    threads: &[&Thread],
    accepted: &dyn Fn(&Digest) -> bool,
) -> Result<Standing> {
    let Some(first) = threads.first() else { return Ok(Standing::default()) };
    let subjects: Vec<_> = threads.iter().copied().map(without_empty_claims).collect();
    super::batch(context, &manifest_for(context, tip, first)?, tip, merged, &subjects, accepted)
}

/// For each of the threads, what stands against those of its claims that hold on `tip` and not on `merged`.
pub fn broken(
    context: &Context,
    tip: &Commit,
    merged: &Commit,
    landed: &[&Thread],
) -> Result<Vec<Vec<Objection>>> {
    let Some(first) = landed.first() else { return Ok(Vec::new()) };
    let manifest = manifest_for(context, tip, first)?;
    let mut bench = Bench::of_queue(context, &manifest, &first.target)?;
    let mut against = |claim: &Claim| {
        if claims::hold(&mut bench, claim, merged)?.objection.is_none() {
            return Ok(None);
        }
        bench.doubt_failures();
        let Some(objection) = claims::hold(&mut bench, claim, merged)?.objection else { return Ok(None) };
        let before = unless_setup_fails(claims::hold(&mut bench, claim, tip))?;
        Ok(before.is_none_or(|before| before.objection.is_none()).then_some(objection))
    };
    let of_thread = |thread: &&Thread| {
        without_empty_claims(thread).claims.iter().filter_map(|claim| against(claim).transpose()).collect()
    };
    landed.iter().map(of_thread).collect()
}

/// A claim that the owner waived proved nothing then, and is not asked to now.
fn without_empty_claims(thread: &Thread) -> Subject {
    let mut subject = subject(thread);
    let results = || thread.verification.iter().flat_map(|verification| &verification.claims);
    subject
        .claims
        .retain(|claim| !results().any(|result| result.claim == *claim && result.verdict == Verdict::Empty));
    subject
}

/// The remote's tip may be ahead of the local target branch, and have a newer manifest.
fn manifest_for(context: &Context, tip: &Commit, thread: &Thread) -> Result<Manifest> {
    let repo = context.repo();
    let is_newest = repo.contains(tip, &repo.require_tip(&thread.target)?)?;
    let newest = if is_newest { context.manifest_at(tip)? } else { None };
    newest.map_or_else(|| manifest(context, thread), Ok)
}

fn manifest(context: &Context, thread: &Thread) -> Result<Manifest> {
    context.manifest_on(&thread.target, thread.charter.manifest.as_deref())
}
