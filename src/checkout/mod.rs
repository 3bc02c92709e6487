//! Lets several agents and a person work in the owner's own checkout. `docs/shared-checkout.md` is the manual.
//!
//! Each uncommitted file has a [`weave`], which says who added or removed each line. The journal keeps the weaves
//! level with the disk, the gate reads regions from them, and publishing replays one author's part of them.
//! All of it happens at a [`Desk`], which one process holds at a time.

mod advance;
mod credit;
mod desk;
mod discard;
mod edits;
mod floor;
mod gate;
mod hook;
pub mod install;
mod journal;
mod lines;
mod patch;
mod replay;
mod sheet;
mod shell;
mod status;
pub mod watcher;
mod weave;

pub use desk::{Checkout, Desk};
pub use floor::{Author, Halt, Move};
pub use gate::{Arbiter, Dispute};
pub use hook::{COMMAND as GATE_COMMAND, Caller, failed as hook_failed};
pub use status::{Blamed, FailureView, LineView, RegionView, SessionView, Status, WatcherView};
