//! Finds the landed threads that the target branch later undid.

use std::collections::BTreeMap;

use crate::{
    git::{Repo, Reverts},
    model::{Commit, Result, Thread, ThreadId},
};

/// The threads that `git revert` has undone, each with the commit that did it. A revert that was itself
/// reverted does not count.
pub fn reverted(repo: &Repo, threads: &[&Thread]) -> Result<Vec<(ThreadId, Commit)>> {
    let mut by_target = BTreeMap::<_, Vec<_>>::new();
    for thread in threads {
        if let Some(landed) = &thread.landed {
            by_target.entry(&thread.target).or_default().push((landed.at, &landed.landing.commit, thread));
        }
    }
    let mut found = Vec::new();
    for (target, mut landed) in by_target {
        if repo.tip(target)?.is_none() {
            continue;
        }
        landed.retain(|(_, commit, _)| repo.has_commit(commit).unwrap_or(false));
        let Some(oldest) = landed.iter().min_by_key(|(at, ..)| *at) else { continue };
        let mut log = Vec::new();
        for tip in repo.target_tips(target)? {
            log.extend(repo.log(&tip, std::slice::from_ref(oldest.1))?);
        }
        let reverts = Reverts::among(&log);
        for (_, commit, thread) in landed {
            let revert = [commit, &thread.head].into_iter().find_map(|commit| reverts.standing(commit));
            found.extend(revert.map(|revert| (thread.id.clone(), revert.clone())));
        }
    }
    Ok(found)
}
