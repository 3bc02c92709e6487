//! What the messages say, and what their buttons carry. All of it is plain text.

use std::{fmt, str::FromStr};

use serde::Serialize;
use serde_json::{Value, json};

use crate::{
    app::{
        Answered, Listed,
        attention::{Line, Notice, Pulse},
    },
    model::*,
};

/// Telegram takes 4,096 characters, and counts them in UTF-16.
const TEXT_UNITS: usize = 4096;
/// Details that need more messages than this are for the terminal.
const DETAIL_MESSAGES: usize = 3;

pub const HELP: &str = "/questions shows the batch, and /pulse where things stand.\n\n\
    Answer with the buttons, or type:\n\
    1a 2c: options in the last batch\n\
    K7QM b too long: an option, with a note\n\
    K7QM \"your own words\"\n\
    K7QM details\n\n\
    A reply to a question's message needs no code.";

/// The part of `sendMessage` that is drawn.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Message {
    pub text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    reply_markup: Option<Value>,
}

/// What a button asks for. It fits the 64 bytes of `callback_data`.
#[derive(Debug, Clone, PartialEq)]
pub(super) enum Button {
    Batch,
    Details(Asking),
    Choose(Asking, char),
}

/// One asking of a question. The same question asked again has the same code, and another serial.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Asking {
    pub code: Code,
    thread: ThreadId,
    serial: u32,
}

impl Asking {
    pub fn of(question: &Question) -> Self {
        Self { code: question.code.clone(), thread: question.thread.clone(), serial: question.serial }
    }
}

impl fmt::Display for Button {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Batch => f.write_str("batch"),
            Self::Details(Asking { code, thread, serial }) => write!(f, "{code} {thread} {serial} details"),
            Self::Choose(Asking { code, thread, serial }, key) => write!(f, "{code} {thread} {serial} {key}"),
        }
    }
}

impl FromStr for Button {
    type Err = ();

    fn from_str(data: &str) -> Result<Self, ()> {
        let [code, thread, serial, choice] = data.split(' ').collect::<Vec<_>>()[..] else {
            return (data == "batch").then_some(Self::Batch).ok_or(());
        };
        let serial = serial.parse().map_err(drop)?;
        let asking = Asking { code: Code::new(code), thread: ThreadId::new(thread), serial };
        match choice {
            "details" => Ok(Self::Details(asking)),
            key => key.parse().map(|key| Self::Choose(asking, key)).map_err(drop),
        }
    }
}

type Row = Vec<(String, Button)>;

/// The text in as many messages as it needs, cut between paragraphs where it can be. The last has the buttons.
fn messages(text: &str, buttons: Vec<Row>) -> Vec<Message> {
    let text = text::plain(text);
    let (mut rest, mut parts) = (text.trim(), Vec::new());
    while !rest.is_empty() {
        let mut units = 0;
        let overflow = rest.find(|c: char| {
            units += c.len_utf16();
            units > TEXT_UNITS
        });
        let end = overflow.map_or(rest.len(), |limit| {
            let gap = |gap| rest[..limit].rfind(gap).filter(|at| *at > limit / 2);
            gap("\n\n").or_else(|| gap("\n")).unwrap_or(limit)
        });
        parts.push(Message { text: rest[..end].to_owned(), reply_markup: None });
        rest = rest[end..].trim_start();
    }
    let button = |(label, data): &(String, Button)| json!({"text": label, "callback_data": data.to_string()});
    let rows: Vec<Vec<_>> = buttons.iter().map(|row| row.iter().map(button).collect()).collect();
    if let Some(last) = parts.last_mut().filter(|_| !rows.is_empty()) {
        last.reply_markup = Some(json!({"inline_keyboard": rows}));
    }
    parts
}

pub(super) fn plain(text: &str) -> Vec<Message> {
    messages(text, Vec::new())
}

fn marks(question: &Question, choice: &Choice) -> String {
    let star = if choice.key == question.ask.recommended { " ★" } else { "" };
    format!("{star}{}", if choice.irreversible { " ⚠" } else { "" })
}

fn card(Listed { project, question }: &Listed, pulse: &Pulse) -> String {
    let Question { code, thread_name, ask, .. } = question;
    let mut about = vec![pulse.name(project, thread_name), code.to_string()];
    about.extend(question.blockage(pulse.at));
    about.extend(question.is_urgent(pulse.at).then(|| "urgent".to_owned()));
    about.extend(question.is_critical().then(|| ask.reason.to_string()));
    let mut lines = vec![about.join(" · "), ask.text.clone()];
    lines.extend(ask.options.iter().map(|choice| {
        let Choice { key, label, consequence, .. } = choice;
        format!("{key}) {label}: {consequence}{}", choice.warning().unwrap_or_default())
    }));
    lines.push(format!("★ {}: {}", ask.recommended, ask.why));
    if ask.topic == Topic::Score {
        lines.push(format!("Or give your own, as in: {code} 4 small and clear"));
    }
    lines.join("\n")
}

/// One question, with a button for each option.
pub fn question(listed: &Listed, pulse: &Pulse, with_details: bool) -> Vec<Message> {
    let question = &listed.question;
    let option = |choice: &Choice| {
        let label = format!("{}) {}{}", choice.key, text::line(&choice.label, 40), marks(question, choice));
        vec![(label, Button::Choose(Asking::of(question), choice.key))]
    };
    let mut buttons: Vec<_> = question.ask.options.iter().map(option).collect();
    let mut text = card(listed, pulse);
    if with_details {
        let details = text::clip(&question.ask.details, TEXT_UNITS * (DETAIL_MESSAGES - 1));
        let cut = details.len() != question.ask.details.len();
        let rest = if cut { format!("\nThe rest: ork questions {}", question.code) } else { String::new() };
        text = format!("{details}{rest}\n\n{text}");
    } else {
        buttons.push(vec![("Details".to_owned(), Button::Details(Asking::of(question)))]);
    }
    messages(&text, buttons)
}

/// The numbered questions, with a row of buttons for each.
pub(super) fn batch(batch: &[Listed], pulse: &Pulse) -> Vec<Message> {
    let (mut paragraphs, mut buttons, mut example) = (Vec::new(), Vec::new(), Vec::new());
    for (number, listed) in (1..).zip(batch) {
        let question = &listed.question;
        let option = |choice: &Choice| {
            let label = format!("{number}{}{}", choice.key, marks(question, choice));
            (label, Button::Choose(Asking::of(question), choice.key))
        };
        let details = (format!("{number} …"), Button::Details(Asking::of(question)));
        buttons.push(question.ask.options.iter().map(option).chain([details]).collect());
        paragraphs.push(format!("{number}. {}", card(listed, pulse)));
        example.extend((number <= 2).then(|| format!("{number}{}", question.ask.recommended)));
    }
    let more = pulse.pending - batch.len();
    let more = if more > 0 { format!("\n{more} more after these.") } else { String::new() };
    paragraphs.push(format!("Tap, or answer as in: {}{more}", example.join(" ")));
    messages(&paragraphs.join("\n\n"), buttons)
}

fn offer(text: &str, open: usize) -> Vec<Message> {
    let label = format!("Show {}", text::count(open, "question"));
    messages(text, (open > 0).then(|| vec![(label, Button::Batch)]).into_iter().collect())
}

/// A notice for a channel that has no buttons.
pub(super) fn text_of(notice: Notice, pulse: &Pulse) -> String {
    match notice {
        Notice::Question(listed) => card(listed, pulse),
        Notice::Shipped(item) => {
            format!("✓ {} shipped to {}", pulse.name(&item.project, &item.name), item.text)
        }
        Notice::Blocked(item) => {
            let name = pulse.name(&item.project, &item.name);
            format!("✗ {name} is blocked by {}\nSee why: ork retry plan {}", item.text, item.name)
        }
        Notice::Summary => {
            let line = |Line { label, text, .. }| format!("\n{}", format!("{label} {text}").trim_start());
            let lines: String = pulse.lines().into_iter().map(line).collect();
            format!("{} · {}{lines}", pulse.headline(), pulse.stamp())
        }
    }
}

pub(super) fn notice(notice: Notice, pulse: &Pulse) -> Vec<Message> {
    match notice {
        Notice::Question(listed) => question(listed, pulse, false),
        Notice::Summary => offer(&text_of(notice, pulse), pulse.pending),
        _ => plain(&text_of(notice, pulse)),
    }
}

pub(super) fn answered(answered: &[Answered], open: usize) -> Vec<Message> {
    let line =
        |done: &Answered| format!("✓ {} {}: {}", done.code, done.thread.name, text::line(&done.answer, 60));
    offer(&answered.iter().map(line).collect::<Vec<_>>().join("\n"), open)
}

/// A refusal, with its next step as it is typed in the chat.
pub(super) fn refusal(fault: &Fault) -> Vec<Message> {
    let next = fault.next.as_deref().unwrap_or_default();
    plain(&format!(
        "✗ {}\n{}",
        fault.message,
        next.replace("ork answer ", "").replace("ork questions", "/questions")
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_text_is_cut_to_the_limit_and_nothing_is_lost() {
        let text = format!("{}\n\n{}", "é".repeat(3000), "😀".repeat(5000));
        let parts = messages(&text, vec![vec![("go".into(), Button::Batch)]]);
        let lengths: Vec<_> = parts.iter().map(|part| part.text.encode_utf16().count()).collect();
        assert_eq!(lengths, [3000, 4096, 4096, 1808]);
        let have_buttons: Vec<_> = parts.iter().map(|part| part.reply_markup.is_some()).collect();
        assert_eq!(have_buttons, [false, false, false, true]);
    }

    #[test]
    fn the_longest_button_fits_and_reads_back() {
        let asking = Asking { code: Code::new("K7QM"), thread: ThreadId::new("0123abcd"), serial: u32::MAX };
        for button in [Button::Batch, Button::Details(asking.clone()), Button::Choose(asking, 'd')] {
            assert!(button.to_string().len() <= 64);
            assert_eq!(button.to_string().parse(), Ok(button));
        }
    }
}
