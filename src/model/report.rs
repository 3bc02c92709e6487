//! The report with which an agent ends a phase, and what makes one valid.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use strum::Display;

use super::{AgentPhase, Brief, ITEM_LIMIT};

// The doc comments in this file are the schema's descriptions, which models read.

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Report {
    /// One or two sentences.
    pub summary: String,
    /// change: behaviour or content differs. preserve: a refactor or an upgrade. answer: no file changes, and the summary is the answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<Kind>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub claims: Vec<ReportedClaim>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tasks: Vec<Task>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<Finding>,
    /// Only if the prompt names its fields.
    #[serde(skip_serializing_if = "serde_json::Map::is_empty")]
    pub result: serde_json::Map<String, Value>,
    /// What the next agent in this repository should know. Usually none.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub lessons: Vec<String>,
    /// Choices that you made for the owner, who can overturn them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub decisions: Vec<Decision>,
    /// Instead of a result, when only the owner can choose.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub questions: Vec<Doubt>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Kind {
    #[default]
    Change,
    Preserve,
    Answer,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReportedClaim {
    pub statement: String,
    /// The file that it is about.
    #[serde(default)]
    pub file: String,
    /// A shell command, run from the repository's root, that exits 0 only if the statement is true.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    /// The command searches for a counter-example, and exit 1 (none found) upholds the statement.
    #[serde(default)]
    pub negative: bool,
    /// It was true before the change and must stay true.
    #[serde(default)]
    pub invariant: bool,
    /// The number of the criterion that it proves.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub criterion: Option<usize>,
}

/// The most bytes in a text that is handed to a shell. The system refuses an argument of 128 KiB.
const ARGUMENT_LIMIT: usize = 16 * 1024;

impl ReportedClaim {
    pub fn check_size(&self) -> Result<(), String> {
        let texts = [&self.statement, &self.file].into_iter().chain(&self.command);
        require(
            texts.map(String::len).all(|bytes| bytes <= ARGUMENT_LIMIT),
            "a claim's statement, file and command are each at most 16 KiB: put a long command in a script",
        )
    }

    /// Its command, unless that is missing or blank.
    pub(super) fn judge(&self) -> Option<&str> {
        self.command.as_deref().filter(|command| filled(command))
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Task {
    pub title: String,
    /// What to do, if another agent will do it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub details: Option<String>,
    /// `preserve`, if it must alter no behaviour.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kind: Option<Kind>,
    /// The files that it touches.
    #[serde(default)]
    pub paths: Vec<String>,
    /// How it is checked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub check: Option<String>,
    /// Titles of earlier tasks that it needs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub after: Vec<String>,
}

#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema, Display,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Severity {
    Low,
    #[serde(alias = "medium")]
    Mid,
    #[default]
    High,
    Critical,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    pub severity: Severity,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    pub text: String,
}

impl std::fmt::Display for Finding {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "[{}] ", self.severity)?;
        match (&self.file, self.line) {
            (Some(file), Some(line)) => write!(f, "{file}:{line}: ")?,
            (Some(file), None) => write!(f, "{file}: ")?,
            _ => {}
        }
        f.write_str(&self.text)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Decision {
    pub what: String,
    pub why: String,
    /// How to change it.
    #[serde(default)]
    pub undo: String,
    #[serde(default)]
    pub cost_now: String,
    #[serde(default)]
    pub cost_later: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Doubt {
    /// A few words.
    pub title: String,
    /// One sentence of at most 200 characters.
    pub text: String,
    /// Two to four, known as a to d.
    pub options: Vec<DoubtOption>,
    /// The letter of the option that you recommend.
    pub recommended: String,
    /// Why you recommend it.
    pub why: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct DoubtOption {
    pub label: String,
    /// What follows from it, in one line.
    pub consequence: String,
}

impl Doubt {
    pub const TEXT_LIMIT: usize = 200;

    /// The position of the recommended option, if `recommended` names one.
    pub fn recommended_index(&self) -> Option<usize> {
        let named = self.recommended.trim();
        ["a", "b", "c", "d"].iter().take(self.options.len()).position(|key| key.eq_ignore_ascii_case(named))
    }

    /// Says what is wrong with the question, in words for the agent.
    pub fn validate(&self) -> Result<(), String> {
        require(filled(&self.title) && filled(&self.text), "a question needs a `title` and a `text`")?;
        require(
            self.text.chars().count() <= Self::TEXT_LIMIT,
            "a question's `text` is one sentence of at most 200 characters",
        )?;
        require((2..=4).contains(&self.options.len()), "a question needs two to four options")?;
        require(
            self.options.iter().all(|option| filled(&option.label) && filled(&option.consequence)),
            "each option needs a `label` and a one-line `consequence`",
        )?;
        require(self.recommended_index().is_some(), "`recommended` must be the letter of one option")?;
        require(filled(&self.why), "`why` must give the reason for the recommendation")
    }
}

impl Report {
    pub const BYTE_LIMIT: usize = 256 * 1024;
    const CLAIM_LIMIT: usize = 50;
    const QUESTION_LIMIT: usize = 5;

    /// The JSON Schema of a phase's report.
    pub fn schema(phase: AgentPhase) -> Value {
        let settings = schemars::generate::SchemaSettings::draft07().with(|settings| {
            settings.inline_subschemas = true;
            settings.meta_schema = None;
        });
        let mut schema = settings.into_generator().into_root_schema_for::<Self>().to_value();
        if let Some(properties) = schema["properties"].as_object_mut() {
            properties.retain(|name, _| Self::has_field(phase, name));
        }
        schema["required"] = serde_json::json!(["summary"]);
        schema
    }

    fn has_field(phase: AgentPhase, name: &str) -> bool {
        use AgentPhase::*;
        match name {
            "summary" | "lessons" | "decisions" | "questions" => true,
            "kind" => phase == Goal,
            "claims" => matches!(phase, Goal | Go | GoFix),
            "tasks" => phase == Plan,
            "result" => matches!(phase, Goal | Plan | Go),
            "findings" => phase == Check,
            _ => false,
        }
    }

    /// Reads a phase's report. Fields of other phases are dropped, and the error is in words for the agent.
    pub fn parse(phase: AgentPhase, mut value: Value) -> Result<Self, String> {
        require(value.to_string().len() <= Self::BYTE_LIMIT, "the report is over 256 KiB: shorten it")?;
        let fields = value.as_object_mut().ok_or("the report must be one JSON object")?;
        // A misspelt `findings` must not read as a clean review.
        let known = |name: &str| {
            <AgentPhase as strum::IntoEnumIterator>::iter().any(|any| Self::has_field(any, name))
        };
        if let Some(unknown) = fields.keys().find(|name| !known(name)) {
            return Err(format!("a report has no field `{unknown}`"));
        }
        fields.retain(|name, field| Self::has_field(phase, name) && !field.is_null());
        let report: Self = serde_json::from_value(value).map_err(|error| error.to_string())?;
        report.validate(phase)?;
        Ok(report)
    }

    fn validate(&self, phase: AgentPhase) -> Result<(), String> {
        let lists = [
            ("decisions", self.decisions.len()),
            ("lessons", self.lessons.len()),
            ("findings", self.findings.len()),
        ];
        for (name, count) in lists {
            require(count <= ITEM_LIMIT, &format!("a report holds at most {ITEM_LIMIT} {name}"))?;
        }
        if !self.questions.is_empty() {
            require(self.questions.len() <= Self::QUESTION_LIMIT, "ask at most five questions at once")?;
            return self.questions.iter().try_for_each(Doubt::validate);
        }
        require(filled(&self.summary), "`summary` is missing")?;
        require(self.claims.len() <= Self::CLAIM_LIMIT, "a report holds at most 50 claims")?;
        for claim in &self.claims {
            require(filled(&claim.statement), "each claim needs a `statement`")?;
            claim.check_size()?;
            require(
                claim.judge().is_some() || phase == AgentPhase::Goal,
                "each claim needs the `command` that judges it",
            )?;
        }
        let is_plan = phase == AgentPhase::Plan && self.result.is_empty();
        require(!is_plan || !self.tasks.is_empty(), NO_TASKS)?;
        self.has_at_most(ITEM_LIMIT)?;
        for (index, task) in self.tasks.iter().enumerate() {
            require(filled(&task.title), "each task needs a `title`")?;
            require(
                task.title.len() <= ARGUMENT_LIMIT,
                "a task's `title` is one line: put the rest in `details`",
            )?;
            require(task.kind != Some(Kind::Answer), "a task's `kind` is `change` or `preserve`")?;
            let is_earlier =
                |title: &&String| self.tasks[..index].iter().any(|earlier| earlier.title == **title);
            if let Some(title) = task.after.iter().find(|title| !is_earlier(title)) {
                let needs = |title: &String| {
                    let task = self.tasks.iter().find(|task| task.title == *title);
                    task.map_or_default(|task| task.after.clone())
                };
                return Err(match super::cycle_through(&task.title, needs) {
                    Some(cycle) => format!("these tasks wait for one another: {}", cycle.join(" → ")),
                    None => format!("`after` names \"{title}\", which is not the title of an earlier task"),
                });
            }
            require(!is_earlier(&&task.title), &format!("two tasks are called \"{}\"", task.title))?;
        }
        require(self.findings.iter().all(|finding| filled(&finding.text)), "each finding needs a `text`")
    }

    fn has_at_most(&self, limit: usize) -> Result<(), String> {
        let count = self.tasks.len();
        require(count <= limit, &format!("the plan has {count} tasks, and at most {limit} are allowed"))
    }

    /// Says what a report lacks of what its step asks for, in words for the agent.
    pub(super) fn fulfils(&self, phase: AgentPhase, brief: &Brief) -> Result<(), String> {
        if !self.questions.is_empty() {
            return Ok(());
        }
        let needs_tasks = phase == AgentPhase::Plan && (brief.tasks.is_some() || brief.result.is_empty());
        require(!needs_tasks || !self.tasks.is_empty(), NO_TASKS)?;
        self.has_at_most(brief.tasks.unwrap_or(ITEM_LIMIT))?;
        brief.result.iter().try_for_each(|(name, kind)| {
            let is_right = self.result.get(name).is_some_and(|value| kind.admits(value));
            require(is_right, &format!("`result.{name}` must be {kind}"))
        })
    }
}

const NO_TASKS: &str = "a plan needs at least one of `tasks`";

fn filled(text: &str) -> bool {
    !text.trim().is_empty()
}

fn require(holds: bool, otherwise: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(otherwise.to_owned()) }
}
