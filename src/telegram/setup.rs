//! Pairs a bot with its owner. The owner is whoever sends it the code that only their terminal shows.

use std::{
    path::PathBuf,
    time::{Duration, Instant},
};

use super::{
    api::{Bot, Incoming},
    chat::Chat,
    words,
};
use crate::{
    app::attention::User,
    config::{Secret, Telegram},
    model::{Fault, Reason, Result},
};

const PAIRING_LIMIT: Duration = Duration::from_secs(600);

pub struct Setup {
    pub token: Secret,
    pub api: String,
    /// Unset, the owner is found by pairing.
    pub user: Option<i64>,
    pub chat: Option<i64>,
}

pub struct Paired {
    /// The bot's user name.
    pub bot: String,
    pub settings: Telegram,
    pub file: PathBuf,
}

impl Setup {
    /// Saves nothing until a message has reached the chat. `invite` gets the bot's name and the code to send it.
    pub fn run(self, user: &User, invite: impl FnOnce(&str, &str)) -> Result<Paired> {
        let Self { token, api, user: owner, chat } = self;
        let bot = Bot::new(&api, &token)?;
        let name = bot.name()?;
        let (owner, chat, greeting) = match owner {
            Some(owner) => (owner, chat, None),
            None => {
                user.stop_listener()?;
                let code = uuid::Uuid::new_v4().simple().to_string()[..12].to_owned();
                invite(&name, &code);
                let (owner, sent_in, update) = await_code(&bot, &code)?;
                (owner, chat.or(Some(sent_in)), Some(update))
            }
        };
        let settings = Telegram { token, user: owner, chat: chat.filter(|chat| *chat != owner), api };
        let mut chat = Chat::open(user, &settings)?;
        chat.say(&words::plain(&format!("✓ ork will ask you here.\n\n{}", words::HELP)))?;
        greeting.iter().try_for_each(|update| chat.pass(Some(update)))?;
        Ok(Paired { bot: name, file: user.pair(&settings)?, settings })
    }
}

/// The user who sends the code, the chat in which they do, and the update that holds it.
fn await_code(bot: &Bot, code: &str) -> Result<(i64, i64, super::api::Update)> {
    let (began, mut offset) = (Instant::now(), None);
    while began.elapsed() < PAIRING_LIMIT {
        for update in bot.updates(offset)? {
            offset = Some(update.update_id + 1);
            if let Some(Incoming { from: Some(from), chat, text: Some(text), .. }) = &update.message
                && text.split_whitespace().next_back() == Some(code)
            {
                return Ok((from.id, chat.id, update));
            }
        }
    }
    Err(Fault::new(Reason::HumanPending, "nobody sent the code within ten minutes, so nothing was saved")
        .next("ork telegram setup"))
}
