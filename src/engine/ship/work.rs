//! Commits what an agent left in its workspace.

use super::{hooks::in_workspace, message};
use crate::{
    config::Manifest,
    engine::{Context, shared, trees::Workspace},
    model::{Commit, Fault, Reason, Result, Thread},
};

/// Commits the workspace on the thread's branch, with `summary` as the message's body. There is no commit
/// when nothing changed. `HookRejected` and `MergeConflict` are for the agent to mend.
pub fn commit_work(
    ctx: &Context,
    manifest: &Manifest,
    thread: &Thread,
    workspace: &Workspace,
    summary: &str,
) -> Result<Option<Commit>> {
    if workspace.is_shared() {
        return shared::publish(ctx, manifest, thread, summary);
    }
    require_on_branch(thread, workspace)?;
    let message = message::of_work(manifest, thread, summary);
    in_workspace(ctx, manifest, thread, workspace, |runner| {
        workspace.tree().commit_all(&message, workspace.skip(), runner)
    })
}

pub(super) fn require_on_branch(thread: &Thread, workspace: &Workspace) -> Result<()> {
    let (name, branch) = (thread.name(), &thread.charter.branch);
    if workspace.tree().branch().as_ref() == Some(branch) {
        return Ok(());
    }
    Err(Fault::new(Reason::TreeBlocked, format!("the workspace of {name} is not on its branch"))
        .next(format!("git -C \"$(ork thread path {name})\" switch {branch}")))
}
