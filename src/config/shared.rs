//! The manifest's rules for threads that share the owner's checkout.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

use super::values::{self, Timeout};
use crate::model::RuntimeChoice;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Shared {
    /// An edit is denied within this many lines of another's region.
    #[serde(deserialize_with = "values::at_least_one")]
    pub margin: usize,
    /// Regions end when their holder has not changed their file for this long.
    #[serde(deserialize_with = "Timeout::read", serialize_with = "Timeout::write")]
    #[schemars(with = "String")]
    pub idle: Duration,
    /// A command that ork runs on the shared checkout after each GO. If it fails, the line stops.
    pub check: Option<String>,
    /// The agent that may allow an overlapping edit, written like `runtime`. Unset, a denial is final.
    #[serde(deserialize_with = "arbiter")]
    #[schemars(with = "Option<serde_json::Value>")]
    pub arbiter: Option<RuntimeChoice>,
    /// The time allowed to the arbiter, up to two minutes.
    #[serde(deserialize_with = "Timeout::read", serialize_with = "Timeout::write")]
    #[schemars(with = "String")]
    pub arbiter_timeout: Duration,
}

impl Default for Shared {
    fn default() -> Self {
        Self {
            margin: 3,
            idle: Duration::from_secs(30 * 60),
            check: None,
            arbiter: None,
            arbiter_timeout: Duration::from_secs(45),
        }
    }
}

fn arbiter<'de, D: Deserializer<'de>>(from: D) -> Result<Option<RuntimeChoice>, D::Error> {
    values::runtime(from).map(|choice| Some(choice).filter(|choice| *choice != RuntimeChoice::default()))
}
