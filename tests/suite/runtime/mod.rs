//! The runtimes and the agent step, as far as they need no agent program. The rest is in `tests/outside`.

mod bench;
mod command;
mod protocol;
mod step;
