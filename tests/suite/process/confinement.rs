use std::{
    fs,
    os::unix::{fs::symlink, net::UnixListener},
};

use ork::{
    model::Reason,
    process::{self, End, Finished, Sandbox, Stop, sandbox_support},
};

use super::{Bench, confines};

/// `tree` is writable, `home/secrets` is hidden but for `shared`, and the rest is only readable.
fn furnished() -> (Bench, Sandbox) {
    let bench = Bench::new();
    for folder in ["tree", "home/secrets/shared"] {
        fs::create_dir_all(bench.path(folder)).unwrap();
    }
    for file in ["home/notes", "home/secrets/key", "home/secrets/shared/brief"] {
        fs::write(bench.path(file), "text").unwrap();
    }
    symlink("secrets", bench.path("home/alias")).unwrap();
    symlink("../home/secrets/key", bench.path("tree/link")).unwrap();
    symlink("../home/new", bench.path("tree/dangling")).unwrap();
    let sandbox = Sandbox {
        writable: vec![bench.path("tree")],
        hidden: vec![bench.path("home/secrets")],
        readable: vec![bench.path("home/secrets/shared")],
        ..Sandbox::default()
    };
    (bench, sandbox)
}

fn confined(bench: &Bench, sandbox: &Sandbox, script: &str) -> Finished {
    bench.run(bench.shell(script).confine(Some(sandbox)))
}

fn enforces(gap: &str) -> bool {
    confines() && !sandbox_support().gaps.iter().any(|open| open.contains(gap))
}

#[test]
fn the_kernel_and_the_guard_of_file_tools_agree() {
    let (bench, sandbox) = furnished();
    let cases = [
        // path, may read, may write
        ("home/notes", true, false),
        ("home/secrets/key", false, false),
        ("home/alias/key", false, false),
        ("home/secrets/shared/brief", true, false),
        ("home/secrets/shared/../key", false, false),
        ("tree/link", false, false),
        ("tree/../home/notes", true, false),
        ("tree/new", true, true),
    ];
    for (name, read, write) in cases {
        let path = bench.path(name);
        assert_eq!((sandbox.allows_read(&path), sandbox.allows_write(&path)), (read, write), "{name}");
        if confines() {
            let works = |script: String| confined(&bench, &sandbox, &script).end.success();
            let wrote = works(format!("echo >>{name}"));
            assert_eq!((works(format!("cat {name}")), wrote), (read, write), "{name}");
        }
    }
    assert!(!sandbox.allows_write(&bench.path("tree/dangling")));
    assert!(!sandbox.allows_read("/proc/self/environ".as_ref()));
}

#[test]
fn what_builds_need_works_and_side_doors_do_not() {
    if !confines() {
        return;
    }
    let (bench, sandbox) = furnished();
    let build = "cd tree; mkdir a b; echo x >a/f; ln a/f b/g; mv a b; echo >/dev/null; echo >/dev/stderr; ls / ../home";
    let finished = confined(&bench, &sandbox, &format!("set -e; {build}"));
    assert_eq!(finished.end, End::Exit(0), "{}", finished.tail);
    for script in [
        "ln home/secrets/key tree/k",
        "ln home/notes tree/n",
        "mv home/notes tree",
        "rm home/notes",
        "echo >tree/dangling",
    ] {
        assert!(!confined(&bench, &sandbox, script).end.success(), "{script}");
    }
    assert_eq!(fs::read_to_string(bench.path("home/notes")).unwrap(), "text");
}

#[test]
fn a_grant_above_a_hidden_path_is_refused() {
    let (bench, mut sandbox) = furnished();
    sandbox.writable.push(bench.path("home"));
    let fault = bench.shell("true").confine(Some(&sandbox)).spawn(&Stop::new()).err().unwrap();
    if confines() {
        assert!(fault.reason == Reason::ConfigInvalid && fault.message.contains("home/secrets"), "{fault}");
    } else {
        assert_eq!(fault.reason, Reason::SandboxUnavailable);
        assert!(fault.next.unwrap().contains("confinement.enabled: false"));
    }
}

#[test]
fn a_command_signals_its_own_children_but_not_its_keeper() {
    if !enforces("signal") {
        return;
    }
    let (bench, sandbox) = furnished();
    assert_eq!(confined(&bench, &sandbox, "sleep 600 & kill $!").end, End::Exit(0));
    assert_eq!(confined(&bench, &sandbox, "kill -9 $PPID").end, End::Exit(1));
}

#[test]
#[cfg(target_os = "linux")]
fn the_entries_of_another_process_lead_nowhere() {
    if !confines() {
        return;
    }
    let (bench, sandbox) = furnished();
    for script in
        ["cat /proc/$PPID/environ", "cat /proc/$PPID/cwd/home/secrets/key", "readlink /proc/$PPID/fd/1"]
    {
        assert!(!confined(&bench, &sandbox, script).end.success(), "{script}");
    }
}

#[test]
fn only_sockets_in_writable_folders_can_be_reached() {
    if !enforces("your Unix sockets") {
        return;
    }
    let (bench, sandbox) = furnished();
    for (socket, reachable) in [("tree/socket", true), ("home/socket", false)] {
        let listener = UnixListener::bind(bench.path(socket)).unwrap();
        listener.set_nonblocking(true).unwrap();
        let connect = format!("GIT_TRACE2=af_unix:stream:$PWD/{socket} git --version");
        assert!(confined(&bench, &sandbox, &connect).end.success());
        assert_eq!(listener.accept().is_ok(), reachable, "{socket}");
    }
}

#[test]
fn loopback_is_open_until_a_setting_closes_it() {
    if !enforces("TCP") {
        return;
    }
    let (bench, mut sandbox) = furnished();
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let connect = format!("git ls-remote git://{}/x", listener.local_addr().unwrap());
    sandbox.network = false;
    let closed = confined(&bench, &sandbox, &connect);
    assert!(closed.confinement.is_some_and(|hint| hint.contains("confinement.network")), "{}", closed.tail);
    sandbox.network = true;
    let _client = bench.shell(&connect).confine(Some(&sandbox)).spawn(&Stop::new()).unwrap();
    listener.set_nonblocking(true).unwrap();
    super::eventually("a connection", || listener.accept().is_ok());
}

#[test]
fn a_denial_names_its_setting_and_another_failure_does_not() {
    if !confines() {
        return;
    }
    let (bench, sandbox) = furnished();
    let hint = |script: &str| confined(&bench, &sandbox, script).confinement;
    assert!(hint("touch $PWD/home/new").unwrap().contains("confinement.write"));
    let folder = hint("mkdir $PWD/home/.tool").unwrap();
    assert!(folder.contains("run `mkdir -p ") && folder.ends_with("/home/.tool\"]}`."), "{folder}");
    assert!(hint("cat $PWD/home/secrets/key").unwrap().contains("confinement.read"));
    assert_eq!(hint("touch tree/script; $PWD/tree/script"), None);
    assert_eq!(hint("cat $PWD/home/absent"), None);
}

#[test]
fn a_shim_confines_its_one_argument() {
    if !confines() {
        return;
    }
    let (bench, mut sandbox) = furnished();
    sandbox.writable.push(bench.path("it's $(odd)"));
    let shim = bench.path("shim");
    bench.keeper.write_shim(&shim, &sandbox, &["sh", "-c"]).unwrap();
    let mut command = process::command("sh", &Bench::env());
    command.arg(&shim).arg("cat home/notes home/secrets/key").current_dir(bench.path(""));
    let output = command.output().unwrap();
    assert_eq!((output.stdout.as_slice(), output.status.code()), (&b"text"[..], Some(1)));
}
