//! Who works on which item. Each change is a child of the commit that it replaces, pushed without force, so the
//! remote accepts exactly one of those that race.

use std::{collections::HashMap, time::Duration};

use chrono::{TimeDelta, Utc};
use serde::{Deserialize, Serialize};

use super::{NAME_LIMIT, SEEN, SHARED, Station};
use crate::{
    model::{Commit, Fault, Reason, Result, Time, text},
    roadmap::PageId,
};

pub(super) const FOLDER: &str = "reservations/";
pub const STALE_AFTER: Duration = Duration::from_secs(24 * 3600);
/// A push is refused while another holds the ref's lock, which says nothing yet of who has won.
const PUSHES: u32 = 6;

/// What a reservation's commit holds. A release holds null.
#[derive(Serialize, Deserialize)]
struct Stub {
    id: String,
    machine: String,
    at: Time,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Reservation {
    pub item: PageId,
    pub machine: String,
    pub mine: bool,
    /// When it was taken or renewed, or its machine last reported a thread on the item.
    pub active_at: Option<Time>,
    pub stale: bool,
    #[serde(skip)]
    machine_id: String,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Taken {
    Anew,
    Again,
    /// From the machine with this name.
    Over(String),
}

/// When each machine last reported a thread on each item.
type Activity = HashMap<(String, PageId), Time>;

impl Reservation {
    fn is_idle_for(&self, span: Duration) -> bool {
        self.active_at.is_none_or(|at| (Utc::now() - at).to_std().unwrap_or_default() >= span)
    }

    /// The refusal that another machine gets.
    pub fn refusal(&self) -> Fault {
        let Self { item, machine, .. } = self;
        let age = text::span(self.active_at.map_or(TimeDelta::zero(), |at| Utc::now() - at));
        let next = match self.stale {
            true => format!("it is stale, so you may take it over: ork roadmap take {item} --take-over"),
            false => format!("pick another item, or on {machine}: ork roadmap release {item}"),
        };
        Fault::new(Reason::LeaseBusy, format!("{machine} holds {item}, last active {age} ago")).next(next)
    }
}

impl Station<'_> {
    /// As last seen, by item.
    pub fn reservations(&self) -> Result<Vec<Reservation>> {
        let (me, activity) = (self.id()?, self.activity()?);
        let held = |(name, tip): (String, Commit)| self.held(name.parse().ok()?, &tip, &me, &activity);
        let mut all: Vec<_> = self.seen(FOLDER)?.into_iter().filter_map(held).collect();
        all.sort_by(|one, other| one.item.cmp(&other.item));
        Ok(all)
    }

    /// Reserves an item, or renews this machine's hold on it. With `over`, it displaces a holder idle for that long.
    pub fn take(&self, item: &PageId, over: Option<Duration>) -> Result<Taken> {
        let _turn = self.turn()?;
        let mut displaced = None;
        if over.is_some() {
            self.fetch_in_turn()?;
            displaced = self.look(item)?.1.map(|held| held.machine_id);
        }
        let stub = Stub { id: self.id()?, machine: self.name()?, at: Utc::now() };
        let taken = self.change(item, Some(&stub), |held| match (held, over) {
            (None, _) => Ok(Some(Taken::Anew)),
            (Some(held), _) if held.mine => Ok(Some(Taken::Again)),
            // Whoever won a race to take it over is not displaced in turn.
            (Some(held), Some(span)) if displaced.as_ref() == Some(&held.machine_id) => {
                match held.is_idle_for(span) {
                    true => Ok(Some(Taken::Over(held.machine))),
                    false => Err(held
                        .refusal()
                        .next("it is not stale; if that machine is gone for good, add --stale-after 0s")),
                }
            }
            (Some(held), _) => Err(held.refusal()),
        })?;
        Ok(taken.unwrap_or(Taken::Again))
    }

    /// Gives an item up, and says whether this machine held it.
    pub fn release(&self, item: &PageId) -> Result<bool> {
        let _turn = self.turn()?;
        let released = self.change(item, None, |held| match held {
            Some(held) if !held.mine => Err(held.refusal()),
            held => Ok(held.map(drop)),
        });
        released.map(|released| released.is_some())
    }

    /// Pushes `stub` if `decide` gives an outcome. It first decides on what was last seen, since a push
    /// on an outdated view is refused; but it declines only on what the remote has just said.
    fn change<T>(
        &self,
        item: &PageId,
        stub: Option<&Stub>,
        decide: impl Fn(Option<Reservation>) -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        let remote = self.require_remote()?;
        let mut round = 0;
        loop {
            let (parent, held) = self.look(item)?;
            match decide(held) {
                Ok(Some(outcome)) => {
                    let subject = format!("{} {item}", if stub.is_some() { "Take" } else { "Release" });
                    // The machine's id keeps two releases, or two takes in one instant, from being one commit.
                    let commit =
                        self.write(&format!("{subject} ({})", self.id()?), &stub, parent.as_ref())?;
                    let pushed = self.repo.push_ref(&remote, &format!("{commit}:{SHARED}{FOLDER}{item}"));
                    self.fetch_in_turn()?;
                    let tip = self.look(item)?.0;
                    if tip.as_ref().map_or(Ok(false), |tip| self.repo.contains(tip, &commit))? {
                        return Ok(Some(outcome));
                    } else if round >= PUSHES {
                        pushed?;
                        return Err(Fault::new(
                            Reason::PushUnproven,
                            format!("{remote} does not show what was pushed"),
                        )
                        .next(format!(
                            "check that it keeps such refs: git ls-remote {remote} 'refs/ork/*'"
                        )));
                    } else if tip == parent {
                        std::thread::sleep(Duration::from_millis(25 << round));
                    }
                }
                _ if round == 0 => self.fetch_in_turn()?,
                declined => return declined,
            }
            round += 1;
        }
    }

    fn look(&self, item: &PageId) -> Result<(Option<Commit>, Option<Reservation>)> {
        let tip = self.repo.ref_tip(&format!("{SEEN}{FOLDER}{item}"))?;
        let (me, activity) = (self.id()?, self.activity()?);
        let held = tip.as_ref().and_then(|tip| self.held(item.clone(), tip, &me, &activity));
        Ok((tip, held))
    }

    fn held(&self, item: PageId, tip: &Commit, me: &str, activity: &Activity) -> Option<Reservation> {
        let (machine_id, machine, active_at) = match self.read::<Option<Stub>>(tip) {
            Some(stub) => {
                let Stub { id, machine, at } = stub?;
                let reported = activity.get(&(id.clone(), item.clone())).copied();
                (id, text::line(&machine, NAME_LIMIT), reported.max(Some(at)))
            }
            // What cannot be read is not free, but can be taken over.
            None => (String::new(), "an unknown machine".into(), None),
        };
        let held = Reservation { item, machine, mine: machine_id == me, active_at, stale: false, machine_id };
        Some(Reservation { stale: held.is_idle_for(STALE_AFTER), ..held })
    }

    fn activity(&self) -> Result<Activity> {
        let mut activity = Activity::new();
        for machine in self.machines()? {
            let items = machine.threads.into_iter().filter_map(|thread| thread.roadmap);
            activity.extend(items.filter_map(|item| Some(((machine.id.clone(), item), machine.at?))));
        }
        Ok(activity)
    }
}
