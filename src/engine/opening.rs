//! What a new thread needs, whether the owner or another thread opens it: a name, a branch and its attachments.

use std::{fs, path::PathBuf};

use super::Context;
use crate::{
    config::Manifest,
    git,
    model::{Doing, Fault, Reason, Result, ThreadId, request},
    store::{self, Tx},
};

/// Hands out names and branches within one transaction.
pub struct Names<'a> {
    ctx: &'a Context,
    manifest: &'a Manifest,
    /// The names handed out, which the ledger's lists show only after the transaction.
    given: Vec<String>,
    /// The branches of live threads, some of which git does not have yet.
    claimed: Vec<String>,
}

impl<'a> Names<'a> {
    pub fn new(ctx: &'a Context, manifest: &'a Manifest, tx: &Tx) -> Result<Self> {
        let claimed = tx.summaries(store::Scope::Live)?.into_iter().map(|thread| thread.branch).collect();
        Ok(Self { ctx, manifest, given: Vec::new(), claimed })
    }

    /// A name that no thread has, with a branch that does not exist yet unless it is `adopted`.
    pub fn free(
        &mut self,
        tx: &Tx,
        id: &ThreadId,
        title: &str,
        wanted: Option<&str>,
        adopted: Option<&str>,
    ) -> Result<(String, String)> {
        let (repo, wanted) = (self.ctx.repo(), request::slug(wanted.unwrap_or(title)));
        if let Some(branch) = adopted.filter(|branch| self.claimed.iter().any(|other| other == branch)) {
            return Err(Fault::new(Reason::LeaseBusy, format!("another thread works on {branch}"))
                .next("find it: ork thread list"));
        }
        for number in 1..100_000 {
            let name = if number == 1 { wanted.clone() } else { format!("{wanted}-{number}") };
            if self.given.contains(&name) || tx.has_name(&name)? {
                continue;
            }
            let mut branch =
                adopted.map_or_else(|| self.manifest.branch.render(&name, id.as_str(), title), str::to_owned);
            // git cannot keep a branch `ork/x` beside a branch `ork`.
            for (end, _) in branch.clone().match_indices('/').filter(|_| adopted.is_none()) {
                if repo.tip(&branch[..end])?.is_some() {
                    branch.replace_range(end..=end, "-");
                }
            }
            if adopted.is_some()
                || (git::is_branch_name(&branch)
                    && !self.claimed.contains(&branch)
                    && repo.tip(&branch)?.is_none())
            {
                self.given.push(name.clone());
                self.claimed.push(branch.clone());
                return Ok((name, branch));
            }
        }
        Err(Fault::config("the manifest's `branch` gives no free branch name")
            .next("put {name} or {id} in it"))
    }
}

/// Copies the files to where the thread's agent can read them.
pub fn keep_attachments(ctx: &Context, id: &ThreadId, files: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let keep = |(index, file): (usize, &PathBuf)| {
        let folder = ctx.project.thread_dir(id).join("agent/attachments").join(index.to_string());
        store::private_dir(&folder)?;
        let copy = folder.join(file.file_name().unwrap_or_default().to_string_lossy().as_ref());
        fs::copy(file, &copy).doing(format!("copy {}", file.display())).map(|_| copy)
    };
    files.iter().enumerate().map(keep).collect()
}
