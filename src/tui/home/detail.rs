//! What has been loaded of the selected thread. Whatever arrives for another is dropped.

use std::sync::Arc;

use super::{Pane, Tab};
use crate::{
    model::{Activity, Commit, Entry, Thread, ThreadId, Zone},
    tui::{
        OutputLines,
        page::{self, Page, activity::Output},
    },
};

#[derive(Default)]
pub struct Detail {
    pub id: Option<ThreadId>,
    pub thread: Option<Arc<Thread>>,
    /// The commit whose diff was last asked for.
    pub diff_of: Option<Commit>,
    /// The thread has done something since, so its workspace may have changed.
    pub is_diff_stale: bool,
    pub claims: Page,
    pub diff: Page,
    pub output: Output,
    plan: Page,
    ledger: Page,
}

impl Detail {
    pub fn of(id: Option<ThreadId>) -> Self {
        Self { id, ledger: Page::followed(), ..Self::default() }
    }

    pub fn is(&self, thread: &ThreadId) -> bool {
        self.id.as_ref() == Some(thread)
    }

    pub fn seen(&self, pane: Pane, tab: Tab) -> &Page {
        match (pane, tab) {
            (Pane::Below, _) => &self.claims,
            (_, Tab::Output) => &self.output.page,
            (_, Tab::Diff) => &self.diff,
            (_, Tab::Plan) => &self.plan,
            (_, Tab::Ledger) => &self.ledger,
        }
    }

    pub fn page(&mut self, pane: Pane, tab: Tab) -> &mut Page {
        match (pane, tab) {
            (Pane::Below, _) => &mut self.claims,
            (_, Tab::Output) => &mut self.output.page,
            (_, Tab::Diff) => &mut self.diff,
            (_, Tab::Plan) => &mut self.plan,
            (_, Tab::Ledger) => &mut self.ledger,
        }
    }

    pub fn take_thread(&mut self, thread: Arc<Thread>) {
        if self.is(&thread.id) {
            self.claims.replace(page::thread::claims(&thread));
            self.plan.replace(page::thread::plan(&thread));
            self.is_diff_stale |= self.thread.replace(thread).is_some();
        }
    }

    pub fn take_ledger(&mut self, thread: &ThreadId, entries: &[Entry], zone: Zone) {
        if let Some(thread) = self.thread.as_ref().filter(|known| known.id == *thread) {
            // The ledger only grows.
            let new = entries.get(self.ledger.items.len()..).unwrap_or_default();
            self.ledger.items.extend(page::thread::ledger(thread, new, zone));
        }
    }

    pub fn take_output(
        &mut self,
        thread: &ThreadId,
        fresh: bool,
        earlier: Option<OutputLines>,
        activities: Vec<Activity>,
        zone: Zone,
    ) {
        if !self.is(thread) {
            return;
        }
        if fresh {
            self.output = Output::after(earlier);
        }
        self.is_diff_stale |= !fresh;
        activities.into_iter().for_each(|activity| self.output.push(activity, zone));
    }
}
