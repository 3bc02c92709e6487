//! `ork maestro`.

use chrono::Utc;
use serde_json::json;

use crate::{
    app::{
        Listed,
        attention::Seen,
        hosts::{Maestro, Owned, Source, Step, Unread},
    },
    cli::{
        Done, Shell,
        out::{Ink, indent, symbol, table},
        show,
    },
    model::{story::Tone, *},
};

/// How many rows a section has. The rest are counted, so that the overview stays small in a model's context.
const ROWS: usize = 12;

#[derive(clap::Args)]
pub struct Args {
    /// Cover every project of yours, as it does outside a repository
    #[arg(long, short)]
    all: bool,
}

impl Args {
    pub fn run(self, shell: &Shell) -> Result<Done> {
        let maestro = Maestro::take(&shell.cwd, &shell.env, &shell.exe, self.all, Utc::now())?;
        let mut json = json!(maestro);
        json["questions"] = json["pulse"].as_object_mut().and_then(|pulse| pulse.remove("questions")).into();
        Ok(Done::new(json, draw(&maestro)))
    }
}

fn draw(Maestro { threads, sessions, pulse, actions, sources, unread }: &Maestro) -> String {
    let question = |Listed { project, question }: &Listed| {
        let warning = if question.ask.irreversible { " (irreversible)" } else { "" };
        let name = pulse.name(project, &question.thread_name);
        vec![Ink::Warn.on(&question.code), Ink::Bold.on(name), text::line(&question.ask.text, 200) + warning]
    };
    let thread = |Owned { project, it }: &Owned<Summary>| {
        let name = Ink::Bold.on(pulse.name(project, &it.name));
        vec![name, show::state(it.state), it.phase.to_string(), it.mode.clone(), text::line(&it.title, 60)]
    };
    let session = |Seen { sighting, thread }: &Seen| {
        let place =
            thread.as_ref().map_or_else(|| sighting.folder.clone(), |name| format!("ork thread {name}"));
        vec![
            sighting.program.to_string(),
            sighting.state.to_string(),
            place,
            text::line(&sighting.evidence, 60),
        ]
    };
    let action = |Step { command, why, owner_only }: &Step| {
        vec![
            Ink::Bold.on(command),
            format!("{why}{}", if *owner_only { "; only the owner can give it" } else { "" }),
        ]
    };
    let source = |Source { kind, place, found }: &Source| {
        vec![kind.to_string(), place.display().to_string(), Ink::Dim.on(found)]
    };
    let gap = |Unread { kind, place, fault }: &Unread| {
        let next = fault.next.as_ref().map_or_default(|next| format!("; {next}"));
        let cause = text::line(&format!("{} [{}]{next}", fault.message, fault.reason), 400);
        vec![format!("{} {kind}", symbol(Tone::Bad)), place.display().to_string(), cause]
    };
    let news = pulse.news().into_iter().map(|line| vec![line.label, line.text]).collect();
    let headline = match unread.len() {
        0 => pulse.headline(),
        gaps => format!("{}, but {} could not be read", pulse.headline(), text::count(gaps, "source")),
    };
    let sections = [
        section("Not read", unread.iter().map(gap).collect()),
        section("Questions", pulse.questions.iter().map(question).collect()),
        section("Threads", threads.iter().map(thread).collect()),
        section("Also", news),
        section("Sessions", sessions.iter().map(session).collect()),
        section("Next", actions.iter().map(action).collect()),
        section("Sources", sources.iter().map(source).collect()),
    ];
    format!("{}  {}{}", Ink::Bold.on(headline), Ink::Dim.on(pulse.stamp()), sections.concat())
}

fn section(title: &str, rows: Vec<Vec<String>>) -> String {
    let more = if rows.len() > ROWS { format!("\nand {} more", rows.len() - ROWS) } else { String::new() };
    match rows.len().min(ROWS) {
        0 => String::new(),
        shown => format!("\n\n{}\n{}", Ink::Bold.on(title), indent(&(table(&rows[..shown]) + &more), 2)),
    }
}
