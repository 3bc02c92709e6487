//! The product's pages, the roadmap, and the threads that are tied to its items.

mod courier;
mod network;

use std::{path::Path, sync::LazyLock};

pub use courier::COMMAND as COURIER_COMMAND;
pub use network::{Network, Reservations};
use regex::Regex;

use super::{App, NewThread, Scope, workflows};
pub use crate::roadmap::{
    Edit, Group, Item, Made, PageId, Problem, Roadmap, Status, Synced, Verified,
    network::{Contact, Machine, RemoteThread, Reservation, STALE_AFTER, Taken},
};
use crate::{
    git::{Repo, Tree},
    model::{Fault, Result, request, text},
    process::Env,
    roadmap::{self, Book},
};

/// How much of a page goes into a request. The agent can read the rest in the file.
const QUOTED_LIMIT: usize = 32 * 1024;

/// Needs no ledger and no settings, so it works as a confined check and in CI.
pub fn verify_docs(cwd: &Path, env: &Env) -> Result<Verified> {
    Book::whole(checkout(&Repo::discover(cwd, env)?)?)?.verify()
}

pub fn init_docs(cwd: &Path, env: &Env, with_ci: bool) -> Result<Made> {
    roadmap::init(checkout(&Repo::discover(cwd, env)?)?.root(), with_ci)
}

fn checkout(repo: &Repo) -> Result<Tree> {
    repo.current().ok_or_else(|| {
        Fault::config("pages are read from a checkout, and this is none")
            .next("go to a checkout of the project")
    })
}

impl App {
    pub fn sync_docs(&self, write: bool) -> Result<Synced> {
        Book::whole(checkout(self.ctx.repo())?)?.sync(&self.threads(Scope::All)?, write)
    }

    /// With the other machines as they were last seen.
    pub fn roadmap(&self) -> Result<Roadmap> {
        let Some(tree) = self.ctx.repo().current() else { return Ok(Roadmap::default()) };
        let station = self.station();
        Book::roadmap(tree)?.status(&self.threads(Scope::All)?, &station.reservations()?, &station.others()?)
    }

    /// Adds the page of the thread's item to its request.
    pub(super) fn with_item(&self, new: NewThread) -> Result<NewThread> {
        static TAG_MARK: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"(^|[ (\[])#+").expect("a valid pattern"));
        let Some(typed) = &new.roadmap else { return Ok(new) };
        let id: PageId = typed.parse()?;
        let page = roadmap::open_item(checkout(self.ctx.repo())?, &id)?;
        // Neither the title nor quoted lines can then hold a mode tag, which only the owner may give.
        let title = match request::title(&new.request, &workflows::MODES).is_empty() {
            true => TAG_MARK.replace_all(&page.title(), "$1").into_owned(),
            false => String::new(),
        };
        let quoted: String =
            text::clip(page.prose(), QUOTED_LIMIT).lines().map(|line| format!("\n> {line}")).collect();
        let (words, path) = (new.request.trim(), text::line(page.path(), 300));
        let request = format!("{title}\n{words}\n\nThis is roadmap item {id}.\n\n> From {path}:\n>{quoted}");
        Ok(NewThread { request, roadmap: Some(id.to_string()), ..new })
    }
}
