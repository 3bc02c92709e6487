//! What a request has that other text has not: a mode or a workflow, a squad, attachments, and a preview of where it will pause.

use std::path::PathBuf;

use percent_encoding::percent_decode_str;
use ratatui::text::Line;
use ratatui_textarea::{CursorMove, DataCursor};

use super::field::Field;
use crate::{
    app::workflows,
    model::{Workflow, request},
    tui::{
        Ui,
        canvas::Canvas,
        keys::{Action, Section},
        message::{Offer, Options},
        text::{self, Spans},
        theme::Role,
    },
};

/// Where a mode waits, in words.
pub fn pauses(workflow: &Workflow) -> String {
    let phases = workflow.phases();
    let last_done = |pause| phases.iter().rfind(|phase| **phase <= pause).map(ToString::to_string);
    match workflow.pauses().into_iter().filter_map(last_done).collect::<Vec<_>>().as_slice() {
        [] => "does not pause".into(),
        [only] => format!("pauses after {only}"),
        [first @ .., last] => format!("pauses after {} and {last}", first.join(", ")),
    }
}

/// The paths in a paste that is nothing but image files, which is what a terminal sends for a drop.
pub fn dropped_images(pasted: &str) -> Option<Vec<PathBuf>> {
    let image = |word: &str| {
        let url = word.strip_prefix("file://").map(|path| percent_decode_str(path).decode_utf8_lossy());
        let path = PathBuf::from(url.as_deref().unwrap_or(word));
        (path.is_absolute() && request::image_type(&path).is_some()).then_some(path)
    };
    let images: Vec<PathBuf> = shlex::split(pasted)?.iter().map(|word| image(word)).collect::<Option<_>>()?;
    (!images.is_empty()).then_some(images)
}

/// Attaches a file, or removes it if it is attached.
pub fn attach(path: PathBuf, ui: &mut Ui) {
    match ui
        .options
        .attachments
        .iter()
        .position(|attached| *attached == path || attached.file_name() == Some(path.as_os_str()))
    {
        Some(index) => drop(ui.options.attachments.remove(index)),
        None => ui.options.attachments.push(path),
    }
}

fn mode_of<'a>(text: &str, offer: &'a Offer) -> Option<&'a Workflow> {
    offer.workflow(request::mode_tag(text, &workflows::MODES).unwrap_or(&offer.default_mode))
}

/// Completes the tag at the cursor. With none begun, the request's tag gives way to the next mode's.
pub fn complete(field: &mut Field, ui: &mut Ui) {
    ui.options.workflow = None;
    let offer = &ui.offer;
    let tags: Vec<String> = offer.modes().map(Workflow::tag).collect();
    let DataCursor(row, column) = field.area.cursor();
    let before: String = field.area.lines()[row].chars().take(column).collect();
    let word = before.rsplit(char::is_whitespace).next().unwrap_or_default().to_lowercase();
    let begun = tags.iter().find(|tag| word.starts_with('#') && tag.to_lowercase().starts_with(&word));
    if let Some(tag) = begun.filter(|tag| tag.len() > word.len()) {
        for _ in word.chars() {
            field.area.delete_char();
        }
        field.area.insert_str(tag);
        return;
    }
    let Some(current) = mode_of(&field.text(), offer).map(Workflow::tag) else { return };
    // The default may be a workflow that has no tag.
    let Some(next) = tags.iter().skip_while(|tag| **tag != current).nth(1).or(tags.first()) else { return };
    // Of the places where the tag is spelt, only one counts as the tag: try each.
    let text = field.text();
    let swaps = text
        .to_ascii_lowercase()
        .match_indices(&current.to_ascii_lowercase())
        .map(|found| found.0)
        .collect::<Vec<_>>();
    let swaps = swaps.into_iter().map(|at| format!("{}{next}{}", &text[..at], &text[at + current.len()..]));
    let is_next = |text: &String| mode_of(text, offer).is_some_and(|workflow| workflow.tag() == *next);
    field.set_text(&swaps.into_iter().find(is_next).unwrap_or_else(|| format!("{next} {text}")));
    field.area.move_cursor(CursorMove::End);
}

pub fn placeholder(options: &Options) -> &'static str {
    match options.workflow.as_deref() {
        None => "What do you want done?",
        Some(workflows::VISION) => "The vision, or its file. With neither, every ready vision starts.",
        Some(_) => "What do you want done? The path of a file will do.",
    }
}

pub fn preview(text: &str, ui: &Ui, canvas: &Canvas, columns: usize) -> Vec<Line<'static>> {
    let mut rows: Vec<Spans> = Vec::new();
    let Options { attachments, workflow, squad, shared } = &ui.options;
    let offer = &ui.offer;
    if let Some(chosen) = workflow.as_ref().map_or_else(|| mode_of(text, offer), |name| offer.workflow(name))
    {
        let tag = |workflow: &Workflow| match workflow.name == chosen.name {
            true => vec![canvas.span(Role::Badge, format!("[{}]", workflow.tag()))],
            false => vec![canvas.span(Role::Muted, format!(" {} ", workflow.tag()))],
        };
        let other = offer.modes().all(|mode| mode.name != chosen.name);
        let other = other.then(|| vec![canvas.span(Role::Badge, format!("[{}]", chosen.name))]);
        rows.push(text::joined(offer.modes().map(tag).chain(other), &text::blank(1)));
        let (phases, pauses) = (chosen.phases(), chosen.pauses());
        let mut steps: Vec<Spans> = Vec::new();
        for (index, phase) in phases.iter().enumerate() {
            steps.push(vec![canvas.span(Role::Text, phase.to_string())]);
            let follows = |pause: &_| pause >= phase && phases.get(index + 1).is_none_or(|next| pause < next);
            steps.extend(pauses.iter().any(follows).then(|| vec![canvas.span(Role::Attention, "? you")]));
        }
        rows.push(text::joined(steps, &canvas.span(Role::Border, " ─ ")));
        rows.push(vec![canvas.span(Role::Muted, &chosen.description)]);
    }
    let names =
        attachments.iter().map(|path| path.file_name().unwrap_or(path.as_os_str()).display().to_string());
    let names: Vec<String> = names.collect();
    rows.extend(
        squad.iter().map(|squad| vec![canvas.span(Role::Muted, "squad: "), canvas.span(Role::Code, squad)]),
    );
    rows.extend(shared.then(|| vec![canvas.span(Role::Attention, "shared: it works in your own checkout")]));
    if !names.is_empty() {
        rows.push(vec![canvas.span(Role::Muted, "attached: "), canvas.span(Role::Code, names.join(", "))]);
    }
    let keys = [
        (Action::Workflow, "workflow"),
        (Action::Squad, "squad"),
        (Action::Shared, "shared"),
        (Action::Attach, "attach"),
    ];
    let keys = keys.map(|(action, label)| canvas.hint(Section::Input.stack(), action, label));
    rows.extend([Vec::new(), text::joined(keys, &text::blank(2))]);
    rows.iter().flat_map(|row| text::wrap(&[], &[], row, columns)).collect()
}
