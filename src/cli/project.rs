//! Commands about the project as a whole: `init`, `doctor`, `modes` and `ledger`.

use serde_json::json;

use super::{
    Done, Shell,
    out::{Ink, symbol, table},
};
use crate::{
    app::{doctor, workflows},
    config::Manifest,
    model::{story::Tone, *},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write orkastery.yaml and AGENTS.md, overwriting nothing
    #[command(
        after_help = "Example: ork init && git add orkastery.yaml AGENTS.md && git commit -m \"ork init\""
    )]
    Init,
    /// Check that threads can run here, and say how to fix what is wrong
    #[command(after_help = "Example: ork doctor")]
    Doctor,
    /// List the modes, or show which one a request picks
    #[command(alias = "modos", after_help = "Example: ork modes --from-request \"fix the typo #fast\"")]
    Modes {
        /// A request, as you would type it
        #[arg(long, alias = "do-pedido", value_name = "TEXT", allow_hyphen_values = true)]
        from_request: Option<String>,
    },
    /// Check or export the ledger
    #[command(subcommand)]
    Ledger(Ledger),
}

#[derive(clap::Subcommand)]
pub enum Ledger {
    /// Check the chain of hashes and your signatures
    #[command(after_help = "Example: ork ledger verify")]
    Verify,
    /// Print every event, one JSON object a line
    #[command(after_help = "Example: ork ledger export > ledger.jsonl")]
    Export,
}

impl Command {
    pub fn run(self, shell: &Shell) -> Result<Done> {
        match self {
            Self::Init => init(shell),
            Self::Doctor => Ok(examine(shell)),
            Self::Modes { from_request } => modes(shell, from_request.as_deref()),
            Self::Ledger(Ledger::Verify) => {
                let audit = shell.app()?.audit()?;
                let (events, rulings) = (
                    text::count(audit.events as usize, "event"),
                    text::count(audit.rulings, "signed ruling"),
                );
                let text = format!(
                    "{} the ledger is whole: {events}, {rulings}\n  {}",
                    symbol(Tone::Good),
                    Ink::Dim.on(&audit.head)
                );
                Ok(Done::new(json!(audit), text))
            }
            Self::Ledger(Ledger::Export) => export(shell),
        }
    }
}

fn init(shell: &Shell) -> Result<Done> {
    let init = shell.app()?.init()?;
    let mut lines: Vec<_> =
        init.written.iter().map(|file| format!("{} wrote {file}", symbol(Tone::Good))).collect();
    lines.extend(init.kept.iter().map(|file| format!("  kept {file} as it is")));
    let checks: Vec<_> = init
        .checks
        .iter()
        .map(|check| vec![format!("  check {}", check.name), Ink::Dim.on(&check.run)])
        .collect();
    lines.push(match checks.is_empty() {
        true => format!("  no checks yet; add your test command under `verify` in {}", Manifest::FILE),
        false => table(&checks),
    });
    let hint = match init.written.is_empty() {
        true => "start a thread: ork run \"what you want\"".to_owned(),
        false => format!("commit it: git add {} && git commit -m \"ork init\"", init.written.join(" ")),
    };
    Ok(Done::new(json!(init), lines.join("\n")).hint(hint))
}

fn examine(shell: &Shell) -> Done {
    let findings = doctor::examine(&shell.cwd, &shell.env, &shell.exe);
    let mut rows = Vec::new();
    for finding in &findings {
        let mark = match finding.state {
            doctor::State::Holds => symbol(Tone::Good),
            doctor::State::Warns => Ink::Warn.on('!'),
            doctor::State::Blocks => symbol(Tone::Bad),
        };
        rows.push(vec![format!("{mark} {}", finding.subject), text::line(&finding.text, 300)]);
        rows.extend(
            finding
                .fix
                .iter()
                .map(|fix| vec![String::new(), Ink::Dim.on(format!("fix: {}", text::line(fix, 300)))]),
        );
    }
    let stop = findings.iter().find(|finding| finding.state == doctor::State::Blocks).map(|finding| Fault {
        next: finding.fix.clone(),
        ..Fault::new(Reason::SetupFailed, format!("threads cannot run here: {}", finding.text))
    });
    Done::new(json!({"findings": findings}), table(&rows)).stopped(stop)
}

fn modes(shell: &Shell, request: Option<&str>) -> Result<Done> {
    let project = shell.app().ok().map(|app| (app.overview(), app.library()));
    if let Some(problem) = project.as_ref().and_then(|(overview, _)| overview.problem.as_ref()) {
        shell.out.note(&format!("{}: {}", Ink::Warn.on("note"), problem.message));
    }
    let (default, library) = project.map_or_else(
        || (workflows::MODES[0].to_owned(), workflows::Library::default()),
        |(overview, library)| (overview.default_mode, library),
    );
    let entry = |mode: &Workflow| json!({"name": mode.name, "tag": mode.tag(), "description": mode.description, "phases": mode.phases(), "pauses": mode.pauses()});
    let row = |mode: &Workflow| {
        let pauses = mode.pauses();
        let phases: Vec<_> = mode
            .phases()
            .iter()
            .map(|phase| format!("{phase}{}", if pauses.contains(phase) { "*" } else { "" }))
            .collect();
        let tag = Ink::Bold.on(mode.tag()) + if mode.name == default { " (default)" } else { "" };
        vec![tag, phases.join(" "), Ink::Dim.on(&mode.description)]
    };
    let done = match request.map(|request| request::mode_tag(request, &workflows::MODES)) {
        Some(tag) => {
            let mode = library.named(tag.unwrap_or(&default))?;
            Done::new(
                json!({"mode": mode.name, "tagged": tag.is_some(), "modes": [entry(&mode)]}),
                table(&[row(&mode)]),
            )
        }
        None => {
            let all = library.modes()?;
            Done::new(
                json!({"default": default, "modes": all.iter().map(entry).collect::<Vec<_>>()}),
                table(&all.iter().map(row).collect::<Vec<_>>()),
            )
        }
    };
    Ok(done.hint("* then waits for you. Every mode verifies before it lands."))
}

/// Streams, so that memory stays flat however long the ledger is.
fn export(shell: &Shell) -> Result<Done> {
    let (app, out) = (shell.app()?, shell.out);
    let (opening, between, closing) =
        if out.json { ("{\"events\":[", ",", "],\"ok\":true}\n") } else { ("", "\n", "\n") };
    let (mut batch, mut is_first) = (out.batch(), true);
    app.export(|line| {
        batch.verbatim(if std::mem::take(&mut is_first) { opening } else { between });
        batch.verbatim(line);
        Ok(())
    })?;
    batch.verbatim(if is_first { opening } else { "" });
    batch.verbatim(if is_first && !out.json { "" } else { closing });
    Ok(Done::default())
}
