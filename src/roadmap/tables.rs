//! The tables that `ork docs sync` keeps between `<!-- ork:table -->` and `<!-- /ork:table -->`.
//!
//! An index lists the pages of its folder, a feature lists its items, and an item lists its features.

use std::collections::HashMap;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::{Book, Page, PageId, Problem, Rule, files, page::Document};
use crate::model::text;

const UNSAFE_IN_LINK: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub struct Tables<'a> {
    book: &'a Book,
    items_of: HashMap<&'a PageId, Vec<&'a Page>>,
}

impl<'a> Tables<'a> {
    pub fn new(book: &'a Book) -> Self {
        let mut items_of = HashMap::<_, Vec<_>>::new();
        for page in &book.pages {
            page.fields.features.iter().for_each(|id| items_of.entry(&id.value).or_default().push(page));
        }
        Self { book, items_of }
    }

    pub fn fill_page(&self, page: &Page) -> String {
        let features = page.fields.features.iter().filter_map(|id| self.book.page(&id.value));
        fill(&page.document, features.chain(self.items_of.get(&page.id.value).into_iter().flatten().copied()))
    }

    pub fn fill_index(&self, index: &Document) -> String {
        let folder = format!("{}/", files::folder_of(&index.path));
        fill(index, self.book.pages.iter().filter(|page| page.path().starts_with(&folder)))
    }
}

pub fn stray_marks(document: &Document) -> impl Iterator<Item = Problem> {
    let message = "a table needs <!-- ork:table --> on the line above it and <!-- /ork:table --> below";
    document
        .body
        .stray_marks
        .iter()
        .map(move |line| Problem::new(&document.path, *line, Rule::PageInvalid, message))
}

fn fill<'p>(document: &Document, pages: impl Iterator<Item = &'p Page>) -> String {
    let mut text = document.text.clone();
    if document.body.tables.is_empty() || !document.body.stray_marks.is_empty() {
        return text;
    }
    let row = |page: &Page| {
        let path = files::relative(&document.path, page.path());
        let (link, answer) = (utf8_percent_encode(&path, UNSAFE_IN_LINK), &page.document.body.answer);
        let cells = [cell(&page.title()), page.status.value.to_string(), cell(&text::line(answer, 120))];
        format!("| [{}]({link}) | {} |\n", page.id.value, cells.join(" | "))
    };
    let table = match pages.map(row).collect::<String>() {
        rows if rows.is_empty() => "\nNothing yet.\n\n".to_owned(),
        rows => format!("\n| id | title | status | in short |\n| --- | --- | --- | --- |\n{rows}\n"),
    };
    for inside in document.body.tables.iter().rev() {
        let line_end = if text[..inside.start].ends_with("\r\n") { "\r\n" } else { "\n" };
        text.replace_range(inside.clone(), &table.replace('\n', line_end));
    }
    text
}

/// Text that stays text in a table: no link, no markup and no new column.
fn cell(words: &str) -> String {
    let mut cell = String::new();
    for c in words.chars() {
        cell.extend("\\`*_[]<>|&~@$".contains(c).then_some('\\').into_iter().chain([c]));
    }
    if cell.is_empty() { "-".into() } else { cell.replace("://", "\\://").replace("www.", "www\\.") }
}
