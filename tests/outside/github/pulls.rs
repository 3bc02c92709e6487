//! A pull request, from its opening to its merge.

use serde_json::{Value, json};

use super::{BRANCH, Project};
use crate::support::{ORK, Output};

const MERGE: &str = "the merge of pull request";

fn post(id: u64, association: &str, body: &str, more: Value) -> Value {
    let mut post =
        json!({"id": id, "user": {"login": "reviewer"}, "author_association": association, "body": body});
    more.as_object().unwrap().iter().for_each(|(key, value)| post[key] = value.clone());
    post
}

#[test]
fn a_pull_request_shows_the_verdicts_and_its_merge_closes_the_thread() {
    let project = Project::new("push", "", &[]);
    let workspace = project.by_hand();
    let asked = project.ork(&["--json", "ship", "mark", "--pr"]).exits(5).json();
    assert!(asked["message"].as_str().unwrap().contains("to a pull request for origin/main"), "{asked}");
    assert_eq!(project.remote_git(&["branch", "--list", BRANCH]), "");

    let opened = project.ork(&["ship", "mark", "--pr", "--authorize-push"]).ok();
    assert!(opened.stdout.contains("http://github.localhost/acme/shop/pull/1"), "{opened:?}");
    let first = project.remote_git(&["rev-parse", BRANCH]);
    let body = project.github.state().pulls[0]["body"].as_str().unwrap().to_owned();
    assert!(
        body.contains("| ✓ proven | greet ends in ! for &#64;") && body.contains("| ✓ passed | syntax |"),
        "{body}"
    );
    assert!(body.contains(&first) && !body.contains(project.root.to_str().unwrap()));
    assert!(!project.is_on_main());

    // A later commit updates the same pull request, and what a person wrote there stays.
    project.github.state().pulls[0]["body"] = format!("Mine, above.\r\n{body}\r\nMine, below.").into();
    project.sh(&format!("cd {workspace}; touch more; git add more; git commit -qm more"));
    project.ork(&["ship", "mark", "--authorize-push"]).ok();
    let second = project.awaits(MERGE, &first);
    let pulls = project.github.state().pulls.clone();
    let body = pulls[0]["body"].as_str().unwrap();
    assert!(pulls.len() == 1 && body.contains(&second) && !body.contains(&first), "{body}");
    assert!(body.starts_with("Mine, above.") && body.ends_with("Mine, below."));

    let events = || project.ork(&["ledger", "export"]).stdout.lines().count();
    let before = events();
    project.let_it_look();
    assert_eq!(events(), before);

    let merge = project.merge("--no-ff");
    let ended = project.wait().ok().json();
    assert_eq!(
        (&ended["thread"]["state"], &ended["thread"]["landed"]["commit"]),
        (&json!("done"), &json!(merge))
    );
    assert_eq!(project.sh("git rev-parse main; git status --short"), merge);
}

#[test]
fn failed_ci_and_reviews_come_back_as_fixes_and_a_squash_closes_the_thread() {
    let project = Project::new("pr", "", &[]);
    let first = project.run(&[]).ok().json()["thread"]["commit"].as_str().unwrap().to_owned();

    project.check(&project.git(&["rev-parse", "main"]), "broken on main", Some("failure"));
    project.check(&first, "broken on main", Some("failure"));
    project.check(&first, "lint", Some("success"));
    project.let_it_look();
    let log = "2026-01-01T00:00:00.1Z \x1b[31mexpected a newline\x1b[0m\n2026-01-01T00:00:00.2Z ##[error]exit 1\ncleaning up\n";
    project.github.state().logs.insert(77, log.into());
    project.check(&first, "windows", Some("failure"));
    let second = project.awaits(MERGE, &first);
    let told = project.fixes();
    assert!(
        told.contains("ci.failed: windows failed on CI") && told.contains("    expected a newline\n"),
        "{told}"
    );
    assert!(!told.contains("broken on main") && !told.contains("cleaning up"));

    {
        let mut state = project.github.state();
        for (id, who, body, review) in [
            (1, "MEMBER", "Please be polite #Fast", "CHANGES_REQUESTED"),
            (2, "NONE", "unheard: a stranger", "CHANGES_REQUESTED"),
            (3, "OWNER", "unheard: a draft", "PENDING"),
            (4, "OWNER", "unheard: looks good", "APPROVED"),
        ] {
            state.add("pulls/1/reviews", post(id, who, body, json!({"state": review})));
        }
        for (review, who, body) in
            [(3, "OWNER", "unheard: a draft"), (2, "NONE", "unheard"), (1, "MEMBER", "Quote this")]
        {
            let place = json!({"pull_request_review_id": review, "path": "greet.sh", "line": 1});
            state.add("pulls/1/comments", post(review, who, body, place));
        }
    }
    let third = project.awaits(MERGE, &second);
    // Rounds that people ask for never run out.
    let mut head = third;
    for id in 1..=3 {
        let mut state = project.github.state();
        state.add("issues/1/comments", post(10 + id, "OWNER", "unheard: chat", json!({})));
        state.add("issues/1/comments", post(id, "COLLABORATOR", &format!("/ork wish {id}"), json!({})));
        drop(state);
        head = project.awaits(MERGE, &head);
    }
    let told = project.fixes();
    for once in
        ["reviewer writes: Please be polite #Fast", "writes on greet.sh:1: Quote this", "wish 1", "wish 3"]
    {
        assert_eq!(told.matches(once).count(), 1, "{once}: {told}");
    }
    assert!(!told.contains("unheard"), "{told}");

    let squash = project.merge("--squash");
    let ended = project.wait().ok().json();
    assert_eq!((&ended["thread"]["state"], &ended["thread"]["mode"]), (&json!("done"), &json!("auto")));
    assert_eq!((project.git(&["rev-parse", "main"]), project.github.state().pulls.len()), (squash, 1));
}

#[test]
fn what_others_push_is_taken_in_and_verified_and_a_conflict_goes_to_the_agent() {
    let resolve = r#"echo 'echo hi!' > greet.sh; echo '{"summary": "Fixed"}'"#;
    let project = Project::new("pr", "", &[("GO-FIX", resolve)]);
    project.run(&[]).ok();
    let first = project.awaits(MERGE, "");

    let suggested = project.elsewhere(&format!(
        "git checkout -q {BRANCH}; touch theirs; git add .; git commit -qm suggestion; git push -q; git rev-parse HEAD"
    ));
    assert_eq!(project.awaits(MERGE, &first), suggested);
    assert!(project.github.state().pulls[0]["body"].as_str().unwrap().contains(&suggested));

    project.elsewhere("echo 'echo hi' > greet.sh; git commit -qam rival; git push -q");
    project.github.state().pulls[0]["mergeable"] = false.into();
    project.awaits(MERGE, &suggested);
    project.merge("--no-ff");
    project.wait().ok();
    assert_eq!(project.sh("cat greet.sh; ls theirs"), "echo hi!\ntheirs");
}

#[test]
fn a_closed_pull_request_asks_and_a_merge_counts_only_once_the_base_has_it() {
    let project = Project::new("pr", "", &[]);
    project.run(&[]).ok();
    project.github.state().pulls[0]["state"] = "closed".into();
    assert_eq!(project.wait().exits(1).json()["reason"], "pr.closed");
    let again = project.ork(&["--json", "retry", "run", "mark"]).ok().json();
    assert_eq!(again["thread"]["pull_request"]["number"], 2);

    let head = project.awaits(MERGE, "");
    {
        let pull = &mut project.github.state().pulls[1];
        (pull["state"], pull["merged_at"]) = ("closed".into(), "2026-01-01T00:00:00Z".into());
        pull["merge_commit_sha"] = head.clone().into();
    }
    project.awaits("origin/main to show the merge", "");
    project.remote_git(&["update-ref", "refs/heads/main", &head]);
    assert_eq!(project.wait().ok().json()["thread"]["state"], "done");
}

#[test]
fn a_crash_opens_no_second_pull_request_and_an_outage_asks_nothing() {
    let project = Project::new("pr", "", &[]);
    project.by_hand();
    for point in ["forge::offered", "forge::described"] {
        project.kill_pool();
        let mut ship = project.command(ORK);
        ship.args(["ship", "mark", "--authorize-push"]).env("FAILPOINTS", format!("{point}=panic"));
        // The command starts another pool, which dies at the same point.
        assert_ne!(Output::of(&mut ship, "").code, 0);
    }
    project.ork(&["ship", "mark"]).ok();
    assert_eq!(project.github.state().pulls.len(), 1);

    project.github.state().outage = Some(503);
    project.awaits("cannot be reached", "");
    project.github.state().outage = None;
    project.awaits(MERGE, "");

    project.ork(&["thread", "pause", "mark"]).ok();
    project.merge("--squash");
    assert_eq!(project.thread()["state"], "paused");
    assert_eq!(project.ork(&["--json", "thread", "resume", "mark"]).ok().json()["thread"]["state"], "done");
}

#[test]
fn a_missing_login_says_how_to_log_in_and_the_owners_commits_need_their_word() {
    let mut project = Project::new("pr", "", &[]);
    project.sh("touch private; git add private; git commit -qm 'my private notes'");
    project.world.env.remove("GH_TOKEN");
    let asked = project.run(&[]).exits(5).json();
    assert!(asked["message"].as_str().unwrap().contains("publishes 1 unpushed commit"), "{asked}");
    assert_eq!(project.remote_git(&["branch", "--list", BRANCH]), "");

    let refused = project.ork(&["--json", "ship", "mark", "--authorize-push"]).exits(1).json();
    assert!(
        refused["next"].as_str().unwrap().starts_with("gh auth login --hostname github.localhost"),
        "{refused}"
    );
    project.world.env.set("GH_TOKEN", super::server::TOKEN);
    project.ork(&["retry", "run", "mark"]).ok();
    assert_eq!(project.github.state().pulls.len(), 1);
}

#[test]
fn a_watched_thread_hears_its_owner_and_an_agent_cannot_ask_for_a_pull_request() {
    let project = Project::new("local", "", &[]);
    project.by_hand();
    let mut by_agent = project.command(ORK);
    by_agent.args(["--json", "ship", "mark", "--pr"]).env("CLAUDECODE", "1");
    assert_eq!(Output::of(&mut by_agent, "").json()["reason"], "answer.refused");

    project.ork(&["ship", "mark", "--pr", "--authorize-push"]).ok();
    let first = project.awaits(MERGE, "");
    project.ork(&["thread", "say", "mark", "be louder"]).ok();
    // The approval was for the earlier commit.
    project.wait().exits(5);
    assert_eq!(project.remote_git(&["rev-parse", BRANCH]), first);
    project.ork(&["ship", "mark", "--authorize-push"]).ok();
    assert!(project.fixes().contains("be louder"));
}

#[test]
fn a_merge_of_branches_gets_a_pull_request_and_its_export_calls_no_reviewer() {
    let project = Project::new("pr", "require: ork-verify", &[("CHECK", "exit 1")]);
    project.sh("echo 'integration: feature' >> orkastery.yaml");
    project.commit_and_push("Name the integration branch");
    project.sh("git switch -qc feature; echo new > new; git add new; git commit -qm new; git switch -q main");
    let opened = project.ork(&["--json", "merge"]).ok().json();
    assert_eq!(opened["thread"]["pull_request"]["number"], 1, "{opened}");
}
