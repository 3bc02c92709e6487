//! The one YAML loader. Every error names the file and the line, and shows that line.

use std::{
    fmt::Display,
    fs::File,
    io::{ErrorKind, Read},
    path::Path,
};

use serde::{Deserialize, Deserializer, de::DeserializeOwned};
use serde_saphyr::{Error, Location, MessageFormatter, UserMessageFormatter};

use crate::model::{Doing, Fault, Result, text};

pub const BYTE_LIMIT: usize = 256 * 1024;
/// Each word in the wrong letter case costs one more parse.
const RESPELL_LIMIT: usize = 100;

/// The text of a file, or `None` where there is no such file.
pub fn read(path: &Path) -> Result<Option<String>> {
    let doing = || format!("read {}", path.display());
    let file = match File::open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        opened => opened.doing(doing())?,
    };
    let mut bytes = Vec::new();
    file.take(BYTE_LIMIT as u64 + 1).read_to_end(&mut bytes).doing(doing())?;
    check_size(bytes.len(), path.display())?;
    String::from_utf8(bytes)
        .map(Some)
        .map_err(|_| Fault::config(format!("{} is not UTF-8 text", path.display())).next("save it as UTF-8"))
}

/// Reads one document. A file with nothing but comments reads as an empty mapping.
pub fn parse<T: DeserializeOwned>(text: &str, file_name: &str) -> Result<T> {
    parse_with(text, file_name, |_| None)
}

/// Like `parse`, for a file whose unknown keys may be known elsewhere: `elsewhere` gives the advice for such a key.
pub(super) fn parse_with<T: DeserializeOwned>(
    text: &str,
    file_name: &str,
    elsewhere: impl Fn(&str) -> Option<String>,
) -> Result<T> {
    check_size(text.len(), file_name)?;
    // Text copied from a web page has no-break spaces, which YAML takes for letters.
    let mut text = text.trim_start_matches('\u{feff}').replace('\u{a0}', " ");
    if text.lines().map(str::trim).all(|line| matches!(line, "" | "---" | "...") || line.starts_with('#')) {
        text = "{}".into();
    }
    let mut respelt = 0;
    loop {
        let options = serde_saphyr::options! {
            strict_booleans: true,
            with_snippet: false,
            emit_comments: false,
            budget: serde_saphyr::budget! { max_events: 50_000, max_nodes: 25_000, max_depth: 32 },
        };
        let error = match serde_saphyr::from_str_with_options(&text, options) {
            Ok(value) => return Ok(value),
            Err(error) => error,
        };
        respelt += 1;
        if respelt > RESPELL_LIMIT || respell(&mut text, &error).is_none() {
            return Err(explain(&error, &text, file_name, elsewhere));
        }
    }
}

/// For `deserialize_with`: a section whose entries are all commented out reads as an absent one.
pub fn or_default<'de, T: Default + Deserialize<'de>, D: Deserializer<'de>>(from: D) -> Result<T, D::Error> {
    Option::deserialize(from).map(Option::unwrap_or_default)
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

fn check_size(bytes: usize, file_name: impl Display) -> Result<()> {
    if bytes <= BYTE_LIMIT {
        return Ok(());
    }
    Err(Fault::config(format!("{file_name} is over {} KiB", BYTE_LIMIT / 1024))
        .next("shorten it: move long commands into scripts"))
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
    let from = text.char_indices().nth(error.location()?.span().offset() as usize)?.0;
    let start = from + text[from..].find(word)?;
    text.replace_range(start..start + word.len(), right);
    Some(())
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
        Error::SerdeInvalidType { unexpected, expected, .. } if unexpected == "unit value" => {
            locate(&format!("the value is missing: expected {expected}"))
        }
        cause => locate(&UserMessageFormatter.format_message(cause)),
    }
}
