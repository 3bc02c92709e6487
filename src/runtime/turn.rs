//! All that one run of an agent needs.

use std::{
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use super::{RepoExtras, Steering, billing};
use crate::{
    model::{AgentPhase, Doing, Fault, Grant, Result, RuntimeChoice, ThreadId, ToolRules, request},
    process::{Env, Keeper, Sandbox, Stop},
    tools::Toolbox,
};

/// Well above the five minutes after which Claude Code itself retries a stalled stream.
pub const SILENCE_LIMIT: Duration = Duration::from_secs(15 * 60);

pub struct Turn<'a> {
    pub thread: &'a ThreadId,
    pub phase: AgentPhase,
    pub attempt: u32,
    pub choice: &'a RuntimeChoice,
    pub prompt: &'a str,
    /// Files from the owner, images too. The agent gets copies, so they may lie in a hidden folder.
    pub attachments: &'a [PathBuf],
    /// The id of the session to continue.
    pub resume: Option<&'a str>,
    pub workspace: &'a Path,
    /// The environment of the agent's commands, which the repository may have shaped.
    pub env: &'a Env,
    /// The owner's own environment, for what runs outside the sandbox.
    pub caller_env: &'a Env,
    /// For the agent's commands and file tools. Without one, the user's permission rules decide.
    pub sandbox: Option<&'a Sandbox>,
    pub keeper: &'a Keeper,
    /// A folder of this thread's own, which the sandbox does not let commands write. Runs reuse it.
    pub scratch: &'a Path,
    pub grants: &'a [Grant],
    /// The squad's lists. Only a runtime that `limits_tools` applies them.
    pub tools: &'a ToolRules,
    /// A call that would need the owner's permission simply runs.
    pub yolo: bool,
    /// The ork binary.
    pub exe: &'a Path,
    pub paid_allowed: bool,
    /// The repository's hooks and servers, once the owner has agreed to them.
    pub extras: Option<&'a RepoExtras>,
    /// Present in a shared checkout. Only a runtime that `limits_tools` asks it.
    pub gate: Option<&'a dyn super::Gate>,
    pub toolbox: Toolbox<'a>,
    /// The runtime's raw output is appended here.
    pub stream_log: &'a Path,
    /// How long the runtime may send nothing. Usually [`SILENCE_LIMIT`].
    pub silence: Duration,
    pub stop: &'a Stop,
    pub steering: &'a Steering,
}

impl Turn<'_> {
    /// An environment with the step's variables, and with no paid key that the owner has not allowed.
    pub(super) fn agent_env(&self, base: &Env) -> Env {
        billing::allowed_env(base, self.paid_allowed)
            .with("ORK_THREAD", self.thread.as_str())
            .with("ORK_PHASE", self.phase.to_string())
            .with("ORK_ATTEMPT", self.attempt.to_string())
    }

    /// A sentence that names the paid keys which the agent does not get, if there are any.
    pub(super) fn withheld(&self) -> Option<String> {
        billing::withheld(self.env, self.paid_allowed)
    }

    /// The attachments that a model can look at, each with its media type.
    pub(super) fn images(&self) -> impl Iterator<Item = (&Path, &'static str)> {
        self.attachments.iter().filter_map(|file| Some((file.as_path(), request::image_type(file)?)))
    }

    /// The sandbox, in which the scratch folder can be read.
    pub(super) fn agent_sandbox(&self) -> Result<Option<Sandbox>> {
        let Some(mut sandbox) = self.sandbox.cloned() else { return Ok(None) };
        if sandbox.allows_write(self.scratch) {
            let scratch = self.scratch.display();
            return Err(Fault::config(format!("commands could rewrite their own confinement in {scratch}"))
                .next("name a narrower folder under `confinement.write` in your settings"));
        }
        if !sandbox.allows_read(self.scratch) {
            sandbox.readable.push(self.scratch.to_owned());
        }
        Ok(Some(sandbox))
    }

    /// The prompt, followed by the squad's lists and the paths at which the agent finds the attachments.
    pub(super) fn full_prompt(&self) -> Result<String> {
        let mut prompt = self.prompt.to_owned();
        if !self.tools.is_empty() {
            prompt.push_str(&format!("\nYour squad limits your tools: {}.\n", self.tools));
        }
        for (index, file) in self.attachments.iter().enumerate() {
            let attaching = format!("attach {}", file.display());
            let folder = self.scratch.join("attachments").join((index + 1).to_string());
            let copy = folder.join(file.file_name().unwrap_or_default());
            fs::create_dir_all(&folder).doing(&attaching)?;
            // An earlier copy of a read-only file is read-only too.
            let _ = fs::remove_file(&copy);
            fs::copy(file, &copy).doing(&attaching)?;
            prompt.push_str(&format!("\nAttached by the owner: {}\n", copy.display()));
        }
        Ok(prompt)
    }
}
