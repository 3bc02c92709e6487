//! Makes threads wait for one another.

use super::{App, Mark};
use crate::model::*;

impl App {
    /// Makes a thread wait, from its next step on, until another has landed, or ends that wait.
    pub fn sequence(&self, id: &ThreadId, after: &ThreadId, waits: bool) -> Result<Mark> {
        let submitted = self.submit(&[], |tx| {
            let (thread, other) = (tx.thread(id)?, tx.thread(after)?);
            thread.require_open()?;
            if !waits && !thread.after.contains(after) {
                return Err(thread.wrong_state(format!("does not wait for {}", other.name())));
            }
            tx.append(id, Event::Sequenced { after: after.clone(), waits })?;
            let awaited = |id: &ThreadId| {
                let open = tx.thread(id).ok().filter(|thread| !thread.is_delivered());
                open.map_or_default(|thread| thread.after.clone())
            };
            let Some(cycle) = cycle_through(id, awaited) else { return Ok(()) };
            let names =
                cycle.iter().map(|id| Ok(tx.thread(id)?.name().to_owned())).collect::<Result<Vec<_>>>()?;
            Err(Fault::usage(format!("these threads would wait for one another: {}", names.join(" → ")))
                .next("end one of the waits first: ork thread after THREAD OTHER --remove"))
        });
        submitted.map(|(mark, ())| mark)
    }
}
