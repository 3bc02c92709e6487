//! Confinement on Linux.
//!
//! Landlock can only allow. A path is hidden by allowing everything beside it, and beside each of its
//! ancestors, so a file that later appears in one of those ancestors is unreadable too.

use std::{
    collections::HashMap,
    ffi::OsStr,
    path::{Path, PathBuf},
    process::Command,
};

use landlock::{
    ABI, Access, AccessFs, AccessNet, BitFlags, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetError,
    RulesetStatus, Scope, path_beneath_rules,
};

use super::{Support, unavailable};
use crate::{
    model::Result,
    process::{Sandbox, sys},
};

const NEWEST: ABI = ABI::V10;

/// Version 1 forbids every rename between folders, which no build survives.
const OLDEST_VERSION: u32 = 2;

const DEVICES: [&str; 7] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/ptmx", "/dev/pts", "/dev/shm"];

/// The sockets through which the C library looks up hosts and users.
const NAME_SERVICES: [&str; 4] =
    ["/run/systemd/resolve", "/run/systemd/userdb", "/run/nscd", "/var/lib/sss/pipes/nss"];

/// What root needs to build and test: `CHOWN`, `DAC_OVERRIDE`, `FOWNER`, `FSETID`, `KILL`, `SETGID`, `SETUID` and
/// `NET_BIND_SERVICE`. Some of the others would let it read the environment of any process.
const ROOTS_CAPABILITIES: u32 = 0b100_1111_1011;

/// What stays open before each version.
const GAPS: [(u32, &str); 5] = [
    (3, "truncate files outside its tree"),
    (4, "use TCP when the network is closed"),
    (6, "signal your other processes, and connect to abstract Unix sockets"),
    (9, "connect to your Unix sockets, such as those of tmux, Docker and ssh-agent"),
    (10, "use UDP when the network is closed"),
];

pub fn support() -> Support {
    let version = sys::landlock_version();
    Support {
        mechanism: (version >= OLDEST_VERSION).then(|| format!("Landlock {version}")),
        gaps: GAPS.iter().filter(|(closed_in, _)| version < *closed_in).map(|(_, gap)| *gap).collect(),
    }
}

pub fn enter(sandbox: &Sandbox, program: &OsStr) -> Result<Command> {
    sys::keep_only_capabilities(ROOTS_CAPABILITIES).map_err(unavailable)?;
    match restrict(sandbox).map_err(unavailable)? {
        RulesetStatus::NotEnforced => Err(unavailable("the kernel ignored the rules")),
        _ => Ok(Command::new(program)),
    }
}

fn restrict(sandbox: &Sandbox) -> Result<RulesetStatus, RulesetError> {
    let read = AccessFs::from_read(NEWEST);
    let write = AccessFs::from_all(NEWEST) & !(AccessFs::MakeChar | AccessFs::MakeBlock);
    let mut ruleset =
        Ruleset::default().handle_access(AccessFs::from_all(NEWEST))?.scope(Scope::from_all(NEWEST))?;
    if !sandbox.network {
        ruleset = ruleset.handle_access(AccessNet::from_all(NEWEST))?;
    }
    let mut visible = sandbox.readable.clone();
    let hidden: Vec<&Path> =
        sandbox.hidden.iter().map(|path| path.strip_prefix("/").unwrap_or(path)).collect();
    collect_visible(Path::new("/"), &hidden, &mut visible);
    let devices = DEVICES.iter().filter(|device| !sandbox.hidden.iter().any(|path| path.starts_with(device)));
    let rules = ruleset
        .create()?
        // Many tools list each folder above their own, so names stay visible everywhere.
        .add_rules(path_beneath_rules(["/"], BitFlags::from(AccessFs::ReadDir)))?
        .add_rules(path_beneath_rules(visible, read))?
        .add_rules(path_beneath_rules(devices, write & !AccessFs::ResolveUnix))?
        .add_rules(path_beneath_rules(NAME_SERVICES, BitFlags::from(AccessFs::ResolveUnix)))?
        .add_rules(path_beneath_rules(&sandbox.writable, write))?;
    Ok(rules.restrict_self()?.ruleset)
}

/// Adds the fewest paths that cover all of `folder` except `hidden`, which are relative to it.
fn collect_visible(folder: &Path, hidden: &[&Path], visible: &mut Vec<PathBuf>) {
    let mut below: HashMap<&OsStr, Vec<&Path>> = HashMap::new();
    for path in hidden {
        let mut parts = path.iter();
        let Some(first) = parts.next() else { return };
        below.entry(first).or_default().push(parts.as_path());
    }
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        match below.get(entry.file_name().as_os_str()) {
            Some(hidden) => collect_visible(&entry.path(), hidden, visible),
            // A rule on a link would open its target, which is judged where it really is.
            None if entry.file_type().is_ok_and(|kind| !kind.is_symlink()) => visible.push(entry.path()),
            None => {}
        }
    }
}
