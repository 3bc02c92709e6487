//! Finds the user's Claude Code and Codex sessions, whoever started them, and tells which need a person.
//!
//! It only reads the files that those programs keep: it starts nothing and takes no lock. The formats are
//! internal to them, so what does not read as expected is unknown.

mod claude;
mod codex;

use std::{
    collections::BTreeSet,
    fs::{self, File},
    io::{Read, Seek, SeekFrom},
    path::{Path, PathBuf},
};

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use strum::Display;
use walkdir::WalkDir;

use super::lines::parse_json;
use crate::{
    model::{Time, text},
    process::Env,
};

/// A session that claims to work, and has written nothing for this long, is stale.
const QUIET_LIMIT: TimeDelta = TimeDelta::minutes(30);
/// After this long, a session that ended badly is left out, and an idle one is stale.
const HORIZON: TimeDelta = TimeDelta::hours(24);
const TAIL_BYTES: u64 = 1 << 20;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Sighting {
    pub program: Program,
    pub session: String,
    /// Where it works. Like the evidence, it is safe to show.
    pub folder: String,
    pub state: State,
    /// What the state rests on, in one line.
    pub evidence: String,
    /// Its last sign of life.
    pub since: Time,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Program {
    Claude,
    Codex,
}

/// In order of how much each needs a person.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum State {
    Waiting,
    Failed,
    Stale,
    Unknown,
    Working,
}

/// The sessions that are open, or that lately ended badly. Those that most need a person come first.
/// `logins` has an environment for each account, which says where the programs keep their files.
pub fn scan(logins: &[Env], now: Time) -> Vec<Sighting> {
    let homes = |variable, default| -> BTreeSet<PathBuf> {
        let home = |env: &Env| {
            env.path(variable).map(Path::to_owned).or_else(|| Some(env.path("HOME")?.join(default)))
        };
        logins.iter().filter_map(|env| home(env)?.canonicalize().ok()).collect()
    };
    let mut sightings = Vec::new();
    sightings.extend(homes("CLAUDE_CONFIG_DIR", ".claude").iter().flat_map(|home| claude::scan(home, now)));
    sightings.extend(homes("CODEX_HOME", ".codex").iter().flat_map(|home| codex::scan(home, now)));
    for sighting in &mut sightings {
        for field in [&mut sighting.session, &mut sighting.folder, &mut sighting.evidence] {
            *field = text::line(field, 300);
        }
    }
    sightings.sort_by_key(|sighting| (sighting.state, sighting.since));
    sightings
}

type Finding = (State, String);

fn finding(state: State, evidence: &str) -> Finding {
    (state, evidence.to_owned())
}

fn working(quiet: TimeDelta) -> Finding {
    if quiet > QUIET_LIMIT {
        (State::Stale, format!("in a turn, but has written nothing for {}", text::span(quiet)))
    } else {
        finding(State::Working, "in a turn")
    }
}

fn at_its_prompt(quiet: TimeDelta) -> Finding {
    if quiet > HORIZON {
        (State::Stale, format!("open, and unused for {}", text::span(quiet)))
    } else {
        finding(State::Waiting, "at its prompt, for the next message")
    }
}

/// The files with that extension, exactly `depth` levels down, and when each was last written.
fn files(folder: &Path, depth: usize, extension: &str) -> Vec<(PathBuf, Time)> {
    let entries = WalkDir::new(folder).min_depth(depth).max_depth(depth).into_iter().flatten();
    entries
        .filter(|entry| {
            entry.file_type().is_file() && entry.path().extension().is_some_and(|own| own == extension)
        })
        .filter_map(|entry| {
            Some((entry.path().to_owned(), fs::metadata(entry.path()).ok()?.modified().ok()?.into()))
        })
        .collect()
}

/// The end of a file of JSON lines, which may be of any size.
struct Tail(String);

impl Tail {
    fn of(path: &Path) -> Self {
        let mut bytes = Vec::new();
        // A file that cannot be read holds no evidence.
        let _ = File::open(path).and_then(|mut file| {
            file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(TAIL_BYTES)))?;
            file.take(TAIL_BYTES).read_to_end(&mut bytes)
        });
        Self(String::from_utf8_lossy_owned(bytes))
    }

    fn newest_first(&self) -> impl Iterator<Item = Value> {
        self.0.lines().rev().filter_map(|line| parse_json(line).ok())
    }
}
