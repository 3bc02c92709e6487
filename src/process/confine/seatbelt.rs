//! Confinement on macOS, through `sandbox-exec`. The profile's text is tested; it has not run on a Mac.

use std::path::PathBuf;

use crate::process::Sandbox;

#[cfg(not(target_os = "linux"))]
const PROGRAM: &str = "/usr/bin/sandbox-exec";

#[cfg(not(target_os = "linux"))]
pub fn support() -> super::Support {
    let present = std::path::Path::new(PROGRAM).exists();
    super::Support {
        mechanism: present.then(|| "sandbox-exec (untested)".into()),
        gaps: vec!["leave a daemon running after its step"],
    }
}

#[cfg(not(target_os = "linux"))]
pub fn enter(sandbox: &Sandbox, program: &std::ffi::OsStr) -> crate::model::Result<std::process::Command> {
    let mut command = std::process::Command::new(PROGRAM);
    command.arg("-p").arg(profile(sandbox)).arg("--").arg(program);
    Ok(command)
}

/// Of the rules that match an operation, the last one wins.
const BASE: &str = r#"(version 1)
(allow default)
(deny file-write*)
(allow file-write* (literal "/dev/null" "/dev/zero" "/dev/tty" "/dev/ptmx" "/dev/dtracehelper"))
(allow file-write* (subpath "/dev/fd") (regex #"^/dev/ttys[0-9]+$"))
(deny signal)
(allow signal (target same-sandbox))
(deny appleevent-send lsopen job-creation)
(deny network-outbound (remote unix-socket))
(allow network-outbound (literal "/private/var/run/mDNSResponder"))
"#;

fn profile(sandbox: &Sandbox) -> String {
    let mut profile = BASE.to_owned();
    let mut rule = |verdict: &str, paths: &[PathBuf]| {
        for path in paths {
            let path = path.to_string_lossy().replace('\\', r"\\").replace('"', "\\\"");
            profile += &format!("({verdict} (subpath \"{path}\"))\n");
        }
    };
    rule("deny file-read-data", &sandbox.hidden);
    rule("allow file-read-data", &sandbox.readable);
    rule("allow file-read-data file-write* network-outbound", &sandbox.writable);
    if !sandbox.network {
        profile += "(deny network-outbound (remote ip))\n(deny network-bind (local ip))\n";
    }
    profile
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn grants_follow_denials_and_paths_stay_text() {
        let sandbox = Sandbox {
            writable: vec![r#"/w/a")(allow default)\"#.into()],
            hidden: vec!["/h".into()],
            readable: vec!["/h/open".into()],
            network: false,
            ..Sandbox::default()
        };
        insta::assert_snapshot!(profile(&sandbox).strip_prefix(BASE).unwrap(), @r#"
        (deny file-read-data (subpath "/h"))
        (allow file-read-data (subpath "/h/open"))
        (allow file-read-data file-write* network-outbound (subpath "/w/a\")(allow default)\\"))
        (deny network-outbound (remote ip))
        (deny network-bind (local ip))
        "#);
    }
}
