//! Tells whether a command was typed by a coding agent and not by a person.
//!
//! It catches an agent that simply tries, not one that hides. Only an agent of the same user counts: one
//! whose settings folder, where the key lies, is the command's own. So an agent can still run tests that
//! use ork in a throw-away home.

use std::{
    iter,
    path::{Path, PathBuf},
};

use super::procfs;
use crate::process::{Env, real_path};

/// Variables that agents set for their commands.
const MARKS: [(&str, &str); 9] = [
    ("ORK_PHASE", "one of ork's agents"),
    ("CLAUDECODE", "Claude Code"),
    ("CLAUDE_CODE_SESSION_ID", "Claude Code"),
    ("CODEX_THREAD_ID", "Codex"),
    ("CODEX_SANDBOX", "Codex"),
    ("CURSOR_AGENT", "Cursor"),
    ("GEMINI_CLI", "Gemini CLI"),
    ("OPENCODE", "opencode"),
    ("AI_AGENT", "a coding agent"),
];

const PROGRAMS: [(&str, &str); 6] = [
    ("aider", "Aider"),
    ("claude", "Claude Code"),
    ("codex", "Codex"),
    ("cursor-agent", "Cursor"),
    ("gemini", "Gemini CLI"),
    ("opencode", "opencode"),
];

struct Ancestor {
    arguments: Vec<String>,
    env: Env,
}

/// The name of the coding agent in whose shell this process runs, as far as can be told.
pub fn inside_agent(env: &Env) -> Option<&'static str> {
    let parent = std::os::unix::process::parent_id();
    let pids = iter::successors(Some(parent), |&pid| Some(procfs::stat(pid)?.parent));
    let ancestors = pids.filter_map(|pid| {
        Some(Ancestor { arguments: procfs::arguments(pid)?, env: procfs::environment(pid)? })
    });
    judge(env, &ancestors.collect::<Vec<_>>())
}

/// `ancestors` begin with the parent.
fn judge(env: &Env, ancestors: &[Ancestor]) -> Option<&'static str> {
    let is_same_user = |other: &Env| settings_home(other) == settings_home(env);
    let marks =
        |env: &Env| MARKS.map(|(name, _)| env.get(name).filter(|value| !value.is_empty()).map(str::to_owned));
    let own_marks = marks(env);
    // Marks are handed down, so they speak of the first process that had them.
    let first_marked = ancestors.iter().take_while(|ancestor| marks(&ancestor.env) == own_marks).last();
    let by_mark = own_marks.iter().position(Option::is_some).map(|index| MARKS[index].1);
    by_mark
        .filter(|_| first_marked.is_none_or(|first| is_same_user(&first.env)))
        .or_else(|| ancestors.iter().filter(|ancestor| is_same_user(&ancestor.env)).find_map(Ancestor::agent))
}

fn settings_home(env: &Env) -> Option<PathBuf> {
    let folder =
        env.path("XDG_CONFIG_HOME").map(Path::to_owned).or_else(|| Some(env.path("HOME")?.join(".config")));
    folder.map(|folder| real_path(&folder))
}

impl Ancestor {
    fn agent(&self) -> Option<&'static str> {
        let mut stems = self.arguments.iter().map(|word| Path::new(word).file_stem().unwrap_or_default());
        let program = stems.next()?;
        let is_interpreter = ["node", "bun", "python", "python3"].iter().any(|name| program == *name);
        let program = if is_interpreter { stems.next()? } else { program };
        PROGRAMS.iter().find(|(name, _)| program == *name).map(|(_, agent)| *agent)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn env(variables: &str) -> Env {
        variables.split(' ').filter_map(|pair| pair.split_once('=')).collect()
    }

    /// Each ancestor is `command line | variables`.
    fn verdict(own: &str, ancestors: &[&str]) -> Option<&'static str> {
        let ancestors = ancestors.iter().map(|ancestor| {
            let (line, variables) = ancestor.split_once(" | ").unwrap();
            Ancestor { arguments: line.split(' ').map(str::to_owned).collect(), env: env(variables) }
        });
        judge(&env(own), &ancestors.collect::<Vec<_>>())
    }

    const AGENT: [&str; 2] = ["bash | HOME=/me CLAUDECODE=1 AI_AGENT=x", "/opt/claude | HOME=/me"];

    #[test]
    fn an_agent_is_known_by_its_marks_or_as_an_ancestor() {
        assert_eq!(verdict("HOME=/me CLAUDECODE=1", &[]), Some("Claude Code"));
        assert_eq!(verdict("HOME=/me", &AGENT), Some("Claude Code"));
        assert_eq!(verdict("HOME=/other XDG_CONFIG_HOME=/me/.config", &AGENT), Some("Claude Code"));
        assert_eq!(verdict("HOME=/me", &["node /bin/gemini.js | HOME=/me"]), Some("Gemini CLI"));
        assert_eq!(verdict("HOME=/me CLAUDECODE=", &["bash | HOME=/me", "vim claude | HOME=/me"]), None);
    }

    #[test]
    fn an_agent_of_another_home_does_not_count_unless_the_marks_are_the_commands_own() {
        assert_eq!(verdict("HOME=/test", &AGENT), None);
        assert_eq!(verdict("HOME=/test CLAUDECODE=1 AI_AGENT=x", &AGENT), None);
        assert_eq!(verdict("HOME=/test CLAUDECODE=1", &AGENT), Some("Claude Code"));
    }
}
