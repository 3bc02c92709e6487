use ork::{engine::trees, model::Reason};

use super::{LIST_FILES, Yard, attempt, confines, run};

/// Each `setup` makes a new value, so an unchanged one shows that it did not run.
const INSTALL: &str = "worktree:\n  setup: mkdir -p node_modules; echo $$ >node_modules/run";

#[test]
fn nothing_that_a_command_leaves_reaches_the_next() {
    let yard = Yard::new("worktree: {keep: [build/cache, __pycache__, src/__pycache__]}");
    let (mut lease, main) = (yard.lease(), yard.main());
    run(
        lease.reset(&main).unwrap(),
        "mkdir -p build/cache src/.git src/__pycache__ locked/in node_modules
         touch build/cache/kept build/out src/.git/x src/__pycache__/a.pyc locked/in/x a.log node_modules/x \"$TMPDIR/x\"
         echo two >src/a; echo 'gitdir: /nowhere' >.git; chmod 555 locked/in locked src",
    );
    let site = lease.reset(&main).unwrap();
    assert_eq!(run(site, LIST_FILES), "./.gitignore ./build/cache/kept ./orkastery.yaml ./src/a");
    assert_eq!(run(site, "cat src/a; ls -A \"$TMPDIR\"; git status --short -uno"), "one");
}

#[test]
fn a_quiet_edit_is_undone_though_an_untouched_tree_needs_no_checkout() {
    let yard = Yard::new("");
    yard.sh("mkdir lib; echo uno >lib/a; save");
    let (mut lease, main) = (yard.lease(), yard.main());
    let edits = [
        "cp -p src/a was; echo two >src/a; touch -r was src/a",
        "mv src x; mv lib src; mv x lib",
        "rm -r src",
        "chmod +x src/a",
    ];
    for edit in edits {
        lease.reset(&main).unwrap();
        let stamp = lease.tree().unwrap().git_dir().join("ork-checkout");
        crate::process::eventually("a reset with no checkout", || {
            let before = std::fs::read(&stamp).unwrap();
            lease.reset(&main).unwrap();
            before == std::fs::read(&stamp).unwrap()
        });
        run(lease.reset(&main).unwrap(), edit);
        assert_eq!(
            run(lease.reset(&main).unwrap(), "cat src/a lib/a; test ! -x src/a"),
            "one\nuno",
            "{edit}"
        );
    }
}

#[test]
fn edits_that_the_index_was_told_to_skip_are_undone() {
    for flag in ["--skip-worktree", "--assume-unchanged"] {
        let yard = Yard::new("");
        let (mut lease, main) = (yard.lease(), yard.main());
        lease.reset(&main).unwrap();
        yard.sh_in(lease.root(), &format!("git update-index {flag} src/a; echo edited >src/a"));
        assert_eq!(run(lease.reset(&main).unwrap(), "cat src/a"), "one", "{flag}");
    }
}

#[test]
fn a_link_in_place_of_a_folder_is_removed_and_not_followed() {
    let yard = Yard::new("worktree: {keep: [cache], copy: [conf/local]}");
    yard.sh(
        "mkdir ../outside conf; touch ../outside/precious conf/local; echo conf/local >>.gitignore; save",
    );
    let (mut lease, main) = (yard.lease(), yard.main());
    run(lease.reset(&main).unwrap(), "rm -r src; ln -s ~/outside src; ln -s ~/outside cache");
    assert_eq!(
        run(lease.reset(&main).unwrap(), LIST_FILES),
        "./.gitignore ./conf/local ./orkastery.yaml ./src/a"
    );
    lease.reset(&yard.commit("mv conf ../conf; ln -s ~/outside conf")).unwrap();
    yard.sh("mv ../conf conf");
    assert_eq!(yard.sh("ls ../outside"), "precious");
}

#[test]
fn a_deleted_tree_is_made_anew() {
    let yard = Yard::new(INSTALL);
    let (mut lease, main) = (yard.lease(), yard.main());
    lease.reset(&main).unwrap();
    std::fs::remove_dir_all(lease.root()).unwrap();
    run(lease.reset(&main).unwrap(), "cat src/a node_modules/run");
}

#[test]
fn cargo_stays_warm_but_a_program_does_not_outlive_its_source() {
    let yard = Yard::new("");
    yard.sh("touch Cargo.toml; save");
    let (mut lease, main) = (yard.lease(), yard.main());
    let build = "mkdir -p target/debug/deps target/debug/examples target/debug/.fingerprint; cd target/debug
                 touch app examples/demo deps/libdep.rlib .fingerprint/dep";
    run(lease.reset(&main).unwrap(), build);
    let left = run(lease.reset(&main).unwrap(), &format!("cd target/debug; {LIST_FILES}"));
    assert_eq!(left, "./.fingerprint/dep ./deps/libdep.rlib");
}

#[test]
fn setup_runs_again_only_when_its_inputs_or_its_packages_change() {
    let yard = Yard::new(INSTALL);
    let mut lease = yard.lease();
    let mut install =
        |commit, then: &str| run(lease.reset(&commit).unwrap(), &format!("cat node_modules/*; {then}"));
    let first = install(yard.main(), "mkdir node_modules/.cache; touch node_modules/.cache/x");
    assert_eq!(install(yard.commit("echo two >src/a"), "echo tampered >node_modules/planted"), first);
    let second = install(yard.main(), "");
    assert!(second != first && !second.contains("tampered"), "{second}");
    assert_ne!(install(yard.commit("touch src/package-lock.json"), ""), second);
}

#[test]
fn what_setup_builds_from_the_sources_follows_the_commit() {
    let site = ".venv/lib/python3/site-packages/p.dist-info";
    let installs = format!(
        "mkdir -p {site}; echo '{{\"dir_info\": {{}}}}' >{site}/direct_url.json; cp src/? .venv/built"
    );
    for (setup, built) in
        [("cp src/? built", "built"), (&installs, ".venv/built"), ("cp src/? .gitignore", ".gitignore")]
    {
        let yard = Yard::new(&format!("worktree:\n  setup: |\n    {setup}"));
        let mut lease = yard.lease();
        for (commit, content) in [(yard.main(), "one"), (yard.commit("echo two >src/a"), "two")] {
            assert_eq!(run(lease.reset(&commit).unwrap(), &format!("cat {built}")), content, "{setup}");
        }
    }
}

#[test]
fn a_failed_setup_shows_its_output() {
    let yard = Yard::new("worktree: {setup: 'echo no such package; exit 4'}");
    let fault = yard.lease().reset(&yard.main()).err().unwrap();
    assert_eq!((fault.reason, fault.detail.as_deref()), (Reason::SetupFailed, Some("no such package")));
    assert!(fault.message.ends_with("exited with 4"), "{fault}");
}

#[test]
fn only_the_targets_setup_gets_credentials_and_a_thread_still_gets_its_packages() {
    if !confines() {
        return;
    }
    let setup = "test -f \"$XDG_CACHE_HOME/got\" || { cat ~/.netrc; test $NPM_TOKEN; mkdir -p \"$XDG_CACHE_HOME\"; touch \"$XDG_CACHE_HOME/got\"; }";
    let mut yard = Yard::new(&format!("worktree:\n  setup: |\n    set -e; {setup}; sh hook"));
    yard.env.set("NPM_TOKEN", "made-up");
    yard.sh("echo login >~/.netrc; touch hook; save");
    let mut lease = yard.lease();
    let site = lease.reset(&yard.commit("echo two >src/a")).unwrap();
    assert!(!attempt(site, "cat ~/.netrc").end.success());
    let fault = lease.reset(&yard.commit("echo 'cat ~/.netrc' >hook")).err().unwrap();
    assert!(fault.next.unwrap().contains("confinement.read"));
}

#[test]
fn leases_are_limited_and_the_queue_has_its_own() {
    let yard = Yard::new("heavy: 2");
    let (ctx, manifest) = (yard.ctx(), yard.manifest());
    let (first, second) = (yard.lease(), yard.lease());
    let queue = trees::queue(&ctx, &manifest, "main").unwrap();
    assert!(first.root() != second.root() && queue.root() != first.root() && queue.root() != second.root());
    assert!(trees::try_proving(&ctx, &manifest, "main").unwrap().is_none());
    let wait = |ctx| trees::proving(ctx, &manifest, "main").map(|lease| lease.root().to_owned());
    let (stopped, freed) = (yard.ctx(), second.root().to_owned());
    std::thread::scope(|scope| {
        let (patient, cut_short) = (scope.spawn(|| wait(&ctx)), scope.spawn(|| wait(&stopped)));
        stopped.stop.stop();
        assert_eq!(cut_short.join().unwrap().unwrap_err().reason, Reason::LeaseBusy);
        drop(second);
        assert_eq!(patient.join().unwrap().unwrap(), freed);
    });
}

#[test]
fn variables_that_point_at_another_checkout_are_cleared() {
    let mut yard = Yard::new("worktree:\n  env: {URL: 'db://${ORK_PORT}/$ORK_SLOT', PRICE: $5}");
    let (repo, main) = (yard.home.join("repo"), yard.main());
    let path = format!("{}/.venv/bin:.:{}", repo.display(), yard.env.get("PATH").unwrap());
    yard.env.set("PATH", path);
    let cleared = ["VIRTUAL_ENV", "PYTHONPATH", "PYTHONPYCACHEPREFIX", "CARGO_TARGET_DIR", "GIT_INDEX_FILE"];
    for name in cleared {
        yard.env.set(name, repo.join("elsewhere"));
    }
    let mut lease = yard.lease();
    let site = lease.reset(&main).unwrap();
    let var = |name| site.env().get(name).unwrap_or_default();
    assert_eq!(cleared.map(var), [""; 5]);
    assert!(!var("PATH").contains(".venv/bin:.:") && !var("PATH").starts_with('.'), "{}", var("PATH"));
    assert_eq!(
        [var("URL"), var("PRICE"), var("GOFLAGS")],
        [&format!("db://{}/1", var("ORK_PORT")), "$5", "-count=1"]
    );
}

#[test]
fn submodules_are_filled_and_a_sparse_checkout_is_whole() {
    let yard = Yard::new("");
    yard.sh("git init -q ../lib; (cd ../lib; echo lib >f; save)
             git -c protocol.file.allow=always submodule -q add ../lib lib; save; git sparse-checkout set docs");
    let (mut lease, main) = (yard.lease(), yard.main());
    assert_eq!(
        run(lease.reset(&main).unwrap(), "cat src/a lib/f; echo edit >lib/f; touch lib/new"),
        "one\nlib"
    );
    assert_eq!(run(lease.reset(&main).unwrap(), "cat lib/*; git status --short"), "lib");
}
