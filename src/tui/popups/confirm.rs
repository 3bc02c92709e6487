//! Asks before something that is hard to take back. Only its own key says yes, never Enter.

use ratatui::text::Line;

use super::Popup;
use crate::tui::{
    Ui,
    canvas::{Canvas, padded},
    keys::{Action, Section},
    message::Job,
    text,
    theme::Role,
};

const WIDTH: u16 = 70;

pub struct Confirm {
    pub title: String,
    pub text: String,
    pub verb: &'static str,
    pub job: Job,
}

impl Confirm {
    pub fn act(self, action: Action, ui: &mut Ui) {
        match action {
            Action::Confirm => ui.jobs.push(self.job),
            Action::Back => {}
            _ => ui.popups.push(Popup::Confirm(self)),
        }
    }

    pub fn draw(&self, canvas: &mut Canvas) {
        let columns = WIDTH.min(canvas.buffer.area.width).saturating_sub(4).into();
        let mut lines = text::paragraphs(&[], &self.text, canvas.theme[Role::Text], columns);
        let keys = [(Action::Confirm, self.verb), (Action::Back, "cancel")];
        let keys = keys.map(|(action, label)| canvas.hint(Section::Confirm.stack(), action, label));
        lines.extend([Line::default(), text::joined(keys, &text::blank(3)).into()]);
        let inside =
            canvas.popup(WIDTH, lines.len(), vec![canvas.span(Role::Attention, &self.title)], Vec::new());
        canvas.lines(padded(inside), lines);
    }
}
