//! The terminal interface: its screens and keys with no engine behind them, and the real binary in a terminal.

mod batch;
mod board;
mod checkout;
mod commands;
mod keys;
mod picture;
mod presets;
pub mod pty;
mod real;
mod roadmap;
mod scene;
mod screens;
mod seat;
mod stats;
