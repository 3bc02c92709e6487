//! The files that users write.

mod manifest;
mod settings;
