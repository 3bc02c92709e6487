//! The threads that do the screen's jobs: one reads, one carries out orders in turn, and one makes diffs.

use std::{
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
        mpsc::{self, Receiver, Sender},
    },
    thread::{self, JoinHandle},
};

use tokio::sync::mpsc::UnboundedSender;

use super::{
    door,
    observer::{self, Cue},
};
use crate::{
    app::App,
    git::Patch,
    model::ThreadId,
    tui::{
        Job, Message, Order,
        page::{self, Item},
    },
};

pub type Post = UnboundedSender<Message>;

pub struct Workers {
    cues: Sender<Cue>,
    observer: JoinHandle<()>,
    orders: Sender<(PathBuf, Order)>,
    orderly: JoinHandle<()>,
    diffs: Sender<(PathBuf, ThreadId)>,
    /// Counts the diffs asked for, so that work on one can stop when another is wanted.
    diffs_asked: Arc<AtomicU64>,
}

// A send fails only once the other side has ended, which is when ork is leaving.
impl Workers {
    pub fn start(app: &App, post: Post) -> Self {
        let (cues, observer) = observer::start(app.clone(), post.clone());
        let (orders, ordered) = mpsc::channel();
        let (own, told) = (app.clone(), cues.clone());
        let orderly = thread::spawn(move || carry_out(&own, ordered, &told));
        let (diffs, wanted) = mpsc::channel();
        let diffs_asked = Arc::new(AtomicU64::new(0));
        let (own, asked) = (app.clone(), diffs_asked.clone());
        thread::spawn(move || make_diffs(&own, &wanted, &asked, &post));
        Self { cues, observer, orders, orderly, diffs, diffs_asked }
    }

    /// Gives back a job that needs the terminal.
    pub fn take(&self, job: Job) -> Option<Job> {
        match job {
            Job::Look(sight) => self.cues.send(Cue::Look(sight)).ok(),
            Job::History(root) => self.cues.send(Cue::History(root)).ok(),
            Job::Theme(name) => self.cues.send(Cue::Theme(name)).ok(),
            Job::Order(root, order) => self.orders.send((root, order)).ok(),
            Job::Diff(root, thread) => {
                self.diffs_asked.fetch_add(1, Ordering::Relaxed);
                self.diffs.send((root, thread)).ok()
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

/// Only the latest request counts: holding a key down must not queue a hundred diffs.
fn make_diffs(app: &App, wanted: &Receiver<(PathBuf, ThreadId)>, asked: &AtomicU64, post: &Post) {
    for first in wanted {
        let (root, thread) = wanted.try_iter().last().unwrap_or(first);
        let turn = asked.load(Ordering::Relaxed);
        let is_wanted = || asked.load(Ordering::Relaxed) == turn;
        let patch = door::at(app, &root).and_then(|app| app.diff(&thread));
        // First plain, then in colour.
        let plain = patch.as_ref().map(|patch| items(patch, || false)).map_err(Clone::clone);
        let _ = post.send(Message::Diff(thread.clone(), plain));
        if let Ok(colored) = patch.map(|patch| items(&patch, is_wanted))
            && is_wanted()
        {
            let _ = post.send(Message::Diff(thread, Ok(colored)));
        }
    }
}

fn items(patch: &Patch, keep_coloring: impl Fn() -> bool) -> Vec<Item> {
    let mut items = page::diff(&patch.text, keep_coloring);
    items.extend(
        patch.cut.then(|| Item::note("The diff is too long to read here, and more files may follow.")),
    );
    items
}
