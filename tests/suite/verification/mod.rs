//! Verification, on real repositories and real commands.

mod bed;
mod project;
mod results;
