//! Replays one author's edits onto the commit that is checked out. No file, index or ref is touched.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    desk::Desk,
    floor::{Author, Entry, Failure},
    lines::{self, Text},
    status,
};
use crate::{
    git::{Blob, Repo},
    model::{Commit, Fault, Reason, Result, Unclaimed, text},
};

pub fn store(repo: &Repo, texts: &[Text]) -> Result<Option<Blob>> {
    lines::join(texts).map(|(mode, bytes)| Ok(Blob { mode, id: repo.store_blob(bytes)? })).transpose()
}

impl Desk<'_> {
    /// Refuses if an agent may have changed a file that the journal could not take.
    pub fn require_journalled(&self, author: &Author) -> Result<()> {
        let lacking = self.floor.failures.iter().find(|failure| failure.suspects.contains(author));
        lacking.filter(|_| *author != Author::Person).map_or(Ok(()), |Failure { path, why, .. }| {
            let message = format!(
                "the journal lacks {path}, which {} may have changed: {why}",
                self.floor.title(author)
            );
            Err(Fault::new(Reason::TreeBlocked, message).next("have git ignore that file, or remove it"))
        })
    }

    /// The commit that the checkout is at, and the id of its files with this author's edits and no other's.
    pub fn replay(&self, author: &Author) -> Result<(Commit, String)> {
        let repo = self.repo();
        let (mut files, mut needs) = (Vec::new(), BTreeMap::<Author, Vec<&str>>::new());
        let mut cleared = self.without_discarded(author)?;
        for (path, sheet) in self.sheets.iter().filter(|(_, sheet)| sheet.has(author)) {
            let weave = cleared.remove(path).map_or_else(|| sheet.weave(repo), Ok)?;
            if weave.has_conflict_markers(author) {
                return Err(Fault::new(
                    Reason::MergeConflict,
                    format!("conflict markers are left in {path}"),
                ));
            }
            weave
                .dependencies(author)
                .into_iter()
                .for_each(|other| needs.entry(other).or_default().push(path));
            let version = weave.version(author);
            files.push((
                path.clone(),
                if version == weave.live() { sheet.live.clone() } else { store(repo, &version)? },
            ));
        }
        if !needs.is_empty() {
            return Err(self.dependent(author, &needs));
        }
        let head = self.tree.head()?;
        repo.files_with(&head, &files).map(|files| (head, files))
    }

    fn dependent(&self, author: &Author, needs: &BTreeMap<Author, Vec<&str>>) -> Fault {
        let each = needs.iter().map(|(other, paths)| {
            format!("{} in {}", self.floor.title(other), text::line(&paths.join(", "), 100))
        });
        let (title, each) = (self.floor.title(author), each.collect::<Vec<_>>().join(" and of "));
        let other = needs.keys().next().unwrap_or(author);
        let (name, own) = (self.floor.name(other), self.floor.name(author));
        let first = match other {
            Author::Thread(_) if self.floor.member(other).is_some_and(|member| member.open) => {
                format!("ship {name} first")
            }
            _ => "commit that work first".to_owned(),
        };
        let together = author
            .thread()
            .map(|_| format!(", or take its lines along: ork checkout publish {name} --into {own}"));
        Fault::new(Reason::PublishDepends, format!("{title} builds on the unshipped work of {each}"))
            .next(first + &together.unwrap_or_default())
    }

    /// Notes that the author's branch now has all of their edits, but for those that the person has discarded.
    pub fn set_published(&mut self, author: &Author, commit: &Commit) -> Result<()> {
        for (path, weave) in self.without_discarded(author)? {
            self.sheets.entry(path).and_modify(|sheet| sheet.set(&weave));
        }
        self.sheets.values_mut().for_each(|sheet| sheet.amend(author, |mark| mark.published = true));
        self.floor.member_mut(author).into_iter().for_each(|member| member.published = Some(commit.clone()));
        self.entries.push(Entry::Published { by: author.clone(), commit: commit.clone() });
        Ok(())
    }

    /// Whether the author's branch lacks an edit, or has one that the person has discarded.
    pub fn has_unpublished(&self, author: &Author) -> Result<bool> {
        let mut marks = self.sheets.values().flat_map(|sheet| sheet.marks());
        Ok(marks.any(|mark| mark.by == *author && !mark.published) || self.has_discarded(author)?)
    }

    /// Refuses while an unclaimed change may be this author's.
    pub fn require_settled(&self, author: &Author) -> Result<()> {
        let Some(Unclaimed { number, places, .. }) = self.unclaimed(author).into_iter().next() else {
            return Ok(());
        };
        let (name, places) = (self.floor.name(author), text::line(&places.join(", "), 120));
        Err(Fault::new(Reason::HumanPending, format!("it is unclear whether {name} changed {places}")).next(format!(
            "if it did: ork checkout publish nobody-{number} --into {name}; if you did: ork checkout release nobody-{number}"
        )))
    }

    /// The unclaimed changes that may be this author's.
    pub fn unclaimed(&self, author: &Author) -> Vec<Unclaimed> {
        let own: BTreeSet<u32> = self
            .floor
            .doubts
            .iter()
            .filter(|doubt| doubt.suspects.contains(author))
            .map(|doubt| doubt.number)
            .collect();
        let mut all = status::unclaimed(&self.floor, self.sheets.iter());
        all.retain(|change| own.contains(&change.number));
        all
    }
}
