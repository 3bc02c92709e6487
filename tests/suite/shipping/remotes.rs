//! The three ways to ship, and remotes that move, refuse or lie.

use super::Shop;

#[test]
fn branch_pushes_only_the_threads_branch() {
    let shop = Shop::new("ship: branch\nbranch: 'team/{name}'");
    let main = shop.sh("git rev-parse main");
    let thread = shop.thread("one", "");
    let head = shop.sh("git rev-parse team/one");
    shop.ship(&[&thread]).succeeded();
    assert_eq!(
        shop.sh("git rev-parse main; git -C ../remote.git rev-parse main team/one"),
        format!("{main}\n{main}\n{head}")
    );
}

#[test]
fn branch_asks_once_before_it_publishes_the_owners_commits() {
    let shop = Shop::with_agent("ship: branch", "");
    shop.sh("touch private; save 'my private notes'");
    let waiting = shop.run("a task");
    assert!(waiting.stopped_at("human.pending").contains("my private notes"));
    shop.ork(&["ship", waiting.json["thread"]["id"].as_str().unwrap(), "--authorize-push"]).succeeded();
    shop.run("another task").succeeded();
}

#[test]
fn branch_never_overwrites_what_someone_else_pushed_there() {
    let shop = Shop::new("ship: branch");
    let thread = shop.thread("one", "");
    shop.sh("git push -q origin \"$(git commit-tree -p main -m theirs main^{tree}):refs/heads/ork/one\"");
    shop.ship(&[&thread]).stopped_at("push.refused");
    assert_eq!(shop.sh("git -C ../remote.git log -1 --format=%s ork/one"), "theirs");
}

#[test]
fn local_pushes_nothing_and_so_does_a_repository_with_no_remote() {
    for (manifest, layout) in [("ship: local", ""), ("", "git remote remove origin")] {
        let shop = Shop::new(manifest);
        shop.sh(layout);
        let shipped = shop.ship(&[&shop.thread("one", "")]);
        assert_eq!(shipped.succeeded().to_string().contains("there is no remote"), manifest.is_empty());
        assert_eq!(shop.sh("ls *.done; git status --short"), "one.done");
        assert!(shop.landed().is_empty());
    }
}

#[test]
fn a_remote_that_moves_during_the_push_is_merged_and_verified_again() {
    for (theirs, lands) in [("touch theirs", true), ("touch clash", false)] {
        let shop = Shop::new("verify: {test: 'test ! -e clash -o ! -e one.done'}");
        let thread = shop.thread("one", "");
        shop.before_the_next_push(&format!(
            "cd \"$WORLD\"; git clone -q remote.git other; cd other; {theirs}; save theirs; git push -q"
        ));
        let shipped = shop.ship(&[&thread]);
        assert_eq!((shipped.code == 0, shop.landed().len()), (lands, usize::from(lands)), "{}", shipped.json);
        shop.sh("git -C ../remote.git log --format=%s main | grep -qx theirs");
    }
}

#[test]
fn a_refusal_moves_nothing_and_the_thread_lands_once_it_is_lifted() {
    let shop = Shop::new("");
    shop.script("../remote.git/hooks/pre-receive", "echo 'main is protected'; exit 1");
    let thread = shop.thread("one", "");
    shop.ship(&[&thread]).stopped_at("push.refused");
    assert_eq!(shop.sh("git log --format=%s main"), "first");

    shop.sh("rm ../remote.git/hooks/pre-receive");
    shop.retry(&thread).succeeded();
    shop.assert_in_step();
}

#[test]
fn a_push_that_exits_0_while_the_remote_lacks_the_commit_has_not_shipped() {
    let shop = Shop::new("");
    let undo = "read old new ref; echo $new >> \"$WORLD/pushed\"; git update-ref $ref $old";
    shop.script("../remote.git/hooks/post-receive", undo);
    let thread = shop.thread("one", "");
    shop.ship(&[&thread]).stopped_at("push.unproven");
    assert!(!shop.is_shipped(&thread));
    assert_eq!(shop.sh("git log --format=%s main; git log --format=%s origin/main"), "first\nfirst");

    shop.sh("rm ../remote.git/hooks/post-receive");
    shop.retry(&thread).succeeded();
    assert_eq!(shop.sh("sort -u ../pushed"), shop.sh("git -C ../remote.git rev-parse main"));
}

#[test]
fn a_push_that_fails_after_it_has_arrived_has_shipped() {
    let shop = Shop::new("");
    shop.script("../receive", "git-receive-pack \"$@\"; exit 1");
    shop.sh("git config remote.origin.receivepack \"$WORLD/receive\"");
    shop.ship(&[&shop.thread("one", "")]).succeeded();
    shop.assert_in_step();
}

#[test]
fn a_remote_that_cannot_be_reached_is_named_and_nothing_lands_locally() {
    let shop = Shop::new("");
    let thread = shop.thread("one", "");
    shop.sh("mv ../remote.git ../away.git");
    let stopped = shop.ship(&[&thread]);
    assert!(stopped.stopped_at("git.failed").contains("cannot reach origin"));
    assert_eq!(shop.sh("git log --format=%s main"), "first");
}

#[test]
fn an_empty_remote_gets_the_branch_and_a_push_address_is_where_the_proof_looks() {
    let shop = Shop::new("");
    shop.sh("git init -q --bare ../fork.git; git config remote.origin.pushurl ../fork.git");
    shop.ship(&[&shop.thread("one", "")]).succeeded();
    assert_eq!(shop.sh("git -C ../fork.git rev-parse main"), shop.sh("git rev-parse main"));
    assert!(shop.landed().is_empty());
}

#[test]
fn the_owners_unpushed_commits_go_out_only_with_their_word() {
    let shop = Shop::with_agent("", "");
    shop.sh("touch private; save 'my private notes'");
    shop.push_from_elsewhere("touch theirs");
    let waiting = shop.run("a task");
    assert!(waiting.stopped_at("human.pending").contains("my private notes"));
    assert!(shop.landed().is_empty());

    let id = waiting.json["thread"]["id"].as_str().unwrap();
    shop.ork(&["ship", id, "--authorize-push"]).succeeded();
    shop.sh("ls private theirs");
    shop.assert_in_step();
}

#[test]
fn unpushed_commits_that_conflict_with_the_remote_are_the_owners_to_merge() {
    let shop = Shop::new("");
    let thread = shop.thread("one", "");
    shop.sh("echo mine > b; save mine");
    shop.push_from_elsewhere("echo theirs > b");
    assert!(shop.ship(&[&thread]).stopped_at("tree.blocked").contains("git pull origin main"));
    assert!(shop.landed().is_empty());
}
