//! One page of docs/product or docs/roadmap.

use serde::Serialize;
use strum::Display;

use super::{
    PageId, Problem, Rule,
    markdown::Body,
    matter::{self, At, Node},
};
use crate::{config::yaml, model::text};

const KEYS: [&str; 11] = [
    "id",
    "status",
    "sources",
    "contracts",
    "commands",
    "features",
    "after",
    "decision",
    "thread",
    "phase",
    "merge",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Shelf {
    Product,
    Roadmap,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Status {
    Proposed,
    Planned,
    InProgress,
    Shipped,
    Dropped,
    Live,
    Retired,
}

impl Shelf {
    pub fn folder(self) -> &'static str {
        match self {
            Self::Product => "docs/product",
            Self::Roadmap => "docs/roadmap",
        }
    }

    fn statuses(self) -> &'static [Status] {
        use Status::*;
        match self {
            Self::Product => &[Proposed, Live, Retired],
            Self::Roadmap => &[Proposed, Planned, InProgress, Shipped, Dropped],
        }
    }
}

/// A command that a page documents.
#[derive(Debug)]
pub struct Command {
    pub run: String,
    /// Where it is defined, for one that ork cannot look up.
    pub source: Option<String>,
}

/// What a page's front matter says, apart from its id and status.
#[derive(Debug, Default)]
pub struct Fields {
    pub sources: Vec<At<String>>,
    pub contracts: Vec<At<String>>,
    pub commands: Vec<At<Command>>,
    pub features: Vec<At<PageId>>,
    pub after: Vec<At<PageId>>,
    /// A question that only the owner can settle.
    pub decision: Option<String>,
    pub thread: Option<String>,
    pub phase: Option<String>,
    /// Whole or shortened commit ids.
    pub merges: Vec<At<String>>,
}

#[derive(Debug)]
pub struct Page {
    pub shelf: Shelf,
    pub id: At<PageId>,
    pub status: At<Status>,
    pub fields: Fields,
    pub document: Document,
}

/// Any Markdown file of the two folders: a page, an index or a standard.
#[derive(Debug)]
pub struct Document {
    /// From the repository's root.
    pub path: String,
    pub text: String,
    pub body: Body,
}

impl Page {
    /// A page with anything wrong in its front matter is not read at all, since a typo could hide a fact.
    pub(super) fn parse(shelf: Shelf, document: Document) -> Result<Self, Vec<Problem>> {
        let mut reader = Reader { path: &document.path, problems: Vec::new() };
        let read = reader.front_matter(shelf, &document.text);
        if read.is_some() && document.body.title.is_empty() {
            reader.refuse(1, "the page has no title: start its body with `# A title`");
        }
        match (read, reader.problems) {
            (Some((id, status, fields)), problems) if problems.is_empty() => {
                Ok(Self { shelf, id, status, fields, document })
            }
            (_, problems) => Err(problems),
        }
    }

    pub fn path(&self) -> &str {
        &self.document.path
    }

    pub fn title(&self) -> String {
        text::line(&self.document.body.title, 100)
    }

    /// The text below the front matter.
    pub fn prose(&self) -> &str {
        let text = &self.document.text;
        text[matter::find(text).map_or(0, |(_, body)| body)..].trim()
    }

    pub fn is_closed(&self) -> bool {
        matches!(self.status.value, Status::Shipped | Status::Dropped)
    }

    pub(super) fn problem(&self, line: usize, rule: Rule, message: impl AsRef<str>) -> Problem {
        Problem::new(self.path(), line, rule, message)
    }
}

struct Reader<'a> {
    path: &'a str,
    problems: Vec<Problem>,
}

impl Reader<'_> {
    fn refuse(&mut self, line: usize, message: impl AsRef<str>) {
        self.problems.push(Problem::new(self.path, line, Rule::PageInvalid, message));
    }

    fn front_matter(&mut self, shelf: Shelf, file: &str) -> Option<(At<PageId>, At<Status>, Fields)> {
        let parsed = matter::find(file).map(|(inside, _)| matter::parse(&file[..inside.end]));
        let entries = match parsed {
            Some(Ok(Node::Map(entries))) => entries,
            Some(Err(error)) => {
                self.refuse(error.line, error.value);
                return None;
            }
            _ => {
                let advice = "start it as _template.md does, or start its name with `_` if it is no page";
                self.refuse(1, format!("the file has no front matter between two `---` lines: {advice}"));
                return None;
            }
        };
        let (mut id, mut status, mut fields, mut seen) = (None, None, Fields::default(), Vec::new());
        for (At { value: key, line }, node) in entries {
            match key.as_str() {
                _ if seen.contains(&key) => self.refuse(line, format!("`{key}` is given twice")),
                "id" => id = self.one(node).and_then(|typed| self.id(typed)),
                "status" => status = self.one(node).and_then(|typed| self.status(shelf, &typed)),
                "sources" => fields.sources = self.many(node),
                "contracts" => fields.contracts = self.many(node),
                "commands" => fields.commands = items(node).filter_map(|item| self.command(item)).collect(),
                "features" => fields.features = self.ids(node),
                "after" => fields.after = self.ids(node),
                "decision" => fields.decision = self.one(node).map(|typed| typed.value),
                "thread" => fields.thread = self.one(node).map(|typed| typed.value),
                "phase" => fields.phase = self.one(node).map(|typed| typed.value),
                "merge" => fields.merges = self.merges(node),
                // Other keys are a site generator's, unless they are one slip away from ork's.
                _ => {
                    if let Some(near) = KEYS.iter().find(|known| strsim::osa_distance(&key, known) == 1) {
                        self.refuse(line, format!("unknown key `{key}`; did you mean `{near}`?"));
                    }
                    continue;
                }
            }
            seen.push(key);
        }
        if self.problems.is_empty() && (id.is_none() || status.is_none()) {
            self.refuse(
                1,
                format!("the front matter has no `{}`", if id.is_none() { "id" } else { "status" }),
            );
        }
        Some((id?, status?, fields))
    }

    fn one(&mut self, At { value, line }: At<Node>) -> Option<At<String>> {
        match value {
            Node::Nothing => {}
            Node::Text(value) => return Some(At { value, line }),
            _ => self.refuse(line, "expected one piece of text; put it in quotes if it holds `: `"),
        }
        None
    }

    fn many(&mut self, node: At<Node>) -> Vec<At<String>> {
        items(node).filter_map(|item| self.one(item)).collect()
    }

    fn id(&mut self, At { value, line }: At<String>) -> Option<At<PageId>> {
        let id = value.parse::<PageId>().map_err(|fault| self.refuse(line, fault.message));
        id.ok().map(|value| At { value, line })
    }

    fn ids(&mut self, node: At<Node>) -> Vec<At<PageId>> {
        self.many(node).into_iter().filter_map(|typed| self.id(typed)).collect()
    }

    fn status(&mut self, shelf: Shelf, typed: &At<String>) -> Option<At<Status>> {
        let names: Vec<_> = shelf.statuses().iter().map(Status::to_string).collect();
        let word = typed.value.to_lowercase().replace([' ', '_'], "-");
        let found = names.iter().position(|name| *name == word);
        if found.is_none() {
            let near = yaml::nearest(&word, names.iter().map(String::as_str)).unwrap_or_default();
            let (word, all) = (text::clip(&word, 40), names.join(", "));
            self.refuse(
                typed.line,
                format!("unknown status `{word}`; did you mean `{near}`? Use one of: {all}"),
            );
        }
        found.map(|index| At { value: shelf.statuses()[index], line: typed.line })
    }

    fn merges(&mut self, node: At<Node>) -> Vec<At<String>> {
        let mut merges = self.many(node);
        for At { value, line } in &mut merges {
            value.make_ascii_lowercase();
            if !(7..=64).contains(&value.len()) || !value.bytes().all(|byte| byte.is_ascii_hexdigit()) {
                self.refuse(
                    *line,
                    format!("`{}` is not a commit id of 7 digits or more", text::clip(value, 70)),
                );
            }
        }
        merges
    }

    fn command(&mut self, At { value, line }: At<Node>) -> Option<At<Command>> {
        let Node::Map(entries) = value else {
            let run = self.one(At { value, line })?.value;
            return Some(At { value: Command { run, source: None }, line });
        };
        let (count, mut run, mut source) = (entries.len(), None, None);
        for (key, node) in entries {
            match key.value.as_str() {
                "run" => run = self.one(node),
                "source" => source = self.one(node),
                _ => {}
            }
        }
        let Some((run, source)) = run.zip(source).filter(|_| count == 2) else {
            self.refuse(line, "a command is text, or a mapping with `run` and `source`");
            return None;
        };
        Some(At { value: Command { run: run.value, source: Some(source.value) }, line })
    }
}

/// The entries of a list, where a single one needs no brackets.
fn items(node: At<Node>) -> impl Iterator<Item = At<Node>> {
    match node.value {
        Node::List(items) => items.into_iter(),
        _ => vec![node].into_iter(),
    }
}
