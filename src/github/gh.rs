//! Runs `gh api`: with no prompt, a time limit, and its failures typed.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom, Write},
    os::unix::process::CommandExt,
    process::ExitStatus,
    sync::mpsc,
    thread,
    time::Duration,
};

use rustix::process::{Pid, Signal, kill_process_group};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{GitHub, Home};
use crate::{
    model::{Doing, Fault, Reason, Result, text},
    process,
};

const TIME_LIMIT: Duration = Duration::from_secs(120);
/// Of a longer answer, only the end is read: a job's log says there why it failed.
const BYTE_LIMIT: u64 = 32 << 20;

impl GitHub<'_> {
    pub(super) fn get<T: DeserializeOwned>(&self, path: &str, query: &[(&str, &str)]) -> Result<T> {
        let fields: Vec<_> =
            query.iter().map(|(name, value)| format!("--raw-field={name}={value}")).collect();
        let fields: Vec<_> = fields.iter().map(String::as_str).collect();
        serde_json::from_slice(&self.api("GET", path, &fields, "")?).map_err(|error| unreadable(&error))
    }

    pub(super) fn pages<T: DeserializeOwned>(&self, path: &str) -> Result<Vec<T>> {
        let printed = self.api("GET", path, &["--paginate", "--raw-field=per_page=100"], "")?;
        let pages = serde_json::Deserializer::from_slice(&printed).into_iter();
        pages.collect::<Result<_, _>>().map_err(|error| unreadable(&error))
    }

    pub(super) fn send<T: DeserializeOwned>(&self, method: &str, path: &str, body: &Value) -> Result<T> {
        let printed = self.api(method, path, &["--input=-"], &body.to_string())?;
        serde_json::from_slice(&printed).map_err(|error| unreadable(&error))
    }

    /// `path` is below the repository.
    pub(super) fn api(&self, method: &str, path: &str, flags: &[&str], input: &str) -> Result<Vec<u8>> {
        let Home { host, owner, name } = &self.home;
        let endpoint = format!("repos/{owner}/{name}/{path}");
        let args = [&["api", "--hostname", host, "--method", method, &endpoint], flags].concat();
        let (status, stdout, stderr) = self.run(&args, input).doing("run gh")?;
        if status.success() {
            return Ok(stdout);
        }
        Err(self.fault(path, status, &stdout, &String::from_utf8_lossy(&stderr)))
    }

    fn run(&self, args: &[&str], input: &str) -> io::Result<(ExitStatus, Vec<u8>, Vec<u8>)> {
        let (mut stdin, stdout, stderr) =
            (tempfile::tempfile()?, tempfile::tempfile()?, tempfile::tempfile()?);
        stdin.write_all(input.as_bytes())?;
        stdin.rewind()?;
        let mut command = process::command("gh", self.env);
        for decoration in ["GH_FORCE_TTY", "CLICOLOR_FORCE", "GH_DEBUG", "DEBUG"] {
            command.env_remove(decoration);
        }
        command.args(args).envs([("GH_PROMPT_DISABLED", "1"), ("GH_NO_UPDATE_NOTIFIER", "1")]);
        command.current_dir("/").process_group(0);
        let mut child =
            command.stdin(stdin).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?).spawn()?;

        let group = Pid::from_child(&child);
        let (ended, end) = mpsc::channel();
        let stopped = ended.clone();
        let _on_stop = self.stop.on_stop(move || _ = stopped.send(false));
        let status = thread::scope(|scope| {
            scope.spawn(move || {
                if end.recv_timeout(TIME_LIMIT) != Ok(true) {
                    let _ = kill_process_group(group, Signal::KILL);
                }
            });
            let status = child.wait();
            let _ = ended.send(true);
            status
        })?;
        Ok((status, read_end(stdout)?, read_end(stderr)?))
    }

    fn fault(&self, path: &str, status: ExitStatus, stdout: &[u8], stderr: &str) -> Fault {
        const NOT_LOGGED_IN: i32 = 4;
        let Home { host, owner, name } = &self.home;
        let http = stderr.rsplit_once("HTTP ").and_then(|(_, rest)| rest.get(..3)?.parse::<u16>().ok());
        let answer: Value = serde_json::from_slice(stdout).unwrap_or_default();
        let details =
            answer["errors"].as_array().into_iter().flatten().filter_map(|one| one["message"].as_str());
        let said =
            [stderr.trim_start_matches("gh: ")].into_iter().chain(details).collect::<Vec<_>>().join(" ");
        let said = if status.code().is_some() { text::line(&said, 240) } else { "it did not answer".into() };
        match http {
            _ if status.code() == Some(NOT_LOGGED_IN) || http == Some(401) => {
                Fault::new(Reason::ForgeRefused, format!("gh is not logged in to {host}"))
                    .next(format!("gh auth login --hostname {host}"))
            }
            Some(400..500) if http != Some(429) && !said.contains("rate limit") => {
                Fault::new(Reason::ForgeRefused, format!("{host} refused {owner}/{name}/{path}: {said}"))
                    .next(format!("see what your login may do there: gh repo view {host}/{owner}/{name}"))
            }
            _ => Fault::new(Reason::ForgeUnreachable, format!("cannot reach {host}: {said}"))
                .next(format!("check that this works: gh api --hostname {host} user")),
        }
    }
}

fn read_end(mut file: File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(BYTE_LIMIT)))?;
    file.read_to_end(&mut bytes).map(|_| bytes)
}

fn unreadable(error: &serde_json::Error) -> Fault {
    Fault::new(Reason::ForgeUnreachable, format!("cannot read GitHub's answer: {error}"))
}
