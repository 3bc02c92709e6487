//! Codex's sessions. A rollout in `sessions/` records each one's turns, and the process that has it open
//! locks a file in `thread-writer-locks/`.

use std::{
    fs::{self, File},
    io::BufReader,
    os::unix::fs::MetadataExt,
    path::Path,
};

use chrono::TimeDelta;
use serde_json::Value;

use super::{Finding, HORIZON, Program, Sighting, State, Tail, at_its_prompt, files, finding, working};
use crate::{
    model::Time,
    process::procfs,
    runtime::lines::{Format, parse_json, read_line, str_of},
};

const UUID_LENGTH: usize = 36;

pub fn scan(home: &Path, now: Time) -> Vec<Sighting> {
    let locked = procfs::locked_inodes();
    let sight = |(rollout, since): (std::path::PathBuf, Time)| {
        let name = rollout.file_stem()?.to_str()?;
        let session = name.get(name.len().checked_sub(UUID_LENGTH)?..)?.to_owned();
        let is_open = match fs::metadata(home.join(format!("thread-writer-locks/{session}.lock"))) {
            Ok(lock) => locked.as_ref().map(|locked| locked.contains(&lock.ino())),
            Err(_) => Some(false),
        };
        if is_open != Some(true) && now - since > HORIZON {
            return None;
        }
        let (state, evidence) = judge(&Tail::of(&rollout), is_open, now - since)?;
        let origin = first_record(&rollout).unwrap_or_default();
        let folder = str_of(&origin["payload"]["cwd"]).to_owned();
        let is_subagent = origin["payload"]["source"].get("subagent").is_some();
        (!is_subagent).then_some(Sighting {
            program: Program::Codex,
            session,
            folder,
            state,
            evidence,
            since,
        })
    };
    files(&home.join("sessions"), 4, "jsonl").into_iter().filter_map(sight).collect()
}

/// A session that ended well needs nobody, and has no finding.
fn judge(rollout: &Tail, is_open: Option<bool>, quiet: TimeDelta) -> Option<Finding> {
    let payloads =
        || rollout.newest_first().filter_map(|mut record| record.get_mut("payload").map(Value::take));
    let is_turn_mark = |payload: &Value| {
        matches!(str_of(&payload["type"]), "task_started" | "task_complete" | "turn_aborted")
    };
    let end = payloads().find(is_turn_mark).filter(|mark| mark["type"] != "task_started");
    Some(match (end, is_open) {
        (Some(end), _) if end["error"].is_object() => {
            finding(State::Failed, str_of(&end["error"]["message"]))
        }
        (Some(_), Some(false)) => return None,
        (_, None) => finding(State::Unknown, "this system does not show whether its process lives"),
        (Some(_), Some(true)) => at_its_prompt(quiet),
        (None, Some(false)) => finding(State::Stale, "its process ended in the middle of a turn"),
        (None, Some(true)) => {
            let mut this_turn = payloads().take_while(|payload| !is_turn_mark(payload));
            let last_of_a_call = this_turn.find(|payload| payload["call_id"].is_string());
            match last_of_a_call.filter(|payload| str_of(&payload["type"]).ends_with("_call")) {
                Some(call) if call["name"] == "request_user_input" => {
                    finding(State::Waiting, "it asked a question")
                }
                Some(_) => {
                    finding(State::Unknown, "a tool runs or awaits approval: Codex records both alike")
                }
                None => working(quiet),
            }
        }
    })
}

fn first_record(rollout: &Path) -> Option<Value> {
    let (line, _) = read_line(&mut BufReader::new(File::open(rollout).ok()?), Format::Json).ok()??;
    parse_json(&line).ok()
}
