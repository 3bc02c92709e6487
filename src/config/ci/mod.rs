//! The manifest's `ci`, and the GitHub Actions workflow that runs `ork ci verify`.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de::Error};

use super::{Manifest, values::Timeout};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Ci {
    /// A check on GitHub, such as `ork-verify`, that must pass on a thread's very commit before it lands.
    #[serde(deserialize_with = "check_name")]
    pub require: Option<String>,
    /// How long that check may stay missing or pending before the owner is asked.
    #[serde(deserialize_with = "Timeout::read", serialize_with = "Timeout::write")]
    #[schemars(with = "String")]
    pub timeout: Duration,
    /// The time between two looks at GitHub. It grows to ten times this while nothing changes.
    #[serde(deserialize_with = "Timeout::read", serialize_with = "Timeout::write")]
    #[schemars(with = "String")]
    pub poll: Duration,
}

impl Default for Ci {
    fn default() -> Self {
        Self { require: None, timeout: Duration::from_secs(2 * 3600), poll: Duration::from_secs(15) }
    }
}

/// SHIP would wait for hours for a check named `true`.
fn check_name<'de, D: Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
    match Option::<String>::deserialize(from)?.map(|name| name.trim().to_owned()) {
        Some(name) if ["", "true", "false", "yes", "no"].contains(&name.to_lowercase().as_str()) => {
            Err(D::Error::custom("`require` takes the name of a check, such as ork-verify"))
        }
        name => Ok(name),
    }
}

impl Ci {
    pub const WORKFLOW: &str = ".github/workflows/ork-verify.yml";

    /// The workflow for a project whose threads land on `base`. `install` is a script that puts ork on `PATH`.
    pub fn workflow(manifest: &Manifest, base: &str, install: Option<&str>) -> String {
        let literal = |branch: &str| branch.replace('+', "\\+").replace('!', "\\!");
        let branches = [literal(&manifest.branch.render("*", "*", "")), format!("!{}", literal(base))];
        let from_source = include_str!("install.sh");
        let script = textwrap::indent(install.unwrap_or(from_source).trim(), &" ".repeat(10));
        include_str!("workflow.yml")
            .replace("[BRANCHES]", &serde_json::json!(branches).to_string())
            .replace("          INSTALL", &script)
    }
}
