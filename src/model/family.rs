//! Threads that wait for one another.

use std::collections::{BTreeMap, VecDeque};

use super::*;

impl Thread {
    /// Whether that thread must land before this one goes on.
    pub fn waits_for(&self, other: &Thread) -> bool {
        let is_excused = other.drive == Drive::Dropped && self.excused.contains(&other.id);
        self.after.contains(&other.id) && !other.is_delivered() && !is_excused
    }
}

/// Whether nothing happens in a thread until a person acts, provided that this holds for all of `followed` too.
pub fn rests(thread: &Thread, followed: &[&Thread], standing: &Standing, now: Time) -> bool {
    match (next(thread, standing, now), &thread.hold) {
        (Need::Rest, _) => true,
        (Need::Work(_), Some(Hold::Behind { thread: ahead })) => {
            let mut open =
                followed.iter().filter(|other| !other.is_delivered() && other.drive != Drive::Dropped);
            open.any(|other| other.name() == ahead || thread.waits_for(other))
        }
        _ => false,
    }
}

/// The shortest way from `start` back to it, with `start` at both ends.
pub fn cycle_through<T: Ord + Clone>(start: &T, mut needs: impl FnMut(&T) -> Vec<T>) -> Option<Vec<T>> {
    let (mut reached_from, mut queue) = (BTreeMap::new(), VecDeque::from([start.clone()]));
    while let Some(here) = queue.pop_front() {
        for needed in needs(&here) {
            if needed == *start {
                let back = std::iter::successors(Some(here), |one| reached_from.get(one).cloned());
                let mut cycle: Vec<_> = [needed].into_iter().chain(back).collect();
                cycle.reverse();
                return Some(cycle);
            }
            reached_from.entry(needed.clone()).or_insert_with(|| {
                queue.push_back(needed);
                here.clone()
            });
        }
    }
    None
}
