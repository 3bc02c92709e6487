//! Watches what a run uses, and cuts it short when its context is too full, or its budget or its time is spent.

use std::{
    sync::mpsc::{self, RecvTimeoutError},
    thread,
    time::{Duration, Instant},
};

use crate::{
    model::{AgentPhase, Fault, Reason, Result, Usage},
    process::{OnStop, Stop},
    runtime::Event,
};

pub struct Meter {
    /// Stops the run, either for the meter or with the step.
    pub stop: Stop,
    _with_step: OnStop,
    fill_limit: f64,
    budget: Option<f64>,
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

#[derive(Clone, Copy)]
pub enum Cut {
    Full(f64),
    Spent,
}

impl Meter {
    /// `budget` is the dollars that the run may cost.
    pub fn new(step: &Stop, fill_limit: f64, budget: Option<f64>) -> Self {
        let stop = Stop::new();
        let linked = stop.clone();
        Self {
            stop,
            _with_step: step.on_stop(move || linked.stop()),
            fill_limit,
            budget,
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
        let is_spent = usage.cost_usd.zip(self.budget).is_some_and(|(cost, budget)| cost >= budget);
        let full = usage.context_fill.filter(|fill| *fill > self.fill_limit).map(Cut::Full);
        if let (Event::Meter(_), Some(cut)) = (event, is_spent.then_some(Cut::Spent).or(full)) {
            self.cut = Some(cut);
            self.stop.stop();
        }
    }
}
