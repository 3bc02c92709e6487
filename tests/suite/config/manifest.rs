use std::time::Duration;

use ork::{
    config::{Manifest, MergeStyle, Stage, yaml},
    model::{Effort, Fault, Reason, RuntimeName, Severity, ShipMode, Zone},
};

const FULL: &str = r#"base: main
mode: classic
ship: push                    # a comment
merge: squash
verify:
  lint: uv run ruff check .
  test: uv run pytest --junitxml="$ORK_JUNIT"
  e2e: {run: make e2e, junit: "reports/*.xml", timeout: 30m, paths: ["web/**"], at: ship}
timeout: 5m
prepare: make build
tests: ["tests/**"]
protected: ["api/**"]
exclusive: ["migrations/**"]
worktree:
  setup: uv sync
  copy: [.env]
  keep: [.venv/]
  env: {DATABASE_URL: "postgres://localhost:${ORK_PORT}/app", DEBUG: 1, CI: true}
  services: {up: ./db start, down: ./db stop}
parallel: 4
runtime: {name: claude, model: sonnet, effort: high}
review: {threshold: mid, runtime: claude}
blocks: {classic: {plan: {effort: max}}}
memory: files
owner: {timezone: America/Sao_Paulo, language: pt-BR}
"#;

fn read(text: &str) -> Manifest {
    Manifest::parse(text).unwrap()
}

fn refusal(text: &str) -> Fault {
    let fault = Manifest::parse(text).unwrap_err();
    assert_eq!(fault.reason, Reason::ConfigInvalid);
    assert!(!fault.message.contains('\n') && fault.next.is_some(), "{fault:?}");
    fault
}

#[test]
fn every_key_is_read() {
    let manifest = read(FULL);
    assert_eq!(manifest.verify.iter().map(|check| &check.name).collect::<Vec<_>>(), ["lint", "test", "e2e"]);
    let e2e = &manifest.verify[2];
    assert_eq!((e2e.at, e2e.timeout), (Stage::Ship, Some(Duration::from_secs(1800))));
    assert!(e2e.junit.as_ref().unwrap().is_match("reports/a.xml"));
    assert_eq!((manifest.ship, manifest.merge), (Some(ShipMode::Push), MergeStyle::Squash));
    assert_eq!(manifest.worktree.keep, [".venv"]);
    assert_eq!((&*manifest.worktree.env["DEBUG"], &*manifest.worktree.env["CI"]), ("1", "true"));
    assert_eq!(manifest.review.threshold, Severity::Mid);
    assert_eq!(manifest.review.runtime.name, Some(RuntimeName::Claude));
    assert_eq!(manifest.block("Classic", "plan").unwrap().effort, Some(Effort::Max));
    assert_eq!(manifest.owner.zone(), Zone::named("America/Sao_Paulo").unwrap());
}

#[test]
fn files_as_people_save_them_read_like_clean_ones() {
    let cased = FULL
        .replace("ship: push", "# ação\nShip: PUSH")
        .replace("at: ship", "at: Ship")
        .replace("effort: high", "effort: 'High'")
        .replace("runtime: claude", "runtime: Claude")
        .replace("5m", "5M")
        .replace("parallel: 4", "parallel:\u{a0}\"4\"")
        .replace("America/Sao_Paulo", "america/sao_paulo");
    let windows = format!("\u{feff}{}", cased.replace('\n', "\r\n"));
    for text in [cased, windows, format!("---\n\n{}", FULL.replace('\n', "  \n\n"))] {
        assert_eq!(read(&text), read(FULL));
    }
    for empty in ["", "\u{feff}", "# nothing\r\n\r\n", "---\n", "verify:\nworktree:\nprotected:\nruntime:\n"]
    {
        assert_eq!(read(empty), Manifest::default(), "{empty:?}");
    }
    let unfilled =
        "timeout:\nparallel:\nmerge:\nbranch:\nci:\n  poll:\nreview: {threshold: }\nshared:\n  idle:\n";
    assert_eq!(read(unfilled), Manifest::default());
    assert_eq!(read("verify:\n  a:\n    at:\n    run: x\n"), read("verify: {a: x}"));
    assert_eq!(read("verify: {ok: true}").verify[0].run, "true");
}

#[test]
fn an_unknown_key_gets_its_line_and_the_nearest_key() {
    let fault = refusal("base: main\nworktree:\n  stup: make\n");
    assert_eq!(fault.message, "orkastery.yaml:3: unknown key `stup`; did you mean `setup`?");
    assert_eq!(fault.detail.unwrap(), "   3 |   stup: make\n     |   ^");
}

#[test]
fn bad_values_name_their_line_and_cause() {
    for (text, cause) in [
        ("ship: psuh", "did you mean `push`"),
        ("timeout: 600", "with its unit"),
        ("timeout: 0s", "above zero"),
        ("parallel: 0", "1 or more"),
        ("verify: {lint: }", "the value is missing"),
        ("verify: {lint: {run: }}", "`lint` has no command"),
        ("worktree: {env: {DEBUG: }}", "the value is missing"),
        ("worktree: make", "`key: value`"),
        ("protected: ['a[']", "bad pattern `a[`"),
        ("protected: ['!a']", "no `!`"),
        ("verify: {test: ''}", "`test` has no command"),
        ("verify: {test: {run: x, pths: []}}", "did you mean `paths`"),
        ("verify: {test: {run: x, paths: []}}", "would never run"),
        ("runtime: cluade", "did you mean `claude`"),
        ("worktree: {keep: [../x]}", "inside the working tree"),
        ("worktree: {copy: [/etc/passwd]}", "inside the working tree"),
        ("worktree: {root: /tmp}", "your own settings"),
        ("confinement: {enabled: false}", "your own settings"),
        ("billing: {paid: true}", "your own settings"),
        ("branch: work", "needs {name} or {id}"),
        ("branch: 'a b/{name}'", "valid branch name"),
        ("subject: '{ticket}'", "may hold only"),
        ("owner: {timezone: America/Sao Paulo}", "did you mean `America/Sao_Paulo`"),
        ("base: other", "base"),
    ] {
        let message = refusal(&format!("base: main\n{text}\n")).message;
        assert!(message.starts_with("orkastery.yaml:2: ") && message.contains(cause), "{text}: {message}");
    }
}

#[test]
fn oversized_input_is_refused() {
    assert!(refusal(&"#".repeat(yaml::BYTE_LIMIT + 1)).message.contains("over 256 KiB"));
    let levels = (1..12).map(|n| format!("a{n}: &a{n} [{}]\n", format!("*a{}, ", n - 1).repeat(9)));
    let bomb = format!("a0: &a0 [x]\n{}", levels.collect::<String>());
    assert!(yaml::parse::<serde_json::Value>(&bomb, "bomb.yaml").is_err());
    refusal(&format!("worktree: {{copy: [&a {}{}]}}", "x".repeat(200_000), ", *a".repeat(90)));
    assert!(refusal(&format!("protected: [{}]", "a, ".repeat(1_001))).message.contains("at most 1000"));
    assert!(yaml::read("/dev/zero".as_ref()).unwrap_err().message.contains("not a plain file"));
}

#[test]
fn protected_paths_read_like_gitignore() {
    let manifest = read("protected: [api/, '*.sql', /Makefile, 'src/*.rs']");
    for path in [
        "api/v1/a.rs",
        "db/a.sql",
        "Makefile",
        "src/a.rs",
        "Orkastery.yaml",
        ".ork/a",
        ".github/workflows/ci.yml",
    ] {
        assert!(manifest.is_protected(path), "{path}");
    }
    for path in ["apiary/a.rs", "web/Makefile", "src/deep/a.rs", ".orkish", ".github/README.md"] {
        assert!(!manifest.is_protected(path), "{path}");
    }
}

#[test]
fn tests_are_known_by_convention_unless_named() {
    let usual = Manifest::default();
    for path in ["tests/a.rs", "pkg/a_test.go", "web/a.test.ts", "test_a.py", "a/__tests__/b.js", "test.sh"] {
        assert!(usual.is_test(path), "{path}");
    }
    assert!(!usual.is_test("src/contest.rs") && !usual.is_test("src/Latest.java"));
    let named = read("tests: checks/**");
    assert!(named.is_test("checks/a") && !named.is_test("tests/a"));
}

#[test]
fn templates_keep_a_title_as_text() {
    let manifest = read("branch: 'feat/{id}-{title}'\nsubject: 'feat({name}): {title}'");
    assert_eq!(manifest.branch.render("csv", "12ab", "Fix: ../{id} ação!"), "feat/12ab-fix-id-ação");
    assert_eq!(manifest.subject.render("csv", "12ab", "use {id}\nhere"), "feat(csv): use {id} here");
    assert_eq!(Manifest::default().branch.render("csv", "12ab", ""), "ork/csv");
}
