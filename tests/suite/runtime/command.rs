//! The `command` runtime, on shell scripts.

use std::time::Duration;

use ork::{
    model::{Activity, AgentPhase, Reason, RuntimeChoice},
    runtime::{Ending, Event},
};

use super::bench::{Bench, SECRET, is_alive};

const REPORT: &str = r#"echo '{"summary": "Done"}'"#;

fn command(line: &str) -> Bench {
    Bench::new(RuntimeChoice { command: Some(line.into()), ..RuntimeChoice::default() })
}

fn agent(body: &str) -> Bench {
    let bench = command("./my-agent");
    bench.write_script("work space/my-agent", body);
    bench
}

#[test]
fn it_runs_in_the_workspace_with_the_prompt_and_the_variables() {
    let mut bench = agent(&format!("cat; echo; echo $ORK_THREAD $ORK_PHASE $ORK_ATTEMPT; pwd\n{REPORT}"));
    bench.phase = AgentPhase::GoFix;
    let ran = bench.run("Fix $(it) `now`");
    assert_eq!(ran.report().summary, "Done");
    assert_eq!(ran.printed(), ["Fix $(it) `now`", "0a1b2c3d GO-FIX 2", bench.workspace.to_str().unwrap()]);
    assert_eq!(ran.session().id, None);
}

#[test]
fn it_may_ignore_a_long_prompt() {
    assert_eq!(agent(REPORT).run(&"words ".repeat(200_000)).report().summary, "Done");
}

#[test]
fn line_ends_blank_lines_and_late_warnings_do_not_hide_the_report() {
    let endings = [
        r#"printf 'working\r\n{"summary": "Done"}\r\n\r\n  \n'"#,
        r#"printf '\357\273\277{"summary": "Done"}'"#,
        r#"echo '{"summary": "Draft"}'; echo '{"summary": "Done"}'; echo warning >&2"#,
    ];
    for ending in endings {
        assert_eq!(agent(ending).run("go").report().summary, "Done", "{ending}");
    }
}

#[test]
fn anything_but_a_valid_last_line_is_an_invalid_report() {
    let cases = [
        ("true", "no report"),
        (r#"echo '{"summary": "Done"}'; echo bye"#, "no report"),
        (r#"echo '{"summary": "Done"}' >&2"#, "no report"),
        (r#"echo '{"summary": '"#, "not a report"),
        (r#"echo '{"sumary": "Done"}'"#, "no field `sumary`"),
        (r#"echo '{"summary": "unbound"}'"#, "bind criterion 1"),
    ];
    for (body, cause) in cases {
        let ran = agent(body).run("go");
        assert_eq!(ran.fault().reason, Reason::ReportInvalid, "{body}");
        assert!(ran.fault().message.contains(cause), "{body}: {}", ran.fault());
    }
}

#[test]
fn a_failing_exit_beats_a_good_report() {
    let ran = agent(&format!("{REPORT}; echo out of luck >&2; exit 3")).run("go");
    assert_eq!(ran.fault().reason, Reason::RuntimeFailed);
    assert_eq!(ran.fault().message, "the agent's command exited with 3: out of luck");
}

#[test]
fn a_missing_program_is_unavailable() {
    assert_eq!(command("./nowhere").run("go").fault().reason, Reason::RuntimeUnavailable);
    for missing in ["no-such-agent --fast", "/no/such/agent"] {
        assert_eq!(command(missing).probe().unwrap_err().reason, Reason::RuntimeUnavailable);
    }
    for possible in ["./not-yet", "cd tools && ./agent", "MODE=1 sh agent", "sh agent"] {
        assert!(command(possible).probe().is_ok(), "{possible}");
    }
    assert_eq!(command(" ").probe().unwrap_err().reason, Reason::ConfigInvalid);
}

#[test]
fn a_huge_line_and_a_flood_are_cut_short() {
    let ran = agent(&format!("head -c 50000000 /dev/zero | tr '\\0' x; echo; yes | head -n 30000\n{REPORT}"))
        .run("go");
    assert_eq!(ran.report().summary, "Done");
    assert_eq!(ran.printed()[0].chars().count(), Activity::TEXT_LIMIT);
    assert!(ran.printed().len() < 25_000);
    std::assert_matches!(ran.activities().last(), Some(Activity::Notice { .. }));
}

#[test]
fn a_line_with_no_end_is_a_flood() {
    assert_eq!(command("cat /dev/zero").run("go").fault().message, "the agent printed too much");
}

#[test]
fn escapes_never_reach_the_live_output() {
    let ran = agent(&format!("printf '\\033]0;title\\007\\033[31mred\\n'\n{REPORT}")).run("go");
    assert_eq!(ran.printed(), ["red"]);
}

#[test]
fn a_stop_ends_it_with_its_children() {
    let bench = agent("sleep 600 & echo $! > pid; echo started; wait");
    let ran = bench.watch("go", |event| {
        if matches!(event, Event::Activity(_)) {
            bench.stop.stop();
        }
    });
    assert_eq!(ran.outcome, Ok(Ending::Stopped));
    assert!(!is_alive(&bench.workspace.join("pid")));
}

#[test]
fn the_watchdog_ends_a_silent_one() {
    let mut bench = agent("sleep 600");
    bench.silence = Duration::from_millis(50);
    assert_eq!(bench.run("go").fault().reason, Reason::RuntimeSilent);
}

#[test]
fn paid_keys_reach_it_only_when_allowed() {
    let mut bench = agent(&format!("echo \"key=$OPENAI_API_KEY\"\n{REPORT}"));
    bench.env.set("OPENAI_API_KEY", "made-up");
    assert_eq!(bench.run("go").printed(), ["key="]);
    assert!(bench.probe().unwrap().left_out[0].contains("OPENAI_API_KEY"));
    bench.paid_allowed = true;
    assert_eq!(bench.run("go").printed(), ["key=made-up"]);
}

#[test]
fn it_reads_a_copy_of_an_attachment_from_a_hidden_folder() {
    let mut bench = agent(&format!("cat \"$(sed -n 's/^Attached by the owner: //p')\"\n{REPORT}"));
    bench.attachments = vec![bench.write("hidden/notes.txt", "the notes\n")];
    assert_eq!(bench.run("go").printed(), ["the notes"]);
}

#[test]
fn it_is_confined_and_a_failure_names_the_setting() {
    let bench = agent("cat \"$HOME/../hidden/key\"");
    let ran = bench.run("go");
    if bench.sandbox.is_some() {
        assert!(!ran.printed().concat().contains(SECRET));
        assert!(ran.fault().next.as_ref().unwrap().contains("confinement.read"));
    } else {
        assert_eq!(ran.printed(), [SECRET]);
    }
}
