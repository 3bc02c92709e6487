//! The command line: translates arguments into commands, and outcomes into text or JSON. It holds no rule.

mod accounts;
mod attention;
mod board;
mod checkout;
mod ci;
mod claims;
mod decisions;
mod demo;
mod docs;
mod follow;
mod help;
mod hosts;
mod memory;
mod network;
mod out;
mod project;
mod questions;
mod roadmap;
mod run;
mod screen;
mod secret;
mod setup;
mod ship;
mod show;
mod squad;
mod stats;
mod thread;
mod verify;
mod worker;
mod workflow;
mod workspace;

use std::{io::IsTerminal, path::PathBuf, process::ExitCode};

use clap::{CommandFactory, Parser, Subcommand};
use out::{Done, Out};

use crate::{
    app::{self, App},
    config::UserDirs,
    model::{Doing, Fault, Result, ThreadId},
    process::Env,
};

/// Conducts AI coding agents, and re-runs every claim before it counts.
#[derive(Default, Parser)]
#[command(name = "ork", version, max_term_width = 110, disable_help_subcommand = true)]
#[command(
    after_help = "With no command, ork opens its terminal interface. To see it work with no account: ork demo"
)]
struct Cli {
    /// Print one JSON object
    #[arg(long, global = true, display_order = 900)]
    json: bool,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Start a thread, and drive it until it ends or needs you
    #[command(after_help = "Example: ork run \"add a --verbose flag #Auto\"")]
    Run(run::Run),
    /// Show the batch of questions, or one question's details
    #[command(after_help = "Example: ork questions K7QM")]
    Questions(questions::Questions),
    /// Answer questions
    #[command(
        after_help = "Examples: ork answer 1a 2c\n          ork answer K7QM b \"use the existing parser\""
    )]
    Answer(questions::Answer),
    /// List, inspect and steer threads
    #[command(subcommand)]
    Thread(thread::Command),
    /// Run a thread's claims and the project's checks on a clean checkout
    #[command(after_help = "Example: ork verify csv-export")]
    Verify(verify::Verify),
    /// Merge, verify and push threads
    #[command(after_help = "Example: ork ship csv-export --authorize-push")]
    Ship(ship::Ship),
    /// Bring the integration branch into the base, verified like any ship
    #[command(after_help = "Examples: ork merge\n          ork merge --squad careful")]
    Merge(workflow::Merge),
    /// List, show, check or eject workflows and prompts
    #[command(subcommand)]
    Workflow(workflow::Command),
    /// List or show squads: profiles of roles, reviewers and limits
    #[command(subcommand)]
    Squad(squad::Command),
    /// List, add or forget what later threads are told
    #[command(subcommand)]
    Memory(memory::Command),
    /// Close a shipped thread with its index and postmortem
    #[command(after_help = "Example: ork master csv-export --score 4 --why \"small and clear\"")]
    Master(ship::Master),
    /// List a thread's phases, or run one
    #[command(subcommand)]
    Phase(run::Phase),
    /// See and steer a checkout that several agents share with you
    #[command(subcommand)]
    Checkout(checkout::Command),
    /// Add, list, drop or waive claims
    #[command(subcommand)]
    Claims(claims::Command),
    /// Have CI run a thread's claims again
    #[command(subcommand)]
    Ci(ci::Command),
    /// See why a thread stopped, and try again
    #[command(subcommand)]
    Retry(run::Retry),
    /// Record, list or overturn decisions
    #[command(subcommand, alias = "decisao")]
    Decision(decisions::Command),
    #[command(flatten)]
    Attention(attention::Command),
    /// Show the threads by column: to do, doing, checking, needs you, done
    #[command(after_help = "Examples: ork board\n          ork board checkout-vision --yaml > board.yaml")]
    Board(board::Board),
    /// Compare runtimes, models and modes by how their threads have gone
    #[command(after_help = "Example: ork stats --days 30")]
    Stats(stats::Stats),
    #[command(flatten)]
    Workspace(workspace::Command),
    #[command(flatten)]
    Project(project::Command),
    /// Keep the product's pages and the roadmap true
    #[command(subcommand)]
    Docs(docs::Command),
    /// See the roadmap, and reserve its items
    #[command(subcommand)]
    Roadmap(roadmap::Command),
    /// Work on one project from several machines
    #[command(subcommand)]
    Network(network::Command),
    #[command(flatten)]
    Hosts(hosts::Command),
    /// Choose the runtime, model, effort and fallback of each block of each mode
    #[command(after_help = "Example: ork setup --mode classic --block plan --model opus --effort max")]
    Setup(Box<setup::Setup>),
    /// Add, list or remove the accounts that agents rotate through
    #[command(subcommand)]
    Accounts(accounts::Command),
    /// Run other machines' checks
    #[command(after_help = "Example: ork worker --slots 2")]
    Worker(worker::Worker),
    /// Watch ork catch a false claim, with no account, model or network
    #[command(after_help = "Example: ork demo")]
    Demo(demo::Demo),
    /// Describe every command, or one of them
    #[command(after_help = "Example: ork help thread log")]
    Help(help::Help),
    #[command(name = app::POOL_COMMAND, hide = true)]
    Pool,
}

/// The thread that a command is about.
#[derive(clap::Args)]
struct Which {
    /// An id, a name, or the start of either; inside the thread's workspace it may be left out
    thread: Option<String>,
}

/// What every command is run with.
struct Shell {
    cwd: PathBuf,
    env: Env,
    exe: PathBuf,
    out: Out,
}

impl Shell {
    fn app(&self) -> Result<App> {
        App::open(&self.cwd, &self.env, &self.exe)
    }

    /// This project, or every project of the user.
    fn projects(&self, all: bool) -> Result<Vec<App>> {
        if all { App::all(&self.env, &self.exe) } else { Ok(vec![self.app()?]) }
    }

    fn thread(&self, which: &Which) -> Result<(App, ThreadId)> {
        let app = self.app()?;
        app.find(which.thread.as_deref()).map(|id| (app, id))
    }
}

/// The definition of every command.
pub fn command() -> clap::Command {
    Cli::command().mut_subcommands(help::with_examples)
}

pub fn main() -> ExitCode {
    hosts::complete();
    let env = Env::current();
    if let Some(code) = checkout::gate(&env) {
        return code;
    }
    arm_crash_points(&env);
    // Defining every command takes time and memory that the terminal interface has no use for.
    let is_bare = std::env::args_os().len() <= 1;
    match if is_bare { Ok(Cli::default()) } else { help::parse() } {
        Ok(Cli { json, command }) => {
            let out = Out { json };
            out.finish(start_log(&env).and_then(|()| dispatch(command, env, out)))
        }
        Err(error) if error.use_stderr() && std::env::args_os().any(|word| word == "--json") => {
            let text = error.render().to_string();
            let cause = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
            Out { json: true }
                .finish(Err(Fault::usage(crate::model::text::line(cause, 300)).next("ork --help")))
        }
        Err(error) => error.exit(),
    }
}

fn dispatch(command: Option<Command>, env: Env, out: Out) -> Result<Done> {
    let cwd = std::env::current_dir()
        .doing("read the current folder")
        .map_err(|fault| fault.next("cd to a folder that exists"))?;
    execute(command, &Shell { cwd, env, exe: std::env::current_exe().doing("find the ork binary")?, out })
}

fn execute(command: Option<Command>, shell: &Shell) -> Result<Done> {
    match command {
        None if shell.out.is_interactive() && std::io::stdout().is_terminal() => screen::open(shell.app()?),
        None => Ok(help::done(help::brief().render_help())),
        Some(Command::Help(args)) => args.run(),
        Some(Command::Run(args)) => args.run(shell),
        Some(Command::Questions(args)) => args.run(shell),
        Some(Command::Answer(args)) => args.run(shell),
        Some(Command::Thread(args)) => args.run(shell),
        Some(Command::Verify(args)) => args.run(shell),
        Some(Command::Ship(args)) => args.run(shell),
        Some(Command::Merge(args)) => args.run(shell),
        Some(Command::Workflow(args)) => args.run(shell),
        Some(Command::Squad(args)) => args.run(shell),
        Some(Command::Memory(args)) => args.run(shell),
        Some(Command::Master(args)) => args.run(shell),
        Some(Command::Phase(args)) => args.run(shell),
        Some(Command::Checkout(args)) => args.run(shell),
        Some(Command::Claims(args)) => args.run(shell),
        Some(Command::Ci(args)) => args.run(shell),
        Some(Command::Retry(args)) => args.run(shell),
        Some(Command::Decision(args)) => args.run(shell),
        Some(Command::Attention(args)) => args.run(shell),
        Some(Command::Board(args)) => args.run(shell),
        Some(Command::Stats(args)) => args.run(shell),
        Some(Command::Workspace(args)) => args.run(shell),
        Some(Command::Project(args)) => args.run(shell),
        Some(Command::Docs(args)) => args.run(shell),
        Some(Command::Roadmap(args)) => args.run(shell),
        Some(Command::Network(args)) => args.run(shell),
        Some(Command::Hosts(args)) => args.run(shell),
        Some(Command::Setup(args)) => args.run(shell),
        Some(Command::Accounts(args)) => args.run(shell),
        Some(Command::Worker(args)) => args.run(shell),
        Some(Command::Demo(args)) => args.run(shell),
        Some(Command::Pool) => app::serve_pool(&shell.cwd, &shell.env, &shell.exe).map(|()| Done::default()),
    }
}

/// `ORK_LOG` sets the level of `ork.log` in the user's state folder. Unset, nothing is logged.
fn start_log(env: &Env) -> Result<()> {
    let Some(level) = env.get("ORK_LOG").filter(|level| !level.is_empty()) else { return Ok(()) };
    let unknown = |_| {
        Fault::config(format!("ORK_LOG is `{level}`, which is no level"))
            .next("set it to error, warn, info, debug or trace")
    };
    let level: tracing::level_filters::LevelFilter = level.parse().map_err(unknown)?;
    let state = UserDirs::of(env)?.state;
    crate::store::private_dir(&state)?;
    let file = std::fs::File::options()
        .create(true)
        .append(true)
        .open(state.join("ork.log"))
        .doing("open ork.log")?;
    // Only ork's own lines: a library's could hold a token.
    let ours = tracing_subscriber::filter::Targets::new().with_target("ork", level);
    use tracing_subscriber::prelude::*;
    tracing_subscriber::registry().with(tracing_subscriber::fmt::layer().with_writer(file)).with(ours).init();
    Ok(())
}

/// In test builds, a fail point named in `FAILPOINTS` kills the process as SIGKILL would, with no unwinding.
fn arm_crash_points(env: &Env) {
    if fail::has_failpoints() && env.get("FAILPOINTS").is_some() {
        std::mem::forget(fail::FailScenario::setup());
        std::panic::set_hook(Box::new(|panic| {
            Out { json: false }.note(&panic.to_string());
            let _ = rustix::process::kill_process(rustix::process::getpid(), rustix::process::Signal::KILL);
        }));
    }
}
