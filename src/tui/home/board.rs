//! The board: the listed threads as cards in columns. It shares the list's selection, marks and filter.

use std::collections::HashSet;

use ratatui::layout::{Constraint, Layout, Rect};

use super::list::{List, state_mark};
use crate::{
    model::{
        Summary,
        board::{Board, Card, Column, Kin, Stage},
        text::count,
    },
    tui::{
        Ui,
        canvas::{Canvas, Target, padded, scrolled, stepped},
        keys::Action,
        text,
        theme::Role,
    },
};

/// A column is no narrower, so on a narrow screen some are out of view.
const COLUMN_WIDTH: u16 = 16;
/// From this width a card has its title too.
const TITLES_FROM: u16 = 28;

#[derive(Default)]
pub struct BoardView {
    /// The first card in view, in each column.
    offsets: [usize; 5],
    cards_in_view: usize,
}

fn board<'a>(threads: &'a [Summary], list: &List) -> Board<'a> {
    let listed: HashSet<_> = list.listed().collect();
    Kin::of(threads).board(|thread| listed.contains(&thread.id))
}

/// The column and the row of the selected card.
fn place(board: &Board, list: &List) -> Option<(usize, usize)> {
    let is_selected = |card: &Card| Some(&card.thread.id) == list.selected.as_ref();
    let mut columns = board.columns.iter().enumerate();
    columns.find_map(|(index, column)| Some((index, column.cards.iter().position(is_selected)?)))
}

/// Says whether the action was a move on the board.
pub fn step(ui: &mut Ui, action: Action) -> bool {
    let board = board(&ui.projects[0].threads, &ui.home.list);
    let Some((column, row)) = place(&board, &ui.home.list) else { return false };
    let has_cards = |index: &usize| !board.columns[*index].cards.is_empty();
    let (column, row) = match action {
        Action::NextTab | Action::NextPane => {
            ((column + 1..board.columns.len()).find(has_cards).unwrap_or(column), row)
        }
        Action::PreviousTab | Action::PreviousPane => ((0..column).rfind(has_cards).unwrap_or(column), row),
        _ => match stepped(row, action, board.columns[column].cards.len(), ui.home.board.cards_in_view) {
            Some(row) => (column, row),
            None => return false,
        },
    };
    let cards = &board.columns[column].cards;
    ui.home.list.selected = cards.get(row).or(cards.last()).map(|card| card.thread.id.clone());
    true
}

pub fn draw(ui: &mut Ui, canvas: &mut Canvas, area: Rect) {
    let (list, view) = (&ui.home.list, &mut ui.home.board);
    let board = board(&ui.projects[0].threads, list);
    let place = place(&board, list);
    let [columns, caption] = area.layout(&Layout::vertical([Constraint::Fill(1), Constraint::Length(1)]));
    let in_view = (columns.width / COLUMN_WIDTH).max(1);
    let first = scrolled(0, place.map_or(0, |place| place.0), board.columns.len(), in_view);
    let shown: Vec<_> = board.columns.iter().enumerate().skip(first).take(in_view.into()).collect();
    let width = |(_, column): &(usize, &Column)| match column.cards.is_empty() && place.is_some() {
        true => Constraint::Length(COLUMN_WIDTH),
        false => Constraint::Fill(1),
    };
    let areas = Layout::horizontal(shown.iter().map(width)).split(columns);
    let has_titles = areas.iter().any(|area| area.width >= TITLES_FROM);
    let height = 2 + u16::from(has_titles) + u16::from(columns.height >= 22);
    let fitting = columns.height.saturating_sub(2 - u16::from(columns.height >= 22)) / height;
    view.cards_in_view = fitting.into();

    for ((index, Column { stage, cards }), area) in shown.into_iter().zip(areas.iter()) {
        let selected = place.filter(|place| place.0 == index).map(|place| place.1);
        let offset = &mut view.offsets[index];
        *offset = scrolled(*offset, selected.unwrap_or(*offset), cards.len(), fitting);
        let role = if *stage == Stage::NeedsYou && !cards.is_empty() { Role::Attention } else { Role::Title };
        let title =
            vec![canvas.span(role, stage.to_string()), canvas.span(Role::Muted, format!(" {}", cards.len()))];
        let inside = canvas.frame(*area, title, Vec::new(), selected.is_some() && ui.popups.is_empty());
        for (slot, card) in (0..fitting).zip(&cards[*offset..]) {
            let rows = Rect { y: inside.y + slot * height, height: 2 + u16::from(has_titles), ..inside };
            draw_card(canvas, rows, card, list);
        }
        let below = cards.len().saturating_sub(*offset + usize::from(fitting));
        let more = [('↑', *offset), ('↓', below)].into_iter().filter(|more| more.1 > 0);
        let more: String = more.map(|(arrow, number)| format!(" {arrow}{number} ")).collect();
        let edge = Rect::new(area.x + 1, area.bottom().saturating_sub(1), more.chars().count() as u16, 1);
        canvas.patch(edge.intersection(*area), canvas.span(Role::Muted, more).into());
    }

    let mut about = vec![vec![canvas.span(Role::Muted, "No thread is listed.")]];
    if let Some(card) = place.map(|(column, row)| &board.columns[column].cards[row]) {
        about = vec![vec![canvas.span(Role::Title, &card.thread.title)]];
        about.extend(notes(card).into_iter().map(|note| vec![canvas.span(Role::Muted, note)]));
    }
    let filter = (!list.filter.is_empty()).then(|| format!("/{}", list.filter));
    let marked = (!list.marked.is_empty()).then(|| format!("{} marked", list.marked.len()));
    let hidden = board.columns.len().saturating_sub(in_view.into());
    let hidden = (hidden > 0).then(|| count(hidden, "more column"));
    let narrowed =
        [filter, marked, hidden].into_iter().flatten().map(|words| vec![canvas.span(Role::Attention, words)]);
    let narrowed = text::joined(narrowed, &canvas.dot());
    canvas.spread(padded(caption), text::joined(about, &canvas.dot()), narrowed);
}

fn notes(card: &Card) -> Vec<String> {
    card.notes().into_iter().chain(card.parent.map(|parent| format!("of {parent}"))).collect()
}

fn draw_card(canvas: &mut Canvas, area: Rect, card: &Card, list: &List) {
    let thread = card.thread;
    let (role, mark) =
        if list.marked.contains(&thread.id) { (Role::Attention, "■") } else { state_mark(thread.state) };
    let name = if card.tasks.is_some() { Role::Heading } else { Role::Title };
    let mut rows = vec![vec![canvas.span(role, format!("{mark} ")), canvas.span(name, &thread.name)]];
    rows.extend((area.height > 2).then(|| vec![text::blank(2), canvas.span(Role::Text, &thread.title)]));
    rows.push(vec![text::blank(2), canvas.span(Role::Muted, notes(card).join(" · "))]);
    for (row, spans) in area.rows().zip(rows) {
        canvas.spread(Rect { x: row.x + 1, width: row.width.saturating_sub(1), ..row }, spans, Vec::new());
        if Some(&thread.id) == list.selected.as_ref() {
            canvas.select(row);
        }
    }
    canvas.targets.push((area, Target::Thread(thread.id.clone())));
}
