//! Moves a branch to a verified commit: the intent, the push, its proof and the local fast-forward.
//! After a crash the same steps go on from wherever git shows that they stopped.

use super::Shipment;
use crate::{
    engine::shared,
    git::{Cleared, Upstream},
    model::{Commit, Event, Fault, Landing, Reason, Result, ShipMode, Thread, ThreadId, may_land},
};

/// Threads that land by one move of one branch. There is at least one.
pub(super) struct Delivery<'a> {
    pub parcels: Vec<(&'a Thread, Landing)>,
    /// Where the remote's branch was last seen.
    pub seen: Option<Commit>,
    /// The owner's checkout, if it was looked at before the push.
    pub cleared: Option<Cleared>,
}

pub(super) enum Outcome {
    Landed,
    /// Nothing moved, and the threads that have no outcome wait for the next batch.
    Left,
    /// Nothing moved, and the batch must be merged again.
    TargetMoved,
}

impl Delivery<'_> {
    /// What the parcels share: all but `commit`.
    fn landing(&self) -> &Landing {
        &self.parcels[0].1
    }

    fn threads(&self) -> Vec<&Thread> {
        self.parcels.iter().map(|(thread, _)| *thread).collect()
    }
}

fn upstream(landing: &Landing) -> Option<Upstream> {
    landing.remote.clone().map(|remote| Upstream { remote, branch: landing.branch.clone() })
}

pub(super) fn unproven(upstream: &Upstream, commit: &Commit) -> Fault {
    let message = format!("the push succeeded, but {upstream} does not have {}", commit.short());
    Fault::new(Reason::PushUnproven, message)
        .next(format!("see what the remote has: git ls-remote {} {}", upstream.remote, upstream.branch))
}

impl Shipment<'_> {
    pub(super) fn deliver(&self, delivery: &Delivery) -> Result<Outcome> {
        if !self.intend(delivery)? {
            return Ok(Outcome::Left);
        }
        fail::fail_point!("ship::intended");
        match upstream(delivery.landing()) {
            Some(upstream) => self.push(delivery, &upstream),
            None => self.land_locally(delivery),
        }
    }

    /// Finishes or gives up a landing that was intended and has no outcome.
    pub(super) fn settle(&self, threads: &[&Thread], landing: &Landing) -> Result<()> {
        let upstream = upstream(landing);
        let now = match &upstream {
            Some(upstream) => self.repo.remote_tip(upstream)?,
            None => self.repo.tip(&landing.branch)?,
        };
        let parcels = threads.iter().filter_map(|thread| Some((*thread, thread.landing.clone()?))).collect();
        let delivery = Delivery { parcels, seen: now, cleared: None };
        let outcome = if self.has_arrived(delivery.seen.as_ref(), &landing.tip)? {
            self.finish(&delivery, Vec::new())
        } else if !self.may_go_on(&delivery)? {
            self.abandon(&delivery)
        } else if let Some(upstream) = &upstream {
            self.push(&delivery, upstream)
        } else {
            self.land_locally(&delivery)
        };
        outcome.map(drop)
    }

    /// Records the intent, unless the owner has paused, dropped or changed a thread meanwhile.
    fn intend(&self, delivery: &Delivery) -> Result<bool> {
        if self.unmoved(delivery.threads())?.len() < delivery.parcels.len() {
            return Ok(false);
        }
        self.ledger.write(|tx| {
            let standing = tx.standing()?;
            for (verified, _) in &delivery.parcels {
                let now = tx.thread(&verified.id)?;
                if !now.delivers_the_same_as(verified) || !may_land(&now, &standing, tx.now()) {
                    return Ok(false);
                }
            }
            for (thread, landing) in &delivery.parcels {
                tx.append(&thread.id, Event::LandingIntended(landing.clone()))?;
            }
            Ok(true)
        })
    }

    /// Whether the branch can still move to the intended commit, and no thread in it has been withdrawn.
    fn may_go_on(&self, delivery: &Delivery) -> Result<bool> {
        let Landing { tip, threads, .. } = delivery.landing();
        let is_here = |id: &ThreadId| delivery.parcels.iter().any(|(thread, _)| thread.id == *id);
        if !threads.iter().all(is_here) || !self.repo.has_commit(tip)? {
            return Ok(false);
        }
        delivery.seen.as_ref().map_or(Ok(true), |now| self.repo.contains(tip, now))
    }

    fn push(&self, delivery: &Delivery, upstream: &Upstream) -> Result<Outcome> {
        let tip = &delivery.landing().tip;
        let pushed = self.repo.push(upstream, tip);
        fail::fail_point!("ship::pushed");
        // A push that reported failure may have arrived, and one that reported success may not have.
        let now = self.repo.remote_tip(upstream).map_err(|fault| pushed.clone().err().unwrap_or(fault))?;
        if self.has_arrived(now.as_ref(), tip)? {
            fail::fail_point!("ship::proven");
            return self.finish(delivery, Vec::new());
        }
        match pushed {
            _ if now != delivery.seen => self.abandon(delivery),
            Err(fault) if fault.reason == Reason::PushRefused => self.abandon(delivery).and(Err(fault)),
            // It may yet arrive, so the intent stays, and another try pushes the same commit.
            Err(fault) => Err(fault),
            Ok(()) => Err(unproven(upstream, tip)),
        }
    }

    pub(super) fn has_arrived(&self, now: Option<&Commit>, tip: &Commit) -> Result<bool> {
        match now {
            Some(now) => Ok(self.repo.has_commit(tip)? && self.repo.contains(now, tip)?),
            None => Ok(false),
        }
    }

    fn land_locally(&self, delivery: &Delivery) -> Result<Outcome> {
        let tip = &delivery.landing().tip;
        let moved = self.fast_forward(delivery);
        let now = self.repo.require_tip(self.target)?;
        if self.repo.contains(&now, tip)? {
            let has_remote = self.repo.upstream(self.target)?.is_some();
            let note = (!has_remote).then(|| "there is no remote, so nothing was pushed".to_owned());
            return self.record_landed(delivery, note);
        }
        let outcome = self.abandon(delivery)?;
        if self.repo.contains(tip, &now)? { moved.map(|()| outcome) } else { Ok(outcome) }
    }

    /// The landing has happened, so a local branch that cannot follow is only noted.
    pub(super) fn finish(&self, delivery: &Delivery, mut notes: Vec<String>) -> Result<Outcome> {
        let landing = delivery.landing();
        let is_on_target = landing.mode != ShipMode::Branch && landing.branch == self.target;
        let followed = if is_on_target { self.fast_forward(delivery) } else { Ok(()) };
        notes.extend(followed.err().map(|fault| {
            let (branch, remote) = (&landing.branch, landing.remote.as_deref().unwrap_or_default());
            format!("your {branch} was left where it is, since {fault}; update it with: git pull {remote} {branch}")
        }));
        self.record_landed(delivery, (!notes.is_empty()).then(|| notes.join("; ")))
    }

    fn fast_forward(&self, delivery: &Delivery) -> Result<()> {
        let (target, tip) = (self.target, &delivery.landing().tip);
        let local = self.repo.require_tip(target)?;
        if self.repo.contains(&local, tip)? {
            return Ok(());
        }
        if !self.repo.contains(tip, &local)? || self.repo.is_being_rebased(target) {
            return Err(Fault::new(Reason::TreeBlocked, format!("{target} has changed meanwhile")));
        }
        let to = (tip, &delivery.landing().threads[..]);
        match self.repo.checkout_of(target)? {
            Some(checkout) => {
                shared::fast_forward(self.ctx, self.ledger, &checkout, to, delivery.cleared.as_ref())
            }
            None => self.repo.move_branch(target, Some(&local), tip),
        }
    }

    fn record_landed(&self, delivery: &Delivery, note: Option<String>) -> Result<Outcome> {
        fail::fail_point!("ship::moved");
        self.ledger.write(|tx| {
            delivery.parcels.iter().try_for_each(|(thread, landing)| {
                tx.append(&thread.id, Event::Landed { landing: landing.clone(), note: note.clone() })
            })
        })?;
        Ok(Outcome::Landed)
    }

    fn abandon(&self, delivery: &Delivery) -> Result<Outcome> {
        self.record(&delivery.threads(), &Event::LandingAbandoned).map(|()| Outcome::TargetMoved)
    }
}
