//! The tests against outside programs.
