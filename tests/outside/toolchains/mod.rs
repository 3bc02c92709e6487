//! Real toolchains, confined, on projects with real dependencies.
