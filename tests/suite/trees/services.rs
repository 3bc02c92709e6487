use ork::{engine::trees::Access, model::Reason};

use super::{Yard, run};
use crate::process::{eventually, is_alive, pid_in};

const SERVER: &str = "worktree:
  services:
    up: sleep 600 & echo $! >\"$TMPDIR/pid\"; echo up >>events.log
    down: kill $(cat \"$TMPDIR/pid\") && echo down >>events.log";

#[test]
fn they_start_afresh_for_each_proof() {
    let yard = Yard::new(SERVER);
    let (mut lease, main) = (yard.lease(), yard.main());
    let site = lease.reset(&main).unwrap();
    let first = pid_in(&site.tmp().join("pid"));
    run(site, "touch \"$TMPDIR/migrated\"");
    let site = lease.reset(&main).unwrap();
    let second = pid_in(&site.tmp().join("pid"));
    assert_eq!(run(site, "ls \"$TMPDIR\"; cat events.log"), "pid\nup");
    assert!(!is_alive(first) && is_alive(second));
    drop(lease);
    assert!(!is_alive(second));
}

#[test]
fn a_second_user_shares_them_and_takes_over_when_the_first_leaves() {
    let yard = Yard::new(SERVER);
    let workspace = yard.workspace("a");
    let events = || yard.sh_in(workspace.root(), "cat events.log").replace('\n', " ");
    let (agent, preview) = (yard.enter(&workspace, Access::Read), yard.enter(&workspace, Access::Commands));
    assert_eq!(events(), "up");
    drop(agent);
    eventually("the takeover", || events() == "up down up");
    drop(preview);
    assert_eq!(events(), "up down up down");
}

#[test]
fn an_up_that_fails_or_never_returns_is_reported() {
    for (up, said) in [("echo port taken; exit 2", "exited with 2"), ("sleep 600", "ran out of time")] {
        let timeout = if up.starts_with("sleep") { "1s" } else { "10m" };
        let yard = Yard::new(&format!("timeout: {timeout}\nworktree: {{services: {{up: '{up}'}}}}"));
        let fault = yard.lease().reset(&yard.main()).err().unwrap();
        assert!(fault.reason == Reason::SetupFailed && fault.message.ends_with(said), "{fault}");
        assert_eq!(fault.detail.is_some_and(|output| output == "port taken"), up.starts_with("echo"));
    }
}

#[test]
fn a_tree_whose_ports_were_taken_gets_others() {
    let yard = Yard::new("");
    let workspace = yard.workspace("a");
    let port =
        || yard.enter(&workspace, Access::Write).env().get("ORK_PORT").unwrap().parse::<u16>().unwrap();
    let first = port();
    let _squatter = std::net::TcpListener::bind(("127.0.0.1", first + 3));
    assert_ne!(port(), first);
}
