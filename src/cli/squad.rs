//! `ork squad`.

use serde_json::json;

use super::{
    Done, Shell,
    out::{Ink, symbol, table},
};
use crate::{
    app::squads::{FOLDER, SquadFile},
    model::{Result, RuntimeChoice, Squad, story::Tone},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List and check the project's squads and your own
    #[command(alias = "ls", after_help = "Example: ork squad list")]
    List,
    /// Show what a squad sets
    #[command(after_help = "Example: ork squad show careful")]
    Show {
        /// Its name
        squad: String,
    },
}

impl Command {
    pub fn run(self, shell: &Shell) -> Result<Done> {
        match self {
            Self::List => Ok(list(&shell.app()?.squads()?)),
            Self::Show { squad } => {
                let found = shell.app()?.squad(&squad)?;
                let squad = found.read()?;
                let facts = [("file", found.file.clone())].into_iter().chain(facts(&squad));
                let rows: Vec<_> = facts.map(|(label, value)| vec![Ink::Dim.on(label), value]).collect();
                Ok(Done::new(json!({"squad": squad, "file": found.file}), table(&rows)))
            }
        }
    }
}

fn list(files: &[SquadFile]) -> Done {
    let (mut rows, mut entries, mut stop) = (Vec::new(), Vec::new(), None);
    for found in files {
        let read = found.read();
        let (tone, about) = match &read {
            Ok(squad) => (Tone::Good, squad.outline()),
            Err(fault) => (Tone::Bad, fault.message.clone()),
        };
        rows.push(vec![
            format!("{} {}", symbol(tone), Ink::Bold.on(&found.name)),
            about,
            Ink::Dim.on(&found.file),
        ]);
        entries.push(json!({"name": found.name, "file": found.file, "squad": read.as_ref().ok(), "fault": read.as_ref().err()}));
        stop = stop.or(read.err());
    }
    let done = Done { stop, ..Done::new(json!({"squads": entries}), table(&rows)) };
    if files.is_empty() {
        done.hint(format!("no squads yet; describe one in {FOLDER}/NAME.yaml"))
    } else {
        done
    }
}

fn facts(squad: &Squad) -> Vec<(&'static str, String)> {
    let set = |value: Option<String>| value.unwrap_or_else(|| Ink::Dim.on("as the manifest says"));
    let role = |choice: &RuntimeChoice| {
        let (name, effort) =
            (choice.name.map(|name| name.to_string()), choice.effort.map(|effort| effort.to_string()));
        let words = [name, choice.command.clone(), choice.model.clone(), effort].into_iter().flatten();
        set(words.reduce(|line, word| format!("{line} {word}")))
    };
    let mut facts = vec![("planner", role(&squad.planner)), ("coder", role(&squad.coder))];
    facts.extend(squad.reviewers.iter().map(|reviewer| ("reviewer", role(reviewer))));
    facts.push(("coders", set(squad.coders.map(|coders| format!("{coders} at once")))));
    facts.push(("threshold", set(squad.threshold.map(|threshold| threshold.to_string()))));
    facts.extend(squad.time_limit.map(|limit| ("time limit", humantime::format_duration(limit).to_string())));
    facts.extend(squad.tools.allow.iter().map(|rule| ("allow", rule.to_string())));
    facts.extend(squad.tools.deny.iter().map(|rule| ("deny", rule.to_string())));
    facts.push(("permissions", if squad.yolo { Ink::Warn.on("yolo") } else { "confined".into() }));
    facts
}
