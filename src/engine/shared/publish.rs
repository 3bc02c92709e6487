//! Commits a shared thread's own lines on its branch, away from the checkout.

use super::{author, checkout};
use crate::{
    checkout::Desk,
    config::Manifest,
    engine::{Context, ship, trees},
    git::{Hook, Hooks},
    model::{Commit, Event, Fault, Reason, Result, Thread},
    store::Ledger,
};

/// How often the commit is made anew because the thread's lines changed while hooks ran.
const RACES: usize = 3;

/// There is no commit when the branch has all of the thread's edits. A failure leaves the branch as it was.
pub fn publish(ctx: &Context, manifest: &Manifest, thread: &Thread, summary: &str) -> Result<Option<Commit>> {
    let (repo, ledger) = (ctx.repo(), Ledger::open(&ctx.project.state)?);
    let (checkout, author) = (checkout(ctx, &ledger), author(thread));
    apply_answers(ctx, &ledger, thread)?;
    for _ in 0..RACES {
        let tip = repo.require_tip(&thread.charter.branch)?;
        let Some(replayed) = checkout.level(|desk| replay(ctx, desk, thread, &tip))? else { return Ok(None) };
        // Hooks may take long, so the desk is free meanwhile.
        let commit =
            commit(ctx, manifest, thread, (&tip, &replayed), &ship::of_work(manifest, thread, summary))?;
        let is_published = checkout.level(|desk| {
            let is_current = desk.replay(&author)? == replayed;
            if is_current {
                repo.move_branch(&thread.charter.branch, Some(&tip), &commit)?;
                desk.set_published(&author, &commit)?;
            }
            Ok(is_current)
        })?;
        if is_published {
            return Ok((commit != tip).then_some(commit));
        }
    }
    Err(Fault::new(
        Reason::LeaseBusy,
        format!("the lines of {} kept changing while they were published", thread.name()),
    ))
}

/// The same between two runs of the thread's agent, under its last summary.
pub fn publish_again(ctx: &Context, thread: &Thread) -> Result<()> {
    let summary = thread.summaries.last().map_or("", String::as_str);
    publish(ctx, &ctx.manifest(thread)?, thread, summary).map(drop)
}

/// Takes what the person has discarded off the thread's branch, which must then be verified and approved anew.
pub fn drop_discarded(ctx: &Context, ledger: &Ledger, thread: &Thread) -> Result<()> {
    let is_due =
        thread.charter.shared && checkout(ctx, ledger).level(|desk| desk.has_discarded(&author(thread)))?;
    if is_due { publish_again(ctx, thread) } else { Ok(()) }
}

/// Publishes what an earlier try could not. Returns the event that asks the owner, if that is what it waits for.
pub fn before_verifying(
    ctx: &Context,
    ledger: &Ledger,
    thread: &Thread,
    may_ask: bool,
) -> Result<Option<Event>> {
    if !thread.charter.shared || thread.require_open().is_err() {
        return Ok(None);
    }
    match publish_again(ctx, thread) {
        Err(fault) if fault.reason == Reason::HumanPending && may_ask => {
            checkout(ctx, ledger).level(|desk| Ok(Some(Event::Unclaimed(desk.unclaimed(&author(thread))))))
        }
        published => published.map(|()| None),
    }
}

/// Two commits that differ by the thread's edits that its branch lacks. Nothing, if they cannot stand alone.
pub fn unpublished(ctx: &Context, ledger: &Ledger, thread: &Thread) -> Result<Option<(Commit, Commit)>> {
    let (repo, author) = (ctx.repo(), author(thread));
    let replayed = checkout(ctx, ledger)
        .level(|desk| Ok(desk.has_unpublished(&author)?.then(|| desk.replay(&author))))?;
    let Some(Ok((head, files))) = replayed else { return Ok(None) };
    let edited = repo.commit_files(&files, &[&head], "Unpublished edits", false)?;
    Ok(Some((if repo.contains(&thread.head, &head)? { thread.head.clone() } else { head }, edited)))
}

fn apply_answers(ctx: &Context, ledger: &Ledger, thread: &Thread) -> Result<()> {
    if thread.sharing.answers.is_empty() {
        return Ok(());
    }
    checkout(ctx, ledger).level(|desk| {
        thread.sharing.answers.iter().for_each(|(number, ours)| desk.settle(*number, &author(thread), *ours));
        Ok(())
    })
}

/// The checkout's commit and the thread's files on it, unless the branch needs nothing.
fn replay(ctx: &Context, desk: &Desk, thread: &Thread, tip: &Commit) -> Result<Option<(Commit, String)>> {
    let (repo, author) = (ctx.repo(), author(thread));
    desk.require_settled(&author)?;
    desk.require_journalled(&author)?;
    if !desk.has_unpublished(&author)? && thread.fix.as_ref().is_none_or(|fix| fix.merge.is_none()) {
        return Ok(None);
    }
    let (head, files) = desk.replay(&author)?;
    if !repo.contains(&repo.require_tip(&thread.target)?, &head)? {
        return Err(Fault::new(
            Reason::TreeBlocked,
            format!("the shared checkout has left {}", thread.target),
        )
        .next(format!("git switch {}", thread.target)));
    }
    let last = desk.published(&author).unwrap_or_else(|| thread.charter.start.clone());
    let own_files = repo.tree_id(tip)?;
    if own_files != repo.tree_id(&last)? && own_files != files && !repo.contains(&head, tip)? {
        let branch = &thread.charter.branch;
        return Err(Fault::new(
            Reason::TreeBlocked,
            format!("{branch} has commits that were not made in the shared checkout"),
        )
        .next(format!(
            "keep them on another branch, and put this one back: git branch -f {branch} {}",
            last.short()
        )));
    }
    Ok(Some((head, files)))
}

fn commit(
    ctx: &Context,
    manifest: &Manifest,
    thread: &Thread,
    (tip, (head, files)): (&Commit, &(Commit, String)),
    message: &str,
) -> Result<Commit> {
    let repo = ctx.repo();
    let parents = match () {
        () if repo.contains(tip, head)? => vec![tip],
        () if *tip == thread.charter.start || repo.contains(head, tip)? => vec![head],
        () => vec![tip, head],
    };
    if let [parent] = parents[..]
        && repo.tree_id(parent)? == *files
    {
        return Ok(parent.clone());
    }
    let settings = repo.settings()?;
    if !Hooks::find(repo, &settings).may_have(&[Hook::PreCommit, Hook::PrepareCommitMsg, Hook::CommitMsg]) {
        return repo.commit_files(files, &parents, message, settings.signs_commits());
    }
    // The hooks must see the thread's lines alone, and what they format must not reach the shared files.
    let mut lease = trees::proving(ctx, manifest, &thread.target)?;
    let site = lease.reset(&repo.commit_files(files, &[head], message, false)?)?;
    let tree = repo.tree(site.root())?;
    tree.git(["reset", "--quiet", "--soft", head.as_str()]).run()?;
    let runner =
        |command: &str, scratch: &std::path::Path| ship::run_hook(ctx, manifest, site, command, scratch);
    // All of the work is staged, so no untracked file belongs to it.
    let Some(made) = tree.commit_all(message, &["**".into()], &runner)? else {
        return repo.commit_files(&repo.tree_id(head)?, &parents, message, settings.signs_commits());
    };
    repo.commit_files(&repo.tree_id(&made)?, &parents, &repo.show(&made)?.message, settings.signs_commits())
}
