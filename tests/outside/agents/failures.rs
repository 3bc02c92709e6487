//! How Claude Code fails, and how it could run up a bill.

use std::time::Duration;

use ork::model::Reason::{self, *};
use serde_json::json;

use super::{claude, model::*};

const RESET: i64 = 4_000_000_000;

pub fn quota_spent() -> Reply {
    over_quota(error(429, "rate_limit_error", "Limit reached"))
}

/// A made-up `.credentials.json` of a subscriber.
pub fn stored_login() -> String {
    let login = json!({"claudeAiOauth": {
        "accessToken": "made-up",
        "expiresAt": RESET * 1000,
        "scopes": ["user:inference"],
        "subscriptionType": "max",
    }});
    login.to_string()
}

fn over_quota(reply: Reply) -> Reply {
    reply.limit("status", "rejected").limit("representative-claim", "five_hour").limit("reset", RESET)
}

#[test]
fn each_failure_of_the_service_has_its_reason_and_keeps_the_model() {
    let invalid = |message| error(400, "invalid_request_error", message);
    let cases: [(Reply, Reason); 10] = [
        (quota_spent(), RuntimeQuotaExhausted),
        (error(429, "rate_limit_error", "Slow down").limit("status", "rejected"), RuntimeRateLimited),
        (error(401, "authentication_error", "Invalid token"), RuntimeAuthMissing),
        (error(403, "permission_error", "OAuth token has been revoked"), RuntimeAuthMissing),
        (invalid("Your credit balance is too low to access the API"), RuntimeQuotaExhausted),
        (error(529, "overloaded_error", "Overloaded"), RuntimeFailed),
        (error(404, "not_found_error", "model: claude-nonesuch"), RuntimeModelUnavailable),
        (invalid("prompt is too long: 2000000 tokens > 1000000 maximum"), RuntimeContextFull),
        (invalid("Something novel"), RuntimeFailed),
        (text("No.").stop_reason("refusal").for_ever(), RuntimeFailed),
    ];
    for (index, (reply, reason)) in cases.into_iter().enumerate() {
        let (bench, model) = claude([reply]);
        let ran = bench.run("Go");
        assert_eq!(ran.fault().reason, reason, "case {index}: {}", ran.fault());
        assert_eq!(
            ran.fault().until.map(|time| time.timestamp()),
            (index == 0).then_some(RESET),
            "case {index}"
        );
        assert!(
            model
                .requests()
                .iter()
                .all(|request| request["model"].as_str() == ran.session().model.as_deref())
        );
    }
}

#[test]
fn a_service_that_refuses_connections_is_a_failure() {
    let (mut bench, _model) = claude([]);
    // Bound, so that nothing else has the port, but not listening.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    bench.env.set("ANTHROPIC_BASE_URL", format!("http://{}", socket.local_addr().unwrap()));
    assert_eq!(bench.run("Go").fault().reason, RuntimeFailed);
}

#[test]
fn the_watchdog_ends_a_run_whose_model_never_answers() {
    let (mut bench, _model) = claude([silence()]);
    bench.silence = Duration::from_secs(2);
    assert_eq!(bench.run("Go").fault().reason, RuntimeSilent);
}

#[test]
fn the_probe_tells_the_version_and_a_missing_login() {
    let (mut bench, model) = claude([]);
    let probe = bench.probe().unwrap();
    assert!(probe.version.unwrap().starts_with("2."));
    assert_eq!(probe.login.unwrap(), "subscription");
    let models = ork::runtime::named(bench.choice.runtime()).models(&bench.choice, &bench.env).unwrap();
    assert!(models.iter().any(|name| name.contains("opus")), "{models:?}");
    bench.env.remove("CLAUDE_CODE_OAUTH_TOKEN");
    for fault in [&bench.probe().unwrap_err(), bench.run("Go").fault()] {
        assert_eq!(fault.reason, RuntimeAuthMissing);
        assert!(fault.next.as_ref().unwrap().ends_with("`claude auth login`"));
    }
    assert!(model.requests().is_empty());
}

#[test]
fn a_stored_subscription_login_is_accepted() {
    let (mut bench, _model) = claude([done()]);
    bench.env.remove("CLAUDE_CODE_OAUTH_TOKEN");
    bench.write("home/.claude/.credentials.json", stored_login());
    assert_eq!(bench.probe().unwrap().login.unwrap(), "subscription");
    bench.run("Go").report();
}

#[test]
fn a_paid_key_in_the_environment_or_the_workspace_is_not_used_unless_allowed() {
    let (mut bench, model) = claude([done(), done()]);
    bench.env.set("ANTHROPIC_API_KEY", "made-up");
    bench.write("work space/.claude/settings.json", r#"{"env": {"ANTHROPIC_API_KEY": "made-up"}}"#);
    bench.run("Go").report();
    assert!(!model.saw_api_key());
    bench.paid_allowed = true;
    bench.run("Go").report();
    assert!(model.saw_api_key());
}

#[test]
fn a_paid_key_in_the_users_settings_is_refused_before_any_prompt() {
    let settings = [
        json!({"env": {"ANTHROPIC_API_KEY": "made-up"}}),
        json!({"env": {"ANTHROPIC_AUTH_TOKEN": "made-up"}}),
        json!({"apiKeyHelper": "echo made-up"}),
    ];
    for settings in settings {
        let (bench, model) = claude([done()]);
        bench.write("home/.claude/settings.json", settings.to_string());
        let ran = bench.run("Go");
        assert_eq!(ran.fault().reason, CostViolation, "{settings}");
        assert!(ran.fault().next.as_ref().unwrap().contains("paid: true"));
        assert!(model.requests().is_empty());
    }
}

#[test]
fn extra_usage_stops_the_run_unless_allowed() {
    let overage = |reply| over_quota(reply).limit("overage-status", "allowed");
    let (bench, _model) = claude([overage(bash("sleep 600"))]);
    assert_eq!(bench.run("Go").fault().reason, CostViolation);
    let (mut bench, _model) = claude([overage(bash("true")), overage(done())]);
    bench.paid_allowed = true;
    bench.run("Go").report();
}
