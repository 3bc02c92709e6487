//! An agent's process, as one queue of inputs that a watchdog guards.
//!
//! The queue is short and its lines are bounded, so a flood slows the agent and never grows ork.

use std::{
    collections::VecDeque,
    fs::{self, File},
    io::{BufReader, Read, Write},
    sync::mpsc::{self, Receiver, Sender, SyncSender},
    thread,
    time::{Duration, Instant},
};

use chrono::TimeDelta;

use super::{
    Turn,
    lines::{Format, read_line},
};
use crate::{
    model::{Doing, Fault, Reason, Result, text},
    process::{End, Kept, Launch, OnStop, Stop},
};

const QUEUE_LENGTH: usize = 16;
const LOG_LIMIT: usize = 64 << 20;
const STDERR_LINES: usize = 20;
/// An agent that prints this much is in a loop, which the watchdog alone would never end.
const FLOOD_BYTES: usize = 1 << 30;
const FLOOD_LINES: usize = 2_000_000;

pub enum Input {
    Stdout(String),
    Stderr(String),
    /// The owner has something to say.
    Steered,
    Stopped,
    /// The process has ended, and all its output was read.
    Ended(End),
}

enum Arrival {
    Line { input: Input, bytes: usize },
    Closed,
    Wake,
}

/// Dropping it closes the process's input, and then ends it with all its descendants.
pub struct Child {
    // Fields drop in this order, and the process can only end by itself once the first two are gone.
    stdin: Sender<String>,
    arrivals: Receiver<Arrival>,
    kept: Kept,
    arrive: SyncSender<Arrival>,
    open_streams: u8,
    stop: Stop,
    _on_stop: OnStop,
    silence: Duration,
    last_heard: Instant,
    heard_bytes: usize,
    heard_lines: usize,
    stderr_tail: VecDeque<String>,
    log: File,
    log_room: usize,
}

impl Child {
    pub fn start(launch: &Launch, format: Format, turn: &Turn) -> Result<Self> {
        let opening = format!("open {}", turn.stream_log.display());
        fs::create_dir_all(turn.stream_log.parent().unwrap_or(turn.stream_log)).doing(&opening)?;
        let log = File::options().create(true).append(true).open(turn.stream_log).doing(&opening)?;
        let mut kept = launch.spawn(turn.stop)?;
        let (arrive, arrivals) = mpsc::sync_channel(QUEUE_LENGTH);
        let (stdin, to_write) = mpsc::channel::<String>();
        let piped = "a spawned command has three pipes";
        forward(kept.stdout.take().expect(piped), format, Input::Stdout, arrive.clone());
        forward(kept.stderr.take().expect(piped), Format::Text, Input::Stderr, arrive.clone());
        let mut pipe = kept.stdin.take().expect(piped);
        // An agent that does not read its input must block neither its output nor the watchdog.
        thread::spawn(move || to_write.iter().try_for_each(|text| pipe.write_all(text.as_bytes())));
        // A full queue wakes the reader anyway.
        let nudge = arrive.clone();
        let wake = move || drop(nudge.try_send(Arrival::Wake));
        turn.steering.on_message(wake.clone());
        Ok(Self {
            stdin,
            arrivals,
            kept,
            arrive,
            open_streams: 2,
            stop: turn.stop.clone(),
            _on_stop: turn.stop.on_stop(wake),
            silence: turn.silence,
            last_heard: Instant::now(),
            heard_bytes: 0,
            heard_lines: 0,
            stderr_tail: VecDeque::new(),
            log,
            log_room: LOG_LIMIT,
        })
    }

    /// A process that no longer reads shows that by ending, so a failed write needs no error of its own.
    pub fn write(&self, text: String) {
        let _ = self.stdin.send(text);
    }

    /// Makes `next` return [`Input::Steered`], for input that comes by another way. It may block.
    pub fn waker(&self) -> impl Fn() + Send + use<> {
        let arrive = self.arrive.clone();
        move || drop(arrive.send(Arrival::Wake))
    }

    pub fn next(&mut self) -> Result<Input> {
        loop {
            if self.stop.is_stopped() {
                return Ok(Input::Stopped);
            }
            let patience = self.silence.saturating_sub(self.last_heard.elapsed());
            if self.open_streams == 0 {
                let end = self.kept.wait_for(patience).ok_or_else(|| self.silent())?;
                return Ok(if self.stop.is_stopped() { Input::Stopped } else { Input::Ended(end) });
            }
            match self.arrivals.recv_timeout(patience).map_err(|_| self.silent())? {
                Arrival::Line { input, bytes } => return self.heard(input, bytes),
                Arrival::Closed => self.open_streams -= 1,
                Arrival::Wake if self.stop.is_stopped() => {}
                Arrival::Wake => return Ok(Input::Steered),
            }
        }
    }

    /// Appends a line to the stream log, until that is full.
    pub fn log(&mut self, line: &str) -> Result<()> {
        if self.log_room == 0 {
            return Ok(());
        }
        self.log_room = self.log_room.saturating_sub(line.len() + 1);
        let note = if self.log_room == 0 { "ork: the log is full, and the rest is left out\n" } else { "" };
        self.log.write_all(format!("{line}\n{note}").as_bytes()).doing("write the agent's log")
    }

    /// The last lines of its standard error.
    fn stderr_tail(&self) -> String {
        self.stderr_tail.iter().map(String::as_str).collect::<Vec<_>>().join("\n")
    }

    /// The fault of a process that ended when it should not have, with its last word. `remedy` is for one that had
    /// not begun its work: if that exited by itself, another try would go the same way.
    pub fn death(&self, who: &str, end: End, remedy: Option<&str>) -> Fault {
        let remedy = remedy.filter(|_| matches!(end, End::Exit(_)));
        let reason = if remedy.is_some() { Reason::RuntimeUnavailable } else { Reason::RuntimeFailed };
        let last_word = self.stderr_tail.back().map_or_default(|line| format!(": {line}"));
        let fault = Fault::new(reason, format!("{who} {end}{last_word}")).detail(self.stderr_tail());
        Fault { next: remedy.map(str::to_owned), ..fault }
    }

    /// Like [`Child::death`], for an agent that is confined as a whole, and may have died of that.
    pub fn confined_death(&self, turn: &Turn, who: &str, end: End, remedy: Option<&str>) -> Fault {
        let fault = self.death(who, end, remedy);
        let confinement = turn.sandbox.and_then(|sandbox| sandbox.explain(&self.stderr_tail()));
        Fault { next: confinement.or(fault.next), ..fault }
    }

    fn heard(&mut self, input: Input, bytes: usize) -> Result<Input> {
        self.last_heard = Instant::now();
        self.heard_bytes += bytes;
        self.heard_lines += 1;
        if self.heard_bytes > FLOOD_BYTES || self.heard_lines > FLOOD_LINES {
            return Err(Fault::new(Reason::RuntimeFailed, format!("the agent {}", End::Flooded)));
        }
        if let Input::Stderr(line) = &input
            && !line.trim().is_empty()
        {
            if self.stderr_tail.len() == STDERR_LINES {
                self.stderr_tail.pop_front();
            }
            self.stderr_tail.push_back(text::line(line, 300));
        }
        Ok(input)
    }

    fn silent(&self) -> Fault {
        let span = text::span(TimeDelta::from_std(self.silence).unwrap_or(TimeDelta::MAX));
        Fault::new(Reason::RuntimeSilent, format!("the agent sent nothing for {span}"))
            .detail(self.stderr_tail())
    }
}

fn forward(
    stream: impl Read + Send + 'static,
    format: Format,
    wrap: fn(String) -> Input,
    arrive: SyncSender<Arrival>,
) {
    thread::spawn(move || {
        let mut stream = BufReader::with_capacity(64 << 10, stream);
        // It reads on after the run is over, so that the process can finish writing and exit.
        // A line with no end is handed over once it is a flood.
        while let Ok(Some((line, bytes))) =
            read_line(&mut stream.by_ref().take(FLOOD_BYTES as u64 + 1), format)
        {
            let _ = arrive.send(Arrival::Line { input: wrap(line), bytes });
        }
        let _ = arrive.send(Arrival::Closed);
    });
}
