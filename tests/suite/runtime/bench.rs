//! Runs one turn of a runtime in throw-away folders, with no engine around it.
// Both test binaries include it, and each uses a part.
#![allow(dead_code)]

use std::{
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    time::Duration,
};

use ork::{
    model::{
        Activity, AgentPhase, Fault, Grant, Report, Result, RuntimeChoice, Session, ThreadId, ToolRules,
    },
    process::{Env, Keeper, Sandbox, Stop, sandbox_support},
    runtime::{self, Ending, Event, Probe, RepoExtras, Steering, Turn},
    tools::Toolbox,
};

pub const SECRET: &str = "the-owners-signing-key";

pub struct Bench {
    _folder: tempfile::TempDir,
    /// Holds `home`, `tmp`, `bin`, `work space`, and `hidden/key` with [`SECRET`].
    pub root: PathBuf,
    pub workspace: PathBuf,
    pub env: Env,
    /// Turns the caller's environment into that of the workspace.
    pub shape_env: fn(&mut Env),
    pub sandbox: Option<Sandbox>,
    pub choice: RuntimeChoice,
    pub phase: AgentPhase,
    pub attachments: Vec<PathBuf>,
    pub resume: Option<String>,
    pub grants: Vec<Grant>,
    pub tools: ToolRules,
    pub yolo: bool,
    pub paid_allowed: bool,
    pub extras: Option<RepoExtras>,
    pub silence: Duration,
    pub stop: Stop,
    pub steering: Steering,
}

pub struct Ran {
    pub outcome: Result<Ending>,
    pub events: Vec<Event>,
}

impl Bench {
    pub fn new(choice: RuntimeChoice) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let [home, tmp, bin, workspace, hidden] =
            ["home", "tmp", "bin", "work space", "hidden"].map(|name| {
                fs::create_dir(root.join(name)).unwrap();
                root.join(name)
            });
        fs::write(hidden.join("key"), SECRET).unwrap();
        let path = format!("{}:/usr/bin:/bin", bin.display());
        let env = Env::default().with("HOME", home).with("TMPDIR", &root).with("PATH", path);
        let sandbox =
            Sandbox { writable: vec![workspace.clone(), tmp], hidden: vec![hidden], ..Sandbox::default() };
        Self {
            _folder: folder,
            root,
            workspace,
            env,
            shape_env: |_| {},
            sandbox: sandbox_support().mechanism.map(|_| sandbox),
            choice,
            phase: AgentPhase::Go,
            attachments: Vec::new(),
            resume: None,
            grants: Vec::new(),
            tools: ToolRules::default(),
            yolo: false,
            paid_allowed: false,
            extras: None,
            silence: Duration::from_secs(60),
            stop: Stop::new(),
            steering: Steering::default(),
        }
    }

    /// Writes a file below the root.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    pub fn write_script(&self, path: impl AsRef<Path>, body: &str) -> PathBuf {
        let path = self.write(path, format!("#!/bin/sh\n{body}\n"));
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        path
    }

    pub fn stream_log(&self) -> PathBuf {
        self.root.join("logs/stream")
    }

    pub fn probe(&self) -> Result<Probe> {
        runtime::named(self.choice.runtime()).probe(&self.choice, &self.env, self.paid_allowed)
    }

    pub fn run(&self, prompt: &str) -> Ran {
        self.watch(prompt, |_| {})
    }

    /// The engine's part is played by one rule: it refuses the summary `unbound`.
    pub fn watch(&self, prompt: &str, mut watch: impl FnMut(&Event)) -> Ran {
        let validate = |report: &Report| {
            if report.summary == "unbound" { Err("bind criterion 1".into()) } else { Ok(()) }
        };
        let mut env = self.env.clone().with("TMPDIR", self.root.join("tmp"));
        (self.shape_env)(&mut env);
        let turn = Turn {
            thread: &ThreadId::new("0a1b2c3d"),
            phase: self.phase,
            attempt: 2,
            choice: &self.choice,
            prompt,
            attachments: &self.attachments,
            resume: self.resume.as_deref(),
            workspace: &self.workspace,
            env: &env,
            caller_env: &self.env,
            sandbox: self.sandbox.as_ref(),
            keeper: &Keeper::new(env!("CARGO_BIN_EXE_ork"), &self.root),
            scratch: &self.root.join("hidden/it's - scratch"),
            grants: &self.grants,
            tools: &self.tools,
            yolo: self.yolo,
            exe: env!("CARGO_BIN_EXE_ork").as_ref(),
            paid_allowed: self.paid_allowed,
            extras: self.extras.as_ref(),
            gate: None,
            toolbox: Toolbox::new(self.phase, validate),
            stream_log: &self.stream_log(),
            silence: self.silence,
            stop: &self.stop,
            steering: &self.steering,
        };
        let mut events = Vec::new();
        let outcome = runtime::named(self.choice.runtime()).run(turn, &mut |event| {
            watch(&event);
            events.push(event);
        });
        Ran { outcome, events }
    }
}

impl Ran {
    #[track_caller]
    pub fn report(&self) -> &Report {
        match &self.outcome {
            Ok(Ending::Report(report)) => report,
            other => panic!("no report: {other:?}\n{:#?}", self.events),
        }
    }

    #[track_caller]
    pub fn fault(&self) -> &Fault {
        self.outcome.as_ref().unwrap_err()
    }

    #[track_caller]
    pub fn session(&self) -> &Session {
        let mut sessions = self.events.iter().filter_map(|event| match event {
            Event::Session(session) => Some(session),
            _ => None,
        });
        sessions.next_back().unwrap()
    }

    pub fn activities(&self) -> impl Iterator<Item = &Activity> {
        self.events.iter().filter_map(|event| match event {
            Event::Activity(activity) => Some(activity),
            _ => None,
        })
    }

    pub fn printed(&self) -> Vec<&str> {
        let lines = self.activities().filter_map(|activity| match activity {
            Activity::Printed { text } => Some(text.as_str()),
            _ => None,
        });
        lines.collect()
    }

    /// Whether each tool call went well, and its text.
    pub fn results(&self) -> Vec<(bool, &str)> {
        let results = self.activities().filter_map(|activity| match activity {
            Activity::ToolResult { ok, text, .. } => Some((*ok, text.as_str())),
            _ => None,
        });
        results.collect()
    }
}

/// Whether the process whose id is in this file still exists.
pub fn is_alive(pid_file: &Path) -> bool {
    let pid = fs::read_to_string(pid_file).unwrap().trim().parse().unwrap();
    rustix::process::test_kill_process(rustix::process::Pid::from_raw(pid).unwrap()).is_ok()
}
