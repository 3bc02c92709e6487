//! Keeps a thread from breaking the claim of one that landed while it was open, whichever batch that was in.
//!
//! A later change may rightly outdate a claim, so this is a question for the owner and not a failure.

use std::collections::BTreeSet;

use super::{Shipment, message};
use crate::{
    engine::verify,
    model::{Commit, Concern, Digest, Objection, Reason, Result, Thread, gate},
};

impl Shipment<'_> {
    /// The claims that hold on `below` and not on `top`, of the landed threads that one of `threads` has
    /// not taken in, or took in only after the queue turned it away over a claim.
    pub(super) fn broken_claims(
        &self,
        below: &Commit,
        top: &Commit,
        threads: &[&Thread],
    ) -> Result<Vec<Concern>> {
        let mut ids = BTreeSet::new();
        for thread in threads {
            let was_turned_away =
                thread.record.blocked_ships > 0 && thread.record.failures.contains_key(&Reason::ClaimsFailed);
            let seen = if was_turned_away { &thread.charter.start } else { &thread.head };
            ids.extend(
                self.repo.log(below, std::slice::from_ref(seen))?.iter().filter_map(message::thread_of),
            );
        }
        // A trailer may be from another clone, whose threads this ledger does not know.
        let known: Vec<_> = ids.iter().filter_map(|id| self.ledger.thread(id).ok()).collect();
        let all: Vec<&Thread> =
            known.iter().map(|thread| &**thread).filter(|thread| thread.is_delivered()).collect();
        let refuted = |commit, landed: &[&Thread]| -> Result<Vec<Objection>> {
            let found = verify::merged(self.ctx, below, commit, landed, &|_| true)?;
            Ok(found.objections.into_iter().filter(|found| found.reason == Reason::ClaimsFailed).collect())
        };
        if refuted(top, &all)?.is_empty() {
            return Ok(Vec::new());
        }
        let mut concerns = Vec::new();
        for landed in all {
            let mut broken = refuted(top, &[landed])?;
            if !broken.is_empty() {
                let before = refuted(below, &[landed])?;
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
