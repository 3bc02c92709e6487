//! A page's YAML front matter, as text with the line of each value.

use std::{fmt, ops::Range};

use serde::{
    Deserialize, Deserializer,
    de::{self, MapAccess, SeqAccess, Visitor},
};
use serde_saphyr::Spanned;

use crate::{config::yaml, model::request};

/// A value, and the line that it is on.
#[derive(Debug, Clone, PartialEq)]
pub struct At<T> {
    pub value: T,
    pub line: usize,
}

#[derive(Debug)]
pub enum Node {
    Nothing,
    Text(String),
    List(Vec<At<Node>>),
    /// The keys are in lower case.
    Map(Vec<(At<String>, At<Node>)>),
}

/// The bytes between the two `---` lines, and where the body starts.
pub fn find(text: &str) -> Option<(Range<usize>, usize)> {
    let (yaml, body) = request::front_matter(text);
    let start = text.find(yaml)?;
    Some((start + yaml.find('\n')? + 1..start + yaml.len(), text.len() - body.len()))
}

/// Reads the front matter that ends where `text` does. An error is its line and its cause.
pub fn parse(text: &str) -> Result<Node, At<String>> {
    let read = yaml::parse::<Spanned<Raw>>(text, "").map_err(|fault| {
        let place = fault.message.trim_start_matches(':').split_once(": ");
        match place.and_then(|(line, cause)| Some((line.parse().ok()?, cause))) {
            Some((line, cause)) => At { value: cause.to_owned(), line },
            None => At { value: format!("the front matter{}", fault.message), line: 1 },
        }
    })?;
    Ok(node(read, &text.lines().collect::<Vec<_>>()).value)
}

fn node(raw: Spanned<Raw>, lines: &[&str]) -> At<Node> {
    let value = match raw.value {
        Raw::Nothing => Node::Nothing,
        Raw::Text(text) if text.trim().is_empty() => Node::Nothing,
        Raw::Text(text) => Node::Text(text.trim().to_owned()),
        // YAML takes a commit such as 0123456 or 12345e6 for a number, so it is read as it was typed.
        Raw::Literal => {
            let line = lines.get((raw.defined.line() as usize).saturating_sub(1)).unwrap_or(&"");
            let typed = line.chars().skip((raw.defined.column() as usize).saturating_sub(1));
            Node::Text(typed.take_while(|c| !c.is_whitespace() && !",]}".contains(*c)).collect())
        }
        Raw::List(items) => Node::List(items.into_iter().map(|item| node(item, lines)).collect()),
        Raw::Map(entries) => {
            let entry = |(key, value): (Spanned<String>, _)| {
                let key = At { value: key.value.to_lowercase(), line: key.referenced.line() as usize };
                (key, node(value, lines))
            };
            Node::Map(entries.into_iter().map(entry).collect())
        }
    };
    At { value, line: raw.referenced.line() as usize }
}

enum Raw {
    Nothing,
    Text(String),
    Literal,
    List(Vec<Spanned<Raw>>),
    Map(Vec<(Spanned<String>, Spanned<Raw>)>),
}

impl<'de> Deserialize<'de> for Raw {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(Anything)
    }
}

struct Anything;

impl<'de> Visitor<'de> for Anything {
    type Value = Raw;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("text, a list or a mapping")
    }

    fn visit_unit<E: de::Error>(self) -> Result<Raw, E> {
        Ok(Raw::Nothing)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Raw, E> {
        Ok(Raw::Text(text.to_owned()))
    }

    fn visit_bool<E: de::Error>(self, _: bool) -> Result<Raw, E> {
        Ok(Raw::Literal)
    }

    fn visit_i64<E: de::Error>(self, _: i64) -> Result<Raw, E> {
        Ok(Raw::Literal)
    }

    fn visit_u64<E: de::Error>(self, _: u64) -> Result<Raw, E> {
        Ok(Raw::Literal)
    }

    fn visit_f64<E: de::Error>(self, _: f64) -> Result<Raw, E> {
        Ok(Raw::Literal)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Raw, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose()).collect::<Result<_, _>>().map(Raw::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Raw, A::Error> {
        std::iter::from_fn(|| entries.next_entry().transpose()).collect::<Result<_, _>>().map(Raw::Map)
    }
}
