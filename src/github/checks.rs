//! What CI says of a commit. GitHub Actions and apps report check runs, and other services report statuses.

use serde::Deserialize;

use super::GitHub;
use crate::model::{CiRun, CiState, Commit, Result, text};

const LOG_LINES: usize = 60;

#[derive(Deserialize)]
struct CheckRuns {
    check_runs: Vec<CheckRun>,
}

#[derive(Deserialize)]
struct CheckRun {
    id: u64,
    name: String,
    head_sha: Commit,
    status: String,
    conclusion: Option<String>,
    html_url: Option<String>,
    output: Option<Output>,
    app: Option<App>,
}

#[derive(Deserialize)]
struct Output {
    title: Option<String>,
    summary: Option<String>,
    text: Option<String>,
}

#[derive(Deserialize)]
struct App {
    slug: Option<String>,
}

#[derive(Deserialize)]
struct Statuses {
    statuses: Vec<Status>,
}

#[derive(Deserialize)]
struct Status {
    context: String,
    state: String,
    description: Option<String>,
    target_url: Option<String>,
}

impl From<CheckRun> for CiRun {
    fn from(run: CheckRun) -> Self {
        let state = match run.conclusion.as_deref() {
            _ if run.status != "completed" => CiState::Pending,
            Some("success") => CiState::Passed,
            Some("failure" | "timed_out") => CiState::Failed,
            _ => CiState::Void,
        };
        let output = run.output.into_iter().flat_map(|output| [output.title, output.summary, output.text]);
        let is_job = run.app.and_then(|app| app.slug).is_some_and(|slug| slug == "github-actions");
        Self {
            name: run.name,
            state,
            url: run.html_url,
            output: output.flatten().collect::<Vec<_>>().join("\n"),
            job: is_job.then_some(run.id),
        }
    }
}

impl From<Status> for CiRun {
    fn from(status: Status) -> Self {
        let state = match status.state.as_str() {
            "success" => CiState::Passed,
            "pending" => CiState::Pending,
            "failure" | "error" => CiState::Failed,
            _ => CiState::Void,
        };
        let output = status.description.unwrap_or_default();
        Self { name: status.context, state, url: status.target_url, output, job: None }
    }
}

impl GitHub<'_> {
    /// The latest run of each check on this very commit.
    pub fn checks(&self, commit: &Commit) -> Result<Vec<CiRun>> {
        let runs = self.pages::<CheckRuns>(&format!("commits/{commit}/check-runs"))?;
        let runs = runs.into_iter().flat_map(|page| page.check_runs).filter(|run| run.head_sha == *commit);
        let statuses = self.pages::<Statuses>(&format!("commits/{commit}/status"))?;
        let statuses = statuses.into_iter().flat_map(|page| page.statuses);
        Ok(runs.map(CiRun::from).chain(statuses.map(CiRun::from)).collect())
    }

    /// The lines of a job's log that lead up to its last error. A log expires, and some logins may not read it.
    pub fn log_of(&self, job: u64) -> Option<String> {
        let ask = |flags| self.api("GET", &format!("actions/jobs/{job}/logs"), flags, "");
        // A recent gh prints a coloured log only with this flag, which an older one refuses.
        let log = ask(&["--allow-escape-sequences"]).or_else(|_| ask(&[])).ok()?;
        let log = String::from_utf8_lossy(&log);
        let lines: Vec<_> = log.lines().collect();
        let end = lines.iter().rposition(|line| line.contains("##[error]")).map_or(lines.len(), |at| at + 1);
        let tidy = |line: &&str| {
            let untimed = line.split_once("Z ").filter(|(time, _)| !time.contains(' '));
            text::clip(&text::plain(untimed.map_or(line, |(_, rest)| rest)), 300).into_owned()
        };
        Some(lines[end.saturating_sub(LOG_LINES)..end].iter().map(tidy).collect::<Vec<_>>().join("\n"))
    }
}
