//! What differs between two commits.

use super::{
    Git, Repo,
    run::{fields, lossy},
};
use crate::model::{Commit, DiffStat, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ChangeStatus {
    Added,
    Modified,
    Deleted,
    Renamed,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Change {
    pub status: ChangeStatus,
    pub path: String,
    /// The path that a renamed file had.
    pub from: Option<String>,
    /// Lines added and removed. Both are 0 for a binary file.
    pub added: usize,
    pub removed: usize,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Patch {
    pub text: String,
    /// The patch is longer than the limit, and `text` is its start.
    pub cut: bool,
}

pub fn stat(changes: &[Change]) -> DiffStat {
    DiffStat {
        files: changes.len(),
        added: changes.iter().map(|change| change.added).sum(),
        removed: changes.iter().map(|change| change.removed).sum(),
    }
}

impl Repo {
    pub fn changes(&self, base: &Commit, head: &Commit) -> Result<Vec<Change>> {
        Ok(parse_changes(&self.diff(&["-z", "--raw", "--numstat"], base, head).bytes()?))
    }

    /// The unified diff, with `context` lines around each change and at most `byte_limit` bytes.
    pub fn patch(&self, base: &Commit, head: &Commit, context: usize, byte_limit: usize) -> Result<Patch> {
        let diff = self.diff(&["--patch", &format!("--unified={context}")], base, head);
        let mut output = diff.byte_limit((byte_limit as u64).saturating_add(1)).output()?;
        let cut = output.stdout.len() > byte_limit;
        if !cut && !output.succeeded() {
            return Err(output.fault());
        }
        output.stdout.truncate(byte_limit);
        Ok(Patch { text: lossy(&output.stdout), cut })
    }

    fn diff(&self, options: &[&str], base: &Commit, head: &Commit) -> Git<'_> {
        self.git(["diff-tree", "-r", "--find-renames", "--ignore-submodules=none"]).args(options).args([
            base.as_str(),
            head.as_str(),
            "--",
        ])
    }
}

/// Git prints each file's status, and then each file's counts in the same order.
fn parse_changes(printed: &[u8]) -> Vec<Change> {
    let mut fields = fields(printed).map(lossy).peekable();
    let mut changes = Vec::new();
    while let Some(header) = fields.next_if(|field| field.starts_with(':')) {
        let status = match header.rsplit(' ').next().and_then(|code| code.chars().next()) {
            Some('A') => ChangeStatus::Added,
            Some('D') => ChangeStatus::Deleted,
            Some('R') => ChangeStatus::Renamed,
            _ => ChangeStatus::Modified,
        };
        let from = fields.next_if(|_| status == ChangeStatus::Renamed);
        changes.push(Change { status, path: fields.next().unwrap_or_default(), from, added: 0, removed: 0 });
    }
    for change in &mut changes {
        let counts = fields.next().unwrap_or_default();
        let mut counts = counts.split('\t').map(|count| count.parse().unwrap_or(0));
        (change.added, change.removed) = (counts.next().unwrap_or(0), counts.next().unwrap_or(0));
        if change.from.is_some() {
            fields.nth(1);
        }
    }
    changes
}
