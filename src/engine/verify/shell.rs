//! Reads a shell command just far enough to see its top-level parts.

/// One command of a list or a pipeline.
#[derive(Debug)]
pub struct Part<'a> {
    /// The operator before it: `&&`, `||`, `|`, `;` or `&`. The first part has none.
    pub after: &'static str,
    /// Where that operator starts in the whole command.
    pub start: usize,
    pub text: &'a str,
}

impl Part<'_> {
    /// Its words from the program's name on, without quotes.
    pub fn words(&self) -> Vec<String> {
        let mut words = shlex::split(self.text).unwrap_or_default();
        let is_prefix = |word: &&String| {
            ["!", "env", "exec", "time", "if", "then", "else", "do"].contains(&word.as_str())
                || word.split_once('=').is_some_and(|(name, _)| !name.contains(['/', '-', ' ']))
        };
        words.drain(..words.iter().take_while(is_prefix).count());
        words
    }

    pub fn runs(&self, programs: &[&str]) -> bool {
        self.words().first().is_some_and(|word| programs.contains(&file_name(word)))
    }
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub fn parts(command: &str) -> Vec<Part<'_>> {
    let bytes = command.as_bytes();
    let mut parts = Vec::new();
    let (mut after, mut start, mut from) = ("", 0, 0);
    let (mut quote, mut depth, mut at) = (None, 0_usize, 0);
    while at < bytes.len() {
        let previous = at.checked_sub(1).map_or(b' ', |before| bytes[before]);
        let mut operator = "";
        match (quote, bytes[at]) {
            (Some(open), byte) if byte == open => quote = None,
            (Some(b'\''), _) => {}
            (_, b'\\') => at += 1,
            (Some(_), _) => {}
            (None, open @ (b'\'' | b'"' | b'`')) => quote = Some(open),
            (None, b'#') if previous.is_ascii_whitespace() => {
                at += bytes[at..].iter().take_while(|byte| **byte != b'\n').count() - 1;
            }
            // A here-document runs to the end, as far as this reader cares.
            (None, b'<') if previous == b'<' => break,
            (None, b'(' | b'{') => depth += 1,
            (None, b')' | b'}') => depth = depth.saturating_sub(1),
            (None, b'&' | b'|') if matches!(previous, b'>' | b'<') => {}
            (None, b'\n') if depth == 0 => operator = ";",
            (None, _) if depth == 0 => {
                let is_here = |operator: &&str| bytes[at..].starts_with(operator.as_bytes());
                operator = ["&&", "||", "|", ";", "&"].into_iter().find(is_here).unwrap_or_default();
            }
            _ => {}
        }
        if !operator.is_empty() {
            let text = command[from..at].trim();
            if !text.is_empty() && !text.starts_with('#') {
                parts.push(Part { after, start, text });
                (after, start) = (operator, at);
            }
            from = at + operator.len();
        }
        at += operator.len().max(1);
    }
    let text = command[from..].trim();
    if !text.is_empty() && !text.starts_with('#') {
        parts.push(Part { after, start, text });
    }
    parts
}

/// The command without a last `| tail` or `>/dev/null`, which would hide how it ended or that it ran no test.
pub fn without_pager(command: &str) -> &str {
    let command = command.trim_end();
    let silenced = command.trim_end_matches(" 2>&1").strip_suffix("/dev/null").map(str::trim_end);
    let heard = silenced.and_then(|rest| rest.strip_suffix(" >").or(rest.strip_suffix(" 2>")));
    if let Some(heard) = heard.filter(|heard| heard.contains("test") && parts(heard).len() == 1) {
        return without_pager(heard);
    }
    match parts(command).last() {
        Some(last) if last.after == "|" && last.runs(&["cat", "tee", "tail", "head"]) => {
            without_pager(command[..last.start].trim_end())
        }
        _ => command,
    }
}

/// Whether it exits 0 whatever happens, as `true`, `x || true` and `x; echo done` do.
pub fn cannot_fail(command: &str) -> bool {
    let parts = parts(command);
    let always_passes = |part: &Part| {
        part.runs(&["true", ":", "echo", "printf", "sleep"]) && !part.text.starts_with('!')
            || part.words() == ["exit", "0"]
    };
    let mut passes = false;
    for part in &parts {
        let can_leave = part.text.contains("exit") && !always_passes(part)
            || part.runs(&["set", "exec", ".", "source"])
            || part.text.starts_with("exec ");
        if can_leave {
            return false;
        }
        passes = match part.after {
            "&&" => passes && always_passes(part),
            "||" => passes || always_passes(part),
            _ => always_passes(part),
        };
    }
    passes
}

/// Whether it asks git about the commit, which differs from the base whatever the change is.
pub fn reads_history(command: &str) -> bool {
    const HISTORY: [&str; 7] = ["log", "diff", "diff-tree", "rev-list", "describe", "merge-base", "reflog"];
    let words: Vec<_> = command.split(|c: char| c.is_whitespace() || "()`\"';|&".contains(c)).collect();
    let has_own_repository = words.iter().any(|word| ["init", "clone", "-C", "--no-index"].contains(word));
    let parts = parts(command);
    let asks = |text: &str| HISTORY.iter().any(|verb| text.contains(&format!("$(git {verb} ")));
    let is_history = |part: &Part| {
        let words = part.words();
        let verb = words.iter().skip(1).find(|word| !word.starts_with('-')).map_or("", String::as_str);
        // `git diff --exit-code`, with no revision, shows that a generator changed nothing.
        let has_revision =
            ["HEAD~", "HEAD^", "..", "main", "master"].iter().any(|name| part.text.contains(name));
        part.runs(&["git"]) && HISTORY.contains(&verb) && (verb != "diff" || has_revision)
    };
    !has_own_repository
        && (parts.iter().any(is_history) || asks(command) || command.contains("git rev-parse HEAD"))
}

/// The files that it only asks to exist, if it asks nothing else.
pub fn only_finds(command: &str) -> Option<Vec<String>> {
    let found = |part: &Part| match &part.words().iter().map(String::as_str).collect::<Vec<_>>()[..] {
        _ if part.text.starts_with('!') => None,
        ["test", "-f" | "-e" | "-s" | "-r", file]
        | ["[", "-f" | "-e" | "-s" | "-r", file, "]"]
        | ["ls" | "cat" | "stat", file] => Some(file.trim_start_matches("./").to_owned()),
        _ => None,
    };
    parts(command).iter().map(found).collect()
}

/// Whether it searches inside this file.
pub fn searches(command: &str, file: &str) -> bool {
    parts(command).iter().any(|part| {
        let words = part.words();
        let arguments = words.iter().skip_while(|word| !["grep", "rg"].contains(&word.as_str()));
        // The first two are the program and its pattern.
        arguments.filter(|word| !word.starts_with('-')).skip(2).any(|word| word == file)
    })
}

/// Every word that could be a path, whatever it is quoted or nested in.
pub fn mentions(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !c.is_alphanumeric() && !"/._-+".contains(c));
    words.map(|word| word.trim_start_matches("./").trim_start_matches('/')).filter(|word| !word.is_empty())
}

pub fn mentions_any(text: &str, words: &[&str]) -> bool {
    mentions(text).any(|word| words.contains(&word))
}

/// The command with the flags that make its runner go on after a failure, name each test and trust no cache.
pub fn thorough(command: &str) -> String {
    let mut whole = command.to_owned();
    for part in parts(command).iter().rev() {
        let words = part.words();
        let has = |flags: &[&str]| words.iter().any(|word| flags.iter().any(|flag| word.starts_with(flag)));
        let (runner, flags) =
            if part.runs(&["cargo"]) && !has(&["--no-fail-fast", "--fail-fast", "--max-fail", "--no-run"]) {
                (["cargo test", "cargo nextest run"], " --no-fail-fast")
            } else if part.runs(&["go"]) && !has(&["-C"]) {
                (["go test", "go test"], " -v -count=1")
            } else if words.iter().any(|word| word == "unittest") && !has(&["-v", "-q"]) {
                (["-m unittest discover", "-m unittest"], " -v")
            } else {
                continue;
            };
        let end_of = |name: &&str| {
            let end = part.text.find(*name)? + name.len();
            part.text[end..].chars().next().is_none_or(char::is_whitespace).then_some(end)
        };
        if let (Some(end), Some(offset)) =
            (runner.iter().find_map(end_of), command[part.start..].find(part.text))
        {
            whole.insert_str(part.start + offset + end, flags);
        }
    }
    whole
}

/// Whether a failing test keeps later parts of the command from running.
pub fn stops_at_a_failure(command: &str) -> bool {
    const RUN_NO_TESTS: [&str; 14] = [
        "cd", "test", "mkdir", "rm", "cp", "eslint", "prettier", "standard", "xo", "biome", "tsc", "ruff",
        "flake8", "mypy",
    ];
    let is_test = |part: &Part| !part.runs(&RUN_NO_TESTS) && part.text.contains("test");
    // Even with `--no-bail`, pnpm silently leaves out the packages that depend on one that failed.
    let skips_dependents = |part: &Part| {
        mentions_any(part.text, &["pnpm"])
            && mentions_any(part.text, &["-r", "--recursive", "--filter", "-F"])
            && mentions_any(part.text, &["--no-bail"])
            && !mentions_any(part.text, &["--no-sort", "--parallel"])
    };
    let parts = parts(command);
    mentions_any(command, &["--bail", "-failfast", "--failfast"])
        || parts.iter().any(skips_dependents)
        || parts.array_windows().any(|[first, next]| next.after == "&&" && is_test(first))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn commands_that_cannot_fail_are_known() {
        for command in
            ["true", ":", "exit 0", "x || true", "x; true", "x\necho ok", "a && b || /bin/true # c"]
        {
            assert!(cannot_fail(command), "{command}");
        }
        let can = [
            "x && echo ok",
            "x || exit 1; true",
            "set -e; x; true",
            "echo a | grep b",
            "x 'a || true'",
            "! true",
        ];
        for command in can.into_iter().chain(["rm f || true; x", "sh <<E\nx\ntrue\nE", "x 2>&1", ""]) {
            assert!(!cannot_fail(command), "{command}");
        }
    }

    #[test]
    fn a_pager_is_left_out() {
        assert_eq!(without_pager("x 2>&1 | tee log | tail -n 5"), "x 2>&1");
        assert_eq!(without_pager("cargo test a >/dev/null 2>&1"), "cargo test a");
        assert_eq!(without_pager("x | tail -1 | grep ok"), "x | tail -1 | grep ok");
        assert_eq!(without_pager("test \"$(x | head -1)\" = a"), "test \"$(x | head -1)\" = a");
    }

    #[test]
    fn history_is_told_from_other_uses_of_git() {
        for command in
            ["git log -1 | grep fix", "! git diff --quiet HEAD~1", "[ $(git rev-list --count HEAD) = 2 ]"]
        {
            assert!(reads_history(command), "{command}");
        }
        for command in ["git grep -q a", "gen && git diff --exit-code", "grep 'git log' README.md"] {
            assert!(!reads_history(command), "{command}");
        }
    }

    #[test]
    fn runners_are_made_thorough() {
        assert_eq!(
            thorough("cd a && X=1 cargo test -q -- b; go test ./..."),
            "cd a && X=1 cargo test --no-fail-fast -q -- b; go test -v -count=1 ./..."
        );
        assert_eq!(thorough("python3 -m unittest discover -s t"), "python3 -m unittest discover -v -s t");
        for same in
            ["cargo test --no-fail-fast", "grep 'cargo test' README.md", "cargo test-all", "go test -C a"]
        {
            assert_eq!(thorough(same), same);
        }
    }

    proptest! {
        #[test]
        fn any_text_can_be_read(command in "(cargo test|é|[ \\\\'\"`#<>(){}&|;\na])*") {
            cannot_fail(without_pager(&thorough(&command)));
        }
    }
}
