//! `ork memory`.

use serde_json::json;

use super::{
    Done, Shell,
    out::{Ink, symbol},
};
use crate::{
    app::memory::Recollection,
    model::{Note, Result, story::Tone},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the lessons, decisions and notes, newest first
    #[command(alias = "ls", after_help = "Example: ork memory list --for \"add a CSV export\"")]
    List {
        /// Only those that this request's prompts would get
        #[arg(long = "for", value_name = "REQUEST")]
        request: Option<String>,
    },
    /// Keep a note for later threads
    #[command(after_help = "Example: ork memory add \"CSV exports quote every field\"")]
    Add {
        /// Up to 1000 characters
        text: String,
    },
    /// Delete notes
    #[command(alias = "rm", after_help = "Example: ork memory forget 3fa1")]
    Forget {
        /// An id, or the start of one
        #[arg(required = true)]
        id: Vec<String>,
    },
}

impl Command {
    pub fn run(self, shell: &Shell) -> Result<Done> {
        let app = shell.app()?;
        match self {
            Self::List { request } => {
                let (found, folder) = app.notes(request.as_deref())?;
                warn(shell, &found);
                let json = json!({"notes": found.notes, "folder": folder, "degraded": found.degraded});
                Ok(Done::new(json, listed(&found.notes)).hint(match (found.notes.is_empty(), request) {
                    (true, None) => "nothing is kept yet; to add a note: ork memory add \"…\"".to_owned(),
                    (true, Some(_)) => "no note shares a word with that request".to_owned(),
                    (false, _) => format!("the files are in {}", folder.display()),
                }))
            }
            Self::Add { text } => {
                let (note, all) = app.remember(&text)?;
                warn(shell, &all);
                let withheld = !all.notes.iter().any(|kept| kept.id == note.id);
                let json = json!({"note": note, "withheld": withheld, "degraded": all.degraded});
                let done = Done::new(json, format!("{} kept as {}", symbol(Tone::Good), note.id));
                let why = "OrkMind takes it for a prompt injection and holds it back, so no prompt gets it; reword it";
                Ok(if withheld { done.hint(why) } else { done })
            }
            Self::Forget { id } => {
                let notes = app.forget(&id)?;
                Ok(Done::new(json!({"forgotten": notes}), format!("forgotten:\n{}", listed(&notes))))
            }
        }
    }
}

fn warn(shell: &Shell, found: &Recollection) {
    if let Some(fault) = &found.degraded {
        let next = fault.next.as_ref().map_or_default(|next| format!("\n  {next}"));
        shell.out.note(&format!("{}: {fault}{next}", Ink::Warn.on(fault.reason)));
    }
}

fn listed(notes: &[Note]) -> String {
    let entry =
        |note: &Note| format!("{}  {}\n  {}", Ink::Bold.on(&note.id), Ink::Dim.on(note.source()), note.text);
    notes.iter().map(entry).collect::<Vec<_>>().join("\n")
}
