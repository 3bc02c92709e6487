//! The script to which Claude hands each command, hook and MCP server that it starts.
//!
//! The script confines them and gives them the workspace's environment, so that Claude itself never has
//! a variable that the repository chose. Only the user's own MCP servers pass through untouched.

use std::{
    ffi::{OsStr, OsString},
    fs::File,
    io::{self, Write},
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
};

use crate::{
    model::{Doing, Fault, Reason, Result},
    process::{Env, Sandbox},
    runtime::Turn,
};

pub const SHELL_PREFIX: &str = "CLAUDE_CODE_SHELL_PREFIX";
/// Marks an MCP server as the repository's.
pub const REPO_SERVER: &str = "ORK_REPO_SERVER";
const LOGINS: [&str; 3] = ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"];

/// Writes the script, and returns the variables that make Claude use it.
/// `own` is Claude's environment, and `wanted` that of its commands.
pub fn write(
    turn: &Turn,
    sandbox: Option<&Sandbox>,
    own: &Env,
    wanted: &Env,
) -> Result<Vec<(&'static str, PathBuf)>> {
    // For a command Claude splits the prefix at its last ` -`, which a folder's name may hold, and for a
    // server it does not. With ` --` at the end and a script under both names, either way works.
    let [shim, prefix, confine, path_file] =
        ["shell", "shell --", "confine", "path"].map(|name| turn.scratch.join(name));
    let shell = shell_of(own)?;
    let mut words: Vec<OsString> = Vec::new();
    let mut wanted = wanted.clone();
    if let Some(sandbox) = sandbox {
        turn.keeper.write_shim(&confine, sandbox, &[] as &[&str])?;
        words.push(confine.into());
        wanted.remove_if(|name| LOGINS.contains(&name));
    }
    words.extend(env_command(own, &wanted));
    words.push(shell.clone().into());

    let saving = "write the shim for Claude's commands";
    let script = script(turn.workspace, &shell, &words).doing(saving)?;
    save(&shim, &script).and_then(|()| save(&prefix, &script)).doing(saving)?;
    let mut variables = vec![(SHELL_PREFIX, prefix), ("CLAUDE_CODE_SHELL", shell)];
    // Each command leaves a note there of the folder in which it ended.
    variables.extend(wanted.path("TMPDIR").map(|tmp| ("CLAUDE_CODE_TMPDIR", tmp.to_owned())));
    if let Some(path) = wanted.get_os("PATH").filter(|&path| Some(path) != own.get_os("PATH")) {
        // Each command first restores Claude's own PATH, and then reads this file.
        quoted([path]).and_then(|path| save(&path_file, &format!("export PATH={path}\n"))).doing(saving)?;
        variables.push(("CLAUDE_ENV_FILE", path_file));
    }
    Ok(variables)
}

/// Only hooks and servers have a project folder, and Claude starts them in that of its copied settings.
/// The user's servers are known by three marks together: if a later Claude changes one, they are confined.
fn script(workspace: &Path, shell: &Path, confined_shell: &[OsString]) -> io::Result<String> {
    let (workspace, shell, confined_shell) =
        (quoted([workspace])?, quoted([shell])?, quoted(confined_shell)?);
    Ok(format!(
        r#"#!/bin/sh
for command; do :; done
if [ -n "$CLAUDE_PROJECT_DIR" ]; then
    export CLAUDE_PROJECT_DIR={workspace}
    cd "$CLAUDE_PROJECT_DIR" || exit
    case "$AI_AGENT,$CLAUDE_CODE_CHILD_SESSION,${REPO_SERVER}" in
        *_harness,,) exec {shell} -c "$command" ;;
    esac
fi
exec {confined_shell} -c "$command"
"#
    ))
}

/// The `env` command that turns one environment into the other. Values that they share are not written.
fn env_command(from: &Env, to: &Env) -> Vec<OsString> {
    // The shell keeps PWD right by itself, and a command need not start at the root.
    let differs = |name: &OsStr| {
        name != "PWD" && name.to_str().is_some_and(|name| from.get_os(name) != to.get_os(name))
    };
    let mut words = vec!["/usr/bin/env".into()];
    for (name, _) in from.iter().filter(|(name, _)| differs(name)) {
        words.extend(["-u".into(), name.to_owned()]);
    }
    words.push("--".into());
    words.extend(
        to.iter().filter(|(name, _)| differs(name)).map(|(name, value)| [name, value].join(OsStr::new("="))),
    );
    words
}

/// Claude writes its commands for the user's shell, if that is bash or zsh.
fn shell_of(env: &Env) -> Result<PathBuf> {
    let is_known = |shell: &&Path| shell.ends_with("bash") || shell.ends_with("zsh");
    let chosen =
        ["CLAUDE_CODE_SHELL", "SHELL"].into_iter().filter_map(|name| env.path(name)).filter(is_known);
    chosen.chain(["bash", "zsh"].map(Path::new)).find_map(|shell| env.which(shell)).ok_or_else(|| {
        Fault::new(Reason::RuntimeUnavailable, "Claude Code needs bash or zsh, and neither is on PATH")
            .next("install bash")
    })
}

fn quoted(words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> io::Result<String> {
    let words: Vec<String> = words.into_iter().map(|word| word.as_ref().to_string_lossy().into()).collect();
    shlex::try_join(words.iter().map(String::as_str)).map_err(io::Error::other)
}

fn save(path: &Path, script: &str) -> io::Result<()> {
    File::options()
        .write(true)
        .create(true)
        .truncate(true)
        .mode(0o700)
        .open(path)?
        .write_all(script.as_bytes())
}
