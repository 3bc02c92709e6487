//! The `ork` binary.

fn main() -> std::process::ExitCode {
    ork::process::run_helper().or_else(ork::runtime::run_helper).unwrap_or_else(ork::cli::main)
}
