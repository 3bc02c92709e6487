//! The conversation with the owner: whose words count, and which questions they are about.

use chrono::{TimeDelta, Utc};
use serde::{Deserialize, Serialize};

use super::{
    api::{Bot, Incoming, Press, Update},
    words::{self, Asking, Button, Message},
};
use crate::{
    app::{
        Answer, App, Listed,
        attention::{Listener, Notice, Pulse, User},
    },
    config::Telegram,
    model::{replies::Which, *},
};

/// How many messages with questions are remembered, for numbers and replies to refer to.
const REMEMBERED: usize = 30;
/// How far this machine's clock may be ahead of Telegram's.
const CLOCK_SLACK: TimeDelta = TimeDelta::seconds(30);

pub struct Chat {
    pub bot: Bot,
    /// Names this bot and chat in the user's records.
    pub key: String,
    user: User,
    owner: i64,
    id: i64,
    memory: Memory,
}

#[derive(Default, Serialize, Deserialize)]
struct Memory {
    offset: Option<i64>,
    /// Oldest first.
    posts: Vec<Post>,
}

/// Questions as the chat showed them.
#[derive(Serialize, Deserialize)]
struct Post {
    messages: Vec<i64>,
    is_batch: bool,
    questions: Vec<Listed>,
}

impl Chat {
    pub fn open(user: &User, settings: &Telegram) -> Result<Self> {
        let bot = Bot::new(&settings.api, &settings.token)?;
        let id = settings.chat.unwrap_or(settings.user);
        let key = format!("telegram {} {id}", bot.id());
        Ok(Self { memory: user.recall(&key)?, bot, key, user: user.clone(), owner: settings.user, id })
    }

    pub fn offset(&self) -> Option<i64> {
        self.memory.offset
    }

    /// Moves past an update before it is acted on, so that a crash cannot make it count twice.
    /// With none, all are confirmed, and the offset goes: after a quiet week, ids start anywhere.
    pub fn pass(&mut self, update: Option<&Update>) -> Result<()> {
        let offset = update.map(|update| update.update_id + 1);
        if std::mem::replace(&mut self.memory.offset, offset) == offset {
            return Ok(());
        }
        self.user.keep(&self.key, &self.memory)
    }

    pub fn say(&self, messages: &[Message]) -> Result<Vec<i64>> {
        messages.iter().map(|message| self.bot.send(self.id, message)).collect()
    }

    pub fn announce(&mut self, notice: Notice, pulse: &Pulse) -> Result<()> {
        match notice {
            Notice::Question(listed) => self.show(listed, pulse, false),
            _ => self.say(&words::notice(notice, pulse)).map(drop),
        }
    }

    /// Acts on an update, and tells the owner if it is refused. Anybody else's is ignored.
    pub fn hear(&mut self, update: &Update, pulse: &Pulse, listener: &Listener) -> Result<()> {
        let outcome = match update {
            Update { callback_query: Some(press), .. } => self.pressed(press, pulse, listener),
            Update { message: Some(message), .. } if self.is_from_owner(message) => {
                self.typed(message, pulse, listener)
            }
            _ => Ok(()),
        };
        outcome.or_else(|fault| self.say(&words::refusal(&fault)).map(drop))
    }

    fn is_from_owner(&self, message: &Incoming) -> bool {
        let Incoming { chat, from, forward_origin, .. } = message;
        chat.id == self.id
            && from.as_ref().is_some_and(|from| from.id == self.owner)
            && forward_origin.is_none()
    }

    fn pressed(&mut self, press: &Press, pulse: &Pulse, listener: &Listener) -> Result<()> {
        let is_owner = press.from.id == self.owner;
        // Telegram refuses this for a press that waited for the listener, which still counts.
        let _ = self.bot.acknowledge(press, if is_owner { "" } else { "Only the owner can answer." });
        let find = |asking: &Asking| {
            pulse.questions.iter().find(|listed| Asking::of(&listed.question) == *asking).ok_or_else(|| {
                Fault::new(
                    Reason::AnswerRefused,
                    format!("{} was already answered, or has changed", asking.code),
                )
                .next("see what is open now: ork questions")
            })
        };
        match press.data.as_deref().filter(|_| is_owner).and_then(|data| data.parse().ok()) {
            Some(Button::Batch) => self.show_batch(pulse),
            Some(Button::Details(asking)) => self.show(find(&asking)?, pulse, true),
            Some(Button::Choose(asking, key)) => {
                let answer = Answer { to: find(&asking)?.clone(), option: Some(key), text: None };
                self.record(&[answer], pulse, listener)
            }
            None => Ok(()),
        }
    }

    fn typed(&mut self, message: &Incoming, pulse: &Pulse, listener: &Listener) -> Result<()> {
        let typed = message.text.as_deref().unwrap_or_default().trim();
        let is_private = self.id == self.owner;
        let command = match typed.strip_prefix('/') {
            // In a group, a command may end in the name of its bot.
            Some(command) => command.split([' ', '@']).next().unwrap_or_default(),
            None => typed,
        };
        match command.to_lowercase().as_str() {
            "questions" | "perguntas" => return self.show_batch(pulse),
            "pulse" => return self.announce(Notice::Summary, pulse),
            "start" | "help" => return self.say(&words::plain(words::HELP)).map(drop),
            "" if is_private => return Err(Fault::usage("ork reads only text").next("/help")),
            _ => {}
        }

        // The owner can only mean what the chat had shown when they wrote.
        let earlier = || self.memory.posts.iter().rev().filter(|post| post.messages[0] < message.message_id);
        let quoted = message.reply_to_message.as_ref();
        let quoted = quoted.and_then(|to| earlier().find(|post| post.messages.contains(&to.message_id)));
        let batch = quoted.into_iter().chain(earlier()).find(|post| post.is_batch);
        let batch = batch.map_or(&[][..], |post| &post.questions);
        let subject = quoted.and_then(|post| post.questions.first().filter(|_| post.questions.len() == 1));
        let words = split(typed, subject.map(|listed| &listed.question.code));

        let read = replies::read(&words);
        let first = read.as_ref().ok().and_then(|replies| replies.first());
        let names_none = first.is_some_and(|reply| reply.which == Which::TheOnly);
        if !is_private && quoted.is_none() && !first.is_some_and(|reply| is_meant(reply, pulse)) {
            return Ok(());
        }
        // What was replied to comes first, so that a code means that asking and not a later one.
        let open = subject.filter(|_| !names_none).into_iter().chain(&pulse.questions).cloned();
        let answers = App::read_answers(&words, batch, &open.collect::<Vec<_>>())?;
        let is_details = |text: &String| ["details", "detalhes"].contains(&text.to_lowercase().as_str());
        if let [only] = answers.as_slice()
            && first
                .is_some_and(|reply| reply.option.is_none() && reply.text.as_ref().is_some_and(is_details))
        {
            return self.show(&only.to, pulse, true);
        }
        for Answer { to, .. } in &answers {
            let is_later = (to.question.since - CLOCK_SLACK).timestamp() > message.date;
            // A lone word that replies to some other message is about that message.
            let was_put =
                message.reply_to_message.is_none() && earlier().any(|post| post.questions.contains(to));
            if is_later || (names_none && !was_put) {
                self.say(&words::plain("Nothing was recorded, as you may not have meant this question."))?;
                return self.show(to, pulse, false);
            }
        }
        self.record(&answers, pulse, listener)
    }

    fn record(&self, answers: &[Answer], pulse: &Pulse, listener: &Listener) -> Result<()> {
        let answered = listener.answer(answers)?;
        self.say(&words::answered(&answered, pulse.pending.saturating_sub(answered.len()))).map(drop)
    }

    fn show_batch(&mut self, pulse: &Pulse) -> Result<()> {
        let questions = batch(pulse.questions.clone(), |listed| &listed.question, Utc::now());
        if questions.is_empty() {
            return self.announce(Notice::Summary, pulse);
        }
        match self.say(&words::batch(&questions, pulse)) {
            Ok(messages) => self.remember(Post { messages, is_batch: true, questions }),
            Err(fault) => {
                // Some of it may have arrived, so the numbers of an earlier batch are no longer safe.
                self.memory.posts.retain(|post| !post.is_batch);
                self.user.keep(&self.key, &self.memory).and(Err(fault))
            }
        }
    }

    fn show(&mut self, listed: &Listed, pulse: &Pulse, with_details: bool) -> Result<()> {
        let messages = self.say(&words::question(listed, pulse, with_details))?;
        self.remember(Post { messages, is_batch: false, questions: vec![listed.clone()] })
    }

    fn remember(&mut self, post: Post) -> Result<()> {
        let posts = &mut self.memory.posts;
        posts.push(post);
        posts.drain(..posts.len().saturating_sub(REMEMBERED));
        self.user.keep(&self.key, &self.memory)
    }
}

/// Whether words in a group are for ork. The rest is talk among people.
fn is_meant(reply: &replies::Reply, pulse: &Pulse) -> bool {
    match &reply.which {
        Which::Number(_) => reply.option.is_some() && reply.text.is_none(),
        Which::Code(code) => pulse.questions.iter().any(|listed| listed.question.code == *code),
        Which::TheOnly => false,
    }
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
    let names_its_own = |reply: &replies::Reply| match reply.which {
        Which::Number(_) => reply.option.is_some() && reply.text.is_none(),
        Which::Code(_) => true,
        Which::TheOnly => false,
    };
    match subject {
        Some(code) if !replies::read(&words).is_ok_and(|replies| replies.iter().all(names_its_own)) => {
            [code.to_string()].into_iter().chain(words).collect()
        }
        _ => words,
    }
}
