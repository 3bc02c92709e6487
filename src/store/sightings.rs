//! Events of the project itself.
