//! `ork board`: the threads by column.

use chrono::Utc;
use serde_json::json;

use super::{
    Done, Shell,
    out::{Ink, indent, table},
    show,
};
use crate::{
    app::Scope,
    model::{
        board::{Card, Column, Kin},
        *,
    },
};

#[derive(clap::Args)]
pub struct Board {
    /// Only this thread and its tasks, such as those of a vision
    thread: Option<String>,
    /// Also what ended more than a week ago, or is archived
    #[arg(long)]
    all: bool,
    /// Print the board as YAML
    #[arg(long)]
    yaml: bool,
}

impl Board {
    pub fn run(self, shell: &Shell) -> Result<Done> {
        if self.yaml && shell.out.json {
            return Err(Fault::usage("--yaml and --json are two formats").next("give one of them"));
        }
        let app = shell.app()?;
        let root = self.thread.as_deref().map(|typed| app.find(Some(typed))).transpose()?;
        let (threads, now) = (app.threads(Scope::All)?, Utc::now());
        let kin = Kin::of(&threads);
        let board = kin.board(|thread| match &root {
            Some(root) => kin.lineage(thread).any(|kin| kin.id == *root),
            None => self.all || kin.is_current(thread, now),
        });
        if self.yaml {
            let yaml = serde_saphyr::to_string(&board).map_err(std::io::Error::other);
            shell.out.verbatim(&yaml.doing("write the board as YAML")?);
            return Ok(Done::default());
        }
        let done = Done::new(json!(board), text(&board.columns));
        Ok(match threads.len() - board.columns.iter().map(|column| column.cards.len()).sum::<usize>() {
            _ if threads.is_empty() => done.hint("start a thread: ork run \"what you want\""),
            hidden @ 1.. if root.is_none() => done.hint(format!("{hidden} more: ork board --all")),
            _ => done,
        })
    }
}

/// The columns stand one under another, so that no name is cut and each card is a line for grep.
fn text(columns: &[Column]) -> String {
    let row = |card: &Card| {
        let thread = card.thread;
        vec![
            format!("{} {}", show::mark(thread.state), thread.name),
            text::line(&card.notes().join(" · "), 48),
            card.parent.map_or_default(|parent| Ink::Dim.on(format!("of {parent}"))),
            Ink::Dim.on(text::line(&thread.title, 48)),
        ]
    };
    // One table, so that the cards of all columns line up.
    let rows = table(&columns.iter().flat_map(|column| &column.cards).map(row).collect::<Vec<_>>());
    let mut rows = rows.lines();
    let mut lines = Vec::new();
    for Column { stage, cards } in columns {
        lines.push(format!("{} {}", Ink::Bold.on(stage), Ink::Dim.on(cards.len())));
        lines.extend(rows.by_ref().take(cards.len()).map(|row| indent(row, 2)));
    }
    lines.join("\n")
}
