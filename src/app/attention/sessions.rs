//! The radar over the agents' sessions on this machine, and the record of what it saw.

use std::collections::HashMap;

use chrono::Utc;
use serde::{Deserialize, Serialize};

use super::User;
pub use crate::runtime::radar::State as SessionState;
use crate::{
    app::App,
    model::Result,
    runtime::{
        self,
        radar::{self, Program, Sighting},
    },
};

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Seen {
    #[serde(flatten)]
    pub sighting: Sighting,
    /// The name of the thread that it serves, if ork started it.
    pub thread: Option<String>,
}

/// A session's change of state, as the ledger has it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Change {
    pub program: Program,
    pub session: String,
    pub folder: String,
    /// Nothing once the session has ended.
    pub state: Option<SessionState>,
    pub evidence: String,
}

impl User {
    /// The sessions, those that most need a person first.
    pub fn sessions(&self) -> Result<Vec<Seen>> {
        let accounts = self.settings()?.accounts;
        let named = accounts.iter().map(|it| runtime::named(it.runtime).with_account(&self.env, &it.dir));
        let sightings = radar::scan(&Vec::from_iter(named.chain([self.env.clone()])), Utc::now());
        let mut own = HashMap::new();
        if !sightings.is_empty() && self.dirs.state.exists() {
            for app in App::all(&self.env, &self.exe)? {
                for thread in app.ledger.read(|tx| tx.live_threads())? {
                    let sessions = thread.session.iter().chain(&thread.review_session);
                    own.extend(sessions.filter_map(|own| Some((own.id.clone()?, thread.name().to_owned()))));
                }
            }
        }
        let seen = |sighting: Sighting| Seen { thread: own.get(&sighting.session).cloned(), sighting };
        Ok(sightings.into_iter().map(seen).collect())
    }
}

impl App {
    /// Appends the states that differ from those last recorded, and returns them.
    pub fn record_sessions(&self, sessions: &[Seen]) -> Result<Vec<Change>> {
        self.ledger.write(|tx| {
            let recorded = tx.last_sightings::<Change>()?;
            let mut open: Vec<_> = recorded.into_iter().filter(|last| last.state.is_some()).collect();
            let mut changes = Vec::new();
            for Seen { sighting, .. } in sessions {
                let Sighting { program, session, folder, state, evidence, .. } = sighting.clone();
                let last = open.iter().position(|last| last.session == session).map(|at| open.remove(at));
                if last.is_none_or(|last| last.state != Some(state)) {
                    changes.push(Change { program, session, folder, state: Some(state), evidence });
                }
            }
            let ended = |last| Change { state: None, evidence: "it is no longer seen".to_owned(), ..last };
            changes.extend(open.into_iter().map(ended));
            changes.iter().try_for_each(|change| tx.append_sighting(change)).map(|()| changes)
        })
    }
}
