//! The Test Anything Protocol, as `node --test`, Bats and many shell scripts print it.

use super::{Format, SEPARATOR, Tests, is_number, javascript::is_script_file};

#[derive(Default)]
pub struct Tap {
    tests: Tests,
    seen: bool,
    /// The names of the subtests that are open, from the outermost.
    groups: Vec<String>,
    /// The last result, held until it is known not to be that of a suite.
    last: Option<(String, String, bool)>,
}

impl Tap {
    const INDENT: usize = 4;
    const DEPTH_LIMIT: usize = 16;

    fn settle(&mut self) {
        if let Some((group, test, passed)) = self.last.take() {
            self.tests.record(&group, &test, passed);
        }
    }
}

impl Format for Tap {
    fn read(&mut self, line: &str) {
        let bare = line.trim_start();
        let depth = ((line.len() - bare.len()) / Self::INDENT).min(Self::DEPTH_LIMIT);
        if line.starts_with("TAP version ") || line.strip_prefix("1..").is_some_and(is_number) {
            self.seen = true;
        } else if let Some(name) = bare.strip_prefix("# Subtest: ") {
            self.groups.truncate(depth);
            self.groups.push(name.to_owned());
        } else if bare == "type: 'suite'" {
            // A suite can fail by itself, in a hook, but passes only through its tests.
            self.last.take_if(|(_, _, passed)| *passed);
        } else if bare == "failureType: 'subtestsFailed'" {
            self.last = None;
        } else if let Some(point) = bare.strip_prefix("ok ").or(bare.strip_prefix("not ok ")) {
            self.settle();
            let passed = bare.starts_with("ok");
            let (number, title) = point.split_once(' ').unwrap_or((point, point));
            let (title, directive) = title.split_once("# ").unwrap_or((title, ""));
            let title = title.trim_start_matches("- ").trim();
            let is_left_out = ["skip", "todo"].iter().any(|word| directive.to_lowercase().starts_with(word));
            if is_number(number) && !is_left_out && !(passed && is_script_file(title)) {
                self.groups.truncate(depth);
                self.last = Some((self.groups.join(SEPARATOR), title.to_owned(), passed));
            }
        }
    }

    fn finish(mut self: Box<Self>) -> Option<Tests> {
        self.settle();
        self.seen.then_some(self.tests)
    }
}
