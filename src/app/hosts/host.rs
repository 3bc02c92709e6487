//! Where each host looks for skills and MCP servers, and what ork puts there.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use serde::Serialize;
use serde_json::json;
use strum::{Display, EnumIter, EnumString, IntoStaticStr};

use crate::{
    config::entry::{Entry, Fields, Format},
    process::Env,
    tools::SERVER,
};

/// The skill, and the commands: in all four hosts a command is a skill that the user calls by name.
const SKILLS: [(&str, &str); 4] = [
    ("ork", include_str!("skills/ork.md")),
    ("ork-questions", include_str!("skills/ork-questions.md")),
    ("ork-run", include_str!("skills/ork-run.md")),
    ("ork-status", include_str!("skills/ork-status.md")),
];

/// How long a host waits for a tool. Verification runs the project's whole suite.
const PATIENCE_SECONDS: u32 = 3600;

/// The variables that say where ork's own folders are.
const FOLDERS: [&str; 4] = ["XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"];
/// The variables that say where the runtimes keep their logins.
const LOGINS: [&str; 2] = ["CLAUDE_CONFIG_DIR", "CODEX_HOME"];

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Display, EnumIter, EnumString, IntoStaticStr)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum Host {
    #[strum(to_string = "claude-code", serialize = "claude")]
    ClaudeCode,
    Codex,
    Hermes,
    Openclaw,
}

impl Host {
    pub fn program(self) -> &'static str {
        if self == Self::ClaudeCode { "claude" } else { self.into() }
    }

    /// How its user calls the command for the overview.
    pub fn status_command(self) -> &'static str {
        match self {
            Self::ClaudeCode | Self::Hermes => "/ork-status",
            Self::Codex | Self::Openclaw => "$ork-status",
        }
    }

    /// The host's folder for this user, which holds `skills`.
    pub(super) fn folder(self, env: &Env, home: &Path) -> PathBuf {
        let named = |variable, usual: PathBuf| env.path(variable).map_or(usual, Path::to_owned);
        let profile =
            |name: &str| Some(name.trim().to_owned()).filter(|name| !["", "default"].contains(&&**name));
        match self {
            Self::ClaudeCode => named("CLAUDE_CONFIG_DIR", home.join(".claude")),
            Self::Codex => named("CODEX_HOME", home.join(".codex")),
            Self::Hermes => {
                let root = named("HERMES_HOME", home.join(".hermes"));
                let active = std::fs::read_to_string(root.join("active_profile")).unwrap_or_default();
                profile(&active).map(|name| root.join("profiles").join(name)).unwrap_or(root)
            }
            Self::Openclaw => {
                let suffix = env.get("OPENCLAW_PROFILE").and_then(profile).map(|name| format!("-{name}"));
                let usual = format!(".openclaw{}", suffix.unwrap_or_default());
                named("OPENCLAW_STATE_DIR", env.path("OPENCLAW_HOME").unwrap_or(home).join(usual))
            }
        }
    }

    /// The place of ork's server in the host's settings.
    pub(super) fn entry(self, env: &Env, home: &Path) -> Entry {
        let folder = self.folder(env, home);
        let (file, format, sections): (_, _, &[_]) = match self {
            Self::ClaudeCode => (
                env.path("CLAUDE_CONFIG_DIR").unwrap_or(home).join(".claude.json"),
                Format::Json,
                &["mcpServers"],
            ),
            Self::Codex => (folder.join("config.toml"), Format::Toml, &["mcp_servers"]),
            Self::Hermes => (folder.join("config.yaml"), Format::Yaml, &["mcp_servers"]),
            Self::Openclaw => {
                let file =
                    env.path("OPENCLAW_CONFIG_PATH").map_or(folder.join("openclaw.json"), Path::to_owned);
                (file, Format::Json, &["mcp", "servers"])
            }
        };
        Entry { file, format, keys: [sections, &[SERVER]].concat() }
    }

    /// What that place holds. Only Claude Code hands a server its whole environment.
    pub(super) fn server(self, env: &Env, program: &Path) -> Fields {
        let mut server = match self {
            Self::ClaudeCode => json!({"type": "stdio"}),
            Self::Codex => json!({
                "env_vars": ([&FOLDERS[..], &LOGINS, &["SSH_AUTH_SOCK"]].concat()),
                "tool_timeout_sec": PATIENCE_SECONDS,
            }),
            // Its dialog is a yes or a no, which cannot carry a choice.
            Self::Hermes => json!({"timeout": PATIENCE_SECONDS, "elicitation": {"enabled": false}}),
            // Its own workspace is a git repository, and would be taken for the project.
            Self::Openclaw => json!({"cwd": "/", "requestTimeoutMs": PATIENCE_SECONDS * 1000}),
        };
        server["command"] = json!(program.to_string_lossy());
        server["args"] = json!(["mcp"]);
        // These two run as services, which may never have seen the user's shell.
        if matches!(self, Self::Hermes | Self::Openclaw) {
            for name in FOLDERS.into_iter().chain(LOGINS) {
                env.path(name).iter().for_each(|path| server["env"][name] = json!(path.to_string_lossy()));
            }
        }
        server.as_object().cloned().unwrap_or_default()
    }

    /// The text of each file, by its path in the host's folder.
    pub(super) fn files(self) -> BTreeMap<String, &'static str> {
        SKILLS.into_iter().map(|(name, text)| (format!("skills/{name}/SKILL.md"), text)).collect()
    }
}
