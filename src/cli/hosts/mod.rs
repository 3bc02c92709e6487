//! The commands that fit ork into other programs: chat hosts, shells and `man`.

mod adapter;
mod completions;
mod maestro;
mod man;

use std::io::IsTerminal;

use clap::Parser;
pub use completions::complete;

use super::{
    Cli, Done, Shell,
    out::{Out, unmarked},
};
use crate::{
    mcp::{self, Caller, Reply},
    model::{Fault, Result},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show the whole picture: threads, questions, sessions and next actions
    #[command(after_help = "Example: ork maestro --all")]
    Maestro(maestro::Args),
    /// Install ork in Claude Code, Codex, Hermes or OpenClaw
    #[command(subcommand)]
    Adapter(adapter::Command),
    /// Serve a chat host over MCP, on standard input and output
    #[command(after_help = "Example: claude mcp add ork -- ork mcp")]
    Mcp,
    /// Print the script that completes commands and thread names in a shell
    #[command(after_help = "Example: echo 'source <(ork completions bash)' >> ~/.bashrc")]
    Completions(completions::Args),
    /// Print the manual page
    #[command(after_help = "Example: ork man > ~/.local/share/man/man1/ork.1")]
    Man,
}

impl Command {
    pub fn run(self, shell: &Shell) -> Result<Done> {
        match self {
            Self::Maestro(args) => args.run(shell),
            Self::Adapter(command) => command.run(shell),
            Self::Mcp => serve(shell),
            Self::Completions(args) => args.run(),
            Self::Man => man::page(),
        }
    }
}

fn serve(Shell { cwd, env, exe, out }: &Shell) -> Result<Done> {
    if std::io::stdin().is_terminal() {
        out.note("This waits for a chat host to speak MCP; Ctrl-C ends it. To set one up: ork adapter list");
    }
    let caller = Caller { cwd: cwd.clone(), env: env.clone(), exe: exe.clone(), commands: capture };
    mcp::serve(caller).map(|()| Done::default())
}

/// Runs a command line for a tool. With `json` set, no command prompts or prints progress.
fn capture(Caller { cwd, env, exe, .. }: &Caller, words: &[&str]) -> Result<Reply> {
    let parsed =
        Cli::try_parse_from(["ork"].iter().chain(words)).map_err(|error| Fault::usage(error.to_string()))?;
    let shell = Shell { cwd: cwd.clone(), env: env.clone(), exe: exe.clone(), out: Out { json: true } };
    let Done { json, text, hint, stop, .. } = super::execute(parsed.command, &shell)?;
    let text = if text.is_empty() { hint.unwrap_or_default() } else { text };
    Ok(Reply { json, text: unmarked(&text), stop })
}
