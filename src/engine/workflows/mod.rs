//! The four modes, which are workflow files like any other.

use crate::{
    config::yaml,
    model::{Fault, Result, Workflow},
};

pub const MODES: [&str; 4] = ["classic", "maestro", "auto", "fast"];
const FILES: [&str; 4] = [
    include_str!("classic.yaml"),
    include_str!("maestro.yaml"),
    include_str!("auto.yaml"),
    include_str!("fast.yaml"),
];

/// The mode with this name or tag, in any letter case.
pub fn named(name: &str) -> Result<Workflow> {
    let bare = name.trim().trim_start_matches('#');
    match MODES.iter().position(|mode| mode.eq_ignore_ascii_case(bare)) {
        Some(index) => yaml::parse(FILES[index], MODES[index]),
        None => Err(Fault::usage(format!("there is no mode `{name}`"))
            .next(format!("use one of {}; see: ork modes", MODES.join(", ")))),
    }
}

pub fn all() -> Result<Vec<Workflow>> {
    MODES.into_iter().map(named).collect()
}
