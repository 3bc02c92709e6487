//! Keymaps: which keys, in which place, mean which action.

mod action;
mod key;

use std::{path::Path, sync::Arc};

pub use action::{Action, Section};
use indexmap::IndexMap;
pub use key::Key;
use serde::Deserialize;
use serde_saphyr::{Location, Spanned};

use super::preset::{self, Layer, Preset};
use crate::model::Result;

type Entries = Option<IndexMap<String, Spanned<Action>>>;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct KeymapFile {
    extends: Option<Spanned<String>>,
    everywhere: Entries,
    home: Entries,
    threads: Entries,
    viewer: Entries,
    diff: Entries,
    search: Entries,
    batch: Entries,
    confirm: Entries,
    input: Entries,
}

impl KeymapFile {
    fn entries(&self) -> impl Iterator<Item = (Section, &String, &Spanned<Action>)> {
        let sections = [
            (Section::Everywhere, &self.everywhere),
            (Section::Home, &self.home),
            (Section::Threads, &self.threads),
            (Section::Viewer, &self.viewer),
            (Section::Diff, &self.diff),
            (Section::Search, &self.search),
            (Section::Batch, &self.batch),
            (Section::Confirm, &self.confirm),
            (Section::Input, &self.input),
        ];
        sections.into_iter().flat_map(|(section, entries)| {
            entries.iter().flatten().map(move |(keys, action)| (section, keys, action))
        })
    }
}

impl Preset for KeymapFile {
    const KIND: &str = "keymap";
    const BUILT_IN: &[(&str, &str)] = &[
        ("default", include_str!("../../../keymaps/default.yaml")),
        ("vim", include_str!("../../../keymaps/vim.yaml")),
        ("emacs", include_str!("../../../keymaps/emacs.yaml")),
    ];

    fn extends(&self) -> Option<&Spanned<String>> {
        self.extends.as_ref()
    }
}

#[derive(Debug, Clone)]
struct Binding {
    section: Section,
    keys: Vec<Key>,
    action: Action,
    layer: usize,
    at: Location,
}

impl Binding {
    fn written(&self) -> String {
        self.keys.iter().map(Key::to_string).collect::<Vec<_>>().join(" ")
    }

    /// Whether one of the two keeps the other from ever being typed.
    fn clashes_with(&self, earlier: &Self) -> bool {
        if self.keys == earlier.keys {
            // A narrower section takes a key on purpose, unless that hides what a later file asked for.
            // A search and the popups take theirs only for a while.
            let is_wider = self.section != earlier.section && earlier.section.stack().contains(&self.section);
            let is_passing = matches!(earlier.section, Section::Search | Section::Batch | Section::Confirm);
            return is_wider && !is_passing && self.action != earlier.action;
        }
        let meet = self.section.stack().contains(&earlier.section)
            || earlier.section.stack().contains(&self.section);
        meet && (self.keys.starts_with(&earlier.keys) || earlier.keys.starts_with(&self.keys))
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Lookup {
    Action(Action),
    /// The keys so far start a longer sequence.
    Prefix,
    Unbound,
}

#[derive(Debug, Clone)]
pub struct Keymap {
    bindings: Arc<[Binding]>,
}

impl Keymap {
    pub fn load(config: &Path, name: &str) -> Result<Self> {
        let layers = preset::layers::<KeymapFile>(config, name)?;
        let mut bindings = Vec::new();
        for (index, layer) in layers.iter().enumerate() {
            bind(&mut bindings, index, layer)?;
        }
        bindings.retain(|binding| binding.action != Action::None);
        for (index, later) in bindings.iter().enumerate() {
            if let Some(earlier) = bindings[..index].iter().find(|earlier| later.clashes_with(earlier)) {
                let (keys, Binding { section, action, .. }) = (earlier.written(), earlier);
                let cause = format!(
                    "`{}` clashes with `{keys}`, which is `{action}` in `{section}`",
                    later.written()
                );
                let next =
                    format!("choose another key, or free that one under `{section}` with `{keys}: none`");
                return Err(layers[later.layer].fault(later.at, cause).next(next));
            }
        }
        // Hints show an action's first key, which should be the one that the latest file chose.
        bindings.sort_by_key(|binding| std::cmp::Reverse(binding.layer));
        Ok(Self { bindings: bindings.into() })
    }

    fn active<'a>(&'a self, sections: &'a [Section]) -> impl Iterator<Item = &'a Binding> {
        sections
            .iter()
            .flat_map(|section| self.bindings.iter().filter(move |binding| binding.section == *section))
    }

    pub fn lookup(&self, sections: &[Section], pressed: &[Key]) -> Lookup {
        match self.active(sections).find(|binding| binding.keys.starts_with(pressed)) {
            Some(binding) if binding.keys == pressed => Lookup::Action(binding.action),
            Some(_) => Lookup::Prefix,
            None => Lookup::Unbound,
        }
    }

    /// The keys that run an action where these sections apply.
    pub fn keys(&self, sections: &[Section], action: Action) -> Vec<String> {
        let works = |binding: &&Binding| {
            binding.action == action && self.lookup(sections, &binding.keys) == Lookup::Action(action)
        };
        self.active(sections).filter(works).map(Binding::written).collect()
    }
}

fn bind(bindings: &mut Vec<Binding>, index: usize, layer: &Layer<KeymapFile>) -> Result<()> {
    for (section, written, Spanned { value: action, referenced: at, .. }) in layer.content.entries() {
        let (action, at) = (*action, *at);
        let keys = written.split_whitespace().map(str::parse).collect::<Result<Vec<Key>, _>>();
        let keys = keys.map_err(|cause| layer.fault(at, cause))?;
        let works = section.stack().iter().any(|section| section.actions().contains(&action));
        let same = bindings.iter().position(|other| other.section == section && other.keys == keys);
        let objection = match keys.first() {
            None => Some("the key is missing".to_owned()),
            Some(first) if section == Section::Input && first.is_typed() => {
                Some(format!("`{written}` could no longer be typed"))
            }
            _ if !works && action != Action::None => Some(format!("`{action}` does nothing in `{section}`")),
            _ => same.map(|same| &bindings[same]).filter(|same| same.layer == index).map(|same| {
                format!("`{written}` clashes with line {}, which binds the same key", same.at.line())
            }),
        };
        if let Some(cause) = objection {
            return Err(layer.fault(at, cause));
        }
        same.map(|same| bindings.remove(same));
        bindings.push(Binding { section, keys, action, layer: index, at });
    }
    Ok(())
}
