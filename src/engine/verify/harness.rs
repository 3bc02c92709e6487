//! The files that decide what a check does: its scripts, and the settings of its runners and linters.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use serde_json::Value;

use super::{
    edits::is_import,
    shell::{self, file_name},
};
use crate::{config::Check, model::Result};

/// The starts of file names, in lower case.
const SETTINGS: [&str; 33] = [
    "conftest.py",
    "pytest.ini",
    ".pytest.ini",
    "pytest.toml",
    "tox.ini",
    "noxfile.py",
    // These would take the runner's place, or run before it.
    "pytest.py",
    "unittest.py",
    "sitecustomize.py",
    "jest.config.",
    "jest.setup.",
    "vitest.config.",
    "vitest.setup.",
    "vitest.workspace.",
    "playwright.config.",
    ".mocharc",
    ".npmrc",
    ".eslintrc",
    ".eslintignore",
    "eslint.config.",
    ".prettierignore",
    "biome.json",
    "ruff.toml",
    ".ruff.toml",
    ".flake8",
    "mypy.ini",
    ".coveragerc",
    "clippy.toml",
    "nextest.toml",
    ".golangci.",
    ".rspec",
    "phpunit.xml",
    ".shellcheckrc",
];

const RECIPES: [(&str, &[&str]); 4] = [
    ("make", &["makefile", "gnumakefile"]),
    ("just", &["justfile", ".justfile"]),
    ("task", &["taskfile.yml", "taskfile.yaml"]),
    ("rake", &["rakefile"]),
];

pub fn is_recipe(path: &str) -> bool {
    is_recipe_of("make just task rake npm", path)
}

/// Whether a check only reads the tests, as a linter or a compiler does. An edit that satisfies it weakens nothing.
pub fn only_reads(name: &str, command: &str) -> bool {
    const READERS: [&str; 20] = [
        "lint",
        "fmt",
        "format",
        "style",
        "types",
        "typecheck",
        "build",
        "clippy",
        "mypy",
        "pyright",
        "tsc",
        "ruff",
        "flake8",
        "black",
        "eslint",
        "biome",
        "prettier",
        "vet",
        "gofmt",
        "shellcheck",
    ];
    let reads = |text: &str| shell::mentions_any(text, &READERS);
    let mut words = shell::mentions(name).chain(shell::mentions(command));
    (reads(name) || shell::parts(command).iter().all(|part| part.runs(&["cd"]) || reads(part.text)))
        && !words.any(|word| word.ends_with("test") || word == "jest")
}

/// Whether a command hands its work to this file without naming it, as `make` does to a Makefile.
pub fn is_recipe_of(command: &str, path: &str) -> bool {
    let name = file_name(path).to_lowercase();
    shell::mentions(command).any(|word| {
        RECIPES.iter().any(|(program, files)| word == *program && files.contains(&name.as_str()))
            || (name == "package.json" && ["npm", "pnpm", "yarn", "bun", "turbo"].contains(&word))
    })
}

/// A command also names the program that it tests, so only a name like these marks a script as the tester.
fn sounds_like_a_check(path: &str) -> bool {
    const WORDS: [&str; 11] = [
        "test", "tests", "runtests", "check", "checks", "lint", "verify", "ci", "validate", "smoke", "suite",
    ];
    let name = file_name(path);
    let is_script = name.rsplit_once('.').is_none_or(|(_, extension)| {
        ["sh", "bash", "py", "js", "mjs", "cjs", "ts", "rb", "pl", "mk"].contains(&extension)
    });
    is_script && path.to_lowercase().split(|c: char| !c.is_alphanumeric()).any(|word| WORDS.contains(&word))
}

/// The shell script that is all that a check runs, whatever its name, as in `test: ./all.sh`.
fn whole_script(check: &Check) -> Option<&str> {
    let (&[script] | &["sh" | "bash", script]) = &check.run.split_whitespace().collect::<Vec<_>>()[..] else {
        return None;
    };
    (sounds_like_a_check(&check.name) && script.ends_with(".sh")).then(|| script.trim_start_matches("./"))
}

/// The part of a script or a recipe that can lead to another. What it imports or publishes is the product.
fn commands_in(path: &str, text: &str) -> String {
    if path != "package.json" {
        // An import that binds no name is there to run its file.
        let runs = |line: &&str| {
            !is_import(line)
                || ["require(", "import '", "import \""].iter().any(|bare| line.starts_with(bare))
        };
        return text.lines().map(str::trim_start).filter(runs).collect::<Vec<_>>().join("\n");
    }
    package_scripts(text).into_values().collect::<Vec<_>>().join("\n")
}

fn package_scripts(package: &str) -> BTreeMap<String, String> {
    let package: Value = serde_json::from_str(package.trim_start_matches('\u{feff}')).unwrap_or_default();
    let scripts = package["scripts"].as_object().into_iter().flatten();
    scripts.filter_map(|(name, script)| Some((name.clone(), script.as_str()?.to_owned()))).collect()
}

/// Whether a failing test keeps others from running, by the command, the package's scripts that it leads to, or
/// mocha's settings. `read` gives a file of the tree.
pub fn stops_at_a_failure(command: &str, read: impl Fn(&str) -> Option<String>) -> bool {
    let package = is_recipe_of(command, "package.json").then(|| read("package.json")).flatten();
    let mut scripts = package_scripts(&package.unwrap_or_default());
    let (mut pending, mut runs_mocha) = (vec![command.to_owned()], false);
    while let Some(command) = pending.pop() {
        if shell::stops_at_a_failure(&command) {
            return true;
        }
        runs_mocha |= shell::mentions(&command).any(|word| file_name(word) == "mocha");
        pending.extend(command.split_whitespace().filter_map(|word| scripts.remove(word)));
    }
    let bails = |settings: String| settings.replace(['"', '\'', ' '], "").contains("bail:true");
    let settings =
        ["js", "cjs", "yaml", "yml", "json", "jsonc"].map(|extension| format!(".mocharc.{extension}"));
    runs_mocha && settings.iter().map(String::as_str).chain(["package.json"]).filter_map(read).any(bails)
}

pub struct Harness {
    /// The checks' commands, then those of each script and recipe that they lead to.
    text: String,
    scripts: BTreeSet<String>,
}

impl Harness {
    /// `read` gives a file of the base.
    pub fn find(checks: &[Check], read: impl Fn(&str) -> Result<Option<String>>) -> Result<Self> {
        const DEPTH: usize = 3;
        let commands: Vec<_> = checks.iter().map(|check| check.run.as_str()).collect();
        let mut harness = Self { text: commands.join("\n"), scripts: BTreeSet::new() };
        let mut tried = BTreeSet::new();
        for _ in 0..DEPTH {
            let recipes = ["Makefile", "makefile", "GNUmakefile", "justfile", "Taskfile.yml", "package.json"];
            let recipes = recipes.into_iter().filter(|recipe| is_recipe_of(&harness.text, recipe));
            let named = shell::mentions(&harness.text).filter(|word| sounds_like_a_check(word));
            let named =
                named.chain(checks.iter().filter_map(whole_script).filter(|path| !path.starts_with('/')));
            let paths: Vec<_> =
                named.chain(recipes).filter(|path| !path.contains("..")).map(str::to_owned).collect();
            for path in paths.into_iter().filter(|path| tried.insert(path.clone())) {
                if let Some(text) = read(&path)? {
                    harness.text.extend(["\n", &commands_in(&path, &text)]);
                    harness.scripts.insert(path);
                }
            }
        }
        Ok(harness)
    }

    /// A script or a recipe that a check runs.
    pub fn runs(&self, path: &str) -> bool {
        // A command may have changed folder before it names the script.
        let is_named = || {
            let words = || shell::mentions(&self.text);
            words().filter(|word| word.contains('.') && Path::new(path).ends_with(word)).any(|word| {
                let beside_scripts =
                    self.scripts.iter().filter_map(|script| Some(script.rsplit_once('/')?.0));
                sounds_like_a_check(word)
                    || words()
                        .chain(beside_scripts)
                        .any(|folder| Path::new(folder).join(word) == Path::new(path))
            })
        };
        self.scripts.contains(path)
            || is_recipe_of(&self.text, path)
            || (sounds_like_a_check(path) && is_named())
    }

    pub fn is_setting(path: &str) -> bool {
        let name = file_name(path).to_lowercase();
        SETTINGS.iter().any(|start| name.starts_with(start))
            || path.ends_with(".cargo/config.toml")
            || path.ends_with(".cargo/config")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Manifest;

    fn harness(command: &str, files: &[(&str, &str)]) -> Harness {
        let manifest = Manifest::parse(&format!("verify: {{test: '{command}'}}")).unwrap();
        let read = |path: &str| Ok(files.iter().find(|file| file.0 == path).map(|file| file.1.to_owned()));
        Harness::find(&manifest.verify, read).unwrap()
    }

    #[test]
    fn scripts_are_followed_and_the_program_under_test_is_not() {
        let files = [
            ("Makefile", "all:\n\t./scripts/check.sh\n\tcd ci && sh run.sh"),
            ("scripts/check.sh", "sh greet.sh | grep hello"),
            ("greet.sh", "echo hello"),
        ];
        let make = harness("make all", &files);
        assert!(make.runs("Makefile") && make.runs("scripts/check.sh") && make.runs("ci/run.sh"));
        assert!(!make.runs("greet.sh") && !make.runs("package.json"));
        assert!(harness("./all.sh", &[("all.sh", "")]).runs("all.sh"));
        assert!(harness("sh ci/check.sh", &[("ci/check.sh", "cd ${0%/*}; sh run.sh")]).runs("ci/run.sh"));
        assert!(harness("node check.js", &[("check.js", "require('./check-add.js')")]).runs("check-add.js"));
    }

    #[test]
    fn a_product_that_is_named_like_a_check_is_no_script() {
        let package =
            r#"{"main": "validate.js", "scripts": {"test": "node test.js", "start": "node index.js"}}"#;
        let files = [
            ("package.json", package),
            ("test.js", "const v = require('./validate.js')"),
            ("validate.js", ""),
        ];
        let npm = harness("npm test", &files);
        assert!(npm.runs("test.js") && !npm.runs("validate.js") && !npm.runs("src/check/index.js"));
    }

    #[test]
    fn a_stop_at_the_first_failure_is_found_where_the_command_leads() {
        let package = r#"{"scripts": {"test": "npm run unit", "unit": "mocha", "quick": "mocha --bail",
            "all": "npm run test && tsd", "linted": "eslint test && tsc -p tsconfig.test.json && mocha"}}"#;
        let stops = |command, mocharc: &str| {
            stops_at_a_failure(command, |path| {
                Some(if path == "package.json" { package } else { mocharc }.into())
            })
        };
        assert!(
            stops("npm run quick", "") && stops("pnpm all", "") && stops("npm test", r#"{"bail": true}"#)
        );
        assert!(
            stops("pnpm -r --no-bail run unit", "") && !stops("pnpm -r --no-bail --no-sort run unit", "")
        );
        assert!(
            !stops("npm run linted", "")
                && !stops("npm test", "bail: false")
                && !stops("cargo test", "bail: true")
        );
    }

    #[test]
    fn a_check_that_builds_and_then_runs_something_does_not_only_read() {
        assert!(only_reads("static", "cd web && eslint . && tsc") && only_reads("lint", "./all.sh"));
        assert!(!only_reads("unit", "make build && ./all.sh") && !only_reads("build", "cargo test"));
    }
}
