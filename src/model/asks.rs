//! The wording and the options of every question. Going ahead is always option `a`.

use super::{text::count, *};

const WHY_LIMIT: usize = 300;

struct Draft {
    options: Vec<Choice>,
    recommended: usize,
    why: String,
}

fn option(label: impl Into<String>, consequence: impl Into<String>, effect: Effect) -> Choice {
    Choice { key: 'a', label: label.into(), consequence: consequence.into(), irreversible: false, effect }
}

fn send_back() -> Choice {
    option("Send it back", "the agent reworks it, with your note", Effect::SendBack)
}

fn pause() -> Choice {
    option("Pause", "nothing runs until you resume it", Effect::Pause)
}

fn drop_it() -> Choice {
    option("Drop the thread", "nothing lands; its work can be restored", Effect::Drop)
}

impl Draft {
    fn new(options: Vec<Choice>, why: impl Into<String>) -> Self {
        Self { options, recommended: 0, why: why.into() }
    }

    fn ask(mut self, thread: &Thread, topic: Topic, title: &str, sentence: &str, details: String) -> Ask {
        for (choice, key) in self.options.iter_mut().zip('a'..='d') {
            choice.key = key;
            choice.label = text::line(&choice.label, 80);
            choice.consequence = text::line(&choice.consequence, 160);
        }
        Ask {
            topic,
            reason: Reason::HumanPending,
            title: text::line(title, 80),
            text: text::line(sentence, Doubt::TEXT_LIMIT),
            recommended: self.options[self.recommended].key,
            why: text::line(&self.why, WHY_LIMIT),
            irreversible: self.options.iter().any(|choice| choice.irreversible),
            options: self.options,
            blocks: (topic != Topic::Score).then(|| thread.cursor_phase()),
            details: text::plain(details.trim()).into_owned(),
            context: None,
        }
    }
}

/// `result` is what the step left.
pub fn approval(thread: &Thread, phase: AgentPhase, result: &serde_json::Value) -> Ask {
    let has_tasks = result["tasks"].as_array().is_some_and(|tasks| !tasks.is_empty());
    let (what, summary, details, consequence) = match (phase, &thread.goal, &thread.plan) {
        (AgentPhase::Goal, Some(goal), _) => {
            ("goal", goal.objective.as_str(), outline::goal(goal), "the criteria are frozen")
        }
        (AgentPhase::Plan, goal, Some(plan)) if has_tasks => {
            let goal = goal.iter().map(|goal| outline::goal(goal) + "\n\n").collect::<String>();
            ("plan", plan.summary.as_str(), goal + &outline::plan(plan), "the agent writes the code")
        }
        _ => (
            "result",
            result["summary"].as_str().unwrap_or_default(),
            outline::result(result),
            "the thread goes on",
        ),
    };
    let options = vec![option("Approve", consequence, Effect::Approve), send_back(), drop_it()];
    Draft::new(options, "nothing lands before it is verified").ask(
        thread,
        Topic::Approval,
        &format!("Approve the {what}"),
        &format!("Approve this {what}? {summary}"),
        details,
    )
}

/// The one question about a commit: the pause, what verification found, and how to ship.
pub fn ship(
    thread: &Thread,
    verification: &Verification,
    concerns: &[&Concern],
    mode: Option<ShipMode>,
) -> Ask {
    let Thread { target, route, charter, .. } = thread;
    let remote = route.remote.as_deref().unwrap_or_default();
    let unpushed = if mode.is_none_or(ShipMode::publishes_unpushed) { &route.unpushed[..] } else { &[] };
    let keys = |project_wide| {
        concerns.iter().filter(|c| c.project_wide == project_wide).map(|c| c.key.clone()).collect()
    };
    let land = |way: ShipMode| {
        let (label, consequence) = match way {
            ShipMode::Push => {
                (format!("Push to {remote}/{target}"), "merges it and publishes the branch".to_owned())
            }
            ShipMode::Pr => {
                let verb = if thread.forge.pull().is_some() { "Update its" } else { "Open a" };
                (format!("{verb} pull request"), format!("publishes {}; a person merges it", charter.branch))
            }
            ShipMode::Branch => (format!("Push only {}", charter.branch), format!("{target} stays as it is")),
            ShipMode::Local => (format!("Land on local {target}"), "merges it and pushes nothing".to_owned()),
        };
        let published = if way.publishes_unpushed() { unpushed } else { &[] };
        let clearance = Clearance {
            concerns: keys(false),
            project_wide: keys(true),
            unpushed: published.iter().map(|line| line.commit.clone()).collect(),
            mode: mode.is_none().then_some(way),
        };
        let remembered = if mode.is_none() { "; remembered" } else { "" };
        Choice {
            irreversible: way != ShipMode::Local,
            ..option(label, consequence + remembered, Effect::Land(clearance))
        }
    };
    let mut options = match mode {
        Some(way) => vec![land(way), send_back(), pause()],
        None => vec![land(ShipMode::Push), send_back(), land(ShipMode::Branch), land(ShipMode::Local)],
    };
    let remedy = concerns.iter().find_map(|concern| concern.remedy.as_ref());
    if remedy.is_some() {
        // A question has at most four options.
        options.retain(|option| {
            !matches!(option.effect, Effect::Land(Clearance { mode: Some(ShipMode::Branch), .. }))
        });
        options.push(option(
            "Verify again",
            "the checks run anew, once you have mended the cause",
            Effect::VerifyAgain,
        ));
    }

    let DiffStat { files, added, removed } = verification.stat;
    let destination = match mode {
        Some(ShipMode::Local) => format!("local {target}"),
        Some(ShipMode::Branch) => format!("{remote}/{}", charter.branch),
        Some(ShipMode::Pr) => format!("a pull request for {remote}/{target}"),
        _ => format!("{remote}/{target}"),
    };
    let mut remarks: Vec<_> = concerns.iter().map(|concern| concern.what.clone()).collect();
    if thread.skipped_work {
        remarks.push("has left steps of its workflow undone".to_owned());
    }
    if !unpushed.is_empty() {
        remarks.push(format!("publishes {} of yours", count(unpushed.len(), "unpushed commit")));
    }
    let though =
        if remarks.is_empty() { String::new() } else { format!(", though it {}", remarks.join(" and ")) };
    let sentence = format!("Ship {} (+{added} −{removed}) to {destination}{though}?", count(files, "file"));

    let proven = verification.claims.iter().filter(|result| result.verdict.upholds()).count();
    let draft = match concerns.iter().find(|concern| !concern.project_wide && concern.remedy.is_none()) {
        Some(concern) => Draft {
            recommended: 1,
            ..Draft::new(options, format!("it {}, which ork cannot verify", concern.what))
        },
        None if thread.skipped_work => {
            Draft { recommended: 1, ..Draft::new(options, "only a part of the request is built") }
        }
        None if let Some(remedy) = remedy => {
            Draft { recommended: 3, ..Draft::new(options, format!("no agent can mend this. {remedy}")) }
        }
        None => Draft::new(
            options,
            format!("ork ran {} on this very commit, and nothing regressed", count(proven, "claim")),
        ),
    };
    let details = outline::delivery(thread, verification, concerns, unpushed);
    Ask {
        reason: concerns.first().map_or(Reason::HumanPending, |concern| concern.reason),
        context: Some(verification.commit.clone()),
        blocks: Some(Phase::Ship),
        ..draft.ask(thread, Topic::Ship, &format!("Ship {}", charter.title), &sentence, details)
    }
}

/// GO-FIX has had its rounds.
pub fn out_of_rounds(thread: &Thread, objections: &[Objection], refusal: &Fault) -> Ask {
    let all_are = |reason| objections.iter().all(|objection| objection.reason == reason);
    let mut options = vec![
        option("Keep fixing", "three more rounds, with your note if you add one", Effect::MoreRounds),
        pause(),
        drop_it(),
    ];
    if all_are(Reason::ReviewRejected) {
        options.push(option(
            "Overrule the review",
            "it goes on with the findings unfixed",
            Effect::OverruleReview,
        ));
    } else if all_are(Reason::ClaimsEmpty) {
        options.push(option("Accept it unproven", "it goes on, though no claim proves it", Effect::Waive));
    }
    let draft = Draft {
        recommended: 1,
        ..Draft::new(options, "the agent has had its rounds, so look before you spend more")
    };
    let sentence =
        format!("Still failing after {}: {}", count(thread.rounds as usize, "fix round"), refusal.message);
    let by_hand = format!("To mend it yourself: ork thread attach {} --shell", thread.name());
    let details = format!("{}\n\n{by_hand}", gate::describe(objections));
    Ask {
        reason: refusal.reason,
        context: Some(thread.head.clone()),
        ..draft.ask(thread, Topic::Escalation, "Out of fix rounds", &sentence, details)
    }
}

/// A step failed in a way that only the owner can clear.
pub fn failure(thread: &Thread, fault: &Fault) -> Ask {
    let first = fault
        .next
        .clone()
        .map_or("it may have been a passing fault".to_owned(), |next| format!("first, {next}"));
    let options = vec![
        option("Try again", "the step runs again, with its work kept", Effect::Retry),
        pause(),
        drop_it(),
    ];
    // The sentence and the recommendation say the rest, unless they have to cut it.
    let cut = |words: &&String, limit| text::line(words, limit).ends_with('…');
    let details = [
        Some(&fault.message).filter(|message| cut(message, Doubt::TEXT_LIMIT)),
        fault.detail.as_ref(),
        fault.next.as_ref().filter(|_| cut(&&first, WHY_LIMIT)),
    ];
    let details = details.into_iter().flatten().cloned().collect::<Vec<_>>().join("\n\n");
    let title = format!("Stopped by {}", fault.reason);
    Ask {
        reason: fault.reason,
        ..Draft::new(options, first).ask(thread, Topic::Escalation, &title, &fault.message, details)
    }
}

pub fn doubt(thread: &Thread, doubt: &Doubt) -> Ask {
    as_written(thread, doubt, &Effect::Reply)
}

/// The question of an `ask` step.
pub fn choice(thread: &Thread, question: &Doubt) -> Ask {
    let mut ask = as_written(thread, question, &Effect::Choose);
    let item = thread.item().map(|item| format!("\n\n{}", outline::task(&Task::of(item))));
    ask.details.extend(item.map(|item| text::plain(&item).into_owned()));
    ask
}

fn as_written(thread: &Thread, doubt: &Doubt, effect: &Effect) -> Ask {
    let options =
        doubt.options.iter().map(|given| option(&given.label, &given.consequence, effect.clone())).collect();
    let draft = Draft {
        recommended: doubt.recommended_index().unwrap_or_default(),
        ..Draft::new(options, &doubt.why)
    };
    draft.ask(thread, Topic::Doubt, &doubt.title, &doubt.text, format!("Request: {}", thread.charter.title))
}

pub fn permission(thread: &Thread, request: &PermissionRequest) -> Ask {
    let PermissionRequest { tool, summary, .. } = request;
    let options = vec![
        option("Allow once", "only this call runs", Effect::Grant(GrantScope::Once)),
        option(
            "Allow for this thread",
            format!("{tool} is not asked about again"),
            Effect::Grant(GrantScope::Thread),
        ),
        option("Deny", "the agent goes on without it", Effect::Grant(GrantScope::Deny)),
    ];
    let sentence = format!("Let the agent use {tool}? {summary}");
    Draft::new(options, "it is the least that lets the agent go on").ask(
        thread,
        Topic::Permission,
        &format!("Allow {tool}"),
        &sentence,
        summary.clone(),
    )
}

pub fn consent(thread: &Thread, extras: &Extras) -> Ask {
    let trust = |trusted| Effect::Trust { extras: extras.digest.clone(), trusted };
    let options = vec![
        option("Run them", "as in your own sessions; asked again if they change", trust(true)),
        option("Leave them out", "agents work without them", trust(false)),
    ];
    let sentence = format!(
        "May an agent run the hooks and servers that {} sets up? They run confined, like its commands.",
        thread.target
    );
    let draft = Draft {
        recommended: 1,
        ..Draft::new(options, "run them only if you have read them; the details list each")
    };
    draft.ask(
        thread,
        Topic::Consent,
        "The repository's hooks and servers",
        &sentence,
        extras.description.clone(),
    )
}

pub fn score(thread: &Thread) -> Ask {
    let index = thread.record.index();
    let options = vec![
        option(format!("Accept {index}"), "ork's index becomes your score", Effect::AcceptIndex),
        option("No score", "the index stands alone", Effect::Nothing),
    ];
    let sentence = format!("How good was it, from 0 to 5, and why? {}", thread.charter.title);
    Draft::new(options, "the index counts its fixes, reviews and blocked ships").ask(
        thread,
        Topic::Score,
        "Score it",
        &sentence,
        outline::postmortem(&thread.record),
    )
}
