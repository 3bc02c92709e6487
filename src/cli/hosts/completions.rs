//! Shell completion. The script only calls back into ork, so it knows today's commands, threads and questions.

use clap::builder::PossibleValuesParser;
use clap_complete::{ArgValueCandidates, CompleteEnv, CompletionCandidate, env::Shells};
use serde_json::json;

use crate::{
    app::{App, Scope},
    cli::Done,
    model::{Doing, Fault, Result, text},
    process::Env,
};

const VARIABLE: &str = "ORK_COMPLETE";
/// How many finished threads are offered beside the open ones.
const FINISHED: u32 = 50;

#[derive(clap::Args)]
pub struct Args {
    /// The shell
    #[arg(ignore_case = true, value_parser = PossibleValuesParser::new(Shells::builtins().names()))]
    shell: String,
}

impl Args {
    pub fn run(self) -> Result<Done> {
        let (shells, mut script) = (Shells::builtins(), Vec::new());
        let shell =
            shells.completer(&self.shell.to_lowercase()).ok_or_else(|| Fault::usage("no such shell"))?;
        shell.write_registration(VARIABLE, "ork", "ork", "ork", &mut script).doing("write the script")?;
        let script = String::from_utf8_lossy(&script);
        Ok(Done::new(json!({"script": script}), script.trim_start()))
    }
}

/// Where a shell's script is the caller, prints the candidates and exits.
pub fn complete() {
    CompleteEnv::with_factory(|| with_candidates(crate::cli::command())).var(VARIABLE).complete();
}

/// Arguments are known by their names, so a new command completes with no work of its own.
fn with_candidates(command: clap::Command) -> clap::Command {
    let is_answer = command.get_name() == "answer";
    let offer = |arg: clap::Arg| {
        let id = arg.get_id().as_str();
        let name = arg.get_value_names().and_then(|names| names.first()).map_or(id, |name| name.as_str());
        let source = match name.to_lowercase().as_str() {
            "thread" | "threads" => threads,
            "code" => codes,
            "answer" if is_answer => codes,
            "mode" | "workflow" => workflows,
            _ => return arg,
        };
        // A shell has nowhere to show a fault.
        arg.add(ArgValueCandidates::new(move || source().unwrap_or_default()))
    };
    command.mut_args(offer).mut_subcommands(with_candidates)
}

fn here() -> Option<App> {
    App::open(&std::env::current_dir().ok()?, &Env::current(), &std::env::current_exe().ok()?).ok()
}

fn candidate(word: &str, about: &str) -> CompletionCandidate {
    CompletionCandidate::new(word).help(Some(text::line(about, 60).into()))
}

fn threads() -> Option<Vec<CompletionCandidate>> {
    let mut threads = here()?.threads(Scope::Recent { since: Default::default(), limit: FINISHED }).ok()?;
    threads.sort_by_key(|thread| thread.state);
    Some(
        threads
            .iter()
            .map(|thread| candidate(&thread.name, &format!("{}: {}", thread.state, thread.title)))
            .collect(),
    )
}

fn codes() -> Option<Vec<CompletionCandidate>> {
    let open = App::questions(&[here()?]).ok()?.into_iter().map(|listed| listed.question);
    Some(
        open.map(|open| candidate(open.code.as_str(), &format!("{}: {}", open.thread_name, open.ask.title)))
            .collect(),
    )
}

fn workflows() -> Option<Vec<CompletionCandidate>> {
    Some(here()?.workflows().ok()?.iter().map(|one| candidate(&one.name, &one.description)).collect())
}
