//! Runs the manifest's `setup`, and knows when what it installed is still good.

use std::{
    fs,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    time::Duration,
};

use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};
use walkdir::{DirEntry, WalkDir, os::unix::MetadataExt};

use super::{
    copies::Copies,
    lock,
    record::Record,
    scrub::Contents,
    site::{Site, User},
};
use crate::{
    config::Manifest,
    engine::Context,
    git::{Tree, files},
    model::{Commit, Digest, Fault, Reason, Result, text},
    process::End,
};

/// A first install is slower than any check.
const LEAST_TIME: Duration = Duration::from_secs(30 * 60);

/// Besides `*.lock`, `requirements*.txt` and patches: the files that say what to install.
const DEPENDENCY_FILES: [&str; 22] = [
    "package.json",
    "package-lock.json",
    "npm-shrinkwrap.json",
    "pnpm-lock.yaml",
    "pnpm-workspace.yaml",
    "bun.lockb",
    ".npmrc",
    ".yarnrc.yml",
    "pyproject.toml",
    "setup.py",
    "setup.cfg",
    "uv.toml",
    ".python-version",
    "Pipfile",
    "Cargo.toml",
    "go.mod",
    "go.sum",
    "Gemfile",
    "composer.json",
    "pom.xml",
    "gradle.lockfile",
    "packages.lock.json",
];

const PACKAGE_FOLDERS: [&str; 3] = ["node_modules", ".venv", "venv"];

/// What the last `setup` in a tree did.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Installed {
    inputs: Digest,
    packages: Digest,
    /// All that it made is kept, and none of that is a copy of the commit's sources.
    lasts: bool,
}

/// One tree at one commit, to be set up.
pub struct Setup<'a> {
    pub ctx: &'a Context,
    pub manifest: &'a Manifest,
    pub tree: &'a Tree,
    pub contents: &'a Contents,
    pub copies: &'a Copies,
}

impl Setup<'_> {
    /// Whether the last `setup` had the inputs that one would have now.
    pub fn is_current(&self, record: &Record) -> Result<bool> {
        let Some(command) = &self.manifest.worktree.setup else { return Ok(true) };
        let inputs = self.inputs(command)?;
        Ok(record.installed.as_ref().is_some_and(|installed| installed.inputs == inputs))
    }

    /// After a reset that left `kept`: forgets the last `setup`, unless all that it made still holds.
    pub fn review(&self, record: &mut Record, kept: &[PathBuf]) -> Result<()> {
        if self.manifest.worktree.setup.is_none() {
            record.installed = None;
            return Ok(());
        }
        let is_intact = |installed: &Installed| installed.packages == fingerprint(self.tree.root(), kept);
        if !(self.is_current(record)? && record.installed.as_ref().is_some_and(is_intact)) {
            // Installing over them would leave a package that the commit no longer asks for.
            self.remove_packages(kept)?;
            record.installed = None;
        }
        record.installed.take_if(|installed| !installed.lasts);
        Ok(())
    }

    pub fn remove_packages(&self, kept: &[PathBuf]) -> Result<()> {
        packages(kept).try_for_each(|folder| files::remove(&self.tree.root().join(folder)))
    }

    pub fn run(&self, record: &mut Record, user: User) -> Result<()> {
        let Self { ctx, manifest, tree, contents, copies } = self;
        let Some(command) = &manifest.worktree.setup else { return Ok(()) };
        record.installed = None;
        record.save(ctx)?;
        let log = record.file(ctx, "setup.log");
        let site = Site::open(ctx, record, &manifest.worktree, user)?;
        let finished = site.shell(command).timeout(manifest.timeout.max(LEAST_TIME)).run(&ctx.stop, &log)?;
        match finished.end {
            End::Exit(0) => {}
            End::Stopped => return Err(lock::stopped()),
            end => return Err(failure("setup", command, end, &finished.tail, finished.confinement)),
        }
        fail::fail_point!("trees::set-up");
        let (root, untracked) = (tree.root(), contents.untracked(tree.root())?);
        // An empty folder is a submodule's or a cache's; a submodule is filled by every checkout.
        let is_harmless = |stray: &PathBuf| {
            stray.ends_with("__pycache__")
                || root.join(stray).join(".git").is_file()
                || copies.accounts_for(root, stray)
        };
        let lasts = untracked.strays.iter().all(is_harmless)
            && !packages(&untracked.kept).any(|folder| holds_copied_sources(root, folder))
            && tree.git(["diff", "--quiet", "--ignore-submodules", "HEAD", "--"]).output()?.succeeded();
        let (inputs, packages) = (self.inputs(command)?, fingerprint(root, &untracked.kept));
        record.installed = Some(Installed { inputs, packages, lasts });
        record.save(ctx)
    }

    fn inputs(&self, command: &str) -> Result<Digest> {
        let words = command.split(|c: char| c.is_whitespace() || "\"';&|()=".contains(c));
        let named: Vec<&Path> = words.map(|word| Path::new(word.trim_start_matches("./"))).collect();
        let runs_make = named.contains(&Path::new("make"));
        let matters = |file: &&PathBuf| {
            named.contains(&file.as_path())
                || is_dependency_file(file)
                || runs_make && file.ends_with("Makefile")
        };
        let mut files: Vec<_> =
            self.contents.files.iter().filter(matters).map(|file| file.to_string_lossy()).collect();
        files.sort();
        let ids = files.iter().map(|file| self.ctx.repo().entry_id(&self.contents.commit, file));
        let ids: Vec<_> = ids.collect::<Result<_>>()?;
        let confined = self.ctx.settings.confinement.enabled;
        Ok(Digest::of(&(&self.manifest.worktree, files, ids, self.copies.digest(), confined)))
    }
}

/// Whether the commit is one of the target branch, and so the owner's own code.
pub fn is_on_target(ctx: &Context, target: &str, commit: &Commit) -> Result<bool> {
    ctx.repo().tip(target)?.map_or(Ok(false), |tip| ctx.repo().contains(&tip, commit))
}

pub fn failure(key: &str, command: &str, end: End, output: &str, confinement: Option<String>) -> Fault {
    let output = text::plain(output);
    let lines: Vec<&str> = output.lines().collect();
    Fault::new(Reason::SetupFailed, format!("{key} `{}` {end}", text::line(command, 120)))
        .detail(lines[lines.len().saturating_sub(40)..].join("\n"))
        .next(confinement.unwrap_or_else(|| {
            format!("make `worktree.{key}` in orkastery.yaml work in a fresh checkout, and commit the change")
        }))
}

fn is_dependency_file(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let lists_requirements = name.ends_with(".txt") && file.to_string_lossy().contains("requirements");
    DEPENDENCY_FILES.contains(&&*name)
        || name.ends_with(".lock")
        || name.ends_with(".patch")
        || lists_requirements
}

fn packages(kept: &[PathBuf]) -> impl Iterator<Item = &PathBuf> {
    kept.iter().filter(|folder| PACKAGE_FOLDERS.iter().any(|name| folder.ends_with(name)))
}

/// Changes when a command adds, edits or removes an installed file.
fn fingerprint(root: &Path, kept: &[PathBuf]) -> Digest {
    let is_cache = |entry: &DirEntry| {
        let name = entry.file_name().as_bytes();
        let among_packages = entry.path().parent().is_some_and(|parent| parent.ends_with("node_modules"));
        name == b"__pycache__"
            || among_packages && name.starts_with(b".") && !matches!(name, b".bin" | b".pnpm")
    };
    let mut hash = Sha256::new();
    for folder in packages(kept) {
        let entries =
            WalkDir::new(root.join(folder)).into_iter().filter_entry(|entry| !is_cache(entry)).flatten();
        for entry in entries.filter(|entry| !entry.file_type().is_dir()) {
            hash.update(entry.path().as_os_str().as_bytes());
            if let Ok(file) = entry.metadata() {
                // Any new hard link to a file of the package store would move its change time.
                hash.update(
                    [file.size() as i64, file.mtime(), file.mtime_nsec()]
                        .map(i64::to_le_bytes)
                        .as_flattened(),
                );
            }
        }
    }
    Digest::of_bytes(hash.finalize())
}

/// Whether `pip install .` or its like copied the project in, which would be tested in place of the commit.
fn holds_copied_sources(root: &Path, packages: &Path) -> bool {
    let copies_sources =
        |origin: serde_json::Value| origin.get("dir_info").is_some_and(|folder| folder["editable"] != true);
    let entries = WalkDir::new(root.join(packages).join("lib")).max_depth(4).into_iter().flatten();
    let mut origins =
        entries.filter(|entry| entry.file_name() == "direct_url.json" && entry.file_type().is_file());
    // pnpm installs a `file:` dependency as hard links, which a checkout leaves behind.
    let mut stored = fs::read_dir(root.join(packages).join(".pnpm")).into_iter().flatten().flatten();
    stored.any(|package| package.file_name().to_string_lossy().contains("@file+"))
        || origins.any(|origin| {
            fs::read(origin.path()).is_ok_and(|json| serde_json::from_slice(&json).is_ok_and(copies_sources))
        })
}
