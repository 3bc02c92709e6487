//! Reads a shell command for what it will do to the checkout. It catches an agent that simply tries, not one
//! that hides: whatever it does not understand is opaque, and is judged by comparing the tree.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use globset::GlobBuilder;

use crate::model::script::{self, Simple};

const READERS: [&str; 36] = [
    ":", "[", "basename", "cat", "cmp", "cut", "date", "diff", "dirname", "du", "echo", "false", "file",
    "grep", "head", "jq", "ls", "mkdir", "nl", "od", "printf", "pwd", "readlink", "realpath", "rg", "sleep",
    "stat", "tail", "test", "tr", "tree", "true", "uniq", "wc", "which", "whoami",
];
/// Programs that only start the one that follows.
const PREFIXES: [&str; 7] = ["command", "env", "exec", "nice", "sudo", "timeout", "xargs"];
const GIT_READERS: [&str; 11] = [
    "blame",
    "branch",
    "cat-file",
    "diff",
    "grep",
    "log",
    "ls-files",
    "ls-tree",
    "rev-parse",
    "show",
    "status",
];
/// These throw away, or take from their authors, the uncommitted lines of the whole checkout.
const GIT_WIPERS: [&str; 16] = [
    "am",
    "bisect",
    "checkout",
    "checkout-index",
    "cherry-pick",
    "clean",
    "commit",
    "merge",
    "pull",
    "read-tree",
    "rebase",
    "reset",
    "restore",
    "revert",
    "stash",
    "switch",
];

/// A package manager that is given one of these verbs changes one of these files.
const PACKAGE_VERBS: [&str; 6] = ["add", "get", "install", "remove", "tidy", "uninstall"];
const PACKAGE_FILES: [&str; 5] = ["Cargo.toml", "Gemfile", "go.mod", "package.json", "pyproject.toml"];
const MENTION_LIMIT: usize = 500;

#[derive(Debug, Default, PartialEq)]
pub struct Effects {
    /// Git commands that would wipe work, each with the folder that it runs in.
    pub wipes: Vec<(String, PathBuf)>,
    /// Paths and patterns that it changes.
    pub writes: Vec<PathBuf>,
    /// Those of them that it replaces or removes whole.
    pub replaces: Vec<PathBuf>,
    pub opaque: bool,
    /// It is there to change files, and does not say which.
    pub rewrites: bool,
    /// All that reads like a file's name in an opaque command, the text of its scripts included.
    pub mentions: BTreeSet<String>,
}

/// Whether a path is the target, lies below it, or fits it as a pattern.
pub fn covers(target: &str, path: &str) -> bool {
    let fits = || {
        let glob =
            GlobBuilder::new(target).literal_separator(true).build().map(|glob| glob.compile_matcher());
        glob.is_ok_and(|glob| Path::new(path).ancestors().any(|part| glob.is_match(part)))
    };
    Path::new(path).starts_with(target) || (target.contains(['*', '?', '[', '{']) && fits())
}

pub fn effects(script: &str, cwd: &Path) -> Effects {
    let (mut effects, mut cwd) = (Effects::default(), cwd.to_owned());
    effects.read(script, &mut cwd);
    if effects.opaque {
        let words = script.split(|c: char| !c.is_alphanumeric() && !"._-".contains(c));
        let packages = words.clone().any(|word| PACKAGE_VERBS.contains(&word)).then_some(PACKAGE_FILES);
        let names = words.filter(|word| word.contains('.') && word.len() <= 255).take(MENTION_LIMIT);
        effects.mentions = names.chain(packages.into_iter().flatten()).map(str::to_owned).collect();
    }
    effects
}

fn is_rewriter(words: &[&str]) -> bool {
    let has = |any: &[&str]| words.iter().any(|word| any.contains(word));
    has(&["--fix", "--write", "patch", "rm", "mv", "cp", "-delete"])
        || (has(&["git"]) && has(&["apply"]))
        || (has(&["sed", "perl"]) && has(&["-i", "-pi", "--in-place"]))
}

impl Effects {
    fn read(&mut self, script: &str, cwd: &mut PathBuf) {
        let commands = script::with_outputs(script);
        self.opaque |= commands.is_none();
        for Simple { words, outputs } in commands.unwrap_or_default() {
            outputs.iter().for_each(|(file, appends)| self.write(cwd, file, !appends));
            let is_prefix = |word: &&str| {
                PREFIXES.contains(word)
                    || word.contains('=')
                    || word.starts_with(|c: char| c == '-' || c.is_ascii_digit())
            };
            let words: Vec<&str> = words.iter().map(String::as_str).skip_while(is_prefix).collect();
            if let Some((program, args)) = words.split_first() {
                let was_opaque = std::mem::take(&mut self.opaque);
                self.run(script::program(program), args, cwd);
                self.rewrites |= self.opaque && is_rewriter(&words);
                self.opaque |= was_opaque;
            }
        }
    }

    fn run(&mut self, program: &str, args: &[&str], cwd: &mut PathBuf) {
        let has_flag = |letter| {
            args.iter().any(|arg| arg.starts_with('-') && !arg.starts_with("--") && arg.contains(letter))
        };
        let operands: Vec<&str> = args.iter().copied().filter(|arg| !arg.starts_with('-')).collect();
        match (program, &operands[..]) {
            ("cd", [folder]) => *cwd = resolve(cwd, folder),
            ("git", _) => self.git(args, cwd),
            ("sh" | "bash" | "zsh", [script, ..]) if has_flag('c') => self.read(script, &mut cwd.clone()),
            ("sort", _) => self.opaque |= has_flag('o'),
            ("find", _) => {
                self.opaque |= args.iter().any(|arg| *arg == "-delete" || arg.starts_with("-exec"))
            }
            ("sed", _) if !has_flag('i') && !args.iter().any(|arg| arg.starts_with("--in-place")) => {}
            ("sed" | "chmod", [_, files @ ..]) | ("touch", files) if !files.is_empty() => {
                files.iter().for_each(|file| self.write(cwd, file, false));
            }
            ("tee", files) => files.iter().for_each(|file| self.write(cwd, file, !has_flag('a'))),
            ("rm" | "unlink" | "truncate", files @ [_, ..]) => {
                files.iter().for_each(|file| self.write(cwd, file, true))
            }
            ("mv" | "cp" | "ln", [sources @ .., to]) if !sources.is_empty() && !has_flag('t') => {
                for source in sources {
                    let name = source.trim_end_matches('/').rsplit('/').next().unwrap_or(source);
                    self.write(
                        cwd,
                        &if cwd.join(to).is_dir() { format!("{to}/{name}") } else { (*to).into() },
                        true,
                    );
                    if program == "mv" {
                        self.write(cwd, source, true);
                    }
                }
            }
            _ => self.opaque |= !READERS.contains(&program),
        }
    }

    fn git(&mut self, mut args: &[&str], cwd: &Path) {
        let mut folder = cwd.to_owned();
        loop {
            args = match args {
                ["-C", to, rest @ ..] => {
                    folder = resolve(&folder, to);
                    rest
                }
                ["-c", _, rest @ ..] => rest,
                [option, rest @ ..] if option.starts_with('-') => rest,
                _ => break,
            };
        }
        let is_dry = |arg: &&str| {
            *arg == "--dry-run" || (arg.starts_with('-') && !arg.starts_with("--") && arg.contains('n'))
        };
        match args {
            [] | ["stash", "list" | "show", ..] => {}
            ["clean", rest @ ..] if rest.iter().any(is_dry) => {}
            [verb, ..] if GIT_WIPERS.contains(verb) => {
                self.wipes.push((format!("git {verb}"), folder));
                self.opaque = true;
            }
            [verb @ ("rm" | "mv"), rest @ ..] => self.run(verb, rest, &mut folder),
            [verb, ..] => self.opaque |= !GIT_READERS.contains(verb),
        }
    }

    fn write(&mut self, cwd: &Path, file: &str, replaces: bool) {
        let path = cwd.join(file);
        if path.to_string_lossy().contains('$') || file.starts_with('~') || file.is_empty() {
            self.opaque = true;
        } else {
            self.replaces.extend(replaces.then(|| path.clone()));
            self.writes.push(path);
        }
    }
}

fn resolve(cwd: &Path, folder: &str) -> PathBuf {
    let below_home = ["~", "$HOME"].iter().find_map(|home| Path::new(folder).strip_prefix(home).ok());
    below_home.and_then(|rest| Some(std::env::home_dir()?.join(rest))).unwrap_or_else(|| cwd.join(folder))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(script: &str) -> Effects {
        effects(script, Path::new("/r"))
    }

    #[test]
    fn a_wipe_is_found_wherever_it_runs_and_not_where_it_is_only_text() {
        for script in [
            "git stash",
            "make && git -c a=b --no-pager reset --hard",
            "X=1 env /usr/bin/git checkout -- a",
            "echo $(git restore .)",
            "echo \"$(git stash)\"",
            "while git pull; do :; done",
            "bash -lc 'cd src; git clean -fd'",
            "if true; then timeout 5 git switch x; fi",
        ] {
            assert_eq!(of(script).wipes.len(), 1, "{script}");
        }
        for script in
            ["git stash list", "git clean -nd", "echo 'git stash' # git reset", "cat <<'E'\ngit stash\nE\nls"]
        {
            assert_eq!(of(script), Effects::default(), "{script}");
        }
        assert_eq!(of("cd a && git -C ../b stash").wipes[0].1, Path::new("/r/a/../b"));
    }

    #[test]
    fn what_a_command_writes_is_known_or_else_it_is_opaque() {
        let effects = of("echo a >> log 2>&1; cat x > 'a b'; sed -i s/a/b/ c; git mv d e");
        assert_eq!(effects.writes, ["/r/log", "/r/a b", "/r/c", "/r/e", "/r/d"].map(Path::new));
        assert_eq!(
            (effects.replaces, effects.opaque),
            (["/r/a b", "/r/e", "/r/d"].map(PathBuf::from).into(), false)
        );
        assert!(["make", "rm $X", "ls | xargs rm", "find . -delete"].iter().all(|script| of(script).opaque));
        assert!(of("grep -l a | xargs sed -i s/a/b/").rewrites && !of("sed -i s/a/b/ c && make").rewrites);
        assert!(of("python - <<E\nopen('src/a.py', 'w')\nE").mentions.contains("a.py"));
        assert!(of("cargo add serde").mentions.contains("Cargo.toml") && of("make").mentions.is_empty());
        assert!(covers("src", "src/a") && covers("s*", "src/a") && covers("", "a") && !covers("src", "src2"));
    }
}
