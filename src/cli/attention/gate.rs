//! `ork gate request`.

use chrono::Utc;
use serde_json::json;

use crate::{
    app::attention::{Pulse, User},
    cli::{Done, Shell, Which, questions},
    model::Result,
    telegram::words,
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show a thread's open question, with its details and the same code
    #[command(after_help = "Example: ork gate request csv-export")]
    Request {
        #[command(flatten)]
        which: Which,
        /// For a terminal, or as Telegram gets it; nothing is sent
        #[arg(long, alias = "formato", default_value = "text", ignore_case = true)]
        format: Format,
    },
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    #[value(alias = "texto")]
    Text,
    Telegram,
}

impl Command {
    pub fn run(self, shell: &Shell, user: &User) -> Result<Done> {
        let Self::Request { which, format } = self;
        let (app, id) = shell.thread(&which)?;
        let thread = app.thread(&id)?;
        let pulse = Pulse::of(&app, user.zone(std::slice::from_ref(&app))?, Utc::now())?;
        let open: Vec<_> = pulse.questions.iter().filter(|listed| listed.question.thread == id).collect();
        let first = &open.first().ok_or_else(|| thread.wrong_state("has no open question"))?.question;
        let mut json = json!({"questions": open});
        let text = match format {
            Format::Text => open.iter().map(|listed| questions::card(None, &listed.question, true)).collect(),
            Format::Telegram => {
                let messages: Vec<_> =
                    open.iter().flat_map(|one| words::question(one, &pulse, false)).collect();
                json["messages"] = json!(messages);
                messages.into_iter().map(|message| message.text).collect::<Vec<_>>().join("\n\n")
            }
        };
        let hint = format!("\nanswer as in: ork answer {} {}", first.code, first.ask.recommended);
        Ok(Done::new(json, text.trim()).hint(hint))
    }
}
