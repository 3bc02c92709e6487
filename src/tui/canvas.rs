//! What every part of the screen draws with: boxes, rows, key hints, and a record of what a click would hit.

use ratatui::{
    buffer::Buffer,
    layout::{Constraint, Position, Rect},
    text::{Line, Span},
    widgets::{Block, BorderType, Clear, Widget},
};

use super::{
    home::Pane,
    keys::{Action, Keymap, Section},
    text::{self, Spans},
    theme::{Role, Theme},
};
use crate::model::{ThreadId, Time, stats::Measure, text::span};

/// What a click means.
#[derive(Debug, Clone, PartialEq)]
pub enum Target {
    Action(Action),
    Pane(Pane),
    Thread(ThreadId),
    /// The item at which a file of the diff starts.
    File(usize),
    Measure(Measure),
    /// A row of the popup on top.
    Row(usize),
}

/// An action, and the word for it on the line of hints.
pub type Hint = (Action, &'static str);

pub struct Canvas<'a> {
    pub buffer: &'a mut Buffer,
    pub theme: &'a Theme,
    pub keymap: &'a Keymap,
    pub now: Time,
    /// Later ones lie on top.
    pub targets: Vec<(Rect, Target)>,
    /// Something on screen counts seconds.
    pub ticking: bool,
    /// Where text goes in, which is where an input method shows its candidates.
    pub cursor: Option<Position>,
}

impl Canvas<'_> {
    pub fn span(&self, role: Role, text: impl Into<String>) -> Span<'static> {
        self.theme.span(role, text.into())
    }

    pub fn dot(&self) -> Span<'static> {
        self.span(Role::Muted, " · ")
    }

    /// The screen shows the time since then, which for its first minute is in seconds.
    pub fn count_from(&mut self, since: Time) {
        self.ticking |= (self.now - since).num_seconds() < 60;
    }

    /// How long ago.
    pub fn age(&mut self, since: Time) -> String {
        self.count_from(since);
        span(self.now - since)
    }

    pub fn line(&mut self, row: Rect, line: Line) {
        line.render(row, self.buffer);
    }

    pub fn spread(&mut self, row: Rect, left: Spans, right: Spans) {
        self.line(row, text::spread(left, right, row.width.into()));
    }

    pub fn lines(&mut self, area: Rect, lines: Vec<Line>) {
        area.rows().zip(lines).for_each(|(row, line)| self.line(row, line));
    }

    /// Marks a row as the selected one, by shape as well as by colour.
    pub fn select(&mut self, row: Rect) {
        self.line(Rect { width: row.width.min(1), ..row }, self.span(Role::Focus, "▌").into());
        self.buffer.set_style(row, self.theme[Role::Selected]);
    }

    /// Draws a box with words in its top edge, and gives its inside. The one with the keys has a heavy edge.
    pub fn frame(&mut self, area: Rect, left: Spans, right: Spans, focused: bool) -> Rect {
        let edge =
            if focused { (BorderType::Thick, Role::Focus) } else { (BorderType::Rounded, Role::Border) };
        self.outline(area, left, right, edge)
    }

    pub fn outline(
        &mut self,
        area: Rect,
        left: Spans,
        right: Spans,
        (kind, role): (BorderType, Role),
    ) -> Rect {
        let block = Block::bordered().border_type(kind).border_style(self.theme[role]);
        let inside = block.inner(area);
        block.render(area, self.buffer);
        let room = usize::from(inside.width).saturating_sub(2);
        let left = text::clip(left, room);
        let right = if text::width(&left) + text::width(&right) + 3 <= room { right } else { Vec::new() };
        let right_x = inside.right().saturating_sub(text::width(&right) as u16 + 2);
        for (x, words) in [(inside.x, left), (right_x, right)].into_iter().filter(|part| !part.1.is_empty()) {
            let padded = Line::from([vec![text::blank(1)], words, vec![text::blank(1)]].concat());
            self.patch(Rect::new(x, area.y, padded.width() as u16, 1).intersection(area), padded);
        }
        inside
    }

    /// Writes over what is there, taking none of its style.
    pub fn patch(&mut self, row: Rect, line: Line) {
        self.clear(row);
        self.line(row, line);
    }

    pub fn clear(&mut self, area: Rect) {
        Clear.render(area, self.buffer);
        self.buffer.set_style(area, self.theme.canvas);
    }

    /// A box in the middle of the screen, with room for `height` rows. Gives the rows inside its margins.
    pub fn popup(&mut self, width: u16, height: usize, left: Spans, right: Spans) -> Rect {
        let screen = self.buffer.area;
        // The line of hints stays in view, and shows the popup's keys.
        let room = Rect { height: screen.height.saturating_sub(1), ..screen };
        let height = height.saturating_add(2).min(room.height.into()) as u16;
        let area = room.centered(Constraint::Length(width.min(room.width)), Constraint::Length(height));
        self.buffer.set_style(room, self.theme[Role::Backdrop]);
        self.clear(area);
        self.targets.clear();
        self.frame(area, left, right, true)
    }

    pub fn key(&self, sections: &[Section], action: Action) -> Option<String> {
        self.keymap.keys(sections, action).into_iter().next()
    }

    /// A key and what it does, or nothing if the action has no key.
    pub fn hint(&self, sections: &[Section], action: Action, label: &str) -> Spans {
        let key = self.key(sections, action);
        key.map_or_default(|key| vec![self.span(Role::Key, key), self.span(Role::Muted, format!(" {label}"))])
    }

    /// As many hints as fit, from the first on. The last two always show.
    pub fn hints(&mut self, row: Rect, sections: &[Section], hints: &[Hint], works: impl Fn(Action) -> bool) {
        let mut shown: Vec<(Action, Spans)> =
            hints.iter().map(|(action, label)| (*action, self.hint(sections, *action, label))).collect();
        shown.retain(|hint| !hint.1.is_empty());
        let width =
            |shown: &[(Action, Spans)]| shown.iter().map(|hint| text::width(&hint.1) + 2).sum::<usize>();
        while shown.len() > 2 && width(&shown) > row.width.into() {
            shown.remove(shown.len() - 3);
        }
        let mut x = row.x + 1;
        for (action, mut spans) in shown {
            if !works(action) {
                spans[0].style = self.theme[Role::Muted];
            }
            let place = Rect::new(x, row.y, text::width(&spans) as u16, 1).intersection(row);
            x = place.right().saturating_add(2);
            self.line(place, spans.into());
            self.targets.push((place, Target::Action(action)));
        }
    }
}

/// The area less a column on each side.
pub fn padded(area: Rect) -> Rect {
    area.inner(ratatui::layout::Margin::new(1, 0))
}

/// The first row to show, so that the selected one stays in view and the list moves no more than it must.
pub fn scrolled(offset: usize, selected: usize, length: usize, height: u16) -> usize {
    let height = usize::from(height).max(1);
    offset.clamp((selected + 1).saturating_sub(height), selected).min(length.saturating_sub(height))
}

/// Where a motion leads in a list, if the action is one.
pub fn stepped(index: usize, action: Action, length: usize, page: usize) -> Option<usize> {
    let moved = match action {
        Action::Down => index + 1,
        Action::Up => index.saturating_sub(1),
        Action::PageDown => index + page,
        Action::PageUp => index.saturating_sub(page),
        Action::Top => 0,
        Action::Bottom => length,
        _ => return None,
    };
    Some(moved.min(length.saturating_sub(1)))
}
