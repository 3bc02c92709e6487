//! The one door to what ork stores.
