//! The output of pytest and of `python -m unittest`.

use super::{Format, Tests, count_of, is_number, without_parameters};

#[derive(Default)]
pub struct Pytest {
    tests: Tests,
    seen: bool,
    /// Inside the list that `-r` asks for.
    listing: bool,
}

/// `2 failed, 3 passed in 0.04s`, or `no tests ran in 0.01s`.
fn is_pytest_summary(line: &str) -> bool {
    const WORDS: [&str; 11] = [
        "passed",
        "failed",
        "skipped",
        "deselected",
        "xfailed",
        "xpassed",
        "warning",
        "warnings",
        "error",
        "errors",
        "rerun",
    ];
    let Some((counts, time)) = line.split_once(" in ") else { return false };
    let is_count = |part: &str| {
        part.split_once(' ').is_some_and(|(number, word)| {
            is_number(number) && (WORDS.contains(&word) || word.starts_with("subtests "))
        })
    };
    let seconds = time.split(' ').next().and_then(|time| time.strip_suffix('s'));
    seconds.is_some_and(|seconds| seconds.contains('.') && seconds.parse::<f64>().is_ok())
        && (counts == "no tests ran" || counts.split(", ").all(is_count))
}

impl Format for Pytest {
    fn read(&mut self, line: &str) {
        let bare = line.trim_matches(['=', '!', ' ']);
        if bare == "short test summary info" {
            (self.seen, self.listing) = (true, true);
        } else if is_pytest_summary(bare) {
            let count = |word| count_of(bare, word).unwrap_or(0);
            self.tests.passed += count("passed");
            self.tests.failed += count("failed") + count("error") + count("errors");
            (self.seen, self.listing) = (true, false);
        } else if line.starts_with("!!!")
            && (bare.starts_with("stopping after") || bare.contains("Interrupted"))
        {
            self.tests.stopped_early = true;
        } else if self.listing
            && let Some((status @ ("PASSED" | "FAILED" | "ERROR"), rest)) = line.split_once(' ')
        {
            let id = rest.split(" - ").next().unwrap_or(rest);
            let (file, test) = id.split_once("::").unwrap_or(("", id));
            let test = test.split('[').next().unwrap_or(test);
            self.tests.name(file, test, status == "PASSED");
        }
    }

    fn finish(mut self: Box<Self>) -> Option<Tests> {
        // `-qq` leaves the summary out.
        self.tests.passed = self.tests.passed.max(self.tests.passes.values().sum());
        self.seen.then_some(self.tests)
    }
}

#[derive(Default)]
pub struct Unittest {
    tests: Tests,
    seen: bool,
    /// The test whose result comes next, on this line or after its docstring or output.
    current: Option<(String, String)>,
    ran: Option<usize>,
}

/// `test_a (module.Class.test_a)` as the class and the test. Before Python 3.11 the brackets hold only the class.
fn unittest_name(text: &str) -> Option<(String, String)> {
    let (test, rest) = text.split_once(" (").filter(|(test, _)| !test.is_empty() && !test.contains(' '))?;
    let (path, _) = rest.split_once(')')?;
    let class = path.strip_suffix(test).and_then(|class| class.strip_suffix('.')).unwrap_or(path);
    Some((class.to_owned(), without_parameters(test).to_owned()))
}

impl Format for Unittest {
    fn read(&mut self, line: &str) {
        if let Some(failure) = line.strip_prefix("FAIL: ").or(line.strip_prefix("ERROR: ")) {
            if let Some((class, test)) = unittest_name(failure) {
                self.tests.name(&class, &test, false);
            }
        } else if line.starts_with("Ran ") && line.contains(" in ") {
            self.ran = count_of(line, "tests").or(count_of(line, "test"));
        } else if ["OK", "FAILED", "NO TESTS RAN"].iter().any(|word| line.starts_with(word))
            && let Some(ran) = self.ran.take()
        {
            let count = |key: &str| {
                let mut parts = line.split(['(', ')', ',']).filter_map(|part| part.trim().split_once('='));
                parts.find(|(name, _)| *name == key).and_then(|(_, n)| n.parse::<u32>().ok()).unwrap_or(0)
                    as usize
            };
            let failed = count("failures") + count("errors") + count("unexpected successes");
            self.tests.failed += failed;
            self.tests.passed += ran.saturating_sub(failed + count("skipped") + count("expected failures"));
            self.seen = true;
        } else {
            self.current = unittest_name(line).or(self.current.take());
            if (line == "ok" || line.ends_with(" ... ok"))
                && let Some((class, test)) = self.current.take()
            {
                self.tests.name(&class, &test, true);
            }
        }
    }

    fn finish(self: Box<Self>) -> Option<Tests> {
        self.seen.then_some(self.tests)
    }
}
