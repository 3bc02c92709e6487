//! Holds an agent that may not edit to that: what it changed is saved to a ref, and then undone.

use std::{fs, path::PathBuf};

use super::delivery::Worksite;
use crate::{
    git::ChangeStatus,
    model::{Access, Commit, Doing, Fault, Reason, Result, text, to_json},
};

pub struct Watch<'a> {
    worksite: &'a Worksite<'a>,
    confined: bool,
    head: Commit,
    uncommitted: Option<Commit>,
    note: PathBuf,
}

impl<'a> Watch<'a> {
    /// There is nothing to watch where the agent may write, or where the sandbox keeps it from writing.
    pub fn begin(worksite: &'a Worksite<'a>, confined: bool) -> Result<Option<Self>> {
        let access = worksite.phase.access();
        // In a shared checkout, what has changed need not be this agent's doing.
        if worksite.workspace.is_shared() || access == Access::Write || (access == Access::Read && confined) {
            return Ok(None);
        }
        let &Worksite { ctx, thread, workspace, .. } = worksite;
        let (head, note) = (workspace.tree().head()?, ctx.project.thread_dir(&thread.id).join("watch.json"));
        // After a crash, the edits of the run that it cut short must not pass for the owner's.
        let noted = fs::read(&note).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        let uncommitted = match noted.filter(|(then, _): &(Commit, Option<Commit>)| *then == head) {
            Some((_, uncommitted)) => uncommitted,
            None => workspace.tree().snapshot(workspace.skip())?,
        };
        fs::write(&note, to_json(&(&head, &uncommitted))).doing("note the workspace's state")?;
        Ok(Some(Self { worksite, confined, head, uncommitted, note }))
    }

    pub fn end(self) -> Result<()> {
        let verdict = self.undo_edits();
        fs::remove_file(&self.note).doing("note the workspace's state").and(verdict)
    }

    fn undo_edits(&self) -> Result<()> {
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
