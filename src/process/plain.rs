//! Starts programs that ork trusts, with no keeper and no sandbox.

use std::{
    ffi::OsStr,
    fs::File,
    io,
    path::Path,
    process::{Command, Output, Stdio},
    sync::mpsc,
    time::Duration,
};

use rustix::process::{Pid, Signal, kill_process};

use super::{Env, sys};
use crate::model::{Doing, Result};

/// A command that has exactly this environment, and no input unless the caller gives it one.
pub fn command(program: impl AsRef<OsStr>, env: &Env) -> Command {
    let program = program.as_ref();
    tracing::debug!(?program, "spawn");
    // A full path lets the standard library use `posix_spawn`, which is cheaper than `fork`.
    let mut command = Command::new(env.which(program).unwrap_or_else(|| program.into()));
    command.env_clear().envs(env.iter()).stdin(Stdio::null());
    command
}

/// Like [`Command::output`], but kills a program that takes longer than `limit`.
pub fn output_within(command: &mut Command, limit: Duration) -> io::Result<Output> {
    let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let (pid, (finish, finished)) = (Pid::from_child(&child), mpsc::channel());
    std::thread::spawn(move || finish.send(child.wait_with_output()));
    finished.recv_timeout(limit).unwrap_or_else(|_| {
        let _ = kill_process(pid, Signal::KILL);
        let cause = format!("it did not answer within {}", humantime::format_duration(limit));
        Err(io::Error::new(io::ErrorKind::TimedOut, cause))
    })
}

/// Puts the command in a session of its own, so that Ctrl-C or a closed terminal cannot cut it short.
pub fn own_session(command: &mut Command) -> &mut Command {
    sys::new_session(command);
    command
}

/// Starts a process that outlives this one and its terminal, with its output appended to `log`.
pub fn spawn_detached(command: &mut Command, log: &Path) -> Result<u32> {
    let opening = format!("open {}", log.display());
    let output = File::options().create(true).append(true).open(log).doing(&opening)?;
    command.stdin(Stdio::null()).stdout(output.try_clone().doing(&opening)?).stderr(output);
    let mut child =
        own_session(command).spawn().doing(format!("start {}", command.get_program().display()))?;
    let id = child.id();
    // A long-lived parent, such as the terminal interface, would otherwise collect zombies.
    std::thread::spawn(move || child.wait());
    Ok(id)
}
