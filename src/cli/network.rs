//! `ork network`: the other machines that work on this project.

use chrono::Utc;
use serde_json::{Value, json};

use super::{
    Done, Shell,
    out::{Ink, symbol, table},
};
use crate::{
    app::roadmap::{COURIER_COMMAND, Contact, Network},
    model::{Result, story::Tone},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Publish the names and phases of this clone's threads on the git remote, and see the others'
    #[command(after_help = "Example: ork network join --name laptop")]
    Join {
        /// What the others call this machine, in place of its host name
        #[arg(long)]
        name: Option<String>,
    },
    /// Stop publishing, and take the last report off the remote
    #[command(after_help = "Example: ork network leave")]
    Leave {
        /// Another machine, which is gone for good, in place of this one
        machine: Option<String>,
    },
    /// Ask the git remote what the other machines work on
    #[command(after_help = "Example: ork network status")]
    Status,
    #[command(name = COURIER_COMMAND, hide = true)]
    Courier,
}

impl Command {
    pub fn run(self, shell: &Shell) -> Result<Done> {
        let (app, good) = (shell.app()?, symbol(Tone::Good));
        match self {
            Self::Join { name } => {
                let network = app.join_network(name.as_deref())?;
                let done = status(&network);
                let text = format!("{good} joined as {}\n{}", network.name.unwrap_or_default(), done.text);
                Ok(Done { text, ..done }
                    .hint("whoever can read the remote now sees your threads' names and phases; to stop: ork network leave"))
            }
            Self::Leave { machine } => {
                app.leave_network(machine.as_deref())?;
                let text = format!("{good} {} has left", machine.as_deref().unwrap_or("this machine"));
                Ok(Done::new(json!({"left": true}), text))
            }
            Self::Status => Ok(status(&app.network()?)),
            Self::Courier => app.serve_courier().map(|()| Done::default()),
        }
    }
}

fn status(network: &Network) -> Done {
    let mut rows = Vec::new();
    for machine in &network.machines {
        rows.push(vec![Ink::Bold.on(&machine.name), Ink::Dim.on(machine.digest(Utc::now()))]);
        rows.extend(machine.threads.iter().map(|thread| {
            let item = thread.roadmap.as_ref().map_or_default(|item| format!(", {item}"));
            let (tone, waits) =
                if thread.waiting { (Tone::Asking, ", waits for its owner") } else { (Tone::Step, "") };
            vec![format!("  {} {}", symbol(tone), thread.name), format!("{}{item}{waits}", thread.phase)]
        }));
    }
    let mut done =
        as_seen(&network.contact, "machines", json!(network.machines), &rows, "No other machine has joined");
    done.json["name"] = json!(network.name);
    done.json["joined"] = json!(network.name.is_some());
    if network.name.is_some() {
        done
    } else {
        done.hint("the others do not see this machine: ork network join")
    }
}

/// A list that came from the remote. If that was never reached, the list is null and not empty.
pub(super) fn as_seen(
    contact: &Contact,
    field: &str,
    list: Value,
    rows: &[Vec<String>],
    if_empty: &str,
) -> Done {
    let text = match contact.warning(Utc::now()) {
        Some(warning) => format!("{}\n{}", Ink::Warn.on(warning), table(rows)),
        None if rows.is_empty() => if_empty.to_owned(),
        None => table(rows),
    };
    let list = contact.reached_at.map(|_| list);
    let json = json!({field: list, "reachable": contact.error.is_none(), "seen_at": contact.reached_at});
    Done::new(json, text).stopped(contact.error.clone())
}
