use std::{
    fs,
    io::{Read, Write},
    time::Duration,
};

use ork::process::{End, Launch, Stop};

use super::Bench;

#[test]
fn a_run_gives_its_exit_and_both_streams_in_order() {
    let bench = Bench::new();
    let finished =
        bench.run(bench.shell("echo out; echo err >&2; cat; echo \"$A$HOME\"; exit 3").var("A", "a"));
    assert_eq!((finished.end, finished.tail.as_str()), (End::Exit(3), "out\nerr\na\n"));
    assert_eq!(fs::read_to_string(bench.path("log")).unwrap(), finished.tail);
    assert!(finished.left_behind.is_empty());
}

#[test]
fn signals_time_outs_and_floods_are_told_apart() {
    let bench = Bench::new();
    assert_eq!(bench.run(bench.shell("kill -9 $$")).end, End::Signal(9));
    let hang = bench.shell("trap '' TERM; exec >&- 2>&-; sleep 600").timeout(Duration::from_millis(50));
    assert_eq!(bench.run(hang).end, End::TimedOut);
    assert_eq!(bench.run(bench.shell("yes").output_limit(100_000)).end, End::Flooded);
    assert!(fs::metadata(bench.path("log")).unwrap().len() < 200_000);
}

#[test]
fn a_missing_program_is_a_fault_that_names_it() {
    let bench = Bench::new();
    let fault = Launch::program(&bench.keeper, "no-such-agent").spawn(&Stop::new()).err().unwrap();
    assert!(fault.message.starts_with("cannot run no-such-agent: No such file"), "{fault}");
}

#[test]
fn a_spawned_command_talks_through_pipes_and_ends_with_its_input() {
    let bench = Bench::new();
    let mut kept = bench.shell("tr a-z A-Z; exit 7").spawn(&Stop::new()).unwrap();
    kept.stdin.as_mut().unwrap().write_all(b"hello").unwrap();
    assert_eq!(kept.wait_for(Duration::ZERO), None);
    assert_eq!(kept.end(Duration::from_secs(60)), End::Exit(7));
    let mut output = String::new();
    kept.stdout.take().unwrap().read_to_string(&mut output).unwrap();
    assert_eq!(output, "HELLO");
}

#[test]
fn a_command_started_after_the_stop_is_stopped() {
    let (bench, stop) = (Bench::new(), Stop::new());
    stop.stop();
    assert_eq!(bench.shell("sleep 600").run(&stop, &bench.path("log")).unwrap().end, End::Stopped);
}

#[cfg(target_os = "linux")]
mod daemons {
    use rustix::process::{Pid, Signal, kill_process};

    use super::*;
    use crate::process::{is_alive, pid_in};

    /// Leaves its parent, its session and its environment, and ignores polite signals.
    const DAEMON: &str = "(setsid env -i /bin/sh -c 'trap \"\" TERM HUP; echo $$ >pid; exec /bin/sleep 600' &) \
                          >/dev/null 2>&1; until [ -s pid ]; do sleep 0.01; done";

    #[test]
    fn loader_variables_reach_the_command_but_not_its_keeper() {
        let bench = Bench::new();
        let script = "echo $LD_LIBRARY_PATH; grep -c LD_LIBRARY_PATH /proc/$PPID/environ";
        assert_eq!(bench.run(bench.shell(script).var("LD_LIBRARY_PATH", "lib")).tail, "lib\n0\n");
    }

    fn signal(id: u32, signal: Signal) {
        kill_process(Pid::from_raw(id.try_into().unwrap()).unwrap(), signal).unwrap();
    }

    #[test]
    fn one_left_behind_is_named_and_ended() {
        let bench = Bench::new();
        let finished = bench.run(bench.shell(DAEMON));
        assert_eq!((finished.end, finished.left_behind), (End::Exit(0), vec!["sleep".to_owned()]));
        assert!(!is_alive(pid_in(&bench.path("pid"))));
    }

    #[test]
    fn a_helper_that_ends_with_its_parent_is_not_left_behind() {
        let bench = Bench::new();
        let finished = bench.run(bench.shell("mkfifo pipe; cat pipe & exec 3>pipe"));
        assert_eq!((finished.end, finished.left_behind), (End::Exit(0), vec![]));
    }

    #[test]
    fn a_stop_or_any_signal_to_the_keeper_ends_it() {
        for cause in [None, Some(Signal::TERM), Some(Signal::HUP), Some(Signal::KILL)] {
            let (bench, stop) = (Bench::new(), Stop::new());
            let mut kept = bench.shell(&format!("{DAEMON}; sleep 600")).spawn(&stop).unwrap();
            let daemon = pid_in(&bench.path("pid"));
            match cause {
                Some(cause) => signal(kept.id(), cause),
                None => stop.stop(),
            }
            assert!(!kept.wait().success());
            assert!(!is_alive(daemon), "{cause:?}");
        }
    }

    #[test]
    fn a_sweep_ends_only_this_projects_orphans() {
        let (bench, other) = (Bench::new(), Bench::new());
        let kept = bench.shell(&format!("{DAEMON}; exec sleep 600")).spawn(&Stop::new()).unwrap();
        let daemon = pid_in(&bench.path("pid"));
        assert_eq!(bench.keeper.sweep(), 0);
        signal(kept.id(), Signal::KILL);
        crate::process::eventually("the keeper die", || !is_alive(kept.id().try_into().unwrap()));
        assert_eq!(other.keeper.sweep(), 0);
        assert!(is_alive(daemon));
        assert!(bench.keeper.sweep() >= 2);
        assert!(!is_alive(daemon));
    }
}

#[test]
fn a_command_gets_all_of_its_input_though_ork_is_gone() {
    let bench = Bench::new();
    let text = "words ".repeat(200_000);
    std::fs::write(bench.path("input"), &text).unwrap();
    let launch = bench.shell("test -p /dev/stdin && cat >got").input(bench.path("input"));
    let end = launch.grace(Duration::from_secs(60)).spawn(&Stop::new()).unwrap().kill();
    assert!(end.success() && std::fs::read_to_string(bench.path("got")).unwrap() == text, "{end}");
}

#[test]
fn a_program_that_is_only_asked_cannot_hang_ork() {
    let mut sleeper = ork::process::command("sleep", &Bench::env());
    let late = ork::process::output_within(sleeper.arg("600"), Duration::from_millis(10));
    assert_eq!(late.unwrap_err().kind(), std::io::ErrorKind::TimedOut);
}
