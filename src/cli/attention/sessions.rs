//! `ork sessions hitl`: the radar.

use std::path::Path;

use chrono::Utc;
use serde_json::json;

use crate::{
    app::attention::{Seen, SessionState, User},
    cli::{
        Done, Shell,
        out::{Ink, symbol, table},
    },
    model::{Result, story::Tone, text},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List this machine's sessions, those that wait for a human first
    #[command(after_help = "Example: ork sessions hitl --record")]
    Hitl {
        /// Write changes of state to this project's ledger
        #[arg(long, alias = "registrar")]
        record: bool,
    },
}

impl Command {
    pub fn run(self, shell: &Shell, user: &User) -> Result<Done> {
        let Self::Hitl { record } = self;
        let project = record.then(|| shell.app()).transpose()?;
        let sessions = user.sessions()?;
        let changes = project.map(|app| app.record_sessions(&sessions)).transpose()?;
        let header =
            ["  STATE", "FOR", "AGENT", "SESSION", "WHERE", "EVIDENCE"].map(|title| Ink::Dim.on(title));
        let rows = sessions.iter().map(|seen| row(seen, shell.env.path("HOME")));
        let text = if sessions.is_empty() {
            "No Claude Code or Codex session is open.".to_owned()
        } else {
            table(&[header.to_vec()].into_iter().chain(rows).collect::<Vec<_>>())
        };
        let mut done = Done::new(json!({"sessions": sessions, "recorded": changes}), text);
        done.hint =
            changes.map(|changes| format!("recorded {} of state", text::count(changes.len(), "change")));
        Ok(done)
    }
}

fn row(Seen { sighting, thread }: &Seen, home: Option<&Path>) -> Vec<String> {
    let tone = match sighting.state {
        SessionState::Waiting => Tone::Asking,
        SessionState::Failed => Tone::Bad,
        SessionState::Working => Tone::Step,
        SessionState::Stale | SessionState::Unknown => Tone::Plain,
    };
    let place = match (thread, home.and_then(|home| Path::new(&sighting.folder).strip_prefix(home).ok())) {
        (Some(thread), _) => format!("ork thread {}", Ink::Bold.on(thread)),
        (None, Some(within)) => format!("~/{}", within.display()),
        (None, None) => sighting.folder.clone(),
    };
    vec![
        format!("{} {}", symbol(tone), sighting.state),
        text::span(Utc::now() - sighting.since),
        sighting.program.to_string(),
        Ink::Dim.on(sighting.session.chars().take(8).collect::<String>()),
        place,
        text::line(&sighting.evidence, 80),
    ]
}
