//! Finds the projects in a repository, and the commands of the Rust, Go and Make ones.

use std::path::{Path, PathBuf};

use indexmap::{IndexMap, IndexSet};
use walkdir::{DirEntry, WalkDir};

use super::{node, python};
use crate::config::entry;

/// What goes into the manifest.
#[derive(Default)]
pub struct Recipe {
    pub checks: IndexMap<String, String>,
    pub prepare: Vec<String>,
    pub setup: Vec<String>,
    pub keep: IndexSet<String>,
}

impl Recipe {
    pub fn check(&mut self, folder: &Folder, kind: &str, command: &str) {
        let stem = match folder.relative.rsplit('/').next() {
            Some("") | None => kind.to_owned(),
            Some(last) => format!("{kind}-{last}"),
        };
        let mut name = stem.clone();
        for number in 2.. {
            if !self.checks.contains_key(&name) {
                break;
            }
            name = format!("{stem}-{number}");
        }
        self.checks.insert(name, folder.enter(command));
    }

    pub fn setup(&mut self, folder: &Folder, command: &str) {
        self.setup.push(folder.visit(command));
    }

    pub fn keep(&mut self, folder: &Folder, name: &str) {
        self.keep.insert(Path::new(&folder.relative).join(name).to_string_lossy().into_owned());
    }
}

pub struct Folder {
    path: PathBuf,
    /// From the repository's root, for which it is empty.
    pub relative: String,
}

impl Folder {
    pub fn has(&self, name: &str) -> bool {
        self.path.join(name).exists()
    }

    /// A file's text. What cannot be read tells nothing, and so is empty.
    pub fn text(&self, name: impl AsRef<Path>) -> String {
        let text = entry::read(&self.path.join(name)).ok().flatten().unwrap_or_default();
        text.trim_start_matches('\u{feff}').to_owned()
    }

    /// The files at most `depth` levels down, relative to this folder.
    pub fn files(&self, depth: usize) -> Vec<PathBuf> {
        let files = walk(&self.path, depth, &[]).filter(|entry| entry.file_type().is_file());
        files.filter_map(|entry| Some(entry.path().strip_prefix(&self.path).ok()?.to_owned())).collect()
    }

    /// The path from this folder to one inside it.
    pub fn path_to<'a>(&self, inner: &'a Self) -> Option<&'a Path> {
        inner.path.strip_prefix(&self.path).ok().filter(|rest| !rest.is_empty())
    }

    fn enter(&self, command: &str) -> String {
        match self.relative.as_str() {
            "" => command.to_owned(),
            dashed if dashed.starts_with('-') => format!("cd ./{} && {command}", quoted(dashed)),
            relative => format!("cd {} && {command}", quoted(relative)),
        }
    }

    /// A command after which the next one still starts at the root.
    pub fn visit(&self, command: &str) -> String {
        if self.relative.is_empty() { command.to_owned() } else { format!("({})", self.enter(command)) }
    }
}

pub fn quoted(word: &str) -> String {
    shlex::try_quote(word).expect("a file's name holds no NUL").into_owned()
}

fn walk(top: &Path, depth: usize, also_skip: &'static [&str]) -> impl Iterator<Item = DirEntry> {
    const NOT_SOURCE: [&str; 7] =
        ["node_modules", "target", "vendor", "third_party", "dist", "build", "venv"];
    let is_source = move |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        let is_skipped = name.starts_with('.') || NOT_SOURCE.contains(&&*name) || also_skip.contains(&&*name);
        entry.depth() == 0 || !(is_skipped || entry.path().join(".git").exists())
    };
    let entries = WalkDir::new(top).max_depth(depth).sort_by_file_name().into_iter();
    entries.filter_entry(move |entry| !entry.file_type().is_dir() || is_source(entry)).flatten()
}

pub fn recipe(root: &Path) -> Recipe {
    const SAMPLES: &[&str] =
        &["test", "tests", "testdata", "fixtures", "examples", "templates", "docs", "fuzz"];
    let folders: Vec<Folder> = walk(root, 3, SAMPLES)
        .filter(|entry| entry.depth() == 0 || entry.file_type().is_dir())
        .filter_map(|entry| {
            let relative = entry.path().strip_prefix(root).ok()?.to_str()?.to_owned();
            Some(Folder { path: entry.into_path(), relative })
        })
        .collect();
    let mut recipe = Recipe::default();
    let Some(top) = folders.first() else { return recipe };
    let ci = Folder { path: root.join(".github/workflows"), relative: String::new() };
    let ci: String = ci.files(1).iter().map(|file| ci.text(file)).collect();

    for folder in outermost(&folders, |folder| folder.has("Cargo.toml")) {
        rust(folder, &ci, &mut recipe);
    }
    // `./...` stops at a nested module, so each has its own checks.
    for folder in folders.iter().filter(|folder| folder.has("go.mod")) {
        recipe.check(folder, "build", "go build ./...");
        recipe.check(folder, "lint", "go vet ./...");
        recipe.check(folder, "test", "go test -count=1 -v ./...");
    }
    node::detect(&folders, &mut recipe);
    for folder in outermost(&folders, python::is_project) {
        python::detect(folder, &mut recipe);
    }
    if recipe.checks.is_empty() {
        python::detect(top, &mut recipe);
    }
    if recipe.checks.is_empty() {
        make(top, &mut recipe);
    }
    recipe
}

/// The projects that lie in no other project of their kind.
fn outermost(folders: &[Folder], is_project: impl Fn(&Folder) -> bool) -> Vec<&Folder> {
    let projects: Vec<&Folder> = folders.iter().filter(|folder| is_project(folder)).collect();
    let is_outermost = |folder: &&Folder| projects.iter().all(|outer| outer.path_to(folder).is_none());
    projects.iter().copied().filter(is_outermost).collect()
}

fn rust(folder: &Folder, ci: &str, recipe: &mut Recipe) {
    let cargo = folder.text("Cargo.toml");
    let all = if cargo.contains("[workspace") { " --workspace" } else { "" };
    recipe.check(folder, "build", &format!("cargo build{all}"));
    if cargo.contains("lints.clippy") || folder.has("clippy.toml") || ci.contains("clippy") {
        recipe.check(folder, "lint", &format!("cargo clippy{all} --all-targets"));
    }
    recipe.check(folder, "test", &format!("cargo test{all} --no-fail-fast"));
    recipe.keep(folder, "target");
}

fn make(folder: &Folder, recipe: &mut Recipe) {
    let makefile = folder.text("Makefile");
    for target in ["build", "lint", "test"] {
        if makefile.lines().any(|line| line.split_once(':').is_some_and(|rule| rule.0.trim_end() == target)) {
            recipe.check(folder, target, &format!("make -k {target}"));
        }
    }
}
