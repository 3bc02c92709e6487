//! Docs as code, and what several machines tell each other through the git remote.
//!
//! A page's status is its owner's word. ork writes only facts beside it, and says when the two disagree.

mod book;
mod files;
mod history;
mod id;
mod init;
mod markdown;
mod matter;
pub mod network;
mod page;
mod problem;
mod sources;
mod status;
mod sync;
mod tables;
mod verify;

pub use book::{Book, open_item};
pub use id::PageId;
pub use init::{Made, init};
pub use page::{Page, Status};
pub use problem::{Problem, Rule};
pub use status::{Group, Item, Roadmap};
pub use sync::{Edit, Synced};
pub use verify::Verified;
