//! The few calls that Rust cannot make safely.
#![allow(unsafe_code)]

use std::{
    io,
    os::{
        fd::{AsFd, BorrowedFd, OwnedFd, RawFd},
        unix::process::CommandExt,
    },
    process::Command,
};

use rustix::io::{FdFlags, fcntl_setfd};

/// Starts the child in a session of its own, out of reach of the terminal and its signals.
pub fn new_session(command: &mut Command) {
    // SAFETY: `setsid` is one system call, and allocates nothing.
    unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
}

/// Lets this child, and no other, inherit a descriptor under its present number.
pub fn hand_down(command: &mut Command, descriptor: impl AsFd + Send + Sync + 'static) {
    // SAFETY: `fcntl` is one system call, and allocates nothing.
    unsafe { command.pre_exec(move || Ok(fcntl_setfd(descriptor.as_fd(), FdFlags::empty())?)) };
}

/// Takes the descriptor that the parent handed down, and keeps it from this process's children.
pub fn inherited(number: RawFd) -> io::Result<OwnedFd> {
    if number < 0 {
        return Err(io::ErrorKind::InvalidInput.into());
    }
    // SAFETY: nothing in this process closes that number, and the calls fail if it is not open.
    let descriptor = unsafe { BorrowedFd::borrow_raw(number) };
    fcntl_setfd(descriptor, FdFlags::CLOEXEC)?;
    descriptor.try_clone_to_owned()
}

/// The version of Landlock that the kernel offers; 0 if it offers none.
#[cfg(target_os = "linux")]
pub fn landlock_version() -> u32 {
    const VERSION_FLAG: libc::c_uint = 1;
    let no_rules = std::ptr::null::<libc::c_void>();
    // SAFETY: with this flag the kernel reads no memory.
    let version = unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, no_rules, 0usize, VERSION_FLAG) };
    version.try_into().unwrap_or(0)
}

/// Another process's soft limit on file locks. The kernel tells it only if that process has just this user's ids.
#[cfg(target_os = "linux")]
pub fn lock_limit(process: rustix::process::Pid) -> Option<u64> {
    let mut limit = libc::rlimit64 { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: with no new limit the call only writes the present one to `limit`.
    let result = unsafe {
        libc::prlimit64(process.as_raw_nonzero().get(), libc::RLIMIT_LOCKS, std::ptr::null(), &raw mut limit)
    };
    (result == 0).then_some(limit.rlim_cur)
}

/// Gives up, for this thread and its children, every capability whose bit is not in `kept`.
#[cfg(target_os = "linux")]
pub fn keep_only_capabilities(kept: u32) -> io::Result<()> {
    const VERSION_3: u32 = 0x2008_0522;
    let mut header = [VERSION_3, 0];
    // The effective, permitted and inheritable sets: their low halves, then their high ones.
    let mut sets = [[0u32; 3]; 2];
    // SAFETY: the arrays have the layout and the size that this version of the two calls reads and writes.
    let failed = unsafe {
        libc::syscall(libc::SYS_capget, header.as_mut_ptr(), sets.as_mut_ptr()) != 0 || {
            sets = [sets[0].map(|set| set & kept), [0; 3]];
            libc::syscall(libc::SYS_capset, header.as_mut_ptr(), sets.as_ptr()) != 0
        }
    };
    if failed { Err(io::Error::last_os_error()) } else { Ok(()) }
}
