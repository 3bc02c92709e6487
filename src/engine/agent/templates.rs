//! The prompt templates: the built-in files, and the project's own, which take the place of those with their names.

use std::collections::{BTreeMap, BTreeSet};

use minijinja::{Environment, Error, UndefinedBehavior, syntax::SyntaxConfig};

pub const BUILT_IN: [(&str, &str); 12] = [
    ("prompt.md", include_str!("prompts/prompt.md")),
    ("handoff.md", include_str!("prompts/handoff.md")),
    ("part.md", include_str!("prompts/part.md")),
    ("goal.md", include_str!("prompts/goal.md")),
    ("plan.md", include_str!("prompts/plan.md")),
    ("go.md", include_str!("prompts/go.md")),
    ("go-fix.md", include_str!("prompts/go-fix.md")),
    ("proof.md", include_str!("prompts/proof.md")),
    ("check.md", include_str!("prompts/check.md")),
    ("slices.md", include_str!("prompts/slices.md")),
    ("tasks.md", include_str!("prompts/tasks.md")),
    ("bind.md", include_str!("prompts/bind.md")),
];

/// Given to every template, though no built-in one uses them.
const FOR_WORKFLOWS: [&str; 2] = ["steps", "item"];

pub fn built_in(name: &str) -> Option<&'static str> {
    BUILT_IN.iter().find(|(known, _)| *known == name).map(|(_, text)| *text)
}

/// A template is parsed only if a prompt uses it.
pub(super) fn environment(own: BTreeMap<String, String>) -> Result<Environment<'static>, Error> {
    let mut templates = Environment::new();
    templates.set_undefined_behavior(UndefinedBehavior::Strict);
    templates.set_formatter(|out, state, value| {
        if value.is_none() { Ok(()) } else { minijinja::escape_formatter(out, state, value) }
    });
    templates.set_syntax(SyntaxConfig::builder().trim_blocks(true).keep_trailing_newline(true).build()?);
    templates
        .set_loader(move |name| Ok(own.get(name).map(String::as_str).or(built_in(name)).map(str::to_owned)));
    Ok(templates)
}

/// The variables that a template reads, with their fields, as in `steps.plan.summary`.
pub fn variables(source: &str) -> Result<BTreeSet<String>, Error> {
    let templates = environment(BTreeMap::new())?;
    let mut names = templates.template_from_str(source)?.undeclared_variables(true);
    names.retain(|name| templates.globals().all(|(global, _)| global != name));
    Ok(names.into_iter().collect())
}

/// The variables that a template may read.
pub fn known_variables() -> BTreeSet<String> {
    let used = BUILT_IN.iter().flat_map(|(_, source)| variables(source).unwrap_or_default());
    let roots = used.filter_map(|name| name.split('.').next().map(str::to_owned));
    roots.chain(FOR_WORKFLOWS.map(str::to_owned)).collect()
}
