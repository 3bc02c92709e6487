//! Takes an agent's events as they come: activity goes to the live output, and facts to the ledger.

use std::{fs::File, io::Write, path::PathBuf};

use chrono::Utc;

use crate::{
    engine::{Project, seats::Seat},
    model::{Activity, AgentPhase, Doing, Event, Fault, Result, Session, Thread, ThreadId, to_json},
    runtime::{self, Ending},
    store::Ledger,
};

/// A thread's live output: one [`Activity`] a line, as JSON. It is only ever appended to.
pub fn output_file(project: &Project, thread: &ThreadId) -> PathBuf {
    project.thread_dir(thread).join("output.jsonl")
}

pub struct Journal<'a> {
    ledger: &'a Ledger,
    thread: &'a ThreadId,
    account: Option<String>,
    output: File,
    /// How many messages of the inbox the agent has read.
    heard: usize,
    first_failure: Option<Fault>,
}

impl<'a> Journal<'a> {
    pub fn open(
        project: &Project,
        ledger: &'a Ledger,
        thread: &'a Thread,
        seat: &Seat,
        phase: AgentPhase,
        attempt: u32,
    ) -> Result<Self> {
        let output = File::options().create(true).append(true).open(output_file(project, &thread.id));
        let output = output.doing("open the live output")?;
        let mut journal = Self {
            ledger,
            thread: &thread.id,
            account: seat.dir.as_ref().map(|_| seat.account.clone()),
            output,
            heard: thread.inbox.len(),
            first_failure: None,
        };
        journal.show(&Activity::Phase { phase, attempt, at: Utc::now() })?;
        thread.replies.iter().chain(&thread.inbox).try_for_each(|said| journal.show_owner(said))?;
        Ok(journal)
    }

    /// A failure to record waits for [`Journal::close`], since it is no reason to cut the agent short.
    pub fn note(&mut self, event: runtime::Event) {
        let noted = match event {
            runtime::Event::Activity(activity) => self.show(&activity),
            runtime::Event::Session(session) => {
                self.record(Event::SessionSeen(Session { account: self.account.clone(), ..session }))
            }
            runtime::Event::Meter(_) => Ok(()),
            runtime::Event::Usage(usage) => self.record(Event::Used(usage)),
            runtime::Event::GrantUsed(request) => self.record(Event::GrantUsed(request)),
            runtime::Event::Delivered(position) => self.hear(position as usize),
        };
        self.first_failure = self.first_failure.take().or(noted.err());
    }

    pub fn remark(&mut self, text: impl Into<String>) {
        self.note(runtime::Event::Activity(Activity::Notice { text: text.into() }));
    }

    /// Returns the ending, and how many of the owner's messages the agent has read.
    pub fn close(mut self, outcome: Result<Ending>) -> Result<(Ending, usize)> {
        let remark = match &outcome {
            Err(fault) => Some(super::cause(fault)),
            Ok(Ending::SessionLost) => Some("The session is gone, so a new one starts.".into()),
            Ok(_) => None,
        };
        if let Some(text) = remark {
            self.remark(text);
        }
        let ending = outcome?;
        self.first_failure.map_or(Ok((ending, self.heard)), Err)
    }

    fn hear(&mut self, position: usize) -> Result<()> {
        self.heard = self.heard.max(position + 1);
        self.ledger.thread(self.thread)?.inbox.get(position).map_or(Ok(()), |said| self.show_owner(said))
    }

    fn record(&self, event: Event) -> Result<()> {
        self.ledger.append(self.thread, [event])
    }

    fn show_owner(&mut self, said: &str) -> Result<()> {
        self.show(&Activity::Owner { text: runtime::shown(said) })
    }

    fn show(&mut self, activity: &Activity) -> Result<()> {
        self.output.write_all((to_json(activity) + "\n").as_bytes()).doing("write the live output")
    }
}
