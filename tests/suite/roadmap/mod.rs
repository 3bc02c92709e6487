//! Docs as code, reservations, and the other machines.

mod machines;
mod reservations;
mod sync;
mod verify;

use std::path::PathBuf;

use serde_json::Value;

use crate::support::{ORK, Output, World};

/// Writes a roadmap item with this front matter beside its id, and returns its path.
fn item(world: &World, id: &str, matter: &str) -> PathBuf {
    let text = format!("---\nid: {id}\n{matter}\n---\n\n# Mark {id}\n\nThe greeting ends in a mark.\n");
    world.write(format!("docs/roadmap/{id}.md"), text)
}

/// Another machine: a user of their own, with a clone of the world's remote.
fn machine(world: &World) -> World {
    let other = World::empty();
    other.git(&["clone", "--quiet", world.remote.to_str().unwrap(), "."]);
    other
}

/// An item of `ork roadmap status`.
#[track_caller]
fn standing(world: &World, id: &str) -> Value {
    let status = world.json(&["roadmap", "status"]);
    let mut items = status["items"].as_array().unwrap_or_else(|| panic!("{status}")).iter();
    items.find(|item| item["id"] == id).unwrap_or_else(|| panic!("{status}")).clone()
}

/// Each problem of `ork docs verify`, as `name:line rule`.
#[track_caller]
fn problems(world: &World) -> Vec<String> {
    let output = Output::of(world.command(ORK).args(["docs", "verificar", "--json"]), "");
    let line = |found: &Value| {
        let name = found["file"].as_str().unwrap().rsplit('/').next().unwrap();
        format!("{name}:{} {}", found["line"], found["rule"].as_str().unwrap())
    };
    let json = output.json();
    let found: Vec<_> =
        json["problems"].as_array().unwrap_or_else(|| panic!("{json}")).iter().map(line).collect();
    output.exits(i32::from(!found.is_empty()));
    found
}
