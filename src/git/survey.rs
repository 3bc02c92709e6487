//! Questions about many files or many commits, each answered by one call of git.

use std::collections::{HashMap, HashSet};

use super::{
    LogEntry, Repo, Tree,
    run::{fields, lossy},
};
use crate::model::{Commit, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Listing {
    /// It is in the checkout, unless someone has just deleted it.
    Plain,
    /// A sparse checkout leaves it out.
    Sparse,
}

impl Tree {
    /// The files that are tracked or not ignored, under `folders` or anywhere.
    pub fn listing(&self, folders: &[&str]) -> Result<Vec<(String, Listing)>> {
        let git = self.git(["ls-files", "-z", "-t", "--cached", "--others", "--exclude-standard", "--"]);
        let entry = |line: &[u8]| {
            Some((lossy(line.get(2..)?), if line[0] == b'S' { Listing::Sparse } else { Listing::Plain }))
        };
        Ok(fields(&git.args(folders).bytes()?).filter_map(entry).collect())
    }
}

impl Repo {
    /// The commits that `heads` hold and none of `tips` does.
    pub fn beyond<'a>(
        &self,
        heads: impl Iterator<Item = &'a Commit>,
        tips: &[Commit],
    ) -> Result<HashSet<Commit>> {
        let mut input: String = heads.map(|commit| format!("{commit}\n")).collect();
        if input.is_empty() {
            return Ok(HashSet::new());
        }
        input.extend(tips.iter().map(|tip| format!("^{tip}\n")));
        Ok(self.git(["rev-list", "--stdin"]).input(input).text()?.lines().map(Commit::new).collect())
    }

    /// The commits of `tips` whose messages hold any of these words, newest first.
    pub fn mentioning(&self, tips: &[Commit], words: &[&str]) -> Result<Vec<LogEntry>> {
        if tips.is_empty() {
            return Ok(Vec::new());
        }
        let git =
            self.git(["rev-list", "--fixed-strings"]).args(words.iter().map(|word| format!("--grep={word}")));
        let found = git.args(tips.iter().map(Commit::as_str)).arg("--").text()?;
        found.lines().map(|id| self.show(&Commit::new(id))).collect()
    }
}

/// Which commits `git revert` has undone, and by which.
#[derive(Debug, Default)]
pub struct Reverts(HashMap<Commit, Commit>);

impl Reverts {
    pub const MARK: &str = "This reverts commit ";

    pub fn among(log: &[LogEntry]) -> Self {
        let id =
            |rest: &str| Commit::new(rest.chars().take_while(char::is_ascii_hexdigit).collect::<String>());
        let mut undone_by = HashMap::new();
        for entry in log.iter().rev() {
            undone_by
                .extend(entry.message.split(Self::MARK).skip(1).map(|rest| (id(rest), entry.commit.clone())));
        }
        Self(undone_by)
    }

    /// A revert that was itself reverted does not count.
    pub fn standing(&self, commit: &Commit) -> Option<&Commit> {
        self.0.get(commit).filter(|revert| self.standing(revert).is_none())
    }
}
