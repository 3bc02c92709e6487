//! Tells whether a command was typed by a coding agent and not by a person.
//!
//! It catches an agent that simply tries, not one that hides. Only an agent of the same user counts: one
//! whose settings folder, where the key lies, is the command's own. So an agent can still run tests that
//! use ork in a throw-away home.

use std::{
    iter,
    path::{Path, PathBuf},
};

use crate::process::{Env, procfs, real_path};

type Mark = (&'static str, &'static str);

const STEP_MARK: &str = "ORK_PHASE";

/// Variables that agents set for their commands alone.
const COMMAND_MARKS: &[Mark] = &[
    (STEP_MARK, "one of ork's agents"),
    ("CLAUDE_CODE_CHILD_SESSION", "Claude Code"),
    ("CODEX_THREAD_ID", "Codex"),
    ("CODEX_SANDBOX", "Codex"),
    ("CURSOR_AGENT", "Cursor"),
    ("HERMES_SESSION_ID", "Hermes"),
    ("OPENCLAW_SHELL", "OpenClaw"),
];

/// Variables that their MCP servers may get as well.
const CHILD_MARKS: &[Mark] = &[
    ("CLAUDECODE", "Claude Code"),
    ("CLAUDE_CODE_SESSION_ID", "Claude Code"),
    ("GEMINI_CLI", "Gemini CLI"),
    ("OPENCODE", "opencode"),
    ("AI_AGENT", "a coding agent"),
];

const PROGRAMS: [(&str, &str); 8] = [
    ("aider", "Aider"),
    ("claude", "Claude Code"),
    ("codex", "Codex"),
    ("cursor-agent", "Cursor"),
    ("gemini", "Gemini CLI"),
    ("hermes", "Hermes"),
    ("openclaw", "OpenClaw"),
    ("opencode", "opencode"),
];

struct Ancestor {
    arguments: Vec<String>,
    env: Env,
}

/// The name of the coding agent in whose shell this process runs, as far as can be told.
pub fn inside_agent(env: &Env) -> Option<&'static str> {
    judge(env, &ancestors(), &[COMMAND_MARKS, CHILD_MARKS].concat())
}

/// Like `inside_agent`, but a server that the agent's program itself started does not count: there the
/// program holds the other end, and not its model.
pub fn inside_command(env: &Env) -> Option<&'static str> {
    judge_server(env, &ancestors())
}

/// Whether this process serves an agent that ork runs. Some agents hand their servers no variables.
pub fn inside_step(env: &Env) -> bool {
    let is_step = |other: &Env| other.get(STEP_MARK).is_some() && settings_home(other) == settings_home(env);
    is_step(env) || ancestors().iter().any(|ancestor| is_step(&ancestor.env))
}

/// They begin with the parent.
fn ancestors() -> Vec<Ancestor> {
    let parent = std::os::unix::process::parent_id();
    let pids = iter::successors(Some(parent), |&pid| Some(procfs::stat(pid)?.parent));
    pids.filter_map(|pid| {
        Some(Ancestor { arguments: procfs::arguments(pid)?, env: procfs::environment(pid)? })
    })
    .collect()
}

fn judge_server(env: &Env, ancestors: &[Ancestor]) -> Option<&'static str> {
    // A program may be a launcher and its child.
    let host = ancestors.first().and_then(Ancestor::agent);
    let own = ancestors.iter().take_while(|ancestor| host.is_some() && ancestor.agent() == host).count();
    by_mark(env, ancestors, COMMAND_MARKS).or_else(|| judge(env, &ancestors[own..], &[]))
}

fn judge(env: &Env, ancestors: &[Ancestor], known: &[Mark]) -> Option<&'static str> {
    let mut same_user =
        ancestors.iter().filter(|ancestor| settings_home(&ancestor.env) == settings_home(env));
    by_mark(env, ancestors, known).or_else(|| same_user.find_map(Ancestor::agent))
}

fn by_mark(env: &Env, ancestors: &[Ancestor], known: &[Mark]) -> Option<&'static str> {
    let marks = |env: &Env| -> Vec<_> {
        known
            .iter()
            .map(|(name, _)| env.get(name).filter(|value| !value.is_empty()).map(str::to_owned))
            .collect()
    };
    let own_marks = marks(env);
    // Marks are handed down, so they speak of the first process that had them.
    let first_marked = ancestors.iter().take_while(|ancestor| marks(&ancestor.env) == own_marks).last();
    let agent = own_marks.iter().position(Option::is_some).map(|index| known[index].1);
    agent.filter(|_| first_marked.is_none_or(|first| settings_home(&first.env) == settings_home(env)))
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
    fn family(ancestors: &[&str]) -> Vec<Ancestor> {
        let ancestors = ancestors.iter().map(|ancestor| {
            let (line, variables) = ancestor.split_once(" | ").unwrap();
            Ancestor { arguments: line.split(' ').map(str::to_owned).collect(), env: env(variables) }
        });
        ancestors.collect()
    }

    fn verdict(own: &str, ancestors: &[&str]) -> Option<&'static str> {
        judge(&env(own), &family(ancestors), &[COMMAND_MARKS, CHILD_MARKS].concat())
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

    #[test]
    fn a_server_counts_only_where_a_command_of_the_agent_started_it() {
        let verdict = |own, ancestors| judge_server(&env(own), &family(ancestors));
        assert_eq!(verdict("HOME=/me CLAUDECODE=1", &AGENT[1..]), None);
        assert_eq!(verdict("HOME=/me", &["/lib/codex | HOME=/me", "node /bin/codex.js | HOME=/me"]), None);
        assert_eq!(verdict("HOME=/me", &AGENT), Some("Claude Code"));
        assert_eq!(verdict("HOME=/me CODEX_THREAD_ID=7", &["/lib/codex | HOME=/me"]), Some("Codex"));
        assert_eq!(verdict("HOME=/me", &["/lib/codex | HOME=/me", AGENT[0], AGENT[1]]), Some("Claude Code"));
    }
}
