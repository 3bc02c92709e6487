//! The door to git, against the real program.

mod checkout;
mod commits;
mod hooks;
mod reading;
mod trees;

use std::path::{Path, PathBuf};

use ork::{
    git::{HookExit, Repo, Tree},
    model::{Commit, Result},
    process::{self, Env},
};
use tempfile::TempDir;

/// A repository in a throw-away home. Scripts start in it, and `save MESSAGE` commits everything.
struct Lab {
    _home: TempDir,
    home: PathBuf,
    env: Env,
}

impl Lab {
    fn new() -> Self {
        Self::made_with("")
    }

    fn made_with(init_options: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let home = folder.path().canonicalize().unwrap();
        let env = Env::default()
            .with("PATH", Env::current().get_os("PATH").unwrap())
            .with("HOME", &home)
            .with("GIT_CONFIG_NOSYSTEM", "1");
        let lab = Self { _home: folder, home, env };
        lab.sh_in(
            &lab.home,
            &format!(
                "git config --global user.name Owner; git config --global user.email owner@example.com
                 git init -q -b main {init_options} repo; cd repo
                 seq 9 > a; echo b > b; echo .env > .gitignore; save first"
            ),
        );
        lab
    }

    fn root(&self) -> PathBuf {
        self.home.join("repo")
    }

    fn repo(&self) -> Repo {
        Repo::discover(&self.root(), &self.env).unwrap()
    }

    fn sh(&self, script: &str) -> String {
        self.sh_in(&self.root(), script)
    }

    fn sh_in(&self, folder: &Path, script: &str) -> String {
        let script = format!("set -e; save() {{ git add -A; git commit -qm \"$1\"; }}\n{script}");
        let ran = self.run(folder, &script);
        assert_eq!(ran.code, Some(0), "{script}\n{}", ran.output);
        ran.output.trim_end().to_owned()
    }

    fn run(&self, folder: &Path, script: &str) -> HookExit {
        let mut shell = process::command("sh", &self.env);
        let ran = shell.args(["-c", script]).current_dir(folder).output().unwrap();
        let output = String::from_utf8_lossy(&[ran.stdout, ran.stderr].concat()).into_owned();
        HookExit { code: ran.status.code(), output }
    }

    fn commit(&self, revision: &str) -> Commit {
        Commit::new(self.sh(&format!("git rev-parse {revision}")))
    }

    /// A tree of ork's at the tip of main, on a branch of the same name as its folder.
    fn workspace(&self, name: &str) -> Tree {
        let repo = self.repo();
        let tip = repo.require_tip("main").unwrap();
        let tree = repo.add_tree(&self.home.join(name), &tip).unwrap();
        tree.checkout(Some(name), &tip).unwrap();
        tree
    }

    /// Does some work in a tree, and commits it as ork would. Hooks are not confined here.
    fn work(&self, tree: &Tree, script: &str) -> Result<Option<Commit>> {
        self.sh_in(tree.root(), script);
        tree.commit_all("Work", &[], &|command, _| Ok(self.run(tree.root(), command)))
    }

    fn hook(&self, path: &str, script: &str) {
        let file = self.root().join(path);
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        self.sh(&format!("cat > {path} <<'HOOK'\n#!/bin/sh\n{script}\nHOOK\nchmod +x {path}"));
    }
}
