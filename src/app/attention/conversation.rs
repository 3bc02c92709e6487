//! Which question a message in a chat answers. The owner can only mean what the chat had shown when they wrote.

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use super::Pulse;
use crate::{
    app::{Answer, App, Listed},
    model::{
        Code, Result, Time,
        replies::{self, Reply, Which},
    },
};

/// How many messages with questions are remembered, for numbers and replies to refer to.
const REMEMBERED: usize = 30;
/// How far this machine's clock may be ahead of the chat's.
const CLOCK_SLACK: TimeDelta = TimeDelta::seconds(30);
const DETAILS_WORDS: [&str; 2] = ["details", "detalhes"];

/// The questions that a chat has shown, oldest first.
#[derive(Default, Serialize, Deserialize)]
pub struct Conversation(Vec<Post>);

#[derive(Serialize, Deserialize)]
pub struct Post {
    /// The ids of its messages, which rise with time.
    pub messages: Vec<i64>,
    pub is_batch: bool,
    pub questions: Vec<Listed>,
}

/// A message of the owner's.
pub struct Said<'a> {
    pub text: &'a str,
    pub id: i64,
    pub at: Time,
    pub reply_to: Option<i64>,
    pub is_in_group: bool,
}

pub enum Meaning {
    /// Talk among people.
    Nothing,
    Details(Listed),
    /// It would answer a question that the owner may not have seen.
    Unsure(Listed),
    Answers(Vec<Answer>),
}

impl Conversation {
    pub fn remember(&mut self, post: Post) {
        self.0.push(post);
        self.0.drain(..self.0.len().saturating_sub(REMEMBERED));
    }

    /// For when part of a batch may have arrived, so that the numbers of an earlier one are no longer safe.
    pub fn forget_batches(&mut self) {
        self.0.retain(|post| !post.is_batch);
    }

    pub fn read(&self, said: &Said, pulse: &Pulse) -> Result<Meaning> {
        let earlier =
            || self.0.iter().rev().filter(|post| post.messages.first().is_some_and(|id| *id < said.id));
        let quoted = said.reply_to.and_then(|id| earlier().find(|post| post.messages.contains(&id)));
        let batch = quoted.into_iter().chain(earlier()).find(|post| post.is_batch);
        let batch = batch.map_or(&[][..], |post| &post.questions);
        let subject = quoted.and_then(|post| post.questions.first().filter(|_| post.questions.len() == 1));
        let words = split(said.text, subject.map(|listed| &listed.question.code));

        let first = replies::read(&words).ok().and_then(|replies| replies.into_iter().next());
        if said.is_in_group
            && quoted.is_none()
            && !first.as_ref().is_some_and(|reply| is_for_ork(reply, pulse))
        {
            return Ok(Meaning::Nothing);
        }
        let names_none = first.as_ref().is_some_and(|reply| reply.which == Which::TheOnly);
        // What was replied to comes first, so that a code means that asking and not a later one.
        let open = subject.filter(|_| !names_none).into_iter().chain(&pulse.questions).cloned();
        let answers = App::read_answers(&words, batch, &open.collect::<Vec<_>>())?;
        if let [only] = answers.as_slice()
            && let Some(Reply { option: None, text: Some(text), .. }) = first
            && DETAILS_WORDS.contains(&text.to_lowercase().as_str())
        {
            return Ok(Meaning::Details(only.to.clone()));
        }
        let may_be_unseen = |to: &&Listed| {
            // A lone word that replies to some other message is about that message.
            let was_put = said.reply_to.is_none() && earlier().any(|post| post.questions.contains(to));
            to.question.since - CLOCK_SLACK > said.at || (names_none && !was_put)
        };
        let unseen = answers.iter().map(|answer| &answer.to).find(may_be_unseen).cloned();
        Ok(unseen.map_or(Meaning::Answers(answers), Meaning::Unsure))
    }
}

/// Such as `1a`, where `1 more thing` is only words.
fn is_numbered_choice(reply: &Reply) -> bool {
    matches!(reply, Reply { which: Which::Number(_), option: Some(_), text: None })
}

fn is_for_ork(reply: &Reply, pulse: &Pulse) -> bool {
    is_numbered_choice(reply)
        || pulse.questions.iter().any(|listed| reply.which == Which::Code(listed.question.code.clone()))
}

/// The words as a shell would have passed them to `ork answer`. A reply to one question gets its code.
fn split(typed: &str, subject: Option<&Code>) -> Vec<String> {
    const QUOTES: [char; 3] = ['"', '“', '”'];
    let is_label = |head: &str| head.split_whitespace().count() <= 2 && head.len() <= "K7QM a: ".len();
    let words: Vec<_> = match typed.strip_suffix(QUOTES).and_then(|rest| rest.split_once(QUOTES)) {
        Some((head, quoted)) if is_label(head) => {
            head.split_whitespace().chain([quoted]).map(str::to_owned).collect()
        }
        _ => vec![typed.to_owned()],
    };
    let names_its_own = |reply: &Reply| is_numbered_choice(reply) || matches!(reply.which, Which::Code(_));
    match subject {
        Some(code) if !replies::read(&words).is_ok_and(|replies| replies.iter().all(names_its_own)) => {
            [code.to_string()].into_iter().chain(words).collect()
        }
        _ => words,
    }
}
