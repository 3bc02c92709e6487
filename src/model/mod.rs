//! The rules of conduction. Everything here is pure: no IO, no clock and no randomness.
//!
//! A `Thread` is the fold of its `Event`s. `next` says what one thread needs, and `schedule` which of them may run.

mod accounts;
mod agent;
mod asks;
mod claims;
mod course;
mod event;
mod family;
mod fault;
mod fold;
pub mod gate;
mod ids;
mod master;
mod next;
mod obey;
pub mod outline;
mod question;
mod reason;
pub mod replies;
mod report;
pub mod request;
mod results;
mod ruling;
mod schedule;
mod sharing;
mod shipping;
pub mod story;
mod summary;
pub mod text;
mod thread;
mod verdict;
mod workflow;

pub use accounts::*;
pub use agent::*;
pub use claims::standing_claims;
pub use course::{Part, Printout};
pub use event::*;
pub use family::*;
pub use fault::*;
pub use ids::*;
pub use master::*;
pub use next::*;
pub use obey::overturning;
pub use question::*;
pub use reason::*;
pub use report::*;
pub use results::*;
pub use ruling::*;
pub use schedule::*;
pub use sharing::*;
pub use shipping::*;
pub use summary::*;
pub use thread::*;
pub use verdict::*;
pub use workflow::*;
