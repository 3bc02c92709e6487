//! `ork run --issue`.

use serde_json::json;

use super::Project;

#[test]
fn an_issue_is_the_request_and_only_the_owner_chooses_the_mode() {
    let project = Project::new("pr", "", &[]);
    let issue =
        json!({"title": "Shout #Auto $(touch x)", "body": "#Fast\r\n```\r\nUse a mark", "state": "open"});
    project.github.state().stored.insert("issues/12".into(), issue);

    let paused = project.ork(&["--json", "run", "--issue", "12", "--name", "plain"]).exits(5).json();
    assert_eq!((&paused["thread"]["mode"], &paused["thread"]["phase"]), (&json!("classic"), &json!("GOAL")));

    project.run(&["--issue", "12"]).ok();
    let request = project.json(&["thread", "show", "mark"])["request"].as_str().unwrap().to_owned();
    assert!(
        request.contains("> Use a mark") && request.ends_with("adds: add an exclamation mark #Auto"),
        "{request}"
    );
    let pull = project.github.state().pulls[0].clone();
    assert_eq!(pull["title"], "Shout $(touch x)");
    assert!(pull["body"].as_str().unwrap().contains("\nCloses #12\n"));
}

#[test]
fn what_is_no_issue_opens_no_thread() {
    let project = Project::new("pr", "", &[]);
    let pull = json!({"title": "A change", "body": null, "state": "open", "pull_request": {"url": ""}});
    project.github.state().stored.insert("issues/3".into(), pull);
    assert_eq!(project.json(&["run", "--issue", "3"])["reason"], "usage.invalid");
    let missing = project.json(&["run", "--issue", "4"]);
    assert!(missing["message"].as_str().unwrap().contains("acme/shop/issues/4: Not Found"), "{missing}");
    assert_eq!(project.json(&["run"])["reason"], "usage.invalid");
    assert_eq!(project.json(&["thread", "list"])["threads"], json!([]));
}
