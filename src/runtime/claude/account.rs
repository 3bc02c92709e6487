//! Tells a subscription from paid billing, by what Claude says of its own login.

use serde_json::Value;

use super::str_of;
use crate::{
    model::{Fault, Reason, Result},
    runtime::billing,
};

pub const LOG_IN: &str = "log in with `claude auth login`";

/// Judges the output of `claude auth status`, which shows most paid logins but not all.
pub fn login_kind(status: &Value, paid_allowed: bool, withheld: Option<&str>) -> Result<String> {
    if status["loggedIn"] != true {
        return Err(logged_out(withheld));
    }
    let paid_by = match (str_of(&status["apiProvider"]), str_of(&status["authMethod"])) {
        ("firstParty", "claude.ai" | "oauth_token") => return Ok("subscription".into()),
        ("firstParty", method) => method,
        (provider, _) => provider,
    };
    if paid_allowed { Ok(format!("paid ({paid_by})")) } else { Err(paid(paid_by)) }
}

/// Judges the `account` of the reply to `initialize`, which is what the session will really use.
/// True if that is billed by use.
pub fn check(account: &Value, paid_allowed: bool, withheld: Option<&str>) -> Result<bool> {
    let key = account["apiKeySource"].as_str().filter(|source| *source != "none");
    let provider = account["apiProvider"].as_str().filter(|provider| *provider != "firstParty");
    let paid_by = match (key.or(provider), str_of(&account["tokenSource"])) {
        (Some(source), _) => source,
        (None, "none") => return Err(logged_out(withheld)),
        (None, "CLAUDE_CODE_OAUTH_TOKEN" | "CLAUDE_CODE_OAUTH_TOKEN_FILE_DESCRIPTOR" | "claude.ai") => {
            return Ok(false);
        }
        (None, "") if account["subscriptionType"].is_string() => return Ok(false),
        (None, "") => "an account that it does not name",
        (None, source) => source,
    };
    if paid_allowed { Ok(true) } else { Err(paid(paid_by)) }
}

fn logged_out(withheld: Option<&str>) -> Fault {
    let next = withheld.map_or_else(|| LOG_IN.to_owned(), |withheld| format!("{withheld}; or {LOG_IN}"));
    Fault::new(Reason::RuntimeAuthMissing, "Claude Code is not logged in").next(next)
}

fn paid(source: &str) -> Fault {
    billing::violation(
        format!("Claude Code would bill by use, through {source}"),
        "take that out of Claude's settings and log in to a subscription with `claude auth login`",
    )
}
