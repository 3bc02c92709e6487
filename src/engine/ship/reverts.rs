//! Finds the landed threads that the target branch later undid.

use std::collections::{BTreeMap, HashMap};

use crate::{
    git::{LogEntry, Repo},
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
        let mut undone_by = HashMap::new();
        for tip in repo.target_tips(target)? {
            let log = repo.log(&tip, std::slice::from_ref(oldest.1))?;
            undone_by.extend(
                log.iter().flat_map(|entry| undoes(entry).map(|undone| (undone, entry.commit.clone()))),
            );
        }
        for (_, commit, thread) in landed {
            let revert =
                [commit, &thread.head].into_iter().find_map(|commit| standing_revert(&undone_by, commit));
            found.extend(revert.map(|revert| (thread.id.clone(), revert.clone())));
        }
    }
    Ok(found)
}

fn undoes(entry: &LogEntry) -> impl Iterator<Item = Commit> {
    let id = |rest: &str| Commit::new(rest.chars().take_while(char::is_ascii_hexdigit).collect::<String>());
    entry.message.split("This reverts commit ").skip(1).map(id)
}

fn standing_revert<'a>(undone_by: &'a HashMap<Commit, Commit>, commit: &Commit) -> Option<&'a Commit> {
    undone_by.get(commit).filter(|revert| standing_revert(undone_by, revert).is_none())
}
