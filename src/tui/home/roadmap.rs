//! The roadmap, and under it the other machines.

use ratatui::layout::{Constraint, Layout, Rect};

use super::{Pane, View};
use crate::{
    app::roadmap::{Network, Roadmap},
    model::Result,
    tui::{
        Ui,
        canvas::Canvas,
        page::{self, Item, Page},
        popups::{Prompt, Purpose},
        theme::Role,
    },
};

#[derive(Default)]
pub struct RoadmapView {
    pub items: Page,
    pub machines: Page,
    roadmap: Roadmap,
    /// None unless this machine has joined.
    pub network: Option<Result<Network>>,
}

impl RoadmapView {
    /// The cursor stays on its item when that changes group, so that Enter never reaches another.
    pub fn take(&mut self, roadmap: Result<Roadmap>, network: Option<Result<Network>>) {
        let before = self.current().map(|item| item.id.to_string());
        let is_first = self.items.items.is_empty();
        self.items.replace(page::roadmap::items(&roadmap));
        let is_wanted = |item: &Item| matches!(item, Item::Entry(entry) if is_first || Some(&entry.id) == before.as_ref());
        if let Some(index) = self.items.items.iter().position(is_wanted) {
            self.items.point_at(index);
        }
        (self.roadmap, self.network) = (roadmap.unwrap_or_default(), network);
    }

    pub fn current(&self) -> Option<&crate::app::roadmap::Item> {
        let Item::Entry(entry) = self.items.current()? else { return None };
        self.roadmap.items.iter().find(|item| item.id.to_string() == entry.id)
    }
}

/// Goes to the item's thread, or opens the composer for one.
pub fn open_item(ui: &mut Ui) {
    match ui.home.roadmap.current().map(|item| (item.id.to_string(), item.thread.clone())) {
        None => ui.tell("Move to an item to start a thread on it"),
        Some((_, Some(thread))) => {
            ui.home.show(View::Threads);
            ui.home.list.reveal(thread);
        }
        Some((item, None)) => Prompt::open(Purpose::Start(Some(item)), ui),
    }
}

pub fn draw(ui: &mut Ui, canvas: &mut Canvas, area: Rect) {
    let view = &mut ui.home.roadmap;
    let mut height = 0;
    let mut notes = Vec::new();
    if let Some(network) = &view.network {
        let most =
            usize::from(if ui.home.focus == Pane::Below { area.height * 2 / 3 } else { area.height / 3 })
                .max(1);
        // Made for each frame, since the reports grow older.
        view.machines.replace(page::roadmap::machines(network, canvas.now, most));
        height = view.machines.height(area.width.saturating_sub(2), most, canvas.theme) as u16 + 2;
        let hidden = view.machines.items.len().saturating_sub(most);
        let name = network.iter().flat_map(|network| &network.name).map(|name| format!("this one is {name}"));
        notes.extend((hidden > 0).then(|| format!("{hidden} more")).into_iter().chain(name));
    }
    let [items, machines] = area.layout(&Layout::vertical([Constraint::Fill(1), Constraint::Length(height)]));
    super::draw_page(ui, canvas, items, (Pane::Main, "Roadmap"), Vec::new());
    if !machines.is_empty() {
        let notes = Vec::from_iter((!notes.is_empty()).then(|| canvas.span(Role::Muted, notes.join(" · "))));
        super::draw_page(ui, canvas, machines, (Pane::Below, "Other machines"), notes);
    }
}
