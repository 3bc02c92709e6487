//! Journals saves as they happen, for as long as the checkout is shared.
//!
//! Nothing depends on it being up, since the gate and publishing read the disk too. It is what tells the person's
//! saves from the changes of a command that runs later.

use std::{
    path::{Path, PathBuf},
    sync::mpsc,
    time::{Duration, Instant},
};

use chrono::Utc;
use notify::{EventKind, RecursiveMode, Watcher, event::ModifyKind};

use super::{
    desk::Checkout,
    floor::{Entry, Floor},
};
use crate::{
    git::Tree,
    model::{Doing, Fault, Reason, Result, text},
};

const LOCK: &str = "watcher.lock";
/// An editor saves in several steps, so a burst of events is read as one.
const QUIET: Duration = Duration::from_millis(40);
const LONGEST_BURST: Duration = Duration::from_millis(500);
/// How soon it looks again after a failure, or while a tool is writing.
const RETRY: Duration = Duration::from_secs(1);
const LONGEST_REST: Duration = Duration::from_secs(30);

pub fn is_running(checkout: &Checkout) -> bool {
    checkout.lock_file(LOCK).is_ok_and(|file| file.try_lock_shared().map(|()| file.unlock()).is_err())
}

pub fn is_wanted(checkout: &Checkout) -> bool {
    // An open ledger can still be read after its repository has been deleted.
    checkout.repo.common_dir().exists() && checkout.floor().is_ok_and(|floor| floor.is_shared(Utc::now()))
}

/// Returns once nobody shares the checkout.
pub fn run(checkout: &Checkout) {
    while let Err(fault) = watch(checkout) {
        let _ =
            say(checkout, format!("it cannot watch, so saves are found only at the next tool call: {fault}"));
        let since = Instant::now();
        while since.elapsed() < LONGEST_REST {
            if !is_wanted(checkout) {
                return;
            }
            std::thread::sleep(RETRY);
        }
    }
}

fn say(checkout: &Checkout, note: String) -> Result<()> {
    checkout.with(|desk| {
        desk.floor.watcher_note = Some(note);
        Ok(())
    })
}

fn watch(checkout: &Checkout) -> Result<()> {
    let (tree, (tell, events)) = (checkout.tree()?, mpsc::channel());
    let rang = tell.clone();
    let _bell = checkout.ledger.bell().watch(&[], move || drop(rang.send(None)))?;
    let forward = move |event: notify::Result<notify::Event>| {
        if !event.as_ref().is_ok_and(|event| event.kind.is_access()) {
            let _ = tell.send(Some(event.unwrap_or_default()));
        }
    };
    let mut watcher = notify::recommended_watcher(forward).map_err(unwatchable)?;
    watcher.watch(tree.git_dir(), RecursiveMode::NonRecursive).map_err(unwatchable)?;
    add_folders(&mut watcher, &tree, tree.root())?;
    catch_up(checkout)?;
    let alive = checkout.lock_file(LOCK)?;
    alive.lock().doing("take the watcher's lock")?;
    checkout.ledger.bell().ring();

    let mut is_behind = false;
    loop {
        let floor = checkout.floor()?;
        if !floor.is_shared(Utc::now()) || !tree.git_dir().exists() {
            return checkout.level(|_| Ok(()));
        }
        let first = events.recv_timeout(if is_behind { RETRY } else { rest(&floor) }).ok();
        let began = Instant::now();
        let burst = std::iter::from_fn(|| {
            (began.elapsed() < LONGEST_BURST).then(|| events.recv_timeout(QUIET).ok())?
        });
        let mut folders: Vec<PathBuf> = Vec::new();
        let mut has_changed = is_behind;
        for event in first.into_iter().chain(burst).flatten() {
            let paths: Vec<_> = event.paths.iter().filter(|path| is_watched(&tree, path)).collect();
            has_changed |= event.paths.is_empty() || !paths.is_empty();
            if matches!(event.kind, EventKind::Create(_) | EventKind::Modify(ModifyKind::Name(_))) {
                folders.extend(
                    paths
                        .into_iter()
                        .filter(|path| path.is_dir() && !path.starts_with(tree.git_dir()))
                        .cloned(),
                );
            }
        }
        folders.iter().try_for_each(|folder| add_folders(&mut watcher, &tree, folder))?;
        if has_changed {
            let synced =
                checkout.level(|desk| Ok(desk.floor.calls.iter().any(|call| call.is_fresh(desk.now))));
            // One failure may be that of a git command of the person's, half done.
            is_behind = match synced {
                Err(fault) if is_behind => return Err(fault),
                synced => synced.unwrap_or(true),
            };
        }
    }
}

/// Sessions end by the clock alone.
fn rest(floor: &Floor) -> Duration {
    floor.rules.idle.min(LONGEST_REST)
}

fn catch_up(checkout: &Checkout) -> Result<()> {
    checkout.level(|desk| {
        let files = std::mem::take(&mut desk.floor.missed);
        desk.floor.watcher_note = (files > 0).then(|| {
            desk.entries.push(Entry::CaughtUp { files });
            let time = desk.now.format("%F %H:%M UTC");
            format!("it was down, and at {time} caught up on {}", text::count(files, "changed file"))
        });
        Ok(())
    })
}

fn is_watched(tree: &Tree, path: &Path) -> bool {
    if let Ok(name) = path.strip_prefix(tree.git_dir()) {
        // Git takes HEAD's lock whenever the branch moves.
        return ["HEAD", "HEAD.lock", "index"].iter().any(|watched| name == *watched);
    }
    let inside = path.strip_prefix(tree.root()).ok().and_then(Path::to_str);
    inside.is_none_or(|path| path.is_empty() || tree.is_work(path).unwrap_or(true))
}

/// Folder by folder, since a recursive watch would spend the system's few watches on build output.
fn add_folders(watcher: &mut impl Watcher, tree: &Tree, from: &Path) -> Result<()> {
    let is_wanted = |entry: &walkdir::DirEntry| {
        entry.file_type().is_dir() && entry.file_name() != ".git" && is_watched(tree, entry.path())
    };
    for folder in
        walkdir::WalkDir::new(from).follow_root_links(false).into_iter().filter_entry(is_wanted).flatten()
    {
        match watcher.watch(folder.path(), RecursiveMode::NonRecursive) {
            Err(error) if matches!(error.kind, notify::ErrorKind::MaxFilesWatch) => {
                return Err(unwatchable(error));
            }
            // The folder has gone again, or cannot be read.
            _ => {}
        }
    }
    Ok(())
}

fn unwatchable(error: notify::Error) -> Fault {
    Fault::new(Reason::IoFailed, error.to_string())
}
