//! The chat with the owner: whose messages and buttons count, and what is sent back.

use chrono::Utc;
use serde::{Deserialize, Serialize};

use super::{
    api::{Bot, Incoming, Press, Update},
    words::{self, Asking, Button, Message},
};
use crate::{
    app::{
        Answer, Listed,
        attention::{Conversation, Listener, Meaning, Notice, Post, Pulse, Said, User},
    },
    config::Telegram,
    model::{Fault, Reason, Result, Time, batch},
};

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
    posts: Conversation,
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
        let said = Said {
            text: typed,
            id: message.message_id,
            at: Time::from_timestamp(message.date, 0).unwrap_or_default(),
            reply_to: message.reply_to_message.as_ref().map(|to| to.message_id),
            is_in_group: !is_private,
        };
        match self.memory.posts.read(&said, pulse)? {
            Meaning::Nothing => Ok(()),
            Meaning::Details(listed) => self.show(&listed, pulse, true),
            Meaning::Unsure(listed) => {
                self.say(&words::plain("Nothing was recorded, as you may not have meant this question."))?;
                self.show(&listed, pulse, false)
            }
            Meaning::Answers(answers) => self.record(&answers, pulse, listener),
        }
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
                self.memory.posts.forget_batches();
                self.user.keep(&self.key, &self.memory).and(Err(fault))
            }
        }
    }

    fn show(&mut self, listed: &Listed, pulse: &Pulse, with_details: bool) -> Result<()> {
        let messages = self.say(&words::question(listed, pulse, with_details))?;
        self.remember(Post { messages, is_batch: false, questions: vec![listed.clone()] })
    }

    fn remember(&mut self, post: Post) -> Result<()> {
        self.memory.posts.remember(post);
        self.user.keep(&self.key, &self.memory)
    }
}
