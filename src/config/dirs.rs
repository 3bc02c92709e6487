//! Where ork keeps what belongs to the user. The XDG folders serve on macOS too.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::{
    model::{Fault, Result},
    process::Env,
};

/// Each folder but `home` is ork's own, such as `~/.config/ork`. None of them need exist yet.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct UserDirs {
    pub home: PathBuf,
    pub config: PathBuf,
    pub data: PathBuf,
    pub state: PathBuf,
    pub cache: PathBuf,
}

impl UserDirs {
    pub fn of(env: &Env) -> Result<Self> {
        // The XDG specification has relative paths ignored.
        let absolute = |name| env.path(name).map(PathBuf::from);
        let home = absolute("HOME").ok_or_else(|| {
            Fault::config("HOME is not set to an absolute path").next("export HOME=/path/to/your/home")
        })?;
        let own = |name, usual| absolute(name).unwrap_or_else(|| home.join(usual)).join("ork");
        Ok(Self {
            config: own("XDG_CONFIG_HOME", ".config"),
            data: own("XDG_DATA_HOME", ".local/share"),
            state: own("XDG_STATE_HOME", ".local/state"),
            cache: own("XDG_CACHE_HOME", ".cache"),
            home,
        })
    }

    pub fn settings_file(&self) -> PathBuf {
        self.config.join("settings.yaml")
    }
}
