//! Commits what an agent left in its workspace.

use super::{hooks::in_workspace, message};
use crate::{
    config::Manifest,
    engine::{Context, shared, trees::Workspace},
    git::Repo,
    model::{Commit, Fault, Reason, Result, Thread},
};

/// Commits the workspace on the thread's branch, with a message made of `summary`. There is no commit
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
    let tree = workspace.tree();
    let merged = tree.merging().map(|theirs| name_of(ctx.repo(), &theirs, &thread.target)).transpose()?;
    in_workspace(ctx, manifest, thread, workspace, |runner| {
        let commit = |message: String| tree.commit_all(&message, workspace.skip(), runner);
        commit(message::of_round(manifest, thread, summary, merged.as_deref())).or_else(|fault| {
            // A commit-msg hook that refuses an agent's words may accept the title, which the owner wrote.
            if fault.reason == Reason::ConfigInvalid {
                commit(message::of_work(manifest, thread, summary))
            } else {
                Err(fault)
            }
        })
    })
}

/// The target's name for a commit that it holds. Any other was pushed to the thread's own branch.
fn name_of(repo: &Repo, commit: &Commit, target: &str) -> Result<String> {
    for tip in repo.target_tips(target)? {
        if repo.contains(&tip, commit)? {
            return Ok(target.to_owned());
        }
    }
    Ok(commit.short().to_string())
}

pub(super) fn require_on_branch(thread: &Thread, workspace: &Workspace) -> Result<()> {
    let (name, branch) = (thread.name(), &thread.charter.branch);
    if workspace.tree().branch().as_ref() == Some(branch) {
        return Ok(());
    }
    Err(Fault::new(Reason::TreeBlocked, format!("the workspace of {name} is not on its branch"))
        .next(format!("git -C \"$(ork thread path {name})\" switch {branch}")))
}
