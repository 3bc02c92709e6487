//! How reports and the owner change a thread's claims.
//!
//! What GOAL or the owner gave is frozen. An agent may correct the command of its own claim, and may give up one
//! that proved nothing, but a claim that was refuted stays until it passes or the owner drops it.

use super::*;

impl Thread {
    pub fn next_claim_id(&self) -> usize {
        self.claims
            .iter()
            .chain(&self.deferred)
            .chain(&self.tried)
            .map(|claim| claim.id)
            .max()
            .unwrap_or_default()
            + 1
    }

    /// Says what is wrong with a report, given its step and what GOAL froze, in words for the agent.
    pub fn check_report(&self, phase: AgentPhase, report: &Report) -> Result<(), String> {
        let revised = match self.step() {
            Some(Step::Approve { show }) => self.sibling_named(show),
            _ => None,
        };
        if let Some(Step::Agent { phase: own, brief, .. }) =
            self.workflow().node(revised.as_ref().unwrap_or(&self.cursor)).map(|node| &node.step)
            && *own == phase
        {
            report.fulfils(phase, brief)?;
        }
        let known = 1..=self.goal.as_ref().map_or(0, |goal| goal.criteria.len());
        let mut named = report.claims.iter().filter_map(|claim| claim.criterion);
        match named.find(|number| !known.contains(number)) {
            Some(number) if phase != AgentPhase::Goal && !known.is_empty() => {
                Err(format!("there is no criterion {number}: they are numbered from 1 to {}", known.end()))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn freeze_goal(&mut self, report: &Report) {
        self.retire(|claim| claim.criterion.is_some());
        for (index, criterion) in report.claims.iter().enumerate() {
            self.add_claim(criterion, Some(index + 1), true);
        }
        self.goal = Some(Goal {
            objective: report.summary.clone(),
            kind: report.kind.unwrap_or_default(),
            criteria: report.claims.clone(),
            dropped: Default::default(),
        });
    }

    pub(super) fn take_claims(&mut self, reported: &[ReportedClaim]) {
        if reported.is_empty() {
            return;
        }
        let bound: Vec<_> = reported.iter().map(|claim| self.bind(claim)).collect();
        let is_repeated =
            |old: &Claim| bound.iter().any(|new| judges_alike(old, new) && old.criterion == new.criterion);
        let is_restated = |old: &Claim| {
            let same_criterion =
                |new: &ReportedClaim| new.criterion.is_some() && new.criterion == old.criterion;
            bound.iter().any(|new| {
                same_statement(&new.statement, &old.statement)
                    || same_criterion(new)
                    || judges_alike(old, new)
            })
        };
        let judged = |is_so: fn(Verdict) -> bool| -> Vec<_> {
            let results = self.verification.iter().flat_map(|verification| &verification.claims);
            results.filter(|result| is_so(result.verdict)).map(|result| result.claim.id).collect()
        };
        let idle = judged(|verdict| matches!(verdict, Verdict::Empty | Verdict::NoVerdict));
        let refuted = judged(|verdict| !verdict.upholds());
        // An earlier part's claim may have the same words by chance, so it is corrected only once it has failed.
        let is_settled = |old: &&Claim| self.earlier_proofs.contains(&old.id) && !refuted.contains(&old.id);
        let settled: Vec<_> = self.claims.iter().filter(is_settled).map(|old| old.id).collect();
        self.retire(|old| {
            let is_replaced = !is_repeated(old) && (is_restated(old) || idle.contains(&old.id));
            is_replaced && !old.frozen && !settled.contains(&old.id)
        });
        for new in &bound {
            let is_known = |old: &Claim| {
                judges_alike(old, new) && (new.criterion.is_none() || old.criterion == new.criterion)
            };
            if !self.claims.iter().any(is_known) {
                self.add_claim(new, new.criterion, false);
            }
        }
    }

    /// A merge need not keep a claim that later work on the merged branch has itself outdated.
    pub(super) fn outdate_claims(&mut self, verification: &Verification, at: Time) {
        if verification.commit != self.charter.start {
            return;
        }
        let Origin::Merge { claims: inherited, .. } = self.charter.origin.clone() else { return };
        // A claim with no verdict may still be true, so it stays.
        let is_outdated = |result: &&ClaimResult| {
            matches!(result.verdict, Verdict::Failed | Verdict::Empty) && inherited.contains(&result.claim)
        };
        for ClaimResult { claim, .. } in verification.claims.iter().filter(is_outdated) {
            self.retire(|old| old.id == claim.id);
            let what = format!("left out the claim \"{}\"", text::line(&claim.statement, 120));
            let why = "it no longer holds on the branch that is merged".to_owned();
            self.decide(&Decision { what, why, ..Decision::default() }, at);
        }
    }

    pub(super) fn drop_claim(&mut self, id: usize) {
        let criterion = self.claims.iter().find(|claim| claim.id == id).and_then(|claim| claim.criterion);
        self.retire(|claim| claim.id == id);
        if let (Some(goal), Some(number)) = (&mut self.goal, criterion)
            && !self.claims.iter().any(|claim| claim.criterion == criterion)
        {
            goal.dropped.insert(number);
        }
    }

    /// The claim tied to the criterion that it names or repeats, with that criterion's own words and strength.
    fn bind(&self, claim: &ReportedClaim) -> ReportedClaim {
        let criteria = self.goal.as_ref().map_or(&[][..], |goal| &goal.criteria);
        let repeated =
            criteria.iter().position(|criterion| same_statement(&criterion.statement, &claim.statement));
        let index = claim.criterion.and_then(|number| number.checked_sub(1)).or(repeated);
        match index.and_then(|index| Some((index, criteria.get(index)?))) {
            Some((index, criterion)) => ReportedClaim {
                statement: criterion.statement.clone(),
                invariant: criterion.invariant || (claim.invariant && self.kind() == Kind::Preserve),
                criterion: Some(index + 1),
                ..claim.clone()
            },
            None => ReportedClaim { criterion: None, ..claim.clone() },
        }
    }

    fn add_claim(&mut self, reported: &ReportedClaim, criterion: Option<usize>, frozen: bool) {
        let claim = Claim::numbered(self.next_claim_id(), reported, frozen);
        self.claims.extend(claim.map(|claim| Claim { criterion, ..claim }));
    }

    fn retire(&mut self, is_retired: impl Fn(&Claim) -> bool) {
        self.tried.extend(self.claims.extract_if(.., |claim| is_retired(claim)));
    }
}

impl Claim {
    /// Nothing, while no command judges it.
    pub fn numbered(id: usize, reported: &ReportedClaim, frozen: bool) -> Option<Self> {
        let command = reported.judge()?.to_owned();
        let ReportedClaim { statement, file, negative, invariant, criterion, .. } = reported.clone();
        Some(Self { id, statement, file, command, negative, invariant, criterion, frozen })
    }
}

fn judges_alike(old: &Claim, new: &ReportedClaim) -> bool {
    new.command.as_ref() == Some(&old.command)
        && (old.negative, old.invariant) == (new.negative, new.invariant)
}

fn same_statement(one: &str, other: &str) -> bool {
    let bare = |text: &str| text.trim().trim_end_matches('.').to_lowercase();
    bare(one) == bare(other)
}

impl Origin {
    /// A merge of these landed threads. It must keep true each claim that they upheld.
    pub fn merging(landed: &[&Thread]) -> Self {
        let mut commands = std::collections::BTreeSet::new();
        let results = landed
            .iter()
            .flat_map(|thread| &thread.verification)
            .flat_map(|verification| &verification.claims);
        let upheld =
            results.filter(|result| result.verdict.upholds() && commands.insert(&result.claim.command));
        let kept = |(id, result): (usize, &ClaimResult)| Claim {
            id,
            invariant: true,
            criterion: None,
            frozen: true,
            ..result.claim.clone()
        };
        Self::Merge {
            claims: (1..).zip(upheld).map(kept).collect(),
            accepted: landed.iter().flat_map(|thread| thread.accepted.clone()).collect(),
        }
    }
}
