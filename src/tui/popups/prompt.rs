//! Asks for text: a request, a message, a comment, an answer, a filter, a search or a command.

use crossterm::event::Event;
use ratatui::{
    layout::{Constraint, Layout, Rect},
    text::Line,
};
use ratatui_textarea::CursorMove;

use super::{Picker, Popup, composer, field::Field};
use crate::{
    model::{Code, Fault, ThreadId},
    tui::{
        Ui,
        canvas::{Canvas, Hint, padded},
        keys::Action,
        message::{Editing, Job, Order},
        page::patch::Place,
        text,
        theme::Role,
    },
};

const WIDTH: u16 = 88;

/// What a text is for. It is also the name under which a draft is kept.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Purpose {
    /// A request, perhaps about a roadmap item.
    Start(Option<String>),
    Attach,
    Say(Vec<ThreadId>),
    /// On the line with this text.
    Comment(ThreadId, Place, String),
    /// Words for the question under the batch's cursor, alone or as the note of an option.
    Reply(Code, Option<char>),
    /// Only ever a draft: a goal or a plan is edited in `$EDITOR`.
    Revision(ThreadId),
    Filter,
    Search,
    Command,
}

pub struct Prompt {
    purpose: Purpose,
    field: Field,
    /// How far back in the history the text is from, and what was typed before going there.
    recalled: Option<(usize, String)>,
}

impl Purpose {
    /// It takes the place of the line of hints, and acts as it is typed.
    fn is_inline(&self) -> bool {
        matches!(self, Self::Filter | Self::Search)
    }

    fn is_multiline(&self) -> bool {
        !self.is_inline() && !matches!(self, Self::Attach | Self::Command)
    }
}

impl Prompt {
    pub fn open(purpose: Purpose, ui: &mut Ui) {
        let standing = match &purpose {
            Purpose::Comment(_, place, line) => ui.home.comment_on(place, line).cloned(),
            Purpose::Filter => Some(ui.home.list.filter.clone()),
            _ => None,
        };
        if let Purpose::Start(_) = purpose {
            ui.jobs.push(Job::Offer(ui.project().root.clone()));
        }
        let text = ui.drafts.remove(&purpose).or(standing).unwrap_or_default();
        let field = Field::new(&text, purpose.is_multiline());
        ui.popups.push(Popup::Prompt(Self { purpose, field, recalled: None }));
    }

    pub fn set_text(&mut self, text: &str) {
        self.field.set_text(text);
    }

    pub fn hints(&self) -> Vec<Hint> {
        use Action::*;
        let verb = match self.purpose {
            Purpose::Filter | Purpose::Search => return Vec::new(),
            Purpose::Attach => return vec![(Submit, "attach"), (Back, "cancel")],
            Purpose::Command => return vec![(Submit, "run"), (Back, "cancel")],
            Purpose::Start(_) => {
                let more = [(Complete, "mode"), (Up, "history"), (Editor, "editor"), (Back, "later")];
                return [&[(Submit, "start"), (Newline, "new line")], &more[..]].concat();
            }
            Purpose::Say(_) => "send",
            _ => "keep",
        };
        vec![(Submit, verb), (Newline, "new line"), (Editor, "editor"), (Back, "later")]
    }

    pub fn type_in(&mut self, event: Event, ui: &mut Ui) {
        if let (Purpose::Start(_), Event::Paste(pasted)) = (&self.purpose, &event)
            && let Some(images) = composer::dropped_images(pasted)
        {
            return images.into_iter().for_each(|image| composer::attach(image, ui));
        }
        if !self.field.type_in(event) {
            ui.fail(Fault::usage("that would make the text longer than 256 KiB").next("attach it as a file"));
        }
        match self.purpose {
            Purpose::Filter => ui.home.list.filter = self.field.text(),
            Purpose::Search => ui.page().highlight(&self.field.text()),
            _ => {}
        }
    }

    pub fn act(mut self, action: Action, ui: &mut Ui) {
        match (action, &self.purpose) {
            (Action::Submit, _) => return self.submit(ui),
            (Action::Back, Purpose::Filter) => return ui.home.list.filter.clear(),
            (Action::Back, Purpose::Search) => return ui.page().highlight(""),
            (Action::Back, _) => return drop(ui.drafts.insert(self.purpose, self.field.text())),
            (Action::Attach, Purpose::Start(_)) => {
                ui.popups.push(Popup::Prompt(self));
                return Self::open(Purpose::Attach, ui);
            }
            (Action::Workflow | Action::Squad, Purpose::Start(_)) => {
                let list = Picker::offered(action, &ui.offer);
                return ui.popups.extend([Popup::Prompt(self), Popup::Picker(list)]);
            }
            (Action::Shared, Purpose::Start(_)) => ui.options.shared ^= true,
            (Action::Newline, _) => self.field.new_line(),
            (Action::Editor, purpose) if purpose.is_multiline() => {
                ui.jobs.push(Job::Edit(Editing::Prompt, self.field.text()));
            }
            (Action::Complete, Purpose::Start(_)) => composer::complete(&mut self.field, ui),
            (_, Purpose::Filter) => drop(ui.home.list.step(action)),
            (Action::Up | Action::Down, _) => self.step(action == Action::Up, ui),
            _ => {}
        }
        ui.popups.push(Popup::Prompt(self));
    }

    /// Moves a row, or past the edge of a request, through the earlier ones.
    fn step(&mut self, up: bool, ui: &Ui) {
        let before = self.field.area.cursor();
        self.field.area.move_cursor(if up { CursorMove::Up } else { CursorMove::Down });
        if self.field.area.cursor() != before || !matches!(self.purpose, Purpose::Start(_)) {
            return;
        }
        let (depth, typed) = self.recalled.take().unwrap_or_else(|| (0, self.field.text()));
        let depth = if up { (depth + 1).min(ui.offer.history.len()) } else { depth.saturating_sub(1) };
        self.field
            .set_text(depth.checked_sub(1).and_then(|index| ui.offer.history.get(index)).unwrap_or(&typed));
        self.recalled = (depth > 0).then_some((depth, typed));
    }

    fn submit(self, ui: &mut Ui) {
        let text = self.field.text().trim().to_owned();
        match self.purpose.clone() {
            // An item or a workflow may need no words.
            Purpose::Start(item) if !text.is_empty() || item.is_some() || ui.options.workflow.is_some() => {
                let options = std::mem::take(&mut ui.options);
                ui.order(Order::Start { request: text, item, options });
            }
            Purpose::Start(_) => ui.popups.push(Popup::Prompt(self)),
            Purpose::Say(_) | Purpose::Reply(_, None) if text.is_empty() => {
                ui.popups.push(Popup::Prompt(self))
            }
            Purpose::Attach if !text.is_empty() => {
                composer::attach(text.trim_matches(['\'', '"']).into(), ui)
            }
            Purpose::Say(threads) => ui.order(Order::Say(threads, text)),
            Purpose::Comment(thread, place, line) => ui.home.set_comment(&thread, (place, line), text),
            Purpose::Reply(_, option) => {
                if let Some(Popup::Batch(batch)) = ui.popups.last_mut() {
                    batch.record(option, Some(text).filter(|text| !text.is_empty()));
                }
            }
            Purpose::Search => {
                let theme = ui.outfit.theme.clone();
                let forward = !ui.page().following;
                if !ui.page().find(forward, &theme) && !text.is_empty() {
                    ui.tell(format!("No match for {text}"));
                }
            }
            Purpose::Command => match shlex::split(&text).filter(|args| !args.is_empty()) {
                Some(args) => ui.jobs.push(Job::Run { root: ui.project().root.clone(), args, linger: true }),
                None => {
                    ui.tell("Type a command, and close each quote");
                    ui.popups.push(Popup::Prompt(self));
                }
            },
            Purpose::Attach | Purpose::Filter | Purpose::Revision(_) => {}
        }
    }

    pub fn draw(&mut self, ui: &mut Ui, canvas: &mut Canvas) {
        if self.purpose.is_inline() {
            return self.draw_inline(ui, canvas);
        }
        let columns = WIDTH.min(canvas.buffer.area.width).saturating_sub(4);
        let quoted = |words: &str| text::paragraphs(&[], words, canvas.theme[Role::Muted], columns.into());
        let (title, placeholder, below): (String, &str, Vec<Line>) = match &self.purpose {
            Purpose::Say(threads) => (
                format!("Message to {}", ui.names(threads)),
                "What should the agent know?",
                quoted(
                    "A running agent is steered, a waiting thread goes back to work, and a shipped one gets a follow-up.",
                ),
            ),
            Purpose::Comment(_, place, line) => {
                let line = quoted(line.trim()).into_iter().take(3).collect();
                (
                    format!("Comment on {}:{}", place.path, place.number),
                    "What should change? Empty removes it.",
                    line,
                )
            }
            Purpose::Reply(code, option) => {
                let asked =
                    ui.inbox.open.iter().map(|open| &open.question).find(|question| question.code == *code);
                let label = asked.zip(*option).and_then(|(question, key)| question.ask.option(key));
                let title = label.map_or_else(|| format!("Answer {code}"), |choice| choice.label.clone());
                let placeholder = if option.is_some() { "A note for the agent" } else { "In your own words" };
                (title, placeholder, asked.map_or_default(|question| quoted(&question.ask.text)))
            }
            Purpose::Attach => {
                ("Attach a file".into(), "Its path. A path that is attached already is removed.", Vec::new())
            }
            Purpose::Command => ("Run: ork …".into(), "thread list", Vec::new()),
            _ => {
                let below = composer::preview(&self.field.text(), ui, canvas, columns.into());
                let (about, placeholder) = match &self.purpose {
                    Purpose::Start(Some(item)) => {
                        (format!("on {item}"), "The agent gets the item's page. Anything to add?")
                    }
                    _ => (format!("in {}", ui.project().name), composer::placeholder(&ui.options)),
                };
                (format!("New thread {about}"), placeholder, below)
            }
        };
        let rows = if self.purpose.is_multiline() { self.field.height(columns).clamp(4, 16) } else { 1 };
        let extra = below.len() + usize::from(!below.is_empty());
        let inside =
            padded(canvas.popup(WIDTH, rows + extra, vec![canvas.span(Role::Title, title)], Vec::new()));
        let [field, rest] =
            inside.layout(&Layout::vertical([Constraint::Min(1), Constraint::Length(extra as u16)]));
        self.field.draw(canvas, field, placeholder);
        let rule = Line::from(canvas.span(Role::Border, "─".repeat(columns.into())));
        canvas.lines(rest, [vec![rule], below].concat());
    }

    fn draw_inline(&mut self, ui: &mut Ui, canvas: &mut Canvas) {
        if let Some(Popup::Reader(reader)) = ui.popups.last_mut() {
            reader.draw(canvas);
        }
        canvas.targets.clear();
        let row: Rect = canvas.buffer.area.rows().next_back().unwrap_or_default();
        let [lead, field] = row.layout(&Layout::horizontal([Constraint::Length(2), Constraint::Fill(1)]));
        canvas.line(lead, canvas.span(Role::Key, " /").into());
        let placeholder =
            if self.purpose == Purpose::Filter { "name, title, state, phase or #mode" } else { "search" };
        self.field.draw(canvas, field, placeholder);
    }
}
