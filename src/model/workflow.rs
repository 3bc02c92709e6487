//! A workflow: the steps that a thread takes, as data. A thread keeps the one that it opened with.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{AgentPhase, Condition, Doubt, FieldRef, FieldType, Phase};

/// The block of a step that names none.
pub const USUAL_BLOCK: &str = "build";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Workflow {
    pub name: String,
    #[serde(default)]
    pub description: String,
    #[serde(default)]
    pub protected: OnProtected,
    pub steps: Vec<Node>,
    /// The project's own prompt files, by name, as they were when the thread opened.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub prompts: BTreeMap<String, String>,
}

/// What a change to a protected path leads to.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum OnProtected {
    #[default]
    Ask,
    Refuse,
}

/// A step, with what every kind of step may have.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Node {
    /// The name by which later steps know its result.
    pub id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub when: Option<Condition>,
    #[serde(flatten)]
    pub step: Step,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "do", rename_all = "lowercase")]
pub enum Step {
    /// An agent works until it reports.
    Agent {
        phase: AgentPhase,
        block: String,
        #[serde(flatten)]
        brief: Brief,
    },
    /// The owner approves an earlier step's result, or sends it back.
    Approve {
        show: String,
    },
    /// Verification, the review, and the GO-FIX loop.
    Check {
        block: String,
        review: bool,
    },
    /// Landing. It verifies, whatever came before.
    Ship {
        approve: bool,
    },
    Master {},
    /// ork runs a command in the workspace, and commits what that changes.
    Run {
        command: String,
        may_fail: bool,
    },
    /// The owner chooses.
    Ask {
        question: Doubt,
    },
    /// These steps for each item, in turn.
    Each {
        items: FieldRef,
        steps: Vec<Node>,
    },
    /// A child thread for each item. The step ends once they have all landed.
    Spawn {
        items: FieldRef,
        workflow: Box<Workflow>,
    },
}

/// What an agent step asks for, where that differs from its phase's usual.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Brief {
    /// A template, in place of the phase's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt: Option<String>,
    /// Later steps go through its tasks, of which there may be this many.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tasks: Option<usize>,
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub result: IndexMap<String, FieldType>,
}

/// Where a thread stands in its workflow: `[step]`, or within an `each`, `[step, item, step]`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct StepPath(pub(super) Vec<usize>);

impl StepPath {
    pub fn first() -> Self {
        Self(vec![0])
    }

    /// The `each` step and the item, for a path within one.
    pub fn part(&self) -> Option<(usize, usize)> {
        match self.0[..] {
            [each, item, _] => Some((each, item)),
            _ => None,
        }
    }

    /// It comes after that step, and after all the steps within it.
    pub fn is_past(&self, other: &Self) -> bool {
        self > other && !self.0.starts_with(&other.0)
    }
}

impl Step {
    fn inner(&self) -> &[Node] {
        match self {
            Self::Each { steps, .. } => steps,
            _ => &[],
        }
    }
}

impl Workflow {
    pub fn node(&self, path: &StepPath) -> Option<&Node> {
        match path.0[..] {
            [index] => self.steps.get(index),
            [each, _, index] => self.steps.get(each)?.step.inner().get(index),
            _ => None,
        }
    }

    /// The steps at the top level.
    pub fn paths(&self) -> impl Iterator<Item = (StepPath, &Step)> {
        self.steps.iter().enumerate().map(|(index, node)| (StepPath(vec![index]), &node.step))
    }

    /// Every step in the order of the file, those within an `each` too.
    pub fn nodes(&self) -> impl DoubleEndedIterator<Item = &Node> {
        self.steps.iter().flat_map(|node| [node].into_iter().chain(node.step.inner()))
    }

    /// The path past the last step.
    pub fn end(&self) -> StepPath {
        StepPath(vec![self.steps.len()])
    }

    /// The phase of the agent step with this id.
    pub fn phase_named(&self, id: &str) -> Option<AgentPhase> {
        match self.nodes().find(|node| node.id.as_deref() == Some(id))?.step {
            Step::Agent { phase, .. } => Some(phase),
            _ => None,
        }
    }

    pub fn phase_of(&self, step: &Step) -> Phase {
        match step {
            Step::Agent { phase, .. } => phase.phase(),
            Step::Approve { show } => self.phase_named(show).map_or(Phase::Goal, AgentPhase::phase),
            Step::Ask { .. } => Phase::Plan,
            Step::Run { .. } | Step::Each { .. } | Step::Spawn { .. } => Phase::Go,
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
        let mut phases: Vec<_> = self.nodes().map(|node| self.phase_of(&node.step)).collect();
        phases.sort();
        phases.dedup();
        phases
    }

    /// The phases after which the workflow waits for the owner.
    pub fn pauses(&self) -> Vec<Phase> {
        let pause = |node: &Node| match &node.step {
            step @ (Step::Approve { .. } | Step::Ask { .. }) => Some(self.phase_of(step)),
            Step::Ship { approve: true } => Some(Phase::Check),
            _ => None,
        };
        self.nodes().filter_map(pause).collect()
    }

    /// The phase and the block of each step in which an agent may work.
    pub fn agents(&self) -> impl Iterator<Item = (AgentPhase, &str)> {
        self.nodes().filter_map(|node| match &node.step {
            Step::Agent { phase, block, .. } => Some((*phase, block.as_str())),
            Step::Check { block, review: true } => Some((AgentPhase::Check, block.as_str())),
            _ => None,
        })
    }

    /// The workflows of the children that it spawns.
    pub fn spawned(&self) -> impl Iterator<Item = &Workflow> {
        self.nodes().filter_map(|node| match &node.step {
            Step::Spawn { workflow, .. } => Some(&**workflow),
            _ => None,
        })
    }

    /// The block whose agent writes the code, and so also fixes it.
    pub fn fix_block(&self) -> &str {
        let writers = self.agents().filter(|(phase, _)| *phase == AgentPhase::Go);
        writers.last().map_or(USUAL_BLOCK, |(_, block)| block)
    }

    /// `#Classic`.
    pub fn tag(&self) -> String {
        let mut letters = self.name.chars();
        format!("#{}{}", letters.next().unwrap_or_default().to_uppercase(), letters.as_str())
    }
}
