//! The pages of the roadmap and of the other machines.

use super::{Entry, Item, thread::fault};
use crate::{
    app::roadmap::{self, Group, Machine, Network, Roadmap},
    model::{Result, Time},
    tui::theme::Role,
};

fn entry(item: &roadmap::Item) -> Item {
    let (role, mark) = match item.group {
        Group::NeedsYou => (Role::Attention, "?"),
        Group::InProgress => (Role::Running, "●"),
        Group::Ready => (Role::Text, "○"),
        Group::Waiting => (Role::Muted, "◷"),
        Group::Shipped => (Role::Good, "✓"),
        Group::Dropped => (Role::Muted, "×"),
    };
    let id = item.id.to_string();
    let mut left =
        vec![(role, format!("{mark} ")), (Role::Code, format!("{id} ")), (Role::Text, item.title.clone())];
    left.extend(item.hitl.then(|| (Role::Attention, " #HITL".into())));
    let body = [
        Some(format!("{}, in {}", item.status, item.path)),
        Some(item.note.clone()).filter(|note| !note.is_empty()),
        item.next.as_ref().map(|next| format!("next: {next}")),
    ];
    Entry {
        id,
        left,
        aside: item.note.clone(),
        right: item.holder.iter().map(|holder| (Role::Attention, format!("held by {holder}"))).collect(),
        body: body.into_iter().flatten().collect::<Vec<_>>().join("\n"),
        ..Entry::default()
    }
    .into()
}

/// The id of an item's entry is the item's.
pub fn items(roadmap: &Result<Roadmap>) -> Vec<Item> {
    let Roadmap { items, unreadable } = match roadmap {
        Ok(roadmap) => roadmap,
        Err(error) => return fault(error),
    };
    let mut sections: Vec<Vec<Item>> = Vec::new();
    if !unreadable.is_empty() {
        let problems = unreadable.iter().map(|problem| Item::text("✗ ", Role::Bad, problem.to_string()));
        sections.push([Item::heading("Cannot be read")].into_iter().chain(problems).collect());
    }
    for group in items.chunk_by(|one, other| one.group == other.group) {
        let heading = Item::Heading(group[0].group.to_string(), group.len().to_string());
        sections.push([heading].into_iter().chain(group.iter().map(entry)).collect());
    }
    if sections.is_empty() {
        return vec![Item::note(
            "There are no roadmap items. `ork docs init` writes the pages to start from.",
        )];
    }
    sections.join(&Item::Gap)
}

fn machine(machine: &Machine, now: Time, previewed: bool) -> Item {
    let line = |thread: &roadmap::RemoteThread| {
        let item = thread.roadmap.as_ref().map_or_default(|item| format!(" · {item}"));
        let waiting = if thread.waiting { " · waits for its owner" } else { "" };
        format!("{} · {}{item}{waiting}", thread.name, thread.phase)
    };
    let role = if machine.at.is_some() { Role::Muted } else { Role::Bad };
    Entry {
        id: machine.id.clone(),
        left: vec![(Role::Title, machine.name.clone()), (role, format!("  {}", machine.digest(now)))],
        body: machine.threads.iter().map(line).collect::<Vec<_>>().join("\n"),
        previewed,
        ..Entry::default()
    }
    .into()
}

/// It says that there is no other machine only if the remote has said so. Threads are folded unless all fit in `rows`.
pub fn machines(network: &Result<Network>, now: Time, rows: usize) -> Vec<Item> {
    let Network { machines, contact, .. } = match network {
        Ok(network) => network,
        Err(error) => return fault(error),
    };
    let warning = contact.warning(now).map(|warning| {
        let body = contact.error.iter().map(|error| error.message.clone()).collect();
        Entry {
            id: "contact".into(),
            left: vec![(Role::Bad, format!("! {warning}"))],
            body,
            ..Entry::default()
        }
        .into()
    });
    let all_fit =
        machines.iter().map(|other| 1 + other.threads.len()).sum::<usize>() + warning.iter().len() <= rows;
    let items: Vec<_> =
        warning.into_iter().chain(machines.iter().map(|other| machine(other, now, all_fit))).collect();
    if items.is_empty() { vec![Item::note("No other machine has joined.")] } else { items }
}
