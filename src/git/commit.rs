//! Commits an agent's work, as the owner's `git add -A && git commit` would.

use std::fs;

use super::{Hook, HookRunner, Hooks, Output, Tree, status::Entry};
use crate::model::{Commit, Fault, Reason, Result, text};

impl Tree {
    /// Commits all the work in the tree, and so finishes a merge that is in progress. Untracked files that
    /// match `skip` are left out. There is no commit when there is nothing to commit.
    pub fn commit_all(&self, message: &str, skip: &[String], runner: HookRunner) -> Result<Option<Commit>> {
        let work = self.work(None, skip)?;
        let merging = self.merging();
        match &merging {
            Some(merged) => self.refuse_conflict_markers(&work, merged)?,
            None if work.is_empty() => return Ok(None),
            None => {}
        }
        self.stage(None, &work, skip)?;

        let hooks = Hooks::find(self.repo(), &self.repo().settings()?);
        if hooks.path(Hook::PreCommit, self)?.is_some() {
            self.pre_commit(&hooks, skip, runner)?;
        }
        let message = hooks.edit_message(self, message, merging.is_some(), runner)?;

        fail::fail_point!("git::committing");
        let commit = self.git(["commit", "--quiet", "--no-verify", "--cleanup=whitespace", "--file=-"]);
        let output = commit.input(message).output()?;
        if output.succeeded() {
            return self.head().map(Some);
        }
        let nothing_staged =
            self.git(["diff-index", "--cached", "--quiet", "HEAD", "--"]).output()?.succeeded();
        if nothing_staged && merging.is_none() { Ok(None) } else { Err(output.commit_fault()) }
    }

    /// The commit that is being merged into the tree.
    pub fn merging(&self) -> Option<Commit> {
        let heads = fs::read_to_string(self.git_dir().join("MERGE_HEAD")).ok()?;
        heads.lines().next().map(Commit::new)
    }

    /// Takes in what a formatter rewrote. Some refuse the commit when they do, and pass the next time.
    fn pre_commit(&self, hooks: &Hooks, skip: &[String], runner: HookRunner) -> Result<()> {
        let run_and_stage = || -> Result<(Result<()>, bool)> {
            let verdict = hooks.pre_commit(self, runner);
            let work = self.work(None, skip)?;
            self.stage(None, &work, skip)?;
            Ok((verdict, work.iter().any(Entry::is_unstaged)))
        };
        match run_and_stage()? {
            (Err(refusal), true) if refusal.reason == Reason::HookRejected => run_and_stage()?.0,
            (verdict, _) => verdict,
        }
    }

    fn refuse_conflict_markers(&self, work: &[Entry], merged: &Commit) -> Result<()> {
        let closing = format!(">>>>>>> {merged}");
        let has_markers = |entry: &&Entry| {
            let file = self.root().join(&entry.path);
            let is_marker = |line: &[u8]| {
                line.starts_with(closing.as_bytes())
                    || (entry.is_unmerged() && line.starts_with(b"<<<<<<< HEAD"))
            };
            file.is_file() && fs::read(file).is_ok_and(|bytes| bytes.split(|b| *b == b'\n').any(is_marker))
        };
        let marked: Vec<_> =
            work.iter().filter(has_markers).map(|entry| entry.path.to_string_lossy()).collect();
        if marked.is_empty() {
            return Ok(());
        }
        let message = format!("conflict markers are left in {}", text::line(&marked.join(", "), 160));
        Err(Fault::new(Reason::MergeConflict, message).detail(marked.join("\n")))
    }
}

impl Output {
    /// A commit that cannot be signed is for the owner to put right, and is never made unsigned.
    pub(super) fn commit_fault(&self) -> Fault {
        let fault = self.fault();
        let about_signing =
            ["failed to write commit object", "gpg", "signing", "to sign", "ssh-keygen", "public key"];
        if fault.reason == Reason::DiskFull || !about_signing.iter().any(|words| self.stderr.contains(words))
        {
            return fault;
        }
        Fault::config(format!("git cannot sign the commit: {}", self.cause()))
            .detail(text::plain(&self.stderr))
            .next("unlock your signing key, so that `git commit` asks for nothing")
    }
}
