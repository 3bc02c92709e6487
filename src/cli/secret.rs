//! Reads a token, which never belongs among a command's arguments.

use std::io::{BufRead, Read};

use rustix::termios::{LocalModes, OptionalActions, tcgetattr, tcsetattr};

use super::out::Out;
use crate::{
    config::Secret,
    model::{Doing, Result},
};

const TOKEN_BYTES: u64 = 1024;

impl Out {
    /// One line of standard input, which a terminal does not echo.
    pub fn read_secret(self, prompt: &str) -> Result<Secret> {
        let stdin = std::io::stdin();
        let modes = tcgetattr(&stdin).ok();
        if let Some(mut silent) = modes.clone() {
            silent.local_modes.remove(LocalModes::ECHO);
            silent.local_modes.insert(LocalModes::ECHONL);
            tcsetattr(&stdin, OptionalActions::Now, &silent).doing("hide the token")?;
            self.prompt(prompt);
        }
        let mut line = String::new();
        let read = stdin.lock().take(TOKEN_BYTES).read_line(&mut line);
        modes
            .map(|modes| tcsetattr(&stdin, OptionalActions::Now, &modes))
            .transpose()
            .doing("restore the terminal")?;
        read.doing("read the token").map(|_| Secret::new(line.trim_start_matches('\u{feff}').trim()))
    }
}
