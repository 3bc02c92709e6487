//! Verification on workers, through Temporal's real development server.

mod fleet;

use std::fs;

use rustix::process::{Pid, Signal, test_kill_process};
use serde_json::Value;

use self::fleet::Fleet;
use crate::support::{ORK, Output, World, eventually};

/// Its check never ends on the machine `stuck`.
const STICKY: &str = "base: main
verify:
  where: 'echo on $MACHINE; if [ $MACHINE = stuck ]; then echo $$ >pid; exec sleep 600; fi'";

fn fleet(manifest: &str) -> Fleet {
    Fleet::new(World::new().agent_with(manifest, &[]))
}

#[track_caller]
fn log_of_check(verified: &Value) -> String {
    let log = verified["checks"][0]["log"].as_str();
    fs::read_to_string(log.unwrap_or_else(|| panic!("{verified:#}"))).unwrap()
}

fn ends(process: Pid) {
    eventually("the check's process is gone", || test_kill_process(process).is_err());
}

#[test]
fn a_thread_is_verified_and_shipped_on_a_confined_worker() {
    let confined =
        if World::confines() { "! cat ~/.config/ork/settings.yaml && ! touch ~/out" } else { "true" };
    let fleet = fleet(&format!(
        "base: main\nship: push\nworktree: {{setup: 'echo made >made', env: {{WORD: hello}}}}
verify:\n  where: 'test $MACHINE$WORD = farhello && test -f made && {confined}'"
    ));
    let (world, worker) = (&fleet.conductor, fleet.worker("far"));
    // A worker is never looser than its conductor.
    worker.world.settings("confinement: {enabled: false}\n");

    world.ork(&["run", "add an exclamation mark", "--mode", "auto"]).ok();

    assert_eq!(world.remote_git(&["show", "main:greet.sh"]), "echo hello!");
    assert!(worker.notes("began").iter().any(|job| job["commands"][0] == "sh greet.sh | grep -q !"));
    assert!(!world.git(&["worktree", "list"]).contains("/proof/"), "nothing was proved here");
    eventually("the worker is listed", || {
        world.json(&["worker", "status"])["workers"][0]["name"] == worker.awaits("ready")["name"]
    });
    assert_eq!(world.remote_git(&["branch", "--format=%(refname)"]), "refs/heads/main");
    assert_ne!(world.remote_git(&["for-each-ref", "refs/ork"]), "");

    world.ork(&["worker", "leave"]).ok();
    assert_eq!(world.remote_git(&["for-each-ref", "refs/ork"]), "");
    world.ork(&["worker", "token"]).exits(2);
}

#[test]
fn failures_come_back_with_their_logs_and_a_secret_stays_here() {
    let fleet = fleet(
        "base: main\nworktree: {setup: '! cat unready.txt'}
verify:\n  test: 'echo first on $MACHINE; test ! -f noisy.txt || { head -c 2000000 /dev/urandom | base64; echo last; exit 1; }'",
    );
    let (world, _worker) = (&fleet.conductor, fleet.worker("far"));

    fleet.thread("noisy", "text\n");
    let noisy = world.json(&["verify", "noisy"]);
    assert_eq!(noisy["reason"], "verify.regression");
    let log = log_of_check(&noisy);
    assert!(log.contains("first on far") && log.contains("bytes were left out") && log.ends_with("last\n"));

    fleet.thread("unready", "text\n");
    assert_eq!(world.json(&["verify", "unready"])["objections"][0]["reason"], "setup.failed");

    fleet.thread("leaky", &format!("ghp_{}\n", "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6"));
    let leaky = world.json(&["verify", "leaky"]);
    assert_eq!(leaky["reason"], "diff.unfit");
    assert_eq!(log_of_check(&leaky), "first on\n");
    let commit = leaky["commit"].as_str().unwrap();
    assert_ne!(
        Output::of(world.command("git").arg("-C").arg(&world.remote).args(["cat-file", "-e", commit]), "")
            .code,
        0
    );
}

#[test]
fn a_worker_killed_in_mid_job_costs_only_a_retry_on_another() {
    let fleet = fleet(STICKY).impatient();
    let stuck = fleet.worker("stuck");
    fleet.thread("one", "text\n");
    let result = fleet.verifying("one");
    let check = stuck.check_process();
    let other = fleet.worker("other");

    stuck.process.signal(Signal::KILL);

    let verified = result();
    assert_eq!(verified["ok"], true, "{verified:#}");
    assert!(log_of_check(&verified).ends_with("on other\n"));
    assert_eq!(other.notes("began")[0], stuck.notes("began")[0]);
    assert!(!fleet.conductor.ork(&["ledger", "export"]).ok().stdout.contains("worker.unavailable"));
    ends(check);
}

#[test]
fn dropping_a_thread_ends_its_job_and_a_worker_that_leaves_hands_its_job_back() {
    let fleet = fleet(STICKY);
    let mut stuck = fleet.worker("stuck");
    fleet.thread("one", "text\n");
    let result = fleet.verifying("one");
    let check = stuck.check_process();
    fleet.conductor.ork(&["thread", "drop", "one"]).ok();
    assert_eq!(result()["ok"], false);
    stuck.awaits("stopped");
    ends(check);

    fleet.thread("two", "text\n");
    let result = fleet.verifying("two");
    eventually("the job starts again", || stuck.notes("began").len() > 1);
    stuck.process.signal(Signal::TERM);
    assert_eq!(stuck.process.exit_code(), Some(0));
    let _other = fleet.worker("other");
    assert_eq!(result()["ok"], true);
}

#[test]
fn a_new_pool_ends_the_job_that_a_killed_one_left() {
    let fleet = fleet(STICKY);
    let stuck = fleet.worker("stuck");
    fleet.thread("one", "text\n");
    let _first = fleet.verifying("one");
    let check = stuck.check_process();

    fleet.conductor.kill_pool();
    let _second = fleet.verifying("one");

    stuck.awaits("stopped");
    ends(check);
}

#[test]
fn only_what_the_token_signed_is_run_or_counted() {
    let fleet = fleet(STICKY);
    let (world, stuck) = (&fleet.conductor, fleet.worker("stuck"));
    let queue = world.json(&["worker", "status"])["queue"].as_str().unwrap().to_owned();
    let unsigned = r#"{"version": "0.1.0", "body": "", "signature": "00"}"#;

    let job = [
        "--type",
        "ork-verify",
        "--task-queue",
        &queue,
        "--start-to-close-timeout",
        "1m",
        "--input",
        unsigned,
    ];
    fleet.temporal(&[&["activity", "start", "--activity-id", "unsigned"], &job[..]].concat()).ok();
    assert_eq!(stuck.awaits("failed")["fault"]["reason"], "worker.untrusted");
    assert!(stuck.notes("began").is_empty());

    fleet.thread("one", "text\n");
    let result = fleet.verifying("one");
    stuck.check_process();
    let id = format!("ork-{}", fs::read_to_string(world.state().join("lanes/sent/1")).unwrap());
    fleet.temporal(&["activity", "complete", "--activity-id", &id, "--result", unsigned]).ok();
    let refused = result();
    assert_eq!(refused["reason"], "worker.untrusted", "{refused:#}");
    assert!(refused["checks"].is_null());
}

#[test]
fn with_no_worker_or_no_server_ork_says_so() {
    let mut fleet = fleet(STICKY).impatient();
    let world = &fleet.conductor;
    let says = |output: Value, reason: &str, words: &str| {
        assert!(
            output["reason"] == reason && output["message"].as_str().unwrap().contains(words),
            "{output:#}"
        );
    };
    let token = world.ork(&["worker", "token"]).ok().stdout;
    says(world.json(&["worker", "setup", "no-port"]), "usage.invalid", "not an address");
    says(
        world.json(&["worker", "setup", &fleet.address, "--namespace", "absent"]),
        "worker.unavailable",
        "absent",
    );
    let join = ["--json", "worker", "setup", &fleet.address, "--join"];
    says(Output::of(world.command(ORK).args(join), "short\n").json(), "usage.invalid", "64 hex digits");
    assert_eq!(world.ork(&["worker", "token"]).ok().stdout, token);

    assert!(world.ork(&["doctor"]).stdout.contains("no worker has been heard"));
    fleet.thread("one", "text\n");
    says(world.json(&["verify", "one"]), "worker.unavailable", "no worker has been heard");

    fleet.server.signal(Signal::KILL);
    fleet.server.exit_code();
    says(world.json(&["verify", "one"]), "worker.unavailable", "cannot use Temporal at");
}
