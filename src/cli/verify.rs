//! `ork verify`, and how verdicts look.

use serde_json::{Value, json};

use super::{
    Done, Shell, Which,
    out::{Ink, indent, symbol, table},
};
use crate::{
    app::Checked,
    model::{story::Tone, text::count, *},
};

/// How many test names a list shows.
const NAMES: usize = 8;

#[derive(clap::Args)]
pub struct Verify {
    #[command(flatten)]
    which: Which,
    /// Run the checks on the thread's base instead, to see what already fails
    #[arg(long)]
    baseline: bool,
}

impl Verify {
    pub fn run(self, shell: &Shell) -> Result<Done> {
        let (app, id) = shell.thread(&self.which)?;
        let scope = if self.baseline { VerifyScope::Baseline } else { VerifyScope::Thread };
        if shell.out.is_interactive() {
            shell.out.note(&format!(
                "{} {}",
                symbol(Tone::Step),
                Ink::Bold.on("verifying on a clean checkout")
            ));
        }
        let done = match app.verify(&id, scope)? {
            Checked::Thread(verification) => verified(&*app.thread(&id)?, &verification, &app.standing()?),
            Checked::Baseline(checks) => {
                let text = if checks.is_empty() {
                    "the manifest has no checks".to_owned()
                } else {
                    checks_table(&checks)
                };
                Done::new(json!({"commit": app.base_of(&id)?, "claims": [], "checks": checks}), text)
            }
        };
        if !shell.out.json && app.has_uncommitted(&id) {
            shell.out.note(&format!(
                "{}: the workspace has uncommitted changes, and only commits are verified",
                Ink::Warn.on("note")
            ));
        }
        Ok(done)
    }
}

/// The verdicts on a commit, and all else that stands against it.
pub fn report(
    name: &str,
    verification: &Verification,
    objections: &[Objection],
    concerns: &[&Concern],
) -> String {
    let Verification { commit, base, stat, claims, checks, notes, .. } = verification;
    let size = format!("{}, +{} −{}", count(stat.files, "file"), stat.added, stat.removed);
    let mut parts = vec![format!(
        "{}  {} against {}  {}",
        Ink::Bold.on(name),
        commit.short(),
        base.short(),
        Ink::Dim.on(size)
    )];
    parts.push(results_table(claims.iter().map(|result| (&result.claim, Some(result)))));
    parts.push(checks_table(checks));

    // What came of a command stands beside that command already.
    let mut others = Vec::new();
    for objection in objections.iter().filter(|objection| objection.command.is_none()) {
        others.push(format!("{} {}\n{}", symbol(Tone::Bad), objection.what, indent(&objection.output, 4)));
    }
    for concern in concerns {
        let detail = if concern.reason == Reason::VerifyNoVerdict { "" } else { &concern.detail };
        others.push(format!("{} it {}\n{}", symbol(Tone::Asking), concern.what, indent(detail, 4)));
    }
    others.extend(notes.iter().map(|note| Ink::Dim.on(format!("  {note}"))));
    parts.push(others.iter().map(|other| other.trim_end()).collect::<Vec<_>>().join("\n"));
    parts.retain(|part| !part.is_empty());
    parts.join("\n\n")
}

fn verified(thread: &Thread, verification: &Verification, standing: &Standing) -> Done {
    let Verification { commit, base, claims, checks, notes, .. } = verification;
    let objections = gate::objections(thread, verification);
    let concerns = gate::open_concerns(thread, verification, standing);
    let name = thread.name();
    let to_accept = concerns.first().map(|concern| {
        Fault::new(concern.reason, format!("{name} {}, which only you can accept", concern.what))
            .next(format!("undo that, or have ork ask you: ork ship {name}"))
    });
    let stop = gate::refusal(thread, &objections).map(|fault| Fault { detail: None, ..fault }).or(to_accept);
    let json = json!({
        "thread": thread.summary(), "commit": commit, "base": base, "claims": claims, "checks": checks,
        "objections": objections, "concerns": concerns, "notes": notes,
    });
    Done::new(json, report(name, verification, &objections, &concerns))
        .hint(format!("nothing stands against it; to land it: ork ship {name} --authorize-push"))
        .stopped(stop)
}

/// The thread's claims, each with its verdict on the head if it has one.
pub fn claims_table(thread: &Thread) -> String {
    results_table(thread.claims.iter().map(|claim| (claim, thread.result_of(claim))))
}

pub fn claims_json(thread: &Thread) -> Vec<Value> {
    thread
        .claims
        .iter()
        .map(|claim| thread.result_of(claim).map_or_else(|| json!(claim), |result| json!(result)))
        .collect()
}

fn results_table<'a>(claims: impl Iterator<Item = (&'a Claim, Option<&'a ClaimResult>)>) -> String {
    let item = |(claim, result): (&Claim, Option<&ClaimResult>)| {
        let verdict = match result {
            Some(result) if result.verdict.upholds() => format!("{} {}", symbol(Tone::Good), result.verdict),
            Some(result) => format!("{} {}", symbol(Tone::Bad), Ink::Bad.on(result.verdict)),
            None => Ink::Dim.on("  not run"),
        };
        let time = result.map_or_default(|result| seconds(&result.evidence));
        let row = vec![verdict, Ink::Dim.on(claim.id), text::line(&claim.statement, 100), time];
        let negative = if claim.negative { "  (must find nothing)" } else { "" };
        let mut below = vec![Ink::Dim.on(format!("$ {}{negative}", claim.command))];
        below.extend(
            result.into_iter().flat_map(|result| evidence(&result.evidence, result.verdict.upholds())),
        );
        (row, below)
    };
    listing("Claims", claims.map(item).collect())
}

fn checks_table(checks: &[CheckResult]) -> String {
    let item = |check: &CheckResult| {
        let (tone, is_clear) = match check.verdict {
            CheckVerdict::Passed => (Tone::Good, true),
            CheckVerdict::Debt | CheckVerdict::Skipped => (Tone::Plain, true),
            CheckVerdict::Regression | CheckVerdict::NoVerdict => (Tone::Bad, false),
        };
        let time =
            if check.verdict == CheckVerdict::Skipped { String::new() } else { seconds(&check.evidence) };
        let passed = check.passed.map_or_default(|passed| format!("{passed} passed"));
        let row = vec![format!("{} {}", symbol(tone), check.verdict), check.name.clone(), passed, time];
        let mut below = Vec::new();
        for (label, tests) in [
            (Ink::Bad.on("newly failing"), &check.regressions),
            (Ink::Dim.on("debt, failing on the base too"), &check.debt),
            (Ink::Warn.on("flaky"), &check.flaky),
        ] {
            below.extend((!tests.is_empty()).then(|| format!("{label}:")));
            below.extend(tests.iter().take(NAMES).map(|test| format!("  {test}")));
            below.extend((tests.len() > NAMES).then(|| format!("  and {} more", tests.len() - NAMES)));
        }
        below.extend((!is_clear).then(|| Ink::Dim.on(format!("$ {}", check.command))));
        below.extend(evidence(&check.evidence, is_clear));
        (row, below)
    };
    listing("Checks", checks.iter().map(item).collect())
}

/// A titled table whose rows each have lines of their own below them.
fn listing(title: &str, items: Vec<(Vec<String>, Vec<String>)>) -> String {
    let (rows, below): (Vec<_>, Vec<_>) = items.into_iter().unzip();
    let aligned = table(&rows);
    let lines = aligned
        .lines()
        .zip(below)
        .map(|(row, below)| format!("\n{row}\n{}", indent(&below.join("\n"), 4)).trim_end().to_owned());
    if rows.is_empty() { String::new() } else { Ink::Bold.on(title) + &lines.collect::<String>() }
}

/// Of a run that holds nothing against the commit, only the note is worth reading.
fn evidence(evidence: &Evidence, is_clear: bool) -> Vec<String> {
    if is_clear {
        return evidence.note.iter().map(|note| Ink::Dim.on(note)).collect();
    }
    let excerpt = evidence.excerpt.lines().map(|line| format!("{} {line}", Ink::Dim.on('│')));
    let log = evidence.log.iter().map(|log| Ink::Dim.on(format!("whole log: {}", log.display())));
    evidence.note.iter().cloned().chain(excerpt).chain(log).collect()
}

fn seconds(evidence: &Evidence) -> String {
    Ink::Dim.on(format!("{:.1}s", evidence.millis as f64 / 1000.0))
}
