//! The integration branch: where the children of a `spawn` land, away from the owner's own branch.

use crate::{
    config::Manifest,
    git::Repo,
    model::{Commit, Fault, Result, ShipMode},
};

pub fn branch(manifest: &Manifest) -> &str {
    manifest.integration.as_deref().unwrap_or("dev")
}

/// The git setting by which ork knows a branch that it made. Git removes it with the branch.
fn mark(branch: &str) -> String {
    format!("branch.{branch}.ork")
}

/// Somebody else's branch of that name is ork's to use only if the manifest names it.
pub fn require_own(repo: &Repo, manifest: &Manifest) -> Result<()> {
    let branch = branch(manifest);
    if manifest.integration.is_some() || repo.settings()?.get(&mark(branch)).is_some() {
        return Ok(());
    }
    Err(Fault::config(format!("there is a branch {branch} that ork did not make, so it leaves that alone"))
        .next(format!(
            "put `integration: {branch}` in orkastery.yaml to use it, or name another branch there"
        )))
}

/// Whether the branch takes work only through CI or a pull request, which a vision's tasks do not wait for.
pub fn is_guarded(repo: &Repo, manifest: &Manifest, branch: &str) -> bool {
    let is_base =
        || manifest.base.clone().or_else(|| repo.default_branch().ok()).is_none_or(|base| base == branch);
    (manifest.ci.require.is_some() || manifest.ship == Some(ShipMode::Pr)) && is_base()
}

/// What makes the branch ready for new work.
pub struct Move {
    pub branch: String,
    /// Nothing, where the branch has yet to be made.
    from: Option<Commit>,
    pub to: Commit,
}

impl Move {
    /// To the base's tip if that loses nothing, and else nowhere. It only looks, so all refusals can come first.
    pub fn toward(repo: &Repo, manifest: &Manifest, base: &Commit) -> Result<Self> {
        let branch = branch(manifest);
        let from = repo.tip(branch)?;
        let kept = match (&from, repo.upstream(branch)?) {
            (None, Some(upstream)) => repo.ref_tip(&upstream.tracking_ref())?,
            _ => from.clone(),
        };
        if kept.is_some() {
            require_own(repo, manifest)?;
        }
        let to = match &from {
            Some(tip) if tip != base && repo.contains(base, tip)? && repo.checkout_of(branch)?.is_none() => {
                base
            }
            _ => kept.as_ref().unwrap_or(base),
        };
        Ok(Self { branch: branch.to_owned(), to: to.clone(), from })
    }

    pub fn make(&self, repo: &Repo) -> Result<()> {
        if self.from.is_none() {
            repo.git(["config", &mark(&self.branch), "true"]).run()?;
        }
        if self.from.as_ref() != Some(&self.to) {
            repo.move_branch(&self.branch, self.from.as_ref(), &self.to)?;
        }
        Ok(())
    }
}
