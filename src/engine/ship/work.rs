//! Commits what an agent left in its workspace.

use super::{hooks::in_workspace, message};
use crate::{
    config::Manifest,
    engine::{Context, trees::Workspace},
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
    let (tree, branch) = (workspace.tree(), &thread.charter.branch);
    if tree.branch().as_ref() != Some(branch) {
        let name = thread.name();
        return Err(Fault::new(Reason::TreeBlocked, format!("the workspace of {name} is not on its branch"))
            .next(format!("git -C \"$(ork thread path {name})\" switch {branch}")));
    }
    let message = message::of_work(manifest, thread, summary);
    in_workspace(ctx, manifest, thread, workspace, |runner| {
        tree.commit_all(&message, workspace.skip(), runner)
    })
}
