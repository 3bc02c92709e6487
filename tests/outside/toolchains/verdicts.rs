//! With the manifest that `ork init` wrote, an honest change is proven and lands, and a regression is named.

use serde_json::Value;

use super::{Yard, ork, project};
use crate::support::Output;

struct Story {
    project: &'static str,
    /// The file that holds the greeting.
    source: &'static str,
    /// Adds a test that wants the greeting to end in `!`.
    add_test: &'static str,
    claim: &'static str,
    tests: u64,
}

/// Does the work confined in a new thread's workspace, and has ork commit it through the project's hooks.
fn deliver(yard: &Yard, name: &str, work: &str) -> Output {
    ork(yard, &["thread", "new", name, "--mode", "fast"]).ok();
    ork(yard, &["thread", "exec", name, "--", "sh", "-ec", work]).ok();
    ork(yard, &["--json", "thread", "attach", name])
}

fn verify(yard: &Yard, story: &Story, name: &str, greeting: &str) -> Value {
    let Story { source, add_test, claim, .. } = story;
    deliver(
        yard,
        name,
        &format!("sed -i -E 's/hello (x[^\"`]*)/{greeting} \\1!/' {source}\n{add_test}\n{claim}"),
    )
    .ok();
    ork(yard, &["claims", "add", name, source, "--claim", "the greeting ends in !", "--verify", claim]).ok();
    ork(yard, &["--json", "verify", name]).json()
}

fn tell(story: &Story) -> Yard {
    let yard = project(story.project);
    let careless = verify(&yard, story, "careless", "jello");
    let checks = careless["checks"].as_array().unwrap().iter();
    let regressions: Vec<_> = checks.flat_map(|check| check["regressions"].as_array().unwrap()).collect();
    assert_eq!(careless["reason"], "verify.regression", "{careless:#}");
    assert!(matches!(regressions[..], [Value::String(test)] if test.contains("says_hello")), "{careless:#}");

    let honest = verify(&yard, story, "honest", "hello");
    let passed: u64 =
        honest["checks"].as_array().unwrap().iter().filter_map(|check| check["passed"].as_u64()).sum();
    assert!(
        honest["ok"] == true && honest["claims"][0]["verdict"] == "proven" && passed == story.tests,
        "{honest:#}"
    );
    ork(&yard, &["ship", "honest", "--authorize-push"]).ok();
    assert_eq!(yard.sh("git diff --name-only main^ main").lines().count(), 2);
    yard
}

#[test]
fn cargo() {
    tell(&Story {
        project: include_str!("cargo.sh"),
        source: "src/lib.rs",
        add_test: r#"echo '#[test] fn exclaims() { assert!(greet::greet(2).ends_with("!")); }' >tests/new.rs"#,
        claim: "cargo test exclaims",
        tests: 2,
    });
}

#[test]
fn npm() {
    tell(&Story {
        project: include_str!("npm.sh"),
        source: "greet.js",
        add_test: r#"sed 's/says_hello/exclaims/; s|/^hello/|/!$/|' old.test.js >new.test.js"#,
        claim: "npx vitest run -t exclaims",
        tests: 2,
    });
}

const PNPM: Story = Story {
    project: include_str!("pnpm.sh"),
    source: "packages/core/index.js",
    add_test: r#"sed 's/"counts"/"exclaims"/; s|/x2/|/!$/|' packages/core/old.test.js >packages/core/new.test.js"#,
    claim: "pnpm --filter core test -t exclaims",
    tests: 3,
};

#[test]
fn an_old_failure_that_keeps_pnpm_from_a_dependent_package_is_no_debt() {
    let yard = project(PNPM.project);
    yard.sh(
        r#"sed 's/"counts"/"old"/; s|/x2/|/never/|' packages/core/old.test.js >packages/core/failing.test.js
        echo '{worktree: {setup: pnpm install --frozen-lockfile},
            verify: {sorted: pnpm -r --no-bail test, whole: pnpm -r --no-bail --no-sort test}}' >orkastery.yaml
        save"#,
    );
    let careless = verify(&yard, &PNPM, "careless", "jello");
    let verdicts = [0, 1].map(|index| &careless["checks"][index]["verdict"]);
    assert_eq!(verdicts, ["no-verdict", "regression"], "{careless:#}");
}

#[test]
fn a_pnpm_workspace_with_husky() {
    let yard = tell(&PNPM);
    let refusal = deliver(&yard, "refused", "echo '// FORBIDDEN' >>packages/app/index.js").json();
    assert_eq!(refusal["reason"], "hook.rejected", "{refusal:#}");
}

#[test]
fn uv_with_pytest() {
    tell(&Story {
        project: include_str!("uv.sh"),
        source: "src/greet/__init__.py",
        add_test: r#"sed 's/says_hello/exclaims/; s/startswith("hello")/endswith("!")/' tests/test_old.py >tests/test_new.py"#,
        claim: "uv run pytest -k exclaims",
        tests: 2,
    });
}

#[test]
fn go() {
    tell(&Story {
        project: include_str!("go.sh"),
        source: "greet.go",
        add_test: r#"sed 's/says_hello/exclaims/; s/"hello", Greet(2)\[:5\]/"2!", Greet(2)[7:]/' old_test.go >new_test.go"#,
        claim: "go test -run exclaims ./...",
        tests: 2,
    });
}
