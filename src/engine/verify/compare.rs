//! Compares a check on the head with the same check on the base. Nothing here runs anything.

use std::collections::HashMap;

use super::{
    job::{Ending, Run},
    results::{Names, Tests, last_part},
};

/// A check on one commit, after a failure was given a second try.
#[derive(Debug, Clone)]
pub struct Settled {
    /// The last try. Its tests fail only where every try failed.
    pub run: Run,
    pub passed: bool,
    /// It failed, in part or as a whole, and then did not.
    pub wavered: bool,
    pub flaky: Vec<String>,
}

impl Settled {
    pub fn once(run: Run) -> Self {
        Self { passed: run.passed(), run, wavered: false, flaky: Vec::new() }
    }

    /// On a commit that cannot be set up.
    pub fn never_run() -> Self {
        Self::once(Run { ending: Ending::Exit(1), ..Run::default() })
    }

    pub fn twice(first: &Run, second: Run) -> Self {
        let mut settled = Self::once(second);
        settled.wavered = settled.passed;
        let (Some(before), Some(tests)) = (&first.tests, &mut settled.run.tests) else { return settled };
        // A try that names no failure, and yet failed, says nothing about any test. One that stopped early has not
        // shown that the first try's failures pass.
        if before.failures.is_empty()
            || (!settled.passed && (tests.failures.is_empty() || tests.stopped_early))
        {
            return settled;
        }
        let mut names: Vec<_> = before.failures.keys().chain(tests.failures.keys()).cloned().collect();
        names.sort();
        names.dedup();
        for name in names {
            let (was, is) = (before.failures_of(&name), tests.failures_of(&name));
            // A test that the first try never reached has not been seen to pass.
            let passed_before =
                if before.names_every_pass() || before.stopped_early { before.passes_of(&name) } else { is };
            let excused = is.saturating_sub(was).min(passed_before);
            if excused > 0 {
                tests.failed = tests.failed.saturating_sub(excused);
                tests.passed += excused;
                *tests.passes.entry(name.clone()).or_default() += excused;
                tests.failures.insert(name.clone(), is - excused);
            }
            if was != is {
                settled.flaky.push(name);
            }
        }
        tests.failures.retain(|_, count| *count > 0);
        settled.passed |= !tests.has_failures() && matches!(settled.run.ending, Ending::Exit(_));
        settled.wavered |= !settled.flaky.is_empty();
        settled
    }

    pub fn tests(&self) -> Option<&Tests> {
        self.run.tests.as_ref()
    }

    /// Its failures, if it failed through tests that it can name.
    fn named_failures(&self) -> Option<&Tests> {
        self.tests().filter(|tests| !tests.failures.is_empty())
    }
}

#[derive(Debug, PartialEq)]
pub enum Comparison {
    Passed,
    /// These tests fail, and did on the base.
    Debt(Vec<String>),
    /// `tests` is empty where the check names none.
    Regression {
        tests: Vec<String>,
        debt: Vec<String>,
    },
    /// It hung, flooded, was killed or left a process behind, and did not on the base.
    Unruly,
    /// It gives no verdict on either side, for this reason.
    Unknown(Unknown),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Unknown {
    /// It passes, and leaves a process behind.
    Unruly,
    /// It hangs, floods or is killed.
    CutShort,
    ProgramMissing,
    NoTestResults,
    StoppedEarly,
    NothingPasses,
    UnreadReport,
    /// Confinement, and not the code, may be why its old failures fail.
    Confined,
}

/// There is no `base` where it could not be set up.
pub fn compare(base: Option<&Settled>, head: &Settled) -> Comparison {
    if head.run.misconduct().is_some() {
        let same =
            |base: &Settled| base.run.misconduct().is_some() && base.run.ending.is_like(&head.run.ending);
        if !base.is_some_and(same) {
            return Comparison::Unruly;
        }
        // Accepting a process that is always left behind must accept neither a failure nor a time-out along with it.
        if !matches!(head.run.ending, Ending::Exit(_)) {
            return Comparison::Unknown(Unknown::CutShort);
        }
        if head.passed {
            return Comparison::Unknown(Unknown::Unruly);
        }
    }
    if head.passed {
        return if head.run.unread_report {
            Comparison::Unknown(Unknown::UnreadReport)
        } else {
            Comparison::Passed
        };
    }
    let regression = |tests| Comparison::Regression { tests, debt: Vec::new() };
    let failing = || head.tests().iter().flat_map(|tests| tests.failures.keys().cloned()).collect();
    let Some(base) = base.filter(|base| !base.passed) else { return regression(failing()) };
    match (base.named_failures(), head.named_failures()) {
        (Some(before), Some(now)) => match compare_failures(before, now) {
            Comparison::Debt(_) if head.run.evidence.note.is_some() => Comparison::Unknown(Unknown::Confined),
            comparison => comparison,
        },
        // The base got as far as its tests, and the head does not.
        (Some(_), None) => regression(Vec::new()),
        _ if head.run.lacks_program() && !base.run.lacks_program() => regression(Vec::new()),
        _ if head.run.lacks_program() => Comparison::Unknown(Unknown::ProgramMissing),
        _ => match (base.tests(), head.tests()) {
            (Some(before), Some(now)) if now.failed > before.failed => regression(failing()),
            _ => Comparison::Unknown(Unknown::NoTestResults),
        },
    }
}

fn compare_failures(before: &Tests, now: &Tests) -> Comparison {
    let moved_here = |name: &String| {
        before.runs_of(name) == 0
            && before.failures.keys().any(|old| last_part(old) == last_part(name) && now.runs_of(old) == 0)
    };
    let (debt, tests): (Vec<_>, Vec<_>) = now
        .failures
        .keys()
        .cloned()
        .partition(|name| now.failures_of(name) <= before.failures_of(name) || moved_here(name));
    let reaches_less = now.stopped_early && !before.stopped_early;
    if !tests.is_empty() || now.failed > before.failed || reaches_less {
        Comparison::Regression { tests, debt }
    } else if now.stopped_early {
        Comparison::Unknown(Unknown::StoppedEarly)
    } else if now.passed == 0 && !now.hides_passes {
        Comparison::Unknown(Unknown::NothingPasses)
    } else {
        Comparison::Debt(debt)
    }
}

/// Whether the base fails in more than the head, which fails too. Either the thread mended a part, or the base ran
/// while something else was broken, and would pass a regression off as debt.
pub fn is_base_worse(base: &Settled, head: &Settled) -> bool {
    let is_worse = |now: &Tests| base.tests().is_none_or(|before| before.failed > now.failed);
    !base.passed && head.named_failures().is_some_and(is_worse)
}

/// Tests that ran on the base and do not on the head.
#[derive(Debug, Default, PartialEq)]
pub struct Missing {
    /// Sorted.
    pub names: Vec<String>,
    /// How many more, where the runner only counts them.
    pub unnamed: usize,
}

impl Missing {
    pub fn between(base: &Settled, head: &Settled) -> Self {
        let Some(before) = base.tests() else { return Self::default() };
        let none = Tests::default();
        let now = head.tests().unwrap_or(&none);
        if !before.names_every_pass() || !now.names_every_pass() {
            return Self { names: Vec::new(), unnamed: before.ran().saturating_sub(now.ran()) };
        }
        // A failure such as `(the package)` stands for tests that could not run, and is no test itself.
        let is_test = |name: &&String| before.passes.contains_key(*name) || !stands_for_a_suite(name, now);
        let mut names: Vec<_> =
            before.passes.keys().chain(before.failures.keys()).filter(is_test).cloned().collect();
        names.retain(|name| now.runs_of(name) < before.runs_of(name) && !fails_in_a_group(name, now));
        names.sort();
        names.dedup();
        Self { names, unnamed: 0 }
    }

    pub fn count(&self) -> usize {
        self.names.len() + self.unnamed
    }
}

/// Tells whether a test of `before` passes `now` under a name with other numbers, such as a date, a port or a version.
pub fn renumbered(before: &Tests, now: &Tests) -> impl Fn(&str) -> bool + use<> {
    let count = |all: &[&Names]| {
        let mut counts = HashMap::<_, usize>::new();
        for (name, count) in all.iter().copied().flatten() {
            *counts.entry(without_numbers(name)).or_default() += count;
        }
        counts
    };
    let (ran, passed) = (count(&[&before.passes, &before.failures]), count(&[&now.passes]));
    move |name| {
        let steady = without_numbers(name);
        passed.get(&steady) >= ran.get(&steady)
    }
}

/// Digits within a word, as in `sha256`, are part of what is tested.
fn without_numbers(name: &str) -> String {
    let words = name.split(|c: char| !c.is_alphanumeric());
    words.filter(|word| !word.chars().all(|c| c.is_ascii_digit())).collect::<Vec<_>>().join(" ")
}

/// A file or a package that failed as a whole, and whose tests now run.
fn stands_for_a_suite(name: &str, now: &Tests) -> bool {
    let suite = name.rsplit_once(" › (").map_or(name, |(suite, _)| suite);
    now.passes.keys().any(|test| test.strip_prefix(suite).is_some_and(|rest| rest.starts_with(" › ")))
}

/// A pass that was named by its last part alone, and is now a failure named in full.
fn fails_in_a_group(name: &str, now: &Tests) -> bool {
    now.failures.keys().any(|failure| failure != name && last_part(failure) == name)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `+a` passes and `-a` fails.
    fn run(results: &str) -> Run {
        let mut tests = Tests::default();
        for result in results.split_whitespace() {
            let (names, count) = match &result[..1] {
                "+" => (&mut tests.passes, &mut tests.passed),
                _ => (&mut tests.failures, &mut tests.failed),
            };
            *names.entry(result[1..].to_owned()).or_default() += 1;
            *count += 1;
        }
        Run { ending: Ending::Exit(i32::from(tests.failed > 0)), tests: Some(tests), ..Run::default() }
    }

    fn ended(ending: Ending) -> Settled {
        Settled::once(Run { ending, ..Run::default() })
    }

    fn between(base: &str, head: &str) -> Comparison {
        compare(Some(&Settled::once(run(base))), &Settled::once(run(head)))
    }

    fn names(names: &str) -> Vec<String> {
        names.split_whitespace().map(str::to_owned).collect()
    }

    #[test]
    fn debt_is_told_from_regression_test_by_test() {
        assert_eq!(between("-a +b", "-a +b"), Comparison::Debt(names("a")));
        assert_eq!(between("-x::a +b", "-y::a +b"), Comparison::Debt(names("y::a")));
        assert_eq!(between("-a +b", "+a -b"), Comparison::Regression { tests: names("b"), debt: vec![] });
        assert_eq!(
            between("-a", "-a -new"),
            Comparison::Regression { tests: names("new"), debt: names("a") }
        );
        assert_eq!(between("-a +a", "-a -a"), Comparison::Regression { tests: names("a"), debt: vec![] });
    }

    #[test]
    fn a_head_that_fails_before_its_tests_is_no_debt() {
        let comparison = compare(Some(&Settled::once(run("-a +b"))), &ended(Ending::Exit(101)));
        std::assert_matches!(comparison, Comparison::Regression { .. });
    }

    #[test]
    fn a_failed_test_fails_the_check_whatever_the_exit_code() {
        let swallowed = Settled::once(Run { ending: Ending::Exit(0), ..run("-a") });
        std::assert_matches!(
            compare(Some(&Settled::once(run("+a"))), &swallowed),
            Comparison::Regression { .. }
        );
    }

    #[test]
    fn what_is_wrong_on_both_sides_is_unknown() {
        for (ending, why) in [
            (Ending::Exit(1), Unknown::NoTestResults),
            (Ending::Exit(127), Unknown::ProgramMissing),
            (Ending::Flooded, Unknown::CutShort),
        ] {
            assert_eq!(compare(Some(&ended(ending)), &ended(ending)), Comparison::Unknown(why));
        }
        assert_eq!(compare(Some(&ended(Ending::Exit(1))), &ended(Ending::Flooded)), Comparison::Unruly);
    }

    #[test]
    fn failures_that_hide_what_the_code_does_are_no_debt() {
        assert_eq!(between("-a -b", "-a -b"), Comparison::Unknown(Unknown::NothingPasses));
        let mut confined = Settled::once(run("-a +b"));
        confined.run.evidence.note = Some("Confinement closes /a".into());
        assert_eq!(compare(Some(&confined), &confined), Comparison::Unknown(Unknown::Confined));
    }

    #[test]
    fn only_a_number_by_itself_may_change_in_a_name() {
        let (before, now) = (run("+port-80 +sha256").tests.unwrap(), run("+port-81 +sha512").tests.unwrap());
        assert_eq!(["port-80", "sha256"].map(renumbered(&before, &now)), [true, false]);
    }

    #[test]
    fn a_failure_that_the_second_try_never_reached_is_not_flaky() {
        let stopped = |results| {
            let mut run = run(results);
            run.tests.as_mut().unwrap().stopped_early = true;
            run
        };
        assert!(!Settled::twice(&stopped("+a -b"), stopped("-a")).passed);
    }

    #[test]
    fn only_what_fails_twice_fails() {
        let settled = Settled::twice(&run("-a +b -c"), run("+a -b -c"));
        assert_eq!((settled.passed, &settled.flaky), (false, &names("a b")));
        assert_eq!(settled.tests().unwrap().failures.keys().collect::<Vec<_>>(), ["c"]);
        assert!(Settled::twice(&run("-a +b"), run("+a -b")).passed);
        assert!(!Settled::twice(&run("-a"), ended(Ending::Exit(101)).run).passed);
    }

    #[test]
    fn missing_tests_are_named_or_counted() {
        let missing = |base, head| Missing::between(&Settled::once(base), &Settled::once(head));
        assert_eq!(missing(run("+a -b +c +c"), run("+a +c +d")).names, names("b c"));
        let mut counted = run("+a +b +c");
        counted.tests.as_mut().unwrap().passes.clear();
        assert_eq!(missing(counted, run("+a")), Missing { names: vec![], unnamed: 2 });
    }
}
