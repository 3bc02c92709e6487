//! `ork roadmap`: where the items stand, and which machine holds which.

use std::time::Duration;

use chrono::Utc;
use serde_json::json;

use super::{
    Done, Shell,
    network::as_seen,
    out::{Ink, indent, symbol},
};
use crate::{
    app::roadmap::{Group, Item, PageId, Reservation, STALE_AFTER, Taken},
    model::{Result, story::Tone, text},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show the items by what they need, each with its next step
    #[command(after_help = "Example: ork roadmap status")]
    Status {
        /// List the shipped and dropped items too
        #[arg(long, short)]
        all: bool,
    },
    /// Reserve an item for this machine, on the git remote
    #[command(alias = "pegar", after_help = "Example: ork roadmap take RM-042")]
    Take {
        /// The item, such as RM-042
        id: PageId,
        /// Take it from a machine whose reservation is stale
        #[arg(long)]
        take_over: bool,
        /// How long that machine must have been idle on the item, in place of 24h
        #[arg(long, requires = "take_over", value_name = "TIME", value_parser = humantime::parse_duration)]
        stale_after: Option<Duration>,
    },
    /// Give up this machine's reservation of an item
    #[command(after_help = "Example: ork roadmap release RM-042")]
    Release {
        /// The item, such as RM-042
        id: PageId,
    },
    /// Ask the git remote which machine holds which item
    #[command(after_help = "Example: ork roadmap reservations")]
    Reservations,
}

impl Command {
    pub fn run(self, shell: &Shell) -> Result<Done> {
        let (app, good) = (shell.app()?, symbol(Tone::Good));
        match self {
            Self::Status { all } => {
                let roadmap = app.roadmap()?;
                let groups = roadmap.items.chunk_by(|one, other| one.group == other.group);
                let mut blocks: Vec<_> = groups.map(|items| group(items, all)).collect();
                if !roadmap.unreadable.is_empty() {
                    let lines: String =
                        roadmap.unreadable.iter().map(|problem| format!("{problem}\n")).collect();
                    blocks.push(format!("{}\n{}", Ink::Bad.on("Cannot be read"), indent(&lines, 2)));
                }
                Ok(match blocks.is_empty() {
                    true => Done::new(json!(roadmap), "The roadmap has no item")
                        .hint("run ork docs init, and copy docs/roadmap/_template.md for each item"),
                    false => Done::new(json!(roadmap), blocks.join("\n\n")),
                })
            }
            Self::Take { id, take_over, stale_after } => {
                let (how, from) =
                    match app.take_item(&id, take_over.then(|| stale_after.unwrap_or(STALE_AFTER)))? {
                        Taken::Anew => (String::new(), None),
                        Taken::Again => (" again".into(), None),
                        Taken::Over(from) => (format!(", in place of {from}"), Some(from)),
                    };
                let text = format!("{good} {id} is reserved for this machine{how}");
                Ok(Done::new(json!({"item": id, "taken_from": from}), text)
                    .hint(format!("ork run --roadmap {id}")))
            }
            Self::Release { id } => {
                let released = app.release_item(&id)?;
                let text =
                    if released { format!("{good} released {id}") } else { format!("{id} was not reserved") };
                Ok(Done::new(json!({"item": id, "released": released}), text))
            }
            Self::Reservations => {
                let seen = app.reservations()?;
                let rows: Vec<_> = seen.held.iter().map(reservation).collect();
                Ok(as_seen(&seen.contact, "reservations", json!(seen.held), &rows, "No item is reserved"))
            }
        }
    }
}

fn group(items: &[Item], all: bool) -> String {
    let is_open = items[0].group < Group::Shipped;
    let mut lines = vec![format!("{} ({})", Ink::Bold.on(items[0].group), items.len())];
    for item in items.iter().filter(|item| all || is_open || item.next.is_some()) {
        let hitl = if item.hitl { Ink::Warn.on(" #HITL") } else { String::new() };
        let note =
            if item.note.is_empty() { String::new() } else { format!("  {}", Ink::Dim.on(&item.note)) };
        lines.push(format!("  {}  {}{hitl}{note}", Ink::Accent.on(&item.id), item.title));
        let margin = " ".repeat(item.id.to_string().len() + 4);
        lines.extend(item.next.iter().map(|next| format!("{margin}{} {next}", Ink::Dim.on("next:"))));
    }
    lines.join("\n")
}

fn reservation(held: &Reservation) -> Vec<String> {
    vec![
        Ink::Accent.on(&held.item),
        format!("{}{}", held.machine, if held.mine { " (this machine)" } else { "" }),
        held.active_at.map_or_default(|at| format!("active {} ago", text::span(Utc::now() - at))),
        if held.stale { Ink::Warn.on("stale") } else { String::new() },
    ]
}
