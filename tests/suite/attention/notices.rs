//! When the owner is interrupted, and the `notify` command.

use std::fs;

use chrono::{TimeDelta, Utc};
use ork::app::attention::{Pulse, Told};

use super::{asking, assert_has, bot_api::StopsListener};
use crate::support::{World, eventually};

#[test]
fn summaries_are_an_hour_apart_and_each_deadline_renews_once() {
    let world = asking();
    let (mut told, start) = (Told::default(), Utc::now());
    let mut sent_after = |minutes| {
        let now = start + TimeDelta::minutes(minutes);
        let pulse = Pulse::of(&world.app(), ork::model::Zone::UTC, now).unwrap();
        let due = told.due(&pulse);
        due.iter().for_each(|notice| told.delivered(*notice, &pulse));
        due.into_iter().map(<&str>::from).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(sent_after(0), "");
    world.ask("one");
    assert_eq!(sent_after(5), "summary");
    world.ask("two");
    assert_eq!([6, 64, 65, 130].map(&mut sent_after), ["", "", "summary", ""]);
    assert_eq!([250, 400, 490].map(&mut sent_after), ["question question", "", "question question"]);
}

#[test]
fn the_notify_command_gets_notices_as_text_with_nobody_starting_a_listener() {
    let world = World::new().agent(&[]);
    world.settings("notify: '{ echo \"[$ORK_NOTICE]\"; cat; } >> notices'\n");
    let _listener = StopsListener::of(&world);
    let notices = || fs::read_to_string(world.home.join("notices")).unwrap_or_default();
    world.ork(&["run", "add $(touch pwned) `touch pwned`", "--mode", "fast", "--name", "mark"]).exits(5);
    eventually("the summary comes", || notices().contains("$(touch pwned)"));
    world.ork(&["ship", "mark", "--authorize-push"]).ok();
    eventually("the shipment is told", || notices().contains("✓ mark shipped to origin/main"));
    world.ork(&["telegram", "test"]).ok();
    assert_has(&notices(), &["[summary]\n1 pending", "[shipped]", "[test]"]);
    assert!(!world.home.join("pwned").exists());

    world.settings("notify: 'echo no route >&2; exit 7'\n");
    assert_has(&world.ork(&["telegram", "test"]).exits(1).stderr, &["notify command failed", "no route"]);
    world.settings("");
    let user = ork::app::attention::User::new(&world.env, "ork".as_ref()).unwrap();
    eventually("the listener ends with its last channel", || user.listener().unwrap().is_none());
    assert_has(&world.ork(&["telegram", "listen"]).exits(2).stderr, &["ork telegram setup"]);
}
