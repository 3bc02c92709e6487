//! `ork doctor`: whether a thread could run and land from here. It changes nothing, and runs nothing
//! that the repository supplies.

use std::{path::Path, sync::Arc};

use chrono::Utc;
use serde::Serialize;

use crate::{
    config::{Manifest, Memory, Settings, UserDirs},
    engine::{Context, Project, memory, seats::Seat, trees, verify::remote},
    model::{Doing, Fault, Reason, Result, ShipMode, script, text},
    process::{self, End, Env, Keeper, Launch, Sandbox, Stop},
};

const OLDEST_GIT: [u32; 2] = [2, 38];
const LOW_DISK_BYTES: u64 = 2 << 30;

/// Words that start a command and are no program on `PATH`.
const SHELL_WORDS: &str = "break case cd command continue echo esac eval exec exit export local read return set \
                           shift source test trap true type ulimit umask unset wait";

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Holds,
    Warns,
    /// No thread can run or land until it is put right.
    Blocks,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Finding {
    pub subject: &'static str,
    pub state: State,
    pub text: String,
    pub fix: Option<String>,
}

#[derive(Default)]
struct Findings(Vec<Finding>);

impl Findings {
    fn add(&mut self, subject: &'static str, state: State, said: &str, fix: Option<String>) {
        self.0.push(Finding { subject, state, text: text::line(said, 400), fix });
    }

    fn holds(&mut self, subject: &'static str, said: impl AsRef<str>) {
        self.add(subject, State::Holds, said.as_ref(), None);
    }

    fn warns(&mut self, subject: &'static str, said: impl AsRef<str>, fix: impl Into<String>) {
        self.add(subject, State::Warns, said.as_ref(), Some(fix.into()));
    }

    /// Records a fault as a finding that blocks.
    fn require<T>(&mut self, subject: &'static str, result: Result<T>) -> Option<T> {
        result.map_err(|fault| self.add(subject, State::Blocks, &fault.message, fault.next)).ok()
    }
}

/// Outside a project it examines the machine alone.
pub fn examine(cwd: &Path, env: &Env, exe: &Path) -> Vec<Finding> {
    let mut found = Findings::default();
    let has_git = found.require("git", git_version(env)).map(|version| found.holds("git", version)).is_some();
    let settings = UserDirs::of(env).and_then(|dirs| Settings::load(&dirs));
    let Some(settings) = found.require("settings", settings) else { return found.0 };
    sandbox(&mut found, &settings, exe);
    let manifest = match Project::open(cwd, env, exe) {
        Err(fault) if fault.reason == Reason::ProjectMissing => {
            found.warns("project", "this folder is in no git repository", "go to one, or try: ork demo");
            Some(Manifest::default())
        }
        opened => {
            let context =
                opened.and_then(|project| Context::new(Arc::new(project), env.clone(), Stop::new()));
            found
                .require("project", context)
                .filter(|_| has_git)
                .and_then(|context| project(&mut found, &context))
        }
    };
    if let Some(manifest) = manifest {
        runtimes(&mut found, &manifest, env, &settings);
    }
    found.0
}

fn git_version(env: &Env) -> Result<String> {
    let [major, minor] = OLDEST_GIT;
    let unusable = |cause: String| Fault::config(cause).next(format!("install git {major}.{minor} or newer"));
    let output = process::command("git", env).arg("--version").output();
    let output = output.map_err(|error| unusable(format!("git does not run: {error}")))?;
    let said = String::from_utf8_lossy(&output.stdout);
    let version = said.split_whitespace().nth(2).unwrap_or_default();
    let numbers: Vec<u32> = version.split('.').map_while(|part| part.parse().ok()).collect();
    if numbers.as_slice() < OLDEST_GIT.as_slice() {
        return Err(unusable(format!("git {version} is too old")));
    }
    Ok(format!("version {version}"))
}

fn sandbox(found: &mut Findings, settings: &Settings, exe: &Path) {
    if !settings.confinement.enabled {
        let fix = "remove `confinement.enabled: false` from your settings";
        return found.warns(
            "sandbox",
            "confinement is off, so agents and checks have all of your rights",
            fix,
        );
    }
    let support = process::sandbox_support();
    if found.require("sandbox", support.require().and_then(|()| try_sandbox(exe))).is_none() {
        return;
    }
    found.holds("sandbox", format!("{} stopped a trial write", support.mechanism.unwrap_or_default()));
    let matters = |gap: &&str| !settings.confinement.network || !gap.contains("network");
    for gap in support.gaps.into_iter().filter(matters) {
        found.warns("sandbox", format!("a confined command can still {gap}"), "a newer system closes this");
    }
}

fn try_sandbox(exe: &Path) -> Result<()> {
    let folder = tempfile::tempdir().doing("make a temporary folder")?;
    let trial = Launch::shell(&Keeper::new(exe, folder.path()), "! (: >written)").cwd(folder.path());
    let finished = trial.confine(Some(&Sandbox::default())).run(&Stop::new(), &folder.path().join("log"))?;
    if finished.end == End::Exit(0) {
        return Ok(());
    }
    Err(Fault::new(Reason::SandboxUnavailable, format!("the sandbox failed a trial: {}", finished.tail))
        .next("run commands unconfined with `confinement.enabled: false` in your settings"))
}

fn project(found: &mut Findings, context: &Context) -> Option<Manifest> {
    let repo = context.repo();
    found.require("project", repo.require_commit())?;
    let owners = found.require("manifest", repo.root().map_or(Ok(None), Manifest::load))?;
    let base = owners.as_ref().and_then(|manifest| manifest.base.clone());
    let base = found.require("project", base.map_or_else(|| repo.default_branch(), Ok))?;
    let tip = found.require("project", repo.require_tip(&base))?;
    let place = repo.root().unwrap_or(repo.common_dir()).display();
    found.holds("project", format!("{place}, landing on {base}"));
    if found.require("identity", repo.require_identity()).is_some() {
        found.holds("identity", "git has a name and an email to commit with");
    }
    let is_committed = found.require("manifest", repo.entry_id(&tip, Manifest::FILE))?.is_some();
    let committed = found.require("manifest", context.manifest_on(&base, None))?;
    let commit_it = format!("commit {} on {base}", Manifest::FILE);
    match &owners {
        None if !is_committed => {
            found.warns("manifest", format!("there is no {}", Manifest::FILE), "ork init")
        }
        Some(_) if !is_committed => {
            found.warns("manifest", "it is not committed, so each thread pins a copy", commit_it)
        }
        Some(owners) if *owners != committed => {
            found.warns(
                "manifest",
                format!("yours differs from the one on {base}, which is the one that counts"),
                commit_it,
            );
        }
        _ => found.holds("manifest", format!("{} on {base}", Manifest::FILE)),
    }
    let manifest = owners.filter(|_| !is_committed).unwrap_or(committed);
    found.require("workflow", super::workflows::Library::of(repo.root()).usual(&manifest));
    checks(found, &manifest, &context.env);
    match (found.require("remote", repo.upstream(&base))?, manifest.ship) {
        (_, Some(ShipMode::Local)) => found.holds("remote", "not used: threads land locally"),
        (Some(upstream), _) => found.holds("remote", upstream.to_string()),
        (None, None) => found.holds("remote", "none: threads land locally"),
        (None, Some(_)) => {
            let fix = "add one with `git remote add origin URL`, or set `ship: local`";
            found.add("remote", State::Blocks, "`ship` needs a remote, and there is none", Some(fix.into()));
        }
    }
    match (manifest.memory == Memory::Orkmind).then(|| memory::probe_orkmind(context)) {
        Some(Ok(notes)) => found.holds("memory", format!("OrkMind has {}", text::count(notes, "note"))),
        Some(Err(fault)) => {
            found.add("memory", State::Warns, &format!("{}: {fault}", fault.reason), fault.next)
        }
        None => {}
    }
    workers(found, context);
    if let Some(folder) = found.require("disk", trees::folder(context)) {
        disk(found, &folder);
    }
    Some(manifest)
}

fn workers(found: &mut Findings, context: &Context) {
    let Some(workers) = remote::workers(context) else { return };
    let Some(mut roster) = found.require("workers", remote::roster(context, workers)) else { return };
    roster.retain(|member| (Utc::now() - member.heard).to_std().unwrap_or_default() < workers.silence);
    if roster.is_empty() {
        found.warns("workers", "no worker has been heard lately", "in a clone that has joined: ork worker");
    } else {
        found.holds("workers", format!("{} at {}", text::count(roster.len(), "worker"), workers.server));
    }
}

fn checks(found: &mut Findings, manifest: &Manifest, env: &Env) {
    let names: Vec<&str> = manifest.verify.iter().map(|check| check.name.as_str()).collect();
    if names.is_empty() {
        let fix = format!("add commands under `verify` in {}", Manifest::FILE);
        found.warns("checks", "there are none, so nothing but claims guards against a regression", fix);
    } else {
        found.holds("checks", format!("{} (not tried: the first thread runs them)", names.join(", ")));
    }
    // The manifest's own `PATH` leads into a tree, which does not exist yet.
    if manifest.worktree.env.contains_key("PATH") {
        return;
    }
    let checks = manifest.verify.iter().map(|check| &check.run);
    let commands = manifest.worktree.setup.iter().chain(&manifest.prepare).chain(checks);
    let mut missing: Vec<String> = commands.flat_map(|command| programs(command)).collect();
    missing.retain(|program| env.which(program).is_none());
    missing.sort();
    missing.dedup();
    for program in missing {
        found.warns(
            "checks",
            format!("`{program}` is not on PATH"),
            "install it, or no check that needs it has a verdict",
        );
    }
}

/// The programs that a shell command looks for on `PATH`, as far as its plain text shows.
fn programs(command: &str) -> Vec<String> {
    let is_program = |name: &&str| {
        name.starts_with(char::is_alphanumeric)
            && name.chars().all(|c| c.is_alphanumeric() || "-_.+".contains(c))
            && !SHELL_WORDS.split_whitespace().any(|word| word == *name)
    };
    let commands = script::commands(command).unwrap_or_default();
    commands.iter().map(|words| words[0].as_str()).filter(is_program).map(str::to_owned).collect()
}

fn disk(found: &mut Findings, folder: &Path) {
    let Some(disk) = folder.ancestors().find_map(|path| rustix::fs::statvfs(path).ok()) else { return };
    let free = disk.f_bavail.saturating_mul(disk.f_frsize);
    let said = format!("{:.1} GiB free for {}", free as f64 / f64::from(1 << 30), folder.display());
    if free < LOW_DISK_BYTES {
        found.warns("disk", said, "move trees with `workspaces` in your settings, or run: ork worktree gc");
    } else {
        found.holds("disk", said);
    }
}

fn runtimes(found: &mut Findings, manifest: &Manifest, env: &Env, settings: &Settings) {
    let others =
        manifest.blocks.values().flat_map(|blocks| blocks.values()).chain([&manifest.review.runtime]);
    let others = others.map(|choice| choice.clone().or(&manifest.runtime));
    let mut seen = Vec::new();
    for choice in [manifest.runtime.clone()].into_iter().chain(others) {
        let program = (choice.runtime(), choice.command.clone());
        if seen.contains(&program) {
            continue;
        }
        seen.push(program);
        let ready = Seat::first_ready(&choice, settings, env);
        let Some((seat, probe)) = found.require("runtime", ready) else { continue };
        let name = seat.choice.runtime();
        if name != choice.runtime() {
            let said = format!("{} cannot be used, so its fallback serves", choice.runtime());
            found.warns("runtime", said, "install it and log in, or choose another: ork setup");
        }
        let account = seat.dir.map(|_| format!("account {}", seat.account));
        let facts: Vec<String> =
            [Some(probe.program), probe.version, probe.login, account].into_iter().flatten().collect();
        found.holds("runtime", format!("{name}: {}", facts.join(", ")));
        for left_out in probe.left_out {
            found.holds("runtime", format!("left out of {name}: {left_out}"));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_plain_program_names_are_looked_for() {
        let command =
            "(cd web && CI=1 pnpm test | tee log); ./script; $TOOL x\nif true; then uv run 'a && b'; fi";
        assert_eq!(programs(command), ["pnpm", "tee", "uv"]);
    }
}
