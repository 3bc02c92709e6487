//! The owner's phone: notices out and answers in, over Telegram's Bot API. The `notify` command gets the same notices.
//!
//! Like the other faces, it translates and draws. What is due and what an answer does are decided in `app`.

mod api;
mod chat;
mod listen;
mod setup;
pub mod words;

pub use listen::{listen, test};
pub use setup::Setup;
