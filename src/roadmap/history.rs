//! What the base branch says of the roadmap. It is read in two calls of git, however many pages there are.

use std::collections::{HashMap, HashSet};

use super::{Book, Page, PageId, page::Shelf};
use crate::{
    config::Manifest,
    git::{Repo, Reverts},
    model::{Commit, ROADMAP_TRAILER, Result, Summary},
};

/// The ledger's threads for each item, oldest first.
pub struct Ties<'a>(HashMap<PageId, Vec<&'a Summary>>);

impl<'a> Ties<'a> {
    pub fn of(threads: &'a [Summary]) -> Self {
        let mut ties = HashMap::<_, Vec<_>>::new();
        for thread in threads {
            if let Some(item) = thread.roadmap.as_ref().and_then(|item| item.parse().ok()) {
                ties.entry(item).or_default().push(thread);
            }
        }
        Self(ties)
    }

    pub fn to(&self, page: &Page) -> &[&'a Summary] {
        self.0.get(&page.id.value).map_or(&[], Vec::as_slice)
    }

    fn landings(&self, page: &Page) -> impl Iterator<Item = &Commit> {
        self.to(page).iter().filter_map(|thread| Some(&thread.landed.as_ref()?.landing.commit))
    }
}

#[derive(Default)]
pub struct History {
    pub base: String,
    /// The commits that pages and threads name, where this clone has them.
    named: HashMap<String, Commit>,
    off_base: HashSet<Commit>,
    /// Oldest first.
    trailed: HashMap<PageId, Vec<Commit>>,
    reverts: Reverts,
}

impl History {
    pub fn read(book: &Book, ties: &Ties) -> Result<Self> {
        let repo = book.files.tree.repo();
        let mut history = Self::default();
        let written =
            book.pages.iter().flat_map(|page| &page.fields.merges).map(|merge| merge.value.as_str());
        let landed = book.on(Shelf::Roadmap).flat_map(|page| ties.landings(page)).map(Commit::as_str);
        for name in written.chain(landed) {
            // A short id that fits several commits names none, and nor does a branch that is called so.
            let commit = repo.resolve(name).ok().flatten().filter(|commit| commit.as_str().starts_with(name));
            history.named.extend(commit.map(|commit| (name.to_owned(), commit)));
        }
        let tips;
        (history.base, tips) = base(repo, Manifest::load(book.files.tree.root())?.and_then(|own| own.base))?;
        history.off_base = repo.beyond(history.named.values(), &tips)?;
        let log = repo.mentioning(&tips, &[ROADMAP_TRAILER, Reverts::MARK])?;
        for entry in log.iter().rev() {
            // The paragraphs before the last hold an agent's words.
            let trailers = entry.message.trim_end().rsplit("\n\n").next().unwrap_or_default();
            for item in trailers.lines().filter_map(|line| line.strip_prefix(ROADMAP_TRAILER)?.parse().ok()) {
                history.trailed.entry(item).or_default().push(entry.commit.clone());
            }
        }
        history.reverts = Reverts::among(&log);
        Ok(history)
    }

    pub fn has(&self, name: &str) -> bool {
        self.named.contains_key(name)
    }

    /// The commit that a page or a thread names, if the base holds it.
    pub fn on_base(&self, name: &str) -> Option<&Commit> {
        self.named.get(name).filter(|commit| !self.off_base.contains(commit))
    }

    pub fn revert_of(&self, commit: &Commit) -> Option<&Commit> {
        self.reverts.standing(commit)
    }

    /// The merges that the page names and the base holds.
    pub fn written(&self, page: &Page) -> Vec<&Commit> {
        page.fields.merges.iter().filter_map(|merge| self.on_base(&merge.value)).collect()
    }

    /// The item's merges that the base holds and the page does not name yet.
    pub fn unwritten(&self, page: &Page, ties: &Ties) -> Vec<&Commit> {
        let trailed = self.trailed.get(&page.id.value).into_iter().flatten();
        let landed = ties.landings(page).filter_map(|commit| self.on_base(commit.as_str()));
        let mut known: HashSet<_> = self.written(page).into_iter().collect();
        trailed.chain(landed).filter(|commit| known.insert(commit)).collect()
    }
}

/// The base's name, and its tips here and on the remotes.
fn base(repo: &Repo, named: Option<String>) -> Result<(String, Vec<Commit>)> {
    let usual = ["main", "master", "trunk"].map(String::from);
    let names = named.or_else(|| repo.default_branch().ok()).map_or(usual.to_vec(), |name| vec![name]);
    for name in &names {
        let tips = repo.known_tips(name)?;
        if !tips.is_empty() {
            return Ok((name.clone(), tips));
        }
    }
    Ok((names[0].clone(), Vec::new()))
}
