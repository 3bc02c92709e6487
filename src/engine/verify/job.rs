//! A job: commands to run in order on a clean checkout of one commit. It goes in as plain data, and what came of
//! each command comes out as plain data.

use std::{
    fs,
    io::BufReader,
    path::{Path, PathBuf},
    time::Duration,
};

use serde::{Deserialize, Serialize};

use super::{
    harness, output,
    results::{self, Tests},
    shell,
};
use crate::{
    config::{Check, Globs, Manifest, yaml},
    engine::trees::{Context, Lease, Site},
    model::{Commit, Doing, Evidence, Fault, Reason, Result},
    process::End,
};

/// Reading a report takes about nine times its size in memory.
pub const REPORT_MIB_LIMIT: u64 = 32;
/// Names every test that passed, and keeps one broken file from stopping the others.
const PYTEST_FLAGS: &str = "-rfEp --continue-on-collection-errors";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Job {
    pub commit: Commit,
    pub steps: Vec<Step>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub command: String,
    pub timeout: Duration,
    /// The reports that it writes, apart from `$ORK_JUNIT`.
    pub reports: Option<Globs>,
}

impl Step {
    pub fn new(command: &str, manifest: &Manifest) -> Self {
        Self { command: shell::thorough(command), timeout: manifest.timeout, reports: None }
    }

    pub fn of_check(check: &Check, manifest: &Manifest) -> Self {
        let timeout = check.timeout.unwrap_or(manifest.timeout);
        Self { timeout, reports: check.junit.clone(), ..Self::new(&check.run, manifest) }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ending {
    Exit(i32),
    Signal(i32),
    TimedOut(Duration),
    Flooded,
}

impl Default for Ending {
    fn default() -> Self {
        Self::Exit(0)
    }
}

impl Ending {
    pub fn is_like(&self, other: &Self) -> bool {
        std::mem::discriminant(self) == std::mem::discriminant(other)
    }
}

/// What came of one step.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub ending: Ending,
    /// The names of the processes that outlived it.
    pub left_behind: Vec<String>,
    /// `None` where no known runner or report was seen.
    pub tests: Option<Tests>,
    /// It wrote a report that is too large to read.
    #[serde(default)]
    pub unread_report: bool,
    pub fingerprint: u64,
    /// The first line in which a tool says that it could not do its work.
    pub trouble: Option<String>,
    /// Its note is present where confinement made the command fail.
    pub evidence: Evidence,
}

impl Run {
    pub fn passed(&self) -> bool {
        self.ending == Ending::Exit(0) && !self.tests.as_ref().is_some_and(Tests::has_failures)
    }

    pub fn lacks_program(&self) -> bool {
        matches!(self.ending, Ending::Exit(126 | 127))
    }

    /// Whether another try could show it to be flaky. A time-out is too dear to try again.
    pub fn deserves_another_try(&self) -> bool {
        !self.passed() && matches!(self.ending, Ending::Exit(_) | Ending::Signal(_)) && !self.lacks_program()
    }

    /// How it misbehaved, in words that follow the command's name.
    pub fn misconduct(&self) -> Option<String> {
        match self.ending {
            Ending::TimedOut(limit) => Some(format!("timed out after {}", humantime::format_duration(limit))),
            Ending::Flooded => Some("flooded its output".into()),
            Ending::Signal(number) => Some(format!("was killed by signal {number}")),
            Ending::Exit(_) if self.left_behind.is_empty() => None,
            Ending::Exit(_) => Some(format!("left a process running ({})", self.left_behind.join(", "))),
        }
    }

    pub fn reason_for_misconduct(&self) -> Reason {
        if matches!(self.ending, Ending::TimedOut(_)) {
            Reason::VerifyTimeout
        } else {
            Reason::VerifyNoVerdict
        }
    }

    /// The evidence, with a note that goes before any word on confinement.
    pub fn noted(&self, note: Option<String>) -> Evidence {
        let notes: Vec<_> = note.into_iter().chain(self.evidence.note.clone()).collect();
        Evidence { note: Some(notes.join("; ")).filter(|note| !note.is_empty()), ..self.evidence.clone() }
    }
}

impl Job {
    /// Every step runs, whatever came of those before it. The logs are named `<logs>-<step>.log`.
    pub fn run(&self, context: &Context, tree: &mut Lease, logs: &Path) -> Result<Vec<Run>> {
        let site = tree.reset(&self.commit)?;
        self.steps.iter().zip(Self::log_files(logs)).map(|(step, log)| step.run(context, site, log)).collect()
    }

    pub(super) fn log_files(logs: &Path) -> impl Iterator<Item = PathBuf> {
        (1_usize..).map(move |number| PathBuf::from(format!("{}-{number}.log", logs.display())))
    }
}

impl Step {
    fn run(&self, context: &Context, tree: &Site, log: PathBuf) -> Result<Run> {
        let own_report = tree.tmp().join("junit.xml");
        // A report that was committed, or that an earlier step wrote, is not this step's.
        for stale in self.report_files(tree.root(), &own_report) {
            fs::remove_file(&stale).doing(format_args!("remove {}", stale.display()))?;
        }
        let finished = tree
            .shell(&self.command)
            .var("ORK_JUNIT", &own_report)
            .var(
                "PYTEST_ADDOPTS",
                format!("{PYTEST_FLAGS} {}", tree.env().get("PYTEST_ADDOPTS").unwrap_or_default()),
            )
            .timeout(self.timeout)
            .run(&context.stop, &log)?;
        let ending = match finished.end {
            End::Exit(code) => Ending::Exit(code),
            End::Signal(number) => Ending::Signal(number),
            End::TimedOut => Ending::TimedOut(self.timeout),
            End::Flooded => Ending::Flooded,
            End::Stopped => return Err(Fault::new(Reason::LeaseBusy, "verification was stopped")),
        };

        let root = tree.root().to_string_lossy();
        let read_log = || match ending {
            // There is no verdict to find in it.
            Ending::Flooded => output::read(finished.tail.as_bytes(), &root),
            _ => output::read(BufReader::new(fs::File::open(&log)?), &root),
        };
        let output = read_log().doing(format_args!("read {}", log.display()))?;
        let read_report = |path| Tests::from_report(&String::from_utf8_lossy(&fs::read(path).ok()?), &root);
        let is_small =
            |path: &PathBuf| path.metadata().is_ok_and(|file| file.len() <= REPORT_MIB_LIMIT << 20);
        let (small, large): (Vec<_>, Vec<_>) =
            self.report_files(tree.root(), &own_report).into_iter().partition(is_small);
        let reported = results::sum(small.into_iter().filter_map(read_report));
        let mut tests = match (reported, output.tests) {
            // The packages of a monorepo overwrite one another's report, and then the output tells more.
            (Some(reported), Some(printed)) if printed.passed <= reported.passed => {
                Some(Tests { stopped_early: printed.stopped_early, ..reported })
            }
            (reported, printed) => printed.or(reported),
        };
        if let Some(tests) = tests.as_mut().filter(|_| ending != Ending::Exit(0)) {
            let read = |file: &str| yaml::read(&tree.root().join(file)).ok().flatten();
            tests.stopped_early |= harness::stops_at_a_failure(&self.command, read);
        }
        Ok(Run {
            ending,
            left_behind: finished.left_behind,
            tests,
            unread_report: !large.is_empty(),
            fingerprint: output.fingerprint,
            trouble: output.trouble,
            evidence: Evidence {
                note: finished.confinement.map(|hint| {
                    format!("{hint} Your settings are in {}", context.project.dirs.settings_file().display())
                }),
                excerpt: output.excerpt,
                log: Some(log),
                millis: finished.millis,
            },
        })
    }

    /// Only plain files count: a link could lead out of confinement, and a pipe would never end.
    fn report_files(&self, root: &Path, own_report: &Path) -> Vec<PathBuf> {
        let mut files = vec![own_report.to_owned()];
        if let Some(reports) = &self.reports {
            let walk = walkdir::WalkDir::new(root)
                .into_iter()
                .filter_entry(|entry| entry.file_name() != "node_modules");
            let is_report =
                |path: &PathBuf| path.strip_prefix(root).is_ok_and(|inside| reports.is_match(inside));
            files.extend(walk.flatten().map(walkdir::DirEntry::into_path).filter(is_report));
        }
        files.retain(|path| path.symlink_metadata().is_ok_and(|file| file.is_file()));
        files
    }
}
