//! Gives each way in which Codex fails its typed reason.

use serde_json::Value;

use super::{
    account::{LOG_IN, Quota},
    str_of,
};
use crate::{
    model::{Fault, Reason, text},
    runtime::{shown, wording},
};

pub const UPDATE: &str = "check its settings with `codex doctor`, or run `codex update`";

/// The fault of a turn that failed with this `error`.
pub fn fault(error: &Value, quota: &Quota) -> Fault {
    let said = str_of(&error["message"]);
    let fault = |reason, cause: &str| {
        let detail = shown(&format!("{said}\n{}", str_of(&error["additionalDetails"])));
        wording::failure(reason, cause, said).detail(detail)
    };
    // The code is a string, or an object whose one key holds the HTTP status.
    let code = &error["codexErrorInfo"];
    let status = code.as_object().and_then(|code| code.values().next()?["httpStatusCode"].as_u64());
    match (str_of(code), status) {
        ("usageLimitExceeded", _) => {
            fault(Reason::RuntimeQuotaExhausted, "the Codex quota is spent").until(quota.spent_until())
        }
        (code, _) if code.ends_with("SpendLimitExceeded") => {
            fault(Reason::RuntimeQuotaExhausted, "the Codex account has reached its spending limit")
        }
        ("rateLimitExceeded" | "serverOverloaded" | "flexUnavailable", _) | (_, Some(429)) => {
            fault(Reason::RuntimeRateLimited, "Codex's service asks for a wait").until(quota.spent_until())
        }
        ("unauthorized", _) | (_, Some(401 | 403)) => {
            fault(Reason::RuntimeAuthMissing, "Codex's login was refused").next(LOG_IN)
        }
        _ if said.starts_with("Missing environment variable") => {
            fault(Reason::RuntimeAuthMissing, "Codex's provider has no key").next("set that variable")
        }
        ("modelNotFound", _) => fault(Reason::RuntimeModelUnavailable, "Codex cannot use the model"),
        ("contextWindowExceeded" | "sessionBudgetExceeded", _) => {
            fault(Reason::RuntimeContextFull, "the session no longer fits the model")
        }
        _ => fault(Reason::RuntimeFailed, "Codex failed"),
    }
}

/// The fault of a request that a current Codex with sound settings would have taken.
pub fn refusal(error: &Value) -> Fault {
    let message = format!("Codex refused to start: {}", text::line(str_of(&error["message"]), 300));
    Fault::new(Reason::RuntimeUnavailable, message).next(UPDATE)
}

/// Whether a refusal to resume says that the session is gone, rather than busy.
pub fn lost_session(error: &Value) -> bool {
    let signs = [
        "no rollout found",
        "invalid thread id",
        "invalid session id",
        "is archived",
        "failed to read thread",
    ];
    signs.iter().any(|sign| str_of(&error["message"]).contains(sign))
}
