//! `ork claims`.

use serde_json::json;

use super::{Done, Shell, Which, verify};
use crate::model::*;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Add a claim of your own, which no agent can change
    #[command(allow_missing_positional = true)]
    #[command(
        after_help = "Example: ork claims add csv-export src/csv.rs --claim \"one row per order\" --verify \"cargo test csv::rows\""
    )]
    Add {
        #[command(flatten)]
        which: Which,
        /// The file that it is about
        file: String,
        /// The statement
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        claim: String,
        /// The command that judges it: it must pass with the change, and fail without
        #[arg(long, alias = "verificar", value_name = "COMMAND")]
        verify: String,
        /// The command looks for a counter-example, and exit 1 upholds the claim
        #[arg(long)]
        negative: bool,
        /// It held before the change, and must still hold
        #[arg(long)]
        invariant: bool,
        /// The number of the goal's criterion that it proves
        #[arg(long, value_name = "NUMBER")]
        criterion: Option<usize>,
    },
    /// List a thread's claims, with their latest verdicts
    #[command(after_help = "Example: ork claims list csv-export")]
    List(Which),
    /// Drop a claim, and with its last claim a criterion
    #[command(allow_missing_positional = true, after_help = "Example: ork claims drop csv-export 2")]
    Drop {
        #[command(flatten)]
        which: Which,
        /// The claim's number
        number: usize,
    },
    /// Accept that nothing proves the thread's present commit; a false claim still stops it
    #[command(after_help = "Example: ork claims waive csv-export --why \"checked by eye\"")]
    Waive {
        #[command(flatten)]
        which: Which,
        /// Your reason, for the ledger
        #[arg(long, alias = "por", value_name = "TEXT")]
        why: Option<String>,
    },
}

impl Command {
    pub fn run(self, shell: &Shell) -> Result<Done> {
        let (Self::Add { which, .. }
        | Self::List(which)
        | Self::Drop { which, .. }
        | Self::Waive { which, .. }) = &self;
        let (app, id) = shell.thread(which)?;
        let said = match self {
            Self::Add { file, claim, verify, negative, invariant, criterion, .. } => {
                let added = app.add_claim(
                    &id,
                    ReportedClaim {
                        statement: claim,
                        file,
                        command: Some(verify),
                        negative,
                        invariant,
                        criterion,
                    },
                )?;
                Some(format!("added claim {}", added.id))
            }
            Self::List(_) => None,
            Self::Drop { number, .. } => {
                app.drop_claim(&id, number).map(|_| Some(format!("dropped claim {number}")))?
            }
            Self::Waive { why, .. } => app
                .waive(&id, why)
                .map(|_| Some("this commit may land unproven; a later one may not".to_owned()))?,
        };
        let thread = app.thread(&id)?;
        let hint = match thread.claims.is_empty() && said.is_none() {
            true => "it has no claims; see: ork claims add --help".to_owned(),
            false => format!("to run them: ork verify {}", thread.name()),
        };
        let json = json!({"thread": thread.summary(), "claims": verify::claims_json(&thread)});
        Ok(Done::new(json, said.unwrap_or_else(|| verify::claims_table(&thread))).hint(hint))
    }
}
