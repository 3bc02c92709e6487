//! Tells a test that follows a rename in the product from one that was turned to another subject.

use std::collections::HashSet;

use super::edits::{Hunk, assertions, is_import};

/// The words that a change took out of the product's files, and those that it brought in.
pub struct Vocabulary {
    gone: HashSet<String>,
    come: HashSet<String>,
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c| !is_word(c)).filter(|word| !word.is_empty())
}

/// Words and signs, without what a formatter moves: spaces, commas and imports.
fn tokens(lines: &[String]) -> Vec<&str> {
    let pieces =
        lines.iter().filter(|line| !is_import(line)).flat_map(|line| line.split_inclusive(|c| !is_word(c)));
    let split = pieces
        .flat_map(|piece| <[_; 2]>::from(piece.split_at(piece.trim_end_matches(|c| !is_word(c)).len())));
    split.filter(|token| !token.trim().is_empty() && *token != ",").collect()
}

/// `test_get_user` and `TestGetUser` hold the same name.
fn folded(name: &str) -> String {
    name.to_lowercase().replace('_', "")
}

/// The functions and scripts that a line calls, apart from those of the test's own framework.
fn callees(line: &str) -> impl Iterator<Item = &str> {
    const FRAMEWORK: [&str; 9] = ["assert", "expect", "equal", "to", "ok", "test", "raises", "unwrap", "len"];
    let before = line.match_indices('(').chain(line.match_indices(".sh")).map(|(at, _)| &line[..at]);
    let names =
        before.filter_map(|before| before.rsplit(|c| !is_word(c)).next()).filter(|name| name.len() > 1);
    names.filter(|name| !FRAMEWORK.iter().any(|start| name.starts_with(start)) && !name.ends_with("Equal"))
}

impl Vocabulary {
    pub fn new(old_product: &str, new_product: &str) -> Self {
        let (old, new): (HashSet<_>, HashSet<_>) =
            (words(old_product).collect(), words(new_product).collect());
        let only =
            |one: &HashSet<&str>, other| one.difference(other).map(|word| (*word).to_owned()).collect();
        Self { gone: only(&old, &new), come: only(&new, &old) }
    }

    /// Whether the old tests changed in nothing but names that the product changed too.
    pub fn only_renames(&self, hunks: &[Hunk]) -> bool {
        let mut changed = HashSet::new();
        for hunk in hunks {
            let (old, new) = (tokens(&hunk.removed), tokens(&hunk.added));
            if !old.is_empty() && old.len() != new.len() {
                return false;
            }
            changed.extend(old.into_iter().zip(new).filter(|(old, new)| old != new));
        }
        let in_product =
            changed.iter().filter(|(old, new)| self.gone.contains(*old) && self.come.contains(*new));
        let renames: Vec<_> = in_product.map(|(old, new)| (folded(old), folded(new))).collect();
        let follows = |(old, new): &(&str, &str)| {
            renames.iter().any(|(from, to)| folded(old).replace(from, to) == folded(new))
        };
        !renames.is_empty() && changed.iter().all(follows)
    }

    /// The first assertion whose replacement calls none of what it called, although that is still there.
    pub fn abandoned<'a>(&self, hunks: &'a [Hunk]) -> Option<&'a str> {
        let added: HashSet<_> =
            hunks.iter().flat_map(|hunk| &hunk.added).flat_map(|line| words(line)).collect();
        let is_abandoned = |line: &&String| {
            let is_accounted_for = |name: &str| added.contains(name) || self.gone.contains(name);
            assertions(line) > 0 && callees(line).next().is_some() && !callees(line).any(is_accounted_for)
        };
        hunks.iter().flat_map(|hunk| &hunk.removed).find(is_abandoned).map(String::as_str)
    }
}

#[cfg(test)]
mod tests {
    use super::{super::edits::hunks, *};

    const TEST: &str = "from a import get_user\nclass TestGetUser:\n    assert get_user(1) == 2\n";

    #[test]
    fn a_rename_may_not_carry_another_edit_with_it() {
        let vocabulary = Vocabulary::new("def get_user(n)", "def find_user(n)");
        let renamed = TEST.replace("get_", "find_").replace("Get", "Find");
        assert!(vocabulary.only_renames(&hunks(TEST, &renamed)));
        assert_eq!(vocabulary.abandoned(&hunks(TEST, &renamed)), None);
        for (from, to) in [("==", "!="), ("2", "3"), ("assert", "print")] {
            assert!(!vocabulary.only_renames(&hunks(TEST, &renamed.replace(from, to))), "{to}");
        }
    }

    #[test]
    fn a_test_turned_to_another_function_abandons_the_first() {
        let vocabulary = Vocabulary::new("def get_user(n)", "def get_user(n) def two()");
        let turned = hunks(TEST, &TEST.replace("get_user(1)", "two()"));
        assert_eq!(vocabulary.abandoned(&turned), Some("assert get_user(1) == 2"));
        assert!(!vocabulary.only_renames(&turned));
    }
}
