//! What asks for the owner's attention, over one project or all, and when it may interrupt them.

mod conversation;
mod listener;
mod lookout;
mod notices;
mod notify;
mod outbox;
mod pairing;
mod pulse;
mod sessions;

use std::path::{Path, PathBuf};

pub use conversation::{Conversation, Meaning, Post, Said};
pub use listener::{Handover, Listener};
pub use lookout::Lookout;
pub use notices::{Notice, Told};
pub use outbox::{Backoff, Outbox};
pub use pulse::{Line, Pulse};
use serde::{Serialize, de::DeserializeOwned};
pub use sessions::{Seen, SessionState};

use super::App;
use crate::{
    config::{Settings, UserDirs},
    model::{Fault, Result, Zone},
    process::Env,
    store::UserStore,
};

/// The user, apart from any one project.
#[derive(Clone)]
pub struct User {
    env: Env,
    exe: PathBuf,
    dirs: UserDirs,
}

/// Whether notices have anywhere to go.
pub fn has_channel(settings: &Settings) -> bool {
    settings.telegram.is_some() || settings.notify.is_some()
}

impl User {
    pub fn new(env: &Env, exe: &Path) -> Result<Self> {
        let dirs = UserDirs::of(env)?;
        Ok(Self { env: env.clone(), exe: exe.to_owned(), dirs })
    }

    /// The settings as the file now has them.
    pub fn settings(&self) -> Result<Settings> {
        Settings::load(&self.dirs)
    }

    /// The same, if they name a channel.
    pub fn channels(&self) -> Result<Settings> {
        Some(self.settings()?).filter(has_channel).ok_or_else(|| {
            Fault::config("your settings have neither `telegram` nor `notify`").next("ork telegram setup")
        })
    }

    /// The zone for times about these projects: the user's own, else the first one's, else the system's.
    pub fn zone(&self, projects: &[App]) -> Result<Zone> {
        let owner = self.settings()?.owner;
        Ok(match projects.first().filter(|_| owner.timezone.is_none()) {
            Some(app) => app.overview().zone,
            None => owner.zone(),
        })
    }

    /// A small record that a channel keeps between runs, or its default.
    pub fn recall<T: DeserializeOwned + Default>(&self, key: &str) -> Result<T> {
        Ok(UserStore::open(&self.dirs.state)?.get(key)?.unwrap_or_default())
    }

    pub fn keep(&self, key: &str, record: &impl Serialize) -> Result<()> {
        UserStore::open(&self.dirs.state)?.set(key, record)
    }
}
