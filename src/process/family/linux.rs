//! On Linux a keeper adopts every orphan below it, and marks its family in case it is killed itself.
//!
//! The mark is the soft limit on file locks, which the kernel ignores. Unlike a variable, it survives
//! `env -i` and programs that overwrite their environment. It holds the project's scope and the keeper's id.

use std::{fs, time::Duration};

use rustix::process::{
    Pid, Resource, Rlimit, Signal, getpid, getrlimit, kill_process, set_child_subreaper, setrlimit,
    test_kill_process,
};

use crate::process::{
    procfs::{self, Stat},
    sys,
};

/// Makes this process the keeper of all that it starts.
pub fn found(scope: u32) -> std::io::Result<()> {
    set_child_subreaper(Some(getpid()))?;
    let mark = u64::from(scope) << 32 | u64::from(std::process::id());
    // Both are extras, for a keeper that is itself killed. Under its own name `pkill ork` spares it.
    let _ = setrlimit(Resource::Locks, Rlimit { current: Some(mark), ..getrlimit(Resource::Locks) });
    let _ = fs::write("/proc/self/comm", "keeper");
    Ok(())
}

/// The names of the children of this keeper.
pub fn survivors() -> Vec<String> {
    children().into_iter().filter_map(status).map(|status| status.name).collect()
}

/// Kills the children of this keeper, whose own children it thereby adopts.
/// Returns whether any could be signalled, which one that runs as another user cannot.
pub fn kill_children() -> bool {
    children().into_iter().filter(|&child| kill_process(child, Signal::KILL).is_ok()).count() > 0
}

/// Kills the processes of this scope whose keeper is gone, and returns how many there were.
pub fn sweep(scope: u32) -> usize {
    let mut killed = std::collections::HashSet::new();
    // One that forks while it is being killed is caught by the next pass.
    for _ in 0..1000 {
        let orphans: Vec<Pid> = processes().filter(|&pid| is_orphan(pid, scope)).collect();
        let signalled: Vec<Pid> =
            orphans.into_iter().filter(|&pid| kill_process(pid, Signal::KILL).is_ok()).collect();
        if signalled.is_empty() {
            break;
        }
        killed.extend(signalled);
        std::thread::sleep(Duration::from_millis(1));
    }
    killed.len()
}

fn is_orphan(pid: Pid, scope: u32) -> bool {
    let Some(own) = mark(pid).filter(|mark| mark >> 32 == u64::from(scope)) else { return false };
    let is_live = |pid| status(pid).is_some_and(|status| !status.has_ended);
    let keeper = i32::try_from(own & u64::from(u32::MAX)).ok().and_then(Pid::from_raw);
    is_live(pid) && !keeper.is_some_and(|keeper| mark(keeper) == Some(own) && is_live(keeper))
}

/// Each new pool asks this of every process, so the slow file is read only for one that changed its ids, as
/// `ssh-agent` does, and that can still be killed.
fn mark(pid: Pid) -> Option<u64> {
    sys::lock_limit(pid).or_else(|| {
        test_kill_process(pid).ok()?;
        let limits = fs::read_to_string(format!("/proc/{}/limits", pid.as_raw_nonzero())).ok()?;
        limits.split_once("Max file locks")?.1.split_whitespace().next()?.parse().ok()
    })
}

fn children() -> Vec<Pid> {
    let own = std::process::id();
    processes().filter(|&pid| status(pid).is_some_and(|status| status.parent == own)).collect()
}

fn processes() -> impl Iterator<Item = Pid> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?))
}

fn status(pid: Pid) -> Option<Stat> {
    procfs::stat(pid.as_raw_nonzero().get().unsigned_abs())
}
