//! Real toolchains, confined, on projects with real dependencies.

mod postgres;
mod reuse;

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use ork::{
    config::{self, Manifest},
    engine::trees::{self, Context, Lease, Project, Site},
    model::Commit,
    process::{self, Env, Finished, Stop},
};
use tempfile::TempDir;

use crate::installed;

/// A project in a throw-away home. Scripts start in it, and `save` commits everything.
struct Sample {
    _folder: TempDir,
    root: PathBuf,
    env: Env,
}

impl Sample {
    /// Runs the script in an empty repository, and commits the result with what `ork init` writes.
    fn new(script: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let home = folder.path().canonicalize().unwrap();
        let root = home.join("greet");
        fs::create_dir(&root).unwrap();
        let sample = Self { _folder: folder, root, env: environment(&home) };
        sample.sh("git config --global user.name Owner; git config --global user.email owner@example.com
                   git init -q -b main");
        sample.sh(script);
        config::init::run(&sample.root, "main").unwrap();
        sample.sh("save");
        sample
    }

    fn sh(&self, script: &str) -> String {
        self.sh_in(&self.root, script)
    }

    fn sh_in(&self, folder: &Path, script: &str) -> String {
        let script = format!("set -e; save() {{ git add -A; git commit -qm saved >&2; }}\n{script}");
        let ran =
            process::command("sh", &self.env).args(["-c", &script]).current_dir(folder).output().unwrap();
        let stdout = String::from_utf8_lossy(&ran.stdout);
        assert!(ran.status.success(), "{script}\n{stdout}{}", String::from_utf8_lossy(&ran.stderr));
        stdout.trim_end().to_owned()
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
        let project = Project::open(&self.root, &self.env, env!("CARGO_BIN_EXE_ork").as_ref()).unwrap();
        Context::new(Arc::new(project), self.env.clone(), Stop::new()).unwrap()
    }

    fn manifest(&self) -> Manifest {
        self.ctx().manifest_on("main", None).unwrap()
    }

    fn lease(&self) -> Lease {
        trees::proving(&self.ctx(), &self.manifest(), "main").unwrap()
    }
}

/// Of the caller's environment, only what finds the programs and trusts the registries.
fn environment(home: &Path) -> Env {
    let callers = Env::current();
    let (bin, callers_home) = (installed("uv").with_file_name(""), callers.path("HOME").unwrap());
    let is_needed = |name: &str| ["SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS"].contains(&name);
    let mut env = callers.clone();
    env.remove_if(|name| !is_needed(name));
    env.set("HOME", home).set("TMPDIR", home).set("GIT_CONFIG_NOSYSTEM", "1");
    env.set("PATH", format!("{}:{}", bin.display(), callers.get("PATH").unwrap()));
    for (name, usual) in [("RUSTUP_HOME", ".rustup"), ("PYENV_ROOT", ".pyenv")] {
        env.set(name, callers.path(name).map_or_else(|| callers_home.join(usual), Path::to_owned));
    }
    let go_proxy = bin.parent().unwrap().join("goproxy");
    if go_proxy.exists() {
        env.set("GOPROXY", format!("file://{}", go_proxy.display())).set("GOSUMDB", "off");
    }
    env
}

fn attempt(site: &Site, script: &str) -> Finished {
    let log = tempfile::NamedTempFile::new().unwrap();
    let launch = site.shell(script).var("ORK_JUNIT", site.tmp().join("junit.xml"));
    launch.run(&Stop::new(), log.path()).unwrap()
}

#[track_caller]
fn run(site: &Site, script: &str) -> String {
    let finished = attempt(site, script);
    assert!(finished.end.success() && finished.left_behind.is_empty(), "{script}\n{finished:#?}");
    finished.tail.trim_end().to_owned()
}
