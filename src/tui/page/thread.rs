//! The pages that are read off a thread: its claims, its plan and its ledger.

use serde_json::Value;

use super::{Entry, Item};
use crate::{
    model::{
        self, CheckResult, CheckVerdict, Evidence, Fault, Finding, Thread, Verdict, Zone, outline,
        story::{self, Tone},
    },
    tui::{text, theme::Role},
};

pub fn verdict_mark(verdict: Option<Verdict>) -> (Role, &'static str) {
    match verdict {
        Some(Verdict::Proven | Verdict::Holds) => (Role::Good, "✓"),
        Some(Verdict::Failed) => (Role::Bad, "✗"),
        Some(Verdict::Empty) => (Role::Attention, "∅"),
        Some(Verdict::NoVerdict) => (Role::Attention, "?"),
        None => (Role::Muted, "○"),
    }
}

fn judged(id: String, (role, mark): (Role, &str), verdict: &str, what: String, command: &str) -> Entry {
    let left = vec![(role, format!("{mark} {verdict:7} ")), (Role::Text, what)];
    Entry { id, left, aside: command.to_owned(), body: format!("$ {command}"), ..Entry::default() }
}

fn with_evidence(mut entry: Entry, Evidence { note, excerpt, log, millis }: &Evidence) -> Entry {
    let log = log.iter().map(|log| format!("whole log: {}", log.display()));
    for part in note.iter().cloned().chain([excerpt.trim_end().to_owned()]).chain(log) {
        entry.body.extend((!part.is_empty()).then(|| format!("\n{part}")));
    }
    entry.right = vec![(Role::Muted, text::duration(*millis as i64))];
    entry
}

fn check(check: &CheckResult) -> Item {
    let mark = match check.verdict {
        CheckVerdict::Passed => (Role::Good, "✓"),
        CheckVerdict::Debt => (Role::Attention, "~"),
        CheckVerdict::Regression => (Role::Bad, "✗"),
        CheckVerdict::NoVerdict => (Role::Attention, "?"),
        CheckVerdict::Skipped => (Role::Muted, "–"),
    };
    let lists =
        [("newly failing", &check.regressions), ("already failing", &check.debt), ("flaky", &check.flaky)];
    let lists = lists.into_iter().filter(|list| !list.1.is_empty());
    let mut what = format!("check `{}`", check.name);
    what.extend(check.passed.map(|passed| format!(", {passed} passed")));
    what.extend(lists.clone().map(|(kind, tests)| format!(", {} {kind}", tests.len())));
    let mut entry =
        judged(format!("check {}", check.name), mark, &check.verdict.to_string(), what, &check.command);
    entry.body.extend(lists.map(|(kind, tests)| format!("\n{kind}: {}", tests.join(", "))));
    with_evidence(entry, &check.evidence).into()
}

fn finding(finding: &Finding, thread: &Thread) -> Item {
    let rejects = thread.review_threshold.is_some_and(|threshold| finding.severity >= threshold);
    let (role, mark) = if rejects { (Role::Bad, "✗") } else { (Role::Attention, "•") };
    let severity = finding.severity.to_string();
    let left =
        vec![(role, format!("{mark} {severity:7} ")), (Role::Text, format!("review: {}", finding.text))];
    Entry { id: finding.to_string(), left, body: finding.to_string(), ..Entry::default() }.into()
}

/// The claims, then the checks, then the review's findings.
pub fn claims(thread: &Thread) -> Vec<Item> {
    let claims = thread.claims.iter().map(|claim| {
        let result = thread.result_of(claim);
        let verdict = result.map_or("not run".to_owned(), |result| result.verdict.to_string());
        let mark = verdict_mark(result.map(|result| result.verdict));
        let entry =
            judged(format!("claim {}", claim.id), mark, &verdict, claim.statement.clone(), &claim.command);

        match result {
            Some(result) => with_evidence(entry, &result.evidence).into(),
            None => entry.into(),
        }
    });
    let current = thread.verification.iter().filter(|verification| verification.commit == thread.head);
    let checks = current.flat_map(|verification| &verification.checks).map(check);
    claims.chain(checks).chain(thread.findings.iter().map(|found| finding(found, thread))).collect()
}

fn command(lead: &str, command: &str) -> Item {
    Item::text(format!("   {lead} "), Role::Muted, command)
}

pub fn plan(thread: &Thread) -> Vec<Item> {
    let mut items = vec![Item::heading("Request"), Item::Markdown(thread.charter.request.clone())];
    let attached = thread.charter.attachments.iter().filter_map(|path| path.file_name());
    items.extend(attached.map(|name| Item::note(format!("attached: {}", name.display()))));
    if let Some(goal) = &thread.goal {
        items.extend([Item::Gap, Item::Heading("Goal".into(), goal.kind.to_string())]);
        items.push(Item::Markdown(goal.objective.clone()));
        for (number, criterion) in
            (1..).zip(&goal.criteria).filter(|(number, _)| !goal.dropped.contains(number))
        {
            items.push(Item::text(format!("{number}. "), Role::Text, &criterion.statement));
            items.extend(criterion.command.iter().map(|run| command("$", run)));
        }
    }
    if let Some(plan) = &thread.plan {
        items.extend([Item::Gap, Item::heading("Plan"), Item::Markdown(plan.summary.clone())]);
        for (number, task) in (1..).zip(&plan.tasks) {
            items.push(Item::text(format!("{number}. "), Role::Text, &task.title));
            items.extend((!task.paths.is_empty()).then(|| command("in", &task.paths.join(", "))));
            items.extend(task.check.iter().map(|check| command("checked by", check)));
        }
    }
    if !thread.summaries.is_empty() {
        items.extend([Item::Gap, Item::heading("What the agent says")]);
        items.extend(thread.summaries.iter().cloned().map(Item::Markdown));
    }
    if !thread.decisions.is_empty() {
        items.extend([Item::Gap, Item::heading("Decisions")]);
    }
    for (number, made) in (1..).zip(&thread.decisions) {
        items.push(Item::text(format!("{number}. "), Role::Text, &made.decision.what));
        items.push(command("why:", &made.decision.why));
        items.extend(made.overturned.iter().map(|instead| command("overturned:", instead)));
    }
    if thread.is_delivered() {
        items.extend([Item::Gap, Item::heading("Postmortem")]);
        items.push(Item::text("", Role::Text, outline::postmortem(&thread.record)));
    }
    items
}

/// An event's fields, one a line.
fn fields(value: &Value, indent: usize, lines: &mut Vec<String>) {
    let pairs: Vec<(String, &Value)> = match value {
        Value::Object(fields) => fields.iter().map(|(name, value)| (format!("{name}:"), value)).collect(),
        Value::Array(values) => values.iter().map(|value| ("-".to_owned(), value)).collect(),
        Value::Null => Vec::new(),
        _ => vec![(String::new(), value)],
    };
    for (name, value) in pairs {
        let start = format!("{:indent$}{name}", "");
        match value {
            Value::Null => {}
            Value::Array(values) if values.is_empty() => {}
            Value::Object(_) | Value::Array(_) => {
                lines.push(start);
                fields(value, indent + 2, lines);
            }
            Value::String(text) => lines.push(format!("{start} {text}")),
            other => lines.push(format!("{start} {other}")),
        }
    }
}

/// Every event, in words where it means something to the owner. It unfolds to the record itself.
pub fn ledger(thread: &Thread, entries: &[model::Entry], zone: Zone) -> Vec<Item> {
    let item = |entry: &model::Entry| {
        let json = serde_json::to_value(&entry.event).unwrap_or_default();
        let name = json["event"].as_str().unwrap_or_default();
        let mut left = vec![(Role::Muted, zone.local(entry.at).format("%H:%M:%S").to_string())];
        left.extend(story::tell(thread, &entry.event).into_iter().map(|(tone, words)| {
            let role = match tone {
                Tone::Plain => Role::Text,
                Tone::Step => Role::Title,
                Tone::Good => Role::Good,
                Tone::Bad => Role::Bad,
                Tone::Asking => Role::Attention,
            };
            (role, format!("  {words}"))
        }));
        left.extend((left.len() == 1).then(|| (Role::Muted, format!("  {name}"))));
        let mut body = vec![format!("event {}: {name}", entry.seq)];
        fields(&json["data"], 0, &mut body);
        Entry { id: entry.seq.to_string(), left, body: body.join("\n"), ..Entry::default() }.into()
    };
    entries.iter().map(item).collect()
}

pub fn fault(fault: &Fault) -> Vec<Item> {
    let mut items = vec![Item::text("✗ ", Role::Bad, &fault.message)];
    items.extend(fault.detail.iter().flat_map(|detail| [Item::Gap, Item::text("  ", Role::Muted, detail)]));
    items.extend(fault.next.iter().flat_map(|next| [Item::Gap, Item::text("→ ", Role::Text, next)]));
    items
}
