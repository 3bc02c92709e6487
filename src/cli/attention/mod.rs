//! The pulse, the radar and the owner's other channels.

mod gate;
mod pulse;
mod sessions;
mod telegram;

use super::{Done, Shell};
use crate::{app::attention::User, model::Result};

#[derive(clap::Subcommand)]
pub enum Command {
    /// See what needs you, what shipped and what to do next
    #[command(alias = "status", after_help = "Example: ork pulse --all")]
    Pulse(pulse::Cover),
    /// Follow the pulse as it changes
    #[command(after_help = "Example: ork monitor --all")]
    Monitor(pulse::Cover),
    /// Show a thread's open question again
    #[command(subcommand)]
    Gate(gate::Command),
    /// See which Claude Code and Codex sessions wait for you
    #[command(subcommand)]
    Sessions(sessions::Command),
    /// Get notices and answer questions on your phone
    #[command(subcommand)]
    Telegram(telegram::Command),
}

impl Command {
    pub fn run(self, shell: &Shell) -> Result<Done> {
        let user = &User::new(&shell.env, &shell.exe)?;
        match self {
            Self::Pulse(cover) => cover.pulse(shell, user),
            Self::Monitor(cover) => cover.monitor(shell, user),
            Self::Gate(command) => command.run(shell, user),
            Self::Sessions(command) => command.run(shell, user),
            Self::Telegram(command) => command.run(shell, user),
        }
    }
}
