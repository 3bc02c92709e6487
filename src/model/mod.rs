//! The rules of conduction. Everything here is pure: no IO, no clock and no randomness.

mod agent;
mod fault;
mod ids;
mod reason;
mod report;
mod shipping;
pub mod text;
mod verdict;

pub use agent::*;
pub use fault::*;
pub use ids::*;
pub use reason::*;
pub use report::*;
pub use shipping::*;
pub use verdict::*;
