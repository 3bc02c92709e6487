//! `ork init`: a first manifest from what the project already has. It runs nothing and overwrites nothing.

mod detect;
mod node;
mod python;

use std::{fs::OpenOptions, io::Write, path::Path};

use serde::Serialize;

use self::detect::Recipe;
use super::{Check, Manifest, edit, entry};
use crate::model::{Doing, Result};

const AGENTS_BLOCK: &str = include_str!("agents.md");
const AGENTS_MARK: &str = "<!-- ork -->";

/// What `ork init` did.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Init {
    /// The files that were made or added to, relative to the root.
    pub written: Vec<String>,
    /// The files that were left as they were.
    pub kept: Vec<String>,
    /// The checks of the manifest that now stands.
    pub checks: Vec<Check>,
}

impl Init {
    fn note(&mut self, file: &str, was_written: bool) {
        if was_written { &mut self.written } else { &mut self.kept }.push(file.to_owned());
    }
}

pub fn run(root: &Path, base: &str) -> Result<Init> {
    let mut done = Init::default();
    let existing = Manifest::load(root)?;
    done.note(Manifest::FILE, existing.is_none());
    done.checks = match existing {
        Some(manifest) => manifest.verify,
        None => write_manifest(root, base)?.verify,
    };
    done.note("AGENTS.md", add_block(root, "AGENTS.md")?);
    if root.join("CLAUDE.md").exists() {
        done.note("CLAUDE.md", add_block(root, "CLAUDE.md")?);
    }
    Ok(done)
}

fn write_manifest(root: &Path, base: &str) -> Result<Manifest> {
    let text = manifest_text(base, &detect::recipe(root));
    let manifest = Manifest::parse(&text)?;
    let write = || {
        let mode = std::os::unix::fs::PermissionsExt::from_mode(0o666);
        let mut file = tempfile::Builder::new().permissions(mode).tempfile_in(root)?;
        file.write_all(text.as_bytes())?;
        file.persist_noclobber(root.join(Manifest::FILE)).map_err(|failed| failed.error)
    };
    write().doing(format!("write {}", Manifest::FILE))?;
    Ok(manifest)
}

fn manifest_text(base: &str, recipe: &Recipe) -> String {
    let mut lines = vec![
        "# How ork works in this project. Every key is optional.".to_owned(),
        format!("base: {}", scalar(base)),
        "# ship: push    # push, pr, branch or local; unset, the first ship asks".into(),
        String::new(),
        "# Run in order on a clean checkout, before anything lands.".into(),
    ];
    if recipe.checks.is_empty() {
        lines.push("# verify:\n#   test: make test    # it may write JUnit XML to \"$ORK_JUNIT\"".into());
    } else {
        lines.push("verify:".into());
        lines.extend(recipe.checks.iter().map(|(name, run)| format!("  {}: {}", scalar(name), scalar(run))));
    }
    if !recipe.prepare.is_empty() {
        lines.push(format!("\n# Run before each claim.\nprepare: {}", scalar(&recipe.prepare.join(" && "))));
    }
    if !recipe.setup.is_empty() || !recipe.keep.is_empty() {
        lines.push("\n# Each thread works in a tree of its own.\nworktree:".into());
    }
    if !recipe.setup.is_empty() {
        lines.push(format!("  setup: {}", scalar(&recipe.setup.join(" && "))));
    }
    if !recipe.keep.is_empty() {
        lines.push("  keep:".into());
        lines.extend(recipe.keep.iter().map(|path| format!("    - {}", scalar(path))));
    }
    lines.join("\n") + "\n"
}

/// The text as a YAML scalar, quoted only where it must be.
fn scalar(text: &str) -> String {
    let is_plain = text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '.')
        && !text.contains(|c: char| c.is_control() || c == '#' || c == ':')
        && !text.ends_with(' ')
        && !text.eq_ignore_ascii_case("null");
    if is_plain { text.to_owned() } else { serde_json::Value::from(text).to_string() }
}

/// Appends ork's block to an instruction file. Says whether the file changed.
fn add_block(root: &Path, name: &str) -> Result<bool> {
    let path = root.join(name);
    // A link may lead to a file that other projects share.
    let is_ours = |target: &Path| root.canonicalize().is_ok_and(|root| target.starts_with(root));
    if path.is_symlink() && !path.canonicalize().is_ok_and(|target| is_ours(&target)) {
        return Ok(false);
    }
    let old = edit::read_bytes(&path, entry::BYTE_LIMIT)?.unwrap_or_default();
    let old = String::from_utf8_lossy(&old);
    if old.contains(AGENTS_MARK) {
        return Ok(false);
    }
    let gap = match old.chars().last() {
        None => "",
        Some('\n') => "\n",
        Some(_) => "\n\n",
    };
    let line_end = if old.contains("\r\n") { "\r\n" } else { "\n" };
    let block = format!("{gap}{AGENTS_BLOCK}").replace('\n', line_end);
    let file = OpenOptions::new().append(true).create(true).open(&path);
    file.and_then(|mut file| file.write_all(block.as_bytes())).doing(format!("write {name}"))?;
    Ok(true)
}
