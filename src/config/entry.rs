//! Reads and changes one entry in another program's settings. All else stays as it is written, comments included.
//!
//! A change is saved only if the new text reads back as the old settings with that one change. No fault quotes
//! the file, since it may hold secrets.

use std::{
    fmt::Display,
    fs::File,
    io::{ErrorKind, Read},
    ops::Range,
    path::{Path, PathBuf},
};

use jsonc_parser::{
    ParseOptions,
    cst::{CstInputValue, CstObject, CstRootNode},
};
use serde_json::{Map, Value, json};
use toml_edit::{DocumentMut, Item, Table, TableLike};

use super::{edit, yaml};
use crate::model::{Doing, Fault, Result};

pub type Fields = Map<String, Value>;

const BYTE_LIMIT: u64 = 32 << 20;
const BOM: &str = "\u{feff}";

#[derive(Debug, Clone, Copy)]
pub enum Format {
    /// JSON, with JSON5's comments and bare keys.
    Json,
    Toml,
    Yaml,
}

/// The mapping at `keys` in a file. Neither need exist.
#[derive(Debug, Clone)]
pub struct Entry {
    pub file: PathBuf,
    pub format: Format,
    pub keys: Vec<&'static str>,
}

/// The text of a file, or `None` where there is no such file.
pub fn read(file: &Path) -> Result<Option<String>> {
    let doing = || format!("read {}", file.display());
    let opened = match File::open(file) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        opened => opened.doing(doing())?,
    };
    if opened.metadata().doing(doing())?.len() > BYTE_LIMIT {
        return Err(Fault::config(format!("{} is over 32 MiB", file.display())).next("shorten it"));
    }
    let mut text = String::new();
    opened.take(BYTE_LIMIT).read_to_string(&mut text).doing(doing())?;
    Ok(Some(text))
}

impl Entry {
    pub fn get(&self) -> Result<Option<Fields>> {
        let mut fields = self.parse(read(&self.file)?.unwrap_or_default().trim_start_matches(BOM))?;
        for key in &self.keys {
            fields = match fields.remove(*key) {
                None | Some(Value::Null) => return Ok(None),
                Some(Value::Object(inner)) => inner,
                Some(_) => return Err(self.invalid(format!("`{key}` holds no keys and values"))),
            };
        }
        Ok(Some(fields))
    }

    /// Sets the entry, or removes it and each section that this leaves empty.
    pub fn set(&self, entry: Option<&Fields>) -> Result<()> {
        edit::replace(&self.file, if self.file.exists() { 0o777 } else { 0o600 }, &self.text_with(entry)?)
    }

    /// What `set` would write.
    pub fn text_with(&self, entry: Option<&Fields>) -> Result<String> {
        let saved = read(&self.file)?.unwrap_or_default();
        let (bom, old) = saved.strip_prefix(BOM).map_or(("", &*saved), |rest| (BOM, rest));
        let is_crlf = old.contains('\n') && old.matches('\n').count() == old.matches("\r\n").count();
        let old = if is_crlf { old.replace("\r\n", "\n") } else { old.to_owned() };
        let mut wanted = self.parse(&old)?;
        let depth = put(&mut wanted, &self.keys, entry);
        let (keys, entry) = (&self.keys[..depth], entry.map(|entry| json!(entry)));
        let top = wanted.get(keys[0]).unwrap_or(&Value::Null);
        let drafts = match self.format {
            Format::Json => vec![with_json(&old, keys, entry.as_ref())],
            Format::Toml => vec![with_toml(&old, keys, entry.as_ref())],
            // A section on one line is written anew.
            Format::Yaml => {
                vec![with_yaml(&old, keys, entry.as_ref()), Some(edit::with_key(&old, keys[0], top))]
            }
        };
        let new = drafts.into_iter().flatten().find(|new| self.parse(new).is_ok_and(|read| read == wanted));
        let new = new.ok_or_else(|| self.invalid("it is laid out in a way that ork cannot change safely"))?;
        Ok(bom.to_owned() + &if is_crlf { new.replace('\n', "\r\n") } else { new })
    }

    fn parse(&self, text: &str) -> Result<Fields> {
        let value = match self.format {
            Format::Json => CstRootNode::parse(text, &ParseOptions::default())
                .map_err(|error| self.invalid(error))?
                .to_serde_value()
                .unwrap_or(json!({})),
            Format::Toml => from_toml(
                text.parse::<DocumentMut>()
                    .map_err(|error| {
                        let before =
                            text.get(..error.span().map_or(0, |span| span.start)).unwrap_or_default();
                        self.invalid(format!("{} on line {}", error.message(), before.split('\n').count()))
                    })?
                    .as_item(),
            ),
            Format::Yaml => yaml::parse(text, &self.file.to_string_lossy())
                .map_err(|fault| Fault { detail: None, ..fault })?,
        };
        match value {
            Value::Object(fields) => Ok(fields),
            _ => Err(self.invalid("it holds no keys and values")),
        }
    }

    fn invalid(&self, cause: impl Display) -> Fault {
        Fault::config(format!("{}: {cause}", self.file.display()))
            .next("correct that file and try again; ork has not changed it")
    }
}

/// Makes the change in plain data, and returns how many of the keys lead to what was set or removed.
fn put(fields: &mut Fields, keys: &[&str], entry: Option<&Fields>) -> usize {
    let Some((&key, rest)) = keys.split_first() else {
        *fields = entry.cloned().unwrap_or_default();
        return 0;
    };
    let mut inner = fields.remove(key).and_then(|old| old.as_object().cloned()).unwrap_or_default();
    let depth = put(&mut inner, rest, entry);
    if inner.is_empty() {
        return 1;
    }
    fields.insert(key.to_owned(), inner.into());
    depth + 1
}

fn with_json(old: &str, keys: &[&str], entry: Option<&Value>) -> Option<String> {
    let root = CstRootNode::parse(old, &ParseOptions::default()).ok()?;
    let (key, sections) = keys.split_last()?;
    let section = sections
        .iter()
        .fold(root.object_value_or_set(), |outer: CstObject, key| outer.object_value_or_set(key));
    match (section.get(key), entry.map(to_json)) {
        (Some(old), Some(new)) => old.set_value(new),
        (Some(old), None) => old.remove(),
        (None, Some(new)) => drop(section.append(key, new)),
        (None, None) => {}
    }
    Some(root.to_string())
}

fn to_json(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => text.into(),
        Value::Array(items) => CstInputValue::Array(items.iter().map(to_json).collect()),
        Value::Object(fields) => {
            CstInputValue::Object(fields.iter().map(|(key, value)| (key.clone(), to_json(value))).collect())
        }
    }
}

fn with_toml(old: &str, keys: &[&str], entry: Option<&Value>) -> Option<String> {
    let mut document: DocumentMut = old.parse().ok()?;
    let (key, sections) = keys.split_last()?;
    let mut section: &mut dyn TableLike = document.as_table_mut();
    for key in sections {
        let mut headless = Table::new();
        headless.set_implicit(true);
        section = section.entry(key).or_insert(headless.into()).as_table_like_mut()?;
    }
    match entry {
        Some(entry) => section.insert(key, Item::from(to_toml(entry)?).into_table().ok()?.into()),
        None => section.remove(key),
    };
    Some(document.to_string())
}

fn to_toml(value: &Value) -> Option<toml_edit::Value> {
    match value {
        Value::Null => None,
        Value::Bool(flag) => Some((*flag).into()),
        Value::Number(number) => number.as_i64().map(Into::into).or(number.as_f64().map(Into::into)),
        Value::String(text) => Some(text.into()),
        Value::Array(items) => items.iter().map(to_toml).collect(),
        Value::Object(fields) => fields.iter().map(|(key, value)| Some((key, to_toml(value)?))).collect(),
    }
}

fn from_toml(item: &Item) -> Value {
    use toml_edit::Value::*;
    if let Some(table) = item.as_table_like() {
        return table.iter().map(|(key, item)| (key, from_toml(item))).collect();
    }
    match item.clone().into_value() {
        Ok(Array(items)) => items.into_iter().map(|item| from_toml(&item.into())).collect(),
        Ok(String(text)) => json!(text.value()),
        Ok(Integer(number)) => json!(number.value()),
        Ok(Float(number)) => json!(number.value()),
        Ok(Boolean(flag)) => json!(flag.value()),
        Ok(Datetime(time)) => json!(time.value().to_string()),
        Ok(InlineTable(_)) | Err(_) => Value::Null,
    }
}

/// Splices the lines of one key of a top-level section that is written as a block.
fn with_yaml(old: &str, keys: &[&str], entry: Option<&Value>) -> Option<String> {
    let [section, key] = keys else { return None };
    let mut lines: Vec<String> = old.lines().map(str::to_owned).collect();
    let outer = block(&lines, 0..lines.len(), 0, section)?;
    let inside = outer.start + 1..outer.end;
    let indent = lines[inside.clone()].iter().find_map(|line| indent_of(line))?;
    let own = block(&lines, inside, indent, key).unwrap_or(outer.end..outer.end);
    let written = entry.map(|entry| serde_saphyr::to_string(&json!({*key: entry}))).transpose().ok()?;
    lines.splice(own, written.iter().flat_map(|text| text.lines()).map(|line| " ".repeat(indent) + line));
    Some(lines.join("\n") + "\n")
}

/// The lines of a key and its value.
fn block(lines: &[String], within: Range<usize>, indent: usize, key: &str) -> Option<Range<usize>> {
    let names_it =
        |line: &str| line.split(':').next().is_some_and(|name| name.trim_matches([' ', '"', '\'']) == key);
    let start = within.clone().find(|&at| indent_of(&lines[at]) == Some(indent) && names_it(&lines[at]))?;
    let rest = (start + 1..within.end).filter_map(|at| Some((at, indent_of(&lines[at])?)));
    Some(start..rest.take_while(|(_, own)| *own > indent).last().map_or(start, |(at, _)| at) + 1)
}

/// Nothing for a blank line or a comment.
fn indent_of(line: &str) -> Option<usize> {
    line.find(|c| c != ' ').filter(|&at| !line[at..].starts_with('#'))
}
