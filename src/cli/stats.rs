//! `ork stats`: how threads have gone, by runtime, model and mode.

use chrono::Utc;
use serde_json::json;
use strum::IntoEnumIterator;

use super::{
    Done, Shell,
    out::{Ink, table},
};
use crate::{
    app::Scope,
    model::{
        stats::{self, Figures, Measure},
        *,
    },
};

#[derive(clap::Args)]
pub struct Stats {
    /// Leave out threads that ended before the last DAYS days
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..=3660))]
    days: Option<u32>,
}

impl Stats {
    pub fn run(self, shell: &Shell) -> Result<Done> {
        let app = shell.app()?;
        let stats = stats::Stats::of(&app.threads(Scope::All)?, self.days, Utc::now(), app.overview().zone);
        if stats.total.threads == 0 {
            return Ok(
                Done::new(json!(stats), "no threads to count").hint("start one: ork run \"what you want\"")
            );
        }
        let head = |name: String| {
            let measures = Measure::iter().map(|measure| Ink::Dim.on(measure));
            [Ink::Bold.on(name)].into_iter().chain(measures).collect::<Vec<_>>()
        };
        let row = |name: &str, figures: &Figures| {
            let cells = Measure::iter().map(|measure| figures.words(measure));
            [format!("  {}", text::line(name, 40))].into_iter().chain(cells).collect::<Vec<_>>()
        };
        let period = stats.since.map_or("all time".into(), |since| format!("since {since}"));
        let mut rows = vec![head(period), row("all threads", &stats.total)];
        for (facet, groups) in &stats.by {
            rows.extend([Vec::new(), vec![Ink::Bold.on(format!("by {facet}"))]]);
            rows.extend(groups.iter().map(|group| row(group.label(), &group.figures)));
        }
        let done = Done::new(json!(stats), table(&rows));
        Ok(match stats.total.tokens.turns_unknown {
            0 => done,
            turns => done.hint(format!("{} reported no tokens", text::count(turns as usize, "agent turn"))),
        })
    }
}
