//! Tests of workflows: phased builds, visions, a project's own files, and threads that wait for one another.

mod files;
mod own;
mod vision;
mod work;

use serde_json::{Value, json};

use crate::support::World;

/// The line of a scripted agent that prints a report.
fn reports(report: &Value) -> String {
    format!("cat <<'END'\n{report}\nEND")
}

/// A GO that writes `name` into a file of that name, and proves it.
const WRITES_ITS_NAME: &str = r#"echo "$name" > "$name.txt"
echo "{\"summary\": \"Wrote $name\", \"claims\": [{\"statement\": \"$name is there\", \"command\": \"grep -qx $name $name.txt\"}]}""#;

fn plan(titles: &[&str]) -> String {
    let tasks: Vec<_> = titles.iter().map(|title| json!({"title": title})).collect();
    reports(&json!({"summary": "In order", "tasks": tasks}))
}

fn threads(world: &World) -> Vec<Value> {
    serde_json::from_value(world.json(&["thread", "list", "--all"])["threads"].take()).unwrap()
}

fn shipped_files(world: &World, branch: &str) -> Vec<String> {
    let listed = world.remote_git(&["ls-tree", "--name-only", branch]);
    listed.lines().filter(|name| name.ends_with(".txt")).map(str::to_owned).collect()
}
