//! The one door to git. Every call blocks.
//!
//! The git program does every write, status, diff, merge and network call. libgit2 only reads refs,
//! commits and history, in `history`, where a process would be too slow.
//!
//! Git never runs a hook for ork, since it would run it unconfined: `hooks` runs them instead.

mod added;
mod blobs;
mod checkout;
mod commit;
mod diff;
pub mod files;
mod history;
mod hooks;
mod merge;
mod remote;
mod repo;
mod run;
mod settings;
mod shared;
mod snapshot;
mod status;
mod survey;
mod tree;
mod worktrees;

pub use blobs::Blob;
pub use checkout::Cleared;
pub use diff::{Change, ChangeStatus, Patch, stat};
pub use history::{LogEntry, common_dir, is_branch_name};
pub use hooks::{Hook, HookExit, HookRunner, Hooks};
pub use merge::Merged;
pub use remote::Upstream;
pub use repo::Repo;
pub use run::{Git, Output, both};
pub use settings::GitSettings;
pub use snapshot::Laid;
pub use survey::{Listing, Reverts};
pub use tree::Tree;
