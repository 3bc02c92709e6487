//! Gives each way in which Claude fails its typed reason.

use chrono::DateTime;
use serde_json::Value;

use super::{account::LOG_IN, items_of, str_of};
use crate::{
    model::{Fault, Reason, Result, Time},
    runtime::{billing, wording},
};

/// The signs that come ahead of a failed result, which does not repeat them.
#[derive(Default)]
pub struct Omens {
    api_error: String,
    resets_at: Option<Time>,
}

impl Omens {
    pub fn see_assistant(&mut self, event: &Value) {
        if event["parent_tool_use_id"].is_null() {
            str_of(&event["error"]).clone_into(&mut self.api_error);
        }
    }

    /// Extra usage comes with a successful turn, and nothing asks first.
    pub fn see_rate_limit(&mut self, info: &Value, paid_allowed: bool) -> Result<()> {
        let reset = info["resetsAt"].as_i64().and_then(|seconds| DateTime::from_timestamp(seconds, 0));
        self.resets_at = reset.filter(|_| info["status"] == "rejected");
        if info["isUsingOverage"] == true && !paid_allowed {
            let message = "the subscription's quota is spent, and Claude Code began to use paid extra usage";
            return Err(billing::violation(message.into(), "wait for the quota's reset").until(reset));
        }
        Ok(())
    }

    /// The fault of a result that has `is_error`. Its `subtype` says `success` even then.
    pub fn fault(&self, result: &Value) -> Fault {
        let errors = items_of(&result["errors"]).iter().map(str_of);
        let said = errors.chain([str_of(&result["result"])]).collect::<Vec<_>>().join("\n");
        let fault = |reason, cause: &str| wording::failure(reason, cause, &said);
        match (self.api_error.as_str(), str_of(&result["api_error"])) {
            _ if result["startup_failure_reason"].is_string() => {
                fault(Reason::RuntimeUnavailable, "Claude Code refused to start").next("run `claude doctor`")
            }
            _ if result["terminal_reason"] == "prompt_too_long" => {
                fault(Reason::RuntimeContextFull, "the session no longer fits the model")
            }
            (_, "usage_limit_reached") => {
                fault(Reason::RuntimeQuotaExhausted, "the Claude quota is spent").until(self.resets_at)
            }
            ("billing_error", _) => {
                fault(Reason::RuntimeQuotaExhausted, "the Claude account is out of credit")
            }
            ("rate_limit", _) => {
                fault(Reason::RuntimeRateLimited, "Claude's service asks for a wait").until(self.resets_at)
            }
            ("authentication_failed", _) => {
                fault(Reason::RuntimeAuthMissing, "Claude Code's login was refused").next(LOG_IN)
            }
            ("model_not_found", _) => fault(Reason::RuntimeModelUnavailable, "Claude cannot use the model"),
            _ => fault(Reason::RuntimeFailed, "Claude Code failed"),
        }
    }
}

/// Whether a result says that the session cannot be continued: it is gone, or belongs to another login.
pub fn lost_session(result: &Value) -> bool {
    let reason = str_of(&result["startup_failure_reason"]);
    reason.starts_with("resume_") || reason.contains("account_switch")
}
