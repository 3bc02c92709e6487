//! The rules that hold in a conversation with any agent: reminders, permissions, steering and the ending.

use serde_json::Value;

use super::{Ending, Event, Turn, activity, wording};
use crate::model::{
    Activity, Digest, Grant, GrantScope, PermissionRequest, Reason, Report, Result, Usage, text,
};

/// How often an agent that stops with no report is reminded.
const REMINDERS: u8 = 2;
const SUMMARY_LIMIT: usize = 2_000;

/// What becomes of a tool call about which the agent's program asks.
pub enum Verdict {
    Allow,
    Refuse,
    Ask(PermissionRequest),
}

impl Verdict {
    /// `essence` is the part of the input that takes effect. A model that repeats a call words the rest anew.
    pub fn ask(tool: &str, summary: &str, mut essence: Value) -> Self {
        essence.sort_all_objects();
        Self::Ask(PermissionRequest {
            tool: text::line(tool, 100),
            summary: text::line(summary, SUMMARY_LIMIT),
            input: Digest::of(&essence),
        })
    }
}

pub struct Run<'a, 'e> {
    pub turn: Turn<'a>,
    on_event: &'e mut dyn FnMut(Event),
    /// The owner's answers, without those for one call that are spent.
    grants: Vec<Grant>,
    reminders_left: u8,
}

impl<'a, 'e> Run<'a, 'e> {
    pub fn new(turn: Turn<'a>, on_event: &'e mut dyn FnMut(Event)) -> Self {
        Self { grants: turn.grants.to_vec(), turn, on_event, reminders_left: REMINDERS }
    }

    pub fn tell(&mut self, event: Event) {
        (self.on_event)(event);
    }

    pub fn show(&mut self, activities: impl IntoIterator<Item = Activity>) {
        activities.into_iter().for_each(|activity| self.tell(Event::Activity(activity)));
    }

    pub fn notice(&mut self, text: impl AsRef<str>) {
        self.show([activity::notice(text.as_ref())]);
    }

    /// Notes that the agent has the owner's message, which a report from before it does not answer.
    pub fn delivered(&mut self, message: u64) {
        self.turn.toolbox.take_report();
        self.tell(Event::Delivered(message));
    }

    /// What to say to an agent that stopped with no report, unless it has heard that too often.
    pub fn reminder(&mut self) -> Result<&'static str> {
        let left = self.reminders_left.checked_sub(1);
        self.reminders_left = left.ok_or_else(|| self.turn.toolbox.missing_report())?;
        self.notice("The agent stopped with no report, and is reminded.");
        Ok(wording::REMINDER)
    }

    /// The report for a call of the agent's own question tool, or why the owner cannot be asked that.
    pub fn report_of_questions(&mut self, input: &Value) -> Result<Report, String> {
        let refusal = self.turn.toolbox.submit(wording::questions_report(input)).err().unwrap_or_default();
        let report = self.turn.toolbox.take_report();
        report.ok_or_else(|| format!("The owner did not get your question: {refusal}. Ask again."))
    }

    /// Holds a call that needs a person against what the owner has already answered.
    pub fn settle(&mut self, verdict: Verdict) -> Verdict {
        let Verdict::Ask(asked) = &verdict else { return verdict };
        let find = |scope| {
            self.grants.iter().position(|grant| {
                let covers_call = scope == GrantScope::Thread || grant.request.input == asked.input;
                grant.scope == scope && grant.request.tool == asked.tool && covers_call
            })
        };
        match [GrantScope::Deny, GrantScope::Thread, GrantScope::Once].map(find) {
            [Some(_), ..] => Verdict::Refuse,
            [_, None, Some(once)] => {
                let spent = self.grants.remove(once).request;
                self.tell(Event::GrantUsed(spent));
                Verdict::Allow
            }
            [_, None, None] if !self.turn.yolo => verdict,
            _ => Verdict::Allow,
        }
    }

    /// How the run ends. `known` is an ending that only awaited the last counts. Such an ending, or a report,
    /// is paid for and outlasts a stop, but it never hides a bill that the owner has not allowed.
    pub fn close(
        mut self,
        usage: Option<Usage>,
        known: Option<Ending>,
        outcome: Result<Ending>,
    ) -> Result<Ending> {
        usage.into_iter().for_each(|usage| self.tell(Event::Usage(usage)));
        match (outcome, known) {
            (Err(fault), _) if fault.reason == Reason::CostViolation => Err(fault),
            (_, Some(known)) => Ok(known),
            (Ok(Ending::Stopped), None) => {
                Ok(self.turn.toolbox.take_report().map_or(Ending::Stopped, Ending::Report))
            }
            (outcome, None) => outcome,
        }
    }
}
