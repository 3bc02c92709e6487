//! Workspaces and proving trees.
