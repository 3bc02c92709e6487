//! The checkouts that ork makes: a workspace for each thread, and proving trees for verification.
//!
//! Trees are numbered and reused in place, because build caches hold absolute paths. Each has a record
//! in the project's state, out of its commands' reach, and ork removes only a tree that has one.

mod attic;
mod caches;
mod confinement;
mod copies;
mod environment;
mod inventory;
mod lock;
mod ports;
mod proving;
mod record;
mod scrub;
mod services;
mod setup;
mod site;
mod stamp;
mod workspace;

pub use super::{Context, Project};
pub use confinement::folder;
pub use inventory::{Listed, Use, gc, list};
pub use lock::Lock;
pub use proving::{Lease, proving, queue, try_proving};
pub use site::Site;
pub use workspace::{Access, Start, Workspace, shared_site};
