//! The threads that do the screen's jobs: one reads, one carries out orders in turn, and one makes diffs.

use std::{
    path::PathBuf,
    sync::mpsc::{self, Receiver, Sender},
    thread::{self, JoinHandle},
};

use tokio::sync::mpsc::UnboundedSender;

use super::{
    differ::Differ,
    door,
    observer::{self, Cue},
};
use crate::{
    app::App,
    tui::{Job, Message, Order},
};

pub type Post = UnboundedSender<Message>;

pub struct Workers {
    cues: Sender<Cue>,
    observer: JoinHandle<()>,
    orders: Sender<(PathBuf, Order)>,
    orderly: JoinHandle<()>,
    differ: Differ,
}

// A send fails only once the other side has ended, which is when ork is leaving.
impl Workers {
    pub fn start(app: &App, post: Post) -> Self {
        let (cues, observer) = observer::start(app.clone(), post.clone());
        let (orders, ordered) = mpsc::channel();
        let (own, told) = (app.clone(), cues.clone());
        let orderly = thread::spawn(move || carry_out(&own, ordered, &told));
        Self { cues, observer, orders, orderly, differ: Differ::start(app.clone(), post) }
    }

    /// Gives back a job that needs the terminal.
    pub fn take(&self, job: Job) -> Option<Job> {
        match job {
            Job::Look(sight) => self.cues.send(Cue::Look(sight)).ok(),
            Job::Offer(root) => self.cues.send(Cue::Offer(root)).ok(),
            Job::Reread(root) => self.cues.send(Cue::Reread(root, Vec::new())).ok(),
            Job::Theme(name) => self.cues.send(Cue::Theme(name)).ok(),
            Job::Order(root, order) => self.orders.send((root, order)).ok(),
            Job::Diff(root, thread, kind) => {
                self.differ.ask(root, thread, kind);
                None
            }
            other => return Some(other),
        };
        None
    }

    pub fn reread(&self, root: PathBuf) {
        let _ = self.cues.send(Cue::Reread(root, Vec::new()));
    }

    /// Waits for the orders that were given, so that leaving at once loses none.
    pub fn finish(self) {
        drop(self.orders);
        let _ = self.orderly.join();
        // The demo deletes its folders next, and a late read would make them again.
        let _ = self.cues.send(Cue::End);
        let _ = self.observer.join();
    }
}

fn carry_out(app: &App, orders: Receiver<(PathBuf, Order)>, cues: &Sender<Cue>) {
    for (root, order) in orders {
        let news = door::at(app, &root).and_then(|app| door::carry_out(&app, &order));
        let news = news.unwrap_or_else(|fault| vec![Message::Done(order, Err(fault))]);
        let _ = cues.send(Cue::Reread(root, news));
    }
}
