//! `ork accounts`.

use std::path::PathBuf;

use serde_json::json;

use super::{
    Done, Shell,
    out::{Ink, symbol, table},
};
use crate::{
    app::accounts::{Accounts, Health, Standing, folder},
    config::Account,
    model::{story::Tone, *},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Add an account, by running the program's own login in a folder
    #[command(after_help = "Example: ork accounts add work --runtime claude --dir ~/.claude-work")]
    Add {
        /// Your name for it
        id: String,
        /// claude or codex
        #[arg(long, value_parser = super::run::one_of::<RuntimeName>)]
        runtime: RuntimeName,
        /// The folder in which the program keeps this login
        #[arg(long)]
        dir: PathBuf,
    },
    /// Show each account's state, use and reset time, in the order of use
    #[command(after_help = "Example: ork accounts list")]
    List,
    /// Stop using an account; its folder and its login stay
    #[command(after_help = "Example: ork accounts remove work")]
    Remove {
        /// The account's name
        id: String,
    },
}

impl Command {
    pub fn run(self, shell: &Shell) -> Result<Done> {
        let user = Accounts::of(&shell.env)?;
        match self {
            Self::Add { id, runtime, dir } => {
                let account = Account { id, runtime, dir: folder(&dir, &shell.cwd)? };
                user.add(account.clone(), shell.out.is_interactive())?;
                Ok(Done::new(
                    json!({"account": account}),
                    format!("{} {runtime}/{} is ready", symbol(Tone::Good), account.id),
                ))
            }
            Self::Remove { id } => {
                let dir = user.remove(&id)?;
                Ok(Done::new(
                    json!({"dir": dir}),
                    format!("ork no longer uses {id}; its login stays in {}", dir.display()),
                ))
            }
            Self::List => {
                let (accounts, zone) = (user.list()?, user.settings.owner.zone());
                let row = |account: &Standing| {
                    vec![
                        Ink::Bold.on(format!("{}/{}", account.runtime, account.id)),
                        format!(
                            "{} {}",
                            symbol(if account.state == Health::Ready { Tone::Good } else { Tone::Bad }),
                            account.state
                        ),
                        account.used.map_or_else(
                            || Ink::Dim.on("use unknown"),
                            |used| format!("{:.0}% used", used * 100.0),
                        ),
                        account.resets_at.map_or_default(|time| {
                            format!("resets {} {}", zone.local(time).format("%a %H:%M"), zone.label(time))
                        }),
                        Ink::Dim.on(account
                            .message
                            .clone()
                            .or_else(|| Some(account.dir.as_ref()?.display().to_string()))
                            .unwrap_or_default()),
                    ]
                };
                Ok(Done::new(
                    json!({"accounts": accounts}),
                    table(&accounts.iter().map(row).collect::<Vec<_>>()),
                )
                .hint("to add one: ork accounts add ID --runtime claude --dir FOLDER"))
            }
        }
    }
}
