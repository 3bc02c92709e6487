//! Spawns, keeps and confines child processes.
//!
//! Code from an agent or a repository starts through a [`Launch`], under a keeper process that ends
//! all its descendants. Programs that ork trusts, such as git, start through [`command`].

mod confine;
mod denial;
mod env;
mod family;
mod keeper;
mod kept;
mod launch;
mod plain;
pub mod procfs;
mod sandbox;
mod stop;
mod sys;

use std::process::ExitCode;

pub use confine::{Support, sandbox_support};
pub use env::Env;
pub use keeper::Keeper;
pub use kept::{End, Kept};
pub use launch::{Finished, Launch};
pub use plain::{command, output_within, own_session, spawn_detached};
pub use sandbox::{Sandbox, real_path};
pub use stop::{OnStop, Stop};

/// Runs this process as one of ork's hidden helpers, if its arguments name one.
pub fn run_helper() -> Option<ExitCode> {
    let mut args = std::env::args_os().skip(1);
    match args.next()?.to_str()? {
        keeper::HELPER => Some(keeper::main(args)),
        confine::HELPER => Some(confine::main(args)),
        _ => None,
    }
}
