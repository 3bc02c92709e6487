//! What stands between a verified commit and its landing. No workflow, flag or agent changes these rules.

use super::*;

/// All that must be fixed in the commit. The verification's own objections come first.
pub fn objections(thread: &Thread, verification: &Verification) -> Vec<Objection> {
    if verification.stat.files == 0 && thread.gathered.is_none() {
        return vec![Objection::new(
            Reason::ArtifactMissing,
            format!("nothing differs from {}", thread.target),
        )];
    }
    if thread.part.as_ref().is_some_and(|part| part.start == verification.commit) && !thread.leave.waived {
        return vec![Objection::new(Reason::ClaimsEmpty, "this part of the plan has changed nothing")];
    }
    let mut found = verification.objections.clone();
    if thread.workflow().protected == OnProtected::Refuse {
        let protected =
            verification.concerns.iter().filter(|concern| concern.reason == Reason::PolicyViolation);
        found.extend(protected.map(|concern| Objection {
            output: concern.detail.clone(),
            ..Objection::new(
                concern.reason,
                format!("it {}, which {} never may", concern.what, thread.workflow().tag()),
            )
        }));
    }
    if found.is_empty() {
        // A verdict that does not uphold its claim never passes, whatever else was reported.
        let unsettled = verification.claims.iter().filter(|result| result.verdict != Verdict::Empty);
        found.extend(unsettled.filter_map(against));
    }
    if !thread.leave.waived {
        found.extend(missing_proof(thread, verification));
    }
    found
}

/// What a claim's own verdict holds against the commit.
pub fn against(result: &ClaimResult) -> Option<Objection> {
    match result.verdict {
        Verdict::Proven | Verdict::Holds => None,
        Verdict::Failed => Some(about(result, Reason::ClaimsFailed, "is false")),
        Verdict::NoVerdict => Some(about(result, Reason::VerifyNoVerdict, "has no verdict")),
        Verdict::Empty => Some(about(result, Reason::ClaimsEmpty, "proves nothing")),
    }
}

fn about(result: &ClaimResult, reason: Reason, what: &str) -> Objection {
    let note = result.evidence.note.as_ref().map_or_default(|note| format!(" ({note})"));
    Objection {
        reason,
        what: format!("the claim \"{}\" {what}{note}", text::line(&result.claim.statement, 120)),
        command: Some(result.claim.command.clone()),
        output: result.evidence.excerpt.clone(),
        log: result.evidence.log.clone(),
    }
}

fn missing_proof(thread: &Thread, verification: &Verification) -> Vec<Objection> {
    let results = &verification.claims;
    let proves = |criterion: Option<usize>| {
        criterion.is_some()
            && results.iter().any(|other| other.claim.criterion == criterion && other.verdict.upholds())
    };
    // A frozen command cannot be corrected, so another claim may prove its criterion in its place.
    let is_excused = |result: &ClaimResult| result.claim.frozen && proves(result.claim.criterion);
    let empty = results.iter().filter(|result| result.verdict == Verdict::Empty && !is_excused(result));
    let mut found: Vec<_> = empty.filter_map(against).collect();

    if let (Some(goal), None) = (&thread.goal, &thread.part) {
        let is_bound = |number| {
            goal.dropped.contains(&number)
                || thread.claims.iter().any(|claim| claim.criterion == Some(number))
        };
        let unbound = (1..).zip(&goal.criteria).filter(|(number, _)| !is_bound(*number));
        found.extend(unbound.map(|(number, criterion)| {
            let what =
                format!("criterion {number}, \"{}\", has no claim", text::line(&criterion.statement, 120));
            Objection::new(Reason::ClaimsEmpty, what)
        }));
    }

    // A claim that is objected to for its own sake may yet prove the change.
    let may_prove = |result: &ClaimResult| match result.verdict {
        Verdict::Proven => true,
        Verdict::Holds => false,
        Verdict::Empty if is_excused(result) => false,
        _ => !result.claim.invariant,
    };
    let lacking = match thread.kind() {
        // Each child was proven by itself, and no GOAL has asked for more.
        _ if thread.only_gathers() && thread.goal.is_none() && !thread.is_merge() => None,
        Kind::Preserve => {
            let ran = |check: &CheckResult| check.verdict != CheckVerdict::Skipped;
            (results.is_empty() && !verification.checks.iter().any(ran))
                .then_some("no check or claim shows that behaviour is preserved")
        }
        _ if results.is_empty() => Some("no claim proves the change"),
        _ if results.iter().any(may_prove) => None,
        // The claims of earlier parts count as invariants.
        _ if thread.part.is_some() && results.iter().all(|result| result.claim.invariant) => {
            Some("no claim of its own proves this part")
        }
        _ => Some("every claim holds without the change too, so none proves it"),
    };
    found.extend(lacking.map(|what| Objection::new(Reason::ClaimsEmpty, what)));
    found
}

/// The review's findings at or above the threshold.
pub fn rejections(thread: &Thread, threshold: Severity) -> Vec<Objection> {
    let serious = thread.findings.iter().filter(|finding| finding.severity >= threshold);
    serious.map(|finding| Objection::new(Reason::ReviewRejected, finding.to_string())).collect()
}

/// What the owner has yet to accept.
pub fn open_concerns<'a>(
    thread: &Thread,
    verification: &'a Verification,
    standing: &Standing,
) -> Vec<&'a Concern> {
    verification.concerns.iter().filter(|concern| !thread.has_accepted(concern, standing)).collect()
}

/// Objections as one refusal, led by the first.
pub fn refusal(thread: &Thread, objections: &[Objection]) -> Option<Fault> {
    let (first, rest) = objections.split_first()?;
    let name = thread.name();
    let more = if rest.is_empty() { String::new() } else { format!(", and {} more", rest.len()) };
    let idle = thread.claims.iter().find(|claim| first.command.as_ref() == Some(&claim.command));
    let next = match first.reason {
        Reason::ClaimsEmpty if let Some(Claim { id, .. }) = idle => format!(
            "give the claim up, and add a better one if no other proves the change: ork claims drop {name} {id}"
        ),
        Reason::ArtifactMissing => {
            format!("commit the change in its workspace: cd \"$(ork thread path {name})\"")
        }
        Reason::ClaimsEmpty => format!(
            "add a claim that fails without the change (ork claims add), or accept it unproven: ork claims waive {name}"
        ),
        _ => format!("fix it in the workspace and commit, or hand it to the agent: ork retry run {name}"),
    };
    let fault = Fault::new(first.reason, format!("{}{more}", text::line(&first.what, 300))).next(next);
    let says_all = rest.is_empty() && *first == Objection::new(first.reason, &fault.message);
    Some(if says_all { fault } else { fault.detail(describe(objections)) })
}

/// Objections with their commands and output, for a person or an agent.
pub fn describe(objections: &[Objection]) -> String {
    let mut lines = Vec::new();
    for objection in objections {
        lines.push(format!("- {}: {}", objection.reason, objection.what));
        lines.extend(objection.command.iter().map(|command| format!("    $ {command}")));
        lines.extend(objection.output.lines().map(|line| format!("    {line}")));
        lines.extend(objection.log.iter().map(|log| format!("    whole log: {}", log.display())));
    }
    lines.join("\n")
}
