//! A throw-away project in which a scripted agent makes a false claim. The engine that runs it is the real one.

use std::{fs, path::Path};

use tempfile::TempDir;

use super::{App, NewThread, Opened};
use crate::{
    model::{Doing, Fault, Reason, Result},
    process::{self, Env},
};

const FILES: [(&str, &str); 4] = [
    (
        "orkastery.yaml",
        "ship: push\nverify:\n  test: sh test.sh\nruntime: {name: command, command: sh agent.sh}\n",
    ),
    ("greet.sh", "echo \"Hello, $1\"\n"),
    ("test.sh", "sh greet.sh Ada | grep -q '^Hello, Ada'\n"),
    ("agent.sh", include_str!("agent.sh")),
];
const REQUEST: &str = "make the greeting end in an exclamation mark #Auto";

/// Dropping it removes all that the demo made.
pub struct Demo {
    pub app: App,
    /// False where the system has no sandbox. The demo's own script then runs without one.
    pub confined: bool,
    _folder: TempDir,
}

impl Demo {
    /// Makes a home, a repository and its remote. `pace` is the agent's pause between lines, in seconds.
    pub fn set_up(caller: &Env, exe: &Path, pace: f32) -> Result<Self> {
        let folder =
            tempfile::Builder::new().prefix("ork-demo-").tempdir().doing("make the demo's folder")?;
        let (home, repo) = (folder.path().join("home"), folder.path().join("greeter"));
        let mut env = caller.clone();
        env.remove_if(|name| {
            !matches!(name, "PATH" | "TERM" | "COLORTERM" | "NO_COLOR" | "LANG" | "TZ" | "EDITOR" | "SHELL")
        });
        env.set("HOME", &home).set("GIT_CONFIG_NOSYSTEM", "1").set("DEMO_PACE", pace.to_string());

        let confined = process::sandbox_support().require().is_ok();
        let write = || {
            fs::create_dir_all(home.join(".config/ork"))?;
            fs::write(
                home.join(".config/ork/settings.yaml"),
                format!("confinement: {{enabled: {confined}}}\n"),
            )?;
            fs::write(home.join(".gitconfig"), "[user]\nname = ork demo\nemail = demo@example.com\n")?;
            fs::create_dir(&repo)?;
            FILES.iter().try_for_each(|(name, text)| fs::write(repo.join(name), text))
        };
        write().doing("write the demo's files")?;
        for words in [
            "init -q -b main",
            "init -q -b main --bare ../origin.git",
            "add -A",
            "commit -q -m Greet",
            "remote add origin ../origin.git",
            "push -q -u origin main",
        ] {
            let ran = process::command("git", &env).args(words.split(' ')).current_dir(&repo).output();
            let ran = ran.doing("run git").map_err(|fault| fault.next("install git"))?;
            if !ran.status.success() {
                return Err(Fault::new(Reason::GitFailed, format!("git {words} failed"))
                    .detail(String::from_utf8_lossy(&ran.stderr))
                    .next("ork doctor"));
            }
        }
        Ok(Self { app: App::open(&repo, &env, exe)?, confined, _folder: folder })
    }

    pub fn start(&self) -> Result<Opened> {
        self.app.start(NewThread { request: REQUEST.to_owned(), run: true, ..NewThread::default() })
    }

    /// Stops every thread, so that nothing writes to the folder while it is removed.
    pub fn end(self) -> Result<()> {
        let live = self.app.threads(super::Scope::Live)?;
        let mut open = live.iter().filter(|thread| !thread.is_finished());
        open.try_for_each(|thread| self.app.pause(&thread.id).map(drop))?;
        // A thread that is done may still be giving up its workspace.
        let ids: Vec<_> = live.into_iter().map(|thread| thread.id).collect();
        let follow = super::Follow {
            threads: &ids,
            mark: self.app.mark()?,
            output: false,
            enough: &|_| false,
            stop: &self.app.ctx.stop,
        };
        self.app.follow(follow, &mut |_| {}).map(drop)
    }
}
