//! Applies events to a thread. It only records: what follows from them is for `next` to say.

use super::*;

impl Thread {
    pub fn open(id: ThreadId, charter: Charter, at: Time) -> Self {
        let (gathered, claims, accepted) = match &charter.origin {
            Origin::Merge { claims, accepted } => {
                (Some(charter.start.clone()), claims.clone(), accepted.clone())
            }
            _ => Default::default(),
        };
        Self {
            id,
            opened_at: at,
            updated_at: at,
            archived: false,
            drive: Drive::New,
            conducted: false,
            cursor: StepPath::first(),
            step_done: false,
            running: None,
            hold: None,
            failure: None,
            verify_request: None,
            after: charter.after.clone(),
            orphaned_by: None,
            excused: Default::default(),
            results: Default::default(),
            cut_outputs: Default::default(),
            part: None,
            children: Default::default(),
            gathered,
            reservation: None,
            target: charter.target.clone(),
            workspace: None,
            saved: charter.changes.clone(),
            head: charter.start.clone(),
            stat: DiffStat::default(),
            sharing: Sharing::default(),
            goal: None,
            plan: None,
            summaries: Vec::new(),
            claims,
            deferred: Vec::new(),
            earlier_proofs: Default::default(),
            tried: Vec::new(),
            lessons: Vec::new(),
            decisions: Vec::new(),
            session: charter.session.clone(),
            review_session: None,
            inbox: Vec::new(),
            replies: Vec::new(),
            told: Vec::new(),
            doubts: Vec::new(),
            permission: None,
            grants: Vec::new(),
            extras: None,
            verification: None,
            unverified: false,
            baseline: Vec::new(),
            findings: Vec::new(),
            panel: Vec::new(),
            review_threshold: None,
            bounce: None,
            fix: None,
            rounds: 0,
            last_merge: None,
            questions: Vec::new(),
            questions_asked: 0,
            outcomes: Default::default(),
            pending: Vec::new(),
            honoured: Vec::new(),
            leave: Leave::default(),
            owes_approval: false,
            skipped_work: false,
            accepted,
            standing: Standing::default(),
            route: Route::default(),
            forge: Forge::default(),
            landing: None,
            landed: None,
            record: Record::default(),
            charter,
        }
    }

    pub fn apply(&mut self, seq: i64, at: Time, event: &Event) {
        if !matches!(event, Event::Archived(_) | Event::Reverted(_)) {
            self.updated_at = at;
        }
        self.count(event);
        self.forge.follow(event);
        match event {
            Event::Opened(_) => {}
            Event::Driven(until) => {
                self.conducted |= *until == Until::End;
                self.drive = Drive::On(until.clone());
                if self.rounds >= ATTEMPTS {
                    self.rounds = 0;
                }
                self.retry();
            }
            Event::Jumped(to) => self.jump(to),
            Event::Retargeted(target) => {
                self.target = target.clone();
                self.leave = Leave::default();
                self.unverified = true;
            }
            Event::Sequenced { after, waits } => {
                self.after.retain(|other| other != after);
                self.after.extend(waits.then(|| after.clone()));
            }
            Event::Paused => self.drive = Drive::Paused,
            Event::Dropped => self.drop_thread(),
            Event::Restored => (self.drive, self.failure) = (Drive::Paused, None),
            Event::Archived(archived) => self.archived = *archived,
            Event::Said(text) => self.tell(text.clone()),
            Event::ClaimAdded(claim) => self.claims.push(claim.clone()),
            Event::Decided(decision) => self.decide(decision, at),
            Event::VerifyRequested(scope) => self.verify_request = Some(*scope),
            Event::ScoreRequested => self.record.score_requested = true,
            Event::Ruled(signed) => self.pending.push((**signed).clone()),

            Event::Honoured { nonce } => {
                if let Some(signed) = self.take_pending(nonce) {
                    self.obey(&signed.ruling, at);
                    self.honoured.push(signed);
                }
            }
            Event::Dishonoured { nonce, .. } => drop(self.take_pending(nonce)),
            Event::Asked { code, ask } => {
                self.questions_asked += 1;
                self.questions.push(Question {
                    code: code.clone(),
                    thread: self.id.clone(),
                    thread_name: self.charter.name.clone(),
                    serial: self.questions_asked,
                    since: at,
                    ask: (**ask).clone(),
                });
            }
            Event::Withdrawn { serial } => drop(self.close_question(*serial, at)),
            Event::Moved(to) => self.move_to(to),
            Event::FixOrdered(fix) => self.order_fix(fix),
            Event::Refused(fault) => {
                self.record.count_failure(fault.reason);
                self.drive = Drive::Refused(fault.clone());
            }
            Event::Held(hold) => self.hold = hold.clone(),
            Event::Orphaned(dropped) => self.orphaned_by = Some(dropped.clone()),
            Event::Mastered { .. } => self.drive = Drive::Done,
            Event::Began(work) => {
                if matches!(work, Work::Verify { asked: Some(_) }) {
                    self.verify_request = None;
                }
                self.hold = None;
                self.running = Some(Running { work: work.clone(), since: at });
            }
            Event::Ended => {
                if let Some(Running { work, since }) = self.running.take()
                    && let Some(phase) = work.phase()
                {
                    *self.record.millis.entry(phase).or_default() += (at - since).num_milliseconds();
                }
            }

            Event::Failed(fault) => self.fail(fault, at),
            Event::Prepared { path } => {
                (self.workspace, self.saved, self.failure) = (Some(path.clone()), None, None)
            }
            Event::Released { saved } => (self.workspace, self.saved) = (None, saved.clone()),
            Event::Committed { commit, stat } => self.move_head(commit, *stat),
            Event::Reserved(patterns) => {
                let reservation =
                    self.reservation.get_or_insert(Reservation { patterns: Default::default(), seq });
                reservation.patterns.extend(patterns.iter().cloned());
            }
            Event::Unclaimed(changes) => self.sharing.unclaimed = changes.clone(),
            Event::ConsentNeeded(extras) => self.extras = Some(extras.clone()),
            Event::Prompted { phase, .. } => *self.record.prompts.entry(*phase).or_default() += 1,
            Event::SessionSeen(session) => *self.running_session() = Some(session.clone()),
            Event::SessionLost | Event::Rotated { .. } => *self.running_session() = None,
            Event::Used(usage) => self.record.add_usage(usage),
            Event::Heard(count) => {
                self.told.append(&mut self.replies);
                self.told.extend(self.inbox.drain(..self.inbox.len().min(*count)));
            }
            Event::GrantUsed(request) => {
                self.grants.retain(|grant| grant.scope != GrantScope::Once || grant.request != *request);
            }
            Event::PermissionNeeded(request) => {
                (self.permission, self.failure) = (Some(request.clone()), None)
            }
            Event::Reported { phase, report } => self.take_report(*phase, report, at),
            Event::Reviewed { commit, threshold } => {
                self.review_threshold = (*commit == self.head && self.panel.is_empty()).then_some(*threshold);
            }
            Event::Ran(printout) => self.take_printout(printout),
            Event::Spawned(children) => {
                self.after.extend(children.iter().cloned());
                self.children.insert(self.cursor.clone(), children.clone());
                // Its plan's paths are the children's to touch, and they must not wait for it.
                (self.reservation, self.failure) = (None, None);
            }
            Event::Joined(commit) => {
                self.gathered = Some(commit.clone()).filter(|commit| *commit == self.head);
                self.finish_step(Default::default());
            }
            Event::Verified(verification) => {
                if !self.is_running_for_owner() {
                    self.failure = None;
                }
                self.stat = verification.stat;
                self.unverified = false;
                self.verification = Some((**verification).clone());
                self.outdate_claims(verification, at);
            }
            Event::Baselined(checks) => self.baseline = checks.clone(),
            Event::Routed(route) => self.route = route.clone(),
            Event::Bounced(fix) => {
                self.record.blocked_ships += u32::from(self.is_being_landed());
                (self.bounce, self.failure) = (Some(fix.clone()), None);
            }
            Event::LandingIntended(landing) => self.landing = Some(landing.clone()),
            Event::LandingAbandoned => self.landing = None,
            Event::Landed { landing, note } => {
                self.landed = Some(Landed { landing: landing.clone(), note: note.clone(), at });
                (self.landing, self.failure, self.step_done) = (None, None, true);
            }
            Event::Forge(event) => self.apply_forge(event),
            Event::Reverted(commit) => self.record.reverted_by = Some(commit.clone()),
        }
    }

    pub fn is_being_landed(&self) -> bool {
        matches!(self.running, Some(Running { work: Work::Land { .. }, .. }))
    }

    /// The running step is the owner's own `ork verify`, whose failure is no failure of the thread.
    pub fn is_running_for_owner(&self) -> bool {
        matches!(self.running, Some(Running { work: Work::Verify { asked: Some(_) }, .. }))
    }

    fn running_session(&mut self) -> &mut Option<Session> {
        match self.running {
            Some(Running { work: Work::Agent { phase: AgentPhase::Check, .. }, .. }) => {
                &mut self.review_session
            }
            _ => &mut self.session,
        }
    }

    fn take_pending(&mut self, nonce: &str) -> Option<Signed> {
        let index = self.pending.iter().position(|signed| signed.nonce == nonce)?;
        Some(self.pending.remove(index))
    }

    pub(super) fn close_question(&mut self, serial: u32, at: Time) -> Option<Question> {
        let index = self.questions.iter().position(|question| question.serial == serial)?;
        let question = self.questions.remove(index);
        if question.is_blocking() && self.questions.is_empty() {
            self.record.millis_waiting_for_owner += (at - question.since).num_milliseconds();
        }
        Some(question)
    }

    pub(super) fn retry(&mut self) {
        self.failure = None;
        self.excused.extend(self.orphaned_by.take());
    }

    pub(super) fn drop_thread(&mut self) {
        (self.drive, self.landing, self.failure, self.reservation) = (Drive::Dropped, None, None, None);
    }

    /// A message makes the agent's own questions moot, and gives a stopped thread a new try.
    pub(super) fn tell(&mut self, text: String) {
        self.inbox.push(text);
        self.doubts.clear();
        self.permission = None;
        if let Some(Failure { fault, .. }) =
            self.failure.as_ref().filter(|_| matches!(self.step(), Some(Step::Run { .. })))
        {
            let output = fault.detail.clone().unwrap_or_default();
            let objections = vec![Objection { output, ..Objection::new(fault.reason, &fault.message) }];
            self.bounce = Some(Fix { objections, merge: None });
        }
        if self.hold.is_none() {
            self.retry();
        }
    }

    pub(super) fn decide(&mut self, decision: &Decision, at: Time) {
        if !self.decisions.iter().any(|made| made.decision.what == decision.what) {
            self.decisions.push(MadeDecision { decision: decision.clone(), at, overturned: None });
        }
    }

    fn order_fix(&mut self, fix: &Fix) {
        self.record.fixes += 1;
        self.rounds += u32::from(self.counts_as_round(fix));
        for reason in
            fix.objections.iter().map(|objection| objection.reason).collect::<std::collections::BTreeSet<_>>()
        {
            self.record.count_failure(reason);
        }
        self.last_merge = fix.merge.clone().or(self.last_merge.take());
        (self.fix, self.bounce, self.review_session) = (Some(fix.clone()), None, None);
    }

    /// The owner's rounds are free, and so is catching up with a target that has moved on.
    pub(super) fn counts_as_round(&self, fix: &Fix) -> bool {
        self.inbox.is_empty() && (fix.merge.is_none() || fix.merge == self.last_merge)
    }

    fn fail(&mut self, fault: &Fault, at: Time) {
        if self.is_running_for_owner() {
            return;
        }
        self.record.count_failure(fault.reason);
        match fault.reason {
            Reason::WorkspaceMissing => self.workspace = None,
            Reason::RuntimeContextFull => *self.running_session() = None,
            _ => {}
        }
        let attempts = self.failure.as_ref().map_or(0, |failure| failure.attempts) + 1;
        self.record.blocked_ships += u32::from(attempts == 1 && self.is_being_landed());
        self.failure = Some(Failure { fault: fault.clone(), at, attempts });
    }

    fn move_head(&mut self, commit: &Commit, stat: DiffStat) {
        self.stat = stat;
        if *commit != self.head {
            self.head = commit.clone();
            self.leave = Leave::default();
            (self.review_threshold, self.review_session, self.bounce) = (None, None, None);
            self.panel.clear();
        }
    }

    fn take_report(&mut self, phase: AgentPhase, report: &Report, at: Time) {
        self.failure = None;
        self.lessons.extend(report.lessons.iter().cloned());
        report.decisions.iter().for_each(|decision| self.decide(decision, at));
        if !report.questions.is_empty() {
            self.doubts = report.questions.clone();
            return;
        }
        match phase {
            AgentPhase::Goal => self.freeze_goal(report),
            AgentPhase::Plan if report.tasks.is_empty() => {}
            AgentPhase::Plan => self.plan = Some(report.clone()),
            AgentPhase::Go | AgentPhase::GoFix => {
                let before = self.claims.clone();
                self.take_claims(&report.claims);
                // The same work gets no second review: asking until a reviewer agrees would prove nothing.
                if self.claims != before {
                    (self.review_threshold, self.panel) = (None, Vec::new());
                }
                self.summaries.push(report.summary.clone());
                (self.fix, self.unverified) = (None, true);
            }
            AgentPhase::Check => self.take_review(&report.findings),
        }
        if self.brief(phase).is_some() {
            self.finish_step(report.fields(phase));
        }
    }
}

impl Work {
    /// The phase whose time it counts toward.
    pub fn phase(&self) -> Option<Phase> {
        match self {
            Work::Agent { phase, .. } => Some(phase.phase()),
            Work::Verify { .. } => Some(Phase::Check),
            Work::Land { .. } => Some(Phase::Ship),
            Work::Run | Work::Spawn | Work::Join => Some(Phase::Go),
            Work::Offer | Work::Prepare | Work::Release => None,
        }
    }
}
