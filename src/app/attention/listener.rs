//! The one process of a user that sends notices and takes answers from afar.
//!
//! A waiting thread has no pool, so its environment would be lost before the answer comes. Each command that sets a
//! thread going therefore hands its environment to the listener, through a named pipe in a folder that no confined
//! command can open. Environments hold secrets, so they stay in memory.

use std::{
    collections::HashMap,
    fs::{self, File, TryLockError},
    io::{BufRead, BufReader, Write},
    os::unix::fs::OpenOptionsExt,
    path::PathBuf,
    rc::Rc,
    time::{Duration, Instant},
};

use rustix::{
    fs::OFlags,
    process::{Pid, Signal, kill_process},
};
use serde::{Deserialize, Serialize};

use super::{User, has_channel};
use crate::{
    app::{Answer, Answered, App},
    model::*,
    process::{self, Env},
    store,
};

const PIPE: &str = "listener.pipe";
/// Held by the listener, whose process id it holds.
const LOCK: &str = "listener.lock";

/// The environment in which some threads were set going.
#[derive(Serialize, Deserialize)]
pub struct Handover {
    project: PathBuf,
    threads: Vec<ThreadId>,
    env: Env,
}

pub struct Listener {
    user: User,
    _lock: File,
    of_thread: HashMap<ThreadId, Rc<Env>>,
    of_project: HashMap<PathBuf, Rc<Env>>,
}

impl Listener {
    /// Makes this process the user's listener. Whatever `handed` gets is for `take`.
    pub fn claim(user: &User, handed: impl Fn(Handover) + Send + 'static) -> Result<Self> {
        let mut lock = user.listener_lock()?;
        // A command that only looks holds the lock for a moment.
        if !within(Duration::from_millis(200), || lock.try_lock().is_ok()) {
            let other = user.listener()?.map_or_default(|pid| format!(", as process {pid}"));
            return Err(Fault::new(Reason::LeaseBusy, format!("a listener already runs{other}"))
                .next("to end it: ork telegram listen --stop"));
        }
        lock.set_len(0).doing("record the listener")?;
        let pipe = user.dirs.state.join(PIPE);
        if !pipe.exists() {
            // rustix has no call for this on macOS.
            process::command("mkfifo", &user.env)
                .args(["-m", "600"])
                .arg(&pipe)
                .output()
                .doing("run mkfifo")?;
        }
        // Open for writing too, so that it never reads as ended.
        let pipe = File::options().read(true).write(true).open(pipe).doing("open the listener's pipe")?;
        std::thread::spawn(move || {
            let lines = BufReader::new(pipe).split(b'\n').map_while(Result::ok);
            lines.filter_map(|line| serde_json::from_slice(&line).ok()).for_each(handed);
        });
        lock.write_all(std::process::id().to_string().as_bytes()).doing("record the listener")?;
        Ok(Self { user: user.clone(), _lock: lock, of_thread: HashMap::new(), of_project: HashMap::new() })
    }

    pub fn take(&mut self, Handover { project, threads, env }: Handover) {
        // The listener runs for months, and most threads start from the same shell as the one before.
        let last = self.of_project.remove(&project).filter(|last| **last == env);
        let env = last.unwrap_or_else(|| Rc::new(env));
        self.of_thread.extend(threads.into_iter().map(|thread| (thread, env.clone())));
        self.of_project.insert(project, env);
    }

    /// Records answers that came from the owner's Telegram account. If one no longer applies, none is recorded.
    pub fn answer(&self, answers: &[Answer]) -> Result<Vec<Answered>> {
        let mut groups: Vec<(App, Vec<Answer>)> = Vec::new();
        for answer in answers {
            let (project, question) = (&answer.to.project, &answer.to.question);
            let env = self.of_thread.get(&question.thread).or(self.of_project.get(project));
            let app = App::open(project, env.map_or(&self.user.env, Rc::as_ref), &self.user.exe)?;
            app.notice_commits(&question.thread)?;
            let ruling = Ruling::answer(question, answer.option, answer.text.clone());
            ruling.check(&*app.thread(&question.thread)?)?;
            match groups.iter_mut().find(|(other, _)| other.env() == app.env()) {
                Some((_, group)) => group.push(answer.clone()),
                None => groups.push((app, vec![answer.clone()])),
            }
        }
        let answered = groups.iter().map(|(app, group)| app.answer(group, Channel::Telegram));
        Ok(answered.collect::<Result<Vec<_>>>()?.concat())
    }
}

impl User {
    pub fn listener_log(&self) -> PathBuf {
        self.dirs.state.join("listener.log")
    }

    /// The process id of the listener, while one runs.
    pub fn listener(&self) -> Result<Option<i32>> {
        match self.listener_lock()?.try_lock_shared() {
            Err(TryLockError::WouldBlock) => {
                let pid = fs::read_to_string(self.dirs.state.join(LOCK)).doing("read the listener's lock")?;
                Ok(pid.parse().ok())
            }
            other => other.map(|()| None).doing("look for the listener"),
        }
    }

    /// Starts a listener that outlives the terminal, unless one runs, and returns its process id.
    pub fn start_listener(&self) -> Result<i32> {
        let mut pid = self.listener()?;
        if pid.is_none() {
            self.spawn_listener()?;
            within(Duration::from_secs(10), || {
                pid = self.listener().ok().flatten();
                pid.is_some()
            });
        }
        pid.ok_or_else(|| {
            Fault::new(Reason::IoFailed, "the listener does not start")
                .next(format!("read why in {}", self.listener_log().display()))
        })
    }

    /// Ends the listener, and says whether one ran.
    pub fn stop_listener(&self) -> Result<bool> {
        let Some(pid) = self.listener()? else { return Ok(false) };
        Pid::from_raw(pid)
            .map(|pid| kill_process(pid, Signal::KILL))
            .transpose()
            .doing("end the listener")?;
        within(Duration::from_secs(10), || self.listener().is_ok_and(|now| now != Some(pid)));
        Ok(true)
    }

    fn spawn_listener(&self) -> Result<()> {
        let mut command = process::command(&self.exe, &self.env);
        command.args(["telegram", "listen"]).current_dir("/").env_remove("FAILPOINTS");
        store::private_dir(&self.dirs.state)?;
        process::spawn_detached(&mut command, &self.listener_log()).map(drop)
    }

    fn listener_lock(&self) -> Result<File> {
        store::private_dir(&self.dirs.state)?;
        let path = self.dirs.state.join(LOCK);
        File::options().create(true).append(true).open(path).doing("open the listener's lock")
    }
}

impl App {
    /// Where the user has a channel, makes sure that a listener runs and knows these threads' environment.
    /// Threads do not depend on it, so a failure is only logged.
    pub fn wake_listener(&self, threads: &[ThreadId]) {
        if threads.is_empty() || !has_channel(self.settings()) {
            return;
        }
        let user = User { env: self.env().clone(), exe: self.exe().to_owned(), dirs: self.dirs().clone() };
        // This fails at once while nobody reads, and a listener that hangs cannot block the write.
        let flags = OFlags::NONBLOCK.bits().cast_signed();
        let open = || File::options().write(true).custom_flags(flags).open(user.dirs.state.join(PIPE));
        let hand_over = || {
            let mut pipe = match open() {
                Ok(pipe) => pipe,
                Err(_) => user.start_listener().and_then(|_| open().doing("reach the listener"))?,
            };
            let (project, threads) = (self.root().to_owned(), threads.to_vec());
            let line = format!("\n{}\n", to_json(&Handover { project, threads, env: user.env.clone() }));
            pipe.write_all(line.as_bytes()).doing("reach the listener")
        };
        if let Err(fault) = hand_over() {
            tracing::warn!("{fault}");
        }
    }
}

/// Waits for something that another process does, and says whether it happened.
fn within(limit: Duration, mut holds: impl FnMut() -> bool) -> bool {
    let deadline = Instant::now() + limit;
    while !holds() {
        if Instant::now() > deadline {
            return false;
        }
        std::thread::sleep(Duration::from_millis(2));
    }
    true
}
