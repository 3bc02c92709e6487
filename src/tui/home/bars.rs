//! What spans the screen: the header, the questions, notices and the line of hints.

use ratatui::{layout::Rect, text::Line, widgets::BorderType};

use super::{Pane, Tab, View};
use crate::{
    model::{State, text::count},
    tui::{
        Ui,
        canvas::{Canvas, Hint, Target, padded},
        keys::{Action, Key, Section},
        text::{self, Spans},
        theme::Role,
        ui::Notice,
    },
};

pub fn draw_header(ui: &Ui, canvas: &mut Canvas, row: Rect) {
    let project = ui.project();
    let mut left =
        vec![canvas.span(Role::Badge, " ork "), canvas.span(Role::Title, format!(" {}", project.name))];
    let base = ui.overview.iter().flat_map(|overview| &overview.base);
    left.extend(base.map(|base| canvas.span(Role::Muted, format!(" · {base}"))));
    canvas.targets.push((
        Rect { width: row.width.min(text::width(&left) as u16), ..row },
        Target::Action(Action::Projects),
    ));
    left.push(text::blank(3));

    let tally = |states: &[State]| {
        let needs_you = states.contains(&State::Waiting);
        project
            .threads
            .iter()
            .filter(|thread| states.contains(&thread.state) && (needs_you || !thread.archived))
            .count()
    };
    let waiting = tally(&[State::Waiting, State::Blocked]);
    let counts = [
        (waiting, if waiting == 1 { "needs you" } else { "need you" }, Role::Attention),
        (tally(&[State::Running]), "running", Role::Running),
        (tally(&[State::Queued]), "queued", Role::Muted),
        (tally(&[State::Shipped, State::Done]), "done", Role::Muted),
    ];
    let counts = counts.into_iter().filter(|count| count.0 > 0);
    let mut counts: Vec<Spans> =
        counts.map(|(number, what, role)| vec![canvas.span(role, format!("{number} {what}"))]).collect();

    // It comes right after what needs the owner, since the last ones give way.
    counts.insert(usize::from(waiting > 0), ui.home.checkout.headline(canvas));
    counts.retain(|count| !count.is_empty());

    if project.stalled {
        counts = vec![
            vec![canvas.span(Role::Bad, "! the pool has died")],
            canvas.hint(Section::Home.stack(), Action::Retry, "restarts it"),
        ];
    }

    let uses = project
        .threads
        .iter()
        .filter_map(|thread| Some((thread.updated_at, thread.usage.as_ref()?.account_use?)));
    let account = uses.max_by_key(|used| used.0).filter(|_| row.width >= 100);
    let mut right = account.map_or_default(|(_, used)| format!("account {:.0}% used · ", used * 100.0));
    let zone = ui.outfit.zone;
    right += &format!("{} {} ", zone.local(canvas.now).format("%H:%M"), zone.label(canvas.now));
    let room = usize::from(row.width).saturating_sub(text::width(&left) + right.chars().count() + 3);
    while counts.len() > 1 && text::width(&text::joined(counts.clone(), &canvas.dot())) > room {
        counts.pop();
    }
    left.extend(text::joined(counts, &canvas.dot()));
    canvas.spread(row, left, vec![canvas.span(Role::Muted, right)]);
}

pub fn draw_questions(ui: &Ui, canvas: &mut Canvas, area: Rect) {
    if area.is_empty() {
        return;
    }
    let open = &ui.inbox.open;
    let title = vec![canvas.span(Role::Attention, count(open.len(), "question"))];
    let title =
        text::joined([title, canvas.hint(Section::Home.stack(), Action::Answer, "to answer")], &canvas.dot());
    let hidden = open.len().saturating_sub(usize::from(area.height).saturating_sub(2));
    let more = Vec::from_iter((hidden > 0).then(|| canvas.span(Role::Muted, format!("{hidden} more"))));
    let inside = padded(canvas.frame(area, title, more, false));
    canvas.targets.push((area, Target::Action(Action::Answer)));
    let names: Vec<String> = open.iter().take(inside.height.into()).map(|open| ui.asker(open)).collect();
    let widest =
        names.iter().map(|name| name.chars().count()).max().unwrap_or(0).min(usize::from(inside.width) / 4);
    for ((open, name), row) in open.iter().zip(names).zip(inside.rows()) {
        let question = &open.question;
        let left = vec![
            canvas.span(Role::Muted, format!("{} ", question.code)),
            text::cell(canvas.span(Role::Title, name), widest),
            canvas.span(Role::Text, format!("  {}", question.ask.text)),
        ];
        let (role, what) = match question.is_urgent(canvas.now) {
            true => (Role::Bad, "urgent, "),
            false => {
                (Role::Muted, if question.is_blocking() && row.width >= 100 { "blocks for " } else { "" })
            }
        };
        let age = canvas.age(question.since);
        canvas.spread(row, left, vec![canvas.span(role, format!("{what}{age}"))]);
    }
}

fn hints(ui: &Ui) -> Vec<Hint> {
    use Action::*;
    let home = &ui.home;
    let state = ui.selected().map(|thread| thread.state);
    let mut hints = match (home.focus, home.tab, state) {
        _ if home.view == View::Stats => {
            vec![(NextTab, "next measure"), (NextPane, "period"), (Board, "board")]
        }
        (focus, ..) if home.view == View::Roadmap => {
            let item = home.roadmap.current().filter(|_| focus == Pane::Main);
            let open = item.map(|item| {
                (Open, if item.thread.is_some() { "go to its thread" } else { "start a thread" })
            });
            let pane = home.roadmap.network.iter().map(|_| (NextPane, "next pane"));
            open.into_iter()
                .chain([(Fold, "details"), (Search, "search"), (Refresh, "refresh")])
                .chain(pane)
                .collect()
        }
        _ if home.view == View::Checkout => {
            vec![(New, "new"), (Answer, "answer"), (Search, "search"), (Copy, "copy")]
        }
        (.., Option::None) => {
            vec![(New, "new"), (Roadmap, "roadmap"), (Projects, "projects"), (Palette, "commands")]
        }
        (Pane::Threads, _, Some(state)) => {
            let mut hints = vec![(New, "new"), (Answer, "answer")];
            hints.extend(ui.why_not(Edit).is_none().then_some((Edit, "edit")));
            hints.extend((state == State::Blocked).then_some((Retry, "retry")));
            hints.extend([(Message, "message"), (Diff, "diff")]);
            hints.extend(match state {
                State::Dropped => [(Drop, "restore"), (Archive, "archive")],
                State::Done | State::Shipped => [(Archive, "archive"), (Open, "read")],
                _ => [(Pause, if ui.would_resume() { "resume" } else { "pause" }), (TakeOver, "take over")],
            });
            if home.view == View::Board {
                hints.splice(..0, [(NextPane, "next column"), (Open, "open")]);
                hints.retain(|hint| hint.1 != "read");
                return [
                    hints,
                    vec![
                        (Filter, "filter"),
                        (Merge, "merge"),
                        (Stats, "stats"),
                        (Help, "help"),
                        (Back, "back"),
                    ],
                ]
                .concat();
            }
            hints.extend([(Board, "board"), (Filter, "filter"), (Palette, "commands"), (Stats, "stats")]);
            [hints, vec![(Roadmap, "roadmap"), (ShowPlan, "plan"), (NextPane, "next pane")]].concat()
        }
        (Pane::Main, Tab::Diff, _) => {
            vec![
                (Comment, "comment"),
                (SendComments, "send"),
                (NextSection, "next file"),
                (Search, "search"),
                (Zoom, "zoom"),
            ]
        }
        (Pane::Main, Tab::Plan, _) => {
            vec![(Edit, "edit"), (Answer, "answer"), (Search, "search"), (Copy, "copy"), (Zoom, "zoom")]
        }
        (Pane::Main, Tab::Output, _) => {
            vec![
                (Open, "fold"),
                (Follow, "follow"),
                (Search, "search"),
                (Copy, "copy"),
                (Message, "message"),
                (Zoom, "zoom"),
            ]
        }
        _ => vec![(Open, "fold"), (Search, "search"), (Copy, "copy"), (Verify, "verify"), (Zoom, "zoom")],
    };
    hints.splice(..0, [(NextMatch, "next"), (PreviousMatch, "previous")]);
    hints.push((Help, "help"));
    hints.push(if (home.view, home.focus) == (View::Threads, Pane::Threads) {
        (Quit, "quit")
    } else {
        (Back, "back")
    });
    hints
}

pub fn draw_footer(ui: &Ui, canvas: &mut Canvas) {
    let Some(row) = canvas.buffer.area.rows().next_back() else { return };
    match ui.popups.last() {
        _ if !ui.pressed.is_empty() => {
            let keys: Vec<_> = ui.pressed.iter().map(Key::to_string).collect();
            canvas.patch(row, canvas.span(Role::Key, format!(" {} …", keys.join(" "))).into());
        }
        Some(popup) => canvas.hints(row, &ui.sections(), &popup.hints(), |_| true),
        None => canvas.hints(row, &ui.sections(), &hints(ui), |action| ui.why_not(action).is_none()),
    }
    draw_notice(ui, canvas, row);
}

/// In the corner above the hints.
fn draw_notice(ui: &Ui, canvas: &mut Canvas, hints: Rect) {
    let columns = usize::from(hints.width).saturating_sub(6).min(96);
    let wrapped = |lead: &str, role: Role, words: &str| {
        let lead = canvas.span(role, lead);
        text::wrap(
            std::slice::from_ref(&lead),
            &[text::blank(lead.width())],
            &[canvas.span(role, words)],
            columns,
        )
    };
    let (lines, more): (Vec<Line>, _) = match &ui.notice {
        None => return,
        Some(Notice::Brief(news, _)) => (wrapped("", Role::Text, news), Vec::new()),
        Some(Notice::Failed(fault)) => {
            let next = fault.next.iter().flat_map(|next| wrapped("→ ", Role::Text, next));
            let more = fault
                .detail
                .iter()
                .flat_map(|_| canvas.hint(Section::Home.stack(), Action::LastError, "details"));
            (
                wrapped("✗ ", Role::Bad, &fault.message).into_iter().chain(next).take(6).collect(),
                more.collect(),
            )
        }
    };
    let width = (lines.iter().map(Line::width).max().unwrap_or(0) as u16 + 4).min(hints.width);
    let height = (lines.len() as u16 + 2).min(hints.y);
    let area = Rect::new((hints.width - width).saturating_sub(1), hints.y - height, width, height);
    canvas.clear(area);
    let role = if matches!(ui.notice, Some(Notice::Failed(_))) { Role::Bad } else { Role::Focus };
    let inside = canvas.outline(area, Vec::new(), more, (BorderType::Rounded, role));
    canvas.lines(padded(inside), lines);
}
