//! Tells a subscription from paid billing, by what Codex says of its login, its provider and its limits.

use std::{fmt, net::IpAddr};

use chrono::DateTime;
use serde_json::Value;
use tungstenite::http::Uri;

use super::str_of;
use crate::{
    model::{Fault, Reason, Result, Time, text},
    runtime::{billing, rpc::Outcome},
};

pub const LOG_IN: &str = "log in with `codex login`";
const LOCAL_PROVIDERS: [&str; 2] = ["lmstudio", "ollama"];
/// The settings through which a provider gets a key.
const KEYS: [&str; 7] = [
    "auth",
    "aws",
    "credential_file",
    "env_http_headers",
    "env_key",
    "experimental_bearer_token",
    "http_headers",
];

#[derive(Debug, PartialEq)]
pub enum Login {
    Subscription,
    /// A model on this machine, which takes no key.
    Local,
    Paid(String),
}

impl fmt::Display for Login {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Subscription => f.write_str("subscription"),
            Self::Local => f.write_str("local model"),
            Self::Paid(source) => write!(f, "paid ({source})"),
        }
    }
}

/// Judges the reply to `account/read`. Logged out, Codex would send its requests all the same.
pub fn check(reply: Outcome, config: &Value, paid_allowed: bool) -> Result<Login> {
    let reply = reply.map_err(|error| unreadable(str_of(&error["message"])))?;
    let provider = config["model_provider"].as_str().unwrap_or("openai");
    let (account, endpoint) = (&reply["account"], &config["model_providers"][provider]);
    let has_key = KEYS.iter().any(|key| !endpoint[key].is_null());
    let source = match (str_of(&account["type"]), reply["requiresOpenaiAuth"] != false) {
        _ if has_key => format!("the key of the provider {provider}"),
        ("", true) => {
            return Err(Fault::new(Reason::RuntimeAuthMissing, "Codex is not logged in").next(LOG_IN));
        }
        ("chatgpt", true) => match str_of(&account["planType"]) {
            plan if plan.contains("usage_based") => format!("the plan {plan}"),
            _ => return Ok(Login::Subscription),
        },
        ("apiKey", true) => "an API key".into(),
        _ if LOCAL_PROVIDERS.contains(&provider) || is_loopback(str_of(&endpoint["base_url"])) => {
            return Ok(Login::Local);
        }
        _ => format!("the provider {provider}"),
    };
    let source = text::line(&source, 200);
    if paid_allowed {
        return Ok(Login::Paid(source));
    }
    let remedy = "take that out of Codex's settings and log in to a subscription with `codex login`";
    Err(billing::violation(format!("Codex would bill by use, through {source}"), remedy))
}

/// Codex asks its service about a subscription before it names one.
fn unreadable(cause: &str) -> Fault {
    let cause = text::line(cause, 200);
    if cause.contains("unauthorized") || cause.contains("sign in again") {
        return Fault::new(Reason::RuntimeAuthMissing, format!("Codex's login was refused: {cause}"))
            .next(LOG_IN);
    }
    Fault::new(Reason::RuntimeFailed, format!("Codex cannot tell which account it is on: {cause}"))
        .next("check the network, and run `codex doctor`")
}

fn is_loopback(url: &str) -> bool {
    let url = url.parse::<Uri>().unwrap_or_default();
    let host = url.host().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

/// The account's fullest window, which is the one that will stop it.
#[derive(Default)]
pub struct Quota {
    pub used: Option<f64>,
    pub resets_at: Option<Time>,
    has_credits: bool,
}

impl Quota {
    /// Takes a snapshot of the limits. Past its quota, an account with credits goes on and pays, unasked.
    /// `is_reply` says that the snapshot came with an answer of the model.
    pub fn see(&mut self, limits: &Value, is_reply: bool, paid_allowed: bool) -> Result<()> {
        self.has_credits = limits["credits"]["hasCredits"].as_bool().unwrap_or(self.has_credits);
        // Of two spent windows, the later reset counts.
        let windows = ["primary", "secondary"].into_iter().filter_map(|name| {
            Some((
                limits[name]["usedPercent"].as_f64()?.min(100.0) / 100.0,
                limits[name]["resetsAt"].as_i64(),
            ))
        });
        let Some((used, reset)) = windows.reduce(|a, b| if b > a { b } else { a }) else { return Ok(()) };
        let had_room = self.used.is_some_and(|used| used < 1.0);
        self.used = Some(used);
        self.resets_at = reset.and_then(|seconds| DateTime::from_timestamp(seconds, 0));
        if !self.is_on_credits() || paid_allowed {
            return Ok(());
        }
        let fault = if is_reply && !had_room {
            let message = "the subscription's quota is spent, and Codex began to use paid credits";
            billing::violation(message.into(), "wait for the quota's reset")
        } else {
            Fault::new(
                Reason::RuntimeQuotaExhausted,
                "the Codex quota is spent, and only paid credits are left",
            )
        };
        Err(fault.until(self.resets_at))
    }

    pub fn is_on_credits(&self) -> bool {
        self.has_credits && self.used >= Some(1.0)
    }

    /// When the account can work again, if it is a window that stops it.
    pub fn spent_until(&self) -> Option<Time> {
        self.resets_at.filter(|_| self.used >= Some(1.0))
    }
}
