//! What Linux tells of other processes. Elsewhere each answer is `None`.

use std::{ffi::OsStr, fs, os::unix::ffi::OsStrExt};

use super::Env;

pub struct Stat {
    pub name: String,
    pub parent: u32,
    /// In clock ticks since boot. With the id, it names a process for good.
    pub started: String,
    pub has_ended: bool,
}

pub fn stat(pid: u32) -> Option<Stat> {
    let line = fs::read(format!("/proc/{pid}/stat")).ok()?;
    let line = String::from_utf8_lossy(&line);
    // The name comes first, in brackets, and may hold anything.
    let (name, rest) = line.split_once('(')?.1.rsplit_once(')')?;
    let fields: Vec<&str> = rest.split_whitespace().collect();
    Some(Stat {
        name: name.to_owned(),
        parent: fields.get(1)?.parse().ok()?,
        started: (*fields.get(19)?).into(),
        has_ended: matches!(fields[0], "Z" | "X"),
    })
}

pub fn arguments(pid: u32) -> Option<Vec<String>> {
    let words = fs::read(format!("/proc/{pid}/cmdline")).ok()?;
    Some(String::from_utf8_lossy(&words).split('\0').map(str::to_owned).collect())
}

/// The environment with which a process began.
pub fn environment(pid: u32) -> Option<Env> {
    let entries = fs::read(format!("/proc/{pid}/environ")).ok()?;
    let pairs = entries.split(|&byte| byte == 0).filter_map(|entry| {
        let (name, value) = entry.split_at(entry.iter().position(|&byte| byte == b'=')?);
        Some((OsStr::from_bytes(name), OsStr::from_bytes(&value[1..])))
    });
    Some(pairs.collect())
}

/// The name of the space in which this process's ids have meaning, such as `pid:[4026531836]`.
pub fn pid_namespace() -> Option<String> {
    fs::read_link("/proc/self/ns/pid").ok()?.into_os_string().into_string().ok()
}

/// The inodes on which some process holds a `flock`. To try a lock instead could make its owner fail.
pub fn locked_inodes() -> Option<Vec<u64>> {
    let table = fs::read_to_string("/proc/locks").ok()?;
    let inode = |line: &str| line.split_whitespace().nth(5)?.rsplit(':').next()?.parse().ok();
    Some(table.lines().filter(|line| line.contains("FLOCK")).filter_map(inode).collect())
}
