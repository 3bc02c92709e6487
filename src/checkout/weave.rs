//! One file as every line that is in its commit or that anyone has added since, each with who added and removed it.
//!
//! The committed file, the file on disk and each author's own version are all selections from that one list, so
//! nothing is ever matched by position or by context. Everything here is pure.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{
    floor::Author,
    lines::{self, Hunk, Text},
};
use crate::model::{Commit, Time};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Mark {
    pub by: Author,
    pub at: Time,
    /// It is part of a region, unless that has lapsed.
    pub held: bool,
    /// The author's branch has it.
    pub published: bool,
    /// The stash, or the commit on another branch, that holds what this edit took away.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stash: Option<Commit>,
}

/// Who wrote a line that came with a renamed file.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    Committed,
    By(Author),
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Marks {
    /// Absent for a line of the commit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub added: Option<Mark>,
    /// Absent for a line on disk.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub removed: Option<Mark>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<Origin>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Line {
    pub text: Text,
    pub marks: Marks,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Weave(pub Vec<Line>);

impl Mark {
    pub fn new(by: Author, at: Time) -> Self {
        Self { by, at, held: true, published: false, stash: None }
    }
}

pub fn is_by(mark: &Option<Mark>, author: &Author) -> bool {
    mark.as_ref().is_some_and(|mark| mark.by == *author)
}

impl Marks {
    pub fn each(&self) -> impl Iterator<Item = &Mark> {
        self.added.iter().chain(&self.removed)
    }

    pub fn each_mut(&mut self) -> impl Iterator<Item = &mut Mark> {
        self.added.iter_mut().chain(&mut self.removed)
    }

    /// A line that its own author removed again leaves no trace, unless their branch still has it.
    pub fn cancel_out(&self) -> bool {
        matches!((&self.added, &self.removed), (Some(added), Some(removed))
            if added.by == removed.by && added.published == removed.published)
    }

    pub fn writer(&self) -> Origin {
        let adder = || self.added.as_ref().map_or(Origin::Committed, |mark| Origin::By(mark.by.clone()));
        self.origin.clone().unwrap_or_else(adder)
    }
}

impl Line {
    fn committed(text: &Text) -> Self {
        Self { text: text.clone(), marks: Marks::default() }
    }

    fn added(text: &Text, mark: &Mark) -> Self {
        Self { text: text.clone(), marks: Marks { added: Some(mark.clone()), ..Marks::default() } }
    }

    pub fn is_base(&self) -> bool {
        self.marks.added.is_none()
    }

    pub fn is_live(&self) -> bool {
        self.marks.removed.is_none()
    }
}

impl Weave {
    /// A file that nobody has changed.
    pub fn of(base: &[Text]) -> Self {
        Self(base.iter().map(Line::committed).collect())
    }

    fn select(&self, wanted: impl Fn(&Line) -> bool) -> Vec<Text> {
        self.0.iter().filter(|line| wanted(line)).map(|line| line.text.clone()).collect()
    }

    pub fn base(&self) -> Vec<Text> {
        self.select(Line::is_base)
    }

    pub fn live(&self) -> Vec<Text> {
        self.select(Line::is_live)
    }

    /// The committed file with one author's edits, and no other's.
    pub fn version(&self, author: &Author) -> Vec<Text> {
        self.select(|line| {
            (line.is_base() || is_by(&line.marks.added, author)) && !is_by(&line.marks.removed, author)
        })
    }

    pub fn authors(&self) -> BTreeSet<Author> {
        authors_of(&self.0)
    }

    /// Makes `new` the file on disk. `credit` says who made each of the `hunks` that lead there.
    pub fn edit(&mut self, new: &[Text], hunks: &[Hunk], mut credit: impl FnMut(&Hunk) -> Mark) {
        self.rewrite(Line::is_live, hunks, |hunk, mut stretch| {
            let mark = credit(hunk);
            for line in stretch.iter_mut().filter(|line| line.is_live()) {
                line.marks.removed = Some(mark.clone());
            }
            // Putting back what one removed undoes the removal. So a stash and its pop, or an editor that empties
            // the file before it writes, leave every line with its author.
            let is_own_removal = |line: &Line| {
                line.marks.removed.as_ref().is_some_and(|removed| removed.by == mark.by && !removed.published)
            };
            let added = |text: &Text| Line::added(text, &mark);
            interleave(
                stretch,
                &new[hunk.new.clone()],
                is_own_removal,
                |line| line.marks.removed = None,
                added,
            )
        });
    }

    /// Follows a commit that someone else checked out. The file on disk stays, and what the commit changed
    /// counts as undone by `mark` until the disk is read again.
    pub fn lay_under(&mut self, new_base: &[Text], mark: &Mark) {
        self.rewrite(Line::is_base, &lines::hunks(&self.base(), new_base), |hunk, mut stretch| {
            stretch.retain(|line| !line.is_base() || line.is_live());
            for line in stretch.iter_mut().filter(|line| line.is_base()) {
                line.marks.added = Some(mark.clone());
            }
            let missing = |text: &Text| Line {
                text: text.clone(),
                marks: Marks { removed: Some(mark.clone()), ..Marks::default() },
            };
            let commit = |line: &mut Line| (line.marks.added, line.marks.origin) = (None, None);
            interleave(stretch, &new_base[hunk.new.clone()], |_| true, commit, missing)
        });
    }

    /// Brings a newer commit's changes into the file on disk, and returns the authors whose lines are in the way.
    /// The lines of `resolver` are never in the way: they get conflict markers.
    pub fn take_in(&mut self, new_base: &[Text], resolver: Option<&Mark>) -> BTreeSet<Author> {
        let mut in_the_way = BTreeSet::new();
        self.rewrite(Line::is_base, &lines::hunks(&self.base(), new_base), |hunk, stretch| {
            let incoming = &new_base[hunk.new.clone()];
            let mut authors = authors_of(&stretch);
            let mut texts = stretch.iter().map(|line| &line.text).chain(incoming);
            let is_text = texts.all(|text| !text.is_mode() && !lines::is_binary(text.bytes()));
            let theirs = incoming.iter().map(Line::committed);
            match resolver.filter(|mark| is_text && authors.remove(&mark.by)) {
                Some(mark) if authors.is_empty() => {
                    let marker = |text: &str| [Line::added(&Text::Line(text.into()), mark)];
                    let ours = stretch.into_iter().filter(|line| !line.is_base() && line.is_live());
                    let ours = marker(OPENING_MARKER).into_iter().chain(ours).chain(marker("=======\n"));
                    ours.chain(theirs).chain(marker(">>>>>>> incoming\n")).collect()
                }
                _ => {
                    in_the_way.extend(authors);
                    theirs.collect()
                }
            }
        });
        in_the_way
    }

    /// Makes the chosen edits part of the committed file.
    pub fn commit(&mut self, chosen: impl Fn(&Mark) -> bool) {
        for line in &mut self.0 {
            if line.marks.added.take_if(|mark| chosen(mark)).is_some() {
                line.marks.origin = None;
            }
        }
        self.0.retain(|line| !(line.is_base() && line.marks.removed.as_ref().is_some_and(&chosen)));
    }

    /// Commits the edits of each author whose whole work `new_base` has, however it came there.
    pub fn recognize(&mut self, new_base: &[Text]) {
        for author in self.authors() {
            let (base, version) = (self.base(), self.version(&author));
            let own = lines::distance(&base, &version);
            let is_on_the_way =
                own > 0 && own + lines::distance(&version, new_base) == lines::distance(&base, new_base);
            if is_on_the_way && self.dependencies(&author).is_empty() {
                self.commit(|mark| mark.by == author);
            }
        }
    }

    /// Takes an author's edits out of the file on disk.
    pub fn undo(&mut self, author: &Author) {
        self.0.retain(|line| !is_by(&line.marks.added, author));
        for line in &mut self.0 {
            line.marks.removed.take_if(|mark| mark.by == *author);
        }
    }

    /// Has each author remove the lines that they added.
    pub fn withdraw(&mut self, now: Time) {
        for Line { marks, .. } in &mut self.0 {
            marks.removed =
                marks.added.as_ref().map(|added| Mark { held: false, ..Mark::new(added.by.clone(), now) });
        }
        self.0.retain(|line| !line.marks.cancel_out());
    }

    /// Those without whose edits this author's version makes no sense.
    pub fn dependencies(&self, author: &Author) -> BTreeSet<Author> {
        let rewritten = self.0.iter().filter(|line| is_by(&line.marks.removed, author));
        let mut found: BTreeSet<_> =
            rewritten.filter_map(|line| Some(line.marks.added.clone()?.by)).collect();

        let stretches: Vec<_> = self.0.chunk_by(|one, next| adder(one) == adder(next)).collect();
        for around in stretches.windows(3) {
            let [[.., above], [own, ..], [below, ..]] = around else { continue };
            let is_older = |line: &Line| added_at(line) <= added_at(own);
            if adder(own) == Some(author)
                && adder(above) == adder(below)
                && is_older(above)
                && is_older(below)
            {
                found.extend(adder(above).cloned());
            }
        }

        // Another created the file, or deleted it first.
        let version = self.version(author);
        if !version.is_empty() && version.iter().filter(|text| text.is_mode()).count() != 1 {
            let on_mode = |line: &&Line| line.text.is_mode();
            found.extend(authors_of(self.0.iter().filter(on_mode)));
            if found.iter().all(|other| other == author) {
                found.extend(self.authors());
            }
        }
        found.remove(author);
        found
    }

    pub fn has_conflict_markers(&self, author: &Author) -> bool {
        let is_marker = |line: &Line| line.text.bytes() == OPENING_MARKER.as_bytes();
        self.0.iter().any(|line| adder(line) == Some(author) && line.is_live() && is_marker(line))
    }

    /// Replaces, for each hunk, the stretch between the unchanged lines around it. Hunks count the lines in `view`.
    fn rewrite(
        &mut self,
        view: fn(&Line) -> bool,
        hunks: &[Hunk],
        mut replace: impl FnMut(&Hunk, Vec<Line>) -> Vec<Line>,
    ) {
        let mut old = std::mem::take(&mut self.0).into_iter().peekable();
        let mut seen = 0;
        for hunk in hunks {
            while let Some(line) = old.next_if(|_| seen < hunk.old.start) {
                seen += usize::from(view(&line));
                self.0.push(line);
            }
            let mut stretch = Vec::new();
            while let Some(line) = old.next_if(|line| seen < hunk.old.end || !view(line)) {
                seen += usize::from(view(&line));
                stretch.push(line);
            }
            self.0.extend(replace(hunk, stretch));
        }
        self.0.extend(old);
        self.0.retain(|line| !line.marks.cancel_out());
        self.0.sort_by_key(|line| !line.text.is_mode());
    }
}

const OPENING_MARKER: &str = "<<<<<<< this thread\n";

pub fn adder(line: &Line) -> Option<&Author> {
    line.marks.added.as_ref().map(|mark| &mark.by)
}

fn added_at(line: &Line) -> Option<Time> {
    line.marks.added.as_ref().map(|mark| mark.at)
}

pub fn authors_of<'a>(lines: impl IntoIterator<Item = &'a Line>) -> BTreeSet<Author> {
    lines.into_iter().flat_map(|line| line.marks.each()).map(|mark| mark.by.clone()).collect()
}

/// Puts `incoming` into a stretch. A line that `may_match` and has the same text is reused; the others are made.
fn interleave(
    mut stretch: Vec<Line>,
    incoming: &[Text],
    may_match: impl Fn(&Line) -> bool,
    reuse: impl Fn(&mut Line),
    make: impl Fn(&Text) -> Line,
) -> Vec<Line> {
    let places: Vec<usize> = (0..stretch.len()).filter(|place| may_match(&stretch[*place])).collect();
    let texts: Vec<Text> = places.iter().map(|place| stretch[*place].text.clone()).collect();
    let mut is_reused = vec![true; places.len()];
    let hunks = lines::hunks(&texts, incoming);
    hunks.iter().for_each(|hunk| is_reused[hunk.old.clone()].fill(false));
    places
        .iter()
        .zip(is_reused)
        .filter(|(_, reused)| *reused)
        .for_each(|(place, _)| reuse(&mut stretch[*place]));
    for hunk in hunks.iter().rev() {
        let at = hunk.old.end.checked_sub(1).map_or(0, |last| places[last] + 1);
        stretch.splice(at..at, incoming[hunk.new.clone()].iter().map(&make));
    }
    stretch
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use crate::checkout::lines::{PLAIN_MODE, join, split};

    pub fn file(words: &str) -> Vec<Text> {
        split(
            PLAIN_MODE,
            words.split_whitespace().map(|word| format!("{word}\n")).collect::<String>().as_bytes(),
        )
    }

    pub fn who(name: &str) -> Author {
        if name == "me" { Author::Person } else { Author::Session(name.into()) }
    }

    fn mark(name: &str) -> Mark {
        Mark::new(who(name), Time::default())
    }

    pub fn woven(base: &[Text], saves: &[(&str, Vec<Text>)]) -> Weave {
        let mut weave = Weave::of(base);
        for (name, new) in saves {
            weave.edit(new, &lines::hunks(&weave.live(), new), |_| mark(name));
            assert_eq!((&weave.base()[..], &weave.live()), (base, new));
        }
        weave
    }

    #[test]
    fn a_stash_and_its_pop_change_no_credit() {
        let (base, edited) = (file("a b c"), file("a B c d"));
        let stashed =
            [("x", edited.clone()), ("me", base.clone()), ("me", Vec::new()), ("me", edited.clone())];
        assert_eq!(woven(&base, &stashed), woven(&base, &[("x", edited)]));
    }

    #[test]
    fn an_overwritten_line_stays_in_its_authors_version() {
        let weave = woven(&file("a b"), &[("x", file("a X b")), ("me", file("a M b"))]);
        assert_eq!(weave.version(&who("x")), file("a X b"));
        assert!(weave.dependencies(&who("x")).is_empty());
        assert_eq!(weave.dependencies(&who("me")), [who("x")].into());
    }

    #[test]
    fn lines_inside_anothers_or_in_their_file_depend_on_them_and_lines_beside_do_not() {
        let depends = |base: Vec<Text>, first, second| {
            !woven(&base, &[("x", file(first)), ("y", file(second))]).dependencies(&who("y")).is_empty()
        };
        assert!(depends(file("a"), "a X1 X2", "a X1 Y X2"));
        assert!(!depends(file("a"), "a X1 X2", "a X1 X2 Y"));
        assert!(depends(Vec::new(), "X", "X Y"));
        let recreated = woven(&file("a"), &[("x", Vec::new()), ("y", file("Y"))]);
        assert_eq!(recreated.dependencies(&who("y")), [who("x")].into());
    }

    #[test]
    fn a_mode_and_lines_are_separate_edits() {
        let executable = |words| [vec![Text::Mode(0o100_755)], file(words).split_off(1)].concat();
        let weave = woven(&file("a b"), &[("x", file("b")), ("y", executable("b"))]);
        assert_eq!((weave.version(&who("x")), weave.version(&who("y"))), (file("b"), executable("a b")));
    }

    #[test]
    fn a_commit_with_repeated_lines_takes_only_its_authors() {
        let mut weave =
            woven(&file("f } g }"), &[("x", file("f } X } g }")), ("y", file("f } X } g } Y }"))]);
        let new_base = file("top f } X } g }");
        weave.recognize(&new_base);
        assert!(weave.take_in(&new_base, None).is_empty());
        assert_eq!((weave.live(), weave.authors()), (file("top f } X } g } Y }"), [who("y")].into()));
    }

    #[test]
    fn a_part_that_the_person_commits_is_no_longer_anyones() {
        let mut weave = woven(&file("a b c"), &[("x", file("X1 a b c X2"))]);
        weave.lay_under(&file("X1 a b c"), &mark("me"));
        assert_eq!((weave.version(&who("x")), weave.authors()), (file("X1 a b c X2"), [who("x")].into()));
    }

    #[test]
    fn a_conflict_is_in_the_way_unless_its_author_resolves_it() {
        let mut weave = woven(&file("a b c"), &[("x", file("a X c"))]);
        assert_eq!(weave.clone().take_in(&file("a N c"), None), [who("x")].into());
        assert!(weave.take_in(&file("a N c"), Some(&mark("x"))).is_empty());
        let live = String::from_utf8(join(&weave.live()).unwrap().1).unwrap();
        assert_eq!(live, "a\n<<<<<<< this thread\nX\n=======\nN\n>>>>>>> incoming\nc\n");
        assert!(weave.has_conflict_markers(&who("x")) && weave.base() == file("a N c"));
    }
}
