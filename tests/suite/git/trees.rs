//! Adding and removing worktrees, and what killed commands leave behind.

use std::fs;

use ork::model::Reason;

use super::Lab;

#[test]
fn many_trees_can_be_added_at_once() {
    let lab = Lab::new();
    std::thread::scope(|scope| {
        for worker in 0..8 {
            let lab = &lab;
            scope.spawn(move || (0..5).for_each(|n| drop(lab.workspace(&format!("w{worker}-{n}")))));
        }
    });
    assert_eq!(lab.sh("git worktree list | grep -c '\\[w'; cat ../w*/b | grep -c b"), "40\n40");
}

#[test]
fn a_killed_add_is_cleared_away_and_the_owners_git_works_again() {
    let lab = Lab::new();
    lab.workspace("w");
    lab.sh("git worktree add -q ../unmounted; mv ../unmounted ../away
            mkdir ../half .git/worktrees/half; echo initializing > .git/worktrees/half/locked
            echo \"$WORLD/half/.git\" > .git/worktrees/half/gitdir; : > .git/worktrees/half/commondir
            printf %s \"$WORLD/half\" > .git/ork/adding-tree");
    assert_ne!(lab.shell(&lab.root(), "git branch").code, 0);
    lab.repo().recover_trees().unwrap();
    assert_eq!(lab.sh("git branch > /dev/null; ls .git/worktrees"), "unmounted\nw");
    lab.workspace("half");
}

#[test]
fn a_tree_is_removed_whatever_it_holds_and_a_deleted_one_is_reported() {
    let lab = Lab::new();
    let tree = lab.workspace("w");
    lab.sh_in(tree.root(), "mkdir -p cache/x; touch cache/x/f; chmod 555 cache/x cache; rm .git");
    lab.repo().remove_tree(tree.root()).unwrap();
    assert_eq!(lab.sh("ls .. .git/worktrees | grep -cx w || :"), "0");

    let tree = lab.workspace("w");
    fs::remove_dir_all(tree.root()).unwrap();
    assert_eq!(tree.is_dirty(&[]).unwrap_err().reason, Reason::WorkspaceMissing);
    assert_eq!(lab.repo().tree(tree.root()).unwrap_err().reason, Reason::WorkspaceMissing);
    lab.workspace("w");
}

#[test]
fn a_rewritten_git_file_runs_nothing_and_changes_nothing() {
    let lab = Lab::new();
    let tree = lab.workspace("w");
    let plant = "git init -q ../fake; git -C ../fake config core.fsmonitor \"touch $WORLD/ran #\"
                 echo \"gitdir: $WORLD/fake/.git\" > .git; echo new > new";
    let commit = lab.work(&lab.repo().tree(tree.root()).unwrap(), plant).unwrap().unwrap();
    assert_eq!(lab.commit("w"), commit);
    assert!(!lab.world.root.join("ran").exists());
    lab.sh_in(tree.root(), "git status; test -e ../ran");
}

#[test]
fn locks_of_a_killed_git_are_removed_in_orks_tree_and_never_in_the_owners() {
    let lab = Lab::new();
    let tree = lab.workspace("w");
    lab.sh("cd .git; touch -t 200001010000 worktrees/w/index.lock refs/heads/w.lock index.lock");
    let commit = lab.work(&tree, "echo new > new").unwrap().unwrap();

    let blocked = lab.repo().current().unwrap().fast_forward(&commit).unwrap_err();
    assert_eq!(blocked.reason, Reason::TreeBlocked);
    assert!(blocked.next.unwrap().ends_with(".git/index.lock"));
    assert!(lab.root().join(".git/index.lock").exists());
}

#[test]
fn a_tree_is_whole_though_the_owners_checkout_is_sparse() {
    let lab = Lab::new();
    lab.sh("mkdir in out; touch in/f out/f; save folders; git sparse-checkout set --sparse-index in");
    let tree = lab.workspace("w");
    let commit = lab.work(&tree, "git checkout -q HEAD; test -e out/f; echo x > out/g").unwrap().unwrap();
    lab.repo().current().unwrap().fast_forward(&commit).unwrap();
    assert_eq!(lab.sh("ls; git ls-tree -r --name-only HEAD out"), "a\nb\nin\nout/f\nout/g");
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_named() {
    let lab = Lab::new();
    let full = lab.repo().git(["archive", "--output=/dev/full", "HEAD"]).run().unwrap_err();
    assert_eq!(full.reason, Reason::DiskFull);
}

#[test]
fn only_the_submodules_that_the_owner_initialized_are_filled() {
    let lab = Lab::new();
    lab.sh("git clone -q . ../lib
            for name in used unused; do git -c protocol.file.allow=always submodule -q add ../lib $name; done
            save submodules; git submodule -q deinit unused");
    let config = lab.sh("cat .git/config");
    let tree = lab.workspace("w");
    assert_eq!(lab.sh_in(tree.root(), "cat used/b; ls unused"), "b");
    assert_eq!(lab.sh("cat .git/config"), config);
    assert_eq!(lab.work(&tree, "echo edit > used/b").unwrap(), None);

    lab.work(&tree, "touch own").unwrap().unwrap();
    lab.sh("cd ../lib; echo newer > b; save newer; git -C ../repo/used pull -q; cd ../repo; save bump");
    assert!(tree.merge(&lab.commit("main")).unwrap().is_empty());
    let merged = lab.work(&tree, "grep -q newer used/b").unwrap().unwrap();
    assert_eq!(lab.commit(&format!("{merged}:used")), lab.commit("main:used"));
}
