//! The pool and its steps.

mod context;
pub mod ship;
pub mod trees;
pub mod verify;

pub use context::{Context, Project};
