//! `ci.require`: SHIP waits for one check on the very commit.

use ork::config::Manifest;
use serde_json::json;

use super::{BRANCH, Project};
use crate::support::{ORK, Output, World};

const REQUIRE: &str = "require: ork-verify";

impl Project {
    /// Does what the workflow does, and reports the check.
    fn run_ci(&self, commit: &str) {
        self.elsewhere(&format!("git checkout -q {commit}"));
        let mut ork = self.command(ORK);
        ork.current_dir(self.root.join("other")).args(["ci", "verify", "--commit", commit]);
        let ran = Output::of(ork.args((!World::confines()).then_some("--unconfined")), "");
        self.github.state().logs.insert(77, ran.stdout + &ran.stderr);
        self.check(commit, "ork-verify", Some(if ran.code == 0 { "success" } else { "failure" }));
    }
}

#[test]
fn missing_pending_and_skipped_are_not_green() {
    let project = Project::new("push", REQUIRE, &[]);
    project.run(&["--detach"]).ok();
    let commit = project.awaits("ork-verify, which has not started", "");
    assert_eq!(project.remote_git(&["rev-parse", BRANCH]), commit);

    project.check(&project.git(&["rev-parse", &format!("{commit}~")]), "ork-verify", Some("success"));
    project.check(&commit, "lint", Some("success"));
    project.check(&commit, "optional", Some("failure"));
    project.let_it_look();
    project.check(&commit, "ork-verify", None);
    assert_eq!(project.awaits("ork-verify, which is running", ""), commit);
    project.check(&commit, "ork-verify", Some("skipped"));
    assert_eq!(project.wait().exits(1).json()["reason"], "ci.no-verdict");
    let forced = project.ork(&["--json", "ship", "mark", "--authorize-push"]).exits(1).json();
    assert!(forced["reason"] == "ci.no-verdict" && !project.is_on_main());

    project.run_ci(&commit);
    project.ork(&["retry", "run", "mark"]).ok();
    assert_eq!(project.remote_git(&["rev-parse", "main^2"]), commit);
}

#[test]
fn a_claim_that_holds_only_here_fails_on_ci_and_the_fix_needs_its_own_pass() {
    let go = r#"echo 'cat .env' > greet.sh
        echo '{"summary": "Done", "claims": [{"statement": "greet ends in !", "file": "greet.sh", "command": "sh greet.sh | grep -q !", "criterion": 1}]}'"#;
    let fix = format!("echo 'echo hello!' > greet.sh; {}", super::FIX);
    let project = Project::new("push", REQUIRE, &[("GO", go), ("GO-FIX", &fix)]);
    project.sh(
        "echo 'worktree: {copy: [.env]}' >> orkastery.yaml; echo .env > .gitignore; echo 'hello!' > .env",
    );
    project.commit_and_push("Copy .env");
    project.run(&["--detach"]).ok();

    let first = project.awaits("ork-verify", "");
    project.run_ci(&first);
    let second = project.awaits("ork-verify, which has not started", &first);
    assert!(project.fixes().contains("cat: .env: No such file"), "{}", project.fixes());
    project.check(&first, "ork-verify", Some("success"));
    project.let_it_look();
    assert!(!project.is_on_main());

    project.run_ci(&second);
    project.wait().ok();
    assert!(project.is_on_main());
}

#[test]
fn a_check_that_never_comes_asks_the_owner_and_another_services_status_counts() {
    let project = Project::new("push", "require: ork-verify, timeout: 1ms", &[]);
    project.by_hand();
    let stopped = project.ork(&["--json", "ship", "mark", "--authorize-push"]).exits(1).json();
    assert_eq!(stopped["reason"], "ci.no-verdict");

    let commit = project.remote_git(&["rev-parse", BRANCH]);
    let status =
        json!({"context": "ork-verify", "state": "success", "description": null, "target_url": null});
    project.github.state().add(&format!("commits/{commit}/status"), status);
    project.ork(&["ship", "mark"]).ok();
    assert!(project.is_on_main());
}

#[test]
fn a_pull_request_that_is_merged_before_its_check_says_so() {
    let project = Project::new("pr", REQUIRE, &[]);
    project.run(&[]).ok();
    project.awaits("ork-verify", "");
    project.merge("--squash");
    let ended = project.wait().ok().json();
    assert_eq!(ended["thread"]["landed"]["note"], "it was merged though ork-verify had not passed");
}

#[test]
fn require_takes_a_name_and_no_switch() {
    let require = |value: &str| Manifest::parse(&format!("ci: {{require: {value}}}")).map(|it| it.ci.require);
    assert_eq!((require("' e2e '"), require("null")), (Ok(Some("e2e".into())), Ok(None)));
    for wrong in ["true", "No", "''"] {
        assert!(require(wrong).is_err(), "{wrong}");
    }
}
