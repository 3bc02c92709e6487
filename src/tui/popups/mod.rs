//! What opens over the main screen. Popups form a stack, and only the top one shows and gets the keys.
//!
//! A popup is taken off the stack to act, and puts itself back if it stays.

mod batch;
mod composer;
mod confirm;
mod field;
mod picker;
mod prompt;
mod reader;

use crossterm::event::Event;

pub use self::{
    batch::Batch,
    composer::pauses,
    confirm::Confirm,
    picker::Picker,
    prompt::{Prompt, Purpose},
    reader::Reader,
};
use super::{
    Ui,
    canvas::{Canvas, Hint},
    keys::{Action, Section},
    theme::Theme,
};

pub enum Popup {
    Batch(Batch),
    Confirm(Confirm),
    Picker(Picker),
    Prompt(Prompt),
    Reader(Reader),
}

impl Popup {
    pub fn sections(&self) -> Vec<Section> {
        match self {
            Self::Batch(_) => Section::Batch.stack().to_vec(),
            Self::Confirm(_) => Section::Confirm.stack().to_vec(),
            Self::Picker(_) | Self::Prompt(_) => Section::Input.stack().to_vec(),
            Self::Reader(reader) => {
                let search = reader.page.query().map(|_| Section::Search);
                search.into_iter().chain([Section::Viewer, Section::Everywhere]).collect()
            }
        }
    }

    pub fn hints(&self) -> Vec<Hint> {
        match self {
            Self::Batch(batch) => batch.hints(),
            Self::Confirm(confirm) => vec![(Action::Confirm, confirm.verb), (Action::Back, "cancel")],
            Self::Picker(_) => vec![(Action::Submit, "choose"), (Action::Back, "close")],
            Self::Prompt(prompt) => prompt.hints(),
            Self::Reader(_) => Reader::HINTS.to_vec(),
        }
    }

    pub fn act(self, action: Action, ui: &mut Ui) {
        let action = if action == Action::Quit { Action::Back } else { action };
        match self {
            Self::Batch(batch) => batch.act(action, ui),
            Self::Confirm(confirm) => confirm.act(action, ui),
            Self::Picker(picker) => picker.act(action, ui),
            Self::Prompt(prompt) => prompt.act(action, ui),
            Self::Reader(reader) => reader.act(action, ui),
        }
    }

    pub fn type_in(&mut self, event: Event, ui: &mut Ui) {
        match self {
            Self::Picker(picker) => picker.type_in(event),
            Self::Prompt(prompt) => prompt.type_in(event, ui),
            _ => {}
        }
    }

    pub fn click(self, row: usize, ui: &mut Ui) {
        match self {
            Self::Batch(batch) => batch.click(row, ui),
            Self::Picker(picker) => picker.click(row, ui),
            other => ui.popups.push(other),
        }
    }

    pub fn wheel(&mut self, step: Action, rows: isize, theme: &Theme) {
        match self {
            Self::Picker(picker) => picker.step(step),
            Self::Reader(reader) => reader.page.scroll(rows, theme),
            _ => {}
        }
    }

    pub fn draw(&mut self, ui: &mut Ui, canvas: &mut Canvas) {
        match self {
            Self::Batch(batch) => batch.draw(ui, canvas),
            Self::Confirm(confirm) => confirm.draw(canvas),
            Self::Picker(picker) => picker.draw(canvas),
            Self::Prompt(prompt) => prompt.draw(ui, canvas),
            Self::Reader(reader) => reader.draw(canvas),
        }
    }
}
