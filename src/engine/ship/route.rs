//! What shipping a thread would do.

use crate::{
    engine::{Context, integration},
    git::{Repo, Upstream},
    model::{Commit, CommitLine, Result, Route, ShipMode, Standing, Thread},
};

/// The newest are listed, so a commit that the owner has not seen is always among them.
const MOST_LISTED: usize = 200;

/// The remote is taken as it was last seen. The queue looks again before it pushes.
pub fn route(ctx: &Context, thread: &Thread, standing: &Standing) -> Result<Route> {
    let (repo, manifest) = (ctx.repo(), ctx.manifest(thread)?);
    let integrates = thread.integrates() && !integration::is_guarded(repo, &manifest, &thread.target);
    let (mode, check) = (manifest.ship, manifest.ci.require.filter(|_| !integrates));
    let Some(upstream) = repo.upstream(&thread.target)? else {
        return Ok(Route { mode, check, ..Route::default() });
    };
    if integrates {
        // Its siblings build on it, so it lands with no question, and is pushed only where that needs none.
        let local = repo.require_tip(&thread.target)?;
        let pushes = mode == Some(ShipMode::Push) && repo.log(&local, &tips_on(repo, &upstream)?)?.is_empty();
        let mode = Some(if pushes { ShipMode::Push } else { ShipMode::Local });
        return Ok(Route { mode, remote: Some(upstream.remote), ..Route::default() });
    }
    let unpushed = match if thread.forge.wants_pull { Some(ShipMode::Pr) } else { mode.or(standing.ship) } {
        None | Some(ShipMode::Push) => unpushed(repo, thread, &upstream)?,
        Some(mode @ (ShipMode::Pr | ShipMode::Branch)) => {
            let mut lines = unpushed(repo, thread, &upstream)?;
            lines.retain(|line| repo.contains(&thread.head, &line.commit).unwrap_or(true));
            // A branch that is offered to nobody adds only what no other branch has published.
            if mode == ShipMode::Branch && !lines.is_empty() {
                let private =
                    repo.beyond(lines.iter().map(|line| &line.commit), &tips_on(repo, &upstream)?)?;
                lines.retain(|line| private.contains(&line.commit));
            }
            lines
        }
        Some(ShipMode::Local) => Vec::new(),
    };
    Ok(Route { mode, remote: Some(upstream.remote), unpushed, check })
}

/// The owner's commits on the local target, and those that the thread started from, that the remote lacks.
fn unpushed(repo: &Repo, thread: &Thread, upstream: &Upstream) -> Result<Vec<CommitLine>> {
    let local = repo.require_tip(&thread.target)?;
    let on_remote = || tips_on(repo, upstream);
    let seen = match repo.ref_tip(&upstream.tracking_ref())? {
        // A bare clone has never seen its remote, and its whole history would seem to be unpushed.
        None if on_remote()?.is_empty() => repo.remote_tip(upstream).ok().flatten(),
        seen => seen,
    };
    let mut lines = match seen {
        Some(tip) => repo.lines(&local, &[tip])?,
        None => repo.lines(&local, &on_remote()?)?,
    };
    lines.truncate(MOST_LISTED);
    let start = &thread.charter.start;
    if !thread.charter.adopted && !thread.is_merge() && !repo.contains(&local, start)? {
        let hidden = [on_remote()?, vec![local]].concat();
        lines.extend(repo.lines(start, &hidden)?.into_iter().take(MOST_LISTED));
    }
    Ok(lines)
}

/// Every branch of the remote, as it was last seen.
fn tips_on(repo: &Repo, upstream: &Upstream) -> Result<Vec<Commit>> {
    let refs = repo.refs(&format!("refs/remotes/{}/", upstream.remote))?;
    Ok(refs.into_iter().map(|(_, tip)| tip).collect())
}
