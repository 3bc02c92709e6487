//! Lands verified threads: the merge queue, the push and its proof.
//!
//! A branch moves only to a commit whose exact tree passed, and only after the ledger holds the intent.
//! A thread for which `land` appends nothing is still ready, and comes back in the next batch.

mod broken;
mod hooks;
mod judge;
mod message;
mod offer;
mod publish;
mod queue;
mod reverts;
mod route;
mod seal;
mod stack;
mod watch;
mod work;

pub use hooks::run as run_hook;
pub use message::of_work;
pub use offer::{github, offer};
pub use reverts::reverted;
pub use route::route;
pub use seal::{seal, sealed};
pub use work::commit_work;

use crate::{
    engine::{Context, shared},
    git::{self, Repo},
    model::{Event, Fault, Result, ShipMode, Thread},
    store::Ledger,
};

/// Lands as many as it can of the ready threads of one target and one mode, and appends their outcomes.
/// An error is about the whole batch.
pub fn land(ctx: &Context, ledger: &Ledger, batch: &[Thread]) -> Result<()> {
    let Some(first) = batch.first() else { return Ok(()) };
    let shipment = Shipment { ctx, repo: ctx.repo(), ledger, target: &first.target };
    let threads: Vec<_> = batch.iter().collect();
    if let Some(landing) = &first.landing {
        return shipment.settle(&threads, landing);
    }
    let threads = shipment.unmoved(threads)?;
    match first.ship_mode(&ledger.standing()?) {
        Some(ShipMode::Branch) => threads.iter().try_for_each(|thread| {
            shipment.push_branch(thread).or_else(|fault| shipment.fail(&[thread], &fault))
        }),
        Some(mode @ (ShipMode::Push | ShipMode::Local)) => shipment.run_queue(threads, mode),
        Some(ShipMode::Pr) | None => Ok(()),
    }
}

/// Notices commits that a person made on the thread's branch.
pub fn head_moved(ctx: &Context, thread: &Thread) -> Result<Option<Event>> {
    let repo = ctx.repo();
    let Some(commit) = repo.tip(&thread.charter.branch)?.filter(|tip| *tip != thread.head) else {
        return Ok(None);
    };
    let stat = git::stat(&repo.changes(&repo.fork_point(&commit, &thread.target)?, &commit)?);
    Ok(Some(Event::Committed { commit, stat }))
}

/// One call of `land`.
struct Shipment<'a> {
    ctx: &'a Context,
    repo: &'a Repo,
    ledger: &'a Ledger,
    target: &'a str,
}

impl Shipment<'_> {
    /// Leaves out the threads whose branch is no longer at the commit that was verified.
    fn unmoved<'t>(&self, threads: Vec<&'t Thread>) -> Result<Vec<&'t Thread>> {
        let mut unmoved = Vec::new();
        for thread in threads {
            if let Err(fault) = shared::drop_discarded(self.ctx, self.ledger, thread) {
                self.fail(&[thread], &fault)?;
                continue;
            }
            match head_moved(self.ctx, thread)? {
                Some(moved) => self.record(&[thread], &moved)?,
                None => unmoved.push(thread),
            }
        }
        Ok(unmoved)
    }

    fn fail(&self, threads: &[&Thread], fault: &Fault) -> Result<()> {
        self.record(threads, &Event::Failed(fault.clone()))
    }

    fn record(&self, threads: &[&Thread], event: &Event) -> Result<()> {
        self.ledger.write(|tx| threads.iter().try_for_each(|thread| tx.append(&thread.id, event.clone())))
    }
}
