//! `ork thread`: lists, inspects and steers threads.

use std::io::IsTerminal;

use chrono::{TimeDelta, Utc};
use serde_json::json;

use super::{Done, Shell, Which, follow, out::Ink, run::Request, show, workspace};
use crate::{
    app::{App, Follow, Progress, Scope},
    model::*,
    process::Stop,
};

/// How many of the last day's finished threads a list shows.
const RECENT: u32 = 50;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make a thread and its workspace; nothing runs yet
    #[command(after_help = "Example: ork thread new \"add a --verbose flag\" --mode fast")]
    New(Box<Request>),
    /// List the open threads, and those that finished in the last day
    #[command(alias = "ls", after_help = "Example: ork thread list --all")]
    List {
        /// Every thread, finished and archived ones too
        #[arg(long, short)]
        all: bool,
    },
    /// Show a thread's goal, plan, claims and questions
    #[command(alias = "status", after_help = "Example: ork thread show csv-export")]
    Show(Which),
    /// Show what happened in a thread, with its agent's output
    #[command(after_help = "Example: ork thread log -f csv-export")]
    Log {
        #[command(flatten)]
        which: Which,
        /// Go on until the thread ends or needs you
        #[arg(long, short)]
        follow: bool,
    },
    /// Show a thread's commits as one patch
    #[command(after_help = "Example: ork thread diff csv-export")]
    Diff(Which),
    /// Print the path of a thread's workspace
    #[command(after_help = "Example: cd \"$(ork thread path csv-export)\"")]
    Path(Which),
    /// Drive a thread until it ends or needs you
    #[command(after_help = "Example: ork thread resume csv-export")]
    Resume {
        #[command(flatten)]
        which: Which,
        /// Return at once; the thread goes on
        #[arg(long, short)]
        detach: bool,
    },
    /// Wait until a thread ends or needs you
    #[command(after_help = "Example: ork thread wait csv-export")]
    Wait(Which),
    /// Stop a thread's work until you resume it
    #[command(after_help = "Example: ork thread pause csv-export")]
    Pause(Which),
    /// Make a thread wait until another has landed
    #[command(
        allow_missing_positional = true,
        after_help = "Example: ork thread after csv-export report-table"
    )]
    After {
        #[command(flatten)]
        which: Which,
        /// The thread that must land first
        other: String,
        /// End that wait instead
        #[arg(long)]
        remove: bool,
    },
    /// Tell a thread's agent something; a shipped thread gets a follow-up
    #[command(
        allow_missing_positional = true,
        after_help = "Example: ork thread say csv-export \"quote every field\""
    )]
    Say {
        #[command(flatten)]
        which: Which,
        /// Your message
        text: String,
    },
    #[command(flatten)]
    Enter(workspace::Enter),
    /// End a thread; its commits and files stay recoverable
    #[command(after_help = "Example: ork thread drop csv-export")]
    Drop(Which),
    /// Bring back a dropped thread, or a deleted workspace
    #[command(after_help = "Example: ork thread restore csv-export")]
    Restore(Which),
}

impl Command {
    pub fn run(self, shell: &Shell) -> Result<Done> {
        let settled = |which: &Which, act: fn(&App, &ThreadId) -> Result<i64>| {
            let (app, id) = shell.thread(which)?;
            act(&app, &id)?;
            follow::quietly(&app, &id, &|thread| {
                matches!(thread.drive, Drive::On(_)) && thread.workspace.is_some()
            })
        };
        match self {
            Self::New(request) => {
                let (app, opened) = request.open(shell, false)?;
                let threads = opened.iter().map(|opened| follow::quietly(&app, &opened.id, &|_| false));
                let threads = threads.collect::<Result<Vec<_>>>()?;
                let [thread] = &threads[..] else { return Ok(show::outcomes(&threads)) };
                let path = thread.workspace.clone().unwrap_or_default();
                let text = format!("{}  {}  {}", Ink::Bold.on(thread.name()), thread.id, path.display());
                let hint = format!(
                    "work in it by hand, or hand it to an agent: ork thread resume {}",
                    thread.name()
                );
                Ok(Done::new(json!({"thread": thread.summary()}), text).hint(hint).stopped(thread.stop()))
            }
            Self::List { all } => list(&shell.app()?, all),
            Self::Show(which) => {
                let (app, id) = shell.thread(&which)?;
                app.notice_revert(&id)?;
                Ok(show::details(&*app.thread(&id)?))
            }
            Self::Log { which, follow } => log(shell, &which, follow),
            Self::Diff(which) => diff(shell, &which),
            Self::Path(which) => {
                let (app, id) = shell.thread(&which)?;
                let path = app.workspace(&id)?;
                Ok(Done::new(json!({"path": path}), path.display().to_string()))
            }
            Self::Resume { which, detach } => {
                let (app, id) = shell.thread(&which)?;
                let mark = app.resume(&id)?;
                follow::conduct(shell, &app, &id, mark, detach)
            }
            Self::Wait(which) => {
                let (app, id) = shell.thread(&which)?;
                let family = app.wait_for(&id, &|_| false)?;
                Ok(show::outcome(&family[0])
                    .stopped(follow::worst_stop(&family).or_else(|| follow::paused(&family))))
            }
            Self::After { which, other, remove } => {
                let (app, id) = shell.thread(&which)?;
                let other = app.thread(&app.find(Some(&other))?)?;
                app.sequence(&id, &other.id, !remove)?;
                let thread = app.thread(&id)?;
                let verb = if remove { "no longer waits" } else { "waits" };
                let text = format!("{} {verb} for {}", Ink::Bold.on(thread.name()), other.name());
                Ok(Done::new(json!({"thread": thread.summary()}), text))
            }
            Self::Pause(which) => {
                let thread = settled(&which, App::pause)?;
                Ok(show::outcome(&thread).hint(format!("to go on: ork thread resume {}", thread.name())))
            }
            Self::Say { which, text } => {
                let (app, id) = shell.thread(&which)?;
                let hearer = app.thread(&app.say(&id, &text)?)?;
                let name = hearer.name();
                let hint = match hearer.state() {
                    State::Dropped => format!("the message waits for it: ork thread restore {name}"),
                    State::Paused | State::New => {
                        format!("the message waits for it: ork thread resume {name}")
                    }
                    _ if hearer.id != id => {
                        format!("that thread has ended, so this one follows it up: ork thread log -f {name}")
                    }
                    _ => format!("follow it: ork thread log -f {name}"),
                };
                Ok(show::outcome(&hearer).hint(hint))
            }
            Self::Enter(enter) => enter.run(shell),
            Self::Drop(which) => {
                let thread = settled(&which, App::drop_thread)?;
                Ok(show::outcome(&thread).hint(format!("to undo: ork thread restore {}", thread.name())))
            }
            Self::Restore(which) => {
                let thread = settled(&which, App::restore)?;
                let failure = thread.failure.as_ref().map(|failure| failure.fault.clone());
                Ok(show::outcome(&thread)
                    .hint(format!("to go on: ork thread resume {}", thread.name()))
                    .stopped(failure))
            }
        }
    }
}

fn list(app: &App, all: bool) -> Result<Done> {
    let mut threads = app.threads(if all {
        Scope::All
    } else {
        Scope::Recent { since: Utc::now() - TimeDelta::days(1), limit: RECENT }
    })?;
    let is_put_away = |thread: &Summary| thread.archived || thread.state == State::Dropped;
    threads.retain(|thread| {
        all || matches!(thread.state, State::Waiting | State::Blocked) || !is_put_away(thread)
    });
    threads.sort_by_key(|thread| thread.state);
    let stalled = app.is_stalled(&threads);
    let done = Done::new(
        json!({"threads": threads}),
        if threads.is_empty() { String::new() } else { show::list(&threads) },
    );
    Ok(match threads.iter().find(|thread| matches!(thread.state, State::Running | State::Queued)) {
        Some(thread) if stalled => {
            done.hint(format!("nothing is driving these threads; to go on: ork thread wait {}", thread.name))
        }
        None if threads.is_empty() => done.hint("no threads; start one: ork run \"what you want\""),
        _ if threads.iter().any(|thread| !thread.questions.is_empty()) => {
            done.hint("to answer: ork questions")
        }
        _ => done,
    })
}

fn log(shell: &Shell, which: &Which, keep_following: bool) -> Result<Done> {
    let (app, id) = shell.thread(which)?;
    let out = shell.out;
    if out.json && !keep_following {
        return Ok(Done::new(json!({"events": app.entries(&id, 0)?, "output": app.output_file(&id)}), ""));
    }
    let follow = Follow {
        threads: std::slice::from_ref(&id),
        mark: 0,
        output: true,
        enough: &|_| !keep_following,
        stop: &Stop::new(),
    };
    let mut past = out.batch();
    app.follow(follow, &mut |progress| match progress {
        Progress::Event(_, entry) if out.json => {
            let mut line = json!(entry);
            line["ok"] = json!(true);
            out.value(&line);
        }
        Progress::Output(activity) if out.json => {
            out.value(&json!({"ok": true, "thread": id, "event": "output", "data": activity}))
        }
        _ if keep_following => follow::lines(&progress, Some(&id)).iter().for_each(|line| out.result(line)),
        _ => follow::lines(&progress, Some(&id)).iter().for_each(|line| past.line(line)),
    })?;
    Ok(Done::default())
}

fn diff(shell: &Shell, which: &Which) -> Result<Done> {
    let (app, id) = shell.thread(which)?;
    let patch = app.diff(&id)?;
    let mut done = Done::new(json!({"diff": patch.text, "cut": patch.cut}), "");
    if std::io::stdout().is_terminal() {
        let coloured = patch.text.lines().map(|line| match line.as_bytes() {
            [b'+', b'+', b'+', ..] | [b'-', b'-', b'-', ..] | [b'd', ..] => Ink::Bold.on(line),
            [b'+', ..] => Ink::Good.on(line),
            [b'-', ..] => Ink::Bad.on(line),
            [b'@', ..] => Ink::Accent.on(line),
            _ => line.to_owned(),
        });
        done.text = coloured.collect::<Vec<_>>().join("\n");
    } else if !shell.out.json {
        shell.out.verbatim(&patch.text);
    }
    done.hint = match patch.cut {
        true => Some("the patch is cut at 16 MiB; git diff shows all of it".to_owned()),
        false => app
            .has_uncommitted(&id)
            .then(|| "the workspace also has changes that are not committed yet".to_owned()),
    };
    Ok(done)
}
