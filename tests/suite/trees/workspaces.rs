use std::{collections::HashSet, fs};

use ork::{
    engine::trees::{self, Access, Use, Workspace},
    model::{Reason, ThreadId},
};

use super::{LIST_FILES, Yard, run};

#[test]
fn a_released_workspace_is_clean_for_the_next_thread_and_comes_back_whole() {
    let yard = Yard::new("worktree: {keep: [cache]}");
    let root = yard.workspace("a").root().to_owned();
    let show = "git status --short; git log --format=%s; cat src/a new notes.log";
    let work = "echo two >src/a; save; echo three >src/a; echo new >new; echo mine >notes.log; mkdir cache; touch cache/x";
    yard.sh_in(&root, work);
    let before = yard.sh_in(&root, show).replace("?? cache/\n", "");
    let saved = yard.release("a").unwrap();
    assert_eq!((saved.is_some(), yard.release("a").unwrap()), (true, saved.clone()));

    assert_eq!(yard.workspace("b").root(), root);
    assert_eq!(yard.sh_in(&root, LIST_FILES), "./.gitignore ./cache/x ./orkastery.yaml ./src/a");
    assert_eq!(yard.sh_in(&root, "cat src/a; git branch --show-current"), "one\nb");

    yard.sh("git gc -q --prune=now");
    assert_eq!(yard.sh_in(yard.prepare("a", saved.as_ref()).unwrap().root(), show), before);
}

#[test]
fn a_file_deleted_after_one_restore_stays_deleted_after_the_next() {
    let yard = Yard::new("");
    let mut saved = None;
    for (script, status) in [("touch new", "?? new"), ("rm new", ""), ("true", "")] {
        let workspace = yard.prepare("a", saved.as_ref()).unwrap();
        assert_eq!(yard.sh_in(workspace.root(), &format!("{script}; git status --short")), status);
        saved = yard.release("a").unwrap();
    }
}

#[test]
fn saved_changes_do_not_undo_what_the_branch_gained_since() {
    let yard = Yard::new("");
    yard.sh_in(yard.workspace("a").root(), "echo new >new");
    let saved = yard.release("a").unwrap();
    yard.sh("git checkout -q a; echo later >src/a; save; git checkout -q main");
    let restored = yard.prepare("a", saved.as_ref()).unwrap();
    assert_eq!(yard.sh_in(restored.root(), "cat src/a; git status --short"), "later\n?? new");
}

#[test]
fn commits_made_on_no_branch_are_saved() {
    let yard = Yard::new("");
    let head =
        yard.sh_in(yard.workspace("a").root(), "git checkout -q --detach; touch x; save; git rev-parse HEAD");
    assert_eq!(yard.release("a").unwrap().unwrap().as_str(), head);
}

#[test]
fn what_is_saved_into_a_spare_is_kept_but_not_handed_to_the_next_thread() {
    let yard = Yard::new("");
    let root = yard.workspace("a").root().to_owned();
    yard.sh_in(&root, "mkdir own; touch own/committed only-on-a; save");
    yard.release("a").unwrap();
    // The disk's clock may be coarse, and must have moved on.
    yard.sh_in(&root, "sleep 0.03; echo new >late; echo edited >src/a");
    assert_eq!(yard.sh_in(yard.workspace("b").root(), "git status --short; cat src/a"), "one");
    let attic = "cd ../../attic/spares/files; grep -r '' . | sort; ls";
    assert_eq!(yard.sh_in(&root, attic), "./late:new\n./src/a:edited\nlate\nsrc");
}

#[test]
fn named_files_are_copied_but_never_committed_and_never_a_virtual_environment() {
    let yard = Yard::new("worktree: {copy: [local, '*.pem', env, stolen]}");
    yard.sh(
        "echo .env >.worktreeinclude; save; mkdir local env ~/.ssh; touch ~/.ssh/id; ln -s ~/.ssh/id stolen
             touch .env 'local/[a]' dev.pem other env/pyvenv.cfg",
    );
    let workspace = yard.workspace("a");
    let files = "./.env ./.gitignore ./.worktreeinclude ./dev.pem ./local/[a] ./orkastery.yaml ./src/a";
    assert_eq!(yard.sh_in(workspace.root(), LIST_FILES), files);
    assert!(!workspace.tree().is_dirty(workspace.skip()).unwrap());
    assert_eq!(run(yard.lease().reset(&yard.main()).unwrap(), LIST_FILES), files);
    assert_eq!(yard.release("a").unwrap(), None);
    assert!(trees::list(&yard.ctx()).unwrap().iter().all(|listed| listed.used_as != Use::Attic));
}

#[test]
fn a_deleted_or_damaged_workspace_is_named_and_made_anew_with_its_files_kept() {
    let yard = Yard::new("");
    let root = yard.workspace("a").root().to_owned();
    yard.sh_in(&root, "echo two >src/a; save");
    for damage in ["rm -rf \"$PWD\"", "touch unsaved; rm -r \"$(git rev-parse --git-dir)\""] {
        yard.sh_in(&root, damage);
        assert_eq!(
            Workspace::open(&yard.ctx(), &ThreadId::new("a")).err().unwrap().reason,
            Reason::WorkspaceMissing
        );
        assert_eq!(yard.sh_in(yard.workspace("a").root(), "cat src/a; git status --short"), "two");
    }
    yard.sh_in(&root, "test -f ../../attic/a/damaged-1/unsaved");
}

#[test]
fn a_workspace_whose_checkout_failed_is_never_taken_for_work() {
    let yard = Yard::new("");
    yard.sh("echo 'src/a filter=broken' >.gitattributes; save
             git config filter.broken.smudge false; git config filter.broken.required true");
    assert_eq!(yard.prepare("a", None).err().unwrap().reason, Reason::GitFailed);
    assert!(Workspace::open(&yard.ctx(), &ThreadId::new("a")).is_err());
    yard.sh("git config --remove-section filter.broken");
    assert_eq!(yard.sh_in(yard.workspace("a").root(), "cat src/a; git status --short"), "one");
}

#[test]
fn a_branch_that_the_owner_has_checked_out_is_refused() {
    let yard = Yard::new("");
    assert_eq!(yard.prepare("main", None).err().unwrap().reason, Reason::TreeBlocked);
}

#[test]
fn workspaces_made_at_once_have_their_own_folders_slots_and_ports() {
    let yard = Yard::new("");
    let describe = |number: usize| {
        let site = yard.enter(&yard.workspace(&format!("t{number}")), Access::Write);
        run(&site, "cat src/a >/dev/null; printf '%s\\n' \"$PWD\" \"$TMPDIR\" $ORK_SLOT $((ORK_PORT / 10))")
    };
    let described: Vec<String> = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..12).map(|number| scope.spawn(move || describe(number))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    assert_eq!(described.iter().flat_map(|text| text.lines()).collect::<HashSet<_>>().len(), 12 * 4);
}

#[test]
fn setup_follows_the_lock_file_and_a_thread_that_breaks_it_can_still_get_in() {
    let yard = Yard::new("worktree: {setup: 'echo ran >>setup.log; ! grep -s broken uv.lock'}");
    let workspace = yard.workspace("a");
    let runs = || run(&yard.enter(&workspace, Access::Read), "grep -c ran setup.log");
    assert_eq!([runs(), runs()], ["1", "1"]);
    yard.sh_in(workspace.root(), "echo broken >uv.lock; save");
    assert_eq!(runs(), "2");
}

#[test]
fn the_root_can_be_moved_but_not_into_the_repository() {
    let yard = Yard::new("");
    let old = yard.workspace("a").root().to_owned();
    yard.lease().reset(&yard.main()).unwrap();
    yard.settings("workspaces: ~/disk");
    assert_eq!(yard.workspace("a").root(), old);
    assert!(yard.workspace("b").root().starts_with(yard.home.join("disk")));
    assert!(yard.lease().root().starts_with(yard.home.join("disk")));
    yard.settings("workspaces: ~/repo/trees");
    assert_eq!(yard.prepare("c", None).err().unwrap().reason, Reason::ConfigInvalid);
}

#[test]
fn gc_frees_only_what_is_idle_and_orks_own() {
    let yard = Yard::new("");
    let live = yard.workspace("live");
    let foreign = live.root().with_file_name("repo-2");
    fs::create_dir(&foreign).unwrap();
    for name in ["landed", "dropped"] {
        yard.sh_in(yard.workspace(name).root(), "touch notes.log");
        yard.release(name).unwrap();
    }
    let mut busy = yard.lease();
    busy.reset(&yard.main()).unwrap();
    yard.lease().reset(&yard.main()).unwrap();
    let in_use = yard.enter(&live, Access::Commands);
    assert_eq!(yard.release("live").unwrap_err().reason, Reason::LeaseBusy);
    drop(in_use);

    let freed = trees::gc(&yard.ctx(), |thread| thread.as_str() == "landed").unwrap();
    assert_eq!(
        freed.iter().map(|freed| freed.used_as).collect::<Vec<_>>(),
        [Use::Spare, Use::Proving, Use::Attic]
    );
    assert!(freed[0].bytes > 0 && freed.iter().all(|freed| !freed.path.exists()));
    let left = trees::list(&yard.ctx()).unwrap();
    assert_eq!(
        left.iter().take(3).map(|left| left.used_as).collect::<Vec<_>>(),
        [Use::Workspace, Use::Proving, Use::Attic]
    );
    assert!(foreign.exists());
    assert_eq!(yard.sh("git worktree list").lines().count(), 3);
}

#[test]
fn a_copy_of_the_repository_leaves_the_originals_trees_alone() {
    let mut yard = Yard::new("");
    let original = yard.lease().reset(&yard.main()).unwrap().root().to_owned();
    yard.sh("mkdir ../copy; cp -R . ../copy/repo");
    yard.home.push("copy");
    yard.lease().reset(&yard.main()).unwrap();
    trees::gc(&yard.ctx(), |_| true).unwrap();
    assert!(original.join("src/a").exists());
}

#[test]
fn edits_in_a_submodule_survive_a_release_and_a_clean_one_is_not_hoarded() {
    let yard = Yard::new("");
    yard.sh("git init -q ../lib; (cd ../lib; echo lib >f; save); git -c protocol.file.allow=always submodule -q add ../lib lib; save");
    let root = yard.workspace("clean").root().to_owned();
    yard.release("clean").unwrap();
    yard.sh_in(yard.workspace("edited").root(), "echo mine >lib/f; touch -t 209901010000 lib/f");
    yard.release("edited").unwrap();
    assert_eq!(yard.sh_in(&root, "ls ../../attic; cat ../../attic/edited/files/lib/f"), "edited\nmine");
}
