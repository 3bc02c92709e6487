//! Claude's command line, environment and settings.

use std::{fs, path::PathBuf};

use serde_json::{Value, json};

use super::{
    PROGRAM, project,
    shim::{self, SHELL_PREFIX},
};
use crate::{
    model::{Doing, Fault, Reason, Result, ToolRule},
    process::{Launch, Sandbox, real_path},
    runtime::{Turn, program::GRACE},
};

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

/// Each rule slows every tool call. Only folders of threads' logs grow past this, and the hook guards those.
const ENTRY_LIMIT: usize = 32;

pub struct Prepared {
    pub launch: Launch,
    settings: Value,
}

pub fn prepare(turn: &Turn, sandbox: Option<&Sandbox>) -> Result<Prepared> {
    let program = PROGRAM.find(turn.caller_env)?;
    let config_root = turn.scratch.join("project");
    project::build(&config_root, turn.workspace, turn.extras).doing("copy the project's Claude set-up")?;
    let mut env = PROGRAM.own_env(turn.agent_env(turn.caller_env));
    let shim = shim::write(turn, sandbox, &env, &PROGRAM.own_env(turn.agent_env(turn.env)))?;

    // Given as settings too, since the `env` of the user's settings beats the environment.
    let mut fixed: Vec<_> = shim.iter().map(|(name, path)| (*name, path.to_string_lossy())).collect();
    fixed.extend(SWITCHES.map(|name| (name, "1".into())));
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
    let mut denied: Vec<_> = turn.tools.deny.iter().flat_map(deny_rules).collect();
    if let Some(sandbox) = sandbox {
        // Its own sandbox cannot start inside ork's.
        settings["sandbox"] = json!({"enabled": false});
        denied.extend(read_rules(sandbox));
        allowed.push_str(",Bash");
    }
    settings["permissions"] = json!({"deny": denied});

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

/// A squad's rule as Claude's own, which also takes a whole tool out of the model's sight.
/// The hook judges every call besides, and alone applies what these cannot say.
fn deny_rules(rule: &ToolRule) -> Vec<String> {
    let is_plain = |word: &String| word.chars().all(|c| c.is_alphanumeric() || "-_./:=".contains(c));
    match rule {
        ToolRule::Shell { words, .. } if words.is_empty() => vec!["Bash".into()],
        ToolRule::Shell { words, exact } if words.iter().all(is_plain) => {
            vec![format!("Bash({}{})", words.join(" "), if *exact { "" } else { " *" })]
        }
        ToolRule::Edit => ["Edit", "NotebookEdit", "Write"].map(Into::into).into(),
        ToolRule::Web => ["WebFetch", "WebSearch"].map(Into::into).into(),
        ToolRule::Mcp(parts) if parts.first().is_some_and(|server| server != crate::tools::SERVER) => {
            vec![format!("mcp__{}", parts.join("__"))]
        }
        ToolRule::Shell { .. } | ToolRule::Mcp(_) => Vec::new(),
    }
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
            let entries = fs::read_dir(&path).into_iter().flatten().flatten();
            closed.extend(entries.take(ENTRY_LIMIT).map(|entry| entry.path()));
        } else if path.exists() {
            rules.push(format!("Read(/{}{})", path.display(), if path.is_dir() { "/**" } else { "" }));
        }
    }
    rules
}
