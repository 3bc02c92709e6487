//! The pane with the tabs, and the panes of claims and of the plan.

use std::collections::HashSet;

use ratatui::{
    layout::{Constraint, Layout, Rect},
    style::Modifier,
    widgets::{Block, Borders, Widget},
};

use super::{Pane, Tab};
use crate::{
    model::{
        DiffStat, Summary, Verdict,
        text::{count, quantity},
    },
    tui::{
        Ui,
        canvas::{Canvas, Target, padded, scrolled},
        keys::Action,
        page::{self, Item, Page},
        text::{self, Spans},
        theme::Role,
    },
};

/// The diff has its list of files beside it from this width.
const FILES_FROM: u16 = 76;

pub fn draw(ui: &mut Ui, canvas: &mut Canvas, area: Rect, summary: &Summary) {
    let (shown, focused) = (ui.home.tab, ui.home.focus == Pane::Main);
    canvas.targets.push((area, Target::Pane(Pane::Main)));
    let stat =
        if shown == Tab::Diff { stat_of(&ui.home.detail.diff).unwrap_or(summary.stat) } else { summary.stat };
    let mut title: Spans = Vec::new();
    if ui.home.zoomed {
        title.extend([canvas.span(Role::Title, &summary.name), canvas.dot()]);
    }
    for (tab, action) in Tab::ALL {
        let x = area.x + 2 + text::width(&title) as u16;
        let mut name = canvas.span(if tab == shown { Role::Key } else { Role::Muted }, tab.to_string());
        name.style.add_modifier.set(Modifier::UNDERLINED, tab == shown);
        canvas
            .targets
            .push((Rect::new(x, area.y, name.width() as u16, 1).intersection(area), Target::Action(action)));
        title.push(name);
        if tab == Tab::Diff && stat.added + stat.removed > 0 {
            title.push(text::blank(1));
            title.extend(page::stat(stat.added, stat.removed, canvas.theme));
        }
        title.extend((tab != Tab::Ledger).then(|| text::blank(2)));
    }
    let mut notes = notes(ui, canvas, summary, stat);
    while text::width(&title) + text::width(&text::joined(notes.clone(), &canvas.dot())) + 7
        > area.width.into()
        && notes.pop().is_some()
    {}
    let has_keys = focused && ui.popups.is_empty();
    let mut inside = canvas.frame(area, title, text::joined(notes, &canvas.dot()), has_keys);

    let is_loaded = ui.home.detail.thread.is_some();
    let page = ui.home.detail.page(Pane::Main, shown);
    if page.items.is_empty() {
        let what =
            if shown == Tab::Output && is_loaded { "No agent has said anything yet." } else { "Loading…" };
        canvas.lines(padded(inside), vec![canvas.span(Role::Muted, what).into()]);
    } else if shown == Tab::Diff && inside.width >= FILES_FROM && stat.files > 1 {
        let widths = [Constraint::Length((inside.width / 4).min(40)), Constraint::Fill(1)];
        let [files, rest] = inside.layout(&Layout::horizontal(widths));
        draw_files(canvas, files, page);
        inside = rest;
    }
    page.draw(inside, canvas.buffer, canvas.theme, focused);
}

/// Of a diff that goes beyond the commits. A file that has changed again counts once.
fn stat_of(diff: &Page) -> Option<DiffStat> {
    diff.items.iter().find(|item| matches!(item, Item::Heading(..)))?;
    let files =
        diff.items.iter().filter_map(|item| if let Item::File(file) = item { Some(file) } else { None });
    Some(DiffStat {
        files: files.clone().map(|file| &file.path).collect::<HashSet<_>>().len(),
        added: files.clone().map(|file| file.added).sum(),
        removed: files.map(|file| file.removed).sum(),
    })
}

/// What the top edge says at its far end, the most important first.
fn notes(ui: &Ui, canvas: &Canvas, summary: &Summary, stat: DiffStat) -> Vec<Spans> {
    let page = ui.home.detail.seen(Pane::Main, ui.home.tab);
    let mut notes = Vec::from_iter(page.query().map(|query| (Role::Attention, format!("/{query}"))));
    match (ui.home.tab, ui.home.comment_count()) {
        (Tab::Diff, 0) => notes.push((Role::Muted, count(stat.files, "file"))),
        (Tab::Diff, comments) => {
            notes.push((Role::Attention, format!("{} not sent", count(comments, "comment"))))
        }
        (Tab::Output, _) if !page.following => notes.push((Role::Attention, "not following".into())),
        _ => {}
    }
    if let Some(usage) = summary.usage.as_ref().filter(|_| ui.home.tab != Tab::Diff) {
        let role = |fill| if fill >= 0.8 { Role::Attention } else { Role::Muted };
        notes.extend(usage.context_fill.map(|fill| (role(fill), format!("context {:.0}%", fill * 100.0))));
        let (input, output) = (quantity(usage.input_tokens), quantity(usage.output_tokens));
        notes.push((Role::Muted, format!("{input} in, {output} out")));
    }
    notes.into_iter().map(|(role, note)| vec![canvas.span(role, note)]).collect()
}

fn draw_files(canvas: &mut Canvas, area: Rect, diff: &Page) {
    let edge = Block::new().borders(Borders::RIGHT).border_style(canvas.theme[Role::Border]);
    let inside = edge.inner(area);
    edge.render(area, canvas.buffer);
    let files: Vec<_> = diff.items.iter().enumerate().filter(|(_, item)| item.starts_section()).collect();
    let current = files.iter().rposition(|file| file.0 <= diff.cursor_index()).unwrap_or(0);
    let offset = scrolled(0, current, files.len(), inside.height);
    for ((index, (at, item)), row) in files.iter().enumerate().skip(offset).zip(inside.rows()) {
        let Item::File(file) = item else {
            canvas.spread(padded(row), vec![canvas.span(Role::Heading, item.source())], Vec::new());
            continue;
        };
        let (folder, name) = file.path.rsplit_once('/').unwrap_or(("", &file.path));
        let stat = page::stat(file.added, file.removed, canvas.theme);
        let mut left = vec![canvas.span(Role::Text, name)];
        if !folder.is_empty() && file.path.len() + text::width(&stat) + 3 <= row.width.into() {
            left.insert(0, canvas.span(Role::Muted, format!("{folder}/")));
        }
        canvas.spread(padded(row), left, stat);
        canvas.targets.push((row, Target::File(*at)));
        if index == current {
            canvas.select(row);
        }
    }
}

pub fn draw_plan(ui: &mut Ui, canvas: &mut Canvas, area: Rect) {
    let inside = canvas.frame(area, vec![canvas.span(Role::Title, "Plan")], Vec::new(), false);
    canvas.targets.push((area, Target::Action(Action::ShowPlan)));
    ui.home.detail.page(Pane::Main, Tab::Plan).draw(inside, canvas.buffer, canvas.theme, false);
}

pub fn draw_claims(ui: &mut Ui, canvas: &mut Canvas, area: Rect, summary: &Summary) {
    let mut title = vec![canvas.span(Role::Title, "Claims")];
    if summary.verdicts.iter().any(Option::is_some) {
        let all_hold = summary.verdicts.iter().all(|verdict| verdict.is_some_and(Verdict::upholds));
        title.push(
            canvas
                .span(if all_hold { Role::Good } else { Role::Bad }, format!(" {}", summary.claims_upheld())),
        );
    }
    let (focused, page) = (ui.home.focus == Pane::Below, &mut ui.home.detail.claims);
    let hidden = page.items.len().saturating_sub(usize::from(area.height).saturating_sub(2));
    let more = Vec::from_iter((hidden > 0).then(|| canvas.span(Role::Muted, format!("{hidden} more"))));
    let inside = canvas.frame(area, title, more, focused && ui.popups.is_empty());
    canvas.targets.push((area, Target::Pane(Pane::Below)));
    page.draw(inside, canvas.buffer, canvas.theme, focused);
}
