//! `ork demo`: the real engine on a throw-away repository.

use std::io::IsTerminal;

use serde_json::json;

use super::{Done, Shell, follow, out::Ink};
use crate::{
    app::{self, Answer, App, Follow, Progress},
    model::*,
    process::Stop,
};

#[derive(clap::Args)]
pub struct Demo {
    /// Print the story, even on a terminal
    #[arg(long)]
    story: bool,
}

impl Demo {
    pub fn run(self, shell: &Shell) -> Result<Done> {
        let in_tui = !self.story && shell.out.is_interactive() && std::io::stdout().is_terminal();
        let demo = app::demo::Demo::set_up(&shell.env, &shell.exe, if in_tui { 0.8 } else { 0.0 })?;
        if !demo.confined {
            shell.out.note("This system has no sandbox, so the demo's own script runs without one.");
        }
        let id = demo.start()?.id;
        let done = match in_tui {
            true => super::screen::open(demo.app.clone()),
            false => story(shell, &demo.app, &id),
        };
        demo.end()?;
        Ok(done?.hint("\nThe demo's repository is gone. In one of your own: ork init, and then ork"))
    }
}

/// Tells the thread's story, and answers its question as the recommendation has it.
fn story(shell: &Shell, app: &App, id: &ThreadId) -> Result<Done> {
    let say = |line: &str| {
        if !shell.out.json {
            shell.out.result(line);
        }
    };
    say(&Ink::Bold.on("A scripted agent is asked to end a greeting in an exclamation mark. ork believes none of its reports.\n"));
    let mut mark = 0;
    let thread = loop {
        let follow = Follow {
            threads: std::slice::from_ref(id),
            mark,
            output: false,
            enough: &|_| false,
            stop: &Stop::new(),
        };
        let mut threads;
        (mark, threads) = app.follow(follow, &mut |progress: Progress| {
            follow::lines(&progress, Some(id)).iter().for_each(|line| say(line))
        })?;
        let Some(to) = App::questions(std::slice::from_ref(app))?
            .into_iter()
            .find(|listed| listed.question.ask.topic == Topic::Doubt)
        else {
            break threads.remove(0);
        };
        let option = to.question.ask.recommended;
        let label = to.question.ask.option(option).map_or_default(|choice| choice.label.as_str());
        say(&Ink::Dim.on(format!("  (the demo answers for you: {option}, {label})")));
        app.answer(&[Answer { to, option: Some(option), text: None }], Channel::Terminal)?;
    };
    let json = json!({"thread": thread.summary(), "events": app.entries(id, 0)?});
    let ending = if thread.landed.is_some() {
        "\nThe false claim was rejected, the fixed one was proven, and only then did the change ship."
    } else {
        ""
    };
    Ok(Done::new(json, ending).stopped(thread.stop()))
}
