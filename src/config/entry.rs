//! Reads and changes one entry in another program's settings. All else stays as it is written, comments included.
//!
//! A change is saved only if the new text reads back as the old settings with that one change. No fault quotes
//! the file, since it may hold secrets.

use std::{
    fmt::Display,
    ops::Range,
    path::{Path, PathBuf},
};

use jsonc_parser::{
    ParseOptions,
    cst::{CstInputValue, CstObject, CstObjectProp, CstRootNode},
};
use serde_json::{Map, Value, json};
use toml_edit::{DocumentMut, Item, Table, TableLike};

use super::{edit, yaml};
use crate::model::{Fault, Result};

pub type Fields = Map<String, Value>;

pub(super) const BYTE_LIMIT: usize = 32 << 20;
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
    edit::read(file, BYTE_LIMIT)
}

impl Entry {
    pub fn get(&self) -> Result<Option<Fields>> {
        self.find(self.parse(read(&self.file)?.unwrap_or_default().trim_start_matches(BOM))?)
    }

    fn find(&self, mut fields: Fields) -> Result<Option<Fields>> {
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
        let keys = &self.keys[..depth];
        let top = wanted.get(keys[0]).unwrap_or(&Value::Null);
        // Where a section is written on one line, only the second way works.
        let drafts = match self.format {
            Format::Json => vec![with_json(&old, &self.keys, entry)],
            Format::Toml => vec![with_toml_lines(&old, &self.keys, entry), with_toml(&old, keys, entry)],
            Format::Yaml => vec![with_yaml(&old, keys, entry), Some(edit::with_key(&old, keys[0], top))],
        };
        let reading = |new: &str| {
            let mut read = self.parse(new).ok()?;
            // A section that stays for its comments reads as none.
            let found = self.find(read.clone()).ok()?;
            put(&mut read, &self.keys, found.as_ref());
            Some(read)
        };
        let new = drafts.into_iter().flatten().find(|new| reading(new).as_ref() == Some(&wanted));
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

fn with_json(old: &str, keys: &[&str], entry: Option<&Fields>) -> Option<String> {
    let root = CstRootNode::parse(old, &ParseOptions::default()).ok()?;
    set_json(&root.object_value_or_set(), keys, entry)?;
    Some(root.to_string())
}

fn set_json(object: &CstObject, keys: &[&str], entry: Option<&Fields>) -> Option<()> {
    let Some((key, rest)) = keys.split_first() else {
        let (old, new) = (object.to_serde_value()?, entry?);
        let gone = old.as_object()?.keys().filter(|key| !new.contains_key(*key));
        gone.filter_map(|key| object.get(key)).for_each(CstObjectProp::remove);
        for (key, value) in new.iter().filter(|(key, value)| old.get(key.as_str()) != Some(*value)) {
            match object.get(key) {
                Some(field) => field.set_value(to_json(value)),
                None => drop(object.append(key, to_json(value))),
            }
        }
        return Some(());
    };
    let inner = object.object_value_or_set(key);
    let is_removed = rest.is_empty() && entry.is_none();
    if !is_removed {
        set_json(&inner, rest, entry)?;
    }
    if is_removed || inner.to_string().split_whitespace().collect::<String>() == "{}" {
        object.get(key)?.remove();
    }
    Some(())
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

/// Adds a table at the very end, or takes its lines out. toml_edit would tie the comments before a table to it,
/// and those are often a neighbour's settings that are switched off.
fn with_toml_lines(old: &str, keys: &[&str], entry: Option<&Fields>) -> Option<String> {
    if entry.is_some() {
        let gap = if old.is_empty() { "" } else { "\n" };
        return Some(format!("{old}{gap}{}", with_toml("", keys, entry)?));
    }
    let (mut new, mut is_inside) = (String::new(), false);
    for line in old.split_inclusive('\n') {
        if let Some(header) = line.trim_start().strip_prefix('[') {
            let names = header.split(['.', ']']).map(|name| name.trim_matches([' ', '"', '\'']));
            is_inside = names.take(keys.len()).eq(keys.iter().copied());
            if is_inside && new.ends_with("\n\n") {
                new.pop();
            }
        }
        if !is_inside || indent_of(line.trim()).is_none() {
            new += line;
        }
    }
    Some(new)
}

fn with_toml(old: &str, keys: &[&str], entry: Option<&Fields>) -> Option<String> {
    let mut document: DocumentMut = old.parse().ok()?;
    let mut table: &mut dyn TableLike = document.as_table_mut();
    let (last, sections) = keys.split_last()?;
    for key in if entry.is_some() { keys } else { sections } {
        let mut headless = Table::new();
        headless.set_implicit(true);
        table = table.entry(key).or_insert(headless.into()).as_table_like_mut()?;
    }
    let gone: Vec<String> = match entry {
        Some(entry) => {
            table.iter().map(|(key, _)| key.to_owned()).filter(|key| !entry.contains_key(key)).collect()
        }
        None => vec![(*last).to_owned()],
    };
    for key in gone {
        table.remove(&key);
    }
    for (key, value) in entry.into_iter().flatten() {
        match table.get_mut(key) {
            Some(item) if from_toml(item) == *value => {}
            Some(item) => {
                let mut new = to_toml(value)?;
                *new.decor_mut() = item.as_value().map_or_default(|old| old.decor().clone());
                *item = new.into();
            }
            None => drop(table.insert(key, to_toml(value)?.into())),
        }
    }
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
fn with_yaml(old: &str, keys: &[&str], entry: Option<&Fields>) -> Option<String> {
    let [section, key] = keys else { return None };
    let mut lines: Vec<String> = old.lines().map(str::to_owned).collect();
    let outer = block(&lines, 0..lines.len(), 0, section)?;
    let inside = outer.start + 1..outer.end;
    let indent = lines[inside.clone()].iter().find_map(|line| indent_of(line))?;
    let own = block(&lines, inside, indent, key).unwrap_or(outer.end..outer.end);
    let written = entry.map(|entry| serde_saphyr::to_string(&json!({*key: entry}))).transpose().ok()?;
    let remarks: Vec<_> =
        lines[own.clone()].iter().filter(|line| indent_of(line).is_none()).cloned().collect();
    let written = written.iter().flat_map(|text| text.lines()).map(|line| " ".repeat(indent) + line);
    lines.splice(own, written.chain(remarks));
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
