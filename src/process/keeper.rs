//! The keeper: ork's own binary, run between ork and a command so that nothing outlives the command.
//!
//! It holds one end of a socket. When the command ends, or ork closes the other end or dies, it kills
//! every descendant, and only then reports. It stays outside the sandbox, where the command cannot signal it.

use std::{
    ffi::{OsStr, OsString},
    fs,
    io::{self, Write},
    os::{
        fd::RawFd,
        unix::{ffi::OsStrExt, fs::PermissionsExt, net::UnixStream},
    },
    path::{Path, PathBuf},
    process::{ExitCode, Stdio},
    time::Duration,
};

use rustix::process::{Pid, WaitOptions, WaitStatus};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tokio::{
    io::AsyncReadExt,
    signal::unix::{Signal, SignalKind, signal},
    time::timeout,
};

use super::{End, Env, Sandbox, confine, family, sys};
use crate::model::{Doing, Result};

pub const HELPER: &str = "__keep";

/// How long helpers that end with their parent, such as a compiler's server, get to do so.
const STRAGGLER_WAIT: Duration = Duration::from_secs(1);

/// How one project starts keepers.
#[derive(Debug, Clone)]
pub struct Keeper {
    pub(super) exe: PathBuf,
    pub(super) scope: u32,
}

impl Keeper {
    /// `exe` is the ork binary. `scope` is any path that tells this project's processes from another's.
    pub fn new(exe: impl Into<PathBuf>, scope: &Path) -> Self {
        let digest = Sha256::digest(scope.as_os_str().as_bytes());
        // Never zero and never all ones, which an ordinary process's mark would match.
        let scope = u32::from_be_bytes([digest[0], digest[1], digest[2], digest[3]]) >> 2 | 1 << 30;
        Self { exe: exe.into(), scope }
    }

    /// Kills what this project's killed keepers left behind, and returns the number of processes.
    pub fn sweep(&self) -> usize {
        family::sweep(self.scope)
    }

    /// Writes an executable at `path` that runs `words`, then its own arguments, in the sandbox.
    pub fn write_shim(&self, path: &Path, sandbox: &Sandbox, words: &[impl AsRef<OsStr>]) -> Result<()> {
        confine::sandbox_support().require()?;
        let writing = format!("write {}", path.display());
        let sandbox = serde_json::to_string(&sandbox.resolved()?).doing(&writing)?;
        let helper = [self.exe.as_os_str(), confine::HELPER.as_ref(), sandbox.as_ref()];
        let words = helper.into_iter().chain(words.iter().map(AsRef::as_ref)).map(OsStr::as_bytes);
        let line = shlex::bytes::try_join(words).map_err(io::Error::other).doing(&writing)?;
        let mut shim = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path)).doing(&writing)?;
        shim.write_all(&[b"#!/bin/sh\nexec ", &line[..], b" \"$@\"\n"].concat()).doing(&writing)?;
        shim.as_file().set_permissions(fs::Permissions::from_mode(0o700)).doing(&writing)?;
        shim.into_temp_path().persist(path).doing(&writing)
    }
}

/// The keeper's first argument. The command follows it.
#[derive(Serialize, Deserialize)]
pub struct Orders {
    pub socket: RawFd,
    pub lock: Option<RawFd>,
    pub scope: u32,
    pub sandbox: Option<Sandbox>,
    /// Variables for the command alone. They would load a repository's library into the keeper.
    pub loader_env: Env,
    /// A file that the keeper pipes into the command.
    pub input: Option<PathBuf>,
    /// How long the command may go on after it was told to end.
    pub grace: Duration,
}

/// The keeper's second and last line. Its first is a `Result<()>`: whether the command started.
#[derive(Clone, Serialize, Deserialize)]
pub struct Farewell {
    pub end: End,
    pub left_behind: Vec<String>,
}

pub fn main(mut args: impl Iterator<Item = OsString>) -> ExitCode {
    let keep = || {
        let orders: Orders = serde_json::from_slice(args.next().unwrap_or_default().as_bytes())?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        runtime.block_on(keep(orders, args.collect()))
    };
    keep().map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

async fn keep(orders: Orders, words: Vec<OsString>) -> io::Result<()> {
    let socket = UnixStream::from(sys::inherited(orders.socket)?);
    let _lock = orders.lock.map(sys::inherited).transpose()?;
    let mut replies = socket.try_clone()?;
    socket.set_nonblocking(true)?;
    let mut socket = tokio::net::UnixStream::from_std(socket)?;
    let (mut terminate, mut hang_up) = (signal(SignalKind::terminate())?, signal(SignalKind::hangup())?);
    // At a terminal these are meant for the command.
    let _ignored = (signal(SignalKind::interrupt())?, signal(SignalKind::quit())?);
    let child_ended = signal(SignalKind::child())?;
    family::found(orders.scope)?;

    let started = start(&orders, &words);
    reply(&mut replies, &started.as_ref().map(drop));
    let Ok(command) = started else { return Ok(()) };
    let mut children = Children { command, end: None, child_ended };
    let told_to_end = async {
        tokio::select! {
            _ = socket.read_u8() => {}
            _ = terminate.recv() => {}
            _ = hang_up.recv() => {}
        }
    };
    let ended_alone = async {
        children.until(|children, _| children.end.is_some()).await;
        let _ = timeout(STRAGGLER_WAIT, children.until(|_, any_left| !any_left)).await;
        if children.reap() { family::survivors() } else { Vec::new() }
    };
    let left_behind = tokio::select! {
        left_behind = ended_alone => left_behind,
        () = told_to_end => Vec::new(),
    };
    if !orders.grace.is_zero() {
        let _ = timeout(orders.grace, children.until(|children, _| children.end.is_some())).await;
    }
    let end = children.end.unwrap_or(End::Stopped);
    children.kill_all().await;
    reply(&mut replies, &Farewell { end, left_behind });
    Ok(())
}

/// Starts the command from a thread of its own, since confinement stays with the thread that asks for it.
fn start(orders: &Orders, words: &[OsString]) -> Result<Pid> {
    let open = |path: &PathBuf| fs::File::open(path).doing(format!("read {}", path.display()));
    let input = orders.input.as_ref().map(open).transpose()?;
    let spawn = || {
        let mut command = confine::enter(orders.sandbox.as_ref(), words)?;
        command.stdin(if input.is_some() { Stdio::piped() } else { Stdio::inherit() });
        command.envs(orders.loader_env.iter()).spawn().doing(format!("run {}", words[0].display()))
    };
    let mut child = std::thread::scope(|scope| scope.spawn(spawn).join())
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
    if let Some((mut file, mut pipe)) = input.zip(child.stdin.take()) {
        std::thread::spawn(move || io::copy(&mut file, &mut pipe));
    }
    Ok(Pid::from_child(&child))
}

/// A reply that nobody is left to read changes nothing about the keeper's job.
fn reply(socket: &mut UnixStream, message: &impl Serialize) {
    let _ = socket.write_all((crate::model::to_json(message) + "\n").as_bytes());
}

struct Children {
    command: Pid,
    end: Option<End>,
    child_ended: Signal,
}

impl Children {
    /// Collects the children that have ended, and returns whether any are left.
    fn reap(&mut self) -> bool {
        loop {
            match rustix::process::wait(WaitOptions::NOHANG) {
                Ok(Some((pid, status))) if pid == self.command => self.end = self.end.or(end_of(status)),
                Ok(Some(_)) => {}
                Ok(None) => return true,
                Err(_) => return false,
            }
        }
    }

    async fn until(&mut self, done: impl Fn(&Self, bool) -> bool) {
        loop {
            let any_left = self.reap();
            if done(self, any_left) {
                return;
            }
            self.child_ended.recv().await;
        }
    }

    async fn kill_all(&mut self) {
        // Where orphans are not adopted, having no child does not mean having no descendant.
        while (self.reap() || cfg!(not(target_os = "linux"))) && family::kill_children() {
            let _ = timeout(Duration::from_millis(10), self.child_ended.recv()).await;
        }
    }
}

fn end_of(status: WaitStatus) -> Option<End> {
    status.exit_status().map(End::Exit).or(status.terminating_signal().map(End::Signal))
}
