//! The owner's git configuration, as the git program reads it in this environment.

use std::{collections::HashMap, path::PathBuf};

use super::{
    Repo,
    history::parse_bool,
    run::{fields, lossy},
};
use crate::model::{Fault, Result};

#[derive(Debug, Clone)]
pub struct GitSettings {
    values: HashMap<String, String>,
}

impl Repo {
    pub fn settings(&self) -> Result<GitSettings> {
        let listed = self.git(["config", "-z", "--list"]).without_settings().bytes()?;
        let pair = |field: String| {
            let (key, value) = field.split_once('\n').unwrap_or((&field, "true"));
            (key.to_owned(), value.to_owned())
        };
        Ok(GitSettings { values: fields(&listed).map(lossy).map(pair).collect() })
    }

    /// Refuses to go on where git would guess a name or an address from the machine.
    pub fn require_identity(&self) -> Result<()> {
        let settings = self.settings()?;
        let is_set = |role: &str, field: &str| {
            let variable = format!("GIT_{role}_{field}").to_uppercase();
            self.env().get(&variable).is_some_and(|value| !value.is_empty())
                || (field == "email" && self.env().get("EMAIL").is_some())
                || [role, "user"].iter().any(|section| settings.get(&format!("{section}.{field}")).is_some())
        };
        if ["author", "committer"].iter().all(|role| is_set(role, "name") && is_set(role, "email")) {
            return Ok(());
        }
        Err(Fault::config("git has no name and email to commit with").next(
            "git config --global user.name \"Your Name\" && git config --global user.email you@example.com",
        ))
    }
}

impl GitSettings {
    /// A value that is not empty. The key's section and last part are in lower case.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.values.get(key).map(String::as_str).filter(|value| !value.is_empty())
    }

    pub fn signs_commits(&self) -> bool {
        self.get("commit.gpgsign").is_some_and(parse_bool)
    }

    pub(super) fn hooks_path(&self, repo: &Repo) -> Option<PathBuf> {
        let path = self.get("core.hookspath")?;
        Some(match (path.strip_prefix("~/"), repo.env().get("HOME")) {
            (Some(rest), Some(home)) => PathBuf::from(home).join(rest),
            _ => path.into(),
        })
    }
}
