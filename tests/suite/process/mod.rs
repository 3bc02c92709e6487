//! Keepers and the sandbox, against real processes and the real kernel.

mod confinement;
mod keeping;

use std::path::{Path, PathBuf};

use ork::process::{Env, Finished, Keeper, Launch, Stop, sandbox_support};
use tempfile::TempDir;

pub use crate::support::eventually;

/// A folder to run commands in, with keepers of its own.
struct Bench {
    folder: TempDir,
    keeper: Keeper,
}

impl Bench {
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        Self { keeper: Keeper::new(env!("CARGO_BIN_EXE_ork"), folder.path()), folder }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().canonicalize().unwrap().join(name)
    }

    fn env() -> Env {
        Env::default().with("PATH", std::env::var_os("PATH").unwrap())
    }

    fn shell(&self, script: &str) -> Launch {
        Launch::shell(&self.keeper, script).cwd(self.path("")).env(&Self::env())
    }

    fn run(&self, launch: Launch) -> Finished {
        launch.run(&Stop::new(), &self.path("log")).unwrap()
    }
}

/// Whether this machine has a sandbox. Tests of what it stops have nothing to show without one.
pub fn confines() -> bool {
    sandbox_support().mechanism.is_some()
}

/// The process id that a script writes to this file.
pub fn pid_in(file: &Path) -> i32 {
    let read = || std::fs::read_to_string(file).ok()?.strip_suffix('\n')?.parse().ok();
    eventually("a process id", || read().is_some());
    read().unwrap()
}

/// A zombie counts as dead, since a container's first process may never collect it.
pub fn is_alive(pid: i32) -> bool {
    match std::fs::read_to_string(format!("/proc/{pid}/stat")) {
        Ok(stat) => !stat.contains(") Z "),
        Err(_) => rustix::process::test_kill_process(rustix::process::Pid::from_raw(pid).unwrap()).is_ok(),
    }
}
