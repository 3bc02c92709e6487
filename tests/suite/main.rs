//! The tests that need only Rust and git.
#![allow(clippy::unwrap_used)]

mod attention;
mod checkout;
mod conduct;
mod config;
mod git;
mod hosts;
mod limits;
mod manual;
mod memory;
mod process;
mod roadmap;
mod runtime;
mod shipping;
mod squads;
mod support;
mod trees;
mod tui;
mod verification;
mod workflows;
