//! `ork questions` and `ork answer`.

use chrono::Utc;
use serde_json::json;

use super::{
    Done, Shell,
    out::{Ink, indent, symbol, table},
};
use crate::{
    app::{
        App, Listed, Scope,
        hosts::{answer_typed, find_question},
    },
    model::{story::Tone, *},
};

const DETAILS_WORDS: [&str; 2] = ["details", "detalhes"];

#[derive(clap::Args)]
pub struct Questions {
    /// A question's code, to see its details
    code: Option<String>,
    #[arg(hide = true, value_parser = DETAILS_WORDS, ignore_case = true)]
    details: Option<String>,
    /// Cover every project of yours
    #[arg(long, short)]
    all: bool,
}

#[derive(clap::Args)]
pub struct Answer {
    /// Numbers of the last batch or codes, each with a letter; or one of them with your own words
    #[arg(required = true, value_name = "ANSWER")]
    words: Vec<String>,
}

/// A question as it is put to the owner.
pub fn card(number: Option<usize>, question: &Question, with_details: bool) -> String {
    let Question { code, thread_name, ask, .. } = question;
    let now = Utc::now();
    let mut about = vec![Ink::Bold.on(thread_name), Ink::Warn.on(code)];
    about.extend(question.blockage(now).map(|blockage| Ink::Dim.on(blockage)));
    about.extend(question.is_urgent(now).then(|| Ink::Bad.on("urgent")));
    about.extend(question.is_critical().then(|| Ink::Bad.on(ask.reason)));
    let option = |choice: &Choice| {
        let star = if choice.key == ask.recommended { Ink::Accent.on('★') } else { " ".to_owned() };
        let warning = choice.warning().map_or_default(|warning| Ink::Warn.on(warning));
        vec![
            format!("{star} {}", Ink::Bold.on(choice.key)),
            choice.label.clone(),
            Ink::Dim.on(&choice.consequence) + &warning,
        ]
    };
    let lead = number.map_or_else(|| symbol(Tone::Asking), |number| Ink::Accent.on(number));
    let details = if with_details && !ask.details.is_empty() {
        format!("\n{}\n\n", indent(&ask.details, 4))
    } else {
        String::new()
    };
    let options = table(&ask.options.iter().map(option).collect::<Vec<_>>());
    let why = Ink::Dim.on(ask.grounds());
    format!("\n{lead} {}\n  {}\n{details}{}\n  {why}\n", about.join(" · "), ask.text, indent(&options, 2))
}

/// For a question that is about a commit.
pub fn diff_hint(question: &Question) -> Option<String> {
    question.ask.context.as_ref().map(|_| format!("the diff: ork thread diff {}", question.thread_name))
}

impl Questions {
    pub fn run(self, shell: &Shell) -> Result<Done> {
        if let Some(code) = &self.code {
            return details(shell, code);
        }
        let projects = shell.projects(self.all)?;
        let open = App::questions(&projects)?;
        let total = open.len();
        let batch = App::show_batch(&projects, open)?;
        let project = |listed: &Listed| {
            if projects.len() > 1 {
                format!("  {}\n", Ink::Dim.on(listed.project.display()))
            } else {
                String::new()
            }
        };
        let cards: String = (1..)
            .zip(&batch)
            .map(|(number, listed)| card(Some(number), &listed.question, false) + &project(listed))
            .collect();
        let recommended = (1..)
            .zip(&batch)
            .take(2)
            .map(|(number, listed)| format!("{number}{}", listed.question.ask.recommended));
        let more = if total > batch.len() {
            format!("; {} more after these", total - batch.len())
        } else {
            String::new()
        };
        let done = Done::new(json!({"questions": batch, "open": total}), cards.trim_start_matches('\n'));
        Ok(match batch.first() {
            Some(first) => done.hint(format!(
                "\nanswer as in: ork answer {}   details: ork questions {}{more}",
                recommended.collect::<Vec<_>>().join(" "),
                first.question.code
            )),
            None => none_open(&projects, done)?,
        })
    }
}

/// No question may only mean none yet, so this says what the unfinished threads are doing.
fn none_open(projects: &[App], done: Done) -> Result<Done> {
    let mut threads =
        projects.iter().map(|app| app.threads(Scope::Live)).collect::<Result<Vec<_>>>()?.concat();
    threads.retain(|thread| !thread.is_finished());
    threads.sort_by_key(|thread| thread.state);
    let standing = |same: &[Summary]| match same {
        [only] if only.state == State::New => format!("{} has not been started", only.name),
        [only] => format!("{} is {} in {}", only.name, only.state, only.phase),
        _ => format!("{} threads are {}", same.len(), same[0].state),
    };
    let standings: Vec<_> = threads.chunk_by(|one, other| one.state == other.state).map(standing).collect();
    let hint = match (projects, &threads[..]) {
        (_, []) => return Ok(Done { text: "Nothing needs you.".to_owned(), ..done }),
        ([_], [only]) if matches!(only.state, State::Running | State::Queued) => {
            format!("to wait until it ends or needs you: ork thread wait {}", only.name)
        }
        ([_], _) => "to see more: ork thread list".to_owned(),
        _ => "to see more: ork pulse --all".to_owned(),
    };
    Ok(Done { text: format!("No question is open; {}.", standings.join(", ")), ..done }.hint(hint))
}

fn details(shell: &Shell, code: &str) -> Result<Done> {
    let listed = find_question(&shell.cwd, &shell.env, &shell.exe, code)?;
    let Question { code, ask, .. } = &listed.question;
    let diff = diff_hint(&listed.question).map_or_default(|hint| format!("   {hint}"));
    let hint = format!("\nanswer as in: ork answer {code} {}{diff}", ask.recommended);
    Ok(Done::new(
        json!({"question": listed, "questions": [listed]}),
        card(None, &listed.question, true).trim_start_matches('\n'),
    )
    .hint(hint))
}

impl Answer {
    pub fn run(self, shell: &Shell) -> Result<Done> {
        if let [code, word] = self.words.as_slice()
            && DETAILS_WORDS.iter().any(|details| details.eq_ignore_ascii_case(word))
        {
            return details(shell, code);
        }
        let (answered, left) = answer_typed(&shell.cwd, &shell.env, &shell.exe, &self.words)?;
        let rows = answered.iter().map(|done| {
            let now = Ink::Dim.on(format!("now {} in {}", done.thread.state, done.thread.phase));
            vec![
                format!("{} {}", symbol(Tone::Good), done.code),
                Ink::Bold.on(&done.thread.name),
                text::line(&done.answer, 60),
                now,
            ]
        });
        let mut done =
            Done::new(json!({"answered": answered, "open": left}), table(&rows.collect::<Vec<_>>()));
        done.hint = (left > 0).then(|| format!("{} open: ork questions", text::count(left, "question")));
        Ok(done)
    }
}
