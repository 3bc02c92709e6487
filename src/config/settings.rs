//! `settings.yaml`: what belongs to the user, and what no repository can set.
//!
//! The doc comments of the fields are also the text of `docs/reference/settings.md`.

use std::{
    fmt,
    path::{Path, PathBuf},
};

use chrono_tz::{TZ_VARIANTS, Tz};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de::Error};

use super::{UserDirs, values, yaml};
use crate::model::Result;

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// Who reads ork's questions. This overrides the manifest's `owner`.
    #[serde(deserialize_with = "yaml::or_default")]
    pub owner: Owner,
    /// What agents, claims and checks may reach.
    #[serde(deserialize_with = "yaml::or_default")]
    pub confinement: Confinement,
    /// The folder that holds workspaces and proving trees. Unset, they are under `XDG_DATA_HOME`.
    #[serde(deserialize_with = "optional_path")]
    pub workspaces: Option<PathBuf>,
    /// How agents may be billed.
    #[serde(deserialize_with = "yaml::or_default")]
    pub billing: Billing,
    /// A built-in theme, or a file in `themes/` beside the settings, without its `.yaml`.
    pub theme: String,
    /// A built-in keymap, or a file in `keymaps/` beside the settings, without its `.yaml`.
    pub keymap: String,
    /// Whether the terminal interface takes clicks and the wheel.
    pub mouse: bool,
    /// How the terminal interface tells you of a new question.
    pub notices: Notices,
    /// A shell command that delivers notices to any other channel.
    pub notify: Option<String>,
    /// The Telegram bot, as `ork telegram setup` writes it.
    #[schemars(skip_serializing_if = "Option::is_none")]
    pub telegram: Option<Telegram>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            owner: Owner::default(),
            confinement: Confinement::default(),
            workspaces: None,
            billing: Billing::default(),
            theme: "terminal".into(),
            keymap: "default".into(),
            mouse: true,
            notices: Notices::default(),
            notify: None,
            telegram: None,
        }
    }
}

impl Settings {
    /// The user's settings, with `~` expanded in every path. With no file, the defaults.
    pub fn load(dirs: &UserDirs) -> Result<Self> {
        let file = dirs.settings_file();
        let Some(text) = yaml::read(&file)? else { return Ok(Self::default()) };
        let mut settings: Self = yaml::parse(&text, &file.to_string_lossy())?;
        let Confinement { write, read, .. } = &mut settings.confinement;
        for path in write.iter_mut().chain(read).chain(&mut settings.workspaces) {
            if let Ok(rest) = path.strip_prefix("~") {
                *path = dirs.home.join(rest);
            }
        }
        Ok(settings)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Owner {
    /// The zone in which times are shown, such as `America/Sao_Paulo`. Unset, it is the system's.
    #[serde(deserialize_with = "timezone")]
    #[schemars(with = "Option<String>")]
    pub timezone: Option<Tz>,
    /// The language in which agents write for the owner, such as `pt-BR`.
    pub language: Option<String>,
}

impl Owner {
    /// Fills the gaps from a weaker source: `settings.owner.or(&manifest.owner)`.
    #[must_use]
    pub fn or(&self, weaker: &Self) -> Self {
        Self {
            timezone: self.timezone.or(weaker.timezone),
            language: self.language.clone().or_else(|| weaker.language.clone()),
        }
    }

    /// The zone in which to show times: the chosen one, else the system's, else UTC.
    pub fn zone(&self) -> Tz {
        self.timezone.or_else(|| iana_time_zone::get_timezone().ok()?.parse().ok()).unwrap_or(Tz::UTC)
    }
}

fn timezone<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Tz>, D::Error> {
    let find = |name: String| {
        TZ_VARIANTS.into_iter().find(|zone| zone.name().eq_ignore_ascii_case(&name)).ok_or_else(|| {
            let near = yaml::nearest(&name, TZ_VARIANTS.map(Tz::name)).unwrap_or_default();
            D::Error::custom(format!("unknown time zone `{name}`; did you mean `{near}`?"))
        })
    };
    Option::deserialize(from)?.map(find).transpose()
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Confinement {
    /// With `false`, commands run with all of your rights.
    pub enabled: bool,
    /// More paths that commands may write.
    #[serde(deserialize_with = "paths")]
    pub write: Vec<PathBuf>,
    /// Paths that commands may read, though ork would hide them.
    #[serde(deserialize_with = "paths")]
    pub read: Vec<PathBuf>,
    /// With `false`, commands cannot open network connections.
    pub network: bool,
}

impl Default for Confinement {
    fn default() -> Self {
        Self { enabled: true, write: Vec::new(), read: Vec::new(), network: true }
    }
}

/// A relative path would mean something else in each folder from which ork is run.
fn rooted<E: Error>(written: String) -> Result<PathBuf, E> {
    let path = Path::new(&written);
    if path.is_absolute() || path.starts_with("~") {
        return Ok(path.to_owned());
    }
    Err(E::custom(format!("`{written}` must start with / or ~/")))
}

fn paths<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<PathBuf>, D::Error> {
    values::list(from)?.into_iter().map(rooted).collect()
}

fn optional_path<'de, D: Deserializer<'de>>(from: D) -> Result<Option<PathBuf>, D::Error> {
    Option::deserialize(from)?.map(rooted).transpose()
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Billing {
    /// Whether an agent may run on an API key, which is billed by use.
    pub paid: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Notices {
    #[default]
    Bell,
    Desktop,
    Off,
}

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Telegram {
    /// The bot's token.
    pub token: Secret,
    /// The id of the one user whose answers count.
    pub user: i64,
    /// The id of the chat that gets the messages. Unset, it is the private chat with `user`.
    #[serde(default)]
    pub chat: Option<i64>,
    /// The address of the Bot API.
    #[serde(default = "Telegram::public_api")]
    pub api: String,
}

impl Telegram {
    pub fn public_api() -> String {
        "https://api.telegram.org".into()
    }
}

/// Text that no log may show.
#[derive(Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Secret(String);

impl Secret {
    pub fn new(text: impl Into<String>) -> Self {
        Self(text.into())
    }

    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("<secret>")
    }
}
