//! Reads git's unified diff, and an agent's edit, into lines that know their place.

use std::{ops::Range, sync::Arc, time::Duration};

use similar::{ChangeTag, TextDiff};

use super::Item;
use crate::{
    model::{Edit, text},
    tui::{text::clean, theme::Role},
};

/// Beyond these a diff is for another tool.
const LINE_LIMIT: usize = 50_000;
const COLUMN_LIMIT: usize = 2_000;
/// An edit is compared on the render loop. Past this time the result is still true, but not the shortest.
const DIFF_TIME: Duration = Duration::from_millis(250);

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Change {
    Kept,
    Removed,
    Added,
}

/// A line of a diff. A removed line has the number that it had, and the others the number that they have.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    pub path: Arc<str>,
    pub number: u32,
    pub change: Change,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Code {
    pub place: Place,
    pub text: String,
    /// Syntax colours, in order.
    pub colors: Vec<(Range<usize>, Role)>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct File {
    pub path: Arc<str>,
    /// "new", "deleted", "binary", "was old/path".
    pub note: String,
    pub added: usize,
    pub removed: usize,
}

impl Code {
    fn new(path: &Arc<str>, number: u32, change: Change, line: &str) -> Self {
        let text = clean(&text::clip(line.trim_end_matches(['\r', '\n']), COLUMN_LIMIT));
        Self { place: Place { path: path.clone(), number, change }, text, colors: Vec::new() }
    }
}

pub fn of_edit(edit: &Edit) -> Vec<Code> {
    let path = Arc::from(edit.path.as_str());
    let ended = |text: &str| text.lines().flat_map(|line| [line, "\n"]).collect::<String>();
    let (old, new) = (ended(&edit.old), ended(&edit.new));
    let diff = TextDiff::configure().timeout(DIFF_TIME).diff_lines(&old, &new);
    let changes = diff.grouped_ops(1).concat();
    let line = |change: similar::Change<&str>| {
        let kind = match change.tag() {
            ChangeTag::Equal => Change::Kept,
            ChangeTag::Delete => Change::Removed,
            ChangeTag::Insert => Change::Added,
        };
        Code::new(&path, 0, kind, change.value())
    };
    changes.iter().flat_map(|op| diff.iter_changes(op)).map(line).collect()
}

pub fn parse(patch: &str) -> Vec<Item> {
    let mut items = Vec::new();
    let mut lines = patch.lines().peekable();
    while let Some(header) = lines.next() {
        let Some(names) = header.strip_prefix("diff --git ") else { continue };
        // Both names are the same unless a `rename to` follows, so the second starts in the middle.
        let second = unquote(names.get(names.len() / 2 + 1..).unwrap_or(names));
        let mut file = File { path: second.trim_prefix("b/").into(), ..File::default() };
        let mut body = Vec::new();
        let mut numbers = None;
        while let Some(line) = lines.next_if(|line| !line.starts_with("diff --git ")) {
            if let Some((ranges, context)) = line.strip_prefix("@@ -").and_then(|rest| rest.split_once(" @@"))
            {
                let start = |range: &str| range.split(',').next()?.parse::<u32>().ok();
                numbers = ranges.split_once(" +").and_then(|(old, new)| start(old).zip(start(new)));
                body.extend(
                    numbers.is_some_and(|(_, new)| new > 1).then(|| Item::Hunk(clean(context.trim()))),
                );
                continue;
            }
            let Some((old, new)) = &mut numbers else {
                describe(&mut file, line);
                continue;
            };
            let (change, number) = match line.chars().next() {
                Some('+') => (Change::Added, *new),
                Some('-') => (Change::Removed, *old),
                Some(' ') | None => (Change::Kept, *new),
                Some(_) => continue,
            };
            *old += u32::from(change != Change::Added);
            *new += u32::from(change != Change::Removed);
            file.added += usize::from(change == Change::Added);
            file.removed += usize::from(change == Change::Removed);
            if items.len() + body.len() < LINE_LIMIT {
                body.push(Item::Code(Code::new(
                    &file.path,
                    number,
                    change,
                    line.get(1..).unwrap_or_default(),
                )));
            }
        }
        if items.len() + body.len() >= LINE_LIMIT {
            body.retain(|item| matches!(item, Item::Code(_)));
            body.push(Item::note("The rest is too long to show here: run `ork thread diff`."));
        }
        items.extend((!items.is_empty()).then_some(Item::Gap));
        items.push(Item::File(file));
        items.append(&mut body);
    }
    items
}

fn describe(file: &mut File, header: &str) {
    if let Some(old) = header.strip_prefix("rename from ") {
        file.note = format!("was {}", unquote(old));
    } else if let Some(new) = header.strip_prefix("rename to ").or(header.strip_prefix("copy to ")) {
        file.path = unquote(new).into();
    } else if let Some(mode) = header.strip_prefix("new mode ") {
        file.note = format!("mode {mode}");
    } else if header.starts_with("new file") {
        file.note = "new".into();
    } else if header.starts_with("deleted file") {
        file.note = "deleted".into();
    } else if header.starts_with("Binary files") {
        file.note = format!("{}, binary", file.note).trim_start_matches(", ").into();
    }
}

/// Undoes git's quoting of an unusual path.
fn unquote(name: &str) -> String {
    let Some(quoted) = name.strip_circumfix('"', '"') else {
        return name.to_owned();
    };
    let mut bytes = quoted.bytes();
    let mut path = Vec::new();
    while let Some(byte) = bytes.next() {
        path.push(match (byte == b'\\').then(|| bytes.next()).flatten() {
            None => byte,
            Some(first @ b'0'..=b'3') => {
                bytes.by_ref().take(2).fold(first & 7, |sum, digit| sum << 3 | digit & 7)
            }
            Some(b't') => b'\t',
            Some(b'n') => b'\n',
            Some(escaped) => escaped,
        });
    }
    String::from_utf8_lossy_owned(path)
}
