//! The user's accounts. ork runs each program's own login, and never reads, copies or moves a credential.

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::json;

use crate::{
    config::{Account, Settings, UserDirs, edit},
    engine::seats::Seat,
    model::*,
    process::{self, Env},
    runtime,
    store::{self, UserStore},
};

/// The runtimes that keep a login in a folder of their own.
const WITH_ACCOUNTS: [RuntimeName; 2] = [RuntimeName::Claude, RuntimeName::Codex];

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Standing {
    pub id: String,
    pub runtime: RuntimeName,
    pub dir: Option<PathBuf>,
    pub state: Health,
    /// Why it is not ready.
    pub message: Option<String>,
    /// How much of the quota is spent, from 0 to 1, where a run has reported it.
    pub used: Option<f64>,
    pub resets_at: Option<Time>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Health {
    Ready,
    Spent,
    LoggedOut,
    Unusable,
}

fn choice(runtime: RuntimeName) -> RuntimeChoice {
    RuntimeChoice { name: Some(runtime), ..RuntimeChoice::default() }
}

pub struct Accounts {
    env: Env,
    dirs: UserDirs,
    pub settings: Settings,
}

impl Accounts {
    pub fn of(env: &Env) -> Result<Self> {
        let dirs = UserDirs::of(env)?;
        Ok(Self { env: env.clone(), settings: Settings::load(&dirs)?, dirs })
    }

    /// Every account in the order of use, with the usual login of each runtime that has one.
    pub fn list(&self) -> Result<Vec<Standing>> {
        let (settings, store) = (&self.settings, UserStore::open(&self.dirs.state)?);
        let seats: Vec<_> = WITH_ACCOUNTS
            .into_iter()
            .flat_map(|name| Seat::all_of(&choice(name), settings, &self.env))
            .collect();
        let probes: Vec<_> = std::thread::scope(|scope| {
            let probing: Vec<_> =
                seats.iter().map(|seat| scope.spawn(|| seat.probe(settings).err())).collect();
            probing.into_iter().map(|probe| probe.join().ok().flatten()).collect()
        });
        let mut all = Vec::new();
        for (seat, unready) in
            seats.into_iter().zip(probes).filter(|(seat, unready)| seat.dir.is_some() || unready.is_none())
        {
            let known = seat.state(&store)?;
            let bar = unready.or_else(|| known.bar(settings.reserve, chrono::Utc::now()));
            let state = match bar.as_ref().map(|fault| fault.reason) {
                None => Health::Ready,
                Some(Reason::RuntimeQuotaExhausted) => Health::Spent,
                Some(Reason::RuntimeAuthMissing) => Health::LoggedOut,
                Some(_) => Health::Unusable,
            };
            let (runtime, message) = (seat.choice.runtime(), bar.map(|fault| fault.message));
            all.push(Standing {
                id: seat.account,
                runtime,
                dir: seat.dir,
                state,
                message,
                used: known.used,
                resets_at: known.resets_at,
            });
        }
        Ok(all)
    }

    /// Adds an account, or logs a known one in again. With `may_prompt`, the runtime's own login runs on the
    /// terminal if the folder needs one.
    pub fn add(&self, account: Account, may_prompt: bool) -> Result<()> {
        let Account { id, runtime: name, dir } = &account;
        if !WITH_ACCOUNTS.contains(name) {
            return Err(Fault::usage(format!("the {name} runtime has no accounts"))
                .next("use --runtime claude or --runtime codex"));
        }
        let mut settings = self.settings.clone();
        if !settings.accounts.contains(&account) {
            settings.accounts.push(account.clone());
        }
        Account::check_all(&settings.accounts)
            .map_err(|cause| Fault::usage(cause).next("see those that exist: ork accounts list"))?;
        let seats = Seat::all_of(&choice(*name), &settings, &self.env);
        let seat = seats.iter().find(|seat| seat.account == *id).ok_or_else(|| unknown(id))?;
        let is_new_folder = !dir.exists();
        store::private_dir(dir)?;
        let was_refused = seat
            .state(&UserStore::open(&self.dirs.state)?)?
            .out
            .is_some_and(|fault| fault.reason == Reason::RuntimeAuthMissing);
        let ready = match seat.probe(&settings) {
            Err(fault) if fault.reason == Reason::RuntimeAuthMissing && !may_prompt => {
                let dir = dir.to_string_lossy();
                let dir = shlex::try_quote(&dir).unwrap_or_default();
                Err(fault.next(format!(
                    "log in from a terminal: ork accounts add {id} --runtime {name} --dir {dir}"
                )))
            }
            Err(fault) if fault.reason != Reason::RuntimeAuthMissing => Err(fault),
            Ok(probe) if !(was_refused && may_prompt) => Ok(probe),
            _ => log_in(seat).and_then(|()| seat.probe(&settings)),
        };
        if ready.is_err() && is_new_folder {
            // Only an empty folder goes.
            let _ = std::fs::remove_dir(dir);
        }
        ready?;
        seat.forget(&self.dirs)?;
        self.save(&settings.accounts)
    }

    /// Stops using an account, and returns its folder, which stays as it is.
    pub fn remove(&self, id: &str) -> Result<PathBuf> {
        let mut accounts = self.settings.accounts.clone();
        let index = accounts
            .iter()
            .position(|account| account.id.eq_ignore_ascii_case(id))
            .ok_or_else(|| unknown(id))?;
        let removed = accounts.remove(index);
        self.save(&accounts).map(|()| removed.dir)
    }

    fn save(&self, accounts: &[Account]) -> Result<()> {
        let value = if accounts.is_empty() { json!(null) } else { json!(accounts) };
        edit::set_keys(&self.dirs.settings_file(), 0o600, &[("accounts", value)])
    }
}

/// The absolute form of a folder that the user named.
pub fn folder(typed: &Path, cwd: &Path) -> Result<PathBuf> {
    // Taken as written, it would put a login into a folder `~` of the repository.
    if typed.starts_with("~") {
        return Err(Fault::usage("your shell did not expand the `~` in the folder's name")
            .next("write it after a space and without quotes: --dir ~/FOLDER"));
    }
    let absolute = process::real_path(&cwd.join(typed));
    let is_text = absolute.to_str().is_some();
    is_text
        .then_some(absolute)
        .ok_or_else(|| Fault::usage("the folder's name is not UTF-8").next("choose another --dir"))
}

fn log_in(seat: &Seat) -> Result<()> {
    let login = runtime::named(seat.choice.runtime()).login(&seat.env)?;
    let Some((program, args)) = login.words.split_first() else { return Ok(()) };
    let status = process::command(program, &login.env)
        .args(args)
        .stdin(std::process::Stdio::inherit())
        .status()
        .doing("run the login")?;
    let failed = || {
        Fault::new(Reason::RuntimeAuthMissing, "the login did not finish, so the account was not added")
            .next("run the command again")
    };
    status.success().then_some(()).ok_or_else(failed)
}

fn unknown(id: &str) -> Fault {
    Fault::usage(format!("no account is called `{id}`")).next("see their names: ork accounts list")
}
