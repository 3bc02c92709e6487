//! A branch's remote, and the three things that ork asks of it: its tip, its commits, and a push.

use std::{fmt, time::Duration};

use super::{Git, Merged, Output, Repo, merge::unrelated, run::lossy};
use crate::model::{Commit, Fault, Reason, Result, text};

/// A remote that has stopped answering must not hold the queue for ever.
const NETWORK_LIMIT: Duration = Duration::from_secs(20 * 60);

/// A branch on a remote.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Upstream {
    pub remote: String,
    pub branch: String,
}

impl Upstream {
    pub fn full_name(&self) -> String {
        format!("refs/heads/{}", self.branch)
    }

    /// The local ref that records where the branch was last seen.
    pub fn tracking_ref(&self) -> String {
        format!("refs/remotes/{self}")
    }
}

impl fmt::Display for Upstream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.remote, self.branch)
    }
}

impl Repo {
    /// Where a branch is pushed: under its own name, to the remote that git would push it to. A branch
    /// made from `origin/main` tracks that, and must still never be pushed onto it.
    pub fn upstream(&self, branch: &str) -> Result<Option<Upstream>> {
        let keys = [
            format!("branch.{branch}.pushRemote"),
            "remote.pushDefault".into(),
            format!("branch.{branch}.remote"),
        ];
        let remotes = self.remotes()?;
        let mut remote = None;
        for key in keys {
            remote = remote.or(self.local_setting(&key)?.filter(|name| remotes.contains(name)));
        }
        Ok(remote.or(self.default_remote()?).map(|remote| Upstream { remote, branch: branch.to_owned() }))
    }

    /// `origin`, or the only remote.
    pub(super) fn default_remote(&self) -> Result<Option<String>> {
        let remotes = self.remotes()?;
        Ok(remotes.iter().find(|name| *name == "origin" || remotes.len() == 1).cloned())
    }

    /// The tips of a target branch, here and as last seen on its remote.
    pub fn target_tips(&self, target: &str) -> Result<Vec<Commit>> {
        self.require_tip(target)?;
        self.known_tips(target)
    }

    /// Those of them that this clone has. A CI job's often has only the remote's.
    pub fn known_tips(&self, target: &str) -> Result<Vec<Commit>> {
        let mut tips = Vec::from_iter(self.tip(target)?);
        if let Some(upstream) = self.upstream(target)? {
            tips.extend(self.ref_tip(&upstream.tracking_ref())?);
        }
        tips.dedup();
        Ok(tips)
    }

    /// The commit at which `head` left the target branch, or last took it in.
    pub fn fork_point(&self, head: &Commit, target: &str) -> Result<Commit> {
        let tips = self.target_tips(target)?;
        match self.merge_bases(head, &tips)?.as_slice() {
            [] => Err(unrelated(head, &tips[0])),
            // It holds both the owner's unpushed commits and what others pushed, and neither is its own work.
            [one, other] => match self.merge(one, other)? {
                Merged::Clean(files) => self.private_commit(&files, &[one, other], "The target branch"),
                Merged::Conflict(_) => Ok(one.clone()),
            },
            [base, ..] => Ok(base.clone()),
        }
    }

    /// Asks the remote where the branch is now, and brings the remote-tracking ref up to date. It fetches
    /// only if that commit is not here yet.
    pub fn remote_tip(&self, upstream: &Upstream) -> Result<Option<Commit>> {
        let (remote, name, tracking) = (&upstream.remote, upstream.full_name(), upstream.tracking_ref());
        let push_address = self.local_setting(&format!("remote.{remote}.pushurl"))?;
        let address = push_address.as_ref().unwrap_or(remote);
        let listed = reached(remote, self.network(&["ls-remote", "--heads", "--", address, &name]))?;
        let line = listed.lines().filter_map(|line| line.split_once('\t')).find(|(_, found)| *found == name);
        let tip = line.map(|(id, _)| Commit::new(id));
        match &tip {
            _ if tip == self.ref_tip(&tracking)? => {}
            None => self.delete_ref(&tracking)?,
            Some(tip) if self.has_commit(tip)? => self.set_ref(&tracking, tip)?,
            Some(_) => {
                let fetch = self
                    .network(&["fetch", "--quiet", "--no-tags", "--no-prune", "--no-recurse-submodules"])
                    .args([
                        "--no-write-fetch-head",
                        "--refmap=",
                        "--",
                        address,
                        &format!("+{name}:{tracking}"),
                    ]);
                reached(remote, fetch)?;
                return self.ref_tip(&tracking);
            }
        }
        Ok(tip)
    }

    /// Pushes a commit, never by force. Success is only the remote's word: `remote_tip` is the proof.
    pub fn push(&self, upstream: &Upstream, commit: &Commit) -> Result<()> {
        let remote = &upstream.remote;
        self.upload_large_files(remote, commit)?;
        let output = self
            .network(&["push", "--porcelain", "--no-verify", "--no-follow-tags", "--recurse-submodules=no"])
            .args(["--", remote, &format!("{commit}:{}", upstream.full_name())])
            .setting(format!("remote.{remote}.mirror=false"))
            .output()?;
        if output.succeeded() {
            return Ok(());
        }
        let printed = lossy(&output.stdout);
        let Some(why) = printed.lines().find_map(|line| line.strip_prefix("!\t")?.split('\t').nth(1)) else {
            return Err(unreachable(remote, &output));
        };
        let message = format!("{remote} refused the push to {}: {}", upstream.branch, text::line(why, 160));
        // Another machine is pushing at this very moment, and another try finds what came of that.
        if output.stderr.contains("cannot lock ref") {
            return Err(Fault::new(Reason::GitFailed, message).detail(text::plain(&output.stderr)));
        }
        Err(Fault::new(Reason::PushRefused, message)
            .detail(text::plain(&output.stderr))
            .next("if the branch is protected, set `ship: pr` in orkastery.yaml"))
    }

    /// Points refs of ork's own on a remote at commits, whatever they held, or deletes those that are given none.
    pub fn put_refs(&self, remote: &str, refs: &[(String, Option<&Commit>)]) -> Result<()> {
        refs.iter()
            .flat_map(|(_, commit)| commit)
            .try_for_each(|one| self.upload_large_files(remote, one))?;
        let spec = |(name, commit): &(String, Option<&Commit>)| {
            format!("+{}:{name}", commit.map_or("", Commit::as_str))
        };
        let push = self
            .network(&["push", "--quiet", "--no-verify", "--no-follow-tags", "--recurse-submodules=no"])
            .args(["--", remote])
            .args(refs.iter().map(spec))
            .setting(format!("remote.{remote}.mirror=false"));
        reached(remote, push).map(drop)
    }

    /// Fetches the refs below one prefix on a remote to the same names below another here.
    pub fn take_refs(&self, remote: &str, theirs: &str, ours: &str) -> Result<()> {
        let fetch = self
            .network(&["fetch", "--quiet", "--no-tags", "--no-prune", "--no-recurse-submodules"])
            .args(["--no-write-fetch-head", "--refmap=", "--", remote, &format!("+{theirs}/*:{ours}/*")]);
        reached(remote, fetch).map(drop)
    }

    /// The work of LFS's pre-push hook, which has no credentials when it is confined.
    fn upload_large_files(&self, remote: &str, commit: &Commit) -> Result<()> {
        if !self.common_dir().join("lfs/objects").is_dir() && self.local_setting("lfs.storage")?.is_none() {
            return Ok(());
        }
        let output = self.network(&["lfs", "push", remote, commit.as_str()]).output()?;
        let is_uninstalled = output.stderr.contains("is not a git command");
        if output.succeeded() || is_uninstalled { Ok(()) } else { Err(unreachable(remote, &output)) }
    }

    fn network(&self, args: &[&str]) -> Git<'_> {
        self.git(args).time_limit(NETWORK_LIMIT)
    }
}

fn reached(remote: &str, git: Git) -> Result<String> {
    let output = git.output()?;
    if output.succeeded() { Ok(lossy(&output.stdout)) } else { Err(unreachable(remote, &output)) }
}

pub(super) fn unreachable(remote: &str, output: &Output) -> Fault {
    let fault = output.fault();
    if fault.reason == Reason::DiskFull {
        return fault;
    }
    let message = format!("cannot reach {remote}: {}", output.cause());
    Fault { message, ..fault }
        .next(format!("check that this works and asks for nothing: git ls-remote {remote}"))
}
