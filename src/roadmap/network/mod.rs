//! Several machines on one project, with no server: each thing that they share is a commit on a ref of the remote.
//!
//! `refs/ork/reservations/ID` and `refs/ork/machines/ID` are fetched to `refs/ork/seen/`. Only `fetch` and what
//! writes ask the remote. The rest reads what was last seen, and `Contact` says how old that is.

mod machines;
mod reservations;

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
};

use chrono::Utc;
pub use machines::{Machine, RemoteThread};
pub use reservations::{Reservation, STALE_AFTER, Taken};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{
    config::edit,
    git::Repo,
    model::{Commit, Digest, Doing, Fault, Result, Time, text, to_json},
    process, store,
};

const SHARED: &str = "refs/ork/";
const SEEN: &str = "refs/ork/seen/";
const NAME_LIMIT: usize = 40;

/// How the remote last answered.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Contact {
    pub tried_at: Option<Time>,
    /// When what is shown was fetched.
    pub reached_at: Option<Time>,
    /// Why the last try failed.
    pub error: Option<Fault>,
}

impl Contact {
    /// What must be said beside anything that was last seen, so that unreachable never reads as empty.
    pub fn warning(&self, now: Time) -> Option<String> {
        match (&self.error, self.reached_at) {
            (None, Some(_)) => None,
            (None, None) => Some("unknown: the remote has not been asked yet".into()),
            (Some(_), None) => Some("unknown: the remote is unreachable".into()),
            (Some(_), Some(at)) => {
                Some(format!("the remote is unreachable; last seen {} ago", text::span(now - at)))
            }
        }
    }
}

/// What a clone keeps of itself, in ork's folder.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Record {
    seed: String,
    name: Option<String>,
    joined: bool,
    contact: Contact,
}

/// This clone, as one of the machines.
pub struct Station<'a> {
    repo: &'a Repo,
    folder: &'a Path,
}

impl<'a> Station<'a> {
    /// `folder` is ork's own in the repository.
    pub fn new(repo: &'a Repo, folder: &'a Path) -> Self {
        Self { repo, folder }
    }

    fn file(&self) -> PathBuf {
        self.folder.join("machine.json")
    }

    fn record(&self) -> Result<Record> {
        let file = self.file();
        if !file.exists() {
            return Ok(Record::default());
        }
        let bytes = fs::read(&file).doing(format!("read {}", file.display()))?;
        serde_json::from_slice(&bytes).map_err(|error| {
            Fault::config(format!("{} is damaged: {error}", file.display()))
                .next("remove it, and this clone counts as a new machine")
        })
    }

    /// Call it only in a `turn`.
    fn update(&self, change: impl FnOnce(&mut Record)) -> Result<()> {
        let mut record = self.record()?;
        change(&mut record);
        edit::replace(&self.file(), 0o600, &to_json(&record))
    }

    /// Keeps out the other processes of this clone that would talk to the remote, until it is dropped.
    fn turn(&self) -> Result<File> {
        store::private_dir(self.folder)?;
        let lock = File::create(self.folder.join("machine.lock")).doing("open machine.lock")?;
        lock.lock().doing("lock machine.lock")?;
        if self.record()?.seed.is_empty() {
            self.update(|record| record.seed = store::random_hex(16))?;
        }
        Ok(lock)
    }

    /// A copy of the clone in another folder is another machine.
    fn id(&self) -> Result<String> {
        Ok(Digest::of(&(self.record()?.seed, self.folder.to_string_lossy())).as_str()[..12].to_owned())
    }

    /// The name that was chosen, else the host's, with enough of the id to tell its clones apart.
    pub fn name(&self) -> Result<String> {
        if let Some(chosen) = self.record()?.name {
            return Ok(chosen);
        }
        let printed = process::command("uname", self.repo.env()).arg("-n").output().map(|ran| ran.stdout);
        let host = String::from_utf8_lossy(printed.as_deref().unwrap_or(b"machine")).into_owned();
        Ok(format!("{}-{}", text::line(host.split('.').next().unwrap_or_default(), 24), &self.id()?[..4]))
    }

    pub fn is_joined(&self) -> Result<bool> {
        Ok(self.record()?.joined)
    }

    pub fn contact(&self) -> Result<Contact> {
        Ok(self.record()?.contact)
    }

    /// The remote of the main branch.
    pub fn remote(&self) -> Result<Option<String>> {
        let branch = self.repo.default_branch().unwrap_or_else(|_| "main".into());
        Ok(self.repo.upstream(&branch)?.map(|upstream| upstream.remote))
    }

    pub fn require_remote(&self) -> Result<String> {
        self.remote()?.ok_or_else(|| {
            Fault::config("machines meet on a git remote, and this repository has none")
                .next("add the one that they share: git remote add origin URL")
        })
    }

    /// Asks the remote for every reservation and report.
    pub fn fetch(&self) -> Result<()> {
        let _turn = self.turn()?;
        self.fetch_in_turn()
    }

    fn fetch_in_turn(&self) -> Result<()> {
        let folders = [reservations::FOLDER, machines::FOLDER]
            .map(|folder| format!("+{SHARED}{folder}*:{SEEN}{folder}*"));
        let fetched = self.repo.fetch_refs(&self.require_remote()?, &folders);
        let now = Some(Utc::now());
        self.update(|Record { contact, .. }| {
            let reached_at = if fetched.is_ok() { now } else { contact.reached_at };
            *contact = Contact { tried_at: now, reached_at, error: fetched.clone().err() };
        })?;
        fetched
    }

    /// The refs last seen in a folder: the rest of each name, and its commit.
    fn seen(&self, folder: &str) -> Result<Vec<(String, Commit)>> {
        let prefix = format!("{SEEN}{folder}");
        let refs = self.repo.refs(&prefix)?.into_iter();
        Ok(refs.map(|(name, commit)| (name[prefix.len()..].to_owned(), commit)).collect())
    }

    /// A commit whose message is a subject for people, and then a value.
    fn write(&self, subject: &str, value: &impl Serialize, parent: Option<&Commit>) -> Result<Commit> {
        self.repo.message_commit(parent, &format!("{subject}\n\n{}\n", to_json(value)))
    }

    /// None for what another program, or a much newer ork, wrote.
    fn read<T: DeserializeOwned>(&self, commit: &Commit) -> Option<T> {
        serde_json::from_str(self.repo.show(commit).ok()?.message.split_once("\n\n")?.1).ok()
    }
}
