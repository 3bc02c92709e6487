//! Watches what a run uses, and cuts it short when its context is too full or its budget is spent.

use crate::{
    model::Usage,
    process::{OnStop, Stop},
    runtime::Event,
};

pub struct Meter {
    /// Stops the run, either for the meter or with the step.
    pub stop: Stop,
    _with_step: OnStop,
    fill_limit: f64,
    budget: Option<f64>,
    pub usage: Option<Usage>,
    pub cut: Option<Cut>,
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
            usage: None,
            cut: None,
        }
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
