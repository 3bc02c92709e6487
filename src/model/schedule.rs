//! Hands out slots, turns and batches among a project's threads.

use super::*;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Limits {
    /// Agents at once.
    pub parallel: usize,
    /// Verifications at once.
    pub heavy: usize,
}

/// Workspaces that are made or released at once. More would only fight over the disk.
const CHORES: usize = 4;

pub struct ProjectView<'a> {
    /// The threads that may need something, oldest first, and those that they wait for.
    pub threads: &'a [&'a Thread],
    pub standing: &'a Standing,
    /// Asked only when an agent or a check could start, since the answer has to be read from git.
    pub limits: &'a dyn Fn() -> Limits,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Job {
    pub work: Work,
    /// One thread, or a whole batch for `Work::Land`.
    pub threads: Vec<ThreadId>,
}

/// What the pool does now. While there is anything to record or authenticate, nothing starts, so a batch is whole.
#[derive(Debug, Default, PartialEq)]
pub struct Agenda {
    pub record: Vec<(ThreadId, Event)>,
    pub authenticate: Vec<ThreadId>,
    pub stop: Vec<ThreadId>,
    pub start: Vec<Job>,
    pub wake_at: Option<Time>,
}

pub fn schedule(project: &ProjectView, now: Time) -> Agenda {
    let mut agenda = Agenda::default();
    let mut ready = Vec::new();
    for &thread in project.threads {
        let id = thread.id.clone();
        let mut hold = None;
        match next(thread, project.standing, now) {
            Need::Rest | Need::Busy => {}
            Need::Stop => agenda.stop.push(id.clone()),
            Need::Authenticate => {
                agenda.authenticate.push(id);
                continue;
            }
            Need::Record(event) => agenda.record.push((id.clone(), event)),
            Need::Ask(ask) => {
                let code = ask.code(&id, &codes_in_use(project, &agenda));
                agenda.record.push((id.clone(), Event::Asked { code, ask }));
            }
            Need::Wait { time, reason } => {
                agenda.wake_at = Some(agenda.wake_at.map_or(time, |earlier| earlier.min(time)));
                hold = Some(Hold::Until { time, reason });
            }
            Need::Work(work) => match ahead_of(thread, &work, project.threads) {
                Some(other) if other.drive == Drive::Dropped => {
                    agenda.record.extend(orphaned(other).map(|event| (id.clone(), event)))
                }
                Some(other) => hold = Some(Hold::Behind { thread: other.name().to_owned() }),
                None => ready.push((thread, work)),
            },
        }
        if hold != thread.hold {
            agenda.record.push((id, Event::Held(hold)));
        }
    }
    if agenda.record.is_empty() && agenda.authenticate.is_empty() {
        agenda.start = jobs(project, ready);
    }
    agenda
}

fn codes_in_use<'a>(project: &ProjectView<'a>, agenda: &'a Agenda) -> Vec<&'a Code> {
    let open = project.threads.iter().flat_map(|thread| &thread.questions).map(|question| &question.code);
    let new = agenda.record.iter().filter_map(|(_, event)| match event {
        Event::Asked { code, .. } => Some(code),
        _ => None,
    });
    open.chain(new).collect()
}

fn orphaned(dropped: &Thread) -> [Event; 2] {
    let name = dropped.name();
    let fault = Fault::new(
        Reason::ThreadState,
        format!("it waits for {name}, which was dropped; another try goes on without it"),
    );
    let fault = fault.next(format!("decide whether it is needed: ork thread restore {name}"));
    [Event::Orphaned(dropped.id.clone()), Event::Failed(fault)]
}

/// A thread that must land before this work starts.
fn ahead_of<'a>(thread: &Thread, work: &Work, all: &[&'a Thread]) -> Option<&'a Thread> {
    let takes_turns = match work {
        // A plan may have a hundred tasks, so each gets its workspace, and its start, when its turn has come.
        Work::Prepare if thread.integrates() && matches!(thread.drive, Drive::On(_)) => false,
        Work::Prepare | Work::Release | Work::Verify { asked: Some(_) } => return None,
        Work::Spawn | Work::Join => false,
        Work::Offer => true,
        Work::Land { .. } if thread.landing.is_some() => return None,
        Work::Agent { phase, .. } => phase.access() != Access::Read,
        Work::Run | Work::Verify { .. } | Work::Land { .. } => true,
    };
    let reserved_first = |other: &Thread| match (&thread.reservation, &other.reservation) {
        (Some(ours), Some(theirs)) => theirs.seq < ours.seq && !theirs.patterns.is_disjoint(&ours.patterns),
        _ => false,
    };
    // A thread that waits for another holds no turn, or the two could wait for each other.
    let has_turn = |other: &Thread| reserved_first(other) && !all.iter().any(|third| other.waits_for(third));
    let is_ahead = |other: &&Thread| thread.waits_for(other) || (takes_turns && has_turn(other));
    // A dropped one comes first, so that the owner is asked at once.
    all.iter()
        .copied()
        .filter(|other| !other.is_delivered())
        .filter(is_ahead)
        .min_by_key(|other| other.drive != Drive::Dropped)
}

#[derive(PartialEq)]
enum Slot<'a> {
    Agent,
    Heavy,
    Chore,
    /// It mostly sleeps, so there is no limit.
    Forge,
    /// The merge queue of one target branch.
    Queue(&'a str),
}

fn slot<'a>(thread: &'a Thread, work: &Work) -> Slot<'a> {
    match work {
        Work::Agent { .. } => Slot::Agent,
        Work::Verify { .. } | Work::Run => Slot::Heavy,
        Work::Prepare | Work::Release | Work::Spawn | Work::Join => Slot::Chore,
        Work::Offer => Slot::Forge,
        Work::Land { .. } => Slot::Queue(&thread.target),
    }
}

/// The squad, if this work takes one of its coders.
fn coding_squad<'a>(thread: &'a Thread, work: &Work) -> Option<&'a Squad> {
    thread.squad().filter(|_| matches!(work, Work::Agent { phase, .. } if phase.access() == Access::Write))
}

fn jobs(project: &ProjectView, mut ready: Vec<(&Thread, Work)>) -> Vec<Job> {
    // An unsettled landing goes first, and then whoever waits at a prompt for `ork verify`.
    ready.sort_by_key(|(thread, _)| (thread.landing.is_none(), thread.verify_request.is_none()));
    let running =
        project.threads.iter().filter_map(|thread| Some(slot(thread, &thread.running.as_ref()?.work)));
    let mut taken: Vec<_> = running.collect();
    let at_work =
        project.threads.iter().filter_map(|thread| coding_squad(thread, &thread.running.as_ref()?.work));
    let mut coding: Vec<_> = at_work.collect();
    let mut jobs = Vec::new();
    for (thread, work) in &ready {
        let wanted = slot(thread, work);
        let limit = match wanted {
            Slot::Agent => (project.limits)().parallel,
            Slot::Heavy => (project.limits)().heavy,
            Slot::Chore => CHORES,
            Slot::Forge => usize::MAX,
            Slot::Queue(_) => 1,
        };
        let squad = coding_squad(thread, work);
        let is_full = |squad: &Squad| {
            squad
                .coders
                .is_some_and(|most| coding.iter().filter(|other| other.name == squad.name).count() >= most)
        };
        if taken.iter().filter(|other| **other == wanted).count() >= limit || squad.is_some_and(is_full) {
            continue;
        }
        coding.extend(squad);
        let tip = |thread: &Thread| thread.landing.as_ref().map(|landing| landing.tip.clone());
        let goes_with = |other: &Thread, its_work: &Work| match wanted {
            Slot::Queue(target) => other.target == target && its_work == work && tip(other) == tip(thread),
            _ => other.id == thread.id,
        };
        let threads = ready.iter().filter(|(other, its_work)| goes_with(other, its_work));
        jobs.push(Job { work: work.clone(), threads: threads.map(|(other, _)| other.id.clone()).collect() });
        taken.push(wanted);
    }
    jobs
}
