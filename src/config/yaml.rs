//! The one YAML loader. Every error names the file and the line, and shows that line.

use std::{fmt::Display, ops::Range, path::Path};

use serde::de::DeserializeOwned;
use serde_saphyr::{
    Error, Location, MessageFormatter, UserMessageFormatter,
    granit_parser::{Event, Parser},
};

use super::edit;
use crate::model::{Fault, Result, text};

pub const BYTE_LIMIT: usize = 256 * 1024;
/// Each word in the wrong letter case, and each key with no value, costs another parse.
const MENDING_LIMIT: usize = 100;

/// The text of a file, or `None` where there is no such file.
pub fn read(path: &Path) -> Result<Option<String>> {
    edit::read(path, BYTE_LIMIT)
}

/// Reads one document. A file with nothing but comments reads as an empty mapping, and a known key with no value
/// as one that is left out.
pub fn parse<T: DeserializeOwned>(text: &str, file_name: &str) -> Result<T> {
    parse_with(text, file_name, |_| None)
}

/// Like `parse`, for a file whose unknown keys may be known elsewhere: `elsewhere` gives the advice for such a key.
pub(super) fn parse_with<T: DeserializeOwned>(
    text: &str,
    file_name: &str,
    elsewhere: impl Fn(&str) -> Option<String>,
) -> Result<T> {
    edit::check_size(text.len(), BYTE_LIMIT, file_name)?;
    // Text copied from a web page has no-break spaces, which YAML takes for letters.
    let mut text = text.trim_start_matches('\u{feff}').replace('\u{a0}', " ");
    let mut mended = 0;
    loop {
        let error = match deserialize(&text) {
            Ok(value) => return Ok(value),
            Err(error) => error,
        };
        mended += 1;
        if mended > MENDING_LIMIT
            || respell(&mut text, &error).or_else(|| drop_empty_key::<T>(&mut text, &error)).is_none()
        {
            return Err(explain(&error, &text, file_name, elsewhere));
        }
    }
}

fn deserialize<T: DeserializeOwned>(text: &str) -> Result<T, Error> {
    let is_blank =
        text.lines().map(str::trim).all(|line| matches!(line, "" | "---" | "...") || line.starts_with('#'));
    let options = serde_saphyr::options! {
        strict_booleans: true,
        coerce_quoted_scalars: true,
        with_snippet: false,
        emit_comments: false,
        budget: serde_saphyr::budget! { max_events: 50_000, max_nodes: 25_000, max_depth: 32, max_total_scalar_bytes: 4 * BYTE_LIMIT },
    };
    serde_saphyr::from_str_with_options(if is_blank { "{}" } else { text }, options)
}

/// A fault about a value that was read as `Spanned`.
pub fn fault_at(text: &str, file_name: &str, at: Location, cause: impl Display) -> Fault {
    let cause = text::line(&cause.to_string(), 300);
    let source = text.lines().nth((at.line() as usize).saturating_sub(1)).unwrap_or_default();
    let column = (at.column() as usize).saturating_sub(1);
    let fault = Fault::config(format!("{file_name}:{}: {cause}", at.line()))
        .next(format!("correct line {} of {file_name}", at.line()));
    // The user's settings hold a token, and faults are logged.
    if source.contains("token") {
        return fault;
    }
    let skipped = column.saturating_sub(60);
    let shown: String = text::plain(source).replace('\t', " ").chars().skip(skipped).take(120).collect();
    fault.detail(format!("{:>4} | {shown}\n     | {}^", at.line(), " ".repeat(column - skipped)))
}

/// The known word that is most like a misspelt one.
pub fn nearest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = text::clip(word, 64).to_lowercase();
    // A single slip comes first, since a short word with two letters swapped is like nothing else.
    let likeness = |other: &&str| {
        let other = other.to_lowercase();
        f64::from(strsim::osa_distance(&word, &other) <= 1) + strsim::jaro_winkler(&word, &other)
    };
    known.into_iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
}

/// The word that was not understood, and the words that would have been.
fn unknown_word(error: &Error) -> Option<(&str, &[&'static str])> {
    match error.original_error() {
        Error::SerdeUnknownField { field: word, expected, .. }
        | Error::SerdeUnknownVariant { variant: word, expected, .. } => Some((word, expected)),
        _ => None,
    }
}

/// Rewrites a key or a choice that differs from a known one only in letter case.
fn respell(text: &mut String, error: &Error) -> Option<()> {
    let (word, known) = unknown_word(error)?;
    let right = known.iter().find(|known| known.eq_ignore_ascii_case(word))?;
    let from = byte_offset(text, error)?;
    let start = from + text[from..].find(word)?;
    text.replace_range(start..start + word.len(), right);
    Some(())
}

/// Blanks out the last key with no value up to the error, if it is one of the format's own. A name that the user
/// chose stays, since a check that lost its command must not simply vanish.
fn drop_empty_key<T: DeserializeOwned>(text: &mut String, error: &Error) -> Option<()> {
    let at = byte_offset(text, error)?;
    let (key, mut entry) = empty_entries(text).take_while(|(_, entry)| entry.start <= at).last()?;
    // Serde lists a mapping's own keys only when it meets an unknown one.
    let probe = deserialize::<T>(&format!("{}_:{}", &text[..entry.start], &text[entry.end..])).err()?;
    unknown_word(&probe).filter(|(word, known)| *word == "_" && known.contains(&key.as_str()))?;
    if let Some(rest) = text[entry.end..].trim_start().strip_prefix(',') {
        entry.end = text.len() - rest.len();
    }
    let blank = text[entry.clone()].replace(|c| c != '\n' && c != '\r', " ");
    text.replace_range(entry, &blank);
    Some(())
}

/// Each key that has no value or a null one, with the bytes that the two take.
fn empty_entries(text: &str) -> impl Iterator<Item = (String, Range<usize>)> {
    let scalars = Parser::new_from_str(text).map_while(Result::ok).map(|(event, span)| match event {
        Event::Scalar { value, .. } => Some((value, span.byte_range()?)),
        _ => None,
    });
    let mut previous = None;
    scalars.filter_map(move |scalar| {
        let (key, name) = std::mem::replace(&mut previous, scalar.clone())?;
        let (_, written) = scalar.filter(|(value, _)| value == "~" || value.eq_ignore_ascii_case("null"))?;
        let after_colon = text.get(name.end..)?.trim_start().strip_prefix(':')?;
        let is_written = text.get(written.clone()).is_some_and(|null| null.starts_with(['~', 'n', 'N']));
        Some((
            key.into_owned(),
            name.start..if is_written { written.end } else { text.len() - after_colon.len() },
        ))
    })
}

fn byte_offset(text: &str, error: &Error) -> Option<usize> {
    let characters = error.location()?.span().offset() as usize;
    Some(text.char_indices().nth(characters).map_or(text.len(), |(offset, _)| offset))
}

fn explain(error: &Error, text: &str, file_name: &str, elsewhere: impl Fn(&str) -> Option<String>) -> Fault {
    let locate = |cause: &str| match error.location() {
        Some(at) => fault_at(text, file_name, at, cause),
        None => Fault::config(format!("{file_name}: {}", text::line(cause, 300)))
            .next(format!("correct {file_name}")),
    };
    match error.original_error() {
        Error::SerdeUnknownField { field, expected, .. } => {
            let key = text::clip(field, 60);
            if let Some(advice) = elsewhere(field) {
                return locate(&format!("`{key}` {advice}"));
            }
            let near = nearest(field, expected.iter().copied()).unwrap_or_default();
            locate(&format!("unknown key `{key}`; did you mean `{near}`?"))
                .next(format!("use one of: {}", expected.join(", ")))
        }
        Error::SerdeUnknownVariant { variant, expected, .. } => {
            let near = nearest(variant, expected.iter().copied()).unwrap_or_default();
            locate(&format!("unknown value `{}`; did you mean `{near}`?", text::clip(variant, 60)))
                .next(format!("use one of: {}", expected.join(", ")))
        }
        Error::Unexpected { expected: "mapping start", .. } => {
            locate("expected entries of the form `key: value`")
        }
        Error::Unexpected { expected: "sequence start", .. } => locate("expected a list, such as [a, b]"),
        Error::Unexpected { expected: "string scalar", .. } => {
            locate("expected one text; put it in quotes if it holds `: `, or begins with `[` or `{`")
        }
        Error::InvalidScalar { ty: "floating point", .. } => locate("expected a number, such as 5 or 2.5"),
        Error::NullIntoString { .. } => locate("the value is missing"),
        Error::SerdeInvalidType { unexpected, expected, .. } if unexpected == "unit value" => {
            locate(&format!("the value is missing: expected {expected}"))
        }
        cause => locate(&UserMessageFormatter.format_message(cause)),
    }
}
