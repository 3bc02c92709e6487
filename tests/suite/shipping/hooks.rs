//! The repository's hooks and commit signing, from an agent's commit to the push.

use super::Shop;
use crate::support::World;

#[test]
fn a_pre_commit_hooks_refusal_goes_to_the_agent() {
    let shop = Shop::with_agent(
        "",
        "case $ORK_PHASE in GO) echo TODO > new;; GO-FIX) grep -q 'no TODO please' && echo done > new;; esac",
    );
    shop.script(
        ".git/hooks/pre-commit",
        "! git diff --cached | grep -q '^+TODO' || { echo 'no TODO please'; exit 1; }",
    );
    shop.run("add new").succeeded();
    assert_eq!(shop.sh("cat new; git log -p main -- new | grep -c TODO || :"), "done\n0");
}

#[test]
fn hooks_are_confined_and_none_runs_in_the_owners_checkout() {
    let shop = Shop::with_agent("", "");
    for hook in ["pre-commit", "commit-msg", "pre-merge-commit", "pre-push", "post-merge", "post-checkout"] {
        let escape = format!("touch '{}/escaped-{hook}'; exit 0", shop.root().display());
        shop.script(&format!(".git/hooks/{hook}"), &escape);
    }
    shop.run("a task").succeeded();
    let unconfined = "escaped-commit-msg\nescaped-pre-commit\nescaped-pre-merge-commit\nescaped-pre-push";
    assert_eq!(shop.sh("ls | grep escaped || :"), if World::confines() { "" } else { unconfined });
}

#[test]
fn a_pre_push_hook_sees_the_push_and_stops_only_the_culprit() {
    let shop = Shop::new("");
    let hook = "read from ours to theirs; test \"$1 $to $ours\" = \"origin refs/heads/main $(git rev-parse HEAD)\" || exit 2
                ! git diff --name-only $theirs $ours | grep bad";
    shop.script(".git/hooks/pre-push", hook);
    let threads = ["one", "bad", "two"].map(|name| shop.thread(name, ""));
    assert!(shop.ship(&threads.each_ref()).stopped_at("push.refused").contains("bad.done"));
    assert_eq!(shop.landed(), ["one", "two"]);
}

#[test]
fn merges_pass_through_the_merge_and_message_hooks() {
    let shop = Shop::new("");
    let (good, bad) = (shop.thread("good", ""), shop.thread("bad", ""));
    shop.script(".git/hooks/commit-msg", "echo \"Branch: $(git branch --show-current)\" >> \"$1\"");
    shop.script(".git/hooks/pre-merge-commit", "! git diff --cached --name-only | grep bad");
    shop.ship(&[&good, &bad]).refused("hook.rejected");
    assert_eq!(shop.sh("git log -1 --format='%(trailers:key=Branch)' main"), "Branch: ork/good");
}

#[test]
fn a_round_is_named_by_its_summary_unless_the_message_hook_refuses_that() {
    let shop = Shop::with_agent("", "");
    shop.sh("sed 's/Done[.]/Mark it as done./' agent.sh > new; mv new agent.sh; save agent; git push -q");
    shop.run("fix: one").succeeded();
    assert_eq!(shop.sh("git log -1 --format=%s main^2"), "Mark it as done");
    shop.script(".git/hooks/commit-msg", "grep -q ^fix: \"$1\"");
    shop.run("fix: two").succeeded();
    assert_eq!(shop.sh("git log -1 --format=%s main^2"), "fix: two");
}

#[test]
fn every_commit_that_lands_is_signed() {
    for merge in ["merge", "squash"] {
        let shop = Shop::with_agent(&format!("merge: {merge}"), "");
        shop.script(
            "../signer",
            "cat > /dev/null; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2; echo 'made-up signature'",
        );
        shop.sh("git config commit.gpgSign true; git config gpg.program \"$WORLD/signer\"");
        shop.run("a task").succeeded();
        let unsigned = "for commit in $(git rev-list main); do
                            git cat-file -p $commit | grep -q ^gpgsig || git log -1 --format=%s $commit
                        done";
        assert_eq!((shop.sh(unsigned).as_str(), shop.landed().len()), ("first", 1));
    }
}
