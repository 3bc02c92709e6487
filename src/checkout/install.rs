//! Puts the gate into the hooks of the sessions that a person starts in the checkout, and takes it out again.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use serde_json::{Value, json};

use super::hook::COMMAND;
use crate::{
    config::edit,
    git::Tree,
    model::{Doing, Fault, Result},
    process::real_path,
    runtime::{GATE_PATIENCE, GATED_TOOLS},
};

const EVENTS: [&str; 4] = ["PreToolUse", "PostToolUse", "UserPromptSubmit", "Stop"];
/// Each program, its file, and the events that only it has.
const PROGRAMS: [(&str, &str, &[&str]); 2] = [
    ("claude", ".claude/settings.local.json", &["PostToolUseFailure", "SessionEnd"]),
    ("codex", ".codex/hooks.json", &[]),
];

/// Makes the hooks run `exe`, or removes them if there is none. Other settings stay. Returns the files changed.
pub fn set(tree: &Tree, exe: Option<&Path>) -> Result<Vec<PathBuf>> {
    // Both are read first, so that one broken file changes neither.
    let read =
        PROGRAMS.iter().map(|(_, file, _)| read(&tree.root().join(file))).collect::<Result<Vec<_>>>()?;
    let mut changed = Vec::new();
    for ((program, file, own_events), before) in PROGRAMS.into_iter().zip(read) {
        let mut settings = without_gate(before.clone());
        if let Some(exe) = exe {
            let command =
                shlex::try_join([&exe.to_string_lossy(), COMMAND, program, &tree.root().to_string_lossy()])
                    .map_err(io::Error::other);
            let handler = json!({"type": "command", "command": command.doing("quote ork's path")?, "timeout": GATE_PATIENCE.as_secs()});
            for event in EVENTS.iter().chain(own_events) {
                let mut groups = settings["hooks"][event].as_array().cloned().unwrap_or_default();
                groups.push(json!({"matcher": if event.contains("Tool") { GATED_TOOLS } else { "" }, "hooks": [handler]}));
                settings["hooks"][event] = groups.into();
            }
        }
        if settings != before {
            write(tree, file, &settings)?;
            changed.push(tree.root().join(file));
        }
    }
    Ok(changed)
}

pub fn is_set(tree: &Tree) -> bool {
    PROGRAMS.iter().any(|(_, file, _)| {
        fs::read_to_string(tree.root().join(file)).is_ok_and(|text| text.contains(COMMAND))
    })
}

fn read(path: &Path) -> Result<Value> {
    let text = match fs::read_to_string(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
        read => read.doing(format!("read {}", path.display()))?,
    };
    let text =
        Some(text.trim_start_matches('\u{feff}').trim()).filter(|text| !text.is_empty()).unwrap_or("{}");
    let is_usable = |settings: &Value| {
        let has_lists = |events: &serde_json::Map<_, _>| events.values().all(Value::is_array);
        settings.is_object()
            && (settings["hooks"].is_null() || settings["hooks"].as_object().is_some_and(has_lists))
    };
    let cause = match serde_json::from_str(text) {
        Ok(settings) if is_usable(&settings) => return Ok(settings),
        Ok(_) => "it is not an object with lists of hooks".to_owned(),
        Err(error) => error.to_string(),
    };
    Err(Fault::config(format!("cannot add to {}: {cause}", path.display()))
        .next("mend that file, and try again"))
}

fn without_gate(mut settings: Value) -> Value {
    let is_gate = |group: &Value| {
        group["hooks"][0]["command"]
            .as_str()
            .is_some_and(|command| command.split(' ').any(|word| word == COMMAND))
    };
    if let Some(events) = settings.get_mut("hooks").and_then(Value::as_object_mut) {
        events.retain(|_, groups| {
            groups.as_array_mut().is_none_or(|groups| {
                groups.extract_if(.., |group| is_gate(group)).count() == 0 || !groups.is_empty()
            })
        });
        if events.is_empty() {
            settings.as_object_mut().map(|settings| settings.remove("hooks"));
        }
    }
    settings
}

fn write(tree: &Tree, file: &str, settings: &Value) -> Result<()> {
    let path = real_path(&tree.root().join(file));
    if *settings == json!({}) {
        return fs::remove_file(path).doing(format!("remove {file}"));
    }
    // The file names this machine's ork, so it is not for the repository.
    if !path.exists() && tree.is_work(file)? {
        let info = tree.repo().common_dir().join("info");
        let exclude = || {
            fs::create_dir_all(&info)?;
            write!(fs::File::options().create(true).append(true).open(info.join("exclude"))?, "\n/{file}\n")
        };
        exclude().doing(format!("have git ignore {file}"))?;
    }
    edit::replace(&path, 0o644, &format!("{settings:#}\n"))
}
