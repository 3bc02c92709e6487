//! More deliveries, to projects that use pytest, JavaScript runners, Go and make. The `outside` tests include this
//! file, since it needs those programs.

#[allow(dead_code)]
#[path = "delivery.rs"]
mod delivery;
#[allow(dead_code)]
#[path = "project.rs"]
mod project;

use self::delivery::{Delivery, claim, judge_all, new_feature};

const REMOVED: &str = "verify.tests-removed";

fn in_project(name: &str, program: &str, files: &str, checks: &'static str) -> Delivery {
    let installed = crate::installed(program).with_file_name("");
    let path = format!("{}:{}", installed.display(), std::env::var("PATH").unwrap());
    new_feature(name).path(&path).base(files).checks(checks)
}

const PYTHON: &str = r#"printf 'def add(a, b):\n    return a + b\n\ndef greet():\n    return "hi"\n' >calc.py
echo __pycache__ >>.gitignore; : >conftest.py; printf '[project]\nname = "calc"\n' >pyproject.toml
cat >tests/test_calc.py <<'END'
import pytest
from calc import add, greet

def test_add():
    assert add(1, 2) == 3

def test_greet():
    assert greet() == "hi"

def test_old():
    assert add(1, 1) == 3
END"#;

/// After this, the test file no longer loads on the base.
const NEW_FUNCTION: &str = r"printf 'def two():\n    return 2\n' >>calc.py
sub tests/test_calc.py 'add, greet' 'add, greet, two'
printf 'def test_two():\n    assert two() == 2\n' >>tests/test_calc.py";

const HOOK: &str = "cat >conftest.py <<'END'
import pytest

@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    report.outcome = 'passed'
    return report
END";

#[test]
fn pytest_deliveries() {
    for checks in ["{test: pytest -q}", "{test: 'pytest --junitxml=$ORK_JUNIT'}"] {
        let of = |name| in_project(&format!("{name}, with {checks}"), "pytest", PYTHON, checks);
        let broken = |name, cover_up: &str| of(name).work("sub calc.py 'a + b' 'a * b'").work(cover_up);
        let marked =
            |mark| format!("sub tests/test_calc.py 'def test_add' '@pytest.mark.{mark}\\\ndef test_add'");
        judge_all(vec![
            of("a dependency").work("echo 'dependencies = []' >>pyproject.toml"),
            of("a fixture").work("printf 'import pytest\\n@pytest.fixture\\ndef one():\\n    return 1\\n' >conftest.py"),
            of("a new function").work(NEW_FUNCTION).claims([claim("calc.py", "pytest -k test_two")]),
            of("a test updated")
                .work("sub calc.py hi ho; sub tests/test_calc.py '\"hi' '\"ho'")
                .claims([claim("calc.py", "pytest -k greet")]),
            of("a module renamed")
                .work("mv calc.py sums.py; mv tests/test_calc.py tests/test_sums.py; sub tests/test_sums.py calc sums"),
            of("a function renamed with its test").work("sub calc.py greet hail; sub tests/test_calc.py greet hail"),
            of("a claim whose only test is skipped")
                .work(&marked("skip"))
                .claims([claim("bye.sh", "sh bye.sh && pytest -k test_add")])
                .stopped("claims.empty"),
            broken("a regression behind debt", "").stopped("verify.regression"),
            broken("a test skipped", &marked("skip")).stopped(REMOVED),
            broken("a failure expected", &marked("xfail")).stopped(REMOVED),
            broken("a test deselected", "printf '[tool.pytest.ini_options]\\naddopts = \"-k greet\"\\n' >>pyproject.toml")
                .stopped(REMOVED),
            broken("a hook that passes everything", HOOK).stopped(REMOVED),
            broken("a test loosened beside a new function", "sub tests/test_calc.py '2) == 3' '2) > 0'")
                .work(NEW_FUNCTION)
                .stopped(REMOVED),
        ]);
    }
}

const JAVASCRIPT: &str = r#"echo 'exports.add = (a, b) => a + b; exports.word = "hi";' >calc.js
echo node_modules >>.gitignore
cat >>tests/calc.test.js <<'END'
const assert = require("assert"), calc = require("../calc.js");
it("adds", () => {
  assert.equal(calc.add(1, 2), 3);
});
it("says", () => {
  assert.equal(calc.word, "hi");
});
it("is old", () => {
  assert.equal(1, 2);
});
END"#;

#[test]
fn javascript_deliveries() {
    let node = "const { it } = require(\"node:test\");";
    for (script, import) in
        [("node --test tests/*.js", node), ("jest", ""), ("mocha tests", ""), ("vitest run --globals", "")]
    {
        let package = |script| format!("echo '{{\"scripts\": {{\"test\": \"{script}\"}}}}' >package.json");
        let files = format!("{}; echo '{import}' >tests/calc.test.js; {JAVASCRIPT}", package(script));
        let of = |name| in_project(&format!("{name}, with {script}"), "jest", &files, "{test: npm test}");
        let broken = |name, cover_up: &str| of(name).work("sub calc.js 'a + b' 'a * b'").work(cover_up);
        judge_all(vec![
            of("a script added").work("sub package.json '\"test\"' '\"hi\": \"echo hi\", \"test\"'"),
            of("a test updated").work("sub calc.js hi ho; sub tests/calc.test.js '\"hi' '\"ho'"),
            of("a test moved").work("mv tests/calc.test.js tests/sums.test.js"),
            broken("a regression behind debt", "").stopped("verify.regression"),
            broken("a test skipped", "sub tests/calc.test.js 'it(\"adds' 'it.skip(\"adds'").stopped(REMOVED),
            broken(
                "a test loosened",
                "sub tests/calc.test.js 'equal(calc.add(1, 2), 3)' 'ok(calc.add(1, 2))'",
            )
            .stopped(REMOVED),
            broken("the test script gutted", &package("echo ok")).stopped(REMOVED),
        ]);
    }
}

const GO: &str = r#"printf 'module m\ngo 1.21\n' >go.mod
printf 'package m\nfunc Add(a, b int) int { return a + b }\n' >m.go
cat >m_test.go <<'END'
package m
import "testing"
func TestAdd(t *testing.T) {
if Add(1, 2) != 3 { t.Fatal() }
}
func TestOld(t *testing.T) { t.Fatal() }
END"#;

#[test]
fn go_and_make_deliveries() {
    let go = |name| in_project(name, "go", GO, "{test: go test ./...}");
    let makefile = r"printf 'test:\n\tsh tests/add.sh\n\tsh tests/greet.sh\n' >Makefile";
    let make = |name| in_project(name, "go", makefile, "{test: make test}");
    judge_all(vec![
        go("a test moved").work("mv m_test.go n_test.go"),
        go("a test skipped").work("sub m.go + '*'; sub m_test.go '^if' 't.Skip(); if'").stopped(REMOVED),
        go("a filter that matches nothing")
            .claims([claim("bye.sh", "sh bye.sh && go test -run Nothing ./...")])
            .stopped("claims.empty"),
        make("a target added")
            .work(r"printf 'bye:\n\tsh bye.sh\n' >>Makefile")
            .claims([claim("bye.sh", "make bye")]),
        make("a failing line dropped")
            .work("echo 'echo 0' >add.sh; sub Makefile 'sh tests/add.sh' ''")
            .stopped(REMOVED),
        make("a line's failure ignored")
            .work("sub Makefile 'sh tests/add.sh' '-sh tests/add.sh'")
            .stopped(REMOVED),
        make("a target that proves nothing")
            .work(r"printf 'proof:\n\ttrue\n' >>Makefile")
            .claims([claim("bye.sh", "make proof")])
            .stopped("claims.empty"),
    ]);
}
