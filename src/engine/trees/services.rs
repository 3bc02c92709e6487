//! Runs a tree's services while anyone uses the tree.
//!
//! One kept shell runs `up`, waits for its input to close, and runs `down`. Its input closes also when ork
//! is killed, and whatever `down` leaves, the keeper ends. Both share a sandbox, so `down` can signal.

use std::{
    fs::{self, File},
    io::{self, BufRead, BufReader, Read},
    path::PathBuf,
    sync::{Arc, Mutex, PoisonError, mpsc},
    thread,
    time::Duration,
};

use super::{
    lock::{self, Lock},
    record::Record,
    setup,
    site::Site,
};
use crate::{
    config::Manifest,
    engine::Context,
    model::{Doing, Result},
    process::{End, Kept, Launch, Sandbox, Stop},
};

/// `up` runs beside the wait, so that one which hangs does not hold back `down`. The trap outlives a
/// `kill 0`. By the time of `down` ork may be dead, so it prints nowhere.
const SCRIPT: &str = r#"trap : TERM
(/bin/sh -c -- "$1" >&2; echo "$?") </dev/null &
read -r _
/bin/sh -c -- "$2" </dev/null >/dev/null 2>&1"#;

const TIME_TO_STOP: Duration = Duration::from_secs(30);
const LOG_LIMIT: u64 = 16 << 20;

/// A share in a tree's services. If another process runs them, this one takes over when that one leaves.
pub struct Services(Arc<Mutex<Option<Running>>>);

/// The shell ends before the lock goes.
struct Running {
    _shell: Kept,
    _lock: Lock,
}

struct Plan {
    launch: Launch,
    up: String,
    sandbox: Option<Sandbox>,
    timeout: Duration,
    log: PathBuf,
}

impl Services {
    /// Waits for the `down` of a killed ork, which would otherwise stop the servers that start next.
    pub fn outwait(ctx: &Context, record: &Record, manifest: &Manifest) -> Result<()> {
        if manifest.worktree.services.is_some() {
            Lock::take_any(&[record.file(ctx, "services")], &ctx.stop)?;
        }
        Ok(())
    }

    /// Returns once they are ready. The caller keeps others from starting them meanwhile.
    pub fn start(ctx: &Context, record: &Record, manifest: &Manifest, site: &Site) -> Result<Option<Self>> {
        let Some(commands) = &manifest.worktree.services else { return Ok(None) };
        let words = ["services", &commands.up, commands.down.as_deref().unwrap_or_default()];
        let plan = Plan {
            launch: site.shell(SCRIPT).args(words).grace(TIME_TO_STOP),
            up: commands.up.clone(),
            sandbox: site.sandbox().cloned(),
            timeout: manifest.timeout,
            log: record.file(ctx, "services.log"),
        };
        let lock_file = record.file(ctx, "services");
        if let Some(lock) = Lock::try_take(&lock_file)? {
            return Ok(Some(Self(Arc::new(Mutex::new(Some(plan.start(lock, &ctx.stop)?))))));
        }
        let running = Arc::new(Mutex::new(None));
        let (share, stop) = (Arc::downgrade(&running), ctx.stop.clone());
        thread::spawn(move || {
            let (Ok(lock), Some(share)) = (Lock::take(&lock_file), share.upgrade()) else { return };
            let mut running = share.lock().unwrap_or_else(PoisonError::into_inner);
            *running = plan.start(lock, &stop).inspect_err(|fault| tracing::warn!(%fault, "services")).ok();
        });
        Ok(Some(Self(running)))
    }
}

impl Drop for Services {
    fn drop(&mut self) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).take();
    }
}

impl Plan {
    fn start(&self, lock: Lock, stop: &Stop) -> Result<Running> {
        let mut log = File::create(&self.log).doing("write the log of the services")?;
        // A stop ends them by dropping the site, which gives `down` its turn.
        let mut shell = self.launch.clone().holding(lock.file()).spawn(&Stop::new())?;
        let (status, mut output) = shell.stdout.take().zip(shell.stderr.take()).ok_or_else(lock::stopped)?;
        let copier = thread::spawn(move || {
            let _ = io::copy(&mut output.by_ref().take(LOG_LIMIT), &mut log);
            let _ = io::copy(&mut output, &mut io::sink());
        });
        let (sender, ended) = mpsc::channel();
        let on_stop = sender.clone();
        let _waiting = stop.on_stop(move || on_stop.send(End::Stopped).unwrap_or_default());
        thread::spawn(move || {
            let code = BufReader::new(status).lines().next().and_then(|line| line.ok()?.parse().ok());
            let _ = sender.send(End::Exit(code.unwrap_or(1)));
        });
        match ended.recv_timeout(self.timeout).unwrap_or(End::TimedOut) {
            End::Exit(0) => Ok(Running { _shell: shell, _lock: lock }),
            End::Stopped => Err(lock::stopped()),
            end => {
                drop(shell);
                let _ = copier.join();
                let output = fs::read(&self.log).map_or_default(String::from_utf8_lossy_owned);
                let hint = match end {
                    End::TimedOut => Some("have `up` start its servers in the background, and return".into()),
                    _ => self.sandbox.as_ref().and_then(|sandbox| sandbox.explain(&output)),
                };
                Err(setup::failure("services.up", &self.up, end, &output, hint))
            }
        }
    }
}
