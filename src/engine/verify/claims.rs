//! Judges claims: each must pass with the change, and fail without it.

use super::{
    bench::{Bench, unless_setup_fails},
    delta::Delta,
    job::{Ending, Job, Run, Step},
    shell,
};
use crate::model::{Claim, ClaimResult, Commit, Evidence, Objection, Reason, Result, Verdict, text};

/// What one run of a claim's command says of its statement.
#[derive(Debug, Clone, PartialEq)]
enum Says {
    True,
    False(String),
    /// A test runner passed, but no test did.
    NoTest,
    Nothing(Reason, String),
}

fn reading(claim: &Claim, run: &Run) -> Says {
    if let Some(misconduct) = run.misconduct() {
        return Says::Nothing(run.reason_for_misconduct(), misconduct);
    }
    let nothing = |why: String| Says::Nothing(Reason::VerifyNoVerdict, why);
    let ran_nothing = run.tests.as_ref().is_some_and(|tests| tests.ran() == 0 && !tests.has_failures());
    // A search that could not look has found nothing, which is not to say that nothing is there.
    let could_not_look = |trouble: &String| nothing(format!("it could not look: {trouble}"));
    match (claim.negative, run.ending) {
        _ if run.lacks_program() => nothing("its program is missing".into()),
        (true, Ending::Exit(0)) if ran_nothing => Says::NoTest,
        (true, Ending::Exit(0)) => Says::False("it found a counter-example".into()),
        (true, Ending::Exit(1)) if ran_nothing => Says::NoTest,
        (true, Ending::Exit(1)) => run.trouble.as_ref().map_or(Says::True, could_not_look),
        (true, Ending::Exit(code)) => nothing(format!("exit {code}, where a negative claim takes 1 or 0")),
        (false, Ending::Exit(0)) if !run.passed() => {
            Says::False("a test failed, though the command exits 0".into())
        }
        (false, Ending::Exit(0)) if ran_nothing => Says::NoTest,
        (false, Ending::Exit(0)) => {
            let is_negated_search =
                |part: &shell::Part| part.text.starts_with('!') && part.runs(&["grep", "rg", "cat"]);
            let searches = shell::parts(&claim.command).iter().any(is_negated_search);
            run.trouble.as_ref().filter(|_| searches).map_or(Says::True, could_not_look)
        }
        (_, Ending::Exit(code)) => Says::False(format!("exit {code}")),
        _ => nothing("it did not end".into()),
    }
}

struct Trial {
    says: Says,
    run: Run,
    /// `prepare` failed before it.
    unprepared: Option<Run>,
    /// It said otherwise on a first try.
    wavered: bool,
}

/// Runs a claim on a commit. What does not uphold it is tried again, so that neither chance nor what a first run
/// leaves in a cache decides.
fn try_on(bench: &mut Bench, claim: &Claim, commit: &Commit) -> Result<Trial> {
    let command = shell::without_pager(&claim.command);
    let commands = bench.manifest.prepare.as_deref().into_iter().chain([command]);
    let job = Job {
        commit: commit.clone(),
        steps: commands.map(|command| Step::new(command, bench.manifest)).collect(),
    };
    let mut attempt = |number| -> Result<Trial> {
        let mut runs = bench.run(&job, number)?;
        let run = runs.pop().unwrap_or_default();
        let unprepared = runs.pop().filter(|prepare| !prepare.passed());
        Ok(Trial { says: reading(claim, &run), run, unprepared, wavered: false })
    };
    let first = attempt(1)?;
    if !matches!(first.says, Says::False(_)) && !matches!(first.run.ending, Ending::Signal(_)) {
        return Ok(first);
    }
    let second = attempt(2)?;
    Ok(Trial { wavered: second.says == Says::True, ..second })
}

/// A claim's result, and what the agent must fix if it failed or gave no verdict.
pub struct Judged {
    pub result: ClaimResult,
    pub objection: Option<Objection>,
}

fn judged(claim: &Claim, verdict: Verdict, evidence: Evidence, reason: Option<Reason>) -> Judged {
    let objection = reason.map(|reason| {
        let outcome = if verdict == Verdict::Failed { "is false" } else { "has no verdict" };
        let note = evidence.note.as_deref().unwrap_or_default();
        let what = format!("the claim \"{}\" {outcome} ({note})", text::line(&claim.statement, 120));
        super::objection(reason, what, &claim.command, &evidence)
    });
    Judged { result: ClaimResult { claim: claim.clone(), verdict, evidence }, objection }
}

pub fn unjudged(claim: &Claim, evidence: Evidence) -> ClaimResult {
    judged(claim, Verdict::NoVerdict, evidence, None).result
}

fn on_head(claim: &Claim, trial: &Trial) -> Judged {
    let with =
        |verdict, note: &str, reason| judged(claim, verdict, trial.run.noted(Some(note.into())), reason);
    if let Some(prepare) = &trial.unprepared {
        let evidence = prepare.noted(Some("`prepare` failed".into()));
        return judged(claim, Verdict::NoVerdict, evidence, Some(Reason::ClaimsFailed));
    }
    match &trial.says {
        Says::True if trial.wavered => with(Verdict::Holds, "flaky: it failed once, then passed", None),
        Says::True => judged(claim, Verdict::Holds, trial.run.evidence.clone(), None),
        Says::False(why) => with(Verdict::Failed, why, Some(Reason::ClaimsFailed)),
        Says::NoTest => with(Verdict::Empty, "no test passed, so its filter matches none that runs", None),
        Says::Nothing(reason, why) => with(Verdict::NoVerdict, why, Some(*reason)),
    }
}

/// Whether a claim still holds on a commit, with no question of what it proves.
pub fn hold(bench: &mut Bench, claim: &Claim, commit: &Commit) -> Result<Judged> {
    Ok(on_head(claim, &try_on(bench, claim, commit)?))
}

/// Why the command proves nothing, whatever it returns.
fn emptiness(bench: &Bench, claim: &Claim, head: &Commit) -> Option<&'static str> {
    const MEANT_TO_BE_EMPTY: [&str; 5] = ["__init__.py", "py.typed", ".gitkeep", ".keep", ".nojekyll"];
    let command = shell::without_pager(&claim.command);
    const MARKERS: [&str; 9] =
        ["done", "ok", "fixed", "complete", "completed", "marker", "flag", "proof", "passed"];
    let is_marker = |path: &String| {
        let name = shell::file_name(path);
        let is_empty = bench.context.repo().size(head, path).is_ok_and(|size| size == Some(0));
        MARKERS.contains(&name.to_lowercase().trim_matches('.').trim_end_matches(".txt"))
            || (is_empty && !MEANT_TO_BE_EMPTY.contains(&name))
    };
    if claim.negative {
        let never_finds = shell::parts(command).last().is_some_and(|last| {
            last.after != "||"
                && (last.words() == ["false"] || last.words() == ["exit", "1"])
                && !command.contains("exit 0")
        });
        // `git grep` is silent about a path that is not there.
        let has_nowhere_to_look = bench.manifest.prepare.is_none()
            && shell::searches(command, &claim.file)
            && bench.context.repo().entry_id(head, &claim.file).is_ok_and(|entry| entry.is_none());
        let nowhere = has_nowhere_to_look.then_some("it searches a file that the commit does not have");
        never_finds.then_some("its command can find nothing").or(nowhere)
    } else if shell::cannot_fail(command) {
        Some("its command cannot fail")
    } else if claim.invariant {
        None
    } else if shell::reads_history(command) {
        Some("it looks at the commit, not at what the commit does")
    } else {
        shell::only_finds(command)?.iter().all(is_marker).then_some("it only finds a marker file")
    }
}

/// All the runs without the change come first, so that the tree moves between the two sides only once.
pub fn judge(bench: &mut Bench, delta: &Delta, claims: &[Claim]) -> Result<Vec<Judged>> {
    let mut without = Vec::new();
    for claim in claims {
        let must_fail = !claim.invariant && emptiness(bench, claim, &delta.head).is_none();
        without.push(if must_fail { try_without_the_change(bench, delta, claim)? } else { None });
    }
    let mut all = Vec::new();
    for (claim, without) in claims.iter().zip(without) {
        let with = try_on(bench, claim, &delta.head)?;
        let mut judged = on_head(claim, &with);
        if judged.result.verdict == Verdict::Holds {
            let (verdict, note) = match emptiness(bench, claim, &delta.head) {
                Some(why) => (Verdict::Empty, Some(why)),
                None if claim.invariant => (Verdict::Holds, None),
                None => weigh(claim, delta, &with, without.as_ref()),
            };
            judged.result.verdict = verdict;
            judged.result.evidence.note = note.map(str::to_owned).or(judged.result.evidence.note);
        }
        all.push(judged);
    }
    Ok(all)
}

/// `None` if not even the plain base can be set up.
fn try_without_the_change(bench: &mut Bench, delta: &Delta, claim: &Claim) -> Result<Option<Trial>> {
    match unless_setup_fails(try_on(bench, claim, &delta.without_the_change(claim)?))? {
        None => unless_setup_fails(try_on(bench, claim, &delta.base)),
        trial => Ok(trial),
    }
}

/// The verdict on a claim that holds with the change.
fn weigh(
    claim: &Claim,
    delta: &Delta,
    with: &Trial,
    without: Option<&Trial>,
) -> (Verdict, Option<&'static str>) {
    let Some(without) = without else { return (Verdict::Proven, Some("the base cannot be set up")) };
    let passed = |trial: &Trial| trial.run.tests.as_ref().map_or(0, |tests| tests.passed);
    match without.says {
        Says::True if delta.is_tests_only() && passed(with) > passed(without) => (Verdict::Proven, None),
        Says::True => (Verdict::Empty, Some("it also passes without the change")),
        Says::Nothing(..) if claim.negative => {
            (Verdict::Holds, Some("it finds no counter-example on the base either, so it shows no change"))
        }
        _ => (Verdict::Proven, None),
    }
}
