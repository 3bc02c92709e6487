//! A real program in a real pseudo-terminal. Both test binaries include this file, and each uses a part.
#![allow(dead_code)]

use std::{
    io::{Read, Write},
    num::NonZeroU16,
    path::Path,
    sync::{Arc, Condvar, Mutex},
    thread,
    time::Duration,
};

use ork::process::Env;
use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};
use rustix::process::{Pid, Signal};

pub const ENTER: &str = "\r";
pub const ESC: &str = "\x1b";
const PATIENCE: Duration = Duration::from_secs(60);

pub struct Seen {
    pub parser: vt100::Parser,
    /// Every byte that the program wrote.
    pub raw: Vec<u8>,
    is_closed: bool,
}

pub struct Pty {
    master: Box<dyn MasterPty + Send>,
    keyboard: Box<dyn Write + Send>,
    child: Box<dyn Child + Send + Sync>,
    seen: Arc<(Mutex<Seen>, Condvar)>,
}

fn nonzero(size: u16) -> NonZeroU16 {
    NonZeroU16::new(size).unwrap()
}

impl Pty {
    /// Starts a program at 120×36, with this environment and no other.
    pub fn spawn(argv: &[&str], cwd: &Path, env: &Env) -> Self {
        let (cols, rows) = (120, 36);
        let pair = native_pty_system().openpty(PtySize { rows, cols, ..PtySize::default() }).unwrap();
        let mut command = CommandBuilder::from_argv(argv.iter().map(Into::into).collect());
        command.env_clear();
        command.env("TERM", "xterm-256color");
        env.iter().for_each(|(name, value)| command.env(name, value));
        command.cwd(cwd);
        let child = pair.slave.spawn_command(command).unwrap();
        let parser = vt100::Parser::new(nonzero(rows), nonzero(cols), 0);
        let seen = Arc::new((Mutex::new(Seen { parser, raw: Vec::new(), is_closed: false }), Condvar::new()));
        let (mut reader, shared) = (pair.master.try_clone_reader().unwrap(), seen.clone());
        thread::spawn(move || {
            let mut bytes = [0; 1 << 14];
            loop {
                let length = reader.read(&mut bytes).unwrap_or(0);
                let Ok(mut seen) = shared.0.lock() else { return };
                seen.parser.process(&bytes[..length]);
                seen.raw.extend(&bytes[..length]);
                seen.is_closed = length == 0;
                shared.1.notify_all();
                if seen.is_closed {
                    return;
                }
            }
        });
        Self { keyboard: pair.master.take_writer().unwrap(), master: pair.master, child, seen }
    }

    /// An `ESC` must be sent alone and its effect awaited, or it reads as Alt with the next key.
    pub fn send(&mut self, keys: &str) -> &mut Self {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self
    }

    pub fn look<T>(&self, look: impl FnOnce(&Seen) -> T) -> T {
        look(&self.seen.0.lock().unwrap())
    }

    pub fn screen(&self) -> String {
        self.look(|seen| seen.parser.screen().contents())
    }

    #[track_caller]
    pub fn wait_until(&mut self, what: &str, holds: impl Fn(&Seen) -> bool) -> &mut Self {
        let (seen, changed) = &*self.seen;
        let waited = changed
            .wait_timeout_while(seen.lock().unwrap(), PATIENCE, |seen| !holds(seen) && !seen.is_closed);
        let seen = waited.unwrap().0;
        let (held, screen) = (holds(&seen), seen.parser.screen().contents());
        drop(seen);
        assert!(held, "gave up waiting for {what}:\n{screen}");
        self
    }

    #[track_caller]
    pub fn wait_for(&mut self, text: &str) -> &mut Self {
        self.wait_until(text, |seen| seen.parser.screen().contents().contains(text))
    }

    #[track_caller]
    pub fn wait_gone(&mut self, text: &str) -> &mut Self {
        self.wait_until(&format!("{text} to go"), |seen| !seen.parser.screen().contents().contains(text))
    }

    #[track_caller]
    pub fn wait_for_bytes(&mut self, bytes: &str) -> &mut Self {
        self.wait_until(&format!("{bytes:?}"), |seen| String::from_utf8_lossy(&seen.raw).contains(bytes))
    }

    /// Waits for the one open question to say `text`, and answers it with an option's key.
    #[track_caller]
    pub fn answer(&mut self, text: &str, key: &str) -> &mut Self {
        self.wait_for(text).wait_for("1 question").send("a").wait_for("Question 1 of 1");
        self.send(key).wait_for("Send 1 answer").send(ENTER).wait_gone("Your answers")
    }

    pub fn resize(&mut self, cols: u16, rows: u16) -> &mut Self {
        self.seen.0.lock().unwrap().parser.set_size(nonzero(rows), nonzero(cols));
        self.master.resize(PtySize { rows, cols, ..PtySize::default() }).unwrap();
        self
    }

    pub fn signal(&mut self, signal: Signal) -> &mut Self {
        let pid = Pid::from_raw(self.child.process_id().unwrap() as i32).unwrap();
        rustix::process::kill_process(pid, signal).unwrap();
        self
    }

    /// Waits for the program's end, and gives its exit code.
    #[track_caller]
    pub fn exit(&mut self) -> u32 {
        self.wait_until("the end", |seen| seen.is_closed);
        self.child.wait().unwrap().exit_code()
    }

    /// Whether the terminal is as a shell expects it.
    pub fn is_restored(&self) -> bool {
        let modes = format!("{:?}", self.master.get_termios().unwrap().local_flags);
        self.look(|seen| {
            let screen = seen.parser.screen();
            let is_plain = !screen.alternate_screen() && !screen.hide_cursor() && !screen.bracketed_paste();
            is_plain
                && screen.mouse_protocol_mode() == vt100::MouseProtocolMode::None
                && modes.contains("ICANON")
        })
    }
}

impl Drop for Pty {
    fn drop(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            let _ = self.child.kill();
            let _ = self.child.wait();
        }
    }
}
