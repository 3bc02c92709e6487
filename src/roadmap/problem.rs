//! What can be wrong with a page.

use std::fmt;

use serde::Serialize;

use crate::model::text;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Rule {
    #[serde(rename = "page.invalid")]
    PageInvalid,
    #[serde(rename = "id.repeated")]
    IdRepeated,
    #[serde(rename = "id.unknown")]
    IdUnknown,
    #[serde(rename = "order.circular")]
    OrderCircular,
    #[serde(rename = "source.missing")]
    SourceMissing,
    #[serde(rename = "symbol.missing")]
    SymbolMissing,
    #[serde(rename = "contract.missing")]
    ContractMissing,
    #[serde(rename = "command.missing")]
    CommandMissing,
    #[serde(rename = "link.broken")]
    LinkBroken,
    #[serde(rename = "merge.off-base")]
    MergeOffBase,
    #[serde(rename = "status.disagrees")]
    StatusDisagrees,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Problem {
    /// From the repository's root.
    pub file: String,
    pub line: usize,
    pub rule: Rule,
    pub message: String,
}

impl Problem {
    pub(super) fn new(file: &str, line: usize, rule: Rule, message: impl AsRef<str>) -> Self {
        Self { file: file.to_owned(), line, rule, message: text::line(message.as_ref(), 400) }
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// The form that editors and CI logs turn into a link.
impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}: {}: {}", self.file, self.line, self.rule, self.message)
    }
}
