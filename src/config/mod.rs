//! The one door to the files that users write.

mod ci;
mod dirs;
pub mod edit;
pub mod entry;
pub mod init;
mod manifest;
mod settings;
mod shared;
pub mod squad;
mod values;
mod workers;
pub mod yaml;

pub use ci::Ci;
pub use dirs::UserDirs;
pub use manifest::*;
pub use settings::*;
pub use shared::Shared;
pub use values::{BranchTemplate, Globs, SubjectTemplate};
pub use workers::Workers;
