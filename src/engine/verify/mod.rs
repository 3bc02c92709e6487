//! Runs claims and checks on a clean checkout.
