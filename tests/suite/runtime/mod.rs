//! The runtimes, as far as they can be tested with no agent program. The rest is in `tests/outside`.

mod bench;
mod command;
mod protocol;
