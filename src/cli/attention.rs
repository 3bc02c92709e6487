//! The pulse, the radar and the owner's other channels.

use super::{Done, Shell};
use crate::model::Result;

#[derive(clap::Subcommand)]
pub enum Command {}

impl Command {
    pub fn run(self, _shell: &Shell) -> Result<Done> {
        match self {}
    }
}
