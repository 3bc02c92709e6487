//! Lays out a release build for Linux so that little of it is resident while ork idles.
//!
//! Each option is used only if this machine's linker takes it: mold and gold read no `INSERT`, and glibc before
//! 2.36 loads no packed relocations.

use std::{env, fs, path::PathBuf, process::Command};

const ORDER: &str = "link/order.ld";

fn main() {
    println!("cargo::rerun-if-changed={ORDER}");
    let is_native_linux = var("CARGO_CFG_TARGET_OS") == "linux" && var("TARGET") == var("HOST");
    if var("PROFILE") != "release" || !is_native_linux {
        return;
    }
    let order = format!("-T{}/{ORDER}", var("CARGO_MANIFEST_DIR"));
    for option in ["-Wl,-z,pack-relative-relocs", &order].into_iter().filter(|option| works(option)) {
        println!("cargo::rustc-link-arg-bins={option}");
    }
}

fn var(name: &str) -> String {
    env::var(name).unwrap_or_default()
}

/// Whether a program that is linked as ork will be, and with this option, runs.
fn works(option: &str) -> bool {
    let program = PathBuf::from(var("OUT_DIR")).join("probe");
    let source = program.with_extension("rs");
    let mut rustc = Command::new(var("RUSTC"));
    rustc.arg(&source).arg("-o").arg(&program).arg(format!("-Clink-arg={option}"));
    rustc.args(var("CARGO_ENCODED_RUSTFLAGS").split('\x1f').filter(|flag| !flag.is_empty()));
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    let succeeds = |command: &mut Command| command.output().is_ok_and(|output| output.status.success());
    fs::write(&source, "fn main() {}").is_ok()
        && succeeds(&mut rustc)
        && succeeds(&mut Command::new(&program))
}
