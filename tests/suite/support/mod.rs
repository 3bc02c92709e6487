//! The shared fixture: the real binary on a throw-away user, repository and remote.
// Both test binaries include it, and each uses a part.
#![allow(dead_code)]

use std::{
    ffi::OsStr,
    fs,
    io::Write,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use ork::process::{self, Env, sandbox_support};
use rustix::process::{Pid, Signal};
use serde_json::Value;

pub const ORK: &str = env!("CARGO_BIN_EXE_ork");

/// What [`World::agent`] commits unless a test gives its own.
pub const MANIFEST: &str = "base: main\nship: push\nverify:\n  syntax: sh -n greet.sh\n";

/// An honest delivery of "add an exclamation mark": the body of a GO step.
pub const HONEST_GO: &str = r#"echo 'echo hello!' > greet.sh
echo '{"summary": "Added the mark", "claims": [{"statement": "greet ends in !", "file": "greet.sh", "command": "sh greet.sh | grep -q !", "criterion": 1}]}'"#;

const OTHER_PHASES: &str = r#"GOAL) echo '{"summary": "greet ends in an exclamation mark", "claims": [{"statement": "greet ends in !", "file": "greet.sh"}]}' ;;
PLAN) echo '{"summary": "One edit", "tasks": [{"title": "Add the mark", "paths": ["greet.sh"]}]}' ;;
CHECK) echo '{"summary": "Looks right", "findings": []}' ;;"#;

pub struct World {
    _folder: tempfile::TempDir,
    pub root: PathBuf,
    pub home: PathBuf,
    /// The owner's checkout. `main` has one commit, with `greet.sh`, and is pushed.
    pub repo: PathBuf,
    /// The bare repository behind `origin`.
    pub remote: PathBuf,
    /// All that commands get. Its PATH begins with `root/bin`.
    pub env: Env,
}

#[derive(Debug)]
pub struct Output {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl World {
    pub fn new() -> Self {
        let world = Self::empty();
        world.git(&["init", "--quiet", "--initial-branch=main"]);
        world.git(&["init", "--quiet", "--bare", "--initial-branch=main", world.remote.to_str().unwrap()]);
        world.git(&["remote", "add", "origin", world.remote.to_str().unwrap()]);
        world.write("greet.sh", "echo hello\n");
        world.commit_and_push("Add greet");
        world
    }

    /// A user with a git identity, and an empty folder where the repository would be.
    pub fn empty() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let [home, repo, bin, tmp] = ["home", "repo", "bin", "tmp"].map(|name| {
            fs::create_dir(root.join(name)).unwrap();
            root.join(name)
        });
        let own = Env::current();
        let git = own.which("git").expect("git is installed");
        let path = format!("{}:{}:/usr/bin:/bin", bin.display(), git.parent().unwrap().display());
        let env = Env::default()
            .with("HOME", &home)
            .with("PATH", path)
            .with("TMPDIR", tmp)
            .with("TZ", "UTC")
            .with("GIT_CONFIG_NOSYSTEM", "1")
            .with("GIT_CEILING_DIRECTORIES", &root);
        let world = Self { _folder: folder, remote: root.join("remote.git"), root, home, repo, env };
        world.write(world.home.join(".gitconfig"), "[user]\nname = Owner\nemail = owner@example.com\n");
        world.settings("");
        world
    }

    /// Whether commands are confined here. Where the system has no sandbox, the settings switch it off.
    pub fn confines() -> bool {
        sandbox_support().mechanism.is_some()
    }

    /// Replaces the user's settings.
    pub fn settings(&self, yaml: &str) {
        let unconfined = !Self::confines() && !yaml.contains("confinement:");
        let more = if unconfined { "confinement: {enabled: false}\n" } else { "" };
        let dirs = ork::config::UserDirs::of(&self.env).unwrap();
        self.write(dirs.settings_file(), format!("{more}{yaml}"));
    }

    /// Writes a file. A relative path is in the checkout.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.repo.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    pub fn write_script(&self, path: impl AsRef<Path>, body: &str) -> PathBuf {
        let path = self.write(path, format!("#!/bin/sh\n{body}\n"));
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        path
    }

    pub fn commit_and_push(&self, subject: &str) {
        self.git(&["add", "--all"]);
        self.git(&["commit", "--quiet", "--message", subject]);
        self.git(&["push", "--quiet", "--set-upstream", "origin", "HEAD"]);
    }

    /// Commits [`MANIFEST`] with a scripted agent.
    pub fn agent(self, steps: &[(&str, &str)]) -> Self {
        self.agent_with(MANIFEST, steps)
    }

    /// Commits a manifest whose runtime is a scripted agent.
    pub fn agent_with(self, manifest: &str, steps: &[(&str, &str)]) -> Self {
        let agent = self.script_agent(steps);
        let runtime = format!("runtime: {{name: command, command: '{}'}}", agent.display());
        self.write("orkastery.yaml", format!("{manifest}\n{runtime}\n"));
        self.commit_and_push("Set up ork");
        self
    }

    /// Writes the agent, or replaces it. A step is `PHASE` or `PHASE:ATTEMPT` and a shell script, which has
    /// the prompt in `$prompt`. The first that fits runs, and a phase with none does honest work.
    pub fn script_agent(&self, steps: &[(&str, &str)]) -> PathBuf {
        let case = |(when, body): &(&str, &str)| {
            format!("{when}{})\n{body}\n;;\n", if when.contains(':') { "" } else { ":*" })
        };
        let own: String = steps.iter().map(case).collect();
        let honest = format!("case $ORK_PHASE in\n{OTHER_PHASES}\n*) {HONEST_GO}\n;;\nesac");
        let script = format!("prompt=$(cat)\ncase $ORK_PHASE:$ORK_ATTEMPT in\n{own}*) {honest}\n;;\nesac");
        self.write_script(self.root.join("bin/agent"), &script)
    }

    /// Runs git in the checkout, and returns its output without the last line end.
    #[track_caller]
    pub fn git(&self, args: &[&str]) -> String {
        Output::of(self.command("git").args(args), "").ok().stdout.trim_end().to_owned()
    }

    #[track_caller]
    pub fn remote_git(&self, args: &[&str]) -> String {
        self.git(&[&["--git-dir", self.remote.to_str().unwrap()], args].concat())
    }

    /// A program in the checkout, with the world's environment and no other.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = process::command(program, &self.env);
        command.current_dir(&self.repo);
        command
    }

    pub fn ork(&self, args: &[&str]) -> Output {
        Output::of(self.command(ORK).args(args), "")
    }

    /// Runs ork with `--json`, and returns what it printed, whatever its exit code.
    #[track_caller]
    pub fn json(&self, args: &[&str]) -> Value {
        self.ork(&[&["--json"], args].concat()).json()
    }

    /// ork's folder in the repository.
    pub fn state(&self) -> PathBuf {
        self.repo.join(".git/ork")
    }

    /// The process id of the pool, while one runs.
    pub fn pool(&self) -> Option<Pid> {
        let address = fs::read_to_string(self.state().join("pool.addr")).ok()?;
        let pid = address.lines().next()?;
        // The file can outlive the pool, and its id can then be another's.
        let is_pool = match fs::read(format!("/proc/{pid}/environ")) {
            Ok(variables) => String::from_utf8_lossy(&variables).contains(self.root.to_str()?),
            Err(_) => !cfg!(target_os = "linux"),
        };
        Pid::from_raw(pid.parse().ok()?)
            .filter(|&pid| is_pool && rustix::process::test_kill_process(pid).is_ok())
    }

    /// Kills the pool as a crash would, and waits until it is gone.
    pub fn kill_pool(&self) {
        if let Some(pid) = self.pool() {
            let _ = rustix::process::kill_process(pid, Signal::KILL);
            eventually("the pool is gone", || self.pool() != Some(pid));
        }
    }
}

impl Drop for World {
    fn drop(&mut self) {
        self.kill_pool();
        // A killed pool's socket is cleared by the next pool, and there will be none.
        let address = fs::read_to_string(self.state().join("pool.addr")).unwrap_or_default();
        if let Some(socket) = address.lines().nth(1).map(Path::new) {
            let _ = fs::remove_file(socket);
            let _ = socket.parent().map(fs::remove_dir);
        }
    }
}

impl Output {
    /// Runs a command to its end, with this on its standard input.
    pub fn of(command: &mut Command, input: &str) -> Self {
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
        let output = child.wait_with_output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into());
        Self { code: output.status.code().unwrap_or(-1), stdout, stderr }
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        self.exits(0)
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:#?}"))
    }
}

/// Waits for something that another process does.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !holds() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}
