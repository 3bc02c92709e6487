//! The background process that carries a joined machine's reports, so that no command or step waits for the remote.
//!
//! It lives as long as the pool does, or for one exchange. A command appends and then starts one; an ending
//! courier unlocks and then looks once more. So no change falls between two of them.

use std::{
    fs::File,
    sync::mpsc,
    time::{Duration, Instant},
};

use crate::{
    app::{App, Scope},
    engine::pool::Link,
    model::{Doing, Result, State},
    process,
};

/// The hidden subcommand of `ork network` that a courier runs as.
pub const COMMAND: &str = "__courier";
/// How often the others' reports are fetched, while anything runs or looks.
pub(super) const REFRESH: Duration = Duration::from_secs(60);
/// The least time between two reports.
const PAUSE: Duration = Duration::from_secs(1);

impl App {
    /// On a machine that has joined, makes sure that a courier runs. Threads do not depend on it, so a
    /// failure is only logged.
    pub(in crate::app) fn wake_courier(&self) {
        let wake = || {
            if self.station().is_joined()? && self.courier_lock()?.is_some() {
                let mut command = process::command(self.exe(), self.env());
                command.args(["network", COMMAND]).current_dir(self.root()).env_remove("FAILPOINTS");
                process::spawn_detached(&mut command, &self.ctx.project.state.join("courier.log"))?;
            }
            Ok(())
        };
        wake().unwrap_or_else(|fault: crate::model::Fault| tracing::warn!("{fault}"));
    }

    fn courier_lock(&self) -> Result<Option<File>> {
        let lock = File::create(self.ctx.project.state.join("courier.lock")).doing("open courier.lock")?;
        Ok(lock.try_lock().is_ok().then_some(lock))
    }

    /// Runs this process as the courier, unless there is one.
    pub fn serve_courier(&self) -> Result<()> {
        let (wake, woken) = mpsc::channel();
        let _watcher = self.bell().watch(&[], move || wake.send(()).unwrap_or_default())?;
        let (station, mut sent, mut sent_at) = (self.station(), None, Instant::now());
        let mut lock = self.courier_lock()?;
        while lock.is_some() && station.is_joined()? {
            woken.try_iter().for_each(drop);
            let report = self.report()?;
            if sent.as_ref() != Some(&report) || sent_at.elapsed() >= REFRESH {
                station.exchange(report.clone()).unwrap_or_else(|fault| tracing::warn!("{fault}"));
                (sent, sent_at) = (Some(report), Instant::now());
                self.bell().ring();
            }
            std::thread::sleep(PAUSE);
            let moves = |state| matches!(state, State::Running | State::Queued | State::Held);
            let is_needed = || {
                Ok::<_, crate::model::Fault>(Link::is_up(&self.ctx.project) || sent != Some(self.report()?))
            };
            if !is_needed()? {
                drop(lock);
                lock = if is_needed()? { self.courier_lock()? } else { None };
            } else if self.threads(Scope::Live)?.iter().any(|thread| moves(thread.state)) {
                let _ = woken.recv_timeout(REFRESH.saturating_sub(sent_at.elapsed()));
            }
        }
        Ok(())
    }
}
