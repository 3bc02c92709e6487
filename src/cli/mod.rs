//! The command line: translates arguments into commands, and outcomes into text or JSON.

pub fn main() -> std::process::ExitCode {
    std::process::ExitCode::FAILURE
}
