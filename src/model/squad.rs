//! A squad: who works on a thread, for how long, with which tools, and how strictly the work is reviewed.

use std::{mem, time::Duration};

use serde::{Deserialize, Serialize};

use super::{AgentPhase, Finding, RuntimeChoice, Severity, Thread, ToolRules, text};

/// A profile as it stood when its thread opened. What it leaves unset comes from the manifest.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Squad {
    pub name: String,
    /// How many of the squad's threads may have an agent writing at once.
    pub coders: Option<usize>,
    pub planner: RuntimeChoice,
    pub coder: RuntimeChoice,
    /// One for each review that a commit gets.
    pub reviewers: Vec<RuntimeChoice>,
    /// How long one run of an agent may take.
    #[serde(with = "in_words")]
    pub time_limit: Option<Duration>,
    pub threshold: Option<Severity>,
    pub tools: ToolRules,
    /// Its agents run unconfined and ask for no permission. A charter has this only with the user's consent.
    pub yolo: bool,
}

impl Squad {
    /// The flags' choice, filled in from the phase's role. `review` counts the reviews that the commit has had.
    pub fn choice(&self, flags: &RuntimeChoice, phase: AgentPhase, review: usize) -> RuntimeChoice {
        let role = match phase {
            AgentPhase::Goal | AgentPhase::Plan => Some(&self.planner),
            AgentPhase::Go | AgentPhase::GoFix => Some(&self.coder),
            AgentPhase::Check => self.reviewers.get(review),
        };
        role.into_iter().fold(flags.clone(), RuntimeChoice::or)
    }

    pub fn reviews(&self) -> usize {
        self.reviewers.len().max(1)
    }

    /// What sets it apart, in one line.
    pub fn outline(&self) -> String {
        let parts = [
            self.coders.map(|coders| text::count(coders, "coder")),
            Some(text::count(self.reviews(), "reviewer")),
            self.threshold.map(|threshold| format!("threshold {threshold}")),
            self.time_limit.map(|limit| format!("{} a run", humantime::format_duration(limit))),
            (!self.tools.is_empty()).then(|| "limited tools".to_owned()),
            self.yolo.then(|| "yolo".to_owned()),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
    }

    /// What whoever starts it may not expect. `parallel` is the manifest's.
    pub fn caveats(&self, parallel: usize) -> impl Iterator<Item = String> + use<> {
        let name = &self.name;
        let yolo = self
            .yolo
            .then(|| format!("the agents of {name} run with all of your rights, and ask for nothing"));
        let coders = self.coders.filter(|coders| *coders > parallel).map(|coders| {
            format!("{name} has {coders} coders, but the manifest's `parallel` lets {parallel} work at once")
        });
        yolo.into_iter().chain(coders)
    }
}

impl Thread {
    pub fn squad(&self) -> Option<&Squad> {
        self.charter.squad.as_ref()
    }

    /// What the flags and the squad say of the next agent's runtime. Both beat the manifest.
    pub fn own_choice(&self, phase: AgentPhase) -> RuntimeChoice {
        let flags = &self.charter.runtime;
        self.squad().map_or_else(|| flags.clone(), |squad| squad.choice(flags, phase, self.panel.len()))
    }

    /// How many reviews a commit gets.
    pub fn reviewers(&self) -> usize {
        self.squad().map_or(1, Squad::reviews)
    }

    /// Findings count only once every reviewer has reported, so that none sees another's.
    pub(super) fn take_review(&mut self, findings: &[Finding]) {
        self.review_session = None;
        self.panel.push(findings.to_vec());
        if self.panel.len() < self.reviewers() {
            return;
        }
        self.record.reviews += 1;
        self.findings.clear();
        for finding in mem::take(&mut self.panel).into_iter().flatten() {
            if !self.findings.contains(&finding) {
                self.findings.push(finding);
            }
        }
    }
}

/// A length of time is stored and shown as a squad's file has it.
mod in_words {
    use std::time::Duration;

    use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

    pub fn serialize<S: Serializer>(time: &Option<Duration>, to: S) -> Result<S::Ok, S::Error> {
        time.map(|time| humantime::format_duration(time).to_string()).serialize(to)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Duration>, D::Error> {
        let written = Option::<String>::deserialize(from)?;
        written.map(|words| humantime::parse_duration(&words).map_err(D::Error::custom)).transpose()
    }
}
