//! Finds the edits of an author that the person has thrown away, so that they are not published.
//!
//! The weaves keep them until the author's branch has lost them too. Until then an undo in the editor, like the second
//! half of a save, gives the lines back to their author.

use std::collections::{BTreeMap, HashSet};

use super::{
    credit::hash,
    desk::Desk,
    floor::Author,
    lines::Text,
    sheet::Sheet,
    weave::{Line, Weave, adder, authors_of, is_by},
};
use crate::{
    git::Repo,
    model::{Commit, Result},
};

/// Where the person may have put lines that have left their place.
#[derive(Default)]
struct Elsewhere {
    shelves: Vec<Commit>,
    /// A hash of each line that the person has added to any file.
    written: HashSet<u64>,
}

impl Desk<'_> {
    /// Each file in which the person has discarded edits of this author, as if those had never been made.
    pub(super) fn without_discarded(&self, author: &Author) -> Result<BTreeMap<String, Weave>> {
        let persons = || self.sheets.iter().filter(|(_, sheet)| sheet.has(&Author::Person));
        // A rebase leaves the branch, and sets the files aside where no stash shows them.
        if *author == Author::Person
            || !persons().any(|(_, sheet)| sheet.has(author))
            || self.tree.branch().is_none()
        {
            return Ok(BTreeMap::new());
        }
        let mut elsewhere = Elsewhere {
            shelves: shelves(self.repo()).into_iter().flatten().collect(),
            ..Elsewhere::default()
        };
        let mut shared = Vec::new();
        for (path, sheet) in persons() {
            let weave = sheet.weave(self.repo())?;
            let written = weave.0.iter().filter(|line| is_persons(line));
            elsewhere.written.extend(written.map(|line| hash(&line.text)));
            shared.extend(sheet.has(author).then_some((path, weave)));
        }
        let cleared = |(path, weave): (&String, Weave)| {
            Some((path.clone(), without_discarded(&weave, author, &elsewhere)))
                .filter(|(_, new)| *new != weave)
        };
        Ok(shared.into_iter().filter_map(cleared).collect())
    }

    pub fn has_discarded(&self, author: &Author) -> Result<bool> {
        Ok(!self.without_discarded(author)?.is_empty())
    }
}

/// The stashes, or the commits that the checkout has lately left. Newest first.
fn shelves(repo: &Repo) -> [impl Iterator<Item = Commit>; 2] {
    const MOVES: usize = 100;
    [("refs/stash", 0..usize::MAX), ("HEAD", 1..MOVES)].map(|(log, places)| {
        places.map_while(move |place| repo.resolve(&format!("{log}@{{{place}}}")).ok().flatten())
    })
}

/// A stash or a commit in which the person may have set this file's edits aside: one that changes the file, and was
/// made since they began. Git stores it before it touches the files.
pub fn shelf_with(repo: &Repo, path: &str, sheet: &Sheet) -> Option<Commit> {
    let began = sheet.marks().map(|mark| mark.at.timestamp()).min()?;
    // The edit may have been journalled a moment after it was set aside.
    let is_recent = |shelf: &Commit| repo.commit_seconds(shelf).is_ok_and(|made| made + 2 >= began);
    let version = |name: String| repo.stored(&repo.resolve(&name).ok()??, path).ok()?;
    let changes_it = |shelf: &Commit| {
        // A stash keeps untracked files in its third parent.
        let held = version(shelf.to_string()).or_else(|| version(format!("{shelf}^3")));
        held != sheet.base && held != version(format!("{shelf}^"))
    };
    shelves(repo).into_iter().flat_map(|log| log.take_while(is_recent)).find(changes_it)
}

fn is_persons(line: &Line) -> bool {
    line.is_live() && adder(line) == Some(&Author::Person)
}

fn without_discarded(weave: &Weave, author: &Author, elsewhere: &Elsewhere) -> Weave {
    let is_between_them = |lines: &[Line]| authors_of(lines) == [Author::Person, author.clone()].into();
    let is_one_change = is_between_them(&weave.0) && weave.base() == weave.live();
    let is_changed = |line: &Line| line.marks.each().next().is_some();
    let mut lines = Vec::new();
    for change in weave.0.chunk_by(|one, next| is_one_change || is_changed(one) == is_changed(next)) {
        let mut change = Weave(change.to_vec());
        if is_between_them(&change.0) && !elsewhere.has_stashed(&change.0) {
            if change.base() == change.live() && !elsewhere.has_moved(&change.0) {
                change = Weave::of(&change.base());
            } else {
                drop_parts(&mut change.0, author, elsewhere);
            }
        }
        lines.append(&mut change.0);
    }
    Weave(lines)
}

/// Where the person only took out the author's lines, or put back what those replaced, the author follows suit.
/// A line that gave way to words of the person's is overwritten and not discarded: the branch needs one in its place.
fn drop_parts(change: &mut Vec<Line>, author: &Author, elsewhere: &Elsewhere) {
    let is_own_removal = |line: &Line| is_by(&line.marks.removed, author);
    let replaced: HashSet<Text> = change
        .iter()
        .filter(|line| line.is_base() && is_own_removal(line))
        .map(|line| line.text.clone())
        .collect();
    let is_taken_back = |line: &Line| match is_persons(line) {
        true => replaced.contains(&line.text),
        false => !line.is_live() && (is_own_removal(line) || adder(line) == Some(author)),
    };
    let is_kept = |line: &Line| line.is_live() && !is_persons(line);
    for part in change.chunk_by_mut(|one, next| is_kept(one) == is_kept(next)) {
        if part.iter().all(is_taken_back) && !elsewhere.has_moved(part) {
            part.iter_mut().flat_map(|line| line.marks.each_mut()).for_each(|mark| mark.by = author.clone());
        }
    }
    change.retain(|line| !(adder(line) == Some(author) && is_own_removal(line)));
}

impl Elsewhere {
    fn has_stashed(&self, lines: &[Line]) -> bool {
        let persons =
            lines.iter().flat_map(|line| line.marks.each()).filter(|mark| mark.by == Author::Person);
        persons.flat_map(|mark| &mark.stash).any(|stash| self.shelves.contains(stash))
    }

    /// Whether lines that left with nothing in their place are mostly among those that the person has added.
    fn has_moved(&self, lines: &[Line]) -> bool {
        let has_words = |line: &&Line| line.text.bytes().iter().any(u8::is_ascii_alphanumeric);
        let gone = lines.iter().filter(|line| is_by(&line.marks.removed, &Author::Person)).filter(has_words);
        let found = gone.clone().filter(|line| self.written.contains(&hash(&line.text))).count();
        !lines.iter().any(is_persons) && found * 2 > gone.count()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::checkout::weave::tests::{file, who, woven};

    #[test]
    fn what_the_person_takes_back_leaves_the_authors_version_and_what_they_rewrite_or_move_stays() {
        for (base, authors, persons, published) in [
            ("a b c", "a X c", "a b c", "a b c"),
            ("a b c", "X a b Y", "a b Y", "a b Y"),
            ("a b c", "a c", "a b c", "a b c"),
            ("a b", "a X Y Z b", "a X Z b", "a X Z b"),
            ("a b c d e", "a X Y Z e", "a X c Z e", "a X c Z e"),
            ("a } b", "a } X } b", "a } b M", "a } b"),
            ("a b c", "a X c", "a M c", "a X c"),
            ("a b c d", "a X b c d", "a b c d X", "a X b c d"),
            ("a b", "a X b", "", "a X b"),
        ] {
            let weave = woven(&file(base), &[("x", file(authors)), ("me", file(persons))]);
            let written =
                weave.0.iter().filter(|line| is_persons(line)).map(|line| hash(&line.text)).collect();
            let cleared =
                without_discarded(&weave, &who("x"), &Elsewhere { written, ..Elsewhere::default() });
            assert_eq!(cleared.version(&who("x")), file(published), "{authors}, then {persons}");
            assert_eq!((cleared.base(), cleared.live()), (file(base), file(persons)));
        }
    }
}
