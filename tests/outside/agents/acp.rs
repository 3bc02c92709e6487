//! The parts of the Agent Client Protocol that opencode does not use, with a script as the agent.

use ork::model::{AgentPhase, Reason, RuntimeChoice, RuntimeName};

use super::bench::Bench;

/// It replays its session when that is loaded, lists models in the older way, and asks about every call.
/// It never reports.
const AGENT: &str = r#"
say() { printf '{"jsonrpc":"2.0",%s}\n' "$1"; }
ask() {
    say '"id":"p","method":"session/request_permission","params":{"toolCall":{"toolCallId":"c","title":"t","kind":"'$1'"},
        "options":[{"optionId":"always","kind":"allow_always"},{"optionId":"yes","kind":"allow_once"},{"optionId":"no","kind":"reject_once"}]}' | tr -d '\n'
    echo; read -r answer; echo "$answer" | sed 's/.*"optionId":"\([a-z]*\)".*/\1/' >> answers
}
while read -r line; do
    reply() { say "\"id\":$(echo "$line" | sed 's/.*"id":\([0-9]*\).*/\1/'),\"result\":$1"; }
    case $line in
    *'"initialize"'*) reply '{"protocolVersion":1,"agentCapabilities":{"loadSession":true}}' ;;
    *session/load*)
        say '"method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"agent_message_chunk","content":{"text":"past"}}}'
        reply '{"models":{"currentModelId":"small"}}' ;;
    *session/set_model*) reply '{}' ;;
    *session/prompt*) [ -e answers ] || { ask execute; ask edit; }; reply '{"stopReason":"end_turn"}' ;;
    esac
done"#;

fn bench(command: &str) -> Bench {
    Bench::new(RuntimeChoice {
        name: Some(RuntimeName::Acp),
        command: Some(command.into()),
        ..RuntimeChoice::default()
    })
}

#[test]
fn a_confined_agent_needs_no_permission_but_a_reviewer_may_not_edit() {
    let mut bench = bench("agent");
    bench.write_script("bin/agent", AGENT);
    (bench.phase, bench.resume, bench.choice.model) =
        (AgentPhase::Check, Some("s".into()), Some("large".into()));
    let ran = bench.run("review it");
    assert_eq!(ran.fault().reason, Reason::ReportInvalid);
    assert_eq!(std::fs::read_to_string(bench.workspace.join("answers")).unwrap(), "yes\nno\n");
    assert_eq!(ran.session().model.as_deref(), Some("large"));
    assert!(!format!("{:?}", ran.events).contains("past"));
}

#[test]
fn a_program_that_is_missing_or_is_no_agent_is_unavailable() {
    assert_eq!(bench("no-such-agent acp").probe().unwrap_err().reason, Reason::RuntimeUnavailable);
    assert_eq!(bench(" ").probe().unwrap_err().reason, Reason::ConfigInvalid);
    let ran = bench("echo 'unknown option' >&2; exit 2").run("work");
    assert_eq!(ran.fault().reason, Reason::RuntimeUnavailable);
    assert!(ran.fault().message.ends_with("unknown option"));
}

#[test]
fn a_paid_key_reaches_the_agent_only_if_paid_use_is_allowed() {
    let mut bench = bench("echo \"key=$OPENROUTER_API_KEY\" >&2");
    bench.env.set("OPENROUTER_API_KEY", "made-up");
    assert!(bench.run("work").fault().message.ends_with("key="));
    bench.paid_allowed = true;
    assert!(bench.run("work").fault().message.ends_with("key=made-up"));
}
