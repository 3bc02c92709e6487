//! Committing an agent's work, merging into its workspace, and snapshots.

use ork::{git::Merged, model::Reason};

use super::Lab;

#[test]
fn work_is_committed_without_junk_and_nested_repositories_become_files() {
    let lab = Lab::new();
    let tree = lab.workspace("w");
    assert_eq!(lab.work(&tree, "mkdir -p p/__pycache__; touch p/__pycache__/x.pyc .env").unwrap(), None);
    let work = "rm a b; mkdir a; touch a/in ./-n 'p/[x] *'; git init -q empty; git init -q app; touch app/f
                (cd app; save own; git init -q deep; touch deep/g; mkdir node_modules; touch node_modules/m)";
    let commit = lab.work(&tree, work).unwrap().unwrap();
    assert_eq!(
        tree.repo().paths(&commit).unwrap(),
        ["-n", ".gitignore", "a/in", "app/deep/g", "app/f", "p/[x] *"]
    );
    assert_eq!(lab.work(&tree, "").unwrap(), None);
    assert!(!tree.is_dirty(&[]).unwrap());
}

#[test]
fn a_staged_change_that_was_undone_is_no_commit_and_skipped_files_stay_out() {
    let lab = Lab::new();
    let tree = lab.workspace("w");
    lab.sh_in(tree.root(), "echo x > b; git add b; echo b > b; mkdir out; touch out/f secret");
    let skip = ["secret".into(), "/out/".into()];
    assert_eq!(tree.commit_all("Work", &skip, &|_, _| unreachable!()).unwrap(), None);
}

#[test]
fn a_conflict_is_left_to_resolve_and_markers_are_refused() {
    let lab = Lab::new();
    let tree = lab.workspace("w");
    let ours = lab.work(&tree, "echo ours > b").unwrap().unwrap();
    lab.sh("git config merge.ff only; echo theirs > b; echo c > c; save theirs");
    let theirs = lab.commit("main");
    assert_eq!(lab.repo().merge(&theirs, &ours).unwrap(), Merged::Conflict(vec!["b".into()]));

    assert_eq!(tree.merge(&theirs).unwrap(), ["b"]);
    assert_eq!(tree.merge(&theirs).unwrap(), ["b"]);
    assert_eq!(lab.work(&tree, "").unwrap_err().message, "conflict markers are left in b");
    assert_eq!(lab.work(&tree, "git add b").unwrap_err().reason, Reason::MergeConflict);
    let merged = lab.work(&tree, "echo both > b").unwrap().unwrap();
    assert_eq!(tree.repo().show(&merged).unwrap().parents, [ours, theirs]);
    assert_eq!(tree.merging(), None);
}

#[test]
fn a_merge_away_from_any_checkout_obeys_the_targets_attributes() {
    let lab = Lab::new();
    lab.sh("echo 'b merge=union' > .gitattributes; save attributes");
    let ours = lab.work(&lab.workspace("w"), "echo ours >> b").unwrap().unwrap();
    lab.sh("echo theirs >> b; save theirs");
    std::assert_matches!(lab.repo().merge(&lab.commit("main"), &ours).unwrap(), Merged::Clean(_));
}

#[test]
fn a_snapshot_touches_nothing_and_can_be_laid_in_another_tree() {
    let lab = Lab::new();
    let owners = lab.repo().current().unwrap();
    assert_eq!(owners.snapshot(&[]).unwrap(), None);
    lab.sh("git update-index --split-index; echo staged > a; git add a; echo more >> a; rm b; echo n > new; touch .env");
    let state = "cksum .git/index; git --no-optional-locks status --short";
    let before = lab.sh(state);
    let snapshot = owners.snapshot(&[]).unwrap().unwrap();
    assert_eq!(lab.sh(state), before);

    let tree = lab.workspace("w");
    lab.sh_in(tree.root(), "echo stray > stray; echo edit > .gitignore");
    tree.restore(Some(&snapshot), &[]).unwrap();
    assert_eq!(lab.sh_in(tree.root(), "git status --short; cat a"), " M a\n D b\n?? new\nstaged\nmore");
    assert_eq!(tree.snapshot(&[]).unwrap().unwrap(), snapshot);
    tree.restore(None, &[]).unwrap();
    assert!(!tree.is_dirty(&[]).unwrap());
}

#[test]
fn commits_are_signed_or_not_made() {
    let lab = Lab::new();
    let tree = lab.workspace("w");
    lab.script(
        "../signer",
        "cat > /dev/null; echo >&2; echo '[GNUPG:] SIG_CREATED ' >&2; echo 'made-up signature'",
    );
    lab.sh("git config commit.gpgSign true; git config gpg.program \"$WORLD/signer\"");
    let commit = lab.work(&tree, "echo 1 > new").unwrap().unwrap();
    assert!(lab.sh(&format!("git cat-file -p {commit}")).contains("gpgsig made-up signature"));

    lab.sh("git config gpg.program false");
    let refused = lab.work(&tree, "echo 2 > new").unwrap_err();
    assert!(refused.message.starts_with("git cannot sign the commit"), "{refused}");
    assert!(tree.snapshot(&[]).unwrap().is_some());
}
