//! Judges a batch once, and bisects it only if it fails.

use super::{
    Shipment,
    hooks::ShipHooks,
    stack::{Base, Layer},
};
use crate::{
    engine::verify,
    model::{Commit, Concern, Digest, Event, Fault, Fix, Objection, Reason, Result, Thread},
};

/// Why a merged commit may not land.
#[derive(Debug)]
pub(super) enum Obstacle {
    /// For the thread's agent.
    Objections(Vec<Objection>),
    /// For the owner to accept.
    Concerns(Vec<Concern>),
    Fault(Fault),
}

/// How many layers may land, and what is wrong with the one after them.
#[derive(Debug)]
pub(super) struct Judgement<O = Obstacle> {
    pub passed: usize,
    pub culprit: Option<O>,
}

impl Shipment<'_> {
    pub(super) fn judge(&self, base: &Base, layers: &[Layer], hooks: &ShipHooks) -> Judgement {
        bisect(layers.len(), |count| {
            let threads: Vec<_> = layers[..count].iter().map(|layer| layer.thread).collect();
            let top = &layers[count - 1].top;
            self.obstacle(&base.tip, top, &threads)
                .or_else(|| hooks.vet(base, top, threads[count - 1]).err().map(Obstacle::from))
        })
    }

    pub(super) fn obstacle(&self, below: &Commit, top: &Commit, threads: &[&Thread]) -> Option<Obstacle> {
        let verified = self.ledger.standing().and_then(|project| {
            let is_accepted = |key: &Digest| {
                project.accepted.contains(key) || threads.iter().any(|thread| thread.accepted.contains(key))
            };
            let mut found = verify::merged(self.ctx, below, top, threads, &is_accepted)?;
            if found.is_clear() {
                found.concerns = self.broken_claims(below, top, threads)?;
                found.concerns.retain(|concern| !is_accepted(&concern.key));
            }
            Ok(found)
        });
        match verified {
            Err(fault) => Some(Obstacle::Fault(fault)),
            Ok(found) if !found.objections.is_empty() => Some(Obstacle::Objections(found.objections)),
            Ok(found) if !found.concerns.is_empty() => Some(Obstacle::Concerns(found.concerns)),
            Ok(_) => None,
        }
    }

    /// Takes a thread out of the queue. `below` is the commit on which it failed.
    pub(super) fn turn_away(&self, thread: &Thread, below: &Commit, obstacle: Obstacle) -> Result<()> {
        let event = match obstacle {
            Obstacle::Objections(objections) => {
                // The agent needs what has landed meanwhile, or it cannot see the failure.
                let merge = (!self.repo.contains(&thread.head, below)?).then(|| below.clone());
                Event::Bounced(Fix { objections, merge })
            }
            Obstacle::Concerns(concerns) => {
                let Some(mut verification) = thread.verified().cloned() else { return Ok(()) };
                verification.concerns.retain(|known| concerns.iter().all(|new| new.key != known.key));
                verification.concerns.extend(concerns);
                Event::Verified(Box::new(verification))
            }
            Obstacle::Fault(fault) => Event::Failed(fault),
        };
        self.record(&[thread], &event)
    }
}

impl From<Fault> for Obstacle {
    fn from(fault: Fault) -> Self {
        match fault.reason {
            Reason::HookRejected => Self::Objections(vec![fault.into()]),
            _ => Self::Fault(fault),
        }
    }
}

/// Finds a run of first layers that passes while one more fails. `obstacle` judges the first `count`.
pub(super) fn bisect<O>(layers: usize, mut obstacle: impl FnMut(usize) -> Option<O>) -> Judgement<O> {
    let Some(mut culprit) = (layers > 0).then(|| obstacle(layers)).flatten() else {
        return Judgement { passed: layers, culprit: None };
    };
    let (mut passed, mut failed) = (0, layers);
    while failed - passed > 1 {
        let middle = passed.midpoint(failed);
        match obstacle(middle) {
            Some(found) => (failed, culprit) = (middle, found),
            None => passed = middle,
        }
    }
    Judgement { passed, culprit: Some(culprit) }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Every pattern of passing and failing runs, including those where a later thread mends an earlier one.
    #[test]
    fn what_lands_was_itself_judged_and_the_culprit_is_the_next() {
        for layers in 1..=8_usize {
            for failing in 0..1_u32 << layers {
                let fails = |count: usize| failing >> (count - 1) & 1 == 1;
                let mut judged = Vec::new();
                let Judgement { passed, culprit } = bisect(layers, |count| {
                    judged.push(count);
                    fails(count).then_some(count)
                });
                assert!(passed == 0 || (judged.contains(&passed) && !fails(passed)));
                assert_eq!(culprit, (passed < layers).then_some(passed + 1));
                assert!(judged.len() <= if fails(layers) { 4 } else { 1 });
            }
        }
    }
}
