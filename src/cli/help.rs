//! The help that fits one screen, and `ork help`, which has it all. Both are made from the commands' definitions.

use std::fmt::Display;

use clap::{
    FromArgMatches,
    builder::{StyledStr, Styles},
};

use super::{Cli, Done, command};
use crate::model::{Fault, Result};

const WIDTH: usize = 80;
const LABEL_WIDTH: usize = 13;

/// What most people need, each with its description.
const LEADING: [&str; 5] = ["init", "run", "questions", "answer", "thread"];

/// The rest is only named. A command that is not listed here comes under `Other`.
const GROUPS: [(&str, &[&str]); 6] = [
    ("Deliver", &["verify", "ship", "merge", "master", "ci", "checkout"]),
    ("Steer", &["phase", "claims", "retry", "decision", "gate", "memory"]),
    ("Watch", &["pulse", "monitor", "maestro", "board", "stats", "sessions", "ledger"]),
    ("Plan", &["modes", "workflow", "squad", "docs", "roadmap"]),
    ("Connect", &["adapter", "mcp", "telegram", "network", "worker"]),
    ("Set up", &["demo", "doctor", "setup", "accounts", "worktree", "completions", "man", "help"]),
];

const FOOT: &str = "With no command, ork opens its terminal interface. Every command takes --json.\n\
    Every command described: ork help      One command's options: ork help run\n\
    To see it work with no account: ork demo";

#[derive(clap::Args)]
pub struct Help {
    /// A command's words, such as: thread log
    command: Vec<String>,
}

impl Help {
    pub fn run(self) -> Result<Done> {
        let mut ork = command();
        ork.build();
        let found = self.command.iter().try_fold(&mut ork, |outer, word| outer.find_subcommand_mut(word));
        let unknown = || {
            Fault::usage(format!("there is no command `{}`", self.command.join(" ")))
                .next("see them all: ork help")
        };
        Ok(done(found.ok_or_else(unknown)?.render_long_help()))
    }
}

pub fn done(help: impl Display) -> Done {
    let help = help.to_string();
    Done::new(serde_json::json!({"help": help}), help)
}

pub(super) fn parse() -> Result<Cli, clap::Error> {
    Cli::from_arg_matches_mut(&mut brief().try_get_matches()?)
}

/// The commands, with the short help in place of the full list.
pub fn brief() -> clap::Command {
    let ork = command();
    let bold = *Styles::default().get_literal();
    let row = |label: &str, text: String| {
        let lines = textwrap::wrap(&text, WIDTH - LABEL_WIDTH).join(&format!("\n{:LABEL_WIDTH$}", ""));
        format!("{bold}{:LABEL_WIDTH$}{bold:#}{lines}\n", format!("  {label}"))
    };
    let about = |command: &clap::Command| command.get_about().map(StyledStr::to_string).unwrap_or_default();
    let mut rest: Vec<_> = ork.get_subcommands().filter(|one| !one.is_hide_set()).collect();
    let mut take =
        |name: &&str| rest.iter().position(|one| one.get_name() == *name).map(|at| rest.remove(at));
    let leading: String =
        LEADING.iter().filter_map(&mut take).map(|one| row(one.get_name(), about(one))).collect();
    let groups = GROUPS.map(|(title, names)| (title, names.iter().filter_map(&mut take).collect::<Vec<_>>()));
    let groups = groups.into_iter().chain([("Other", rest)]).filter(|(_, members)| !members.is_empty());
    let named = |members: Vec<&clap::Command>| {
        members.iter().map(|one| one.get_name()).collect::<Vec<_>>().join("  ")
    };
    let groups: String = groups.map(|(title, members)| row(title, named(members))).collect();
    let help = format!("{}\n\nUsage: ork [COMMAND]\n\n{leading}\n{groups}\n{FOOT}", about(&ork));
    ork.override_help(help)
}
