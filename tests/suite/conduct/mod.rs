//! Tests of conduct.
