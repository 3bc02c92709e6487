//! `ork ship` and `ork master`.

use serde_json::json;

use super::{Done, Shell, Which, follow, out::Ink, questions, show};
use crate::{app::ShipOrder, model::*};

#[derive(clap::Args)]
pub struct Ship {
    /// The threads; inside a thread's workspace it may be left out
    #[arg(value_name = "THREAD")]
    threads: Vec<String>,
    /// The branch to land on
    #[arg(long, alias = "para", value_name = "BRANCH")]
    to: Option<String>,
    /// Your word for the threads' pauses, their reviews and the push; never for verification
    #[arg(long, alias = "autorizar-push", value_name = "NAME", num_args = 0..=1)]
    authorize_push: Option<Option<String>>,
    /// Open or update a pull request, in place of merging
    #[arg(long)]
    pr: bool,
}

impl Ship {
    pub fn run(mut self, shell: &Shell) -> Result<Done> {
        let app = shell.app()?;
        // In `--authorize-push csv-export`, the flag takes the thread for its optional NAME.
        let is_thread = |word: &str| {
            app.find(Some(word))
                .and_then(|id| app.thread(&id))
                .is_ok_and(|thread| thread.name() == word || thread.id.as_str() == word)
        };
        self.threads
            .extend(self.authorize_push.as_mut().and_then(|name| name.take_if(|word| is_thread(word))));
        let mut ids = Vec::new();
        for typed in self
            .threads
            .iter()
            .map(|typed| Some(typed.as_str()))
            .chain(self.threads.is_empty().then_some(None))
        {
            let id = app.find(typed)?;
            ids.extend((!ids.contains(&id)).then_some(id));
        }
        let order = ShipOrder {
            threads: ids,
            to: self.to,
            authorize: self.authorize_push.is_some(),
            name: self.authorize_push.flatten(),
            pull_request: self.pr,
            ..ShipOrder::default()
        };
        let mark = app.ship(&order)?;
        let (threads, stop) = follow::drive(shell, &app, &order.threads, mark)?;

        let line = |thread: &Thread| match thread.stop().filter(|_| threads.len() > 1) {
            Some(fault) => format!("{}: {} [{}]", show::outcome(thread).text, fault.message, fault.reason),
            None => show::outcome(thread).text,
        };
        let text = threads.iter().map(|thread| line(thread)).collect::<Vec<_>>().join("\n");
        let summaries: Vec<_> = threads.iter().map(|thread| thread.summary()).collect();
        let mut done = Done::new(json!({"thread": summaries[0], "threads": summaries}), text);
        if let [only] = threads.as_slice()
            && only.state() == State::Shipped
        {
            done = done.hint(format!("to close it and free its workspace: ork master {}", only.name()));
        }
        if let Some(thread) = threads.iter().find(|thread| thread.is_in_review()) {
            done = done.hint(format!(
                "ork watches its checks, reviews and merge: ork thread wait {}",
                thread.name()
            ));
        }
        Ok(done.stopped(stop.or_else(|| threads.iter().find_map(|thread| show::paused(thread)))))
    }
}

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Master {
    #[command(subcommand)]
    ask: Option<MasterCommand>,
    #[command(flatten)]
    which: Which,
    /// Your score, from 0 to 5
    #[arg(long, requires = "why", value_name = "0-5")]
    score: Option<f64>,
    /// The reason for your score
    #[arg(long, alias = "por", requires = "score", value_name = "TEXT")]
    why: Option<String>,
    /// Give no score, and let ork's index stand
    #[arg(long, alias = "aceitar-omissao", conflicts_with = "score")]
    accept_index: bool,
}

#[derive(clap::Subcommand)]
enum MasterCommand {
    /// Ask the owner for a score, as a question that blocks nothing
    #[command(alias = "pedir", after_help = "Example: ork master ask csv-export")]
    Ask(Which),
}

impl Master {
    pub fn run(self, shell: &Shell) -> Result<Done> {
        if let Some(MasterCommand::Ask(which)) = &self.ask {
            let (app, id) = shell.thread(which)?;
            app.ask_score(&id)?;
            let asked: Vec<_> = follow::quietly(&app, &id, &|_| false)?.unanswered().cloned().collect();
            let text = asked.iter().map(|question| questions::card(None, question, true)).collect::<String>();
            let code = asked.first().map_or_default(|question| question.code.to_string());
            return Ok(Done::new(json!({"questions": asked}), text.trim())
                .hint(format!("ork answer {code} \"4 small and clear\"")));
        }
        let (app, id) = shell.thread(&self.which)?;
        let score =
            self.score.map(|score| Score::new(score, self.why.as_deref().unwrap_or_default())).transpose()?;
        app.master(&id, score, self.accept_index)?;
        let thread = follow::quietly(&app, &id, &|_| false)?;
        let record = &thread.record;
        let mut lines = vec![
            format!("{} is {}", Ink::Bold.on(thread.name()), thread.state()),
            outline::postmortem(record),
        ];
        lines.extend(thread.lessons.iter().map(|lesson| format!("lesson    {}", text::line(lesson, 300))));
        let json = json!({"thread": thread.summary(), "index": record.index(), "score": record.score, "postmortem": record, "lessons": thread.lessons});
        Ok(Done::new(json, lines.join("\n")))
    }
}
