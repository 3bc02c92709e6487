//! Has the operating system enforce a [`Sandbox`].

#[cfg(target_os = "linux")]
mod landlock;
#[cfg(any(test, not(target_os = "linux")))]
mod seatbelt;

use std::{
    ffi::OsString,
    io::Write,
    os::unix::process::CommandExt,
    process::{Command, ExitCode},
};

use serde::Serialize;

#[cfg(target_os = "linux")]
use self::landlock as system;
#[cfg(not(target_os = "linux"))]
use self::seatbelt as system;
use super::Sandbox;
use crate::model::{Doing, Fault, Reason, Result};

pub const HELPER: &str = "__confine";

/// What this machine can enforce.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Support {
    /// Such as `Landlock 6`; absent where there is no sandbox at all.
    pub mechanism: Option<String>,
    /// What a confined command can still do here, but not on a current system.
    pub gaps: Vec<&'static str>,
}

pub fn sandbox_support() -> Support {
    system::support()
}

impl Support {
    /// Refuses a machine that has no sandbox.
    pub fn require(&self) -> Result<()> {
        self.mechanism.as_ref().map(drop).ok_or_else(|| unavailable("it offers no sandbox"))
    }
}

fn unavailable(cause: impl std::fmt::Display) -> Fault {
    Fault::new(Reason::SandboxUnavailable, format!("this system cannot confine commands: {cause}")).next(
        "use Linux 5.19 or later with Landlock, or run them unconfined with `confinement.enabled: false` in your settings",
    )
}

/// A command for these words, to be started from the calling thread, which may now be confined for good.
pub fn enter(sandbox: Option<&Sandbox>, words: &[OsString]) -> Result<Command> {
    let (program, args) = words.split_first().ok_or_else(|| Fault::usage("no command was given"))?;
    let mut command = match sandbox {
        Some(sandbox) => {
            sandbox_support().require()?;
            system::enter(&sandbox.of_this_moment()?, program)?
        }
        None => Command::new(program),
    };
    command.args(args);
    Ok(command)
}

/// `ork __confine SANDBOX PROGRAM ARGS...` becomes the program, confined.
pub fn main(mut args: impl Iterator<Item = OsString>) -> ExitCode {
    let sandbox = serde_json::from_slice::<Sandbox>(args.next().unwrap_or_default().as_encoded_bytes());
    let words: Vec<OsString> = args.collect();
    let failure: Result<()> = sandbox
        .doing("read the sandbox")
        .and_then(|sandbox| enter(Some(&sandbox), &words))
        .and_then(|mut command| Err(command.exec()).doing(format!("run {}", words[0].display())));
    if let Err(fault) = failure {
        let _ = writeln!(std::io::stderr(), "ork: {fault}");
    }
    // What a shell returns for a command that it cannot run.
    ExitCode::from(126)
}
