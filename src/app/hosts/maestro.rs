//! One overview for a conversation. It appends nothing and starts nothing, and a source that cannot be read
//! is named, never taken for empty.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use serde::Serialize;

use super::{Host, from_anywhere, known_projects, step_for};
use crate::{
    app::{
        App, Scope,
        attention::{Pulse, Seen, User},
    },
    config::UserDirs,
    model::*,
    process::Env,
};

#[derive(Debug, Serialize)]
pub struct Maestro {
    /// The unfinished threads, those that most need a person first.
    pub threads: Vec<Owned<Summary>>,
    pub sessions: Vec<Seen>,
    pub pulse: Pulse,
    /// Most pressing first.
    pub actions: Vec<Step>,
    pub sources: Vec<Source>,
    pub unread: Vec<Unread>,
}

/// Something of one project.
#[derive(Debug, Serialize)]
pub struct Owned<T> {
    pub project: PathBuf,
    #[serde(flatten)]
    pub it: T,
}

#[derive(Debug, Serialize)]
pub struct Step {
    pub command: String,
    pub why: String,
    /// It leads to an answer, which no agent can give.
    pub owner_only: bool,
}

#[derive(Debug, Serialize)]
pub struct Source {
    pub kind: &'static str,
    pub place: PathBuf,
    /// What was found there, in a few words.
    pub found: String,
}

#[derive(Debug, Serialize)]
pub struct Unread {
    pub kind: &'static str,
    pub place: PathBuf,
    #[serde(flatten)]
    pub fault: Fault,
}

#[derive(Default)]
struct Reading {
    sources: Vec<Source>,
    unread: Vec<Unread>,
}

impl Reading {
    fn note<T>(&mut self, kind: &'static str, place: &Path, read: Result<(T, String)>) -> Option<T> {
        let place = place.to_owned();
        match read {
            Ok((value, found)) => {
                self.sources.push(Source { kind, place, found });
                Some(value)
            }
            Err(fault) => {
                self.unread.push(Unread { kind, place, fault });
                None
            }
        }
    }

    fn sessions(&mut self, user: &User, env: &Env, home: &Path) -> Vec<Seen> {
        let scanned = user.sessions();
        for host in [Host::ClaudeCode, Host::Codex] {
            let folder = host.folder(env, home).join("sessions");
            let is_its = |seen: &&Seen| seen.sighting.program.to_string() == host.program();
            let count = match fs::read_dir(&folder) {
                Err(error) if error.kind() != io::ErrorKind::NotFound => {
                    Err(error).doing("list the sessions")
                }
                _ => scanned.as_ref().map(|all| all.iter().filter(is_its).count()).map_err(Fault::clone),
            };
            self.note("sessions", &folder, count.map(|count| ((), format!("{count} open"))));
        }
        scanned.unwrap_or_default()
    }
}

impl Maestro {
    /// Of the project that holds `cwd`; of all the user's projects if there is none, or if `all`.
    pub fn take(cwd: &Path, env: &Env, exe: &Path, all: bool, now: Time) -> Result<Self> {
        let user = User::new(env, exe)?;
        let here = (!all).then(|| App::open(cwd, env, exe));
        let here =
            here.filter(|opened| !matches!(opened, Err(fault) if fault.reason == Reason::ProjectMissing));
        let is_from_anywhere = here.is_none();
        let opened = match here {
            Some(opened) => vec![(opened.as_ref().map_or(cwd, App::root).to_owned(), opened)],
            None => known_projects(env)?
                .into_iter()
                .map(|root| (root.clone(), App::open(&root, env, exe)))
                .collect(),
        };

        let mut reading = Reading::default();
        let (mut projects, mut threads, mut steps) = (Vec::new(), Vec::new(), Vec::new());
        for (root, opened) in opened {
            let read = opened.and_then(|app| {
                let (summaries, events) = (app.threads(Scope::Live)?, app.mark()?);
                Ok(((app, summaries), text::count(events as usize, "event")))
            });
            let Some((app, mut summaries)) = reading.note("ledger", &root, read) else { continue };
            let overview = app.overview();
            let policy = format!(
                "lands on {}, in {} by default",
                overview.base.unwrap_or_default(),
                overview.default_mode
            );
            reading.note("manifest", &root, overview.problem.map_or(Ok(((), policy)), Err));
            let is_stalled = app.is_stalled(&summaries);
            summaries.retain(|thread| !thread.is_finished());
            for thread in summaries {
                steps.extend(step_for(&thread, is_stalled).map(|command| {
                    let command = if is_from_anywhere { from_anywhere(&root, &command) } else { command };
                    (thread.state, Step { command, why: standstill(&thread), owner_only: false })
                }));
                threads.push(Owned { project: root.clone(), it: thread });
            }
            projects.push(app);
        }
        threads.sort_by_key(|thread| thread.it.state);
        steps.sort_by_key(|(state, _)| *state);

        let zone = user.zone(&projects).unwrap_or(Zone::UTC);
        let pulse = Pulse::take(&projects, is_from_anywhere, zone, now)?;
        let answers = pulse.questions.iter().map(|listed| Step {
            command: format!("ork questions {}", listed.question.code),
            why: format!("{} waits for an answer", pulse.name(&listed.project, &listed.question.thread_name)),
            owner_only: true,
        });
        let actions = answers.chain(steps.into_iter().map(|(_, step)| step)).collect();
        let sessions = reading.sessions(&user, env, &UserDirs::of(env)?.home);
        Ok(Self { threads, sessions, pulse, actions, sources: reading.sources, unread: reading.unread })
    }
}

fn standstill(thread: &Summary) -> String {
    match (thread.state, thread.reason) {
        (State::Running | State::Queued, _) => "nothing is driving it".to_owned(),
        (state, Some(reason)) => format!("it is {state}: {reason}"),
        (state, None) => format!("it is {state}"),
    }
}
