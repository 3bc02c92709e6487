//! A thread on the forge: its pushed branch, its pull request, and what CI says of its commit.

mod checks;
pub mod dossier;
mod export;

use std::{collections::BTreeSet, fmt};

pub use checks::{CiRun, CiState};
pub use export::{Export, Seal};
use serde::{Deserialize, Serialize};

use super::{story::Tone, *};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Forge {
    /// The owner asked for a pull request, whatever the manifest says.
    pub wants_pull: bool,
    /// Its claims have been exported, so every later offer exports them too.
    pub exports: bool,
    pub offer: Option<Offer>,
    /// The reviews and comments that have gone to the agent.
    pub heard: BTreeSet<String>,
    /// What the running step last found that it waits for.
    pub awaited: Option<String>,
    /// The owner wants a fresh look, in their present environment.
    pub look_again: bool,
}

/// A verified commit that is on the thread's branch of the remote.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Offer {
    pub commit: Commit,
    /// The digest of the thread's export when it was pushed.
    pub export: Digest,
    pub pull: Option<PullRequest>,
    /// The required check that has passed on it.
    pub passed: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PullRequest {
    pub number: u64,
    pub url: String,
}

impl fmt::Display for PullRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "pull request #{}", self.number)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ForgeEvent {
    PullWanted,
    /// `commit` adds the export to `from` and changes no file, so all that is known of `from` holds for it.
    Sealed {
        from: Commit,
        commit: Commit,
    },
    Offered(Offer),
    Awaited(String),
    /// This check passed on the offered commit.
    Passed(String),
    Heard(Vec<String>),
    /// The pull request ended without the offered commit.
    Closed,
}

impl Forge {
    pub fn pull(&self) -> Option<&PullRequest> {
        self.offer.as_ref()?.pull.as_ref()
    }

    /// Notes the events that start and end a look at the forge.
    pub(super) fn follow(&mut self, event: &Event) {
        match event {
            Event::Driven(_) => (self.awaited, self.look_again) = (None, true),
            Event::Began(_) | Event::Ended => (self.awaited, self.look_again) = (None, false),
            _ => {}
        }
    }
}

impl Thread {
    pub(super) fn apply_forge(&mut self, event: &ForgeEvent) {
        let forge = &mut self.forge;
        match event {
            ForgeEvent::PullWanted => forge.wants_pull = true,
            ForgeEvent::Sealed { from, commit } => {
                forge.exports = true;
                let verified = self.verification.iter_mut().map(|verification| &mut verification.commit);
                for known in
                    verified.chain(&mut self.gathered).chain([&mut self.head]).filter(|known| *known == from)
                {
                    *known = commit.clone();
                }
            }
            ForgeEvent::Offered(offer) => forge.offer = Some(offer.clone()),
            ForgeEvent::Awaited(what) => {
                forge.awaited = (!forge.look_again).then(|| what.clone());
                self.failure = None;
            }
            ForgeEvent::Passed(check) => {
                forge.offer.iter_mut().for_each(|offer| offer.passed = Some(check.clone()));
                self.failure = None;
            }
            ForgeEvent::Heard(ids) => {
                forge.heard.extend(ids.iter().cloned());
                // A person asked for this round, so the earlier ones no longer count.
                self.rounds = 0;
            }
            ForgeEvent::Closed => forge.offer.iter_mut().for_each(|offer| offer.pull = None),
        }
    }

    /// The offer, if it is of the head with today's claims.
    pub fn offered(&self, standing: &Standing) -> Option<&Offer> {
        let is_current =
            |offer: &&Offer| offer.commit == self.head && offer.export == Digest::of(&self.export(standing));
        self.forge.offer.as_ref().filter(is_current)
    }

    /// What a thread that is cleared to ship does next.
    pub(super) fn shipping(&self, mode: ShipMode, standing: &Standing) -> Work {
        let is_green = || self.offered(standing).is_some_and(|offer| offer.passed == self.route.check);
        if mode != ShipMode::Pr && (self.route.check.is_none() || is_green()) {
            Work::Land { mode }
        } else {
            Work::Offer
        }
    }

    /// The words by which the forge closes the thread's issue when its work reaches the default branch.
    pub fn closing_words(&self) -> Option<String> {
        if let Origin::Issue(number) = self.charter.origin { Some(format!("Closes #{number}")) } else { None }
    }

    pub fn is_on_offer(&self) -> bool {
        matches!(self.running, Some(Running { work: Work::Offer, .. }))
    }

    /// Its pull request is open and up to date, and may now wait for days.
    pub fn is_in_review(&self) -> bool {
        self.forge.awaited.is_some() && self.forge.pull().is_some()
    }
}

impl ForgeEvent {
    pub(super) fn told(&self) -> Option<(Tone, String)> {
        Some(match self {
            Self::Sealed { commit, .. } => {
                (Tone::Plain, format!("commit {} exports the claims for CI", commit.short()))
            }
            Self::Offered(Offer { commit, pull: Some(pull), .. }) => {
                (Tone::Good, format!("{pull} is at {}: {}", commit.short(), pull.url))
            }
            Self::Offered(Offer { commit, .. }) => (Tone::Plain, format!("pushed {} for CI", commit.short())),
            Self::Awaited(what) => (Tone::Plain, format!("waits for {what}")),
            Self::Passed(check) => (Tone::Good, format!("{check} passed on CI")),
            Self::PullWanted | Self::Heard(_) | Self::Closed => return None,
        })
    }
}
