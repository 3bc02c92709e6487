//! The fixture of the tests of trees, here and in tests/outside.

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

/// A repository in a throw-away home. Scripts start in it, and `save` commits everything.
pub struct Yard {
    _folder: TempDir,
    pub home: PathBuf,
    pub env: Env,
}

impl Yard {
    /// With a manifest and one source file committed, under a path that needs quoting.
    pub fn new(manifest: &str) -> Self {
        let yard = Self::empty("the owner's home");
        fs::write(yard.home.join("repo/orkastery.yaml"), manifest).unwrap();
        yard.sh("mkdir src; echo one >src/a; printf '.env\\n*.log\\n' >.gitignore; save");
        yard
    }

    pub fn empty(home: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let home = folder.path().canonicalize().unwrap().join(home);
        fs::create_dir_all(home.join("repo")).unwrap();
        let env = Env::default()
            .with("PATH", std::env::var_os("PATH").unwrap())
            .with("HOME", &home)
            .with("TMPDIR", folder.path())
            .with("GIT_CONFIG_NOSYSTEM", "1");
        let yard = Self { _folder: folder, home, env };
        yard.sh("git config --global user.name Owner; git config --global user.email owner@example.com
                 git init -q -b main");
        yard.settings("");
        yard
    }

    pub fn settings(&self, text: &str) {
        let off = if process::sandbox_support().mechanism.is_some() || text.contains("confinement") {
            ""
        } else {
            "confinement: {enabled: false}"
        };
        fs::create_dir_all(self.home.join(".config/ork")).unwrap();
        fs::write(self.home.join(".config/ork/settings.yaml"), format!("{text}\n{off}")).unwrap();
    }

    pub fn sh(&self, script: &str) -> String {
        self.sh_in(&self.home.join("repo"), script)
    }

    pub fn sh_in(&self, folder: &Path, script: &str) -> String {
        let script = format!("set -e; save() {{ git add -A; git commit -qm saved >&2; }}\n{script}");
        let ran =
            process::command("sh", &self.env).args(["-c", &script]).current_dir(folder).output().unwrap();
        assert!(ran.status.success(), "{script}\n{}", String::from_utf8_lossy(&ran.stderr));
        String::from_utf8_lossy(&ran.stdout).trim_end().to_owned()
    }

    pub fn main(&self) -> Commit {
        Commit::new(self.sh("git rev-parse main"))
    }

    /// A commit on top of main that is on no branch.
    pub fn commit(&self, script: &str) -> Commit {
        Commit::new(self.sh(&format!(
            "git checkout -q --detach; {script}; save; git rev-parse HEAD; git checkout -q main"
        )))
    }

    pub fn ctx(&self) -> Context {
        let project = Project::open(&self.home.join("repo"), &self.env, env!("CARGO_BIN_EXE_ork").as_ref());
        Context::new(Arc::new(project.unwrap()), self.env.clone(), Stop::new()).unwrap()
    }

    pub fn manifest(&self) -> Manifest {
        self.ctx().manifest_on("main", None).unwrap()
    }

    pub fn lease(&self) -> Lease {
        trees::proving(&self.ctx(), &self.manifest(), "main").unwrap()
    }

    /// The workspace of a thread whose id and branch are `name`.
    pub fn workspace(&self, name: &str) -> Workspace {
        self.prepare(name, None).unwrap()
    }

    pub fn prepare(&self, name: &str, uncommitted: Option<&Commit>) -> ork::model::Result<Workspace> {
        let start = Start { branch: name, commit: &self.main(), uncommitted };
        Workspace::prepare(&self.ctx(), &self.manifest(), &ThreadId::new(name), start)
    }

    pub fn enter(&self, workspace: &Workspace, access: Access) -> Site {
        workspace.enter(&self.ctx(), &self.manifest(), "main", access).unwrap()
    }

    pub fn release(&self, name: &str) -> ork::model::Result<Option<Commit>> {
        Workspace::release(&self.ctx(), &self.manifest(), &ThreadId::new(name))
    }
}

pub fn attempt(site: &Site, script: &str) -> Finished {
    let log = tempfile::NamedTempFile::new().unwrap();
    site.shell(&format!("set -e; {script}"))
        .var("ORK_JUNIT", site.tmp().join("junit.xml"))
        .run(&Stop::new(), log.path())
        .unwrap()
}

#[track_caller]
pub fn run(site: &Site, script: &str) -> String {
    let finished = attempt(site, script);
    assert!(finished.end.success() && finished.left_behind.is_empty(), "{script}\n{finished:#?}");
    finished.tail.trim_end().to_owned()
}
