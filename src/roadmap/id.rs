//! The stable name of a page.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::model::{Fault, text};

/// Letters, a dash and a number. `rm-42` is `RM-042`. It is safe in a ref, a path and a shell.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct PageId {
    prefix: String,
    number: u32,
}

impl FromStr for PageId {
    type Err = Fault;

    fn from_str(typed: &str) -> Result<Self, Fault> {
        let parse = || {
            let (prefix, number) = typed.trim().split_once('-')?;
            let is_word = (1..=16).contains(&prefix.len()) && prefix.bytes().all(|b| b.is_ascii_alphabetic());
            let number = number.parse().ok().filter(|_| is_word && !number.starts_with('+'))?;
            Some(Self { prefix: prefix.to_ascii_uppercase(), number })
        };
        parse().ok_or_else(|| {
            Fault::usage(format!("`{}` is not an id such as RM-042 or FEAT-012", text::line(typed, 40)))
                .next("see the ids: ork roadmap status")
        })
    }
}

impl fmt::Display for PageId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}-{:03}", self.prefix, self.number))
    }
}

impl TryFrom<String> for PageId {
    type Error = Fault;

    fn try_from(text: String) -> Result<Self, Fault> {
        text.parse()
    }
}

impl From<PageId> for String {
    fn from(id: PageId) -> Self {
        id.to_string()
    }
}
