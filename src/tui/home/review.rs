//! Comments on the lines of a diff, which go to the agent as one message.

use std::collections::BTreeMap;

use super::Home;
use crate::{
    model::ThreadId,
    tui::{
        Ui,
        message::Order,
        page::{
            Item,
            patch::{Change, Code, Place},
        },
        popups::{Prompt, Purpose},
    },
};

/// By the line that each is on, and that line's text: after a new commit a number alone may mean another line.
pub type Comments = BTreeMap<(Place, String), String>;

impl Home {
    fn own_comments(&self) -> Option<&Comments> {
        self.comments.get(self.detail.id.as_ref()?)
    }

    pub fn comment_count(&self) -> usize {
        self.own_comments().map_or(0, Comments::len)
    }

    pub fn comment_on(&self, place: &Place, line: &str) -> Option<&String> {
        self.own_comments()?.get(&(place.clone(), line.to_owned()))
    }

    pub fn take_diff(&mut self, thread: &ThreadId, items: impl IntoIterator<Item = Item>) {
        if !self.detail.is(thread) {
            return;
        }
        let mut woven = Vec::new();
        for item in items.into_iter().filter(|item| !matches!(item, Item::Comment(_))) {
            let comment = match &item {
                Item::Code(Code { place, text, .. }) => self.comment_on(place, text).cloned(),
                _ => None,
            };
            woven.push(item);
            woven.extend(comment.map(Item::Comment));
        }
        self.detail.diff.replace(woven);
    }

    /// An empty text removes the comment.
    pub fn set_comment(&mut self, thread: &ThreadId, on: (Place, String), text: String) {
        let comments = self.comments.entry(thread.clone()).or_default();
        comments.insert(on, text);
        comments.retain(|_, text| !text.is_empty());
        self.weave_again(thread);
    }

    fn weave_again(&mut self, thread: &ThreadId) {
        if self.detail.is(thread) {
            let items = std::mem::take(&mut self.detail.diff.items);
            self.take_diff(thread, items);
        }
    }
}

impl Ui {
    pub(in crate::tui) fn comment(&mut self) {
        let diff = &self.home.detail.diff;
        let on_comment = matches!(diff.current(), Some(Item::Comment(_)));
        match (diff.items.get(diff.cursor_index() - usize::from(on_comment)), &self.home.detail.id) {
            (Some(Item::Code(Code { place, text, .. })), Some(thread)) => {
                Prompt::open(Purpose::Comment(thread.clone(), place.clone(), text.clone()), self);
            }
            _ => self.tell("Move to a line of code to comment on it"),
        }
    }

    pub(in crate::tui) fn send_comments(&mut self) {
        let Some(thread) = self.home.detail.id.clone() else { return };
        let mut message = "I reviewed the diff. Address each of these comments.".to_owned();
        for ((Place { path, number, change }, line), comment) in
            self.home.comments.remove(&thread).unwrap_or_default()
        {
            let removed = if change == Change::Removed { " (a line that you removed)" } else { "" };
            message += &format!("\n\n{path}:{number}{removed}\n> {}\n{comment}", line.trim());
        }
        self.home.weave_again(&thread);
        self.order(Order::Say(vec![thread], message));
    }
}
