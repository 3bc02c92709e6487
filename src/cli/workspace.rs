//! Commands about workspaces.

use std::ffi::OsString;

use serde_json::json;
use tokio::signal::unix::{SignalKind, signal};

use super::{
    Done, Shell, Which,
    out::{self, Ink},
    show,
};
use crate::{
    app::{App, workspace::Listed},
    model::{Doing, Result, text},
    process::{End, Stop},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// See and free the disk that workspaces use
    #[command(subcommand)]
    Worktree(Worktree),
}

#[derive(clap::Subcommand)]
pub enum Worktree {
    /// List workspaces, proving trees and caches, with their sizes
    #[command(alias = "ls", after_help = "Example: ork worktree list")]
    List,
    /// Remove spare and idle trees, and what landed threads left; dropped threads stay restorable
    #[command(after_help = "Example: ork worktree gc")]
    Gc,
}

impl Command {
    pub fn run(self, shell: &Shell) -> Result<Done> {
        let app = shell.app()?;
        match self {
            Self::Worktree(Worktree::List) => list(&app),
            Self::Worktree(Worktree::Gc) => gc(shell, &app),
        }
    }
}

fn list(app: &App) -> Result<Done> {
    let trees = app.trees()?;
    let hint = match trees.as_slice() {
        [] => "ork has made no tree here yet".to_owned(),
        _ => format!("{} in all; to free what is finished: ork worktree gc", size(total(&trees))),
    };
    Ok(Done::new(json!({"worktrees": trees, "bytes": total(&trees)}), out::table(&rows(app, &trees)))
        .hint(hint))
}

fn gc(shell: &Shell, app: &App) -> Result<Done> {
    let collected = app.collect_garbage()?;
    for fault in &collected.kept {
        shell.out.note(&Ink::Warn.on(format!("kept a workspace: {fault}")));
    }
    let mut summary = format!("freed {}", size(total(&collected.freed)));
    if !collected.branches.is_empty() {
        summary += &format!(
            ", and deleted the branches of {}",
            text::count(collected.branches.len(), "landed thread")
        );
    }
    let shown = format!("{}\n{summary}", out::table(&rows(app, &collected.freed)));
    Ok(Done::new(json!(collected), shown.trim_start_matches('\n')))
}

fn rows(app: &App, trees: &[Listed]) -> Vec<Vec<String>> {
    let row = |tree: &Listed| {
        let thread = tree.thread.as_ref().and_then(|id| app.thread(id).ok());
        vec![
            tree.used_as.to_string(),
            thread.map_or_default(|thread| Ink::Bold.on(thread.name())),
            format!("{:>10}", size(tree.bytes)),
            Ink::Dim.on(tree.path.display()),
        ]
    };
    trees.iter().map(row).collect()
}

fn total(trees: &[Listed]) -> u64 {
    trees.iter().map(|tree| tree.bytes).sum()
}

fn size(bytes: u64) -> String {
    match bytes as f64 / 1024.0 {
        kib @ ..1024.0 => format!("{kib:.0} KiB"),
        kib @ ..1_048_576.0 => format!("{:.1} MiB", kib / 1024.0),
        kib => format!("{:.1} GiB", kib / 1_048_576.0),
    }
}

/// The subcommands of `ork thread` that enter its workspace.
#[derive(clap::Subcommand)]
pub enum Enter {
    /// Pause a thread and take over its agent's session; on leaving, your edits are committed and it goes on
    #[command(after_help = "Example: ork thread attach csv-export --shell")]
    Attach {
        #[command(flatten)]
        which: Which,
        /// Open your shell in the workspace instead
        #[arg(long)]
        shell: bool,
    },
    /// Run a command in a thread's workspace, confined, with its variables and services
    #[command(after_help = "Example: ork thread exec csv-export -- npm run dev")]
    Exec {
        #[command(flatten)]
        which: Which,
        /// The program and its arguments
        #[arg(last = true, required = true)]
        command: Vec<OsString>,
    },
}

impl Enter {
    pub fn run(self, shell: &Shell) -> Result<Done> {
        match self {
            Self::Attach { which, shell: own_shell } => attach(shell, &which, own_shell),
            Self::Exec { which, command } => exec(shell, &which, &command),
        }
    }
}

fn attach(shell: &Shell, which: &Which, own_shell: bool) -> Result<Done> {
    let (app, id) = shell.thread(which)?;
    let attachment = app.attach(&id, own_shell, &|wait| shell.out.note(wait))?;
    if let Some(fault) = attachment.trouble() {
        shell.out.note(&Ink::Warn.on(fault));
    }
    let place = if attachment.in_session { "the agent's session" } else { "a shell" };
    let name = app.thread(&id)?.name().to_owned();
    shell.out.note(&format!(
        "Opening {place} in {name}, unconfined. Leave it to commit your edits and hand the thread back."
    ));
    leave_keys_to_the_program()?;
    let ran = attachment.run();
    let commit = app.hand_back(attachment)?;
    ran?;
    shell.out.note(
        &commit.map_or("nothing to commit".to_owned(), |commit| format!("committed {}", commit.short())),
    );
    Ok(show::outcome(&*app.thread(&id)?))
}

fn exec(shell: &Shell, which: &Which, command: &[OsString]) -> Result<Done> {
    let (app, id) = shell.thread(which)?;
    let site = app.enter(&id, &|wait| shell.out.note(wait))?;
    leave_keys_to_the_program()?;
    let code = match site.program(&command[0]).args(&command[1..]).attach(&Stop::new())? {
        End::Exit(code) => code,
        End::Signal(number) => 128 + number,
        _ => 1,
    };
    Ok(Done { exit: u8::try_from(code).ok(), ..Done::new(json!({"exit": code}), "") })
}

/// Ctrl-C and Ctrl-\ no longer end ork. Unlike an ignored signal, a handled one is not inherited.
fn leave_keys_to_the_program() -> Result<()> {
    let handle = || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
        let _inside = runtime.enter();
        [SignalKind::interrupt(), SignalKind::quit()].into_iter().try_for_each(|kind| signal(kind).map(drop))
    };
    handle().doing("watch for Ctrl-C")
}
