//! What a machine that has joined tells the others. `Report` is all of it.

use chrono::{TimeDelta, Utc};
use serde::{Deserialize, Serialize};

use super::{NAME_LIMIT, SEEN, SHARED, Station};
use crate::{
    model::{Commit, Fault, Phase, Result, State, Summary, Time, text},
    roadmap::PageId,
};

pub(super) const FOLDER: &str = "machines/";
/// A report that still holds is sent again after this long, so that its age shows the machine to be alive.
const HEARTBEAT: TimeDelta = TimeDelta::minutes(5);

#[derive(Serialize, Deserialize)]
struct Report {
    name: String,
    at: Time,
    threads: Vec<RemoteThread>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RemoteThread {
    pub name: String,
    pub phase: Phase,
    /// For its owner.
    pub waiting: bool,
    pub roadmap: Option<PageId>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Machine {
    pub id: String,
    pub name: String,
    /// The time of its report, by its own clock. None if the report cannot be read.
    pub at: Option<Time>,
    /// Its unfinished threads.
    pub threads: Vec<RemoteThread>,
}

impl RemoteThread {
    pub fn of(threads: &[Summary]) -> Vec<Self> {
        let told = |thread: &Summary| Self {
            name: thread.name.clone(),
            phase: thread.phase,
            waiting: matches!(thread.state, State::Waiting | State::Blocked),
            roadmap: thread.roadmap.as_ref().and_then(|item| item.parse().ok()),
        };
        threads.iter().filter(|thread| !thread.is_finished()).map(told).collect()
    }
}

impl Machine {
    /// `2 threads, 1 waiting, 3m ago`
    pub fn digest(&self, now: Time) -> String {
        let Some(at) = self.at else { return "its report cannot be read".into() };
        let waiting = match self.threads.iter().filter(|thread| thread.waiting).count() {
            0 => String::new(),
            waiting => format!(", {waiting} waiting"),
        };
        format!("{}{waiting}, {} ago", text::count(self.threads.len(), "thread"), text::span(now - at))
    }
}

impl Station<'_> {
    /// As last seen, this one included.
    pub(super) fn machines(&self) -> Result<Vec<Machine>> {
        let machine = |(id, tip): (String, Commit)| match self.read::<Report>(&tip) {
            Some(Report { name, at, mut threads }) => {
                threads.iter_mut().for_each(|thread| thread.name = text::line(&thread.name, 2 * NAME_LIMIT));
                Machine { id, name: text::line(&name, NAME_LIMIT), at: Some(at), threads }
            }
            None => Machine { name: text::line(&id, NAME_LIMIT), id, at: None, threads: Vec::new() },
        };
        Ok(self.seen(FOLDER)?.into_iter().map(machine).collect())
    }

    /// As last seen, by name.
    pub fn others(&self) -> Result<Vec<Machine>> {
        let (me, mut machines) = (self.id()?, self.machines()?);
        machines.retain(|machine| machine.id != me);
        machines.sort_by(|one, other| one.name.cmp(&other.name));
        Ok(machines)
    }

    /// Publishes the first report. If that fails, nothing has changed.
    pub fn join(&self, name: Option<&str>, threads: Vec<RemoteThread>) -> Result<()> {
        let name = name.map(str::trim);
        if name.is_some_and(|name| name.is_empty() || text::line(name, NAME_LIMIT) != name) {
            return Err(Fault::usage(format!(
                "a machine's name is one line of 1 to {NAME_LIMIT} characters"
            ))
            .next("ork network join --name laptop"));
        }
        let _turn = self.turn()?;
        let name = name.map_or_else(|| self.name(), |name| Ok(name.to_owned()))?;
        self.fetch_in_turn()?;
        if self.others()?.iter().any(|other| other.name == name) {
            return Err(Fault::usage(format!("another machine is called {name}"))
                .next(format!("choose another --name, or if that one is gone: ork network leave {name}")));
        }
        self.publish(name.clone(), threads)?;
        self.update(|record| (record.joined, record.name) = (true, Some(name)))
    }

    /// Stops publishing, even if the remote cannot be reached, and takes the last report back.
    pub fn leave(&self) -> Result<()> {
        let _turn = self.turn()?;
        self.update(|record| record.joined = false)?;
        self.fetch_in_turn()?;
        self.withdraw(&self.id()?)
    }

    /// Takes back the report of another machine, which is gone. If it is not, it reports again.
    pub fn forget(&self, name: &str) -> Result<()> {
        let _turn = self.turn()?;
        self.fetch_in_turn()?;
        let gone = self.others()?.into_iter().find(|other| other.name == name).ok_or_else(|| {
            Fault::usage(format!("no other machine is called {name}"))
                .next("see their names: ork network status")
        })?;
        self.withdraw(&gone.id)
    }

    /// Fetches the others' reports, and publishes this machine's if it has news.
    pub fn exchange(&self, threads: Vec<RemoteThread>) -> Result<()> {
        let _turn = self.turn()?;
        self.fetch_in_turn()?;
        let me = self.id()?;
        let is_current =
            |own: &Machine| own.threads == threads && own.at.is_some_and(|at| Utc::now() - at < HEARTBEAT);
        if !self.is_joined()?
            || self.machines()?.iter().any(|machine| machine.id == me && is_current(machine))
        {
            return Ok(());
        }
        self.publish(self.name()?, threads)
    }

    /// A report replaces the one before, on a ref that no other machine writes, so old ones are not kept.
    fn publish(&self, name: String, threads: Vec<RemoteThread>) -> Result<()> {
        let commit = self.write("Report", &Report { name, at: Utc::now(), threads }, None)?;
        let id = self.id()?;
        self.repo.push_ref(&self.require_remote()?, &format!("+{commit}:{SHARED}{FOLDER}{id}"))?;
        self.repo.set_ref(&format!("{SEEN}{FOLDER}{id}"), &commit)
    }

    fn withdraw(&self, id: &str) -> Result<()> {
        let seen = format!("{SEEN}{FOLDER}{id}");
        if self.repo.ref_tip(&seen)?.is_none() {
            return Ok(());
        }
        self.repo.push_ref(&self.require_remote()?, &format!(":{SHARED}{FOLDER}{id}"))?;
        self.repo.delete_ref(&seen)
    }
}
