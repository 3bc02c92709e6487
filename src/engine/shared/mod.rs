//! The steps of a thread whose workspace is the owner's own checkout. It yields a commit on its branch as any
//! other does, so verification and the merge queue need not know.

mod arbiter;
pub mod line;
mod publish;
mod shift;

use std::sync::Arc;

pub use arbiter::arbitrate;
pub use publish::{before_verifying, drop_discarded, publish, publish_again, unpublished};
pub use shift::{Hand, Shift};

use super::{Context, Project, trees::Workspace};
use crate::{
    checkout::{Author, Checkout, Move, watcher},
    config::Manifest,
    git::{Cleared, Tree},
    model::{Commit, Fault, Reason, Result, Thread, ThreadId},
    store::Ledger,
};

pub fn checkout<'a>(ctx: &'a Context, ledger: &'a Ledger) -> Checkout<'a> {
    Checkout { repo: ctx.repo(), ledger }
}

fn author(thread: &Thread) -> Author {
    Author::Thread(thread.id.clone())
}

/// The checkout, if it is on the branch that its threads land on.
pub fn require_on(ctx: &Context, ledger: &Ledger, target: &str) -> Result<Tree> {
    let tree = checkout(ctx, ledger).tree()?;
    if tree.branch().as_deref() == Some(target) {
        return Ok(tree);
    }
    let message =
        format!("a shared thread lands on {target}, and {} is not on that branch", tree.root().display());
    Err(Fault::new(Reason::TreeBlocked, message)
        .next(format!("switch to {target}, or name the branch with --to")))
}

/// Lets the thread into the checkout, and makes its branch.
pub fn prepare(ctx: &Context, ledger: &Ledger, manifest: &Manifest, thread: &Thread) -> Result<Workspace> {
    let branch = &thread.charter.branch;
    if ctx.repo().tip(branch)?.is_none() {
        ctx.repo().move_branch(branch, None, &thread.head)?;
    }
    checkout(ctx, ledger).level(|desk| {
        desk.set_rules(&manifest.shared);
        desk.join(&thread.id, thread.name(), &thread.charter.title);
        Ok(())
    })?;
    Workspace::share(ctx, &thread.id)
}

/// Ends the thread's regions. No file changes.
pub fn release(ctx: &Context, thread: &Thread) -> Result<()> {
    let ledger = Ledger::open(&ctx.project.state)?;
    checkout(ctx, &ledger).level(|desk| {
        desk.leave(&thread.id);
        Ok(())
    })?;
    Workspace::unshare(ctx, &thread.id)?;
    line::wake(ctx, &ledger)
}

/// Brings the commit that a thread conflicts with into the checkout, and returns the files that got markers.
pub fn take_in(ctx: &Context, ledger: &Ledger, thread: &Thread, theirs: &Commit) -> Result<Vec<String>> {
    let (repo, target) = (ctx.repo(), &thread.target);
    let head = require_on(ctx, ledger, target)?.head()?;
    // Only what the target already has may reach the owner's branch unverified.
    let mut to = head.clone();
    for tip in repo.target_tips(target)? {
        if repo.contains(&tip, &to)? {
            to = if repo.contains(&tip, theirs)? && repo.contains(theirs, &to)? {
                theirs.clone()
            } else {
                tip
            };
        } else if !repo.contains(&to, &tip)? {
            return Err(Fault::new(
                Reason::TreeBlocked,
                format!("{target} and its remote have each moved on"),
            )
            .next("bring them together: git pull --autostash"));
        }
    }
    let step = Move { to, landing: Vec::new(), resolver: Some(author(thread)) };
    checkout(ctx, ledger).still(|desk| desk.advance(&step))
}

fn sharing<'a>(ctx: &'a Context, ledger: &'a Ledger, tree: &Tree) -> Result<Option<Checkout<'a>>> {
    let checkout = checkout(ctx, ledger);
    Ok((ctx.repo().root() == Some(tree.root()) && checkout.has_members()?).then_some(checkout))
}

fn landing_of(to: &Commit, threads: &[ThreadId]) -> Move {
    Move { to: to.clone(), landing: threads.iter().cloned().map(Author::Thread).collect(), resolver: None }
}

/// Like `Tree::require_way_clear`, but in a shared checkout only uncommitted lines are in the way, not whole files.
pub fn require_way_clear(
    ctx: &Context,
    ledger: &Ledger,
    tree: &Tree,
    to: &Commit,
    landing: &[ThreadId],
) -> Result<Cleared> {
    match sharing(ctx, ledger, tree)? {
        Some(checkout) => checkout.still(|desk| desk.require_way_clear(&landing_of(to, landing))),
        None => tree.require_way_clear(to),
    }
}

/// Like `Tree::fast_forward`, with everyone's uncommitted lines kept.
pub fn fast_forward(
    ctx: &Context,
    ledger: &Ledger,
    tree: &Tree,
    (to, landing): (&Commit, &[ThreadId]),
    cleared: Option<&Cleared>,
) -> Result<()> {
    match (sharing(ctx, ledger, tree)?, cleared) {
        (Some(checkout), _) => checkout.still(|desk| desk.advance(&landing_of(to, landing)).map(drop)),
        (None, Some(cleared)) => tree.fast_forward_cleared(to, cleared),
        (None, None) => tree.fast_forward(to),
    }
}

/// The pool's hold on the watcher.
#[derive(Default)]
pub struct Watcher(Arc<()>);

impl Watcher {
    /// The task to run, if the checkout is shared and no watcher runs.
    pub fn due(&self, project: &Project, ledger: &Arc<Ledger>) -> Option<impl FnOnce() + Send + use<>> {
        let is_due =
            Arc::strong_count(&self.0) == 1 && watcher::is_wanted(&Checkout { repo: &project.repo, ledger });
        is_due.then(|| {
            let (running, repo, ledger) =
                (self.0.clone(), project.repo.with_env(project.repo.env()), ledger.clone());
            move || {
                watcher::run(&Checkout { repo: &repo, ledger: &ledger });
                drop(running);
            }
        })
    }
}
