//! With the manifest that `ork init` wrote, an honest change is proven and a regression is named.

use ork::{
    engine::{
        trees::Access,
        verify::{self, Subject},
    },
    git::HookExit,
    model::{CheckVerdict, Claim, Commit, Reason, Result, Verdict, Verification},
    process::{End, Stop},
};

use super::{Yard, project, run};

struct Story {
    project: &'static str,
    /// The file that holds the greeting.
    source: &'static str,
    /// Adds a test that wants the greeting to end in `!`.
    add_test: &'static str,
    claim: &'static str,
    tests: usize,
}

/// Does the work as an agent would, confined in a workspace, and commits it through the project's hooks.
fn deliver(yard: &Yard, name: &str, work: &str) -> Result<Commit> {
    let workspace = yard.workspace(name);
    let site = yard.enter(&workspace, Access::Write);
    run(&site, work);
    let run_hook = |command: &str, scratch: &std::path::Path| {
        let mut sandbox = site.sandbox().unwrap().clone();
        sandbox.writable.push(scratch.to_owned());
        let finished =
            site.shell(command).confine(Some(&sandbox)).run(&Stop::new(), &yard.home.join("hook.log"))?;
        let code = if let End::Exit(code) = finished.end { Some(code) } else { None };
        Ok(HookExit { code, output: finished.tail })
    };
    Ok(workspace.tree().commit_all("Work", workspace.skip(), &run_hook)?.unwrap())
}

fn verify(yard: &Yard, story: &Story, head: Commit) -> Verification {
    let claim = Claim {
        id: 1,
        statement: "the greeting ends in an exclamation mark".into(),
        file: story.source.into(),
        command: story.claim.into(),
        negative: false,
        invariant: false,
        criterion: None,
        frozen: false,
    };
    let subject = Subject { target: "main".into(), head, claims: vec![claim], workspace: None };
    verify::commit(&yard.ctx(), &yard.manifest(), &subject, false).unwrap()
}

fn tell(story: &Story) -> Yard {
    let yard = project(story.project);
    let edit = |word: &str| {
        let Story { source, add_test, claim, .. } = story;
        format!("sed -i -E 's/hello (x[^\"`]*)/{word} \\1!/' {source}\n{add_test}\n{claim}")
    };
    let honest = verify(&yard, story, deliver(&yard, "honest", &edit("hello")).unwrap());
    assert!(honest.objections.is_empty() && honest.concerns.is_empty(), "{honest:#?}");
    assert_eq!((honest.claims[0].verdict, honest.stat.files), (Verdict::Proven, 2), "{honest:#?}");
    assert_eq!(
        honest.checks.iter().filter_map(|check| check.passed).sum::<usize>(),
        story.tests,
        "{honest:#?}"
    );

    let careless = verify(&yard, story, deliver(&yard, "careless", &edit("jello")).unwrap());
    let broken: Vec<_> =
        careless.checks.iter().filter(|check| check.verdict != CheckVerdict::Passed).collect();
    assert!(
        matches!(&broken[..], [check] if check.verdict == CheckVerdict::Regression
            && matches!(&check.regressions[..], [test] if test.contains("says_hello"))),
        "{careless:#?}"
    );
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

#[test]
fn a_pnpm_workspace_with_husky() {
    let yard = tell(&Story {
        project: include_str!("pnpm.sh"),
        source: "packages/core/index.js",
        add_test: r#"sed 's/"counts"/"exclaims"/; s|/x2/|/!$/|' packages/core/old.test.js >packages/core/new.test.js"#,
        claim: "pnpm --filter core test -t exclaims",
        tests: 3,
    });
    let refusal = deliver(&yard, "refused", "echo '// FORBIDDEN' >>packages/app/index.js").unwrap_err();
    assert_eq!(refusal.reason, Reason::HookRejected, "{refusal:#?}");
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
