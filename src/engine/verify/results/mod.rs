//! Per-test results, read from a report or from what a test runner printed.
//!
//! A test's identity is its suite and name, without line numbers or parameter values. Tests that share one are
//! counted, so a second failure under the same name still shows.

mod cargo;
mod go;
mod javascript;
mod python;
mod report;
mod tap;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

const SEPARATOR: &str = " › ";

/// How many tests go by each name.
pub type Names = BTreeMap<String, usize>;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Tests {
    /// As the runner counted them. Some runners count more tests than they name.
    pub passed: usize,
    pub failed: usize,
    pub passes: Names,
    pub failures: Names,
    /// The runner gave up at a failure, so later tests have no verdict.
    pub stopped_early: bool,
    /// The runner showed only what failed, so no pass is not to say that none passed.
    #[serde(default)]
    pub hides_passes: bool,
}

impl Tests {
    pub fn ran(&self) -> usize {
        self.passed + self.failed
    }

    pub fn has_failures(&self) -> bool {
        self.failed > 0 || !self.failures.is_empty()
    }

    pub fn names_every_pass(&self) -> bool {
        self.passes.values().sum::<usize>() >= self.passed
    }

    /// JavaScript runners name a failure in full, and a pass by its last part alone.
    pub fn passes_of(&self, name: &str) -> usize {
        self.passes.get(name).or_else(|| self.passes.get(last_part(name))).copied().unwrap_or(0)
    }

    pub fn failures_of(&self, name: &str) -> usize {
        self.failures.get(name).copied().unwrap_or(0)
    }

    pub fn runs_of(&self, name: &str) -> usize {
        self.passes_of(name) + self.failures_of(name)
    }

    pub fn add(&mut self, other: Self) {
        self.passed += other.passed;
        self.failed += other.failed;
        self.stopped_early |= other.stopped_early;
        self.hides_passes |= other.hides_passes;
        for (mine, theirs) in [(&mut self.passes, other.passes), (&mut self.failures, other.failures)] {
            for (name, count) in theirs {
                *mine.entry(name).or_default() += count;
            }
        }
    }

    /// Names a test, and leaves the counting to the runner's summary.
    fn name(&mut self, suite: &str, test: &str, passed: bool) {
        const NAME_LIMIT: usize = 300;
        let name = if suite.is_empty() { test.to_owned() } else { format!("{suite}{SEPARATOR}{test}") };
        let names = if passed { &mut self.passes } else { &mut self.failures };
        *names.entry(crate::model::text::line(&name, NAME_LIMIT)).or_default() += 1;
    }

    fn record(&mut self, suite: &str, test: &str, passed: bool) {
        self.name(suite, test, passed);
        *(if passed { &mut self.passed } else { &mut self.failed }) += 1;
    }
}

/// A test's own name, without its file, module or group.
pub fn last_part(name: &str) -> &str {
    let test = name.rsplit(SEPARATOR).next().unwrap_or(name);
    // A doctest is `src/lib.rs - item`.
    let test = test.split_once(".rs - ").map_or(test, |(_, item)| item);
    test.rsplit("::").next().unwrap_or(test)
}

/// The number before `word` in a summary such as `2 failed, 3 passed`.
fn count_of(summary: &str, word: &str) -> Option<usize> {
    let words: Vec<_> = summary.split([' ', ',', ';']).filter(|word| !word.is_empty()).collect();
    // No suite has four billion tests, and smaller numbers cannot overflow a sum.
    words.array_windows().find(|[_, unit]| *unit == word)?[0].parse::<u32>().ok().map(|count| count as usize)
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// `test_each[a b]` as `test_each`.
fn without_parameters(name: &str) -> &str {
    match name.find('[') {
        Some(start) if start > 0 && name.ends_with(']') => name[..start].trim_end(),
        _ => name,
    }
}

/// What one runner's output looks like.
trait Format {
    fn read(&mut self, line: &str);
    /// `None` if the runner was not seen.
    fn finish(self: Box<Self>) -> Option<Tests>;
}

/// Reads output a line at a time, whichever runners wrote it.
pub struct OutputReader([Box<dyn Format>; 7]);

impl OutputReader {
    pub fn new() -> Self {
        Self([
            Box::<cargo::Libtest>::default(),
            Box::<cargo::Nextest>::default(),
            Box::<go::Go>::default(),
            Box::<python::Pytest>::default(),
            Box::<python::Unittest>::default(),
            Box::<javascript::JavaScript>::default(),
            Box::<tap::Tap>::default(),
        ])
    }

    pub fn read(&mut self, line: &str) {
        let line = without_package_prefix(line);
        self.0.iter_mut().for_each(|format| format.read(line));
    }

    /// `None` if no known runner was seen.
    pub fn finish(self) -> Option<Tests> {
        sum(self.0.into_iter().filter_map(Format::finish))
    }
}

pub fn sum(all: impl Iterator<Item = Tests>) -> Option<Tests> {
    all.reduce(|mut sum, tests| {
        sum.add(tests);
        sum
    })
}

/// pnpm starts each line with `packages/a test: `, and Turbo with `a:test: `.
fn without_package_prefix(line: &str) -> &str {
    let Some((prefix, rest)) = line.split_once(": ") else { return line };
    match prefix.split_once([' ', ':']) {
        Some((package, script))
            if !package.is_empty() && (script == "test" || script.starts_with("test:")) =>
        {
            rest
        }
        _ => line,
    }
}

#[cfg(test)]
mod tests;
