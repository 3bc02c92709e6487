//! The token through which the pool ends a blocking step.

use std::{
    collections::BTreeMap,
    fmt,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

/// Clones share one state. Stopping ends every kept child that was started with it.
#[derive(Clone, Default)]
pub struct Stop(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    stopped: bool,
    next_key: u64,
    callbacks: BTreeMap<u64, Box<dyn FnOnce() + Send>>,
}

/// A registered callback. Dropping it takes the callback back.
#[must_use]
pub struct OnStop {
    stop: Stop,
    key: u64,
}

impl Stop {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn stop(&self) {
        let callbacks = {
            let mut state = self.state();
            state.stopped = true;
            std::mem::take(&mut state.callbacks)
        };
        callbacks.into_values().for_each(|callback| callback());
    }

    pub fn is_stopped(&self) -> bool {
        self.state().stopped
    }

    /// Calls `callback` on the thread that stops, or at once if that has happened. It must not block.
    pub fn on_stop(&self, callback: impl FnOnce() + Send + 'static) -> OnStop {
        let mut state = self.state();
        let key = state.next_key;
        state.next_key += 1;
        if state.stopped {
            drop(state);
            callback();
        } else {
            state.callbacks.insert(key, Box::new(callback));
        }
        OnStop { stop: self.clone(), key }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for OnStop {
    fn drop(&mut self) {
        // The callback may own another registration, so it is dropped outside the lock.
        let callback = self.stop.state().callbacks.remove(&self.key);
        drop(callback);
    }
}

impl fmt::Debug for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Stop").field(&self.is_stopped()).finish()
    }
}
