//! The tests against outside programs. `tests/outside/run` installs those and runs these.
#![allow(clippy::unwrap_used)]

mod agents;
mod github;
mod lfs;
mod markdownlint;
mod orkmind;
#[path = "../suite/support/mod.rs"]
mod support;
mod toolchains;
#[cfg(feature = "temporal")]
mod workers;

use std::path::PathBuf;

/// A program that `tests/outside/run` has installed.
fn installed(name: &str) -> PathBuf {
    let folder = std::env::var_os("ORK_OUTSIDE_BIN").expect("run these tests through tests/outside/run");
    let program = PathBuf::from(folder).join(name);
    assert!(program.exists(), "{} is missing: run tests/outside/run", program.display());
    program
}
