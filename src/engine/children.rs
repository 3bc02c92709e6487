//! The two halves of a `spawn` step: opening the children, and taking in what they landed.

use super::{Context, integration, opening, ship, trees::Workspace};
use crate::{model::*, store::Ledger};

/// The children open in one transaction with the event that lists them, so a crash never makes them twice.
pub fn spawn(ctx: &Context, ledger: &Ledger, parent: &Thread) -> Result<()> {
    let Some(Step::Spawn { items, workflow }) = parent.step() else { return Ok(()) };
    let workflow = Workflow { prompts: parent.workflow().prompts.clone(), ..(**workflow).clone() };
    let (manifest, start) = (ctx.manifest(parent)?, ctx.repo().require_tip(&parent.target)?);
    let tasks: Vec<_> = parent.items(items).iter().map(Task::of).collect();
    let ids = ledger.new_ids(tasks.len())?;
    let attach = |id| opening::keep_attachments(ctx, id, &parent.charter.attachments);
    let attachments = ids.iter().map(attach).collect::<Result<Vec<_>>>()?;
    ledger.write(|tx| {
        let now = tx.thread(&parent.id)?;
        if !matches!(now.drive, Drive::On(_)) || now.cursor != parent.cursor {
            return Ok(());
        }
        let mut names = opening::Names::new(ctx, &manifest, tx)?;
        for (((task, item), id), attachments) in
            tasks.iter().zip(parent.items(items)).zip(&ids).zip(attachments)
        {
            let title = request::title(&task.title, &[]);
            let (name, branch) = names.free(tx, id, &title, None, None)?;
            let needed = tasks.iter().zip(&ids).filter(|(other, _)| task.after.contains(&other.title));
            let charter = Charter {
                name,
                title,
                request: request_of(task, parent),
                attachments,
                workflow: workflow.clone(),
                branch,
                adopted: false,
                start: start.clone(),
                changes: None,
                target: parent.target.clone(),
                parent: Some(parent.id.clone()),
                session: None,
                after: needed.map(|(_, id)| id.clone()).collect(),
                origin: Origin::Spawn { item: item.clone(), kind: task.kind.unwrap_or(parent.kind()) },
                roadmap: None,
                ..parent.charter.clone()
            };
            tx.append_all(id, [Event::Opened(Box::new(charter)), Event::Driven(Until::End)])?;
        }
        tx.append(&parent.id, Event::Spawned(ids.clone()))
    })
}

/// A new parent or child starts from all that has landed while it waited.
pub fn start_of(ctx: &Context, ledger: &Ledger, thread: &Thread) -> Result<Commit> {
    if !thread.integrates() || thread.head != thread.charter.start {
        return Ok(thread.head.clone());
    }
    let (repo, manifest) = (ctx.repo(), ctx.manifest(thread)?);
    for id in thread.after.iter().filter(|_| thread.target == integration::branch(&manifest)) {
        let target = &ledger.thread(id)?.target;
        if *target != thread.target && integration::require_own(repo, &manifest).is_ok() {
            integration::Move::toward(repo, &manifest, &repo.require_tip(target)?)?.make(repo)?;
        }
    }
    repo.require_tip(&thread.target)
}

fn request_of(task: &Task, parent: &Thread) -> String {
    let said = parent.told.iter().chain(&parent.replies).chain(&parent.inbox).cloned();
    let whole: Vec<_> = [parent.charter.request.clone()].into_iter().chain(said).collect();
    format!(
        "{}\n\nOnly that is asked here. It is one task of the whole below, whose other tasks go to other agents.\n\
         <whole>\n{}\n</whole>",
        outline::task(task),
        whole.join("\n\n")
    )
}

/// Brings the parent's workspace to the target's tip. Commits of the parent's own make that a merge for its agent.
pub fn join(ctx: &Context, parent: &Thread) -> Result<Vec<Event>> {
    let repo = ctx.repo();
    let (own, tip) = (repo.require_tip(&parent.charter.branch)?, repo.require_tip(&parent.target)?);
    let mut bounce = None;
    if !repo.contains(&tip, &own)? {
        let what =
            format!("its own commits are not yet merged with its children's work on {}", parent.target);
        let objections = vec![Objection::new(Reason::MergeConflict, what)];
        bounce = (!repo.contains(&own, &tip)?)
            .then(|| Event::Bounced(Fix { objections, merge: Some(tip.clone()) }));
    } else if own != tip {
        Workspace::open(ctx, &parent.id)?.tree().fast_forward(&tip)?;
    }
    Ok(ship::head_moved(ctx, parent)?.into_iter().chain([Event::Joined(tip)]).chain(bounce).collect())
}
