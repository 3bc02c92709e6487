//! Renders an agent's prompt from the templates in `prompts/`.

use serde_json::{Value, json};

use super::{
    delivery::{Groundwork, Worksite},
    recall::Recall,
    templates,
};
use crate::{
    config::Manifest,
    engine::{memory::Recollection, seats::Seat},
    model::{AgentPhase, Claim, Commit, Fault, Report, Result, RuntimeName, Task, Thread, gate, outline},
};

/// About 15,000 tokens. The reviewer reads the rest of a longer diff by itself.
const DIFF_LIMIT: usize = 60_000;
const DIFF_CONTEXT: usize = 5;
/// The name of a step's own template. No file can have it.
const OWN: &str = "the step's prompt";

pub struct Briefing<'a> {
    pub worksite: &'a Worksite<'a>,
    pub groundwork: &'a Groundwork,
    pub recall: &'a Recall,
    pub seat: &'a Seat,
    pub memory: &'a Recollection,
}

impl Briefing<'_> {
    pub fn render(&self) -> Result<String> {
        let facts = self.facts()?;
        let &Worksite { thread, phase, .. } = self.worksite;
        let mut own = thread.workflow().prompts.clone();
        own.extend(thread.brief(phase).and_then(|brief| Some((OWN.to_owned(), brief.prompt.clone()?))));
        templates::render(own, facts).map_err(|cause| {
            Fault::config(format!("cannot render the prompt: {cause}")).next(
                "correct the template in .ork, drop this thread, which keeps the old one, and start anew",
            )
        })
    }

    fn facts(&self) -> Result<Value> {
        use AgentPhase::*;
        let Self { recall, groundwork, .. } = self;
        let &Worksite { ctx, manifest, thread, phase, .. } = self.worksite;
        let midway = recall.unfinished == Some(phase);
        // A reply may say that the owner has edited the goal or the plan.
        let is_new =
            |is_known: bool| !recall.knows_thread() || (!midway && (!thread.replies.is_empty() || !is_known));
        let shows_goal = is_new(recall.was_briefed(Go) || (phase != Go && recall.was_briefed(Goal)));
        let shows_plan = is_new(recall.was_briefed(Go) || recall.was_briefed(Plan)) && phase != Goal;
        let has_tools = self.seat.choice.runtime() != RuntimeName::Command;
        let plan = thread.plan.as_ref().filter(|_| shows_plan).map(outline::plan);
        // The plan is all but spent once there is work to show for it.
        let points_to_plan = has_tools && phase == GoFix;
        let is_handoff =
            has_tools && phase != Check && !recall.knows_thread() && (recall.takes_over() || phase == GoFix);
        let handoff = is_handoff.then(|| {
            json!({
                "half_done": recall.takes_over(),
                "summaries": thread.summaries[thread.part.as_ref().map_or(0, |part| part.earlier_summaries)..],
                "plan": points_to_plan && plan.is_some(),
                "verdicts": thread.verification.is_some(),
                "decisions": !thread.decisions.is_empty() || !thread.lessons.is_empty(),
            })
        });
        let base = match phase {
            Check if !thread.children.is_empty() => thread.start_of_family().cloned(),
            GoFix | Check => Some(ctx.repo().fork_point(&thread.head, &thread.target)?),
            Goal | Plan | Go => None,
        };
        let fix = thread.fix.as_ref().filter(|_| phase == GoFix);
        let merge = json!({"target": thread.target, "conflicts": groundwork.conflicts});
        let frozen_or_not =
            |claim: &Claim| outline::claim(if claim.frozen { "frozen" } else { "yours" }, claim);
        let protected = [Manifest::FILE, ".ork/"]
            .into_iter()
            .chain(manifest.protected.patterns().iter().map(String::as_str));
        let brief = thread.brief(phase);
        let fields =
            brief.iter().flat_map(|brief| &brief.result).map(|(name, kind)| format!("`{name}`, {kind}"));
        let is_last_part = thread.parts().is_none_or(|(items, position)| position + 1 == items.len());
        Ok(json!({
            "phase": phase,
            "shared": thread.charter.shared,
            "own": brief.and_then(|brief| brief.prompt.as_ref()).map(|_| OWN),
            "fields": fields.collect::<Vec<_>>(),
            "most_tasks": brief.and_then(|brief| brief.tasks),
            "steps": results(thread),
            "item": thread.item(),
            "part": part(thread).filter(|_| !recall.knows_thread()),
            "knows_thread": recall.knows_thread(),
            "knows_proof": recall.was_briefed(Go) || recall.was_briefed(GoFix),
            "briefed": recall.was_briefed(phase),
            "midway": midway,
            "inherited_at": recall.session.as_ref().map(|_| self.worksite.workspace.root().to_string_lossy()),
            "language": ctx.settings.owner.or(&manifest.owner).language,
            "request": thread.charter.request.trim(),
            "told": thread.told,
            "memory": self.memory.notes.iter().map(|note| note.for_prompt()).collect::<Vec<_>>(),
            "news": thread.replies.iter().chain(&thread.inbox).collect::<Vec<_>>(),
            "failure": thread.failure.as_ref().map(|failure| &failure.fault.message),
            "schema": (!has_tools).then(|| Report::schema(phase).to_string()),
            "kind": thread.kind(),
            "goal": thread.goal.as_ref().filter(|_| shows_goal).map(outline::goal),
            "plan": plan.filter(|_| !points_to_plan),
            "handoff": handoff,
            "has_criteria": is_last_part && thread.goal.as_ref().is_some_and(|goal| !goal.criteria.is_empty()),
            "claims": lines(thread.claims.iter().filter(|claim| phase == GoFix || claim.criterion.is_none()).map(frozen_or_not)),
            "prepare": manifest.prepare,
            "checks": manifest.verify.iter().map(|check| &check.run).collect::<Vec<_>>(),
            "protected": protected.collect::<Vec<_>>(),
            "caught_up": groundwork.caught_up && recall.knows_thread(),
            "objections": fix.map(|fix| gate::describe(&fix.objections)),
            "merge": fix.and_then(|fix| fix.merge.as_ref()).map(|_| merge),
            "base": base.as_ref().map(Commit::short),
            "review": base.as_ref().filter(|_| phase == Check && !midway).map(|base| self.review(base)).transpose()?,
        }))
    }

    fn review(&self, base: &Commit) -> Result<Value> {
        let &Worksite { ctx, manifest, thread, .. } = self.worksite;
        let patch = ctx.repo().patch(base, &thread.head, DIFF_CONTEXT, DIFF_LIMIT)?;
        let verification = thread.verification.as_ref();
        let concerns = verification.into_iter().flat_map(|verification| &verification.concerns);
        let notes = verification.into_iter().flat_map(|verification| verification.notes.clone());
        let notes = notes
            .chain(concerns.map(|concern| format!("It {}; the owner is asked about that.", concern.what)));
        Ok(json!({
            "verdicts": verification.map_or_default(outline::verdicts),
            "tried": lines(thread.tried.iter().map(|claim| outline::claim("tried", claim))),
            "notes": notes.collect::<Vec<_>>(),
            "findings": thread.findings.iter().map(ToString::to_string).collect::<Vec<_>>(),
            "threshold": manifest.review.threshold,
            "diff": patch.text.trim_end(),
            "cut": patch.cut,
        }))
    }
}

/// Every field of every step with an id, so that a template can read one that was skipped.
fn results(thread: &Thread) -> Value {
    let named = thread.workflow().nodes().filter_map(|node| Some((node.id.clone()?, node.step.fields())));
    let with_values = named.map(|(id, fields)| {
        let result = thread.results.get(&id).unwrap_or(&Value::Null);
        (id, fields.into_keys().map(|field| (field.clone(), result[field].clone())).collect::<Value>())
    });
    with_values.collect()
}

fn part(thread: &Thread) -> Option<Value> {
    let (items, position) = thread.parts()?;
    Some(json!({
        "number": position + 1,
        "count": items.len(),
        "text": outline::task(&Task::of(items.get(position)?)),
        "earlier": thread.summaries[..thread.part.as_ref()?.earlier_summaries],
    }))
}

fn lines(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join("\n")
}
