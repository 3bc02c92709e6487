//! The one door to the files that users write.
