//! The things that a page can hold, and how each becomes rows. Only what is on screen is ever laid out.

use std::borrow::Cow;

use ratatui::text::{Line, Span};

use super::{
    markdown,
    patch::{Change, Code, File},
};
use crate::tui::{
    text::{self, Spans},
    theme::{Role, Theme},
};

/// How much of an edit or a failure shows while it is folded.
const PREVIEW_ROWS: usize = 6;

#[derive(Debug, Clone, PartialEq)]
pub enum Item {
    Gap,
    /// Starts a section: its name, and a note at the far end of its rule.
    Heading(String, String),
    Markdown(String),
    Text {
        lead: String,
        role: Role,
        text: String,
    },
    Entry(Box<Entry>),
    File(File),
    /// Stands for the lines that a diff leaves out.
    Hunk(String),
    Code(Code),
    Comment(String),
}

/// One row that unfolds: a tool call, a claim, a check or an event.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Entry {
    /// Tells it from its neighbours when a result arrives, or the page is rebuilt.
    pub id: String,
    pub left: Vec<(Role, String)>,
    /// Shown before `right` where there is room.
    pub aside: String,
    pub right: Vec<(Role, String)>,
    pub edit: Vec<Code>,
    pub body: String,
    /// The start of the body shows even while it is folded.
    pub previewed: bool,
    pub open: bool,
}

impl From<Entry> for Item {
    fn from(entry: Entry) -> Self {
        Self::Entry(Box::new(entry))
    }
}

impl Item {
    pub fn text(lead: impl Into<String>, role: Role, text: impl Into<String>) -> Self {
        Self::Text { lead: lead.into(), role, text: text.into() }
    }

    pub fn note(text: impl Into<String>) -> Self {
        Self::text("", Role::Muted, text)
    }

    pub fn heading(name: impl Into<String>) -> Self {
        Self::Heading(name.into(), String::new())
    }

    pub fn starts_section(&self) -> bool {
        matches!(self, Self::Heading(..) | Self::File(_))
    }

    /// What is searched and copied.
    pub fn source(&self) -> Cow<'_, str> {
        match self {
            Self::Gap => "".into(),
            Self::Heading(text, _)
            | Self::Markdown(text)
            | Self::Text { text, .. }
            | Self::Hunk(text)
            | Self::Code(Code { text, .. })
            | Self::Comment(text) => text.into(),
            Self::File(file) => (&*file.path).into(),
            Self::Entry(entry) => {
                let head: String = entry.left.iter().map(|part| part.1.as_str()).collect();
                let edit = entry.edit.iter().map(|code| code.text.as_str());
                let lines: Vec<&str> =
                    [head.as_str()].into_iter().chain(edit).chain([&*entry.body]).collect();
                lines.join("\n").trim_end().to_owned().into()
            }
        }
    }

    /// There is always at least one.
    pub fn rows(&self, columns: usize, theme: &Theme) -> Vec<Line<'static>> {
        let mut rows = match self {
            Self::Gap => Vec::new(),
            Self::Heading(name, note) => {
                let note =
                    if note.is_empty() { Vec::new() } else { vec![theme.span(Role::Muted, note.clone())] };
                vec![ruled(vec![theme.span(Role::Heading, name.clone())], note, columns, theme)]
            }
            Self::Markdown(source) => markdown::rows(&crate::model::text::plain(source), columns, theme),
            Self::Text { lead, role, text } => {
                let lead = theme.span(*role, lead.clone());
                let mut rows = text::paragraphs(&[text::blank(lead.width())], text, theme[*role], columns);
                rows.iter_mut().take(1).for_each(|first| first.spans[0] = lead.clone());
                rows
            }
            Self::Entry(entry) => entry.rows(columns, theme),
            Self::File(file) => {
                let mut name = vec![theme.span(Role::Title, file.path.to_string())];
                name.extend(
                    (!file.note.is_empty()).then(|| theme.span(Role::Muted, format!(" {}", file.note))),
                );
                vec![ruled(name, stat(file.added, file.removed, theme), columns, theme)]
            }
            Self::Hunk(context) => {
                vec![text::clip(vec![theme.span(Role::Muted, format!("   ⋯   {context}"))], columns).into()]
            }
            Self::Code(code) => code_rows(code, format!("{:>4} ", code.place.number), columns, theme),
            Self::Comment(comment) => {
                let lead = [theme.span(Role::Attention, "     ┃ ")];
                text::paragraphs(&lead, comment, theme[Role::Attention], columns)
            }
        };
        rows.extend(rows.is_empty().then(Line::default));
        rows
    }
}

impl Entry {
    pub fn folds(&self) -> bool {
        !self.body.is_empty() || !self.edit.is_empty()
    }

    fn rows(&self, columns: usize, theme: &Theme) -> Vec<Line<'static>> {
        let styled = |parts: &[(Role, String)]| -> Spans {
            parts.iter().map(|(role, text)| theme.span(*role, text.clone())).collect()
        };
        let arrow = match (self.folds(), self.open) {
            (false, _) => "  ",
            (true, false) => "▸ ",
            (true, true) => "▾ ",
        };
        let (arrow, left, mut right) =
            (theme.span(Role::Muted, arrow), styled(&self.left), styled(&self.right));
        let aside = theme.span(Role::Muted, format!(" {}  ", self.aside));
        let needed = arrow.width() + text::width(&left) + 1 + text::width(&right);
        if !self.aside.is_empty() && needed + aside.width() <= columns {
            right.insert(0, aside);
        }
        let mut rows = match self.open && needed > columns {
            true => text::wrap(&[arrow], &[text::blank(2)], &left, columns),
            false => vec![text::spread([vec![arrow], left].concat(), right, columns)],
        };
        let limit = if self.open { usize::MAX } else { PREVIEW_ROWS + 1 };
        let mut inside: Vec<Line> = self
            .edit
            .iter()
            .take(limit)
            .flat_map(|code| code_rows(code, "    ".into(), columns, theme))
            .collect();
        if self.open || self.previewed {
            let lead = [theme.span(Role::Border, "    ▏")];
            let body = crate::model::text::clip(&self.body, limit.saturating_mul(columns));
            inside.extend(text::paragraphs(&lead, &body, theme[Role::Muted], columns));
        }
        if inside.len() >= limit {
            inside.truncate(PREVIEW_ROWS - 1);
            inside.push(theme.span(Role::Muted, "    ⋯").into());
        }
        rows.append(&mut inside);
        rows
    }
}

pub fn stat(added: usize, removed: usize, theme: &Theme) -> Spans {
    let added = (added > 0).then(|| vec![theme.span(Role::Added, format!("+{added}"))]);
    let removed = (removed > 0).then(|| vec![theme.span(Role::Removed, format!("−{removed}"))]);
    text::joined(added.into_iter().chain(removed), &Span::raw(" "))
}

/// A rule from the end of `left` to the start of `right`.
fn ruled(mut left: Spans, right: Spans, columns: usize, theme: &Theme) -> Line<'static> {
    let gaps = 1 + usize::from(!right.is_empty());
    let length = columns.saturating_sub(text::width(&left) + text::width(&right) + gaps);
    left.extend((length > 0).then(|| theme.span(Role::Border, format!(" {}", "─".repeat(length)))));
    text::spread(left, right, columns)
}

fn code_rows(code: &Code, gutter: String, columns: usize, theme: &Theme) -> Vec<Line<'static>> {
    let (sign, role, wash) = match code.place.change {
        Change::Kept => ("  ", Role::Text, Role::Text),
        Change::Added => ("+ ", Role::Added, Role::AddedLine),
        Change::Removed => ("- ", Role::Removed, Role::RemovedLine),
    };
    // With no wash behind the line, its own colour has to tell.
    let rest = if theme[wash].bg.is_none() && code.colors.is_empty() { role } else { Role::Text };
    let mut spans = Vec::new();
    let mut done = 0;
    for (range, role) in &code.colors {
        spans.push(theme.span(rest, &code.text[done..range.start]));
        spans.push(theme.span(*role, &code.text[range.clone()]));
        done = range.end;
    }
    spans.push(theme.span(rest, &code.text[done..]));
    let hang = [text::blank(gutter.len()), text::blank(2)];
    let number = if role == Role::Text { Role::Muted } else { role };
    let mut rows = text::wrap(&[theme.span(number, gutter), theme.span(role, sign)], &hang, &spans, columns);
    for row in &mut rows {
        row.push_span(text::blank(columns.saturating_sub(row.width())));
        row.spans.iter_mut().skip(1).for_each(|span| span.style = theme[wash].patch(span.style));
    }
    rows
}
