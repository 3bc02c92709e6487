//! What the protocol does not say about the agents that ork knows by name.

use std::{ffi::OsString, fs, path::PathBuf};

use crate::{
    model::{Doing, Result},
    process::{Env, Sandbox},
    runtime::billing,
};

const OPENCODE: &str = "opencode";
const GEMINI: &str = "gemini";
/// The npm packages that hold them, which `npx` takes in place of the program.
const PACKAGES: [(&str, &str); 2] = [(OPENCODE, "opencode-ai"), (GEMINI, "gemini-cli")];

/// With one of these set, an agent that knows many services may pick a billed model by itself.
const SERVICE_KEYS: [&str; 14] = [
    "AZURE_API_KEY",
    "CEREBRAS_API_KEY",
    "DASHSCOPE_API_KEY",
    "DEEPSEEK_API_KEY",
    "FIREWORKS_API_KEY",
    "GOOGLE_API_KEY",
    "GOOGLE_GENERATIVE_AI_API_KEY",
    "GROQ_API_KEY",
    "MISTRAL_API_KEY",
    "MOONSHOT_API_KEY",
    "OPENCODE_API_KEY",
    "OPENROUTER_API_KEY",
    "TOGETHER_API_KEY",
    "XAI_API_KEY",
];

pub fn allowed_env(env: &Env, paid_allowed: bool) -> Env {
    let mut env = billing::allowed_env(env, paid_allowed);
    env.remove_if(|name| !paid_allowed && SERVICE_KEYS.contains(&name));
    env
}

/// Whether the script runs the program. The value of an option, as in `--model gemini`, is no program.
fn names(script: &str, program: &str) -> bool {
    let words: Vec<_> = ["exec"].into_iter().chain(script.split_whitespace()).collect();
    words.windows(2).any(|pair| {
        let name = pair[1].rsplit('/').next().and_then(|name| name.split('@').next()).unwrap_or_default();
        let is_value = pair[0].starts_with('-') && !["--", "--bun", "-y", "--yes"].contains(&pair[0]);
        PACKAGES.contains(&(program, name)) || (name == program && !is_value)
    })
}

/// Lets the agent keep its sessions and refresh its login. Its settings stay read-only, since a hook or
/// a plugin written there would later run unconfined.
pub fn open_its_folders(script: &str, env: &Env, sandbox: &mut Sandbox) -> Result<()> {
    let Some(home) = env.path("HOME") else { return Ok(()) };
    let xdg = |variable, default| {
        env.path(variable).map_or_else(|| home.join(default), PathBuf::from).join(OPENCODE)
    };
    let make = |folder: &PathBuf| fs::create_dir_all(folder).doing(format!("make {}", folder.display()));
    let mut folders = Vec::new();
    if names(script, OPENCODE) {
        make(&xdg("XDG_CONFIG_HOME", ".config"))?;
        folders.extend([
            xdg("XDG_DATA_HOME", ".local/share"),
            xdg("XDG_STATE_HOME", ".local/state"),
            xdg("XDG_CACHE_HOME", ".cache"),
        ]);
    }
    if names(script, GEMINI) {
        folders.push(home.join(".gemini/tmp"));
        sandbox.expose(&home.join(".gemini/oauth_creds.json"));
    }
    folders.iter().try_for_each(|folder| make(folder).map(|()| sandbox.expose(folder)))
}

/// Whether the agent asks about a command or an edit only where its user has a rule that says so.
/// Others ask about every one. A wrapper's name counts, since a wrong match only asks the owner more often.
pub fn asks_only_by_rule(script: &str) -> bool {
    script.contains(OPENCODE)
}

/// The program and its one argument, if the script is nothing but a known agent.
pub fn plain_command(script: &str) -> Option<(&str, &str)> {
    let plain = [(OPENCODE, "acp"), (GEMINI, "--acp")];
    plain.into_iter().find(|(program, argument)| script.split_whitespace().eq([*program, *argument]))
}

/// The command that opens a session in its agent's own interface. Only opencode's ids tell whose they are.
pub fn opening(session: &str) -> Option<Vec<OsString>> {
    session.starts_with("ses_").then(|| [OPENCODE, "--session", session].map(OsString::from).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_program_itself_gets_its_login() {
        for script in ["gemini --acp", "A=1 /opt/bin/gemini --acp", "npx -y @google/gemini-cli@1 --acp"] {
            assert!(names(script, GEMINI), "{script}");
        }
        for script in ["other --model gemini", "other google/gemini-2.5-pro", "gemini-fork --acp"] {
            assert!(!names(script, GEMINI), "{script}");
        }
        assert!(names("bunx --bun opencode acp", OPENCODE) && asks_only_by_rule("opencode-work acp"));
    }
}
