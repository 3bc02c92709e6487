//! Workspaces and proving trees, in real repositories.

mod boundaries;
mod proving;
mod services;
mod workspaces;

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use ork::{
    config::Manifest,
    engine::trees::{self, Access, Context, Lease, Project, Site, Start, Workspace},
    model::{Commit, ThreadId},
    process::{self, Env, Finished, Stop},
};
use tempfile::TempDir;

use crate::process::confines;

/// A repository in a throw-away home. Scripts start in it, and `save` commits everything.
struct Yard {
    _folder: TempDir,
    home: PathBuf,
    env: Env,
}

impl Yard {
    fn new(manifest: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let home = folder.path().canonicalize().unwrap().join("the owner's home");
        fs::create_dir_all(home.join("repo")).unwrap();
        fs::write(home.join("repo/orkastery.yaml"), manifest).unwrap();
        let env = Env::default()
            .with("PATH", std::env::var_os("PATH").unwrap())
            .with("HOME", &home)
            .with("TMPDIR", folder.path())
            .with("GIT_CONFIG_NOSYSTEM", "1");
        let yard = Self { _folder: folder, home, env };
        yard.sh(
            "git config --global user.name Owner; git config --global user.email owner@example.com
                 git init -q -b main; mkdir src; echo one >src/a; printf '.env\\n*.log\\n' >.gitignore; save",
        );
        yard.settings("");
        yard
    }

    fn settings(&self, text: &str) {
        let off =
            if confines() || text.contains("confinement") { "" } else { "confinement: {enabled: false}" };
        fs::create_dir_all(self.home.join(".config/ork")).unwrap();
        fs::write(self.home.join(".config/ork/settings.yaml"), format!("{text}\n{off}")).unwrap();
    }

    fn sh(&self, script: &str) -> String {
        self.sh_in(&self.home.join("repo"), script)
    }

    fn sh_in(&self, folder: &Path, script: &str) -> String {
        let script = format!("set -e; save() {{ git add -A; git commit -qm saved; }}\n{script}");
        let ran =
            process::command("sh", &self.env).args(["-c", &script]).current_dir(folder).output().unwrap();
        assert!(ran.status.success(), "{script}\n{}", String::from_utf8_lossy(&ran.stderr));
        String::from_utf8_lossy(&ran.stdout).trim_end().to_owned()
    }

    fn main(&self) -> Commit {
        Commit::new(self.sh("git rev-parse main"))
    }

    /// A commit on top of main that is on no branch.
    fn commit(&self, script: &str) -> Commit {
        Commit::new(self.sh(&format!(
            "git checkout -q --detach; {script}; save; git rev-parse HEAD; git checkout -q main"
        )))
    }

    fn ctx(&self) -> Context {
        let project = Project::open(&self.home.join("repo"), &self.env, env!("CARGO_BIN_EXE_ork").as_ref());
        Context::new(Arc::new(project.unwrap()), self.env.clone(), Stop::new()).unwrap()
    }

    fn manifest(&self) -> Manifest {
        self.ctx().manifest_on("main", None).unwrap()
    }

    fn lease(&self) -> Lease {
        trees::proving(&self.ctx(), &self.manifest(), "main").unwrap()
    }

    /// The workspace of a thread whose id and branch are `name`.
    fn workspace(&self, name: &str) -> Workspace {
        self.prepare(name, None).unwrap()
    }

    fn prepare(&self, name: &str, uncommitted: Option<&Commit>) -> ork::model::Result<Workspace> {
        let start = Start { branch: name, commit: &self.main(), uncommitted };
        Workspace::prepare(&self.ctx(), &self.manifest(), &ThreadId::new(name), start)
    }

    fn enter(&self, workspace: &Workspace, access: Access) -> Site {
        workspace.enter(&self.ctx(), &self.manifest(), "main", access).unwrap()
    }

    fn release(&self, name: &str) -> ork::model::Result<Option<Commit>> {
        Workspace::release(&self.ctx(), &self.manifest(), &ThreadId::new(name))
    }
}

fn attempt(site: &Site, script: &str) -> Finished {
    let log = tempfile::NamedTempFile::new().unwrap();
    site.shell(&format!("set -e; {script}")).run(&Stop::new(), log.path()).unwrap()
}

#[track_caller]
fn run(site: &Site, script: &str) -> String {
    let finished = attempt(site, script);
    assert!(finished.end.success(), "{script}\n{}", finished.tail);
    finished.tail.trim_end().to_owned()
}

const LIST_FILES: &str = "find . -path ./.git -prune -o ! -type d -print | LC_ALL=C sort | tr '\\n' ' '";
