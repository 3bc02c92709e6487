//! What a face that stays open reads beside the ledger: whether the pool lives, and work that is not committed.

use super::{App, views::PATCH_BYTE_LIMIT};
pub use crate::engine::pool::HangUp;
use crate::{
    engine::{pool::Link, shared, trees::Workspace},
    git::Patch,
    model::{Result, ThreadId},
};

impl App {
    /// Calls `gone` when the pool ends, or at once if none runs. A pool stays for as long as the result is kept.
    pub fn watch_pool(&self, gone: impl FnOnce() + Send + 'static) -> Result<Option<HangUp>> {
        match Link::listen(&self.ctx.project) {
            Some(link) => link.on_end(|_| gone()).map(Some),
            None => {
                gone();
                Ok(None)
            }
        }
    }

    /// What the thread's workspace holds beyond its last commit, new files included. The workspace is not touched.
    /// In a shared checkout, only the thread's own lines.
    pub fn uncommitted(&self, id: &ThreadId) -> Result<Option<Patch>> {
        let thread = self.thread(id)?;
        if thread.workspace.is_none() {
            return Ok(None);
        }
        let workspace = Workspace::open(&self.ctx, id)?;
        let ends = if workspace.is_shared() {
            shared::unpublished(&self.ctx, &self.ledger, &thread)?
        } else {
            let head = workspace.tree().head()?;
            workspace.tree().snapshot(workspace.skip())?.map(|snapshot| (head, snapshot))
        };
        ends.map(|(from, to)| self.ctx.repo().patch(&from, &to, 3, PATCH_BYTE_LIMIT)).transpose()
    }
}
