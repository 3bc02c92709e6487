//! The board: the view, and `ork board`.

use ork::{
    config::yaml,
    model::*,
    tui::{Message, Order, Verb},
};
use serde_json::{Value, json};

use super::{
    scene::{self, Story},
    seat::{self, Seat},
};
use crate::support::World;

/// The usual scene, with a vision and four of its tasks.
fn with_a_vision() -> Seat {
    let mut stories = scene::stories();
    let behind = |name: &str| Event::Held(Some(Hold::Behind { thread: name.into() }));
    let vision =
        Story::started("checkout", "A new checkout", 90).reports(90, 85, AgentPhase::Go, "summary: a");
    stories.extend([
        vision.then(80, behind("cart")),
        Story::started("prices", "Price a cart", 80).shipped(20),
        Story::started("cart", "Keep the cart", 80).works(9, AgentPhase::Go),
        Story::started("payment", "Take a payment", 80).then(80, behind("cart")),
        Story::started("coupons", "Accept coupons", 80).then(30, Event::Dropped),
    ]);
    let mut project = seat::project("shop-api", &stories);
    let [.., vision, prices, cart, payment, coupons] = &mut project.threads[..] else { unreachable!() };
    payment.after = vec![prices.id.clone(), cart.id.clone()];
    for task in [prices, cart, payment, coupons] {
        task.parent = Some(vision.id.clone());
        vision.after.push(task.id.clone());
    }
    let mut seat = Seat::with(stories, "default");
    seat.send(Message::Project(project)).keys("b");
    seat
}

#[test]
fn the_board_at_every_size() {
    let mut seat = with_a_vision();
    seat.resize(160, 40).snapshot("board").resize(80, 24).snapshot("board_80x24");
    seat.resize(50, 20).snapshot("board_narrow").resize(120, 32);
    seat.keys("/").write("checkout").keys("enter").snapshot("board_of_a_vision");
}

#[test]
fn keys_and_clicks_choose_a_card_for_any_action() {
    let mut seat = with_a_vision();
    let paused = |name: &str| Order::Each(Verb::Pause, vec![ThreadId::new(name)]);
    assert_eq!(seat.keys("left p").order(), paused("flaky-upload"));
    assert_eq!(seat.keys("left G p").order(), paused("cart"));
    assert_eq!(seat.click("payment").shows("after cart · of checkout").keys("p").order(), paused("payment"));
    seat.keys("enter").shows("held until cart lands").keys("b").shows("To do").keys("esc").hides("To do");
}

fn names(board: &Value) -> Value {
    let column = |column: &Value| {
        let cards: Vec<_> = column["cards"].as_array().unwrap().iter().map(|card| &card["name"]).collect();
        (column["name"].as_str().unwrap().to_owned(), json!(cards))
    };
    Value::Object(board["columns"].as_array().unwrap().iter().map(column).collect())
}

#[test]
fn the_command_prints_one_board_as_text_json_and_yaml() {
    let world = World::new().agent(&[]);
    world.ork(&["run", "ask first"]).exits(5);
    world.ork(&["run", "ship this #auto"]).ok();
    world.ork(&["thread", "new", "later: [yes], 'no' & \"null\""]).ok();
    let board = world.json(&["board"]);
    let later = board["columns"][0]["cards"][0]["name"].as_str().unwrap();
    assert_eq!(
        names(&board),
        json!({"to-do": [later], "doing": [], "checking": [], "needs-you": ["ask-first"], "done": ["ship-this"]})
    );
    let exported: Value = yaml::parse(&world.ork(&["board", "--yaml"]).ok().stdout, "board").unwrap();
    assert_eq!(exported["columns"], board["columns"]);
    assert!(world.ork(&["board"]).ok().stdout.contains("Needs you 1\n  ? ask-first"));
    assert_eq!(names(&world.json(&["board", "ask"]))["done"], json!([]));
    world.ork(&["board", "nobody"]).exits(2);
    world.ork(&["board", "--yaml", "--json"]).exits(2);
}
