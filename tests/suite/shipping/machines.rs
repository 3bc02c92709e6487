//! Two clones, each with its own ledger and pool, that ship to one branch at the same moment.

use serde_json::Value;

use super::Shop;

/// Ships a thread from each of two clones. Neither push goes on until both have been verified on the same tip.
fn race(shop: &Shop) -> Vec<Value> {
    shop.sh("git clone -q ../remote.git ../other");
    let meet = r#"touch "$WORLD/ready-$1"
        for _ in $(seq 6000); do [ -e "$WORLD/ready-left" ] && [ -e "$WORLD/ready-right" ] && break; sleep 0.01; done
        echo "$1" >> "$WORLD/pushes"; exec git receive-pack "$2""#;
    shop.script("../meet", meet);
    let machines = [("left", shop.root()), ("right", shop.world.root.join("other"))];
    for (name, clone) in &machines {
        shop.sh_in(clone, &format!("git config remote.origin.receivepack \"$WORLD/meet {name}\""));
        shop.thread_in(clone, name, "");
    }
    std::thread::scope(|scope| {
        let ship = |(name, clone): &(&str, std::path::PathBuf)| {
            shop.ork_in(clone, &["ship", name, "--authorize-push"]).json
        };
        let started: Vec<_> = machines.iter().map(|machine| scope.spawn(move || ship(machine))).collect();
        started.into_iter().map(|shipped| shipped.join().unwrap()).collect()
    })
}

#[test]
fn both_land_and_the_later_is_verified_on_the_result_of_the_earlier() {
    let shop = Shop::new("verify: {test: 'echo saw $(ls | grep done)'}");
    let shipped = race(&shop);

    assert!(shipped.iter().all(|json| json["ok"] == true), "{shipped:#?}");
    assert_eq!(shop.landed(), ["left", "right"]);
    assert_eq!(shop.sh("git -C ../remote.git rev-list --first-parent --count main"), "3");
    let later = shop.sh("git -C ../remote.git log -1 --format=%s main");
    let clone = if later == "left" { "repo" } else { "other" };
    shop.sh(&format!("grep -rqx 'saw left.done right.done' ../{clone}/.git/ork"));
    assert_eq!(shop.sh("tail -n 1 ../pushes"), later);
    assert_eq!(
        shop.sh(&format!("git -C ../{clone} rev-parse main")),
        shop.sh("git -C ../remote.git rev-parse main")
    );
}

#[test]
fn two_that_fail_together_never_both_land() {
    let shop = Shop::new("verify: {test: 'test ! -e left.done -o ! -e right.done'}");
    let shipped = race(&shop);
    assert_eq!(shop.landed().len(), 1);
    assert_eq!(
        shipped.iter().filter(|json| json["reason"] == "verify.regression").count(),
        1,
        "{shipped:#?}"
    );
}

#[test]
fn a_push_that_meets_the_lock_of_another_is_tried_again() {
    let shop = Shop::new("");
    let thread = shop.thread("one", "");
    let lock = "\"$WORLD/remote.git/refs/heads/main.lock\"";
    let once = format!("if mkdir \"$WORLD/once\" 2> /dev/null; then touch {lock}; else rm -f {lock}; fi");
    shop.script("../receive", &format!("{once}\nexec git receive-pack \"$@\""));
    shop.sh("git config remote.origin.receivepack \"$WORLD/receive\"");
    shop.ship(&[&thread]).succeeded();
    shop.assert_in_step();
}
