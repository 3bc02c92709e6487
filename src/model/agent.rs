//! What ork knows of an agent at work, whichever runtime it is.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter, EnumString};

use super::{Digest, Time};

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
    Display,
    EnumString,
    EnumIter,
)]
#[serde(rename_all = "UPPERCASE")]
#[strum(serialize_all = "UPPERCASE", ascii_case_insensitive)]
pub enum Phase {
    Goal,
    Plan,
    Go,
    Check,
    Ship,
    Master,
}

/// What an agent is asked for. It picks the report's schema, the prompt and write access.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema, Display, EnumIter)]
#[serde(rename_all = "SCREAMING-KEBAB-CASE")]
#[strum(serialize_all = "SCREAMING-KEBAB-CASE")]
pub enum AgentPhase {
    Goal,
    Plan,
    Go,
    GoFix,
    Check,
}

/// What an agent may do to its workspace.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Read,
    /// No edit tools, but commands may write, so that a reviewer can build and run tests.
    /// ork compares the tracked files afterwards.
    Inspect,
    Write,
}

impl AgentPhase {
    pub fn phase(self) -> Phase {
        match self {
            Self::Goal => Phase::Goal,
            Self::Plan => Phase::Plan,
            Self::Go | Self::GoFix => Phase::Go,
            Self::Check => Phase::Check,
        }
    }

    pub fn access(self) -> Access {
        match self {
            Self::Goal | Self::Plan => Access::Read,
            Self::Check => Access::Inspect,
            Self::Go | Self::GoFix => Access::Write,
        }
    }
}

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema, Display, EnumString, EnumIter,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum RuntimeName {
    Claude,
    Codex,
    Acp,
    Command,
}

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    Display,
    EnumString,
    EnumIter,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Effort {
    Low,
    Medium,
    High,
    Xhigh,
    Max,
}

impl Effort {
    /// One level more, for a retry.
    pub fn raised(self) -> Self {
        match self {
            Self::Low => Self::Medium,
            Self::Medium => Self::High,
            Self::High => Self::Xhigh,
            Self::Xhigh | Self::Max => Self::Max,
        }
    }
}

/// A runtime, model and effort, as one source gives them. What it leaves out comes from the next source.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RuntimeChoice {
    /// Which runtime does the work. The default is `claude`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<RuntimeName>,
    /// The model, by the runtime's own name for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// How hard the model thinks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub effort: Option<Effort>,
    /// The shell command that the `command` or the `acp` runtime runs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    /// Another `runtime`, as a mapping, which takes over when no account of this one can be used.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<serde_json::Value>")]
    pub fallback: Option<Box<RuntimeChoice>>,
}

impl RuntimeChoice {
    /// Fills the gaps from a weaker source. One runtime's model means nothing to another, so it stays behind.
    #[must_use]
    pub fn or(self, weaker: &Self) -> Self {
        let takes_no_command = matches!(weaker.runtime(), RuntimeName::Claude | RuntimeName::Codex);
        if self.name.map_or(self.command.is_some() && takes_no_command, |name| name != weaker.runtime()) {
            return self;
        }
        Self {
            name: self.name.or(weaker.name),
            model: self.model.or_else(|| weaker.model.clone()),
            effort: self.effort.or(weaker.effort),
            command: self.command.or_else(|| weaker.command.clone()),
            fallback: self.fallback.or_else(|| weaker.fallback.clone()),
        }
    }

    pub fn runtime(&self) -> RuntimeName {
        self.name.unwrap_or(if self.command.is_some() { RuntimeName::Command } else { RuntimeName::Claude })
    }
}

/// A session as the runtime itself reported it. What it did not report stays unknown.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Session {
    pub runtime: RuntimeName,
    /// Present where the session can be resumed.
    pub id: Option<String>,
    pub model: Option<String>,
    pub effort: Option<Effort>,
    /// The account that holds it, unless that is the runtime's usual login. The engine fills it in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub account: Option<String>,
}

/// What one run of an agent used.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    /// Input tokens, those read from and written to the cache included.
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// How full the session's context is, from 0 to 1.
    pub context_fill: Option<f64>,
    /// How much of the account's quota is spent, from 0 to 1.
    pub account_use: Option<f64>,
    /// When that share of the quota comes back.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resets_at: Option<Time>,
    /// What it cost, where it was billed by use and the runtime says.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cost_usd: Option<f64>,
}

/// A tool call that the user's own rules leave to a person.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PermissionRequest {
    pub tool: String,
    /// What the call would do, in one line.
    pub summary: String,
    /// Names this very call: the digest of its input.
    pub input: Digest,
}

/// The owner's answer to a permission request.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Grant {
    pub request: PermissionRequest,
    pub scope: GrantScope,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum GrantScope {
    /// This call, one time.
    Once,
    /// Every call of this tool in this thread.
    Thread,
    /// This call is refused, and not asked about again.
    Deny,
}

/// One line of a thread's live output file.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case")]
pub enum Activity {
    /// An agent starts on a phase.
    Phase {
        phase: AgentPhase,
        attempt: u32,
        at: Time,
    },
    /// The agent's prose, in Markdown.
    Text {
        text: String,
    },
    /// A line that a `command` agent printed.
    Printed {
        text: String,
    },
    ToolCall {
        id: String,
        tool: String,
        /// The command, path or query, in one line.
        summary: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        edit: Option<Edit>,
    },
    ToolResult {
        id: String,
        ok: bool,
        text: String,
    },
    /// What the owner told the agent.
    Owner {
        text: String,
    },
    /// What ork itself has to say.
    Notice {
        text: String,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Edit {
    pub path: String,
    pub old: String,
    pub new: String,
}

impl Activity {
    /// The most characters that any text of an activity keeps, so that readers' memory stays flat.
    pub const TEXT_LIMIT: usize = 16_000;
}
