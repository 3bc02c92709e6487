//! The output of `cargo test` and of `cargo nextest run`.

use super::{Format, Tests, count_of};

#[derive(Default)]
pub struct Libtest {
    tests: Tests,
    seen: bool,
    suite: String,
    /// A test program that cargo announced has started and not yet given its summary.
    running: bool,
    /// One of them never did.
    crashed: bool,
    /// Inside what the tests themselves printed, which may look like results.
    captured: bool,
    listed_failures: Vec<String>,
}

impl Libtest {
    fn start(&mut self, suite: String) {
        if std::mem::take(&mut self.running) {
            self.crashed = true;
            self.tests.name(&self.suite, "(ended before its last test)", false);
        }
        self.suite = suite;
        self.captured = false;
    }
}

/// Without the line number of a doctest, or the remark on a test that should panic.
fn identity(name: &str) -> &str {
    let name = name.trim_end_matches(" - should panic");
    name.rsplit_once(" (line ").map_or(name, |(name, _)| name)
}

/// `unittests src/lib.rs (target/debug/deps/app-98e52fb7)` as `app`.
fn program(running: &str) -> Option<&str> {
    let (_, file) = running.strip_suffix(')')?.rsplit_once('/')?;
    Some(file.rsplit_once('-')?.0)
}

impl Format for Libtest {
    fn read(&mut self, line: &str) {
        if let Some(program) = line.strip_prefix("     Running ").and_then(program) {
            self.start(program.to_owned());
        } else if let Some(package) = line.strip_prefix("   Doc-tests ") {
            self.start(format!("{package} (doc)"));
        } else if let Some(summary) = line.strip_prefix("test result: ") {
            self.tests.passed += count_of(summary, "passed").unwrap_or(0);
            self.tests.failed += count_of(summary, "failed").unwrap_or(0);
            for name in std::mem::take(&mut self.listed_failures) {
                self.tests.name(&self.suite, identity(&name), false);
            }
            (self.seen, self.running, self.captured) = (true, false, false);
        } else if line == "failures:" || line == "successes:" {
            self.captured = true;
            self.listed_failures.clear();
        } else if self.captured {
            // The last list before the summary names the failures, in every output format.
            match line.strip_prefix("    ") {
                Some(name) if self.listed_failures.len() < 100_000 => {
                    self.listed_failures.push(name.to_owned())
                }
                _ if line.is_empty() => {}
                _ => self.listed_failures.clear(),
            }
        } else if let Some(name) = line.strip_circumfix("test ", " ... ok") {
            self.tests.name(&self.suite, identity(name), true);
        } else if line.starts_with("running ") && count_of(line, "tests").or(count_of(line, "test")).is_some()
        {
            self.running = !self.suite.is_empty();
            self.seen |= self.running;
        } else if line.starts_with("error: test failed, to rerun") {
            self.tests.stopped_early = true;
        } else if line.starts_with("error: ") && line.contains(" target") && line.ends_with(" failed:") {
            self.tests.stopped_early = false;
        }
    }

    fn finish(mut self: Box<Self>) -> Option<Tests> {
        self.start(String::new());
        self.tests.stopped_early |= self.crashed;
        if self.tests.failed == 0 {
            // With `--show-output`, the last list is that of the successes.
            self.tests.failures.retain(|name, _| name.ends_with("last test)"));
        }
        self.seen.then_some(self.tests)
    }
}

#[derive(Default)]
pub struct Nextest {
    tests: Tests,
    seen: bool,
    /// Past the summary, after which the failures are listed again.
    summed: bool,
}

impl Format for Nextest {
    fn read(&mut self, line: &str) {
        let line = line.trim_start();
        if line.starts_with("Starting ") && line.contains(" across ") && line.contains(" binar") {
            (self.seen, self.summed) = (true, false);
        }
        if !self.seen {
            return;
        }
        let Some((status, rest)) = line.split_once(" [") else { return };
        let Some((_, rest)) = rest.split_once("s] ") else { return };
        if status == "Summary" {
            self.tests.passed += count_of(rest, "passed").unwrap_or(0);
            self.tests.failed +=
                ["failed", "timed"].iter().filter_map(|word| count_of(rest, word)).sum::<usize>();
            // As in `3/6 tests run`.
            self.tests.stopped_early |= rest.split(' ').next().is_some_and(|ran| ran.contains('/'));
            self.summed = true;
            return;
        }
        let rest =
            rest.strip_prefix('(').and_then(|rest| rest.split_once(") ")).map_or(rest, |(_, rest)| rest);
        let Some((suite, test)) = rest.split_once(' ') else { return };
        match (status.rsplit(' ').next(), self.summed) {
            (Some("PASS" | "LEAK"), false) => self.tests.name(suite, test, true),
            // Only the final list leaves out the tries that a retry made good.
            (Some("FAIL" | "TIMEOUT" | "TMT" | "SIGABRT" | "ABRT" | "SIGSEGV" | "SEGV"), true) => {
                self.tests.name(suite, test, false);
            }
            _ => {}
        }
    }

    fn finish(self: Box<Self>) -> Option<Tests> {
        self.seen.then_some(self.tests)
    }
}
