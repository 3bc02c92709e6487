//! Values that are checked as they are read, so that an error names their line.

use std::{
    borrow::Cow,
    fmt,
    marker::PhantomData,
    path::{Component, Path},
    time::Duration,
};

use globset::{GlobBuilder, GlobSet};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{
    Deserialize, Deserializer, Serialize, Serializer,
    de::{self, Error as _, IntoDeserializer, value::MapAccessDeserializer},
};

use crate::model::{RuntimeChoice, RuntimeName, text};

/// Path patterns, read as git reads `.gitignore`: one with no `/` matches at any depth, and one that matches a
/// folder matches all that is in it.
#[derive(Debug, Clone, Default, Serialize)]
#[serde(transparent)]
pub struct Globs {
    patterns: Vec<String>,
    #[serde(skip)]
    set: GlobSet,
}

impl Globs {
    pub fn new(patterns: impl IntoIterator<Item = impl Into<String>>) -> Result<Self, String> {
        let patterns: Vec<String> = patterns.into_iter().map(Into::into).collect();
        let mut set = GlobSet::builder();
        for pattern in &patterns {
            let bare = pattern.trim().trim_end_matches('/');
            if bare.is_empty() || bare.starts_with('!') || bare.split('/').any(|part| part == "..") {
                return Err(format!(
                    "`{pattern}` is not a pattern of paths in the repository (no `!`, no `..`)"
                ));
            }
            let rooted = match bare.strip_prefix("./").or(bare.strip_prefix('/')) {
                Some(rest) => rest.to_owned(),
                None if bare.contains('/') => bare.to_owned(),
                None => format!("**/{bare}"),
            };
            let glob = GlobBuilder::new(&rooted).literal_separator(true).build();
            set.add(glob.map_err(|error| format!("bad pattern `{pattern}`: {}", error.kind()))?);
        }
        Ok(Self { patterns, set: set.build().map_err(|error| error.to_string())? })
    }

    /// Whether a path, relative to the repository's root, matches.
    pub fn is_match(&self, path: impl AsRef<Path>) -> bool {
        path.as_ref().ancestors().any(|part| !part.is_empty() && self.set.is_match(part))
    }

    pub fn patterns(&self) -> &[String] {
        &self.patterns
    }

    pub fn is_empty(&self) -> bool {
        self.patterns.is_empty()
    }
}

impl PartialEq for Globs {
    fn eq(&self, other: &Self) -> bool {
        self.patterns == other.patterns
    }
}

impl<'de> Deserialize<'de> for Globs {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        /// Every command compiles them anew.
        const MOST: usize = 1_000;
        let patterns = list(from)?;
        if patterns.len() > MOST {
            return Err(D::Error::custom(format!(
                "a list holds at most {MOST} patterns: use `*`, or name folders"
            )));
        }
        Self::new(patterns).map_err(D::Error::custom)
    }
}

impl JsonSchema for Globs {
    fn schema_name() -> Cow<'static, str> {
        "Globs".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        Vec::<String>::json_schema(generator)
    }
}

/// A list of texts, where a single one needs no brackets.
pub fn list<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    struct OneOrMany;
    impl<'de> de::Visitor<'de> for OneOrMany {
        type Value = Vec<String>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a list, such as [a, b]")
        }

        fn visit_unit<E: de::Error>(self) -> Result<Self::Value, E> {
            Ok(Vec::new())
        }

        fn visit_str<E: de::Error>(self, one: &str) -> Result<Self::Value, E> {
            Ok(vec![one.to_owned()])
        }

        fn visit_seq<A: de::SeqAccess<'de>>(self, many: A) -> Result<Self::Value, A::Error> {
            Vec::deserialize(de::value::SeqAccessDeserializer::new(many))
        }
    }
    from.deserialize_any(OneOrMany)
}

/// Paths that cannot leave the tree that they are relative to.
pub fn tree_paths<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    let tidy = |path: String| {
        let tidied = path.trim().trim_start_matches("./").trim_end_matches('/');
        let is_inside = |part| matches!(part, Component::Normal(name) if !name.eq_ignore_ascii_case(".git"));
        if tidied.is_empty() || !Path::new(tidied).components().all(is_inside) {
            return Err(D::Error::custom(format!("`{path}` must be a path inside the working tree")));
        }
        Ok(tidied.to_owned())
    };
    list(from)?.into_iter().map(tidy).collect()
}

pub fn at_least_one<'de, D: Deserializer<'de>>(from: D) -> Result<usize, D::Error> {
    let written = String::deserialize(from)?;
    let number = written.trim().parse().ok().filter(|number| *number > 0);
    number.ok_or_else(|| D::Error::custom(format!("`{written}` is not a whole number of 1 or more")))
}

/// A length of time such as `90s` or `1h 30m`.
pub struct Timeout(pub Duration);

impl Timeout {
    const LONGEST: Duration = Duration::from_secs(7 * 86_400);

    pub fn read<'de, D: Deserializer<'de>>(from: D) -> Result<Duration, D::Error> {
        Self::deserialize(from).map(|timeout| timeout.0)
    }

    pub fn write<S: Serializer>(duration: &Duration, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(&humantime::format_duration(*duration))
    }
}

impl<'de> Deserialize<'de> for Timeout {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let written = String::deserialize(from)?;
        // In lower case `10M` is ten minutes, as its writer meant, and not ten months.
        match humantime::parse_duration(&written.to_lowercase()) {
            Ok(duration) if !duration.is_zero() && duration <= Self::LONGEST => Ok(Self(duration)),
            _ => Err(D::Error::custom(format!(
                "`{written}` is not a time above zero and up to a week, with its unit, such as 90s, 10m or 1h"
            ))),
        }
    }
}

/// A mapping that can also be written as the text of its main key alone.
pub trait Shorthand: Sized {
    const EXPECTED: &str;
    fn from_text<E: de::Error>(text: &str) -> Result<Self, E>;
}

pub struct Short<T>(pub T);

impl<'de, T: Shorthand + Deserialize<'de>> Deserialize<'de> for Short<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        struct TextOrMap<T>(PhantomData<T>);
        impl<'de, T: Shorthand + Deserialize<'de>> de::Visitor<'de> for TextOrMap<T> {
            type Value = T;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(T::EXPECTED)
            }

            /// `true` and `false` are programs too.
            fn visit_bool<E: de::Error>(self, word: bool) -> Result<T, E> {
                T::from_text(&word.to_string())
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
                T::from_text(text)
            }

            fn visit_map<A: de::MapAccess<'de>>(self, map: A) -> Result<T, A::Error> {
                T::deserialize(MapAccessDeserializer::new(map))
            }
        }
        from.deserialize_any(TextOrMap(PhantomData)).map(Short)
    }
}

impl Shorthand for RuntimeChoice {
    const EXPECTED: &str = "a runtime's name, or a mapping with `name`, `model`, `effort` or `command`";

    fn from_text<E: de::Error>(text: &str) -> Result<Self, E> {
        let name = RuntimeName::deserialize(text.to_lowercase().into_deserializer())?;
        Ok(Self { name: Some(name), ..Self::default() })
    }
}

pub fn runtime<'de, D: Deserializer<'de>>(from: D) -> Result<RuntimeChoice, D::Error> {
    Ok(Option::<Short<_>>::deserialize(from)?.map_or_default(|short| short.0))
}

/// Puts values in for `{name}`, `{id}` and `{title}`. Braces in a value stay text.
fn fill(template: &str, name: &str, id: &str, title: &str) -> Result<String, String> {
    let mut parts = template.split('{');
    let mut filled = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (value, rest) = match part.split_once('}') {
            Some(("name", rest)) => (name, rest),
            Some(("id", rest)) => (id, rest),
            Some(("title", rest)) => (title, rest),
            _ => return Err(format!("`{template}` may hold only {{name}}, {{id}} and {{title}}")),
        };
        filled.extend([value, rest]);
    }
    Ok(filled)
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct BranchTemplate(String);

impl BranchTemplate {
    /// The branch of a thread. The title goes in as lower-case words joined by hyphens.
    pub fn render(&self, name: &str, id: &str, title: &str) -> String {
        let words = title.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        let slug: String = words.collect::<Vec<_>>().join("-").to_lowercase().chars().take(48).collect();
        let slug = if slug.is_empty() { name } else { slug.trim_end_matches('-') };
        fill(&self.0, name, id, slug).expect("checked when it was read")
    }
}

impl Default for BranchTemplate {
    fn default() -> Self {
        Self("ork/{name}".into())
    }
}

impl TryFrom<String> for BranchTemplate {
    type Error = String;

    fn try_from(template: String) -> Result<Self, String> {
        let sample = fill(&template, "name", "id", "title")?;
        if !template.contains("{name}") && !template.contains("{id}") {
            return Err(format!(
                "`{template}` needs {{name}} or {{id}}, so that each thread has its own branch"
            ));
        }
        // The rules of git-check-ref-format.
        let is_bad_part = |part: &str| part.is_empty() || part.starts_with('.') || part.ends_with(".lock");
        if sample.contains(|c: char| c.is_control() || " ~^:?*[\\}".contains(c))
            || sample.contains("..")
            || sample.starts_with('-')
            || sample.ends_with('.')
            || sample.split('/').any(is_bad_part)
        {
            return Err(format!("`{template}` does not make a valid branch name"));
        }
        Ok(Self(template))
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct SubjectTemplate(String);

impl SubjectTemplate {
    /// The subject of a thread's commit, on one line.
    pub fn render(&self, name: &str, id: &str, title: &str) -> String {
        text::line(&fill(&self.0, name, id, title).expect("checked when it was read"), 200)
    }
}

impl Default for SubjectTemplate {
    fn default() -> Self {
        Self("{title}".into())
    }
}

impl TryFrom<String> for SubjectTemplate {
    type Error = String;

    fn try_from(template: String) -> Result<Self, String> {
        if fill(&template, "name", "id", "title")?.trim().is_empty() {
            return Err("a commit's subject cannot be empty".into());
        }
        Ok(Self(template))
    }
}
