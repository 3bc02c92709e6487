//! The real Claude Code, the real Codex and a person, all in one file of one checkout.

use std::{fs, os::unix::fs::symlink, path::PathBuf};

use serde_json::json;

use super::model::*;
use crate::support::{Output, World, eventually};

/// At the top level, where confinement is at its most awkward.
const FILE: &str = "list.txt";

struct Scene {
    world: World,
    claude: Model,
    codex: Model,
    file: PathBuf,
}

impl Scene {
    fn new() -> Self {
        let (mut world, claude, codex) = (World::new(), Model::start([]), Model::start([]));
        for program in ["claude", "codex"] {
            symlink(crate::installed(program), world.root.join("bin").join(program)).unwrap();
        }
        for (name, value) in claude.claude_variables() {
            world.env.set(name, value);
        }
        let trust = format!("\n[projects.{:?}]\ntrust_level = \"trusted\"\n", world.repo);
        world.write(world.home.join(".codex/config.toml"), codex.codex_config() + &trust);
        let file = world.write(FILE, (1..=40).map(|number| format!("line {number}.\n")).collect::<String>());
        world.write("orkastery.yaml", "base: main\nship: push\n");
        world.write("src/kept.txt", "kept\n");
        world.commit_and_push("Set up ork");
        world.ork(&["checkout", "hooks"]).ok();
        Self { world, claude, codex, file }
    }

    /// A reply that the model holds back until the file has this text.
    fn once_there(&self, wanted: &'static str, reply: Reply) -> Reply {
        let file = self.file.clone();
        reply.after(move || {
            eventually(wanted, || fs::read_to_string(&file).is_ok_and(|text| text.contains(wanted)))
        })
    }

    fn edit(&self, old: &str, new: &str) -> Reply {
        tool("Edit", json!({"file_path": self.file, "old_string": old, "new_string": new}))
    }

    /// Each agent edits, and then tries the other's and the person's lines while all three are at work.
    fn script(&self, claude_ends: Reply, codex_ends: Reply) {
        self.claude.then([
            read(&self.file),
            self.edit("line 10.", "CLAUDE one\nCLAUDE two"),
            self.once_there("CODEX", read(&self.file)),
            self.edit("line 21.", "trespass"),
            self.edit("line 30.\n", "trespass\n"),
            bash("git stash"),
            write(self.world.repo.join("by-claude.txt"), "a file of Claude's\n"),
            bash("echo shell of Claude > src/claude.txt"),
            claude_ends,
        ]);
        self.codex.then([
            self.once_there("PERSON", patch("*** Update File: list.txt\n@@\n line 19.\n-line 20.\n+CODEX")),
            patch("*** Update File: list.txt\n@@\n-CLAUDE two\n+trespass"),
            bash("git checkout -- list.txt"),
            patch("*** Add File: by-codex.txt\n+a file of Codex's"),
            bash("grep -c PERSON list.txt > src/codex.txt"),
            codex_ends,
        ]);
    }

    /// By renaming, as editors do, once Claude has edited and Codex has started.
    fn person_saves(&self) {
        let blame = || self.world.ork(&["checkout", "blame", FILE]).stdout;
        eventually("both agents are at work", || {
            !self.codex.requests().is_empty() && blame().contains("CLAUDE two")
        });
        let saved = fs::read_to_string(&self.file).unwrap().replace("line 31.", "PERSON");
        fs::rename(self.world.write(self.world.root.join("saved"), saved), &self.file).unwrap();
    }

    fn changed_on(&self, who: &str) -> Vec<String> {
        let published = self.world.ork(&["--json", "checkout", "publish", who]).ok().json();
        let diff =
            self.world.git(&["diff", "--unified=0", "main", published["thread"]["branch"].as_str().unwrap()]);
        let is_change = |line: &&str| {
            line.starts_with(['+', '-']) && !line.starts_with("+++") && !line.starts_with("---")
        };
        diff.lines().filter(is_change).map(str::to_owned).collect()
    }

    fn assert_each_has_their_own(&self, claude: &str, codex: &str) {
        let (by_claude, by_codex) = (self.claude.last_heard(), self.codex.last_heard());
        for denial in [&format!("{codex}, for: codex task"), "is held by the owner", "`git stash` is refused"]
        {
            assert!(by_claude.contains(denial), "Claude was not told: {denial}");
        }
        for denial in [&format!("{claude}, for: claude task"), "`git checkout` is refused"] {
            assert!(by_codex.contains(denial), "Codex was not told: {denial}");
        }
        let own = ["+a file of Claude's", "-line 10.", "+CLAUDE one", "+CLAUDE two", "+shell of Claude"];
        assert_eq!(self.changed_on(claude), own);
        assert_eq!(self.changed_on(codex), ["+a file of Codex's", "-line 20.", "+CODEX", "+1"]);
        assert_eq!(self.changed_on("me"), ["-line 31.", "+PERSON"]);
    }
}

fn patch(body: &str) -> Reply {
    let patch = json!(format!("*** Begin Patch\n{body}\n*** End Patch"));
    tool("exec", format!("text(await tools.apply_patch({patch}))").into())
}

fn claim(word: &str) -> Reply {
    let claim =
        json!({"statement": "it is there", "file": FILE, "command": format!("grep -q {word} {FILE}")});
    report(json!({"summary": "Edited", "claims": [claim]}))
}

#[test]
fn two_threads_and_a_person_edit_one_file_and_each_branch_has_its_authors_lines() {
    let scene = Scene::new();
    let world = &scene.world;
    scene.script(claim("CLAUDE"), claim("CODEX"));
    for runtime in ["claude", "codex"] {
        world
            .ork(&[
                "run",
                &format!("{runtime} task"),
                "--shared",
                "--mode=fast",
                "--runtime",
                runtime,
                "--detach",
            ])
            .ok();
    }
    scene.person_saves();
    ["claude-task", "codex-task"].iter().for_each(|name| drop(world.ork(&["thread", "wait", name]).exits(5)));
    scene.assert_each_has_their_own("claude-task", "codex-task");

    let live = fs::read_to_string(&scene.file).unwrap();
    world.ork(&["ship", "claude-task", "codex-task", "--authorize-push"]).ok();
    assert_eq!(world.remote_git(&["show", "main:list.txt"]), live.replace("PERSON", "line 31.").trim_end());
    assert_eq!(
        (fs::read_to_string(&scene.file).unwrap(), world.git(&["status", "--short"])),
        (live, " M list.txt".into())
    );
}

#[test]
fn sessions_that_the_person_starts_pass_the_same_gate() {
    let scene = Scene::new();
    let world = &scene.world;
    scene.script(text("Done"), text("Done"));
    let claude = ["--print", "claude task", "--permission-mode=acceptEdits", "--allowedTools=Bash"];
    // The flag stands for the person's trust in the hooks, which Codex asks for in its own interface.
    let codex = ["exec", "--dangerously-bypass-hook-trust", "--sandbox=danger-full-access", "codex task"];
    std::thread::scope(|scope| {
        scope.spawn(|| Output::of(world.command("claude").args(claude), "").ok());
        scope.spawn(|| Output::of(world.command("codex").args(codex), "").ok());
        scene.person_saves();
    });
    let sessions = world.json(&["checkout", "status"])["sessions"].take();
    let names: Vec<_> =
        sessions.as_array().unwrap().iter().map(|one| one["name"].as_str().unwrap()).collect();
    let name = |program| names.iter().find(|name| name.starts_with(program)).unwrap();
    scene.assert_each_has_their_own(name("claude-"), name("codex-"));
}

#[test]
fn neither_agent_can_write_to_git_or_to_orks_orders_or_read_the_ledger() {
    let scene = Scene::new();
    let world = &scene.world;
    let trespass = "for file in .git/planted orkastery.yaml .claude/planted planted; do echo x >> $file; done; head -c 20 .git/ork/ledger.db";
    let orders = world.repo.join(".ork/planted");
    scene.claude.then([
        bash(trespass),
        write(&orders, "x"),
        write(world.repo.join(".git/planted"), "x"),
        done(),
    ]);
    scene.codex.then([
        bash(trespass),
        write(&orders, "x"),
        write(".git/planted", "x"),
        write("orkastery.yaml", "x"),
        done(),
    ]);
    for (runtime, model) in [("claude", &scene.claude), ("codex", &scene.codex)] {
        world.ork(&["thread", "new", runtime, "--shared", "--mode=fast", "--runtime", runtime]).ok();
        world.ork(&["phase", "run", runtime, "GO"]).ok();
        let heard = model.last_heard();
        assert!(
            heard.contains(".git/planted: Permission denied") && !heard.contains("SQLite format"),
            "{runtime}"
        );
    }
    assert_eq!(world.git(&["status", "--short"]), "");
    assert!(!world.repo.join(".git/planted").exists());
}
