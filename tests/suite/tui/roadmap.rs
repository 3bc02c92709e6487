//! The roadmap and the other machines.

use std::fs;

use chrono::TimeDelta;
use ork::{
    app::roadmap::{Contact, Group, Item, Machine, Network, RemoteThread, Roadmap, Status},
    model::{Fault, Phase, ThreadId},
    tui::{Message, Options, Order},
};

use super::{real::open, scene, seat::Seat};
use crate::support::World;

fn item(number: u32, title: &str, group: Group, note: &str) -> Item {
    Item {
        id: format!("RM-00{number}").parse().unwrap(),
        title: title.into(),
        status: if group == Group::Shipped { Status::Shipped } else { Status::Planned },
        group,
        path: format!("docs/roadmap/RM-00{number}.md"),
        hitl: group == Group::NeedsYou,
        note: note.into(),
        next: None,
        thread: None,
        holder: None,
    }
}

fn items() -> Vec<Item> {
    let thread = Some(ThreadId::new("csv-export"));
    vec![
        item(4, "Choose a payment provider", Group::NeedsYou, "it is only proposed"),
        Item { thread, ..item(1, "Export orders", Group::InProgress, "csv-export is in GO") },
        Item {
            holder: Some("desk".into()),
            ..item(2, "Coupons", Group::InProgress, "coupons is in PLAN on desk")
        },
        Item { next: Some("ork run --roadmap RM-003".into()), ..item(3, "Gift cards", Group::Ready, "") },
        item(5, "Refunds", Group::Waiting, "after RM-004"),
        item(6, "Order history", Group::Shipped, ""),
    ]
}

fn network(machines: usize, error: Option<Fault>) -> Network {
    let ago = |minutes| Some(scene::now() - TimeDelta::minutes(minutes));
    let thread = RemoteThread {
        name: "coupons".into(),
        phase: Phase::Plan,
        waiting: true,
        roadmap: "RM-002".parse().ok(),
    };
    let all = [("desk", ago(3), vec![thread]), ("ci-box", ago(3000), Vec::new()), ("odd", None, Vec::new())];
    let all = all.map(|(name, at, threads)| Machine { id: name.into(), name: name.into(), at, threads });
    let contact = Contact { tried_at: ago(1), reached_at: ago(if error.is_some() { 40 } else { 1 }), error };
    Network { name: Some("laptop".into()), machines: all[..machines].to_vec(), contact }
}

fn show(seat: &mut Seat, items: Vec<Item>, network: Option<Network>) -> &mut Seat {
    let roadmap = Roadmap { items, unreadable: Vec::new() };
    seat.send(Message::Roadmap(
        "/src/shop-api".into(),
        Ok(roadmap),
        network.map(|network| Box::new(Ok(network))),
    ))
}

#[test]
fn reports_grow_older_and_unreachable_is_never_empty() {
    let mut seat = Seat::new();
    show(seat.keys("R").shows("Loading…"), items(), Some(network(3, None))).keys("j j j space");
    seat.snapshot("roadmap").wait(120).shows("1 waiting, 5m ago");
    let down = Some(Fault::usage("origin does not answer"));
    show(&mut seat, items(), Some(network(0, down))).resize(80, 24).snapshot("roadmap_unreachable");
    show(&mut seat, Vec::new(), Some(network(0, None))).shows("No other machine").shows("ork docs init");
    show(&mut seat, items(), None).hides("machine");
}

#[test]
fn enter_reaches_the_item_under_the_cursor_even_after_it_has_moved() {
    let mut seat = Seat::new();
    show(seat.keys("R"), items(), None).keys("/").write("Gift").keys("enter esc");
    show(&mut seat, items()[1..].to_vec(), None).keys("enter").shows("New thread on RM-003");
    let order =
        Order::Start { request: String::new(), item: Some("RM-003".into()), options: Options::default() };
    assert_eq!(seat.keys("enter").order(), order);
    seat.keys("g j enter").shows("Export orders as CSV").shows("fix 1/3");
}

#[test]
fn a_thread_starts_from_an_item_beside_another_machine() {
    let (world, desk) = (World::new().agent(&[]), World::empty());
    world.write("docs/roadmap/RM-001.md", "---\nid: RM-001\nstatus: planned\n---\n\n# Add a mark\n");
    world.commit_and_push("Plan a mark");
    desk.git(&["clone", "--quiet", world.remote.to_str().unwrap(), "."]);
    desk.ork(&["network", "join", "--name", "desk"]).ok();
    world.ork(&["network", "join", "--name", "laptop"]).ok();
    let mut tui = open(&world);
    tui.send("R").wait_for("RM-001 Add a mark").wait_for("desk  0 threads");
    tui.send("\r").wait_for("New thread on RM-001").send("\r").wait_for("Approve this goal?");
    assert_eq!(world.json(&["thread", "list"])["threads"][0]["roadmap"], "RM-001");

    fs::rename(&world.remote, world.root.join("away")).unwrap();
    world.ork(&["network", "status"]).exits(1);
    tui.send("R").wait_for("the remote is unreachable; last seen").wait_for("desk  0 threads");
}
