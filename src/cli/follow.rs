//! Shows threads' progress while the pool drives them, and asks their questions in place.

use std::{
    collections::HashMap,
    io::IsTerminal,
    mem::{Discriminant, discriminant},
    sync::Arc,
};

use tokio::signal::unix::{SignalKind, signal};

use super::{
    Done, Shell,
    out::{self, Ink, symbol},
    questions, show,
};
use crate::{
    app::{App, Follow, Listed, Mark, Progress},
    model::{story::Tone, *},
    process::Stop,
};

const GUTTER: &str = "  │ ";

/// A stop that Ctrl-C triggers.
pub fn interrupt() -> Result<Stop> {
    let stop = Stop::new();
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_io().build().doing("watch for Ctrl-C")?;
    let mut interrupts =
        runtime.block_on(async { signal(SignalKind::interrupt()) }).doing("watch for Ctrl-C")?;
    let trigger = stop.clone();
    std::thread::spawn(move || {
        runtime.block_on(interrupts.recv());
        trigger.stop();
        runtime.block_on(interrupts.recv());
        std::process::exit(130);
    });
    Ok(stop)
}

/// The lines that show one piece of progress. They name their thread, unless it is `known`.
pub fn lines(progress: &Progress, known: Option<&ThreadId>) -> Vec<String> {
    let quoted = |words: &str| words.lines().map(|line| Ink::Dim.on(format!("{GUTTER}{line}"))).collect();
    let cut = |words: String| {
        let room = out::columns().unwrap_or(120).saturating_sub(GUTTER.chars().count() + 1);
        quoted(&text::clip(&words, room))
    };
    match progress {
        Progress::Event(thread, entry) => {
            let name = if known != Some(&thread.id) {
                Ink::Dim.on(format!("{}: ", thread.name()))
            } else {
                String::new()
            };
            let line = |(tone, words)| {
                format!(
                    "{} {name}{}",
                    symbol(tone),
                    if tone == Tone::Step { Ink::Bold.on(words) } else { words }
                )
            };
            story::tell(thread, &entry.event).into_iter().map(line).collect()
        }
        Progress::Output(
            Activity::Text { text } | Activity::Printed { text } | Activity::Notice { text },
        ) => quoted(text),
        Progress::Output(Activity::ToolCall { tool, summary, .. }) => {
            cut(format!("▸ {tool} {}", text::line(summary, 300)))
        }
        Progress::Output(Activity::ToolResult { ok: false, text, .. }) => {
            cut(format!("  ✗ {}", text::line(text, 300)))
        }
        Progress::Output(_) => Vec::new(),
    }
}

/// Waits, saying nothing, until the thread is at rest or has had enough.
pub fn quietly(app: &App, id: &ThreadId, enough: &dyn Fn(&Thread) -> bool) -> Result<Arc<Thread>> {
    Ok(app.wait_for(id, enough)?.remove(0))
}

/// A failure comes before a mere question.
pub fn worst_stop(threads: &[Arc<Thread>]) -> Option<Fault> {
    let counts = |thread: &&Arc<Thread>| {
        thread.spawner().is_none() || thread.drive != Drive::Dropped || threads.len() == 1
    };
    threads
        .iter()
        .filter(counts)
        .filter_map(|thread| thread.stop())
        .min_by_key(|fault| fault.reason == Reason::HumanPending)
}

pub fn paused(threads: &[Arc<Thread>]) -> Option<Fault> {
    threads.iter().find_map(|thread| show::paused(thread))
}

/// The model and the commit that were last named for each thread. Every phase reports them anew.
#[derive(Default)]
struct Said(HashMap<(ThreadId, Discriminant<Event>), String>);

impl Said {
    fn repeats(&mut self, thread: &ThreadId, event: &Event) -> bool {
        let words = match event {
            Event::SessionSeen(session @ Session { model: Some(_), .. }) => session.to_string(),
            Event::Committed { commit, .. } => commit.to_string(),
            _ => return false,
        };
        self.0.insert((thread.clone(), discriminant(event)), words.clone()) == Some(words)
    }
}

/// Follows threads until they end or need an owner who is not there. Ctrl-C pauses them.
pub fn drive(
    shell: &Shell,
    app: &App,
    ids: &[ThreadId],
    mut mark: Mark,
) -> Result<(Vec<Arc<Thread>>, Option<Fault>)> {
    let (out, stop) = (shell.out, interrupt()?);
    let output = ids.len() == 1 && !out.json && std::io::stderr().is_terminal();
    let mut said = Said::default();
    loop {
        let follow = Follow { threads: ids, mark, output, enough: &Thread::is_in_review, stop: &stop };
        let mut threads;
        (mark, threads) = app.follow(follow, &mut |progress| {
            let is_said_at_the_end = matches!(progress, Progress::Event(_, Entry { thread, event, .. })
                if ids.contains(thread)
                    && matches!(event, Event::Asked { .. } | Event::Refused(_) | Event::Landed { .. } | Event::Mastered { .. }));
            let is_repeat = matches!(progress, Progress::Event(_, entry) if said.repeats(&entry.thread, &entry.event));
            if !is_said_at_the_end && !is_repeat {
                lines(&progress, ids.first().filter(|_| ids.len() == 1)).iter().for_each(|line| out.note(line));
            }
        })?;
        if stop.is_stopped() {
            // The terminal has echoed ^C on the line.
            out.note("");
            for thread in threads.iter_mut().take(ids.len()).filter(|thread| !thread.is_finished()) {
                app.pause(&thread.id)?;
                *thread = quietly(app, &thread.id, &|_| false)?;
            }
            let paused = paused(&threads);
            return Ok((threads, paused));
        }
        let question =
            threads.iter().flat_map(|thread| thread.unanswered()).find(|question| question.is_blocking());
        match question.filter(|_| out.is_interactive()) {
            Some(question) if ask(shell, app, question, &stop)? => {}
            _ => {
                question
                    .filter(|_| !out.is_interactive())
                    .iter()
                    .for_each(|question| out.note(&questions::card(None, question, true)));
                let worst = worst_stop(&threads);
                return Ok((threads, worst));
            }
        }
    }
}

/// Drives one thread, or only reports that it is under way.
pub fn conduct(shell: &Shell, app: &App, id: &ThreadId, mark: Mark, detach: bool) -> Result<Done> {
    if detach {
        let thread = quietly(app, id, &|thread| {
            thread.workspace.is_some() || thread.hold.is_some() || thread.is_delivered()
        })?;
        let failed = thread.stop().filter(|_| thread.workspace.is_none());
        return Ok(show::outcome(&thread)
            .hint(format!("follow it: ork thread log -f {}", thread.name()))
            .stopped(failed));
    }
    let (threads, stop) = drive(shell, app, std::slice::from_ref(id), mark)?;
    let thread = &threads[0];
    let was_meant_to_stop =
        app.entries(id, mark)?.iter().any(|entry| matches!(entry.event, Event::Driven(Until::Step(_))));
    let mut done =
        show::outcome(thread).stopped(stop.or_else(|| paused(&threads).filter(|_| !was_meant_to_stop)));
    // On a terminal, the reason for stopping follows at once and says as much.
    if done.stop.is_some()
        && std::io::stdout().is_terminal()
        && done.text.lines().count() == 1
        && !thread.is_delivered()
    {
        done.text.clear();
    }
    Ok(done)
}

/// Asks on the terminal. False if the owner leaves the question for later.
fn ask(shell: &Shell, app: &App, question: &Question, stop: &Stop) -> Result<bool> {
    let out = shell.out;
    let later =
        format!("\n{} still waits for your answer: ork questions {}", question.thread_name, question.code);
    let _leave = stop.on_stop(move || {
        out.note(&later);
        std::process::exit(Reason::HumanPending.exit_code().into())
    });
    out.note(&questions::card(None, question, true));
    questions::diff_hint(question).iter().for_each(|hint| out.note(&Ink::Dim.on(hint)));
    let listed = [Listed { project: app.root().to_owned(), question: question.clone() }];
    loop {
        out.prompt(&format!("{} ", Ink::Accent.on("A letter, a letter and a note, or Enter for later:")));
        let mut typed = String::new();
        std::io::stdin().read_line(&mut typed).doing("read your answer")?;
        let typed = typed.trim();
        let words = match typed.strip_circumfix('"', '"') {
            _ if typed.is_empty() => return Ok(false),
            Some(own) => vec![question.code.to_string(), own.to_owned()],
            // As separate words, the last of "a disaster" would pass for a quoted note.
            None => vec![format!("{} {typed}", question.code)],
        };
        match App::read_answers(&words, &[], &listed)
            .and_then(|answers| app.answer(&answers, Channel::Terminal))
        {
            Ok(_) => return Ok(true),
            Err(fault) if !app.thread(&question.thread)?.unanswered().any(|open| open == question) => {
                out.note(&fault.message);
                return Ok(true);
            }
            Err(fault) => {
                let how = Ink::Dim.on("answer as in: b, or a: your note, or \"your own words\"");
                out.note(&format!("{} {}\n  {how}", symbol(Tone::Bad), fault.message));
            }
        }
    }
}
