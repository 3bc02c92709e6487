//! Refs on a remote that are not branches, whose commits hold a message and no file.

use std::time::Duration;

use super::{Repo, remote::unreachable, run::lossy};
use crate::model::{Commit, Fault, Reason, Result, text};

/// These commits are tiny, and a person may be waiting.
const PATIENCE: Duration = Duration::from_secs(30);

impl Repo {
    pub fn message_commit(&self, parent: Option<&Commit>, message: &str) -> Result<Commit> {
        let no_files = self.git(["mktree"]).input([]).text()?;
        self.private_commit(&no_files, parent.as_slice(), message)
    }

    /// Fetches by these refspecs from where pushes go, and drops the copies of refs that are gone there.
    pub fn fetch_refs(&self, remote: &str, refspecs: &[String]) -> Result<()> {
        let push_address = self.local_setting(&format!("remote.{remote}.pushurl"))?;
        let output = self
            .git(["fetch", "--quiet", "--prune", "--no-prune-tags", "--no-tags", "--no-recurse-submodules"])
            .args([
                "--no-write-fetch-head",
                "--no-auto-gc",
                "--refmap=",
                "--",
                push_address.as_deref().unwrap_or(remote),
            ])
            .args(refspecs)
            .time_limit(PATIENCE)
            .output()?;
        if output.succeeded() { Ok(()) } else { Err(unreachable(remote, &output)) }
    }

    pub fn push_ref(&self, remote: &str, refspec: &str) -> Result<()> {
        let output = self
            .git(["push", "--porcelain", "--no-verify", "--no-follow-tags", "--recurse-submodules=no"])
            .args(["--", remote, refspec])
            .setting(format!("remote.{remote}.mirror=false"))
            .time_limit(PATIENCE)
            .output()?;
        let printed = lossy(&output.stdout);
        match printed.lines().find_map(|line| line.strip_prefix("!\t")?.split('\t').nth(1)) {
            _ if output.succeeded() => Ok(()),
            None => Err(unreachable(remote, &output)),
            Some(why) => Err(Fault::new(
                Reason::PushRefused,
                format!("{remote} refused the push: {}", text::line(why, 160)),
            )
            .detail(text::plain(&output.stderr))
            .next(format!("have {remote} accept your pushes to refs/ork/*"))),
        }
    }
}
