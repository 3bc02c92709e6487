//! Themes. Widgets name roles, and only a theme knows colours.

use std::{borrow::Cow, collections::HashMap, ops::Index, path::Path};

use indexmap::IndexMap;
use ratatui::{
    style::{Color, Modifier, Style},
    text::Span,
};
use serde::Deserialize;
use serde_saphyr::Spanned;
use strum::EnumCount;

use super::preset::{self, Preset};
use crate::model::Result;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Deserialize, EnumCount)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    Text,
    Muted,
    Border,
    Focus,
    Title,
    Selected,
    Key,
    Badge,
    Backdrop,
    Good,
    Bad,
    Attention,
    Running,
    Match,
    Heading,
    Code,
    Added,
    Removed,
    AddedLine,
    RemovedLine,
    Keyword,
    String,
    Comment,
    Constant,
    Type,
    Function,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ThemeFile {
    extends: Option<Spanned<String>>,
    palette: IndexMap<String, Spanned<Option<String>>>,
    roles: IndexMap<Role, Spanned<Option<String>>>,
}

impl Preset for ThemeFile {
    const KIND: &str = "theme";
    const BUILT_IN: &[(&str, &str)] = &[
        ("terminal", include_str!("../../themes/terminal.yaml")),
        ("dark", include_str!("../../themes/dark.yaml")),
        ("light", include_str!("../../themes/light.yaml")),
        ("high-contrast", include_str!("../../themes/high-contrast.yaml")),
        ("catppuccin", include_str!("../../themes/catppuccin.yaml")),
        ("gruvbox", include_str!("../../themes/gruvbox.yaml")),
        ("nord", include_str!("../../themes/nord.yaml")),
        ("tokyo-night", include_str!("../../themes/tokyo-night.yaml")),
    ];

    fn extends(&self) -> Option<&Spanned<String>> {
        self.extends.as_ref()
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Theme {
    /// The style of `text`, which lies under the whole screen.
    pub canvas: Style,
    styles: [Style; Role::COUNT],
}

impl Theme {
    pub fn names(config: &Path) -> Vec<String> {
        preset::names::<ThemeFile>(config)
    }

    pub fn load(config: &Path, name: &str) -> Result<Self> {
        const UNQUOTED: &str = "the value is missing; a colour that starts with # needs quotes";
        let layers = preset::layers::<ThemeFile>(config, name)?;
        let mut palette = HashMap::new();
        for layer in &layers {
            for (name, written) in &layer.content.palette {
                let color = written.value.as_deref().ok_or(UNQUOTED.to_owned()).and_then(color);
                palette.insert(
                    name.to_lowercase(),
                    color.map_err(|cause| layer.fault(written.referenced, cause))?,
                );
            }
        }
        let mut styles = [Style::new(); Role::COUNT];
        for layer in &layers {
            for (role, written) in &layer.content.roles {
                let read = written.value.as_deref().ok_or(UNQUOTED.to_owned());
                let read = read.and_then(|words| style(words, &palette));
                styles[*role as usize] = read.map_err(|cause| layer.fault(written.referenced, cause))?;
            }
        }
        // Plain text then takes the background of its row.
        let canvas = std::mem::take(&mut styles[Role::Text as usize]);
        Ok(Self { canvas, styles })
    }

    /// For `NO_COLOR`: weight and shape alone.
    #[must_use]
    pub fn without_color(mut self) -> Self {
        for style in self.styles.iter_mut().chain([&mut self.canvas]) {
            (style.fg, style.bg) = (None, None);
        }
        for (role, modifier) in
            [(Role::Selected, Modifier::BOLD), (Role::Border, Modifier::DIM), (Role::Muted, Modifier::DIM)]
        {
            self.styles[role as usize].add_modifier |= modifier;
        }
        self
    }

    pub fn span<'a>(&self, role: Role, text: impl Into<Cow<'a, str>>) -> Span<'a> {
        Span::styled(text, self[role])
    }
}

impl Index<Role> for Theme {
    type Output = Style;

    fn index(&self, role: Role) -> &Style {
        &self.styles[role as usize]
    }
}

fn color(word: &str) -> Result<Color, String> {
    word.parse().map_err(|_| format!("`{word}` is not a colour: use a name, a number to 255 or \"#rrggbb\""))
}

fn style(written: &str, palette: &HashMap<String, Color>) -> Result<Style, String> {
    let named = |word: &str| palette.get(word).copied().map_or_else(|| color(word), Ok);
    let written = written.to_lowercase();
    let mut words = written.split([' ', ',']).filter(|word| !word.is_empty());
    let mut style = Style::new();
    while let Some(word) = words.next() {
        style = match Modifier::from_name(&word.to_uppercase()) {
            Some(modifier) => style.add_modifier(modifier),
            None if word == "on" => style.bg(named(
                words.next().ok_or("`on` needs a colour after it; one that starts with # needs quotes")?,
            )?),
            None => style.fg(named(word)?),
        };
    }
    Ok(style)
}
