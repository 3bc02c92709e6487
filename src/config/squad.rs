//! A squad's file. `docs/squads.md` describes it.

use serde::{Deserialize, Deserializer, de::Error};

use super::{
    values::{self, Short, Timeout},
    yaml,
};
use crate::model::{Fault, Result, RuntimeChoice, RuntimeName, Severity, Squad, ToolRule, ToolRules};

/// Each review is a whole run of an agent, on every commit.
const REVIEWER_LIMIT: usize = 5;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    #[serde(deserialize_with = "count")]
    coders: Option<usize>,
    #[serde(deserialize_with = "count")]
    reviewers: Option<usize>,
    roles: Roles,
    time_limit: Option<Timeout>,
    threshold: Option<Severity>,
    tools: Tools,
    permissions: Permissions,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Roles {
    #[serde(deserialize_with = "values::runtime")]
    planner: RuntimeChoice,
    #[serde(deserialize_with = "values::runtime")]
    coder: RuntimeChoice,
    #[serde(deserialize_with = "one_or_many")]
    reviewer: Vec<RuntimeChoice>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Tools {
    #[serde(deserialize_with = "rules")]
    allow: Vec<ToolRule>,
    #[serde(deserialize_with = "rules")]
    deny: Vec<ToolRule>,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Permissions {
    #[default]
    Confined,
    Yolo,
}

/// The squad that a file describes. Its `yolo` is only a wish, until the user has agreed.
pub fn parse(name: &str, text: &str, file_name: &str) -> Result<Squad> {
    let File { coders, reviewers, roles, time_limit, threshold, tools, permissions } =
        yaml::parse(text, file_name)?;
    let listed = if roles.reviewer.is_empty() { vec![RuntimeChoice::default()] } else { roles.reviewer };
    let reviewers = reviewers.unwrap_or(listed.len());
    let wrong = |cause: String| {
        Err(Fault::config(format!("{file_name}: {cause}")).next(format!("correct {file_name}")))
    };
    if reviewers > REVIEWER_LIMIT {
        return wrong(format!("a squad has at most {REVIEWER_LIMIT} reviewers, not {reviewers}"));
    }
    if reviewers < listed.len() {
        return wrong(format!("`reviewers` is {reviewers}, but `roles.reviewer` lists {}", listed.len()));
    }
    Ok(Squad {
        name: name.to_owned(),
        coders,
        planner: named(roles.planner),
        coder: named(roles.coder),
        reviewers: listed.into_iter().cycle().take(reviewers).map(named).collect(),
        time_limit: time_limit.map(|limit| limit.0),
        threshold,
        tools: ToolRules { allow: tools.allow, deny: tools.deny },
        yolo: permissions == Permissions::Yolo,
    })
}

/// A role with a command and no runtime would otherwise take the manifest's runtime, which ignores the command.
fn named(role: RuntimeChoice) -> RuntimeChoice {
    RuntimeChoice { name: role.name.or(role.command.as_ref().map(|_| RuntimeName::Command)), ..role }
}

fn count<'de, D: Deserializer<'de>>(from: D) -> Result<Option<usize>, D::Error> {
    values::at_least_one(from).map(Some)
}

fn rules<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<ToolRule>, D::Error> {
    values::list(from)?.iter().map(|rule| rule.parse().map_err(D::Error::custom)).collect()
}

fn one_or_many<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<RuntimeChoice>, D::Error> {
    use serde::de::{self, IntoDeserializer, value};

    struct OneOrMany;
    impl<'de> de::Visitor<'de> for OneOrMany {
        type Value = Vec<Short<RuntimeChoice>>;

        fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.write_str("a runtime, or a list of them")
        }

        fn visit_unit<E: Error>(self) -> Result<Self::Value, E> {
            Ok(Vec::new())
        }

        fn visit_str<E: Error>(self, name: &str) -> Result<Self::Value, E> {
            Short::deserialize(name.into_deserializer()).map(|one| vec![one])
        }

        fn visit_map<A: de::MapAccess<'de>>(self, one: A) -> Result<Self::Value, A::Error> {
            RuntimeChoice::deserialize(value::MapAccessDeserializer::new(one)).map(|one| vec![Short(one)])
        }

        fn visit_seq<A: de::SeqAccess<'de>>(self, many: A) -> Result<Self::Value, A::Error> {
            Vec::deserialize(value::SeqAccessDeserializer::new(many))
        }
    }
    Ok(from.deserialize_any(OneOrMany)?.into_iter().map(|short| short.0).collect())
}
