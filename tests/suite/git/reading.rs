//! Finding a repository, and reading its history.

use ork::{
    git::{self, ChangeStatus, Laid, Repo},
    model::{DiffStat, Reason},
};

use super::Lab;

#[test]
fn a_repository_is_found_from_a_subfolder_a_linked_worktree_and_a_bare_clone() {
    let lab = Lab::new();
    lab.sh("mkdir -p x/y; git worktree add -q ../linked; git clone -q --bare . ../bare.git");
    for (folder, current) in [("repo/x/y", "repo"), ("linked", "linked")] {
        let repo = Repo::discover(&lab.world.root.join(folder), &lab.world.env).unwrap();
        assert_eq!(repo.common_dir(), lab.root().join(".git"));
        assert_eq!(git::common_dir(&lab.world.root.join(folder)).unwrap(), repo.common_dir());
        assert_eq!(repo.root().unwrap(), lab.root());
        assert_eq!(repo.current().unwrap().root(), lab.world.root.join(current));
    }
    let bare = Repo::discover(&lab.world.root.join("bare.git"), &lab.world.env).unwrap();
    assert_eq!((bare.root(), bare.default_branch().unwrap().as_str()), (None, "main"));
    assert!(bare.checkout_of("main").unwrap().is_none());
}

#[test]
fn a_checkout_with_a_separate_git_directory_is_found() {
    let lab = Lab::made_with("--separate-git-dir ../elsewhere.git");
    assert_eq!(lab.repo().common_dir(), lab.world.root.join("elsewhere.git"));
    assert_eq!(lab.repo().checkout_of("main").unwrap().unwrap().root(), lab.root());
}

#[test]
fn what_is_missing_is_named_with_the_next_step() {
    let lab = Lab::new();
    lab.repo().require_identity().unwrap();
    let none = Repo::discover(&lab.world.root, &lab.world.env).unwrap_err();
    assert_eq!((none.reason, none.next.unwrap().ends_with("git init")), (Reason::ProjectMissing, true));

    lab.sh("git init -q ../empty; git config --global --unset user.email");
    let empty = Repo::discover(&lab.world.root.join("empty"), &lab.world.env).unwrap();
    assert_eq!(empty.default_branch().unwrap_err().message, "this repository has no commit yet");
    assert!(empty.require_identity().unwrap_err().next.unwrap().contains("user.email"));
    empty.with_env(&lab.world.env.clone().with("EMAIL", "a@example.com")).require_identity().unwrap();
}

#[test]
fn the_default_branch_is_the_remotes_then_a_usual_name_then_the_current_one() {
    let lab = Lab::new();
    lab.sh("git switch -qc develop");
    assert_eq!(lab.repo().default_branch().unwrap(), "main");
    lab.sh("git clone -q . ../clone; git -C ../clone switch -q main; git branch -qD main");
    assert_eq!(lab.repo().default_branch().unwrap(), "develop");
    let clone = Repo::discover(&lab.world.root.join("clone"), &lab.world.env).unwrap();
    assert_eq!(clone.default_branch().unwrap(), "develop");
}

#[test]
fn a_branch_that_tracks_main_is_pushed_under_its_own_name() {
    let lab = Lab::new();
    assert_eq!(lab.repo().upstream("main").unwrap(), None);
    lab.sh("git remote add up .; git fetch -q up; git branch -q --track feature up/main");
    assert_eq!(lab.repo().upstream("feature").unwrap().unwrap().to_string(), "up/feature");
    assert!(["-x", "a..b", "a b", "HEAD", "@", ""].iter().all(|name| !git::is_branch_name(name)));
}

#[test]
fn inherited_variables_do_not_point_git_elsewhere() {
    let lab = Lab::new();
    let tree = lab.workspace("w");
    let owners_index = lab.root().join(".git/index");
    let before = std::fs::read(&owners_index).unwrap();
    let env =
        lab.world.env.clone().with("GIT_INDEX_FILE", &owners_index).with("GIT_OBJECT_DIRECTORY", "/nowhere");
    let tree = lab.repo().with_env(&env).tree(tree.root()).unwrap();
    assert!(lab.work(&tree, "echo new > new").unwrap().is_some());
    assert_eq!(std::fs::read(&owners_index).unwrap(), before);
}

#[test]
fn changes_have_their_status_counts_and_old_names() {
    let lab = Lab::new();
    lab.sh("git mv a ':odd\tname'; echo 10 | tee -a ./:odd*; git rm -q b; printf '\\0' > bin; echo x >> .gitignore; save next");
    let (base, head, repo) = (lab.commit("HEAD~"), lab.commit("HEAD"), lab.repo());
    let changes = repo.changes(&base, &head).unwrap();
    let seen: Vec<_> = changes.iter().map(|c| (c.status, &*c.path, c.from.as_deref(), c.added)).collect();
    use ChangeStatus::*;
    let expected = [
        (Modified, ".gitignore", None, 1),
        (Renamed, ":odd\tname", Some("a"), 1),
        (Deleted, "b", None, 0),
        (Added, "bin", None, 0),
    ];
    assert_eq!(seen, expected);
    assert_eq!(git::stat(&changes), DiffStat { files: 4, added: 2, removed: 1 });
}

#[test]
fn a_patch_stops_at_its_limit() {
    let lab = Lab::new();
    lab.sh("seq 200000 > big; save big");
    let patch = |limit| lab.repo().patch(&lab.commit("HEAD~"), &lab.commit("HEAD"), 3, limit).unwrap();
    assert_eq!((patch(100).text.len(), patch(100).cut), (100, true));
    assert!(!patch(usize::MAX).cut && patch(usize::MAX).text.ends_with("+200000\n"));
}

#[test]
fn added_lines_include_those_removed_later_and_those_a_merge_brings_in_itself() {
    let lab = Lab::new();
    let base = lab.commit("HEAD");
    lab.sh("git config diff.noprefix true; echo '* -diff' > .git/info/attributes
            git switch -qc side; printf '++ x\\ncommit y\\n' > 'two words'; save one; git rm -q two*; git mv b c; save two
            git switch -q main; sed s/5/five/ a > t; mv t a; save three
            git merge -q --no-commit side; echo evil >> a; save merge");
    let mut seen = Vec::new();
    let mut note = |_: &_, path: &str, line, text: &str| seen.push(format!("{path}:{line}:{text}"));
    lab.repo().added_lines(&base, &lab.commit("HEAD"), &[&"absent".into()], &mut note).unwrap();
    seen.sort();
    assert_eq!(seen, ["a:10:evil", "a:5:five", "two words:1:++ x", "two words:2:commit y"]);
}

#[test]
fn an_overlay_takes_only_the_named_files_and_is_repeatable() {
    let lab = Lab::new();
    lab.sh("echo changed > a; git rm -q b; mkdir t; echo test > t/x; chmod +x t/x; save next");
    let (base, head, repo) = (lab.commit("HEAD~"), lab.commit("HEAD"), lab.repo());
    let from_head = |path: &str| (path.to_owned(), Laid::From(head.clone()));
    let files = [from_head("t/x"), from_head("b"), ("new".into(), Laid::Bytes(b"laid".into()))];
    let laid = repo.overlay_files(&base, &head, &files).unwrap();
    assert_eq!(repo.overlay_files(&base, &head, &files).unwrap(), laid);
    assert_eq!(repo.paths(&laid).unwrap(), [".gitignore", "a", "new", "t/x"]);
    let stored = repo.read(&base, "a", u64::MAX).unwrap().unwrap();
    assert_eq!(repo.read(&laid, "a", stored.len() as u64 - 1).unwrap(), None);
    assert_eq!(repo.read(&laid, "a", stored.len() as u64).unwrap(), Some(stored));
    assert_eq!(repo.size(&laid, "new").unwrap(), Some(4));
    assert_eq!(lab.sh(&format!("git show -s --format='%s %P' {laid}")), format!("next {base}"));
    assert!(lab.sh(&format!("git ls-tree {laid} t/x")).starts_with("100755"));
}

#[test]
fn a_partial_clone_fetches_what_is_read() {
    let lab = Lab::new();
    lab.sh(
        "git config uploadpack.allowFilter true; mkdir d; echo old > d/f; save old; echo new > d/f; save new",
    );
    for (name, filter) in [("blobless", "blob:none"), ("treeless", "tree:0")] {
        lab.sh(&format!(
            "git clone -q --filter={filter} \"file://$PWD\" ../{name}; git -C ../{name} config extensions.partialClone origin"
        ));
        let clone = Repo::discover(&lab.world.root.join(name), &lab.world.env).unwrap();
        assert_eq!(clone.read(&lab.commit("HEAD~"), "d/f", 100).unwrap().unwrap(), b"old\n");
        assert_eq!(clone.read(&lab.commit("HEAD~"), "d", 100).unwrap(), None);
    }
}

#[test]
fn the_fork_point_holds_both_sides_of_a_target_that_has_diverged() {
    let lab = Lab::new();
    lab.sh("git clone -q . ../other; (cd ../other; echo t > theirs; save theirs)
            git remote add origin ../other; git fetch -q; echo o > ours; save ours");
    let tree = lab.workspace("w");
    let head = lab.work(&tree, "git merge -q --no-edit origin/main; echo w > work").unwrap().unwrap();
    let repo = lab.repo();
    let changes = repo.changes(&repo.fork_point(&head, "main").unwrap(), &head).unwrap();
    assert_eq!(changes.iter().map(|change| &*change.path).collect::<Vec<_>>(), ["work"]);
}
