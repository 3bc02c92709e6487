//! What a forge's CI says of one commit.

use strum::Display;

/// In the order in which one run of a check outweighs another of the same name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Display)]
pub enum CiState {
    #[strum(serialize = "has not started")]
    Missing,
    /// It was skipped or cancelled, or ended in some other way that judges nothing.
    #[strum(serialize = "ended with no verdict")]
    Void,
    #[strum(serialize = "passed")]
    Passed,
    #[strum(serialize = "is running")]
    Pending,
    #[strum(serialize = "failed")]
    Failed,
}

/// The latest run of one check.
#[derive(Debug, Clone, PartialEq)]
pub struct CiRun {
    pub name: String,
    pub state: CiState,
    pub url: Option<String>,
    /// What the check says of itself.
    pub output: String,
    /// The job whose log the forge keeps.
    pub job: Option<u64>,
}

impl CiRun {
    pub fn is_named(&self, name: &str) -> bool {
        self.name.eq_ignore_ascii_case(name)
    }
}

impl CiState {
    /// Several workflows may each run a check of this name.
    pub fn of(name: &str, runs: &[CiRun]) -> Self {
        runs.iter().filter(|run| run.is_named(name)).map(|run| run.state).max().unwrap_or(Self::Missing)
    }
}

#[cfg(test)]
mod tests {
    use super::{CiState::*, *};

    #[test]
    fn a_check_is_green_only_if_it_passed_and_nothing_of_its_name_failed_or_runs() {
        let run =
            |name: &str, state| CiRun { name: name.into(), state, url: None, output: "".into(), job: None };
        for (states, expected) in [
            (&[][..], Missing),
            (&[Void], Void),
            (&[Void, Passed], Passed),
            (&[Passed, Pending], Pending),
            (&[Passed, Failed, Pending], Failed),
        ] {
            let runs: Vec<_> =
                states.iter().map(|state| run("ours", *state)).chain([run("other", Passed)]).collect();
            assert_eq!(CiState::of("Ours", &runs), expected);
        }
    }
}
