//! A page of items that can be scrolled, followed, folded, searched and copied. Every viewer is one.
//!
//! Positions name an item and a row in it, so a frame costs the same however long the page is.

pub mod activity;
pub mod checkout;
mod item;
mod markdown;
pub mod patch;
pub mod roadmap;
mod syntax;
pub mod thread;

use std::{
    collections::{HashSet, VecDeque},
    iter,
};

pub use item::{Entry, Item, stat};
use ratatui::{
    buffer::Buffer,
    layout::Rect,
    text::{Line, Span},
};
use regex::{Regex, RegexBuilder};

use super::{
    keys::Action,
    theme::{Role, Theme},
};

/// A unified diff as items, with syntax colours for as long as `keep_coloring` says so.
pub fn diff(patch: &str, keep_coloring: impl Fn() -> bool) -> Vec<Item> {
    let mut items = patch::parse(patch);
    syntax::color(&mut items, keep_coloring);
    items
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Position {
    item: usize,
    row: usize,
}

#[derive(Debug, Default)]
pub struct Page {
    pub items: VecDeque<Item>,
    /// The end stays in view as the page grows.
    pub following: bool,
    top: Position,
    cursor: Position,
    search: Option<(String, Regex)>,
    /// Where it was last drawn.
    pub area: Rect,
}

impl Page {
    pub fn new(items: Vec<Item>) -> Self {
        Self { items: items.into(), ..Self::default() }
    }

    pub fn followed() -> Self {
        Self { following: true, ..Self::default() }
    }

    /// Puts newer content in, keeping the reader's place and what they unfolded.
    pub fn replace(&mut self, mut items: Vec<Item>) {
        let open = self.items.iter().filter_map(|old| match old {
            Item::Entry(old) if old.open => Some(&old.id),
            _ => None,
        });
        let open: HashSet<_> = open.collect();
        for new in &mut items {
            if let Item::Entry(new) = new {
                new.open |= open.contains(&new.id);
            }
        }
        self.items = items.into();
    }

    /// Puts older items in front, keeping the reader's place.
    pub fn prepend(&mut self, mut older: VecDeque<Item>) {
        self.top.item += older.len();
        self.cursor.item += older.len();
        older.append(&mut self.items);
        self.items = older;
    }

    /// Forgets the oldest item.
    pub fn pop_front(&mut self) -> Option<Item> {
        for position in [&mut self.top, &mut self.cursor] {
            *position = position.item.checked_sub(1).map_or_default(|item| Position { item, ..*position });
        }
        self.items.pop_front()
    }

    pub fn current(&self) -> Option<&Item> {
        self.items.get(self.cursor.item)
    }

    pub fn cursor_index(&self) -> usize {
        self.cursor.item
    }

    /// Moves the cursor to an item, unless it is there.
    pub fn point_at(&mut self, item: usize) {
        if self.cursor.item != item {
            self.cursor = Position { item, row: 0 };
        }
    }

    /// Like `act`, for a list: up and down pass over what is not an entry.
    pub fn act_on_entries(&mut self, action: Action, theme: &Theme) -> bool {
        let is_entry = |item: &usize| matches!(self.items.get(*item), Some(Item::Entry(_)));
        let next = match action {
            Action::Down => (self.cursor.item + 1..self.items.len()).find(is_entry),
            Action::Up => (0..self.cursor.item).rfind(is_entry),
            _ => None,
        };
        next.map(|item| self.point_at(item)).is_some() || self.act(action, theme)
    }

    /// Puts an item at the top of the view.
    pub fn jump(&mut self, item: usize) {
        self.following = false;
        self.cursor = Position { item, row: 0 };
        self.top = self.cursor;
    }

    /// The first column is the cursor's, and the last stays clear of the border.
    fn columns(&self) -> usize {
        usize::from(self.area.width).saturating_sub(2).max(8)
    }

    fn rows(&self, item: usize, theme: &Theme) -> Vec<Line<'static>> {
        self.items.get(item).map_or_else(|| vec![Line::default()], |item| item.rows(self.columns(), theme))
    }

    /// The rows that the page needs, up to a limit.
    pub fn height(&self, width: u16, limit: usize, theme: &Theme) -> usize {
        let columns = usize::from(width).saturating_sub(2).max(8);
        self.items.iter().flat_map(|item| item.rows(columns, theme)).take(limit).count()
    }

    fn end(&self, theme: &Theme) -> Position {
        let item = self.items.len().saturating_sub(1);
        Position { item, row: self.rows(item, theme).len() - 1 }
    }

    fn moved(&self, from: Position, by: isize, theme: &Theme) -> Position {
        let mut item = from.item.min(self.items.len().saturating_sub(1));
        let mut length = self.rows(item, theme).len() as isize;
        let mut row = (from.row as isize).min(length - 1) + by;
        while row < 0 && item > 0 {
            item -= 1;
            length = self.rows(item, theme).len() as isize;
            row += length;
        }
        while row >= length && item + 1 < self.items.len() {
            row -= length;
            item += 1;
            length = self.rows(item, theme).len() as isize;
        }
        Position { item, row: row.clamp(0, length - 1) as usize }
    }

    /// Moves the view and the cursor together, as the wheel and the page keys do.
    pub fn scroll(&mut self, by: isize, theme: &Theme) {
        self.following &= by > 0;
        self.top = self.moved(self.top, by, theme);
        self.cursor = self.moved(self.cursor, by, theme);
    }

    /// A click selects a row, and one on the head of an entry folds it too.
    pub fn click(&mut self, y: u16, theme: &Theme) {
        self.following = false;
        self.cursor = self.moved(self.top, y.saturating_sub(self.area.y) as isize, theme);
        if self.cursor.row == 0 {
            self.fold();
        }
    }

    /// Says whether the action was one of a page's.
    pub fn act(&mut self, action: Action, theme: &Theme) -> bool {
        let page = self.area.height.saturating_sub(1).max(1) as isize;
        let is_section = |item: &usize| self.items[*item].starts_section();
        match action {
            Action::Down => self.cursor = self.moved(self.cursor, 1, theme),
            Action::Up => (self.cursor, self.following) = (self.moved(self.cursor, -1, theme), false),
            Action::PageDown => self.scroll(page, theme),
            Action::PageUp => self.scroll(-page, theme),
            Action::Top => self.jump(0),
            Action::Bottom => self.cursor = self.end(theme),
            Action::Follow => self.following ^= true,
            Action::Fold | Action::Open => self.fold(),
            Action::NextSection => {
                self.jump(
                    (self.cursor.item + 1..self.items.len()).find(is_section).unwrap_or(self.cursor.item),
                );
            }
            Action::PreviousSection => {
                self.jump((0..self.cursor.item.min(self.items.len())).rfind(is_section).unwrap_or(0));
            }
            Action::NextMatch => drop(self.find(true, theme)),
            Action::PreviousMatch => drop(self.find(false, theme)),
            Action::Back if self.search.is_some() => self.search = None,
            _ => return false,
        }
        true
    }

    pub fn is_at_end(&self, theme: &Theme) -> bool {
        self.cursor >= self.end(theme)
    }

    fn fold(&mut self) {
        if let Some(Item::Entry(entry)) = self.items.get_mut(self.cursor.item) {
            entry.open = !entry.open && entry.folds();
            self.cursor.row = 0;
        }
    }

    pub fn query(&self) -> Option<&str> {
        self.search.as_ref().map(|search| search.0.as_str())
    }

    /// Highlights the text as it is typed. Lower case matches any case.
    pub fn highlight(&mut self, query: &str) {
        let pattern =
            RegexBuilder::new(&regex::escape(query)).case_insensitive(query == query.to_lowercase()).build();
        self.search = pattern.ok().filter(|_| !query.is_empty()).map(|pattern| (query.to_owned(), pattern));
    }

    /// Goes to the nearest match, around the ends, and unfolds it. Says whether there is one.
    pub fn find(&mut self, forward: bool, theme: &Theme) -> bool {
        let (Some((_, pattern)), count @ 1..) = (self.search.clone(), self.items.len()) else { return false };
        let from = self.cursor;
        for step in 0..=count {
            let item = (from.item + if forward { step } else { count - step }) % count;
            if !pattern.is_match(&self.items[item].source()) {
                continue;
            }
            let matching = |page: &Self| -> Vec<usize> {
                let rows = page.rows(item, theme).into_iter().enumerate();
                rows.filter(|(_, row)| pattern.is_match(&row.to_string())).map(|(row, _)| row).collect()
            };
            if let Item::Entry(entry) = &mut self.items[item] {
                entry.open |= pattern.is_match(&entry.body)
                    || entry.edit.iter().any(|code| pattern.is_match(&code.text));
            }
            // A match that wrapping has cut in two still leads to its item.
            let mut rows = Some(matching(self)).filter(|rows| !rows.is_empty()).unwrap_or(vec![0]);
            rows.retain(|row| step > 0 || if forward { *row > from.row } else { *row < from.row });
            if let Some(&row) = if forward { rows.first() } else { rows.last() } {
                (self.cursor, self.following) = (Position { item, row }, false);
                return true;
            }
        }
        false
    }

    /// The cursor's place, and the rows around it that move the view least. Each item is laid out once.
    fn view(&self, height: usize, theme: &Theme) -> (Position, VecDeque<(Position, Line<'static>)>) {
        let placed = |item: usize| {
            let rows = self.rows(item, theme).into_iter().enumerate();
            rows.map(move |(row, line)| (Position { item, row }, line))
        };
        let last = self.items.len() - 1;
        let wanted = if self.following { Position { item: last, row: usize::MAX } } else { self.cursor };
        let mut before: Vec<_> = placed(wanted.item.min(last)).collect();
        let mut after = before.split_off(wanted.row.min(before.len() - 1)).into_iter();
        let mut view = VecDeque::from_iter(after.next());
        let cursor = view[0].0;
        let earlier = (0..cursor.item).rev().flat_map(|item| placed(item).rev());
        let mut above = before.into_iter().rev().chain(earlier).peekable();
        let down_to_cursor = iter::from_fn(|| above.next_if(|(position, _)| *position >= self.top));
        down_to_cursor.take(height - 1).for_each(|row| view.push_front(row));
        view.extend(after.chain((cursor.item + 1..=last).flat_map(placed)).take(height - view.len()));
        above.take(height - view.len()).for_each(|row| view.push_front(row));
        (cursor, view)
    }

    /// The cursor shows only where the page has the keys.
    pub fn draw(&mut self, area: Rect, buffer: &mut Buffer, theme: &Theme, focused: bool) {
        self.area = area;
        if area.is_empty() || self.items.is_empty() {
            return;
        }
        let (cursor, view) = self.view(area.height.into(), theme);
        (self.cursor, self.top) = (cursor, view[0].0);
        for ((position, line), row) in view.into_iter().zip(area.rows()) {
            let line = self.marked(line, theme);
            buffer.set_line(row.x + 1, row.y, &line, row.width - 1);
            if focused && position == self.cursor {
                buffer.set_span(row.x, row.y, &theme.span(Role::Focus, "▌"), 1);
                buffer.set_style(row, theme[Role::Selected]);
            }
        }
    }

    fn marked(&self, line: Line<'static>, theme: &Theme) -> Line<'static> {
        let Some((_, pattern)) = &self.search else { return line };
        let whole = line.to_string();
        let hits: Vec<_> = pattern.find_iter(&whole).map(|hit| hit.range()).collect();
        let mut spans = Vec::new();
        let mut start = 0;
        for span in &line.spans {
            let end = start + span.content.len();
            let edges = hits.iter().flat_map(|hit| [hit.start, hit.end]);
            for edge in edges.filter(|edge| (start..end).contains(edge)).chain([end]).collect::<Vec<_>>() {
                let is_hit = hits.iter().any(|hit| hit.contains(&start));
                let style = if is_hit { theme[Role::Match] } else { span.style };
                spans.push(Span::styled(whole[start..edge].to_owned(), style));
                start = edge;
            }
        }
        Line::from(spans)
    }
}
