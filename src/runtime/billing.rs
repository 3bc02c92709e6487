//! Keeps an agent on the owner's subscription, unless the owner has allowed paid use.

use crate::{
    model::{Fault, Reason},
    process::Env,
};

/// Variables that make an agent program bill by the token, and that silently beat a stored login.
const PAID_VARIABLES: [&str; 10] = [
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "AWS_BEARER_TOKEN_BEDROCK",
    "CLAUDE_CODE_USE_BEDROCK",
    "CLAUDE_CODE_USE_FOUNDRY",
    "CLAUDE_CODE_USE_VERTEX",
    "CODEX_API_KEY",
    "GEMINI_API_KEY",
    "OPENAI_API_KEY",
    "OPENAI_IDENTITY_TOKEN_FILE",
];

pub const HOW_TO_ALLOW: &str = "to allow paid use, set `billing: {paid: true, per_thread: 5, per_day: 20}` (in dollars) in your settings";

pub fn allowed_env(env: &Env, paid_allowed: bool) -> Env {
    let mut env = env.clone();
    env.remove_if(|name| !paid_allowed && PAID_VARIABLES.contains(&name));
    env
}

/// A sentence that names the variables which the agent does not get, if there are any.
pub fn withheld(env: &Env, paid_allowed: bool) -> Option<String> {
    let is_withheld = |name: &&str| !paid_allowed && env.get(name).is_some_and(|value| !value.is_empty());
    let names: Vec<&str> = PAID_VARIABLES.into_iter().filter(is_withheld).collect();
    (!names.is_empty()).then(|| format!("the agent does not get {}: {HOW_TO_ALLOW}", names.join(", ")))
}

pub fn violation(message: String, remedy: &str) -> Fault {
    Fault::new(Reason::CostViolation, message).next(format!("{remedy}; or, {HOW_TO_ALLOW}"))
}
