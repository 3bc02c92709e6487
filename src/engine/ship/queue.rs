//! One round of a target's merge queue: merge, judge, land what passed, and turn away what did not.

use super::{
    Shipment,
    hooks::ShipHooks,
    judge::bisect,
    publish::{Delivery, Outcome},
    route,
    stack::{Base, Layer, Maker},
};
use crate::{
    engine::shared,
    git::{self, Cleared},
    model::{Event, Fault, Landing, Reason, Result, ShipMode, Thread},
};

/// How often a batch is merged anew, in a row, because the target moved while it was being verified.
const RACES: usize = 5;

impl Shipment<'_> {
    pub(super) fn run_queue(&self, mut threads: Vec<&Thread>, mode: ShipMode) -> Result<()> {
        for _ in 0..RACES {
            match self.round(&mut threads, mode) {
                Ok(Outcome::Landed | Outcome::Left) => return Ok(()),
                Ok(Outcome::TargetMoved) => {}
                Err(fault) => return self.fail(&threads, &fault),
            }
        }
        let message = format!("{} moved {RACES} times while the merge was being verified", self.target);
        self.fail(&threads, &Fault::new(Reason::LeaseBusy, message))
    }

    /// Leaves in `threads` those that it was still trying to land.
    fn round(&self, threads: &mut Vec<&Thread>, mode: ShipMode) -> Result<Outcome> {
        let Some(first) = threads.first() else { return Ok(Outcome::Left) };
        let manifest = self.ctx.manifest(first)?;
        let upstream = self.repo.upstream(self.target)?.filter(|_| mode == ShipMode::Push);
        let ask_remote = || upstream.as_ref().map_or(Ok(None), |upstream| self.repo.remote_tip(upstream));
        let (settings, remote) = git::both(|| self.repo.settings(), ask_remote);
        let settings = settings?;
        let base = self.base(upstream, remote?, settings.signs_commits())?;
        *threads = self.on_route(threads)?;

        let hooks = ShipHooks::new(self.ctx, &settings, &manifest);
        let maker = Maker { manifest: &manifest, hooks: &hooks, sign: settings.signs_commits() };
        let layers = self.stack(&base, threads, &maker)?;
        *threads = layers.iter().map(|layer| layer.thread).collect();
        fail::fail_point!("ship::merged");

        let judgement = self.judge(&base, &layers, &hooks);
        fail::fail_point!("ship::verified");
        let (passed, rest) = layers.split_at(judgement.passed);
        threads.truncate(passed.len());
        if !passed.is_empty() {
            if self.repo.require_tip(self.target)? != base.local {
                return Ok(Outcome::TargetMoved);
            }
            let cleared = match self.clear_way(passed)? {
                Ok(cleared) => cleared,
                Err((thread, fault)) => return self.fail(&[thread], &fault).map(|()| Outcome::Left),
            };
            match self.deliver(&Delivery { cleared, ..delivery(mode, self.target, &base, passed) })? {
                // The culprit was judged on top of the others, so it is blamed only once they have landed.
                Outcome::Landed => {}
                other => return Ok(other),
            }
        }
        if let Some((layer, obstacle)) = rest.first().zip(judgement.culprit) {
            self.turn_away(layer.thread, &layer.below, obstacle)?;
        }
        Ok(Outcome::Left)
    }

    /// Leaves out the threads whose route is no longer the one that was cleared.
    pub(super) fn on_route<'t>(&self, threads: &[&'t Thread]) -> Result<Vec<&'t Thread>> {
        let standing = self.ledger.standing()?;
        let mut cleared = Vec::new();
        for thread in threads {
            let route = route(self.ctx, thread, &standing)?;
            let may_go = !thread.ship_mode(&standing).is_some_and(ShipMode::publishes_unpushed)
                || thread.may_publish(&route.unpushed);
            let known = &thread.route;
            if may_go
                && (route.mode, &route.remote, &route.check) == (known.mode, &known.remote, &known.check)
            {
                cleared.push(*thread);
            } else {
                self.record(&[thread], &Event::Routed(route))?;
            }
        }
        Ok(cleared)
    }

    /// Looks at the owner's checkout before anything is pushed. Files in the way stop only the first
    /// thread that would touch them, and the others go in the next batch.
    fn clear_way<'t>(&self, layers: &[Layer<'t>]) -> Result<Result<Option<Cleared>, (&'t Thread, Fault)>> {
        let target = self.target;
        if self.repo.is_being_rebased(target) {
            return Err(Fault::new(Reason::TreeBlocked, format!("{target} is being rebased"))
                .next("finish or abort the rebase"));
        }
        let Some(checkout) = self.repo.checkout_of(target)? else { return Ok(Ok(None)) };
        let mut cleared = None;
        let judgement = bisect(layers.len(), |count| {
            let landing: Vec<_> = layers[..count].iter().map(|layer| layer.thread.id.clone()).collect();
            shared::require_way_clear(self.ctx, self.ledger, &checkout, &layers[count - 1].top, &landing)
                .map(|way| cleared = Some(way))
                .err()
        });
        Ok(judgement.culprit.map_or(Ok(cleared), |fault| Err((layers[judgement.passed].thread, fault))))
    }
}

pub(super) fn delivery<'t>(mode: ShipMode, branch: &str, base: &Base, layers: &[Layer<'t>]) -> Delivery<'t> {
    let tip = layers.last().map_or(&base.tip, |layer| &layer.top);
    let landing = |layer: &Layer| Landing {
        mode,
        remote: base.upstream.as_ref().map(|upstream| upstream.remote.clone()),
        branch: branch.to_owned(),
        tip: tip.clone(),
        commit: layer.commit.clone(),
        threads: layers.iter().map(|layer| layer.thread.id.clone()).collect(),
    };
    Delivery {
        parcels: layers.iter().map(|layer| (layer.thread, landing(layer))).collect(),
        seen: base.remote.clone(),
        cleared: None,
    }
}
