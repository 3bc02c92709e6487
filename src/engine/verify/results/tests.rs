//! The samples are what the real runners printed, less their stack traces.

use proptest::prelude::*;

use super::*;

fn read(output: &str) -> Option<Tests> {
    let mut reader = OutputReader::new();
    crate::model::text::plain(output).lines().for_each(|line| reader.read(line));
    reader.finish()
}

fn sample(name: &str) -> Tests {
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("src/engine/verify/results/samples");
    let text = std::fs::read_to_string(folder.join(name)).unwrap();
    if name.ends_with(".txt") { read(&text) } else { Tests::from_report(&text, "/project/js") }.expect(name)
}

#[test]
fn each_runner_gives_its_counts_and_names() {
    let each = "tests/test_a.py › TestK::test_each";
    let unittest = ["test_u.T › test_errs", "test_u.T › test_fails"];
    let go = ["example.com/m/a › TestFails", "example.com/m/a › TestFails/sub"];
    let table: &[(&str, usize, &[&str], bool)] = &[
        ("cargo.txt", 7, &["api › fails"], true),
        ("cargo-quiet.txt", 7, &["fails"], false),
        ("cargo-nocapture.txt", 1, &["api › fails"], true),
        ("nextest.txt", 5, &["crate-a::api › fails"], true),
        ("go.txt", 1, &go, false),
        ("go-verbose.txt", 3, &go, true),
        ("go-json.txt", 1, &[], true),
        ("go-none.txt", 0, &[], true),
        ("pytest.txt", 2, &[each, "tests/test_a.py › test_fails"], true),
        ("pytest-quiet.txt", 2, &[each, "tests/test_a.py › test_fails"], false),
        ("pytest.xml", 2, &["tests.test_a › test_fails", "tests.test_a.TestK › test_each"], true),
        ("unittest.txt", 2, &unittest, false),
        ("unittest-verbose.txt", 2, &unittest, true),
        ("node-tap.txt", 2, &["group › fails"], true),
        ("node-spec.txt", 2, &["fails", "group"], true),
        ("node-none.txt", 0, &[], true),
        ("node.xml", 2, &["group › fails"], true),
        ("jest.txt", 3, &["j/a.test.js › group › fails"], false),
        ("jest-verbose.txt", 3, &["j/a.test.js › group › fails"], true),
        ("jest.json", 3, &["j/a.test.js › group fails"], true),
        ("vitest.txt", 2, &["v/a.test.mjs › group › fails"], true),
        ("vitest-verbose.txt", 2, &["v/a.test.mjs › group › fails"], true),
        ("vitest-none.txt", 0, &[], true),
        ("mocha.txt", 2, &["group › fails"], true),
    ];
    for (name, passed, failures, named) in table {
        let tests = sample(name);
        let found: Vec<_> = tests.failures.keys().collect();
        assert_eq!(found, *failures, "{name}");
        assert_eq!((tests.passed, tests.names_every_pass()), (*passed, *named), "{name}: {tests:?}");
        assert_eq!((tests.failed > 0, tests.stopped_early), (!failures.is_empty(), false), "{name}");
    }
}

#[test]
fn identity_has_the_package_and_no_line_or_parameter() {
    let cargo = sample("cargo.txt");
    for name in ["crate_a › tests::passes", "crate_b › tests::passes", "crate_a (doc) › a/src/lib.rs - one"]
    {
        assert_eq!(cargo.passes_of(name), 1, "{name}: {cargo:?}");
    }
    assert_eq!(last_part("a (doc) › src/lib.rs - one"), last_part("a (doc) › src/moved.rs - moved::one"));
    assert_eq!(cargo.passes_of("api › ghost"), 0, "what a test prints is no result");
    assert_eq!(sample("pytest.txt").runs_of("tests/test_a.py › TestK::test_each"), 2);
}

#[test]
fn a_runner_that_gives_up_or_is_cut_short_says_so() {
    let start = "     Running tests/a.rs (target/debug/deps/a-1b50)\n\nrunning 2 tests\n";
    let crashed = read(&format!("{start}error: 1 target failed:")).unwrap();
    assert!(crashed.has_failures() && crashed.stopped_early);
    assert!(read("--- FAIL: TestA (0.00s)\nFAIL\tm\t0.01s").unwrap().hides_passes);
    assert!(
        read("--- FAIL: TestA (0.00s)\npanic: nil map [recovered]\nFAIL\tm\t0.01s").unwrap().stopped_early
    );
    let gave_up = "test result: FAILED. 1 passed; 1 failed\nerror: test failed, to rerun pass `--lib`";
    assert!(read(gave_up).unwrap().stopped_early);
    assert!(read("!!!! stopping after 1 failures !!!!\n1 failed in 0.01s").unwrap().stopped_early);
}

#[test]
fn the_packages_of_a_monorepo_add_up() {
    let output =
        "packages/a test:       Tests  2 passed (2)\nb:test: Tests:       1 failed, 3 passed, 4 total";
    let tests = read(output).unwrap();
    assert_eq!((tests.passed, tests.failed), (5, 1));
    assert_eq!(read("No projects matched the filters in \"/a\"").unwrap().passed, 0);
}

#[test]
fn other_output_is_no_runner() {
    assert_eq!(read("running 3 tests\nok\nok 1\nFAIL: no\n✓ built in 2s\n3 files in 0.2s\nOK"), None);
    assert_eq!(Tests::from_report("<html/>", "/a"), None);
    assert_eq!(Tests::from_report("<testsuite><testcase", "/a"), None);
}

proptest! {
    #[test]
    fn no_output_upsets_the_readers(
        output in "((test |ok |not ok |✓ |✖ |● |FAIL|ℹ pass |Ran |1\\) |  |--- PASS: |test result: )\\PC{0,12}\n?){0,12}"
    ) {
        read(&output);
    }
}
