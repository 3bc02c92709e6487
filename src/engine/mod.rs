//! The pool and its steps.

pub mod agent;
mod children;
mod context;
pub mod integration;
pub mod logs;
pub mod memory;
pub mod opening;
pub mod pool;
mod script;
pub mod seats;
pub mod shared;
pub mod ship;
pub mod trees;
pub mod verify;
pub mod workflows;

pub use context::{Context, Project};
