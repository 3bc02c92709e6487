//! The real `Ui` on a test terminal. The scene answers what it asks to see, and its other jobs are kept.

use std::{env, fs, mem, path::Path};

use chrono::TimeDelta;
use clap::Command;
use crossterm::event::{Event, KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use ork::{
    app::{Overview, workflows},
    model::{Time, Zone},
    tui::{
        self, Job, Message, Offer, Order, Outfit, Project, Ui,
        keys::{Key, Keymap},
        theme::Theme,
    },
};
use ratatui::{Terminal, backend::TestBackend, buffer::Buffer};
use unicode_width::UnicodeWidthStr;

use super::{
    picture,
    scene::{self, Story},
};

/// A folder with none of the user's own themes or keymaps.
const NO_CONFIG: &str = "/nonexistent";

pub struct Seat {
    pub ui: Ui,
    pub stories: Vec<Story>,
    pub jobs: Vec<Job>,
    pub size: (u16, u16),
    now: Time,
}

pub fn theme(name: &str) -> Theme {
    Theme::load(Path::new(NO_CONFIG), name).unwrap()
}

pub fn project(name: &str, stories: &[Story]) -> Project {
    let threads = stories.iter().map(|story| story.thread.summary()).collect();
    Project { root: format!("/src/{name}").into(), name: name.into(), threads, stalled: false }
}

impl Seat {
    pub fn new() -> Self {
        Self::with(scene::stories(), "default")
    }

    pub fn with(stories: Vec<Story>, keymap: &str) -> Self {
        let zone = Zone::named("America/Sao_Paulo").unwrap();
        let outfit = Outfit {
            theme: theme("terminal"),
            keymap: Keymap::load(Path::new(NO_CONFIG), keymap).unwrap(),
            themes: Theme::names(Path::new(NO_CONFIG)),
            commands: || {
                let verify = Command::new("verify").about("Check the ledger's chain");
                Command::new("ork")
                    .subcommand(Command::new("ledger").subcommand_required(true).subcommand(verify))
            },
            zone,
        };
        let overview = Overview {
            base: Some("main".into()),
            has_manifest: !stories.is_empty(),
            problem: None,
            default_mode: "classic".into(),
            zone,
        };
        let ui = Ui::new(outfit, project("shop-api", &stories), scene::now());
        let mut seat = Self { ui, stories, jobs: Vec::new(), size: (120, 32), now: scene::now() };
        seat.send(Message::Overview("/src/shop-api".into(), Box::new(overview)));
        seat
    }

    /// With the thread that has output, claims and a diff selected.
    pub fn on_running_thread() -> Self {
        let mut seat = Self::new();
        seat.keys("j j j");
        seat
    }

    pub fn resize(&mut self, columns: u16, rows: u16) -> &mut Self {
        self.size = (columns, rows);
        self
    }

    pub fn wait(&mut self, seconds: i64) -> &mut Self {
        self.now += TimeDelta::seconds(seconds);
        self
    }

    pub fn send(&mut self, message: Message) -> &mut Self {
        self.ui.update(message, self.now);
        for job in self.ui.take_jobs() {
            match job {
                Job::Look(sight) => {
                    let seen =
                        self.stories.iter().find(|story| Some(&story.thread.id) == sight.thread.as_ref());
                    let Some(Story { thread, entries }) = seen.cloned() else { continue };
                    let activities = if thread.name() == "csv-export" { scene::output() } else { Vec::new() };
                    self.send(Message::Output {
                        thread: thread.id.clone(),
                        fresh: true,
                        activities,
                        earlier: None,
                    });
                    let ledger = Message::Ledger(thread.id.clone(), entries);
                    self.send(Message::Thread(thread.into())).send(ledger);
                }
                Job::Diff(_, thread, kind) => {
                    self.send(Message::Diff(thread, kind, Ok(tui::diff(scene::PATCH, || true))));
                }
                Job::Offer(_) => {
                    let larger = ["work", "vision"].map(|name| workflows::named(name).unwrap());
                    self.send(Message::Offer(Offer {
                        history: vec!["the last\nrequest".into(), "an older one".into()],
                        workflows: [scene::workflows(), larger.into()].concat(),
                        default_mode: "classic".into(),
                        squads: vec![("strict".into(), "2 reviewers, threshold mid".into())],
                    }));
                }
                other => self.jobs.push(other),
            }
        }
        self
    }

    /// Tells the screen that the stories have changed.
    pub fn refresh(&mut self) -> &mut Self {
        self.send(Message::Project(project("shop-api", &self.stories)))
    }

    /// Each input meets a drawn screen, as in the real loop.
    pub fn input(&mut self, event: Event) -> &mut Self {
        self.buffer();
        self.send(Message::Input(event))
    }

    pub fn keys(&mut self, keys: &str) -> &mut Self {
        for key in keys.split_whitespace() {
            let Key { code, modifiers } = key.parse().unwrap();
            self.input(Event::Key(KeyEvent::new(code, modifiers)));
        }
        self
    }

    pub fn write(&mut self, text: &str) -> &mut Self {
        for c in text.chars() {
            self.send(Message::Input(Event::Key(crossterm::event::KeyCode::Char(c).into())));
        }
        self
    }

    pub fn mouse(&mut self, kind: MouseEventKind, on: &str) -> &mut Self {
        let screen = self.screen();
        let found =
            screen.lines().enumerate().find_map(|(row, line)| Some((row, line[..line.find(on)?].width())));
        let (row, column) = found.unwrap_or_else(|| panic!("no {on} in\n{screen}"));
        self.input(Event::Mouse(MouseEvent {
            kind,
            column: column as u16,
            row: row as u16,
            modifiers: KeyModifiers::NONE,
        }))
    }

    pub fn click(&mut self, on: &str) -> &mut Self {
        self.mouse(MouseEventKind::Down(MouseButton::Left), on)
    }

    pub fn take_jobs(&mut self) -> Vec<Job> {
        mem::take(&mut self.jobs)
    }

    #[track_caller]
    pub fn order(&mut self) -> Order {
        match &self.take_jobs()[..] {
            [Job::Order(_, order)] => order.clone(),
            jobs => panic!("not one order: {jobs:?}\n{}", self.screen()),
        }
    }

    pub fn buffer(&mut self) -> Buffer {
        let mut terminal = Terminal::new(TestBackend::new(self.size.0, self.size.1)).unwrap();
        terminal.draw(|frame| self.ui.draw(frame, self.now)).unwrap().buffer.clone()
    }

    pub fn screen(&mut self) -> String {
        let buffer = self.buffer();
        let row = |y| {
            picture::cells(&buffer, y)
                .map(|(_, cell)| cell.symbol())
                .collect::<String>()
                .trim_end()
                .to_owned()
        };
        (0..buffer.area.height).map(row).collect::<Vec<_>>().join("\n")
    }

    #[track_caller]
    pub fn shows(&mut self, text: &str) -> &mut Self {
        let screen = self.screen();
        assert!(screen.contains(text), "no {text:?} in\n{screen}");
        self
    }

    #[track_caller]
    pub fn hides(&mut self, text: &str) -> &mut Self {
        let screen = self.screen();
        assert!(!screen.contains(text), "{text:?} in\n{screen}");
        self
    }

    /// `ORK_PICTURES=folder` also draws the screen there in several themes, to be looked at.
    #[track_caller]
    pub fn snapshot(&mut self, name: &str) -> &mut Self {
        insta::with_settings!({prepend_module_to_snapshot => false, omit_expression => true}, {
            insta::assert_snapshot!(name, self.screen());
        });
        if let Some(folder) = env::var_os("ORK_PICTURES") {
            for theme_name in ["dark", "light", "terminal"] {
                let svg = picture::svg(&self.send(Message::Theme(Box::new(theme(theme_name)))).buffer());
                fs::write(Path::new(&folder).join(format!("{name}.{theme_name}.svg")), svg).unwrap();
            }
        }
        self
    }
}
