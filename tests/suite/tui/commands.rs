//! What the command line tells a person, and what it makes of what they type.

use super::pty::Pty;
use crate::support::{ORK, World};

#[test]
fn a_thread_at_work_is_named_when_no_question_is_open_and_has_nothing_to_ship() {
    let world = World::new().agent(&[("GO", "exec sleep 600")]);
    assert_eq!(world.ork(&["questions"]).ok().stdout, "Nothing needs you.\n");
    world.ork(&["run", "slow #fast", "--detach"]).ok();
    crate::support::eventually("it is said to run", || {
        world.ork(&["questions"]).ok().stdout == "No question is open; slow is running in GO.\n"
    });
    world.ork(&["thread", "pause", "slow"]).ok();
    assert!(world.ork(&["ship", "slow"]).exits(1).stderr.contains("has nothing to ship yet"));
}

#[test]
fn a_note_that_starts_with_a_is_never_guessed_at() {
    let world = World::new().agent(&[]);
    let mut terminal = Pty::spawn(&[ORK, "run", "add a mark"], &world.repo, &world.env);
    terminal.wait_for("Enter for later").send("a disaster\r").wait_for("could be option a");
    terminal.send("a: looks good\r").wait_for("Approve this plan?");
    terminal.send("a\r").wait_for("the diff: ork thread diff add-mark");
    terminal.send("\x03").wait_for("add-mark still waits for your answer");
    assert_eq!(terminal.exit(), 5);
}

#[test]
fn a_commit_is_named_once() {
    let world = World::new().agent(&[]);
    let told = world.ork(&["run", "add a mark #auto"]).ok().stderr;
    assert_eq!(told.lines().filter(|line| line.starts_with("  commit ")).count(), 1, "{told}");
}
