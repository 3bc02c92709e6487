//! Reads a command's log once, in flat memory, for all that verification wants of it.

use std::{
    collections::VecDeque,
    io::{self, BufRead, Read},
};

use super::{
    results::{OutputReader, Tests},
    secrets,
};
use crate::model::text;

/// Longer lines are read in pieces.
const LINE_BYTES: u64 = 8 * 1024;
const LINE_CHARACTERS: usize = 200;
const TELLING_LINES: usize = 16;
const LINES_AFTER_A_FAILURE: usize = 3;
const LAST_LINES: usize = 6;

#[derive(Debug, Default)]
pub struct Output {
    pub tests: Option<Tests>,
    /// The first failures with the lines that follow them, then the last lines.
    pub excerpt: String,
    /// The same for two outputs that differ only in numbers, order, progress and the tree's path.
    pub fingerprint: u64,
    /// The first line in which a tool says that it could not do its work.
    pub trouble: Option<String>,
}

/// `root` is the tree that the command ran in, which is left out of paths.
pub fn read(log: impl BufRead, root: &str) -> io::Result<Output> {
    let root = if root.is_empty() { String::new() } else { format!("{root}/") };
    let (mut output, mut results, mut excerpt) = (Output::default(), OutputReader::new(), Excerpt::default());
    for_each_line(log, |line| {
        let line = line.replace(&root, "");
        results.read(&line);
        if is_noise(line.trim_start()) {
            return;
        }
        output.fingerprint = output.fingerprint.wrapping_add(hash_without_numbers(&line));
        if output.trouble.is_none() && TROUBLE.iter().any(|sign| line.contains(sign)) {
            output.trouble = Some(shown(line.trim_start()));
        }
        excerpt.add(tells_of_failure(&line), line);
    })?;
    Ok(Output { tests: results.finish(), excerpt: excerpt.finish(), ..output })
}

/// An excerpt about these tests alone, for a log in which old failures would crowd them out.
pub fn about(log: impl BufRead, tests: &[&str]) -> io::Result<String> {
    let mut excerpt = Excerpt::default();
    for_each_line(log, |line| {
        if !is_noise(line.trim_start()) {
            excerpt.add(tests.iter().any(|test| line.contains(test)), line);
        }
    })?;
    Ok(excerpt.finish())
}

fn for_each_line(mut log: impl BufRead, mut visit: impl FnMut(String)) -> io::Result<()> {
    let mut bytes = Vec::new();
    while log.by_ref().take(LINE_BYTES).read_until(b'\n', &mut bytes)? > 0 {
        visit(text::plain(&String::from_utf8_lossy(&bytes)).trim_end().to_owned());
        bytes.clear();
    }
    Ok(())
}

const TROUBLE: [&str; 8] = [
    "No such file or directory",
    ": not found",
    "command not found",
    "Permission denied",
    "Traceback (most recent call last)",
    "Cannot find module",
    "No module named",
    "yntax error",
];

/// Progress, which depends on what was cached, and stack frames.
fn is_noise(line: &str) -> bool {
    const STARTS: [&str; 17] = [
        "error: test failed, to rerun",
        "running 0 tests",
        "Doc-tests ",
        "Compiling ",
        "Checking ",
        "Downloading ",
        "Downloaded ",
        "Updating ",
        "Locking ",
        "Blocking ",
        "Finished `",
        "go: downloading",
        "=== RUN",
        "PASSED ",
        "stack backtrace:",
        "note: run with `RUST_BACKTRACE",
        "note: Some details are omitted",
    ];
    line.is_empty()
        || STARTS.iter().any(|start| line.starts_with(start))
        || (line.starts_with("at ") && (line.contains("node") || line.contains("/rustc/")))
        || line.bytes().all(|byte| matches!(byte, b'=' | b'-'))
}

fn tells_of_failure(line: &str) -> bool {
    const STARTS: [&str; 11] =
        ["error", "Error", "ERROR", "FAIL", "E   ", "not ok", "--- FAIL", "panic:", "fatal:", "● ", "✖ "];
    const SIGNS: [&str; 5] = ["panicked at", "Error: ", ": error", ": not found", "AssertionError"];
    let line = line.trim_start();
    STARTS.iter().any(|start| line.starts_with(start)) || SIGNS.iter().any(|sign| line.contains(sign))
}

/// FNV-1a, which unlike the standard hasher is the same in every release.
fn hash_without_numbers(line: &str) -> u64 {
    let words = line.split(|c: char| !c.is_alphanumeric());
    let steady = words.filter(|word| !word.contains(|c: char| c.is_ascii_digit()));
    let step = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    steady.flat_map(str::bytes).fold(0xcbf2_9ce4_8422_2325, step)
}

fn shown(line: &str) -> String {
    text::clip(&secrets::redact(line), LINE_CHARACTERS).into_owned()
}

/// Lines with their positions in the output.
#[derive(Default)]
struct Excerpt {
    position: usize,
    telling: Vec<(usize, String)>,
    lines_to_follow: usize,
    last: VecDeque<(usize, String)>,
}

impl Excerpt {
    fn add(&mut self, is_telling: bool, line: String) {
        self.position += 1;
        if self.telling.len() < TELLING_LINES {
            if is_telling {
                self.lines_to_follow = 1 + LINES_AFTER_A_FAILURE;
            }
            if self.lines_to_follow > 0 {
                self.lines_to_follow -= 1;
                return self.telling.push((self.position, line));
            }
        }
        if self.last.len() == TELLING_LINES {
            self.last.pop_front();
        }
        self.last.push_back((self.position, line));
    }

    fn finish(self) -> String {
        let wanted = if self.telling.is_empty() { TELLING_LINES } else { LAST_LINES };
        let mut lines = self.telling;
        lines.extend(self.last.into_iter().filter(|(position, _)| position + wanted > self.position));
        lines.sort();
        let mut excerpt = Vec::new();
        for (index, (position, line)) in lines.iter().enumerate() {
            if index > 0 && lines[index - 1].0 + 1 < *position {
                excerpt.push("…".to_owned());
            }
            excerpt.push(shown(line));
        }
        excerpt.join("\n")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(log: &str) -> Output {
        read(log.as_bytes(), "/trees/1").unwrap()
    }

    #[test]
    fn the_excerpt_finds_a_failure_in_the_middle_of_a_long_log() {
        let filler = "all is well\n".repeat(5000);
        let output =
            of(&format!("{filler}\x1b[31merror: /trees/1/a.c is wrong\x1b[0m\r\nbecause\n{filler}the end"));
        let lines: Vec<_> = output.excerpt.lines().collect();
        assert_eq!(lines[..2], ["error: a.c is wrong", "because"]);
        assert_eq!((lines.len(), lines[4], lines[10]), (11, "…", "the end"));
    }

    #[test]
    fn a_new_failure_is_shown_past_many_old_ones() {
        let log = format!("{0}FAIL: test_new\n1 != 2\n{0}", "FAIL: test_old\n".repeat(50));
        assert!(about(log.as_bytes(), &["test_new"]).unwrap().starts_with("FAIL: test_new\n1 != 2"));
    }

    #[test]
    fn one_endless_line_gives_a_short_excerpt() {
        let output = read(io::BufReader::new(io::repeat(b'x').take(1 << 20)), "/trees/1").unwrap();
        assert!(output.excerpt.len() < 4000);
    }

    #[test]
    fn the_fingerprint_follows_what_is_said_and_not_when_or_where() {
        let first = of("   Compiling a\n/trees/1/a.py:3: unused x\nb.py:9: unused y\ntook 12ms").fingerprint;
        assert_eq!(first, of("b.py:11: unused y\na.py:4: unused x\ntook 9ms").fingerprint);
        assert_ne!(first, of("b.py:11: unused y\na.py:4: unused x\na.py:5: unused x\ntook 9ms").fingerprint);
    }
}
