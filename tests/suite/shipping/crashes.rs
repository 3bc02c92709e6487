//! A pool that is killed in the middle of a push, and what the next one makes of it.

use std::process::Stdio;

use super::Shop;
use crate::support::{ORK, eventually};

/// Ships two threads, kills the pool when git has just started to push them, and lets that push go on
/// after `meanwhile`. The script `fate` decides what becomes of it.
fn killed_while_pushing(manifest: &str, fate: &str, meanwhile: impl Fn(&Shop)) -> Shop {
    let shop = Shop::new(manifest);
    let threads = ["one", "two"].map(|name| shop.thread(name, ""));
    shop.sh("mkfifo ../go");
    let once = "if mkdir \"$WORLD/pushing\" 2> /dev/null; then read _ < \"$WORLD/go\"";
    shop.script("../receive", &format!("{once}\n{fate}\nfi\nexec git receive-pack \"$@\""));
    shop.sh("git config remote.origin.receivepack \"$WORLD/receive\"");

    let mut ship = shop.world.command(ORK);
    ship.args(["ship", &threads[0].id, &threads[1].id, "--authorize-push"]);
    let mut ship = ship.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    eventually("the push has begun", || shop.world.root.join("pushing").exists());
    ship.kill().unwrap();
    ship.wait().unwrap();
    shop.world.kill_pool();

    meanwhile(&shop);
    for thread in &threads {
        shop.ork(&["thread", "wait", &thread.id]).succeeded();
    }
    assert_eq!(shop.sh("git log --format=%B main | grep -c ^Ork-Thread"), "2");
    assert_eq!(shop.landed(), ["one", "two"]);
    shop.assert_in_step();
    shop
}

#[test]
fn a_push_that_arrives_after_the_crash_is_not_made_again() {
    for merge in ["merge", "squash"] {
        let shop = killed_while_pushing(&format!("merge: {merge}"), "", |shop| {
            shop.sh("echo > ../go");
            eventually("the push has arrived", || !shop.landed().is_empty());
            shop.push_from_elsewhere("touch later");
            shop.sh("git pull -q");
        });
        assert_eq!(shop.sh("git -C ../remote.git reflog main | grep -c ."), "3");
    }
}

#[test]
fn a_push_that_is_still_on_its_way_and_its_repeat_are_the_same_commit() {
    let shop = killed_while_pushing("", "git receive-pack \"$@\"; touch \"$WORLD/late\"; exit", |_| {});
    let landed = shop.sh("git rev-parse main; echo > ../go");
    eventually("the first push has ended", || shop.world.root.join("late").exists());
    assert_eq!(shop.sh("git -C ../remote.git rev-parse main"), landed);
}

#[test]
fn a_push_that_was_lost_while_the_remote_moved_is_merged_anew() {
    let shop = killed_while_pushing("", "exit 1", |shop| {
        shop.sh("echo > ../go");
        shop.push_from_elsewhere("touch theirs");
    });
    shop.sh("ls theirs");
}
