//! A reused proving tree stays warm, and never passes a commit on the strength of another.

use ork::model::Commit;

use super::{Yard, attempt, project, run};

const MARK_PACKAGES: &str = "ls -l --full-time node_modules/.bin .venv/pyvenv.cfg 2>/dev/null || true";

/// Runs the checks that `ork init` wrote on main and on a broken commit in turn, in one tree.
fn alternate(sample: &Yard, broken: &Commit, rounds: usize) {
    let checks: Vec<String> =
        sample.manifest().verify.into_iter().map(|check| format!("({})", check.run)).collect();
    let (checks, main, mut lease) = (checks.join(" && "), sample.main(), sample.lease());
    let packages = run(lease.reset(&main).unwrap(), MARK_PACKAGES);
    for _ in 0..rounds {
        run(lease.reset(&main).unwrap(), &checks);
        let failed = attempt(lease.reset(broken).unwrap(), &checks);
        assert!(!failed.end.success() && failed.confinement.is_none(), "{failed:#?}");
    }
    assert_eq!(run(lease.reset(&main).unwrap(), MARK_PACKAGES), packages, "setup ran again");
}

/// An edit of the same size.
fn break_greeting(sample: &Yard, file: &str) -> Commit {
    sample.commit(&format!("sed 's/hello x/jello x/' {file} >edited; mv edited {file}"))
}

#[test]
fn cargo_rebuilds_the_project_but_not_its_dependencies() {
    let sample = project(include_str!("cargo.sh"));
    alternate(&sample, &break_greeting(&sample, "src/lib.rs"), 2);
    let mut lease = sample.lease();
    let with_program = sample.commit("echo 'fn main() {}' >src/main.rs");
    for _ in 0..2 {
        let built = run(lease.reset(&with_program).unwrap(), "cargo build && target/debug/greet");
        assert!(!built.contains("itoa"), "{built}");
    }
    assert!(
        !attempt(lease.reset(&sample.main()).unwrap(), "cargo build && target/debug/greet").end.success()
    );
}

#[test]
fn python_runs_neither_old_bytecode_nor_the_owners_active_environment() {
    let mut sample = project(include_str!("uv.sh"));
    let broken = break_greeting(&sample, "src/greet/__init__.py");
    let (venv, path) = (sample.home.join("repo/.venv"), sample.env.get("PATH").unwrap().to_owned());
    sample.env.set("PATH", format!("{}/bin:{path}", venv.display())).set("VIRTUAL_ENV", &venv);
    sample.env.set("PYTHONPATH", sample.home.join("repo/src"));
    alternate(&sample, &broken, 5);
}

#[test]
fn npm_installs_once() {
    let sample = project(include_str!("npm.sh"));
    alternate(&sample, &break_greeting(&sample, "greet.js"), 1);
}

#[test]
fn pnpm_installs_once_and_links_nothing_to_the_owners_store() {
    let sample = project(include_str!("pnpm.sh"));
    alternate(&sample, &break_greeting(&sample, "packages/core/index.js"), 1);
    run(
        sample.lease().reset(&sample.main()).unwrap(),
        "echo tampered >>packages/core/node_modules/ms/index.js",
    );
    sample.sh("! grep tampered packages/core/node_modules/ms/index.js");
    run(
        sample.lease().reset(&sample.main()).unwrap(),
        "! grep tampered packages/core/node_modules/ms/index.js",
    );
}

#[test]
fn go_replays_no_test_even_from_a_script() {
    let sample = project(include_str!("go.sh"));
    alternate(&sample, &break_greeting(&sample, "greet.go"), 1);
    let output = run(sample.lease().reset(&sample.main()).unwrap(), "go test ./... && go test ./...");
    assert!(!output.contains("(cached)"), "{output}");
}

#[test]
fn lfs_files_have_their_content_and_git_status_works() {
    let sample = project("git lfs install; git lfs track '*.bin'; echo large >model.bin");
    assert!(sample.sh("git show main:model.bin").contains("git-lfs"));
    let mut lease = sample.lease();
    let site = lease.reset(&sample.main()).unwrap();
    assert_eq!(run(site, "cat model.bin && touch -t 200101010000 model.bin && git status --short"), "large");
}
