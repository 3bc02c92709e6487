//! Describes a command from an agent or a repository, and starts it under a keeper.

use std::{
    ffi::{OsStr, OsString},
    fs::{self, File},
    io::{self, PipeReader, Read, Write},
    os::{
        fd::AsRawFd,
        unix::{fs::FileExt, net::UnixStream},
    },
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::Arc,
    time::{Duration, Instant},
};

use super::{
    End, Env, Keeper, Kept, Sandbox, Stop, command,
    keeper::{self, Orders},
    kept::readable,
    own_session, sys,
};
use crate::model::{Doing, Result};

const DEFAULT_OUTPUT_LIMIT: u64 = 64 << 20;
const TAIL_BYTES: u64 = 16 << 10;

/// Unless told otherwise, it runs unconfined in `/`, with an empty environment and no time limit.
#[derive(Debug, Clone)]
#[must_use]
pub struct Launch {
    keeper: Keeper,
    words: Vec<OsString>,
    cwd: PathBuf,
    env: Env,
    sandbox: Option<Sandbox>,
    input: Option<PathBuf>,
    timeout: Option<Duration>,
    output_limit: u64,
    grace: Duration,
    lock: Option<Arc<File>>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Finished {
    pub end: End,
    /// The names of the processes that still ran a second after the command. They are dead now.
    pub left_behind: Vec<String>,
    pub millis: u64,
    /// The end of the output, as it was printed.
    pub tail: String,
    /// If confinement made the command fail: a sentence that says so and names the setting.
    pub confinement: Option<String>,
}

impl Launch {
    pub fn program(keeper: &Keeper, program: impl AsRef<OsStr>) -> Self {
        Self {
            keeper: keeper.clone(),
            words: vec![program.as_ref().to_owned()],
            cwd: "/".into(),
            env: Env::default(),
            sandbox: None,
            input: None,
            timeout: None,
            output_limit: DEFAULT_OUTPUT_LIMIT,
            grace: Duration::ZERO,
            lock: None,
        }
    }

    pub fn shell(keeper: &Keeper, script: &str) -> Self {
        Self::program(keeper, "/bin/sh").args(["-c", "--", script])
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.words.extend(args.into_iter().map(|arg| arg.as_ref().to_owned()));
        self
    }

    pub fn cwd(mut self, folder: impl Into<PathBuf>) -> Self {
        self.cwd = folder.into();
        self
    }

    /// Replaces the whole environment.
    pub fn env(mut self, env: &Env) -> Self {
        self.env = env.clone();
        self
    }

    /// Adds one variable.
    pub fn var(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.env.set(name, value);
        self
    }

    pub fn confine(mut self, sandbox: Option<&Sandbox>) -> Self {
        self.sandbox = sandbox.cloned();
        self
    }

    /// Has the keeper pipe this file into the command. Were ork to write it and die, a part would pass for the whole.
    pub fn input(mut self, file: impl Into<PathBuf>) -> Self {
        self.input = Some(file.into());
        self
    }

    /// Applies to [`Launch::run`].
    pub fn timeout(mut self, limit: Duration) -> Self {
        self.timeout = Some(limit);
        self
    }

    /// Applies to [`Launch::run`].
    pub fn output_limit(mut self, bytes: u64) -> Self {
        self.output_limit = bytes;
        self
    }

    /// Gives the command this long to end by itself, once it is stopped or ork has died.
    pub fn grace(mut self, grace: Duration) -> Self {
        self.grace = grace;
        self
    }

    /// Has the keeper hold this locked file too, so that the lock lasts while the command outlives ork.
    pub fn holding(mut self, lock: Arc<File>) -> Self {
        self.lock = Some(lock);
        self
    }

    /// Runs the command to its end, with no input, and replaces `log` with both its output streams.
    pub fn run(&self, stop: &Stop, log: &Path) -> Result<Finished> {
        let writing = format!("write {}", log.display());
        fs::create_dir_all(log.parent().unwrap_or(log)).doing(&writing)?;
        let file = File::options().read(true).write(true).create(true).truncate(true).open(log);
        let mut file = file.doing(&writing)?;
        // A pipe rather than the file itself, which a confined `>/dev/stderr` could not reopen.
        let (output, stdout) = io::pipe().doing("open a pipe")?;
        let stderr = stdout.try_clone().doing("open a pipe")?;
        let began = Instant::now();
        let mut kept = self.start(stop, |keeper| own_session(keeper).stdout(stdout).stderr(stderr))?;
        let cut_short = self.copy_output(&kept, output, &mut file, began).doing(&writing)?;
        kept.kill();
        let farewell = kept.farewell();
        let end = cut_short.unwrap_or(farewell.end);
        let tail = tail_of(&file).doing(format!("read {}", log.display()))?;
        let confinement =
            self.sandbox.as_ref().filter(|_| !end.success()).and_then(|sandbox| sandbox.explain(&tail));
        let millis = began.elapsed().as_millis().try_into().unwrap_or(u64::MAX);
        Ok(Finished { end, left_behind: farewell.left_behind, millis, tail, confinement })
    }

    /// Starts the command with a pipe for each of its three streams.
    pub fn spawn(&self, stop: &Stop) -> Result<Kept> {
        self.start(stop, |keeper| {
            own_session(keeper).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped())
        })
    }

    /// Runs the command to its end on this process's own terminal and streams.
    pub fn attach(&self, stop: &Stop) -> Result<End> {
        Ok(self.start(stop, |keeper| keeper.stdin(Stdio::inherit()))?.wait())
    }

    fn start(&self, stop: &Stop, connect: impl FnOnce(&mut Command) -> &mut Command) -> Result<Kept> {
        tracing::debug!(words = ?self.words, cwd = ?self.cwd, confined = self.sandbox.is_some(), "launch");
        let starting = format!("run {} in {}", self.words[0].display(), self.cwd.display());
        let (ours, theirs) = UnixStream::pair().doing(&starting)?;
        let is_loaders = |name: &OsStr| {
            [&b"LD_"[..], b"DYLD_"].iter().any(|start| name.as_encoded_bytes().starts_with(start))
        };
        let orders = Orders {
            loader_env: self.env.iter().filter(|(name, _)| is_loaders(name)).collect(),
            socket: theirs.as_raw_fd(),
            lock: self.lock.as_ref().map(|lock| lock.as_raw_fd()),
            scope: self.keeper.scope,
            sandbox: self.sandbox.clone(),
            input: self.input.clone(),
            grace: self.grace,
        };
        let mut keeper =
            command(&self.keeper.exe, &self.env.iter().filter(|(name, _)| !is_loaders(name)).collect());
        keeper.arg(keeper::HELPER).arg(serde_json::to_string(&orders).doing(&starting)?).args(&self.words);
        keeper.current_dir(&self.cwd).env("PWD", &self.cwd);
        sys::hand_down(&mut keeper, theirs);
        if let Some(lock) = &self.lock {
            sys::hand_down(&mut keeper, Arc::clone(lock));
        }
        let process = connect(&mut keeper).spawn().doing(&starting)?;
        // It owns the keeper's ends of the socket and the pipes, which must close when the keeper dies.
        drop(keeper);
        Kept::adopt(&self.keeper, process, ours, stop)
    }

    /// Copies until the keeper reports, or returns the limit that the command broke.
    fn copy_output(
        &self,
        kept: &Kept,
        mut output: PipeReader,
        log: &mut File,
        began: Instant,
    ) -> io::Result<Option<End>> {
        let deadline = self.timeout.and_then(|limit| began.checked_add(limit));
        let mut buffer = vec![0; 64 << 10];
        let mut copied = 0;
        loop {
            let [printed, ended] = readable([&output, kept.socket()], deadline);
            let length = if printed { output.read(&mut buffer)? } else { 0 };
            log.write_all(&buffer[..length])?;
            copied += length as u64;
            if copied > self.output_limit {
                return Ok(Some(End::Flooded));
            }
            // The keeper holds the pipe open for as long as it lives.
            if length == 0 && (printed || ended) {
                return Ok(None);
            }
            if !ended && deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                return Ok(Some(End::TimedOut));
            }
        }
    }
}

fn tail_of(log: &File) -> io::Result<String> {
    let length = log.metadata()?.len();
    let mut tail = vec![0; length.min(TAIL_BYTES) as usize];
    log.read_exact_at(&mut tail, length.saturating_sub(TAIL_BYTES))?;
    Ok(String::from_utf8_lossy_owned(tail))
}
