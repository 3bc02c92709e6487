//! Claude's command line, environment and settings, and the shim through which it runs commands.

use std::{
    fs,
    io::{self, Write},
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
    time::Duration,
};

use serde_json::{Value, json};

use super::{find, project};
use crate::{
    model::{Doing, Fault, Reason, Result},
    process::{Env, Launch, Sandbox, real_path},
    runtime::Turn,
};

const SHELL_PREFIX: &str = "CLAUDE_CODE_SHELL_PREFIX";
/// Marks an MCP server as the repository's, which the shim confines.
pub const REPO_SERVER: &str = "ORK_REPO_SERVER";

/// The same in every phase, which keeps the model's prompt cache. Claude searches through Bash, which is
/// confined, so Glob and Grep, which are not, stay out as they do by default.
const TOOLS: &str = "Agent,AskUserQuestion,Bash,Edit,ListMcpResourcesTool,LSP,NotebookEdit,Read,\
    ReadMcpResourceTool,Skill,Task,TodoWrite,ToolSearch,WebFetch,WebSearch,Write";

const SWITCHES: [&str; 5] = [
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY",
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS",
    // They teach it to commit, which is ork's job, and have it run git unconfined in the workspace.
    "CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS",
    "CLAUDE_CODE_NO_MODEL_FALLBACK",
    "CLAUDE_CODE_STARTUP_FAILURE_RESULTS",
];

/// The user's own values win. ork retries too, and with no background a slow command is simply killed.
const DEFAULTS: [(&str, &str); 2] = [("CLAUDE_CODE_MAX_RETRIES", "4"), ("BASH_DEFAULT_TIMEOUT_MS", "600000")];

/// What a Claude session that started ork has left in the environment.
const PARENT_MARKS: [&str; 9] = [
    "AI_AGENT",
    "CLAUDECODE",
    "CLAUDE_CODE_CHILD_",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_MESSAGING_",
    "CLAUDE_CODE_SESSION_",
    "CLAUDE_CODE_SSE_PORT",
    "CLAUDE_PID",
    "CLAUDE_PROJECT_DIR",
];

/// Time for Claude to write out its session once it is told to end.
const GRACE: Duration = Duration::from_secs(2);

pub fn own_env(mut env: Env) -> Env {
    env.remove_if(|name| PARENT_MARKS.iter().any(|mark| name.starts_with(mark)));
    env
}

pub struct Prepared {
    pub launch: Launch,
    settings: Value,
}

pub fn prepare(turn: &Turn, sandbox: Option<&Sandbox>) -> Result<Prepared> {
    let program = find(turn.env)?;
    let config_root = turn.scratch.join("project");
    project::build(&config_root, turn.workspace, turn.extras).doing("copy the project's Claude set-up")?;
    let shell = shell_of(turn.env)?;
    let shim = write_shim(turn, sandbox, &shell)?;

    // Given as settings too, since the `env` of the user's settings beats the environment.
    let mut fixed =
        vec![(SHELL_PREFIX, shim.to_string_lossy()), ("CLAUDE_CODE_SHELL", shell.to_string_lossy())];
    fixed.extend(SWITCHES.map(|name| (name, "1".into())));
    let mut env = own_env(turn.agent_env());
    for (name, value) in &fixed {
        env.set(name, &**value);
    }
    for (name, value) in DEFAULTS {
        if env.get(name).is_none() {
            env.set(name, value);
        }
    }
    let mut settings = json!({"env": Value::from_iter(fixed)});
    let mut allowed = format!("mcp__{},Skill", crate::tools::SERVER);
    if let Some(sandbox) = sandbox {
        // Its own sandbox cannot start inside ork's.
        settings["sandbox"] = json!({"enabled": false});
        settings["permissions"] = json!({"deny": read_rules(sandbox)});
        allowed.push_str(",Bash");
    }

    let settings_file = turn.scratch.join("settings.json");
    fs::write(&settings_file, settings.to_string()).doing("write Claude's settings")?;

    let options = [
        ("input-format", Some("stream-json".to_owned())),
        ("output-format", Some("stream-json".into())),
        ("permission-prompt-tool", Some("stdio".into())),
        ("permission-mode", Some("acceptEdits".into())),
        ("setting-sources", Some("user,project".into())),
        ("project-config-root", Some(config_root.to_string_lossy().into())),
        ("settings", Some(settings_file.to_string_lossy().into())),
        ("tools", Some(TOOLS.into())),
        ("allowedTools", Some(allowed)),
        ("model", turn.choice.model.clone()),
        ("effort", turn.choice.effort.map(|effort| effort.to_string())),
        ("resume", turn.resume.map(str::to_owned)),
    ];
    let launch = Launch::program(turn.keeper, program)
        // Partial messages show the watchdog that a model which thinks for long is alive.
        .args(["--print", "--verbose", "--include-partial-messages"])
        .args(options.into_iter().filter_map(|(name, value)| Some(format!("--{name}={}", value?))))
        .cwd(turn.workspace)
        .env(&env)
        .grace(GRACE);
    Ok(Prepared { launch, settings })
}

impl Prepared {
    /// Claude drops its `--settings` in silence if it dislikes one field, and an administrator's beat them.
    pub fn confirm(&self, effective: &Value) -> Result<()> {
        if effective["env"][SHELL_PREFIX] == self.settings["env"][SHELL_PREFIX] {
            return Ok(());
        }
        let message = "Claude Code did not take ork's settings, so its commands would not be confined";
        Err(Fault::new(Reason::RuntimeUnavailable, message)
            .next(format!("remove {SHELL_PREFIX} from its managed settings, or run `claude update`")))
    }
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

/// Claude hands this script each command, hook and MCP server to start, as its last argument.
///
/// It would start the last two in the folder of its copied settings, so they are moved to the workspace.
/// All is confined but the user's own servers, which are known by three marks together: if a later Claude
/// changes one, they are confined too.
fn write_shim(turn: &Turn, sandbox: Option<&Sandbox>, shell: &Path) -> Result<PathBuf> {
    // For a command Claude splits the prefix at its last ` -`, which a folder's name may hold, and for a
    // server it does not. With ` --` at the end and a script under both names, either way works.
    let [shim, unsplit, confine] = ["shell", "shell --", "confine"].map(|name| turn.scratch.join(name));
    if let Some(sandbox) = sandbox {
        turn.keeper.write_shim(&confine, sandbox, &[] as &[&str])?;
    }
    let write = || {
        let quoted = |path: &Path| {
            shlex::try_quote(&path.to_string_lossy()).map(String::from).map_err(io::Error::other)
        };
        let (workspace, shell) = (quoted(turn.workspace)?, quoted(shell)?);
        let confine = if sandbox.is_some() { quoted(&confine)? } else { String::new() };
        let script = format!(
            r#"#!/bin/sh
for command; do :; done
if [ -n "$CLAUDE_PROJECT_DIR" ]; then
    export CLAUDE_PROJECT_DIR={workspace}
    cd "$CLAUDE_PROJECT_DIR" || exit
    case "$AI_AGENT,$CLAUDE_CODE_CHILD_SESSION,${REPO_SERVER}" in
        *_harness,,) exec {shell} -c "$command" ;;
    esac
fi
exec {confine} {shell} -c "$command"
"#
        );
        let mut options = fs::File::options();
        options.write(true).create(true).truncate(true).mode(0o700);
        [&shim, &unsplit].iter().try_for_each(|path| options.open(path)?.write_all(script.as_bytes()))
    };
    write().doing(format!("write {}", shim.display()))?;
    Ok(unsplit)
}

/// Rules that keep Claude from hidden files where no hook is asked, as when CLAUDE.md is a link to one.
fn read_rules(sandbox: &Sandbox) -> Vec<String> {
    let open: Vec<PathBuf> =
        sandbox.writable.iter().chain(&sandbox.readable).map(|path| real_path(path)).collect();
    let mut closed: Vec<PathBuf> = sandbox.hidden.iter().map(|path| real_path(path)).collect();
    let mut rules = Vec::new();
    while let Some(path) = closed.pop() {
        if open.contains(&path) {
            continue;
        }
        // A rule can have no exception, so a folder that holds one is closed entry by entry.
        if open.iter().any(|open| open.starts_with(&path)) {
            closed.extend(fs::read_dir(&path).into_iter().flatten().flatten().map(|entry| entry.path()));
        } else if path.exists() {
            rules.push(format!("Read(/{}{})", path.display(), if path.is_dir() { "/**" } else { "" }));
        }
    }
    rules
}
