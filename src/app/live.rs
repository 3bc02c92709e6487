//! What a face that stays open reads beside the ledger: whether the pool lives, and work that is not committed.

use super::App;
pub use crate::engine::pool::HangUp;
use crate::{
    engine::{pool::Link, trees::Workspace},
    git::Patch,
    model::{Result, ThreadId},
};

const PATCH_BYTE_LIMIT: usize = 16 * 1024 * 1024;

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
    pub fn uncommitted(&self, id: &ThreadId) -> Result<Option<Patch>> {
        let thread = self.thread(id)?;
        // What is uncommitted in a shared checkout may be anyone's.
        if thread.workspace.is_none() || thread.charter.shared {
            return Ok(None);
        }
        let workspace = Workspace::open(&self.ctx, id)?;
        let head = workspace.tree().head()?;
        let snapshot = workspace.tree().snapshot(workspace.skip())?;
        snapshot.map(|snapshot| self.ctx.repo().patch(&head, &snapshot, 3, PATCH_BYTE_LIMIT)).transpose()
    }
}
