//! What one thread needs now. With `schedule`, this holds every rule of conduction.

use chrono::TimeDelta;

use super::*;

/// How many times a step is tried, and how many GO-FIX rounds run, before the owner is asked.
pub const ATTEMPTS: u32 = 3;
/// How many waits in a row a step gets before the owner is asked.
const WAITS: u32 = 12;

#[derive(Debug, Clone, PartialEq)]
pub enum Need {
    /// Nothing happens until a person acts.
    Rest,
    /// A step is running.
    Busy,
    /// The running step must end.
    Stop,
    /// The first pending ruling must have its signature checked.
    Authenticate,
    Record(Event),
    Ask(Box<Ask>),
    Wait {
        time: Time,
        reason: Reason,
    },
    Work(Work),
}

/// What a thread is after, before that is compared with the questions that it has open.
enum Want {
    /// It rests with exactly these questions open.
    Answers(Vec<Ask>),
    Other(Need),
}

fn record(event: Event) -> Want {
    Want::Other(Need::Record(event))
}

fn work(work: Work) -> Want {
    Want::Other(Need::Work(work))
}

fn agent(phase: AgentPhase, block: &str) -> Want {
    work(Work::Agent { phase, block: block.to_owned() })
}

fn ask(ask: Ask) -> Want {
    Want::Answers(vec![ask])
}

pub fn next(thread: &Thread, standing: &Standing, now: Time) -> Need {
    if !thread.pending.is_empty() {
        return Need::Authenticate;
    }
    if let Some(running) = &thread.running {
        let is_outdated = || thread.forge.look_again || !may_offer(thread, standing, now);
        let stops = must_stop(thread, &running.work) || (thread.is_on_offer() && is_outdated());
        return if stops { Need::Stop } else { Need::Busy };
    }
    if thread.verify_request.is_some() && thread.landing.is_none() {
        return Need::Work(Work::Verify { asked: thread.verify_request });
    }
    let (wanted, need) = match want(thread, standing, now) {
        Want::Answers(asks) => (asks, Need::Rest),
        Want::Other(need) => (Vec::new(), need),
    };
    if let Some(void) = thread.questions.iter().find(|open| !wanted.iter().any(|ask| open.ask.serves_as(ask)))
    {
        return Need::Record(Event::Withdrawn { serial: void.serial });
    }
    let unasked = wanted.into_iter().find(|ask| !thread.questions.iter().any(|open| open.ask.serves_as(ask)));
    unasked.map_or(need, |ask| Need::Ask(Box::new(ask)))
}

/// Whether the thread is cleared to land its head right now. The queue asks again just before it moves a branch.
pub fn may_land(thread: &Thread, standing: &Standing, now: Time) -> bool {
    thread.pending.is_empty()
        && matches!(want(thread, standing, now), Want::Other(Need::Work(Work::Land { .. })))
}

/// Whether the thread is cleared to publish its head on its own branch right now.
pub fn may_offer(thread: &Thread, standing: &Standing, now: Time) -> bool {
    thread.pending.is_empty() && matches!(want(thread, standing, now), Want::Other(Need::Work(Work::Offer)))
}

fn must_stop(thread: &Thread, work: &Work) -> bool {
    match work {
        Work::Agent { .. } | Work::Run | Work::Verify { asked: None } => {
            !matches!(thread.drive, Drive::On(_))
        }
        Work::Prepare | Work::Verify { .. } => thread.drive == Drive::Dropped,
        Work::Offer => thread.verify_request.is_some(),
        // A batch is shared, and leaves out by itself a thread that is no longer cleared.
        Work::Land { .. } | Work::Release | Work::Spawn | Work::Join => false,
    }
}

fn want(thread: &Thread, standing: &Standing, now: Time) -> Want {
    let at_rest =
        || Want::Answers(thread.record.score_requested.then(|| asks::score(thread)).into_iter().collect());
    if thread.is_finished() {
        let holds_workspace = thread.workspace.is_some() && thread.failure.is_none();
        return if holds_workspace { work(Work::Release) } else { at_rest() };
    }
    if let Some(failure) = &thread.failure {
        if thread.drive == Drive::Paused {
            return at_rest();
        }
        if let Some(want) = recovery(thread, failure, now) {
            return want;
        }
    }
    if let Some(landing) = &thread.landing {
        return work(Work::Land { mode: landing.mode });
    }
    if thread.workspace.is_none() && thread.landed.is_none() {
        return work(Work::Prepare);
    }
    if thread.step_done {
        let answered = thread.kind() == Kind::Answer && thread.cursor_phase() == Phase::Goal;
        return record(Event::Moved(if answered { thread.workflow().end() } else { thread.following() }));
    }
    match &thread.drive {
        Drive::On(Until::Step(last)) if thread.cursor.is_past(last) => record(Event::Paused),
        Drive::On(_) => agents_questions(thread, standing).unwrap_or_else(|| step(thread, standing)),
        _ => at_rest(),
    }
}

/// What a failure leads to, or nothing when the step may simply run again.
fn recovery(thread: &Thread, failure: &Failure, now: Time) -> Option<Want> {
    let Failure { fault, at, attempts } = failure;
    let pause = TimeDelta::seconds(30 << (attempts - 1).min(5));
    let time = match fault.reason.action() {
        Action::Retry | Action::Fix if *attempts < ATTEMPTS => return None,
        Action::Wait => Some(fault.until.unwrap_or(*at + pause)),
        Action::Rotate => fault.until.map(|until| until.max(*at + TimeDelta::seconds(1))),
        _ => None,
    };
    match time.filter(|_| *attempts < WAITS) {
        Some(time) => (now < time).then_some(Want::Other(Need::Wait { time, reason: fault.reason })),
        None => Some(ask(asks::failure(thread, fault))),
    }
}

fn agents_questions(thread: &Thread, standing: &Standing) -> Option<Want> {
    let unsettled = thread.extras.iter().filter(|extras| !standing.trust.contains_key(&extras.digest));
    let asks: Vec<_> = (unsettled.map(|extras| asks::consent(thread, extras)))
        .chain(thread.permission.iter().map(|request| asks::permission(thread, request)))
        .chain(thread.doubts.iter().map(|doubt| asks::doubt(thread, doubt)))
        .chain(thread.sharing.asks(thread))
        .collect();
    (!asks.is_empty()).then_some(Want::Answers(asks))
}

fn step(thread: &Thread, standing: &Standing) -> Want {
    let has_message = !thread.inbox.is_empty();
    let go_on = || record(Event::Moved(thread.following()));
    let is_named_by_owner = thread.drive == Drive::On(Until::Step(thread.cursor.clone()));
    if thread.node().is_some_and(|node| !thread.is_due(node)) && !is_named_by_owner {
        return go_on();
    }
    match thread.step() {
        Some(Step::Agent { phase, block, .. }) => agent(*phase, block),
        Some(Step::Approve { show }) => {
            let shown = thread.sibling_named(show).zip(thread.workflow().phase_named(show));
            match shown.zip(thread.results.get(show)) {
                Some(((path, _), _)) if has_message => record(Event::Moved(path)),
                Some(((_, phase), result)) => ask(asks::approval(thread, phase, result)),
                None => go_on(),
            }
        }
        Some(Step::Run { .. }) => match &thread.bounce {
            _ if thread.fix.is_some() => agent(AgentPhase::GoFix, thread.workflow().fix_block()),
            Some(fix) if has_message => record(Event::FixOrdered(fix.clone())),
            _ => work(Work::Run),
        },
        Some(Step::Ask { question }) => ask(asks::choice(thread, question)),
        Some(Step::Each { items, .. } | Step::Spawn { items, .. }) if thread.is_too_long(items) => {
            let message = format!("`{items}` is too long: a list has at most {ITEM_LIMIT} items and 16 KiB");
            let next = "drop the thread, make the command print fewer lines, and start anew";
            record(Event::Failed(Fault::new(Reason::StepFailed, message).next(next)))
        }
        Some(Step::Each { items, .. } | Step::Spawn { items, .. }) if thread.items(items).is_empty() => {
            go_on()
        }
        Some(Step::Each { .. }) => record(Event::Moved(thread.first_part())),
        Some(Step::Spawn { .. }) if thread.children.contains_key(&thread.cursor) => work(Work::Join),
        Some(Step::Spawn { .. }) => work(Work::Spawn),
        Some(Step::Check { .. } | Step::Ship { .. }) if needed_no_change(thread) => go_on(),
        Some(Step::Check { .. }) => checked(thread).err().unwrap_or_else(go_on),
        Some(Step::Ship { .. }) if thread.landed.is_some() => go_on(),
        Some(Step::Ship { approve }) => match checked(thread) {
            Ok(verification) => ship(thread, standing, verification, *approve),
            Err(want) => want,
        },
        // Only an answer gets here with a message unheard, and the message may change that answer.
        Some(Step::Master {}) | None if has_message && thread.kind() == Kind::Answer => {
            record(Event::Moved(StepPath::first()))
        }
        Some(Step::Master {}) | None => record(Event::Mastered { index: thread.record.index() }),
    }
}

/// An item of a list may need nothing done, and so may all of them. A plan's task is there to change something.
fn needed_no_change(thread: &Thread) -> bool {
    let is_untouched = match &thread.part {
        Some(part) => part.start == thread.head && thread.item().is_some_and(serde_json::Value::is_string),
        None => {
            let has = |wanted: fn(&Step) -> bool| thread.workflow().paths().any(|(_, step)| wanted(step));
            let works_by_item = has(|step| matches!(step, Step::Each { .. } | Step::Spawn { .. }))
                && !has(|step| matches!(step, Step::Agent { phase: AgentPhase::Goal | AgentPhase::Go, .. }));
            let is_as_driven = thread.drive == Drive::On(Until::End) && !thread.skipped_work;
            works_by_item && is_as_driven && thread.stat.files == 0 && thread.gathered.is_none()
        }
    };
    is_untouched && thread.inbox.is_empty() && thread.fix.is_none() && thread.bounce.is_none()
}

/// The head's verification once it and the review have passed, or else what the thread wants first.
fn checked(thread: &Thread) -> Result<&Verification, Want> {
    if thread.fix.is_some() {
        return Err(agent(AgentPhase::GoFix, thread.workflow().fix_block()));
    }
    let known = thread.bounce.clone().or_else(|| {
        let objections = standing_objections(thread, thread.verified()?);
        (!objections.is_empty()).then_some(Fix { objections, merge: None })
    });
    if !thread.inbox.is_empty() {
        return Err(record(Event::FixOrdered(known.unwrap_or_default())));
    }
    if let Some(fix) = known
        && let Some(refusal) = gate::refusal(thread, &fix.objections)
    {
        return Err(match thread.drive {
            Drive::On(Until::End) if thread.rounds < ATTEMPTS || !thread.counts_as_round(&fix) => {
                record(Event::FixOrdered(fix))
            }
            Drive::On(Until::End) => ask(asks::out_of_rounds(thread, &fix.objections, &refusal)),
            _ => record(Event::Refused(refusal)),
        });
    }
    let verification = thread.verified().ok_or_else(|| work(Work::Verify { asked: None }))?;
    match review_block(thread) {
        Some(block) if thread.review_threshold.is_none() => Err(agent(AgentPhase::Check, block)),
        _ => Ok(verification),
    }
}

/// The block that must review the head, unless the owner has stood in for the review.
fn review_block(thread: &Thread) -> Option<&str> {
    fn reviewer(step: &Step) -> Option<&str> {
        match step {
            Step::Check { block, review: true } => Some(block),
            _ => None,
        }
    }
    let block = match thread.step()? {
        check @ Step::Check { .. } => reviewer(check),
        _ => thread
            .workflow()
            .nodes()
            .rev()
            .filter(|node| thread.is_due(node))
            .find_map(|node| reviewer(&node.step)),
    };
    // Gathered work has had its reviews, but a command that an agent chose for a criterion has not.
    let is_reviewed = thread.only_gathers() && thread.claims.iter().all(|claim| claim.frozen);
    block.filter(|_| !thread.leave.authorized && !thread.leave.review_overruled && !is_reviewed)
}

fn standing_objections(thread: &Thread, verification: &Verification) -> Vec<Objection> {
    let mut objections = gate::objections(thread, verification);
    if let (Some(_), Some(threshold)) = (review_block(thread), thread.review_threshold) {
        objections.extend(gate::rejections(thread, threshold));
    }
    objections
}

fn ship(thread: &Thread, standing: &Standing, verification: &Verification, approve: bool) -> Want {
    let concerns = gate::open_concerns(thread, verification, standing);
    let is_approved = thread.leave.approved || thread.leave.authorized || !(approve || thread.owes_approval);
    let may_go = |mode: &ShipMode| !mode.publishes_unpushed() || thread.may_publish(&thread.route.unpushed);
    let mode = thread.ship_mode(standing);
    match mode.filter(may_go) {
        Some(mode) if is_approved && concerns.is_empty() => work(thread.shipping(mode, standing)),
        _ => ask(asks::ship(thread, verification, &concerns, mode)),
    }
}
