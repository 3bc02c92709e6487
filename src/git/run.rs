//! Runs the git program: with no prompt, hook, file monitor or inherited repository.

use std::{
    ffi::{OsStr, OsString},
    fs::File,
    io::{self, Read, Write},
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{Child, ChildStdout, Command, Stdio},
    sync::mpsc,
    thread,
    time::Duration,
};

use rustix::process::{Pid, Signal, kill_process_group};

use super::{Repo, Tree};
use crate::{
    model::{Commit, Doing, Fault, Reason, Result, text},
    process,
};

const SETTINGS: [&str; 7] = [
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.quotePath=false",
    "gc.auto=0",
    "maintenance.auto=false",
    "submodule.recurse=false",
    "rerere.enabled=false",
];

/// The `GIT_` variables that say who the owner is and how they reach a remote. The others could point
/// git at another repository, index or diff program.
const INHERITED: [&str; 15] = [
    "GIT_ALLOW_PROTOCOL",
    "GIT_ASKPASS",
    "GIT_AUTHOR_EMAIL",
    "GIT_AUTHOR_NAME",
    "GIT_COMMITTER_EMAIL",
    "GIT_COMMITTER_NAME",
    "GIT_CONFIG_",
    "GIT_EXEC_PATH",
    "GIT_HTTP_",
    "GIT_LFS_",
    "GIT_PROXY_",
    "GIT_SSH",
    "GIT_SSL_",
    "GIT_TEMPLATE_DIR",
    "GIT_TRACE2",
];

/// One call of the git program, being put together.
#[must_use]
pub struct Git<'a> {
    repo: &'a Repo,
    tree: Option<&'a Tree>,
    settings: Vec<String>,
    args: Vec<OsString>,
    vars: Vec<(&'static str, OsString)>,
    input: Option<Vec<u8>>,
    byte_limit: u64,
    time_limit: Option<Duration>,
}

/// How a call ended.
#[derive(Debug)]
pub struct Output {
    /// Absent when a signal ended it.
    pub code: Option<i32>,
    pub stdout: Vec<u8>,
    pub stderr: String,
    verb: String,
}

impl<'a> Git<'a> {
    pub(super) fn new(repo: &'a Repo, tree: Option<&'a Tree>) -> Self {
        Self {
            repo,
            tree,
            settings: SETTINGS.map(String::from).into(),
            args: Vec::new(),
            vars: Vec::new(),
            input: None,
            byte_limit: u64::MAX,
            time_limit: None,
        }
    }

    pub fn arg(self, arg: impl AsRef<OsStr>) -> Self {
        self.args([arg])
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.args.extend(args.into_iter().map(|arg| arg.as_ref().to_owned()));
        self
    }

    /// Sets `key=value` in git's configuration, for this call.
    pub fn setting(mut self, setting: impl Into<String>) -> Self {
        self.settings.push(setting.into());
        self
    }

    pub fn input(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.input = Some(bytes.into());
        self
    }

    pub(super) fn var(mut self, name: &'static str, value: impl AsRef<OsStr>) -> Self {
        self.vars.push((name, value.as_ref().to_owned()));
        self
    }

    /// Uses this index file, if one is given, instead of the tree's own.
    pub(super) fn index(self, file: Option<&Path>) -> Self {
        match file {
            Some(file) => self.setting("core.splitIndex=false").var("GIT_INDEX_FILE", file),
            None => self,
        }
    }

    /// Leaves out ork's own settings, to read those of the owner.
    pub(super) fn without_settings(mut self) -> Self {
        self.settings.clear();
        self
    }

    /// Stops reading after this many bytes, which ends git with a broken pipe.
    pub(super) fn byte_limit(mut self, bytes: u64) -> Self {
        self.byte_limit = bytes;
        self
    }

    pub(super) fn time_limit(mut self, limit: Duration) -> Self {
        self.time_limit = Some(limit);
        self
    }

    pub fn run(self) -> Result<()> {
        self.bytes().map(drop)
    }

    pub fn bytes(self) -> Result<Vec<u8>> {
        let output = self.output()?;
        if output.succeeded() { Ok(output.stdout) } else { Err(output.fault()) }
    }

    /// What it printed, without the last line's end.
    pub fn text(self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes()?).trim_end_matches('\n').to_owned())
    }

    pub(super) fn commit(self) -> Result<Commit> {
        self.text().map(Commit::new)
    }

    /// Runs it, whatever its exit code. What another git left in its way is waited for or cleared first.
    pub fn output(self) -> Result<Output> {
        let attempt = || self.spawn_and_wait(|pipe| read_all(pipe.take(self.byte_limit)));
        let mut output = attempt()?;
        for _ in 0..3 {
            if output.succeeded() || !self.clear_obstacle(&output)? {
                break;
            }
            output = attempt()?;
        }
        Ok(output)
    }

    /// Hands git's output to `read` as it comes, for output that may not fit in memory.
    pub(super) fn stream(self, read: impl FnOnce(ChildStdout) -> io::Result<()>) -> Result<()> {
        let output = self.spawn_and_wait(|pipe| read(pipe).map(|()| Vec::new()))?;
        if output.succeeded() { Ok(()) } else { Err(output.fault()) }
    }

    fn clear_obstacle(&self, failed: &Output) -> Result<bool> {
        // A worktree that is being added, or whose adding was killed, stops whatever lists worktrees.
        if failed.stderr.contains("/commondir") && failed.verb != "worktree" {
            return self.repo.recover_trees().map(|()| true);
        }
        match failed.lock_file() {
            Some(lock) => self.repo.outwait_lock(&lock, self.tree),
            None => Ok(false),
        }
    }

    fn command(&self) -> Command {
        let env = self.repo.env();
        let mut command = process::command("git", env);
        let inherited = |name: &str| {
            name != "GIT_CONFIG_PARAMETERS" && INHERITED.iter().any(|kept| name.starts_with(kept))
        };
        for (name, _) in env.iter() {
            let name = name.to_string_lossy();
            if name.starts_with("GIT_") && !inherited(&name) {
                command.env_remove(&*name);
            }
        }
        command.envs([
            ("GIT_TERMINAL_PROMPT", "0"),
            ("GCM_INTERACTIVE", "never"),
            ("GIT_OPTIONAL_LOCKS", "0"),
            ("GIT_NO_REPLACE_OBJECTS", "1"),
            ("GIT_EDITOR", ":"),
            ("LC_ALL", "C"),
        ]);
        command.envs(self.vars.iter().map(|(name, value)| (name, value)));
        command.args(self.settings.iter().flat_map(|setting| ["-c", setting]));
        match self.tree {
            Some(tree) => {
                command.arg("--git-dir").arg(tree.git_dir()).arg("--work-tree").arg(tree.root());
                command.current_dir(tree.root())
            }
            // A remote's relative path starts from the main checkout.
            None => {
                command.arg("--git-dir").arg(self.repo.common_dir());
                command.current_dir(self.repo.root().unwrap_or(self.repo.common_dir()))
            }
        };
        // In a group of its own, git outlives a signal to ork and leaves nothing half written.
        command.args(&self.args).process_group(0).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    fn spawn_and_wait(&self, read: impl FnOnce(ChildStdout) -> io::Result<Vec<u8>>) -> Result<Output> {
        tracing::debug!(args = ?self.args, "git");
        let stdin = match &self.input {
            Some(bytes) => input_file(bytes).doing("write git's input")?.into(),
            None => self.tree.and_then(Tree::busy_mark).map_or_else(Stdio::null, Stdio::from),
        };
        let child = self.command().stdin(stdin).spawn().map_err(|error| self.cannot_start(&error))?;
        let (code, stdout, stderr) = self.collect(child, read).doing("read git's output")?;
        let verb = self.args.first().map_or_default(|verb| verb.to_string_lossy().into_owned());
        Ok(Output { code, stdout, stderr, verb })
    }

    fn collect(
        &self,
        mut child: Child,
        read: impl FnOnce(ChildStdout) -> io::Result<Vec<u8>>,
    ) -> io::Result<(Option<i32>, Vec<u8>, String)> {
        let (out, err) = child.stdout.take().zip(child.stderr.take()).ok_or(io::ErrorKind::BrokenPipe)?;
        let group = Pid::from_child(&child);
        let (stderr, stdout) = thread::scope(|scope| {
            let (_alive, ended) = mpsc::channel::<()>();
            if let Some(limit) = self.time_limit {
                scope.spawn(move || {
                    if ended.recv_timeout(limit) == Err(mpsc::RecvTimeoutError::Timeout) {
                        let _ = kill_process_group(group, Signal::TERM);
                    }
                });
            }
            both(|| read_all(err), || read(out))
        });
        Ok((child.wait()?.code(), stdout?, String::from_utf8_lossy_owned(stderr?)))
    }

    fn cannot_start(&self, error: &io::Error) -> Fault {
        match self.tree {
            Some(tree) if !tree.root().is_dir() => super::tree::missing(tree.root()),
            _ if error.kind() == io::ErrorKind::NotFound => {
                Fault::config("git is not installed, or not on PATH").next("install git 2.38 or newer")
            }
            _ => Fault::new(Reason::GitFailed, format!("cannot start git: {error}")),
        }
    }
}

fn input_file(bytes: &[u8]) -> io::Result<File> {
    let mut file = tempfile::tempfile()?;
    file.write_all(bytes)?;
    io::Seek::rewind(&mut file)?;
    Ok(file)
}

fn read_all(mut pipe: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    pipe.read_to_end(&mut bytes).map(|_| bytes)
}

/// Makes two calls at once, since each spends its time waiting for a process.
pub fn both<A: Send, B>(one: impl FnOnce() -> A + Send, other: impl FnOnce() -> B) -> (A, B) {
    thread::scope(|scope| {
        let (one, other) = (scope.spawn(one), other());
        (one.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), other)
    })
}

/// The fields of git's `-z` output.
pub(super) fn fields(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.split(|byte| *byte == 0).filter(|field| !field.is_empty())
}

pub(super) fn lossy(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

impl Output {
    pub fn succeeded(&self) -> bool {
        self.code == Some(0)
    }

    /// The failure as a fault, with the line of git's own that says most.
    pub fn fault(&self) -> Fault {
        let said = |words: &str| self.stderr.lines().any(|l| l.contains(words) && !l.starts_with("remote:"));
        if ["No space left on device", "Disk quota exceeded", "Out of diskspace"].into_iter().any(said) {
            return Fault::disk_full(format_args!("run git {}", self.verb));
        }
        let fault = Fault::new(Reason::GitFailed, format!("git {} failed: {}", self.verb, self.cause()))
            .detail(text::plain(&self.stderr));
        match self.lock_file() {
            Some(lock) => fault.next(format!("if no git command is running, remove {}", lock.display())),
            None => fault,
        }
    }

    pub(super) fn cause(&self) -> String {
        let marked =
            self.stderr.lines().find_map(|l| l.strip_prefix("fatal: ").or(l.strip_prefix("error: ")));
        match (marked.or_else(|| self.stderr.lines().next()), self.code) {
            (_, None) => "it was killed, or ran out of time".into(),
            (Some(line), _) => text::line(line, 240),
            (None, Some(code)) => format!("exit code {code}"),
        }
    }

    /// The lock file that git found in its way. Only its message says which.
    fn lock_file(&self) -> Option<PathBuf> {
        let (before, _) = self.stderr.split_once(".lock': File exists")?;
        let (_, path) = before.rsplit_once("nable to create '")?;
        Some(format!("{path}.lock").into())
    }
}
