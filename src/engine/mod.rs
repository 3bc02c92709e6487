//! The pool and its steps.

pub mod agent;
mod context;
pub mod ship;
pub mod trees;
pub mod verify;

pub use context::{Context, Project};
