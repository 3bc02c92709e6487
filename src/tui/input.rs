//! Turns keys, pastes and clicks into actions. The popup on top gets them first.

use crossterm::event::{Event, KeyEvent, KeyEventKind, MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::Position;

use super::{
    Ui,
    canvas::Target,
    home::{Pane, Tab, View},
    keys::{Action, Lookup, Section},
    message::Job,
    ui::Notice,
};

const WHEEL_ROWS: isize = 3;

impl Ui {
    /// The sections of the keymap that apply now, the strongest first.
    pub(super) fn sections(&self) -> Vec<Section> {
        self.popups.last().map_or_else(|| self.home.sections(), |popup| popup.sections())
    }

    pub(super) fn key_for(&self, action: Action) -> Option<String> {
        self.outfit.keymap.keys(Section::Diff.stack(), action).into_iter().next()
    }

    pub(super) fn input(&mut self, event: Event) {
        match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => self.key(key),
            Event::Paste(_) => self.type_in(event),
            Event::Mouse(mouse) => self.mouse(mouse),
            _ => {}
        }
    }

    fn key(&mut self, key: KeyEvent) {
        self.notice.take_if(|notice| matches!(notice, Notice::Failed(_)));
        self.pressed.push(key.into());
        match self.outfit.keymap.lookup(&self.sections(), &self.pressed) {
            Lookup::Prefix => return,
            Lookup::Action(action) => self.act(action),
            Lookup::Unbound => self.type_in(Event::Key(key)),
        }
        self.pressed.clear();
    }

    /// Text goes only to a field, so a stray paste can never be taken for keys.
    fn type_in(&mut self, event: Event) {
        if let Some(mut popup) = self.popups.pop() {
            popup.type_in(event, self);
            self.popups.push(popup);
        }
    }

    pub(super) fn act(&mut self, action: Action) {
        match action {
            Action::Suspend => self.jobs.push(Job::Suspend),
            Action::Help => self.open_help(),
            _ => match self.popups.pop() {
                Some(popup) => popup.act(action, self),
                None => self.act_at_home(action),
            },
        }
    }

    fn mouse(&mut self, mouse: MouseEvent) {
        let at = Position::new(mouse.column, mouse.row);
        let under = self.targets.iter().rev().filter(|target| target.0.contains(at));
        let under: Vec<Target> = under.map(|target| target.1.clone()).collect();
        match mouse.kind {
            MouseEventKind::Down(MouseButton::Left) => {
                under.into_iter().take(1).for_each(|target| self.click(target, at))
            }
            MouseEventKind::ScrollDown => self.wheel(&under, Action::Down, WHEEL_ROWS),
            MouseEventKind::ScrollUp => self.wheel(&under, Action::Up, -WHEEL_ROWS),
            _ => {}
        }
    }

    fn click(&mut self, target: Target, at: Position) {
        match target {
            Target::Action(action) => self.act(action),
            Target::Row(row) => self.popups.pop().into_iter().for_each(|popup| popup.click(row, self)),
            _ if !self.popups.is_empty() => {}
            Target::Thread(thread) => {
                self.home.focus = Pane::Threads;
                self.home.list.selected = Some(thread);
            }
            Target::Measure(measure) => self.home.stats.measure = measure,
            Target::File(item) => self.home.detail.page(Pane::Main, Tab::Diff).jump(item),
            Target::Pane(pane) => {
                self.home.focus = pane;
                let page = self.home.page(pane);
                if pane != Pane::Threads && page.area.contains(at) {
                    page.click(at.y, &self.outfit.theme);
                }
            }
        }
    }

    fn wheel(&mut self, under: &[Target], step: Action, rows: isize) {
        let pane =
            under.iter().find_map(|target| if let Target::Pane(pane) = target { Some(*pane) } else { None });
        match (self.popups.last_mut(), pane) {
            (Some(popup), _) => popup.wheel(step, rows, &self.outfit.theme),
            (None, Some(Pane::Threads)) => drop(self.home.list.step(step)),
            (None, Some(pane)) => self.home.page(pane).scroll(rows, &self.outfit.theme),
            (None, None) if matches!(self.home.view, View::Board | View::Stats) => self.navigate(step),
            (None, None) => {}
        }
    }
}
