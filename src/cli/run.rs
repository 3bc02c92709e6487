//! `ork run`, `ork phase` and `ork retry`: the commands that set agents to work.

use std::{path::PathBuf, str::FromStr};

use serde_json::json;
use strum::IntoEnumIterator;

use super::{
    Done, Shell, Which, follow,
    out::{Ink, table},
    show,
};
use crate::{
    app::{App, NewThread, Opened},
    model::{self, *},
};

/// Reads one of the model's words, and names them all if it is none.
pub(super) fn one_of<T: IntoEnumIterator + FromStr + ToString>(typed: &str) -> Result<T, String> {
    let choices = || T::iter().map(|choice| choice.to_string()).collect::<Vec<_>>().join(", ");
    typed.parse().map_err(|_| format!("choose from {}", choices()))
}

#[derive(clap::Args)]
pub struct RuntimeFlags {
    /// claude, codex, acp or command
    #[arg(long, value_parser = one_of::<RuntimeName>)]
    runtime: Option<RuntimeName>,
    /// The model, by the runtime's own name for it
    #[arg(long)]
    model: Option<String>,
    /// low, medium, high, xhigh or max
    #[arg(long, value_parser = one_of::<Effort>)]
    effort: Option<Effort>,
}

impl From<RuntimeFlags> for RuntimeChoice {
    fn from(RuntimeFlags { runtime, model, effort }: RuntimeFlags) -> Self {
        Self { name: runtime, model, effort, ..Self::default() }
    }
}

#[derive(clap::Args)]
pub struct SquadFlags {
    /// The squad that does the work, from .ork/squads
    #[arg(long)]
    pub squad: Option<String>,
    /// Agree to the squad's `permissions: yolo`: its agents run with all of your rights
    #[arg(long, requires = "squad")]
    pub yolo: bool,
}

#[derive(clap::Args)]
pub struct Request {
    /// What you want: text, an existing file, or - for standard input. The workflow vision needs none
    #[arg(required_unless_present_any = ["mode", "roadmap", "issue"])]
    request: Option<String>,
    /// Work on this roadmap item, whose page is added to the request
    #[arg(long, value_name = "ID")]
    roadmap: Option<String>,
    /// Take the request from this issue on GitHub; REQUEST then adds to it
    #[arg(long, value_name = "NUMBER")]
    issue: Option<u64>,
    /// classic, maestro, auto or fast, as a #tag in the request would say; or work, vision or a workflow of your own
    #[arg(long, alias = "modo", visible_alias = "workflow")]
    mode: Option<String>,
    #[command(flatten)]
    runtime: RuntimeFlags,
    #[command(flatten)]
    squad: SquadFlags,
    /// The branch to land on
    #[arg(long, alias = "para", value_name = "BRANCH")]
    to: Option<String>,
    /// Start from this commit or branch, not from the target's tip
    #[arg(long, alias = "base", value_name = "REVISION")]
    from: Option<String>,
    /// Work on this existing branch
    #[arg(long, conflicts_with = "from")]
    branch: Option<String>,
    /// Start from your uncommitted changes, which also stay where they are
    #[arg(long, conflicts_with_all = ["from", "branch"])]
    with_changes: bool,
    /// Work in your own checkout, beside you and other agents, in place of a workspace
    #[arg(long, conflicts_with_all = ["from", "branch", "with_changes"])]
    shared: bool,
    /// Give the agent a file or an image
    #[arg(long, value_name = "FILE")]
    attach: Vec<PathBuf>,
    /// Start only once this thread has landed
    #[arg(long, value_name = "THREAD")]
    after: Vec<String>,
    /// The thread's name, in place of one made from the request
    #[arg(long)]
    name: Option<String>,
}

impl Request {
    /// Opens one thread, or one for each ready vision.
    pub fn open(self, shell: &Shell, run: bool) -> Result<(App, Vec<Opened>)> {
        let app = shell.app()?;
        let like = NewThread {
            issue: self.issue,
            name: self.name,
            roadmap: self.roadmap,
            shared: self.shared,
            mode: self.mode,
            runtime: self.runtime.into(),
            squad: self.squad.squad,
            yolo: self.squad.yolo,
            to: self.to,
            from: self.from,
            branch: self.branch,
            with_changes: self.with_changes,
            attachments: self.attach,
            after: self.after.iter().map(|typed| app.find(Some(typed))).collect::<Result<_>>()?,
            run,
            ..NewThread::default()
        };
        let all = match self.request.as_deref() {
            Some("-") => vec![like.reading(std::io::stdin())?],
            _ => app.requests(self.request, like)?,
        };
        let opened = all.into_iter().map(|new| app.start(new).inspect(|opened| tell_notes(shell, opened)));
        opened.collect::<Result<_>>().map(|opened| (app, opened))
    }
}

pub fn tell_notes(shell: &Shell, opened: &Opened) {
    opened.notes.iter().for_each(|note| shell.out.note(&format!("{}: {note}", Ink::Warn.on("note"))));
}

#[derive(clap::Args)]
pub struct Run {
    #[command(flatten)]
    request: Request,
    /// Return at once; the thread goes on
    #[arg(long, short)]
    detach: bool,
}

impl Run {
    pub fn run(self, shell: &Shell) -> Result<Done> {
        let (app, opened) = self.request.open(shell, true)?;
        if let [Opened { id, mark, .. }] = &opened[..] {
            return follow::conduct(shell, &app, id, *mark, self.detach);
        }
        let ids: Vec<_> = opened.iter().map(|opened| opened.id.clone()).collect();
        let (threads, stop) = if self.detach {
            (ids.iter().map(|id| app.thread(id)).collect::<Result<_>>()?, None)
        } else {
            follow::drive(shell, &app, &ids, opened[0].mark)?
        };
        Ok(show::outcomes(&threads[..ids.len()]).stopped(stop))
    }
}

#[derive(clap::Subcommand)]
pub enum Phase {
    /// Show a thread's phases, with their state and time
    #[command(after_help = "Example: ork phase list csv-export")]
    List(Which),
    /// Run one phase, and stop
    #[command(
        allow_missing_positional = true,
        after_help = "Example: ork phase run csv-export GO --prompt \"quote every field\""
    )]
    Run {
        #[command(flatten)]
        which: Which,
        /// GOAL, PLAN, GO, CHECK, SHIP or MASTER
        #[arg(value_parser = one_of::<model::Phase>)]
        phase: model::Phase,
        /// What to tell the agent, beside the request
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        prompt: Option<String>,
    },
}

impl Phase {
    pub fn run(self, shell: &Shell) -> Result<Done> {
        match self {
            Self::List(which) => {
                let (app, id) = shell.thread(&which)?;
                Ok(show::phases(&*app.thread(&id)?))
            }
            Self::Run { which, phase, prompt } => {
                let (app, id) = shell.thread(&which)?;
                let mark = app.run_phase(&id, phase, prompt.as_deref())?;
                follow::conduct(shell, &app, &id, mark, false)
            }
        }
    }
}

#[derive(clap::Subcommand)]
pub enum Retry {
    /// List every reason to stop, and what ork does about it
    #[command(after_help = "Example: ork retry policy")]
    Policy,
    /// Show why a thread stopped, and what happens next
    #[command(after_help = "Example: ork retry plan csv-export")]
    Plan(Which),
    /// Try again, with fresh attempts
    #[command(after_help = "Example: ork retry run csv-export")]
    Run {
        #[command(flatten)]
        which: Which,
        /// Return at once; the thread goes on
        #[arg(long, short)]
        detach: bool,
    },
}

impl Retry {
    pub fn run(self, shell: &Shell) -> Result<Done> {
        match self {
            Self::Policy => {
                let row = |reason: Reason| {
                    vec![reason.to_string(), reason.action().to_string(), reason.meaning().to_owned()]
                };
                let entry = |reason: Reason| json!({"reason": reason, "action": reason.action(), "meaning": reason.meaning()});
                let json =
                    json!({"attempts": ATTEMPTS, "policy": Reason::iter().map(entry).collect::<Vec<_>>()});
                Ok(Done::new(json, table(&Reason::iter().map(row).collect::<Vec<_>>()))
                    .hint(format!("a retry or a fix gets {ATTEMPTS} attempts, and then you are asked")))
            }
            Self::Plan(which) => {
                let (app, id) = shell.thread(&which)?;
                Ok(plan(&*app.thread(&id)?))
            }
            Self::Run { which, detach } => {
                let (app, id) = shell.thread(&which)?;
                let mark = app.resume(&id)?;
                follow::conduct(shell, &app, &id, mark, detach)
            }
        }
    }
}

fn plan(thread: &Thread) -> Done {
    let Some((fault, attempts)) = thread.setback() else {
        let json = json!({"thread": thread.summary(), "plan": null});
        return Done::new(json, format!("{} is {}, with nothing to retry", thread.name(), thread.state()));
    };
    let action = fault.reason.action();
    let rows = [
        ("reason", format!("{}: {}", fault.reason, fault.message)),
        ("action", action.to_string()),
        ("attempts", format!("{attempts} of {ATTEMPTS}")),
    ];
    let json = json!({"thread": thread.summary(), "plan": {"reason": fault.reason, "message": fault.message, "action": action, "attempts": attempts}});
    Done::new(json, table(&rows.map(|(label, value)| vec![Ink::Dim.on(label), value])))
        .hint(fault.next.unwrap_or_else(|| format!("ork retry run {}", thread.name())))
}
