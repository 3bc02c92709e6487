//! Writes the Telegram bot into the user's settings, and leaves every other line as it was.

use std::path::PathBuf;

use serde_json::json;

use super::User;
use crate::{
    config::{Telegram, edit},
    model::{Fault, Reason, Result},
    runtime, store,
};

impl User {
    /// Whoever sets up the bot chooses whose answers count, so an agent may not.
    pub fn require_person(&self) -> Result<()> {
        runtime::inside_agent(&self.env).map_or(Ok(()), |agent| {
            let message = format!("only the owner may set up Telegram, and this is the shell of {agent}");
            Err(Fault::new(Reason::AnswerRefused, message)
                .next("ask the owner to run the command in a terminal of their own"))
        })
    }

    /// Returns the file, which only the user can read from now on.
    pub fn pair(&self, telegram: &Telegram) -> Result<PathBuf> {
        self.require_person()?;
        store::private_dir(&self.dirs.config)?;
        let Telegram { token, user, chat, api } = telegram;
        let mut block = json!({"token": token.expose(), "user": user});
        chat.iter().for_each(|chat| block["chat"] = json!(chat));
        if *api != Telegram::public_api() {
            block["api"] = json!(api);
        }
        let file = self.dirs.settings_file();
        edit::set_keys(&file, 0o600, &[("telegram", block)]).map(|()| file)
    }
}
