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
};

use crate::support::{Output, World};

pub const PRELUDE: &str = "set -e; save() { git add -A; git commit -qm \"$1\"; }";

/// A world that is set up by shell scripts. They start in `$WORLD/repo`, and `save MESSAGE` commits everything.
pub struct Lab {
    pub world: World,
}

impl Lab {
    pub fn new() -> Self {
        Self::made_with("")
    }

    fn made_with(init_options: &str) -> Self {
        let mut world = World::empty();
        world.env.set("WORLD", &world.root);
        let lab = Self { world };
        lab.sh(&format!(
            "git init -q -b main {init_options}; seq 9 > a; echo b > b; echo .env > .gitignore; save first"
        ));
        lab
    }

    pub fn root(&self) -> PathBuf {
        self.world.repo.clone()
    }

    pub fn repo(&self) -> Repo {
        Repo::discover(&self.root(), &self.world.env).unwrap()
    }

    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        self.sh_in(&self.root(), script)
    }

    #[track_caller]
    pub fn sh_in(&self, folder: &Path, script: &str) -> String {
        self.shell(folder, &format!("{PRELUDE}\n{script}")).ok().stdout.trim_end().to_owned()
    }

    fn shell(&self, folder: &Path, script: &str) -> Output {
        Output::of(self.world.command("sh").args(["-c", script]).current_dir(folder), "")
    }

    pub fn script(&self, path: &str, body: &str) {
        self.world.write_script(path, body);
    }

    fn commit(&self, revision: &str) -> Commit {
        Commit::new(self.world.git(&["rev-parse", revision]))
    }

    /// A tree of ork's at the tip of main, on a branch of the same name as its folder.
    fn workspace(&self, name: &str) -> Tree {
        let repo = self.repo();
        let tip = repo.require_tip("main").unwrap();
        let tree = repo.add_tree(&self.world.root.join(name), &tip).unwrap();
        tree.checkout(Some(name), &tip).unwrap();
        tree
    }

    /// Does some work in a tree, and commits it as ork would. Hooks are not confined here.
    fn work(&self, tree: &Tree, script: &str) -> Result<Option<Commit>> {
        self.sh_in(tree.root(), script);
        tree.commit_all("Work", &[], &|command, _| {
            let Output { code, stdout, stderr } = self.shell(tree.root(), command);
            Ok(HookExit { code: Some(code), output: stdout + &stderr })
        })
    }
}
