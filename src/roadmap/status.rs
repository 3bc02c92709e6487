//! Where each item of the roadmap stands, and its next step. It writes nothing and asks no remote.

use std::collections::HashMap;

use serde::Serialize;
use strum::Display;

use super::{
    Book, Page, PageId, Problem, Status,
    history::{History, Ties},
    network::{Machine, RemoteThread, Reservation},
    page::Shelf,
};
use crate::model::{Result, State, Summary, ThreadId, text};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Display)]
#[serde(rename_all = "kebab-case")]
pub enum Group {
    #[strum(to_string = "Needs you")]
    NeedsYou,
    #[strum(to_string = "In progress")]
    InProgress,
    Ready,
    Waiting,
    Shipped,
    Dropped,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Item {
    pub id: PageId,
    pub title: String,
    pub status: Status,
    pub group: Group,
    pub path: String,
    /// It waits for a decision of the owner's.
    pub hitl: bool,
    /// Why it is in its group. It may be empty.
    pub note: String,
    pub next: Option<String>,
    /// Its unfinished thread on this machine.
    pub thread: Option<ThreadId>,
    /// The machine that has reserved it.
    pub holder: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Roadmap {
    /// By group, then by id.
    pub items: Vec<Item>,
    pub unreadable: Vec<Problem>,
}

/// All that is known of one item beside its page.
struct Facts<'a> {
    book: &'a Book,
    history: &'a History,
    ties: &'a Ties<'a>,
    reservation: Option<&'a Reservation>,
    elsewhere: Option<&'a (&'a Machine, &'a RemoteThread)>,
}

impl Book {
    pub fn status(
        &self,
        threads: &[Summary],
        reserved: &[Reservation],
        others: &[Machine],
    ) -> Result<Roadmap> {
        let ties = Ties::of(threads);
        let history = if self.pages.is_empty() { History::default() } else { History::read(self, &ties)? };
        let reserved: HashMap<_, _> = reserved.iter().map(|held| (&held.item, held)).collect();
        let remote =
            others.iter().flat_map(|machine| machine.threads.iter().map(move |thread| (machine, thread)));
        let elsewhere: HashMap<_, _> =
            remote.filter_map(|work| Some((work.1.roadmap.as_ref()?, work))).collect();
        let item = |page: &Page| {
            let id = &page.id.value;
            let (reservation, elsewhere) = (reserved.get(id).copied(), elsewhere.get(id));
            Facts { book: self, history: &history, ties: &ties, reservation, elsewhere }.item(page)
        };
        let mut items: Vec<_> = self.on(Shelf::Roadmap).map(item).collect();
        items.sort_by_key(|item| item.group);
        Ok(Roadmap { items, unreadable: self.problems.clone() })
    }
}

type Standing = (Group, String, Option<String>);

impl Facts<'_> {
    fn item(&self, page: &Page) -> Item {
        // States are in the order of how much they need the owner.
        let thread = self
            .ties
            .to(page)
            .iter()
            .filter(|thread| !thread.is_finished())
            .min_by_key(|thread| thread.state);
        let (group, note, next) = match thread {
            Some(thread) => of_thread(page, thread),
            None if page.is_closed() => self.closed(page),
            None => self.open(page),
        };
        Item {
            id: page.id.value.clone(),
            title: page.title(),
            status: page.status.value,
            group,
            path: page.path().to_owned(),
            hitl: group == Group::NeedsYou,
            note: text::line(&note, 200),
            next,
            thread: thread.map(|thread| thread.id.clone()),
            holder: self.reservation.map(|held| held.machine.clone()),
        }
    }

    fn closed(&self, page: &Page) -> Standing {
        let group = if page.status.value == Status::Shipped { Group::Shipped } else { Group::Dropped };
        let release = self
            .reservation
            .filter(|held| held.mine)
            .map(|held| format!("ork roadmap release {}", held.item));
        let next =
            (!self.history.unwritten(page, self.ties).is_empty()).then(|| "ork docs sync --write".to_owned());
        (group, String::new(), next.or(release))
    }

    fn open(&self, page: &Page) -> Standing {
        let (id, path, history) = (&page.id.value, page.path(), self.history);
        let start = Some(format!("ork run --roadmap {id}"));
        let unwritten = history.unwritten(page, self.ties);
        let sync = if unwritten.is_empty() { "" } else { "ork docs sync --write, and " };
        let merge = [history.written(page), unwritten]
            .concat()
            .into_iter()
            .rfind(|merge| history.revert_of(merge).is_none());
        let landed = self.ties.to(page).iter().rev().find_map(|thread| thread.landed.as_ref());
        let unmerged = landed.filter(|landed| history.on_base(landed.landing.commit.as_str()).is_none());
        let is_shipped = |id| self.book.page(id).is_some_and(|other| other.status.value == Status::Shipped);
        let awaited = page.fields.after.iter().map(|id| &id.value).find(|id| !is_shipped(id));

        if let Some(decision) = decision(page) {
            decision
        } else if let Some((machine, thread)) = self.elsewhere {
            let note = format!("{} is in {} on {}", thread.name, thread.phase, machine.name);
            (Group::InProgress, note, Some("ork network status".into()))
        } else if let Some(held) = self.reservation.filter(|held| !held.mine) {
            let (stale, next) = match held.stale {
                true => (", stale", format!("ork roadmap take {id} --take-over")),
                false => ("", "ork roadmap reservations".into()),
            };
            (Group::InProgress, format!("reserved by {}{stale}", held.machine), Some(next))
        } else if let Some(merge) = merge {
            let next = format!("{sync}if so, set `status: shipped` in {path}");
            (Group::NeedsYou, format!("{} has landed: is that all of it?", merge.short()), Some(next))
        } else if let Some(landed) = unmerged {
            let (branch, base) = (&landed.landing.branch, &history.base);
            (Group::InProgress, format!("landed on {branch}"), Some(format!("merge {branch} into {base}")))
        } else if page.status.value == Status::Proposed {
            (
                Group::NeedsYou,
                "is it to be built?".into(),
                Some(format!("set `status: planned` or `dropped` in {path}")),
            )
        } else if let Some(awaited) = awaited {
            match self.book.page(awaited).filter(|other| !other.is_closed()) {
                Some(_) => {
                    (Group::Waiting, format!("after {awaited}"), Some(format!("ship {awaited} first")))
                }
                None => {
                    let next = format!("take it out of `after` in {path}");
                    (Group::NeedsYou, format!("after {awaited}, which will never ship"), Some(next))
                }
            }
        } else if page.status.value == Status::InProgress {
            (Group::InProgress, "no thread on this machine".into(), start)
        } else {
            (Group::Ready, self.reservation.map_or("", |_| "reserved by this machine").into(), start)
        }
    }
}

fn decision(page: &Page) -> Option<Standing> {
    let next = format!("write your answer in {}, and remove `decision`", page.path());
    Some((Group::NeedsYou, page.fields.decision.clone()?, Some(next)))
}

fn of_thread(page: &Page, thread: &Summary) -> Standing {
    let name = &thread.name;
    let question = thread.questions.iter().find(|question| question.is_blocking());
    let (group, next) = match (thread.state, question) {
        (_, Some(question)) => (Group::NeedsYou, format!("ork questions {}", question.code)),
        (State::Blocked, _) => (Group::NeedsYou, format!("ork retry plan {name}")),
        (State::New | State::Paused, _) => (Group::InProgress, format!("ork thread resume {name}")),
        _ => (Group::InProgress, format!("ork thread log -f {name}")),
    };
    let standing = (group, format!("{name} is {} in {}", thread.state, thread.phase), Some(next));
    decision(page).filter(|_| group != Group::NeedsYou).unwrap_or(standing)
}
