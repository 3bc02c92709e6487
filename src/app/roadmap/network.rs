//! Reservations, and the other machines.

use std::time::Duration;

use chrono::Utc;
use serde::Serialize;

use super::{Contact, Machine, PageId, RemoteThread, Reservation, Taken, checkout, courier::REFRESH};
use crate::{
    app::{App, Scope},
    model::{Fault, Reason, Result, Time},
    roadmap::{self, network::Station},
};

/// How many machines a digest names. The rest are counted.
const NAMED: usize = 3;

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Network {
    /// This machine's name, once it has joined.
    pub name: Option<String>,
    /// The others, as they were when the remote was last reached.
    pub machines: Vec<Machine>,
    pub contact: Contact,
}

impl Network {
    /// On one line, which is empty only if the remote has said that there is no other machine.
    pub fn digest(&self, now: Time) -> String {
        let named =
            self.machines.iter().take(NAMED).map(|other| format!("{} ({})", other.name, other.digest(now)));
        let more = (self.machines.len() > NAMED).then(|| format!("and {} more", self.machines.len() - NAMED));
        self.contact.warning(now).into_iter().chain(named).chain(more).collect::<Vec<_>>().join(" · ")
    }
}

pub struct Reservations {
    /// As they were when the remote was last reached.
    pub held: Vec<Reservation>,
    pub contact: Contact,
}

impl App {
    pub(super) fn station(&self) -> Station<'_> {
        Station::new(self.ctx.repo(), &self.ctx.project.state)
    }

    pub(super) fn report(&self) -> Result<Vec<RemoteThread>> {
        Ok(RemoteThread::of(&self.threads(Scope::Live)?))
    }

    /// With `over`, it displaces a machine that has been idle on the item for that long.
    pub fn take_item(&self, item: &PageId, over: Option<Duration>) -> Result<Taken> {
        roadmap::open_item(checkout(self.ctx.repo())?, item)?;
        self.station().take(item, over)
    }

    /// Says whether this machine held it.
    pub fn release_item(&self, item: &PageId) -> Result<bool> {
        self.station().release(item)
    }

    pub fn reservations(&self) -> Result<Reservations> {
        let station = self.station();
        let contact = self.contact_after(station.fetch())?;
        Ok(Reservations { held: station.reservations()?, contact })
    }

    /// Refuses a thread on an item that another machine holds. One that has joined takes the item.
    /// Work does not stop for a remote that cannot be reached: the result is then a note for the owner.
    pub(in crate::app) fn claim_item(&self, item: Option<&str>) -> Result<Option<String>> {
        let station = self.station();
        let (Some(item), Some(_)) = (item, station.remote()?) else { return Ok(None) };
        let item: PageId = item.parse()?;
        let asked = if station.is_joined()? { station.take(&item, None).map(drop) } else { station.fetch() };
        match (station.reservations()?.iter().find(|held| held.item == item && !held.mine), asked) {
            (Some(held), _) => Err(held.refusal()),
            (None, Err(fault)) if fault.reason == Reason::LeaseBusy => Err(fault),
            (None, asked) => {
                Ok(asked.err().map(|fault| format!("another machine may work on {item} too: {fault}")))
            }
        }
    }

    pub fn join_network(&self, name: Option<&str>) -> Result<Network> {
        self.station().join(name, self.report()?)?;
        if !self.report()?.is_empty() {
            self.wake_courier();
        }
        self.network_as_seen()
    }

    /// Takes back this machine's report, or that of the named one.
    pub fn leave_network(&self, name: Option<&str>) -> Result<()> {
        let station = self.station();
        match name {
            Some(name) if name != station.name()? => station.forget(name),
            _ => station.leave().map_err(|fault| {
                let message =
                    format!("this machine no longer reports, but its last report is still there: {fault}");
                Fault { message, ..fault }.next("once the remote answers: ork network leave")
            }),
        }
    }

    /// Asks the remote now.
    pub fn network(&self) -> Result<Network> {
        let contact = self.contact_after(self.station().exchange(self.report()?))?;
        Ok(Network { contact, ..self.network_as_seen()? })
    }

    /// The other machines as last seen, if this one has joined. It never waits for the remote: an old view is
    /// refreshed in the background, and the ledger's bell then rings.
    pub fn machines(&self) -> Result<Option<Network>> {
        if !self.station().is_joined()? {
            return Ok(None);
        }
        let network = self.network_as_seen()?;
        if network
            .contact
            .tried_at
            .is_none_or(|at| (Utc::now() - at).to_std().is_ok_and(|age| age >= REFRESH))
        {
            self.wake_courier();
        }
        Ok(Some(network))
    }

    fn network_as_seen(&self) -> Result<Network> {
        let station = self.station();
        let name = station.is_joined()?.then(|| station.name()).transpose()?;
        Ok(Network { name, machines: station.others()?, contact: station.contact()? })
    }

    /// A remote that cannot be reached is part of the answer. Any other fault is the whole of it.
    fn contact_after(&self, asked: Result<()>) -> Result<Contact> {
        let contact = self.station().contact()?;
        match asked {
            Err(fault) if contact.error.as_ref() != Some(&fault) => Err(fault),
            _ => Ok(contact),
        }
    }
}
