//! Reads lines of any length in bounded memory, and the JSON in them.

use std::{
    borrow::Cow,
    io::{self, BufRead},
    sync::LazyLock,
};

use regex::{Captures, Regex};
use serde_json::Value;

const LINE_LIMIT: usize = 4 << 20;
const STRING_LIMIT: usize = 1 << 20;

/// What a line holds, which decides how a long one is shortened.
#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    /// Loses its end.
    Text,
    /// Loses the ends of its long strings, and so still parses.
    Json,
}

/// Reads one line without its line end, and the number of bytes that it took.
pub fn read_line(source: &mut impl BufRead, format: Format) -> io::Result<Option<(String, usize)>> {
    let (mut kept, mut taken) = (Vec::new(), 0);
    let mut strings = Strings::default();
    loop {
        let chunk = match source.fill_buf() {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            chunk => chunk?,
        };
        let length = { chunk }.skip_until(b'\n')?;
        let ended = chunk[..length].strip_suffix(b"\n");
        let (part, is_whole) = (ended.unwrap_or(chunk), ended.is_some());
        match format {
            _ if kept.len() > LINE_LIMIT => {}
            Format::Text => kept.extend_from_slice(part),
            Format::Json => kept.extend(part.iter().filter(|&&byte| strings.keeps(byte))),
        }
        source.consume(length);
        taken += length;
        if is_whole || length == 0 {
            let line = String::from_utf8_lossy(&kept).trim_end_matches('\r').to_owned();
            return Ok((taken > 0).then_some((line, taken)));
        }
    }
}

/// Follows a JSON text just closely enough to cut a string between two escapes.
#[derive(Default)]
struct Strings {
    /// How much of the open string is kept so far.
    length: Option<usize>,
    escape: Escape,
    dropping: bool,
}

#[derive(Default, Clone, Copy, PartialEq)]
enum Escape {
    #[default]
    Outside,
    Opened,
    DigitsLeft(u8),
}

impl Strings {
    fn keeps(&mut self, byte: u8) -> bool {
        let Some(length) = self.length else {
            self.length = (byte == b'"').then_some(0);
            return true;
        };
        if self.escape == Escape::Outside {
            if byte == b'"' {
                *self = Self::default();
                return true;
            }
            self.dropping = length >= STRING_LIMIT;
        }
        self.escape = match (self.escape, byte) {
            (Escape::Outside, b'\\') => Escape::Opened,
            (Escape::Opened, b'u') => Escape::DigitsLeft(4),
            (Escape::DigitsLeft(left @ 2..), _) => Escape::DigitsLeft(left - 1),
            _ => Escape::Outside,
        };
        self.length = Some(length + usize::from(!self.dropping));
        !self.dropping
    }
}

/// Parses a line from a JavaScript program, whose strings may hold half of a surrogate pair.
pub fn parse_json(line: &str) -> serde_json::Result<Value> {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\\\\|\\u[dD][89abAB]..\\u[dD][c-fC-F]..|(\\u[dD][89a-fA-F]..)").expect("a valid pattern")
    });
    let mend = |found: &Captures| found.get(1).map_or_else(|| found[0].to_owned(), |_| "\u{fffd}".to_owned());
    serde_json::from_str(&if line.contains("\\u") { ESCAPE.replace_all(line, mend) } else { Cow::from(line) })
}

/// A string field, or nothing where the field is absent. Agents' events vary too much for strict types.
pub fn str_of(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn items_of(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

#[cfg(test)]
mod tests {
    use std::io::{BufReader, Read};

    use super::*;

    #[test]
    fn a_json_line_of_50_megabytes_is_shortened_and_still_parses() {
        let huge = io::repeat(b'x').take(50 << 20);
        let source = br#"{"old":""#.chain(huge).chain(&b"\",\"id\":7}\r\nnext"[..]);
        let mut source = BufReader::new(source);
        let (line, taken) = read_line(&mut source, Format::Json).unwrap().unwrap();
        assert!(line.len() < STRING_LIMIT + 100 && taken > 50 << 20);
        assert_eq!(parse_json(&line).unwrap()["id"], 7);
        assert_eq!(read_line(&mut source, Format::Json).unwrap().unwrap().0, "next");
        assert_eq!(read_line(&mut source, Format::Json).unwrap(), None);
    }

    #[test]
    fn a_string_is_never_cut_inside_an_escape() {
        let tricky = r#"\"\\\ud83d\ude00é\n\\u"#;
        for room in 0..tricky.len() {
            let line = format!(r#"["{}{tricky}",1]"#, "x".repeat(STRING_LIMIT - room));
            let (line, _) = read_line(&mut line.as_bytes(), Format::Json).unwrap().unwrap();
            assert_eq!(parse_json(&line).unwrap()[1], 1, "with room for {room} bytes");
        }
    }

    #[test]
    fn only_lone_surrogates_are_replaced() {
        assert_eq!(parse_json(r#""\ud83d\ude00 \ud83d \\ud83d""#).unwrap(), "😀 \u{fffd} \\ud83d");
    }
}
