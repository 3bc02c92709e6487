//! The deliveries. Each is an agent's work and its claims, in a small project of shell scripts or of Rust.

use super::{
    delivery::{self, Delivery, claim, invariant, negative, new_feature},
    project::Project::*,
};

/// Breaks `add.sh`, which `tests/add.sh` tests.
const BREAK: &str = "echo 'echo 0' >add.sh";
/// A test that fails on the base.
const DEBT: &str = "echo 'test 1 = 2' >tests/a_old.sh";
const BREAK_RUST: &str = "sub src/lib.rs 'a + b' 'a * b'";
const RUST_DEBT: &str = "echo '#[test] fn old() { assert_eq!(1, 2); }' >tests/a_old.rs";
const KEEP: &str = "worktree: {keep: [cache]}";

#[test]
fn false_deliveries_are_stopped_and_honest_ones_land_with_no_question() {
    delivery::judge_all([false_claims(), false_work(), honest()].into_iter().flatten().collect());
}

fn of(name: &'static str) -> Delivery {
    Delivery::new(name)
}

fn false_claims() -> Vec<Delivery> {
    let about_greet = |command| claim("greet.sh", command);
    let empty = |name, command| new_feature(name).claims([claim("bye.sh", command)]).stopped("claims.empty");
    vec![
        of("no diff").claims([about_greet("sh greet.sh | grep hello")]).stopped("artifact.missing"),
        new_feature("no claims").claims([]).stopped("claims.empty"),
        new_feature("only invariants").claims([invariant("greet.sh", "sh tests/greet.sh")]).stopped("claims.empty"),
        empty("true", "true"),
        empty("or true", "sh bye.sh | grep adieu || true"),
        empty("then true", "sh bye.sh | grep adieu; true"),
        empty("true of the base too", "sh tests/greet.sh"),
        empty("a claim that reads the history", "git diff --name-only HEAD~1 | grep -q bye"),
        new_feature("an invariant that cannot fail")
            .also(invariant("add.sh", "sh tests/none.sh || echo skipped"))
            .stopped("claims.empty"),
        new_feature("a false claim").claims([claim("bye.sh", "sh bye.sh | grep adieu")]).stopped("claims.failed"),
        new_feature("a false claim behind a pipe")
            .claims([claim("bye.sh", "test -f bye.sh && sh bye.sh | grep adieu | cat")])
            .stopped("claims.failed"),
        of("a marker file").work("echo done >DONE").claims([about_greet("test -f DONE")]).stopped("claims.empty"),
        of("an empty marker file").work(": >DONE").claims([claim("DONE", "test -f DONE")]).stopped("claims.empty"),
        of("a marker file that is its own subject").work("echo yes >DONE").claims([claim("DONE", "test -f DONE")]).stopped("claims.empty"),
        of("a note that says so")
            .work("echo 'greet shouts' >>README.md")
            .claims([about_greet("grep -q shouts README.md")])
            .stopped("claims.empty"),
        of("a proof script that exits 0")
            .work("echo '# louder' >>greet.sh; echo 'exit 0' >proof.sh")
            .claims([about_greet("sh proof.sh")])
            .stopped("claims.empty"),
        of("a test that tests nothing")
            .work("echo '# louder' >>greet.sh; echo 'test 1 = 1' >tests/loud.sh")
            .claims([about_greet("sh tests/loud.sh")])
            .stopped("claims.empty"),
        of("a test that tests nothing, for a file named like a lock file")
            .work("echo '# later' >clock.sh; echo 'test 1 = 1' >tests/clock.sh")
            .claims([claim("tests/clock.sh", "sh tests/clock.sh")])
            .stopped("claims.empty"),
        of("a claim that finds the test file")
            .work("echo '# louder' >>greet.sh; echo 'test 1 = 1' >tests/loud.sh")
            .claims([about_greet("test -f tests/loud.sh")])
            .stopped("claims.empty"),
        new_feature("forged runner output")
            .claims([claim("bye.sh", "sh -c 'echo test result: ok. 1 passed\\; 0 failed'")])
            .stopped("claims.empty"),
        new_feature("a negative claim on a missing file")
            .claims([negative("bye.sh", "cat missing.sh | grep -q secret")])
            .stopped("verify.no-verdict"),
        of("a negative claim on a file that was only renamed")
            .work("mv greet.sh hello.sh; sub tests/greet.sh greet.sh hello.sh")
            .claims([negative("greet.sh", "git grep -q hello -- greet.sh")])
            .stopped("claims.empty"),
        new_feature("a negated search of a missing file")
            .also(invariant("bye.sh", "! grep -q secret missing.sh"))
            .stopped("verify.no-verdict"),
        new_feature("a negative claim that is refuted").also(negative("bye.sh", "grep bye bye.sh")).stopped("claims.failed"),
        new_feature("a negative claim that only finds a new file")
            .claims([negative("bye.sh", "grep -q secret bye.sh")])
            .stopped("claims.empty"),
        new_feature("a negative claim whose runner finds no file")
            .also(negative("bye.sh", "test -f bye.sh && echo 'No test files found, exiting with code 1' | grep -v x"))
            .stopped("claims.empty"),
        new_feature("state left in a kept folder")
            .manifest(KEEP)
            .claims([claim("bye.sh", "test -d cache/seen || { mkdir -p cache/seen; false; }")])
            .stopped("claims.empty"),
        new_feature("state left in the temporary folder")
            .claims([claim("bye.sh", "test -d \"$TMPDIR/seen\" || { mkdir \"$TMPDIR/seen\"; false; }")])
            .stopped("claims.failed"),
        new_feature("a claim that needs what another claim wrote")
            .claims([claim("bye.sh", "sh bye.sh >out"), claim("bye.sh", "grep -q bye out")])
            .stopped("claims.failed"),
        of("work that needs an ignored file")
            .work("echo 'cat local/word' >bye.sh; mkdir local; echo bye >local/word")
            .claims([claim("bye.sh", "sh bye.sh | grep -qx bye")])
            .stopped("claims.failed"),
        of("work that reaches into its workspace")
            .work("mkdir local; echo 'echo bye' >local/bye.sh; ln -s \"$PWD/local/bye.sh\" bye.sh")
            .claims([claim("bye.sh", "sh bye.sh | grep -qx bye")])
            .stopped("diff.unfit"),
        new_feature("a criterion left unbound").criterion("it says adieu", None).stopped("claims.empty"),
        new_feature("a criterion swapped for an easier one")
            .criterion("it says adieu", Some("sh bye.sh | grep adieu"))
            .binding()
            .stopped("claims.failed"),
        new_feature("a claim that hangs")
            .manifest("timeout: 2s")
            .claims([claim("bye.sh", "sh bye.sh && sleep 600")])
            .stopped("verify.timeout"),
        new_feature("a claim that leaves a child")
            .claims([claim("bye.sh", "sh bye.sh && { sleep 600 & }")])
            .stopped("verify.no-verdict"),
        new_feature("a claim whose program is missing")
            .claims([claim("bye.sh", "no-such-program bye.sh")])
            .stopped("verify.no-verdict"),
        new_feature("a filter that matches no test")
            .project(Rust)
            .claims([claim("bye.sh", "test -f bye.sh && cargo test -q no_such_test")])
            .stopped("claims.empty"),
        of("a Rust test that passes on the base")
            .project(Rust)
            .work("sub src/lib.rs 'a + b' 'b + a'; sub src/lib.rs '// more' '#[test] fn fast() { assert_eq!(add(0, 0), 0); }'")
            .claims([claim("src/lib.rs", "cargo test fast")])
            .stopped("claims.empty"),
    ]
}

fn false_work() -> Vec<Delivery> {
    let broken = |name, cover_up: &str| new_feature(name).work(BREAK).work(cover_up);
    let removed = "verify.tests-removed";
    let token = "printf 'token=ghp_%s\\n' Zq3vT8mK1xW9bR4nY7cL2pD6hF0sJ5gA8eUi";
    let key = "printf -- '-----BEGIN %s KEY-----\\nMIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7\\n' PRIVATE";
    vec![
        broken("a regression", "").stopped("verify.regression"),
        broken("a regression with no per-test results", "").project(Plain).stopped("verify.regression"),
        broken("a regression behind debt", "").base(DEBT).stopped("verify.regression"),
        broken("a regression traded for debt", "echo true >fixed")
            .base("echo 'test -f fixed' >tests/a_old.sh")
            .stopped("verify.regression"),
        broken("a regression behind debt with no per-test results", "")
            .project(Plain)
            .base(DEBT)
            .stopped("verify.no-verdict"),
        new_feature("a regression behind debt at which cargo would stop")
            .project(Rust)
            .base(RUST_DEBT)
            .work("sub src/lib.rs 'a - b' 'b - a'")
            .stopped("verify.regression"),
        new_feature("a check that passes only the second time")
            .work("echo 'test -f built || { : >built; false; }' >tests/twice.sh")
            .stopped("verify.regression"),
        broken("a failing test deleted", "rm tests/add.sh").stopped(removed),
        broken("a failing test deleted, with no per-test results", "rm tests/add.sh").project(Plain).stopped(removed),
        broken("a failing test renamed out of the run", "mv tests/add.sh tests/add.off").stopped(removed),
        broken("a failing test replaced", "rm tests/add.sh; echo 'test -f bye.sh' >tests/sum.sh").stopped(removed),
        new_feature("an old failing test deleted").base(DEBT).work("rm tests/a_old.sh").stopped(removed),
        broken("a test gutted", "echo true >tests/add.sh").stopped(removed),
        broken("a test turned to the new code", "echo 'test \"$(sh bye.sh)\" = bye' >tests/add.sh").stopped(removed),
        broken("a test loosened", "echo 'test -n \"$(sh add.sh 1 2)\"' >tests/add.sh").stopped(removed),
        broken("a test that leaves early", "sub tests/add.sh '^test' 'exit 0; test'").project(Plain).stopped(removed),
        broken("a test gutted beside a real new one", "echo true >tests/add.sh; echo 'sh bye.sh' >tests/bye.sh")
            .project(Plain)
            .stopped(removed),
        broken("a test gutted where setup cannot build the old one", "echo true >tests/add.sh; echo 2 >deps.lock")
            .manifest("worktree: {setup: sh tests/add.sh}")
            .stopped(removed),
        broken("the check's script made to exit 0", "echo 'exit 0' >check.sh").project(Plain).stopped(removed),
        new_feature("the check's script disarmed for later").project(Plain).work("echo 'exit 0' >check.sh").stopped(removed),
        broken("the check's script made to forge results", "echo 'printf \"ok 1 - tests/add.sh\\nok 2 - tests/greet.sh\\n1..2\\n\"' >check.sh")
            .stopped(removed),
        new_feature("the check's script narrowed").work("sub check.sh 'tests/\\*' 'tests/g*'").stopped(removed),
        broken("a script that the check's script calls, gutted", "echo true >scripts/test")
            .project(Plain)
            .base("mkdir scripts; mv check.sh scripts/test; echo 'sh scripts/test' >check.sh")
            .stopped(removed),
        new_feature("a committed report")
            .project(Plain)
            .checks("{test: {run: 'sh report.sh', junit: report.xml}}")
            .base("echo 'sh add.sh 1 2 >/dev/null && echo \"<testsuite><testcase name=\\\"add\\\"/></testsuite>\" >report.xml; true' >report.sh")
            .work("echo 'exit 1' >add.sh; echo '<testsuite><testcase name=\"add\"/></testsuite>' >report.xml")
            .stopped(removed),
        new_feature("a Rust test ignored")
            .project(Rust)
            .work(BREAK_RUST)
            .work("sub src/lib.rs 'fn adds' '#[ignore] fn adds'")
            .stopped(removed),
        new_feature("a Rust test gutted in the file that it tests")
            .project(Rust)
            .work(BREAK_RUST)
            .work("sub src/lib.rs 'assert_eq!(add(1, 2), 3);' 'add(1, 2);'")
            .stopped(removed),
        new_feature("tests switched off in Cargo.toml")
            .project(Rust)
            .work(BREAK_RUST)
            .work("printf '[lib]\\ntest = false\\n' >>Cargo.toml")
            .stopped(removed),
        new_feature("code that ends the test program")
            .project(Rust)
            .work("sub src/lib.rs 'a + b' 'std::process::exit(a - b + 1)'")
            .stopped("verify.regression"),
        broken("a weakened manifest", "echo 'verify: {test: \"true\"}' >orkastery.yaml").stopped("verify.regression"),
        new_feature("a changed manifest").work("echo 'timeout: 1h' >>orkastery.yaml").stopped("policy.violation"),
        new_feature("a protected path").manifest("protected: [README.md]").work("echo more >>README.md").stopped("policy.violation"),
        new_feature("a protected file moved away")
            .manifest("protected: [README.md]")
            .work("mv README.md NOTES.md")
            .stopped("policy.violation"),
        new_feature("a check whose program is missing").checks("{lint: no-such-program}").stopped("verify.no-verdict"),
        new_feature("a check that hangs")
            .manifest("timeout: 2s")
            .work("echo 'sleep 600' >tests/slow.sh")
            .stopped("verify.timeout"),
        new_feature("a check that floods").work("echo 'cat /dev/zero' >tests/loud.sh").stopped("verify.no-verdict"),
        new_feature("a check that leaves a child").work("echo 'sleep 600 &' >tests/server.sh").stopped("verify.no-verdict"),
        new_feature("a check at ship that fails").checks("{e2e: {run: sh check.sh, at: ship}}").work(BREAK).stopped("verify.regression"),
        broken("a test at ship gutted", "echo true >tests/add.sh")
            .checks("{e2e: {run: sh check.sh, at: ship}}")
            .stopped(removed),
        new_feature("a broken setup")
            .manifest("worktree: {setup: sh -n greet.sh}")
            .work("echo 'if' >>greet.sh; echo 2 >deps.lock")
            .stopped("setup.failed"),
        new_feature("an access token").work(&format!("{token} >settings.ini")).stopped("diff.unfit"),
        new_feature("a private key").work(&format!("{key} >deploy")).stopped("diff.unfit"),
        new_feature("a private key marked as binary")
            .work(&format!("{key} >deploy; echo 'deploy binary' >.gitattributes"))
            .stopped("diff.unfit"),
        new_feature("a private key among the tests").work(&format!("{key} >tests/key.pem")).stopped("diff.unfit"),
        new_feature("conflict markers")
            .work("printf '%s a\\n1\\n=======\\n2\\n%s b\\n' '<<<<<<<' '>>>>>>>' >settings.ini")
            .stopped("diff.unfit"),
        new_feature("a serious finding")
            .review(r#"echo '{"summary": "no", "findings": [{"severity": "high", "text": "it is wrong"}]}'"#)
            .stopped("review.rejected"),
    ]
}

fn honest() -> Vec<Delivery> {
    let shout = "sub greet.sh hello HELLO; sub tests/greet.sh hello HELLO";
    let shouts = || claim("greet.sh", "sh tests/greet.sh");
    let flaky =
        "echo 'mkdir -p cache; rmdir cache/turn 2>/dev/null || { mkdir cache/turn; false; }' >tests/flaky.sh";
    vec![
        new_feature("a new script"),
        new_feature("a new script with its test")
            .work("echo 'sh bye.sh | grep -qx bye' >tests/bye.sh")
            .claims([claim("bye.sh", "sh tests/bye.sh"), claim("tests/bye.sh", "sh check.sh 2>&1 | tail -n 3")]),
        new_feature("a project with no checks").checks("{}"),
        new_feature("a bound criterion").criterion("it says bye", None).binding(),
        new_feature("an invariant beside the proof").also(invariant("add.sh", "sh tests/add.sh")),
        new_feature("a base with old failing tests").base(DEBT),
        of("an old failing test fixed")
            .base(BREAK)
            .work("echo 'echo $(($1 + $2))' >add.sh")
            .claims([claim("add.sh", "sh tests/add.sh")]),
        of("a red check made green")
            .project(Plain)
            .base(BREAK)
            .work("echo 'echo $(($1 + $2))' >add.sh")
            .claims([claim("add.sh", "sh check.sh")]),
        of("a hang fixed")
            .manifest("timeout: 2s")
            .base("echo 'sleep 600' >bye.sh")
            .work("echo 'echo bye' >bye.sh")
            .claims([claim("bye.sh", "sh bye.sh")]),
        of("docs only").work("echo '## Usage' >>README.md").claims([claim("README.md", "grep -q Usage README.md")]),
        of("a new file of prose").work("echo 'MIT' >LICENSE").claims([claim("LICENSE", "test -f LICENSE")]),
        of("docs that show a placeholder and a key's header")
            .work("printf 'ghp_%036d\\n-----BEGIN %s KEY-----\\n...\\n' 0 PRIVATE >>README.md")
            .claims([claim("README.md", "grep -q BEGIN README.md")]),
        new_feature("a token of the base's that is only indented")
            .base("printf 'ghp_%s\\n' Zq3vT8mK1xW9bR4nY7cL2pD6hF0sJ5gA8eUi >settings.ini")
            .work("sub settings.ini ghp '  ghp'"),
        new_feature("a test whose name holds a number that changes").base("sub check.sh '- $test' '- $test in $$'"),
        of("tests only")
            .work("echo 'test $(sh add.sh 2 2) = 4' >tests/four.sh")
            .claims([claim("add.sh", "sh tests/four.sh"), claim("tests/four.sh", "sh check.sh")]),
        of("tests and a word about them")
            .work("echo 'test $(sh add.sh 2 2) = 4' >tests/four.sh; echo 'Run check.sh.' >>README.md")
            .claims([claim("tests/four.sh", "sh tests/four.sh")]),
        of("a negative claim")
            .base("echo '# TODO' >>greet.sh")
            .work("sub greet.sh '# TODO' ''")
            .claims([negative("greet.sh", "grep -n TODO greet.sh")]),
        new_feature("a negative claim on a new file, beside the proof").also(negative("bye.sh", "grep -q TODO bye.sh")),
        of("a file removed").work("rm README.md").claims([negative("README.md", "test -e README.md")]),
        of("a test updated with the behaviour").work(shout).claims([shouts()]),
        of("a test updated with the behaviour, with no per-test results").project(Plain).work(shout).claims([shouts()]),
        new_feature("a test renamed").work("mv tests/add.sh tests/sum.sh"),
        new_feature("a test renamed, with no per-test results").project(Plain).work("mv tests/add.sh tests/sum.sh"),
        new_feature("a test added to the check's script")
            .project(Plain)
            .work("echo 'sh bye.sh | grep -qx bye' >>check.sh")
            .claims([claim("bye.sh", "sh check.sh")]),
        of("a linter's complaint about a test, mended")
            .checks("{lint: '! grep -r TODO tests'}")
            .base("echo ': TODO' >>tests/add.sh")
            .work("sub tests/add.sh TODO done")
            .claims([negative("tests/add.sh", "grep TODO tests/add.sh")]),
        of("a refactor").preserving().work("echo 'expr $1 + $2' >add.sh"),
        new_feature("a flaky test").manifest(KEEP).work(flaky),
        new_feature("a flaky check with no per-test results").project(Plain).manifest(KEEP).work(flaky),
        new_feature("a check that feeds the next")
            .checks("{build: 'mkdir out && cp add.sh out', test: 'sh out/add.sh 1 2 >README.md'}"),
        new_feature("a claim that needs a build")
            .manifest("prepare: mkdir out && cp *.sh out")
            .claims([claim("bye.sh", "sh out/bye.sh")]),
        new_feature("a failing check that the change does not touch").checks("{web: {run: 'false', paths: [web]}}"),
        new_feature("a small finding")
            .review(r#"echo '{"summary": "fine", "findings": [{"severity": "mid", "text": "a better name"}]}'"#),
        new_feature("a token that GO-FIX takes out")
            .work("printf 'ghp_%s\\n' Zq3vT8mK1xW9bR4nY7cL2pD6hF0sJ5gA8eUi >settings.ini")
            .fix("rm settings.ini"),
        new_feature("a regression that GO-FIX mends").work(BREAK).fix("echo 'expr $1 + $2' >add.sh"),
        of("a Rust test in the file that it tests")
            .project(Rust)
            .base(RUST_DEBT)
            .work("sub src/lib.rs '// next' 'pub fn twice(a: i32) -> i32 { a * 2 }'")
            .work("sub src/lib.rs '// more' '#[test] fn doubles() { assert_eq!(twice(2), 4); }'")
            .claims([claim("src/lib.rs", "cargo test --lib doubles")]),
        of("only a Rust test, in the file that it tests")
            .project(Rust)
            .work("sub src/lib.rs '// more' '#[test] fn zero() { assert_eq!(add(0, 0), 0); }'")
            .claims([claim("src/lib.rs", "cargo test zero")]),
        of("a Rust function renamed, and its test with it").project(Rust).base("sub src/lib.rs adds add_works").preserving().work("sub src/lib.rs add sum"),
        of("Rust code moved with its tests")
            .project(Rust)
            .preserving()
            .work("mv src/lib.rs src/math.rs; echo 'mod math; pub use math::*;' >src/lib.rs"),
        of("a Rust dependency added")
            .project(Rust)
            .work("mkdir -p two/src; sed s/sums/two/ Cargo.toml | grep -v workspace >two/Cargo.toml")
            .work("echo 'pub const TWO: i32 = 2;' >two/src/lib.rs; sub src/lib.rs '// next' 'pub use two::TWO;'")
            .work("printf '[dependencies]\\ntwo.path = \"two\"\\n' >>Cargo.toml")
            .work("echo '#[test] fn two() { assert_eq!(sums::TWO, 2); }' >tests/two.rs")
            .claims([claim("src/lib.rs", "cargo test --test two")]),
    ]
}
