//! One key press, in the one form in which a file's keys and the terminal's are compared.

use std::{fmt, str::FromStr};

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Key {
    pub code: KeyCode,
    pub modifiers: KeyModifiers,
}

impl Key {
    /// A character carries its own shift, and terminals differ in whether they report it too.
    fn new(code: KeyCode, modifiers: KeyModifiers) -> Self {
        let unshifted = modifiers - KeyModifiers::SHIFT;
        match code {
            KeyCode::BackTab => Self { code: KeyCode::Tab, modifiers: modifiers | KeyModifiers::SHIFT },
            // Terminals send the same byte for ctrl-a and ctrl-A.
            KeyCode::Char(c) if modifiers.contains(KeyModifiers::CONTROL) => {
                Self { code: KeyCode::Char(c.to_ascii_lowercase()), modifiers: unshifted }
            }
            KeyCode::Char(c) if modifiers != unshifted => {
                Self { code: KeyCode::Char(c.to_ascii_uppercase()), modifiers: unshifted }
            }
            _ => Self { code, modifiers },
        }
    }

    pub fn is_typed(self) -> bool {
        matches!(self.code, KeyCode::Char(_)) && self.modifiers.is_empty()
    }
}

impl From<KeyEvent> for Key {
    fn from(event: KeyEvent) -> Self {
        Self::new(event.code, event.modifiers)
    }
}

impl FromStr for Key {
    type Err = String;

    fn from_str(written: &str) -> Result<Self, String> {
        let unknown = || format!("`{written}` is not a key: write it as in x, X, enter or ctrl-x");
        // crokey reads names and modifiers, but loses a letter's case and knows only ASCII.
        let last = written.chars().next_back().ok_or_else(unknown)?;
        let before = written[..written.len() - last.len_utf8()].replace('+', "-");
        let is_character = before.is_empty() || before.ends_with('-');
        let named = format!("{before}{}", if is_character { 'x' } else { last });
        let parsed =
            crokey::parse(&named).ok().filter(|parsed| parsed.is_ansi_compatible()).ok_or_else(unknown)?;
        Ok(Self::new(
            if is_character { KeyCode::Char(last) } else { *parsed.codes.first() },
            parsed.modifiers,
        ))
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = [
            (KeyModifiers::CONTROL, "ctrl-"),
            (KeyModifiers::SUPER, "cmd-"),
            (KeyModifiers::ALT, "alt-"),
            (KeyModifiers::SHIFT, "shift-"),
        ];
        names
            .iter()
            .filter(|name| self.modifiers.contains(name.0))
            .try_for_each(|name| f.write_str(name.1))?;
        match self.code {
            KeyCode::Char(' ') => f.write_str("space"),
            KeyCode::Char(c) => write!(f, "{c}"),
            KeyCode::F(number) => write!(f, "f{number}"),
            named => f.write_str(&format!("{named:?}").to_lowercase()),
        }
    }
}
