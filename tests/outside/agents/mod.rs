//! The real agent programs, on a scripted model. They get a throw-away home and a made-up token.

mod acp;
#[path = "../../suite/runtime/bench.rs"]
mod bench;
mod codex;
mod conformance;
mod failures;
mod guards;
mod hosts;
mod model;
mod opencode;
#[path = "../../suite/tui/pty.rs"]
mod pty;
mod radar;
mod rotation;
mod setup;
mod shared;
mod squads;
mod threads;
mod turns;
mod workflows;

use bench::Bench;
use model::{Model, Reply};
use ork::model::RuntimeChoice;

/// The real Claude Code on a bench, and the model that it talks to.
fn claude(script: impl IntoIterator<Item = Reply>) -> (Bench, Model) {
    let model = Model::start(script);
    let mut bench = Bench::new(RuntimeChoice::default());
    assert!(bench.sandbox.is_some(), "these tests need a system that can confine commands");
    std::os::unix::fs::symlink(crate::installed("claude"), bench.root.join("bin/claude")).unwrap();
    for (name, value) in model.claude_variables() {
        bench.env.set(name, value);
    }
    (bench, model)
}
