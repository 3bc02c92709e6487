//! The commands of Python projects, run through uv or in a virtual environment of the tree's own.

use std::path::{Path, PathBuf};

use toml_edit::{DocumentMut, Item};

use super::detect::{Folder, Recipe, quoted};

const CONFIGS: [&str; 6] =
    ["pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini", "requirements.txt"];

pub fn is_project(folder: &Folder) -> bool {
    CONFIGS.iter().any(|name| folder.has(name))
}

fn is_test(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    name.ends_with("_test.py") || (name.starts_with("test_") && name.ends_with(".py"))
}

/// The keys of a table that name lists of development tools.
fn tool_lists(table: Option<&Item>) -> Vec<&str> {
    let keys =
        table.and_then(Item::as_table_like).into_iter().flat_map(|table| table.iter().map(|(key, _)| key));
    keys.filter(|key| ["dev", "test", "tests", "testing", "lint"].contains(key)).collect()
}

pub fn detect(folder: &Folder, recipe: &mut Recipe) {
    let files = folder.files(5);
    let tests: Vec<&PathBuf> = files.iter().filter(|file| is_test(file)).collect();
    let requirements: Vec<&str> = files
        .iter()
        .filter_map(|file| file.to_str())
        .filter(|file| file.ends_with(".txt") && !file.contains('/') && file.contains("requirements"))
        .filter(|file| *file == "requirements.txt" || file.contains("dev") || file.contains("test"))
        .collect();
    let config: String = CONFIGS.iter().chain(&requirements).map(|name| folder.text(name)).collect();
    let pyproject: DocumentMut = folder.text("pyproject.toml").parse().unwrap_or_default();
    let table = |name: &str| name.split('.').try_fold(pyproject.as_item(), |table, key| table.get(key));
    let has_table = |name| table(name).is_some();
    let names_pytest = config.contains("pytest");
    let has_ruff = config.contains("ruff") || folder.has("ruff.toml") || folder.has(".ruff.toml");
    if tests.is_empty() && !names_pytest && !has_ruff {
        return;
    }
    let extras = tool_lists(table("project.optional-dependencies"));
    let is_package = has_table("project") || has_table("tool.poetry") || folder.has("setup.py");

    let (pytest, ruff) = if folder.has("uv.lock") || has_table("tool.uv") {
        let groups = tool_lists(table("dependency-groups"));
        let mut flags = String::from(if has_table("tool.uv.workspace") { " --all-packages" } else { "" });
        flags.extend(extras.iter().map(|extra| format!(" --extra {extra}")));
        flags.extend(groups.iter().filter(|group| **group != "dev").map(|group| format!(" --group {group}")));
        recipe.setup(folder, &format!("uv sync{flags}"));
        recipe.keep(folder, ".venv");
        let declared = config.clone() + &folder.text("uv.lock");
        let run = |tool: &str| {
            let is_declared = ['"', '\''].iter().any(|quote| declared.contains(&format!("{quote}{tool}")));
            if is_declared { format!("uv run {tool}") } else { format!("uv run --with {tool} {tool}") }
        };
        (run("pytest"), Some(run("ruff")))
    } else if is_package || !requirements.is_empty() {
        let mut wanted: Vec<String> =
            requirements.iter().map(|file| format!("-r {}", quoted(file))).collect();
        match (is_package, extras.is_empty()) {
            (true, true) => wanted.push("-e .".into()),
            (true, false) => wanted.push(format!("-e '.[{}]'", extras.join(","))),
            (false, _) => {}
        }
        wanted.push(if has_ruff { "pytest ruff" } else { "pytest" }.into());
        let venv = "python3 -m venv .venv && echo '*' >.venv/.gitignore";
        recipe.setup(folder, &format!("{venv} && .venv/bin/pip install -q {}", wanted.join(" ")));
        recipe.keep(folder, ".venv");
        (".venv/bin/python -m pytest".into(), Some(".venv/bin/ruff".into()))
    } else if let Some(start) = tests.first().and_then(|file| file.parent())
        && !names_pytest
        && tests.iter().all(|file| folder.text(file).contains("unittest"))
    {
        let start = quoted(&Path::new(".").join(start).to_string_lossy());
        return recipe.check(folder, "test", &format!("python3 -m unittest discover -v -s {start}"));
    } else {
        ("python3 -m pytest".into(), None)
    };

    if let Some(ruff) = ruff.filter(|_| has_ruff) {
        recipe.check(folder, "lint", &format!("{ruff} check ."));
    }
    if !tests.is_empty() || names_pytest {
        // Without these, one broken import or the project's own `-x` keeps the other tests from running.
        let flags = r#"--maxfail=0 --continue-on-collection-errors --junitxml="$ORK_JUNIT""#;
        recipe.check(folder, "test", &format!("{pytest} {flags}"));
    }
}
