//! What a session has already been told, so that its next prompt holds only what is new.

use crate::{
    model::{AgentPhase, Event, Result, RuntimeName, Thread},
    store::Ledger,
};

#[derive(Default)]
pub struct Recall {
    /// The session to resume.
    pub session: Option<String>,
    /// The phases whose prompts it has had in this thread.
    briefed: Vec<AgentPhase>,
    /// The phase that it began, and has given no result for.
    pub unfinished: Option<AgentPhase>,
}

impl Recall {
    pub fn of(ledger: &Ledger, thread: &Thread, phase: AgentPhase, runtime: RuntimeName) -> Result<Self> {
        let session = thread.session_for(phase).filter(|session| session.runtime == runtime);
        let mut recall = Self { session: session.and_then(|session| session.id.clone()), ..Self::default() };
        if recall.session.is_none() {
            return Ok(recall);
        }
        let mut prompted = None;
        for entry in ledger.read(|tx| tx.entries(&thread.id, 0))? {
            match entry.event {
                Event::Prompted { phase, .. } => prompted = Some(phase),
                // A runtime names its session only once it has taken the prompt.
                Event::SessionSeen(seen) if seen.id == recall.session => {
                    recall.briefed.extend(prompted);
                    recall.unfinished = prompted;
                }
                Event::Reported { report, .. } if report.questions.is_empty() => recall.unfinished = None,
                Event::FixOrdered(_) => recall.unfinished = None,
                _ => {}
            }
        }
        Ok(recall)
    }

    /// A session that comes from a parent thread does not.
    pub fn knows_thread(&self) -> bool {
        !self.briefed.is_empty()
    }

    pub fn was_briefed(&self, phase: AgentPhase) -> bool {
        self.briefed.contains(&phase)
    }
}
