//! The screen's reads and orders, as the commands of `app` that the CLI also gives.

use std::path::Path;

use crate::{
    app::{Answer, App, Listed, MergeOrder, NewThread, Opened, ShipOrder},
    model::{Channel, Result, Squad, State, Summary, ThreadId, Time, VerifyScope},
    store::Scope,
    tui::{Message, Offer, Options, Order, Outfit, Project, Reply, Verb, keys::Keymap, theme::Theme},
};

const HISTORY_LIMIT: usize = 50;
/// How many finished threads are searched for those requests.
const HISTORY_DEPTH: u32 = 500;

pub fn outfit(app: &App, commands: fn() -> clap::Command) -> Result<Outfit> {
    let (settings, config) = (app.settings(), &app.dirs().config);
    Ok(Outfit {
        theme: theme(app, &settings.theme)?,
        keymap: Keymap::load(config, &settings.keymap)?,
        themes: Theme::names(config),
        commands,
        zone: settings.owner.zone(),
    })
}

pub fn theme(app: &App, name: &str) -> Result<Theme> {
    let theme = Theme::load(&app.dirs().config, name)?;
    Ok(if app.env().get("NO_COLOR").is_some_and(|set| !set.is_empty()) {
        theme.without_color()
    } else {
        theme
    })
}

pub fn at(app: &App, root: &Path) -> Result<App> {
    if app.root() == root { Ok(app.clone()) } else { app.sibling(root) }
}

/// With the threads of a scope, and whether any thread is moving.
pub fn project(app: &App, scope: Scope) -> Result<(Project, bool)> {
    let (root, threads, live) = (app.root().to_owned(), app.threads(scope)?, app.threads(Scope::Live)?);
    let name = root.file_name().unwrap_or(root.as_os_str()).to_string_lossy().into_owned();
    let stalled = app.is_stalled(&live);
    let is_moving =
        !stalled && live.iter().any(|thread| matches!(thread.state, State::Running | State::Queued));
    Ok((Project { root, name, stalled, threads }, is_moving))
}

pub fn offer(app: &App) -> Result<Offer> {
    let recent = Scope::Recent { since: Time::UNIX_EPOCH, limit: HISTORY_DEPTH };
    // A task's request was written by an agent.
    let typed = app.threads(recent)?.into_iter().rev().filter(|thread| thread.parent.is_none());
    let request = |summary: Summary| Ok(app.thread(&summary.id)?.charter.request.clone());
    let outline = |squad: Result<Squad>| squad.map_or_else(|fault| fault.message, |squad| squad.outline());
    Ok(Offer {
        history: typed.take(HISTORY_LIMIT).map(request).collect::<Result<_>>()?,
        workflows: app.workflows()?,
        default_mode: app.overview().default_mode,
        squads: app.squads()?.into_iter().map(|squad| (squad.name.clone(), outline(squad.read()))).collect(),
    })
}

/// Gives what the screen should hear of it.
pub fn carry_out(app: &App, order: &Order) -> Result<Vec<Message>> {
    let mut news = Vec::new();
    match order {
        Order::Start { request, item, options: Options { attachments, workflow, squad, shared } } => {
            let expanded = |path: &Path| {
                path.strip_prefix("~").map_or(path.to_owned(), |rest| app.dirs().home.join(rest))
            };
            let like = NewThread {
                attachments: attachments.iter().map(|path| expanded(path)).collect(),
                mode: workflow.clone(),
                squad: squad.clone(),
                shared: *shared,
                roadmap: item.clone(),
                run: true,
                ..NewThread::default()
            };
            for new in app.requests(Some(request.clone()).filter(|request| !request.is_empty()), like)? {
                news.push(started(app.start(new)?));
            }
        }
        Order::Merge => news.push(started(app.merge(MergeOrder::default())?)),
        Order::Say(threads, text) => {
            let say = |thread: &ThreadId| {
                let hearer = app.say(thread, text)?;
                news.extend((hearer != *thread).then(|| Message::Started(hearer, Vec::new())));
                Ok(())
            };
            let outcomes = each(threads, say, |threads| Order::Say(threads, text.clone()));
            return Ok(outcomes.into_iter().chain(news).collect());
        }
        Order::Each(verb, threads) => {
            return Ok(each(
                threads,
                |thread| apply(app, *verb, thread),
                |threads| Order::Each(*verb, threads),
            ));
        }
        Order::Answer(replies) => {
            let answer = |Reply { root, question, option, text }| Answer {
                to: Listed { project: root, question },
                option,
                text,
            };
            app.answer(&replies.iter().cloned().map(answer).collect::<Vec<_>>(), Channel::Terminal)?;
        }
        Order::Ship(seen) => {
            let threads = seen.iter().map(|(id, _)| id.clone()).collect();
            let seen = seen.iter().cloned().collect();
            app.ship(&ShipOrder { threads, seen, authorize: true, ..ShipOrder::default() })?;
        }
        Order::Revise(thread, _, report) => app.revise(thread, report).map(drop)?,
        Order::Wake(threads) => app.wake(threads)?,
        Order::Init => app.init().map(drop)?,
    }
    news.insert(0, Message::Done(order.clone(), Ok(())));
    Ok(news)
}

fn started(opened: Opened) -> Message {
    Message::Started(opened.id, opened.notes)
}

/// One thread's refusal does not stop the others, and each outcome names only its own threads.
fn each(
    threads: &[ThreadId],
    mut act: impl FnMut(&ThreadId) -> Result<()>,
    order: impl Fn(Vec<ThreadId>) -> Order,
) -> Vec<Message> {
    let (mut done, mut refusals) = (Vec::new(), Vec::new());
    for thread in threads {
        match act(thread) {
            Ok(()) => done.push(thread.clone()),
            Err(fault) => refusals.push(Message::Done(order(vec![thread.clone()]), Err(fault))),
        }
    }
    (!done.is_empty()).then(|| Message::Done(order(done), Ok(()))).into_iter().chain(refusals).collect()
}

fn apply(app: &App, verb: Verb, thread: &ThreadId) -> Result<()> {
    let marked = match verb {
        Verb::Pause => app.pause(thread),
        Verb::Resume | Verb::Retry => app.resume(thread),
        Verb::Verify => app.request_verification(thread, VerifyScope::Thread),
        Verb::Drop => app.drop_thread(thread),
        Verb::Restore => app.restore(thread),
        Verb::Archive | Verb::Unarchive => return app.archive(thread, verb == Verb::Archive),
    };
    marked.map(drop)
}
