//! The one error type: a typed reason, a one-line cause and the next step.

use std::{fmt::Display, io};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Reason, Time};

pub type Result<T, E = Fault> = std::result::Result<T, E>;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Fault {
    pub reason: Reason,
    /// The cause, in one line.
    pub message: String,
    /// What to do about it, ending in the command to paste where there is one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
    /// Longer evidence, such as a program's output or the line of a file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    /// When the cause is known to end, such as a quota's reset.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub until: Option<Time>,
}

impl Fault {
    pub fn new(reason: Reason, message: impl Into<String>) -> Self {
        Self { reason, message: message.into(), next: None, detail: None, until: None }
    }

    pub fn usage(message: impl Into<String>) -> Self {
        Self::new(Reason::UsageInvalid, message)
    }

    pub fn config(message: impl Into<String>) -> Self {
        Self::new(Reason::ConfigInvalid, message)
    }

    pub fn disk_full(doing: impl Display) -> Self {
        Self::new(Reason::DiskFull, format!("cannot {doing}: the disk is full"))
            .next("free some space; `ork worktree gc` removes what is finished")
    }

    #[must_use]
    pub fn next(mut self, next: impl Into<String>) -> Self {
        self.next = Some(next.into());
        self
    }

    #[must_use]
    pub fn detail(mut self, detail: impl Into<String>) -> Self {
        self.detail = Some(detail.into()).filter(|text| !text.trim().is_empty());
        self
    }

    #[must_use]
    pub fn until(mut self, until: Option<Time>) -> Self {
        self.until = until;
        self
    }
}

/// A command's fields as scripts get them: with `ok`, and with why it stopped if it did. Null stays null.
pub fn envelope(mut fields: Value, stop: Option<&Fault>) -> Value {
    if let Some(fault) = stop {
        fields["reason"] = json!(fault.reason);
        fields["message"] = json!(fault.message);
        fields["next"] = json!(fault.next.as_deref().unwrap_or("ork doctor"));
        fault.detail.iter().for_each(|detail| fields["detail"] = json!(detail));
    }
    if !fields.is_null() {
        fields["ok"] = json!(stop.is_none());
    }
    fields
}

/// Turns an IO error into a fault that says what was being done: `.doing("write the log")`.
pub trait Doing<T> {
    fn doing(self, what: impl Display) -> Result<T>;
}

impl<T, E: Into<io::Error>> Doing<T> for Result<T, E> {
    fn doing(self, what: impl Display) -> Result<T> {
        self.map_err(Into::into).map_err(|error| match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => Fault::disk_full(what),
            _ => Fault::new(Reason::IoFailed, format!("cannot {what}: {error}")),
        })
    }
}
