//! The statistics: the totals, what shipped each day, and one measure charted for each runtime, model and mode.

use ratatui::{
    layout::{Constraint, Layout, Rect},
    widgets::{Sparkline, Widget},
};
use strum::IntoEnumIterator;

use crate::{
    model::{
        stats::{Day, Figures, Measure, Stats},
        text::count,
    },
    tui::{
        Ui,
        canvas::{Canvas, Target, padded, stepped},
        keys::Action,
        text::{self, Spans},
        theme::Role,
    },
};

/// In days. The first is all time.
const PERIODS: [Option<u32>; 4] = [None, Some(7), Some(30), Some(90)];
/// From this width the table has every measure, beside the chart of one.
const ALL_MEASURES_FROM: usize = 110;
const CELL: usize = 14;

#[derive(Default)]
pub struct StatsView {
    pub measure: Measure,
    period: usize,
    offset: usize,
}

impl StatsView {
    /// Says whether the action was one of its own.
    pub fn act(&mut self, action: Action) -> bool {
        let measure_after =
            |steps| Measure::iter().cycle().nth(self.measure as usize + steps).unwrap_or_default();
        match action {
            Action::NextTab => self.measure = measure_after(1),
            Action::PreviousTab => self.measure = measure_after(Measure::iter().len() - 1),
            Action::NextPane => self.period = (self.period + 1) % PERIODS.len(),
            Action::PreviousPane => self.period = (self.period + PERIODS.len() - 1) % PERIODS.len(),
            // Drawing holds the offset within the table.
            _ => match stepped(self.offset, action, u16::MAX.into(), 10) {
                Some(offset) => self.offset = offset,
                None => return false,
            },
        }
        true
    }
}

pub fn draw(ui: &mut Ui, canvas: &mut Canvas, area: Rect) {
    let view = &mut ui.home.stats;
    let days = PERIODS[view.period];
    let stats = Stats::of(&ui.projects[0].threads, days, canvas.now, ui.outfit.zone);
    let lines = table(canvas, &stats, view.measure, area.width.saturating_sub(4).into());
    let spare = area.height.saturating_sub(3 + 3 + lines.len() as u16);
    let chart = if area.height < 16 { 0 } else { spare.clamp(5, 12) };
    let heights = [Constraint::Length(3), Constraint::Length(chart), Constraint::Fill(1)];
    let [totals, chart, groups] = area.layout(&Layout::vertical(heights));
    draw_totals(canvas, totals, &stats.total, view.measure);
    draw_days(canvas, chart, &stats.days);

    let title = vec![canvas.span(Role::Title, format!("{} by set-up", capitalized(view.measure)))];
    let period = days.map_or("all time".into(), |days| format!("last {days} days"));
    let room = usize::from(groups.height).saturating_sub(3);
    view.offset = view.offset.min(lines.len().saturating_sub(room));
    let more =
        (lines.len() > view.offset + room).then(|| format!("↓{} · ", lines.len() - view.offset - room));
    let note = vec![canvas.span(Role::Muted, more.unwrap_or_default() + &period)];
    let inside = padded(canvas.frame(groups, title, note, ui.popups.is_empty()));
    if lines.is_empty() {
        return canvas.lines(inside, vec![canvas.span(Role::Muted, "No threads to count.").into()]);
    }
    let head = |measure: Measure| {
        let role = if measure == view.measure { Role::Key } else { Role::Muted };
        canvas.span(role, format!("{:>CELL$}", measure.to_string()))
    };
    let head: Spans = measures(view.measure, inside.width.into()).map(head).collect();
    // Beside other columns, the bars need a name.
    let bars = (head.len() > 1).then(|| canvas.span(Role::Key, format!("  {}", view.measure)));
    let head = [vec![text::blank(name_width(&stats))], head, Vec::from_iter(bars)].concat();
    let lines = [head].into_iter().chain(lines.into_iter().skip(view.offset));
    canvas.lines(inside, lines.map(|line| text::clip(line, inside.width.into()).into()).collect());
}

fn capitalized(measure: Measure) -> String {
    let name = measure.to_string();
    name[..1].to_uppercase() + &name[1..]
}

fn measures(chosen: Measure, columns: usize) -> impl Iterator<Item = Measure> {
    Measure::iter().filter(move |measure| columns >= ALL_MEASURES_FROM || *measure == chosen)
}

fn name_width(stats: &Stats) -> usize {
    let labels = stats.by.values().flatten().map(|group| group.label().chars().count() + 2);
    labels.max().unwrap_or(0).clamp(10, 26)
}

fn draw_totals(canvas: &mut Canvas, area: Rect, total: &Figures, chosen: Measure) {
    let width = |measure: Measure| Constraint::Min(measure.to_string().len().max(12) as u16 + 4);
    for (measure, tile) in
        Measure::iter().zip(Layout::horizontal(Measure::iter().map(width)).split(area).iter())
    {
        let title =
            canvas.span(if measure == chosen { Role::Key } else { Role::Muted }, capitalized(measure));
        let inside = padded(canvas.frame(*tile, vec![title], Vec::new(), false));
        canvas.spread(inside, vec![canvas.span(Role::Title, total.words(measure))], Vec::new());
        canvas.targets.push((*tile, Target::Measure(measure)));
    }
}

fn draw_days(canvas: &mut Canvas, area: Rect, days: &[Day]) {
    let width = usize::from(area.width).saturating_sub(4);
    let days = &days[days.len().saturating_sub(width)..];
    let Some(first) = days.first().filter(|_| !area.is_empty()) else { return };
    let most = days.iter().map(|day| day.shipped).max().unwrap_or(0);
    let note = if most == 0 { "none".into() } else { format!("at most {}", count(most, "thread")) };
    let title = vec![canvas.span(Role::Title, "Shipped each day")];
    let inside = padded(canvas.frame(area, title, vec![canvas.span(Role::Muted, note)], false));
    let step = width / days.len();
    let inside = inside.centered_horizontally(Constraint::Length((step * days.len()) as u16));
    let [bars, axis] = inside.layout(&Layout::vertical([Constraint::Fill(1), Constraint::Length(1)]));
    // A day is `step` columns wide, the first of them a gap where there is room.
    let columns = |day: &Day| {
        let shipped = day.shipped as u64;
        (0..step).map(move |column| if column == 0 && step > 1 { 0 } else { shipped })
    };
    Sparkline::default()
        .data(days.iter().flat_map(columns))
        .style(canvas.theme[Role::Good])
        .render(bars, canvas.buffer);
    let start = canvas.span(Role::Muted, first.date.format("%b %-d").to_string());
    canvas.spread(axis, vec![start], vec![canvas.span(Role::Muted, "today")]);
}

fn table(canvas: &Canvas, stats: &Stats, chosen: Measure, columns: usize) -> Vec<Spans> {
    let (names, scale) = (name_width(stats), stats.scale(chosen));
    let room = columns.saturating_sub(names + CELL * measures(chosen, columns).count() + 2);
    let ink = match chosen {
        Measure::Shipped | Measure::FirstTry => Role::Good,
        Measure::FalseClaims => Role::Bad,
        Measure::Waiting => Role::Attention,
        Measure::Tokens => Role::Running,
    };
    let mut lines = Vec::new();
    for (facet, groups) in stats.by.iter().filter(|(_, groups)| !groups.is_empty()) {
        lines.push(vec![canvas.span(Role::Muted, facet.to_string().to_uppercase())]);
        for group in groups {
            let role = if group.name.is_some() { Role::Text } else { Role::Muted };
            let mut line = vec![text::cell(canvas.span(role, format!("  {}", group.label())), names)];
            line.extend(measures(chosen, columns).map(|measure| {
                let role = if measure == chosen { Role::Title } else { Role::Text };
                canvas.span(role, format!("{:>CELL$}", group.figures.words(measure)))
            }));
            // What is unknown has no track, so it cannot be taken for zero.
            if let Some(value) = group.figures.value(chosen) {
                let filled = ((value / scale * room as f64).ceil() as usize).min(room);
                let track = canvas.span(Role::Border, "·".repeat(room - filled));
                line.extend([text::blank(2), canvas.span(ink, "■".repeat(filled)), track]);
            }
            lines.push(line);
        }
    }
    lines
}
