//! The commands of Node projects. Each package of a workspace gets its own test check, so that no package
//! overwrites another's results and none stops the rest from running.

use serde::Deserialize;
use serde_json::Value;

use super::detect::{Folder, Recipe};
use crate::config::{Globs, yaml};

#[derive(Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
enum Manager {
    Npm,
    Pnpm,
    Yarn,
}

struct Package<'a> {
    folder: &'a Folder,
    json: Value,
}

impl Package<'_> {
    fn script(&self, name: &str) -> Option<&str> {
        // `npm init` writes a test script that only fails.
        self.json["scripts"][name].as_str().filter(|script| !script.contains("no test specified"))
    }

    fn manager(&self) -> Manager {
        let named = self.json["packageManager"].as_str().unwrap_or_default();
        let has = |name| self.folder.has(name);
        if named.starts_with("pnpm") || has("pnpm-lock.yaml") || has("pnpm-workspace.yaml") {
            Manager::Pnpm
        } else if named.starts_with("yarn") || has("yarn.lock") {
            Manager::Yarn
        } else {
            Manager::Npm
        }
    }

    fn install(&self) -> &'static str {
        let has = |name| self.folder.has(name);
        match self.manager() {
            Manager::Npm if has("package-lock.json") || has("npm-shrinkwrap.json") => "npm ci",
            Manager::Npm => "npm install --no-package-lock",
            Manager::Pnpm if has("pnpm-lock.yaml") => "pnpm install --frozen-lockfile",
            Manager::Pnpm => "pnpm install --no-lockfile",
            Manager::Yarn if self.folder.text("yarn.lock").contains("__metadata:") => {
                "yarn install --immutable"
            }
            Manager::Yarn => "yarn install --frozen-lockfile",
        }
    }

    /// Whether this package's workspace lists another.
    fn owns(&self, other: &Self) -> bool {
        #[derive(Deserialize)]
        struct PnpmWorkspace {
            packages: Vec<String>,
        }
        let Some(path) = self.folder.path_to(other.folder) else { return false };
        let listed = &self.json["workspaces"];
        let patterns = yaml::parse(&self.folder.text("pnpm-workspace.yaml"), "pnpm-workspace.yaml")
            .map(|workspace: PnpmWorkspace| workspace.packages)
            .or_else(|_| Vec::deserialize(listed.get("packages").unwrap_or(listed)))
            .unwrap_or_default();
        let lists = |negated: bool| {
            let chosen = patterns.iter().filter(|pattern| pattern.starts_with('!') == negated);
            let files = chosen.map(|pattern| {
                format!("{}/package.json", pattern.trim_start_matches('!').trim_end_matches('/'))
            });
            Globs::new(files).is_ok_and(|globs| globs.is_match(path.join("package.json")))
        };
        lists(false) && !lists(true)
    }

    /// The test command, with what makes it write per-test results, where the runner is known.
    fn reporting_test(&self, manager: Manager) -> Option<String> {
        let mut script = self.script("test")?;
        // Arguments reach only a script's last command.
        script = script.rsplit(['&', ';', '|']).next()?;
        let words: Vec<&str> = script.split_whitespace().collect();
        let runs = |runner: &str| {
            words.iter().any(|word| {
                word.rsplit('/').next().is_some_and(|file| file.trim_end_matches(".js") == runner)
            })
        };
        let with = |flags: &str| {
            Some(format!("{manager} test {}{flags}", if manager == Manager::Npm { "-- " } else { "" }))
        };
        if runs("vitest") {
            let run = if words.contains(&"--run") || words.contains(&"run") { "" } else { "--run " };
            with(&format!(r#"{run}--reporter=default --reporter=junit --outputFile.junit="$ORK_JUNIT""#))
        } else if runs("jest") || runs("react-scripts") {
            with(r#"--ci --watchAll=false --json --outputFile="$ORK_JUNIT""#)
        } else if runs("mocha") {
            with(r#"--no-bail --reporter xunit --reporter-option output="$ORK_JUNIT""#)
        } else if words.contains(&"--test") && !script.contains("--test-reporter") {
            // Node takes what follows a file's name for another file, so these go in by the environment.
            let reporters = "--test-reporter=spec --test-reporter-destination=stdout --test-reporter=junit";
            Some(format!(
                r#"NODE_OPTIONS="{reporters} --test-reporter-destination=\"$ORK_JUNIT\"" {manager} test"#
            ))
        } else {
            None
        }
    }
}

pub fn detect(folders: &[Folder], recipe: &mut Recipe) {
    let read =
        |folder| Some(Package { folder, json: serde_json::from_str(&folder.text("package.json")).ok()? });
    let packages: Vec<Package> = folders.iter().filter_map(read).collect();
    for top in &packages {
        let is_covered = |outer: &Package| {
            outer.owns(top) || (outer.folder.path_to(top.folder).is_some() && outer.script("test").is_some())
        };
        if !packages.iter().any(is_covered) {
            project(top, &packages.iter().filter(|package| top.owns(package)).collect::<Vec<_>>(), recipe);
        }
    }
}

fn project(top: &Package, members: &[&Package], recipe: &mut Recipe) {
    let manager = top.manager();
    let has_dependencies = |key| top.json[key].as_object().is_some_and(|listed| !listed.is_empty());
    if !members.is_empty() || has_dependencies("dependencies") || has_dependencies("devDependencies") {
        recipe.setup(top.folder, top.install());
        for package in [&top].into_iter().chain(members) {
            recipe.keep(package.folder, "node_modules");
        }
    }
    let having = |script: &'static str| members.iter().filter(move |member| member.script(script).is_some());
    for script in ["build", "typecheck", "lint"] {
        let command = match manager {
            _ if top.script(script).is_some() => format!("{manager} run {script}"),
            _ if having(script).next().is_none() => continue,
            Manager::Npm => format!("npm run {script} --workspaces --if-present"),
            Manager::Pnpm => format!("pnpm -r --no-bail run {script}"),
            Manager::Yarn => {
                let each = having(script).map(|member| member.folder.visit(&format!("yarn run {script}")));
                let command = each.collect::<Vec<_>>().join(" && ");
                recipe.prepare.extend((script == "build").then(|| command.clone()));
                recipe.checks.insert(format!("{script}-packages"), command);
                continue;
            }
        };
        // One package's tests import another's build.
        if script == "build" && !members.is_empty() {
            recipe.prepare.push(top.folder.visit(&command));
        }
        recipe.check(top.folder, script, &command);
    }
    let only_delegates = top.reporting_test(manager).is_none() && having("test").next().is_some();
    let own = (top.script("test").is_some() && !only_delegates).then_some(&top);
    for package in own.into_iter().chain(having("test")) {
        let command = package.reporting_test(manager).unwrap_or_else(|| format!("{manager} test"));
        recipe.check(package.folder, "test", &command);
    }
}
