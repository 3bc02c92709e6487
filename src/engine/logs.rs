//! The files beside the ledger: prompts, streams and the output of commands. Events name them, and outlast them.

use std::{
    collections::HashSet,
    fs::{self, DirEntry, File},
    io::{self, Write},
    path::{Path, PathBuf},
};

use chrono::TimeDelta;

use super::{Project, agent};
use crate::{
    model::{Activity, Doing, Result, State, Thread, ThreadId, Time, text, to_json},
    store::{self, Ledger, Scope},
};

/// How long a log is kept once nothing needs it.
const KEPT: TimeDelta = TimeDelta::days(30);

/// Says in a thread's live output what ork is doing while no agent speaks.
pub fn notice(project: &Project, thread: &ThreadId, words: &str) -> Result<()> {
    store::private_dir(&project.thread_dir(thread))?;
    let line = to_json(&Activity::Notice { text: text::line(words, 300) }) + "\n";
    let output = File::options().create(true).append(true).open(agent::output_file(project, thread));
    output.and_then(|mut output| output.write_all(line.as_bytes())).doing("write the live output")
}

/// Removes the logs of threads that ended long ago, and old runs of claims and checks. Returns the bytes freed.
/// A dropped thread keeps its attachments, since it can be restored.
pub fn prune(project: &Project, ledger: &Ledger, now: Time) -> Result<u64> {
    let (threads, live) = ledger.read(|tx| Ok((tx.summaries(Scope::All)?, tx.live_threads()?)))?;
    let needed: HashSet<_> = live.iter().flat_map(|thread| logs_named_by(thread)).collect();
    let is_old = |time: Time| now - time > KEPT;
    let remove = || {
        let mut bytes = 0;
        for thread in threads.iter().filter(|thread| is_old(thread.updated_at)) {
            let folder = project.thread_dir(&thread.id);
            match thread.state {
                _ if thread.worktree.is_some() || !folder.exists() => {}
                State::Done => {
                    let files = walkdir::WalkDir::new(&folder).into_iter().flatten();
                    bytes +=
                        files.filter_map(|file| file.metadata().ok()).map(|file| file.len()).sum::<u64>();
                    fs::remove_dir_all(folder)?;
                }
                State::Dropped => bytes += remove_files(&folder, |_| true)?,
                _ => {}
            }
        }
        let runs = project.state.join("runs");
        let is_spent = |file: &DirEntry| {
            let written = file.metadata().and_then(|file| file.modified());
            written.is_ok_and(|time| is_old(time.into())) && !needed.contains(&file.path())
        };
        io::Result::Ok(bytes + if runs.exists() { remove_files(&runs, is_spent)? } else { 0 })
    };
    remove().doing("remove old logs")
}

/// The logs that an agent or the owner may yet be pointed to.
fn logs_named_by(thread: &Thread) -> impl Iterator<Item = &PathBuf> {
    let judged = thread.verification.iter().flat_map(|verification| {
        let claims = verification.claims.iter().map(|result| &result.evidence.log);
        claims.chain(verification.checks.iter().map(|result| &result.evidence.log))
    });
    let objections = thread.fix.iter().chain(&thread.bounce).flat_map(|fix| &fix.objections);
    judged.chain(objections.map(|objection| &objection.log)).flatten()
}

/// Removes chosen files of a folder, and none of the folders in it.
fn remove_files(folder: &Path, is_chosen: impl Fn(&DirEntry) -> bool) -> io::Result<u64> {
    let mut bytes = 0;
    for entry in fs::read_dir(folder)?.flatten().filter(is_chosen) {
        if let Some(file) = entry.metadata().ok().filter(|file| file.is_file()) {
            fs::remove_file(entry.path())?;
            bytes += file.len();
        }
    }
    Ok(bytes)
}
