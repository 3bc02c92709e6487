//! A field of text, of one line or of several.

use crossterm::event::Event;
use ratatui::{layout::Rect, style::Style, widgets::Widget};
use ratatui_textarea::{CursorMove, TextArea, WrapMode};

use crate::{
    model::{
        request::REQUEST_BYTE_LIMIT,
        text::{self, plain},
    },
    tui::{canvas::Canvas, theme::Role},
};

pub struct Field {
    pub area: Box<TextArea<'static>>,
    is_multiline: bool,
}

impl Field {
    pub fn new(text: &str, is_multiline: bool) -> Self {
        let mut area = TextArea::from(plain(text).split('\n'));
        area.set_wrap_mode(if is_multiline { WrapMode::WordOrGlyph } else { WrapMode::None });
        area.set_cursor_line_style(Style::new());
        // The terminal's own cursor shows the place.
        area.set_cursor_style(Style::new());
        area.move_cursor(CursorMove::Bottom);
        area.move_cursor(CursorMove::End);
        Self { area: Box::new(area), is_multiline }
    }

    pub fn text(&self) -> String {
        self.area.lines().join("\n")
    }

    pub fn set_text(&mut self, text: &str) {
        *self = Self::new(text, self.is_multiline);
    }

    pub fn new_line(&mut self) {
        if self.is_multiline {
            self.area.insert_newline();
        }
    }

    /// Says whether the text was taken: a paste past the limit of a request is not.
    pub fn type_in(&mut self, event: Event) -> bool {
        match event {
            Event::Paste(pasted) if self.text().len() + pasted.len() > REQUEST_BYTE_LIMIT => return false,
            Event::Paste(pasted) => {
                // Terminals paste a line end as a carriage return.
                let pasted = text::unix(&pasted);
                self.area
                    .insert_str(plain(&pasted).replace('\n', if self.is_multiline { "\n" } else { " " }));
            }
            Event::Key(key) if key.code.is_enter() => self.new_line(),
            key => drop(self.area.input(key)),
        }
        true
    }

    /// About how many rows the text takes.
    pub fn height(&self, columns: u16) -> usize {
        let rows = |line: &String| {
            textwrap::core::display_width(line) / usize::from(columns.saturating_sub(8).max(1)) + 1
        };
        self.area.lines().iter().map(rows).sum()
    }

    pub fn draw(&mut self, canvas: &mut Canvas, area: Rect, placeholder: &str) {
        if area.is_empty() {
            return;
        }
        self.area.as_ref().render(area, canvas.buffer);
        if self.area.is_empty() {
            canvas.spread(
                Rect { height: 1, ..area },
                vec![canvas.span(Role::Muted, placeholder)],
                Vec::new(),
            );
        }
        let (cursor, (top, left)) = (self.area.screen_cursor(), self.area.scroll_offset());
        let offset = |at: usize, from: u16, size: u16| {
            at.saturating_sub(from.into()).min(usize::from(size) - 1) as u16
        };
        canvas.cursor = Some(
            (area.x + offset(cursor.col, left, area.width), area.y + offset(cursor.row, top, area.height))
                .into(),
        );
    }
}
