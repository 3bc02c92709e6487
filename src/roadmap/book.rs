//! All the pages of a checkout.

use std::collections::HashMap;

use super::{
    Page, PageId, Problem, Rule,
    files::{self, Files, PAGE_BYTE_LIMIT, SOURCE_BYTE_LIMIT},
    markdown::Body,
    page::{Document, Shelf},
};
use crate::{
    git::Tree,
    model::{Fault, Reason, Result},
};

pub struct Book {
    pub(super) files: Files,
    /// In the order of their ids.
    pub(super) pages: Vec<Page>,
    /// The indexes, and the files whose names start with `_`.
    pub(super) others: Vec<Document>,
    /// Why some files could not be read.
    pub(super) problems: Vec<Problem>,
    index: HashMap<PageId, usize>,
}

impl Book {
    /// Both folders, with every file of the checkout that a page may name.
    pub fn whole(tree: Tree) -> Result<Self> {
        let book = Self::of(Files::list(tree, &[])?, &[Shelf::Product, Shelf::Roadmap]);
        if book.pages.is_empty() && book.others.is_empty() && book.problems.is_empty() {
            return Err(Fault::config("docs/product and docs/roadmap hold no page").next("ork docs init"));
        }
        Ok(book)
    }

    /// The roadmap alone, which may be empty.
    pub fn roadmap(tree: Tree) -> Result<Self> {
        Ok(Self::of(Files::list(tree, &[Shelf::Roadmap.folder()])?, &[Shelf::Roadmap]))
    }

    fn of(files: Files, shelves: &[Shelf]) -> Self {
        let (mut pages, mut others, mut problems) = (Vec::new(), Vec::new(), Vec::new());
        for &shelf in shelves {
            for path in markdown_in(&files, shelf) {
                match read(&files, path) {
                    Err(problem) => problems.push(problem),
                    Ok(document) if !is_page(path) => others.push(document),
                    Ok(document) => match Page::parse(shelf, document) {
                        Ok(page) => pages.push(page),
                        Err(found) => problems.extend(found),
                    },
                }
            }
        }
        pages.sort_by(|one, other| one.id.value.cmp(&other.id.value));
        let index = pages.iter().enumerate().rev().map(|(at, page)| (page.id.value.clone(), at)).collect();
        for same in pages.chunk_by(|one, other| one.id.value == other.id.value) {
            problems.extend(same[1..].iter().map(|page| {
                let message = format!("{} is also the id of {}", page.id.value, same[0].path());
                page.problem(page.id.line, Rule::IdRepeated, message)
            }));
        }
        Self { files, pages, others, problems, index }
    }

    pub(super) fn position(&self, id: &PageId) -> Option<usize> {
        self.index.get(id).copied()
    }

    pub(super) fn page(&self, id: &PageId) -> Option<&Page> {
        self.position(id).map(|at| &self.pages[at])
    }

    pub(super) fn on(&self, shelf: Shelf) -> impl Iterator<Item = &Page> {
        self.pages.iter().filter(move |page| page.shelf == shelf)
    }

    pub(super) fn documents(&self) -> impl Iterator<Item = &Document> {
        self.pages.iter().map(|page| &page.document).chain(&self.others)
    }
}

/// The page of an item on which work may start. One whose file is named after it is found without reading the rest.
pub fn open_item(tree: Tree, id: &PageId) -> Result<Page> {
    let files = Files::list(tree, &[Shelf::Roadmap.folder()])?;
    let is_named = |path: &str| path.to_uppercase().contains(&id.to_string());
    let (named, rest): (Vec<_>, Vec<_>) =
        markdown_in(&files, Shelf::Roadmap).filter(|path| is_page(path)).partition(|path| is_named(path));
    let mut unreadable = Vec::new();
    for path in named.into_iter().chain(rest) {
        let document = read(&files, path).map_err(|problem| vec![problem]);
        match document.and_then(|document| Page::parse(Shelf::Roadmap, document)) {
            Ok(page) if page.id.value != *id => {}
            Ok(page) if page.is_closed() => {
                return Err(Fault::usage(format!("{id} is {}", page.status.value))
                    .next(format!("to reopen it, change its status in {path}")));
            }
            Ok(page) => return Ok(page),
            Err(problems) => unreadable.extend(problems),
        }
    }
    let unknown = format!("docs/roadmap has no item {id}");
    Err(match unreadable.first() {
        Some(first) => Fault::new(Reason::DocsInvalid, format!("{unknown} that can be read"))
            .detail(first.to_string())
            .next("ork docs verify"),
        None => Fault::usage(unknown).next("see the items: ork roadmap status"),
    })
}

fn markdown_in(files: &Files, shelf: Shelf) -> impl Iterator<Item = &str> {
    files.under(shelf.folder()).filter(|path| files::has_extension(path, &["md"]))
}

pub(super) fn is_index(path: &str) -> bool {
    ["/readme.md", "/index.md"].iter().any(|name| path.to_lowercase().ends_with(name))
}

fn is_page(path: &str) -> bool {
    !is_index(path) && !path.rsplit('/').next().is_some_and(|name| name.starts_with('_'))
}

fn read(files: &Files, path: &str) -> Result<Document, Problem> {
    let refuse = |why: &str| Problem::new(path, 1, Rule::PageInvalid, format!("the file {why}"));
    let limit = if is_index(path) { SOURCE_BYTE_LIMIT } else { PAGE_BYTE_LIMIT };
    let bytes = files.read(path, limit).map_err(|why| refuse(&why))?;
    let text = String::from_utf8(bytes).map_err(|_| refuse("is not UTF-8 text: save it as UTF-8"))?;
    Ok(Document { path: path.to_owned(), body: Body::read(&text), text })
}
