//! Real toolchains, confined, on projects with real dependencies.

mod postgres;
mod reuse;
#[path = "../../suite/verification/runners.rs"]
mod runners;
mod verdicts;
#[allow(dead_code)]
#[path = "../../suite/trees/yard.rs"]
mod yard;

use std::path::Path;

use ork::process::{self, Env};

use self::yard::{Yard, attempt, run};
use crate::{
    installed,
    support::{ORK, Output},
};

/// Runs the script in an empty repository, and commits the result with what `ork init` writes.
fn project(script: &str) -> Yard {
    let (mut yard, callers) = (Yard::empty("home"), Env::current());
    let bin = installed("uv").with_file_name("");
    // Of the caller's environment, only what finds the programs and trusts the registries.
    yard.env.set("PATH", format!("{}:{}", bin.display(), callers.get("PATH").unwrap()));
    for name in ["SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS"] {
        callers.get(name).map(|value| yard.env.set(name, value));
    }
    for (name, usual) in [("RUSTUP_HOME", ".rustup"), ("PYENV_ROOT", ".pyenv")] {
        let usual = callers.path("HOME").unwrap().join(usual);
        yard.env.set(name, callers.path(name).map_or(usual, Path::to_owned));
    }
    let go_proxy = bin.parent().unwrap().join("goproxy");
    if go_proxy.exists() {
        yard.env.set("GOPROXY", format!("file://{}", go_proxy.display())).set("GOSUMDB", "off");
    }
    yard.sh(&format!("{script}\nsave"));
    ork(&yard, &["init"]).ok();
    yard.sh("git add -A; git commit -qm 'ork init' --allow-empty");
    assert!(yard.ctx().settings.confinement.enabled, "these tests need a sandbox");
    yard
}

fn ork(yard: &Yard, args: &[&str]) -> Output {
    Output::of(process::command(ORK, &yard.env).args(args).current_dir(yard.home.join("repo")), "")
}
