//! Installs, upgrades and removes a host's adapter.
//!
//! A receipt in the host's folder has the sha256 of all that ork last put there. With it, each piece is a
//! three-way comparison: what ork wrote, what is there, and what ork would write now.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Component, Path, PathBuf},
};

use serde::{Deserialize, Serialize};
use serde_json::json;
use strum::Display;

use super::Host;
use crate::{
    config::{
        UserDirs, edit,
        entry::{self, Entry, Fields},
    },
    model::{Digest, Doing, Fault, Result, text},
    process::{Env, real_path},
};

const RECEIPT: &str = "ork-adapter.json";

#[derive(Debug, Default, Serialize, Deserialize)]
struct Receipt {
    version: String,
    /// By path in the host's folder.
    files: BTreeMap<String, Digest>,
    /// Each key of the MCP entry that ork wrote. Any other key is the user's.
    server: BTreeMap<String, Digest>,
}

pub struct Adapter {
    pub host: Host,
    pub folder: PathBuf,
    /// Whether the host's program is on `PATH`.
    pub found: bool,
    entry: Entry,
    server: Fields,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Act {
    Unchanged,
    Create,
    Update,
    Remove,
    /// The user's version stays.
    Keep,
    /// Both the user and ork changed it, and the user has yet to choose.
    Conflict,
    /// The user's version gives way, and is saved beside it.
    Replace,
}

/// What becomes of one file, or of the MCP entry in the host's settings.
#[derive(Debug, Clone, Serialize)]
pub struct Change {
    pub path: PathBuf,
    /// The entry's keys, where only that part of the file is ork's.
    pub entry: Option<String>,
    pub act: Act,
    /// From what is there to what ork would write.
    pub diff: String,
    /// Where the user's version was saved.
    pub backup: Option<PathBuf>,
    #[serde(skip)]
    old: Option<String>,
    #[serde(skip)]
    new: Content,
}

#[derive(Debug, Clone)]
enum Content {
    File(Option<&'static str>),
    Server(Option<Fields>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Installed {
    Absent,
    Current,
    /// Current, but for the user's own edits.
    Edited,
    Outdated,
}

impl Adapter {
    pub fn new(host: Host, env: &Env, exe: &Path) -> Result<Self> {
        let home = UserDirs::of(env)?.home;
        // A package manager's link outlives an upgrade, and the file behind it does not.
        let program = env.which("ork").filter(|link| real_path(link) == real_path(exe));
        Ok(Self {
            host,
            folder: host.folder(env, &home),
            found: env.which(host.program()).is_some(),
            entry: host.entry(env, &home),
            server: host.server(env, program.as_deref().unwrap_or(exe)),
        })
    }

    /// How it stands, and the version of ork that installed it.
    pub fn status(&self) -> Result<(Installed, Option<String>)> {
        let Some(receipt) = self.receipt()? else { return Ok((Installed::Absent, None)) };
        let acts: Vec<_> = self.plan(true)?.iter().map(|change| change.act).collect();
        let state = match acts.iter().all(|act| matches!(act, Act::Unchanged | Act::Keep)) {
            true if acts.contains(&Act::Keep) => Installed::Edited,
            true => Installed::Current,
            false => Installed::Outdated,
        };
        Ok((state, Some(receipt.version)))
    }

    /// What installing, or else uninstalling, would do. It writes nothing.
    pub fn plan(&self, install: bool) -> Result<Vec<Change>> {
        // An install that was cut short left no receipt, and must still come out.
        let receipt =
            self.receipt()?.unwrap_or_else(|| if install { Receipt::default() } else { self.shipped() });
        let files = if install { self.host.files() } else { BTreeMap::new() };
        let mut changes = Vec::new();
        for name in receipt.files.keys().chain(files.keys()).collect::<BTreeSet<_>>() {
            let path = self.folder.join(name);
            let (old, new) = (entry::read(&path)?, files.get(name).copied());
            // An editor or git may have changed only how it is saved.
            let found = old.as_deref().map(text::unix);
            let (found, wanted) = (found.map(Digest::of_bytes), new.map(Digest::of_bytes));
            let act = compare(receipt.files.get(name), found.as_ref(), wanted.as_ref());
            let diff = diff(old.as_deref(), new);
            changes.push(Change { path, entry: None, act, diff, backup: None, old, new: Content::File(new) });
        }
        changes.push(self.plan_server(&receipt.server, install)?);
        Ok(changes)
    }

    fn plan_server(&self, written: &BTreeMap<String, Digest>, install: bool) -> Result<Change> {
        let old = self.entry.get()?;
        let is_ours = |key: &str| written.contains_key(key) || (install && self.server.contains_key(key));
        let (ours, mut new): (Fields, Fields) =
            old.clone().into_iter().flatten().partition(|(key, _)| is_ours(key));
        // The user's own keys may hold secrets.
        let masked: Fields = new.keys().map(|key| (key.clone(), json!("(yours)"))).collect();
        // Of an entry that was never ork's, nothing can be assumed to fit.
        new.retain(|_, _| !written.is_empty());
        new.extend(self.server.clone());
        let new = install.then_some(new);
        let act = match compare(
            Some(written).filter(|written| !written.is_empty()),
            old.as_ref().map(|_| digests(&ours)).as_ref(),
            install.then(|| digests(&self.server)).as_ref(),
        ) {
            Act::Remove if !masked.is_empty() => Act::Conflict,
            act => act,
        };
        if !matches!(act, Act::Unchanged | Act::Keep) {
            self.entry.text_with(new.as_ref())?;
        }
        let pretty = |fields: &Fields| format!("{:#}\n", json!(fields));
        let lost =
            masked.into_iter().filter(|(key, _)| new.as_ref().is_none_or(|new| !new.contains_key(key)));
        let ours: Fields = ours.into_iter().chain(lost).collect();
        let shown = (old.as_ref().map(|_| pretty(&ours)), install.then(|| pretty(&self.server)));
        Ok(Change {
            path: self.entry.file.clone(),
            entry: Some(self.entry.keys.join(".")),
            act,
            diff: diff(shown.0.as_deref(), shown.1.as_deref()),
            backup: None,
            old: old.as_ref().map(pretty),
            new: Content::Server(new),
        })
    }

    /// Carries out a plan, or nothing of it while a conflict is open.
    pub fn apply(&self, changes: &mut [Change], install: bool) -> Result<()> {
        if let Some(open) = changes.iter().find(|change| change.act == Act::Conflict) {
            let cause =
                format!("you have changed {}, and so would ork; nothing was changed", open.path.display());
            return Err(Fault::usage(cause).next(
                "run this in a terminal to choose for each file, or add --on-conflict keep or replace",
            ));
        }
        for change in changes.iter_mut().filter(|change| !matches!(change.act, Act::Unchanged | Act::Keep)) {
            if change.act == Act::Replace {
                change.backup = Some(back_up(change)?);
            }
            match &change.new {
                Content::Server(server) => self.entry.set(server.as_ref())?,
                Content::File(Some(text)) => edit::replace(&change.path, 0o644, text)?,
                Content::File(None) => {
                    remove(&change.path)?;
                    // It stays if the user keeps anything in it.
                    change.path.parent().map(fs::remove_dir);
                }
            }
        }
        let receipt = self.folder.join(RECEIPT);
        if install {
            edit::replace(&receipt, 0o644, &format!("{:#}\n", json!(self.shipped())))
        } else {
            remove(&receipt)
        }
    }

    fn shipped(&self) -> Receipt {
        Receipt {
            version: env!("CARGO_PKG_VERSION").to_owned(),
            files: self.host.files().into_iter().map(|(name, text)| (name, Digest::of_bytes(text))).collect(),
            server: digests(&self.server),
        }
    }

    fn receipt(&self) -> Result<Option<Receipt>> {
        let path = self.folder.join(RECEIPT);
        let Some(text) = entry::read(&path)? else { return Ok(None) };
        let is_skill = |name: &String| {
            name.starts_with("skills/ork")
                && Path::new(name).components().all(|part| matches!(part, Component::Normal(_)))
        };
        let receipt = serde_json::from_str::<Receipt>(text.trim_start_matches('\u{feff}')).ok();
        receipt.filter(|receipt| receipt.files.keys().all(is_skill)).map(Some).ok_or_else(|| {
            Fault::config(format!("the receipt {} is damaged", path.display()))
                .next("delete it and try again; ork then asks about each file that differs")
        })
    }
}

fn compare<T: PartialEq>(written: Option<T>, found: Option<T>, wanted: Option<T>) -> Act {
    match (&found, &wanted) {
        _ if found == wanted => Act::Unchanged,
        (None, _) => Act::Create,
        (_, None) if found == written => Act::Remove,
        _ if found == written => Act::Update,
        _ if wanted == written => Act::Keep,
        _ => Act::Conflict,
    }
}

fn digests(fields: &Fields) -> BTreeMap<String, Digest> {
    // Codex writes its seconds back as `3600.0`.
    let digest = |value: &serde_json::Value| {
        value.as_f64().map_or_else(|| Digest::of(value), |number| Digest::of(&number))
    };
    fields.iter().map(|(key, value)| (key.clone(), digest(value))).collect()
}

fn diff(old: Option<&str>, new: Option<&str>) -> String {
    let mut config = similar::TextDiff::configure();
    let lines = config
        .timeout(std::time::Duration::from_secs(1))
        .diff_lines(old.unwrap_or_default(), new.unwrap_or_default());
    lines.unified_diff().to_string()
}

/// Saves the user's version under a name that no host reads, and no earlier backup has.
fn back_up(change: &Change) -> Result<PathBuf> {
    let part = if change.entry.is_some() { ".ork-entry" } else { "" };
    let mut numbered =
        (1..).map(|number| PathBuf::from(format!("{}{part}.{number}.orig", change.path.display())));
    let backup = numbered.find(|path| !path.exists()).unwrap_or_default();
    edit::replace(&backup, 0o600, change.old.as_deref().unwrap_or_default()).map(|()| backup)
}

fn remove(file: &Path) -> Result<()> {
    match fs::remove_file(file) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(()),
        removed => removed.doing(format!("remove {}", file.display())),
    }
}
