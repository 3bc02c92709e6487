//! `ork worker`.

use chrono::Utc;
use serde_json::json;

use super::{
    Done, Shell,
    out::{Ink, Out, symbol, table},
};
use crate::{
    app::workers::{self, Member, Note, Roster},
    model::{Result, story::Tone, text},
};

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Worker {
    /// How many jobs run here at once
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..))]
    slots: u8,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Send this project's checks to workers, or with --join make this clone ready to be one
    #[command(
        after_help = "Examples: ork worker setup localhost:7233\n          ork worker setup localhost:7233 --join < token.txt"
    )]
    Setup {
        /// Temporal's address: HOST:PORT, or https://HOST:PORT for TLS
        server: String,
        /// The namespace in Temporal [default: default]
        #[arg(long, value_name = "NAME")]
        namespace: Option<String>,
        /// Read the conductor's token from standard input
        #[arg(long)]
        join: bool,
    },
    /// Print the secret that a worker joins with
    #[command(after_help = "Example: ork worker token")]
    Token,
    /// List the workers, and when each was last heard
    #[command(after_help = "Example: ork worker status")]
    Status,
    /// Verify on this machine again, and delete the jobs' refs from the remote
    #[command(after_help = "Example: ork worker leave")]
    Leave,
}

impl Worker {
    pub fn run(self, shell: &Shell) -> Result<Done> {
        if !matches!(self.command, Some(Command::Leave)) {
            workers::require_feature()?;
        }
        let (app, out, good) = (shell.app()?, shell.out, symbol(Tone::Good));
        Ok(match self.command {
            None => {
                app.work(self.slots.into(), move |note| tell(out, &note))?;
                Done::new(json!({"event": "left"}), "The worker has left.")
            }
            Some(Command::Setup { server, namespace, join: true }) => {
                let token =
                    out.read_secret("Paste what `ork worker token` prints on the conductor (not shown): ")?;
                let roster = app.set_up_workers(&server, namespace, Some(token.expose()))?;
                Done::new(json!(roster), format!("{good} joined {}", place(&roster)))
                    .hint("take jobs: ork worker")
            }
            Some(Command::Setup { server, namespace, join: false }) => {
                let roster = app.set_up_workers(&server, namespace, None)?;
                let text = format!(
                    "{good} checks now run on the workers of {}\n  Commits are pushed to {} under refs/ork/jobs before they are verified.",
                    place(&roster),
                    roster.remote
                );
                Done::new(json!(roster), text).hint(format!(
                    "in a clone on each machine, with the line from `ork worker token`: ork worker setup {server} --join"
                ))
            }
            Some(Command::Token) => {
                let token = app.workers_token()?.expose();
                Done::new(json!({"token": token}), token)
            }
            Some(Command::Status) => {
                let roster = app.roster()?;
                let rows: Vec<_> = roster.workers.iter().map(row).collect();
                let text =
                    format!("{} on {}\n{}", text::count(rows.len(), "worker"), place(&roster), table(&rows));
                let mut done = Done::new(json!(roster), text);
                done.hint =
                    rows.is_empty().then(|| "start one in a clone that has joined: ork worker".into());
                done
            }
            Some(Command::Leave) => {
                let (left, withdrawn) = app.leave_workers()?;
                let text =
                    if left { "Checks run on this machine again." } else { "This project had no workers." };
                let again = "the jobs' refs are still on the remote; to delete them: ork worker leave";
                Done::new(json!({"left": left}), text).stopped(withdrawn.err().map(|fault| fault.next(again)))
            }
        })
    }
}

fn place(roster: &Roster) -> String {
    format!("{} at {}", roster.queue, roster.server)
}

fn row(Member { name, version, busy, slots, heard }: &Member) -> Vec<String> {
    let heard = Ink::Dim.on(format!("heard {} ago", text::span(Utc::now() - *heard)));
    vec![format!("  {name}"), format!("ork {version}"), format!("{busy} of {slots} busy"), heard]
}

fn tell(out: Out, note: &Note) {
    if out.json {
        return out.value(note);
    }
    let (tone, line) = match note {
        Note::Ready { name, slots } => {
            (Tone::Good, format!("{name} waits for jobs, with {}", text::count(*slots, "slot")))
        }
        Note::Began { commit, commands } => {
            (Tone::Step, format!("{} {}", commit.short(), text::line(&commands.join("; "), 100)))
        }
        Note::Ended { commit, passed, millis } => {
            let (tone, word) = if *passed { (Tone::Good, "passed") } else { (Tone::Plain, "did not pass") };
            (tone, format!("{} {word}, after {millis} ms", commit.short()))
        }
        Note::Stopped => (Tone::Plain, "a job was stopped".into()),
        Note::Failed { fault } => {
            let next = fault.next.as_ref().map_or_default(|next| format!("; {next}"));
            (Tone::Bad, format!("{fault}{next}"))
        }
    };
    out.note(&format!("{} {} {line}", Ink::Dim.on(Utc::now().format("%FT%TZ")), symbol(tone)));
}
