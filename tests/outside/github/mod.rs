//! Pull requests, CI and issues, through the real `gh` on a loopback server. Workflows go through the real actionlint.

mod ci;
mod issues;
mod pulls;
mod server;
mod workflows;

use std::ops::Deref;

use serde_json::{Value, json};
use server::GitHub;

use crate::{
    installed,
    support::{Output, World, eventually},
};

const ADDRESS: &str = "https://github.localhost/acme/shop.git";
const BRANCH: &str = "ork/mark";
/// Keeps the prompt in the thread's commit, where a test can read it.
const FIX: &str = r#"printf '%s\n' "$prompt" >> fixes.txt; echo '{"summary": "Fixed"}'"#;

/// A project whose `origin` is on GitHub. Its one thread is `mark`.
struct Project {
    world: World,
    github: GitHub,
}

impl Deref for Project {
    type Target = World;

    fn deref(&self) -> &World {
        &self.world
    }
}

impl Project {
    /// `ci` is more keys for the manifest's `ci`.
    fn new(ship: &str, ci: &str, steps: &[(&str, &str)]) -> Self {
        let manifest = format!("ship: {ship}\nci: {{poll: 100ms, {ci}}}\nverify: {{syntax: sh -n greet.sh}}");
        let mut world = World::new().agent_with(&manifest, &[steps, &[("GO-FIX", FIX)]].concat());
        let github = GitHub::serve(world.remote.clone(), world.env.clone());
        std::os::unix::fs::symlink(installed("gh"), world.root.join("bin/gh")).unwrap();
        world.env.set("GH_TOKEN", server::TOKEN).set("GH_TELEMETRY", "false");
        world.env.set("HTTP_PROXY", &github.address).set("HTTPS_PROXY", &github.address);
        world.git(&["config", &format!("url.{}.insteadOf", world.remote.display()), ADDRESS]);
        world.git(&["remote", "set-url", "origin", ADDRESS]);
        Self { world, github }
    }

    fn run(&self, more: &[&str]) -> Output {
        self.ork(&[&["--json", "run", "add an exclamation mark #Auto", "--name", "mark"], more].concat())
    }

    /// A thread that is made, and proven, with no agent.
    fn by_hand(&self) -> String {
        let opened = self.json(&["thread", "new", "add an exclamation mark #Fast", "--name", "mark"]);
        let workspace = opened["thread"]["worktree"].as_str().unwrap().to_owned();
        self.sh(&format!("cd {workspace}; echo 'echo hello!' > greet.sh; git commit -qam mark"));
        let claim = ["--claim", "greet ends in ! for @all", "--verify", "sh greet.sh | grep -q !"];
        self.ork(&[&["claims", "add", "mark", "greet.sh"][..], &claim].concat()).ok();
        workspace
    }

    #[track_caller]
    fn sh(&self, script: &str) -> String {
        Output::of(self.command("sh").args(["-ec", script]), "").ok().stdout.trim_end().to_owned()
    }

    /// Runs a script in someone else's fresh clone.
    #[track_caller]
    fn elsewhere(&self, script: &str) -> String {
        self.sh(&format!("cd ..; rm -rf other; git clone -q remote.git other; cd other; {script}"))
    }

    fn thread(&self) -> Value {
        self.json(&["thread", "show", "mark"])["thread"].take()
    }

    /// Waits until the thread waits for something with these words, at a commit other than `old`, and returns that.
    #[track_caller]
    fn awaits(&self, words: &str, old: &str) -> String {
        let mut thread = Value::Null;
        eventually(&format!("the thread waits for {words}"), || {
            thread = self.thread();
            assert_ne!(thread["state"], "blocked", "{}", self.ork(&["thread", "log", "mark"]).stdout);
            thread["awaits"].as_str().is_some_and(|what| what.contains(words)) && thread["commit"] != old
        });
        assert_eq!(thread["state"], "held");
        thread["commit"].as_str().unwrap().to_owned()
    }

    /// Waits until ork has looked at GitHub from start to end, and so has seen all that is there now.
    fn let_it_look(&self) {
        let before = self.github.state().looks;
        eventually("ork has looked again", || self.github.state().looks >= before + 4);
    }

    fn wait(&self) -> Output {
        self.ork(&["--json", "thread", "wait", "mark"])
    }

    /// Replaces the run of a check on a commit. With no conclusion, it is in progress.
    fn check(&self, commit: &str, name: &str, conclusion: Option<&str>) {
        let status = if conclusion.is_some() { "completed" } else { "in_progress" };
        let run = json!({
            "id": 77, "name": name, "head_sha": commit, "status": status, "conclusion": conclusion,
            "html_url": "http://github.localhost/acme/shop/actions/runs/1/job/77",
            "output": {"title": null, "summary": null, "text": null}, "app": {"slug": "github-actions"},
        });
        let (path, mut state) = (format!("commits/{commit}/check-runs"), self.github.state());
        if let Some(Value::Array(runs)) = state.stored.get_mut(&path) {
            runs.retain(|run| run["name"] != name);
        }
        state.add(&path, run);
    }

    /// Merges the newest pull request as GitHub's button would, and deletes its branch.
    fn merge(&self, how: &str) -> String {
        let mut state = self.github.state();
        state.follow_branches();
        let merged = self.elsewhere(&format!(
            "git merge -q {how} --no-commit origin/{BRANCH} > /dev/null; git commit -qm 'Merged on GitHub'
             git push -q origin main :{BRANCH}; git rev-parse main"
        ));
        let pull = state.pulls.last_mut().unwrap();
        (pull["state"], pull["merged_at"]) = ("closed".into(), "2026-01-01T00:00:00Z".into());
        pull["merge_commit_sha"] = merged.clone().into();
        merged
    }

    fn fixes(&self) -> String {
        self.remote_git(&["show", &format!("{BRANCH}:fixes.txt")])
    }

    fn is_on_main(&self) -> bool {
        self.remote_git(&["show", "main:greet.sh"]).contains('!')
    }
}
