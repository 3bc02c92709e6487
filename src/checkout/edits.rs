//! Works out what an edit tool will do to a file, before it runs.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::patch::{self, Chunk};

#[derive(Debug, Clone, PartialEq)]
pub struct Edit {
    pub path: PathBuf,
    pub action: Action,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Action {
    Write(String),
    Delete,
    Replace(Vec<Replacement>),
    /// With the path that the file moves to, if it does.
    Patch(Vec<Chunk>, Option<PathBuf>),
    /// It may change any line.
    Unforeseeable,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Replacement {
    old: String,
    new: String,
    everywhere: bool,
}

impl Edit {
    /// Its file, and the one that it moves that to.
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        let to = if let Action::Patch(_, to) = &self.action { to.as_ref() } else { None };
        [&self.path].into_iter().chain(to)
    }
}

/// The edits of a call, or nothing if its tool is no edit tool.
pub fn of_call(tool: &str, input: &Value, cwd: &Path) -> Option<Vec<Edit>> {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let replacement = |edit: &Value| Replacement {
        old: text(&edit["old_string"]),
        new: text(&edit["new_string"]),
        everywhere: edit["replace_all"] == true,
    };
    let (key, action) = match tool {
        "apply_patch" => return Some(patch::parse(&text(&input["command"]), cwd)),
        "Write" => ("file_path", Action::Write(text(&input["content"]))),
        "Edit" => ("file_path", Action::Replace(vec![replacement(input)])),
        "MultiEdit" => {
            ("file_path", Action::Replace(input["edits"].as_array()?.iter().map(replacement).collect()))
        }
        "NotebookEdit" => ("notebook_path", Action::Unforeseeable),
        _ => return None,
    };
    Some(vec![Edit { path: cwd.join(input[key].as_str()?), action }])
}

/// The text after these replacements, or nothing if one does not fit.
pub fn replace(text: &str, replacements: &[Replacement]) -> Option<String> {
    replacements.iter().try_fold(text.to_owned(), |text, Replacement { old, new, everywhere }| {
        if old.is_empty() {
            return text.trim().is_empty().then(|| new.clone());
        }
        // The agent sees the file with plain line ends, and the tool keeps those that it has.
        let is_crlf = text.matches("\r\n").count() * 2 > text.matches('\n').count();
        let ended =
            |text: &str| if is_crlf { text.replace("\r\n", "\n").replace('\n', "\r\n") } else { text.into() };
        let old = find(&text, &ended(old)).or_else(|| find(&text, old))?;
        // Deleting a line's text takes its line end too.
        let whole = format!("{old}{}", ended("\n"));
        let old = if new.is_empty() && !old.ends_with('\n') && text.contains(&whole) { &whole } else { old };
        Some(text.replacen(old, &ended(new), if *everywhere { usize::MAX } else { 1 }))
    })
}

/// The part of the text that reads like `wanted`, if need be with other quotation marks.
fn find<'a>(text: &'a str, wanted: &str) -> Option<&'a str> {
    if let Some(at) = text.find(wanted) {
        return Some(&text[at..at + wanted.len()]);
    }
    let plain = plain_punctuation(text);
    let skipped = plain[..plain.find(&plain_punctuation(wanted))?].chars().count();
    let mut places = text.char_indices().map(|(at, _)| at).chain([text.len()]).skip(skipped);
    let start = places.next()?;
    Some(&text[start..places.nth(wanted.chars().count() - 1)?])
}

/// Both tools forgive a model that types ASCII for typographic marks.
pub fn plain_punctuation(text: &str) -> String {
    let plain = |c| match c {
        '\u{2018}'..='\u{201b}' => '\'',
        '\u{201c}'..='\u{201f}' => '"',
        '\u{2010}'..='\u{2015}' | '\u{2212}' => '-',
        '\u{a0}' | '\u{2002}'..='\u{200a}' | '\u{202f}' | '\u{205f}' | '\u{3000}' => ' ',
        other => other,
    };
    text.chars().map(plain).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn replaced(text: &str, old: &str, new: &str) -> Option<String> {
        replace(text, &[Replacement { old: old.into(), new: new.into(), everywhere: false }])
    }

    #[test]
    fn a_replacement_fits_as_it_does_for_the_tool() {
        assert_eq!(replaced("a\r\nb\r\nc\r\n", "a\nb", "x\ny").unwrap(), "x\r\ny\r\nc\r\n");
        assert_eq!(replaced("é “hi” é", "\"hi\"", "x").unwrap(), "é x é");
        assert_eq!(replaced("a\nb\nc\n", "b", "").unwrap(), "a\nc\n");
        assert_eq!(replaced("", "", "new").unwrap(), "new");
        assert_eq!(replaced("a\n", "z", "x"), None);
    }
}
