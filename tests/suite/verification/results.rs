//! What is run how often, what is recorded, and what the merge queue sees.

use ork::{
    engine::verify::{self, Standing, Subject},
    model::{CheckVerdict, Commit, Reason, Verdict, to_json},
};

use super::{bed::Bed, project::Project};

const COUNTED: &str = r#"verify: {test: 'echo >>"$COUNTS/check"; sh check.sh'}"#;

fn counted() -> Bed {
    Bed::new(COUNTED, &Project::Tap.files())
}

fn feature(bed: &Bed, name: &str) -> Subject {
    bed.subject(&format!("echo true >{name}.sh"), &[&format!("echo >>\"$COUNTS/claim\"; test -f {name}.sh")])
}

fn merge(bed: &Bed, subjects: &[Subject]) -> Standing {
    let heads: Vec<_> = subjects.iter().map(|subject| subject.head.as_str()).collect();
    let merged = bed.sh(&format!(
        "git checkout -q --detach main; git merge -q {} >&2; git rev-parse HEAD; git checkout -q main",
        heads.join(" ")
    ));
    let tip = Commit::new(bed.sh("git rev-parse main"));
    verify::batch(&bed.context(), &bed.manifest(), &tip, &Commit::new(merged), subjects, &|_| false).unwrap()
}

#[test]
fn a_known_tree_is_not_run_again_unless_asked() {
    let bed = counted();
    let subject = feature(&bed, "a");
    let first = bed.verify(&subject, false);
    assert_eq!((first.claims[0].verdict, first.checks[0].passed), (Verdict::Proven, Some(2)));
    assert_eq!((bed.take_count("check"), bed.take_count("claim")), (2, 3));
    assert_eq!(bed.verify(&subject, false), first);
    assert_eq!((bed.take_count("check"), bed.take_count("claim")), (0, 0));
    bed.verify(&subject, true);
    assert_eq!((bed.take_count("check"), bed.take_count("claim")), (1, 3));
}

#[test]
fn threads_share_one_baseline() {
    let bed = counted();
    let subjects = ["a", "b", "c", "d"].map(|name| feature(&bed, name));
    std::thread::scope(|scope| {
        for subject in &subjects {
            scope.spawn(|| verify::warm_base_of(&bed.context(), &bed.manifest(), subject).unwrap());
            scope.spawn(|| assert_eq!(bed.verify(subject, false).objections, []));
        }
    });
    assert_eq!(bed.take_count("check"), 1 + subjects.len());
}

#[test]
fn a_green_batch_runs_the_checks_once_and_no_baseline() {
    let bed = counted();
    assert!(merge(&bed, &["a", "b", "c"].map(|name| feature(&bed, name))).is_clear());
    assert_eq!((bed.take_count("check"), bed.take_count("claim")), (1, 3));
}

#[test]
fn threads_that_pass_alone_and_fail_together_are_stopped() {
    let bed = counted();
    let renames = bed.subject("mv add.sh sum.sh; sub tests/add.sh add.sh sum.sh", &[]);
    let uses = bed.subject("echo 'sh add.sh 2 2' >tests/four.sh", &["sh tests/four.sh"]);
    let reasons: Vec<_> =
        merge(&bed, &[renames, uses]).objections.iter().map(|objection| objection.reason).collect();
    assert_eq!(reasons, [Reason::ClaimsFailed, Reason::VerifyRegression]);
}

#[test]
fn the_queue_tells_a_test_that_a_thread_moved_from_one_that_the_merge_lost() {
    let bed = counted();
    let moves = bed.subject("mv tests/add.sh tests/sum.sh", &[]);
    assert_eq!(bed.verify(&moves, false).notes.len(), 2, "it moved, and only tests changed");
    assert!(merge(&bed, &[moves, feature(&bed, "a")]).is_clear());

    let narrows = bed.subject("sub check.sh 'tests/\\*' 'tests/[a-m]*'", &[]);
    bed.sh("echo true >tests/zebra.sh; git add -A; git commit -qm later");
    let standing = merge(&bed, &[narrows]);
    assert_eq!(standing.objections[0].output, "tests/zebra.sh", "{standing:?}");
}

#[test]
fn the_baseline_shows_debt() {
    let bed = Bed::new(COUNTED, &format!("{}\necho false >tests/old.sh", Project::Tap.files()));
    let checks = verify::base_of(&bed.context(), &bed.manifest(), &feature(&bed, "a"), true).unwrap();
    assert_eq!(
        (checks[0].verdict, &checks[0].debt[..]),
        (CheckVerdict::Debt, &["tests/old.sh".to_owned()][..])
    );
}

#[test]
fn a_red_check_is_one_question_for_the_project_until_its_output_changes() {
    let bed = Bed::new("verify: {lint: '! grep -rn TODO src'}", "mkdir src; echo TODO >src/a");
    let concern = |work| bed.verify(&bed.subject(work, &[]), false).concerns.remove(0);
    let (first, shifted, worse) =
        (concern("echo >b"), concern("printf '\\nTODO\\n' >src/a"), concern("echo TODO >src/b"));
    assert!(first.project_wide && !worse.project_wide);
    assert_eq!(first.key, shifted.key);
    assert_ne!(first.key, worse.key);
}

#[test]
fn a_secret_in_an_earlier_commit_is_found_and_never_recorded() {
    let (bed, secret) = (counted(), "Zq3vT8mK1xW9bR4nY7cL2pD6hF0sJ5gA8eUi");
    let work = format!("echo ghp_{secret} >old; git add -A; git commit -qm oops; mv old new");
    let found = bed.verify(&bed.subject(&work, &["cat new; false"]), false);
    assert!(!to_json(&found).contains(secret));
    assert_eq!(found.claims[0].evidence.excerpt, "[secret]");

    let found = bed.verify(&bed.subject(&format!("{work}; rm new; echo >a"), &[]), false);
    assert!(found.objections[0].what.starts_with("old:1 holds a GitHub token, in commit "), "{found:?}");
}

#[test]
fn what_is_too_large_to_read_is_a_question() {
    let grow = |mib: u8, file: &str| format!("dd if=/dev/null of={file} bs=1048576 seek={mib}");
    let bed = Bed::new(&format!("verify: {{test: '{}'}}", grow(33, "$ORK_JUNIT")), "echo >a");
    let work = format!("{}; git add -A; git commit -qm oops; rm big; echo >b", grow(21, "big"));
    let found = bed.verify(&bed.subject(&work, &[]), false);
    let [file, report] = &found.concerns[..] else { panic!("{found:?}") };
    assert_eq!((&*file.what, &*file.detail), ("adds 1 file of over 20 MiB, unsearched for secrets", "big"));
    assert!(report.what.contains("over 32 MiB"), "{report:?}");

    let shrunk = work.replace("rm big", &format!("echo gh{}_{} >big", 'p', "aB3dE6gH9jK2".repeat(3)));
    let found = bed.verify(&bed.subject(&shrunk, &[]), false);
    assert_eq!(found.objections[0].what, "big:1 holds a GitHub token");
}

#[test]
fn a_report_counts_only_if_this_run_wrote_it() {
    let report = r#"<testsuite><testcase classname="a" name="one"/><testcase name="two"><skipped/></testcase></testsuite>"#;
    let checks = r#"verify: {writes: 'cp report "$ORK_JUNIT"', silent: 'true', links: 'ln -s "$PWD/report" "$ORK_JUNIT"'}"#;
    let bed = Bed::new(checks, &format!("echo '{report}' >report"));
    let passed: Vec<_> =
        bed.verify(&feature(&bed, "a"), false).checks.iter().map(|check| check.passed).collect();
    assert_eq!(passed, [Some(1), None, None]);
}

#[test]
fn the_queue_turns_nothing_away_for_a_failure_that_it_only_remembers() {
    let bed = counted();
    let subjects = [bed.subject("echo >a", &[r#"echo >>"$COUNTS/claim"; test -f "$COUNTS/server""#])];
    assert!(!merge(&bed, &subjects).is_clear());
    assert_eq!(bed.take_count("claim"), 2);
    bed.sh(r#": >"$COUNTS/server""#);
    assert!(merge(&bed, &subjects).is_clear());
}

#[test]
fn what_failed_while_a_server_was_down_is_neither_debt_nor_blame() {
    let tests =
        r#"for name in add greet; do echo 'test $? = 0 -a -f "$COUNTS/server"' >>tests/$name.sh; done"#;
    let bed = Bed::new(COUNTED, &format!("{}\n{tests}", Project::Tap.files()));
    let honest = bed.subject("echo >a", &[r#"test -f a -a -f "$COUNTS/server""#]);
    assert_eq!(bed.verify(&honest, false).claims[0].verdict, Verdict::Failed);
    bed.sh(r#": >"$COUNTS/server""#);
    assert_eq!(bed.verify(&honest, false).objections, []);
    let breaks = bed.verify(&bed.subject("echo 'echo 0' >add.sh", &[]), false);
    assert_eq!(breaks.checks[0].regressions, ["tests/add.sh"]);
}

#[test]
fn odd_files_and_odd_commands_are_verified_like_any_other() {
    let checks = r#"verify: {test: 'sh check.sh # tests//a ./test/. ../ci.sh /ci/ -test'}"#;
    let bed = Bed::new(checks, &format!("{}\necho >tests/folder; echo >tests/gone.rs", Project::Tap.files()));
    let work = r#"rm tests/folder tests/gone.rs; mkdir tests/folder; printf '\377\0' >tests/folder/blob
        echo true >'tests/-a "b" é.sh'; ln -s nowhere tests/link; chmod +x tests/add.sh; echo '{' >package.json
        printf '#[test] fn a() { "' >cut.rs"#;
    let mut subject = bed.subject(work, &["test -f cut.rs"; 4]);
    for (claim, file) in subject.claims.iter_mut().zip(["/etc/../x", "tests/", ".", "../a\0"]) {
        claim.file = file.into();
    }
    let found = bed.verify(&subject, false);
    assert_eq!((&found.objections, &found.concerns, found.checks[0].passed), (&vec![], &vec![], Some(3)));
    assert!(found.claims.iter().all(|claim| claim.verdict == Verdict::Proven), "{found:?}");
}
