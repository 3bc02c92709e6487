//! What a project with no threads shows: the next step.

use ratatui::{
    layout::{Constraint, Rect},
    text::Line,
};

use crate::tui::{
    Ui,
    canvas::{Canvas, padded},
    keys::{Action, Section},
    popups::pauses,
    text,
    theme::Role,
};

pub fn draw(ui: &Ui, canvas: &mut Canvas, area: Rect) {
    let inside =
        padded(canvas.frame(area, vec![canvas.span(Role::Title, "No threads yet")], Vec::new(), false));
    let Some(overview) = &ui.overview else { return };
    let columns = usize::from(inside.width).min(72);
    let step = |action: Action, words: &str| {
        let key = canvas.key(Section::Home.stack(), action).unwrap_or_else(|| action.to_string());
        let lead = canvas.span(Role::Key, format!("  {key}  "));
        text::wrap(
            std::slice::from_ref(&lead),
            &[text::blank(lead.width())],
            &[canvas.span(Role::Text, words)],
            columns,
        )
    };
    let prose = |role: Role, words: &str| text::wrap(&[], &[], &[canvas.span(role, words)], columns);

    let mut parts = vec![prose(
        Role::Text,
        "A thread is one request, on a branch of its own. An agent does the work, and ork runs every claim \
         again before anything lands.",
    )];
    if !overview.has_manifest {
        parts.push(step(
            Action::Init,
            "First let ork find this project's build and test commands, and write them to orkastery.yaml.",
        ));
    }
    parts.push(step(Action::New, "Start a thread: say what you want done."));
    let mut modes = prose(Role::Muted, "A tag in the request chooses where it waits for you:");
    modes.extend(ui.offer.modes().map(|workflow| {
        let default = if workflow.name == ui.offer.default_mode { " (the default)" } else { "" };
        let tag = canvas.span(Role::Code, format!("  {:10}", workflow.tag()));
        Line::from(text::clip(
            vec![tag, canvas.span(Role::Muted, format!("{}{default}", pauses(workflow)))],
            columns,
        ))
    }));
    parts.push(modes);
    let lines = parts.join(&Line::default());
    canvas.lines(
        inside.centered(Constraint::Length(columns as u16), Constraint::Length(lines.len() as u16)),
        lines,
    );
}
