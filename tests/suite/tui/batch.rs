//! No key may land on a question that it was not meant for.

use ork::{
    model::{Event, Fault},
    tui::{Job, Message, Order},
};

use super::{
    scene::{self, Story},
    seat::{self, Seat},
};

fn answers(seat: &mut Seat) -> Vec<String> {
    let Order::Answer(replies) = seat.order() else { panic!("not an answer") };
    let written = |reply: &ork::tui::Reply| {
        format!(
            "{} {}{}",
            reply.question.code,
            reply.option.unwrap_or('-'),
            reply.text.as_deref().unwrap_or_default()
        )
    };
    replies.iter().map(written).collect()
}

fn urgent_question_arrives(seat: &mut Seat) {
    seat.stories.push(Story::started("late", "Late", 1).asks(0, "Z9ZZ", scene::escalation()));
    seat.refresh();
    assert_eq!(seat.take_jobs(), [Job::Notify("late: The runtime is not logged in. Try again?".into())]);
}

#[test]
fn five_questions_take_six_keys() {
    let story = |n: i64| {
        Story::started(&format!("t{n}"), "T", 20 - n).asks(10 - n, &format!("E{n}EE"), scene::doubt("Which?"))
    };
    let mut seat = Seat::with((2..8).map(story).collect(), "default");
    seat.keys("a").shows("1 more in the next batch").keys("a b c enter a");
    assert_eq!(seat.take_jobs(), []);
    assert_eq!(answers(seat.keys("enter")), ["E2EE a", "E3EE b", "E4EE c", "E5EE b", "E6EE a"]);
}

#[test]
fn choices_can_be_undone_skipped_and_written() {
    let mut seat = Seat::new();
    seat.keys("a a a u u e").write("per tenant").keys("enter s b").write(": smaller").keys("enter enter");
    assert_eq!(answers(&mut seat), ["K7QM -per tenant", "P4WE b: smaller"]);
}

#[test]
fn what_is_irreversible_takes_its_own_key() {
    let mut seat = Seat::new();
    seat.keys("a enter enter enter enter enter").shows("takes its own key").keys("e").shows("not words");
    assert_eq!(seat.take_jobs(), []);
    assert_eq!(answers(seat.keys("a s enter")), ["K7QM b", "X9TD a"]);
}

#[test]
fn a_question_that_arrives_moves_no_row() {
    let mut seat = Seat::new();
    seat.keys("a");
    urgent_question_arrives(&mut seat);
    assert_eq!(seat.ui.title(), "(4) ork · shop-api");
    assert_eq!(answers(seat.wait(5).keys("c s s enter")), ["K7QM c"]);
}

#[test]
fn a_question_that_arrives_just_before_the_batch_opens_waits() {
    let mut seat = Seat::new();
    urgent_question_arrives(&mut seat);
    assert_eq!(answers(seat.keys("a a s s enter")), ["K7QM a"]);
    assert_eq!(answers(seat.wait(2).keys("a a G enter")), ["Z9ZZ a"]);
}

#[test]
fn a_withdrawn_question_keeps_its_row_and_takes_no_answer() {
    let mut seat = Seat::new();
    seat.keys("a");
    seat.stories[0] = seat.stories[0].clone().then(0, Event::Withdrawn { serial: 1 });
    seat.refresh().shows("no longer open");
    assert_eq!(answers(seat.keys("a s a enter")), ["P4WE a"]);
}

#[test]
fn keys_meant_for_a_question_that_has_just_left_do_nothing() {
    let mut seat = Seat::new();
    seat.stories[0] = seat.stories[0].clone().then(0, Event::Withdrawn { serial: 1 });
    seat.refresh().keys("a a").shows("just changed").keys("enter");
    assert_eq!(seat.take_jobs(), []);
}

#[test]
fn choices_survive_leaving_and_a_refusal() {
    let mut seat = Seat::new();
    let order = seat.keys("a c esc a s s enter").order();
    seat.send(Message::Done(order, Err(Fault::usage("no"))));
    assert_eq!(answers(seat.keys("a s s enter")), ["K7QM c"]);
}

#[test]
fn one_batch_serves_all_projects() {
    let mut seat = Seat::with(Vec::new(), "default");
    let other = [Story::started("logo", "Logo", 8).asks(7, "W3EB", scene::doubt("Which?"))];
    seat.send(Message::Project(seat::project("website", &other))).shows("website/logo");
    let Order::Answer(replies) = seat.keys("a a enter").order() else { panic!("not an answer") };
    assert!(replies[0].root.ends_with("website"));
}
