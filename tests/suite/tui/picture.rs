//! Draws a screen as SVG.

use ratatui::{
    buffer::{Buffer, Cell},
    style::{Color, Modifier},
};
use unicode_width::UnicodeWidthStr;

const WIDTH: usize = 9;
const HEIGHT: usize = 19;
const ANSI: [&str; 8] =
    ["#000000", "#e06c75", "#98c379", "#e5c07b", "#61afef", "#c678dd", "#56b6c2", "#d0d0d0"];

/// The cells of a row with their columns, less those that a wide character covers.
pub fn cells(buffer: &Buffer, y: u16) -> impl Iterator<Item = (usize, &Cell)> {
    let mut next = 0;
    (0..buffer.area.width).map(move |x| (usize::from(x), &buffer[(x, y)])).filter(move |(x, cell)| {
        let is_seen = *x >= next;
        next = next.max(x + if is_seen { cell.symbol().width() } else { 0 });
        is_seen
    })
}

fn paint(color: Color, unset: &str) -> String {
    let named =
        [Color::Black, Color::Red, Color::Green, Color::Yellow, Color::Blue, Color::Magenta, Color::Cyan];
    match color {
        Color::Rgb(..) => color.to_string(),
        _ => named.iter().position(|name| *name == color).map_or(unset, |index| ANSI[index]).to_owned(),
    }
}

/// Fonts leave gaps between box characters, so these are drawn as lines: the path in a cell, and its thickness.
fn stroke(symbol: &str) -> Option<(&'static str, u8)> {
    Some(match symbol {
        "─" => ("m0 9.5h9", 1),
        "━" => ("m0 9.5h9", 2),
        "│" => ("m4.5 0v19", 1),
        "┃" => ("m4.5 0v19", 2),
        "╭" => ("m9 9.5q-4.5 0-4.5 4.5v5", 1),
        "╮" => ("m0 9.5q4.5 0 4.5 4.5v5", 1),
        "╰" => ("m9 9.5q-4.5 0-4.5-4.5v-5", 1),
        "╯" => ("m0 9.5q4.5 0 4.5-4.5v-5", 1),
        "┏" => ("m9 9.5h-4.5v9.5", 2),
        "┓" => ("m0 9.5h4.5v9.5", 2),
        "┗" => ("m9 9.5h-4.5v-9.5", 2),
        "┛" => ("m0 9.5h4.5v-9.5", 2),
        "▏" => ("m1 0v19", 1),
        "▌" => ("m2 0v19", 4),
        _ => return None,
    })
}

pub fn svg(buffer: &Buffer) -> String {
    let canvas = paint(buffer[(buffer.area.width - 1, 0)].bg, "#1c1c1c");
    let (mut washes, mut marks) = (String::new(), String::new());
    for y in 0..buffer.area.height {
        let top = usize::from(y) * HEIGHT;
        let row: Vec<_> = cells(buffer, y).collect();
        let look = |cell: &Cell| (cell.style(), stroke(cell.symbol()).map(|stroke| stroke.1));
        for run in row.chunk_by(|a, b| look(a.1) == look(b.1)) {
            let (start, first) = run[0];
            let has = |modifier, attribute| if first.modifier.contains(modifier) { attribute } else { "" };
            let (mut ink, mut wash) = (paint(first.fg, ANSI[7]), paint(first.bg, &canvas));
            if first.modifier.contains(Modifier::REVERSED) {
                (ink, wash) = (wash, ink);
            }
            if wash != canvas {
                let (x, width) =
                    (start * WIDTH, run.iter().map(|cell| cell.1.symbol().width()).sum::<usize>() * WIDTH);
                washes +=
                    &format!(r#"<rect x="{x}" y="{top}" width="{width}" height="{HEIGHT}" fill="{wash}"/>"#);
            }
            let faint = has(Modifier::DIM, r#" opacity=".55""#);
            let inked = run.iter().filter(|cell| cell.1.symbol() != " ");
            if let Some((_, thickness)) = stroke(first.symbol()) {
                let path: String = run
                    .iter()
                    .map(|(x, cell)| format!("M{} {top}{}", x * WIDTH, stroke(cell.symbol()).unwrap().0))
                    .collect();
                marks += &format!(
                    r#"<path d="{path}" fill="none" stroke="{ink}" stroke-width="{thickness}"{faint}/>"#
                );
            } else if inked.clone().next().is_some() {
                let style = [
                    has(Modifier::BOLD, r#" font-weight="bold""#),
                    has(Modifier::ITALIC, r#" font-style="italic""#),
                    has(Modifier::UNDERLINED, r#" text-decoration="underline""#),
                ];
                marks += &format!(r#"<text y="{}" fill="{ink}"{faint}{}>"#, top + 14, style.concat());
                // Each word is placed by itself, so another font cannot push the columns apart.
                for word in run.split(|cell| cell.1.symbol() == " ").filter(|word| !word.is_empty()) {
                    let text: String = word.iter().map(|cell| cell.1.symbol()).collect();
                    marks += &format!(
                        r#"<tspan x="{}">{}</tspan>"#,
                        word[0].0 * WIDTH,
                        text.replace('&', "&amp;").replace('<', "&lt;")
                    );
                }
                marks += "</text>";
            }
        }
        marks.push('\n');
    }
    let (width, height) =
        (usize::from(buffer.area.width) * WIDTH + 20, usize::from(buffer.area.height) * HEIGHT + 20);
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" height="{height}" font-family="'DejaVu Sans Mono',Menlo,monospace" font-size="15">
<rect width="100%" height="100%" rx="8" fill="{canvas}"/><g transform="translate(10 10)">
{washes}
{marks}</g></svg>
"#
    )
}
