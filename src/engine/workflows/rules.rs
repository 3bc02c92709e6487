//! Turns a workflow's file into the model's steps, or says on which line it is wrong.

use std::{cell::Cell, fmt::Display};

use indexmap::IndexMap;
use serde_saphyr::{Location, Spanned};

use super::{
    Library, PROMPTS, Source,
    file::{StepFile, Verb, WorkflowFile},
    prompts::{self, Flaw, Prompts},
};
use crate::{config::yaml, model::*};

const STEP_LIMIT: usize = 100;
/// A thread, its children and theirs.
const GENERATIONS: usize = 3;

/// What a workflow holds with all that it spawns. Each `spawn` embeds its child anew, so small files can multiply.
#[derive(Default)]
pub struct Bulk {
    steps: Cell<usize>,
    bytes: Cell<usize>,
}

impl Bulk {
    const STEP_LIMIT: usize = 1000;
    const BYTE_LIMIT: usize = 1024 * 1024;

    fn add_text(&self, text: &str) {
        self.bytes.update(|bytes| bytes + text.len());
    }

    fn is_too_much(&self) -> bool {
        self.steps.get() > Self::STEP_LIMIT || self.bytes.get() > Self::BYTE_LIMIT
    }
}

/// `spawners` are the names of the workflows that led to this one.
pub fn resolve(
    library: &Library,
    prompts: &Prompts,
    source: &Source,
    spawners: &[&str],
    bulk: &Bulk,
) -> Result<Workflow> {
    bulk.add_text(&source.text);
    let WorkflowFile { description, protected, steps } = yaml::parse(&source.text, source.label())?;
    let mut reader = Reader {
        library,
        prompts,
        source,
        bulk,
        lineage: [spawners, &[&source.name]].concat(),
        ids: Vec::new(),
        visible: IndexMap::new(),
        listed: Vec::new(),
        verbs: Vec::new(),
        writes: None,
    };
    let mut steps = reader.steps(steps, false)?;
    for node in &mut steps {
        if let Step::Agent { brief, .. } = &mut node.step
            && node.id.as_ref().is_some_and(|id| reader.listed.contains(id))
        {
            brief.tasks.get_or_insert(ITEM_LIMIT);
        }
    }
    if steps.is_empty() {
        return Err(Fault::config(format!("{}: `steps` is empty", source.label()))
            .next("start from a built-in workflow: ork workflow show auto"));
    }
    if let Some(at) = reader.writes.filter(|_| !reader.verbs.contains(&Verb::Ship)) {
        return Err(reader.fault(at, "this step changes files, and no `do: ship` follows to land them"));
    }
    let description = description.unwrap_or_default();
    Ok(Workflow { name: source.name.clone(), description, protected, steps, prompts: Prompts::new() })
}

struct Reader<'a> {
    library: &'a Library,
    prompts: &'a Prompts,
    source: &'a Source,
    bulk: &'a Bulk,
    lineage: Vec<&'a str>,
    ids: Vec<String>,
    /// The fields of the earlier steps whose results the next one can read.
    visible: IndexMap<String, IndexMap<String, FieldType>>,
    /// The steps whose tasks a later one goes through.
    listed: Vec<String>,
    verbs: Vec<Verb>,
    /// The first step whose work must land.
    writes: Option<Location>,
}

impl Reader<'_> {
    fn fault(&self, at: Location, cause: impl Display) -> Fault {
        yaml::fault_at(&self.source.text, self.source.label(), at, cause)
    }

    fn steps(&mut self, files: Vec<Spanned<StepFile>>, within_each: bool) -> Result<Vec<Node>> {
        let mut nodes = Vec::new();
        for Spanned { value: mut file, referenced: at, .. } in files {
            self.bulk.steps.update(|steps| steps + 1);
            self.misplacement(&file, within_each).map_or(Ok(()), |cause| Err(self.fault(at, cause)))?;
            self.verbs.push(file.verb);
            let id = file.id.take().map(|id| self.new_id(&id)).transpose()?;
            let when = file.when.take().map(|when| self.condition(&when)).transpose()?;
            let step = self.step(file, at, &nodes)?;
            self.visible.extend(id.clone().map(|id| (id, step.fields())));
            nodes.push(Node { id, when, step });
        }
        Ok(nodes)
    }

    fn misplacement(&self, file: &StepFile, within_each: bool) -> Option<String> {
        use Verb::*;
        let verb = file.verb;
        let freezes_goal = file.phase.is_some_and(|phase| AgentPhase::from(phase) == AgentPhase::Goal);
        Some(match (verb, file.stray_key()) {
            (_, Some(key)) => format!("`do: {verb}` takes no `{key}`"),
            _ if self.verbs.len() >= STEP_LIMIT => format!("a workflow has at most {STEP_LIMIT} steps"),
            _ if self.bulk.is_too_much() => {
                "with its prompts and all that it spawns, a workflow has at most 1,000 steps and 1 MiB".into()
            }
            (Ship | Master | Each | Spawn, _) if within_each => {
                format!("`do: {verb}` cannot be within an `each`")
            }
            _ if within_each && freezes_goal => {
                "a thread has one GOAL, so it cannot be within an `each`".into()
            }
            _ if self.verbs.contains(&Master) => {
                "`do: master` ends the thread, so no step can follow it".into()
            }
            (Ship | Master, _) => return None,
            _ if self.verbs.contains(&Ship) => {
                format!("`do: {verb}` cannot follow `do: ship`: the work has landed")
            }
            _ => return None,
        })
    }

    fn new_id(&mut self, id: &Spanned<String>) -> Result<String> {
        let name = id.value.to_lowercase();
        if !is_name(&name) {
            return Err(self.fault(id.referenced, "an id is a letter, and then letters, digits and `_`"));
        }
        if self.ids.contains(&name) {
            return Err(self.fault(id.referenced, format!("an earlier step has the id `{name}` too")));
        }
        self.ids.push(name.clone());
        Ok(name)
    }

    fn type_of(&self, FieldRef { step, field }: &FieldRef) -> Result<&FieldType, String> {
        let Some(fields) = self.visible.get(step) else {
            let near = yaml::nearest(step, self.visible.keys().map(String::as_str));
            let hint = near.map_or_default(|near| format!("; did you mean `{near}`?"));
            return Err(format!("no earlier step has the id `{step}`{hint}"));
        };
        fields.get(field).ok_or_else(|| {
            let known: Vec<_> = fields.keys().map(String::as_str).collect();
            let has = if known.is_empty() { "no fields".to_owned() } else { known.join(", ") };
            format!("`{step}` has no field `{field}`: it has {has}")
        })
    }

    fn condition(&self, when: &Spanned<String>) -> Result<Condition> {
        let read = || {
            let condition: Condition = when.value.parse()?;
            let kind = self.type_of(&condition.field)?;
            let can_be = match (kind, condition.equals.as_deref()) {
                (FieldType::Choice(_), None) => return Err(format!("it is {kind}, so say which: `== WORD`")),
                (_, None) | (FieldType::Text, _) => true,
                (FieldType::Choice(words), Some(word)) => {
                    words.iter().any(|one| one.eq_ignore_ascii_case(word))
                }
                (FieldType::Number, Some(word)) => word.parse::<f64>().is_ok(),
                (FieldType::Boolean, Some(word)) => word.to_lowercase().parse::<bool>().is_ok(),
                (FieldType::List | FieldType::Tasks, _) => false,
            };
            let never = format!("`{}` is {kind}, so it never equals that", condition.field);
            can_be.then_some(condition).ok_or(never)
        };
        read().map_err(|cause: String| self.fault(when.referenced, cause))
    }

    fn list(&mut self, items: &Spanned<String>) -> Result<FieldRef> {
        let fault = |cause: String| self.fault(items.referenced, cause);
        let field: FieldRef = items.value.parse().map_err(fault)?;
        match self.type_of(&field).map_err(fault)? {
            FieldType::List => {}
            FieldType::Tasks => self.listed.push(field.step.clone()),
            other => return Err(fault(format!("`{field}` is {other}, and not a list"))),
        }
        Ok(field)
    }

    /// `before` are the earlier steps at its level.
    fn step(&mut self, file: StepFile, at: Location, before: &[Node]) -> Result<Step> {
        let (verb, source) = (file.verb, self.source);
        let lacks = |key: &str| {
            yaml::fault_at(&source.text, source.label(), at, format!("`do: {verb}` needs `{key}`"))
        };
        let block = file.block.as_deref().unwrap_or(USUAL_BLOCK).to_lowercase();
        Ok(match verb {
            Verb::Agent => {
                let phase = file.phase.ok_or_else(|| lacks("phase"))?.into();
                self.writes = self.writes.or((phase == AgentPhase::Go).then_some(at));
                Step::Agent { phase, block, brief: self.brief(file, phase, at)? }
            }
            Verb::Approve => {
                let show = file.show.ok_or_else(|| lacks("show"))?;
                let id = show.value.to_lowercase();
                let is_it =
                    |node: &Node| node.id.as_ref() == Some(&id) && matches!(node.step, Step::Agent { .. });
                if !before.iter().any(is_it) {
                    let cause = format!("no earlier agent step at this level has the id `{id}`");
                    return Err(self.fault(show.referenced, cause));
                }
                Step::Approve { show: id }
            }
            Verb::Check => Step::Check { block, review: file.review.unwrap_or(true) },
            Verb::Ship => Step::Ship { approve: file.approve.unwrap_or_default() },
            Verb::Master => Step::Master {},
            Verb::Run => {
                // A parent counts on what its children make.
                self.writes = self.writes.or((self.lineage.len() > 1).then_some(at));
                let command = file.command.filter(|command| !command.trim().is_empty());
                Step::Run {
                    command: command.ok_or_else(|| lacks("command"))?,
                    may_fail: file.may_fail == Some(true),
                }
            }
            Verb::Ask => {
                let question = file.question.ok_or_else(|| lacks("question"))?;
                question.validate().map_err(|cause| self.fault(at, cause))?;
                Step::Ask { question }
            }
            Verb::Each => {
                let items = self.list(&file.items.ok_or_else(|| lacks("in"))?)?;
                let steps = file.steps.filter(|steps| !steps.is_empty()).ok_or_else(|| lacks("steps"))?;
                let outer = self.visible.len();
                let steps = self.steps(steps, true)?;
                self.visible.truncate(outer);
                Step::Each { items, steps }
            }
            Verb::Spawn => {
                let items = self.list(&file.items.ok_or_else(|| lacks("in"))?)?;
                self.writes.get_or_insert(at);
                let workflow = self.child(&file.workflow.ok_or_else(|| lacks("workflow"))?)?;
                Step::Spawn { items, workflow: Box::new(workflow) }
            }
        })
    }

    fn brief(&self, file: StepFile, phase: AgentPhase, at: Location) -> Result<Brief> {
        if file.tasks.is_some_and(|most| phase != AgentPhase::Plan || !(1..=ITEM_LIMIT).contains(&most)) {
            return Err(
                self.fault(at, format!("`tasks` is for a PLAN, and is a number from 1 to {ITEM_LIMIT}"))
            );
        }
        let usual = Step::Agent { phase, block: String::new(), brief: Brief::default() }.fields();
        let mut result = IndexMap::new();
        for (name, kind) in
            file.result.into_iter().flatten().map(|(name, kind)| (name.to_lowercase(), kind.0))
        {
            let cause = match &kind {
                _ if !is_name(&name) => "a field's name is a letter, and then letters, digits and `_`",
                _ if usual.contains_key(&name) || result.contains_key(&name) => {
                    "the step has that field already"
                }
                FieldType::Choice(words) if words.len() < 2 => {
                    "a choice needs two words; for a list, write `list`"
                }
                _ => {
                    result.insert(name, kind);
                    continue;
                }
            };
            return Err(self.fault(at, format!("`result.{name}`: {cause}")));
        }
        let prompt = file.prompt.map(|prompt| self.prompt(&prompt)).transpose()?;
        Ok(Brief { prompt, tasks: file.tasks, result })
    }

    /// The template's text.
    fn prompt(&self, prompt: &Spanned<String>) -> Result<String> {
        let fault = |cause: String| self.fault(prompt.referenced, cause);
        let name = prompt.value.trim().to_lowercase();
        let template = if name.ends_with(".md") && !name.contains(char::is_whitespace) {
            let missing = || fault(format!("there is no prompt `{name}` in {PROMPTS}"));
            prompts::text_of(name.trim_start_matches(PROMPTS).trim_start_matches('/'), self.prompts)
                .ok_or_else(missing)?
        } else {
            &prompt.value
        };
        if self.source.file.is_some() || !self.prompts.is_empty() {
            let in_prompt = |Flaw { line, cause }| fault(format!("line {line} of the prompt: {cause}"));
            for field in prompts::examine(template, self.prompts).map_err(in_prompt)? {
                self.type_of(&field).map_err(|cause| fault(format!("in the prompt, {cause}")))?;
            }
        }
        self.bulk.add_text(template);
        Ok(template.to_owned())
    }

    fn child(&self, name: &Spanned<String>) -> Result<Workflow> {
        let fault = |cause: String| self.fault(name.referenced, cause);
        let source = self
            .library
            .source(&name.value)
            .map_err(|unknown| Fault { next: unknown.next, ..fault(unknown.message) })?;
        let chain = [&self.lineage[..], &[&source.name]].concat().join(" → ");
        if self.lineage.contains(&source.name.as_str()) {
            return Err(fault(format!("the workflow `{}` spawns itself: {chain}", source.name)));
        }
        if self.lineage.len() >= GENERATIONS {
            return Err(fault(format!("`spawn` goes at most {GENERATIONS} workflows deep: {chain}")));
        }
        resolve(self.library, self.prompts, &source, &self.lineage, self.bulk)
    }
}

fn is_name(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_alphabetic())
        && word.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}
