//! Does one piece of work for the pool, and says what came of it.

use std::sync::Arc;

use crate::{
    engine::{
        Context, agent, children, memory, script, shared, ship,
        trees::{Start, Workspace},
        verify,
    },
    model::{Event, Result, Thread, VerifyScope, Work},
    runtime::Steering,
    store::Ledger,
};

/// The events for the job's thread. The merge queue appends its own, since each thread of a batch fares differently.
pub(super) fn run(
    ctx: &Context,
    ledger: &Ledger,
    work: &Work,
    threads: &[Arc<Thread>],
    steering: &Steering,
) -> Result<Vec<Event>> {
    let thread = &*threads[0];
    match work {
        Work::Prepare => {
            let start = Start {
                branch: &thread.charter.branch,
                commit: &children::start_of(ctx, ledger, thread)?,
                uncommitted: thread.saved.as_ref(),
            };
            let manifest = ctx.manifest(thread)?;
            let workspace = match thread.charter.shared {
                true => shared::prepare(ctx, ledger, &manifest, thread)?,
                false => Workspace::prepare(ctx, &manifest, &thread.id, start)?,
            };
            let prepared = Event::Prepared { path: workspace.root().to_owned() };
            Ok(ship::head_moved(ctx, thread)?.into_iter().chain([prepared]).collect())
        }
        Work::Agent { phase, block } => agent::run(ctx, ledger, thread, *phase, block, steering),
        Work::Verify { asked: Some(VerifyScope::Baseline) } => {
            Ok(vec![Event::Baselined(verify::baseline(ctx, thread, true)?)])
        }
        Work::Verify { asked } => {
            if let Some(unclaimed) = shared::before_verifying(ctx, ledger, thread, asked.is_none())? {
                return Ok(vec![unclaimed]);
            }
            ledger.append(&thread.id, ship::head_moved(ctx, thread)?)?;
            let thread = &*ledger.thread(&thread.id)?;
            let verification = verify::thread(ctx, thread, asked.is_some())?;
            Ok(vec![
                Event::Routed(ship::route(ctx, thread, &ledger.standing()?)?),
                Event::Verified(Box::new(verification)),
            ])
        }
        Work::Offer => ship::offer(ctx, ledger, thread),
        Work::Land { .. } => {
            let batch: Vec<_> = threads.iter().map(|thread| Thread::clone(thread)).collect();
            ship::land(ctx, ledger, &batch).map(|()| Vec::new())
        }
        Work::Run => script::run(ctx, thread),
        Work::Spawn => children::spawn(ctx, ledger, thread).map(|()| Vec::new()),
        Work::Join => children::join(ctx, thread),
        Work::Release => {
            memory::keep(ctx, ledger, thread);
            release(ctx, thread).map(|released| vec![released])
        }
    }
}

/// Gives up a thread's workspace, once all that it holds is in a ref.
pub fn release(ctx: &Context, thread: &Thread) -> Result<Event> {
    if thread.charter.shared {
        return shared::release(ctx, thread).map(|()| Event::Released { saved: None });
    }
    // A manifest that has since broken must not keep a workspace for ever.
    let saved = Workspace::release(ctx, &ctx.manifest(thread).unwrap_or_default(), &thread.id)?;
    Ok(Event::Released { saved })
}
