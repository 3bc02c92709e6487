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
fn mark(manifest: &Manifest) -> String {
    format!("branch.{}.ork", branch(manifest))
}

/// Somebody else's branch of that name is ork's to use only if the manifest names it.
pub fn require_own(repo: &Repo, manifest: &Manifest) -> Result<()> {
    let branch = branch(manifest);
    if manifest.integration.is_some() || repo.settings()?.get(&mark(manifest)).is_some() {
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

/// Makes the branch at the base's tip, or moves it there if that loses nothing.
pub fn make_ready(repo: &Repo, manifest: &Manifest, base: &Commit) -> Result<()> {
    let branch = branch(manifest);
    let Some(tip) = repo.tip(branch)? else {
        let elsewhere = repo.upstream(branch)?.map(|upstream| repo.ref_tip(&upstream.tracking_ref()));
        let theirs = elsewhere.transpose()?.flatten();
        theirs.iter().try_for_each(|_| require_own(repo, manifest))?;
        repo.git(["config", &mark(manifest), "true"]).run()?;
        return repo.move_branch(branch, None, theirs.as_ref().unwrap_or(base));
    };
    require_own(repo, manifest)?;
    if tip != *base && repo.contains(base, &tip)? && repo.checkout_of(branch)?.is_none() {
        repo.move_branch(branch, Some(&tip), base)?;
    }
    Ok(())
}
