//! A thread's way through its workflow: where the cursor goes next, and what earlier steps have left.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::*;

/// One item of an `each`, while the thread works on it.
#[derive(Debug, Clone, PartialEq)]
pub struct Part {
    /// The head when it began.
    pub start: Commit,
    /// How many of the thread's summaries came before it.
    pub earlier_summaries: usize,
}

/// What came of a `run` step.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Printout {
    pub ok: bool,
    /// The end of what the command printed.
    pub output: String,
    /// `output` is not all of it.
    pub cut: bool,
}

impl Thread {
    pub fn node(&self) -> Option<&Node> {
        self.workflow().node(&self.cursor)
    }

    pub fn step(&self) -> Option<&Step> {
        self.node().map(|node| &node.step)
    }

    /// What the step at the cursor asks of an agent in this phase.
    pub fn brief(&self, phase: AgentPhase) -> Option<&Brief> {
        match self.step()? {
            Step::Agent { phase: own, brief, .. } if *own == phase => Some(brief),
            _ => None,
        }
    }

    /// Null, if the step has not run.
    pub fn value_of(&self, FieldRef { step, field }: &FieldRef) -> &Value {
        self.results.get(step).map_or(&Value::Null, |result| &result[field])
    }

    pub fn items(&self, field: &FieldRef) -> &[Value] {
        self.value_of(field).as_array().map_or(&[], Vec::as_slice)
    }

    /// Going through half a list would lose work unnoticed.
    pub(super) fn is_too_long(&self, list: &FieldRef) -> bool {
        self.cut_outputs.contains(&list.step) || self.items(list).len() > ITEM_LIMIT
    }

    /// Within an `each`: all its items, and the position of the present one.
    pub fn parts(&self) -> Option<(&[Value], usize)> {
        let (each, position) = self.cursor.part()?;
        match &self.workflow().steps.get(each)?.step {
            Step::Each { items, .. } => Some((self.items(items), position)),
            _ => None,
        }
    }

    /// The item of its `each`, else the one that it was spawned for.
    pub fn item(&self) -> Option<&Value> {
        match (self.parts(), &self.charter.origin) {
            (Some((items, position)), _) => items.get(position),
            (None, Origin::Spawn { item, .. }) => Some(item),
            _ => None,
        }
    }

    /// What proof the work at hand needs. Without a GOAL, a build in parts preserves only if all of them do.
    pub fn kind(&self) -> Kind {
        let of_part = self.parts().and_then(|(items, position)| Task::of(items.get(position)?).kind);
        let is_in_parts = self.workflow().paths().any(|(_, step)| matches!(step, Step::Each { .. }));
        let preserves = |plan: &Report| plan.tasks.iter().all(|task| task.kind == Some(Kind::Preserve));
        let of_whole = match (&self.goal, &self.charter.origin) {
            (Some(goal), _) => goal.kind,
            (None, Origin::Spawn { kind, .. }) => *kind,
            (None, Origin::Merge { .. }) => Kind::Preserve,
            _ if is_in_parts && self.plan.as_ref().is_some_and(preserves) => Kind::Preserve,
            _ => Kind::Change,
        };
        of_part.unwrap_or(of_whole)
    }

    pub(super) fn is_due(&self, node: &Node) -> bool {
        node.when.as_ref().is_none_or(|when| when.holds(self.value_of(&when.field)))
    }

    /// The step after the one at the cursor.
    pub(super) fn following(&self) -> StepPath {
        let [each, item, index] = self.cursor.0[..] else { return StepPath(vec![self.cursor.0[0] + 1]) };
        let sibling = StepPath(vec![each, item, index + 1]);
        match self.parts() {
            _ if self.workflow().node(&sibling).is_some() => sibling,
            Some((items, _)) if item + 1 < items.len() => StepPath(vec![each, item + 1, 0]),
            _ => StepPath(vec![each + 1]),
        }
    }

    /// The first step for the first item of the `each` at the cursor.
    pub(super) fn first_part(&self) -> StepPath {
        StepPath(vec![self.cursor.0[0], 0, 0])
    }

    /// The step with this id, among those at the cursor's level.
    pub(super) fn sibling_named(&self, id: &str) -> Option<StepPath> {
        let (own, level) = self.cursor.0.split_last()?;
        let mut earlier = (0..*own).map(|index| StepPath([level, &[index]].concat()));
        earlier.find(|path| self.workflow().node(path).is_some_and(|node| node.id.as_deref() == Some(id)))
    }

    /// False for a question whose answer ends a step, once the cursor has been sent elsewhere.
    pub(super) fn is_at_step_of(&self, ask: &Ask) -> bool {
        match self.step() {
            step if ask.has(&Effect::Approve) => matches!(step, Some(Step::Approve { .. })),
            step if ask.has(&Effect::Choose) => matches!(step, Some(Step::Ask { .. })),
            _ => true,
        }
    }

    /// The step that runs a phase alone. Within an `each`, that is the present item's.
    pub fn step_for(&self, phase: Phase) -> Option<StepPath> {
        let workflow = self.workflow();
        let within = self.cursor.part().and_then(|(each, item)| {
            let paths = (0..).map(|index| StepPath(vec![each, item, index]));
            let mut steps = paths.map_while(|path| Some((workflow.node(&path)?, path)));
            steps.find(|(node, _)| workflow.phase_of(&node.step) == phase)
        });
        within.map(|(_, path)| path).or_else(|| workflow.start_of(phase))
    }

    /// The owner sends the cursor to a step. Children that are under way are never left behind.
    pub(super) fn jump(&mut self, to: &StepPath) {
        let from = if self.step_done { self.following() } else { self.cursor.clone() };
        let skipped =
            self.charter.workflow.paths().filter(|(path, _)| !from.is_past(path) && to.is_past(path));
        let skipped: Vec<_> = skipped.collect();
        if skipped.iter().any(|(path, _)| self.children.contains_key(path)) {
            return;
        }
        // Later checks make up for a skipped agent or check, but not for these.
        let is_work = |step: &Step| matches!(step, Step::Run { .. } | Step::Each { .. } | Step::Spawn { .. });
        let is_pause = |step: &Step| matches!(step, Step::Approve { .. } | Step::Ask { .. });
        self.skipped_work |= skipped.iter().any(|(_, step)| is_work(step));
        self.owes_approval |= self.skipped_work || skipped.iter().any(|(_, step)| is_pause(step));
        self.move_to(to);
        (self.fix, self.bounce, self.permission) = (None, None, None);
        self.doubts.clear();
    }

    /// Whether going back to this step would repeat parts that are built or children that are opened.
    pub fn has_built_since(&self, step: &StepPath) -> bool {
        let is_built = |(path, kind): (StepPath, &Step)| {
            let has_begun = self.cursor > path && matches!(kind, Step::Each { .. }) && !self.skipped_work;
            *step <= path && (has_begun || self.children.contains_key(&path))
        };
        self.workflow().paths().any(is_built)
    }

    /// Each item has a fresh session and its own rounds of GO-FIX. It must keep the earlier claims true and
    /// prove itself by its own. The criteria are about the whole, so they wait until every item is done.
    pub(super) fn move_to(&mut self, to: &StepPath) {
        let changes_part = self.cursor.part() != to.part();
        (self.cursor, self.step_done) = (to.clone(), false);
        if !changes_part {
            return;
        }
        self.rounds = 0;
        self.part =
            to.part().map(|_| Part { start: self.head.clone(), earlier_summaries: self.summaries.len() });
        if let Some((each, _)) = to.part() {
            self.session = None;
            self.deferred
                .extend(self.claims.extract_if(.., |claim| claim.frozen && claim.criterion.is_some()));
            for claim in self.claims.iter_mut().filter(|claim| !claim.invariant) {
                claim.invariant = true;
                self.earlier_proofs.insert(claim.id);
            }
            if let Some(Step::Each { steps, .. }) =
                self.charter.workflow.steps.get(each).map(|node| &node.step)
            {
                self.results.retain(|id, _| !steps.iter().any(|node| node.id.as_ref() == Some(id)));
            }
        } else {
            let proofs = std::mem::take(&mut self.earlier_proofs);
            self.claims
                .iter_mut()
                .filter(|claim| proofs.contains(&claim.id))
                .for_each(|claim| claim.invariant = false);
            self.claims.append(&mut self.deferred);
            self.claims.sort_by_key(|claim| claim.id);
        }
    }

    pub(super) fn take_printout(&mut self, printout: &Printout) {
        if let Some(id) = self.node().and_then(|node| node.id.clone()) {
            self.cut_outputs.remove(&id);
            self.cut_outputs.extend(printout.cut.then_some(id));
        }
        self.finish_step(printout.fields());
    }

    /// Ends the step at the cursor.
    pub(super) fn finish_step(&mut self, result: Value) {
        if let Some(id) = self.node().and_then(|node| node.id.clone()) {
            self.results.insert(id, result);
        }
        (self.step_done, self.failure) = (true, None);
    }
}

impl Report {
    /// The values of `Step::fields`.
    pub(super) fn fields(&self, phase: AgentPhase) -> Value {
        let mut fields = Value::Object(self.result.clone());
        fields["summary"] = json!(self.summary);
        match phase {
            AgentPhase::Goal => {
                fields["kind"] = json!(self.kind.unwrap_or_default());
                fields["unbound"] = json!(self.claims.iter().any(|claim| claim.judge().is_none()));
            }
            AgentPhase::Plan => {
                let whole = |task: &Task| {
                    let task = json!(task);
                    Task::FIELDS.iter().map(|field| (*field, task[field].clone())).collect::<Value>()
                };
                fields["tasks"] = self.tasks.iter().map(whole).collect();
            }
            _ => {}
        }
        fields
    }
}

impl Printout {
    /// The values of `Step::fields`.
    pub(super) fn fields(&self) -> Value {
        let whole_lines = self.output.lines().skip(self.cut.into());
        let lines: Vec<_> = whole_lines.map(str::trim).filter(|line| !line.is_empty()).collect();
        json!({"ok": self.ok, "output": self.output.trim_end(), "lines": lines})
    }
}

impl Task {
    pub const FIELDS: [&str; 6] = ["title", "details", "kind", "paths", "check", "after"];

    /// An item of any list, as a task.
    pub fn of(item: &Value) -> Self {
        match item {
            Value::String(text) => Self { title: text.clone(), ..Self::default() },
            task => {
                let given = task.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
                Self::deserialize(given.map(|(name, value)| (name.clone(), value.clone())).collect::<Value>())
                    .unwrap_or_default()
            }
        }
    }
}
