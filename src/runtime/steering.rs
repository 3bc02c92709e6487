//! Carries the owner's messages to an agent while it works.

use std::{
    mem,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

/// Clones share one queue. A message counts as read only at its [`super::Event::Delivered`]: the
/// caller puts any other in the next prompt.
#[derive(Clone, Default)]
pub struct Steering(Arc<Mutex<Queue>>);

#[derive(Default)]
struct Queue {
    messages: Vec<(u64, String)>,
    wake: Option<Box<dyn Fn() + Send>>,
}

impl Steering {
    pub fn say(&self, id: u64, text: impl Into<String>) {
        let mut queue = self.queue();
        queue.messages.push((id, text.into()));
        if let Some(wake) = &queue.wake {
            wake();
        }
    }

    pub(super) fn take(&self) -> Vec<(u64, String)> {
        mem::take(&mut self.queue().messages)
    }

    /// `wake` must not block.
    pub(super) fn on_message(&self, wake: impl Fn() + Send + 'static) {
        self.queue().wake = Some(Box::new(wake));
    }

    fn queue(&self) -> MutexGuard<'_, Queue> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
