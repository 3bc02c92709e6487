//! A page over the whole screen: a question's details or diff, or an error in full.

use super::{Popup, Prompt, Purpose};
use crate::{
    model::ThreadId,
    tui::{
        Ui,
        canvas::{Canvas, Hint},
        keys::Action,
        page::{Item, Page},
        theme::Role,
    },
};

pub struct Reader {
    title: String,
    pub page: Page,
    /// The thread whose diff this shows, once that has loaded.
    pub awaits: Option<ThreadId>,
}

impl Reader {
    pub const HINTS: &[Hint] = &[
        (Action::NextMatch, "next"),
        (Action::Down, "down"),
        (Action::Up, "up"),
        (Action::Search, "search"),
        (Action::Copy, "copy"),
        (Action::Help, "help"),
        (Action::Back, "back"),
    ];

    pub fn new(title: impl Into<String>, items: Vec<Item>) -> Self {
        Self { title: title.into(), page: Page::new(items), awaits: None }
    }

    pub fn diff(name: &str, thread: ThreadId) -> Self {
        Self { awaits: Some(thread), ..Self::new(format!("Diff of {name}"), vec![Item::note("Loading…")]) }
    }

    pub fn act(mut self, action: Action, ui: &mut Ui) {
        if !self.page.act(action, &ui.outfit.theme) && action == Action::Back {
            return;
        }
        ui.popups.push(Popup::Reader(self));
        match action {
            Action::Search => Prompt::open(Purpose::Search, ui),
            Action::Copy => ui.copy(),
            _ => {}
        }
    }

    pub fn draw(&mut self, canvas: &mut Canvas) {
        let screen = canvas.buffer.area;
        let width = screen.width.min(if self.awaits.is_some() { 160 } else { 110 });
        let height = self.page.height(width.saturating_sub(2), screen.height.into(), canvas.theme);
        let query = self.page.query().map(|query| canvas.span(Role::Attention, format!("/{query}")));
        let inside =
            canvas.popup(width, height, vec![canvas.span(Role::Title, &self.title)], Vec::from_iter(query));
        self.page.draw(inside, canvas.buffer, canvas.theme, true);
    }
}
