//! A running command, as seen from ork's side of its keeper.

use std::{
    fmt,
    io::{BufRead, BufReader},
    net::Shutdown,
    os::{fd::AsFd, unix::net::UnixStream},
    process::{Child, ChildStderr, ChildStdin, ChildStdout},
    sync::Arc,
    time::{Duration, Instant},
};

use rustix::event::{PollFd, PollFlags, Timespec};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{Keeper, OnStop, Stop, keeper::Farewell};
use crate::model::{Fault, Reason, Result};

/// How a command ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum End {
    Exit(i32),
    Signal(i32),
    TimedOut,
    /// It printed more than its limit.
    Flooded,
    /// ork ended it.
    Stopped,
}

impl End {
    pub fn success(self) -> bool {
        self == Self::Exit(0)
    }
}

/// Continues a sentence about the command: `setup exited with 2`.
impl fmt::Display for End {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exit(code) => write!(f, "exited with {code}"),
            Self::Signal(number) => write!(f, "was killed by signal {number}"),
            Self::TimedOut => f.write_str("ran out of time"),
            Self::Flooded => f.write_str("printed too much"),
            Self::Stopped => f.write_str("was stopped"),
        }
    }
}

/// Dropping it ends the command and all its descendants, and waits until they are gone.
pub struct Kept {
    pub stdin: Option<ChildStdin>,
    pub stdout: Option<ChildStdout>,
    pub stderr: Option<ChildStderr>,
    keeper: Keeper,
    process: Child,
    socket: Arc<UnixStream>,
    farewell: Option<Farewell>,
    _on_stop: OnStop,
}

impl Kept {
    /// Takes charge of a keeper, and waits until it has started its command.
    pub(super) fn adopt(
        keeper: &Keeper,
        mut process: Child,
        socket: UnixStream,
        stop: &Stop,
    ) -> Result<Self> {
        let socket = Arc::new(socket);
        let to_close = Arc::clone(&socket);
        let kept = Self {
            stdin: process.stdin.take(),
            stdout: process.stdout.take(),
            stderr: process.stderr.take(),
            keeper: keeper.clone(),
            process,
            socket,
            farewell: None,
            _on_stop: stop.on_stop(move || drop(to_close.shutdown(Shutdown::Write))),
        };
        let silent =
            || Fault::new(Reason::IoFailed, format!("{} did not start as a keeper", keeper.exe.display()));
        kept.read_reply::<Result<()>>().ok_or_else(silent)??;
        Ok(kept)
    }

    /// The keeper's process id.
    pub fn id(&self) -> u32 {
        self.process.id()
    }

    /// Waits until the command has ended and its descendants are gone.
    pub fn wait(&mut self) -> End {
        self.farewell().end
    }

    /// Like [`Kept::wait`], but gives up after `limit` and leaves the command running.
    pub fn wait_for(&mut self, limit: Duration) -> Option<End> {
        let ended =
            self.farewell.is_some() || readable([self.socket()], Instant::now().checked_add(limit))[0];
        ended.then(|| self.wait())
    }

    /// Closes the command's input, gives it `grace` to end by itself, and then ends it.
    pub fn end(&mut self, grace: Duration) -> End {
        self.stdin = None;
        self.wait_for(grace).unwrap_or_else(|| self.kill())
    }

    pub fn kill(&mut self) -> End {
        self.stdin = None;
        let _ = self.socket.shutdown(Shutdown::Write);
        self.wait()
    }

    pub(super) fn socket(&self) -> &dyn AsFd {
        &*self.socket
    }

    pub(super) fn farewell(&mut self) -> Farewell {
        let farewell = self.farewell.take().unwrap_or_else(|| {
            let farewell = self.read_reply();
            let _ = self.process.wait();
            farewell.unwrap_or_else(|| {
                self.keeper.sweep();
                Farewell { end: End::Signal(rustix::process::Signal::KILL.as_raw()), left_behind: Vec::new() }
            })
        });
        self.farewell.insert(farewell).clone()
    }

    fn read_reply<T: DeserializeOwned>(&self) -> Option<T> {
        let mut line = String::new();
        // Reading ahead would take the next reply away from `poll`.
        BufReader::with_capacity(1, &*self.socket).read_line(&mut line).ok()?;
        serde_json::from_str(&line).ok()
    }
}

impl Drop for Kept {
    fn drop(&mut self) {
        self.kill();
    }
}

/// Waits until a source has data or is closed, and tells which. None has, if the deadline came first.
pub(super) fn readable<const N: usize>(sources: [&dyn AsFd; N], deadline: Option<Instant>) -> [bool; N] {
    let mut sources = sources.map(|source| PollFd::from_borrowed_fd(source.as_fd(), PollFlags::IN));
    loop {
        let left =
            deadline.and_then(|at| Timespec::try_from(at.saturating_duration_since(Instant::now())).ok());
        if rustix::event::poll(&mut sources, left.as_ref()) != Err(rustix::io::Errno::INTR) {
            return sources.map(|source| !source.revents().is_empty());
        }
    }
}
