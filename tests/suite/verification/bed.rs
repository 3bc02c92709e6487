//! A small project in a throw-away home, for calling verification as a library.

use std::{fs, path::PathBuf, sync::Arc};

use ork::{
    config::Manifest,
    engine::{
        trees::{Context, Project},
        verify::{self, Subject},
    },
    model::{Claim, Commit, Verification},
    process::{self, Env, Stop},
};
use tempfile::TempDir;

/// `sub FILE FROM TO` replaces text, alike on Linux and macOS.
pub const PRELUDE: &str = r#"set -e; sub() { sed "s|$2|$3|" "$1" >"$1.new"; mv "$1.new" "$1"; }"#;

pub struct Bed {
    _folder: TempDir,
    pub home: PathBuf,
    env: Env,
}

impl Bed {
    pub fn new(manifest: &str, files: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let home = folder.path().canonicalize().unwrap();
        for made in ["repo", "counts", ".config/ork"] {
            fs::create_dir_all(home.join(made)).unwrap();
        }
        fs::write(home.join("repo/orkastery.yaml"), manifest).unwrap();
        let (enabled, counts) = (crate::process::confines(), home.join("counts"));
        let settings = format!("confinement: {{enabled: {enabled}, write: [{counts:?}]}}");
        fs::write(home.join(".config/ork/settings.yaml"), settings).unwrap();
        let env = Env::default()
            .with("PATH", std::env::var_os("PATH").unwrap())
            .with("HOME", &home)
            .with("COUNTS", counts)
            .with("GIT_CONFIG_NOSYSTEM", "1");
        let bed = Self { _folder: folder, home, env };
        bed.sh("git config --global user.name Owner; git config --global user.email owner@example.com");
        bed.sh(&format!("git init -q -b main\n{files}\ngit add -A; git commit -qm base"));
        bed
    }

    pub fn sh(&self, script: &str) -> String {
        let mut command = process::command("sh", &self.env);
        let ran = command
            .args(["-c", &format!("{PRELUDE}\n{script}")])
            .current_dir(self.home.join("repo"))
            .output()
            .unwrap();
        assert!(ran.status.success(), "{script}\n{}", String::from_utf8_lossy(&ran.stderr));
        String::from_utf8_lossy(&ran.stdout).trim_end().to_owned()
    }

    pub fn context(&self) -> Context {
        let project = Project::open(&self.home.join("repo"), &self.env, env!("CARGO_BIN_EXE_ork").as_ref());
        Context::new(Arc::new(project.unwrap()), self.env.clone(), Stop::new()).unwrap()
    }

    pub fn manifest(&self) -> Manifest {
        self.context().manifest_on("main", None).unwrap()
    }

    /// A commit on top of main, with a claim for each command.
    pub fn subject(&self, work: &str, commands: &[&str]) -> Subject {
        let head = self.sh(&format!(
            "git checkout -q --detach main\n{work}\ngit add -A; git commit -q --allow-empty -m work; git rev-parse HEAD; git checkout -q main"
        ));
        let claim = |(command, id): (&&str, usize)| Claim {
            id,
            statement: "it works".into(),
            file: String::new(),
            command: (*command).into(),
            negative: false,
            invariant: false,
            criterion: None,
            frozen: false,
        };
        let claims = commands.iter().zip(1..).map(claim).collect();
        Subject { target: "main".into(), head: Commit::new(head), claims, workspace: None }
    }

    pub fn verify(&self, subject: &Subject, fresh: bool) -> Verification {
        verify::commit(&self.context(), &self.manifest(), subject, fresh).unwrap()
    }

    /// How many times commands have run `echo >>"$COUNTS/name"` since the last call.
    pub fn take_count(&self, name: &str) -> usize {
        let file = self.home.join("counts").join(name);
        let count = fs::read(&file).unwrap_or_default().len();
        fs::write(file, "").unwrap();
        count
    }
}
