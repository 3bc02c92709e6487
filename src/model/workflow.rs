//! A workflow: the steps that a thread takes, as data.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{AgentPhase, Phase};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Workflow {
    pub name: String,
    #[serde(default)]
    pub description: String,
    /// What a change to a protected path leads to.
    #[serde(default)]
    pub protected: OnProtected,
    pub steps: Vec<Step>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum OnProtected {
    #[default]
    Ask,
    Refuse,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "do", rename_all = "lowercase", deny_unknown_fields)]
pub enum Step {
    /// An agent works until it reports.
    Agent {
        id: Option<String>,
        phase: AgentPhase,
        block: String,
    },
    /// The owner approves an earlier step's result, or sends it back.
    Approve {
        show: String,
    },
    /// Verification, the review, and the GO-FIX loop.
    Check {
        block: String,
        #[serde(default = "yes")]
        review: bool,
    },
    /// Landing. It verifies, whatever came before.
    Ship {
        #[serde(default)]
        approve: bool,
    },
    Master {},
}

fn yes() -> bool {
    true
}

/// Where a thread stands in its workflow: one index for each level of steps.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct StepPath(Vec<usize>);

impl StepPath {
    pub fn first() -> Self {
        Self(vec![0])
    }

    /// The step after this one, at the same level.
    #[must_use]
    pub fn following(&self) -> Self {
        let mut path = self.clone();
        if let Some(last) = path.0.last_mut() {
            *last += 1;
        }
        path
    }
}

impl Workflow {
    pub fn step(&self, path: &StepPath) -> Option<&Step> {
        self.steps.get(*path.0.first()?)
    }

    pub fn paths(&self) -> impl Iterator<Item = (StepPath, &Step)> {
        self.steps.iter().enumerate().map(|(index, step)| (StepPath(vec![index]), step))
    }

    /// The step that an `approve` shows.
    pub fn named(&self, name: &str) -> Option<(StepPath, AgentPhase)> {
        self.paths().find_map(|(path, step)| match step {
            Step::Agent { id: Some(id), phase, .. } if id == name => Some((path, *phase)),
            _ => None,
        })
    }

    pub fn phase_of(&self, step: &Step) -> Phase {
        match step {
            Step::Agent { phase, .. } => phase.phase(),
            Step::Approve { show } => self.named(show).map_or(Phase::Goal, |(_, phase)| phase.phase()),
            Step::Check { .. } => Phase::Check,
            Step::Ship { .. } => Phase::Ship,
            Step::Master {} => Phase::Master,
        }
    }

    /// The first step of a phase.
    pub fn start_of(&self, phase: Phase) -> Option<StepPath> {
        self.paths().find(|(_, step)| self.phase_of(step) == phase).map(|(path, _)| path)
    }

    pub fn phases(&self) -> Vec<Phase> {
        let mut phases: Vec<_> = self.steps.iter().map(|step| self.phase_of(step)).collect();
        phases.dedup();
        phases
    }

    /// The phases after which the workflow waits for the owner.
    pub fn pauses(&self) -> Vec<Phase> {
        let pause = |step: &Step| match step {
            Step::Approve { .. } => Some(self.phase_of(step)),
            Step::Ship { approve: true } => Some(Phase::Check),
            _ => None,
        };
        self.steps.iter().filter_map(pause).collect()
    }

    /// The block whose agent reviews, if the workflow has a review.
    pub fn review_block(&self) -> Option<&str> {
        self.steps.iter().find_map(|step| match step {
            Step::Check { block, review: true } => Some(block.as_str()),
            _ => None,
        })
    }

    /// The block whose agent writes the code, and so also fixes it.
    pub fn fix_block(&self) -> &str {
        let block = self.steps.iter().rev().find_map(|step| match step {
            Step::Agent { phase: AgentPhase::Go, block, .. } => Some(block.as_str()),
            _ => None,
        });
        block.unwrap_or_default()
    }

    /// `#Classic`.
    pub fn tag(&self) -> String {
        let mut letters = self.name.chars();
        format!("#{}{}", letters.next().unwrap_or_default().to_uppercase(), letters.as_str())
    }
}
