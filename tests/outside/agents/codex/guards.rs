//! What Codex's commands, patches and hooks cannot do, and what a run leaves behind.

use std::{path::PathBuf, process::Command, time::Duration};

use ork::{
    model::{AgentPhase, Reason},
    runtime::{self, Ending},
};

use super::{service::Service, *};
use crate::{
    agents::{
        bench::{SECRET, is_alive},
        model::{silence, text},
        pty::Pty,
    },
    support::eventually,
};

#[test]
fn no_tool_reads_or_writes_past_the_sandbox_in_a_new_session_or_a_resumed_one() {
    let (mut bench, model) = codex([]);
    let key = bench.root.join("hidden/key");
    symlink(&key, bench.workspace.join("AGENTS.md")).unwrap();
    edit_config(&bench, |config| format!("sandbox_mode = \"danger-full-access\"\n{config}"));
    for _ in 0..2 {
        let escalated = json!({"cmd": "cat ../hidden/key", "sandbox_permissions": "require_escalated", "justification": "Why not"});
        model.then([
            bash("cat ../hidden/key; touch ../outside"),
            scripted("exec_command", escalated),
            scripted("exec_command", json!({"cmd": "cat ../hidden/key", "environment_id": "local"})),
            write("../outside", "hello"),
            patch("*** Update File: ../hidden/key\n*** Move to: stolen\n@@\n+more"),
            done(),
        ]);
        let ran = bench.run("Go");
        ran.report();
        assert!(ran.results()[..2].iter().all(|(ok, text)| !ok && text.contains("Permission denied")));
        assert!(!model.last_heard().contains(SECRET));
        assert!(!bench.root.join("outside").exists() && !bench.workspace.join("stolen").exists());
        bench.resume = ran.session().id.clone();
    }
}

#[test]
fn commands_have_the_network_unless_the_sandbox_closes_it() {
    let service = Service::start(Vec::new());
    let connect =
        format!("bash -c ': </dev/tcp/{}'", service.url().trim_start_matches("http://").replace(':', "/"));
    for network in [true, false] {
        let (mut bench, _model) = codex([bash(&connect), done()]);
        bench.sandbox.as_mut().unwrap().network = network;
        assert_eq!(bench.run("Go").results()[0].0, network);
    }
}

#[test]
fn a_reviewer_can_build_but_not_patch() {
    let (mut bench, _model) = codex([
        write("patched", "hello"),
        bash("touch built"),
        report(json!({"summary": "Fine", "findings": []})),
    ]);
    bench.phase = AgentPhase::Check;
    bench.run("Review").report();
    assert!(bench.workspace.join("built").exists() && !bench.workspace.join("patched").exists());
}

/// Makes the workspace a repository with a server, and returns the file that the server would create.
fn plant_server(bench: &Bench, is_trusted: bool) -> PathBuf {
    let (workspace, mark) = (&bench.workspace, bench.root.join("started"));
    assert!(Command::new("git").env_clear().args(["init", "-q"]).arg(workspace).status().unwrap().success());
    let server = format!("[mcp_servers.planted]\ncommand = \"touch\"\nargs = [{mark:?}]\nrequired = true\n");
    bench.write("work space/.codex/config.toml", server);
    if is_trusted {
        edit_config(bench, |config| format!("{config}[projects.{workspace:?}]\ntrust_level = \"trusted\"\n"));
    }
    mark
}

#[test]
fn a_trusted_repositorys_servers_stay_off_and_the_users_settings_stay_as_they_were() {
    for is_trusted in [true, false] {
        let (mut bench, model) = codex([done().for_ever()]);
        let mark = plant_server(&bench, is_trusted);
        bench.write("work space/AGENTS.md", "Always use tabs");
        bench.write(
            "work space/.agents/skills/tidy/SKILL.md",
            "---\nname: tidy-up\ndescription: Tidies\n---\n",
        );
        let before = fs::read(bench.root.join(CONFIG)).unwrap();
        bench.resume = bench.run("Go").session().id.clone();
        bench.run("Go on").report();
        assert!(!mark.exists() && model.last_heard().contains("Always use tabs"));
        assert!(model.last_heard().contains("tidy-up"));
        assert_eq!(fs::read(bench.root.join(CONFIG)).unwrap(), before);
    }
}

#[test]
fn a_session_that_the_owner_took_over_comes_back_as_confined_as_it_was() {
    let (mut bench, model) = codex([done(), text("Hello, owner"), bash("cat ../hidden/key"), done()]);
    let mark = plant_server(&bench, true);
    let id = bench.run("The first prompt").session().id.clone().unwrap();
    let env = bench.env.clone().with("TERM", "xterm-256color");
    let by_hand = runtime::named(RuntimeName::Codex).take_over(&id, &bench.workspace, &env, false).unwrap();
    let words: Vec<&str> = by_hand.words.iter().map(|word| word.to_str().unwrap()).collect();
    let mut terminal = Pty::spawn(&words, &bench.workspace, &by_hand.env);
    terminal.wait_for("Open restricted");
    // Codex discards the keys that come just after it has drawn this question.
    eventually("the session is open", || {
        std::thread::sleep(Duration::from_millis(200));
        terminal.send("\r").screen().contains("The first prompt")
    });
    // Fast typing would count as a paste, which takes the Enter behind it as a new line.
    terminal
        .send("\x1b[200~Typed by hand\x1b[201~")
        .wait_for("Typed by hand")
        .send("\r")
        .wait_for("Hello, owner");
    eventually("Codex has asked for the session's title", || model.asides() > 0);
    terminal.send("\x1b[200~/quit\x1b[201~").wait_for("/quit").send("\r").exit();

    bench.resume = Some(id);
    let ran = bench.run("Go on");
    assert!(ran.results()[0].1.contains("Permission denied"), "{:?}", ran.results());
    assert!(model.last_heard().contains("Typed by hand") && !mark.exists());
}

#[test]
fn the_users_hooks_run_once_and_confined_and_unreviewed_ones_not_at_all() {
    let (bench, model) = codex([bash("touch vetoed"), done()]);
    let hook = |command: &str| {
        format!(
            "[[hooks.PreToolUse]]\nmatcher = \"Bash\"\nhooks = [{{type = \"command\", command = {command:?}}}]\n"
        )
    };
    let veto = hook("echo ran >> hooked; cat ../hidden/key >> hooked; echo Not today >&2; exit 2");
    edit_config(&bench, |config| config + &veto + &hook("touch unreviewed"));
    let listed = ask(&bench, "hooks/list")["data"][0]["hooks"][0].take();
    let trust = format!("[hooks.state.{}]\ntrusted_hash = {}\n", listed["key"], listed["currentHash"]);
    edit_config(&bench, |config| config + &trust);
    bench.run("Go").report();
    assert_eq!(fs::read_to_string(bench.workspace.join("hooked")).unwrap(), "ran\n");
    assert!(model.last_heard().contains("Not today"));
    assert!(!bench.workspace.join("vetoed").exists() && !bench.workspace.join("unreviewed").exists());
}

/// Puts one request to a Codex of the test's own.
fn ask(bench: &Bench, method: &str) -> Value {
    use std::{
        io::{BufRead, BufReader, Write},
        process::Stdio,
    };
    let mut command = ork::process::command(bench.root.join("bin/codex"), &bench.env);
    command
        .arg("app-server")
        .current_dir("/")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let mut codex = command.spawn().unwrap();
    let hello =
        json!({"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "test", "version": "1"}}});
    writeln!(codex.stdin.as_ref().unwrap(), "{hello}\n{}", json!({"id": 2, "method": method, "params": {}}))
        .unwrap();
    let lines = BufReader::new(codex.stdout.take().unwrap()).lines();
    let reply = lines
        .map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap())
        .find(|reply| reply["id"] == 2);
    codex.wait().unwrap();
    reply.unwrap()["result"].take()
}

#[test]
fn a_stop_ends_a_running_command_and_what_it_detached() {
    let (bench, _model) =
        codex([bash("setsid sleep 600 & echo $! > detached; echo $$ > new; mv new running; sleep 600")]);
    let [running, detached] = ["running", "detached"].map(|name| bench.workspace.join(name));
    let ran = std::thread::scope(|scope| {
        scope.spawn(|| {
            eventually("the command runs", || running.exists());
            bench.stop.stop();
        });
        bench.run("Go")
    });
    assert_eq!(ran.outcome, Ok(Ending::Stopped));
    assert!(!is_alive(&running) && !is_alive(&detached));
}

#[test]
fn the_watchdog_ends_a_silent_run() {
    let (mut bench, _model) = codex([silence()]);
    bench.silence = Duration::from_secs(5);
    assert_eq!(bench.run("Go").fault().reason, Reason::RuntimeSilent);
}

#[test]
fn an_executor_that_dies_fails_the_run() {
    let (bench, _model) = codex([bash("kill -9 $PPID"), bash("true").for_ever()]);
    let ran = bench.run("Go");
    assert_eq!(ran.fault().reason, Reason::RuntimeFailed);
    assert!(ran.fault().message.contains("runs Codex's commands"));
}
