//! Keeps a thread that broke a batch-mate's claim from landing unchanged once that one is out of the queue.
//!
//! A later change may rightly outdate a claim, so this is a question for the owner and not a failure.

use std::collections::BTreeSet;

use super::{Shipment, message};
use crate::{
    engine::verify,
    model::{Commit, Concern, Digest, Objection, Reason, Result, Thread, gate},
};

impl Shipment<'_> {
    /// The claims that hold on `below` and not on `top`, of the threads that landed while one of
    /// `threads`, which the queue once turned away over a claim, was open.
    pub(super) fn broken_claims(
        &self,
        below: &Commit,
        top: &Commit,
        threads: &[&Thread],
    ) -> Result<Vec<Concern>> {
        let was_turned_away = |thread: &&&Thread| {
            thread.record.blocked_ships > 0 && thread.record.failures.contains_key(&Reason::ClaimsFailed)
        };
        let mut ids = BTreeSet::new();
        for thread in threads.iter().filter(was_turned_away) {
            let since = self.repo.log(below, std::slice::from_ref(&thread.charter.start))?;
            ids.extend(since.iter().filter_map(message::thread_of));
        }
        let mut concerns = Vec::new();
        // A trailer may be from another clone, whose threads this ledger does not know.
        for landed in
            ids.iter().filter_map(|id| self.ledger.thread(id).ok()).filter(|thread| thread.is_delivered())
        {
            let refuted = |commit| -> Result<Vec<Objection>> {
                let found = verify::merged(self.ctx, below, commit, &[&landed], &|_| true)?;
                Ok(found
                    .objections
                    .into_iter()
                    .filter(|found| found.reason == Reason::ClaimsFailed)
                    .collect())
            };
            let mut broken = refuted(top)?;
            if !broken.is_empty() {
                let before = refuted(below)?;
                broken.retain(|now| before.iter().all(|then| then.command != now.command));
            }
            if !broken.is_empty() {
                concerns.push(Concern {
                    reason: Reason::ClaimsFailed,
                    what: format!("breaks a claim of {}, which has landed", landed.name()),
                    detail: gate::describe(&broken),
                    key: Digest::of(&(&landed.id, broken.iter().map(|one| &one.command).collect::<Vec<_>>())),
                    project_wide: false,
                });
            }
        }
        Ok(concerns)
    }
}
