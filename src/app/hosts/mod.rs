//! What chat hosts need: the adapters that install ork in them, the overview for a conversation, and who may
//! answer through a host's dialog.

mod adapter;
mod host;
mod maestro;

use std::path::{Path, PathBuf};

pub use adapter::{Act, Adapter, Change, Installed};
pub use host::Host;
pub use maestro::{Maestro, Owned, Source, Step, Unread};

use super::{Answered, App, Listed, NewThread, Opened, workflows};
use crate::{
    config::UserDirs,
    model::{Channel, Fault, Question, Reason, Result, State, Summary, request, text},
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

/// The project that holds `cwd`, or all of the user's from outside any.
pub fn projects_around(cwd: &Path, env: &Env, exe: &Path) -> Result<Vec<App>> {
    match App::open(cwd, env, exe) {
        Err(outside) if outside.reason == Reason::ProjectMissing => App::all(env, exe),
        here => Ok(vec![here?]),
    }
}

/// The open question with this code: of the project that holds `cwd`, or else of any of the user's.
pub fn find_question(cwd: &Path, env: &Env, exe: &Path, code: &str) -> Result<Listed> {
    let is_it = |listed: &Listed| listed.question.code.as_str().eq_ignore_ascii_case(code.trim());
    let found = match App::questions(&projects_around(cwd, env, exe)?)?.into_iter().find(is_it) {
        None => App::questions(&App::all(env, exe)?)?.into_iter().find(is_it),
        found => found,
    };
    found.ok_or_else(|| {
        Fault::usage(format!("no open question has the code {}", text::line(code, 40)))
            .next("see what is open: ork questions")
    })
}

/// Takes answers as the owner typed them in a terminal, and says how many questions around `cwd` stay open.
pub fn answer_typed(cwd: &Path, env: &Env, exe: &Path, words: &[String]) -> Result<(Vec<Answered>, usize)> {
    let projects = projects_around(cwd, env, exe)?;
    let here = projects.first().cloned().map_or_else(|| App::open(cwd, env, exe), Ok)?;
    let shown = App::last_shown(&projects)?.map_or_default(|shown| shown.questions);
    let read = |projects: &[App]| App::read_answers(words, &shown, &App::questions(projects)?);
    let answers = match read(&projects) {
        // A code may be of another project.
        Err(fault) if fault.reason == Reason::AnswerRefused => {
            read(&App::all(env, exe)?).map_err(|_| fault)?
        }
        other => other?,
    };
    Ok((here.answer(&answers, Channel::Terminal)?, App::questions(&projects)?.len()))
}

/// All that a host's model may say of a new thread.
pub struct Order {
    pub request: String,
    pub name: Option<String>,
    pub workflow: Option<String>,
    /// The threads that must land first, as they were typed.
    pub after: Vec<String>,
}

impl App {
    /// Starts a thread, unless the model named a workflow beside the owner's own tag, which it would override.
    pub fn start_for_host(&self, Order { request, name, workflow, after }: Order) -> Result<Opened> {
        // Models fill in a blank where they mean to leave an argument out.
        let [name, mode] = [name, workflow].map(|given| given.filter(|text| !text.trim().is_empty()));
        if let Some(tag) = request::mode_tag(&request, &workflows::MODES).filter(|_| mode.is_some()) {
            return Err(Fault::usage(format!("the request's tag already picks the mode {tag}"))
                .next("leave `workflow` out"));
        }
        let after = after.iter().map(|typed| self.find(Some(typed))).collect::<Result<_>>()?;
        self.start(NewThread { request, name, mode, after, run: true, ..NewThread::default() })
    }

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
