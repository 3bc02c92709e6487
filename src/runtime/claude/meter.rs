//! Counts what a run of Claude uses. Its own totals run on across resumes, so only increments are added.

use chrono::DateTime;
use serde_json::Value;

use super::str_of;
use crate::model::Usage;

#[derive(Default)]
pub struct Meter {
    /// The run is paid for by use. Claude names a price for a subscription's runs too, which nobody pays.
    pub is_billed: bool,
    usage: Usage,
    /// Input and output of the turn in progress, which count only if it never gets its result.
    unsettled: (u64, u64),
    last_message: String,
    context_used: u64,
    context_size: Option<f64>,
    settled_cost: f64,
    /// The session's cost before this run, and when it was last asked.
    session_cost: Option<(f64, f64)>,
}

impl Meter {
    /// Each block of a message is an event of its own, and repeats the message's usage.
    pub fn see_assistant(&mut self, event: &Value) {
        let message = &event["message"];
        if message["id"] == *self.last_message || event["is_api_error_message"] == true {
            return;
        }
        str_of(&message["id"]).clone_into(&mut self.last_message);
        let input = sum(
            &message["usage"],
            &["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"],
        );
        self.unsettled.0 += input;
        self.unsettled.1 += sum(&message["usage"], &["output_tokens"]);
        if event["parent_tool_use_id"].is_null() {
            self.context_used = input;
        }
    }

    pub fn see_result(&mut self, result: &Value) {
        let (mut input, mut output) = std::mem::take(&mut self.unsettled);
        if let Some(models) = result["model_usage_since_last_result"].as_object() {
            let total = |fields: &[&str]| models.values().map(|model| sum(model, fields)).sum();
            input = total(&["inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens"]);
            output = total(&["outputTokens"]);
            self.settled_cost += models.values().filter_map(|model| model["costUSD"].as_f64()).sum::<f64>();
        }
        self.usage.input_tokens += input;
        self.usage.output_tokens += output;
    }

    /// The fullest window is the one that will stop the account.
    pub fn see_rate_limit(&mut self, info: &Value) {
        self.is_billed |= info["isUsingOverage"] == true;
        let windows = info["unifiedWindows"].as_object().into_iter().flat_map(|windows| windows.values());
        let shares =
            windows.filter_map(|window| Some((window["utilization"].as_f64()?, window["resetsAt"].as_i64())));
        if let Some((share, reset)) = shares.max_by(|one, other| one.0.total_cmp(&other.0)) {
            self.usage.account_use = Some(share);
            self.usage.resets_at = reset.and_then(|seconds| DateTime::from_timestamp(seconds, 0));
        }
    }

    /// Takes the reply to `get_context_usage`. Its estimate counts where the service has given no more.
    pub fn see_context(&mut self, context: &Value) {
        self.context_size = context["maxTokens"].as_f64().filter(|size| *size > 0.0).or(self.context_size);
        self.context_used = self.context_used.max(sum(context, &["totalTokens"]));
    }

    /// Takes a reply to `get_usage`. The first comes before the prompt.
    pub fn see_cost(&mut self, reply: &Value) {
        if let Some(now) = reply["session"]["total_cost_usd"].as_f64() {
            self.session_cost = Some((self.session_cost.map_or(now, |(before, _)| before), now));
        }
    }

    /// The use so far, unless the model was never reached.
    pub fn total(&self) -> Option<Usage> {
        let polled = self.session_cost.map_or(0.0, |(before, now)| now - before);
        let usage = Usage {
            input_tokens: self.usage.input_tokens + self.unsettled.0,
            output_tokens: self.usage.output_tokens + self.unsettled.1,
            context_fill: self.context_size.map(|size| self.context_used as f64 / size),
            cost_usd: self.is_billed.then(|| self.settled_cost.max(polled)),
            ..self.usage
        };
        (usage.input_tokens > 0 || usage.account_use.is_some()).then_some(usage)
    }
}

fn sum(counts: &Value, fields: &[&str]) -> u64 {
    fields.iter().filter_map(|field| counts[field].as_u64()).sum()
}
