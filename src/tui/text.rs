//! Fits styled text into columns. Whatever passes through here has lost its escape sequences.

use ratatui::{
    style::Style,
    text::{Line, Span},
};
use textwrap::WordSeparator;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::model::text::plain;

pub type Spans = Vec<Span<'static>>;

/// Text for one row: nothing that a terminal would obey, and no tab or line end.
pub fn clean(text: &str) -> String {
    let text = plain(text);
    if text.contains(['\t', '\n']) {
        text.replace('\t', "    ").replace('\n', " ")
    } else {
        text.into_owned()
    }
}

pub fn width(spans: &[Span]) -> usize {
    spans.iter().map(Span::width).sum()
}

pub fn blank(columns: usize) -> Span<'static> {
    Span::raw(" ".repeat(columns))
}

/// The longest start of the text that fits, in bytes.
fn fitting(text: &str, columns: usize) -> usize {
    let mut used = 0;
    let overflows = |(_, c): &(usize, char)| {
        used += c.width().unwrap_or(0);
        used > columns
    };
    text.char_indices().find(overflows).map_or(text.len(), |(index, _)| index)
}

/// At most `columns` wide, ending in `…` where something was cut.
pub fn clip(spans: Spans, columns: usize) -> Spans {
    let mut spans: Spans =
        spans.into_iter().map(|span| Span::styled(clean(&span.content), span.style)).collect();
    if width(&spans) <= columns {
        return spans;
    }
    let Some(mut room) = columns.checked_sub(1) else { return Vec::new() };
    for index in 0..spans.len() {
        let Span { content, style } = &spans[index];
        if content.width() > room {
            spans[index] = Span::styled(format!("{}…", &content[..fitting(content, room)]), *style);
            spans.truncate(index + 1);
            break;
        }
        room -= content.width();
    }
    spans
}

/// Exactly `columns` wide.
pub fn cell(span: Span<'static>, columns: usize) -> Span<'static> {
    let style = span.style;
    let text: String = clip(vec![span], columns).into_iter().map(|span| span.content).collect();
    Span::styled(format!("{text}{}", " ".repeat(columns.saturating_sub(text.width()))), style)
}

/// One row with `right` at its far end. `left` gives way.
pub fn spread(left: Spans, right: Spans, columns: usize) -> Line<'static> {
    let right = clip(right, columns);
    let gap = usize::from(width(&right) > 0);
    let mut spans = clip(left, columns.saturating_sub(width(&right) + gap));
    spans.push(blank(columns.saturating_sub(width(&spans) + width(&right))));
    spans.extend(right);
    Line::from(spans)
}

pub fn joined(parts: impl IntoIterator<Item = Spans>, separator: &Span<'static>) -> Spans {
    let parts = parts.into_iter().filter(|part| !part.is_empty());
    parts.flat_map(|part| [separator.clone()].into_iter().chain(part)).skip(1).collect()
}

/// Wraps at words. The first row starts with `lead`, and the others with `hang`, which is as wide.
pub fn wrap(
    lead: &[Span<'static>],
    hang: &[Span<'static>],
    spans: &[Span],
    columns: usize,
) -> Vec<Line<'static>> {
    let room = columns.saturating_sub(width(lead)).max(2);
    let mut text = String::new();
    let mut styles: Vec<(usize, Style)> = Vec::new();
    for span in spans {
        text += &clean(&span.content);
        styles.push((text.len(), span.style));
    }
    let mut rows = Vec::new();
    let mut start = 0;
    for end in row_ends(&text, room) {
        let mut row = if rows.is_empty() { lead } else { hang }.to_vec();
        for &(limit, style) in &styles[styles.partition_point(|style| style.0 <= start)..] {
            row.push(Span::styled(text[start..limit.min(end)].to_owned(), style));
            start = limit.min(end);
            if start == end {
                break;
            }
        }
        rows.push(Line::from(row));
    }
    rows
}

fn row_ends(text: &str, room: usize) -> Vec<usize> {
    let mut ends = Vec::new();
    if text.len() > room && text.width() > room {
        let (mut offset, mut used) = (0, 0);
        for word in WordSeparator::AsciiSpace.find_words(text) {
            let mut rest = word.word;
            if used > 0 && used + rest.width() > room && rest.width() <= room {
                ends.push(offset);
                used = 0;
            }
            // A word longer than a row, which is also how Chinese and Japanese come, breaks where it must.
            while let fits = fitting(rest, room.saturating_sub(used))
                && fits < rest.len()
            {
                (offset, used, rest) = (offset + fits, 0, &rest[fits..]);
                ends.push(offset);
            }
            offset += rest.len() + word.whitespace.len();
            used += rest.width() + word.whitespace.len();
        }
    }
    ends.push(text.len());
    ends
}

/// Text of several lines in one style. Each line keeps its indentation when it wraps.
pub fn paragraphs(lead: &[Span<'static>], text: &str, style: Style, columns: usize) -> Vec<Line<'static>> {
    let rows = |line: &str| {
        let line = clean(line);
        let indent = (line.len() - line.trim_start_matches(' ').len()).min(columns / 2);
        let lead = [lead, &[blank(indent)]].concat();
        wrap(&lead, &lead, &[Span::styled(&line[indent..], style)], columns)
    };
    text.lines().flat_map(rows).collect()
}

/// `40ms`, `1.2s`, `12s`, `3m`.
pub fn duration(millis: i64) -> String {
    match millis {
        ..1_000 => format!("{millis}ms"),
        1_000..10_000 => format!("{:.1}s", millis as f64 / 1000.0),
        _ => crate::model::text::span(chrono::TimeDelta::milliseconds(millis)),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn wrapping_loses_nothing_and_fits(parts in prop::collection::vec("[a-c 日本é]{0,30}", 0..4), columns in 2..20usize) {
            let spans: Vec<Span> = parts.iter().map(Span::raw).collect();
            let rows: Vec<String> = wrap(&[], &[], &spans, columns).iter().map(Line::to_string).collect();
            prop_assert_eq!(rows.concat(), parts.concat());
            prop_assert!(rows.iter().all(|row| row.trim_end().width() <= columns), "{rows:?}");
        }

        #[test]
        fn a_spread_row_is_exactly_as_wide_as_asked(left in "[a 日\t]{0,20}", right in "[b本]{0,9}", columns in 0..30usize) {
            prop_assert_eq!(spread(vec![left.into()], vec![right.into()], columns).width(), columns);
        }
    }
}
