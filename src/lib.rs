//! ork conducts AI coding agents: it schedules, isolates, verifies, serializes and records.
//!
//! The layers are listed from the top, and imports point down only. `docs/architecture.md` has the map.

pub mod cli;
pub mod mcp;
pub mod telegram;
pub mod tui;

pub mod app;

pub mod engine;
pub mod roadmap;

pub mod checkout;

pub mod runtime;

pub mod config;
pub mod git;
pub mod github;
pub mod store;
pub mod tools;

pub mod process;

pub mod model;
