//! Which account and runtime an agent runs on, and how much it may spend.
//!
//! What one thread learns of an account is in the user's store, so it holds for every thread of every project.

use std::path::PathBuf;

use chrono::Utc;

use super::Context;
use crate::{
    config::{Account, Settings, UserDirs},
    model::*,
    process::Env,
    runtime,
    store::UserStore,
};

/// One account of one runtime.
#[derive(Debug, Clone)]
pub struct Seat {
    pub choice: RuntimeChoice,
    pub account: String,
    /// The account's folder, unless it is the runtime's usual login.
    pub dir: Option<PathBuf>,
    /// The caller's environment, pointed at the account.
    pub env: Env,
}

impl std::fmt::Display for Seat {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}/{}", self.choice.runtime(), self.account)
    }
}

impl Seat {
    /// A runtime's accounts in the order of use: those in the settings, then its usual login.
    pub fn all_of(choice: &RuntimeChoice, settings: &Settings, env: &Env) -> Vec<Self> {
        let named = settings.accounts.iter().filter(|account| account.runtime == choice.runtime());
        let seat = |account: &str, dir: Option<&PathBuf>| Self {
            choice: choice.clone(),
            account: account.to_owned(),
            env: dir
                .map_or_else(|| env.clone(), |dir| runtime::named(choice.runtime()).with_account(env, dir)),
            dir: dir.cloned(),
        };
        named
            .map(|account| seat(&account.id, Some(&account.dir)))
            .chain([seat(Account::USUAL, None)])
            .collect()
    }

    /// The seats of a choice, and then those of its fallbacks.
    pub fn in_order(choice: &RuntimeChoice, settings: &Settings, env: &Env) -> Vec<Self> {
        let choices = std::iter::successors(Some(choice), |choice| choice.fallback.as_deref());
        choices.flat_map(|choice| Self::all_of(choice, settings, env)).collect()
    }

    /// The first of those that could start a run. If none could, the fault is the first one's.
    pub fn first_ready(
        choice: &RuntimeChoice,
        settings: &Settings,
        env: &Env,
    ) -> Result<(Self, runtime::Probe)> {
        let mut faults = Vec::new();
        for seat in Self::in_order(choice, settings, env) {
            match seat.probe(settings) {
                Ok(probe) => return Ok((seat, probe)),
                Err(fault) => faults.push(fault),
            }
        }
        Err(faults.remove(0))
    }

    pub fn holds(&self, session: &Session) -> bool {
        session.runtime == self.choice.runtime()
            && session.account.as_deref().unwrap_or(Account::USUAL) == self.account
    }

    pub fn probe(&self, settings: &Settings) -> Result<runtime::Probe> {
        runtime::named(self.choice.runtime()).probe(&self.choice, &self.env, settings.billing.paid)
    }

    pub fn state(&self, store: &UserStore) -> Result<AccountState> {
        Ok(store.get::<AccountState>(&self.key())?.unwrap_or_default().as_of(Utc::now()))
    }

    pub fn forget(&self, dirs: &UserDirs) -> Result<()> {
        UserStore::open(&dirs.state)?.set(&self.key(), &AccountState::default())
    }

    /// Every ACP agent has a login of its own, so its command is part of its name.
    fn key(&self) -> String {
        format!("account {self} {}", self.choice.command.as_deref().unwrap_or_default())
    }
}

/// The seat to run on: the session's own while that can be used, else the next account, else the fallback.
/// The reserve holds back only new work.
pub fn pick(
    ctx: &Context,
    choice: &RuntimeChoice,
    session: Option<&Session>,
    is_new_work: bool,
) -> Result<Seat> {
    let mut seats = Seat::in_order(choice, &ctx.settings, &ctx.env);
    if choice.runtime() == RuntimeName::Command {
        return Ok(seats.remove(0));
    }
    seats.sort_by_key(|seat| !session.is_some_and(|session| seat.holds(session)));
    let store = UserStore::open(&ctx.project.dirs.state)?;
    let reserve = if is_new_work { ctx.settings.reserve } else { 0.0 };
    let mut bars = Vec::new();
    for seat in &seats {
        // Someone who has named accounts may have no usual login, and that is no event in a thread's life.
        let may_be_absent = seat.dir.is_none()
            && ctx.settings.accounts.iter().any(|account| account.runtime == seat.choice.runtime());
        match seat.state(&store)?.bar(reserve, Utc::now()) {
            Some(bar) if seats.len() == 1 => bars.push(bar),
            Some(bar) => bars
                .push(Fault { message: format!("no account can be used; {seat}: {}", bar.message), ..bar }),
            None if may_be_absent && seat.probe(&ctx.settings).is_err() => {}
            None => return Ok(seat.clone()),
        }
    }
    let fault = soonest_over(bars).unwrap_or_else(|| {
        Fault::new(Reason::RuntimeAuthMissing, "no account is logged in").next("ork accounts list")
    });
    if fault.until.is_none() {
        // The owner is asked now, and their next try must meet the accounts as they then are.
        seats.iter().try_for_each(|seat| seat.forget(&ctx.project.dirs))?;
    }
    Err(fault)
}

/// Records what a run showed of its account. True if the account is out, so that another should be picked.
pub fn learn(ctx: &Context, seat: &Seat, usage: Option<&Usage>, fault: Option<&Fault>) -> Result<bool> {
    let is_out = fault.is_some_and(takes_account_out);
    if is_out || usage.is_some_and(|usage| usage.account_use.is_some()) {
        let store = UserStore::open(&ctx.project.dirs.state)?;
        store.update(&seat.key(), |state: &mut AccountState| state.learn(usage, fault, Utc::now()))?;
    }
    Ok(is_out)
}

/// What has been spent is kept for the thread, and for the owner's day.
fn spend_keys(ctx: &Context, thread: &ThreadId) -> [String; 2] {
    let today = ctx.settings.owner.zone().local(Utc::now()).date();
    [format!("spent by {thread}"), format!("spent on {today}")]
}

/// Fails once paid use has reached either cap.
pub fn require_budget(ctx: &Context, thread: &ThreadId) -> Result<()> {
    let billing = &ctx.settings.billing;
    let (true, Some(per_thread), Some(per_day)) = (billing.paid, billing.per_thread, billing.per_day) else {
        return Ok(());
    };
    let store = UserStore::open(&ctx.project.dirs.state)?;
    for (key, (cap, setting)) in
        spend_keys(ctx, thread).iter().zip([(per_thread, "per_thread"), (per_day, "per_day")])
    {
        let spent: f64 = store.get(key)?.unwrap_or_default();
        if spent >= cap {
            return Err(Fault::new(
                Reason::CostViolation,
                format!("${spent:.2} is spent, which reaches your cap of ${cap:.2}"),
            )
            .next(format!("raise `billing.{setting}` in your settings")));
        }
    }
    Ok(())
}

pub fn spend(ctx: &Context, thread: &ThreadId, dollars: f64) -> Result<()> {
    let store = UserStore::open(&ctx.project.dirs.state)?;
    spend_keys(ctx, thread).iter().try_for_each(|key| store.update(key, |spent: &mut f64| *spent += dollars))
}
