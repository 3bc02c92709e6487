//! `ork ci`.

use std::path::PathBuf;

use serde_json::json;

use super::{Done, Shell, Which, verify};
use crate::{
    app::ci::{self, CiOrder, CiOutcome},
    model::{text::count, *},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Export a thread's claims in a commit on its branch, or write the workflow that runs them
    #[command(after_help = "Examples: ork ci prepare csv-export\n          ork ci prepare --workflow")]
    Prepare {
        #[command(flatten)]
        which: Which,
        /// Write .github/workflows/ork-verify.yml in your checkout
        #[arg(long)]
        workflow: bool,
        /// How the workflow installs ork; unset, it builds the git URL in the variable ORK_SOURCE
        #[arg(long, requires = "workflow", value_name = "COMMAND")]
        install: Option<String>,
    },
    /// Run the exported claims and the target's checks on the commit that is checked out, with no ledger
    #[command(after_help = "Example: ork ci verify --commit \"$GITHUB_SHA\" --junit ork.xml")]
    Verify {
        /// Fail unless the checkout is at this commit
        #[arg(long, value_name = "REVISION")]
        commit: Option<String>,
        /// Fail unless the claims were exported for this target
        #[arg(long, value_name = "BRANCH")]
        base: Option<String>,
        /// Write a JUnit report
        #[arg(long, value_name = "FILE")]
        junit: Option<PathBuf>,
        /// Append a summary in Markdown; unset, it goes to $GITHUB_STEP_SUMMARY
        #[arg(long, value_name = "FILE")]
        summary: Option<PathBuf>,
        /// Run commands with no sandbox, on a throw-away machine that has none
        #[arg(long)]
        unconfined: bool,
    },
}

impl Command {
    pub fn run(self, shell: &Shell) -> Result<Done> {
        match self {
            Self::Prepare { which, workflow, install } => {
                prepare(shell, &which, workflow, install.as_deref())
            }
            Self::Verify { commit, base, junit, summary, unconfined } => {
                let order = CiOrder { commit, base, junit, summary, unconfined };
                ci::verify(&shell.cwd, &shell.env, &shell.exe, &order).map(verified)
            }
        }
    }
}

fn prepare(shell: &Shell, which: &Which, workflow: bool, install: Option<&str>) -> Result<Done> {
    let app = shell.app()?;
    let id = (which.thread.is_some() || !workflow).then(|| app.find(which.thread.as_deref())).transpose()?;
    let (mut json, mut lines, mut hints) = (json!({}), Vec::new(), Vec::new());
    if workflow {
        let file = app.write_ci_workflow(install)?;
        lines.push(format!("wrote {}", file.display()));
        hints.extend(
            install
                .is_none()
                .then(|| "tell it where ork is: gh variable set ORK_SOURCE --body GIT_URL".into()),
        );
        hints.push(
            "commit it, and to make SHIP wait for it, add to orkastery.yaml: ci: {require: ork-verify}"
                .into(),
        );
        json["workflow"] = json!(file);
    }
    if let Some(id) = id {
        let thread = app.export_claims(&id)?;
        let (claims, branch) = (thread.export(&app.standing()?).claims, &thread.charter.branch);
        lines.push(format!(
            "commit {} on {branch} exports {}",
            thread.head.short(),
            count(claims.len(), "claim")
        ));
        hints.push(format!("push {branch}, and in any clone at that commit: ork ci verify"));
        (json["thread"], json["commit"], json["claims"]) =
            (json!(thread.summary()), json!(thread.head), json!(claims));
    }
    Ok(Done::new(json, lines.join("\n")).hint(hints.join("\n")))
}

fn verified(CiOutcome { export, verification, objections }: CiOutcome) -> Done {
    let text = verify::report(&export.thread, &verification, &objections, &[]);
    let stop = objections.first().map(|first| {
        Fault::new(first.reason, text::line(&first.what, 300))
            .next(format!("see it where the thread is: ork verify {}", export.thread))
    });
    let Verification { commit, base, claims, checks, notes, .. } = verification;
    let json = json!({
        "commit": commit, "base": base, "target": export.target, "claims": claims, "checks": checks,
        "objections": objections, "notes": notes,
    });
    Done::new(json, text).stopped(stop)
}
