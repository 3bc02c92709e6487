//! `ork docs`: the product's pages and the roadmap's.

use serde_json::json;

use super::{
    Done, Shell,
    out::{Ink, symbol, table},
};
use crate::{
    app::roadmap::{self, Problem},
    model::{Fault, Reason, Result, story::Tone, text},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write docs/product and docs/roadmap, with a template and a standard for each
    #[command(after_help = "Example: ork docs init --ci")]
    Init {
        /// Also write a GitHub workflow that runs markdownlint and `ork docs verify`
        #[arg(long)]
        ci: bool,
    },
    /// Check the pages against the code and git
    #[command(alias = "verificar", after_help = "Example: ork docs verify")]
    Verify,
    /// Show the threads, phases, merges and tables that the pages lack
    #[command(alias = "sincronizar", after_help = "Example: ork docs sync --write")]
    Sync {
        /// Write them
        #[arg(long, alias = "escrever")]
        write: bool,
    },
}

impl Command {
    pub fn run(self, shell: &Shell) -> Result<Done> {
        match self {
            Self::Init { ci } => init(shell, ci),
            Self::Verify => verify(shell),
            Self::Sync { write } => sync(shell, write),
        }
    }
}

fn init(shell: &Shell, ci: bool) -> Result<Done> {
    let made = roadmap::init_docs(&shell.cwd, &shell.env, ci)?;
    let written = made.written.iter().map(|file| format!("{} wrote {file}", symbol(Tone::Good)));
    let kept = made.kept.iter().map(|file| format!("  kept {file} as it is"));
    let hints = [
        Some("add an item: cp docs/roadmap/_template.md docs/roadmap/RM-001-a-name.md"),
        Some("to hold threads to the pages, add `docs: ork docs verify` under `verify` in orkastery.yaml"),
        ci.then_some("the workflow installs ork from the git URL in the repository variable ORK_SOURCE"),
    ];
    let hint = hints.into_iter().flatten().collect::<Vec<_>>().join("\n");
    Ok(Done::new(json!(made), written.chain(kept).collect::<Vec<_>>().join("\n")).hint(hint))
}

fn lines<'a>(problems: impl IntoIterator<Item = &'a Problem>) -> String {
    problems.into_iter().map(|problem| format!("{problem}\n")).collect()
}

fn verify(shell: &Shell) -> Result<Done> {
    let verified = roadmap::verify_docs(&shell.cwd, &shell.env)?;
    if verified.problems.is_empty() {
        let text = format!("{} {}, no problem", symbol(Tone::Good), text::count(verified.pages, "page"));
        return Ok(Done::new(json!(verified), text));
    }
    let message = format!("the pages have {}", text::count(verified.problems.len(), "problem"));
    let stop =
        Fault::new(Reason::DocsInvalid, message).next("correct each line above, in the page or in the code");
    Ok(Done::new(json!(verified), lines(&verified.problems)).stopped(Some(stop)))
}

fn sync(shell: &Shell, write: bool) -> Result<Done> {
    let synced = shell.app()?.sync_docs(write)?;
    let mark = symbol(if write { Tone::Good } else { Tone::Step });
    let rows = synced.edits.iter().flat_map(|edit| {
        let files = [format!("{mark} {}", edit.file)].into_iter().chain(std::iter::repeat(String::new()));
        files.zip(&edit.changes).map(|(file, change)| vec![file, Ink::Dim.on(change)])
    });
    let edits = match synced.edits.is_empty() && synced.problems.is_empty() {
        true => format!("{} the pages are up to date", symbol(Tone::Good)),
        false => table(&rows.collect::<Vec<_>>()),
    };
    let text = format!("{edits}\n{}", lines(synced.disagreements.iter().chain(&synced.problems)));
    let stop = (!synced.problems.is_empty()).then(|| {
        Fault::new(Reason::DocsInvalid, "some pages cannot be brought up to date")
            .next("correct the lines above")
    });
    let mut json = json!(synced);
    json["written"] = json!(write);
    let done = Done::new(json, text.trim_start_matches('\n')).stopped(stop);
    Ok(match (write, synced.edits.is_empty(), synced.disagreements.is_empty()) {
        (_, true, _) => done,
        (false, ..) => done.hint("nothing was written; to write it: ork docs sync --write"),
        (true, _, false) => done.hint("a status is yours to change, and ork docs verify fails until you do"),
        (true, _, true) => done,
    })
}
