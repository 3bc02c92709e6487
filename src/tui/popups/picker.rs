//! A list that narrows as you type: the help, the palette, projects, themes, workflows and squads.

use std::{cmp::Reverse, path::PathBuf};

use crossterm::event::Event;
use nucleo_matcher::{
    Config, Matcher, Utf32Str,
    pattern::{CaseMatching, Normalization, Pattern},
};
use ratatui::layout::{Constraint, Layout};

use super::{Popup, Prompt, Purpose, field::Field};
use crate::{
    model::text::count,
    tui::{
        Ui,
        canvas::{Canvas, Target, padded, scrolled, stepped},
        keys::{Action, Section},
        message::{Job, Offer},
        text,
        theme::Role,
    },
};

#[derive(Clone)]
enum Pick {
    Action(Action),
    Command(String),
    Project(PathBuf),
    Theme(String),
    Workflow(Option<String>),
    Squad(Option<String>),
}

struct Row {
    name: String,
    about: String,
    /// Its keys, or whatever else goes at the far end.
    note: String,
    why_not: Option<&'static str>,
    pick: Pick,
}

pub struct Picker {
    title: &'static str,
    rows: Vec<Row>,
    field: Field,
    /// The rows that match, the best first.
    shown: Vec<usize>,
    selected: usize,
    offset: usize,
}

fn action_rows(ui: &Ui, sections: &[Section]) -> Vec<Row> {
    let at_home = sections.contains(&Section::Home);
    let row = |action: &Action| Row {
        name: action.to_string(),
        about: action.description().to_owned(),
        note: ui.outfit.keymap.keys(sections, *action).into_iter().take(2).collect::<Vec<_>>().join(", "),
        why_not: ui.why_not(*action).filter(|_| at_home),
        pick: Pick::Action(*action),
    };
    sections.iter().flat_map(|section| section.actions()).map(row).collect()
}

/// The commands that can be run, as they are typed, with what they do.
fn leaves(parent: &clap::Command) -> Vec<(String, String)> {
    let of = |command: &clap::Command| {
        let (name, about) = (command.get_name(), command.get_about().map(ToString::to_string));
        let own =
            (!command.is_subcommand_required_set()).then(|| (name.to_owned(), about.unwrap_or_default()));
        let below = leaves(command).into_iter().map(|(rest, about)| (format!("{name} {rest}"), about));
        own.into_iter().chain(below).collect::<Vec<_>>()
    };
    parent.get_subcommands().filter(|command| !command.is_hide_set()).flat_map(of).collect()
}

impl Picker {
    fn new(title: &'static str, rows: Vec<Row>) -> Self {
        Self {
            title,
            shown: (0..rows.len()).collect(),
            rows,
            field: Field::new("", false),
            selected: 0,
            offset: 0,
        }
    }

    pub fn help(ui: &Ui) -> Self {
        Self::new("Keys that work here", action_rows(ui, &ui.sections()))
    }

    pub fn palette(ui: &Ui) -> Self {
        let mut rows = action_rows(ui, &ui.sections());
        rows.extend(leaves(&(ui.outfit.commands)()).into_iter().map(|(command, about)| Row {
            name: format!("ork {command}"),
            about,
            note: String::new(),
            why_not: None,
            pick: Pick::Command(command),
        }));
        Self::new("Commands", rows)
    }

    pub fn projects(ui: &Ui) -> Self {
        let rows = ui.projects.iter().map(|project| {
            let questions = ui.inbox.open.iter().filter(|open| open.root == project.root).count();
            let open = project.threads.iter().filter(|thread| !thread.is_finished()).count();
            let tallies =
                [(questions, "question"), (open, "open thread")].into_iter().filter(|tally| tally.0 > 0);
            Row {
                name: project.name.clone(),
                about: project.root.display().to_string(),
                note: tallies.map(|(number, noun)| count(number, noun)).collect::<Vec<_>>().join(", "),
                why_not: None,
                pick: Pick::Project(project.root.clone()),
            }
        });
        // Enter then goes to the one that was on screen before.
        Self { selected: usize::from(ui.projects.len() > 1), ..Self::new("Projects", rows.collect()) }
    }

    pub fn themes(ui: &Ui) -> Self {
        let row = |name: &String| Row {
            name: name.clone(),
            about: String::new(),
            note: String::new(),
            why_not: None,
            pick: Pick::Theme(name.clone()),
        };
        Self::new("Themes", ui.outfit.themes.iter().map(row).collect())
    }

    /// The workflows or the squads, for the composer.
    pub fn offered(what: Action, offer: &Offer) -> Self {
        let row = |name: &str, about: &str, pick| Row {
            name: name.into(),
            about: about.into(),
            note: String::new(),
            why_not: None,
            pick,
        };
        if what == Action::Squad {
            let about = if offer.squads.is_empty() {
                "There is no squad in .ork/squads"
            } else {
                "As the manifest says"
            };
            let squads =
                offer.squads.iter().map(|(name, about)| row(name, about, Pick::Squad(Some(name.clone()))));
            return Self::new(
                "Squads",
                [row("none", about, Pick::Squad(None))].into_iter().chain(squads).collect(),
            );
        }
        let none = row("none", "The request's #tag, or else the default mode", Pick::Workflow(None));
        let workflows = offer.workflows.iter().map(|workflow| {
            row(&workflow.name, &workflow.description, Pick::Workflow(Some(workflow.name.clone())))
        });
        Self::new("Workflows", [none].into_iter().chain(workflows).collect())
    }

    pub fn take_offer(&mut self, offer: &Offer) {
        let what = match self.rows.first().map(|row| &row.pick) {
            Some(Pick::Workflow(_)) => Action::Workflow,
            Some(Pick::Squad(_)) => Action::Squad,
            _ => return,
        };
        self.rows = Self::offered(what, offer).rows;
        self.narrow();
    }

    pub fn type_in(&mut self, event: Event) {
        self.field.type_in(event);
        self.narrow();
    }

    fn narrow(&mut self) {
        let pattern = Pattern::parse(&self.field.text(), CaseMatching::Ignore, Normalization::Smart);
        let (mut matcher, mut buffer) = (Matcher::new(Config::DEFAULT), Vec::new());
        let mut score = |text: &str| pattern.score(Utf32Str::new(text, &mut buffer), &mut matcher);
        let scores: Vec<_> = self
            .rows
            .iter()
            .map(|row| (score(&row.name), score(&format!("{} {}", row.name, row.about))))
            .collect();
        self.shown = (0..self.rows.len()).filter(|row| scores[*row].1.is_some()).collect();
        self.shown.sort_by_key(|row| Reverse(scores[*row]));
        self.selected = 0;
    }

    pub fn step(&mut self, action: Action) {
        self.selected = stepped(self.selected, action, self.shown.len(), 10).unwrap_or(self.selected);
    }

    pub fn click(mut self, row: usize, ui: &mut Ui) {
        self.selected = row;
        self.act(Action::Submit, ui);
    }

    pub fn act(mut self, action: Action, ui: &mut Ui) {
        let typed = self.field.text();
        let picked = self.shown.get(self.selected).map(|row| self.rows[*row].pick.clone());
        let takes_commands = self.rows.iter().any(|row| matches!(row.pick, Pick::Command(_)));
        // A command typed with its arguments matches no row.
        let whole =
            typed.strip_prefix("ork ").filter(|_| takes_commands).map(|rest| Pick::Command(rest.to_owned()));
        match (action, picked.or(whole)) {
            (Action::Back, _) => {}
            (Action::Submit, Some(Pick::Action(action))) => ui.act(action),
            (Action::Submit, Some(Pick::Project(root))) => ui.switch_to(&root),
            (Action::Submit, Some(Pick::Workflow(name))) => ui.options.workflow = name,
            (Action::Submit, Some(Pick::Squad(name))) => ui.options.squad = name,
            (Action::Submit, Some(Pick::Theme(name))) => {
                ui.tell(format!("To keep it, put `theme: {name}` in your settings.yaml"));
                ui.jobs.push(Job::Theme(name));
            }
            (Action::Submit, Some(Pick::Command(command))) => {
                ui.drafts.insert(Purpose::Command, format!("{command} "));
                Prompt::open(Purpose::Command, ui);
            }
            _ => {
                self.step(action);
                ui.popups.push(Popup::Picker(self));
            }
        }
    }

    pub fn draw(&mut self, canvas: &mut Canvas) {
        let height = (self.rows.len() + 2).min(usize::from(canvas.buffer.area.height) * 3 / 4);
        let width = if self.rows.iter().all(|row| row.about.is_empty()) { 40 } else { 96 };
        let tally = canvas.span(Role::Muted, format!("{} of {}", self.shown.len(), self.rows.len()));
        let inside = canvas.popup(width, height, vec![canvas.span(Role::Title, self.title)], vec![tally]);
        let heights = [Constraint::Length(1), Constraint::Length(1), Constraint::Fill(1)];
        let [field, rule, list] = inside.layout(&Layout::vertical(heights));
        self.field.draw(canvas, padded(field), "Type to search");
        canvas.line(padded(rule), canvas.span(Role::Border, "─".repeat(rule.width.into())).into());

        self.offset = scrolled(self.offset, self.selected, self.shown.len(), list.height);
        let widest = self.rows.iter().map(|row| row.name.chars().count()).max().unwrap_or(0).min(24);
        for ((index, row), area) in self.shown.iter().enumerate().skip(self.offset).zip(list.rows()) {
            let Row { name, about, note, why_not, .. } = &self.rows[*row];
            let (name_role, note_role) =
                if why_not.is_some() { (Role::Muted, Role::Muted) } else { (Role::Text, Role::Key) };
            let about = why_not.map_or_else(|| about.clone(), |why| format!("not now: {why}"));
            let left =
                vec![text::cell(canvas.span(name_role, name), widest + 2), canvas.span(Role::Muted, about)];
            canvas.spread(padded(area), left, vec![canvas.span(note_role, note)]);
            canvas.targets.push((area, Target::Row(index)));
            if index == self.selected {
                canvas.select(area);
            }
        }
    }
}
