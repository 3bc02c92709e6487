//! Threads that outlast an account, a session's context, or a budget.

use ork::model::{Event, Reason, Time};
use serde_json::json;

use super::{
    failures::{quota_spent, stored_login},
    model::*,
    threads::*,
};
use crate::support::{MANIFEST, World, eventually};

/// Gives the user Claude accounts in place of the usual login, each with a model of its own.
fn accounts<const N: usize>(world: &mut World, scripts: [(&str, Vec<Reply>); N]) -> [Model; N] {
    world.env.remove("CLAUDE_CODE_OAUTH_TOKEN");
    let listed =
        scripts.iter().map(|(id, _)| json!({"id": id, "runtime": "claude", "dir": world.home.join(id)}));
    world.settings(&format!("accounts: {}", listed.collect::<serde_json::Value>()));
    scripts.map(|(id, script)| {
        let (folder, model) = (world.home.join(id), Model::start(script));
        world.write(folder.join(".credentials.json"), stored_login());
        world.write(
            folder.join("settings.json"),
            json!({"env": {"ANTHROPIC_BASE_URL": model.url()}}).to_string(),
        );
        model
    })
}

/// Claude's context holds 400,000 tokens here, whatever its default.
fn with_window(script: impl IntoIterator<Item = Reply>) -> (World, Model) {
    let (mut world, model) = project(script);
    world.env.set("CLAUDE_CODE_AUTO_COMPACT_WINDOW", "400000");
    (world, model)
}

fn rotations(world: &World) -> Vec<String> {
    let told = events(world).into_iter().filter_map(|event| match event {
        Event::Rotated { from, to, why } => {
            Some(format!("{from} > {to}: {}", why.split(':').next().unwrap()))
        }
        _ => None,
    });
    told.collect()
}

fn recall(topic: &str) -> Reply {
    tool("mcp__ork__recall", json!({"topic": topic}))
}

#[test]
fn a_spent_account_hands_its_work_to_the_next_and_no_other_thread_tries_it() {
    let (mut world, _) = project([]);
    let first = vec![text("The mark goes last.").and(bash("echo 'echo hello!' > greet.sh")), quota_spent()];
    let [one, two] = accounts(&mut world, [("one", first), ("two", vec![recall("trail"), claim()])]);
    assert_asks(&run_to_question(&world), "Ship 1 file");
    assert_eq!(rotations(&world), ["claude/one > claude/two: runtime.quota-exhausted"]);
    let prompt = newest_prompt(&two.requests()[0]);
    assert!(prompt.contains(REQUEST) && prompt.contains("stopped in the middle of GO"));
    assert!(two.last_heard().contains("The mark goes last."));

    two.then(honest_go());
    world.ork(&["run", REQUEST, "--mode", "fast"]).exits(5);
    assert_eq!(one.requests().len(), 2);
    let held_by: Vec<_> = sessions(&world).into_iter().map(|session| session.account.unwrap()).collect();
    assert_eq!(held_by, ["one", "two", "two"]);
}

#[test]
fn with_every_account_spent_it_waits_for_the_earliest_reset_across_a_restart() {
    let (mut world, _) = project([]);
    let soon = chrono::Utc::now().timestamp() + 40;
    let spent_briefly = error(429, "rate_limit_error", "Spent")
        .limit("status", "rejected")
        .limit("representative-claim", "five_hour")
        .limit("reset", soon)
        .once();
    let second = [spent_briefly].into_iter().chain(honest_go()).collect();
    let [one, _two] = accounts(&mut world, [("one", vec![quota_spent()]), ("two", second)]);
    world.ork(&["run", REQUEST, "--mode", "fast", "--name", "mark", "--detach"]).ok();
    let hold = || world.json(&["thread", "show", "mark"])["thread"]["hold"]["until"]["time"].take();
    eventually("it is held", || hold().is_string());
    assert_eq!(hold().as_str().unwrap().parse::<Time>().unwrap().timestamp(), soon);
    let listed = world.json(&["accounts", "list"])["accounts"].take();
    assert_eq!([&listed[0]["state"], &listed[1]["state"]], ["spent", "spent"]);

    world.kill_pool();
    assert!(world.ork(&["thread", "wait", "mark"]).exits(5).stderr.contains("Ship 1 file"));
    assert_eq!(one.requests().len(), 1);
}

#[test]
fn no_new_thread_starts_on_an_account_that_is_into_its_reserve() {
    let (mut world, _) = project([]);
    let reset = chrono::Utc::now().timestamp() + 3600;
    let nearly_spent = |reply: Reply| {
        reply.limit("status", "allowed").limit("5h-utilization", 0.85).limit("5h-reset", reset)
    };
    let first = honest_go().into_iter().map(nearly_spent).collect();
    let _models = accounts(&mut world, [("one", first), ("two", honest_go().into_iter().collect())]);
    let settings = world.home.join(".config/ork/settings.yaml");
    world.write(&settings, std::fs::read_to_string(&settings).unwrap() + "\nreserve: 20%\n");
    for _ in 0..2 {
        world.ork(&["run", REQUEST, "--mode", "fast"]).exits(5);
    }
    let held_by: Vec<_> = sessions(&world).into_iter().map(|session| session.account.unwrap()).collect();
    assert_eq!(held_by, ["one", "two"]);
    assert!(world.ork(&["accounts", "list"]).ok().stdout.contains("85% used"));
}

#[test]
fn a_session_goes_on_below_70_percent_and_is_left_at_the_next_step_above() {
    let [goal, plan, .., review] = one_false_claim();
    let (world, model) = with_window([goal.of_context(260_000), plan.of_context(300_000)]);
    model.then(honest_go().into_iter().chain([review]));
    world.ork(&["run", REQUEST, "--mode", "auto"]).ok();
    assert_eq!(rotations(&world), ["claude/default > claude/default: the context is 75% full"]);
    let ids: Vec<_> = sessions(&world).into_iter().map(|session| session.id).collect();
    assert!(ids[0] == ids[1] && ids[1] != ids[2]);
    let prompt = newest_prompt(&model.requests()[2]);
    assert!([REQUEST, "Criterion 1", "Add the mark"].iter().all(|fact| prompt.contains(fact)));
}

#[test]
fn a_session_is_left_at_once_above_85_percent() {
    let (world, model) = with_window([bash("echo 'echo hello!' > greet.sh").of_context(352_000)]);
    model.then([claim().on_cue("stopped in the middle of GO")]);
    assert_asks(&run_to_question(&world), "Ship 1 file");
    assert_eq!(rotations(&world), ["claude/default > claude/default: the context is 88% full"]);
    assert!(model.last_heard().contains("stopped in the middle of GO"));
}

#[test]
fn paid_work_stops_at_its_cap_and_a_subscription_counts_nothing() {
    let dear = || bash("true").of_context(200_000);
    let (mut world, model) = project([dear(), dear()].into_iter().chain(honest_go()));
    world.settings("billing: {paid: true, per_thread: 1, per_day: 50}");
    assert_asks(&run_to_question(&world), "Ship");

    world.env.remove("CLAUDE_CODE_OAUTH_TOKEN").set("ANTHROPIC_API_KEY", "made-up");
    // The requests that go out before the stop takes effect cost next to nothing.
    model.then([dear(), dear(), bash("true").for_ever()]);
    let refusal =
        world.ork(&["--json", "run", REQUEST, "--mode", "fast", "--name", "paid", "--model", "opus"]).json();
    assert_eq!(refusal["reason"], Reason::CostViolation.to_string());
    assert!(refusal["next"].as_str().unwrap().contains("billing.per_thread"), "{refusal}");
    let costs = events(&world)
        .into_iter()
        .filter_map(|event| if let Event::Used(usage) = event { usage.cost_usd } else { None });
    assert!(matches!(costs.collect::<Vec<_>>()[..], [1.0..2.5]));

    let asked = model.requests().len();
    assert_eq!(world.ork(&["--json", "retry", "run", "paid"]).json()["reason"], "cost.violation");
    assert_eq!(model.requests().len(), asked);
}

#[test]
fn a_thread_outlasts_a_quota_and_a_login_and_ships_from_codex() {
    let [goal, plan, .., review] = one_false_claim();
    let (mut world, codex) = project([bash("cp half greet.sh && rm half"), claim(), review]);
    std::os::unix::fs::symlink(crate::installed("codex"), world.root.join("bin/codex")).unwrap();
    world.write(world.home.join(".codex/config.toml"), codex.codex_config());
    world.write("orkastery.yaml", format!("{MANIFEST}runtime: {{name: claude, fallback: {{name: codex}}}}"));
    world.commit_and_push("Fall back on Codex");
    let second = vec![plan, bash("echo 'echo hello!' > half"), error(401, "authentication_error", "Revoked")];
    let _claudes = accounts(&mut world, [("one", vec![goal, quota_spent()]), ("two", second)]);

    world.ork(&["run", REQUEST, "--mode", "auto"]).ok();
    assert_eq!(world.remote_git(&["show", "main:greet.sh"]), "echo hello!");
    assert_eq!(
        rotations(&world),
        [
            "claude/one > claude/two: runtime.quota-exhausted",
            "claude/two > codex/default: runtime.auth-missing"
        ]
    );
    let seats: Vec<_> = sessions(&world)
        .into_iter()
        .map(|seen| format!("{}/{}", seen.runtime, seen.account.unwrap_or_default()))
        .collect();
    assert_eq!(seats, ["claude/one", "claude/one", "claude/two", "claude/two", "codex/", "codex/"]);
    world.ork(&["ledger", "verify"]).ok();
}
