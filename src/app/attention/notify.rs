//! Runs the user's `notify` command. The text goes to its standard input, and never into the command.

use std::{
    io::{Read, Seek, Write},
    sync::mpsc,
    time::Duration,
};

use rustix::process::{Pid, Signal, kill_process_group};

use super::User;
use crate::{
    model::{Doing, Fault, Reason, Result, text},
    process,
};

const TIME_LIMIT: Duration = Duration::from_secs(30);
const ERROR_BYTES: u64 = 4096;

impl User {
    /// Delivers one notice. The command finds its kind in `ORK_NOTICE`.
    pub fn notify(&self, script: &str, kind: &str, notice: &str) -> Result<()> {
        let run = || {
            // Files, since a command that reads or writes nothing must not block ork on a pipe.
            let (mut input, mut errors) = (tempfile::tempfile()?, tempfile::tempfile()?);
            writeln!(input, "{}", text::plain(notice))?;
            input.rewind()?;
            let mut command = process::command("/bin/sh", &self.env);
            command.args(["-c", "--", script]).env("ORK_NOTICE", kind).current_dir(&self.dirs.home);
            command.stdin(input).stdout(std::process::Stdio::null()).stderr(errors.try_clone()?);
            let mut child = process::own_session(&mut command).spawn()?;
            let (group, (tell, ended)) = (Pid::from_child(&child), mpsc::channel());
            std::thread::spawn(move || tell.send(child.wait()));
            let problem = match ended.recv_timeout(TIME_LIMIT).ok().transpose()? {
                Some(status) if status.success() => return Ok(None),
                Some(status) => format!("failed ({status})"),
                None => {
                    let _ = kill_process_group(group, Signal::KILL);
                    format!("ran for over {} seconds", TIME_LIMIT.as_secs())
                }
            };
            let mut said = Vec::new();
            errors.rewind()?;
            errors.take(ERROR_BYTES).read_to_end(&mut said)?;
            std::io::Result::Ok(Some((problem, said)))
        };
        run().doing("run the notify command")?.map_or(Ok(()), |(problem, said)| {
            Err(Fault::new(Reason::IoFailed, format!("the notify command {problem}"))
                .detail(String::from_utf8_lossy(&said))
                .next(format!("correct `notify` in {}", self.dirs.settings_file().display())))
        })
    }
}
