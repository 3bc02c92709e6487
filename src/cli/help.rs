//! The help that fits one screen, and `ork help`, which has it all. Both are made from the commands' definitions.

use std::{ffi::OsString, fmt::Display};

use clap::{
    FromArgMatches,
    builder::{StyledStr, Styles},
    error::{ContextKind, ContextValue, ErrorKind},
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

/// A command that only groups others shows the examples of the first two.
pub fn with_examples(group: clap::Command) -> clap::Command {
    if group.get_after_help().is_some() || !group.has_subcommands() {
        return group;
    }
    let first = group.get_subcommands().filter_map(|one| examples(one).into_iter().next());
    let lines = first.take(2).collect::<Vec<_>>().join("\n          ");
    group.after_help(format!("Examples: {lines}"))
}

fn examples(command: &clap::Command) -> Vec<String> {
    let help = command.get_after_help().map_or_default(StyledStr::to_string);
    let lines =
        help.split_once(':').filter(|(label, _)| label.starts_with("Example")).map_or("", |(_, lines)| lines);
    lines.lines().map(str::trim).take_while(|line| !line.is_empty()).map(str::to_owned).collect()
}

pub(super) fn parse() -> Result<Cli, clap::Error> {
    let matches = brief().try_get_matches();
    Cli::from_arg_matches_mut(&mut matches.map_err(|error| with_tip(error, std::env::args_os()))?)
}

/// Adds a tip for a request that lacks its command or its quotes, and for a command that lacks its group.
fn with_tip(mut error: clap::Error, args: impl IntoIterator<Item = OsString>) -> clap::Error {
    let word = |kind| error.get(kind).map(ToString::to_string);
    let first = args.into_iter().skip(1).find(|arg| arg != "--json").unwrap_or_default();
    let tip = match (word(ContextKind::InvalidSubcommand), word(ContextKind::InvalidArg)) {
        (Some(word), _) if first == *word && word.contains(' ') => {
            Some("to start a thread: ork run \"what you want\"".to_owned())
        }
        (Some(word), _) if first == *word => {
            let ork = command();
            let group = ork.get_subcommands().find(|group| group.find_subcommand(&word).is_some());
            group.map(|group| format!("did you mean: ork {} {word}", group.get_name()))
        }
        (_, Some(word)) if error.kind() == ErrorKind::UnknownArgument && !word.starts_with('-') => {
            Some("text of several words needs quotes around it".to_owned())
        }
        _ => None,
    };
    if let Some(tip) = tip {
        error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
    }
    error
}

/// The commands, with the short help in place of the full list.
pub fn brief() -> clap::Command {
    let ork = command();
    let bold = *Styles::default().get_literal();
    let row = |label: &str, text: String| {
        let lines = textwrap::wrap(&text, WIDTH - LABEL_WIDTH).join(&format!("\n{:LABEL_WIDTH$}", ""));
        format!("{bold}{:LABEL_WIDTH$}{bold:#}{lines}\n", format!("  {label}"))
    };
    let about = |command: &clap::Command| command.get_about().map_or_default(StyledStr::to_string);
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

#[cfg(test)]
mod tests {
    use super::*;

    /// What is wrong with the examples of a command, and of those under it.
    fn flaws(words: &str, own: &clap::Command) -> Vec<String> {
        let flaw = |example: &String| {
            let Some(start) = example.find(words) else { return Some(format!("{example}: not of {words}")) };
            let call =
                example[start..].split([')', '>', '<', '&', '|']).next().and_then(shlex::split).unwrap();
            command().try_get_matches_from(call).err().map(|error| format!("{example}: {error}"))
        };
        let mut found: Vec<_> = examples(own).iter().filter_map(flaw).collect();
        found.extend(examples(own).is_empty().then(|| format!("{words} has no example")));
        let below = own.get_subcommands().filter(|one| !one.is_hide_set());
        found.extend(below.flat_map(|one| flaws(&format!("{words} {}", one.get_name()), one)));
        found
    }

    #[test]
    fn a_common_slip_gets_a_tip() {
        let told = |args: &[&str]| {
            let error = command().try_get_matches_from(args).unwrap_err();
            with_tip(error, args.iter().map(OsString::from)).to_string()
        };
        assert!(told(&["ork", "list"]).contains("ork thread list"));
        assert!(told(&["ork", "add a flag"]).contains("ork run"));
        assert!(told(&["ork", "run", "add", "a", "flag"]).contains("needs quotes"));
        assert!(!told(&["ork", "claims", "log"]).contains("ork thread log"));
    }

    #[test]
    fn every_command_has_an_example_that_it_accepts() {
        assert_eq!(flaws("ork", &command().after_help("Example: ork")), [""; 0]);
    }
}
