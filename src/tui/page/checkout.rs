//! The page of a shared checkout: who holds what, and what stands in their way.

use super::{Entry, Item, thread::fault};
use crate::{
    app::checkout::Status,
    model::{
        Result, Time,
        text::{count, span},
    },
    tui::theme::Role,
};

/// What keeps the others from trusting the page, or from working.
pub fn alarms(status: &Status) -> Vec<String> {
    let is_down = status.watcher.wanted && !status.watcher.running;
    let line = status
        .line
        .iter()
        .map(|line| format!("the line is stopped: {} broke `{}`", line.owner, line.command));
    let watcher = is_down.then(|| "the watcher is down, so your saves are not credited yet".to_owned());
    let failures = status.failures.iter().map(|failure| format!("{}: {}", failure.path, failure.why));
    line.chain(watcher).chain(failures).collect()
}

pub fn items(status: &Result<Status>, now: Time) -> Vec<Item> {
    let status = match status {
        Ok(status) if status.is_empty() => {
            return vec![Item::note("Nobody shares the checkout. `ork run --shared` starts a thread in it.")];
        }
        Ok(status) => status,
        Err(error) => return fault(error),
    };
    let row =
        |left, aside: &str, right| Item::from(Entry { left, aside: aside.into(), right, ..Entry::default() });
    let alarms = alarms(status).into_iter().map(|alarm| Item::text("! ", Role::Bad, alarm));
    let regions = status.regions.iter().map(|region| {
        row(
            vec![(Role::Code, region.to_string())],
            &region.intent,
            vec![(Role::Title, region.holder.clone())],
        )
    });
    let sessions = status.sessions.iter().map(|session| {
        let mark =
            if session.present { (Role::Running, "● ".into()) } else { (Role::Muted, "○ ".into()) };
        let left =
            vec![mark, (Role::Title, session.name.clone()), (Role::Text, format!("  {}", session.intent))];
        let seen = format!("{} · seen {} ago", count(session.files, "file"), span(now - session.seen));
        row(left, "", vec![(Role::Muted, seen)])
    });
    let unclaimed = status.unclaimed.iter().map(|change| {
        let left = vec![(Role::Attention, "? ".into()), (Role::Code, change.places.join(", "))];
        row(left, "", vec![(Role::Muted, change.suspects.join(" or "))])
    });
    let section = |name: &str, rows: Vec<Item>| match rows.len() {
        0 => rows,
        number => [vec![Item::Heading(name.into(), number.to_string())], rows].concat(),
    };
    let sections = [
        alarms.chain(status.watcher.note.iter().map(Item::note)).collect(),
        section("Held lines", regions.collect()),
        section("Changes that are nobody's yet", unclaimed.collect()),
        section("Who is here", sessions.collect()),
    ];
    sections.into_iter().filter(|rows| !rows.is_empty()).collect::<Vec<_>>().join(&Item::Gap)
}
