//! The one door to GitHub. Every call blocks, and goes through the `gh` program, which holds the login.

mod checks;
mod gh;
mod pulls;
mod reviews;

use std::sync::LazyLock;

pub use pulls::{Issue, Pull};
use regex::Regex;
pub use reviews::Remark;

use crate::{
    model::{Fault, Reason, Result},
    process::{Env, Stop},
};

/// One repository on GitHub or GitHub Enterprise.
pub struct GitHub<'a> {
    env: &'a Env,
    stop: &'a Stop,
    home: Home,
}

#[derive(Debug, PartialEq)]
struct Home {
    host: String,
    owner: String,
    name: String,
}

impl<'a> GitHub<'a> {
    /// The repository that `GH_REPO` names, else the one at a remote's address.
    pub fn new(address: Option<&str>, env: &'a Env, stop: &'a Stop) -> Result<Self> {
        let set = |name| env.get(name).filter(|value| !value.is_empty());
        let home = match set("GH_REPO") {
            Some(named) => {
                let host = set("GH_HOST").unwrap_or("github.com");
                let spellings = [named.to_owned(), format!("https://{named}"), format!("{host}:{named}")];
                spellings.iter().find_map(|address| Home::at(address))
            }
            None => address.and_then(Home::at),
        };
        let home = home.ok_or_else(|| {
            Fault::new(Reason::ForgeRefused, "the remote's address names no repository on GitHub")
                .next("name it, as for gh: export GH_REPO=OWNER/NAME")
        })?;
        if env.which("gh").is_none() {
            return Err(Fault::new(Reason::ForgeRefused, "gh is not installed, or not on PATH")
                .next("install it from https://cli.github.com, and log in: gh auth login"));
        }
        Ok(Self { env, stop, home })
    }
}

impl Home {
    fn at(address: &str) -> Option<Self> {
        static ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
            let url = r"[a-z+]+://(?:[^@/]+@)?(\w[\w.-]*)(?::\d+)?/";
            let scp = r"(?:[\w.-]+@)?(\w[\w.-]*):/?";
            Regex::new(&format!(r"^(?:{url}|{scp})([[:word:]][[:word:].-]*)/([[:word:].-]+?)(?:\.git)?/?$"))
                .expect("a valid pattern")
        });
        let found = ADDRESS.captures(address.trim())?;
        let host = match found.get(1).or(found.get(2))?.as_str().to_lowercase().as_str() {
            "ssh.github.com" | "www.github.com" => "github.com".to_owned(),
            host => host.to_owned(),
        };
        Some(Self { host, owner: found[3].to_owned(), name: found[4].to_owned() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_of_address_is_read() {
        for address in [
            "https://github.com/acme/my.shop",
            "https://user:secret@GitHub.com/acme/my.shop.git/",
            "git@github.com:acme/my.shop.git",
            "ssh://git@ssh.github.com:443/acme/my.shop.git",
        ] {
            let home = Home { host: "github.com".into(), owner: "acme".into(), name: "my.shop".into() };
            assert_eq!(Home::at(address), Some(home), "{address}");
        }
        for address in
            ["/srv/git/shop.git", "../shop", "file:///acme/shop", "https://acme/shop", "https://h/a/b/c"]
        {
            assert_eq!(Home::at(address), None, "{address}");
        }
    }
}
