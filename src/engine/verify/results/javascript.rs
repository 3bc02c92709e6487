//! The output of Jest, Vitest, Mocha and the `spec` reporter of `node --test`, which share their tick marks.

use super::{Format, SEPARATOR, Tests, count_of, is_number};

#[derive(Default)]
pub struct JavaScript {
    tests: Tests,
    seen: bool,
    /// The file whose results Jest is giving.
    jest_file: String,
    /// Jest and node end by giving their failures a second time.
    repeating: bool,
    mocha_failures_left: usize,
    /// The title of one of Mocha's failures, which runs over several lines.
    mocha_title: Option<String>,
    /// node counts a file in which no test ran as a test that passed.
    bare_files: usize,
}

pub fn is_script_file(name: &str) -> bool {
    !name.contains(' ')
        && [".js", ".mjs", ".cjs", ".ts", ".mts", ".cts"].iter().any(|end| name.ends_with(end))
}

/// Without the `(2 ms)`, `(1.2ms)` or `3ms` at its end.
fn without_time(title: &str) -> &str {
    let Some(rest) = title.trim_end_matches(')').strip_suffix('s') else { return title };
    let rest = rest.trim_end_matches(['m', ' ']);
    let bare = rest.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    match bare.strip_suffix(" (").or(bare.strip_suffix(' ')) {
        Some(name) if bare.len() < rest.len() => name,
        _ => title,
    }
}

impl JavaScript {
    fn read_summary(&mut self, line: &str) -> bool {
        let mut words = line.split(' ');
        let (first, second, third) = (words.next().unwrap_or(""), words.next().unwrap_or(""), words.next());
        let number = |text: &str| text.parse::<u32>().unwrap_or(0) as usize;
        if (first == "Tests:" && line.ends_with(" total"))
            || (line.starts_with("Tests  ") && line.ends_with(')'))
        {
            self.tests.passed += count_of(line, "passed").unwrap_or(0);
            self.tests.failed += count_of(line, "failed").unwrap_or(0);
            self.repeating = false;
        } else if is_number(first) && second == "passing" && third.is_some_and(|time| time.starts_with('(')) {
            self.tests.passed += number(first);
        } else if self.seen && is_number(first) && second == "failing" {
            self.mocha_failures_left = number(first);
            self.tests.failed += number(first);
        } else if first == "ℹ" && second == "pass" {
            self.tests.passed +=
                number(third.unwrap_or("")).saturating_sub(std::mem::take(&mut self.bare_files));
        } else if first == "ℹ" && (second == "fail" || second == "cancelled") {
            self.tests.failed += number(third.unwrap_or(""));
        } else {
            return ["No tests found", "No test files found", "No projects matched the filters"]
                .iter()
                .any(|nothing| line.starts_with(nothing));
        }
        true
    }

    fn read_mocha_title(&mut self, title: String) {
        match title.strip_suffix(':') {
            Some(whole) => self.tests.name("", whole, false),
            None => self.mocha_title = Some(title).filter(|title| title.len() < 1000),
        }
    }
}

impl Format for JavaScript {
    fn read(&mut self, line: &str) {
        let line = line.trim();
        if self.read_summary(line) {
            self.seen = true;
            return;
        }
        if let Some(start) = self.mocha_title.take() {
            return self.read_mocha_title(format!("{start}{SEPARATOR}{line}"));
        }
        self.tests.stopped_early |= line.contains("ERR_PNPM_RECURSIVE_RUN_FIRST_FAIL");
        self.repeating |= line == "Summary of all failing tests" || line == "✖ failing tests:";
        let Some((mark, title)) = line.split_once(' ').filter(|_| !self.repeating) else { return };
        let name = without_time(title.trim_start());
        match mark {
            // Vitest ticks whole files too, as `a.test.js (4 tests)`.
            "✓" | "✔" if name.contains(" test") && name.ends_with(')') && name.contains('.') => {}
            "✓" | "✔" if name.contains(" # SKIP") || name.contains(" # TODO") => {}
            "✓" | "✔" if is_script_file(name) => self.bare_files += 1,
            "✓" | "✔" => self.tests.name("", &name.replace(" > ", SEPARATOR), true),
            // ESLint ends with `✖ 3 problems`, which has no time.
            "✖" if name.len() < title.len() => self.tests.name("", name, false),
            "FAIL" if title.starts_with(' ') => self.tests.name("", &name.replace(" > ", SEPARATOR), false),
            "FAIL" => self.jest_file = name.to_owned(),
            "PASS" => self.jest_file.clear(),
            "●" if title != "Console" && !self.jest_file.is_empty() => {
                self.tests.name(&self.jest_file, title, false);
            }
            _ if self.mocha_failures_left > 0 && mark.strip_suffix(')').is_some_and(is_number) => {
                self.mocha_failures_left -= 1;
                self.read_mocha_title(title.to_owned());
            }
            _ => {}
        }
    }

    fn finish(self: Box<Self>) -> Option<Tests> {
        self.seen.then_some(self.tests)
    }
}
