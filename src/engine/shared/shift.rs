//! One run of a thread's agent, or of a workflow's command, in the shared checkout.

use std::{io, sync::Arc};

use serde_json::Value;

use super::{arbitrate, author, checkout};
use crate::{
    checkout::{Caller, GATE_COMMAND},
    config::Manifest,
    engine::{Context, trees::Lock},
    model::{Doing, Result, Thread},
    process::Stop,
    runtime::Gate,
    store::Ledger,
};

/// What a run does to the files.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Hand {
    Reads,
    /// Each tool call passes the gate.
    Gated,
    /// It has no hooks, so its changes are found only by comparing the tree.
    Ungated,
}

/// Dropping it credits the thread with what its unfinished calls changed.
pub struct Shift<'a> {
    ctx: &'a Context,
    thread: &'a Thread,
    ledger: Arc<Ledger>,
    command: String,
    _alone: Option<Lock>,
    _halts: Option<Box<dyn notify::Watcher + Send>>,
}

impl Hand {
    pub fn of(writes: bool, has_hooks: bool) -> Self {
        match (writes, has_hooks) {
            (false, _) => Self::Reads,
            (true, true) => Self::Gated,
            (true, false) => Self::Ungated,
        }
    }
}

impl<'a> Shift<'a> {
    /// There is none for a thread with a workspace of its own. `stop` ends a run that writes when the line stops.
    pub fn begin(
        ctx: &'a Context,
        manifest: &Manifest,
        thread: &'a Thread,
        hand: Hand,
        stop: &Stop,
    ) -> Result<Option<Self>> {
        if !thread.charter.shared {
            return Ok(None);
        }
        // Two runs without hooks could never be told apart, so they take turns.
        let turn =
            || Lock::take_any(&[ctx.project.state.join("ungated.lock")], &ctx.stop).map(|(_, lock)| lock);
        let alone = (hand == Hand::Ungated).then(turn).transpose()?;
        let ledger = Arc::new(Ledger::open(&ctx.project.state)?);
        let root = checkout(ctx, &ledger).tree()?.root().to_string_lossy().into_owned();
        let words = [&*ctx.project.exe.to_string_lossy(), GATE_COMMAND, "thread", &root, thread.id.as_str()]
            .map(str::to_owned);
        let command = shlex::try_join(words.iter().map(String::as_str))
            .map_err(io::Error::other)
            .doing("write the gate's hook")?;
        checkout(ctx, &ledger).level(|desk| {
            desk.set_rules(&manifest.shared);
            desk.begin_shift(&thread.id, hand == Hand::Ungated);
            Ok(())
        })?;
        let mut shift = Self { ctx, thread, ledger, command, _alone: alone, _halts: None };
        if hand != Hand::Reads {
            let (ctx, ledger, own, stop) = (ctx.clone(), shift.ledger.clone(), author(thread), stop.clone());
            let look = move || {
                if checkout(&ctx, &ledger).halt().is_ok_and(|halt| halt.is_some_and(|halt| halt.owner != own))
                {
                    stop.stop();
                }
            };
            shift._halts = Some(shift.ledger.bell().watch(&[], look.clone())?);
            look();
        }
        Ok(Some(shift))
    }
}

impl Gate for Shift<'_> {
    fn answer(&self, input: &Value) -> Value {
        let arbiter = |dispute: &_| arbitrate(self.ctx, &self.ctx.manifest(self.thread).ok()?, dispute);
        checkout(self.ctx, &self.ledger).hook(&Caller::Thread(self.thread.id.clone()), input, &arbiter)
    }

    fn command(&self) -> &str {
        &self.command
    }
}

impl Drop for Shift<'_> {
    fn drop(&mut self) {
        let (checkout, author) = (checkout(self.ctx, &self.ledger), author(self.thread));
        if let Err(fault) = checkout.with(|desk| desk.sync_after(&author, None)) {
            tracing::warn!(%fault, "the end of a run in the shared checkout");
            // A call that stayed would be credited with the person's next save.
            let _ = checkout.with(|desk| {
                desk.end_calls(&author);
                Ok(())
            });
        }
    }
}
