//! The programs that agents run in, behind one trait.
