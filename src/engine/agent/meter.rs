//! Watches what a run uses, and cuts it short when its context is too full, or its budget or its time is spent.

use std::{
    sync::mpsc::{self, RecvTimeoutError},
    thread,
    time::{Duration, Instant},
};

use crate::{
    engine::{Context, seats},
    model::{AgentPhase, Fault, Reason, Result, ThreadId, Usage},
    process::{OnStop, Stop},
    runtime::Event,
};

pub struct Meter<'a> {
    ctx: &'a Context,
    thread: &'a ThreadId,
    /// Stops the run, either for the meter or with the step.
    pub stop: Stop,
    _with_step: OnStop,
    fill_limit: f64,
    /// The dollars of this run that count against the caps already.
    charged: f64,
    clock: Option<Clock>,
    pub usage: Option<Usage>,
    pub cut: Option<Cut>,
}

struct Clock {
    began: Instant,
    limit: Duration,
    /// Dropping it ends the thread that waits.
    _alarm: mpsc::Sender<()>,
}

pub enum Cut {
    Full(f64),
    /// A cap is reached, or the cost could not be counted.
    Spent(Fault),
}

impl<'a> Meter<'a> {
    pub fn new(ctx: &'a Context, thread: &'a ThreadId, fill_limit: f64) -> Self {
        let stop = Stop::new();
        let linked = stop.clone();
        Self {
            ctx,
            thread,
            stop,
            _with_step: ctx.stop.on_stop(move || linked.stop()),
            fill_limit,
            charged: 0.0,
            clock: None,
            usage: None,
            cut: None,
        }
    }

    pub fn start_clock(&mut self, limit: Option<Duration>) {
        let Some(limit) = limit else { return };
        let ((alarm, ended), stop) = (mpsc::channel(), self.stop.clone());
        self.clock = Some(Clock { began: Instant::now(), limit, _alarm: alarm });
        thread::spawn(move || {
            if ended.recv_timeout(limit) == Err(RecvTimeoutError::Timeout) {
                stop.stop();
            }
        });
    }

    /// For a run that was stopped: the fault, if its time was up.
    pub fn require_in_time(&self, phase: AgentPhase) -> Result<()> {
        let Some(clock) = self.clock.as_ref().filter(|clock| clock.began.elapsed() >= clock.limit) else {
            return Ok(());
        };
        let limit = humantime::format_duration(clock.limit);
        Err(Fault::new(
            Reason::SquadTimeLimit,
            format!("{phase} took longer than the squad's limit of {limit}"),
        )
        .next("check with `ork thread log` that it is on the right track"))
    }

    pub fn see(&mut self, event: &Event) {
        let (Event::Meter(usage) | Event::Usage(usage)) = event else { return };
        self.usage = Some(usage.clone());
        let full = usage.context_fill.filter(|fill| *fill > self.fill_limit).map(Cut::Full);
        let within_caps = |_| self.charge().and_then(|()| seats::require_budget(self.ctx, self.thread)).err();
        let spent = usage.cost_usd.and_then(within_caps).map(Cut::Spent);
        if let (Event::Meter(_), Some(cut)) = (event, spent.or(full)) {
            self.cut = Some(cut);
            self.stop.stop();
        }
    }

    /// A cost counts as soon as it is known, so that runs side by side share the caps, and a crash forgets none.
    /// Call it once more when the run has ended, in case the last could not be recorded.
    pub fn charge(&mut self) -> Result<()> {
        let cost = self.usage.as_ref().and_then(|usage| usage.cost_usd).unwrap_or_default();
        if cost > self.charged {
            seats::spend(self.ctx, self.thread, cost - self.charged)?;
            self.charged = cost;
        }
        Ok(())
    }
}
