//! Spawns, keeps and confines child processes.

/// Runs this process as one of ork's hidden helpers, if its arguments name one.
pub fn run_helper() -> Option<std::process::ExitCode> {
    None
}
