//! Verification, on real repositories and real commands.

mod bed;
mod delivery;
mod project;
mod results;
mod table;
#[cfg(not(feature = "temporal"))]
mod workers;
