//! `ork decision`: choices that come made, and that the owner can overturn.

use serde_json::json;

use super::{Done, Shell, Which, out::Ink, show};
use crate::{app::Scope, model::*};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Record a choice that was made for the owner
    #[command(
        alias = "registrar",
        after_help = "Example: ork decision record csv-export --what \"comma as separator\" --why \"RFC 4180\""
    )]
    Record {
        #[command(flatten)]
        which: Which,
        /// What was chosen
        #[arg(long, value_name = "TEXT")]
        what: String,
        /// Why
        #[arg(long, alias = "por", value_name = "TEXT")]
        why: String,
        /// How to change it
        #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
        undo: String,
        /// What changing it costs now
        #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
        cost_now: String,
        /// What changing it costs later
        #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
        cost_later: String,
    },
    /// List the decisions of one thread, or of all
    #[command(after_help = "Example: ork decision list")]
    List {
        /// An id, a name, or the start of either
        thread: Option<String>,
    },
    /// Overturn a decision, which sends its thread to GO-FIX
    #[command(after_help = "Example: ork decision overturn csv-export 1 \"use a semicolon\"")]
    Overturn {
        /// An id, a name, or the start of either
        thread: String,
        /// The decision's number in its thread
        number: usize,
        /// What you want instead
        instead: Option<String>,
    },
}

impl Command {
    pub fn run(self, shell: &Shell) -> Result<Done> {
        match self {
            Self::Record { which, what, why, undo, cost_now, cost_later } => {
                let (app, id) = shell.thread(&which)?;
                app.record_decision(&id, Decision { what, why, undo, cost_now, cost_later })?;
                Ok(list(&[app.thread(&id)?]))
            }
            Self::List { thread } => {
                let app = shell.app()?;
                let ids = match thread {
                    Some(typed) => vec![app.find(Some(&typed))?],
                    None => app
                        .threads(Scope::All)?
                        .into_iter()
                        .filter(|thread| !thread.decisions.is_empty())
                        .map(|thread| thread.id)
                        .collect(),
                };
                Ok(list(&ids.iter().map(|id| app.thread(id)).collect::<Result<Vec<_>>>()?))
            }
            Self::Overturn { thread, number, instead } => {
                let app = shell.app()?;
                let changer =
                    app.overturn(&app.find(Some(&thread))?, number, instead.as_deref().unwrap_or("undo it"))?;
                let changer = app.thread(&changer)?;
                Ok(show::outcome(&changer).hint(format!("follow it: ork thread log -f {}", changer.name())))
            }
        }
    }
}

fn list(threads: &[std::sync::Arc<Thread>]) -> Done {
    let (mut entries, mut lines) = (Vec::new(), Vec::new());
    for thread in threads {
        for (number, made) in (1..).zip(&thread.decisions) {
            let Decision { what, why, undo, cost_now, cost_later } = &made.decision;
            lines.push(format!("{} {what}", Ink::Bold.on(format!("{} {number}", thread.name()))));
            let overturned = made.overturned.clone().unwrap_or_default();
            let facts = [
                ("why", why),
                ("to change it", undo),
                ("cost now", cost_now),
                ("cost later", cost_later),
                ("overturned", &overturned),
            ];
            lines.extend(
                facts
                    .iter()
                    .filter(|(_, words)| !words.is_empty())
                    .map(|(label, words)| format!("    {}: {words}", Ink::Dim.on(label))),
            );
            let mut entry = json!(made);
            (entry["thread"], entry["number"]) = (json!(thread.id), json!(number));
            entries.push(entry);
        }
    }
    let hint = if entries.is_empty() {
        "no decisions"
    } else {
        "to change one: ork decision overturn THREAD NUMBER \"what you want instead\""
    };
    Done::new(json!({"decisions": entries}), lines.join("\n")).hint(hint)
}
