//! What needs the owner, across threads, projects and sessions.
