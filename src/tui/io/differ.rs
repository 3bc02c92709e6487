//! Makes diffs, and colours them, off the render loop.

use std::{
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
        mpsc::{self, Receiver, Sender},
    },
    thread,
    time::{Duration, Instant},
};

use super::{door, workers::Post};
use crate::{
    app::App,
    git::Patch,
    model::{Result, ThreadId},
    tui::{
        DiffKind, Message,
        page::{self, Item},
    },
};

/// However fast an agent works, its workspace is compared no more often.
const PACE: Duration = Duration::from_secs(1);

type Request = (PathBuf, ThreadId, DiffKind);

pub struct Differ {
    requests: Sender<Request>,
    /// Counts the new diffs asked for, so that work on one can stop when another is wanted.
    asked: Arc<AtomicU64>,
}

#[derive(PartialEq)]
struct Patches {
    committed: Patch,
    uncommitted: Option<Result<Patch>>,
}

impl Differ {
    pub fn start(app: App, post: Post) -> Self {
        let (requests, wanted) = mpsc::channel();
        let differ = Self { requests, asked: Arc::default() };
        let asked = differ.asked.clone();
        thread::spawn(move || serve(&app, &wanted, &asked, &post));
        differ
    }

    pub fn ask(&self, root: PathBuf, thread: ThreadId, kind: DiffKind) {
        self.asked.fetch_add((kind != DiffKind::Update).into(), Ordering::Relaxed);
        // This fails only when ork is leaving.
        let _ = self.requests.send((root, thread, kind));
    }
}

/// Only the latest request counts: holding a key down must not queue a hundred diffs.
fn latest(mut request: Request, wanted: &Receiver<Request>, next_update: Instant) -> Request {
    let patience = |request: &Request| match request.2 {
        DiffKind::Update => next_update.saturating_duration_since(Instant::now()),
        _ => Duration::ZERO,
    };
    while let Ok(later) = wanted.recv_timeout(patience(&request)) {
        if later.2 != DiffKind::Update || request.2 == DiffKind::Update {
            request = later;
        }
    }
    request
}

fn serve(app: &App, wanted: &Receiver<Request>, asked: &AtomicU64, post: &Post) {
    let (mut shown, mut next_update) = (None, Instant::now());
    for first in wanted {
        let (root, thread, kind) = latest(first, wanted, next_update);
        let turn = asked.load(Ordering::Relaxed);
        let is_wanted = || asked.load(Ordering::Relaxed) == turn;
        let send = |items| drop(post.send(Message::Diff(thread.clone(), kind, items)));
        let patches = door::at(app, &root).and_then(|app| {
            let committed = app.diff(&thread)?;
            let uncommitted = (kind != DiffKind::Committed).then(|| app.uncommitted(&thread).transpose());
            Ok(Patches { committed, uncommitted: uncommitted.flatten() })
        });
        // A new diff comes plain first. An update comes in colour at once, so that nothing flickers.
        match &patches {
            Err(fault) => send(Err(fault.clone())),
            Ok(patches) if kind == DiffKind::Update && shown.as_ref() == Some(patches) => {}
            Ok(patches) => {
                if kind != DiffKind::Update {
                    send(Ok(patches.items(|| false)));
                }
                let colored = patches.items(is_wanted);
                if is_wanted() {
                    send(Ok(colored));
                }
            }
        }
        (shown, next_update) = (patches.ok(), Instant::now() + PACE);
    }
}

impl Patches {
    fn items(&self, keep_coloring: impl Fn() -> bool + Copy) -> Vec<Item> {
        let of = |patch: &Patch| {
            let cut = patch
                .cut
                .then(|| Item::note("The diff is too long to read here, and more files may follow."));
            page::diff(&patch.text, keep_coloring).into_iter().chain(cut).collect::<Vec<_>>()
        };
        let mut items = of(&self.committed);
        if let Some(uncommitted) = &self.uncommitted {
            items.extend((!items.is_empty()).then_some(Item::Gap));
            items.push(Item::heading("Not committed yet"));
            items.extend(uncommitted.as_ref().map_or_else(page::thread::fault, of));
        }
        items
    }
}
