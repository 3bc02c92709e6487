//! Each way in which Codex's service or account fails, and who would pay.

use ork::{
    model::Reason,
    runtime::{self, Event},
};

use super::{
    service::{RESET, Service, Subscription},
    *,
};
use crate::agents::model::error;

fn limit(reply: Reply, window: &str, percent: u8, reset: i64) -> Reply {
    reply
        .header(&format!("x-codex-{window}-used-percent"), percent)
        .header(&format!("x-codex-{window}-reset-at"), reset)
}

fn assert_reason(status: u16, body: String, reason: Reason) {
    let (bench, model) = codex([]);
    let service = Service::start(vec![("/responses", status, body.clone())]);
    edit_config(&bench, |config| config.replace(&model.url(), &service.url()));
    let ran = bench.run("Go");
    assert_eq!(ran.fault().reason, reason, "{status} {body}: {:?}", ran.fault());
}

#[test]
fn each_http_error_has_its_reason() {
    for (status, code, reason) in [
        (429, "rate_limit_exceeded", Reason::RuntimeRateLimited),
        (429, "usage_limit_reached", Reason::RuntimeQuotaExhausted),
        (429, "insufficient_quota", Reason::RuntimeQuotaExhausted),
        (429, "usage_not_included", Reason::RuntimeQuotaExhausted),
        (401, "invalid_api_key", Reason::RuntimeAuthMissing),
        (403, "forbidden", Reason::RuntimeAuthMissing),
        (500, "server_error", Reason::RuntimeFailed),
        (503, "server_is_overloaded", Reason::RuntimeRateLimited),
        (404, "model_not_found", Reason::RuntimeModelUnavailable),
        (400, "invalid_request_error", Reason::RuntimeFailed),
    ] {
        assert_reason(
            status,
            json!({"error": {"type": code, "code": code, "message": "No"}}).to_string(),
            reason,
        );
    }
}

#[test]
fn each_error_in_the_stream_has_its_reason() {
    for (code, reason) in [
        ("rate_limit_exceeded", Reason::RuntimeRateLimited),
        ("context_length_exceeded", Reason::RuntimeContextFull),
    ] {
        let event = json!({"type": "response.failed", "response": {"id": "r", "error": {"code": code, "message": "No"}}});
        assert_reason(200, format!("event: response.failed\ndata: {event}\n\n"), reason);
    }
    assert_reason(200, String::new(), Reason::RuntimeFailed);
}

#[test]
fn a_refused_connection_ends_the_run() {
    let (bench, model) = codex([]);
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    edit_config(&bench, |config| {
        config.replace(&model.url(), &format!("http://{closed}")).replace("retries = false", "retries = true")
    });
    assert_eq!(bench.run("Go").fault().reason, Reason::RuntimeFailed);
}

#[test]
fn a_spent_quota_tells_the_latest_reset_and_counts_no_old_tokens() {
    let spent = limit(
        limit(error(429, "usage_limit_reached", "No"), "primary", 100, RESET - 9),
        "secondary",
        100,
        RESET,
    );
    let (mut bench, model) = codex([done(), spent]);
    let _service = Subscription::FRESH.on(&mut bench, &model);
    assert_eq!(bench.probe().unwrap().login.as_deref(), Some("subscription"));
    bench.resume = bench.run("Go").session().id.clone();
    let ran = bench.run("Go on");
    assert_eq!(ran.fault().reason, Reason::RuntimeQuotaExhausted);
    assert_eq!(ran.fault().until.unwrap().timestamp(), RESET);
    let Some(Event::Usage(usage)) = ran.events.last() else { panic!("no usage") };
    assert_eq!((usage.input_tokens, usage.account_use), (0, Some(1.0)));
}

#[test]
fn a_missing_or_refused_login_is_known_before_the_prompt() {
    let (mut bench, model) = codex([]);
    let _service = Subscription { status: 401, ..Subscription::FRESH }.on(&mut bench, &model);
    assert_eq!(bench.run("Go").fault().reason, Reason::RuntimeAuthMissing);
    fs::remove_file(bench.root.join("home/.codex/auth.json")).unwrap();
    bench.env.set("CODEX_API_KEY", "made-up").set("OPENAI_API_KEY", "made-up");
    assert_eq!(bench.run("Go").fault().reason, Reason::RuntimeAuthMissing);
    assert_eq!(bench.probe().unwrap_err().reason, Reason::RuntimeAuthMissing);
    assert!(model.requests().is_empty());
}

#[test]
fn a_login_that_is_lost_during_the_turn_is_missing() {
    let (mut bench, model) = codex([error(401, "token_expired", "No")]);
    let _service = Subscription::FRESH.on(&mut bench, &model);
    assert_eq!(bench.run("Go").fault().reason, Reason::RuntimeAuthMissing);
}

#[test]
fn an_account_is_the_login_in_its_folder() {
    let (mut bench, model) = codex([]);
    let _service = Subscription::FRESH.on(&mut bench, &model);
    let folder = bench.root.join("second");
    fs::rename(bench.root.join("home/.codex"), &folder).unwrap();
    bench.env = runtime::named(RuntimeName::Codex).with_account(&bench.env, &folder);
    assert_eq!(bench.probe().unwrap().login.as_deref(), Some("subscription"));
}

#[test]
fn a_key_is_a_violation_until_paid_use_is_allowed() {
    for setting in ["requires_openai_auth = true\n", "env_key = \"PROVIDER_KEY\"\n"] {
        let (mut bench, model) = codex([bash("echo \"[$OPENAI_API_KEY]\""), done()]);
        edit_config(&bench, |config| config + setting);
        bench.write("home/.codex/auth.json", json!({"OPENAI_API_KEY": "made-up"}).to_string());
        bench.env.set("PROVIDER_KEY", "made-up").set("OPENAI_API_KEY", "made-up");
        let ran = bench.run("Go");
        assert_eq!(
            (ran.fault().reason, bench.probe().unwrap_err().reason),
            (Reason::CostViolation, Reason::CostViolation)
        );
        assert!(ran.fault().next.as_ref().unwrap().contains("paid: true") && model.requests().is_empty());
        bench.paid_allowed = true;
        let ran = bench.run("Go");
        assert_eq!(ran.results()[0], (true, "[]"));
        let costs = ran.events.iter().filter_map(|event| match event {
            Event::Meter(usage) => usage.cost_usd,
            _ => None,
        });
        assert_eq!(costs.collect::<Vec<_>>(), [0.0115, 0.023], "the caps hear of each request");
    }
}

#[test]
fn a_provider_whose_key_is_unset_has_no_login() {
    let (mut bench, _model) = codex([]);
    edit_config(&bench, |config| config + "env_key = \"PROVIDER_KEY\"\n");
    bench.paid_allowed = true;
    assert_eq!(bench.run("Go").fault().reason, Reason::RuntimeAuthMissing);
}

#[test]
fn paid_credits_are_left_alone() {
    let last_free = limit(bash("true"), "primary", 100, RESET);
    for (used_percent, requests) in [(100, 0..=0), (99, 1..=2)] {
        let (mut bench, model) = codex([last_free.clone(), crate::agents::model::silence()]);
        let _service =
            Subscription { used_percent, has_credits: true, ..Subscription::FRESH }.on(&mut bench, &model);
        let ran = bench.run("Go");
        assert_eq!(ran.fault().reason, Reason::RuntimeQuotaExhausted);
        assert_eq!(ran.fault().until.unwrap().timestamp(), RESET);
        assert!(requests.contains(&model.requests().len()));
    }
}

#[test]
fn an_answer_that_credits_paid_for_is_a_violation() {
    let paid = limit(done(), "primary", 100, RESET)
        .header("x-codex-credits-has-credits", true)
        .header("x-codex-credits-unlimited", false);
    let (mut bench, _model) = codex([paid.for_ever()]);
    assert_eq!(bench.run("Go").fault().reason, Reason::CostViolation);
    bench.paid_allowed = true;
    bench.run("Go").report();
}

#[test]
fn a_codex_that_is_missing_or_broken_is_unavailable() {
    let (bench, _model) = codex([]);
    let unavailable = || {
        assert_eq!(bench.probe().unwrap_err().reason, Reason::RuntimeUnavailable);
        let fault = bench.run("Go").fault().clone();
        assert_eq!(fault.reason, Reason::RuntimeUnavailable);
        fault.message
    };
    bench.write(CONFIG, "model = = 1");
    assert!(unavailable().contains("config.toml"));
    fs::remove_file(bench.root.join("bin/codex")).unwrap();
    assert!(unavailable().contains("not installed"));
    bench.write_script("bin/codex", "echo no such command >&2; exit 2");
    assert!(unavailable().contains("no such command"));
}
