//! A command's connection to the pool, which it starts if none runs.
//!
//! A pool stays while anyone is connected, so a command connects first and appends afterwards: its events cannot
//! fall between two pools, and its environment is there before they are acted on.

use std::{
    fs::{self, File, Permissions, TryLockError},
    io::{BufRead, BufReader, Write},
    net::Shutdown,
    os::{
        fd::OwnedFd,
        unix::{
            fs::PermissionsExt,
            net::{UnixListener, UnixStream},
        },
    },
    path::PathBuf,
    time::{Duration, Instant},
};

use serde::{Deserialize, Serialize};

use crate::{
    engine::Project,
    model::{Doing, Fault, Reason, Result, ThreadId, to_json},
    process::{self, Env},
    store,
};

/// The hidden command that a pool runs as.
pub const COMMAND: &str = "__pool";

/// A line that the pool answers only once the ledger has a commit that this client was not told of.
pub(super) const AWAIT_COMMIT: &str = "next";

/// A client's first line. A later line that is empty says that the ledger has changed. The pool answers each
/// with an empty line, and sends a `Fault` if it has to give up.
#[derive(Serialize, Deserialize)]
pub(super) struct Hello {
    pub token: String,
    pub env: Env,
    /// The threads whose steps run in `env` from now on.
    pub threads: Vec<ThreadId>,
}

/// How to reach the pool: three lines in a file that no confined command can read.
pub(super) struct Address {
    pid: u32,
    /// Outside the repository, because a socket's path holds only about 100 bytes.
    socket: PathBuf,
    /// Keeps out a confined command on a kernel that cannot stop it from connecting.
    pub token: String,
}

impl Address {
    fn file(project: &Project) -> PathBuf {
        project.state.join("pool.addr")
    }

    pub fn read(project: &Project) -> Option<Self> {
        let text = fs::read_to_string(Self::file(project)).ok()?;
        let mut lines = text.lines();
        Some(Self {
            pid: lines.next()?.parse().ok()?,
            socket: lines.next()?.into(),
            token: lines.next()?.to_owned(),
        })
    }

    fn write(&self, project: &Project) -> Result<()> {
        let text = format!("{}\n{}\n{}\n", self.pid, self.socket.display(), self.token);
        fs::write(Self::file(project), text).doing("record the pool's address")
    }

    /// Removes what a pool leaves. Only the holder of the pool's lock may call it.
    pub fn clear(project: &Project) {
        if let Some(Self { socket, .. }) = Self::read(project) {
            let _ = fs::remove_file(&socket);
            let _ = socket.parent().map(fs::remove_dir);
        }
        let _ = fs::remove_file(Self::file(project));
    }
}

pub struct Link(BufReader<UnixStream>);

impl Link {
    /// Connects to the pool, and hands it the environment in which the steps of `threads` are to run.
    pub fn open(project: &Project, env: &Env, threads: &[ThreadId]) -> Result<Self> {
        store::private_dir(&project.state)?;
        let deadline = Instant::now() + Duration::from_secs(20);
        let mut starts = 0;
        while starts < 3 && Instant::now() < deadline {
            let turn = lock_file(project, "pool.turn")?;
            turn.lock().doing("wait to reach the pool")?;
            let connect =
                |address: Address| Some((UnixStream::connect(&address.socket).ok()?, address.token));
            let reached = match Address::read(project).and_then(connect) {
                Some(reached) => Some(reached),
                None => start(project, env)?.inspect(|_| starts += 1),
            };
            drop(turn);
            let Some((stream, token)) = reached else {
                // A pool that has closed its socket lets go of its lock a moment later.
                std::thread::sleep(Duration::from_millis(2));
                continue;
            };
            let mut link = Self(BufReader::new(stream));
            if link.exchange(&to_json(&Hello { token, env: env.clone(), threads: threads.to_vec() }))? {
                return Ok(link);
            }
        }
        let log = project.state.join("pool.log");
        Err(match Address::read(project).filter(|_| starts == 0) {
            Some(Address { pid, .. }) => {
                Fault::new(Reason::LeaseBusy, format!("the pool, process {pid}, does not answer"))
                    .next(format!("end it, which loses no work, and try again: kill {pid}"))
            }
            None => Fault::new(Reason::IoFailed, "the pool does not start")
                .next(format!("read why in {}", log.display())),
        })
    }

    /// Whether a pool runs, without starting one.
    pub fn is_up(project: &Project) -> bool {
        Self::listen(project).is_some()
    }

    /// A connection to the pool, if one runs, that is good only for `on_end`.
    pub fn listen(project: &Project) -> Option<Self> {
        Some(Self(BufReader::new(UnixStream::connect(Address::read(project)?.socket).ok()?)))
    }

    /// Says that the ledger has changed, and waits until the pool has acted on it. False if the pool has gone.
    pub fn ring(&mut self) -> Result<bool> {
        self.exchange("")
    }

    /// Calls `gone` when the pool ends, with its fault if it had one. Dropping the result hangs up.
    pub fn on_end(mut self, gone: impl FnOnce(Option<Fault>) + Send + 'static) -> Result<HangUp> {
        let hang_up = self.hang_up()?;
        std::thread::spawn(move || gone(self.reply().err()));
        Ok(hang_up)
    }

    /// The same, and until then calls `committed` after each commit to the ledger. The pool watches the bell for
    /// its clients, since Linux holds up the exit of a process that watched a file by some 10 ms.
    pub fn follow(
        mut self,
        committed: impl Fn() + Send + 'static,
        gone: impl FnOnce(Option<Fault>) + Send + 'static,
    ) -> Result<HangUp> {
        let hang_up = self.hang_up()?;
        std::thread::spawn(move || {
            loop {
                match self.exchange(AWAIT_COMMIT) {
                    Ok(true) => committed(),
                    ended => return gone(ended.err()),
                }
            }
        });
        Ok(hang_up)
    }

    fn hang_up(&self) -> Result<HangUp> {
        self.0.get_ref().try_clone().map(HangUp).doing("watch the pool")
    }

    fn exchange(&mut self, line: &str) -> Result<bool> {
        // A pool that has gone may have left its fault to be read.
        let _ = self.0.get_mut().write_all(format!("{line}\n").as_bytes());
        self.reply()
    }

    fn reply(&mut self) -> Result<bool> {
        let mut line = String::new();
        let answered = self.0.read_line(&mut line).is_ok_and(|length| length > 0);
        serde_json::from_str::<Fault>(&line).map_or(Ok(answered), Err)
    }
}

pub struct HangUp(UnixStream);

impl Drop for HangUp {
    fn drop(&mut self) {
        let _ = self.0.shutdown(Shutdown::Both);
    }
}

fn lock_file(project: &Project, name: &str) -> Result<File> {
    File::options().create(true).append(true).open(project.state.join(name)).doing(format!("open {name}"))
}

/// Starts a pool, unless one holds the lock. The pool inherits the lock and a socket that already listens.
fn start(project: &Project, env: &Env) -> Result<Option<(UnixStream, String)>> {
    let lock = lock_file(project, "pool.lock")?;
    match lock.try_lock() {
        Err(TryLockError::WouldBlock) => return Ok(None),
        other => other.doing("take the pool's lock")?,
    }
    Address::clear(project);
    let folder = tempfile::Builder::new()
        .prefix("ork-pool-")
        .permissions(Permissions::from_mode(0o700))
        .tempdir_in("/tmp")
        .doing("make the pool's socket")?;
    let socket = folder.path().join("socket");
    let listener = UnixListener::bind(&socket).doing("make the pool's socket")?;
    let stream = UnixStream::connect(&socket).doing("connect to the pool")?;

    let mut command = process::command(&project.exe, env);
    command.arg(COMMAND).current_dir(project.repo.root().unwrap_or(project.repo.common_dir()));
    command.stdin(OwnedFd::from(listener)).stdout(lock).stderr(lock_file(project, "pool.log")?);
    let mut address = Address { pid: 0, socket, token: store::random_hex(16) };
    command.env(super::TOKEN_VARIABLE, &address.token);
    let mut pool = process::own_session(&mut command).spawn().doing("start the pool")?;
    address.pid = pool.id();
    address.write(project)?;
    let _ = folder.keep();
    // A long-lived parent, such as the terminal interface, would otherwise collect zombies.
    std::thread::spawn(move || pool.wait());
    Ok(Some((stream, address.token)))
}
