//! The batch of questions, and the answers to it. These commands may span several projects.

use std::path::PathBuf;

use chrono::Utc;
use serde::{Deserialize, Serialize};

use super::App;
use crate::{
    model::{replies::Which, *},
    store::{Key, Scope, UserStore},
};

/// An open question, and the root of its project.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Listed {
    pub project: PathBuf,
    #[serde(flatten)]
    pub question: Question,
}

/// A batch as the owner saw it, which is what the numbers in `1a 2c` refer to.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Shown {
    pub at: Time,
    pub questions: Vec<Listed>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Answer {
    /// The question exactly as the owner saw it.
    pub to: Listed,
    pub option: Option<char>,
    pub text: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Answered {
    pub code: Code,
    pub option: Option<char>,
    /// The option's label, or the owner's words with what becomes of them.
    pub answer: String,
    /// The thread, once the pool has acted on the answer.
    pub thread: Summary,
}

/// Where a batch over every project is remembered, in place of one project's root.
const EVERY_PROJECT: &str = "*";

impl App {
    /// The open questions of these projects, most pressing first.
    pub fn questions(projects: &[App]) -> Result<Vec<Listed>> {
        let mut all = Vec::new();
        for app in projects {
            let questions =
                app.ledger.summaries(Scope::Live)?.into_iter().flat_map(|thread| thread.questions);
            all.extend(questions.map(|question| Listed { project: app.root().to_owned(), question }));
        }
        let now = Utc::now();
        all.sort_by_key(|listed| listed.question.pressure(now));
        Ok(all)
    }

    /// Cuts a batch from the open questions, and remembers it as the one that was last shown in a terminal.
    pub fn show_batch(projects: &[App], open: Vec<Listed>) -> Result<Vec<Listed>> {
        let shown = Shown { at: Utc::now(), questions: batch(open, |listed| &listed.question, Utc::now()) };
        if let Some(first) = projects.first() {
            let scope =
                if projects.len() == 1 { first.root().to_string_lossy() } else { EVERY_PROJECT.into() };
            UserStore::open(&first.dirs().state)?.set(&format!("batch {scope}"), &shown)?;
        }
        Ok(shown.questions)
    }

    /// The newest batch that a terminal showed of one of these projects, or of all projects.
    pub fn last_shown(projects: &[App]) -> Result<Option<Shown>> {
        let Some(first) = projects.first() else { return Ok(None) };
        let store = UserStore::open(&first.dirs().state)?;
        let scopes = projects.iter().map(|app| app.root().to_string_lossy()).chain([EVERY_PROJECT.into()]);
        let batches: Result<Vec<Option<Shown>>> =
            scopes.map(|scope| store.get(&format!("batch {scope}"))).collect();
        Ok(batches?.into_iter().flatten().max_by_key(|shown| shown.at))
    }

    /// Reads typed answers. Numbers refer to `shown`, codes to `open` or `shown`, and a lone word to `open`.
    pub fn read_answers(words: &[String], shown: &[Listed], open: &[Listed]) -> Result<Vec<Answer>> {
        let look = "see what is open: ork questions";
        let is_gone = |listed: &Listed| {
            open.iter().any(|other| other.project == listed.project) && !open.contains(listed)
        };
        let find = |which: &Which| match which {
            Which::Number(_) if shown.is_empty() => {
                Err(Fault::usage("no batch has been shown, so numbers mean nothing yet").next(look))
            }
            Which::Number(number) => match shown.get(number.wrapping_sub(1)) {
                Some(listed) if is_gone(listed) => {
                    let code = &listed.question.code;
                    let message = format!(
                        "in the last list shown, {number} was {code}; {code} was already answered, or has changed"
                    );
                    Err(Fault::new(Reason::AnswerRefused, message).next(look))
                }
                Some(listed) => Ok(listed),
                None => {
                    let had = text::count(shown.len(), "question");
                    Err(Fault::usage(format!("the last batch had {had}, and no number {number}")).next(look))
                }
            },
            Which::Code(code) => {
                open.iter().chain(shown).find(|listed| listed.question.code == *code).ok_or_else(|| {
                    Fault::new(
                        Reason::AnswerRefused,
                        format!("no open question has the code {code}: it was answered, or has changed"),
                    )
                    .next(look)
                })
            }
            Which::TheOnly => match open
                .iter()
                .filter(|listed| listed.question.is_blocking())
                .collect::<Vec<_>>()
                .as_slice()
            {
                [only] if only.question.ask.irreversible => Err(Fault::new(
                    Reason::AnswerRefused,
                    "the open question is irreversible, so it takes its code and a letter",
                )
                .next(format!("ork answer {} {}", only.question.code, only.question.ask.recommended))),
                [only] => Ok(*only),
                all => Err(Fault::usage(format!(
                    "{} open, so an answer must name one",
                    text::count(all.len(), "question")
                ))
                .next(look)),
            },
        };
        let mut answers: Vec<Answer> = Vec::new();
        for reply in replies::read(words)? {
            let to = find(&reply.which)?.clone();
            if answers.iter().any(|earlier| earlier.to == to) {
                return Err(Fault::usage(format!(
                    "{} is answered twice, so nothing was recorded",
                    to.question.code
                ))
                .next("give each question one answer"));
            }
            let (option, text) = reply.resolve(&to.question.code, &to.question.ask)?;
            answers.push(Answer { to, option, text });
        }
        Ok(answers)
    }

    /// Signs and records answers, of any of the user's projects. If one no longer applies, none is recorded.
    pub fn answer(&self, answers: &[Answer], via: Channel) -> Result<Vec<Answered>> {
        // Telegram has already proven who answers, whichever shell started its listener.
        let key = match via {
            Channel::Terminal => self.key()?,
            Channel::Telegram => Key::load(&self.dirs().config)?,
            Channel::Host => {
                answers.iter().try_for_each(|answer| self.allow_dialog(&answer.to.question))?;
                Key::load(&self.dirs().config)?
            }
        };
        let ruling =
            |answer: &Answer| Ruling::answer(&answer.to.question, answer.option, answer.text.clone());
        let mut groups: Vec<(App, Vec<&Answer>)> = Vec::new();
        for answer in answers {
            let root = &answer.to.project;
            if !groups.iter().any(|(app, _)| app.root() == root) {
                groups
                    .push((if self.root() == root { self.clone() } else { self.sibling(root)? }, Vec::new()));
            }
            for (app, group) in groups.iter_mut().filter(|(app, _)| app.root() == root) {
                answer.text.as_deref().map(super::steer::check_message).transpose()?;
                app.notice_commits(&answer.to.question.thread)?;
                ruling(answer).check(&*app.thread(&answer.to.question.thread)?)?;
                group.push(answer);
            }
        }

        let mut answered = Vec::new();
        for (app, group) in groups {
            let threads: Vec<_> = group.iter().map(|answer| answer.to.question.thread.clone()).collect();
            let (mark, ()) = app.submit(&threads, |tx| {
                group.iter().zip(&threads).try_for_each(|(answer, id)| {
                    ruling(answer).check(&*tx.thread(id)?)?;
                    tx.append(id, Event::Ruled(Box::new(key.sign(id, ruling(answer), via))))
                })
            })?;
            for Answer { to: Listed { question, .. }, option, text } in group {
                app.require_honoured(&question.thread, mark)?;
                let answer = question.ask.outcome(*option, text.as_deref());
                let thread = app.thread(&question.thread)?.summary();
                answered.push(Answered { code: question.code.clone(), option: *option, answer, thread });
            }
        }
        Ok(answered)
    }
}
