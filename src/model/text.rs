//! Makes text from users, agents and repositories safe and short enough to show.

use std::{borrow::Cow, sync::LazyLock};

use chrono::TimeDelta;
use regex::Regex;

static ESCAPES: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\x1b(\[[0-?]*[ -/]*[@-~]|[\]PX^_][^\x07\x1b\n]*(\x07|\x1b\\)?|[ -/]*[0-~])")
        .expect("a valid pattern")
});

/// Control characters, and the marks that reorder text on screen.
fn is_unsafe(c: char) -> bool {
    (c.is_control() && c != '\n' && c != '\t')
        || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The text without anything that a terminal would obey. Line ends and tabs stay.
pub fn plain(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unsafe) {
        return Cow::Borrowed(text);
    }
    Cow::Owned(ESCAPES.replace_all(text, "").replace(is_unsafe, ""))
}

/// The text without the BOM and the line ends that an editor may have given it.
pub fn unix(text: &str) -> String {
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n")
}

/// The text on one line of at most `limit` characters.
pub fn line(text: &str, limit: usize) -> String {
    let joined = plain(text).split_whitespace().take(limit).collect::<Vec<_>>().join(" ");
    clip(&joined, limit).into_owned()
}

/// At most `limit` characters, the last of them `…` where some were cut.
pub fn clip(text: &str, limit: usize) -> Cow<'_, str> {
    let mut ends = text.char_indices().skip(limit.saturating_sub(1));
    match (ends.next(), ends.next()) {
        (Some((end, _)), Some(_)) => Cow::Owned(format!("{}…", &text[..end])),
        _ => Cow::Borrowed(text),
    }
}

/// `1 claim`, `2 claims`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// A span of time in its largest unit: `8s`, `12m`, `3h`, `2d`.
pub fn span(delta: TimeDelta) -> String {
    match delta.num_seconds().max(0) {
        seconds @ 0..60 => format!("{seconds}s"),
        seconds @ 60..3600 => format!("{}m", seconds / 60),
        seconds @ 3600..172_800 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / 86_400),
    }
}

/// `950`, `12k`, `1.4M`.
pub fn quantity(number: u64) -> String {
    match number {
        0..1_000 => number.to_string(),
        1_000..1_000_000 => format!("{}k", number / 1_000),
        _ => format!("{:.1}M", number as f64 / 1e6),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_and_controls_are_removed() {
        assert_eq!(plain("\x1b[31mred\x1b[0m\x1b]0;title\x07\r\n\tok\u{9b}\u{202e}"), "red\n\tok");
    }

    #[test]
    fn clipping_counts_characters() {
        assert_eq!(clip("ação", 4), "ação");
        assert_eq!(clip("ações", 4), "açõ…");
        assert_eq!(line(" a\n\nb  c ", 20), "a b c");
    }
}
