//! Holds a tool call that needs a person against what the owner has already answered.

use serde_json::Value;

use crate::model::{Digest, Grant, GrantScope, PermissionRequest, text};

const SUMMARY_LIMIT: usize = 2_000;

pub enum Verdict {
    Allow,
    AllowOnce(PermissionRequest),
    Refused,
    Ask(PermissionRequest),
}

/// `essence` is the part of the input that takes effect. A model that repeats a call words the rest anew.
pub fn permission(tool: &str, summary: &str, mut essence: Value) -> PermissionRequest {
    essence.sort_all_objects();
    PermissionRequest {
        tool: text::line(tool, 100),
        summary: text::line(summary, SUMMARY_LIMIT),
        input: Digest::of(&essence),
    }
}

/// A grant for one call is taken out of `grants`.
pub fn verdict(grants: &mut Vec<Grant>, asked: PermissionRequest) -> Verdict {
    let find = |scope| {
        grants.iter().position(|grant| {
            let covers_call = scope == GrantScope::Thread || grant.request.input == asked.input;
            grant.scope == scope && grant.request.tool == asked.tool && covers_call
        })
    };
    if find(GrantScope::Deny).is_some() {
        Verdict::Refused
    } else if find(GrantScope::Thread).is_some() {
        Verdict::Allow
    } else if let Some(once) = find(GrantScope::Once) {
        Verdict::AllowOnce(grants.remove(once).request)
    } else {
        Verdict::Ask(asked)
    }
}
