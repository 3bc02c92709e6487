//! What every runtime says to its agent and of its failures, and how it reads the agent's own questions.

use serde_json::{Value, json};

use super::{
    lines::{items_of, str_of},
    shown,
};
use crate::model::{Fault, Reason, text};

pub const REMINDER: &str = "This phase ends only when you call ork's tool `report`. Call it now, with your \
    result or with `questions`. If work is left, finish that first.";
pub const WAIT_FOR_OWNER: &str = "ork is asking the owner. You will be resumed with the answer.";

pub fn owner_says(text: &str) -> String {
    format!("The owner says:\n\n{text}\n\nTake it into account, and then report.")
}

/// The fault of a model's service, with what that `said`.
pub fn failure(reason: Reason, cause: &str, said: &str) -> Fault {
    let fault = Fault::new(reason, format!("{cause}: {}", text::line(said, 200))).detail(shown(said));
    match reason {
        Reason::RuntimeModelUnavailable => {
            fault.next("choose another with `--model`, or with `runtime.model` in orkastery.yaml")
        }
        _ => fault,
    }
}

/// The report that asks what a call of an agent's own question tool asks.
pub fn questions_report(input: &Value) -> Value {
    const MARK: &str = "(Recommended)";
    let doubts = items_of(&input["questions"]).iter().map(|question| {
        let options = items_of(&question["options"]);
        let marked = options.iter().position(|option| str_of(&option["label"]).contains(MARK));
        let options = options.iter().map(|option| {
            json!({"label": str_of(&option["label"]).replace(MARK, "").trim(), "consequence": option["description"]})
        });
        json!({
            "title": question["header"],
            "text": question["question"],
            "options": options.collect::<Value>(),
            "recommended": (["a", "b", "c", "d"].get(marked.unwrap_or(0))),
            "why": if marked.is_some() { "The agent recommends it." } else { "The agent listed it first." },
        })
    });
    json!({"questions": doubts.collect::<Value>()})
}
