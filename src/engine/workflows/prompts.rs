//! The project's own prompt templates, checked before anything runs.

use std::{collections::BTreeMap, sync::LazyLock};

use regex::Regex;

use super::{Library, PROMPTS};
use crate::{
    config::yaml,
    engine::agent::templates,
    model::{Fault, FieldRef, Result, Task},
};

pub type Prompts = BTreeMap<String, String>;

static INCLUDE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"\{%-?\s*include\s+["']([^"']+)["']\s*-?%\}"#).expect("a valid pattern"));

/// What is wrong with a template, and on which of its lines.
pub struct Flaw {
    pub line: usize,
    pub cause: String,
}

impl Library {
    /// By file name in lower case. Every thread's first event holds them, so together they have one file's limit.
    pub(super) fn prompts(&self) -> Result<Prompts> {
        let files = self.files(PROMPTS, &["md"])?;
        let (mut prompts, mut bytes) = (Prompts::new(), 0);
        for (stem, file) in &files {
            let text = self.read(file)?;
            bytes += text.len();
            if bytes > yaml::BYTE_LIMIT {
                return Err(Fault::config(format!("the files in {PROMPTS} are over 256 KiB together"))
                    .next("keep long texts elsewhere in the repository, and name them in the prompts"));
            }
            prompts.insert(format!("{stem}.md"), text);
        }
        for (stem, file) in &files {
            // The folder may hold a README too. A file that a step names is examined with that step.
            let name = format!("{stem}.md");
            if templates::built_in(&name).is_none()
                && !prompts.values().any(|text| included(text).any(|one| one == name))
            {
                continue;
            }
            examine(&prompts[&name], &prompts).map_err(|Flaw { line, cause }| {
                Fault::config(format!("{file}:{line}: {cause}"))
                    .next(format!("correct line {line} of {file}"))
            })?;
        }
        Ok(prompts)
    }
}

fn included(template: &str) -> impl Iterator<Item = &str> {
    INCLUDE.captures_iter(template).map(|found| found.extract::<1>().1[0])
}

pub fn text_of<'a>(name: &str, prompts: &'a Prompts) -> Option<&'a str> {
    prompts.get(name).map(String::as_str).or(templates::built_in(name))
}

/// The fields of earlier steps that a sound template reads.
pub fn examine(template: &str, prompts: &Prompts) -> Result<Vec<FieldRef>, Flaw> {
    let flaw = |word: &str, cause: String| {
        let is_tag_with_it = |line: &str| line.contains('{') && line.contains(word);
        Flaw { line: template.lines().position(is_tag_with_it).unwrap_or_default() + 1, cause }
    };
    let variables = templates::variables(template).map_err(|error| Flaw {
        line: error.line().unwrap_or(1),
        cause: format!("the template is broken: {}", error.detail().unwrap_or("a syntax error")),
    })?;
    if let Some(name) = included(template).find(|name| text_of(name, prompts).is_none()) {
        return Err(flaw(name, format!("it includes `{name}`, which is not in {PROMPTS}")));
    }
    let (known, mut fields) = (templates::known_variables(), Vec::new());
    for variable in &variables {
        match variable.split('.').collect::<Vec<_>>()[..] {
            ["steps", step, field, ..] => fields.push(FieldRef { step: step.into(), field: field.into() }),
            ["item", field, ..] if !Task::FIELDS.contains(&field) => {
                let fields = Task::FIELDS.join(", ");
                return Err(flaw(
                    variable,
                    format!("an item has no `{field}`: a task has {fields}, and a text nothing"),
                ));
            }
            [root, ..] if !known.contains(root) => {
                let near = yaml::nearest(root, known.iter().map(String::as_str)).unwrap_or_default();
                return Err(flaw(root, format!("unknown variable `{root}`; did you mean `{near}`?")));
            }
            _ => {}
        }
    }
    Ok(fields)
}
