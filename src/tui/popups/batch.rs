//! The batch: one key answers one question, and nothing counts until it is sent.
//!
//! Its questions are fixed when it opens. One that arrives later waits for the next batch, and one that is
//! withdrawn keeps its row, so no key can land on a question that it was not meant for.

use ratatui::text::Line;

use super::{Popup, Prompt, Purpose, Reader};
use crate::{
    model::{Effect, Question, text::count},
    tui::{
        Ui,
        canvas::{Canvas, Hint, Target, padded, stepped},
        inbox::Open,
        keys::{Action, Section},
        message::{DiffKind, Job, Order, Reply},
        page::Item,
        text,
        theme::Role,
    },
};

const WIDTH: u16 = 104;
const CHOICES: [(char, Action); 4] =
    [('a', Action::ChooseA), ('b', Action::ChooseB), ('c', Action::ChooseC), ('d', Action::ChooseD)];

pub struct Batch {
    questions: Vec<Open>,
    /// In the order in which they were made.
    replies: Vec<Reply>,
    /// One past the last question is the row that sends.
    cursor: usize,
}

/// A row of the popup, and what a click on it means.
type Row = (Line<'static>, Option<Target>);

impl Ui {
    /// Who asks: a thread's name, after its project's where that is not the one on screen.
    pub(in crate::tui) fn asker(&self, open: &Open) -> String {
        let name = &open.question.thread_name;
        if open.root == self.project().root { name.clone() } else { format!("{}/{name}", open.project) }
    }
}

impl Batch {
    pub fn open(ui: &mut Ui) {
        let Some(questions) = ui.inbox.batch(ui.now) else {
            ui.tell("The questions have just changed: look again");
            // The keys that follow were meant for a batch, and must not reach the threads.
            return ui.popups.push(Popup::Batch(Self {
                questions: Vec::new(),
                replies: Vec::new(),
                cursor: 0,
            }));
        };
        let mut replies = std::mem::take(&mut ui.inbox.unsent);
        replies.retain(|reply| questions.iter().any(|open| open.question == reply.question));
        let mut batch = Self { questions, replies, cursor: 0 };
        batch.cursor =
            batch.questions.iter().take_while(|open| batch.reply(&open.question).is_some()).count();
        ui.popups.push(Popup::Batch(batch));
    }

    fn reply(&self, question: &Question) -> Option<&Reply> {
        self.replies.iter().find(|reply| reply.question == *question)
    }

    /// Answers the question under the cursor, and goes on.
    pub fn record(&mut self, option: Option<char>, text: Option<String>) {
        let Some(Open { root, question, .. }) = self.questions.get(self.cursor).cloned() else { return };
        self.replies.retain(|reply| reply.question != question);
        self.replies.push(Reply { root, question, option, text });
        self.cursor += 1;
    }

    pub fn hints(&self) -> Vec<Hint> {
        use Action::{Back, Details, Diff, Help, Skip, Undo, Up, Write};
        let Some(Open { question, .. }) = self.questions.get(self.cursor) else {
            return vec![
                (Action::Open, "send"),
                (Undo, "undo"),
                (Up, "change one"),
                (Help, "help"),
                (Back, "later"),
            ];
        };
        let ask = &question.ask;
        let mut hints = Vec::from_iter(
            ask.option(ask.recommended).filter(|best| !best.irreversible).map(|_| (Action::Open, "take ★")),
        );
        hints.extend(ask.takes_text().then_some((Write, "write")));
        hints.extend([
            (Details, "details"),
            (Diff, "diff"),
            (Undo, "undo"),
            (Skip, "skip"),
            (Help, "help"),
            (Back, "later"),
        ]);
        hints
    }

    pub fn click(mut self, row: usize, ui: &mut Ui) {
        self.cursor = row;
        ui.popups.push(Popup::Batch(self));
    }

    pub fn act(mut self, action: Action, ui: &mut Ui) {
        let current = self.questions.get(self.cursor).cloned();
        let mut prompt = None;
        let mut reader = None;
        match (action, &current) {
            (Action::Back, _) if self.questions.is_empty() => return,
            (Action::Back, _) => return ui.inbox.unsent = self.replies,
            (Action::Open, None) => return self.send(ui),
            (Action::Undo, _) => {
                let undone = self.replies.pop().map(|reply| reply.question);
                let row = self.questions.iter().position(|open| Some(&open.question) == undone.as_ref());
                self.cursor = row.unwrap_or(self.cursor);
            }
            (Action::Skip, Some(open)) => {
                self.replies.retain(|reply| reply.question != open.question);
                self.cursor += 1;
            }
            (Action::Details, Some(open)) => reader = Some(details(&open.question)),
            (Action::Diff, Some(Open { root, question, .. })) => {
                ui.jobs.push(Job::Diff(root.clone(), question.thread.clone(), DiffKind::Committed));
                reader = Some(Reader::diff(&question.thread_name, question.thread.clone()));
            }
            (Action::Write, Some(open)) if open.question.ask.takes_text() => {
                prompt = Some(Purpose::Reply(open.question.code.clone(), None));
            }
            (Action::Write, Some(_)) => ui.tell("This one takes an option's letter, not words"),
            (
                Action::Open | Action::ChooseA | Action::ChooseB | Action::ChooseC | Action::ChooseD,
                Some(open),
            ) => {
                prompt = self.choose(action, &open.question, ui);
            }
            _ => {
                self.cursor = stepped(self.cursor, action, self.questions.len() + 1, 5).unwrap_or(self.cursor)
            }
        }
        ui.popups.push(Popup::Batch(self));
        ui.popups.extend(reader.map(Popup::Reader));
        prompt.into_iter().for_each(|purpose| Prompt::open(purpose, ui));
    }

    /// Gives the note that the choice needs first, if it needs one.
    fn choose(&mut self, action: Action, question: &Question, ui: &mut Ui) -> Option<Purpose> {
        let key = CHOICES
            .iter()
            .find(|choice| choice.1 == action)
            .map_or(question.ask.recommended, |choice| choice.0);
        match question.ask.option(key) {
            _ if !ui.inbox.holds(question) => self.cursor += 1,
            None => ui.tell(format!("There is no option {key}")),
            Some(choice) if choice.irreversible && action == Action::Open => {
                ui.tell(format!("This cannot be taken back, so it takes its own key: {key}"));
            }
            Some(choice) if choice.effect == Effect::SendBack => {
                return Some(Purpose::Reply(question.code.clone(), Some(key)));
            }
            Some(_) => self.record(Some(key), None),
        }
        None
    }

    fn send(mut self, ui: &mut Ui) {
        self.replies.retain(|reply| ui.inbox.holds(&reply.question));
        if !self.replies.is_empty() {
            ui.inbox.mark_sent(&self.replies);
            ui.order(Order::Answer(self.replies));
        }
    }

    pub fn draw(&self, ui: &Ui, canvas: &mut Canvas) {
        let screen = canvas.buffer.area;
        let columns = usize::from(WIDTH.min(screen.width)).saturating_sub(4);
        let total = self.questions.len();
        let room = usize::from(screen.height).saturating_sub(3 + total + 2);
        // The popup is as tall as its tallest question needs, so it stands still from one to the next.
        let bodies: Vec<Vec<Row>> =
            self.questions.iter().map(|open| self.body(open, canvas, columns, room)).collect();
        let height = total + 2 + bodies.iter().map(Vec::len).max().unwrap_or(0);

        let mut rows: Vec<Row> = Vec::new();
        let mut selected = None;
        for (index, (open, body)) in self.questions.iter().zip(bodies).enumerate() {
            rows.push((self.head(index, open, ui, canvas, columns), Some(Target::Row(index))));
            if index == self.cursor {
                selected = Some(rows.len() - 1);
                rows.extend(body);
            }
        }
        rows.push((Line::default(), None));
        rows.push((
            self.foot(ui, canvas, columns),
            Some(if self.cursor == total { Target::Action(Action::Open) } else { Target::Row(total) }),
        ));

        let height = if self.cursor < total { height } else { rows.len() };
        let title = if self.cursor < total {
            format!("Question {} of {total}", self.cursor + 1)
        } else {
            "Your answers".into()
        };
        let later = ui
            .inbox
            .open
            .iter()
            .filter(|open| self.questions.iter().all(|own| own.question != open.question))
            .count();
        let later = Vec::from_iter(
            (later > 0).then(|| canvas.span(Role::Muted, format!("{later} more in the next batch"))),
        );
        let inside = canvas.popup(WIDTH, height, vec![canvas.span(Role::Title, title)], later);
        let selected = selected.unwrap_or(rows.len() - 1);
        let skipped = selected.min(height.saturating_sub(inside.height.into()));
        for ((index, (line, target)), row) in rows.into_iter().enumerate().skip(skipped).zip(inside.rows()) {
            canvas.line(padded(row), line);
            canvas.targets.extend(target.map(|target| (row, target)));
            if index == selected {
                canvas.select(row);
            }
        }
    }

    fn head(&self, index: usize, open: &Open, ui: &Ui, canvas: &mut Canvas, columns: usize) -> Line<'static> {
        let Question { code, ask, since, .. } = &open.question;
        let reply = self.reply(&open.question);
        let number =
            canvas.span(if reply.is_some() { Role::Good } else { Role::Muted }, format!("{} ", index + 1));
        let mut left = vec![number, canvas.span(Role::Title, ui.asker(open))];
        if index == self.cursor {
            left.extend([canvas.dot(), canvas.span(Role::Text, &ask.title)]);
        } else {
            let widest = self.questions.iter().map(|open| ui.asker(open).chars().count()).max().unwrap_or(0);
            left[1] = text::cell(left[1].clone(), widest.min(columns / 4));
            left.push(canvas.span(Role::Muted, format!("  {}", ask.text)));
        }
        let (role, status) = match (reply, open.question.blockage(canvas.now)) {
            _ if !ui.inbox.holds(&open.question) => (Role::Bad, "no longer open".to_owned()),
            (Some(Reply { option, text, .. }), _) => {
                let label =
                    option.and_then(|key| ask.option(key)).map(|choice| &choice.label).or(text.as_ref());
                (Role::Good, format!("✓ {}", crate::model::text::line(label.map_or("", String::as_str), 28)))
            }
            (_, Some(blockage)) if index == self.cursor => {
                canvas.count_from(*since);
                (Role::Muted, format!("{code} · {blockage}"))
            }
            _ if index < self.cursor => (Role::Muted, "skipped".into()),
            _ if ask.irreversible => (Role::Attention, "irreversible".into()),
            _ => (Role::Muted, String::new()),
        };
        text::spread(left, vec![canvas.span(role, status)], columns)
    }

    /// The question in full, with as much of its details as `room` leaves.
    fn body(&self, open: &Open, canvas: &Canvas, columns: usize, room: usize) -> Vec<Row> {
        let ask = &open.question.ask;
        let plain = |lines: Vec<Line<'static>>| lines.into_iter().map(|line| (line, None));
        let indent = [text::blank(2)];
        let gap = || (Line::default(), None);
        let mut rows: Vec<Row> =
            plain(text::wrap(&indent, &indent, &[canvas.span(Role::Title, &ask.text)], columns)).collect();
        let details_at = rows.len();
        rows.push(gap());

        let widest = ask.options.iter().map(|choice| choice.label.chars().count()).max().unwrap_or(0);
        for (choice, (_, action)) in ask.options.iter().zip(CHOICES) {
            let star = canvas.span(Role::Attention, if choice.key == ask.recommended { "★ " } else { "  " });
            let key = canvas.key(Section::Batch.stack(), action).unwrap_or_else(|| choice.key.to_string());
            let mut lead = vec![star, canvas.span(Role::Key, format!("{key}  "))];
            let mut words = vec![canvas.span(Role::Text, format!("{:widest$}  ", choice.label))];
            if widest < columns / 2 {
                lead.push(text::cell(words.remove(0), widest + 2));
            }
            words.push(canvas.span(Role::Muted, &choice.consequence));
            words.extend(choice.warning().map(|warning| canvas.span(Role::Attention, warning)));
            let lines = text::wrap(&lead, &[text::blank(text::width(&lead))], &words, columns);
            rows.extend(lines.into_iter().map(|line| (line, Some(Target::Action(action)))));
        }
        let why = [canvas.span(Role::Muted, ask.grounds())];
        rows.push(gap());
        rows.extend(plain(text::wrap(&indent, &indent, &why, columns)));
        rows.push(gap());

        let room = room.saturating_sub(rows.len()).min(14);
        let bar = [canvas.span(Role::Border, "  ▏")];
        let mut details = text::paragraphs(
            &bar,
            &crate::model::text::clip(&ask.details, 4_000),
            canvas.theme[Role::Text],
            columns,
        );
        if details.len() > room {
            details.truncate(room.saturating_sub(1));
            let more = canvas.hint(Section::Batch.stack(), Action::Details, "shows the rest");
            details.extend((room > 1).then(|| [bar.to_vec(), more].concat().into()));
        }
        rows.splice(details_at..details_at, plain(details));
        rows
    }

    fn foot(&self, ui: &Ui, canvas: &Canvas, columns: usize) -> Line<'static> {
        let live: Vec<_> = self.replies.iter().filter(|reply| ui.inbox.holds(&reply.question)).collect();
        let is_final = |reply: &&&Reply| {
            reply
                .option
                .and_then(|key| reply.question.ask.option(key))
                .is_some_and(|choice| choice.irreversible)
        };
        let is_here = self.cursor == self.questions.len();
        let words = match live.len() {
            0 if is_here => "Close with no answer".into(),
            0 => "Nothing counts until you send it, after the last question".into(),
            answers => format!("Send {}", count(answers, "answer")),
        };
        let mut left = vec![canvas.span(if is_here { Role::Title } else { Role::Muted }, words)];
        if let irreversible @ 1.. = live.iter().filter(is_final).count() {
            left.push(canvas.span(Role::Attention, format!(", {irreversible} irreversible")));
        }
        let key = canvas.key(Section::Batch.stack(), Action::Open).filter(|_| is_here);
        text::spread(left, Vec::from_iter(key.map(|key| canvas.span(Role::Key, key))), columns)
    }
}

fn details(question: &Question) -> Reader {
    let Question { code, thread_name, ask, .. } = question;
    let details = if ask.details.is_empty() {
        Item::note("It has no more details.")
    } else {
        Item::text("", Role::Text, &ask.details)
    };
    Reader::new(
        format!("{thread_name} · {code}"),
        vec![Item::text("", Role::Title, &ask.text), Item::Gap, details],
    )
}
