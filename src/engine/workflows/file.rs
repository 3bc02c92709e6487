//! The format of a workflow's file. The doc comments here are the descriptions of its JSON Schema.

use std::fmt;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{
    Deserialize, Deserializer,
    de::{self, SeqAccess, value::SeqAccessDeserializer},
};
use serde_saphyr::Spanned;
use strum::Display;

use crate::model::{AgentPhase, Doubt, FieldType, OnProtected};

/// An ork workflow. The file's name is the workflow's.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "ork workflow")]
pub struct WorkflowFile {
    /// One line for `ork workflow list`.
    pub description: Option<String>,
    /// Whether a change to a protected path is asked about or refused.
    #[serde(default)]
    pub protected: OnProtected,
    #[schemars(with = "Vec<StepFile>")]
    pub steps: Vec<Spanned<StepFile>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema, Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Verb {
    /// An agent works until it reports.
    Agent,
    /// The owner approves an earlier step's result, or sends it back.
    Approve,
    /// Verification, the review and the GO-FIX loop.
    Check,
    /// Landing. It verifies, whatever came before.
    Ship,
    /// The index and the postmortem.
    Master,
    /// ork runs a command in the workspace, and commits what that changes.
    Run,
    /// The owner chooses among two to four options.
    Ask,
    /// Steps for each item of a list, in turn.
    Each,
    /// A child thread for each item of a list, in parallel.
    Spawn,
}

#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum StepPhase {
    Goal,
    Plan,
    Go,
}

impl From<StepPhase> for AgentPhase {
    fn from(phase: StepPhase) -> Self {
        match phase {
            StepPhase::Goal => Self::Goal,
            StepPhase::Plan => Self::Plan,
            StepPhase::Go => Self::Go,
        }
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct StepFile {
    #[serde(rename = "do")]
    pub verb: Verb,
    /// The name by which later steps know its result.
    #[schemars(with = "Option<String>")]
    pub id: Option<Spanned<String>>,
    /// Skips the step unless this holds: `ID.FIELD`, `not ID.FIELD`, `ID.FIELD == WORD` or `ID.FIELD != WORD`.
    #[schemars(with = "Option<String>")]
    pub when: Option<Spanned<String>>,
    /// agent: GOAL and PLAN only read, and GO writes.
    pub phase: Option<StepPhase>,
    /// agent, check: the name by which `ork setup` chooses its runtime. Unset, it is `build`.
    pub block: Option<String>,
    /// agent: a template, or the name of one in .ork/prompts.
    #[schemars(with = "Option<String>")]
    pub prompt: Option<Spanned<String>>,
    /// agent: the most tasks that a PLAN may report.
    #[schemars(range(min = 1, max = 100))]
    pub tasks: Option<usize>,
    /// agent: the fields that it must report, each `text`, `boolean`, `number`, `list`, or a list of words to choose from.
    #[schemars(with = "Option<IndexMap<String, TypeSchema>>")]
    pub result: Option<IndexMap<String, TypeFile>>,
    /// approve: the id of an earlier agent step.
    #[schemars(with = "Option<String>")]
    pub show: Option<Spanned<String>>,
    /// check: whether an agent reviews the change. Unset, one does.
    pub review: Option<bool>,
    /// ship: whether it waits for the owner.
    pub approve: Option<bool>,
    /// run: a shell command. Within an `each`, the item is in `$ORK_ITEM`.
    pub command: Option<String>,
    /// run: whether the thread goes on if the command fails.
    pub may_fail: Option<bool>,
    /// ask: what the owner is asked.
    pub question: Option<Doubt>,
    /// each, spawn: a list that an earlier step left, as in `plan.tasks`.
    #[serde(rename = "in")]
    #[schemars(with = "Option<String>")]
    pub items: Option<Spanned<String>>,
    /// each: the steps for one item.
    #[schemars(with = "Option<Vec<StepFile>>")]
    pub steps: Option<Vec<Spanned<StepFile>>>,
    /// spawn: the children's workflow.
    #[schemars(with = "Option<String>")]
    pub workflow: Option<Spanned<String>>,
}

impl StepFile {
    /// A key that it has, and that its kind of step does not take.
    pub fn stray_key(&self) -> Option<&'static str> {
        use Verb::*;
        let keys: [(_, _, &[Verb]); 14] = [
            ("phase", self.phase.is_some(), &[Agent]),
            ("block", self.block.is_some(), &[Agent, Check]),
            ("prompt", self.prompt.is_some(), &[Agent]),
            ("tasks", self.tasks.is_some(), &[Agent]),
            ("result", self.result.is_some(), &[Agent]),
            ("show", self.show.is_some(), &[Approve]),
            ("review", self.review.is_some(), &[Check]),
            ("approve", self.approve.is_some(), &[Ship]),
            ("command", self.command.is_some(), &[Run]),
            ("may_fail", self.may_fail.is_some(), &[Run]),
            ("question", self.question.is_some(), &[Ask]),
            ("in", self.items.is_some(), &[Each, Spawn]),
            ("steps", self.steps.is_some(), &[Each]),
            ("workflow", self.workflow.is_some(), &[Spawn]),
        ];
        keys.into_iter().find(|(_, has, takers)| *has && !takers.contains(&self.verb)).map(|(key, ..)| key)
    }
}

const TYPES: &[&str] = &["text", "boolean", "number", "list"];

pub struct TypeFile(pub FieldType);

impl<'de> Deserialize<'de> for TypeFile {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(Self(FieldType::Text))
    }
}

impl<'de> de::Visitor<'de> for TypeFile {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}, or a list of words to choose from", TYPES.join(", "))
    }

    fn visit_str<E: de::Error>(self, word: &str) -> Result<Self, E> {
        let types = [FieldType::Text, FieldType::Boolean, FieldType::Number, FieldType::List];
        let named = TYPES.iter().zip(types).find(|(name, _)| name.eq_ignore_ascii_case(word));
        named.map(|(_, kind)| Self(kind)).ok_or_else(|| E::unknown_variant(word, TYPES))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, words: A) -> Result<Self, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(words)).map(|words| Self(FieldType::Choice(words)))
    }
}

struct TypeSchema;

impl JsonSchema for TypeSchema {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Type".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({"anyOf": [{"enum": TYPES}, {"type": "array", "minItems": 2, "items": {"type": "string"}}]})
    }
}

/// Draft 7, which editors' YAML support reads.
pub fn schema() -> serde_json::Value {
    let generator = schemars::generate::SchemaSettings::draft07().into_generator();
    generator.into_root_schema_for::<WorkflowFile>().to_value()
}
