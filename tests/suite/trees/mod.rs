//! Workspaces and proving trees, in real repositories.

mod boundaries;
mod commands;
mod crashes;
mod doctor;
mod escapes;
mod proving;
mod services;
mod workspaces;
mod yard;

use self::yard::{Yard, attempt, run};
use crate::process::confines;

const LIST_FILES: &str = "find . -path ./.git -prune -o ! -type d -print | LC_ALL=C sort | tr '\\n' ' '";
