//! `ork ci prepare`, and `ork ci verify` in a fresh clone on a machine that knows nothing.

use std::{fs, path::PathBuf};

use super::{Shop, shop::Made};
use crate::support::{ORK, Output, World};

/// A clone of the thread's branch alone, by a user with no settings, key or git identity.
struct Runner<'a> {
    shop: &'a Shop,
    clone: PathBuf,
}

fn exported<'a>(shop: &'a Shop, thread: &Made) -> Runner<'a> {
    let prepared = shop.ork(&["ci", "prepare", &thread.id]);
    let branch = prepared.succeeded()["thread"]["branch"].as_str().unwrap();
    shop.sh(&format!(
        "git push -q origin {branch}; rm -rf ../ci; git clone -q --single-branch -b {branch} ../remote.git ../ci"
    ));
    Runner { shop, clone: shop.world.root.join("ci") }
}

impl Runner<'_> {
    fn verify(&self, args: &[&str]) -> Output {
        let root = &self.shop.world.root;
        fs::create_dir_all(root.join("runner")).unwrap();
        let mut ork = self.shop.world.command(ORK);
        ork.current_dir(&self.clone).env("HOME", root.join("runner"));
        ork.env("GITHUB_STEP_SUMMARY", root.join("summary.md"));
        ork.args(["--json", "ci", "verify", "--junit", "../reports/ork.xml"]).args(args);
        Output::of(ork.args((!World::confines()).then_some("--unconfined")), "")
    }

    #[track_caller]
    fn fails(&self, args: &[&str], reason: &str, words: &str) {
        let json = self.verify(args).exits(1).json();
        assert!(json["reason"] == reason && json["message"].as_str().unwrap().contains(words), "{json:#}");
        assert!(self.cases().iter().any(|case| case.ends_with(reason)), "{:?}", self.cases());
    }

    /// Each JUnit case's name, and the type of its failure.
    fn cases(&self) -> Vec<String> {
        let report = fs::read_to_string(self.shop.world.root.join("reports/ork.xml")).unwrap();
        let report = roxmltree::Document::parse(&report).unwrap();
        let case = |case: roxmltree::Node| {
            let failure = case.children().find_map(|child| child.attribute("type"));
            format!("{}: {}", case.attribute("name").unwrap(), failure.unwrap_or("ok"))
        };
        report.descendants().filter(|node| node.has_tag_name("testcase")).map(case).collect()
    }
}

fn claim(shop: &Shop, thread: &Made, statement: &str, command: &str) {
    shop.ork(&["claims", "add", &thread.id, "a", "--claim", statement, "--verify", command]).succeeded();
}

#[test]
fn a_fresh_clone_runs_the_claims_and_checks_with_no_ledger() {
    let shop = Shop::new("verify: {test: 'test -e a'}");
    let thread = shop.thread("one", "");
    let runner = exported(&shop, &thread);
    let commit = shop.sh("git rev-parse ork/one");
    // Only the commit counts, and not what lies in the checkout.
    shop.sh_in(&runner.clone, "rm one.done");

    let json = runner.verify(&["--commit", &commit, "--base", "main"]).ok().json();

    assert_eq!((&json["commit"], &json["claims"][0]["verdict"]), (&commit.as_str().into(), &"proven".into()));
    assert_eq!(runner.cases(), ["it is done: ok", "test: ok"]);
    assert!(shop.sh("cat ../summary.md").contains("| ✓ proven | it is done |"));
    assert!(!runner.clone.join(".git/ork/ledger.db").exists());

    // The export changes no file, is made once, and leaves the thread verified.
    assert_eq!(shop.ork(&["ci", "prepare", &thread.id]).succeeded()["commit"], commit);
    assert_eq!(shop.sh_in(&thread.path, "git status --short; git diff --stat HEAD~"), "");
    assert_eq!(shop.ork(&["thread", "show", &thread.id]).json["thread"]["verdicts"][0], "proven");
    shop.ship(&[&thread]).succeeded();
}

#[test]
fn a_tampered_export_or_another_commit_fails() {
    let shop = Shop::new("");
    let runner = exported(&shop, &shop.thread("one", ""));
    let commit = shop.sh("git rev-parse ork/one");
    let amend = "git commit -q --amend --allow-empty";
    for (change, words) in [
        (format!("git log -1 --format=%B | sed 's/grep -qx done/test -e/' | {amend} -F -"), "was changed"),
        (format!("touch more; git add more; {amend} --no-edit"), "other files"),
        ("touch more; save more".into(), "exports no claims"),
        ("git checkout -q HEAD~".into(), "exports no claims"),
        (format!("git checkout -q HEAD~2; git commit -q --allow-empty -C {commit}"), "was made for"),
    ] {
        shop.sh_in(&runner.clone, &format!("git checkout -q --detach {commit}; {change}"));
        runner.fails(&[], "ci.export-invalid", words);
        runner.fails(&["--commit", &commit], "ci.export-invalid", "and not at");
    }
    shop.sh_in(&runner.clone, &format!("git checkout -q {commit}"));
    runner.fails(&["--base", "release"], "ci.export-invalid", "exported for `main`");
    assert!(shop.sh("cat ../summary.md").contains("## ork: failed"));
    runner.verify(&[]).ok();
}

#[test]
fn ci_believes_no_verdict_of_the_machine_that_exported() {
    let shop = Shop::new("verify: {test: 'test ! -e bad'}\nworktree: {copy: [.env]}");
    shop.sh("echo local > .env");
    let lucky = shop.thread("lucky", "");
    claim(&shop, &lucky, "it <needs> a local file", "grep -q local .env && ls | grep -q lucky");
    shop.ork(&["verify", &lucky.id]).succeeded();
    let runner = exported(&shop, &lucky);
    runner.fails(&[], "claims.failed", "local file");
    assert_eq!(runner.cases(), ["it is done: ok", "it <needs> a local file: claims.failed", "test: ok"]);

    let empty = shop.thread("empty", "");
    claim(&shop, &empty, "a is there", "test -e a");
    exported(&shop, &empty).fails(&[], "claims.empty", "proves nothing");
    shop.ork(&["claims", "waive", &empty.id]).succeeded();
    shop.ork(&["verify", &empty.id]).succeeded();
    exported(&shop, &empty).verify(&[]).ok();
}

#[test]
fn the_checks_come_from_the_target_and_what_the_owner_has_not_accepted_fails() {
    let shop = Shop::new("verify: {test: 'test ! -e bad'}");
    let thread = shop.thread("one", "");
    shop.sh_in(&thread.path, "touch bad; echo 'ship: push' > orkastery.yaml; save cheat");
    let runner = exported(&shop, &thread);
    runner.fails(&[], "verify.regression", "test");
    assert!(runner.cases().iter().any(|case| case.ends_with("policy.violation")));
}

#[test]
fn a_shallow_clone_is_told_to_fetch_its_history() {
    let shop = Shop::new("");
    let runner = exported(&shop, &shop.thread("one", ""));
    shop.sh("rm -rf ../ci; git clone -q --depth 1 -b ork/one \"file://$WORLD/remote.git\" ../ci");
    assert!(runner.verify(&[]).exits(2).json()["next"].as_str().unwrap().contains("--unshallow"));
    shop.sh_in(&runner.clone, "git fetch -q --unshallow");
    runner.verify(&[]).ok();
}

#[test]
fn a_required_check_is_never_passed_over_for_want_of_a_forge() {
    for (manifest, reason) in [("ship: local", "config.invalid"), ("ship: push", "forge.refused")] {
        let shop = Shop::new(&format!("{manifest}\nci: {{require: ork-verify}}"));
        shop.ship(&[&shop.thread("one", "")]).refused(reason);
        assert_eq!(shop.sh("git log --format=%s main; git ls-remote origin ork/one"), "first");
    }
}

#[test]
fn what_the_remote_lacks_of_the_target_is_never_passed_over() {
    let shop = Shop::new("verify: {test: 'test -e a'}");
    shop.sh("touch mine; save mine");
    let thread = shop.thread("one", "");
    shop.ork(&["ci", "prepare", &thread.id]).refused("push.refused");
    shop.sh("git push -q origin main");
    let runner = exported(&shop, &thread);
    shop.sh("git rm -q orkastery.yaml; save bare; git push -q origin main");
    assert!(runner.verify(&[]).exits(2).json()["message"].as_str().unwrap().contains("checks are unknown"));
}
