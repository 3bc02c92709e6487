//! The output of `go test`, plain, verbose or as JSON.

use serde::Deserialize;

use super::{Format, Tests};

#[derive(Default)]
pub struct Go {
    tests: Tests,
    seen: bool,
    /// Results that wait for the line that names their package.
    pending: Vec<(String, bool)>,
    verbose: bool,
    /// A panic ends the tests of its package.
    panicked: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Event {
    action: String,
    package: String,
    test: Option<String>,
}

impl Go {
    fn end_package(&mut self, line: &str, passed: bool) {
        let package = line.split(['\t', ' ']).next().unwrap_or(line);
        let pending = std::mem::take(&mut self.pending);
        self.tests.stopped_early |= std::mem::take(&mut self.panicked) && !passed;
        self.tests.hides_passes |= !self.verbose && !pending.is_empty();
        if !std::mem::take(&mut self.verbose) && passed && !line.contains("[no tests to run]") {
            self.tests.passed += 1;
        }
        if !passed && pending.iter().all(|(_, passed)| *passed) {
            self.tests.record(package, "(the package)", false);
        }
        for (test, passed) in pending {
            self.tests.record(package, &test, passed);
        }
        self.seen = true;
    }
}

impl Format for Go {
    fn read(&mut self, line: &str) {
        if let Some(rest) = line.strip_prefix("ok  \t") {
            self.end_package(rest, true);
        } else if let Some(rest) = line.strip_prefix("FAIL\t") {
            self.end_package(rest, false);
        } else if line.starts_with("?   \t") {
            self.seen = true;
        } else if line.starts_with("panic: ") {
            self.panicked = true;
        } else if line.starts_with("=== RUN ") {
            self.verbose = true;
        } else if let Some((status @ ("--- PASS" | "--- FAIL"), rest)) = line.trim_start().split_once(": ") {
            let test = rest.split(' ').next().unwrap_or(rest);
            self.pending.push((test.to_owned(), status == "--- PASS"));
        } else if line.starts_with("{\"Time\":")
            && let Ok(Event { action, package, test }) = serde_json::from_str(line)
        {
            self.seen = true;
            match (action.as_str(), test) {
                ("pass" | "fail", Some(test)) => self.tests.record(&package, &test, action == "pass"),
                ("fail", None) => self.tests.record(&package, "(the package)", false),
                _ => {}
            }
        }
    }

    fn finish(self: Box<Self>) -> Option<Tests> {
        self.seen.then_some(self.tests)
    }
}
