//! Turns the comparison of each check with its baseline into a result, and into objections or concerns.

use std::{fs::File, io::BufReader};

use super::{
    Findings,
    compare::{Comparison, Settled, Unknown, compare},
    job::{Ending, REPORT_MIB_LIMIT},
    listed, objection, output,
    results::last_part,
};
use crate::{
    config::{Check, Manifest, Stage},
    model::{CheckResult, CheckVerdict, Concern, Digest, Evidence, Reason, text},
};

const NAMES_TO_FIND: usize = 8;

/// The checks that run at this stage for a change to these paths.
pub fn due<'a>(manifest: &'a Manifest, stage: Stage, paths: &[&String]) -> Vec<&'a Check> {
    let is_touched =
        |check: &Check| check.paths.as_ref().is_none_or(|own| paths.iter().any(|path| own.is_match(path)));
    manifest.verify.iter().filter(|check| check.at <= stage && is_touched(check)).collect()
}

fn bare(check: &Check, verdict: CheckVerdict, evidence: Evidence) -> CheckResult {
    CheckResult {
        name: check.name.clone(),
        command: check.run.clone(),
        verdict,
        passed: None,
        regressions: Vec::new(),
        debt: Vec::new(),
        flaky: Vec::new(),
        evidence,
    }
}

/// The results in the manifest's order, with the checks that did not run.
pub fn with_skipped(manifest: &Manifest, results: Vec<CheckResult>) -> Vec<CheckResult> {
    let mut results = results.into_iter().peekable();
    let result_of = |check: &Check| {
        results.next_if(|result| result.name == check.name).unwrap_or_else(|| {
            let why = if check.at == Stage::Ship { "it runs at ship" } else { "none of its paths changed" };
            bare(check, CheckVerdict::Skipped, Evidence { note: Some(why.into()), ..Evidence::default() })
        })
    };
    manifest.verify.iter().map(result_of).collect()
}

pub fn judge(check: &Check, base: Option<&Settled>, head: &Settled, findings: &mut Findings) -> CheckResult {
    let name = text::line(&check.name, 60);
    let mut result = CheckResult {
        passed: head.tests().map(|tests| tests.passed),
        flaky: head.flaky.clone(),
        ..bare(check, CheckVerdict::Passed, head.run.evidence.clone())
    };
    if head.wavered && head.flaky.is_empty() {
        result.evidence.note = Some("flaky: it failed once, then passed".into());
    }
    match compare(base, head) {
        Comparison::Passed => {}
        Comparison::Debt(debt) => (result.verdict, result.debt) = (CheckVerdict::Debt, debt),
        Comparison::Regression { tests, debt } => {
            let how = match (&tests[..], head.run.ending) {
                ([], _) if head.run.lacks_program() => "no longer finds its program".to_owned(),
                ([], _) if base.is_some_and(|base| !base.passed) => {
                    "fails in a way that the base does not".to_owned()
                }
                ([], _) => "fails, and did not on the base".to_owned(),
                ([test], Ending::Exit(0)) => format!("exits 0, but {test} newly fails"),
                ([test], _) => format!("newly fails {test}"),
                ([test, more @ ..], _) => format!("newly fails {test} and {} more", more.len()),
            };
            if let Some(log) = result.evidence.log.as_ref().filter(|_| !debt.is_empty() && !tests.is_empty())
            {
                let names: Vec<_> = tests.iter().take(NAMES_TO_FIND).map(|test| last_part(test)).collect();
                let focused = File::open(log).and_then(|log| output::about(BufReader::new(log), &names));
                result.evidence.excerpt = focused.unwrap_or(result.evidence.excerpt);
            }
            let confinement = result.evidence.note.as_ref().map_or_default(|note| format!(" ({note})"));
            let what = format!("the check `{name}` {how}{confinement}");
            findings.objections.push(objection(Reason::VerifyRegression, what, &check.run, &result.evidence));
            (result.verdict, result.regressions, result.debt) = (CheckVerdict::Regression, tests, debt);
        }
        Comparison::Unruly => {
            (result.verdict, result.evidence) =
                (CheckVerdict::NoVerdict, head.run.noted(head.run.misconduct()));
            let what = format!("the check `{name}` {}", result.evidence.note.as_deref().unwrap_or_default());
            findings.objections.push(objection(
                head.run.reason_for_misconduct(),
                what,
                &check.run,
                &result.evidence,
            ));
        }
        Comparison::Unknown(unknown) => {
            let same_output = base.is_some_and(|base| base.run.fingerprint == head.run.fingerprint);
            let (why, output) = match unknown {
                Unknown::Unruly | Unknown::CutShort => {
                    (format!("{}, as on the base", head.run.misconduct().unwrap_or_default()), None)
                }
                Unknown::ProgramMissing => ("its program is missing".into(), Some(head.run.fingerprint)),
                Unknown::NoTestResults if same_output => {
                    ("it fails on the base too, and names no tests".into(), Some(head.run.fingerprint))
                }
                Unknown::NoTestResults => {
                    ("it fails on the base too, with other output".into(), Some(head.run.fingerprint))
                }
                Unknown::StoppedEarly => ("an old failure keeps the rest of it from running".into(), None),
                Unknown::NothingPasses => ("it shows no test that passes, as on the base".into(), None),
                Unknown::UnreadReport => {
                    (format!("its report is over {REPORT_MIB_LIMIT} MiB, and was not read"), None)
                }
                Unknown::Confined => ("confinement stops some of its tests".into(), None),
            };
            let install = || format!("Install the program of the check `{name}`.");
            let remedy =
                head.run.evidence.note.clone().or_else(|| (unknown == Unknown::ProgramMissing).then(install));
            (result.verdict, result.evidence) = (CheckVerdict::NoVerdict, head.run.noted(Some(why.clone())));
            result.debt = head.tests().iter().flat_map(|tests| tests.failures.keys().cloned()).collect();
            let mut detail = vec![format!("$ {}", check.run)];
            detail.extend(head.run.evidence.note.iter().chain([&head.run.evidence.excerpt]).cloned());
            detail.extend(head.run.evidence.log.iter().map(|log| format!("whole log: {}", log.display())));
            findings.concerns.push(Concern {
                reason: Reason::VerifyNoVerdict,
                what: format!("has no verdict from the check `{name}` ({why})"),
                detail: listed(&detail),
                key: Digest::of(&(&check.run, format!("{unknown:?}"), output, &result.debt)),
                project_wide: same_output || output.is_none(),
                remedy,
            });
        }
    }
    result
}
