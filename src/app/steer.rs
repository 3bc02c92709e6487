//! Commands that start, stop or talk to one thread.

use super::{App, Mark, NewThread, ShipOrder};
use crate::{
    engine::{ship, trees::Workspace},
    model::{request::REQUEST_BYTE_LIMIT, *},
};

impl App {
    /// Drives the thread to its end, with fresh attempts at whatever stopped it. So do its paused and blocked children.
    pub fn resume(&self, id: &ThreadId) -> Result<Mark> {
        let family = self.family_to_steer(id, |question| question.ask.has(&Effect::MoreRounds))?;
        let resume = |thread: &Thread| match thread.drive {
            Drive::Dropped => thread.require_open().map(|()| Vec::new()),
            Drive::Done => Ok(Vec::new()),
            _ => Ok(self.seen_commits(thread)?.into_iter().chain([Event::Driven(Until::End)]).collect()),
        };
        self.direct_family(id, &family, resume, |child| {
            matches!(child.state(), State::Paused | State::Blocked).then_some(Event::Driven(Until::End))
        })
    }

    /// Starts a pool if none runs, and changes no thread. Their steps run in this caller's environment.
    pub fn wake(&self, threads: &[ThreadId]) -> Result<()> {
        self.submit(threads, |_| Ok(())).map(drop)
    }

    pub fn pause(&self, id: &ThreadId) -> Result<Mark> {
        let pause = |thread: &Thread| match thread.drive {
            Drive::Dropped | Drive::Done => thread.require_open().map(|()| Vec::new()),
            Drive::Paused => Ok(Vec::new()),
            _ => Ok(vec![Event::Paused]),
        };
        self.direct_family(id, &[], pause, |child| {
            matches!(child.drive, Drive::On(_)).then_some(Event::Paused)
        })
    }

    /// Ends the thread, and its children that have not landed. Commits and uncommitted files stay recoverable.
    pub fn drop_thread(&self, id: &ThreadId) -> Result<Mark> {
        let end = |thread: &Thread| {
            let gave_up_landing =
                thread.landing.is_some() && thread.failure.is_some() && thread.running.is_none();
            if thread.drive != Drive::Dropped && !gave_up_landing {
                thread.require_open()?;
            }
            Ok(vec![Event::Dropped])
        };
        let family = self.family_to_steer(id, |_| false)?;
        self.direct_family(id, &family, end, |child| child.require_open().is_ok().then_some(Event::Dropped))
    }

    /// Brings back a dropped thread, or makes a deleted workspace anew from its branch.
    pub fn restore(&self, id: &ThreadId) -> Result<Mark> {
        let before = self.thread(id)?;
        let went_with_it = |child: &Thread| {
            before.drive == Drive::Dropped
                && child.drive == Drive::Dropped
                && !before.excused.contains(&child.id)
        };
        let restore = |thread: &Thread| {
            if thread.drive == Drive::Dropped {
                return Ok(vec![Event::Restored]);
            }
            thread.require_open()?;
            match (Workspace::open(&self.ctx, id), &thread.drive) {
                (Ok(_), _) => Err(thread.wrong_state("is not dropped, and its workspace is whole")),
                (_, Drive::On(until)) => {
                    Ok(vec![Event::Released { saved: None }, Event::Driven(until.clone())])
                }
                _ => Ok(vec![Event::Released { saved: None }, Event::Restored]),
            }
        };
        let family = self.family_to_steer(id, |_| false)?;
        self.direct_family(id, &family, restore, |child| went_with_it(child).then_some(Event::Restored))
    }

    pub fn archive(&self, id: &ThreadId, archived: bool) -> Result<()> {
        self.ledger.append(id, [Event::Archived(archived)])
    }

    /// Tells the agents of a thread and of its children something. Returns the thread that hears it, which is a new one if this has shipped.
    pub fn say(&self, id: &ThreadId, text: &str) -> Result<ThreadId> {
        check_message(text)?;
        let family = self.family_to_steer(id, Question::is_blocking)?;
        let mut too_late = false;
        let tell = |thread: &Thread| {
            too_late = thread.is_delivered() || thread.landing.is_some();
            let resume = matches!(thread.drive, Drive::Refused(_)).then_some(Event::Driven(Until::End));
            Ok(if too_late {
                Vec::new()
            } else {
                [Event::Said(text.to_owned())].into_iter().chain(resume).collect()
            })
        };
        self.direct_family(id, &family, tell, |child| {
            child.require_open().is_ok().then(|| Event::Said(text.to_owned()))
        })?;
        if too_late { self.follow_up(id, text) } else { Ok(id.clone()) }
    }

    pub(super) fn follow_up(&self, id: &ThreadId, text: &str) -> Result<ThreadId> {
        let parent = self.thread(id)?;
        let has_tag = request::mode_tag(text, &super::workflows::MODES).is_some();
        let on_its_branch =
            parent.landed.as_ref().is_some_and(|landed| landed.landing.mode == ShipMode::Branch);
        // A remark on a vision is one more task.
        let workflow = parent.workflow().spawned().next().unwrap_or(parent.workflow());
        let new = NewThread {
            request: text.to_owned(),
            mode: (!has_tag && !parent.is_merge()).then(|| workflow.name.clone()),
            runtime: parent.charter.runtime.clone(),
            to: Some(parent.target.clone()),
            from: on_its_branch.then(|| parent.head.to_string()),
            after: vec![id.clone()],
            parent: Some(id.clone()),
            shared: parent.charter.shared,
            run: true,
            ..NewThread::default()
        };
        Ok(self.start(new)?.id)
    }

    /// Runs one phase and stops.
    pub fn run_phase(&self, id: &ThreadId, phase: Phase, prompt: Option<&str>) -> Result<Mark> {
        prompt.map(check_message).transpose()?;
        self.family_to_steer(id, |question| prompt.is_some() && question.is_blocking())?;
        match phase {
            Phase::Ship => {
                return self.ship(&ShipOrder { threads: vec![id.clone()], ..ShipOrder::default() });
            }
            Phase::Master => return self.master(id, None, false),
            _ => {}
        }
        let thread = self.thread(id)?;
        let workflow = thread.workflow();
        let step = thread.step_for(phase).ok_or_else(|| {
            Fault::usage(format!("{} has no {phase}", workflow.tag()))
                .next(format!("see its phases: ork phase list {}", thread.name()))
        })?;
        if thread.has_built_since(&step) {
            let name = thread.name();
            return Err(thread
                .wrong_state(format!("has built on its {phase}, so that cannot run again"))
                .next(format!("say what to change: ork thread say {name} \"…\"")));
        }
        if phase != Phase::Check {
            self.probe(&self.ctx.manifest(&thread)?, workflow, &thread.charter.runtime, thread.squad())?;
        }
        self.direct(id, |thread| {
            require_no_agent(thread)?;
            let said = prompt.map(|text| Event::Said(text.to_owned()));
            let run = [Event::Jumped(step.clone()), Event::Driven(Until::Step(step))];
            Ok(self.seen_commits(thread)?.into_iter().chain(said).chain(run).collect())
        })
    }

    /// The thread and its descendants. An agent's shell is refused a command that would in effect answer one of
    /// their questions.
    fn family_to_steer(
        &self,
        id: &ThreadId,
        is_answered: impl Fn(&Question) -> bool,
    ) -> Result<Vec<ThreadId>> {
        let family = self.ledger.read(|tx| tx.family(id))?;
        if family.iter().flat_map(|thread| thread.unanswered()).any(is_answered) {
            self.key()?;
        }
        Ok(family.iter().map(|thread| thread.id.clone()).collect())
    }

    /// A person's new commits on the branch. While a step runs, it is for that step to record them.
    pub(super) fn seen_commits(&self, thread: &Thread) -> Result<Option<Event>> {
        if thread.running.is_some() || thread.require_open().is_err() {
            return Ok(None);
        }
        ship::head_moved(&self.ctx, thread)
    }
}

/// Refuses while an agent, or a workflow's command in its place, is at work. Its result would otherwise end
/// whichever step the cursor had been sent to.
pub(super) fn require_no_agent(thread: &Thread) -> Result<()> {
    thread.require_open()?;
    let name = thread.name();
    let message = match thread.running.as_ref().map(|running| &running.work) {
        Some(Work::Agent { phase, .. }) => format!("an agent is at work on the {phase} of {name}"),
        Some(Work::Run) => format!("a command of its workflow is at work on {name}"),
        _ => return Ok(()),
    };
    Err(Fault::new(Reason::LeaseBusy, message)
        .next(format!("wait for it (ork thread wait {name}), or stop it: ork thread pause {name}")))
}

pub(super) fn check_message(text: &str) -> Result<()> {
    match text.trim().len() {
        0 => Err(Fault::usage("the message is empty").next("put what you want to say in quotes")),
        1..=REQUEST_BYTE_LIMIT => Ok(()),
        _ => Err(Fault::usage("the message is over 256 KiB")
            .next("put it in a file in the workspace, and name that file")),
    }
}
