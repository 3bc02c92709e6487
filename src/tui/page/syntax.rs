//! Syntax colours for a diff, as roles of the theme. It is slow, so it runs off the render loop.

use std::{path::Path, sync::LazyLock};

use syntect::{
    easy::ScopeRangeIterator,
    parsing::{ParseState, Scope, ScopeStack, SyntaxSet},
};

use super::{
    Item,
    patch::{Change, Code},
};
use crate::tui::theme::Role;

const LINE_LIMIT: usize = 10_000;
const BYTE_LIMIT: usize = 500;

static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(two_face::syntax::extra_newlines);

/// The first that matches wins.
static ROLES: LazyLock<Vec<(Scope, Role)>> = LazyLock::new(|| {
    let roles = [
        ("comment", Role::Comment),
        ("string", Role::String),
        ("constant", Role::Constant),
        ("keyword.operator", Role::Text),
        ("keyword", Role::Keyword),
        ("storage", Role::Keyword),
        ("entity.name.function", Role::Function),
        ("variable.function", Role::Function),
        ("support.function", Role::Function),
        ("support.macro", Role::Function),
        ("entity.name", Role::Type),
        ("support", Role::Type),
        ("markup.heading", Role::Heading),
    ];
    roles.into_iter().filter_map(|(name, role)| Some((Scope::new(name).ok()?, role))).collect()
});

/// Colours the code among `items`, for as long as the result is still wanted.
pub fn color(items: &mut [Item], is_wanted: impl Fn() -> bool) {
    let mut syntax = None;
    // The old and the new text are each parsed in their own order.
    let mut sides = None;
    for item in items.iter_mut().take(LINE_LIMIT).take_while(|_| is_wanted()) {
        match item {
            Item::File(file) => {
                let path = Path::new(&*file.path);
                let names = [path.file_name(), path.extension()].into_iter().flatten();
                syntax = names.filter_map(|name| SYNTAXES.find_syntax_by_extension(name.to_str()?)).next();
                sides = None;
            }
            Item::Code(code) if code.text.len() <= BYTE_LIMIT => {
                let Some(syntax) = syntax else { continue };
                let (old, new) = sides.get_or_insert_with(|| {
                    let start = (ParseState::new(syntax), ScopeStack::new());
                    (start.clone(), start)
                });
                color_line(code, if code.place.change == Change::Removed { old } else { new });
                if code.place.change == Change::Kept {
                    old.clone_from(new);
                }
            }
            _ => sides = None,
        }
    }
}

fn color_line(code: &mut Code, (parser, stack): &mut (ParseState, ScopeStack)) {
    let line = format!("{}\n", code.text);
    let Ok(steps) = parser.parse_line(&line, &SYNTAXES) else { return };
    for (range, step) in ScopeRangeIterator::new(&steps, &line) {
        if stack.apply(step).is_err() {
            return;
        }
        let role = |scope: &Scope| ROLES.iter().find(|(known, _)| known.is_prefix_of(*scope));
        let range = range.start..range.end.min(code.text.len());
        if let Some((_, role)) = stack.as_slice().iter().rev().find_map(role).filter(|_| !range.is_empty()) {
            code.colors.push((range, *role));
        }
    }
}
