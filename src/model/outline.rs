//! A goal, a plan, a delivery and a postmortem as plain text, for questions and prompts alike.

use chrono::TimeDelta;

use super::*;

fn indented(text: &str) -> impl Iterator<Item = String> {
    text.lines().map(|line| format!("    {line}"))
}

fn marks(negative: bool, invariant: bool) -> &'static str {
    match (negative, invariant) {
        (true, true) => " (negative, invariant)",
        (true, false) => " (negative)",
        (false, true) => " (invariant)",
        (false, false) => "",
    }
}

pub fn goal(goal: &Goal) -> String {
    let mut lines = vec![format!("Objective ({}): {}", goal.kind, goal.objective)];
    for (number, criterion) in (1..).zip(&goal.criteria).filter(|(number, _)| !goal.dropped.contains(number))
    {
        lines.push(format!(
            "Criterion {number}: {}{}",
            criterion.statement,
            marks(criterion.negative, criterion.invariant)
        ));
        lines.extend(criterion.command.iter().map(|command| format!("    $ {command}")));
    }
    lines.join("\n")
}

pub fn plan(plan: &Report) -> String {
    let mut lines = vec![format!("Plan: {}", plan.summary)];
    for (number, task) in (1..).zip(&plan.tasks) {
        let paths =
            if task.paths.is_empty() { String::new() } else { format!(" ({})", task.paths.join(", ")) };
        let kind = if task.kind == Some(Kind::Preserve) { ", altering no behaviour" } else { "" };
        lines.push(format!("{number}. {}{paths}{kind}", task.title));
        lines.extend(task.details.iter().flat_map(|details| indented(details)));
        lines.extend(task.check.iter().map(|check| format!("    checked by: {check}")));
    }
    lines.join("\n")
}

/// One task by itself, led by its title.
pub fn task(task: &Task) -> String {
    let paths = (!task.paths.is_empty()).then(|| format!("Files: {}", task.paths.join(", ")));
    let check = task.check.iter().map(|check| format!("Checked by: {check}"));
    let lines = [task.title.clone()].into_iter().chain(task.details.clone()).chain(paths).chain(check);
    lines.collect::<Vec<_>>().join("\n")
}

/// The fields of a step's result, one a line.
pub fn result(result: &serde_json::Value) -> String {
    let fields = result.as_object().into_iter().flatten().filter(|(name, _)| *name != "tasks");
    let line = |(name, value): (&String, &serde_json::Value)| {
        format!("{name}: {}", value.as_str().map_or_else(|| value.to_string(), str::to_owned))
    };
    fields.map(line).collect::<Vec<_>>().join("\n")
}

/// One claim, led by a word such as its verdict.
pub fn claim(lead: impl std::fmt::Display, claim: &Claim) -> String {
    let criterion = claim.criterion.map_or_default(|number| format!(" [criterion {number}]"));
    format!(
        "- {lead}: {}{criterion}{}\n    $ {}",
        claim.statement,
        marks(claim.negative, claim.invariant),
        claim.command
    )
}

/// The verdicts, with no times or paths, so that the text stays the same when the commit is verified again.
pub fn verdicts(verification: &Verification) -> String {
    let claims = verification.claims.iter().map(|result| claim(result.verdict, &result.claim));
    let checks = verification.checks.iter().map(|check| format!("- check {}: {}", check.name, check.verdict));
    claims.chain(checks).collect::<Vec<_>>().join("\n")
}

/// All that the owner should know before a commit lands.
pub fn delivery(
    thread: &Thread,
    verification: &Verification,
    concerns: &[&Concern],
    unpushed: &[CommitLine],
) -> String {
    let mut lines = Vec::new();
    for concern in concerns {
        lines.push(format!("It {} ({}):", concern.what, concern.reason));
        lines.extend(indented(&concern.detail));
    }
    if !unpushed.is_empty() {
        lines.push("Your own commits that the push publishes:".to_owned());
        lines.extend(unpushed.iter().map(|line| format!("    {} {}", line.commit.short(), line.subject)));
    }
    let summaries: indexmap::IndexSet<_> = thread.summaries.iter().collect();
    lines.extend(summaries.iter().map(|summary| format!("The agent says: {summary}")));
    lines.push(format!("Commit {}:", verification.commit.short()));
    lines.push(verdicts(verification));
    lines.extend(thread.tried.iter().map(|tried| claim("replaced or withdrawn", tried)));
    if thread.review_threshold.is_some() {
        lines.extend(thread.findings.iter().map(|finding| format!("- finding {finding}")));
    }
    let standing = thread.decisions.iter().filter(|made| made.overturned.is_none());
    lines.extend(standing.map(|made| format!("- decided: {}", made.decision.what)));
    lines.join("\n")
}

pub fn postmortem(record: &Record) -> String {
    let span = |millis: i64| text::span(TimeDelta::milliseconds(millis));
    let listed = |items: Vec<String>| if items.is_empty() { "none".to_owned() } else { items.join(", ") };
    let mut times: Vec<_> =
        record.millis.iter().map(|(phase, millis)| format!("{phase} {}", span(*millis))).collect();
    times.push(format!("waiting for you {}", span(record.millis_waiting_for_owner)));
    let failures = record.failures.iter().map(|(reason, times)| format!("{reason} ×{times}")).collect();
    let tokens = match &record.usage {
        Some(usage) => Some(format!("{} in, {} out", usage.input_tokens, usage.output_tokens)),
        None => (!record.prompts.is_empty()).then(|| "unknown".to_owned()),
    };
    let mut counts = format!(
        "GO-FIX {}, reviews {}, blocked ships {}",
        record.fixes, record.reviews, record.blocked_ships
    );
    counts.extend(record.reverted_by.iter().map(|commit| format!(", reverted by {}", commit.short())));
    let mut lines =
        vec![format!("index     {} of 5 ({counts})", record.index()), format!("time      {}", listed(times))];
    lines.extend(tokens.map(|tokens| format!("tokens    {tokens}")));
    lines.push(format!("failures  {}", listed(failures)));
    lines.extend(record.score.iter().map(|score| format!("score     {} of 5: {}", score.score, score.why)));
    lines.join("\n")
}
