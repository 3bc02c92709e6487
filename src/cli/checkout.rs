//! `ork checkout`, and the hidden command that the agents' hooks run.

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
};

use chrono::Utc;
use serde_json::json;

use super::{
    Done, Shell,
    out::{Ink, Out, indent, table},
};
use crate::{
    app::{
        App,
        checkout::{self, Caller, Finding, GATE_COMMAND, PublishOrder, Status},
    },
    model::{Fault, Reason, Result, ThreadId, text},
    process::Env,
    runtime::hook_input,
};

const REGIONS_SHOWN: usize = 60;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show the watcher, the sessions, who holds which lines, and what the journal lacks
    #[command(after_help = "Example: ork checkout status")]
    Status,
    /// Show who wrote each uncommitted line of a file
    #[command(after_help = "Example: ork checkout blame src/app.py:42")]
    Blame {
        /// A path, which may end in :LINE
        file: String,
    },
    /// Commit one author's lines, and no other's, on a thread's branch
    #[command(
        after_help = "Examples: ork checkout publish csv-export\n          ork checkout publish me --title \"Fix the typo\""
    )]
    Publish {
        /// A thread, a session, an unclaimed change, or `me`; any but a thread gets a new thread
        #[arg(required = true)]
        who: Vec<String>,
        /// Give their lines to this shared thread or session
        #[arg(long, value_name = "THREAD")]
        into: Option<String>,
        /// The title of the new thread
        #[arg(long, conflicts_with = "into")]
        title: Option<String>,
    },
    /// End an author's regions, or restart a stopped line
    #[command(after_help = "Example: ork checkout release csv-export")]
    Release {
        /// A thread, a session or `me`; an unclaimed change becomes yours
        #[arg(required_unless_present = "line")]
        who: Option<String>,
        /// Also take their lines out of the files
        #[arg(long)]
        undo: bool,
        /// Let edits go on, though the command that stopped the line still fails
        #[arg(long, conflicts_with_all = ["who", "undo"])]
        line: bool,
    },
    /// Run a command on the shared checkout; if it fails, find whose edits broke it and stop the line
    #[command(after_help = "Example: ork checkout check \"make build\"")]
    Check {
        /// A shell command; without one, that which stopped the line, else the manifest's
        command: Option<String>,
        /// Who owns the fix if the cause is unclear; without it, you
        #[arg(long, value_name = "WHO")]
        reporter: Option<String>,
    },
    /// Make the Claude Code and Codex sessions that you start in this checkout pass the gate
    #[command(after_help = "Example: ork checkout hooks")]
    Hooks {
        /// Take the gate out again
        #[arg(long)]
        remove: bool,
    },
}

impl Command {
    pub fn run(self, shell: &Shell) -> Result<Done> {
        let app = &shell.app()?;
        match self {
            Self::Status => status(app),
            Self::Blame { file } => blame(shell, app, &file),
            Self::Publish { who, into, title } => publish(app, &PublishOrder { authors: who, into, title }),
            Self::Release { who: Some(who), undo, .. } => release(app, &who, undo),
            Self::Release { .. } => {
                let was_stopped = app.override_line()?;
                let said = if was_stopped { "the line runs again" } else { "the line was not stopped" };
                Ok(Done::new(json!({"restarted": was_stopped}), said))
            }
            Self::Check { command, reporter } => check(app, command, reporter.as_deref()),
            Self::Hooks { remove } => hooks(app, remove),
        }
    }
}

fn status(app: &App) -> Result<Done> {
    let (status, is_gated) = (app.checkout()?, app.gates_sessions());
    let mut json = json!(status);
    json["hooks"] = is_gated.into();
    let done = match status.is_empty() {
        true => Done::new(json, "nobody shares this checkout")
            .hint("start a thread in it: ork run --shared \"…\""),
        false => Done::new(json, shown(&status)),
    };
    let ungated = "sessions that you start here do not pass the gate; to change that: ork checkout hooks";
    Ok(if is_gated || status.is_empty() { done } else { done.hint(ungated) })
}

fn shown(Status { watcher, sessions, regions, unclaimed, failures, line, changes }: &Status) -> String {
    let ago = |time| format!("{} ago", text::span(Utc::now() - time));
    let health = match (watcher.running, watcher.wanted) {
        (true, _) => Ink::Good.on("running"),
        (false, true) => Ink::Bad.on("down") + "; the next tool call or thread command starts it",
        (false, false) => "not needed".to_owned(),
    };
    let note = watcher.note.as_ref().map_or_default(|note| format!(" ({note})"));
    let mut parts =
        vec![format!("watcher: {health}{note}\njournal: {}", text::count(*changes as usize, "change"))];
    parts.extend(line.iter().map(|line| {
        let (stopped, command) = (Ink::Bad.on("the line is stopped"), text::line(&line.command, 100));
        format!("{stopped}, {}: `{command}` fails, and the fix is for {}", ago(line.since), line.owner)
    }));
    let mut section = |title: &str, rows: Vec<Vec<String>>| {
        parts.extend(
            (!rows.is_empty()).then(|| format!("{}\n{}", Ink::Bold.on(title), indent(&table(&rows), 2))),
        );
    };
    let session = |one: &checkout::SessionView| {
        let seen = if one.present { ago(one.seen) } else { "gone".into() };
        vec![one.name.clone(), text::count(one.files, "file"), seen, Ink::Dim.on(text::line(&one.intent, 70))]
    };
    section("sessions", sessions.iter().map(session).collect());
    let held = regions
        .iter()
        .take(REGIONS_SHOWN)
        .map(|one| vec![text::line(&one.to_string(), 200), one.holder.clone()]);
    let more =
        (regions.len() > REGIONS_SHOWN).then(|| vec![format!("and {} more", regions.len() - REGIONS_SHOWN)]);
    section("regions", held.chain(more).collect());
    let unclaimed = unclaimed.iter().map(|one| {
        vec![
            format!("nobody-{}", one.number),
            text::line(&one.places.join(", "), 80),
            one.suspects.join(" or "),
        ]
    });
    section("unclaimed", unclaimed.collect());
    let failures = failures.iter().map(|one| vec![text::line(&one.path, 200), one.why.clone()]);
    section("not in the journal", failures.collect());
    parts.join("\n\n")
}

fn blame(shell: &Shell, app: &App, typed: &str) -> Result<Done> {
    let numbered = typed.rsplit_once(':').and_then(|(file, line)| Some((file, line.parse::<usize>().ok()?)));
    let numbered = numbered.filter(|_| !shell.cwd.join(typed).exists());
    let file = numbered.map_or(typed, |(file, _)| file);
    let mut lines = app.blame(Path::new(file))?;
    if let Some((_, number)) = numbered {
        let length = text::count(lines.len(), "line");
        lines.retain(|line| line.line == number);
        if lines.is_empty() {
            return Err(
                Fault::usage(format!("{file} has {length}")).next("leave out the number to see them all")
            );
        }
    }
    let row = |line: &checkout::Blamed| {
        let author =
            line.author.as_ref().map_or_else(|| Ink::Dim.on("committed"), |name| Ink::Accent.on(name));
        vec![author, Ink::Dim.on(line.line), line.text.clone()]
    };
    Ok(Done::new(json!({"lines": lines}), table(&lines.iter().map(row).collect::<Vec<_>>())))
}

fn publish(app: &App, order: &PublishOrder) -> Result<Done> {
    let thread = app.thread(&app.publish(order)?)?;
    let (name, stat) = (thread.name(), thread.stat);
    let size = format!("{}, +{} −{}", text::count(stat.files, "file"), stat.added, stat.removed);
    let said = format!("{} is at {}: {size}", thread.charter.branch, thread.head.short());
    let done = Done::new(json!({"thread": thread.summary(), "commit": thread.head}), said);
    Ok(done.hint(format!("verify and land it: ork ship {name}")))
}

fn release(app: &App, who: &str, undo: bool) -> Result<Done> {
    let released = app.release(who, undo)?;
    let said = match undo {
        true => format!(
            "took the lines of {} out of {}",
            released.name,
            text::count(released.undone.len(), "file")
        ),
        false => format!("{} holds no region now", released.name),
    };
    Ok(Done::new(json!(released), said))
}

fn check(app: &App, command: Option<String>, reporter: Option<&str>) -> Result<Done> {
    let (command, finding) = app.check_line(command, reporter)?;
    let (mut json, shown) = (json!(finding), text::line(&command, 100));
    json["command"] = command.into();
    let fault = match finding {
        Finding::Passed => return Ok(Done::new(json, format!("`{shown}` passes on the shared checkout"))),
        Finding::NoVerdict { why, output } => {
            Fault::new(Reason::VerifyNoVerdict, format!("`{shown}` says nothing of anyone's edits: {why}"))
                .detail(output)
                .next("name a command that passes on a clean checkout")
        }
        Finding::Stopped { owner, why, output, .. } => {
            Fault::new(Reason::LineStopped, format!("`{shown}` fails, and the fix is for {owner}: {why}"))
                .detail(output)
                .next("once it is fixed: ork checkout check; to go on without: ork checkout release --line")
        }
    };
    Ok(Done::new(json, "").stopped(Some(fault)))
}

fn hooks(app: &App, remove: bool) -> Result<Done> {
    let changed = app.gate_sessions(!remove)?;
    let lines: Vec<_> = changed.iter().map(|file| format!("changed {}", file.display())).collect();
    let done = Done::new(
        json!({"changed": changed}),
        if lines.is_empty() { "nothing to change".into() } else { lines.join("\n") },
    );
    Ok(if remove {
        done
    } else {
        done.hint("restart your sessions; Codex runs the gate once you have trusted it under /hooks")
    })
}

/// Runs this process as a hook, if it was started as `ork __gate PROGRAM ROOT` or `ork __gate thread ROOT ID`.
/// It comes before the parser of every other command, which would take as long as the gate itself.
pub fn gate(env: &Env) -> Option<ExitCode> {
    let mut args = std::env::args_os().skip(1);
    args.next().filter(|first| first == GATE_COMMAND)?;
    let program = args.next()?.to_string_lossy().into_owned();
    let root = PathBuf::from(args.next()?);
    let caller = args
        .next()
        .map_or(Caller::Session(program), |id| Caller::Thread(ThreadId::new(id.to_string_lossy())));
    // The checkout may have moved since the hook was written.
    let root = if root.is_dir() { root } else { std::env::current_dir().unwrap_or(root) };
    let exe = std::env::current_exe().unwrap_or_default();
    Out { json: true }.value(&checkout::gate(&root, env, &exe, &caller, hook_input()));
    Some(ExitCode::SUCCESS)
}
