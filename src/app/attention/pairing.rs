//! Writes the Telegram bot into the user's settings, and leaves every other line as it was.

use std::{fs, io::Write, path::PathBuf};

use super::User;
use crate::{
    config::{Settings, Telegram, yaml},
    model::{Doing, Fault, Reason, Result, to_json},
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
        let named = self.dirs.settings_file();
        let file = fs::canonicalize(&named).unwrap_or(named);
        let name = file.to_string_lossy();
        let old = yaml::read(&file)?.unwrap_or_default();
        let new = with_telegram(&old, telegram);
        let wanted = Settings { telegram: Some(telegram.clone()), ..yaml::parse(&old, &name)? };
        if yaml::parse::<Settings>(&new, &name).ok() != Some(wanted) {
            return Err(Fault::config(format!("{name} is laid out in a way that ork cannot add to"))
                .next("start each setting on a line of its own, as in `theme: terminal`, and try again"));
        }
        let write = || {
            let mut draft = tempfile::NamedTempFile::new_in(file.parent().unwrap_or(&file))?;
            draft.write_all(new.as_bytes())?;
            draft.as_file().sync_all()?;
            draft.persist(&file).map_err(|failed| failed.error)
        };
        write().doing(format!("write {name}")).map(|_| file.clone())
    }
}

fn with_telegram(settings: &str, telegram: &Telegram) -> String {
    let Telegram { token, user, chat, api } = telegram;
    let mut block = format!("telegram:\n  token: {}\n  user: {user}\n", to_json(&token.expose()));
    block.extend(chat.map(|chat| format!("  chat: {chat}\n")));
    block.extend((*api != Telegram::public_api()).then(|| format!("  api: {}\n", to_json(api))));
    let line_end = if settings.contains("\r\n") { "\r\n" } else { "\n" };
    let mut block = Some(block.replace('\n', line_end));

    let (mut text, mut is_in_block) = (String::new(), false);
    for line in settings.trim_start_matches('\u{feff}').split_inclusive('\n') {
        let is_remark = line.trim().is_empty() || line.trim_start().starts_with('#');
        if !is_remark && !line.starts_with([' ', '}']) {
            let key = line.split(':').next().unwrap_or_default();
            is_in_block = key.trim_matches([' ', '"', '\'']).eq_ignore_ascii_case("telegram");
        }
        if is_in_block && !is_remark {
            text.extend(block.take());
        } else {
            text.push_str(line);
        }
    }
    if block.is_some() && !text.is_empty() && !text.ends_with('\n') {
        text.push_str(line_end);
    }
    text.extend(block);
    text
}
