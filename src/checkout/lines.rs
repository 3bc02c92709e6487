//! A file as a list of lines, and the differences between two such lists.

use std::{
    hash::Hash,
    ops::Range,
    time::{Duration, Instant},
};

use serde::{Deserialize, Serialize};
use similar::{Algorithm, DiffOp};

pub const PLAIN_MODE: u32 = 0o100_644;
/// A larger file counts as one line, as a binary one does.
const TEXT_LIMIT: usize = 4 << 20;
/// After this, a diff is still right but no longer the smallest.
const DIFF_PATIENCE: Duration = Duration::from_secs(2);

/// A file's mode is its line 0, so that creating, deleting and `chmod` are edits like any other.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Text {
    Mode(u32),
    /// With its line end, whichever that is.
    Line(#[serde(with = "encoded")] Vec<u8>),
}

impl Text {
    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Mode(_) => &[],
            Self::Line(bytes) => bytes,
        }
    }

    pub fn is_mode(&self) -> bool {
        matches!(self, Self::Mode(_))
    }
}

pub fn is_binary(bytes: &[u8]) -> bool {
    bytes.len() > TEXT_LIMIT || bytes[..bytes.len().min(8000)].contains(&0)
}

pub fn split(mode: u32, bytes: &[u8]) -> Vec<Text> {
    let is_binary = is_binary(bytes);
    let lines = bytes.split_inclusive(|byte| *byte == b'\n' && !is_binary);
    [Text::Mode(mode)].into_iter().chain(lines.map(|line| Text::Line(line.to_vec()))).collect()
}

/// The mode and the content, or nothing for a file that does not exist.
pub fn join(texts: &[Text]) -> Option<(u32, Vec<u8>)> {
    let (Text::Mode(mode), lines) = texts.split_first()? else { return None };
    let mut bytes = Vec::new();
    for line in lines {
        // One author's last line need not be the last of another's version.
        if bytes.last().is_some_and(|last| *last != b'\n') {
            bytes.push(b'\n');
        }
        bytes.extend(line.bytes());
    }
    Some((*mode, bytes))
}

/// Lines that give way to others. At least one unchanged line lies between two hunks.
#[derive(Debug, Clone, PartialEq)]
pub struct Hunk {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

pub fn hunks<T: Eq + Hash>(old: &[T], new: &[T]) -> Vec<Hunk> {
    let deadline = Some(Instant::now() + DIFF_PATIENCE);
    let same = similar::capture_diff_slices_deadline(Algorithm::Myers, old, new, deadline)
        .into_iter()
        .filter_map(|op| match op {
            DiffOp::Equal { old_index, new_index, len } if len > 0 => Some((old_index, new_index, len)),
            _ => None,
        });
    let (mut found, mut from) = (Vec::new(), (0, 0));
    for (old_at, new_at, length) in same.chain([(old.len(), new.len(), 0)]) {
        if from != (old_at, new_at) {
            found.push(Hunk { old: from.0..old_at, new: from.1..new_at });
        }
        from = (old_at + length, new_at + length);
    }
    found
}

/// How many lines must be added and removed to turn one list into the other.
pub fn distance(old: &[Text], new: &[Text]) -> usize {
    hunks(old, new).iter().map(|hunk| hunk.old.len() + hunk.new.len()).sum()
}

/// The pairs of positions at which the lists have the same line.
pub fn matches(old: &[Text], new: &[Text]) -> Vec<(usize, usize)> {
    let end = Hunk { old: old.len()..old.len(), new: new.len()..new.len() };
    let (mut pairs, mut from) = (Vec::new(), (0, 0));
    for Hunk { old, new } in hunks(old, new).into_iter().chain([end]) {
        pairs.extend((from.0..old.start).zip(from.1..new.start));
        from = (old.end, new.end);
    }
    pairs
}

/// How many lines lie between two spans, or nothing if they overlap. An empty span is a place between lines.
pub fn gap(one: &Range<usize>, other: &Range<usize>) -> Option<usize> {
    other.start.checked_sub(one.end).or(one.start.checked_sub(other.end))
}

pub fn contains(outer: &Range<usize>, inner: &Range<usize>) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}

/// Where a span lies once these hunks have been applied.
pub fn moved(span: &Range<usize>, hunks: &[Hunk]) -> Range<usize> {
    let start = hunks.iter().rfind(|hunk| hunk.old.end <= span.start);
    let start = start.map_or(span.start, |hunk| hunk.new.end + (span.start - hunk.old.end));
    let end = hunks.iter().rfind(|hunk| hunk.old.start < span.end);
    let end = end.map_or(span.end, |hunk| hunk.new.end + span.end.saturating_sub(hunk.old.end));
    start.min(end)..end.max(start)
}

mod encoded {
    use base64::{Engine, prelude::BASE64_STANDARD};
    use serde::{Deserialize, Deserializer, Serializer, de::Error};

    pub fn serialize<S: Serializer>(bytes: &[u8], to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(&BASE64_STANDARD.encode(bytes))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<u8>, D::Error> {
        BASE64_STANDARD.decode(String::deserialize(from)?).map_err(D::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn splitting_loses_no_byte() {
        for bytes in [&b""[..], b"a", b"a\r\nb\n\n", b"\0a\nb\n", b"\xff\n"] {
            assert_eq!(join(&split(PLAIN_MODE, bytes)), Some((PLAIN_MODE, bytes.to_vec())));
        }
        assert_eq!(split(PLAIN_MODE, b"\0a\nb\n").len(), 2);
    }

    #[test]
    fn a_span_moves_with_the_lines_above_it() {
        let changes = hunks(&[1, 2, 3, 4, 5, 6], &[0, 0, 1, 2, 3, 4, 6]);
        assert_eq!(moved(&(2..4), &changes), 4..6);
        assert_eq!(moved(&(6..6), &changes), 7..7);
    }
}
