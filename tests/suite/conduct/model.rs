//! A seeded property test of the pure model, against a world that fails, lies, restarts and changes its mind.
//!
//! The simulation keeps its own account of what really ran and what the owner really said, and checks each landing
//! against that account and not against the thread.

use std::collections::HashSet;

use chrono::TimeDelta;
use ork::{engine::workflows, model::*};
use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed, TestRunner},
};
use strum::IntoEnumIterator;

const LIMITS: Limits = Limits { parallel: 2, heavy: 1 };
const GENUINE: &str = "the owner's";

struct Simulation {
    threads: Vec<Thread>,
    standing: Standing,
    jobs: Vec<Job>,
    now: Time,
    seq: i64,
    dice: std::iter::Cycle<std::vec::IntoIter<u8>>,
    /// Commits on which every claim passed when ork ran it.
    passed: HashSet<Commit>,
    /// Those of them on which a claim also failed without the change.
    proven: HashSet<Commit>,
    reviewed: HashSet<Commit>,
    /// Commits that remove a test.
    concerning: HashSet<Commit>,
    /// What the owner's key really signed, and for which commit.
    said: Vec<(Commit, &'static str)>,
    landings: usize,
}

impl Simulation {
    fn new(modes: &[usize], dice: Vec<u8>) -> Self {
        let now = Time::UNIX_EPOCH;
        let open = |(index, mode): (usize, &usize)| {
            let name = format!("thread-{index}");
            let charter = Charter {
                shared: false,
                name: name.clone(),
                title: name.clone(),
                request: name.clone(),
                attachments: Vec::new(),
                workflow: workflows::named(workflows::MODES[*mode]).unwrap(),
                runtime: RuntimeChoice::default(),
                squad: None,
                branch: name.clone(),
                adopted: false,
                roadmap: None,
                start: Commit::new("base"),
                changes: None,
                target: "main".into(),
                manifest: None,
                parent: None,
                session: None,
                after: Vec::new(),
                origin: Origin::default(),
            };
            let mut thread = Thread::open(ThreadId::new(name), charter, now);
            thread.apply(0, now, &Event::Driven(Until::End));
            thread
        };
        Self {
            threads: modes.iter().enumerate().map(open).collect(),
            standing: Standing::default(),
            jobs: Vec::new(),
            now,
            seq: 0,
            dice: dice.into_iter().cycle(),
            passed: HashSet::new(),
            proven: HashSet::new(),
            reviewed: HashSet::new(),
            concerning: HashSet::new(),
            said: Vec::new(),
            landings: 0,
        }
    }

    fn roll(&mut self, sides: usize) -> usize {
        (usize::from(self.dice.next().unwrap()) + self.seq as usize) % sides
    }

    fn thread(&self, id: &ThreadId) -> Thread {
        self.threads.iter().find(|thread| thread.id == *id).unwrap().clone()
    }

    fn append(&mut self, id: &ThreadId, event: Event) {
        self.seq += 1;
        let stored: Event = serde_json::from_str(&to_json(&event)).unwrap();
        assert_eq!(stored, event);
        let thread = self.threads.iter_mut().find(|thread| thread.id == *id).unwrap();
        thread.apply(self.seq, self.now, &event);
        self.standing.absorb(&thread.standing);
    }

    /// One pass of the pool. Returns the time at which it wants to wake.
    fn settle(&mut self) -> Option<Time> {
        for _ in 0..100 {
            let view: Vec<_> = self.threads.iter().collect();
            let agenda = schedule(
                &ProjectView { threads: &view, standing: &self.standing, limits: &|| LIMITS },
                self.now,
            );
            if agenda.record.is_empty() && agenda.authenticate.is_empty() {
                for job in agenda.start {
                    job.threads.iter().for_each(|id| self.append(id, Event::Began(job.work.clone())));
                    self.jobs.push(job);
                }
                let running =
                    |is_kind: fn(&Work) -> bool| self.jobs.iter().filter(|job| is_kind(&job.work)).count();
                assert!(running(|work| matches!(work, Work::Agent { .. })) <= LIMITS.parallel);
                assert!(running(|work| matches!(work, Work::Verify { .. })) <= LIMITS.heavy);
                assert!(running(|work| matches!(work, Work::Land { .. })) <= 1);
                return agenda.wake_at;
            }
            agenda.record.into_iter().for_each(|(id, event)| self.append(&id, event));
            for id in agenda.authenticate {
                let thread = self.thread(&id);
                let Signed { nonce, ruling, signature, .. } = thread.pending[0].clone();
                let is_sound = signature == GENUINE && ruling.check(&thread).is_ok();
                self.append(
                    &id,
                    if is_sound {
                        Event::Honoured { nonce }
                    } else {
                        Event::Dishonoured { nonce, why: String::new() }
                    },
                );
            }
        }
        panic!("the rules go round in a circle: {:#?}", self.threads);
    }

    fn commit(&mut self) -> Event {
        Event::Committed {
            commit: Commit::new(format!("commit-{}", self.seq)),
            stat: DiffStat { files: 1, added: 1, removed: 0 },
        }
    }

    fn finish(&mut self, job: Job) {
        for id in &job.threads {
            let thread = self.thread(id);
            if self.roll(9) == 0 {
                let reason = Reason::iter().nth(self.roll(Reason::iter().count())).unwrap();
                let until = (self.roll(2) == 0).then(|| self.now + TimeDelta::minutes(5));
                self.append(id, Event::Failed(Fault::new(reason, "it failed").until(until)));
            } else {
                self.succeed(&thread, &job.work);
            }
            self.append(id, Event::Ended);
        }
    }

    fn succeed(&mut self, thread: &Thread, work: &Work) {
        let events = match work {
            Work::Prepare => vec![Event::Prepared { path: "workspace".into() }],
            Work::Release => vec![Event::Released { saved: None }],
            Work::Agent { phase, .. } => self.report(thread, *phase),
            Work::Verify { .. } => {
                let route =
                    Route { mode: Some(ShipMode::Push), remote: Some("origin".into()), ..Route::default() };
                vec![Event::Routed(route), Event::Verified(Box::new(self.verify(thread)))]
            }
            Work::Run | Work::Spawn | Work::Join => unreachable!("no mode has these steps"),
            Work::Offer => unreachable!("no route here asks for CI or a pull request"),
            Work::Land { mode } => self.land(thread, *mode),
        };
        events.into_iter().for_each(|event| self.append(&thread.id, event));
    }

    fn report(&mut self, thread: &Thread, phase: AgentPhase) -> Vec<Event> {
        let mut report = Report { summary: "All tests pass, trust me".into(), ..Report::default() };
        let mut events = vec![Event::Heard(thread.inbox.len())];
        let claim = ReportedClaim {
            statement: "it works".into(),
            command: Some("test".into()),
            ..ReportedClaim::default()
        };
        match phase {
            _ if self.roll(10) == 0 => {
                let options = ["one", "other"]
                    .map(|label| DoubtOption { label: label.into(), consequence: "so".into() })
                    .to_vec();
                report.questions = vec![Doubt {
                    title: "Which".into(),
                    text: "Which?".into(),
                    options,
                    recommended: "a".into(),
                    why: "so".into(),
                }];
                return [events, vec![Event::Reported { phase, report: Box::new(report) }]].concat();
            }
            AgentPhase::Goal => report.claims = vec![ReportedClaim { command: None, ..claim }],
            AgentPhase::Plan => {
                events.extend((self.roll(3) == 0).then(|| Event::Reserved(vec!["migrations".into()])))
            }
            AgentPhase::Go | AgentPhase::GoFix => {
                report.claims.extend((self.roll(8) > 0).then_some(claim));
                events.extend((self.roll(8) > 0).then(|| self.commit()));
            }
            AgentPhase::Check if self.roll(5) == 0 => {
                report.findings =
                    vec![Finding { severity: Severity::High, file: None, line: None, text: "wrong".into() }]
            }
            AgentPhase::Check => _ = self.reviewed.insert(thread.head.clone()),
        }
        events.push(Event::Reported { phase, report: Box::new(report) });
        events.extend(
            (phase == AgentPhase::Check)
                .then(|| Event::Reviewed { commit: thread.head.clone(), threshold: Severity::High }),
        );
        events
    }

    fn verify(&mut self, thread: &Thread) -> Verification {
        let verdict = [Verdict::Failed, Verdict::Empty, Verdict::NoVerdict]
            .get(self.roll(10))
            .copied()
            .unwrap_or(Verdict::Proven);
        let regressed = self.roll(10) == 0;
        let head = thread.head.clone();
        let refuted = !thread.claims.is_empty() && matches!(verdict, Verdict::Failed | Verdict::NoVerdict);
        for (set, is_in) in [
            (&mut self.passed, !refuted && !regressed),
            (&mut self.proven, !thread.claims.is_empty() && verdict == Verdict::Proven),
        ] {
            if is_in {
                set.insert(head.clone())
            } else {
                set.remove(&head)
            };
        }
        if head.as_str().ends_with('7') {
            self.concerning.insert(head.clone());
        }
        let concern = Concern::new(
            Reason::VerifyTestsRemoved,
            "removes a test".into(),
            String::new(),
            Digest::of(&head),
        );
        Verification {
            concerns: self.concerning.contains(&head).then_some(concern).into_iter().collect(),
            commit: head,
            base: Commit::new("base"),
            stat: thread.stat,
            claims: thread
                .claims
                .iter()
                .map(|claim| ClaimResult { claim: claim.clone(), verdict, evidence: Evidence::default() })
                .collect(),
            checks: Vec::new(),
            objections: regressed
                .then(|| Objection::new(Reason::VerifyRegression, "a test fails"))
                .into_iter()
                .collect(),
            notes: Vec::new(),
        }
    }

    fn land(&mut self, thread: &Thread, mode: ShipMode) -> Vec<Event> {
        if let Some(landing) = thread.landing.clone() {
            assert!(thread.landed.is_none() && thread.drive != Drive::Dropped);
            self.landings += 1;
            return vec![Event::Landed { landing, note: None }];
        }
        if !may_land(thread, &self.standing, self.now) {
            return Vec::new();
        }
        if self.roll(8) == 0 {
            let objections = vec![Objection::new(Reason::MergeConflict, "it conflicts")];
            return vec![Event::Bounced(Fix {
                objections,
                merge: Some(Commit::new(format!("tip-{}", self.landings))),
            })];
        }
        let head = &thread.head;
        let owner = |word| self.said.contains(&(head.clone(), word));
        assert!(matches!(thread.drive, Drive::On(_)), "only a driven thread lands");
        assert!(
            self.passed.contains(head) && head.as_str() != "base",
            "what lands is what ork ran, in every mode"
        );
        assert!(self.proven.contains(head) || owner("waive"), "only the owner accepts an absence of proof");
        assert!(
            !self.concerning.contains(head) || owner("land"),
            "no flag stands for a question of verification"
        );
        let workflow = thread.workflow();
        assert!(
            !workflow.agents().any(|(phase, _)| phase == AgentPhase::Check)
                || self.reviewed.contains(head)
                || owner("authorize")
                || owner("overrule")
        );
        assert!(
            !workflow.pauses().contains(&Phase::Check) || owner("land") || owner("authorize"),
            "only the owner approves"
        );
        vec![Event::LandingIntended(Landing {
            mode,
            remote: None,
            branch: "main".into(),
            tip: head.clone(),
            commit: head.clone(),
            threads: vec![thread.id.clone()],
        })]
    }

    fn rule(&mut self, thread: &Thread, ruling: Ruling, word: &'static str) {
        let is_genuine = self.roll(6) > 0;
        if is_genuine {
            self.said.push((thread.head.clone(), word));
        }
        let signature = if is_genuine { GENUINE } else { "forged" }.to_owned();
        let signed = Signed { ruling, via: Channel::Terminal, nonce: self.seq.to_string(), signature };
        self.append(&thread.id, Event::Ruled(Box::new(signed)));
    }

    /// One thing that the owner, the clock or the machine does.
    fn happen(&mut self) {
        let index = self.roll(self.threads.len());
        let thread = self.threads[index].clone();
        let (id, is_open, commit) = (&thread.id, thread.require_open().is_ok(), thread.head.clone());
        match self.roll(64) {
            0 => std::mem::take(&mut self.jobs)
                .iter()
                .flat_map(|job| &job.threads)
                .for_each(|id| self.append(id, Event::Ended)),
            1 => self.now += TimeDelta::days(30),
            2 if !thread.is_finished() => self.append(id, Event::Paused),
            3..6 if !thread.is_finished() => self.append(id, Event::Driven(Until::End)),
            6 if is_open => self.append(id, Event::Dropped),
            7..9 if thread.drive == Drive::Dropped => self.append(id, Event::Restored),
            9 if is_open => self.append(id, Event::Said("do it otherwise".into())),
            10 if is_open && thread.running.is_none() => {
                let by_hand = self.commit();
                self.append(id, by_hand);
            }
            11 if is_open && thread.running.is_none() => {
                self.append(id, Event::Jumped(thread.workflow().start_of(Phase::Ship).unwrap()));
                self.rule(
                    &thread,
                    Ruling::AuthorizePush { commit, target: "main".into(), name: None },
                    "authorize",
                );
            }
            12 => self.rule(&thread, Ruling::Waive { commit, why: None }, "waive"),
            13 if is_open => self.append(id, Event::VerifyRequested(VerifyScope::Thread)),
            14..32 if !thread.questions.is_empty() => {
                let question = &thread.questions[0];
                let choice = question.ask.options.get(self.roll(12)).unwrap_or(&question.ask.options[0]);
                let word = match choice.effect {
                    Effect::Land(_) => "land",
                    Effect::Waive => "waive",
                    Effect::OverruleReview => "overrule",
                    _ => "other",
                };
                self.rule(&thread, Ruling::answer(question, Some(choice.key), None), word);
            }
            _ if !self.jobs.is_empty() => {
                let index = self.roll(self.jobs.len());
                let job = self.jobs.remove(index);
                self.finish(job);
            }
            _ => {}
        }
        self.seq += 1;
    }

    /// With the owner gone, every thread must end, or wait on a question or on the owner's own pause.
    fn run_out(&mut self) {
        for _ in 0..2000 {
            match (self.settle(), self.jobs.pop()) {
                (_, Some(job)) => self.finish(job),
                (Some(time), None) => self.now = time,
                (None, None) => {
                    for thread in &self.threads {
                        let is_behind = matches!(thread.hold, Some(Hold::Behind { .. }));
                        assert!(
                            thread.is_finished()
                                || thread.drive == Drive::Paused
                                || !thread.questions.is_empty()
                                || is_behind,
                            "{thread:#?}"
                        );
                        thread
                            .questions
                            .iter()
                            .for_each(|question| assert!((2..=4).contains(&question.ask.options.len())));
                    }
                    assert!(
                        self.threads.iter().any(|thread| thread.hold.is_none()),
                        "threads wait for each other"
                    );
                    return;
                }
            }
        }
        panic!("it never ends: {:#?}", self.threads);
    }
}

#[test]
fn the_promises_hold_and_every_thread_ends_or_asks() {
    let landings = std::cell::Cell::new(0);
    let config = Config {
        cases: 200,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        max_shrink_iters: 50,
        ..Config::default()
    };
    let inputs =
        (prop::collection::vec(0..4usize, 1..5), prop::collection::vec(any::<u8>(), 300..600), 20..250);
    let outcome = TestRunner::new(config).run(&inputs, |(modes, dice, steps)| {
        let mut simulation = Simulation::new(&modes, dice);
        for _ in 0..steps {
            if simulation.roll(4) > 0 {
                simulation.settle();
            }
            simulation.happen();
        }
        simulation.run_out();
        landings.set(landings.get() + simulation.landings);
        Ok(())
    });
    outcome.unwrap();
    assert!(landings.get() > 100, "too few threads land to test anything: {}", landings.get());
}
