//! Keeps the screen's data fresh. It watches each project's bell and pool, and one output file.

use std::{
    collections::{BTreeMap, BTreeSet},
    mem,
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
        mpsc::{self, Receiver, RecvTimeoutError, Sender},
    },
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use notify::{RecommendedWatcher, RecursiveMode, Watcher};

use super::{door, tail::Tail, workers::Post};
use crate::{
    app::{App, Mark, Scope, live::HangUp},
    model::{Doing, Fault, Result},
    store,
    tui::{Message, Sight, View},
};

/// Changes that come faster than this are read together.
const PACE: Duration = Duration::from_millis(30);

/// How many lines of output are parsed when a thread is selected. They fill any screen.
const FIRST_LINES: usize = 300;

/// A remote rings no bell, so the other machines are asked for this often while they are on screen.
const REMOTE_PACE: Duration = Duration::from_secs(61);

pub enum Cue {
    Look(Sight),
    /// Read a project again, and only then pass the messages on, so that they meet a screen that knows of them.
    Reread(PathBuf, Vec<Message>),
    Offer(PathBuf),
    Theme(String),
    /// With no path, anything may have changed.
    Changed(Vec<PathBuf>),
    End,
}

struct Observer {
    home: App,
    post: Post,
    watcher: RecommendedWatcher,
    projects: BTreeMap<PathBuf, App>,
    /// How far each project's ledger has been read.
    marks: BTreeMap<PathBuf, Mark>,
    cues: Sender<Cue>,
    pools: BTreeMap<PathBuf, PoolWatch>,
    sight: Option<Sight>,
    tail: Option<Tail>,
    /// The output file, or while there is none, the nearest folder above it.
    tail_watch: Option<PathBuf>,
    due: Due,
    machines_due: Option<Instant>,
    /// A cause that lasts is told once.
    told: Option<Fault>,
}

/// A pool that is killed rings no bell, but its socket closes.
struct PoolWatch {
    has_ended: Arc<AtomicBool>,
    _connection: Option<HangUp>,
}

/// What has to be read.
#[derive(Default)]
struct Due {
    projects: BTreeSet<PathBuf>,
    thread: bool,
    view: bool,
    output: bool,
    fresh_output: bool,
    overview: bool,
    known_projects: bool,
    end: bool,
    news: Vec<Message>,
}

pub fn start(home: App, post: Post) -> (Sender<Cue>, JoinHandle<()>) {
    let (cues, received) = mpsc::channel();
    let (changed, own) = (cues.clone(), cues.clone());
    let observer = thread::spawn(move || {
        let watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
            let event = event.unwrap_or_default();
            if !event.kind.is_access() {
                let _ = changed.send(Cue::Changed(event.paths));
            }
        });
        match watcher.map_err(std::io::Error::other).doing("watch for changes") {
            Ok(watcher) => {
                let (projects, due) = (BTreeMap::new(), Due { known_projects: true, ..Due::default() });
                Observer {
                    home,
                    post,
                    watcher,
                    projects,
                    marks: BTreeMap::new(),
                    cues: own,
                    pools: BTreeMap::new(),
                    sight: None,
                    tail: None,
                    tail_watch: None,
                    due,
                    machines_due: None,
                    told: None,
                }
                .run(&received);
            }
            Err(fault) => {
                drop(post.send(Message::Failed(fault.next("close some programs that watch files"))))
            }
        }
    });
    (cues, observer)
}

impl Observer {
    fn run(mut self, cues: &Receiver<Cue>) {
        let mut last_read = Instant::now();
        while let Some(first) = self.wait(cues) {
            let mut is_urgent = self.note(first);
            loop {
                let patience =
                    if is_urgent { Duration::ZERO } else { PACE.saturating_sub(last_read.elapsed()) };
                match cues.recv_timeout(patience) {
                    Ok(cue) => is_urgent |= self.note(cue),
                    Err(RecvTimeoutError::Timeout | RecvTimeoutError::Disconnected) => break,
                }
            }
            if self.due.end {
                return self.pass_news_on();
            }
            self.read();
            last_read = Instant::now();
        }
    }

    fn wait(&self, cues: &Receiver<Cue>) -> Option<Cue> {
        let Some(due) = self.machines_due else { return cues.recv().ok() };
        let cue = cues.recv_timeout(due.saturating_duration_since(Instant::now()));
        Some(cue.unwrap_or(Cue::Changed(Vec::new())))
    }

    /// Says whether the owner is waiting for it.
    fn note(&mut self, cue: Cue) -> bool {
        match cue {
            Cue::End => self.due.end = true,
            Cue::Look(sight) => {
                let before = self.sight.replace(sight.clone());
                self.due.overview |= before.as_ref().is_none_or(|before| before.root != sight.root);
                self.due.view |= before
                    .as_ref()
                    .is_none_or(|before| (before.view, &before.root) != (sight.view, &sight.root));
                self.due.fresh_output |= before.is_none_or(|before| before.thread != sight.thread);
                self.due.thread = true;
            }
            Cue::Reread(root, news) => {
                self.due.projects.insert(root);
                self.due.news.extend(news);
                self.due.overview = true;
            }
            Cue::Offer(root) => {
                let offer = self.projects.get(&root).map(door::offer).transpose();
                self.tell(offer.map(|offer| offer.map(Message::Offer)));
            }
            Cue::Theme(name) => {
                self.tell(door::theme(&self.home, &name).map(|theme| Some(Message::Theme(Box::new(theme)))))
            }
            Cue::Changed(paths) => {
                let touches =
                    |file: &Path| paths.is_empty() || paths.iter().any(|path| file.starts_with(path));
                let rung = self.projects.iter().filter(|(_, app)| touches(app.bell().path()));
                self.due.projects.extend(rung.map(|(root, _)| root.clone()));
                self.due.output |= self.tail.as_ref().is_some_and(|tail| touches(&tail.path));
                self.due.known_projects |= touches(&self.home.dirs().state.join("bell"));
                return false;
            }
        }
        true
    }

    fn tell(&mut self, found: Result<Option<Message>>) {
        let message = found.unwrap_or_else(|fault| {
            (self.told.replace(fault.clone()).as_ref() != Some(&fault)).then_some(Message::Failed(fault))
        });
        message.into_iter().for_each(|message| drop(self.post.send(message)));
    }

    fn pass_news_on(&mut self) {
        mem::take(&mut self.due.news).into_iter().for_each(|news| self.tell(Ok(Some(news))));
    }

    fn watch(&mut self, path: &Path) -> Result<()> {
        let watched = self.watcher.watch(path, RecursiveMode::NonRecursive);
        watched.map_err(std::io::Error::other).doing(format!("watch {}", path.display()))
    }

    /// A project is read once more after its watch begins, so nothing falls between the two.
    fn adopt(&mut self, app: App) -> Result<()> {
        if self.projects.contains_key(app.root()) {
            return Ok(());
        }
        self.projects.insert(app.root().to_owned(), app.clone());
        self.due.projects.insert(app.root().to_owned());
        app.bell().path().parent().map_or(Ok(()), |folder| self.watch(folder))
    }

    fn read(&mut self) {
        let Some(sight) = self.sight.clone() else { return };
        if self.projects.is_empty() {
            let adopted = self.adopt(self.home.clone());
            self.tell(adopted.map(|()| None));
        }
        let Some(app) = self.projects.get(&sight.root).cloned() else { return };
        self.due.thread |= self.due.projects.contains(&sight.root);
        self.due.view |= self.due.projects.contains(&sight.root);
        self.read_projects();
        // It has the project's time zone, in which the ledger and the output are written as they arrive.
        if mem::take(&mut self.due.overview) {
            self.tell(Ok(Some(Message::Overview(sight.root.clone(), Box::new(app.overview())))));
        }
        if let Some(thread) = sight.thread.as_ref().filter(|_| mem::take(&mut self.due.thread)) {
            self.tell(app.thread(thread).map(|thread| Some(Message::Thread(thread))));
            if sight.ledger {
                self.tell(
                    app.entries(thread, 0).map(|entries| Some(Message::Ledger(thread.clone(), entries))),
                );
            }
        }
        let output = self.read_output(&app, &sight);
        self.tell(output);
        self.pass_news_on();
        if mem::take(&mut self.due.view) {
            self.read_view(&app, &sight);
        }
        if mem::take(&mut self.due.known_projects) {
            let adopted = self.adopt_known_projects();
            self.tell(adopted.map(|()| None));
            self.read_projects();
        }
    }

    /// The roadmap costs git commands, so it is read only while it is on screen.
    fn read_view(&mut self, app: &App, sight: &Sight) {
        self.tell(Ok(Some(Message::Checkout(sight.root.clone(), app.checkout().map(Box::new)))));
        self.machines_due = None;
        if sight.view == View::Roadmap {
            let network = app.machines().transpose().map(Box::new);
            self.machines_due = network.is_some().then(|| Instant::now() + REMOTE_PACE);
            self.tell(Ok(Some(Message::Roadmap(sight.root.clone(), app.roadmap(), network))));
        }
    }

    fn read_projects(&mut self) {
        for root in mem::take(&mut self.due.projects) {
            let read = self.read_project(root);
            self.tell(read);
        }
    }

    /// After the first time, only the threads that changed are read.
    fn read_project(&mut self, root: PathBuf) -> Result<Option<Message>> {
        let Some(app) = self.projects.get(&root) else { return Ok(None) };
        let (last, mark) = (self.marks.get(&root).copied(), app.mark()?);
        let (project, is_moving) = door::project(app, last.map_or(Scope::All, Scope::ChangedSince))?;
        self.marks.insert(root.clone(), mark);
        let watched = self.watch_pool(root, is_moving);
        self.tell(watched.map(|()| None));
        Ok(Some(if last.is_some() { Message::Changes(project) } else { Message::Project(project) }))
    }

    /// The watch keeps a pool from leaving, so it lasts only while threads move.
    fn watch_pool(&mut self, root: PathBuf, is_moving: bool) -> Result<()> {
        let standing = self.pools.remove(&root).filter(|watch| !watch.has_ended.load(Ordering::SeqCst));
        let Some(app) = self.projects.get(&root).filter(|_| is_moving) else { return Ok(()) };
        let watch = standing.map(Ok).unwrap_or_else(|| {
            let has_ended = Arc::<AtomicBool>::default();
            let (ended, cues, bell) = (has_ended.clone(), self.cues.clone(), app.bell().path().to_owned());
            let connection = app.watch_pool(move || {
                ended.store(true, Ordering::SeqCst);
                let _ = cues.send(Cue::Changed(vec![bell]));
            });
            connection.map(|connection| PoolWatch { has_ended, _connection: connection })
        })?;
        self.pools.insert(root, watch);
        Ok(())
    }

    fn adopt_known_projects(&mut self) -> Result<()> {
        let state = self.home.dirs().state.clone();
        store::private_dir(&state)?;
        self.watch(&state)?;
        App::all(self.home.env(), self.home.exe())?.into_iter().try_for_each(|app| self.adopt(app))
    }

    fn read_output(&mut self, app: &App, sight: &Sight) -> Result<Option<Message>> {
        let fresh = mem::take(&mut self.due.fresh_output);
        if fresh {
            self.tail = sight.thread.as_ref().map(|thread| Tail::new(app.output_file(thread)));
        }
        if !mem::take(&mut self.due.output) && !fresh {
            return Ok(None);
        }
        // More of the path can come to be while a watch is moved, so look again after each move.
        while let nearest = self.tail.iter().flat_map(|tail| tail.path.ancestors()).find(|path| path.exists())
            && nearest != self.tail_watch.as_deref()
        {
            let nearest = nearest.map(Path::to_owned);
            let old = mem::replace(&mut self.tail_watch, nearest.clone());
            let holds_bell = |folder: &PathBuf| {
                self.projects.values().any(|app| app.bell().path().parent() == Some(folder))
            };
            if let Some(old) = old.filter(|old| !holds_bell(old)) {
                let _ = self.watcher.unwatch(&old);
            }
            nearest.iter().try_for_each(|path| self.watch(path))?;
        }
        let (Some(tail), Some(thread)) = (&mut self.tail, sight.thread.clone()) else { return Ok(None) };
        let mut lines = tail.read().doing("read the live output")?;
        let earlier = fresh.then(|| lines.keep_last(FIRST_LINES)).flatten();
        let activities = lines.activities();
        Ok((fresh || !activities.is_empty()).then_some(Message::Output {
            thread,
            fresh,
            activities,
            earlier,
        }))
    }
}
