//! The pool and its steps.

pub mod ship;
pub mod trees;
pub mod verify;
