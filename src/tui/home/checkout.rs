//! The shared checkout: its view, and its word in the header.

use ratatui::layout::Rect;

use super::Pane;
use crate::{
    app::checkout::Status,
    model::Result,
    tui::{
        Ui,
        canvas::Canvas,
        keys::{Action, Section},
        page::{self, Page},
        text::{self, Spans},
        theme::Role,
    },
};

#[derive(Default)]
pub struct CheckoutView {
    pub page: Page,
    pub status: Option<Result<Status>>,
}

impl CheckoutView {
    /// Nothing unless the checkout is shared.
    pub fn headline(&self, canvas: &Canvas) -> Spans {
        let Some(Ok(status)) = &self.status else { return Vec::new() };
        let (role, words) = match status.sessions.iter().filter(|session| session.present).count() {
            _ if status.line.is_some() => (Role::Bad, "! line stopped".into()),
            _ if !page::checkout::alarms(status).is_empty() => (Role::Bad, "! checkout".into()),
            0 => return Vec::new(),
            present => (Role::Muted, format!("{present} in your checkout")),
        };
        let key = canvas.key(Section::Home.stack(), Action::Checkout).map(|key| canvas.span(Role::Key, key));
        text::joined([vec![canvas.span(role, words)], Vec::from_iter(key)], &text::blank(1))
    }
}

pub fn draw(ui: &mut Ui, canvas: &mut Canvas, area: Rect) {
    let CheckoutView { page, status } = &mut ui.home.checkout;
    status.iter().for_each(|status| page.replace(page::checkout::items(status, canvas.now)));
    super::draw_page(ui, canvas, area, (Pane::Main, "Shared checkout"), Vec::new());
}
