//! Gives each tree a block of ports that no other tree of this user has.

use std::{
    fs,
    net::{Ipv4Addr, TcpListener},
    os::unix::{ffi::OsStrExt, fs::symlink},
    path::Path,
};

use sha2::{Digest, Sha256};

use super::lock::Lock;
use crate::{
    engine::Context,
    model::{Doing, Fault, Reason, Result},
};

const BLOCK: u16 = 10;

/// Above the usual servers, and below the ports that Linux picks for outgoing connections.
const FIRST: u16 = 20_000;
const BLOCKS: u16 = 1_200;

/// The first port of a free block. It is the tree's for as long as `root` exists.
pub fn reserve(ctx: &Context, root: &Path) -> Result<u16> {
    let folder = ctx.project.dirs.state.join("ports");
    let _turn = Lock::take(&folder.join("lock"))?;
    // Starting anywhere keeps the users of one machine apart.
    let digest = Sha256::digest(root.as_os_str().as_bytes());
    let start = u16::from_be_bytes([digest[0], digest[1]]) % BLOCKS;
    for port in (0..BLOCKS).map(|step| FIRST + (start + step) % BLOCKS * BLOCK) {
        let reservation = folder.join(port.to_string());
        let is_anothers = reservation.read_link().is_ok_and(|holder| holder != root && holder.exists());
        if !is_anothers && is_free(port) {
            let _ = fs::remove_file(&reservation);
            return symlink(root, reservation).doing("reserve a block of ports").map(|()| port);
        }
    }
    Err(Fault::new(Reason::SetupFailed, "no block of ports is free")
        .next("free those of old trees: ork worktree gc"))
}

/// Where there is no loopback at all, no port can be in use either.
pub fn is_free(first: u16) -> bool {
    let in_use = |error: std::io::Error| error.kind() == std::io::ErrorKind::AddrInUse;
    !(first..first + BLOCK).any(|port| TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_err_and(in_use))
}
