//! The one place that prints. Results go to standard output; progress, hints and refusals to standard error.
//!
//! All text loses its control characters here. Colour travels as private marks, which become escapes only afterwards.

use std::{
    fmt::Display,
    io::{IsTerminal, Write, stderr, stdin, stdout},
    process::ExitCode,
    sync::LazyLock,
};

use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};
use serde_json::Value;
use unicode_width::UnicodeWidthStr;

use crate::model::{Fault, Reason, envelope, story::Tone, text};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ink {
    Dim,
    Bold,
    Good,
    Bad,
    Warn,
    Accent,
}

const STYLES: [Style; 6] = [
    Style::new().dimmed(),
    Style::new().bold(),
    AnsiColor::Green.on_default(),
    AnsiColor::Red.on_default(),
    AnsiColor::Yellow.on_default(),
    AnsiColor::Cyan.on_default().bold(),
];
/// Unicode sets these code points aside for a program's own use.
const MARKS: [char; 6] = ['\u{fdd0}', '\u{fdd1}', '\u{fdd2}', '\u{fdd3}', '\u{fdd4}', '\u{fdd5}'];
const END_MARK: char = '\u{fdef}';

static STDOUT_HAS_COLOUR: LazyLock<bool> =
    LazyLock::new(|| AutoStream::choice(&stdout()) != ColorChoice::Never);
static STDERR_HAS_COLOUR: LazyLock<bool> =
    LazyLock::new(|| AutoStream::choice(&stderr()) != ColorChoice::Never);

impl Ink {
    pub fn on(self, words: impl Display) -> String {
        format!("{}{words}{END_MARK}", MARKS[self as usize])
    }
}

/// The symbol for a tone, so that no state is shown by colour alone.
pub fn symbol(tone: Tone) -> String {
    match tone {
        Tone::Plain => " ".to_owned(),
        Tone::Step => Ink::Accent.on('●'),
        Tone::Good => Ink::Good.on('✓'),
        Tone::Bad => Ink::Bad.on('✗'),
        Tone::Asking => Ink::Warn.on('?'),
    }
}

fn rendered(marked: &str, in_colour: bool) -> String {
    if !in_colour {
        return unmarked(&text::plain(marked));
    }
    let mut out = String::with_capacity(marked.len());
    for c in text::plain(marked).chars() {
        match MARKS.iter().position(|mark| *mark == c) {
            Some(index) => out.push_str(&STYLES[index].render().to_string()),
            None if c == END_MARK => out.push_str(&anstyle::Reset.render().to_string()),
            None => out.push(c),
        }
    }
    out
}

/// The text without its colours.
pub fn unmarked(marked: &str) -> String {
    marked.replace(|c| c == END_MARK || MARKS.contains(&c), "")
}

/// Rows with their columns lined up.
pub fn table(rows: &[Vec<String>]) -> String {
    let width = |cell: &String| unmarked(cell).width();
    let columns = rows.iter().map(Vec::len).max().unwrap_or_default();
    let widths: Vec<_> = (0..columns)
        .map(|column| rows.iter().filter_map(|row| row.get(column)).map(width).max().unwrap_or_default())
        .collect();
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&widths).filter(|(_, full)| **full > 0);
        let padded: String =
            cells.map(|(cell, full)| format!("{cell}{}", " ".repeat(full + 2 - width(cell)))).collect();
        padded.trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

/// How wide the terminal is that shows progress, if there is one.
pub fn columns() -> Option<usize> {
    rustix::termios::tcgetwinsize(stderr()).ok().map(|size| size.ws_col.into()).filter(|columns| *columns > 0)
}

pub fn indent(block: &str, spaces: usize) -> String {
    textwrap::indent(block.trim_end(), &" ".repeat(spaces))
}

/// What a command has to show, in both forms.
#[derive(Debug, Default)]
pub struct Done {
    /// The fields of the JSON object, beside `ok`. Null for a command that has printed all it had.
    pub json: Value,
    pub text: String,
    /// What to do next, for a person.
    pub hint: Option<String>,
    /// Why the command stopped short, though it has something to show.
    pub stop: Option<Fault>,
    /// The exit code of a program that the command ran for the user.
    pub exit: Option<u8>,
}

impl Done {
    pub fn new(json: Value, text: impl Into<String>) -> Self {
        Self { json, text: text.into(), ..Self::default() }
    }

    #[must_use]
    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    #[must_use]
    pub fn stopped(self, stop: Option<Fault>) -> Self {
        Self { stop, ..self }
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Out {
    pub json: bool,
}

impl Out {
    /// Whether a person is there to be asked.
    pub fn is_interactive(self) -> bool {
        !self.json && stdin().is_terminal() && stderr().is_terminal()
    }

    /// One line, or several, of a result.
    pub fn result(self, marked: &str) {
        self.batch().line(marked);
    }

    /// One JSON value on a line of its own.
    pub fn value(self, value: &impl serde::Serialize) {
        self.verbatim(&(crate::model::to_json(value) + "\n"));
    }

    pub fn batch(self) -> Batch {
        Batch { out: self, pending: String::new() }
    }

    /// Bytes for a program to read, such as a patch. A closed pipe ends ork quietly, as it does other tools.
    pub fn verbatim(self, text: &str) {
        let mut to = stdout().lock();
        if let Err(error) = to.write_all(text.as_bytes()).and_then(|()| to.flush()) {
            let is_closed = error.kind() == std::io::ErrorKind::BrokenPipe;
            if !is_closed {
                self.prompt(&format!("error: cannot write the result: {error}\n"));
            }
            std::process::exit(if is_closed { 141 } else { 1 });
        }
    }

    /// Progress or a hint. JSON mode has none.
    pub fn note(self, marked: &str) {
        if !self.json {
            self.prompt(&format!("{marked}\n"));
        }
    }

    pub fn prompt(self, marked: &str) {
        let _ = stderr().write_all(rendered(marked, *STDERR_HAS_COLOUR).as_bytes());
    }

    pub fn finish(self, outcome: Result<Done, Fault>) -> ExitCode {
        let Done { json, text, hint, stop, exit } =
            outcome.unwrap_or_else(|fault| Done::default().stopped(Some(fault)));
        if self.json {
            Some(envelope(json, stop.as_ref()))
                .filter(|json| !json.is_null())
                .iter()
                .for_each(|json| self.value(json));
        } else {
            if !text.is_empty() {
                self.result(text.trim_end());
            }
            stop.iter().for_each(|fault| self.refusal(fault));
            hint.iter().filter(|_| stop.is_none()).for_each(|hint| self.note(&Ink::Dim.on(hint)));
        }
        ExitCode::from(exit.unwrap_or_else(|| stop.map_or(0, |fault| fault.reason.exit_code())))
    }

    fn refusal(self, fault: &Fault) {
        let lead =
            if fault.reason == Reason::HumanPending { Ink::Warn.on("waiting") } else { Ink::Bad.on("error") };
        self.note(&format!(
            "{lead}: {} {}",
            text::line(&fault.message, 600),
            Ink::Dim.on(format!("[{}]", fault.reason))
        ));
        fault.detail.iter().for_each(|detail| self.note(&indent(detail, 2)));
        fault.next.iter().for_each(|next| self.note(&format!("{}: {next}", Ink::Bold.on("next"))));
    }
}

/// Many small results, written in few large pieces. The last goes out when it is dropped.
pub struct Batch {
    out: Out,
    pending: String,
}

impl Batch {
    const BYTES: usize = 1 << 16;

    pub fn line(&mut self, marked: &str) {
        self.verbatim(&(rendered(marked, *STDOUT_HAS_COLOUR) + "\n"));
    }

    pub fn verbatim(&mut self, text: &str) {
        self.pending.push_str(text);
        if self.pending.len() >= Self::BYTES {
            self.out.verbatim(&std::mem::take(&mut self.pending));
        }
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        self.out.verbatim(&self.pending);
    }
}
