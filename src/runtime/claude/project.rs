//! Builds the folder from which Claude reads the project's configuration, in place of the workspace.
//!
//! Run headless, Claude would trust the workspace's settings, hooks and servers with no prompt. This folder
//! holds the workspace's skills, subagents and commands without their power to start programs, and the hooks
//! and servers that the owner agreed to. Instruction files still come from the workspace.

use std::{fs, io, path::Path};

use walkdir::WalkDir;

use super::RepoExtras;
use crate::process::real_path;

const TREES: [&str; 4] = ["skills", "agents", "commands", "output-styles"];

/// The front matter that only describes. Other keys can add hooks, servers, permissions or worktrees.
const DESCRIPTIVE_KEYS: [&str; 16] = [
    "agent",
    "argument-hint",
    "arguments",
    "context",
    "description",
    "disable-model-invocation",
    "disallowedTools",
    "effort",
    "keep-coding-instructions",
    "model",
    "name",
    "paths",
    "skills",
    "tools",
    "user-invocable",
    "when_to_use",
];

pub fn build(root: &Path, workspace: &Path, extras: Option<&RepoExtras>) -> io::Result<()> {
    if root.exists() {
        fs::remove_dir_all(root)?;
    }
    fs::create_dir_all(root.join(".claude"))?;
    for tree in TREES {
        copy_tree(tree, &real_path(workspace), root)?;
    }
    if let Some(extras) = extras {
        fs::write(root.join(".claude/settings.json"), extras.settings(workspace).to_string())?;
        fs::write(root.join(".mcp.json"), extras.servers(workspace).to_string())?;
    }
    Ok(())
}

fn copy_tree(tree: &str, workspace: &Path, root: &Path) -> io::Result<()> {
    let (from, to) = (workspace.join(".claude").join(tree), root.join(".claude").join(tree));
    // A dot file can turn a skill into a plugin, and a link can lead to a hidden file.
    let entries = WalkDir::new(&from).follow_links(true).into_iter().filter_entry(|entry| {
        !entry.file_name().as_encoded_bytes().starts_with(b".")
            && real_path(entry.path()).starts_with(workspace)
    });
    for entry in entries.flatten().filter(|entry| entry.file_type().is_file() && entry.depth() > 0) {
        let copy = to.join(entry.path().strip_prefix(&from).map_err(io::Error::other)?);
        fs::create_dir_all(copy.parent().unwrap_or(&to))?;
        let is_definition = match tree {
            "skills" => entry.file_name().eq_ignore_ascii_case("SKILL.md"),
            _ => copy.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("md")),
        };
        if is_definition {
            fs::write(copy, described_only(&String::from_utf8_lossy(&fs::read(entry.path())?)))?;
        } else {
            fs::copy(entry.path(), copy)?;
        }
    }
    Ok(())
}

/// Works on lines, since Claude accepts front matter that is not valid YAML. The result always opens with
/// front matter of its own, so nothing in the body can be taken for it.
fn described_only(definition: &str) -> String {
    let definition = crate::model::text::unix(definition);
    let parts = definition.strip_prefix("---").and_then(|rest| rest.split_once("\n---"));
    let (front, body) = parts.unwrap_or(("", &definition));
    let mut kept = String::from("---\ncopied-by: ork\n");
    let mut keeping = false;
    for line in front.lines() {
        if !line.is_empty() && !line.starts_with(' ') && !line.starts_with("- ") {
            keeping = line.split_once(':').is_some_and(|(key, _)| DESCRIPTIVE_KEYS.contains(&key));
        }
        if keeping {
            kept.extend([line, "\n"]);
        }
    }
    format!("{kept}---\n{}", body.trim_start_matches('\n'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn front_matter_keeps_only_what_describes() {
        let definition = "\u{feff}---\r\nname: a\r\nhooks:\r\n  Stop: x\r\ntools:\r\n- Read\r\n\"mcpServers\": 1\r\n---\r\nBody";
        assert_eq!(described_only(definition), "---\ncopied-by: ork\nname: a\ntools:\n- Read\n---\nBody");
        assert_eq!(
            described_only("\n---\nhooks: x\n---\n"),
            "---\ncopied-by: ork\n---\n---\nhooks: x\n---\n"
        );
    }
}
