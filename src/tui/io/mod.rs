//! The render loop. It waits for keys, messages and signals. A key is drawn as soon as nothing more is pending, and
//! messages that come close together share a frame.

mod differ;
mod door;
mod foreground;
mod observer;
mod tail;
mod terminal;
mod workers;

use std::{
    future, io, iter, thread,
    time::{Duration, Instant},
};

use chrono::Utc;
use crossterm::event::EventStream;
use futures_util::StreamExt;
use rustix::{
    event::{PollFd, PollFlags, poll},
    process::{Signal, getpid, kill_current_process_group, kill_process},
};
use tokio::{
    signal::unix::{SignalKind, signal},
    sync::mpsc::{UnboundedReceiver, unbounded_channel},
};

use self::{terminal::Screen, workers::Workers};
use super::{Editing, Job, Message, Order, Ui};
use crate::{
    app::{App, Scope},
    model::{Doing, Fault, Result},
};

/// The least time from one frame to the next, unless that answers a key.
const FRAME_PACE: Duration = Duration::from_millis(8);

/// Runs the terminal interface until the owner leaves it. The threads go on. The palette lists `commands`.
pub fn run(app: App, commands: fn() -> clap::Command) -> Result<()> {
    // A bad theme or keymap is reported on the ordinary screen.
    let mut ui = Ui::new(door::outfit(&app, commands)?, door::project(&app, Scope::All)?.0, Utc::now());
    let (post, mut messages) = unbounded_channel();
    let workers = Workers::start(&app, post);
    end_with_terminal();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let ended = runtime.and_then(|runtime| runtime.block_on(conduct(&app, &mut ui, &workers, &mut messages)));
    workers.finish();
    ended.doing("use the terminal")?;
    iter::from_fn(|| messages.try_recv().ok()).find_map(unseen_refusal).map_or(Ok(()), Err)
}

/// An order that was refused after the owner had left, with whatever they typed for it.
fn unseen_refusal(message: Message) -> Option<Fault> {
    match message {
        Message::Done(Order::Start { request: typed, .. } | Order::Say(_, typed), Err(fault)) => {
            Some(fault.detail(format!("This was not sent:\n{typed}")))
        }
        Message::Done(_, outcome) => outcome.err(),
        _ => None,
    }
}

async fn conduct(
    app: &App,
    ui: &mut Ui,
    workers: &Workers,
    messages: &mut UnboundedReceiver<Message>,
) -> io::Result<()> {
    let (mut terminate, mut hangup) = (signal(SignalKind::terminate())?, signal(SignalKind::hangup())?);
    loop {
        let job = tokio::select! {
            biased;
            _ = terminate.recv() => Job::Quit,
            _ = hangup.recv() => Job::Quit,
            job = show(app, ui, workers, messages) => job?,
        };
        let message = match job {
            Job::Edit(editing, text) => {
                let suffix = if editing == Editing::Prompt { ".md" } else { ".yaml" };
                Some(Message::Edited(editing, foreground::edit(app.env(), &text, suffix)))
            }
            Job::Run { root, args, linger } => {
                let ran = foreground::ork(app.exe(), app.env(), &root, &args, linger);
                workers.reread(root);
                ran.err().map(Message::Failed)
            }
            Job::Suspend => {
                kill_current_process_group(Signal::TSTP).doing("suspend").err().map(Message::Failed)
            }
            _ => return Ok(()),
        };
        message.into_iter().for_each(|message| ui.update(message, Utc::now()));
        // A Ctrl-C that was meant for the other program must be seen off before anything listens again.
        tokio::task::yield_now().await;
    }
}

/// Holds the terminal until a job needs it. The stream of keys ends with it, or it would eat an editor's input.
async fn show(
    app: &App,
    ui: &mut Ui,
    workers: &Workers,
    messages: &mut UnboundedReceiver<Message>,
) -> io::Result<Job> {
    let (mut interrupt, mut quit) = (signal(SignalKind::interrupt())?, signal(SignalKind::quit())?);
    let settings = app.settings();
    let mut screen = Screen::take(settings.mouse)?;
    let mut input = EventStream::new();
    let mut drawn = Instant::now();
    let mut due = Some(drawn);
    loop {
        let mut handover = None;
        for job in ui.take_jobs() {
            match job {
                Job::Copy(text) => screen.copy(&text)?,
                Job::Notify(news) => screen.notify(settings.notices, &news)?,
                job => handover = workers.take(job).or(handover),
            }
        }
        if let Some(job) = handover {
            return Ok(job);
        }
        let patience = match due {
            Some(due) => due.saturating_duration_since(Instant::now()),
            None => (ui.next_change() - Utc::now()).to_std().unwrap_or_default(),
        };
        let message = tokio::select! {
            biased;
            _ = interrupt.recv() => return Ok(Job::Quit),
            _ = quit.recv() => return Ok(Job::Quit),
            event = input.next() => match event {
                Some(event) => Some(Message::Input(event?)),
                None => return Ok(Job::Quit),
            },
            Some(message) = messages.recv() => Some(message),
            // A timer would take a millisecond.
            () = future::ready(()), if patience.is_zero() => None,
            () = tokio::time::sleep(patience) => None,
        };
        due = match message {
            Some(Message::Input(_)) => Some(drawn),
            Some(_) => due.or(Some(drawn + FRAME_PACE)),
            None => None,
        };
        match message {
            Some(message) => ui.update(message, Utc::now()),
            None => {
                screen.draw(ui, Utc::now())?;
                drawn = Instant::now();
            }
        }
    }
}

/// crossterm reads a terminal that has hung up for ever, and not every hang-up comes with a signal.
fn end_with_terminal() {
    const GRACE: Duration = Duration::from_secs(5);
    thread::spawn(|| {
        let stdin = io::stdin();
        let mut watched = [PollFd::new(&stdin, PollFlags::empty())];
        while poll(&mut watched, None) == Err(rustix::io::Errno::INTR) {}
        if watched[0].revents().contains(PollFlags::HUP) {
            let _ = kill_process(getpid(), Signal::HUP);
            thread::sleep(GRACE);
            std::process::exit(1);
        }
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_after_leaving_gives_the_words_back() {
        let said =
            |outcome| unseen_refusal(Message::Done(Order::Say(Vec::new(), "my words".into()), outcome));
        assert_eq!(said(Ok(())), None);
        assert!(said(Err(Fault::usage("no"))).unwrap().detail.unwrap().ends_with("my words"));
    }
}
