//! Merges: away from any checkout for the queue, and in a workspace for its agent to resolve.

use super::{
    Repo, Tree,
    run::{fields, lossy},
};
use crate::model::{Commit, Fault, Reason, Result};

#[derive(Debug, Clone, PartialEq)]
pub enum Merged {
    /// The id of the merged files, for `Repo::commit_files`.
    Clean(String),
    /// The paths in conflict.
    Conflict(Vec<String>),
}

impl Repo {
    /// Merges two commits without touching a checkout, an index or a ref.
    pub fn merge(&self, ours: &Commit, theirs: &Commit) -> Result<Merged> {
        match self.merge_base(ours, std::slice::from_ref(theirs))? {
            Some(base) if base == *ours => return self.tree_id(theirs).map(Merged::Clean),
            Some(base) if base == *theirs => return self.tree_id(ours).map(Merged::Clean),
            Some(_) => {}
            None => return Err(unrelated(ours, theirs)),
        }
        let output = self
            .git(["merge-tree", "--write-tree", "-z", "--name-only", "--no-messages"])
            .args([ours.as_str(), theirs.as_str()])
            .setting(format!("attr.tree={ours}"))
            .output()?;
        let mut printed = fields(&output.stdout).map(lossy);
        match (output.code, printed.next()) {
            (Some(0), Some(files)) => Ok(Merged::Clean(files)),
            (Some(1), Some(_)) => Ok(Merged::Conflict(printed.collect())),
            (Some(129), _) => Err(Fault::config("this git is too old to merge without a checkout")
                .next("install git 2.38 or newer")),
            _ => Err(output.fault()),
        }
    }

    /// Makes a commit of merged files in the owner's name. No ref moves.
    pub fn commit_files(
        &self,
        files: &str,
        parents: &[&Commit],
        message: &str,
        sign: bool,
    ) -> Result<Commit> {
        let output = self
            .git(["commit-tree", if sign { "--gpg-sign" } else { "--no-gpg-sign" }])
            .args(parents.iter().flat_map(|parent| ["-p", parent.as_str()]))
            .arg(files)
            .input(format!("{}\n", message.trim_end()))
            .output()?;
        if !output.succeeded() {
            return Err(output.commit_fault());
        }
        Ok(Commit::new(lossy(output.stdout.trim_ascii_end())))
    }
}

pub(super) fn unrelated(one: &Commit, other: &Commit) -> Fault {
    Fault::config(format!("the commits {} and {} share no history", one.short(), other.short()))
        .next("if this clone is shallow, fetch the rest: git fetch --unshallow")
}

impl Tree {
    /// Starts to merge a commit into a workspace that has no uncommitted work, and gives the paths in
    /// conflict. `commit_all` finishes it. If a merge is already in progress, that one goes on.
    pub fn merge(&self, commit: &Commit) -> Result<Vec<String>> {
        if self.merging().is_none() {
            let output = self
                .git(["merge", "--quiet", "--no-ff", "--no-commit", "--no-squash", "--no-autostash"])
                .args(["--no-verify-signatures", commit.as_str()])
                .output()?;
            if !output.succeeded() && self.merging().is_none() {
                return Err(match output.fault() {
                    fault if output.stderr.contains("would be overwritten") => {
                        Fault { reason: Reason::TreeBlocked, ..fault }
                    }
                    fault => fault,
                });
            }
            // A submodule that stayed behind would be committed as a step back.
            self.update_submodules()?;
        }
        let unmerged = self.edits()?.into_iter().filter(|entry| entry.is_unmerged());
        Ok(unmerged.map(|entry| entry.path.to_string_lossy().into_owned()).collect())
    }
}
