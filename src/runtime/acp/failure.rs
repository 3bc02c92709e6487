//! Gives an agent's error its typed reason. The protocol has a code only for a missing login, so the
//! rest are told by the words that model services use.

use serde_json::Value;

use crate::{
    model::{Fault, Reason},
    runtime::{lines::str_of, shown, wording},
};

const AUTH_REQUIRED: i32 = -32000;

/// The first that fits counts.
const SIGNS: [(Reason, &[&str]); 5] = [
    (
        Reason::RuntimeContextFull,
        &["context length", "context window", "contextoverflow", "prompt is too long"],
    ),
    (Reason::RuntimeQuotaExhausted, &["quota", "usage limit", "credit", "insufficient balance"]),
    (Reason::RuntimeRateLimited, &["rate limit", "too many requests", "resource exhausted"]),
    (
        Reason::RuntimeAuthMissing,
        &["api key", "unauthorized", "authenticat", "autherror", "logged in", "bad credentials"],
    ),
    (
        Reason::RuntimeModelUnavailable,
        &["model not found", "modelnotfound", "unknown model", "does not exist or you"],
    ),
];

pub fn of(error: &Value) -> Fault {
    let words = error.to_string().to_lowercase().replace(['_', '-'], " ");
    let told = SIGNS.iter().find(|(_, signs)| signs.iter().any(|sign| words.contains(sign)));
    let coded = (error["code"] == AUTH_REQUIRED).then_some(Reason::RuntimeAuthMissing);
    let reason = told.map(|(reason, _)| *reason).or(coded).unwrap_or(Reason::RuntimeFailed);
    let said = str_of(&error["message"]).trim_start_matches("Internal error: ");
    let fault = wording::failure(reason, "the agent failed", said).detail(shown(&error.to_string()));
    if reason == Reason::RuntimeAuthMissing {
        fault.next("log in with the agent's own program")
    } else {
        fault
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn errors_are_told_apart_by_their_words() {
        for (message, reason) in [
            ("This model's maximum context length is 8192 tokens", Reason::RuntimeContextFull),
            ("insufficient_quota: check your plan", Reason::RuntimeQuotaExhausted),
            ("Rate limit reached for requests", Reason::RuntimeRateLimited),
            ("Incorrect API key provided", Reason::RuntimeAuthMissing),
            ("model_not_found", Reason::RuntimeModelUnavailable),
            ("the stream broke", Reason::RuntimeFailed),
        ] {
            assert_eq!(of(&json!({"code": -32603, "message": message})).reason, reason, "{message}");
        }
        assert_eq!(of(&json!({"code": -32000, "message": "No"})).reason, Reason::RuntimeAuthMissing);
    }
}
