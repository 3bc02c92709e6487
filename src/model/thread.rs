//! A thread: all that its events add up to.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::Display,
    path::PathBuf,
};

use serde::{Deserialize, Serialize};

use super::*;

#[derive(Debug, Clone, PartialEq)]
pub struct Thread {
    pub id: ThreadId,
    pub charter: Charter,
    pub opened_at: Time,
    pub updated_at: Time,
    pub archived: bool,

    pub drive: Drive,
    /// An agent has been in charge of it, so `ork ship` lets that agent fix what fails.
    pub conducted: bool,
    pub cursor: StepPath,
    /// The step at the cursor has its result.
    pub step_done: bool,
    pub running: Option<Running>,
    pub hold: Option<Hold>,
    pub failure: Option<Failure>,
    pub verify_request: Option<VerifyScope>,
    pub after: Vec<ThreadId>,
    /// The dropped thread that its failure is about.
    pub orphaned_by: Option<ThreadId>,
    /// Dropped threads that it goes on without.
    pub excused: BTreeSet<ThreadId>,
    /// What each step with an id has left.
    pub results: BTreeMap<String, serde_json::Value>,
    /// The ids of `run` steps that printed more than their result holds.
    pub cut_outputs: BTreeSet<String>,
    pub part: Option<Part>,
    /// The children of each `spawn` step.
    pub children: BTreeMap<StepPath, Vec<ThreadId>>,
    /// A commit that holds only the work of other threads, each verified and reviewed by itself.
    pub gathered: Option<Commit>,
    pub reservation: Option<Reservation>,

    /// The branch that it lands on.
    pub target: String,
    /// Present only while the workspace is ready.
    pub workspace: Option<PathBuf>,
    /// What was uncommitted when the workspace was released.
    pub saved: Option<Commit>,
    /// The tip of the thread's branch, as last seen.
    pub head: Commit,
    pub stat: DiffStat,
    pub sharing: Sharing,

    pub goal: Option<Goal>,
    pub plan: Option<Report>,
    /// What the agent said of its change, round by round.
    pub summaries: Vec<String>,
    pub claims: Vec<Claim>,
    /// The criteria's claims, while an `each` is under way.
    pub deferred: Vec<Claim>,
    /// Within an `each`, the claims that proved earlier work. They count as invariants until it ends.
    pub earlier_proofs: BTreeSet<usize>,
    /// Claims whose commands were replaced or withdrawn. The reviewer sees them.
    pub tried: Vec<Claim>,
    pub lessons: Vec<String>,
    pub decisions: Vec<MadeDecision>,

    pub session: Option<Session>,
    /// The reviewer's session, kept only until the review ends.
    pub review_session: Option<Session>,
    /// The owner's messages that no agent has heard yet.
    pub inbox: Vec<String>,
    /// The owner's answers that the agent which asked has not heard yet.
    pub replies: Vec<String>,
    /// All that the owner has told the thread's agents, for a session that starts afresh.
    pub told: Vec<String>,
    pub doubts: Vec<Doubt>,
    pub permission: Option<PermissionRequest>,
    pub grants: Vec<Grant>,
    pub extras: Option<Extras>,

    /// The latest verification, which may be of an earlier commit. See `verified`.
    pub verification: Option<Verification>,
    /// An agent has reported since the latest verification.
    pub unverified: bool,
    pub baseline: Vec<CheckResult>,
    /// The findings of the latest review.
    pub findings: Vec<Finding>,
    /// What each reviewer has found in the head, while others of the squad have yet to review it.
    pub panel: Vec<Vec<Finding>>,
    /// Present when `findings` are about the head.
    pub review_threshold: Option<Severity>,
    pub bounce: Option<Fix>,
    /// The GO-FIX round that is ordered or under way.
    pub fix: Option<Fix>,
    /// Rounds that count toward the limit.
    pub rounds: u32,
    pub last_merge: Option<Commit>,

    pub questions: Vec<Question>,
    pub questions_asked: u32,
    /// What each answer did, by the serial of its question.
    pub outcomes: BTreeMap<u32, String>,
    pub pending: Vec<Signed>,
    pub honoured: Vec<Signed>,
    /// The owner's word on the head. A later commit clears it.
    pub leave: Leave,
    /// A pause was jumped over, so landing needs the owner's word in any mode.
    pub owes_approval: bool,
    /// Parts or commands of its workflow were jumped over.
    pub skipped_work: bool,
    /// The keys of concerns that the owner accepted for this thread.
    pub accepted: BTreeSet<Digest>,
    /// What this thread's answers settled for the whole project.
    pub standing: Standing,

    pub route: Route,
    pub forge: Forge,
    pub landing: Option<Landing>,
    pub landed: Option<Landed>,
    pub record: Record,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Drive {
    New,
    On(Until),
    Paused,
    /// It stopped at something that no agent was there to fix.
    Refused(Fault),
    Dropped,
    Done,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Running {
    #[serde(flatten)]
    pub work: Work,
    pub since: Time,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Failure {
    pub fault: Fault,
    pub at: Time,
    /// How many times in a row the step has failed.
    pub attempts: u32,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Reservation {
    pub patterns: BTreeSet<String>,
    /// The ledger position of the first reservation, which orders the turns.
    pub seq: i64,
}

/// What GOAL froze.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Goal {
    pub objective: String,
    pub kind: Kind,
    /// Numbered from 1.
    pub criteria: Vec<ReportedClaim>,
    /// The numbers of criteria that the owner dropped.
    pub dropped: BTreeSet<usize>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct MadeDecision {
    #[serde(flatten)]
    pub decision: Decision,
    pub at: Time,
    /// What the owner wanted instead.
    pub overturned: Option<String>,
}

/// What the owner has allowed for one commit.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Leave {
    pub approved: bool,
    /// `--authorize-push`.
    pub authorized: bool,
    pub waived: bool,
    pub review_overruled: bool,
    /// The owner's own commits that may go out with it.
    pub unpushed: BTreeSet<Commit>,
}

/// Answers that hold for every thread of the project.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Standing {
    pub ship: Option<ShipMode>,
    /// The keys of accepted concerns.
    pub accepted: BTreeSet<Digest>,
    /// Whether the repository's hooks and servers with this digest may run.
    pub trust: BTreeMap<Digest, bool>,
}

impl Standing {
    pub fn absorb(&mut self, other: &Self) {
        self.ship = other.ship.or(self.ship);
        self.accepted.extend(other.accepted.iter().cloned());
        self.trust.extend(other.trust.clone());
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Landed {
    #[serde(flatten)]
    pub landing: Landing,
    pub note: Option<String>,
    pub at: Time,
}

impl Thread {
    pub fn name(&self) -> &str {
        &self.charter.name
    }

    pub fn workflow(&self) -> &Workflow {
        &self.charter.workflow
    }

    /// It brings a whole branch into its target.
    pub fn is_merge(&self) -> bool {
        matches!(self.charter.origin, Origin::Merge { .. })
    }

    /// The thread that spawned it.
    pub fn spawner(&self) -> Option<&ThreadId> {
        self.charter.parent.as_ref().filter(|_| matches!(self.charter.origin, Origin::Spawn { .. }))
    }

    /// It spawns or was spawned. Such threads build on one another, so each must really land on the target.
    pub fn integrates(&self) -> bool {
        self.spawner().is_some() || self.workflow().spawned().next().is_some()
    }

    /// The commit on which its claims must fail, where that is not the one that it forks from: a part's
    /// claims are about that part alone, and a parent's about all that its children did.
    pub fn claims_base(&self) -> Option<&Commit> {
        let part = self.part.as_ref().filter(|_| !self.earlier_proofs.is_empty());
        part.map(|part| &part.start).or(self.start_of_family())
    }

    /// For a parent, the commit that its children built on.
    pub fn start_of_family(&self) -> Option<&Commit> {
        (!self.children.is_empty()).then_some(&self.charter.start)
    }

    /// Its head holds nothing but other threads' work.
    pub fn only_gathers(&self) -> bool {
        let adds_nothing = !self.children.is_empty() && self.stat.files == 0;
        self.gathered.as_ref().is_some_and(|commit| *commit == self.head || adds_nothing)
    }

    /// The verification of the head with today's claims, if there is one.
    pub fn verified(&self) -> Option<&Verification> {
        let is_current = |verification: &&Verification| {
            verification.commit == self.head
                && verification.claims.iter().map(|result| &result.claim).eq(&self.claims)
        };
        self.verification.as_ref().filter(|_| !self.unverified).filter(is_current)
    }

    /// Whether the owner has agreed to publish these commits of their own with the thread.
    pub fn may_publish(&self, unpushed: &[CommitLine]) -> bool {
        self.leave.authorized || unpushed.iter().all(|line| self.leave.unpushed.contains(&line.commit))
    }

    pub fn has_accepted(&self, concern: &Concern, standing: &Standing) -> bool {
        self.accepted.contains(&concern.key) || standing.accepted.contains(&concern.key)
    }

    /// How it ships, or nothing while the owner has yet to say.
    pub fn ship_mode(&self, standing: &Standing) -> Option<ShipMode> {
        match self.route.remote {
            None => Some(ShipMode::Local),
            Some(_) if self.forge.wants_pull => Some(ShipMode::Pr),
            Some(_) => self.route.mode.or(standing.ship).or(self.leave.authorized.then_some(ShipMode::Push)),
        }
    }

    pub fn awaits_approval_of(&self) -> Option<AgentPhase> {
        match self.step()? {
            Step::Approve { show } if !self.step_done => self.workflow().phase_named(show),
            _ => None,
        }
    }

    /// It has landed, or ended with its answer.
    pub fn is_delivered(&self) -> bool {
        self.landed.is_some() || self.drive == Drive::Done
    }

    pub fn is_finished(&self) -> bool {
        matches!(self.drive, Drive::Done | Drive::Dropped)
    }

    /// The session that an agent of this phase continues.
    pub fn session_for(&self, phase: AgentPhase) -> Option<&Session> {
        if phase == AgentPhase::Check { self.review_session.as_ref() } else { self.session.as_ref() }
    }

    /// Refuses a change to a thread that is landing, delivered or dropped.
    pub fn require_open(&self) -> Result<()> {
        let name = self.name();
        if self.drive == Drive::Dropped {
            Err(self.wrong_state("was dropped").next(format!("bring it back: ork thread restore {name}")))
        } else if self.is_delivered() {
            Err(self
                .wrong_state("has already ended")
                .next(format!("follow it up: ork thread say {name} \"…\"")))
        } else if self.landing.is_some() {
            Err(Fault::new(Reason::LeaseBusy, format!("{name} is landing right now"))
                .next(format!("ork thread wait {name}")))
        } else {
            Ok(())
        }
    }

    /// Refuses to ship an agent's thread that has not got as far as a change, since GO-FIX would then do its GO.
    pub fn require_work_to_ship(&self) -> Result<()> {
        let has_work = self.stat.files > 0 || !self.summaries.is_empty() || !self.children.is_empty();
        // In a shared checkout, work reaches the branch only as it is verified.
        if has_work || !self.conducted || self.gathered.is_some() || self.charter.shared {
            return Ok(());
        }
        Err(self
            .wrong_state(format!("is in {}, and has nothing to ship yet", self.cursor_phase()))
            .next(format!("let it go on: ork thread resume {}", self.name())))
    }

    pub fn wrong_state(&self, what: impl Display) -> Fault {
        let name = self.name();
        Fault::new(Reason::ThreadState, format!("{name} {what}"))
            .next(format!("see where it stands: ork thread show {name}"))
    }
}
