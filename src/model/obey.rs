//! What the owner's word does to a thread, once its signature has been checked.

use super::*;

const NO_NOTE: &str =
    "The owner sent this back without a note. Reconsider it, and ask if you cannot tell what to change.";

impl Thread {
    pub(super) fn obey(&mut self, ruling: &Ruling, at: Time) {
        match ruling {
            Ruling::Answer { serial, option, text, .. } => {
                if let Some(question) = self.close_question(*serial, at) {
                    self.outcomes.insert(*serial, question.ask.outcome(*option, text.as_deref()));
                    self.take_answer(
                        &question.ask,
                        option.and_then(|key| question.ask.option(key)),
                        text.as_deref(),
                    );
                }
            }
            Ruling::AuthorizePush { target, .. } => self.leave.authorized = *target == self.target,
            Ruling::DropClaim { id } => self.drop_claim(*id),
            Ruling::Waive { .. } => self.leave.waived = true,
            Ruling::Overturn { decision, instead } => {
                let Some(made) = self.decisions.get_mut(decision.wrapping_sub(1)) else { return };
                made.overturned = Some(instead.clone());
                let message = overturning(&made.decision, instead);
                if self.require_open().is_ok() {
                    self.tell(message);
                }
            }
            Ruling::Revise { phase, report } => {
                match phase {
                    AgentPhase::Goal => self.freeze_goal(report),
                    _ => self.plan = Some(report.clone()),
                }
                if let Some(Step::Approve { show }) = self.step() {
                    self.results.insert(show.clone(), report.fields(*phase));
                }
                self.replies.push(format!("The owner edited the {phase}. Follow it as it now stands."));
            }
            Ruling::Score(score) => {
                (self.record.score, self.record.score_requested) = (Some(score.clone()), false)
            }
        }
    }

    fn take_answer(&mut self, ask: &Ask, choice: Option<&Choice>, text: Option<&str>) {
        let effect = choice.map_or_else(|| ask.topic.effect_of_words(), |choice| choice.effect.clone());
        let mut note = text.map(str::to_owned);
        match effect {
            Effect::Approve => self.step_done = true,
            Effect::SendBack => self.tell(note.take().unwrap_or_else(|| NO_NOTE.to_owned())),
            Effect::Land(clearance) => {
                self.leave.approved = true;
                self.leave.unpushed.extend(clearance.unpushed);
                self.accepted.extend(clearance.concerns);
                self.standing.accepted.extend(clearance.project_wide);
                self.standing.ship = clearance.mode.or(self.standing.ship);
            }
            Effect::Retry => self.retry(),
            Effect::VerifyAgain => self.unverified = true,
            Effect::MoreRounds => self.rounds = 0,
            Effect::OverruleReview => self.leave.review_overruled = true,
            Effect::Waive => self.leave.waived = true,
            Effect::Reply => {
                let is_it = |asked: Ask| {
                    (&asked.title, &asked.text, &asked.options) == (&ask.title, &ask.text, &ask.options)
                };
                if let Some(index) = self.doubts.iter().position(|doubt| is_it(asks::doubt(self, doubt))) {
                    self.doubts.remove(index);
                }
                let answer = choice.map(|choice| choice.label.clone()).into_iter().chain(note.take());
                let answer = answer.collect::<Vec<_>>().join(". ");
                self.replies.push(format!("You asked: {}\nThe owner answered: {answer}", ask.text));
            }
            Effect::Choose => {
                let Some(Choice { key, label, .. }) = choice else { return };
                let words = note.as_deref().unwrap_or_default();
                self.finish_step(serde_json::json!({"answer": key, "label": label, "note": words}));
                self.replies.push(format!("The owner was asked: {}\nThe owner answered: {label}", ask.text));
            }
            Effect::Grant(scope) => {
                if let Some(request) = self.permission.take() {
                    let verdict = if scope == GrantScope::Deny {
                        "denied. Do without it"
                    } else {
                        "allowed. Call it again"
                    };
                    self.replies
                        .push(format!("Your call of {} ({}) was {verdict}.", request.tool, request.summary));
                    self.grants.push(Grant { request, scope });
                }
            }
            Effect::Trust { extras, trusted } => drop(self.standing.trust.insert(extras, trusted)),
            Effect::Credit { change, ours } => drop(self.sharing.answers.insert(change, ours)),
            Effect::AcceptIndex => {
                let why = note.take().unwrap_or_else(|| "the index is right".to_owned());
                self.record.score = Some(Score { score: self.record.index(), why });
            }
            Effect::Pause => self.drive = Drive::Paused,
            Effect::Drop => self.drop_thread(),
            Effect::Nothing => {}
        }
        if ask.topic == Topic::Score {
            self.record.score_requested = false;
            self.record.score =
                note.take().and_then(|text| Score::parse(&text).ok()).or(self.record.score.take());
        }
        self.replies.extend(note.map(|note| format!("The owner adds: {note}")));
    }
}

/// What an agent is told when the owner overturns a decision.
pub fn overturning(decision: &Decision, instead: &str) -> String {
    let how = if decision.undo.is_empty() {
        String::new()
    } else {
        format!("\nHow to change it: {}", decision.undo)
    };
    format!("Change this decision: {}\nInstead: {instead}{how}", decision.what)
}
