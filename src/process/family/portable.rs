//! Without a subreaper, a family is what `ps` shows below the keeper or in its process group.
//! A daemon that has left both is lost. This has not run on a Mac.

use std::process::Command;

use rustix::process::{Pid, Signal, getpid, kill_process};

pub fn found(_scope: u32) -> std::io::Result<()> {
    Ok(())
}

pub fn survivors() -> Vec<String> {
    members().into_iter().map(|(_, name)| name).collect()
}

pub fn kill_children() -> bool {
    members().into_iter().filter(|&(pid, _)| kill_process(pid, Signal::KILL).is_ok()).count() > 0
}

pub fn sweep(_scope: u32) -> usize {
    0
}

fn members() -> Vec<(Pid, String)> {
    let Ok(listing) = Command::new("/bin/ps").args(["-axo", "pid=,ppid=,pgid=,ucomm="]).output() else {
        return Vec::new();
    };
    let listing = String::from_utf8_lossy(&listing.stdout);
    let rows: Vec<([Pid; 3], &str)> = listing
        .lines()
        .filter_map(|line| {
            let mut fields = line.split_whitespace();
            let mut id = || Pid::from_raw(fields.next()?.parse().ok()?);
            Some(([id()?, id()?, id()?], fields.next().filter(|&name| name != "ps")?))
        })
        .collect();
    let mut family = vec![(getpid(), String::new())];
    while let Some(([pid, ..], name)) = rows.iter().find(|([pid, parent, group], _)| {
        let known = |id: &Pid| family.iter().any(|(member, _)| member == id);
        !known(pid) && (known(parent) || *group == getpid())
    }) {
        family.push((*pid, (*name).to_owned()));
    }
    family.split_off(1)
}
