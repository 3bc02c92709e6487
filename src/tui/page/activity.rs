//! A thread's live output as a page that holds only the most recent part.

use super::{
    Entry, Item, Page,
    patch::{self, Change},
};
use crate::{
    model::{Activity, Zone, text},
    tui::{OutputLines, theme::Role},
};

/// About how many bytes of output stay in memory.
const BUDGET: usize = 4 << 20;
/// How far back a result looks for its call.
const OPEN_CALLS: usize = 500;

pub struct Output {
    pub page: Page,
    bytes: usize,
    /// The lines before the page's first, and the results on the page whose calls are among them.
    earlier: Option<(OutputLines, Vec<Activity>)>,
}

impl Default for Output {
    fn default() -> Self {
        Self::after(None)
    }
}

fn weight(item: &Item) -> usize {
    let lines = if let Item::Entry(entry) = item { entry.edit.len() + 4 } else { 1 };
    item.source().len() + lines * size_of::<Item>()
}

impl Output {
    pub fn after(earlier: Option<OutputLines>) -> Self {
        Self { page: Page::followed(), bytes: 0, earlier: earlier.map(|lines| (lines, Vec::new())) }
    }

    /// Puts the earlier lines on the page once they can be reached, so that passing over a thread costs little.
    pub fn settle(&mut self, has_keys: bool, zone: Zone) {
        let Some((lines, results)) = self.earlier.take_if(|_| has_keys || !self.page.following) else {
            return;
        };
        let mut earlier = Self::default();
        lines.activities().into_iter().chain(results).for_each(|activity| earlier.push(activity, zone));
        self.bytes += earlier.bytes;
        self.page.prepend(earlier.page.items);
        self.trim();
    }

    pub fn push(&mut self, activity: Activity, zone: Zone) {
        let after_prose = matches!(self.page.items.back(), Some(Item::Markdown(_)));
        let (item, stands_apart) = match activity {
            Activity::Phase { phase, attempt, at } => {
                let again = if attempt > 1 { format!(" · attempt {attempt}") } else { String::new() };
                (Item::Heading(format!("{phase}{again}"), zone.local(at).format("%H:%M").to_string()), true)
            }
            Activity::Text { text } => (Item::Markdown(text), true),
            Activity::Printed { text } => (Item::text("", Role::Text, text), after_prose),
            Activity::Owner { text } => (Item::text("you › ", Role::Attention, text), true),
            Activity::Notice { text } => (Item::text("ork › ", Role::Running, text), after_prose),
            Activity::ToolCall { id, tool, summary, edit } => {
                let left = vec![(Role::Title, format!("{tool:5} ")), (Role::Text, summary)];
                let edit = edit.as_ref().map_or_default(patch::of_edit);
                (
                    Entry { id, left, edit, right: vec![(Role::Running, "…".into())], ..Entry::default() }
                        .into(),
                    after_prose,
                )
            }
            Activity::ToolResult { id, ok, text } => return self.finish(&id, ok, text),
        };
        if stands_apart && self.page.items.back().is_some_and(|last| !last.starts_section()) {
            self.keep(Item::Gap);
        }
        self.keep(item);
    }

    fn finish(&mut self, id: &str, ok: bool, result: String) {
        let is_call = |item: &&mut Item| matches!(item, Item::Entry(entry) if entry.id == id);
        let Some(item) = self.page.items.iter_mut().rev().take(OPEN_CALLS).find(is_call) else {
            if let Some((_, results)) =
                self.earlier.as_mut().filter(|(_, results)| results.len() < OPEN_CALLS)
            {
                results.push(Activity::ToolResult { id: id.to_owned(), ok, text: result });
            }
            return;
        };
        self.bytes -= weight(item);
        if let Item::Entry(entry) = item {
            let count = |change| entry.edit.iter().filter(|code| code.place.change == change).count();
            let mut right = match (count(Change::Added), count(Change::Removed)) {
                (0, 0) if result.lines().nth(1).is_none() => Vec::new(),
                (0, 0) => vec![(Role::Muted, format!("{} ", text::count(result.lines().count(), "line")))],
                (added, removed) => {
                    vec![(Role::Added, format!("+{added} ")), (Role::Removed, format!("−{removed} "))]
                }
            };
            right.push(if ok { (Role::Good, "✓".into()) } else { (Role::Bad, "✗".into()) });
            (entry.right, entry.body, entry.previewed) = (right, result, !ok);
        }
        self.bytes += weight(item);
        self.trim();
    }

    fn keep(&mut self, item: Item) {
        self.bytes += weight(&item);
        self.page.items.push_back(item);
        self.trim();
    }

    fn trim(&mut self) {
        while self.bytes > BUDGET
            && let Some(oldest) = self.page.pop_front()
        {
            self.bytes -= weight(&oldest);
            self.earlier = None;
        }
    }
}
