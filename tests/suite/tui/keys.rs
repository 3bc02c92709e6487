//! What keys and clicks ask of the app.

use crossterm::event::{Event, MouseEventKind};
use ork::{
    model::{self, AgentPhase, Fault, ThreadId},
    tui::{Editing, Job, Message, Options, Order, Verb},
};

use super::{scene, seat::Seat};

fn ids(names: &[&str]) -> Vec<ThreadId> {
    names.iter().copied().map(ThreadId::new).collect()
}

fn start(request: &str) -> Order {
    Order::Start { request: request.into(), item: None, options: Options::default() }
}

#[test]
fn a_workflow_and_a_squad_are_picked_for_one_request() {
    let mut seat = Seat::new();
    seat.resize(100, 24)
        .keys("n ctrl-t")
        .snapshot("workflows")
        .write("vis")
        .keys("enter ctrl-s down enter ctrl-l");
    let order = seat.snapshot("composer_options").keys("enter").order();
    let (workflow, squad) = (Some("vision".into()), Some("strict".into()));
    let options = Options { workflow, squad, shared: true, ..Options::default() };
    assert_eq!(order, Order::Start { request: String::new(), item: None, options });
    assert_eq!(seat.keys("n").write("next").keys("enter").order(), start("next"));
    seat.send(Message::Done(order, Err(Fault::usage("no"))))
        .keys("n")
        .shows("[vision]")
        .shows("squad: strict");
    seat.keys("tab").hides("[vision]");
}

#[test]
fn merging_asks_first() {
    let mut seat = Seat::new();
    assert_eq!(seat.keys("M enter").shows("Merge?").take_jobs(), []);
    assert_eq!(seat.keys("y").order(), Order::Merge);
}

#[test]
fn several_threads_are_dropped_and_brought_back() {
    let mut seat = Seat::new();
    let both = ids(&["tsv-export", "csv-export"]);
    let order = seat.keys("/").write("export").keys("enter * x").order();
    assert_eq!(order, Order::Each(Verb::Drop, both.clone()));
    seat.send(Message::Done(order, Ok(()))).shows("Dropped 2 threads · u undoes it");
    assert_eq!(seat.keys("u").order(), Order::Each(Verb::Restore, both));
}

#[test]
fn an_action_never_reaches_a_thread_that_the_filter_hides() {
    let mut seat = Seat::new();
    assert_eq!(
        seat.keys("space /").write("tokio").keys("enter p").order(),
        Order::Each(Verb::Pause, ids(&["bump-tokio"]))
    );
    assert_eq!(seat.keys("esc j j p").order(), Order::Each(Verb::Resume, ids(&["search-index"])));
}

#[test]
fn the_selection_stays_on_a_thread_that_moves() {
    let mut seat = Seat::on_running_thread();
    seat.stories[3] = seat.stories[3].clone().then(0, model::Event::Paused);
    assert_eq!(seat.refresh().keys("v").order(), Order::Each(Verb::Verify, ids(&["csv-export"])));
}

#[test]
fn shipping_takes_its_own_key_and_names_the_commit() {
    let mut seat = Seat::on_running_thread();
    assert_eq!(seat.keys("S enter enter n").take_jobs(), []);
    let seen = (ThreadId::new("csv-export"), model::Commit::new("5d4c3b2a19"));
    assert_eq!(seat.keys("S y").order(), Order::Ship(vec![seen]));
}

#[test]
fn a_paste_is_text_and_never_keys() {
    let mut seat = Seat::new();
    assert_eq!(seat.input(Event::Paste("xq\r".into())).take_jobs(), []);
    seat.keys("n")
        .input(Event::Paste("one\r\ntwo\rthree\x1b[31m".into()))
        .input(Event::Paste("x".repeat(300_000)));
    assert_eq!(seat.shows("longer than 256 KiB").keys("enter").order(), start("one\ntwo\nthree"));
}

#[test]
fn a_request_is_never_lost() {
    let mut seat = Seat::new();
    let order = seat.keys("n enter").write("draft").keys("up up down down esc n enter").order();
    assert_eq!(order, start("draft"));
    seat.send(Message::Done(order, Err(Fault::usage("no identity")))).shows("no identity");
    assert_eq!(seat.keys("n enter").order(), start("draft"));
    assert_eq!(seat.keys("n up enter").order(), start("the last\nrequest"));
}

#[test]
fn tab_completes_a_tag_or_goes_to_the_next_mode() {
    let mut seat = Seat::new();
    assert_eq!(seat.keys("n").write("x #f").keys("tab enter").order(), start("x #Fast"));
    assert_eq!(
        seat.keys("n").write("not `#maestro`").keys("tab tab enter").order(),
        start("#Auto not `#maestro`")
    );
}

#[test]
fn files_are_attached_by_drop_or_by_path() {
    let mut seat = Seat::new();
    seat.keys("n").write("see").input(Event::Paste("/tmp/a\\ b.PNG /tmp/c.jpg ".into()));
    seat.keys("ctrl-o").write("c.jpg").keys("enter ctrl-o").write("spec.pdf").keys("enter enter");
    assert_eq!(
        seat.order(),
        Order::Start {
            request: "see".into(),
            item: None,
            options: Options {
                attachments: vec!["/tmp/a b.PNG".into(), "spec.pdf".into()],
                ..Options::default()
            }
        }
    );
}

#[test]
fn comments_go_as_one_message_with_their_lines() {
    let mut seat = Seat::on_running_thread();
    seat.keys("d c")
        .shows("Move to a line")
        .keys("j j j j j j c")
        .write("Why?")
        .keys("enter ] j c")
        .write("typo")
        .keys("enter");
    seat.keys("j c").write("!").keys("enter").shows("2 comments not sent");
    let Order::Say(_, text) = seat.keys("C").order() else { panic!("not a message") };
    let expected = "docs/relatório.md:1\n> # Reports\ntypo!\n\nsrc/report/csv.rs:15 (a line that you removed)\n> writeln!(out, \"id,total\")?;\nWhy?";
    assert!(text.ends_with(expected), "{text}");
    seat.hides("typo");
}

#[test]
fn a_goal_is_edited_as_yaml_and_a_bad_edit_is_kept() {
    let mut seat = Seat::new();
    seat.keys("e").shows("no goal or plan waits");
    let edit = |seat: &mut Seat| match seat.keys("e").take_jobs().pop() {
        Some(Job::Edit(editing @ Editing::Report(..), text)) => (editing, text),
        other => panic!("{other:?}"),
    };
    let (editing, text) = edit(seat.keys("j j"));
    assert_eq!(
        seat.send(Message::Edited(editing.clone(), Ok(text.clone()))).shows("unchanged").take_jobs(),
        []
    );
    let broken = text.replace("summary", "sumary");
    seat.send(Message::Edited(editing.clone(), Ok(broken.clone()))).shows("no field `sumary`");
    assert_eq!(edit(&mut seat).1, broken);
    seat.send(Message::Edited(editing, Ok(text.replace("per order", "per invoice"))));
    let Order::Revise(_, AgentPhase::Goal, report) = seat.order() else { panic!("not a revision") };
    assert_eq!(report.claims[0].statement, "exports one row per invoice");
}

#[test]
fn search_unfolds_its_match_and_copy_takes_the_entry() {
    let mut seat = Seat::on_running_thread();
    seat.hides("use std::io").keys("enter /").write("std::IO").keys("enter").shows("No match");
    seat.keys("/").write("std::io").keys("enter").shows("use std::io").keys("y");
    assert_eq!(
        seat.take_jobs(),
        [Job::Copy("Read  src/report/csv.rs\nuse std::io;\n\npub fn export() {}".into())]
    );
    seat.keys("n").hides("New thread").keys("esc n").shows("New thread");
}

#[test]
fn the_palette_runs_actions_and_commands() {
    let mut seat = Seat::on_running_thread();
    let mut run = |typed: &str, keys: &str| match seat.keys(":").write(typed).keys(keys).take_jobs().pop() {
        Some(Job::Run { args, .. }) => args,
        other => panic!("{other:?}"),
    };
    assert_eq!(run("take", "enter"), ["thread", "attach", "csv-export"]);
    assert_eq!(run("ork ledger", "enter enter"), ["ledger", "verify"]);
    assert_eq!(run("ork thread say x '$(a b)'", "enter enter"), ["thread", "say", "x", "$(a b)"]);
}

#[test]
fn the_mouse_reaches_threads_tabs_entries_hints_and_options() {
    let mut seat = Seat::new();
    seat.resize(120, 44)
        .click("csv-export")
        .click("Read ")
        .shows("use std::io")
        .click("Plan")
        .shows("Request");
    seat.mouse(MouseEventKind::ScrollDown, "bump-tokio").shows("Fix the flaky upload test");
    seat.click("3 questions").click("Per address").click("Send 1 answer").click("Send 1 answer");
    std::assert_matches!(seat.order(), Order::Answer(replies) if replies[0].option == Some('c'));
    assert_eq!(seat.keys("esc").click("q quit").take_jobs(), [Job::Quit]);
}

#[test]
fn sequences_and_hints_follow_the_keymap() {
    let mut seat = Seat::with(scene::stories(), "vim");
    seat.shows("i message")
        .keys("G")
        .shows("Try GraphQL")
        .keys("g")
        .shows(" g …")
        .keys("g")
        .shows("Limit failed logins");
    assert_eq!(Seat::with(Vec::new(), "emacs").keys("ctrl-x ctrl-c").take_jobs(), [Job::Quit]);
}

#[test]
fn an_idle_screen_wakes_once_a_minute() {
    let mut seat = Seat::new();
    seat.screen();
    assert_eq!((seat.ui.next_change() - scene::now()).num_seconds(), 60);
}
