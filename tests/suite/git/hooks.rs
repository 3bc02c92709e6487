//! The repository's commit hooks.

use ork::model::Reason;

use super::Lab;

#[test]
fn a_refusal_carries_the_hooks_output_and_loses_nothing() {
    let lab = Lab::new();
    let tree = lab.workspace("w");
    lab.script(".git/hooks/pre-commit", "! git diff --cached | grep TODO");
    let refused = lab.work(&tree, "echo TODO > new").unwrap_err();
    assert_eq!((refused.reason, refused.detail.unwrap().trim()), (Reason::HookRejected, "+TODO"));
    assert!(lab.work(&tree, "grep -q TODO new; echo done > new").unwrap().is_some());
}

#[test]
fn a_formatter_may_stash_stage_and_refuse_once_without_touching_the_repository() {
    let lab = Lab::made_with("--object-format=sha256");
    let tree = lab.workspace("w");
    lab.script(
        ".git/hooks/pre-commit",
        "set -e; test \"$(git branch --show-current)\" = w; git stash store -q \"$(git stash create)\"; git branch made
         grep -q NEW new && exit; echo NEW > new; git add new; exit 1",
    );
    let commit = lab.work(&tree, "echo new > new").unwrap().unwrap();
    assert_eq!(tree.repo().read(&commit, "new", 100).unwrap().unwrap(), b"NEW\n");
    assert_eq!(lab.sh("git for-each-ref --format='%(refname)'"), "refs/heads/main\nrefs/heads/w");
}

#[test]
fn message_hooks_rewrite_and_refuse() {
    let lab = Lab::new();
    let tree = lab.workspace("w");
    lab.script(".git/hooks/prepare-commit-msg", "printf '\\nTicket: %s\\n' \"$2\" >> \"$1\"");
    let commit = lab.work(&tree, "touch one").unwrap().unwrap();
    assert_eq!(tree.repo().show(&commit).unwrap().message, "Work\n\nTicket: message\n");
    lab.script(".git/hooks/commit-msg", "grep -q '^feat' \"$1\"");
    assert!(lab.work(&tree, "touch two").unwrap_err().next.unwrap().contains("subject:"));
}

#[test]
fn huskys_hooks_come_from_the_owners_checkout_and_are_reported_when_not_installed() {
    let lab = Lab::new();
    lab.script(".husky/pre-commit", "echo \"linted $(ls new)\"; exit 1");
    lab.sh("save husky; git config core.hooksPath .husky/_");
    let tree = lab.workspace("w");
    let missing = lab.work(&tree, "touch new").unwrap_err();
    assert_eq!(missing.message, "the repository's pre-commit hook cannot run: .husky/_ does not exist");

    lab.script(".husky/_/pre-commit", "exec sh \"$(dirname \"$0\")/../pre-commit\"");
    assert_eq!(lab.work(&tree, "rm -r .husky").unwrap_err().detail.unwrap(), "linted new\n");
    lab.script(".husky/pre-commit", "no-such-linter");
    assert_eq!(lab.work(&tree, "").unwrap_err().reason, Reason::ConfigInvalid);
}

#[test]
fn git_itself_runs_no_hook() {
    let lab = Lab::new();
    for hook in ["post-checkout", "post-commit", "post-merge", "reference-transaction", "post-index-change"] {
        lab.script(&format!(".git/hooks/{hook}"), "touch \"$WORLD/ran\"");
    }
    let commit = lab.work(&lab.workspace("w"), "touch new").unwrap().unwrap();
    lab.repo().current().unwrap().fast_forward(&commit).unwrap();
    assert!(!lab.world.root.join("ran").exists());
}
