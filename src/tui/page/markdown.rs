//! An agent's Markdown as rows of styled text.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use ratatui::{
    style::{Modifier, Style},
    text::{Line, Span},
};

use crate::tui::{
    text::{self, Spans},
    theme::{Role, Theme},
};

pub fn rows(source: &str, columns: usize, theme: &Theme) -> Vec<Line<'static>> {
    let mut writer = Writer {
        theme,
        columns,
        rows: Vec::new(),
        spans: Vec::new(),
        styles: Vec::new(),
        margins: Vec::new(),
        bullet: None,
        lists: Vec::new(),
        links: Vec::new(),
        table: Vec::new(),
        in_code: false,
    };
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH;
    Parser::new_ext(source, options).for_each(|event| writer.take(event));
    writer.flush();
    writer.rows
}

struct Writer<'a> {
    theme: &'a Theme,
    columns: usize,
    rows: Vec<Line<'static>>,
    /// The paragraph so far.
    spans: Spans,
    styles: Vec<Style>,
    /// What each open quote and list item puts before a row.
    margins: Spans,
    /// Takes the place of the last margin, for one row.
    bullet: Option<Span<'static>>,
    /// The next number of each open list that has numbers.
    lists: Vec<Option<u64>>,
    links: Vec<String>,
    table: Vec<Vec<Spans>>,
    in_code: bool,
}

impl Writer<'_> {
    fn take(&mut self, event: Event) {
        match event {
            Event::Start(tag) => self.open(tag),
            Event::End(tag) => self.close(tag),
            Event::Text(code) if self.in_code => {
                let lead = [&self.margins[..], &[self.theme.span(Role::Border, "▏ ")]].concat();
                self.rows.extend(text::paragraphs(&lead, &code, self.theme[Role::Code], self.columns));
            }
            Event::Text(words) | Event::InlineHtml(words) => self.write(&words, Style::new()),
            Event::Html(line) => {
                self.write(line.trim_end(), Style::new());
                self.flush();
            }
            Event::Code(code) => self.write(&code, self.theme[Role::Code]),
            // Agents end a line where they mean to.
            Event::SoftBreak | Event::HardBreak => self.flush(),
            Event::Rule => self.rows.push(self.theme.span(Role::Border, "─".repeat(self.columns)).into()),
            _ => {}
        }
    }

    fn open(&mut self, tag: Tag) {
        if matches!(
            tag,
            Tag::Paragraph | Tag::Heading { .. } | Tag::CodeBlock(_) | Tag::List(_) | Tag::Table(_)
        ) {
            self.flush();
            if self.lists.is_empty() && !self.rows.is_empty() {
                self.rows.push(Line::default());
            }
        }
        let mut style = Style::new();
        match tag {
            Tag::Heading { .. } => style = self.theme[Role::Heading],
            Tag::Strong | Tag::TableHead => style.add_modifier = Modifier::BOLD,
            Tag::Emphasis => style.add_modifier = Modifier::ITALIC,
            Tag::Strikethrough => style.add_modifier = Modifier::CROSSED_OUT,
            Tag::Link { ref dest_url, .. } => {
                style.add_modifier = Modifier::UNDERLINED;
                self.links.push(dest_url.to_string());
            }
            Tag::CodeBlock(_) => self.in_code = true,
            Tag::BlockQuote(_) => self.margins.push(self.theme.span(Role::Border, "▎ ")),
            Tag::List(first) => self.lists.push(first),
            Tag::Item => {
                let bullet = match self.lists.last_mut() {
                    Some(Some(number)) => format!("{}. ", std::mem::replace(number, *number + 1)),
                    _ => "• ".to_owned(),
                };
                self.margins.push(text::blank(bullet.chars().count()));
                self.bullet = Some(self.theme.span(Role::Muted, bullet));
            }
            _ => {}
        }
        if matches!(tag, Tag::TableHead | Tag::TableRow) {
            self.table.push(Vec::new());
        }
        self.styles.push(self.style().patch(style));
    }

    fn close(&mut self, tag: TagEnd) {
        self.styles.pop();
        match tag {
            TagEnd::Paragraph | TagEnd::Heading(_) => self.flush(),
            TagEnd::CodeBlock => self.in_code = false,
            TagEnd::Item | TagEnd::BlockQuote(_) => {
                self.flush();
                self.margins.pop();
                self.bullet = None;
            }
            TagEnd::List(_) => drop(self.lists.pop()),
            TagEnd::Link => {
                let target = self.links.pop().unwrap_or_default();
                if self.spans.last().is_none_or(|label| label.content != target) {
                    self.write(&format!(" ({target})"), self.theme[Role::Muted]);
                }
            }
            TagEnd::TableCell => {
                let cell = std::mem::take(&mut self.spans);
                self.table.last_mut().into_iter().for_each(|row| row.push(cell.clone()));
            }
            TagEnd::Table => self.flush_table(),
            _ => {}
        }
    }

    fn style(&self) -> Style {
        self.styles.last().copied().unwrap_or_default()
    }

    fn write(&mut self, words: &str, style: Style) {
        self.spans.push(Span::styled(words.to_owned(), self.style().patch(style)));
    }

    fn flush(&mut self) {
        if self.spans.is_empty() {
            return;
        }
        let mut lead = self.margins.clone();
        if let (Some(bullet), Some(last)) = (self.bullet.take(), lead.last_mut()) {
            *last = bullet;
        }
        self.rows.extend(text::wrap(&lead, &self.margins, &std::mem::take(&mut self.spans), self.columns));
    }

    fn flush_table(&mut self) {
        let table = std::mem::take(&mut self.table);
        let widest = |column| {
            table.iter().filter_map(|row| row.get(column)).map(|cell: &Spans| text::width(cell)).max()
        };
        let widths: Vec<usize> = (0..).map_while(widest).collect();
        let aligned = widths.iter().map(|width| width + 3).sum::<usize>() <= self.columns;
        for row in table {
            let cells = row.into_iter().zip(&widths).map(|(mut cell, widest)| {
                cell.push(text::blank(if aligned { widest - text::width(&cell) } else { 0 }));
                cell
            });
            self.spans = text::joined(cells, &self.theme.span(Role::Border, " │ "));
            self.flush();
        }
    }
}
