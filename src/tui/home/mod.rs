//! The main screen: threads, phases, the tabs, claims and questions.

mod bars;
mod board;
mod checkout;
mod detail;
mod list;
mod phases;
mod review;
mod roadmap;
mod stats;
mod tabs;
mod welcome;

use std::collections::HashMap;

pub use bars::draw_footer;

use ratatui::layout::{Constraint, Layout, Rect};

use self::{
    board::BoardView, checkout::CheckoutView, detail::Detail, list::List, review::Comments,
    roadmap::RoadmapView, stats::StatsView,
};
use super::{
    Ui,
    canvas::{Canvas, Target, padded},
    keys::{Action, Section},
    message::{DiffKind, Job, Project, Sight},
    page::Page,
    text::Spans,
    theme::{Role, Theme},
};
use crate::model::ThreadId;

/// Below this width the list and the thread take turns.
const SIDE_BY_SIDE: u16 = 72;
/// From this width of its own, a thread has its plan and claims beside its output.
const TWO_COLUMNS: u16 = 130;

/// What fills the screen between the header and the questions.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum View {
    #[default]
    Threads,
    Board,
    Stats,
    Roadmap,
    Checkout,
}

impl View {
    const ALL: [(Self, Action); 4] = [
        (Self::Board, Action::Board),
        (Self::Stats, Action::Stats),
        (Self::Roadmap, Action::Roadmap),
        (Self::Checkout, Action::Checkout),
    ];

    /// An action must never reach a thread that is out of sight.
    pub fn shows_threads(self) -> bool {
        matches!(self, Self::Threads | Self::Board)
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Pane {
    #[default]
    Threads,
    Main,
    /// A thread's claims, or the other machines.
    Below,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, strum::Display)]
pub enum Tab {
    #[default]
    Output,
    Diff,
    Plan,
    Ledger,
}

impl Tab {
    const ALL: [(Self, Action); 4] = [
        (Self::Output, Action::ShowOutput),
        (Self::Diff, Action::ShowDiff),
        (Self::Plan, Action::ShowPlan),
        (Self::Ledger, Action::ShowLedger),
    ];
}

#[derive(Default)]
pub struct Home {
    pub view: View,
    pub board: BoardView,
    pub stats: StatsView,
    pub roadmap: RoadmapView,
    pub checkout: CheckoutView,
    pub list: List,
    pub detail: Detail,
    pub comments: HashMap<ThreadId, Comments>,
    pub focus: Pane,
    pub tab: Tab,
    pub zoomed: bool,
}

impl Home {
    pub fn sections(&self) -> Vec<Section> {
        let pane = match (self.focus, self.tab) {
            _ if self.view == View::Stats => return Section::Home.stack().to_vec(),
            (Pane::Threads, _) => return Section::Threads.stack().to_vec(),
            (Pane::Main, Tab::Diff) if self.view == View::Threads => Section::Diff,
            _ => Section::Viewer,
        };
        let search = self.seen(self.focus).query().map(|_| Section::Search);
        search.into_iter().chain(pane.stack().iter().copied()).collect()
    }

    pub fn show(&mut self, view: View) {
        (self.view, self.zoomed) = (view, false);
        self.focus = if view.shows_threads() { Pane::Threads } else { Pane::Main };
    }

    fn seen(&self, pane: Pane) -> &Page {
        match (self.view, pane) {
            (View::Roadmap, Pane::Below) => &self.roadmap.machines,
            (View::Roadmap, _) => &self.roadmap.items,
            (View::Checkout, _) => &self.checkout.page,
            _ => self.detail.seen(pane, self.tab),
        }
    }

    pub fn page(&mut self, pane: Pane) -> &mut Page {
        match (self.view, pane) {
            (View::Roadmap, Pane::Below) => &mut self.roadmap.machines,
            (View::Roadmap, _) => &mut self.roadmap.items,
            (View::Checkout, _) => &mut self.checkout.page,
            _ => self.detail.page(pane, self.tab),
        }
    }

    /// Follows the selection, and asks for the diff when that is on screen and out of date.
    pub fn sight(&mut self, project: &Project, is_uncovered: bool, jobs: &mut Vec<Job>) -> Sight {
        let selected = self.list.selected.clone();
        if self.detail.id != selected {
            self.detail = Detail::of(selected.clone());
        }
        match project.threads.iter().find(|thread| Some(&thread.id) == selected.as_ref()) {
            // By the time that it is back on screen, the workspace may have changed.
            Some(_) if self.tab != Tab::Diff || self.view != View::Threads => self.detail.diff_of = None,
            Some(thread) if is_uncovered => {
                let is_stale = std::mem::take(&mut self.detail.is_diff_stale);
                let kind = match self.detail.diff_of.replace(thread.commit.clone()) {
                    None => Some(DiffKind::Working),
                    Some(commit) => (is_stale || commit != thread.commit).then_some(DiffKind::Update),
                };
                jobs.extend(kind.map(|kind| Job::Diff(project.root.clone(), thread.id.clone(), kind)));
            }
            Some(_) => {}
            None if self.view.shows_threads() => self.focus = Pane::Threads,
            None => {}
        }
        Sight {
            root: project.root.clone(),
            thread: selected,
            ledger: self.tab == Tab::Ledger,
            view: self.view,
        }
    }

    fn navigate(&mut self, action: Action, theme: &Theme) {
        let used = match self.focus {
            Pane::Threads => self.list.act(action),
            pane => self.detail.page(pane, self.tab).act(action, theme),
        };
        let is_live = self.focus == Pane::Main && matches!(self.tab, Tab::Output | Tab::Ledger);
        if is_live && matches!(action, Action::Down | Action::PageDown | Action::Bottom) {
            let page = self.detail.page(self.focus, self.tab);
            page.following = page.is_at_end(theme);
        }
        let panes = if self.detail.claims.items.is_empty() { 2 } else { 3 };
        let pane_after =
            |steps: usize| [Pane::Threads, Pane::Main, Pane::Below][(self.focus as usize + steps) % panes];
        let tab_after = |steps: usize| Tab::ALL[(self.tab as usize + steps) % Tab::ALL.len()].0;
        match action {
            _ if used => {}
            Action::Open => self.focus = Pane::Main,
            Action::Back => (self.focus, self.zoomed) = (Pane::Threads, false),
            Action::NextPane => self.focus = pane_after(1),
            Action::PreviousPane => self.focus = pane_after(panes - 1),
            Action::NextTab => self.tab = tab_after(1),
            Action::PreviousTab => self.tab = tab_after(Tab::ALL.len() - 1),
            Action::Diff => (self.focus, self.tab, self.zoomed) = (Pane::Main, Tab::Diff, true),
            Action::Zoom => self.zoomed ^= true,
            Action::ShowArchived => self.list.show_archived ^= true,
            _ => self.tab = Tab::ALL.iter().find(|tab| tab.1 == action).map_or(self.tab, |tab| tab.0),
        }
    }
}

impl Ui {
    /// Moves within the view, or to another.
    pub(super) fn navigate(&mut self, action: Action) {
        use Action::*;
        let home = &mut self.home;
        if let Some((view, _)) = View::ALL.into_iter().find(|view| view.1 == action) {
            return home.show(if home.view == view { View::Threads } else { view });
        }
        let is_used = match home.view {
            View::Threads => return home.navigate(action, &self.outfit.theme),
            View::Board if action == Mark => home.list.toggle_mark(),
            View::Board => board::step(self, action) || self.home.list.act(action),
            View::Stats => home.stats.act(action),
            View::Roadmap if action == Open && home.focus == Pane::Main => return roadmap::open_item(self),
            View::Roadmap if matches!(action, NextPane | PreviousPane) => {
                let goes_below = home.focus == Pane::Main && home.roadmap.network.is_some();
                home.focus = if goes_below { Pane::Below } else { Pane::Main };
                true
            }
            View::Roadmap if home.focus == Pane::Below => {
                home.roadmap.machines.act(action, &self.outfit.theme)
            }
            View::Roadmap | View::Checkout => {
                home.page(home.focus).act_on_entries(action, &self.outfit.theme)
            }
        };
        match action {
            _ if is_used => {}
            Back => self.home.show(View::Threads),
            ShowArchived => self.home.list.show_archived ^= true,
            Open | Diff | ShowOutput | ShowDiff | ShowPlan | ShowLedger if self.home.view == View::Board => {
                self.home.view = View::Threads;
                self.home.navigate(action, &self.outfit.theme);
            }
            _ => {}
        }
    }
}

pub fn draw(ui: &mut Ui, canvas: &mut Canvas) {
    let screen = canvas.buffer.area;
    let questions = match ui.inbox.open.len() {
        open @ 1.. if screen.height >= 16 => {
            open.min(if ui.home.zoomed { 1 } else { usize::from(screen.height / 10).min(5) }) + 2
        }
        _ => 0,
    };
    let heights = [
        Constraint::Length(1),
        Constraint::Fill(1),
        Constraint::Length(questions as u16),
        Constraint::Length(1),
    ];
    let [header, body, questions, _] = screen.layout(&Layout::vertical(heights));
    bars::draw_header(ui, canvas, header);
    bars::draw_questions(ui, canvas, questions);
    match ui.home.view {
        View::Stats => stats::draw(ui, canvas, body),
        View::Roadmap => roadmap::draw(ui, canvas, body),
        View::Checkout => checkout::draw(ui, canvas, body),
        _ if ui.project().threads.is_empty() => welcome::draw(ui, canvas, body),
        View::Board => board::draw(ui, canvas, body),
        View::Threads => draw_threads(ui, canvas, body),
    }
}

/// A pane that holds one page.
fn draw_page(ui: &mut Ui, canvas: &mut Canvas, area: Rect, (pane, title): (Pane, &str), note: Spans) {
    let (focused, is_uncovered) = (ui.home.focus == pane, ui.popups.is_empty());
    let page = ui.home.page(pane);
    let mut title = vec![canvas.span(Role::Title, title)];
    title.extend(page.query().map(|query| canvas.span(Role::Attention, format!(" /{query}"))));
    let inside = canvas.frame(area, title, note, focused && is_uncovered);
    canvas.targets.push((area, Target::Pane(pane)));
    if page.items.is_empty() {
        canvas.lines(padded(inside), vec![canvas.span(Role::Muted, "Loading…").into()]);
    }
    page.draw(inside, canvas.buffer, canvas.theme, focused);
}

fn draw_threads(ui: &mut Ui, canvas: &mut Canvas, body: Rect) {
    let list_width = match ui.home.focus {
        _ if !ui.home.zoomed && body.width >= SIDE_BY_SIDE => (body.width * 3 / 10).clamp(28, 52),
        Pane::Threads => body.width,
        _ => 0,
    };
    let [list, thread] =
        body.layout(&Layout::horizontal([Constraint::Length(list_width), Constraint::Fill(1)]));
    if !list.is_empty() {
        list::draw(ui, canvas, list);
    }
    if !thread.is_empty() {
        draw_thread(ui, canvas, thread);
    }
}

fn draw_thread(ui: &mut Ui, canvas: &mut Canvas, area: Rect) {
    let Some(summary) = ui.selected().cloned() else {
        canvas.frame(area, Vec::new(), Vec::new(), false);
        return;
    };
    let Home { focus, zoomed, detail, tab, .. } = &ui.home;
    let phases = if area.height < 12 || *zoomed { 0 } else { 4 };
    let [phases, rest] = area.layout(&Layout::vertical([Constraint::Length(phases), Constraint::Fill(1)]));
    let has_side = !zoomed && area.width >= TWO_COLUMNS && matches!(tab, Tab::Output | Tab::Ledger);
    let [left, side] = rest.layout(&Layout::horizontal([Constraint::Fill(3), Constraint::Fill(2)]));
    let column = if has_side { side } else { rest };
    let most =
        usize::from(if *focus == Pane::Below || has_side { rest.height * 2 / 3 } else { rest.height / 3 })
            .saturating_sub(2);
    let claims =
        match (zoomed, focus, detail.claims.height(column.width.saturating_sub(2), most, canvas.theme)) {
            (true, Pane::Below, _) => rest.height,
            (true, ..) | (.., 0) => 0,
            (.., rows) => rows as u16 + 2,
        };
    let [above, claims] = column.layout(&Layout::vertical([Constraint::Fill(1), Constraint::Length(claims)]));
    let main = if has_side { left } else { above };
    if has_side {
        tabs::draw_plan(ui, canvas, above);
    }
    if !phases.is_empty() {
        phases::draw(ui, canvas, phases, &summary);
    }
    if !main.is_empty() {
        tabs::draw(ui, canvas, main, &summary);
    }
    if !claims.is_empty() {
        tabs::draw_claims(ui, canvas, claims, &summary);
    }
}
