//! The files that decide what a check does: its scripts, and the settings of its runners and linters.

use std::{collections::BTreeSet, path::Path};

use super::shell::{self, file_name};
use crate::model::Result;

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
    let words = || shell::mentions(name).chain(shell::mentions(command));
    words().any(|word| READERS.contains(&word))
        && !words().any(|word| word.ends_with("test") || word == "jest")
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

pub struct Harness {
    /// The checks' commands, then the text of each script and recipe that they lead to.
    text: String,
    scripts: BTreeSet<String>,
}

impl Harness {
    /// `read` gives a file of the base.
    pub fn find(commands: &[&str], read: impl Fn(&str) -> Result<Option<String>>) -> Result<Self> {
        const DEPTH: usize = 3;
        let mut harness = Self { text: commands.join("\n"), scripts: BTreeSet::new() };
        let mut tried = BTreeSet::new();
        for _ in 0..DEPTH {
            let recipes = ["Makefile", "makefile", "GNUmakefile", "justfile", "Taskfile.yml", "package.json"];
            let recipes = recipes.into_iter().filter(|recipe| is_recipe_of(&harness.text, recipe));
            let named = shell::mentions(&harness.text).filter(|word| sounds_like_a_check(word));
            let paths: Vec<_> =
                named.chain(recipes).filter(|path| !path.contains("..")).map(str::to_owned).collect();
            for path in paths.into_iter().filter(|path| tried.insert(path.clone())) {
                if let Some(text) = read(&path)? {
                    harness.text.extend(["\n", &text]);
                    harness.scripts.insert(path);
                }
            }
        }
        Ok(harness)
    }

    /// A script or a recipe that a check runs.
    pub fn runs(&self, path: &str) -> bool {
        // A command may have changed folder before it names the script.
        let is_named =
            || shell::mentions(&self.text).any(|word| word.contains('.') && Path::new(path).ends_with(word));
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

    #[test]
    fn scripts_are_followed_and_the_program_under_test_is_not() {
        let harness = Harness::find(&["make all"], |path| {
            Ok(match path {
                "Makefile" => Some("all:\n\t./scripts/check.sh".into()),
                "scripts/check.sh" => Some("sh greet.sh | grep hello".into()),
                "greet.sh" => Some("echo hello".into()),
                _ => None,
            })
        })
        .unwrap();
        assert!(harness.runs("Makefile") && harness.runs("scripts/check.sh"));
        assert!(!harness.runs("greet.sh") && !harness.runs("package.json"));
    }
}
