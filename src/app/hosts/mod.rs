//! What chat hosts need: the adapters that install ork in them, the overview for a conversation, and who may
//! answer through a host's dialog.

mod adapter;
mod host;
mod maestro;

use std::path::{Path, PathBuf};

pub use adapter::{Act, Adapter, Change, Installed};
pub use host::Host;
pub use maestro::{Maestro, Owned, Source, Step, Unread};

use super::App;
use crate::{
    config::UserDirs,
    model::{Fault, Question, Reason, Result, State, Summary},
    process::Env,
    runtime::caller,
    store::UserStore,
};

/// Whether this process serves one of ork's own agents. Those conduct no threads.
pub fn serves_step(env: &Env) -> bool {
    caller::inside_step(env)
}

/// The roots of the projects in which the user has opened a thread, and that are still there.
pub fn known_projects(env: &Env) -> Result<Vec<PathBuf>> {
    let mut roots = UserStore::open(&UserDirs::of(env)?.state)?.projects()?;
    roots.retain(|root| root.try_exists().unwrap_or(true));
    Ok(roots)
}

/// The folder that a conversation means: a path, or the name of a known project's folder.
pub fn locate(env: &Env, project: &str) -> Result<PathBuf> {
    let path = match project.strip_prefix("~/") {
        Some(rest) => UserDirs::of(env)?.home.join(rest),
        None => project.into(),
    };
    if path.is_absolute() && path.is_dir() {
        return Ok(path);
    }
    let is_named = |root: &PathBuf| root.file_name().is_some_and(|name| name.eq_ignore_ascii_case(project));
    match known_projects(env)?.into_iter().filter(is_named).collect::<Vec<_>>().as_slice() {
        [only] => Ok(only.clone()),
        _ => Err(Fault::new(Reason::ProjectMissing, format!("`{project}` names no single project"))),
    }
}

/// Refuses a workflow that a model named beside the owner's own tag, which it would override.
pub fn respect_tag(request: &str, workflow: Option<&str>) -> Result<()> {
    match (crate::model::request::mode_tag(request, &super::workflows::MODES), workflow) {
        (Some(tag), Some(_)) => Err(Fault::usage(format!("the request's tag already picks the mode {tag}"))
            .next("leave `workflow` out")),
        _ => Ok(()),
    }
}

impl App {
    /// Refuses unless a host's dialog may carry the answer to this question.
    pub fn allow_dialog(&self, question: &Question) -> Result<()> {
        let code = &question.code;
        let cause = match caller::inside_command(self.env()) {
            _ if question.ask.irreversible => format!("{code} is irreversible, so no dialog can answer it"),
            Some(agent) => format!("only the owner may answer {code}, and this is the shell of {agent}"),
            None => return Ok(()),
        };
        Err(Fault::new(Reason::AnswerRefused, cause).next(elsewhere(question)))
    }
}

/// Where the owner can answer any question.
pub fn elsewhere(question: &Question) -> String {
    format!("the owner answers on Telegram, or in a terminal of their own: ork questions {}", question.code)
}

/// A command that runs in a project from any folder.
pub(super) fn from_anywhere(root: &Path, command: &str) -> String {
    format!("cd {} && {command}", shlex::try_quote(&root.to_string_lossy()).unwrap_or_default())
}

/// The command that gets a thread on, where it will not go on by itself.
pub(super) fn step_for(thread: &Summary, is_stalled: bool) -> Option<String> {
    let command = match thread.state {
        State::Blocked => "retry plan",
        State::Running | State::Queued if is_stalled => "thread resume",
        State::Paused | State::New => "thread resume",
        _ => return None,
    };
    Some(format!("ork {command} {}", thread.name))
}
