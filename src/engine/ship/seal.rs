//! Exports a thread's claims in a commit on its branch, and reads them back from a commit alone.

use super::message;
use crate::{
    engine::Context,
    git::Repo,
    model::{Commit, Event, Fault, ForgeEvent, Reason, Result, Seal, Standing, Thread},
};

/// Puts the export on top of the thread's head, unless the head has it already.
pub fn seal(ctx: &Context, thread: &Thread, standing: &Standing) -> Result<Option<Event>> {
    let (repo, head, export) = (ctx.repo(), &thread.head, thread.export(standing));
    if sealed(repo, head).is_ok_and(|known| known.export == export) {
        return Ok(None);
    }
    let target = &thread.target;
    if let Some(upstream) = repo.upstream(target)?
        && let Some(pushed) = repo.ref_tip(&upstream.tracking_ref())?
        && let Some(fork) = repo.merge_base(head, &[repo.require_tip(target)?])?
        && !repo.contains(&pushed, &fork)?
    {
        let message =
            format!("it holds commits of yours that {upstream} lacks, which CI would take for the thread's");
        return Err(
            Fault::new(Reason::PushRefused, message).next(format!("git push {} {target}", upstream.remote))
        );
    }
    let message = message::of_seal(&ctx.manifest(thread)?, thread, &Seal { commit: head.clone(), export });
    let sign = repo.settings()?.signs_commits();
    let commit = repo.commit_files(&repo.tree_id(head)?, &[head], &message, sign)?;
    // The files are the same, so the workspace needs no checkout.
    repo.move_branch(&thread.charter.branch, Some(head), &commit)?;
    Ok(Some(Event::Forge(ForgeEvent::Sealed { from: head.clone(), commit })))
}

/// The export in a commit, if it is intact and was made for exactly this commit's parent and files.
pub fn sealed(repo: &Repo, commit: &Commit) -> Result<Seal> {
    let invalid = |what: &str| {
        Fault::new(Reason::CiExportInvalid, format!("the commit {} {what}", commit.short())).next(
            "check out the very commit that `ork ci prepare THREAD` or `ork ship` made, and no merge of it",
        )
    };
    let entry = repo.show(commit)?;
    let seal = Seal::read(&entry.message).map_err(|what| invalid(&what))?;
    if entry.parents.is_empty() {
        return Err(Fault::config("this clone lacks the history that a commit is compared with")
            .next("fetch all of it: git fetch --unshallow"));
    }
    if entry.parents != [seal.commit.clone()] {
        return Err(invalid(&format!("has an export that was made for {}", seal.commit.short())));
    }
    if repo.tree_id(commit)? != repo.tree_id(&seal.commit)? {
        return Err(invalid("has other files than those that its export was made for"));
    }
    Ok(seal)
}
