//! `ork adapter`.

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use serde_json::json;
use strum::IntoEnumIterator;

use crate::{
    app::hosts::{Act, Adapter, Change, Host, Installed},
    cli::{
        Done, Shell,
        out::{Ink, indent, symbol, table},
    },
    model::{Doing, Result, story::Tone},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the hosts, and whether ork is installed in each
    #[command(after_help = "Example: ork adapter list")]
    List,
    /// Add or upgrade ork's skill, commands and MCP entry in a host
    #[command(after_help = "Example: ork adapter install claude-code --dry-run")]
    Install(Order),
    /// Take out of a host all that ork put there
    #[command(after_help = "Example: ork adapter uninstall codex")]
    Uninstall(Order),
}

#[derive(clap::Args)]
pub struct Order {
    /// The chat host
    #[arg(ignore_case = true, value_parser = hosts())]
    host: Host,
    /// Show the changes, and make none
    #[arg(long, short = 'n')]
    dry_run: bool,
    /// What to do with a file that both you and ork changed, in place of asking
    #[arg(long, value_name = "CHOICE", ignore_case = true)]
    on_conflict: Option<Settle>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Settle {
    Keep,
    Replace,
}

fn hosts() -> impl TypedValueParser<Value = Host> {
    let value = |host: Host| PossibleValue::new(<&str>::from(host)).alias(host.program());
    PossibleValuesParser::new(Host::iter().map(value)).try_map(|name| name.parse::<Host>())
}

impl Command {
    pub fn run(self, shell: &Shell) -> Result<Done> {
        match self {
            Self::List => list(shell),
            Self::Install(order) => order.run(shell, true),
            Self::Uninstall(order) => order.run(shell, false),
        }
    }
}

fn list(shell: &Shell) -> Result<Done> {
    let mut rows = vec![["HOST", "PROGRAM", "  ADAPTER", "FOLDER"].map(|title| Ink::Dim.on(title)).to_vec()];
    let mut entries = Vec::new();
    for host in Host::iter() {
        let adapter = Adapter::new(host, &shell.env, &shell.exe)?;
        let mut entry = json!({"host": host, "found": adapter.found, "folder": adapter.folder});
        let (tone, state, remark) = match adapter.status() {
            Ok((state, version)) => {
                entry["version"] = json!(version);
                let tone = match state {
                    Installed::Absent => Tone::Plain,
                    Installed::Outdated => Tone::Asking,
                    Installed::Current | Installed::Edited => Tone::Good,
                };
                (tone, state.to_string(), String::new())
            }
            Err(fault) => {
                entry["problem"] = json!(fault);
                (Tone::Bad, "unreadable".to_owned(), fault.message)
            }
        };
        entry["state"] = json!(state);
        entries.push(entry);
        let program = if adapter.found { "found" } else { "not found" }.to_owned();
        let folder = adapter.folder.display().to_string();
        rows.push(vec![Ink::Bold.on(host), program, format!("{} {state}", symbol(tone)), folder, remark]);
    }
    Ok(Done::new(json!({"adapters": entries}), table(&rows))
        .hint("to install or upgrade one: ork adapter install HOST"))
}

impl Order {
    fn run(self, shell: &Shell, install: bool) -> Result<Done> {
        let Self { host, dry_run, on_conflict } = self;
        let adapter = Adapter::new(host, &shell.env, &shell.exe)?;
        let mut changes = adapter.plan(install)?;
        for change in changes.iter_mut().filter(|change| change.act == Act::Conflict) {
            change.act = match on_conflict {
                Some(Settle::Keep) => Act::Keep,
                Some(Settle::Replace) => Act::Replace,
                None if shell.out.is_interactive() && !dry_run => ask(shell, change, install)?,
                None => Act::Conflict,
            };
        }
        if !dry_run {
            adapter.apply(&mut changes, install)?;
        }
        let made: Vec<_> = changes.iter().filter(|change| change.act != Act::Unchanged).collect();
        let lines: Vec<_> = made.iter().map(|change| describe(change, dry_run)).collect();
        let text = match (lines.is_empty(), install) {
            (true, true) => format!("the adapter for {host} is current"),
            (true, false) => format!("the adapter for {host} is not installed"),
            (false, _) => lines.join("\n"),
        };
        let mut done = Done::new(json!({"host": host, "dry_run": dry_run, "changes": changes}), text);
        done.hint = match (dry_run, install) {
            (true, _) => Some("nothing was changed".to_owned()),
            (_, true) if !adapter.found => {
                Some(format!("`{}` is not on PATH; the adapter waits for it", host.program()))
            }
            (_, true) => Some(format!("start a new session of {host}, and type: {}", host.status_command())),
            (_, false) => None,
        };
        Ok(done)
    }
}

fn describe(change: &Change, with_diff: bool) -> String {
    let tone = match change.act {
        Act::Conflict => Tone::Asking,
        _ if with_diff || change.act == Act::Keep => Tone::Plain,
        _ => Tone::Good,
    };
    let mut line = format!("{} {:8} {}", symbol(tone), change.act, change.path.display());
    line.extend(change.entry.iter().map(|keys| Ink::Dim.on(format!(" ({keys})"))));
    line.extend(change.backup.iter().map(|backup| format!("; yours is now {}", backup.display())));
    if change.act == Act::Keep {
        line += ", which you changed";
    } else if with_diff {
        line += &format!("\n{}", indent(&change.diff, 4));
    }
    line
}

/// The end of input leaves the conflict open.
fn ask(shell: &Shell, change: &Change, install: bool) -> Result<Act> {
    shell.out.note(&describe(change, true));
    let other = if install { "[r]eplace it" } else { "[r]emove it" };
    loop {
        shell.out.prompt(&Ink::Accent.on(format!("[K]eep yours, or {other} and save yours beside it? ")));
        let mut typed = String::new();
        if std::io::stdin().read_line(&mut typed).doing("read your answer")? == 0 {
            return Ok(Act::Conflict);
        }
        match typed.trim().to_lowercase().as_str() {
            "" | "k" | "keep" => return Ok(Act::Keep),
            "r" | "replace" | "remove" => return Ok(Act::Replace),
            _ => {}
        }
    }
}
