//! Makes any program an agent: the prompt is its input, and its last line is the report.

use std::{fs, path::Path};

use super::{
    Ending, Event, Probe, Runtime, TakeOver, Turn, activity, billing,
    child::{Child, Input},
    lines::Format,
    shown,
};
use crate::{
    model::{Activity, Doing, Fault, Reason, Report, Result, RuntimeChoice, RuntimeName, Session},
    process::{self, End, Env, Launch},
};

/// How much of the live output one run may fill. Each line counts as at least `LINE_WEIGHT`.
const LIVE_LIMIT: usize = 4 << 20;
const LINE_WEIGHT: usize = 200;
const FIX_THE_COMMAND: &str = "check `runtime.command` in orkastery.yaml";

pub struct Command;

impl Runtime for Command {
    fn probe(&self, choice: &RuntimeChoice, env: &Env, paid_allowed: bool) -> Result<Probe> {
        let script = script_of(choice)?;
        if let Some(program) = missing_program(script, env) {
            let message = format!("the agent's command `{program}` is not installed, or not executable");
            return Err(Fault::new(Reason::RuntimeUnavailable, message).next(FIX_THE_COMMAND));
        }
        let left_out = billing::withheld(env, paid_allowed).into_iter().collect();
        Ok(Probe { program: script.to_owned(), left_out, ..Probe::default() })
    }

    fn run(&self, mut turn: Turn<'_>, on_event: &mut dyn FnMut(Event)) -> Result<Ending> {
        // Beside the log, which is hidden from the agent. Once the keeper has opened it, it can go.
        let (prompt, file) = (turn.full_prompt()?, turn.stream_log.with_extension("input"));
        let folder = file.parent().unwrap_or(&file);
        fs::create_dir_all(folder).and_then(|()| fs::write(&file, prompt)).doing("save the prompt")?;
        let launch = Launch::shell(turn.keeper, script_of(turn.choice)?)
            .input(&file)
            .cwd(turn.workspace)
            .env(&turn.agent_env(turn.env))
            .confine(turn.agent_sandbox()?.as_ref());
        let started = Child::start(&launch, Format::Text, &turn);
        let _ = fs::remove_file(&file);
        let mut child = started?;
        on_event(Event::Session(Session {
            runtime: RuntimeName::Command,
            id: None,
            model: None,
            effort: None,
            account: None,
        }));

        let mut output = Output { on_event, room: LIVE_LIMIT, possible_report: None };
        let end = loop {
            match child.next()? {
                Input::Stdout(line) => {
                    child.log(&line)?;
                    output.stdout(&line);
                }
                Input::Stderr(line) => {
                    child.log(&line)?;
                    output.print(&line);
                }
                Input::Steered => {}
                Input::Stopped => return Ok(Ending::Stopped),
                Input::Ended(end) => break end,
            }
        };
        if !end.success() {
            return Err(failure(&child, end, &turn));
        }
        let Some(line) = output.possible_report else {
            return Err(turn.toolbox.missing_report().next("end the command's output with one line of JSON"));
        };
        let invalid = |cause: String| {
            let message = format!("the agent's last line is not a report: {cause}");
            Fault::new(Reason::ReportInvalid, message).detail(shown(&line))
        };
        if line.len() > Report::BYTE_LIMIT {
            return Err(invalid("it is over 256 KiB".into()));
        }
        let _ = turn.toolbox.submit(serde_json::from_str(&line).map_err(|error| invalid(error.to_string()))?);
        let report = turn.toolbox.take_report();
        report.map(Ending::Report).ok_or_else(|| turn.toolbox.missing_report().detail(shown(&line)))
    }

    fn take_over(&self, _: &str, _: &Path, _: &Env, _: bool) -> Result<TakeOver> {
        Err(Fault::new(Reason::ThreadState, "the `command` runtime has no session to take over"))
    }
}

/// The command of the `command` or the `acp` runtime.
pub(super) fn script_of(choice: &RuntimeChoice) -> Result<&str> {
    choice.command.as_deref().filter(|script| !script.trim().is_empty()).ok_or_else(|| {
        let name = choice.runtime();
        let example = if name == RuntimeName::Acp { "opencode acp" } else { "./my-agent" };
        Fault::config(format!("the `{name}` runtime has no command"))
            .next(format!("add `runtime: {{name: {name}, command: {example}}}` to orkastery.yaml"))
    })
}

/// The script's first word, if that plainly names a program which is not there.
/// A relative path can only be judged in a workspace.
fn missing_program<'a>(script: &'a str, env: &Env) -> Option<&'a str> {
    let word = script.split_whitespace().next()?;
    let is_plain = word.chars().all(|c| c.is_alphanumeric() || "/._-".contains(c));
    if !is_plain || (word.contains('/') && !word.starts_with('/')) || env.which(word).is_some() {
        return None;
    }
    let is_shell_word = || {
        let lookup = process::command("/bin/sh", env).args(["-c", "command -v -- \"$0\"", word]).output();
        lookup.is_ok_and(|found| found.status.success())
    };
    (word.starts_with('/') || !is_shell_word()).then_some(word)
}

fn failure(child: &Child, end: End, turn: &Turn) -> Fault {
    // The shell's codes for a program that it cannot run or cannot find.
    let never_ran = matches!(end, End::Exit(126 | 127));
    let remedy = never_ran.then(|| format!("{FIX_THE_COMMAND}; a relative path must be committed"));
    let fault = child.confined_death(turn, "the agent's command", end, remedy.as_deref());
    Fault { next: fault.next.or_else(|| turn.withheld()), ..fault }
}

/// Shows what the command prints, but holds back a line that may turn out to be the report.
struct Output<'a> {
    on_event: &'a mut dyn FnMut(Event),
    room: usize,
    possible_report: Option<String>,
}

impl Output<'_> {
    fn stdout(&mut self, line: &str) {
        let content = line.trim_start_matches('\u{feff}').trim();
        if content.is_empty() && self.possible_report.is_some() {
            return;
        }
        if let Some(held) = self.possible_report.take() {
            self.print(&held);
        }
        if content.starts_with('{') {
            self.possible_report = Some(content.to_owned());
        } else {
            self.print(line);
        }
    }

    fn print(&mut self, line: &str) {
        if self.room == 0 {
            return;
        }
        let text = shown(line);
        self.room = self.room.saturating_sub(text.len().max(LINE_WEIGHT));
        (self.on_event)(Event::Activity(Activity::Printed { text }));
        if self.room == 0 {
            let notice = activity::notice("The agent prints too much to show; its stream log has more.");
            (self.on_event)(Event::Activity(notice));
        }
    }
}
