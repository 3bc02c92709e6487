//! The pool and its steps.

pub mod agent;
mod context;
pub mod pool;
pub mod seats;
pub mod ship;
pub mod trees;
pub mod verify;
pub mod workflows;

pub use context::{Context, Project};
