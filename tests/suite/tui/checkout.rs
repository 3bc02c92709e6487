//! Who holds what in a shared checkout.

use chrono::TimeDelta;
use ork::{
    app::checkout::{RegionView, SessionView, Status},
    model::Unclaimed,
    tui::Message,
};
use serde_json::json;

use super::{real::open, scene, seat::Seat};
use crate::support::{ORK, Output, World};

fn status() -> Status {
    let authors = [("csv-export", "Export orders as CSV", true), ("codex-41d2", "Rename the helpers", false)];
    let sessions = authors.map(|(name, intent, present)| {
        let seen = scene::now() - TimeDelta::minutes(if present { 1 } else { 50 });
        SessionView { name: name.into(), thread: None, intent: intent.into(), seen, present, files: 1 }
    });
    let regions = [("csv-export", "Export orders as CSV", 12, 19), ("you", "", 40, 40)];
    let regions = regions.map(|(holder, intent, first, last)| {
        let (path, holder, intent) = ("src/report/csv.rs".into(), holder.into(), intent.into());
        RegionView { path, first, last, holder, thread: None, intent }
    });
    let suspects = vec!["csv-export".into(), "you".into()];
    let unclaimed = vec![Unclaimed { number: 1, places: vec!["Cargo.lock:3-9".into()], suspects }];
    Status { sessions: sessions.into(), regions: regions.into(), unclaimed, ..Status::default() }
}

fn show(seat: &mut Seat, status: Status) -> &mut Seat {
    seat.send(Message::Checkout("/src/shop-api".into(), Ok(Box::new(status))))
}

#[test]
fn the_header_leads_to_the_view_and_a_watcher_that_is_down_is_said() {
    let mut seat = Seat::new();
    show(&mut seat, Status::default()).hides("checkout").keys("W").shows("Nobody shares").keys("esc");
    show(&mut seat, status()).shows("1 in your checkout W");
    let mut down = status();
    down.watcher.wanted = true;
    show(&mut seat, down).resize(80, 24).keys("W").snapshot("checkout");
}

#[test]
fn a_sessions_edit_shows_while_the_screen_is_open() {
    let world = World::new().agent(&[]);
    let mut tui = open(&world);
    tui.send("W").wait_for("Nobody shares");
    let hook = |event: &str| {
        let edit = json!({"file_path": "greet.sh", "old_string": "hello", "new_string": "hi"});
        let input = json!({
            "hook_event_name": event, "session_id": "one", "cwd": world.repo, "prompt": "Shorten the greeting",
            "tool_name": "Edit", "tool_input": edit, "tool_use_id": "1",
        });
        Output::of(world.command(ORK).args(["__gate", "claude"]).arg(&world.repo), &input.to_string()).ok();
    };
    hook("UserPromptSubmit");
    hook("PreToolUse");
    world.write("greet.sh", "echo hi\n");
    hook("PostToolUse");
    tui.wait_for("greet.sh:1").wait_for("Shorten the greeting  claude-one");
}
