//! Holds an agent that may not edit to that: what it changed is saved to a ref, and then undone.

use super::delivery::Worksite;
use crate::{
    git::ChangeStatus,
    model::{Access, Commit, Fault, Reason, Result, text},
};

pub struct Watch<'a> {
    worksite: &'a Worksite<'a>,
    confined: bool,
    head: Commit,
    uncommitted: Option<Commit>,
}

impl<'a> Watch<'a> {
    /// There is nothing to watch where the agent may write, or where the sandbox keeps it from writing.
    pub fn begin(worksite: &'a Worksite<'a>, confined: bool) -> Result<Option<Self>> {
        let access = worksite.phase.access();
        if access == Access::Write || (access == Access::Read && confined) {
            return Ok(None);
        }
        let workspace = worksite.workspace;
        let (head, uncommitted) = (workspace.tree().head()?, workspace.tree().snapshot(workspace.skip())?);
        Ok(Some(Self { worksite, confined, head, uncommitted }))
    }

    pub fn end(self) -> Result<()> {
        let &Worksite { ctx, thread, workspace, phase, .. } = self.worksite;
        let tree = workspace.tree();
        let head = tree.head()?;
        let committed = head != self.head;
        // A confined agent cannot commit, so that was the owner, whose work must stay.
        if committed && self.confined {
            return Ok(());
        }
        let before = self.uncommitted.as_ref().unwrap_or(&self.head);
        let after = tree.snapshot(workspace.skip())?.unwrap_or(head);
        if after == *before {
            return Ok(());
        }
        let saved = format!("refs/ork/undone/{}/{}", thread.id, after.short());
        ctx.repo().set_ref(&saved, &after)?;
        if committed {
            tree.checkout(Some(&thread.charter.branch), &self.head)?;
        }
        tree.restore(self.uncommitted.as_ref(), workspace.skip())?;

        // A reviewer's builds and trials leave new files behind, and that is no offence.
        let changes = ctx.repo().changes(before, &after)?;
        let may_add = phase.access() == Access::Inspect && !committed;
        let edits = changes.iter().filter(|change| !(may_add && change.status == ChangeStatus::Added));
        let paths: Vec<&str> = edits.map(|change| change.path.as_str()).collect();
        if paths.is_empty() {
            return Ok(());
        }
        let message =
            format!("the {phase} agent may not edit, and changed {}", text::line(&paths.join(", "), 120));
        Err(Fault::new(Reason::PolicyViolation, message)
            .next(format!("see the edits, which ork has undone: git diff {} {saved}", before.short())))
    }
}
