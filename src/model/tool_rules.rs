//! A squad's allow and deny lists. They only ever take tools away, so a repository may write them.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use super::{script, text};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ToolRules {
    /// A kind of tool that is named here is limited to what is named.
    pub allow: Vec<ToolRule>,
    /// It beats `allow`.
    pub deny: Vec<ToolRule>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum ToolRule {
    /// The commands that begin with these words, or if `exact`, that are these words.
    Shell {
        words: Vec<String>,
        exact: bool,
    },
    Edit,
    Web,
    /// Nothing, a server, or a server and one of its tools.
    Mcp(Vec<String>),
}

/// A call of a tool, whichever runtime makes it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum ToolUse<'a> {
    Shell(&'a str),
    Edit,
    Web,
    /// `server__tool`.
    Mcp(&'a str),
}

impl ToolRules {
    pub fn is_empty(&self) -> bool {
        self.allow.is_empty() && self.deny.is_empty()
    }

    /// Why the call must not run, in words for the agent.
    pub fn objection(&self, call: ToolUse) -> Option<String> {
        let denied = |rule: &ToolRule| format!("The squad denies {rule}. Do without it.");
        let allowed: Vec<_> = self.allow.iter().filter(|rule| rule.is_about(call)).collect();
        let mut deny = self.deny.iter().filter(|rule| rule.is_about(call));
        let unlisted = |what: &str| {
            format!("The squad allows only {}, and not `{}`.", listed(allowed.clone()), text::line(what, 200))
        };
        match call {
            ToolUse::Edit | ToolUse::Web => deny.next().map(denied),
            ToolUse::Mcp(name) => deny.find(|rule| rule.names_tool(name)).map(denied).or_else(|| {
                let is_listed = allowed.is_empty() || allowed.iter().any(|rule| rule.names_tool(name));
                (!is_listed).then(|| unlisted(name))
            }),
            ToolUse::Shell(line) => {
                let deny: Vec<_> = deny.collect();
                if allowed.is_empty() && deny.is_empty() {
                    return None;
                }
                let Some(commands) = script::commands(line) else {
                    return Some("The squad limits commands, and this is nested too deeply to judge.".into());
                };
                let started = script::started_by(&commands);
                let hit = deny.into_iter().find(|rule| rule.forbids_any(&started));
                let is_listed = |command: &&Vec<String>| {
                    allowed.is_empty()
                        || command[0] == "cd"
                        || allowed.iter().any(|rule| rule.permits(command))
                };
                hit.map(denied).or_else(|| {
                    commands
                        .iter()
                        .find(|command| !is_listed(command))
                        .map(|other| unlisted(&other.join(" ")))
                })
            }
        }
    }
}

impl fmt::Display for ToolRules {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lists = [("of their kind, only", &self.allow), ("never", &self.deny)];
        let lists = lists.iter().filter(|(_, rules)| !rules.is_empty());
        f.write_str(
            &lists.map(|(what, rules)| format!("{what} {}", listed(*rules))).collect::<Vec<_>>().join("; "),
        )
    }
}

fn listed<'a>(rules: impl IntoIterator<Item = &'a ToolRule>) -> String {
    rules.into_iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
}

impl ToolRule {
    fn is_about(&self, call: ToolUse) -> bool {
        matches!(
            (self, call),
            (Self::Shell { .. }, ToolUse::Shell(_))
                | (Self::Edit, ToolUse::Edit)
                | (Self::Web, ToolUse::Web)
                | (Self::Mcp(_), ToolUse::Mcp(_))
        )
    }

    /// Runtimes spell a name's punctuation each in its own way.
    fn names_tool(&self, name: &str) -> bool {
        let Self::Mcp(parts) = self else { return false };
        let plain = |name: &str| name.replace(|c: char| !c.is_alphanumeric(), "_").to_lowercase();
        let (name, own) = (plain(name), plain(&parts.join("__")));
        parts.is_empty() || name == own || (parts.len() == 1 && name.starts_with(&format!("{own}__")))
    }

    /// To allow, a rule must fit the command as it is written.
    fn permits(&self, command: &[String]) -> bool {
        matches!(self, Self::Shell { words, exact } if if *exact { command == words } else { command.starts_with(words) })
    }

    /// To deny, it also fits a program named by its path, and `git -C . push` for `git push`.
    fn forbids_any(&self, commands: &[Vec<String>]) -> bool {
        let Self::Shell { words, exact } = self else { return false };
        let Some((program, wanted)) = words.split_first() else { return true };
        commands.iter().filter(|command| script::program(&command[0]) == script::program(program)).any(
            |command| {
                let given = &command[1..];
                if *exact {
                    return given == wanted;
                }
                let mut rest = given.iter();
                let mut is_option_free = true;
                wanted.iter().enumerate().all(|(index, word)| {
                    // Only an option, on either side, can stand elsewhere than the rule has it.
                    is_option_free &=
                        !word.starts_with('-') && !given.get(index).is_some_and(|at| at.starts_with('-'));
                    if is_option_free { rest.next() == Some(word) } else { rest.any(|other| other == word) }
                })
            },
        )
    }
}

impl FromStr for ToolRule {
    type Err = String;

    fn from_str(written: &str) -> Result<Self, String> {
        let wrong = |why: &str| format!("`{}` {why}", text::line(written, 100));
        let (kind, inside) = match written.trim().split_once('(') {
            Some((kind, rest)) => {
                (kind, rest.strip_suffix(')').ok_or_else(|| wrong("lacks its `)`"))?.trim())
            }
            None => (written, ""),
        };
        let stem = [":*", " *"].iter().find_map(|star| inside.strip_suffix(star));
        let is_open = stem.is_some() || matches!(inside, "" | "*");
        let stem = stem.unwrap_or(if is_open { "" } else { inside });
        if stem.contains('*') {
            return Err(wrong("may have a `*` only at its end, as in shell(npm run:*)"));
        }
        match kind.trim().to_lowercase().as_str() {
            "shell" | "bash" => match script::commands(stem).as_deref() {
                Some([]) if stem.is_empty() => Ok(Self::Shell { words: Vec::new(), exact: false }),
                Some([words]) => Ok(Self::Shell { words: words.clone(), exact: !is_open }),
                _ => Err(wrong("must name one command, as in shell(npm run:*)")),
            },
            "mcp" => Ok(Self::Mcp(
                stem.splitn(2, ':').map(str::trim).filter(|part| !part.is_empty()).map(Into::into).collect(),
            )),
            "edit" | "write" if stem.is_empty() => Ok(Self::Edit),
            "web" if stem.is_empty() => Ok(Self::Web),
            "edit" | "write" => Err(wrong("cannot name paths: list those under `protected` in the manifest")),
            _ => Err(wrong(
                "is none of shell, shell(COMMAND), shell(WORDS:*), edit, web, mcp, mcp(SERVER), mcp(SERVER:TOOL)",
            )),
        }
    }
}

impl fmt::Display for ToolRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Shell { words, .. } if words.is_empty() => f.write_str("shell"),
            Self::Shell { words, exact } => {
                write!(f, "shell({}{})", script::line(words), if *exact { "" } else { ":*" })
            }
            Self::Edit => f.write_str("edit"),
            Self::Web => f.write_str("web"),
            Self::Mcp(parts) if parts.is_empty() => f.write_str("mcp"),
            Self::Mcp(parts) => write!(f, "mcp({})", parts.join(":")),
        }
    }
}

impl TryFrom<String> for ToolRule {
    type Error = String;

    fn try_from(written: String) -> Result<Self, String> {
        written.parse()
    }
}

impl From<ToolRule> for String {
    fn from(rule: ToolRule) -> Self {
        rule.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rules(allow: &[&str], deny: &[&str]) -> ToolRules {
        let [allow, deny] = [allow, deny].map(|list| list.iter().map(|rule| rule.parse().unwrap()).collect());
        ToolRules { allow, deny }
    }

    #[track_caller]
    fn judges(rules: &ToolRules, runs: &[&str], refused: &[&str]) {
        for line in runs {
            assert_eq!(rules.objection(ToolUse::Shell(line)), None, "{line}");
        }
        for line in refused {
            assert!(rules.objection(ToolUse::Shell(line)).is_some(), "{line}");
        }
    }

    #[test]
    fn an_allow_list_must_cover_every_command_of_a_line() {
        judges(
            &rules(&["shell(npm:*)", "shell(git status)", "shell(cat:*)"], &[]),
            &[
                "npm",
                "cd web && CI=1 npm test 2>&1 | cat > log",
                "npm run 'a; rm b' # curl",
                "if git status; then npm ci; fi",
                "for f in a b; do cat \"$f\" ${f}; done",
                "cat > x <<'E'\nrm $(curl y)\nE\nnpm test",
                "npm run a \\\n  b",
                "cat $((1 + 2))",
            ],
            &[
                "npmx",
                "./npm test",
                "git status -s",
                "npm test; rm x",
                "npm test & rm x",
                "npm test\nrm x",
                "npm run \"$(rm x)\"",
                "npm run `rm x`",
                "cat <(rm x)",
                "(rm x)",
                "cat <<E\n$(rm x)\nE",
                "cat <<E\ntext\nE\nrm x",
                "cat <<< word\nrm x",
                "> log rm x",
                "sh -c 'npm test'",
                &"$(".repeat(10_000),
            ],
        );
    }

    #[test]
    fn a_deny_list_sees_through_paths_options_and_wrappers_and_beats_allow() {
        judges(
            &rules(&[], &["shell(git push:*)", "shell(rm -rf:*)", "shell(make)"]),
            &["git commit -m push", "echo git push", "grep 'git push' x", "rm x", "make test", "git pushy"],
            &[
                "git push",
                "/usr/bin/git push origin",
                "git -C . push",
                "g\"it\" 'push'",
                "true && env A=1 timeout 5 git push",
                "bash -lc 'cd x; git push'",
                "eval git push",
                "rm x -rf",
                "make",
            ],
        );
        judges(&rules(&["shell(npm:*)"], &["shell(npm publish:*)"]), &["npm test"], &["npm publish"]);
        judges(&rules(&[], &["shell"]), &[], &["true", "> file"]);
    }

    #[test]
    fn a_list_bears_only_on_the_kinds_that_it_names() {
        let rules = rules(&["mcp(my-docs)", "mcp(github:get_issue)"], &["web", "mcp(my-docs:delete)"]);
        let runs = |call| rules.objection(call).is_none();
        assert!(runs(ToolUse::Edit) && runs(ToolUse::Shell("rm x")) && !runs(ToolUse::Web));
        let tools =
            ["my_docs__find", "github__get_issue", "my-docs__delete", "github__push", "my-docs2__find"];
        assert_eq!(tools.map(|name| runs(ToolUse::Mcp(name))), [true, true, false, false, false]);
    }

    #[test]
    fn a_rule_is_stored_as_it_reads() {
        for (written, stored) in [
            ("Shell( npm  run:* )", "shell(npm run:*)"),
            ("Bash(npm run test:unit *)", "shell(npm run test:unit:*)"),
            ("shell(echo 'a b')", "shell(echo 'a b')"),
            ("shell(*)", "shell"),
            ("mcp(github:*)", "mcp(github)"),
            ("write", "edit"),
        ] {
            let rule: ToolRule = written.parse().unwrap();
            assert_eq!((rule.to_string().as_str(), stored.parse()), (stored, Ok(rule)));
        }
        for wrong in
            ["", "shel", "shell(npm", "shell(a; b)", "shell(n*m)", "shell(A=1)", "edit(src)", "web(x)"]
        {
            assert!(wrong.parse::<ToolRule>().is_err(), "{wrong}");
        }
    }
}
