//! Tells from a failed command's output whether confinement stopped it, and which setting would let it through.

use std::{path::Path, sync::LazyLock};

use regex::Regex;

use super::{Sandbox, real_path};
use crate::model::text;

impl Sandbox {
    /// A sentence that names the setting, if a failed command's output shows that confinement stopped it.
    pub fn explain(&self, output: &str) -> Option<String> {
        static DENIAL: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?i)permission denied|operation not permitted|\bEACCES\b|\bEPERM\b|os error 13")
                .expect("a valid pattern")
        });
        static PATH: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"'(/[^']+)'|"(/[^"]+)"|`(/[^`]+)`|‘(/[^’]+)’|(?: |unix://)(/[^:,(]*[^:,( ])"#)
                .expect("a valid pattern")
        });
        let output = text::plain(output);
        let lines: Vec<&str> = output.lines().collect();
        let denials = || (0..lines.len()).filter(|&at| DENIAL.is_match(lines[at]));
        let paths_in = |line| {
            PATH.captures_iter(line)
                .filter_map(|found| Some(Path::new(found.iter().flatten().nth(1)?.as_str())))
        };
        // cargo names the path a few lines above the cause.
        let blamed = denials().filter_map(|at| {
            let near = &lines[at.saturating_sub(3)..=at];
            let line = near.iter().rev().find(|line| PATH.is_match(line))?;
            Some((paths_in(line).last()?, near.concat().to_lowercase()))
        });
        for (path, said) in blamed {
            let shown = path.display();
            if !self.allows_read(path) {
                return Some(format!("Confinement hides {shown}. To allow it, {}.", setting("read", path)));
            }
            if !self.allows_write(path) {
                let is_folder = ["mkdir", "makedirs", "directory"].iter().any(|word| said.contains(word));
                let (grant, make) = self.grant_for(path, is_folder);
                // The system grants only what exists.
                let word = shlex::try_quote(&grant.to_string_lossy()).unwrap_or_default().into_owned();
                let first = if grant.exists() { String::new() } else { format!("run `{make} {word}` and ") };
                return Some(format!(
                    "Confinement closes {shown}. To allow it, {first}{}.",
                    setting("write", grant)
                ));
            }
        }
        let offline = |at: usize| {
            let near = lines[at.saturating_sub(1)..=at].concat().to_lowercase();
            ["connect", "socket", "bind", "listen"].iter().any(|word| near.contains(word))
        };
        (!self.network && denials().any(offline)).then(|| {
            "Confinement closes the network; to open it, set `confinement.network: true` in your settings.".into()
        })
    }

    /// The narrowest path that lets a tool write `path`, and the command that makes it. Tools replace a file by
    /// renaming another, so a file's folder is granted, unless that holds something of ork's or a credential.
    fn grant_for<'a>(&self, path: &'a Path, is_folder: bool) -> (&'a Path, &'static str) {
        let folder = path.parent().unwrap_or(path);
        let is_file = path.is_file() || !(is_folder || path.exists());
        let mut own = self.hidden.iter().chain(&self.writable);
        let is_wide = own.any(|own| real_path(own).starts_with(real_path(folder)));
        match (is_file, is_wide) {
            // A temporary name is another the next time.
            _ if folder == Path::new("/tmp") && !path.exists() => (folder, "mkdir -p"),
            (true, false) => (folder, "mkdir -p"),
            (true, true) => (path, "touch"),
            (false, _) => (path, "mkdir -p"),
        }
    }
}

fn setting(key: &str, path: &Path) -> String {
    let path = serde_json::json!(path.to_string_lossy());
    format!("add to `confinement.{key}` in your settings: `confinement: {{{key}: [{path}]}}`")
}
