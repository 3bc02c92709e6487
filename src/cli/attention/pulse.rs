//! `ork pulse` and `ork monitor`.

use std::{io::IsTerminal, sync::mpsc};

use chrono::Utc;
use serde_json::json;

use crate::{
    app::attention::{Line, Lookout, Pulse, User},
    cli::{
        Done, Shell,
        out::{Ink, symbol, table},
    },
    model::{Result, story::Tone},
};

const CLEAR_SCREEN: &str = "\x1b[H\x1b[J";

#[derive(clap::Args)]
pub struct Cover {
    /// Cover every project of yours
    #[arg(long, short)]
    all: bool,
}

impl Cover {
    pub fn pulse(self, shell: &Shell, user: &User) -> Result<Done> {
        let projects = shell.projects(self.all)?;
        let pulse = Pulse::take(&projects, self.all, user.zone(&projects)?, Utc::now())?;
        Ok(Done::new(json!(pulse), draw(&pulse)))
    }

    pub fn monitor(self, shell: &Shell, user: &User) -> Result<Done> {
        let here = shell.projects(self.all)?;
        let zone = user.zone(&here)?;
        let (wake, woken) = mpsc::channel();
        let rang = move || wake.send(()).unwrap_or_default();
        let mut lookout = self.all.then(|| Lookout::new(user, rang.clone())).transpose()?;
        let _watcher = (!self.all).then(|| here[0].bell().watch(&[], rang.clone())).transpose()?;
        let mut shown: Option<Pulse> = None;
        loop {
            let projects = lookout.as_mut().map_or(Ok(&here[..]), Lookout::projects)?;
            let pulse = Pulse::take(projects, self.all, zone, Utc::now())?;
            if shown.as_ref().is_none_or(|shown| pulse.differs_from(shown)) {
                print(shell, &pulse);
            }
            let wait = pulse.expiry().map(|time| (time - Utc::now()).to_std().unwrap_or_default());
            let _ = woken.recv_timeout(wait.unwrap_or(std::time::Duration::MAX));
            woken.try_iter().for_each(drop);
            shown = Some(pulse);
        }
    }
}

fn print(shell: &Shell, pulse: &Pulse) {
    if shell.out.json {
        let mut line = json!(pulse);
        line["ok"] = json!(true);
        return shell.out.value(&line);
    }
    if std::io::stdout().is_terminal() {
        shell.out.verbatim(CLEAR_SCREEN);
    }
    shell.out.result(&(draw(pulse) + "\n"));
}

fn draw(pulse: &Pulse) -> String {
    let row = |Line { tone, label, text }| {
        let is_code = label.starts_with(char::is_uppercase);
        vec![format!("{} {}", symbol(tone), if is_code { Ink::Warn } else { Ink::Dim }.on(label)), text]
    };
    let next = pulse.next.as_ref().map(|command| Line {
        tone: Tone::Plain,
        label: "next".to_owned(),
        text: Ink::Bold.on(command),
    });
    let rows: Vec<_> = pulse.lines().into_iter().chain(next).map(row).collect();
    let head = format!("{}  {}", Ink::Bold.on(pulse.headline()), Ink::Dim.on(pulse.stamp()));
    format!("{head}\n{}", table(&rows)).trim_end().to_owned()
}
