//! The listener's loop. It sleeps until a ledger, the settings or the chat changes, or a deadline comes.

use std::sync::mpsc::{self, Receiver, Sender};

use chrono::{TimeDelta, Utc};

use super::{api::Update, chat::Chat, words};
use crate::{
    app::attention::{Backoff, Handover, Listener, Lookout, Notice, Outbox, Pulse, User, has_channel},
    config::Settings,
    model::{Fault, Reason, Result, Zone},
};

/// A sleep's timer stops while the machine sleeps, so the clock is read at least this often.
const LONGEST_SLEEP: TimeDelta = TimeDelta::minutes(5);
/// An editor that saves the settings may leave them empty for a moment.
const SAVING: std::time::Duration = std::time::Duration::from_millis(300);
const TEST_NOTICE: &str = "✓ ork can reach you here.";

enum Wake {
    Look,
    Handed(Handover),
    /// The end of the long poll with this number.
    Polled(u64, Result<Vec<Update>>),
}

struct Loop<'a> {
    user: &'a User,
    log: &'a dyn Fn(&str),
    listener: Listener,
    lookout: Lookout,
    wake: Sender<Wake>,
    woken: Receiver<Wake>,
    polls: u64,
}

/// Sends a line through each channel, and returns their names.
pub fn test(user: &User) -> Result<Vec<&'static str>> {
    let Settings { telegram, notify, .. } = user.channels()?;
    let say = |bot| Chat::open(user, &bot)?.say(&words::plain(TEST_NOTICE)).map(|_| "Telegram");
    let run = |script: String| user.notify(&script, "test", TEST_NOTICE).map(|()| "notify");
    [telegram.map(say), notify.map(run)].into_iter().flatten().collect()
}

/// Serves every project of the user until the settings have no channel, or Telegram turns the bot away.
/// With `detach`, another process does, and its id is returned.
pub fn listen(user: &User, detach: bool, log: &dyn Fn(&str)) -> Result<Option<i32>> {
    let mut settings = user.channels()?;
    if detach {
        settings.telegram.map(|bot| Chat::open(user, &bot)).transpose()?;
        return user.start_listener().map(Some);
    }
    let (wake, woken) = mpsc::channel();
    let (handed, rang) = (wake.clone(), wake.clone());
    let listener = Listener::claim(user, move |handover| drop(handed.send(Wake::Handed(handover))))?;
    let lookout = Lookout::new(user, move || drop(rang.send(Wake::Look)))?;
    let mut running = Loop { user, log, listener, lookout, wake, woken, polls: 0 };
    log("listening");
    while has_channel(&settings) {
        running.serve(&settings)?;
        std::thread::sleep(SAVING);
        settings = user.settings().unwrap_or(settings);
    }
    Ok(None)
}

impl Loop<'_> {
    /// Returns when the channels in the settings change.
    fn serve(&mut self, settings: &Settings) -> Result<()> {
        let user = self.user;
        let mut chat = settings.telegram.as_ref().map(|bot| Chat::open(user, bot)).transpose()?;
        let mut to_chat = chat.as_ref().map(|chat| Outbox::open(user, &chat.key)).transpose()?;
        let mut to_script = settings.notify.as_ref().map(|_| Outbox::open(user, "notify")).transpose()?;
        let (mut is_polling, mut poll_backoff, mut zone) = (false, Backoff::default(), None);
        loop {
            match user.settings() {
                Ok(now) if now != *settings => return Ok(()),
                _ => {}
            }
            let mut times = vec![Some(Utc::now() + LONGEST_SLEEP)];
            let pulse = self.pulse(&mut zone);
            if let Some(pulse) = self.logged(pulse) {
                if let (Some(outbox), Some(chat)) = (&mut to_chat, &mut chat) {
                    self.logged(outbox.flush(user, &pulse, |notice| chat.announce(notice, &pulse)));
                }
                if let (Some(outbox), Some(script)) = (&mut to_script, &settings.notify) {
                    let send =
                        |notice: Notice| user.notify(script, notice.into(), &words::text_of(notice, &pulse));
                    self.logged(outbox.flush(user, &pulse, send));
                }
                times.extend(to_chat.iter().chain(&to_script).map(|outbox| outbox.next_time(&pulse)));
                times.push(pulse.expiry());
            }
            match &chat {
                Some(chat) if !is_polling && poll_backoff.is_over() => {
                    self.poll(chat);
                    is_polling = true;
                }
                Some(_) if !is_polling => times.push(poll_backoff.until),
                _ => {}
            }

            let until = times.into_iter().flatten().min().unwrap_or_default();
            let first = self.woken.recv_timeout((until - Utc::now()).to_std().unwrap_or_default());
            for wake in first.into_iter().chain(self.woken.try_iter()).collect::<Vec<_>>() {
                match (wake, &mut chat) {
                    (Wake::Handed(handover), _) => {
                        self.listener.take(handover);
                        self.lookout.forget();
                        zone = None;
                    }
                    (Wake::Polled(number, polled), Some(chat)) if number == self.polls => {
                        let heard = polled.and_then(|updates| self.hear(chat, &updates, &mut zone));
                        is_polling = false;
                        poll_backoff.after(heard.as_ref().err());
                        self.survive(heard, chat, settings)?;
                    }
                    _ => {}
                }
            }
        }
    }

    /// The zone comes from a manifest in git, so it is kept between looks.
    fn pulse(&mut self, zone: &mut Option<Zone>) -> Result<Pulse> {
        let projects = self.lookout.projects()?;
        let known = zone.map_or_else(|| self.user.zone(projects), Ok)?;
        Pulse::of_all(projects, *zone.insert(known), Utc::now())
    }

    fn poll(&mut self, chat: &Chat) {
        self.polls += 1;
        let (bot, offset, wake, number) = (chat.bot.clone(), chat.offset(), self.wake.clone(), self.polls);
        std::thread::spawn(move || drop(wake.send(Wake::Polled(number, bot.updates(offset)))));
    }

    fn hear(&mut self, chat: &mut Chat, updates: &[Update], zone: &mut Option<Zone>) -> Result<()> {
        for update in updates {
            // A failure here must not read as Telegram's refusal of the bot.
            let pulse = self.pulse(zone).map_err(|fault| Fault { reason: Reason::IoFailed, ..fault })?;
            chat.pass(Some(update))?;
            self.logged(chat.hear(update, &pulse, &self.listener));
        }
        if updates.is_empty() { chat.pass(None) } else { Ok(()) }
    }

    /// Ends the listener if the token is refused or another poller has the bot, and says so where it still can.
    fn survive(&self, outcome: Result<()>, chat: &Chat, settings: &Settings) -> Result<()> {
        match outcome {
            Err(fault) if matches!(fault.reason, Reason::ConfigInvalid | Reason::LeaseBusy) => {
                let next = fault.next.as_deref().unwrap_or_default();
                let last_words = format!("✗ ork has stopped listening. {fault}\n{next}");
                self.logged(chat.say(&words::plain(&last_words)));
                self.logged(
                    settings.notify.iter().try_for_each(|to| self.user.notify(to, "stopped", &last_words)),
                );
                Err(fault)
            }
            other => {
                self.logged(other);
                Ok(())
            }
        }
    }

    fn logged<T>(&self, outcome: Result<T>) -> Option<T> {
        outcome.inspect_err(|fault| (self.log)(&fault.message)).ok()
    }
}
