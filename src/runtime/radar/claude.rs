//! Claude Code's sessions. Each open one keeps its status in `sessions/`, and only its transcript in
//! `projects/` shows a failure.

use std::{
    collections::HashMap,
    fs,
    path::{Path, PathBuf},
};

use chrono::TimeDelta;
use rustix::{io::Errno, process::Pid};
use serde_json::Value;

use super::{Finding, HORIZON, Program, Sighting, State, Tail, at_its_prompt, files, finding, working};
use crate::{model::Time, process::procfs, runtime::lines::str_of};

pub fn scan(home: &Path, now: Time) -> Vec<Sighting> {
    let mut transcripts: HashMap<String, (PathBuf, Time)> = files(&home.join("projects"), 2, "jsonl")
        .into_iter()
        .filter_map(|(path, written)| Some((path.file_stem()?.to_str()?.to_owned(), (path, written))))
        .collect();
    let mut sightings = Vec::new();
    let mut add = |session: &str, folder: &Value, (state, evidence): Finding, since| {
        let (session, folder) = (session.to_owned(), str_of(folder).to_owned());
        sightings.push(Sighting { program: Program::Claude, session, folder, state, evidence, since });
    };

    let statuses = files(&home.join("sessions"), 1, "json").into_iter().filter_map(|(path, changed)| {
        let status: Value = serde_json::from_slice(&fs::read(path).ok()?).ok()?;
        Some((is_alive(&status), status, changed))
    });
    // A resumed session may have left the file of an earlier process behind.
    let mut statuses: Vec<_> = statuses.collect();
    statuses.sort_by_key(|(alive, _, changed)| (*alive != Some(false), *changed));
    let statuses: HashMap<&str, _> =
        statuses.iter().filter_map(|entry| Some((entry.1["sessionId"].as_str()?, entry))).collect();

    for (session, (alive, status, changed)) in statuses {
        let transcript = transcripts.remove(session);
        let since = transcript.as_ref().map_or(*changed, |transcript| last_written(transcript).max(*changed));
        let failed = || failure(&last_message(&transcript?.0)?);
        let found = match alive {
            Some(true) => judge_open(status, failed, now - since),
            _ if now - since > HORIZON => continue,
            Some(false) => failed().unwrap_or_else(|| finding(State::Stale, "its process was killed")),
            None => finding(State::Unknown, "its process is in another container, or on another machine"),
        };
        add(session, &status["cwd"], found, since);
    }
    for (session, (path, written)) in transcripts {
        if now - written <= HORIZON
            && let Some(message) = last_message(&path)
            && let Some(found) = failure(&message)
        {
            add(&session, &message["cwd"], found, written);
        }
    }
    sightings
}

fn judge_open(status: &Value, failed: impl FnOnce() -> Option<Finding>, quiet: TimeDelta) -> Finding {
    match str_of(&status["status"]) {
        "waiting" => {
            finding(State::Waiting, status["waitingFor"].as_str().unwrap_or("it says that it waits"))
        }
        "busy" => working(quiet),
        "idle" => failed().unwrap_or_else(|| at_its_prompt(quiet)),
        other => (State::Unknown, format!("open, with the status `{other}`")),
    }
}

fn is_alive(status: &Value) -> Option<bool> {
    let pid = u32::try_from(status["pid"].as_u64()?).ok()?;
    let Some(namespace) = procfs::pid_namespace() else {
        let pid = Pid::from_raw(pid.try_into().ok()?)?;
        return Some(rustix::process::test_kill_process(pid) != Err(Errno::SRCH));
    };
    if status["pidDomain"].as_str().is_some_and(|domain| !domain.ends_with(&namespace)) {
        return None;
    }
    let is_same =
        |stat: &procfs::Stat| status["procStart"].as_str().is_none_or(|start| start == stat.started);
    Some(procfs::stat(pid).is_some_and(|stat| !stat.has_ended && is_same(&stat)))
}

/// While a subagent works, only its own transcript grows.
fn last_written((path, written): &(PathBuf, Time)) -> Time {
    let subagents = files(&path.with_extension("").join("subagents"), 1, "jsonl");
    subagents.into_iter().map(|(_, written)| written).fold(*written, Time::max)
}

fn last_message(transcript: &Path) -> Option<Value> {
    Tail::of(transcript)
        .newest_first()
        .find(|record| record["type"] == "assistant" || record["type"] == "user")
}

fn failure(message: &Value) -> Option<Finding> {
    let said = str_of(&message["message"]["content"][0]["text"]);
    (message["isApiErrorMessage"] == true)
        .then(|| (State::Failed, format!("{}: {said}", str_of(&message["error"]))))
}
