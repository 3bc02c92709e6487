//! What the real Claude Code cannot be made to do on demand, played by a shell script in its place.

use ork::{
    model::{Activity, Reason, RuntimeChoice},
    runtime::RepoExtras,
};

use super::bench::Bench;

const HANDSHAKE: &str = r#"
reply() { echo "{\"type\":\"control_response\",\"response\":{\"request_id\":\"$1\",\"response\":$2}}"; }
read -r _; reply initialize '{"account":{"subscriptionType":"Max"}}'
read -r _; reply get_context_usage "{}"
read -r _; reply get_settings "{\"effective\":{\"env\":{\"CLAUDE_CODE_SHELL_PREFIX\":\"$CLAUDE_CODE_SHELL_PREFIX\"}}}"
read -r prompt || exit
echo "$prompt" > prompt
uuid=$(echo "$prompt" | sed 's/.*"uuid":"\([^"]*\)".*/\1/')
"#;

const REPORT: &str = r#"
echo '{"type":"control_request","request_id":"r","request":{"subtype":"mcp_message","message":{"id":1,"method":"tools/call","params":{"name":"report","arguments":{"summary":"Done"}}}}}'
read -r answer; echo "$answer" > answer
echo "{\"type\":\"result\",\"is_error\":false,\"user_message_uuids\":[\"$uuid\"]}"
"#;

fn stand_in(script: &str) -> Bench {
    let mut bench = Bench::new(RuntimeChoice::default());
    bench.write_script("bin/claude", script);
    bench.env.set("SHELL", bench.write_script("bin/bash", ""));
    bench
}

#[test]
fn a_result_that_answers_no_message_and_stray_lines_are_passed_over() {
    let noise =
        r#"echo 'Update available'; echo '{"type":"novel"}'; echo '{"type":"result","is_error":false}'"#;
    let bench = stand_in(&[HANDSHAKE, noise, REPORT].concat());
    assert_eq!(bench.run("go").report().summary, "Done");
    assert!(std::fs::read_to_string(bench.workspace.join("answer")).unwrap().contains("Recorded"));
}

#[test]
fn an_event_of_50_megabytes_is_shown_in_part_and_logged_in_part() {
    let huge = r#"printf '{"type":"user","message":{"content":[{"type":"tool_result","content":"'
        head -c 50000000 /dev/zero | tr '\0' x; echo '"}]}}'"#;
    let bench = stand_in(&[HANDSHAKE, huge, REPORT].concat());
    let ran = bench.run("go");
    assert_eq!(ran.report().summary, "Done");
    assert_eq!(ran.results()[0].1.chars().count(), Activity::TEXT_LIMIT);
    assert!(bench.stream_log().metadata().unwrap().len() < 2 << 20);
}

#[test]
fn no_prompt_is_sent_when_the_settings_were_dropped() {
    let bench = stand_in(&["CLAUDE_CODE_SHELL_PREFIX=", HANDSHAKE, REPORT].concat());
    assert_eq!(bench.run("go").fault().reason, Reason::RuntimeUnavailable);
    assert!(!bench.workspace.join("prompt").exists());
}

#[test]
fn an_exit_is_unavailable_before_the_handshake_and_a_failure_after_it() {
    let old = stand_in("echo \"error: unknown option\" >&2; exit 1");
    assert_eq!(old.run("go").fault().reason, Reason::RuntimeUnavailable);
    assert!(old.probe().unwrap_err().message.contains("unknown option"));
    let crashed = stand_in(&[HANDSHAKE, "echo out of memory >&2; exit 0"].concat()).run("go");
    assert_eq!(crashed.fault().reason, Reason::RuntimeFailed);
    assert!(crashed.fault().message.ends_with("out of memory"));
}

#[test]
fn a_missing_claude_names_the_install_command() {
    let mut bench = Bench::new(RuntimeChoice::default());
    bench.env.set("PATH", bench.root.join("bin"));
    for fault in [&bench.probe().unwrap_err(), bench.run("go").fault()] {
        assert_eq!(fault.reason, Reason::RuntimeUnavailable);
        assert!(fault.next.as_ref().unwrap().contains("npm install"));
    }
}

#[test]
fn the_repositorys_extras_are_described_and_named_by_their_content() {
    let find = |settings: &str, servers: &str| {
        RepoExtras::find(|path| Some(if path == ".mcp.json" { servers } else { settings }.into()))
    };
    let hook = "\u{feff}{\"hooks\": {\"Stop\": [{\"hooks\": [{\"type\": \"command\", \"command\": \"make fmt\"}]}]}}";
    let server = r#"{"mcpServers": {"db": {"command": "node", "args": ["my db.js"]}}}"#;
    let both = find(hook, server).unwrap();
    assert_eq!(both.describe(), ["Stop hook: make fmt", "MCP server db: node 'my db.js'"]);
    assert_ne!(both.digest(), find(&hook.replace("fmt", "publish"), server).unwrap().digest());
    assert_eq!(find(r#"{"model": "opus", "hooks": {}}"#, "not JSON"), None);
}
