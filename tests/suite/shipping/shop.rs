//! A project with a remote, and the ork binary to conduct it.

use std::{
    ops::Deref,
    path::{Path, PathBuf},
};

use serde_json::Value;

use crate::{
    git::{Lab, PRELUDE},
    support::{ORK, Output},
};

/// The remote is `../remote.git`. Every thread adds a file `*.done`, by which a test sees what has landed.
pub struct Shop(Lab);

impl Deref for Shop {
    type Target = Lab;

    fn deref(&self) -> &Lab {
        &self.0
    }
}

pub struct Made {
    pub id: String,
    pub path: PathBuf,
}

pub struct Ran<'a> {
    shop: &'a Shop,
    pub code: i32,
    pub json: Value,
}

impl Shop {
    pub fn new(manifest: &str) -> Self {
        let shop = Self(Lab::new());
        let ship = if manifest.lines().any(|line| line.starts_with("ship:")) { "" } else { "ship: push" };
        shop.world.write("orkastery.yaml", format!("{ship}\n{manifest}\n"));
        shop.sh(
            "git init -q --bare -b main ../remote.git; git -C ../remote.git config core.logAllRefUpdates true
                 git add -A; git commit -q --amend --no-edit
                 git remote add origin \"$WORLD/remote.git\"; git push -qu origin main",
        );
        shop
    }

    /// The agent runs `script` in each phase, with its prompt on standard input, and then reports.
    pub fn with_agent(manifest: &str, script: &str) -> Self {
        let shop = Self::new(&format!("runtime: {{name: command, command: sh agent.sh}}\n{manifest}"));
        let report = r#"
            case $ORK_PHASE in
                PLAN) more=', "tasks": [{"title": "do it"}]';;
                GO|GO-FIX) echo done > "$ORK_THREAD.done"
                    more=', "claims": [{"statement": "it is done", "file": "'$ORK_THREAD.done'", "command": "grep -qx done '$ORK_THREAD.done'"}]';;
                *) more=;;
            esac
            echo "{\"summary\": \"Done.\"$more}""#;
        shop.world.write("agent.sh", format!("{script}\n{report}\n"));
        shop.sh("git add agent.sh; git commit -q --amend --no-edit; git push -qf");
        shop
    }

    pub fn push_from_elsewhere(&self, change: &str) {
        self.sh(&format!(
            "cd ..; rm -rf other; git clone -q remote.git other; cd other; {change}; save theirs; git push -q"
        ));
    }

    /// Runs `script` once, when ork has verified a batch and git has just started to push it.
    pub fn before_the_next_push(&self, script: &str) {
        self.world
            .write("../once", format!("{PRELUDE}\nunset $(git rev-parse --local-env-vars)\n{script}\n"));
        let once = "! mv \"$WORLD/once\" \"$WORLD/ran\" 2> /dev/null || sh \"$WORLD/ran\" >&2 < /dev/null";
        self.script("../receive", &format!("{once}\nexec git receive-pack \"$@\""));
        self.sh("git config remote.origin.receivepack \"$WORLD/receive\"");
    }

    pub fn ork(&self, args: &[&str]) -> Ran<'_> {
        self.ork_in(&self.root(), args)
    }

    pub fn ork_in(&self, folder: &Path, args: &[&str]) -> Ran<'_> {
        let ran = Output::of(self.world.command(ORK).arg("--json").args(args).current_dir(folder), "");
        Ran { shop: self, code: ran.code, json: ran.json() }
    }

    /// A thread whose change is made and committed by hand. The script has its name in `$NAME`.
    pub fn thread(&self, name: &str, change: &str) -> Made {
        self.thread_in(&self.root(), name, change)
    }

    /// The same, in any clone.
    pub fn thread_in(&self, clone: &Path, name: &str, change: &str) -> Made {
        let opened = self.ork_in(clone, &["thread", "new", name, "--mode", "fast"]);
        let field = |key: &str| opened.succeeded()["thread"][key].as_str().unwrap().to_owned();
        let made = Made { id: field("id"), path: field("worktree").into() };
        self.sh_in(&made.path, &format!("NAME={name}\n{change}\necho done > {name}.done; save work"));
        let command = format!("grep -qx done {name}.done");
        self.ork_in(
            clone,
            &[
                "claims",
                "add",
                &made.id,
                &format!("{name}.done"),
                "--claim",
                "it is done",
                "--verify",
                &command,
            ],
        )
        .succeeded();
        self.ork_in(clone, &["verify", &made.id]).succeeded();
        made
    }

    pub fn run(&self, request: &str) -> Ran<'_> {
        self.ork(&["run", request, "--mode", "auto"])
    }

    pub fn ship(&self, threads: &[&Made]) -> Ran<'_> {
        let ids = threads.iter().map(|thread| thread.id.as_str());
        self.ork(&["ship"].into_iter().chain(ids).chain(["--authorize-push"]).collect::<Vec<_>>())
    }

    pub fn retry(&self, thread: &Made) -> Ran<'_> {
        self.ork(&["retry", "run", &thread.id])
    }

    pub fn is_shipped(&self, thread: &Made) -> bool {
        let shown = self.ork(&["thread", "show", &thread.id]);
        matches!(shown.json["thread"]["state"].as_str().unwrap(), "shipped" | "done")
    }

    /// The threads whose work is on the remote's main, in the order of their names.
    pub fn landed(&self) -> Vec<String> {
        let files = self.sh("git -C ../remote.git ls-tree --name-only main");
        files.lines().filter_map(|file| file.strip_suffix(".done")).map(String::from).collect()
    }

    /// The local main is the remote's, and the owner's checkout shows no change.
    pub fn assert_in_step(&self) {
        assert_eq!(
            self.sh("git rev-parse main; git status --short"),
            self.sh("git -C ../remote.git rev-parse main")
        );
    }
}

impl Ran<'_> {
    #[track_caller]
    pub fn succeeded(&self) -> &Value {
        assert_eq!((self.code, &self.json["ok"]), (0, &Value::Bool(true)), "{:#}", self.json);
        &self.json
    }

    #[track_caller]
    pub fn refused(&self, reason: &str) {
        assert!(self.code != 0 && self.json["reason"] == reason, "{:#}", self.json);
    }

    /// The command fell short, and what it and the open questions tell the owner has this reason.
    #[track_caller]
    pub fn stopped_at(&self, reason: &str) -> String {
        let told = format!("{}\n{}", self.json, self.shop.ork(&["questions"]).json);
        assert!(self.code != 0 && told.contains(reason), "{told}");
        told
    }
}
