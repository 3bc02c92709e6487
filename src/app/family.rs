//! A thread together with the threads that it spawned, and threads that wait for one another.

use std::sync::Arc;

use super::{App, Mark};
use crate::{model::*, store::Tx};

/// The thread first, and each child after its parent.
pub(super) fn family(tx: &Tx, id: &ThreadId) -> Result<Vec<Arc<Thread>>> {
    let mut family = vec![tx.thread(id)?];
    for child in family[0].clone().children.values().flatten() {
        family.extend(self::family(tx, child)?);
    }
    Ok(family)
}

impl App {
    /// Like `direct`, and each descendant gets the event that `descend` has for it.
    pub(super) fn direct_family(
        &self,
        id: &ThreadId,
        resumes: bool,
        decide: impl FnOnce(&Thread) -> Result<Vec<Event>>,
        descend: impl Fn(&Thread) -> Option<Event>,
    ) -> Result<Mark> {
        let members = self.ledger.read(|tx| family(tx, id))?;
        let resumed: Vec<_> = members.iter().filter(|_| resumes).map(|member| member.id.clone()).collect();
        let submitted = self.submit(&resumed, |tx| {
            let members = family(tx, id)?;
            decide(&members[0])?.into_iter().try_for_each(|event| tx.append(id, event))?;
            members[1..]
                .iter()
                .try_for_each(|member| descend(member).map_or(Ok(()), |event| tx.append(&member.id, event)))
        });
        submitted.map(|(mark, ())| mark)
    }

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
                open.map(|thread| thread.after.clone()).unwrap_or_default()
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
