//! Takes the terminal and gives it back: at the end, on a panic, and for as long as another program has it.

use std::{
    io::{self, BufWriter, Stdout},
    panic,
    sync::{
        Once,
        atomic::{AtomicBool, Ordering},
    },
    thread,
};

use crossterm::{
    clipboard::CopyToClipboard,
    cursor::Show,
    event::{DisableBracketedPaste, EnableBracketedPaste},
    execute,
    style::Print,
    terminal::{self, Clear, ClearType, EnterAlternateScreen, LeaveAlternateScreen, SetTitle},
};
use ratatui::{Terminal, backend::CrosstermBackend};

use crate::{
    config::Notices,
    model::{Time, text},
    tui::Ui,
};

/// Clicks and the wheel. crossterm's own command adds every movement of the pointer, which would wake ork.
const MOUSE_ON: &str = "\x1b[?1000h\x1b[?1006h";
const MOUSE_OFF: &str = "\x1b[?1006l\x1b[?1000l";
const SAVE_TITLE: &str = "\x1b[22;2t";
const RESTORE_TITLE: &str = "\x1b[23;2t";

static TAKEN: AtomicBool = AtomicBool::new(false);

/// The terminal is ork's while this lives.
pub struct Screen {
    terminal: Option<Terminal<CrosstermBackend<BufWriter<Stdout>>>>,
    title: String,
}

impl Screen {
    pub fn take(mouse: bool) -> io::Result<Self> {
        restore_on_panic();
        // One write for each frame.
        let terminal = Terminal::new(CrosstermBackend::new(BufWriter::with_capacity(1 << 16, io::stdout())))?;
        let screen = Self { terminal: Some(terminal), title: String::new() };
        TAKEN.store(true, Ordering::SeqCst);
        terminal::enable_raw_mode()?;
        let mouse = Print(if mouse { MOUSE_ON } else { "" });
        execute!(
            io::stdout(),
            Print(SAVE_TITLE),
            EnterAlternateScreen,
            Clear(ClearType::All),
            EnableBracketedPaste,
            mouse
        )?;
        Ok(screen)
    }

    pub fn draw(&mut self, ui: &mut Ui, now: Time) -> io::Result<()> {
        fail::fail_point!("tui::draw");
        if let Some(terminal) = &mut self.terminal {
            terminal.draw(|frame| ui.draw(frame, now))?;
        }
        let title = text::line(&ui.title(), 80);
        if title != self.title {
            execute!(io::stdout(), SetTitle(&title))?;
            self.title = title;
        }
        Ok(())
    }

    pub fn copy(&self, text: &str) -> io::Result<()> {
        execute!(io::stdout(), CopyToClipboard::to_clipboard_from(text))
    }

    pub fn notify(&self, how: Notices, news: &str) -> io::Result<()> {
        match how {
            Notices::Bell => execute!(io::stdout(), Print("\x07")),
            Notices::Desktop => {
                execute!(io::stdout(), Print(format!("\x1b]9;ork: {}\x07", text::line(news, 200))))
            }
            Notices::Off => Ok(()),
        }
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        // ratatui would otherwise show the cursor as it drops, and panic if the terminal has hung up.
        std::mem::forget(self.terminal.take_if(|terminal| terminal.show_cursor().is_err()));
        restore();
    }
}

/// A terminal that has gone cannot be restored, so failures are let pass.
fn restore() {
    if TAKEN.swap(false, Ordering::SeqCst) {
        let mut out = io::stdout();
        let _ = execute!(
            out,
            Print(MOUSE_OFF),
            DisableBracketedPaste,
            LeaveAlternateScreen,
            Show,
            Print(RESTORE_TITLE)
        );
        let _ = terminal::disable_raw_mode();
    }
}

/// The message must reach the ordinary screen. After a worker's panic the loop would show stale data, so ork ends.
fn restore_on_panic() {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| {
        let (report, render_loop) = (panic::take_hook(), thread::current().id());
        panic::set_hook(Box::new(move |panic| {
            restore();
            report(panic);
            if thread::current().id() != render_loop {
                std::process::exit(101);
            }
        }));
    });
}
