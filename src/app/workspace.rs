//! Commands that enter or free workspaces.
