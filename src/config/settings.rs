//! `settings.yaml`: what belongs to the user, and what no repository can set.
//!
//! The doc comments of the fields are also the text of `docs/reference/settings.md`.

use std::{
    fmt,
    path::{Path, PathBuf},
};

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de::Error};

use super::{UserDirs, Workers, values, yaml};
use crate::model::{Fault, Result, RuntimeName, Zone};

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// Who reads ork's questions. This overrides the manifest's `owner`.
    pub owner: Owner,
    /// What agents, claims and checks may reach.
    pub confinement: Confinement,
    /// The folder that holds workspaces and proving trees. Unset, they are under `XDG_DATA_HOME`.
    #[serde(deserialize_with = "optional_path")]
    pub workspaces: Option<PathBuf>,
    /// The accounts that agents use, in this order and before the runtime's usual login. `ork accounts add` writes them.
    pub accounts: Vec<Account>,
    /// The share of each account's quota that is left for you, such as `20%`. Past it, no new thread starts there.
    #[serde(deserialize_with = "share")]
    pub reserve: f64,
    /// How agents may be billed.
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
    /// The projects whose checks run on other machines. `ork worker setup` writes them.
    pub workers: Vec<Workers>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            owner: Owner::default(),
            confinement: Confinement::default(),
            workspaces: None,
            accounts: Vec::new(),
            reserve: 0.0,
            billing: Billing::default(),
            theme: "terminal".into(),
            keymap: "default".into(),
            mouse: true,
            notices: Notices::default(),
            notify: None,
            telegram: None,
            workers: Vec::new(),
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
        let folders = settings.accounts.iter_mut().map(|account| &mut account.dir);
        let folders = folders.chain(settings.workers.iter_mut().map(|workers| &mut workers.project));
        for path in write.iter_mut().chain(read).chain(&mut settings.workspaces).chain(folders) {
            if let Ok(rest) = path.strip_prefix("~") {
                *path = dirs.home.join(rest);
            }
        }
        let wrong = |cause: String| Fault::config(format!("{}: {cause}", file.display()));
        Account::check_all(&settings.accounts).map_err(|cause| wrong(cause).next("correct `accounts`"))?;
        let Billing { paid, per_thread, per_day } = settings.billing;
        if paid
            && ![per_thread, per_day].iter().all(|cap| cap.is_some_and(|cap| cap > 0.0 && cap.is_finite()))
        {
            return Err(wrong("paid billing needs a cap for each thread and for each day".to_owned())
                .next("give both in dollars, as in: billing: {paid: true, per_thread: 5, per_day: 20}"));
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
    pub timezone: Option<Zone>,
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
    pub fn zone(&self) -> Zone {
        self.timezone.or_else(|| Zone::named(&iana_time_zone::get_timezone().ok()?)).unwrap_or(Zone::UTC)
    }
}

fn timezone<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Zone>, D::Error> {
    let find = |name: String| {
        Zone::named(&name).ok_or_else(|| {
            let near = yaml::nearest(&name, Zone::names()).unwrap_or_default();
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
    /// The most dollars that one thread may spend. `paid` needs it.
    pub per_thread: Option<f64>,
    /// The most dollars that all threads may spend in one of your days. `paid` needs it.
    pub per_day: Option<f64>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Account {
    /// Your name for it.
    pub id: String,
    /// `claude` or `codex`.
    pub runtime: RuntimeName,
    /// The folder in which the program keeps this login.
    #[serde(deserialize_with = "path")]
    pub dir: PathBuf,
}

impl Account {
    /// The name of the login that a runtime has when it is started by hand.
    pub const USUAL: &str = "default";

    /// Says what is wrong with a list of accounts.
    pub fn check_all(accounts: &[Self]) -> Result<(), String> {
        for (index, Self { id, dir, .. }) in accounts.iter().enumerate() {
            let is_word = !id.is_empty() && id.chars().all(|c| c.is_alphanumeric() || "-_.@".contains(c));
            if !is_word || id.eq_ignore_ascii_case(Self::USUAL) {
                return Err(format!("`{id}` cannot name an account: use one word other than `default`"));
            }
            if let Some(twin) =
                accounts[..index].iter().find(|other| other.id.eq_ignore_ascii_case(id) || other.dir == *dir)
            {
                return Err(format!("the account `{}` already has that name or folder", twin.id));
            }
        }
        Ok(())
    }
}

pub(super) fn path<'de, D: Deserializer<'de>>(from: D) -> Result<PathBuf, D::Error> {
    rooted(String::deserialize(from)?)
}

/// Reads `20%` or `0.2`.
fn share<'de, D: Deserializer<'de>>(from: D) -> Result<f64, D::Error> {
    let written = match serde_json::Value::deserialize(from)? {
        serde_json::Value::String(text) => text,
        other => other.to_string(),
    };
    let share = match written.strip_suffix('%') {
        Some(percent) => percent.trim().parse().map(|percent: f64| percent / 100.0),
        None => written.parse(),
    };
    let wrong = || D::Error::custom(format!("`{written}` is no share of a quota; write it as in 20%"));
    share.ok().filter(|share| (0.0..1.0).contains(share)).ok_or_else(wrong)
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
