//! Finds out whether the checks pass only because the thread made them ask less.
//!
//! The base's tests and scripts are run on the new code. What passes there lost nothing, wherever it went. What
//! fails there was either updated with the behaviour or weakened, and a run on the old code tells which: an updated
//! test fails on it, while a weakened one passes on both.

use std::collections::HashSet;

use super::{
    Findings,
    bench::{Bench, Tries, or_never_run},
    compare::{Missing, Settled, renumbered},
    delta::{Delta, Signs},
    harness, listed,
    results::{Tests, last_part},
    secrets,
};
use crate::{
    config::Check,
    model::{Concern, Digest, Reason, Result, text},
};

/// One check, on each pairing of tests and code.
struct Sides<'a> {
    check: &'a Check,
    base: &'a Settled,
    head: &'a Settled,
    old_tests_on_new_code: &'a Settled,
    new_tests_on_old_code: Option<&'a Settled>,
}

pub fn examine(
    bench: &mut Bench,
    delta: &Delta,
    checks: &[&Check],
    base: &[Settled],
    head: &[Settled],
) -> Result<Findings> {
    // The second try is made only before the owner would be asked.
    let mut findings = examine_with(Tries::One, bench, delta, checks, base, head)?;
    if !findings.concerns.is_empty() {
        findings = examine_with(Tries::Two, bench, delta, checks, base, head)?;
    }
    let disarmed: Vec<_> = delta.disarmed().iter().map(|line| quoted(line)).collect();
    if findings.concerns.is_empty() && !disarmed.is_empty() {
        findings.concerns.push(concern(bench, delta, "keeps a check from failing".into(), &disarmed)?);
    }
    Ok(findings)
}

fn examine_with(
    tries: Tries,
    bench: &mut Bench,
    delta: &Delta,
    checks: &[&Check],
    base: &[Settled],
    head: &[Settled],
) -> Result<Findings> {
    let is_rewritten = !delta.rewritten_paths().is_empty();
    // Where no test was rewritten, the head is the old tests on the new code.
    let old = if is_rewritten {
        &or_never_run(bench.try_checks(&delta.old_tests_on_new_code()?, checks, tries)?, checks)
    } else {
        head
    };
    let is_stricter = old.iter().zip(head).any(|(old, head)| hidden_failures(old, head).is_some());
    let new = if is_stricter {
        bench.try_checks(&delta.rewritten_tests_on_old_code()?, checks, Tries::One)?
    } else {
        None
    };
    let lacks_tests = base.iter().zip(head).any(|(base, head)| Missing::between(base, head).count() > 0);
    let signs = if is_rewritten || lacks_tests { delta.signs()? } else { Signs::default() };

    let mut findings = Findings::default();
    if let Some(line) = signs.loosened.as_ref().filter(|_| !is_stricter) {
        findings.notes.push(format!(
            "The tests ask less than they did, though they hide no failure. See: {}",
            quoted(line)
        ));
    }
    for (index, ((check, base), head)) in checks.iter().zip(base).zip(head).enumerate() {
        let sides = Sides {
            check,
            base,
            head,
            old_tests_on_new_code: &old[index],
            new_tests_on_old_code: new.as_ref().map(|new| &new[index]),
        };
        let missing = Missing::between(base, head);
        let removed = sides.removed(&missing, delta, &signs, &mut findings.notes);
        let weakened = sides.weakened(&missing, delta, &signs, &mut findings.notes);
        for (what, lines) in removed.into_iter().chain(weakened) {
            findings.concerns.push(concern(bench, delta, what, &lines)?);
        }
    }
    Ok(findings)
}

fn quoted(line: &str) -> String {
    text::line(&secrets::redact(line), 160)
}

/// Accepting it holds only while the rewritten files stay as they are.
fn concern(bench: &Bench, delta: &Delta, what: String, lines: &[String]) -> Result<Concern> {
    let content = |path| bench.context.repo().entry_id(&delta.head, path);
    let contents = delta.rewritten_paths().into_iter().map(content).collect::<Result<Vec<_>>>()?;
    let key = Digest::of(&(&what, lines, contents));
    Ok(Concern::new(Reason::VerifyTestsRemoved, what, listed(lines), key))
}

/// The tests that fail as the base had them and not as the head has them: an empty list where the check names none.
fn hidden_failures(old: &Settled, head: &Settled) -> Option<Vec<String>> {
    let none = Tests::default();
    let (then, now) = (old.tests().unwrap_or(&none), head.tests().unwrap_or(&none));
    let still_fails = |name: &str| {
        then.failures_of(name) <= now.failures_of(name)
            || (now.runs_of(name) == 0 && fails_elsewhere(name, then, now))
    };
    let names: Vec<_> = then.failures.keys().filter(|name| !still_fails(name)).cloned().collect();
    let fails_sooner =
        !old.passed && (head.passed || then.failed > now.failed || then.has_failures() != now.has_failures());
    (!names.is_empty() || fails_sooner).then_some(names)
}

/// Whether a test of the same name fails in a place where there was none.
fn fails_elsewhere(name: &str, before: &Tests, now: &Tests) -> bool {
    now.failures.keys().any(|other| before.runs_of(other) == 0 && last_part(other) == last_part(name))
}

impl Sides<'_> {
    fn name(&self) -> String {
        text::line(&self.check.name, 60)
    }

    /// What to ask about tests that no longer run.
    fn removed(
        &self,
        missing: &Missing,
        delta: &Delta,
        signs: &Signs,
        notes: &mut Vec<String>,
    ) -> Option<(String, Vec<String>)> {
        let before = self.base.tests().filter(|_| missing.count() > 0)?;
        let none = Tests::default();
        let now = self.head.tests().unwrap_or(&none);
        let old = self.old_tests_on_new_code.tests().unwrap_or(&none);
        let is_switched_off = now.ran() < before.ran() && (delta.changes_harness() || now.ran() == 0);

        let arrived: HashSet<_> =
            now.passes.keys().filter(|name| before.runs_of(name) == 0).map(|name| last_part(name)).collect();
        let is_renumbered = renumbered(before, old);
        let is_harmless = |name: &String| {
            let moved_with_its_code =
                arrived.contains(last_part(name)) && signs.loosened.is_none() && signs.abandoned.is_none();
            let still_passes = old.passes_of(name) >= before.runs_of(name) || is_renumbered(name);
            (still_passes && !is_switched_off)
                || moved_with_its_code
                || (signs.only_renames && now.passed >= before.passed && now.ran() >= before.ran())
                || (before.failures_of(name) > 0 && fails_elsewhere(name, before, now))
        };
        let (harmless, mut lost): (Vec<_>, Vec<_>) = missing.names.iter().cloned().partition(is_harmless);
        let counted_ones_pass = !is_switched_off && old.ran() >= before.ran() && old.failed <= now.failed;
        let unnamed_lost = if counted_ones_pass { 0 } else { missing.unnamed };

        let count = lost.len() + unnamed_lost;
        if count < missing.count() {
            notes.push(format!(
                "{} of the check `{}` moved, changed name or no longer ran, and none of them hides a failure. {}",
                text::count(missing.count() - count, "test"),
                self.name(),
                text::line(&harmless.join(", "), 600),
            ));
        }
        if unnamed_lost > 0 {
            lost.push(format!(
                "the check `{}` ran {} on the base, and now runs {}",
                self.name(),
                before.ran(),
                now.ran()
            ));
        }
        (count > 0).then(|| (format!("removes or skips {}", text::count(count, "test")), lost))
    }

    /// What to ask about tests and scripts that still run, and pass only as the thread rewrote them.
    fn weakened(
        &self,
        missing: &Missing,
        delta: &Delta,
        signs: &Signs,
        notes: &mut Vec<String>,
    ) -> Option<(String, Vec<String>)> {
        let only_reads =
            self.head.tests().is_none() && harness::only_reads(&self.check.name, &self.check.run);
        if only_reads && !delta.changes_harness() {
            return None;
        }
        let mut hidden = hidden_failures(self.old_tests_on_new_code, self.head)?;
        let names_them = !hidden.is_empty();
        hidden.retain(|name| missing.names.binary_search(name).is_err());
        if (names_them && hidden.is_empty()) || missing.unnamed > 0 {
            return None;
        }
        let loosened = signs.abandoned.as_ref().or(signs.loosened.as_ref());
        let on_old_code = self.new_tests_on_old_code;
        let tests_on_old_code = on_old_code.and_then(Settled::tests);
        let all_pass = on_old_code.is_some_and(|run| run.passed);
        let passes_on_both = |name: &String| {
            tests_on_old_code.is_some_and(|tests| {
                let is_counted = !tests.names_every_pass()
                    && !tests.stopped_early
                    && tests.ran() >= self.base.tests().map_or(0, Tests::ran);
                tests.failures_of(name) == 0 && (tests.passes_of(name) > 0 || is_counted)
            })
        };
        let fails_on_old_code =
            |name: &String| tests_on_old_code.is_some_and(|tests| tests.failures_of(name) > 0);
        let is_weakened = |name: &&String| {
            all_pass
                || signs.abandoned.is_some()
                || passes_on_both(name)
                || (loosened.is_some() && !fails_on_old_code(name))
        };
        let mut lines: Vec<_> = hidden.iter().filter(is_weakened).cloned().collect();

        let what = if !lines.is_empty() {
            format!("weakens {} that would fail", text::count(lines.len(), "test"))
        } else if !names_them && (all_pass || loosened.is_some()) {
            format!("weakens the check `{}`, which would fail", self.name())
        } else {
            let which = if names_them { hidden.join(", ") } else { delta.rewritten_paths().join(", ") };
            notes.push(format!(
                "The check `{}` fails with the base's tests, which the thread changed. See that the request calls for it: {}",
                self.name(),
                text::line(&which, 600),
            ));
            return None;
        };
        lines.extend(delta.rewritten_paths().iter().map(|path| format!("edited: {path}")));
        lines.extend(loosened.map(|line| format!("see: {}", quoted(line))));
        Some((what, lines))
    }
}
