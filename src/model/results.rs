//! What a step leaves for later ones: named fields with types, and the one-line conditions on them.

use std::{fmt, str::FromStr};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{AgentPhase, Step};

/// How many tasks a plan, and how many entries a list, may have.
pub const ITEM_LIMIT: usize = 100;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FieldType {
    Text,
    Boolean,
    Number,
    /// Of texts.
    List,
    Tasks,
    /// One of these words.
    Choice(Vec<String>),
}

impl FieldType {
    pub fn admits(&self, value: &Value) -> bool {
        match (self, value) {
            (Self::Text, Value::String(_))
            | (Self::Boolean, Value::Bool(_))
            | (Self::Number, Value::Number(_)) => true,
            (Self::List, Value::Array(items)) => {
                items.len() <= ITEM_LIMIT && items.iter().all(Value::is_string)
            }
            (Self::Choice(words), Value::String(word)) => words.contains(word),
            _ => false,
        }
    }
}

impl fmt::Display for FieldType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text => f.write_str("a text"),
            Self::Boolean => f.write_str("true or false"),
            Self::Number => f.write_str("a number"),
            Self::List => write!(f, "a list of at most {ITEM_LIMIT} texts"),
            Self::Tasks => f.write_str("a list of tasks"),
            Self::Choice(words) => write!(f, "one of \"{}\"", words.join("\", \"")),
        }
    }
}

impl Step {
    /// The fields of its result.
    pub fn fields(&self) -> IndexMap<String, FieldType> {
        use FieldType::*;
        let choice = |words: &[&str]| Choice(words.iter().map(ToString::to_string).collect());
        let fields = match self {
            Self::Agent { phase, brief, .. } => {
                let of_phase = match phase {
                    AgentPhase::Goal => vec![("kind", choice(&["change", "preserve"])), ("unbound", Boolean)],
                    AgentPhase::Plan => vec![("tasks", Tasks)],
                    _ => Vec::new(),
                };
                let own = brief.result.iter().map(|(name, kind)| (name.as_str(), kind.clone()));
                [("summary", Text)].into_iter().chain(of_phase).chain(own).collect()
            }
            Self::Run { .. } => vec![("ok", Boolean), ("output", Text), ("lines", List)],
            Self::Ask { question } => {
                let letters = &["a", "b", "c", "d"][..question.options.len().min(4)];
                vec![("answer", choice(letters)), ("label", Text), ("note", Text)]
            }
            _ => Vec::new(),
        };
        fields.into_iter().map(|(name, kind)| (name.to_owned(), kind)).collect()
    }
}

/// `plan.tasks`: one field of an earlier step's result.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FieldRef {
    pub step: String,
    pub field: String,
}

impl FromStr for FieldRef {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.trim().to_lowercase().split('.').collect::<Vec<_>>()[..] {
            [step, field] | ["steps", step, field] => Ok(Self { step: step.into(), field: field.into() }),
            _ => Err(format!("`{text}` is not a step's id and a field, as in `plan.tasks`")),
        }
    }
}

impl fmt::Display for FieldRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.step, self.field)
    }
}

/// `tests.ok`, `not tests.ok`, `triage.risk == high` or `triage.risk != low`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Condition {
    pub field: FieldRef,
    /// Without a word, it asks whether the field is true, not zero or not empty.
    pub equals: Option<String>,
    pub negated: bool,
}

impl Condition {
    /// The field of a step that was skipped has no value, and so is false and equals nothing.
    pub fn holds(&self, value: &Value) -> bool {
        let is_so = match (&self.equals, value) {
            (_, Value::Null | Value::Object(_)) | (Some(_), Value::Array(_)) => false,
            (Some(word), Value::String(text)) => text.trim().eq_ignore_ascii_case(word),
            (Some(word), Value::Number(number)) => word.parse().ok() == number.as_f64(),
            (Some(word), Value::Bool(is)) => word.eq_ignore_ascii_case(&is.to_string()),
            (None, Value::String(text)) => !text.trim().is_empty(),
            (None, Value::Number(number)) => number.as_f64() != Some(0.0),
            (None, Value::Bool(is)) => *is,
            (None, Value::Array(items)) => !items.is_empty(),
        };
        is_so != self.negated
    }
}

impl FromStr for Condition {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let words =
            shlex::split(&text.replacen("==", " == ", 1).replacen("!=", " != ", 1)).unwrap_or_default();
        let (field, equals, negated) = match &words[..] {
            [field] => (field, None, false),
            [not, field] if not.eq_ignore_ascii_case("not") => (field, None, true),
            [field, sign, word] if sign == "==" || sign == "!=" => (field, Some(word.clone()), sign == "!="),
            _ => {
                return Err(
                    "a condition is `ID.FIELD`, `not ID.FIELD`, `ID.FIELD == WORD` or `ID.FIELD != WORD`"
                        .into(),
                );
            }
        };
        Ok(Self { field: field.parse()?, equals, negated })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_condition_reads_each_type() {
        let holds = |text: &str, value: Value| text.parse::<Condition>().unwrap().holds(&value);
        assert!(holds("a.b", json!(true)) && holds("a.b", json!(["x"])) && holds("NOT a.b", json!(" ")));
        assert!(holds("a.b==High", json!("high")) && holds("a.b == 'two words'", json!("two words\n")));
        assert!(
            holds("a.b == 2", json!(2.0)) && holds("steps.a.b != 3", json!(2)) && !holds("a.b", json!(0))
        );
        assert!(!holds("a.b == x", Value::Null) && holds("a.b != x", Value::Null));
        for wrong in ["", "a", "a.b and c.d", "a.b > 2", "a.b ==", "not a.b == c"] {
            assert!(wrong.parse::<Condition>().is_err(), "{wrong}");
        }
    }
}
