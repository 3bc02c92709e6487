//! Which session a run continues, and what that has already been told, so that its prompt holds only what is new.

use crate::{
    model::{AgentPhase, Event, Result, Session, Thread},
    store::Ledger,
};

/// A session that is fuller than this gets no further step.
const FULL_ENOUGH: f64 = 0.70;
/// One that is fuller than this is left at once.
const TOO_FULL: f64 = 0.85;
/// A phase that has had this many sessions is left to the runtime's own compaction.
const SESSIONS_PER_PHASE: usize = 4;

#[derive(Default)]
pub struct Recall {
    /// The session to resume.
    pub session: Option<String>,
    /// How full its context was when it last ran.
    pub fill: Option<f64>,
    /// The phases whose prompts it has had in this thread.
    briefed: Vec<AgentPhase>,
    /// The phase that it began, and has given no result for.
    pub unfinished: Option<AgentPhase>,
    /// The sessions that have worked on this phase since the last result.
    predecessors: Vec<String>,
}

impl Recall {
    /// `session` is the thread's, if the run can continue it.
    pub fn of(
        ledger: &Ledger,
        thread: &Thread,
        phase: AgentPhase,
        session: Option<&Session>,
    ) -> Result<Self> {
        let mut recall = Self { session: session.and_then(|session| session.id.clone()), ..Self::default() };
        if thread.record.prompts.is_empty() {
            return Ok(recall);
        }
        let (mut prompted, mut is_own_run) = (None, false);
        for entry in ledger.read(|tx| tx.entries(&thread.id, 0))? {
            match entry.event {
                Event::Prompted { phase, .. } => (prompted, is_own_run) = (Some(phase), false),
                // A runtime names its session only once it has taken the prompt.
                Event::SessionSeen(Session { id: Some(id), .. }) => {
                    is_own_run = recall.session.as_ref() == Some(&id);
                    if is_own_run {
                        recall.briefed.extend(prompted);
                        recall.unfinished = prompted;
                    }
                    if prompted == Some(phase) && !recall.predecessors.contains(&id) {
                        recall.predecessors.push(id);
                    }
                }
                Event::Used(usage) if is_own_run => recall.fill = usage.context_fill.or(recall.fill),
                Event::Reported { report, .. } if !report.questions.is_empty() => {}
                Event::Reported { .. } | Event::FixOrdered(_) => {
                    (recall.unfinished, recall.predecessors) = (None, Vec::new());
                }
                _ => {}
            }
        }
        Ok(recall)
    }

    /// The fill of a session that is too full to continue. One that is in the middle of a phase has more room.
    pub fn overfull(&self, phase: AgentPhase) -> Option<f64> {
        let limit = if self.unfinished == Some(phase) { self.fill_limit() } else { FULL_ENOUGH };
        self.fill.filter(|fill| *fill > limit)
    }

    /// The fill at which a run is cut short, for a new session to go on.
    pub fn fill_limit(&self) -> f64 {
        if self.predecessors.len() < SESSIONS_PER_PHASE { TOO_FULL } else { f64::INFINITY }
    }

    /// A session that comes from a parent thread does not.
    pub fn knows_thread(&self) -> bool {
        !self.briefed.is_empty()
    }

    /// Whether another session left this phase half done.
    pub fn takes_over(&self) -> bool {
        self.session.is_none() && !self.predecessors.is_empty()
    }

    pub fn was_briefed(&self, phase: AgentPhase) -> bool {
        self.briefed.contains(&phase)
    }
}
