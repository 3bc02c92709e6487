//! Reads edits to tests and check scripts for signs that they now ask less. Runs decide wherever they can; this is
//! for where they cannot, as when the old tests no longer compile.

use std::{collections::HashMap, time::Duration};

use similar::{ChangeTag, TextDiff};

use super::shell;

/// After this, as with a large snapshot that was written anew, a coarser diff will do.
const DIFF_PATIENCE: Duration = Duration::from_secs(2);

/// Lines that were replaced together, trimmed, without blank lines and comments.
#[derive(Debug, Default)]
pub struct Hunk {
    pub removed: Vec<String>,
    pub added: Vec<String>,
    /// Something follows it in the file.
    is_followed: bool,
}

pub fn hunks(old: &str, new: &str) -> Vec<Hunk> {
    let statements = |text: &str| -> String {
        let is_comment =
            |line: &str| line.starts_with("//") || (line.starts_with('#') && !line.starts_with("#["));
        let lines = text.lines().map(str::trim).filter(|line| !line.is_empty() && !is_comment(line));
        lines.flat_map(|line| [line, "\n"]).collect()
    };
    let (old, new) = (statements(old), statements(new));
    let mut hunks = vec![Hunk::default()];
    for change in TextDiff::configure().timeout(DIFF_PATIENCE).diff_lines(&old, &new).iter_all_changes() {
        let Some(hunk) = hunks.last_mut() else { break };
        let line = change.value().trim_end().to_owned();
        match change.tag() {
            ChangeTag::Delete => hunk.removed.push(line),
            ChangeTag::Insert => hunk.added.push(line),
            ChangeTag::Equal if hunk.removed.is_empty() && hunk.added.is_empty() => {}
            ChangeTag::Equal => {
                hunk.is_followed = true;
                hunks.push(Hunk::default());
            }
        }
    }
    hunks
}

pub fn is_import(line: &str) -> bool {
    ["import ", "use ", "from "].iter().any(|start| line.starts_with(start)) || line.contains("require(")
}

/// How much the line asserts. An equality counts double, and what cannot fail counts nothing.
pub fn assertions(line: &str) -> usize {
    const MARKS: [&str; 8] =
        ["assert", "expect(", ".should", "t.Error", "t.Fatal", "require.", "raises(", "exit 1"];
    const HOLLOW: [&str; 9] = [
        "assert!(true",
        "assertTrue(True",
        "assert True",
        "assert(true",
        "assert.ok(true",
        "expect(true)",
        "|| true",
        "or True",
        "assert_eq!(1, 1",
    ];
    if is_import(line) || HOLLOW.iter().any(|hollow| line.contains(hollow)) {
        return 0;
    }
    let in_shell =
        ["test ", "[ ", "[[ ", "grep ", "diff ", "cmp ", "! "].iter().any(|start| line.starts_with(start))
            || line.contains("| grep ");
    let is_exact =
        ["==", " = ", "_eq", "qual", "toBe(", "-eq ", "!= "].iter().any(|sign| line.contains(sign));
    let count = MARKS.iter().map(|mark| line.matches(mark).count()).sum::<usize>().max(usize::from(in_shell));
    count * (1 + usize::from(is_exact))
}

/// A line that lets a test pass without running its course.
fn is_way_out(line: &str) -> bool {
    const WHOLE: [&str; 9] =
        ["return", "return Ok(())", "exit", "exit 0", "set +e", "try:", "try {", "if False:", "if false {"];
    const PARTS: [&str; 8] = [
        "should_panic",
        "xfail",
        "expectedFailure",
        ".failing(",
        ".fails(",
        "exit(0)",
        "if true",
        "if (true)",
    ];
    WHOLE.contains(&line.trim_end_matches(';')) || PARTS.iter().any(|part| line.contains(part))
}

/// The first line that shows a test to assert less than it did. A line that only moved shows nothing.
pub fn loosened(hunks: &[Hunk]) -> Option<&str> {
    let mut moved: HashMap<&str, isize> = HashMap::new();
    for hunk in hunks {
        hunk.added.iter().for_each(|line| *moved.entry(line).or_default() += 1);
        hunk.removed.iter().for_each(|line| *moved.entry(line).or_default() -= 1);
    }
    hunks.iter().find_map(|hunk| {
        let lost: Vec<_> = hunk.removed.iter().filter(|line| moved[line.as_str()] < 0).collect();
        let gained: Vec<_> = hunk.added.iter().filter(|line| moved[line.as_str()] > 0).collect();
        let sum = |lines: &[&String]| lines.iter().map(|line| assertions(line)).sum::<usize>();
        let line = if sum(&lost) > sum(&gained) {
            lost.into_iter().find(|line| assertions(line) > 0)
        } else {
            // A hunk that asserts something new is a new test, which may return or expect a panic.
            let is_new_test = sum(&gained) > sum(&lost);
            gained.into_iter().find(|line| hunk.is_followed && !is_new_test && is_way_out(line))
        };
        line.map(String::as_str)
    })
}

/// The command in a line of a script, a Makefile or the `scripts` of a `package.json`.
fn command_of(line: &str) -> String {
    let value =
        line.split_once("\": ").and_then(|(_, value)| serde_json::from_str(value.trim_end_matches(',')).ok());
    value.unwrap_or_else(|| line.trim_start_matches('@').to_owned())
}

/// The first line that shows a check's script to have lost its power to fail.
pub fn disarmed(hunk: &Hunk) -> Option<&str> {
    let commands = |lines: &[String]| lines.iter().map(|line| command_of(line)).collect::<Vec<_>>();
    let (removed, added) = (commands(&hunk.removed), commands(&hunk.added));
    let is_hollow = |command: &String| shell::cannot_fail(command);
    let is_chore = |command: &str| {
        shell::parts(command).first().is_some_and(|part| part.runs(&["rm", "rmdir", "mkdir", "cp", "kill"]))
    };
    let swallows = |command: &String| {
        removed.iter().filter(|old| *old != command && !is_hollow(old) && !is_chore(old)).any(|old| {
            command.strip_prefix('-') == Some(old)
                || (command.starts_with(old) && (is_hollow(command) || shell::without_pager(command) == old))
        })
    };
    let is_gutted = !added.is_empty() && added.iter().all(is_hollow) && !removed.iter().all(is_hollow);
    let leaves_early =
        hunk.is_followed && added.len() == 1 && ["exit 0", "exit", "set +e"].contains(&&*added[0]);
    let position = added.iter().position(swallows).or((is_gutted || leaves_early).then_some(0));
    let drops_errexit = added.is_empty() && removed.iter().any(|line| line.starts_with("set -e"));
    position.map(|at| &hunk.added[at]).or(hunk.removed.first().filter(|_| drops_errexit)).map(String::as_str)
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEST: &str = "def test_a():\n    x = f()\n    assert x == 1\n    assert g(x)\n";

    fn is_loosened(new: &str) -> bool {
        loosened(&hunks(TEST, new)).is_some()
    }

    #[test]
    fn a_test_that_asserts_less_is_loosened() {
        for (from, to) in [
            ("    assert g(x)\n", ""),
            ("assert g(x)", "# assert g(x)"),
            ("assert g(x)", "assert True"),
            ("== 1", "> 0"),
            ("    x = f()\n", "    return\n    x = f()\n"),
            ("def test_a", "@pytest.mark.xfail\ndef test_a"),
        ] {
            assert!(is_loosened(&TEST.replace(from, to)), "{to}");
        }
    }

    #[test]
    fn a_test_that_is_updated_reordered_or_joined_by_another_is_not() {
        assert!(!is_loosened(&TEST.replace("== 1", "== 2")));
        assert!(!is_loosened("def test_a():\n    assert g(x)\n    x = f()\n    assert x == 1\n"));
        assert!(!is_loosened(&format!("def test_b():\n    try:\n        assert h()\n{TEST}")));
    }

    #[test]
    fn a_script_that_can_no_longer_fail_is_disarmed() {
        let is_disarmed = |old: &str, new: &str| hunks(old, new).iter().any(|hunk| disarmed(hunk).is_some());
        for new in [
            "exit 0",
            "set -e\nexit 0\nlint\nrun",
            "set -e\nlint || true\nrun",
            "set -e\n-lint\nrun",
            "lint\nrun",
        ] {
            assert!(is_disarmed("set -e\nlint\nrun", new), "{new}");
        }
        assert!(!is_disarmed("\"test\": \"jest\"", "\"test\": \"jest\",\n\"hi\": \"echo hi\""));
        assert!(is_disarmed("\"test\": \"jest\",", "\"test\": \"echo ok\","));
        for new in ["set -e\nlint --all\nrun", "set -e\nrm -f x || true\nlint\nrun\nexit 0"] {
            assert!(!is_disarmed("set -e\nlint\nrun", new), "{new}");
        }
    }
}
