//! The terminal interface.
//!
//! `Ui` is the state of the screen: messages go in, and frames and jobs come out. It holds no rule of conduction
//! and does no IO. `io` runs the loop, and carries the jobs out on other threads with the commands that the CLI uses.

mod act;
mod canvas;
mod home;
mod inbox;
mod input;
mod io;
pub mod keys;
mod message;
mod page;
mod popups;
mod preset;
mod text;
pub mod theme;
mod ui;

pub use home::View;
pub use io::run;
pub use message::*;
pub use page::diff;
pub use ui::{Outfit, Ui};
