//! `ork pulse` and `ork monitor`.

use std::{
    io::{BufRead, BufReader},
    process::{Child, Stdio},
    sync::mpsc,
    time::Duration,
};

use serde_json::{Value, json};

use super::{asking, assert_has};
use crate::support::{ORK, Output, World};

#[test]
fn a_quiet_project_says_so_and_no_pool_starts() {
    let world = World::new();
    let said = world.ork(&["pulse"]).ok().stdout;
    assert!(said.starts_with("Nothing needs you") && said.lines().count() == 1, "{said}");
    assert_eq!(world.pool(), None);
    let outside = |args: &[&str]| Output::of(world.command(ORK).args(args).current_dir(&world.home), "");
    outside(&["pulse"]).exits(4);
    outside(&["pulse", "--all"]).ok();
}

#[test]
fn a_busy_project_fits_ten_lines_and_names_its_zone_once() {
    let world = asking();
    world.settings("owner: {timezone: Asia/Kathmandu}\n");
    let code = world.ask("shipped");
    world.ork(&["answer", &code, "a"]).ok();
    world.delivery_of("shipped");
    world.ork(&["ship", "shipped", "--authorize-push"]).ok();
    for name in ["one", "two", "three", "four"] {
        world.ask(name);
    }
    world.script_agent(&[
        ("GO", "echo '{\"summary\": \"Nothing\", \"claims\": []}'"),
        ("GO-FIX", "echo '{\"summary\": \"Nothing\", \"claims\": []}'"),
    ]);
    let stuck = world.json(&["run", "fail", "--mode", "fast", "--name", "stuck"]);
    assert_eq!(stuck["thread"]["state"], "blocked", "{stuck}");

    let pulse = world.json(&["pulse"]);
    let counts = ["pending", "urgent", "blocking", "critical"].map(|field| pulse[field].clone());
    assert_eq!(counts, [5, 1, 5, 1].map(Value::from));
    assert_eq!(pulse["threads"], json!({"blocked": 1, "waiting": 4}));
    assert_eq!(pulse["questions"][0]["thread_name"], "stuck");

    let said = world.ork(&["pulse"]).ok().stdout;
    let landed: ork::model::Time = serde_json::from_value(pulse["shipped"][0]["at"].clone()).unwrap();
    let local = (landed + chrono::TimeDelta::minutes(345)).format("%H:%M").to_string();
    assert_has(said.lines().find(|line| line.contains("✓ shipped")).unwrap(), &[&local]);
    assert_has(&said, &["and 2 more", "ork questions"]);
    assert_eq!(said.matches("Asia/Kathmandu").count(), 1);
    assert!(said.lines().count() <= 10, "{said}");
}

#[test]
fn all_covers_every_project_for_the_pulse_and_the_batch() {
    let world = asking();
    let shop = world.second_project();
    world.ask("csv");
    shop.ask("cart");
    assert_eq!(world.json(&["pulse"])["pending"], 1);
    assert_has(
        &world.ork(&["pulse", "--all"]).ok().stdout,
        &["repo/csv", "shop/cart", "ork questions --all"],
    );
    world.ork(&["questions", "--all"]).ok();
    world.ork(&["answer", "1b", "2c"]).ok();
    assert_has(&world.delivery_of("csv"), &["Semicolon"]);
    assert_has(&shop.delivery_of("cart"), &["Tab"]);
}

struct Monitor(Child, mpsc::Receiver<Value>);

impl Monitor {
    fn start(world: &World, flags: &[&str]) -> Self {
        let mut command = world.command(ORK);
        let mut child =
            command.args(["monitor", "--json"]).args(flags).stdout(Stdio::piped()).spawn().unwrap();
        let (lines, (tell, told)) = (BufReader::new(child.stdout.take().unwrap()).lines(), mpsc::channel());
        std::thread::spawn(move || {
            lines.map_while(Result::ok).try_for_each(|line| tell.send(serde_json::from_str(&line).unwrap()))
        });
        Self(child, told)
    }

    fn await_pending(&self, count: usize) {
        while self.1.recv_timeout(Duration::from_secs(60)).unwrap()["pending"] != count {}
    }
}

impl Drop for Monitor {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[test]
fn the_monitor_follows_questions_even_of_a_project_that_is_new() {
    let world = asking();
    let [here, all] = [&[][..], &["--all"]].map(|flags| Monitor::start(&world, flags));
    here.await_pending(0);
    all.await_pending(0);
    world.ask("csv");
    here.await_pending(1);
    let shop = world.second_project();
    shop.ask("cart");
    all.await_pending(2);
    world.ork(&["thread", "drop", "csv"]).ok();
    here.await_pending(0);
    all.await_pending(1);
}
