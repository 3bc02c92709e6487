//! Commands about workspaces.

use super::{Done, Shell};
use crate::model::Result;

#[derive(clap::Subcommand)]
pub enum Command {}

impl Command {
    pub fn run(self, _shell: &Shell) -> Result<Done> {
        match self {}
    }
}

/// The subcommands of `ork thread` that enter its workspace.
#[derive(clap::Subcommand)]
pub enum Enter {}

impl Enter {
    pub fn run(self, _shell: &Shell) -> Result<Done> {
        match self {}
    }
}
