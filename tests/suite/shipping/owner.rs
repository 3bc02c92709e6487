//! An owner who keeps working in their own checkout.

use super::Shop;

const EDITS: &str =
    "echo staged > b; git add b; echo unstaged >> b; echo untracked > notes; echo SECRET > .env";
const STATE: &str = "git status --short --ignored; git show :b; cat b notes .env; git stash list";

#[test]
fn edits_beside_the_change_survive_byte_for_byte() {
    let shop = Shop::new("");
    let thread = shop.thread("one", "echo 10 >> a");
    shop.sh(&format!("git config merge.autoStash true; {EDITS}"));
    let before = shop.sh(STATE);
    shop.ship(&[&thread]).succeeded();
    assert_eq!((shop.sh(STATE), shop.sh("tail -n 1 a")), (before, "10".into()));
}

#[test]
fn edits_in_the_way_survive_and_stop_only_that_thread_before_any_push() {
    for (mode, change) in
        [("push", "echo x > b"), ("push", "echo x > notes"), ("local", "echo x > .env; git add -f .env")]
    {
        let shop = Shop::new(&format!("ship: {mode}"));
        let (blocked, free) = (shop.thread("blocked", change), shop.thread("free", ""));
        shop.sh(EDITS);
        let before = shop.sh(STATE);
        shop.ship(&[&blocked, &free]).stopped_at("tree.blocked");
        assert_eq!(shop.sh(STATE), before);
        assert_eq!(shop.sh("ls *.done"), "free.done");
        assert!(!shop.landed().contains(&"blocked".into()));

        shop.sh("git stash -q --all");
        shop.retry(&blocked).succeeded();
        shop.sh("ls blocked.done");
    }
}

#[test]
fn what_the_owner_does_during_the_push_survives_and_the_lag_is_told() {
    for (meanwhile, file, kept) in [
        ("echo mine > a", "a", "mine"),
        ("rm a", "a", ""),
        ("echo mine > a; save mine", "a", "mine"),
        ("echo SECRET > .env", ".env", "SECRET"),
        ("echo SECRET > d/.env", "d/.env", "SECRET"),
        ("echo mine > one.done", "one.done", "mine"),
    ] {
        let shop = Shop::new("");
        shop.sh("mkdir d; touch d/f; save folder; git push -q");
        let thread = shop.thread("one", "echo 10 >> a; rm -r d; echo x > d; echo x > .env; git add -f .env");
        shop.before_the_next_push(&format!("cd \"$WORLD/repo\"; {meanwhile}"));
        let shipped = shop.ship(&[&thread]).succeeded().to_string();
        assert_eq!(shop.sh(&format!("cat {file} 2> /dev/null || :")), kept, "{meanwhile}");
        assert!(shipped.contains("git pull origin main"), "{meanwhile}");
        assert_eq!(shop.landed(), ["one"]);
    }
}

#[test]
fn a_switch_of_branch_during_the_push_moves_the_target_and_not_the_other_branch() {
    let shop = Shop::new("");
    let thread = shop.thread("one", "");
    shop.before_the_next_push("cd \"$WORLD/repo\"; git switch -qc other");
    shop.ship(&[&thread]).succeeded();
    assert_eq!(shop.sh("git log --format=%s other; git status --short"), "first");
    shop.assert_in_step();
}

#[test]
fn the_target_may_be_checked_out_in_another_worktree() {
    let shop = Shop::new("");
    shop.sh("git switch -qc other; git worktree add -q ../linked main; echo mine > ../linked/b");
    shop.ship(&[&shop.thread("one", "")]).succeeded();
    assert_eq!(shop.sh("test ! -e one.done; cd ../linked; ls *.done; git status --short"), "one.done\n M b");
}

#[test]
fn a_target_that_is_being_rebased_is_left_alone() {
    let shop = Shop::new("");
    let thread = shop.thread("one", "");
    shop.sh("touch mine; save mine; git rebase -q --exec false HEAD~ || :");
    assert!(shop.ship(&[&thread]).stopped_at("tree.blocked").contains("being rebased"));
    shop.sh("git rebase --continue");
    assert!(shop.landed().is_empty());
}
